"""How the steps of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    "fitted.mode": adding(passes_new_levels=False),
    "fitted.unknown": adding(passes_new_levels=False),
}
