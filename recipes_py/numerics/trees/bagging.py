"""Bagged trees, grown by scikit-learn and kept as plain arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.trees.plain import TreeNodes

_REGRESSION = {
    # The defaults of R's rpart, for an outcome with a variance of 1.
    "min_samples_split": 20,
    "min_samples_leaf": 7,
    "max_depth": 30,
    "ccp_alpha": 0.01,
    # Branches this weak would be pruned anyway, and pruning a large tree is slow.
    "min_impurity_decrease": 1e-4,
}


@frozen(eq=False)
class BaggedTrees:
    trees: tuple[TreeNodes, ...]
    classes: int
    """0 for a numeric outcome."""
    scores: dict[int, Floats]
    """For each column of unordered codes, the number that stands for each code."""

    def predict(self, x: Floats) -> Floats:
        """The trees' mean, or the code that most of them vote for."""
        x = _scored(x, self.scores)
        if not self.classes:
            return np.asarray(sum(tree.predict(x) for tree in self.trees) / len(self.trees))
        votes = np.zeros((len(x), self.classes), dtype=np.int32)
        for tree in self.trees:
            votes[np.arange(len(x)), tree.predict(x).astype(np.intp)] += 1
        return np.asarray(votes.argmax(axis=1), dtype=np.float64)

    def __repr__(self) -> str:
        kind = "classification" if self.classes else "regression"
        return f"<{len(self.trees)} bagged {kind} trees>"


def bag_trees(
    x: Floats, y: Floats, *, unordered: dict[int, int], classes: int, count: int, seed: int
) -> BaggedTrees:
    """Grow `count` trees on bootstrap samples: pruned ones for numbers, full ones for classes.

    `unordered` has the number of levels in each column of `x` that holds unordered codes.
    """
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    scores = {at: _level_scores(x[:, at], size, y, classes) for at, size in unordered.items()}
    ranks, distinct = _dense_ranks(_scored(x, scores))
    random, trees = np.random.default_rng(seed), []
    for _ in range(count):
        rows = random.integers(len(y), size=len(y))
        sample, state = y[rows], int(random.integers(2**31))
        if classes:
            model = DecisionTreeClassifier(max_depth=30, random_state=state)
            model.fit(ranks[rows], sample.astype(np.intp))
            values = model.classes_[model.tree_.value[:, 0].argmax(axis=1)].astype(np.float64)
        else:
            mean, spread = sample.mean(), sample.std() or 1.0
            model = DecisionTreeRegressor(**_REGRESSION, random_state=state)
            model.fit(ranks[rows], (sample - mean) / spread)
            values = mean + spread * model.tree_.value[:, 0, 0]
        trees.append(_plain_tree(model.tree_, values, distinct))
    return BaggedTrees(tuple(trees), classes, scores)


def _level_scores(codes: Floats, size: int, y: Floats, classes: int) -> Floats:
    """Numbers that put levels with like outcomes side by side, so that a split can group them.

    They are the outcome's means, or the class shares along their first principal axis. A level
    without rows gets NaN.
    """
    known = ~np.isnan(codes)
    levels, y = codes[known].astype(np.intp), y[known]
    counts = np.bincount(levels, minlength=size)
    seen, scores = counts > 0, np.full(size, np.nan)
    if not classes:
        scores[seen] = np.bincount(levels, y, size)[seen] / counts[seen]
    elif seen.any():
        table = np.bincount(levels * classes + y.astype(np.intp), minlength=size * classes)
        shares = table.reshape(size, classes)[seen] / counts[seen, None]
        shares -= np.average(shares, axis=0, weights=counts[seen])
        axes = np.linalg.svd(shares * np.sqrt(counts[seen, None]), full_matrices=False)[2]
        scores[seen] = shares @ axes[0]
    # Levels that score alike overall may still differ within a branch, so none are merged.
    scores[seen] = np.argsort(np.argsort(scores[seen], kind="stable"))
    return scores


def _scored(x: Floats, scores: dict[int, Floats]) -> Floats:
    x = x.copy()
    for column, numbers in scores.items():
        known = ~np.isnan(x[:, column])
        x[known, column] = numbers[x[known, column].astype(np.intp)]
    return x


def _dense_ranks(x: Floats) -> tuple[Any, list[Floats]]:
    """scikit-learn splits in float32, which would blur dates and tiny units but keeps ranks."""
    ranks, distinct = np.full(x.shape, np.nan, dtype=np.float32), []
    for column, values in enumerate(x.T):
        known = ~np.isnan(values)
        unique, ranks[known, column] = np.unique(values[known], return_inverse=True)
        distinct.append(unique)
    return ranks, distinct


def _plain_tree(tree: Any, values: Floats, distinct: list[Floats]) -> TreeNodes:
    """A tree that was grown on ranks, with its thresholds in the columns' own units."""
    threshold = tree.threshold.copy()
    # An infinite threshold parts the missing values from all the others.
    splits = (tree.children_left >= 0) & np.isfinite(threshold)
    for column in np.unique(tree.feature[splits]):
        nodes, own = splits & (tree.feature == column), distinct[column]
        threshold[nodes] = np.interp(threshold[nodes], np.arange(len(own)), own)
    return evolve(TreeNodes.of(tree, values), threshold=threshold)
