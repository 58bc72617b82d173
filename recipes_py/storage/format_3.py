"""Format 3, rewritten as format 4."""

from __future__ import annotations

from recipes_py.storage.rewrites import adding, migration

_SPARSE_STEPS = "dummy dummy_extract dummy_multi_choice count regex holiday indicate_na sklearn"

upgraded = migration(
    {
        **{f"step.{name}": adding(sparse="auto") for name in _SPARSE_STEPS.split()},
        "part.intake": adding(sparse=False),
        "model.coding": adding(implicit=None),
    }
)
