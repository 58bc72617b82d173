"""Any estimator with scikit-learn's interface, as a model."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import must_be
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, listed, located, warn
from recipes_py.models.core.spec import ModelSpec, engine_of
from recipes_py.models.estimators.shared import Coding, EstimatorFit, SklearnEngine, iterating
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.threads import one_thread
from recipes_py.params.tunable import Tune, arg, seed_arg, spread_arg
from recipes_py.rng import stream_for


def sklearn_model(estimator: Any, **args: Any) -> ModelSpec:
    """Any regressor or classifier with scikit-learn's interface, such as XGBoost's or LightGBM's.

    The mode comes from the estimator, which is copied and never changed. `args` go to the copy's
    `set_params`, None included. Any of them may be `tune()`; they have no default ranges, so give
    the grid as a frame. A `random_state` that is unset is drawn from `seed`, or else from the
    package's stream, and an `n_jobs` that is unset means one thread.

    The estimator is given an array of the predictors, and the classes that have rows as 0, 1, 2 and
    so on, in the order of their levels. A classifier without `predict_proba` gives 1 to the class
    that it predicts, with a warning. Importance is `feature_importances_`, or the size of `coef_`.

    >>> from sklearn.linear_model import Ridge
    >>> model = sklearn_model(Ridge(), alpha=tune())
    >>> model.finalize_model({"alpha": 5})
    sklearn_model(estimator=Ridge(), alpha=5, mode='regression', engine='sklearn')
    """
    with located("sklearn_model"):
        kind = AnyClassifier if _is_classifier(estimator) else AnyRegressor
    return EstimatorSpec("sklearn_model", (kind,), kind.modes[0]).set_args(
        estimator=estimator, **args
    )


@frozen(repr=False)
class EstimatorSpec(ModelSpec):
    """What `sklearn_model()` returns."""

    def set_args(self, **arguments: Any) -> ModelSpec:
        """Change some arguments. None is passed to the estimator like any other value."""
        from sklearn.base import clone

        copies = {name: clone(value, safe=False) for name, value in arguments.items()}
        spec = evolve(self, arguments=self.args | copies)
        engine_of(spec)
        return spec


def _is_classifier(estimator: Any) -> bool:
    from sklearn.base import is_classifier, is_regressor

    if isinstance(estimator, type):
        name = estimator.__name__
        raise ArgumentError(f"`estimator` must be an instance: write {name}(), not {name}.")
    usable = all(hasattr(estimator, name) for name in ("get_params", "__sklearn_tags__"))
    if not (usable and (is_classifier(estimator) or is_regressor(estimator))):
        expected = "a scikit-learn regressor or classifier"
        raise must_be("estimator", expected, estimator, wrong_type=True)
    return bool(is_classifier(estimator))


@frozen(kw_only=True)
class AnyEstimator(SklearnEngine):
    estimator: Any = arg(lambda name, value: value)
    seed: int | None = seed_arg()
    estimator_arguments: Mapping[str, Any] = spread_arg()

    def __attrs_post_init__(self) -> None:
        if _is_classifier(self.estimator) != ("classification" in self.modes):
            raise ArgumentError("`estimator` is for the other mode; call sklearn_model() anew.")
        # XGBoost and LightGBM accept any name, so their `set_params` would let a slip through.
        known, title = self.estimator.get_params(deep=True), type(self.estimator).__name__
        for name in self.estimator_arguments:
            if name not in known:
                near = get_close_matches(name, known)
                hint = f"Did you mean {listed(near)}?" if near else f"It takes {listed(known, 20)}."
                raise ArgumentError(f"{title} has no argument `{name}`. {hint}")
        try:
            estimator = self._configured()
            # scikit-learn would otherwise check the values only when it fits.
            if hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()
        except (ValueError, TypeError) as error:
            raise ArgumentError(str(error)) from error

    def fit_one(self, batch: Batch) -> EstimatorFit:
        estimator, coding = self._configured(), Coding.of(batch)
        estimator.set_params(**_unset_controls(estimator, stream_for(self.seed).new_seed()))
        with iterating("Allow the estimator more iterations, or normalise the predictors."):
            estimator.fit(*coding.encode(batch))
        scores = _own_importance(estimator, len(batch.predictors))
        if batch.classes and not hasattr(estimator, "predict_proba"):
            return ClassesOnlyFit(estimator, coding, scores)
        return EstimatorFit(estimator, coding, scores)

    def _configured(self) -> Any:
        """A new estimator with every argument set that is not left to tuning."""
        from sklearn.base import clone

        given = self.estimator_arguments.items()
        values = {k: clone(v, safe=False) for k, v in given if not isinstance(v, Tune)}
        return clone(self.estimator).set_params(**values)


@frozen(kw_only=True)
class AnyRegressor(AnyEstimator):
    modes = ("regression",)


@frozen(kw_only=True)
class AnyClassifier(AnyEstimator):
    modes = ("classification",)


@frozen(eq=False, repr=False)
class ClassesOnlyFit(EstimatorFit):
    """A fitted classifier that has no probabilities."""

    def predict(self, x: Floats) -> Floats:
        warn(
            f"{type(self.estimator).__name__} has no predict_proba, so its predicted class gets 1 "
            "and the others 0. Classes and their metrics are sound; for probabilities, or metrics "
            "such as roc_auc, wrap it in scikit-learn's CalibratedClassifierCV."
        )
        with one_thread():
            chosen = self.estimator.predict(self.coding.inputs.apply(x))
        return self.coding.decode(np.reshape(chosen, (-1, 1)) == range(len(self.coding.present)))


def _unset_controls(estimator: Any, seed: int) -> dict[str, int]:
    """A seed for each `random_state` that is None, at any depth, and one thread likewise."""
    values, stream = estimator.get_params(deep=True), stream_for(seed)
    controls = {}
    for key in sorted(key for key, value in values.items() if value is None):
        owner, _, name = key.rpartition("__")
        if name == "random_state":
            controls[key] = stream.new_seed()
        # To scikit-learn None is already one; to XGBoost and LightGBM it is every core.
        elif name == "n_jobs" and not _is_sklearns(values.get(owner, estimator)):
            controls[key] = 1
    return controls


def _is_sklearns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def _own_importance(estimator: Any, width: int) -> Floats | None:
    """The estimator's own scores, if it has one for each predictor."""
    for name in ("feature_importances_", "coef_"):
        values: Any = getattr(estimator, name, None)
        if np.ndim(values) and np.shape(values)[-1] == width:
            scores = np.asarray(values, dtype=float).reshape(-1, width)
            return np.asarray((np.abs(scores) if name == "coef_" else scores).mean(axis=0))
    return None
