"""How the formulas of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, as_tuple

REWRITES: dict[str, Rewrite] = {
    "formula.model_formula": as_tuple("outcome", "outcomes"),
    "formula.model_matrix": as_tuple("response", "responses"),
}
