"""The specifications of linear models for classes."""

from __future__ import annotations

from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.logistic.glm import Glm
from recipes_py.models.logistic.glmnet import LogisticGlmnet, MultinomGlmnet
from recipes_py.models.logistic.multinom import Multinom
from recipes_py.params.tunable import Tune


def logistic_reg(
    mode: str = "classification",
    engine: str | None = None,
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Logistic regression for two classes. Its coefficients are log-odds of the second.

    Args:
        mode: Only "classification".
        engine: "glm", the default, is maximum likelihood, with `tidy(conf_int=, exponentiate=)`,
            `glance()`, `summary()` and `predict(type="conf_int")`. It codes nominal predictors by
            R's contrasts, and `set_engine` takes `link` ("logit", "probit" or "cloglog"),
            `maxit` (25) and `epsilon` (1e-8). "glmnet"
            penalises standardised predictors, unless `set_engine` has `standardize=False`; its
            `predict` and `tidy` take another `penalty`.
        penalty: The amount of regularisation, which "glmnet" needs. 0 is maximum likelihood.
        mixture: For "glmnet", the share of the penalty that is lasso (1); the rest is ridge.

    Examples:
        >>> birds = load_dataset("penguins").dropna()
        >>> fit = workflow(recipe("sex ~ bill_depth_mm", data=birds), logistic_reg()).fit(birds)
        >>> list(fit.predict(birds, type="prob"))
        ['.pred_female', '.pred_male']
    """
    engines = (Glm, LogisticGlmnet)
    return model_spec("logistic_reg", engines, mode, engine, penalty=penalty, mixture=mixture)


def multinom_reg(
    mode: str = "classification",
    engine: str | None = None,
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Multinomial regression, for any number of classes. One without rows gets a probability of 0.

    Args:
        mode: Only "classification".
        engine: "nnet", the default, gives the log-odds of each class against the first. "glmnet"
            takes what it takes in `logistic_reg()`, and gives coefficients for every class.
        penalty: For "nnet", weight decay (0): it multiplies the sum of all the squared
            coefficients, intercepts included, so normalise the predictors first. "glmnet" needs
            one.
        mixture: For "glmnet", the share of the penalty that is lasso (1); the rest is ridge.

    Examples:
        >>> birds = load_dataset("penguins").dropna()
        >>> fit = multinom_reg().fit("species ~ bill_length_mm", birds)
        >>> fit.predict(birds.head(1))[".pred_class"].tolist()
        ['Adelie']
    """
    engines = (Multinom, MultinomGlmnet)
    return model_spec("multinom_reg", engines, mode, engine, penalty=penalty, mixture=mixture)
