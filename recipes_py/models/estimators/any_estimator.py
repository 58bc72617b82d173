"""Any estimator with scikit-learn's interface, as a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import must_be, optional
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS, NO_WEIGHTS, Kind
from recipes_py.errors import ArgumentError, listed, located
from recipes_py.models.core.engine import NominalCoding, PathFit, SeparateFits
from recipes_py.models.core.spec import ModelSpec, engine_of
from recipes_py.models.estimators.boosters import Library, library_of
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.scores import without_probabilities
from recipes_py.models.estimators.shared import (
    EstimatorCoding,
    EstimatorFit,
    SharingEngine,
    SklearnEngine,
    unordered_columns,
)
from recipes_py.numerics.arrays import Floats
from recipes_py.params.estimators import check_parameters, global_random_states, seed_estimator
from recipes_py.params.tunable import Tune, arg, seed_arg, spread_arg
from recipes_py.resampling.estimator_splits import fit_related, weight_parameter
from recipes_py.resampling.inner import held_out, held_out_share
from recipes_py.rng import stream_for


def sklearn_model(estimator: Any, **args: Any) -> ModelSpec:
    """Any regressor or classifier with scikit-learn's interface, such as XGBoost's or LightGBM's.

    The estimator is given an array of the predictors, and the classes that have rows as 0, 1, 2 and
    so on, in the order of their levels. It gets missing values and several outcomes if its tags say
    that it takes them, and importance weights if its `fit` has `sample_weight`. Copies of a row
    stay on one side of its `cv` and its early stopping. A classifier that has only a
    `decision_function` gets probabilities from a softmax of that, scaled by three-fold
    cross-validation. Importance is `feature_importances_`, or the size of `coef_`.

    Nominal predictors reach LightGBM, XGBoost with `enable_categorical=True`, and scikit-learn's
    histogram boosting. With `early_stopping_rounds`, XGBoost and LightGBM watch a share of the
    rows, `validation` (0.2), that they do not train on. In tuning, their longest run serves every
    `n_estimators`, unless it is a forest, is linear, drops trees or has callbacks.

    Args:
        estimator: An instance, which is copied and never changed. It decides the mode. A
            `random_state` that is unset is drawn from `seed`, or else from the package's stream,
            and an `n_jobs` that is unset means one thread.
        **args: `seed`, `validation`, and arguments for the copy's `set_params`, None included.
            Those may be `tune()`; they have no default ranges, so give the grid as a frame.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> model = sklearn_model(Ridge(), alpha=tune())
        >>> model.finalize_model({"alpha": 5})
        sklearn_model(estimator=Ridge(), alpha=5, mode='regression', engine='sklearn')
    """
    with located("sklearn_model"):
        kind = _engine_for(estimator)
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


def _engine_for(estimator: Any) -> type[AnyEstimator]:
    if _is_classifier(estimator):
        return BoostedClassifier if library_of(estimator) else AnyClassifier
    return BoostedRegressor if library_of(estimator) else AnyRegressor


@frozen(kw_only=True)
class AnyEstimator(SklearnEngine):
    estimator: Any = arg(lambda name, value: value)
    seed: int | None = seed_arg()
    validation: float | None = arg(optional(held_out_share), None)
    estimator_arguments: Mapping[str, Any] = spread_arg()

    def __attrs_post_init__(self) -> None:
        if _engine_for(self.estimator) is not type(self):
            raise ArgumentError(
                "`estimator` is for the other mode or from another library; call sklearn_model() "
                "anew."
            )
        # XGBoost and LightGBM accept any name, so their `set_params` would let a slip through.
        library, title = library_of(self.estimator), type(self.estimator).__name__
        known = [
            *self.estimator.get_params(deep=True),
            *(library.further_arguments if library else ()),
        ]
        for name in self.estimator_arguments:
            if name not in known:
                near = get_close_matches(name, known)
                hint = f"Did you mean {listed(near)}?" if near else f"It takes {listed(known, 20)}."
                raise ArgumentError(f"{title} has no argument `{name}`. {hint}")
        check_parameters(self._template)
        if self.validation is not None and not library:
            raise ArgumentError(f"`validation` is for XGBoost and LightGBM, and not for {title}.")

    @property
    def takes_weights(self) -> frozenset[Kind]:
        return IMPORTANCE_WEIGHTS if weight_parameter(self._template) else NO_WEIGHTS

    @property
    def takes_missing(self) -> bool:
        return bool(self._tags.input_tags.allow_nan)

    @property
    def takes_several_outcomes(self) -> bool:
        return bool(self._tags.target_tags.multi_output)

    @property
    def nominal_coding(self) -> NominalCoding:
        by_type = getattr(self._template, "categorical_features", None)
        return "codes" if isinstance(by_type, str) and by_type == "from_dtype" else "refused"

    def fit_one(self, batch: Batch) -> EstimatorFit:
        from sklearn.base import clone

        estimator, coding = clone(self._template), EstimatorCoding.of(batch)
        seed = stream_for(self.seed).new_seed()
        loose = seed_estimator(estimator, stream_for(seed))
        estimator.set_params(**_single_threads(estimator))
        hint = "Allow the estimator more iterations, or normalise the predictors."
        with global_random_states.lent(loose), running(hint):
            self._train(estimator, batch, coding, seed)
            scores = _own_importance(estimator, len(batch.predictors))
            fit = EstimatorFit(estimator, coding, scores)
            if batch.classes and not hasattr(estimator, "predict_proba"):
                return without_probabilities(fit, batch, seed)
        return fit

    def _train(self, estimator: Any, batch: Batch, coding: EstimatorCoding, seed: int) -> None:
        if nominal := unordered_columns(batch):
            estimator.set_params(categorical_features=nominal)
        fit_related(estimator, *coding.encode(batch), batch, seed)

    @cached_property
    def _template(self) -> Any:
        """An estimator with every argument set that is not left to tuning. Not to be changed."""
        from sklearn.base import clone

        given = self.estimator_arguments.items()
        values = {k: clone(v, safe=False) for k, v in given if not isinstance(v, Tune)}
        return clone(self.estimator).set_params(**values)

    @cached_property
    def _tags(self) -> Any:
        return self._template.__sklearn_tags__()


@frozen(kw_only=True)
class AnyRegressor(AnyEstimator):
    modes = ("regression",)


@frozen(kw_only=True)
class AnyClassifier(AnyEstimator):
    modes = ("classification",)


@frozen(kw_only=True)
class Boosted(AnyEstimator, SharingEngine):
    """An estimator of XGBoost's or LightGBM's."""

    path_arguments = ("n_estimators",)

    @property
    def nominal_coding(self) -> NominalCoding:
        return "codes" if self._library.takes_levels(self._template) else "refused"

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> PathFit:
        first, counts = settings[0], [each._template.n_estimators for each in settings]
        whole = all(isinstance(count, int | np.integer) and count > 0 for count in counts)
        if len(settings) == 1 or not (whole and first._library.only_adds_trees(first._template)):
            fits = tuple(each.fit_one(batch) for each in settings)
            return SeparateFits(fits, np.full(len(fits), len(batch.predictors)))
        fit = settings[int(np.argmax(counts))].fit_one(batch)
        kept = tuple(first._library.rounds_kept(fit.estimator, int(count)) for count in counts)
        return BoostedPath(fit, first._library, kept)

    def _train(self, estimator: Any, batch: Batch, coding: EstimatorCoding, seed: int) -> None:
        stops = self._library.stops_early(estimator)
        if self.validation is not None and stops != bool(self.validation):
            raise ArgumentError("`early_stopping_rounds` and a `validation` above 0 go together.")
        (x, y), share = coding.encode(batch), (self.validation or 0.2) if stops else 0
        held = held_out(batch, share, seed, y if batch.classes else None)
        self._library.fit(estimator, x, y, batch.counts, held, unordered_columns(batch))

    @property
    def _library(self) -> Library:
        library = library_of(self.estimator)
        assert library is not None
        return library


@frozen(kw_only=True)
class BoostedRegressor(Boosted):
    modes = ("regression",)


@frozen(kw_only=True)
class BoostedClassifier(Boosted):
    modes = ("classification",)


@frozen(eq=False)
class BoostedPath:
    fit: EstimatorFit
    library: Library
    rounds: tuple[int, ...]

    def predict(self, x: Floats) -> Floats:
        estimator, coding = self.fit.estimator, self.fit.coding
        with running():
            answers = [self.library.ask(estimator, coding, x, count) for count in self.rounds]
        return np.array([coding.decode(each) for each in answers])


def _single_threads(estimator: Any) -> dict[str, int]:
    """To scikit-learn an `n_jobs` of None is one thread; to XGBoost and LightGBM, every core."""
    values = estimator.get_params(deep=True)
    owners = {
        key: values.get(key.rpartition("__")[0], estimator) for key in _unset(estimator, "n_jobs")
    }
    return {k: 1 for k, each in owners.items() if not type(each).__module__.startswith("sklearn.")}


def _unset(estimator: Any, name: str) -> list[str]:
    values = estimator.get_params(deep=True)
    return sorted(k for k, value in values.items() if value is None and k.split("__")[-1] == name)


def _own_importance(estimator: Any, width: int) -> Floats | None:
    """The estimator's own scores, if it has one for each predictor."""
    for name in ("feature_importances_", "coef_"):
        values: Any = getattr(estimator, name, None)
        if np.ndim(values) and np.shape(values)[-1] == width:
            scores = np.asarray(values, dtype=float).reshape(-1, width)
            return np.asarray((np.abs(scores) if name == "coef_" else scores).mean(axis=0))
    return None
