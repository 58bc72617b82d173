"""How some objects of format 2 differ from those of format 3."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    "fit.lm": adding(sandwich=None, new_row_weight=1.0),
    "fit.glm": adding(sandwich_df=None),
    "fit.multinom": adding(sandwich_df=None),
    "fit.poisson": adding(sandwich_df=None),
}
