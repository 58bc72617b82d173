"""The specification of Poisson regression."""

from __future__ import annotations

from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.counts.glm import PoissonGlm
from recipes_py.models.counts.glmnet import PoissonGlmnet
from recipes_py.params.tunable import Tune


def poisson_reg(
    mode: str = "regression",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """Poisson regression for counts. Its coefficients are for the logarithm of the mean count.

    The outcome must not be negative. Both engines take both kinds of weights. There are no
    offsets: for rates, fit count / exposure with the exposure as `importance_weights`.

    Args:
        mode: Only "regression".
        penalty: The amount of regularisation, which "glmnet" needs. 0 is maximum likelihood.
        mixture: The share of the penalty that is lasso (1); the rest is ridge.
        engine: "glm", the default, is maximum likelihood, with `tidy(conf_int=, exponentiate=)`,
            `glance()`, `summary()` and `predict(type="conf_int")`. It codes nominal predictors by
            R's contrasts, and `set_engine` takes `maxit` (25) and `epsilon` (1e-8). "glmnet"
            penalises standardised predictors, unless `set_engine` has `standardize=False`; its
            `predict` and `tidy` take another `penalty`, and `autoplot()` draws the path.

    Examples:
        >>> visits = pd.DataFrame({"ill": [0, 0, 1, 1], "n": [1, 3, 5, 7]})
        >>> fit = poisson_reg().fit("n ~ ill", visits)
        >>> fit.tidy(exponentiate=True)["estimate"].round(3).tolist()
        [2.0, 3.0]
    """
    engines = (PoissonGlm, PoissonGlmnet)
    return model_spec("poisson_reg", engines, mode, engine, penalty=penalty, mixture=mixture)
