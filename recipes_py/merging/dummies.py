"""The distributions of dummies and other contrasts, from the counts of their levels."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.numerics.statistics.trace import Trace


@frozen(eq=False)
class Dummies:
    trace: Trace
    values: Floats
    """Each column holds a dummy's distinct original values, padded with zeros of count 0."""
    counts: Floats

    @classmethod
    def of(cls, trace: Trace, ones: Floats, rows: float) -> Dummies:
        """Make them for `rows` observations, given how many `ones` each indicator column has."""
        coded = [_tabled(each.weights, ones[each.indicators], rows) for each in trace.coded]
        shape = max([2, *(len(values) for values, _ in coded)]), len(trace)
        values, counts, plain = np.zeros(shape), np.zeros(shape), ones[trace.origins]
        values[1], counts[0], counts[1] = 1, rows - plain, plain
        for each, (own, times) in zip(trace.coded, coded, strict=True):
            values[:, each.at], counts[:, each.at] = 0, 0
            values[: len(own), each.at], counts[: len(own), each.at] = own, times
        return cls(trace, values, counts)

    def frequencies(self) -> Floats:
        counts = np.sort(self.counts, axis=0)
        return np.array([np.count_nonzero(counts, axis=0), counts[-1], counts[-2]])

    def samples(self) -> Iterator[Sample]:
        now = self.trace.forwards(self.values.copy())
        for values, counts in zip(now.T, self.counts.T, strict=True):
            yield Sample(values, counts).where(counts > 0)


def _tabled(weights: Floats, ones: Floats, rows: float) -> tuple[Floats, Floats]:
    """Return the distinct values in each column of contrast weights, and their counts."""
    counts = np.where(weights != 0, ones[:, None], 0)
    values = np.vstack([weights, np.zeros(weights.shape[1])])
    return _distinct(values, np.vstack([counts, rows - counts.sum(axis=0)]))


def _distinct(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    order, columns = np.argsort(values, axis=0), np.arange(values.shape[1])
    values, counts = values[order, columns], counts[order, columns]
    ranks = np.cumsum(np.diff(values, axis=0, prepend=values[:1]) > 0, axis=0)
    distinct, totals = np.zeros((2, max(ranks.max() + 1, 2), len(columns)))
    distinct[ranks, columns] = values
    np.add.at(totals, (ranks, columns), counts)
    return distinct, totals
