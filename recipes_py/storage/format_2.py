"""Format 2, rewritten as format 3."""

from __future__ import annotations

from recipes_py.storage.rewrites import adding, migration

_REWRITES = {
    **dict.fromkeys(("step.lag", "step.window", "step.impute_roll"), adding(by=None)),
    **dict.fromkeys(("fitted.lag", "fitted.window", "fitted.roll"), adding(by=[])),
    **dict.fromkeys(("fit.glm", "fit.multinom", "fit.poisson"), adding(sandwich_df=None)),
    "workflow.conformal": adding(groups=None),
    "fit.lm": adding(sandwich=None, new_row_weight=1.0),
    "recipe.prepped": adding(time=None, zero_one=None),
    "workflow.fitted": adding(stops_at_known_outcomes=False, saved_digests=None),
}


upgraded = migration(_REWRITES)
