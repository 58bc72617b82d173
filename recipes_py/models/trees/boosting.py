"""Gradient-boosted trees."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from attrs import define, evolve, field, frozen

from recipes_py.arguments import must_be, number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.shared import (
    Coding,
    SharingEngine,
    TreesFit,
    at_stages,
    predictors_tried,
    smallest_node,
)
from recipes_py.numerics.arrays import EPS, Floats, Mask
from recipes_py.numerics.threads import one_thread
from recipes_py.numerics.trees.plain import Ensemble
from recipes_py.numerics.units import Units
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.rng import stream_for


def boost_tree(
    mode: str = "unknown",
    engine: str | None = None,
    mtry: int | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | Tune | None = None,
    tree_depth: int | Tune | None = None,
    learn_rate: float | Tune | None = None,
    loss_reduction: float | Tune | None = None,
    sample_size: float | Tune | None = None,
    stop_iter: int | Tune | None = None,
) -> ModelSpec:
    """Boosted trees. The engine, "sklearn", "xgboost" or "lightgbm", is scikit-learn's boosting.

    - `mtry` (all): how many predictors are tried at each split.
    - `trees` (15). In tuning, the longest run serves every value.
    - `min_n` (1): the least weight in a leaf. In regression a row weighs 1. For classes it weighs
      the curvature of the loss, as in xgboost, which is a quarter for two even classes.
    - `tree_depth` (6) and `learn_rate` (0.3).
    - `loss_reduction` (0): the least that a split must gain; in regression, in the sum of squares.
    - `sample_size` (1): the share of the rows that each tree sees.
    - `stop_iter` (never): stop after this many trees without a new lowest loss, and keep the trees
      up to the lowest. That is the training loss, unless `set_engine` is given `validation`, a
      share of the rows to hold out. `set_engine` also takes `seed`.

    Under every name the defaults and ranges are those of R's xgboost engine, but neither XGBoost
    nor LightGBM runs: pass their estimators to `sklearn_model()` for that, as is best for large
    data. Unlike xgboost, this tries every split and not a histogram's, puts no ridge penalty on the
    leaves, and weighs every row by the curvature at the start for `min_n` and `loss_reduction`.
    Importance is each predictor's share of the total gain.

    >>> boost_tree("regression", "xgboost", trees=tune(), learn_rate=0.1)
    boost_tree(trees=tune(), learn_rate=0.1, mode='regression', engine='xgboost')
    """
    return model_spec(
        "boost_tree",
        (Boosting,),
        mode,
        engine,
        mtry=mtry,
        trees=trees,
        min_n=min_n,
        tree_depth=tree_depth,
        learn_rate=learn_rate,
        loss_reduction=loss_reduction,
        sample_size=sample_size,
        stop_iter=stop_iter,
    )


def _share(name: str, value: Any) -> float:
    if not 0 < number()(name, value) <= 1:
        raise must_be(name, "a share of the rows, above 0 and at most 1", value)
    return float(value)


def _held_out_share(name: str, value: Any) -> float:
    if not 0 <= number()(name, value) < 1:
        raise must_be(name, "a share of the rows, from 0 to below 1", value)
    return float(value)


@frozen(kw_only=True)
class Boosting(SharingEngine):
    aliases = ("xgboost", "lightgbm")
    path_arguments = ("trees",)

    mtry: int | None = arg(optional(whole(1)), None, tunable=catalog.mtry())
    trees: int = arg(whole(1), 15, tunable=catalog.trees())
    min_n: int = arg(whole(1), 1, tunable=catalog.min_n())
    tree_depth: int = arg(whole(1), 6, tunable=catalog.tree_depth())
    learn_rate: float = arg(number(0, exclusive=True), 0.3, tunable=catalog.learn_rate((-3, -0.5)))
    loss_reduction: float = arg(number(0), 0.0, tunable=catalog.loss_reduction())
    sample_size: float = arg(_share, 1.0, tunable=catalog.sample_prop((0.5, 1)))
    stop_iter: int | None = arg(optional(whole(1)), None, tunable=catalog.stop_iter())
    validation: float = arg(_held_out_share, 0.0)
    seed: int | None = seed_arg()

    def __attrs_post_init__(self) -> None:
        if self.validation and self.stop_iter is None:
            raise ArgumentError("`validation` holds rows out only for `stop_iter`, which is unset.")

    def fit_one(self, batch: Batch) -> TreesFit:
        path = self.fit_together(batch, [self])
        booster, (count,) = path.booster, path.counts
        # scikit-learn has no way to drop the trees after the best, so do as its own stopping does.
        for name in ("estimators_", "train_score_", "oob_improvement_", "oob_scores_"):
            if hasattr(booster, name):
                setattr(booster, name, getattr(booster, name)[:count])
        booster.n_estimators_ = count
        trees = Ensemble.boosted(booster)
        return TreesFit(
            coding=path.coding, scores=booster.feature_importances_, estimator=booster, trees=trees
        )

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> BoostingPath:
        counts = tuple(each.trees for each in settings)
        longest = evolve(settings[0], trees=max(counts))
        coding = Coding.of(batch, Units.for_trees, Units.for_trees)
        x, y = coding.encode(batch)
        seed = stream_for(longest.seed).new_seed()
        held = _held_out(y, longest.validation, seed, by_class=bool(batch.classes))
        booster = longest._booster(batch, coding, y[~held], seed)
        watch = None
        if longest.stop_iter:
            watched = held if held.any() else ~held
            watch = _Watch(x[watched], y[watched], coding, longest.stop_iter)
        with one_thread():
            booster.fit(x[~held], y[~held], monitor=watch)
        if watch:
            counts = tuple(int(np.argmin(watch.losses[:count])) + 1 for count in counts)
        return BoostingPath(booster, coding, counts)

    def _booster(self, batch: Batch, coding: Coding, y: Any, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        weight = _curvature(y) if batch.classes else 1.0
        # scikit-learn measures a split by the squared residuals that it removes for each row drawn.
        drawn = max(int(self.sample_size * len(y)), 1)
        gain = self.loss_reduction * weight / drawn / coding.outcome.scale[0] ** 2
        # Among three or more classes, scikit-learn's steps are longer than xgboost's by this much.
        classes = len(coding.present)
        stride = 2 * (classes - 1) / classes if classes else 1
        booster = (GradientBoostingClassifier if batch.classes else GradientBoostingRegressor)(
            n_estimators=self.trees,
            learning_rate=self.learn_rate / stride,
            max_depth=self.tree_depth,
            max_features=self.mtry and predictors_tried(self.mtry, batch),
            min_samples_leaf=math.ceil(smallest_node(self.min_n, batch) / weight),
            min_impurity_decrease=float(gain),
            subsample=self.sample_size,
            random_state=seed,
        )
        # The default before scikit-learn 1.9 finds the same splits but scales their gain otherwise.
        if booster.get_params().get("criterion") == "friedman_mse":
            booster.set_params(criterion="squared_error")
        return booster


@frozen(eq=False)
class BoostingPath:
    booster: Any
    coding: Coding
    counts: tuple[int, ...]

    def predict(self, x: Floats) -> Floats:
        stages = _stages(self.booster, self.coding.inputs.apply(x), self.coding)
        with one_thread():
            return at_stages(stages, self.counts, self.coding)


@define(eq=False)
class _Watch:
    """Called after each tree, it records the loss on some rows and says whether to stop."""

    x: Floats
    y: Any
    coding: Coding
    patience: int
    losses: list[float] = field(factory=list)
    _answers: Iterator[Any] | None = None

    def __call__(self, tree: int, booster: Any, _: object) -> bool:
        self._answers = self._answers or _stages(booster, self.x, self.coding)
        answers = next(self._answers)
        if self.coding.classes:
            loss = -np.log(np.maximum(answers[np.arange(len(self.y)), self.y], EPS))
        else:
            loss = (answers - self.y) ** 2
        self.losses.append(float(loss.mean()))
        return tree - int(np.argmin(self.losses)) >= self.patience


def _stages(booster: Any, x: Floats, coding: Coding) -> Iterator[Any]:
    yield from booster.staged_predict_proba(x) if coding.classes else booster.staged_predict(x)


def _curvature(classes: Any) -> float:
    """What xgboost takes as a row's weight before the first tree, averaged over the classes."""
    shares = np.bincount(classes) / len(classes)
    return float(np.mean(shares * (1 - shares))) * (1 if len(shares) == 2 else 2)


def _held_out(y: Any, share: float, seed: int, *, by_class: bool) -> Mask:
    """A random share of the rows, which leaves at least one of each class to train on."""
    order = np.random.default_rng(seed).permutation(len(y))
    firsts = np.unique(y[order], return_index=True)[1] if by_class else [0]
    held = np.zeros(len(y), dtype=bool)
    held[np.delete(order, firsts)[: math.ceil(share * len(y))]] = True
    return held
