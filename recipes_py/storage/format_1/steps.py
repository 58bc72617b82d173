"""How the steps of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    "part.expression": adding(optional=[], reach="own", lagged=[], widens=False),
    "step.mutate": adding(across_rows=False),
    "fitted.mutate": adding(levels_vary=False),
    "step.filter": adding(across_rows=False),
    "step.sklearn": adding(across_rows=False),
    "fitted.sklearn": adding(seed=None),
    "step.window": adding(align="center"),
    "fitted.window": adding(align="center"),
    "step.impute_roll": adding(align="center"),
    "fitted.roll": adding(align="center"),
    "fitted.bin2factor": adding(others_are_missing=False),
    "fitted.pca": adding(domain=None),
    "fitted.pls": adding(domain=None),
    "fitted.bins": adding(gapless=[], rounds_breaks=False),
    "fitted.bag": adding(passes_new_levels=False),
    "fitted.knn": adding(passes_new_levels=False),
    "fitted.linear": adding(passes_new_levels=False),
    "fitted.mode": adding(passes_new_levels=False),
    "fitted.unknown": adding(passes_new_levels=False),
}
