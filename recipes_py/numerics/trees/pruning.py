"""Cost-complexity pruning of scikit-learn's trees, by rpart's measure of error."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from recipes_py.numerics.arrays import Floats, Mask, Positions

LEAF, NO_SPLIT = -1, -2
"""scikit-learn's marks for a leaf's children, and for its predictor and threshold."""


def pruned(estimator: Any, cost_complexity: float) -> Any:
    """Return a fitted tree cut to the subtree with the least error plus a price for each leaf.

    The price is a share of the root's error. Error is the sum of squares or the weight of rows
    misclassified; scikit-learn's own pruning would use the Gini index for classes.
    """
    tree = estimator.tree_
    left, right = tree.children_left, tree.children_right
    splits = _paying_splits(tree, np.array([cost_complexity]), np.array([tree.max_depth]))[:, 0]
    levels = _levels(left, right, splits)
    kept = np.sort(np.concatenate(levels))
    state = tree.__getstate__()
    table, split = state["nodes"][kept], splits[kept]
    for side in ("left_child", "right_child"):
        table[side] = np.where(split, np.searchsorted(kept, table[side]), LEAF)
    table["feature"][~split] = NO_SPLIT
    table["threshold"][~split] = NO_SPLIT
    sizes = {"max_depth": len(levels) - 1, "node_count": len(kept)}
    result = copy.deepcopy(estimator)
    result.tree_.__setstate__(state | sizes | {"nodes": table, "values": state["values"][kept]})
    return result


def leaves_once_pruned(tree: Any, complexities: Floats, depths: Positions) -> Positions:
    """Return the node at which each node's rows end up, with a column for each way of pruning.

    Each way cuts the tree at a depth, and then prunes it as `pruned` does.
    """
    left, right = tree.children_left, tree.children_right
    splits = _paying_splits(tree, complexities, depths)
    ends = np.zeros(splits.shape, dtype=np.intp)
    for level in _levels(left, right, left != LEAF):
        nodes = level[left[level] != LEAF]
        go_on = splits[nodes] & (ends[nodes] == nodes[:, None])
        for children in (left[nodes], right[nodes]):
            ends[children] = np.where(go_on, children[:, None], ends[nodes])
    return ends


def _paying_splits(tree: Any, complexities: Floats, depths: Positions) -> Mask:
    """Mark the nodes whose best branch pays for its leaves, in a column for each setting."""
    left, right, errors = tree.children_left, tree.children_right, _node_errors(tree)
    costs = errors[:, None] + complexities * errors[0]
    splits = np.zeros(costs.shape, dtype=bool)
    for depth, level in reversed(list(enumerate(_levels(left, right, left != LEAF)))):
        nodes = level[left[level] != LEAF]
        below = np.where(depth < depths, costs[left[nodes]] + costs[right[nodes]], np.inf)
        splits[nodes] = below < costs[nodes] * (1 - 1e-12)
        costs[nodes] = np.minimum(costs[nodes], below)
    return splits


def impurity_removed(estimator: Any) -> Floats:
    """The sum of squares, or the Gini index times the rows, that each predictor's splits remove."""
    tree = estimator.tree_
    shares = tree.compute_feature_importances(normalize=False)
    return np.asarray(shares * tree.weighted_n_node_samples[0])


def _node_errors(tree: Any) -> Floats:
    rows = tree.weighted_n_node_samples
    if tree.max_n_classes == 1:
        return np.asarray(rows * tree.impurity)
    return np.asarray(rows * np.sort(tree.value[:, 0], axis=1)[:, :-1].sum(axis=1))


def _levels(left: Positions, right: Positions, splits: Any) -> list[Positions]:
    """The nodes at each depth that are reached when only `splits` are followed."""
    levels = [np.zeros(1, dtype=np.intp)]
    while len(parents := levels[-1][splits[levels[-1]]]):
        levels.append(np.concatenate([left[parents], right[parents]]))
    return levels
