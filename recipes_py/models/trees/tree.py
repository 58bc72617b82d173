"""A single decision tree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.models.core.engine import EngineFit, SeparateFits
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.shared import Coding, SharingEngine, TreesFit, smallest_node
from recipes_py.numerics.trees.plain import Ensemble
from recipes_py.numerics.trees.pruning import impurity_removed, pruned
from recipes_py.numerics.units import Units
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg


def decision_tree(
    mode: str = "unknown",
    engine: str | None = None,
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """A CART tree. The engine, "sklearn" or "rpart", grows scikit-learn's and prunes as rpart does.

    - `cost_complexity` (0.01): the share of the root's error that each split must pay for. Error
      is the sum of squares, or the rows misclassified. In tuning, one tree serves every value.
    - `tree_depth` (30): the most splits on the way to a leaf.
    - `min_n` (20): the fewest rows in a node that is split. A leaf has at least a third as many.

    Unlike rpart, it needs dummies for categories, has no surrogate splits for missing values or
    for importance, and may take another of two equally good splits. Its pruning is exact, where
    rpart's short cuts now and then lose a branch that would have paid. The estimator sees a column
    standardised if its values are tiny, or far from zero for their range.

    >>> steps = pd.DataFrame({"x": range(40), "y": [1] * 25 + [5] * 15})
    >>> fit = workflow(recipe("y ~ x", data=steps), decision_tree("regression")).fit(steps)
    >>> fit.predict(pd.DataFrame({"x": [24, 25]}))[".pred"].tolist()
    [1.0, 5.0]
    """
    arguments = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return model_spec("decision_tree", (Tree,), mode, engine, **arguments)


@frozen(kw_only=True)
class Tree(SharingEngine):
    aliases = ("rpart",)
    path_arguments = ("cost_complexity",)

    tree_depth: int = arg(whole(1), 30, tunable=catalog.tree_depth())
    min_n: int | None = arg(optional(whole(1)), None, tunable=catalog.min_n())
    cost_complexity: float = arg(number(0), 0.01, tunable=catalog.cost_complexity())

    def fit_one(self, batch: Batch) -> EngineFit:
        return self.fit_together(batch, [self]).fits[0]

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> SeparateFits:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        first, coding = settings[0], Coding.of(batch, Units.for_trees, Units.for_trees)
        min_n = 20 if first.min_n is None else smallest_node(first.min_n, batch)
        grown = (DecisionTreeClassifier if batch.classes else DecisionTreeRegressor)(
            max_depth=first.tree_depth,
            min_samples_split=max(min_n, 2),
            min_samples_leaf=max(round(min_n / 3), 1),
            # It only chooses among equally good splits, and rpart needs no seed.
            random_state=0,
        ).fit(*coding.encode(batch))
        trees = [pruned(grown, each.cost_complexity) for each in settings]
        unit = coding.outcome.scale**2
        fits = tuple(
            TreesFit(
                coding=coding,
                scores=impurity_removed(tree) * unit,
                estimator=tree,
                trees=Ensemble.averaged([tree]),
            )
            for tree in trees
        )
        return SeparateFits(fits, np.full(len(fits), len(batch.predictors)))
