"""Trees as plain arrays, which outlast the version of scikit-learn that grew them."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.softmax import probabilities


@frozen(eq=False)
class Tree:
    """An entry for each node. A leaf has -1 for its children."""

    left: Positions
    right: Positions
    column: Positions
    threshold: Floats
    missing_go_left: Mask
    value: Floats

    @classmethod
    def of(cls, tree: Any, value: Floats) -> Tree:
        """A view of an estimator's `tree_`, with a value or a row of values for each node."""
        links = tree.children_left, tree.children_right, tree.feature
        return cls(*links, tree.threshold, tree.missing_go_to_left.astype(bool), value)

    def predict(self, x: Floats) -> Floats:
        nodes, moving = np.zeros(len(x), dtype=np.intp), np.arange(len(x))
        while len(moving := moving[self.left[nodes[moving]] >= 0]):
            at = nodes[moving]
            values = x[moving, self.column[at]]
            left = np.where(
                np.isnan(values), self.missing_go_left[at], values <= self.threshold[at]
            )
            nodes[moving] = np.where(left, self.left[at], self.right[at])
        return self.value[nodes]


@frozen(eq=False)
class Ensemble:
    """`start` plus `weight` times the sum of the rounds, whose trees' values stand side by side."""

    rounds: tuple[tuple[Tree, ...], ...]
    start: Floats
    weight: float
    log_odds: bool

    @classmethod
    def averaged(cls, estimators: list[Any]) -> Ensemble:
        """A forest's trees, or a single one."""
        rounds = tuple((_leaves(each),) for each in estimators)
        return cls(rounds, np.zeros(1), 1 / len(rounds), log_odds=False)

    @classmethod
    def boosted(cls, booster: Any) -> Ensemble:
        rounds = tuple(tuple(map(_leaves, each)) for each in booster.estimators_)
        rate = float(booster.learning_rate)
        if not hasattr(booster, "classes_"):
            return cls(rounds, np.ravel(booster.init_.constant_), rate, log_odds=False)
        logs = np.log(booster.init_.class_prior_)
        return cls(rounds, np.diff(logs) if len(logs) == 2 else logs, rate, log_odds=True)

    def predict(self, x: Floats) -> Floats:
        """A column of values, or one of probabilities for each class."""
        # scikit-learn rounds the rows to float32 before it compares them.
        x = x.astype(np.float32).astype(np.float64)
        sums = sum(np.hstack([tree.predict(x) for tree in trees]) for trees in self.rounds)
        scores = self.start + self.weight * sums
        if not self.log_odds:
            return scores
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        return probabilities(scores.T).T


def _leaves(estimator: Any) -> Tree:
    return Tree.of(estimator.tree_, estimator.tree_.value[:, 0])
