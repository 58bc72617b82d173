"""How the workflows of format 2, which knew no groups or time, differ from those of format 3."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    **dict.fromkeys(("step.lag", "step.window", "step.impute_roll"), adding(by=None)),
    **dict.fromkeys(("fitted.lag", "fitted.window", "fitted.roll"), adding(by=[])),
    "recipe.prepped": adding(time=None, zero_one=None),
    "workflow.fitted": adding(stops_at_known_outcomes=False, saved_digests=None),
}
