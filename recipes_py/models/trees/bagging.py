"""Bagged decision trees."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.trees.growing import Ranked
from recipes_py.models.trees.tree import Tree
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.rng import stream_for


def bag_tree(
    mode: str = "unknown",
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
    class_cost: float | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """The average of decision trees, each grown on a bootstrap sample of the rows.

    Levels, missing values, weights, several outcomes and tuning are treated as in
    `decision_tree()`. The samples are not those that R's baguette draws. Importance is the impurity
    that a predictor's splits remove from the average tree.

    Args:
        mode: "regression" or "classification".
        cost_complexity: The share of the root's error that each split must pay for (0).
        tree_depth: The most splits on the way to a leaf (30).
        min_n: The fewest rows in a node that is split (2).
        class_cost: For two classes, how many rows of the second a row of the first weighs (1).
        engine: "sklearn" or "rpart", which are the same. `set_engine` takes `times`, the number of
            trees (11), and `seed`.

    Examples:
        >>> birds = load_dataset("penguins")
        >>> model = bag_tree("classification").set_engine("rpart", times=25, seed=1)
        >>> len(model.fit("species ~ .", birds).extract_fit_engine().estimators_)
        25
    """
    arguments = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return model_spec("bag_tree", (Bagging,), mode, engine, class_cost=class_cost, **arguments)


@frozen(kw_only=True)
class Bagging(Tree):
    cost_complexity: float = arg(number(0), 0.0, tunable=catalog.cost_complexity())
    tree_depth: int = arg(whole(1), 30, tunable=catalog.tree_depth())
    min_n: int | None = arg(whole(1), 2, tunable=catalog.min_n())
    class_cost: float | None = arg(optional(number(0)), None, tunable=catalog.class_cost())
    times: int = arg(whole(2), 11)
    seed: int | None = seed_arg()

    def grow(self, batch: Batch, ranked: Ranked) -> list[Any]:
        size, random = len(batch), np.random.default_rng(stream_for(self.seed).new_seed())
        weights = np.ones(size) if ranked.weights is None else ranked.weights
        if self.class_cost is not None:
            if len(batch.classes) != 2:
                raise ArgumentError("`class_cost` is for an outcome with two classes.")
            # A cost of 0 would leave a sample of that class alone with no weight at all.
            weights = weights * np.where(batch.y == 0, max(self.class_cost, 1e-6), 1)
        # A weightless row of each class keeps its place in a tree whose sample lacks it.
        spare = np.unique(ranked.y if batch.classes else [], return_index=True)[1]
        unfitted, trees = self.estimator(batch), []
        for _ in range(self.times):
            drawn = random.integers(size, size=size)
            rows, sizes = np.append(drawn, spare), np.append(weights[drawn], np.zeros(len(spare)))
            tree = copy(unfitted).set_params(random_state=int(random.integers(2**31)))
            tree.fit(ranked.ranks[rows], ranked.y[rows], sizes)
            ranked.restore_splits(tree, np.unique(drawn), ties_go_left=False)
            trees.append(tree)
        return trees

    def together(self, trees: list[Any]) -> Any:
        """scikit-learn's own bagging would count a row that is drawn twice once towards `min_n`."""
        from sklearn.base import clone, is_classifier
        from sklearn.ensemble import BaggingClassifier, BaggingRegressor

        first = trees[0]
        kind = BaggingClassifier if is_classifier(first) else BaggingRegressor
        bag = kind(clone(first).set_params(random_state=None), n_estimators=self.times)
        bag.estimators_, bag.n_features_in_ = trees, first.n_features_in_
        bag.estimators_features_ = [np.arange(first.n_features_in_)] * self.times
        if is_classifier(first):
            bag.classes_, bag.n_classes_ = first.classes_, first.n_classes_
        return bag
