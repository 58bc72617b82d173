"""Trees as plain arrays, which outlast the version of scikit-learn that grew them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, by_dense_rows, dense, replaced

WALKS_AT_ONCE = 2**15
"""Pairs of a tree and a row. So many fit in the processor's cache."""


@frozen(eq=False)
class TreeNodes:
    """An entry for each node. A leaf has -1 for its children.

    A row goes left if its value is at most the threshold. An infinite one parts the missing values
    from all the others.
    """

    left: Positions
    right: Positions
    column: Positions
    threshold: Floats
    missing_go_left: Mask
    value: Floats

    @classmethod
    def of(cls, tree: Any, value: Floats) -> TreeNodes:
        """A view of an estimator's `tree_`, with a value or a row of values for each node."""
        links = tree.children_left, tree.children_right, tree.feature
        return cls(*links, tree.threshold, tree.missing_go_to_left.astype(bool), value)

    def predict(self, x: Floats) -> Floats:
        return np.asarray(Grove.of([self]).values(x, 0, 1)[0])


@frozen(eq=False)
class Grove:
    """The nodes of many trees in one table, so that they are walked together."""

    roots: Positions
    children: Positions
    """Each node's left child and then its right one. A leaf leads to itself."""
    column: Positions
    threshold: Floats
    missing_go_right: Mask
    value: Floats

    @classmethod
    def of(cls, trees: Sequence[TreeNodes]) -> Grove:
        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        links = np.column_stack([joined("left"), joined("right")])
        own = np.arange(len(links))[:, None]
        children = np.where(links < 0, own, links + np.repeat(roots, sizes)[:, None]).ravel()
        column = np.where(links[:, 0] < 0, 0, joined("column"))
        rest = joined("threshold"), ~joined("missing_go_left"), joined("value")
        return cls(roots, children, column, *rest)

    def values(self, x: Floats, start: int, stop: int) -> Floats:
        """For each of a run of trees, the value of each row's leaf."""
        cells, missing = x.ravel(), np.isnan(x).any()
        leaves = nodes = np.repeat(self.roots[start:stop], len(x))
        rows = np.tile(np.arange(len(x)) * x.shape[1], stop - start)
        walks = np.arange(len(nodes))
        # No sound tree is deeper than it has nodes, and an altered file must not hang.
        for _ in self.column:
            for _ in range(4):
                before, values = nodes, cells.take(rows + self.column.take(nodes))
                right = values > self.threshold.take(nodes)
                if missing:
                    right |= np.isnan(values) & self.missing_go_right.take(nodes)
                nodes = self.children.take(2 * nodes + right)
            moving = np.flatnonzero(nodes != before)
            leaves[walks] = nodes
            if not len(moving):
                break
            nodes, rows, walks = nodes.take(moving), rows.take(moving), walks.take(moving)
        return self.value[leaves.reshape(stop - start, len(x))]


@frozen(eq=False)
class Ensemble:
    """`start` plus `weight` times the sum of the rounds, whose trees' values stand side by side."""

    rounds: tuple[tuple[TreeNodes, ...], ...]
    start: Floats
    weight: float
    log_odds: bool
    places: dict[int, Floats] = field(factory=dict)
    """For each column of unordered codes, the number that stands for each code in comparisons.
    So a split sends left the set of levels whose places are at most its threshold."""
    single_precision: bool = False
    """Whether rows are rounded to float32 before they are compared, as in files of format 1."""

    def predict(self, x: Numbers) -> Floats:
        """A column of values for each outcome, or one of probabilities for each class."""
        return self.finished(self.start + self.weight * self.sums(x, [len(self.rounds)])[0])

    def sums(self, x: Numbers, counts: Sequence[int]) -> Floats:
        """For each count, the sum of that many leading rounds."""
        x, grove = placed(x, self.places), self._grove
        if not isinstance(x, Matrix):
            return self._sums(grove, x, counts)
        # Only the columns that are split on are made dense, and for a few rows at a time.
        used, within = np.unique(grove.column, return_inverse=True)
        grove = evolve(grove, column=within)
        by_row = by_dense_rows(lambda x: self._sums(grove, x, counts).swapaxes(0, 1), x[:, used])
        return by_row.swapaxes(0, 1)

    def _sums(self, grove: Grove, x: Floats, counts: Sequence[int]) -> Floats:
        if self.single_precision:
            x = x.astype(np.float32).astype(np.float64)
        size, last = len(self.rounds[0]), max(counts)
        width, wanted = size * grove.value.shape[1], np.array(counts)
        sums = np.empty((len(counts), len(x), width))
        for first in range(0, len(x), WALKS_AT_ONCE):
            rows = np.ascontiguousarray(x[first : first + WALKS_AT_ONCE])
            total, step = np.zeros((len(rows), width)), max(WALKS_AT_ONCE // len(rows) // size, 1)
            for start in range(0, last, step):
                stop = min(start + step, last)
                values = grove.values(rows, start * size, stop * size)
                values = values.reshape(stop - start, size, len(rows), -1).swapaxes(1, 2)
                values = values.reshape(stop - start, len(rows), width)
                # Adding in the trees' order keeps a row's result free of the other rows.
                values[0] += total
                totals = values.cumsum(axis=0) if len(values) > 1 else values
                due, total = (start < wanted) & (wanted <= stop), totals[-1]
                sums[due, first : first + len(rows)] = totals[wanted[due] - start - 1]
        return sums

    def finished(self, scores: Floats) -> Floats:
        """Scores as they are, or as probabilities if they are log odds."""
        if not self.log_odds:
            return scores
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        return probabilities(scores.T).T

    @cached_property
    def _grove(self) -> Grove:
        return Grove.of([tree for trees in self.rounds for tree in trees])


def placed(x: Numbers, places: dict[int, Floats]) -> Any:
    """Rows with their codes replaced by the numbers that stand for them."""
    if not places:
        return x
    if isinstance(x, Matrix):
        at = np.array(list(places))
        return replaced(x, at, placed(dense(x[:, at]), dict(enumerate(places.values()))))
    x = x.copy()
    for column, numbers in places.items():
        known = ~np.isnan(x[:, column])
        x[known, column] = numbers[x[known, column].astype(np.intp)]
    return x
