"""The specifications of linear models."""

from __future__ import annotations

from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.linear.glmnet import Glmnet
from recipes_py.models.linear.lm import Lm
from recipes_py.params.tunable import Tune


def linear_reg(
    mode: str = "regression",
    engine: str | None = None,
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Linear regression.

    The default engine, "lm", is least squares and takes no arguments. The engine "glmnet" needs a
    `penalty`, which means what it does in R's glmnet, and takes a `mixture` from 0 (ridge) to 1
    (the lasso, by default) and `standardize`. Unlike glmnet, it solves at exactly the penalty that
    is asked for, and 0 is least squares.

    >>> lasso = linear_reg(penalty=150).set_engine("glmnet")
    >>> lasso.fit("Salary ~ Hits + Errors", load_dataset("hitters").dropna()).tidy().round(2)
              term  estimate  penalty
    0  (Intercept)    422.16    150.0
    1         Hits      1.06    150.0
    2       Errors      0.00    150.0
    """
    return model_spec("linear_reg", (Lm, Glmnet), mode, engine, penalty=penalty, mixture=mixture)
