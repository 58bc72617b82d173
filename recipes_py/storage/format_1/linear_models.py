"""How the linear and logistic fits of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    "fit.lm": adding(aliasing=None, importance_means=None),
    "fit.glm": adding(aliasing=None, spread=None),
    "fit.multinom": adding(aliasing=None),
    "fit.class_glmnet": adding(aliasing=None),
}
