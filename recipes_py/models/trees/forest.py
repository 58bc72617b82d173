"""Random forests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import one_of, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import FitError
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.shared import (
    Coding,
    SharingEngine,
    TreesFit,
    at_stages,
    predictors_tried,
    smallest_node,
)
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.trees.plain import Ensemble
from recipes_py.numerics.trees.pruning import impurity_removed
from recipes_py.numerics.units import Units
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
    """A random forest. The engine, "sklearn", "ranger" or "randomForest", is scikit-learn's.

    - `mtry` (the square root of the number of predictors): how many are tried at each split.
    - `trees` (500). In tuning, the largest forest serves every value.
    - `min_n` (5, or 10 for classes): the fewest rows in a node that is split.

    `set_engine` also takes `seed`, and `importance`: "impurity", the default, is the impurity that
    a predictor's splits remove from the average tree; "permutation" is the rise in a tree's squared
    error on its out-of-bag rows when the predictor is shuffled.

    The defaults are ranger's under every name, and class probabilities are averaged over the trees,
    not voted. Unlike ranger, it needs dummies for categories, draws other random numbers, and
    counts a row that the bootstrap drew twice only once towards `min_n`.

    >>> rand_forest("regression", trees=tune()).set_engine("ranger", importance="impurity")
    rand_forest(trees=tune(), importance='impurity', mode='regression', engine='ranger')
    """
    return model_spec("rand_forest", (Forest,), mode, engine, mtry=mtry, trees=trees, min_n=min_n)


@frozen(kw_only=True)
class Forest(SharingEngine):
    aliases = ("ranger", "randomForest")
    path_arguments = ("trees",)

    mtry: int | None = arg(optional(whole(1)), None, tunable=catalog.mtry())
    trees: int = arg(whole(1), 500, tunable=catalog.trees())
    min_n: int | None = arg(optional(whole(1)), None, tunable=catalog.min_n())
    importance: str = arg(one_of("impurity", "permutation", "none"), "impurity")
    seed: int | None = seed_arg()

    def fit_one(self, batch: Batch) -> TreesFit:
        forest, coding = self._grow(batch, self.trees)
        fit = TreesFit(coding=coding, estimator=forest, trees=Ensemble.averaged(forest.estimators_))
        if self.importance == "none":
            return fit
        if self.importance == "permutation":
            scores = _permutation_importance(forest, coding, batch)
        else:
            scores = sum(map(impurity_removed, forest.estimators_), np.zeros(1)) / self.trees
        return evolve(fit, scores=scores * coding.outcome.scale**2)

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> ForestPath:
        counts = tuple(each.trees for each in settings)
        return ForestPath(*settings[0]._grow(batch, max(counts)), counts)

    def _grow(self, batch: Batch, trees: int) -> tuple[Any, Coding]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        coding = Coding.of(batch, Units.for_trees, Units.for_trees)
        usual = 10 if batch.classes else 5
        min_n = usual if self.min_n is None else smallest_node(self.min_n, batch)
        forest = (RandomForestClassifier if batch.classes else RandomForestRegressor)(
            n_estimators=trees,
            max_features=predictors_tried(self.mtry or math.isqrt(len(batch.predictors)), batch),
            min_samples_split=max(min_n, 2),
            n_jobs=1,
            random_state=stream_for(self.seed).new_seed(),
        )
        return forest.fit(*coding.encode(batch)), coding


@frozen(eq=False)
class ForestPath:
    """Trees take their seeds in turn, so a forest's first trees are the smaller forest."""

    forest: Any
    coding: Coding
    counts: tuple[int, ...]

    def predict(self, x: Floats) -> Floats:
        rows = self.coding.inputs.apply(x).astype(np.float32)
        sums = accumulate(self.coding.ask(tree, rows, check_input=False) for tree in self.forest)
        means = (total / count for count, total in enumerate(sums, start=1))
        return at_stages(means, self.counts, self.coding)


def _permutation_importance(forest: Any, coding: Coding, batch: Batch) -> Floats:
    x, y = coding.encode(batch)
    random = np.random.default_rng(forest.random_state)

    def error(tree: Any, rows: Any, truth: Any) -> float:
        answers = coding.ask(tree, rows, check_input=False)
        misses = 1 - answers[np.arange(len(truth)), truth] if coding.classes else truth - answers
        return float(np.mean(misses**2))

    rises, judges = np.zeros(x.shape[1]), 0
    for tree, drawn in zip(forest, forest.estimators_samples_, strict=True):
        unseen = np.bincount(drawn, minlength=len(x)) == 0
        if not unseen.any():
            continue
        rows, truth, judges = x[unseen].astype(np.float32), y[unseen], judges + 1
        intact = error(tree, rows, truth)
        for column in np.unique(tree.tree_.feature[tree.tree_.feature >= 0]):
            values = rows[:, column].copy()
            rows[:, column] = random.permutation(values)
            rises[column] += error(tree, rows, truth) - intact
            rows[:, column] = values
    if not judges:
        raise FitError("no tree has out-of-bag rows to measure importance on. Use more `trees`.")
    return rises / judges
