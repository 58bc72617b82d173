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

    Both engines take both kinds of weights.

    Under unequal importance weights, the "lm" engine's standard errors are the HC3 sandwich's, with
    degrees of freedom that follow Kish's effective number of rows. A prediction interval then takes
    the weighted mean of the squared residuals as a new row's variance.

    Args:
        mode: Only "regression".
        engine: "lm", the default, is least squares, with tests, intervals and `summary()`. It makes
            dummies of nominal predictors, and takes several outcomes. "glmnet" penalises
            standardised predictors, unless `set_engine` has `standardize=False`; its `predict` and
            `tidy` take another `penalty`, and `autoplot()` draws the path.
        penalty: The amount of regularisation, which "glmnet" needs. A larger one shrinks the
            slopes more, and 0 is least squares. For the lasso it is scikit-learn's `alpha`.
        mixture: For "glmnet", the share of the penalty that is lasso (1); the rest is ridge.

    Examples:
        >>> lasso = linear_reg(penalty=150).set_engine("glmnet")
        >>> lasso.fit("Salary ~ Hits + Errors", load_dataset("hitters").dropna()).tidy().round(2)
                  term  estimate  penalty
        0  (Intercept)    422.16    150.0
        1         Hits      1.06    150.0
        2       Errors      0.00    150.0
    """
    return model_spec("linear_reg", (Lm, Glmnet), mode, engine, penalty=penalty, mixture=mixture)
