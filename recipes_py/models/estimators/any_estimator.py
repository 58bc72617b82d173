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
from recipes_py.models.core.engine import NominalCoding, PathFit
from recipes_py.models.core.spec import ModelSpec, engine_of
from recipes_py.models.estimators.boosted import BoostedFit, BoostedPath
from recipes_py.models.estimators.boosters import LIBRARIES, library_for
from recipes_py.models.estimators.boosters.features import Features, LabelledRows
from recipes_py.models.estimators.boosters.library import Library
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.keyed import by_position, favours_a_class
from recipes_py.models.estimators.scores import without_probabilities
from recipes_py.models.estimators.shared import (
    EstimatorCoding,
    EstimatorFit,
    SharingEngine,
    SklearnEngine,
    unordered_columns,
)
from recipes_py.numerics.arrays import Floats
from recipes_py.params.estimators import (
    check_parameters,
    default_of,
    global_random_states,
    seed_estimator,
    type_by_default,
)
from recipes_py.params.tunable import Tune, arg, seed_arg, spread_arg
from recipes_py.resampling.estimator_splits import fit_related, weight_parameter
from recipes_py.resampling.inner import held_out, held_out_share
from recipes_py.rng import stream_for
from recipes_py.steps.custom.traits import takes_sparse


def sklearn_model(estimator: Any, **args: Any) -> ModelSpec:
    """Any regressor or classifier with scikit-learn's interface, such as CatBoost's.

    The estimator gets the classes as 0, 1, 2 and so on, but arguments speak of your own labels and
    columns: `class_weight={"yes": 5}`, `monotone_constraints={"age": 1}`. With two classes,
    `scale_pos_weight` and monotone constraints speak of the event. It gets missing values and
    several outcomes, and a sparse matrix, if its tags say that it takes them, and importance
    weights if its `fit` has `sample_weight`. Copies of a row stay on one side of its `cv` and its
    early stopping. A classifier that has only a `decision_function` gets probabilities from a
    softmax of that, scaled by three-fold cross-validation. Importance is `feature_importances_`, or
    the size of `coef_`.

    Nominal predictors reach LightGBM, CatBoost, XGBoost with `enable_categorical=True`, and
    scikit-learn's histogram boosting. The three libraries get the predictors' names and levels,
    and the event as class 1. With `early_stopping_rounds` they watch a share of the rows,
    `validation` (0.2), that they do not train on. In tuning, the longest run of XGBoost or LightGBM
    serves every `n_estimators`, unless it is a forest, is linear, drops trees or has callbacks.

    Args:
        estimator: An instance, which is copied and never changed. It decides the mode, and any of
            its arguments may be `tune()`. A `random_state` that is unset is drawn from `seed`, or
            else from the package's stream, and an `n_jobs` that is unset means one thread.
        **args: `seed`, `validation`, and arguments for the copy's `set_params`, None included.
            They have no default ranges, so write `tune(range=...)` or give a grid of values.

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
        copies = {name: _copied(value) for name, value in arguments.items()}
        if "estimator" in copies:
            copies = {"estimator": None} | _tunes_taken_from(copies["estimator"]) | copies
        spec = evolve(self, arguments=self.args | copies)
        engine_of(spec)
        return spec


def _copied(value: Any) -> Any:
    from sklearn.base import clone

    # CatBoost copies its arguments as it lists them, and so fails `clone` if one is a list or dict.
    if library_for(value) is LIBRARIES["catboost"]:
        return type(value)(**value.get_params())
    return clone(value, safe=False)


def _tunes_taken_from(estimator: Any) -> dict[str, Tune]:
    """Return the `tune()`s written inside an estimator, and put their defaults back in it."""
    _is_classifier(estimator)
    values = estimator.get_params(deep=True)
    found = {name: value for name, value in values.items() if isinstance(value, Tune)}
    estimator.set_params(**{name: default_of(estimator, name) for name in found})
    return found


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
        return BoostedClassifier if library_for(estimator) else AnyClassifier
    return BoostedRegressor if library_for(estimator) else AnyRegressor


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
        library, title = library_for(self.estimator), type(self.estimator).__name__
        known = [
            *self.estimator.get_params(deep=True),
            *(library.arguments(self.estimator) if library else ()),
        ]
        for name in self.estimator_arguments:
            if name not in known:
                near = get_close_matches(name, set(known))
                hint = f"Did you mean {listed(near)}?" if near else f"It takes {listed(known, 20)}."
                raise ArgumentError(f"{title} has no argument `{name}`. {hint}")
        check_parameters(self._template)
        if self.validation is not None and not library:
            raise ArgumentError(f"`validation` is for the boosting libraries, and not for {title}.")

    def spread_type(self, name: str) -> type:
        if library := library_for(self.estimator):
            if name in library.fractions:
                return float
            if name in library.own_arguments:
                return library.own_arguments[name]
        return type_by_default(self.estimator, name)

    @property
    def takes_weights(self) -> frozenset[Kind]:
        return IMPORTANCE_WEIGHTS if weight_parameter(self._template) else NO_WEIGHTS

    @property
    def takes_missing(self) -> bool:
        return _takes_missing(self._template)

    @property
    def takes_sparse(self) -> bool:
        return takes_sparse(self._template)

    @property
    def takes_several_outcomes(self) -> bool:
        return bool(self._tags.target_tags.multi_output)

    @property
    def nominal_coding(self) -> NominalCoding:
        by_type = getattr(self._template, "categorical_features", None)
        return "codes" if isinstance(by_type, str) and by_type == "from_dtype" else "refused"

    def fit_one(self, batch: Batch) -> EstimatorFit:
        estimator, coding = _copied(self._template), self._coding(batch)
        seed = stream_for(self.seed).new_seed()
        loose = seed_estimator(estimator, stream_for(seed))
        keyed = by_position(estimator.get_params(deep=True), batch, coding)
        estimator.set_params(**_single_threads(estimator), **keyed)
        hint = "Allow the estimator more iterations, or normalise the predictors."
        with global_random_states.lent(loose), running(hint):
            fit = self._train(estimator, batch, coding, seed)
            fit = evolve(fit, scores=_own_importance(estimator, len(batch.predictors)))
            if batch.classes and not hasattr(estimator, "predict_proba"):
                return without_probabilities(fit, batch, seed)
        return fit

    def _coding(self, batch: Batch) -> EstimatorCoding:
        coding = EstimatorCoding.of(batch).sparse_for(batch)
        arguments = self._template.get_params(deep=True)
        return coding.with_event_last(batch) if favours_a_class(arguments) else coding

    def _train(
        self, estimator: Any, batch: Batch, coding: EstimatorCoding, seed: int
    ) -> EstimatorFit:
        if nominal := unordered_columns(batch):
            estimator.set_params(categorical_features=nominal)
        fit_related(estimator, *coding.encode(batch), batch, seed)
        return EstimatorFit(estimator, coding)

    @cached_property
    def _template(self) -> Any:
        """An estimator with every argument set that is not left to tuning. Not to be changed."""
        given = self.estimator_arguments.items()
        values = {k: _copied(v) for k, v in given if not isinstance(v, Tune)}
        return _copied(self.estimator).set_params(**values)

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
    """An estimator of XGBoost's, LightGBM's or CatBoost's."""

    path_arguments = ("n_estimators",)
    takes_sparse = True

    @property
    def nominal_coding(self) -> NominalCoding:
        return "codes" if self._library.takes_levels(self._template) else "refused"

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> PathFit:
        first, library = settings[0], settings[0]._library
        counts = [each._template.get_params().get("n_estimators") for each in settings]
        whole = all(isinstance(count, int | np.integer) and count > 0 for count in counts)
        # XGBoost's forests grow all their trees in one round.
        forest = any(kind.__name__.startswith("XGBRF") for kind in type(first.estimator).__mro__)
        adds = whole and not forest and library.only_adds_trees(first._template.get_params())
        if len(settings) == 1 or not adds:
            return cls.fit_apart(batch, settings)
        fit, rounds = settings[int(np.argmax(counts))].fit_one(batch), tuple(map(int, counts))
        assert isinstance(fit, BoostedFit)
        if library.stops_early(fit.estimator):
            rounds = tuple(map(library.stopping(fit.estimator).rounds_kept, rounds))
        return BoostedPath(fit, rounds)

    def _coding(self, batch: Batch) -> EstimatorCoding:
        # Their estimators learn which columns are nominal only from a frame.
        return self._library.coding(batch, sparse=not unordered_columns(batch))

    def _train(
        self, estimator: Any, batch: Batch, coding: EstimatorCoding, seed: int
    ) -> BoostedFit:
        library, stops = self._library, self._library.stops_early(estimator)
        if self.validation is not None and stops != bool(self.validation):
            raise ArgumentError("`early_stopping_rounds` and a `validation` above 0 go together.")
        if batch.classes:
            library.require_probabilities(estimator.get_params().get("objective"))
        share, features = (self.validation or 0.2) * stops, Features.of(batch, library.forbidden)
        held = held_out(batch, share, seed, batch.y if batch.classes else None)
        rows, watched = LabelledRows(*coding.encode(batch), batch.counts).parted(held)
        library.fit(estimator, features, rows, watched, seed)
        return BoostedFit(estimator=estimator, coding=coding, library=library, features=features)

    @property
    def _library(self) -> Library:
        library = library_for(self.estimator)
        assert library is not None
        return library


@frozen(kw_only=True)
class BoostedRegressor(Boosted):
    modes = ("regression",)


@frozen(kw_only=True)
class BoostedClassifier(Boosted):
    modes = ("classification",)


def _takes_missing(estimator: Any) -> bool:
    """Say whether an estimator takes NaN. A pipeline does if its steps do, up to an imputer."""
    from sklearn.pipeline import Pipeline

    if not isinstance(estimator, Pipeline):
        tags = getattr(estimator, "__sklearn_tags__", None)
        return bool(tags and tags().input_tags.allow_nan)
    for _, step in estimator.steps:
        if step is not None and not isinstance(step, str):
            if not _takes_missing(step):
                return False
            if type(step).__name__.endswith("Imputer"):
                break
    return True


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
