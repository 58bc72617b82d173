"""Boosted trees from scikit-learn, which tries every split and needs no extra package."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from attrs import define, evolve, field, frozen

from recipes_py.arguments import must_be, number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError
from recipes_py.models.estimators.fitting import running
from recipes_py.models.trees.growing import Ranked, TreeEngine, TreesFit, TreesPath, smallest_node
from recipes_py.numerics.arrays import EPS, Floats
from recipes_py.numerics.trees.plain import Ensemble, TreeNodes
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.resampling.inner import held_out, held_out_share
from recipes_py.rng import stream_for


def row_share(name: str, value: Any) -> float:
    if not 0 < number()(name, value) <= 1:
        raise must_be(name, "a share of the rows, above 0 and at most 1", value)
    return float(value)


@frozen(kw_only=True)
class ExactBoosting(TreeEngine):
    path_arguments = ("trees",)

    mtry: int | None = arg(optional(whole(1)), None, tunable=catalog.mtry())
    trees: int = arg(whole(1), 15, tunable=catalog.trees())
    min_n: int = arg(whole(1), 1, tunable=catalog.min_n())
    tree_depth: int = arg(whole(1), 6, tunable=catalog.tree_depth())
    learn_rate: float = arg(number(0, exclusive=True), 0.3, tunable=catalog.learn_rate((-3, -0.5)))
    loss_reduction: float = arg(number(0), 0.0, tunable=catalog.loss_reduction())
    sample_size: float = arg(row_share, 1.0, tunable=catalog.sample_prop((0.5, 1)))
    stop_iter: int | None = arg(optional(whole(1)), None, tunable=catalog.stop_iter())
    validation: float = arg(held_out_share, 0.0)
    seed: int | None = seed_arg()

    def __attrs_post_init__(self) -> None:
        if self.validation and self.stop_iter is None:
            raise ArgumentError("`validation` holds rows out only for `stop_iter`, which is unset.")

    def fit_one(self, batch: Batch) -> TreesFit:
        booster, path = self._grow(batch, (self.trees,))
        (count,) = path.counts
        # scikit-learn has no way to drop the trees after the best, so do as its own stopping does.
        for name in ("estimators_", "train_score_", "oob_improvement_", "oob_scores_"):
            if hasattr(booster, name):
                setattr(booster, name, getattr(booster, name)[:count])
        booster.n_estimators_ = count
        trees = evolve(path.trees, rounds=path.trees.rounds[:count])
        return TreesFit(
            coding=path.coding, scores=booster.feature_importances_, estimator=booster, trees=trees
        )

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> TreesPath:
        counts = tuple(each.trees for each in settings)
        return evolve(settings[0], trees=max(counts))._grow(batch, counts)[1]

    def _grow(self, batch: Batch, counts: tuple[int, ...]) -> tuple[Any, TreesPath]:
        seed = stream_for(self.seed).new_seed()
        held = held_out(batch, self.validation, seed, batch.y if batch.classes else None)
        # The rows that are held out have no say in the order of the levels either.
        ranked = Ranked.of(batch.take(np.flatnonzero(~held)), boosted=True)
        watched = batch.take(np.flatnonzero(held)) if held.any() else batch
        booster, watch = self._booster(batch, ranked, seed), _Watch(ranked, watched, self.stop_iter)
        with running():
            booster.fit(ranked.ranks, ranked.y, ranked.weights, monitor=watch)
        if self.stop_iter:
            counts = tuple(int(np.argmin(watch.losses[:count])) + 1 for count in counts)
        trees = _boosted(booster, ranked, watch.rounds)
        booster.n_features_in_ = len(batch.predictors)
        if not batch.classes:
            booster.init_.constant_ = trees.start[None]
        return booster, TreesPath(trees, ranked.coding, counts, (trees.weight,) * len(counts))

    def _booster(self, batch: Batch, ranked: Ranked, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        y, coding = ranked.y, ranked.coding
        weight = _curvature(y, ranked.weights) if batch.classes else 1.0
        # scikit-learn measures a split by the squared residuals that it removes for each row drawn.
        drawn = max(int(self.sample_size * len(y)), 1)
        gain = self.loss_reduction * weight / drawn / ranked.units.scale[0] / ranked.units.scale[0]
        least = smallest_node(self.min_n, batch) / weight
        leaf: dict[str, float] = {"min_samples_leaf": math.ceil(least)}
        if ranked.weights is not None:
            leaf = {"min_weight_fraction_leaf": min(least / drawn * (1 - 1e-9), 0.5)}
        # Among three or more classes, scikit-learn's steps are longer than xgboost's by this much.
        classes = len(coding.present)
        stride = 2 * (classes - 1) / classes if classes else 1
        booster = (GradientBoostingClassifier if batch.classes else GradientBoostingRegressor)(
            n_estimators=self.trees,
            learning_rate=self.learn_rate / stride,
            max_depth=self.tree_depth,
            max_features=self.mtry and ranked.columns_tried(self.mtry),
            min_impurity_decrease=float(gain),
            subsample=self.sample_size,
            random_state=seed,
            **leaf,
        )
        # The default before scikit-learn 1.9 finds the same splits but scales their gain otherwise.
        if booster.get_params().get("criterion") == "friedman_mse":
            booster.set_params(criterion="squared_error")
        return booster


@define(eq=False)
class _Watch:
    """Called after each round, it keeps the plain trees, and says whether the loss has stalled."""

    ranked: Ranked
    rows: Batch
    patience: int | None
    rounds: list[tuple[TreeNodes, ...]] = field(factory=list)
    losses: list[float] = field(factory=list)
    _sums: Any = 0.0

    def __call__(self, at: int, booster: Any, _: object) -> bool:
        # The booster has taken this round's predictions, and does not read its trees again.
        for tree in booster.estimators_[at]:
            self.ranked.restore_splits(tree)
        self.rounds.append(tuple(map(self.ranked.finished, booster.estimators_[at])))
        if self.patience is None:
            return False
        last, rows = _boosted(booster, self.ranked, self.rounds[-1:]), self.rows
        self._sums = self._sums + last.sums(rows.matrix, [1])[0]
        answers = self.ranked.coding.decode(last.finished(last.start + last.weight * self._sums))
        if rows.classes:
            loss = -np.log(np.maximum(answers[np.arange(len(rows)), rows.y.astype(int)], EPS))
        else:
            loss = ((answers - rows.y) / self.ranked.units.scale) ** 2
        self.losses.append(float(np.average(loss, weights=rows.w)))
        return at - int(np.argmin(self.losses)) >= self.patience


def _boosted(booster: Any, ranked: Ranked, rounds: list[tuple[TreeNodes, ...]]) -> Ensemble:
    if classes := bool(ranked.coding.classes):
        logs = np.log(booster.init_.class_prior_)
        start = np.diff(logs) if len(logs) == 2 else logs
    else:
        start = ranked.units.undo(np.ravel(booster.init_.constant_))
    rate = float(booster.learning_rate)
    return Ensemble(tuple(rounds), start, rate, log_odds=classes, places=ranked.places)


def _curvature(classes: Any, weights: Floats | None) -> float:
    """What xgboost takes as a row's weight before the first tree, averaged over the classes."""
    shares = np.bincount(classes, weights) / len(classes)
    return float(np.mean(shares * (1 - shares))) * (1 if len(shares) == 2 else 2)
