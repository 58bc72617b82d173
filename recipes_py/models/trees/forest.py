"""Random forests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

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

    The defaults are ranger's under every name, and class probabilities are averaged over the trees,
    not voted. Levels, missing values and several outcomes are treated as in `decision_tree()`, so
    levels are ordered as by ranger's `respect.unordered.factors = "order"`. Unlike ranger, it draws
    other random numbers, and counts a row that the bootstrap drew twice once towards `min_n`.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn", "ranger" or "randomForest", which are the same. `set_engine` takes
            `seed`, and `importance`: "impurity", the default, is the impurity that a predictor's
            splits remove from the average tree; "permutation" or True is the rise in a tree's
            squared error on its out-of-bag rows when the predictor is shuffled; "none" keeps
            neither.
        mtry: How many predictors are tried at each split (the square root of their number).
        trees: The number of trees (500). In tuning, the largest forest serves every value.
        min_n: The fewest rows in a node that is split (5, or 10 for classes).

    Examples:
        >>> rand_forest("regression", trees=tune()).set_engine("ranger", importance="impurity")
        rand_forest(trees=tune(), importance='impurity', mode='regression', engine='ranger')
    """
    return model_spec("rand_forest", (Forest,), mode, engine, mtry=mtry, trees=trees, min_n=min_n)


def _importance(name: str, value: Any) -> str:
    if isinstance(value, bool):  # As R's randomForest has it.
        return "permutation" if value else "impurity"
    return str(one_of("impurity", "permutation", "none")(name, value))


@frozen(kw_only=True)
class Forest(TreeEngine):
    aliases = ("ranger", "randomForest")
    path_arguments = ("trees",)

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

        ranked = Ranked.of(batch)
        usual = 10 if batch.classes else 5
        min_n = usual if self.min_n is None else smallest_node(self.min_n, batch)
        forest = (RandomForestClassifier if batch.classes else RandomForestRegressor)(
            n_estimators=trees,
            max_features=ranked.columns_tried(self.mtry or math.isqrt(len(batch.predictors))),
            min_samples_split=max(min_n, 2),
            n_jobs=1,
            random_state=stream_for(self.seed).new_seed(),
        )
        with running():
            forest.fit(ranked.ranks, ranked.y, ranked.weights)
        for tree, drawn in zip(forest, forest.estimators_samples_, strict=True):
            ranked.restore_splits(tree, np.flatnonzero(np.bincount(drawn)))
        forest.n_features_in_ = len(batch.predictors)
        return forest, ranked, [ranked.finished(tree) for tree in forest]


def _permutation_importance(forest: Any, ranked: Ranked, trees: list[TreeNodes]) -> Floats:
    x, random = ranked.x, np.random.default_rng(forest.random_state)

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
