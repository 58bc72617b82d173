"""A forest's trees as a few large arrays, since skops takes milliseconds over each object."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

_OWN = ("tree_", "random_state")
"""What differs between the trees of one forest."""


def packed(estimator: Any) -> Any:
    """Return a forest with its trees in one table. Any other estimator is returned as it is."""
    trees = getattr(estimator, "estimators_", None)
    if not (isinstance(trees, list) and trees and all(_alike(trees[0], each) for each in trees)):
        return estimator
    states, forest = [each.tree_.__getstate__() for each in trees], copy(estimator)
    forest.estimators_ = {
        "first": trees[0],
        "seeds": np.array([each.random_state for each in trees]),
        **{key: np.array([each[key] for each in states]) for key in ("max_depth", "node_count")},
        **{key: np.concatenate([each[key] for each in states]) for key in ("nodes", "values")},
    }
    return forest


def unpacked(estimator: Any) -> Any:
    """Give a forest back the trees that `packed` took from it."""
    table = getattr(estimator, "estimators_", None)
    if not (isinstance(table, dict) and "seeds" in table and "first" in table):
        return estimator
    kind, arguments, _ = table["first"].tree_.__reduce__()
    edges, estimator.estimators_ = np.append(0, table["node_count"].cumsum()), []
    for at, seed in enumerate(table["seeds"].tolist()):
        tree, own = copy(table["first"]), slice(edges[at], edges[at + 1])
        tree.random_state, tree.tree_ = seed, kind(*arguments)
        sizes = {key: int(table[key][at]) for key in ("max_depth", "node_count")}
        tree.tree_.__setstate__(sizes | {key: table[key][own] for key in ("nodes", "values")})
        estimator.estimators_.append(tree)
    return estimator


def _alike(first: Any, tree: Any) -> bool:
    if not (type(tree) is type(first) and type(tree).__module__.startswith("sklearn.tree.")):
        return False
    ours, theirs = vars(first), vars(tree)
    return (
        isinstance(tree.random_state, int)
        and ours.keys() == theirs.keys()
        and first.tree_.n_features == tree.tree_.n_features
        and all(np.array_equal(ours[key], theirs[key]) for key in ours if key not in _OWN)
    )
