"""A single decision tree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.models.core.engine import EngineFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.trees.growing import Ranked, TreeEngine, TreesFit, averaged, smallest_node
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.trees.plain import TreeNodes
from recipes_py.numerics.trees.pruning import impurity_removed, leaves_once_pruned, pruned
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg


def decision_tree(
    mode: str = "unknown",
    engine: str | None = None,
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> ModelSpec:
    """A CART tree, grown by scikit-learn and pruned as rpart prunes.

    Predictors may be nominal or missing. A split parts two sets of levels, and sends missing values
    to the side where they fit best, or to the larger side if training had none there. Unordered
    levels are put in order once, by their mean outcome, and not anew in each node as in rpart.
    Among more than ten, those with too few rows for their mean to be trusted stay together.

    Unlike rpart, it has no surrogate splits, and may take another of two equally good splits. Its
    pruning is exact, where rpart's short cuts now and then lose a branch that would have paid.
    Several outcomes share one tree, in which each is weighed by its own variance.

    In tuning, the deepest tree is grown once, and every depth and complexity is read off it. Where
    two splits are equally good, it may take another than a shallower tree would have.

    It works in double precision, so it cannot tell apart outcomes that differ by less than about
    1e-8 of the largest values near them in the tree.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn" or "rpart", which are the same.
        cost_complexity: The share of the root's error that each split must pay for (0.01). Error is
            the sum of squares, or the rows misclassified.
        tree_depth: The most splits on the way to a leaf (30).
        min_n: The fewest rows in a node that is split (20). A leaf has at least a third as many.

    Examples:
        >>> steps = pd.DataFrame({"x": range(40), "y": [1] * 25 + [5] * 15})
        >>> fit = workflow(recipe("y ~ x", data=steps), decision_tree("regression")).fit(steps)
        >>> fit.predict(pd.DataFrame({"x": [24, 25]}))[".pred"].tolist()
        [1.0, 5.0]
    """
    arguments = {"cost_complexity": cost_complexity, "tree_depth": tree_depth, "min_n": min_n}
    return model_spec("decision_tree", (Tree,), mode, engine, **arguments)


@frozen(kw_only=True)
class Tree(TreeEngine):
    aliases = ("rpart",)
    path_arguments = ("cost_complexity", "tree_depth")

    cost_complexity: float = arg(number(0), 0.01, tunable=catalog.cost_complexity())
    tree_depth: int = arg(whole(1), 30, tunable=catalog.tree_depth())
    min_n: int | None = arg(optional(whole(1)), None, tunable=catalog.min_n())

    takes_several_outcomes = True

    def fit_one(self, batch: Batch) -> EngineFit:
        ranked = Ranked.of(batch)
        trees = [pruned(tree, self.cost_complexity) for tree in self.grow(batch, ranked)]
        plain = averaged(list(map(ranked.finished, trees)), ranked)
        scores = np.mean(list(map(impurity_removed, trees)), axis=0)
        estimator = self.together(trees)
        return TreesFit(coding=ranked.coding, scores=scores, estimator=estimator, trees=plain)

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> PrunedTrees:
        ranked, deepest = Ranked.of(batch), max(settings, key=lambda each: each.tree_depth)
        complexities = np.array([each.cost_complexity for each in settings])
        depths = np.array([each.tree_depth for each in settings])
        return PrunedTrees(deepest.grow(batch, ranked), ranked, complexities, depths)

    def grow(self, batch: Batch, ranked: Ranked) -> list[Any]:
        """The trees to be pruned and averaged."""
        tree = self.estimator(batch).fit(ranked.ranks, ranked.y, ranked.weights)
        # A value exactly on a threshold goes with the larger values, as in rpart.
        ranked.restore_splits(tree, ties_go_left=False)
        return [tree]

    def estimator(self, batch: Batch) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        min_n = 20 if self.min_n is None else smallest_node(self.min_n, batch)
        return (DecisionTreeClassifier if batch.classes else DecisionTreeRegressor)(
            max_depth=self.tree_depth,
            min_samples_split=max(min_n, 2),
            min_samples_leaf=max(round(min_n / 3), 1),
            # It only chooses among equally good splits, and rpart needs no seed.
            random_state=0,
        )

    def together(self, trees: list[Any]) -> Any:
        """What `extract_fit_engine()` gives."""
        return trees[0]


@frozen(eq=False)
class PrunedTrees:
    """Candidates that each prune the same trees in their own way, and average them."""

    grown: list[Any]
    ranked: Ranked
    complexities: Floats
    depths: Positions

    def predict(self, x: Floats) -> Floats:
        ranked, total = self.ranked, np.zeros(1)
        for estimator in self.grown:
            tree = estimator.tree_
            numbered = TreeNodes.of(tree, np.arange(tree.node_count, dtype=float)[:, None])
            leaves = averaged([numbered], ranked).predict(x)[:, 0].astype(np.intp)
            ends = leaves_once_pruned(tree, self.complexities, self.depths)[leaves]
            total = total + ranked.values(tree)[ends.T]
        return np.array([ranked.coding.decode(each) for each in total * (1 / len(self.grown))])
