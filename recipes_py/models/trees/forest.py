"""Random forests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import one_of, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import FitError
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.fitting import running
from recipes_py.models.trees.growing import (
    Ranked,
    TreeEngine,
    TreesFit,
    TreesPath,
    averaged,
    smallest_node,
)
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.sparse.matrix import dense
from recipes_py.numerics.trees.plain import TreeNodes
from recipes_py.numerics.trees.pruning import impurity_removed
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.rng import stream_for


def rand_forest(
    mode: str = "unknown",
    engine: str | None = None,
    mtry: int | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """A random forest, grown by scikit-learn.

    Missing values and several outcomes are treated as in `decision_tree()`. The engines' names
    choose the defaults and meanings of R's packages, though the random numbers differ from R's.

    - "sklearn" splits a node that has at least `min_n` distinct rows. It orders levels
      by their mean outcome, and averages the trees' class probabilities.
    - "ranger" splits a node that has more than `min_n` rows, counted as often as they were drawn.
      It splits levels in their own order, unless `respect_unordered_factors="order"`.
    - "randomForest" counts rows as "ranger" does, and orders levels as "sklearn" does. Its class
      probabilities are the shares of the trees' votes.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn", "ranger" or "randomForest". `set_engine` takes
            `seed`, and `importance`: "impurity", the default, is the impurity that a predictor's
            splits remove from the average tree; "permutation" or True is the rise in a tree's
            squared error on its out-of-bag rows when the predictor is shuffled; "none" keeps
            neither.
        mtry: How many predictors are tried at each split (the square root of their number, or a
            third of them for regression by "randomForest").
        trees: The number of trees (500). In tuning, the largest forest serves every value.
        min_n: The size at which nodes stop being split (5). For classes it is 10, or 1 for
            "randomForest".

    Examples:
        >>> rand_forest("regression", trees=tune()).set_engine("ranger", importance="impurity")
        rand_forest(trees=tune(), importance='impurity', mode='regression', engine='ranger')
    """
    return model_spec(
        "rand_forest",
        (Forest, Ranger, RandomForest),
        mode,
        engine,
        mtry=mtry,
        trees=trees,
        min_n=min_n,
    )


def _importance(name: str, value: Any) -> str:
    if isinstance(value, bool):  # As R's randomForest has it.
        return "permutation" if value else "impurity"
    return str(one_of("impurity", "permutation", "none")(name, value))


@frozen(kw_only=True)
class Forest(TreeEngine):
    path_arguments = ("trees",)
    counts_draws: ClassVar[bool] = False
    """Whether `min_n` counts a row as often as the bootstrap drew it, and is itself not split."""
    votes: ClassVar[bool] = False

    mtry: int | None = arg(optional(whole(1)), None, tunable=catalog.mtry())
    trees: int = arg(whole(1), 500, tunable=catalog.trees())
    min_n: int | None = arg(optional(whole(1)), None, tunable=catalog.min_n())
    importance: str = arg(_importance, "impurity")
    seed: int | None = seed_arg()

    takes_several_outcomes = True

    def fit_one(self, batch: Batch) -> TreesFit:
        forest, ranked, trees = self._grow(batch, self.trees)
        fit = TreesFit(coding=ranked.coding, estimator=forest, trees=averaged(trees, ranked))
        if self.importance == "none":
            return fit
        if self.importance == "permutation":
            return evolve(fit, scores=_permutation_importance(forest, ranked, trees))
        return evolve(fit, scores=np.mean(list(map(impurity_removed, forest)), axis=0))

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> TreesPath:
        """Trees take their seeds in turn, so a forest's first trees are the smaller forest."""
        counts = tuple(each.trees for each in settings)
        _, ranked, trees = settings[0]._grow(batch, max(counts))
        weights = tuple(1 / count for count in counts)
        return TreesPath(averaged(trees, ranked), ranked.coding, counts, weights)

    def _grow(self, batch: Batch, trees: int) -> tuple[Any, Ranked, list[TreeNodes]]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        ranked, (mtry, usual) = self._ranked(batch), self._defaults(batch)
        min_n = usual if self.min_n is None else smallest_node(self.min_n, batch)
        forest = (RandomForestClassifier if batch.classes else RandomForestRegressor)(
            n_estimators=trees,
            max_features=ranked.columns_tried(self.mtry or mtry),
            # scikit-learn counts distinct rows, of which a node has fewer than it has draws.
            min_samples_split=max(min_n // 4 if self.counts_draws else min_n, 2),
            n_jobs=1,
            random_state=stream_for(self.seed).new_seed(),
        )
        with running():
            forest.fit(ranked.ranks, ranked.y, ranked.weights)
        for tree, drawn in zip(forest, forest.estimators_samples_, strict=True):
            times = np.bincount(drawn)
            if self.counts_draws:
                small = (
                    ranked.rows_in(tree.tree_, times.nonzero()[0]).totals(times.astype(float))
                    <= min_n
                )
                tree.tree_.children_left[small] = tree.tree_.children_right[small] = -1
            ranked.restore_splits(tree, np.flatnonzero(times))
            if self.votes and batch.classes:
                values = tree.tree_.value[:, 0]
                values[:] = np.eye(values.shape[1])[values.argmax(axis=1)]
        forest.n_features_in_ = len(batch.predictors)
        return forest, ranked, [ranked.finished(tree) for tree in forest]

    def _ranked(self, batch: Batch) -> Ranked:
        return Ranked.of(batch)

    def _defaults(self, batch: Batch) -> tuple[int, int]:
        """Return the default `mtry` and `min_n`."""
        return math.isqrt(len(batch.predictors)), 10 if batch.classes else 5


@frozen(kw_only=True)
class Ranger(Forest):
    name, counts_draws = "ranger", True

    respect_unordered_factors: str = arg(one_of("ignore", "order"), "ignore")

    def _ranked(self, batch: Batch) -> Ranked:
        if self.respect_unordered_factors == "ignore":
            batch = evolve(batch, ordered=batch.predictors, x=batch.matrix, y=batch.y)
        return Ranked.of(batch)


@frozen(kw_only=True)
class RandomForest(Forest):
    name, counts_draws, votes = "randomForest", True, True

    def _defaults(self, batch: Batch) -> tuple[int, int]:
        width = len(batch.predictors)
        return (math.isqrt(width), 1) if batch.classes else (max(width // 3, 1), 5)


def _permutation_importance(forest: Any, ranked: Ranked, trees: list[TreeNodes]) -> Floats:
    x, random = dense(ranked.x), np.random.default_rng(forest.random_state)

    def error(tree: TreeNodes, rows: Floats, unseen: Mask) -> float:
        answers, truth = tree.predict(rows), ranked.y[unseen]
        weights = None if ranked.weights is None else ranked.weights[unseen]
        if ranked.coding.classes:
            squares = (1 - answers[np.arange(len(truth)), truth]) ** 2
        else:
            misses = truth.reshape(answers.shape) - ranked.units.apply(answers)
            squares = ranked.in_outcome_units((misses**2).mean(axis=1))
        return float(np.average(squares, weights=weights))

    rises, judges = np.zeros(x.shape[1]), 0
    for tree, drawn in zip(trees, forest.estimators_samples_, strict=True):
        # A row is not new if its copy, or a row of its group, was drawn.
        unseen = ~np.isin(ranked.ids, ranked.ids[drawn])
        if not unseen.any():
            continue
        rows, judges = x[unseen], judges + 1
        intact = error(tree, rows, unseen)
        for column in np.unique(tree.column[tree.left >= 0]):
            values = rows[:, column].copy()
            rows[:, column] = random.permutation(values)
            rises[column] += error(tree, rows, unseen) - intact
            rows[:, column] = values
    if not judges:
        raise FitError(
            "no tree has out-of-bag rows, or whole groups of them, to measure importance on. Use "
            'more `trees`; or leave importance="permutation" out, and give vi() other rows.'
        )
    return rises / judges
