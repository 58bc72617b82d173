"""What each of some columns holds, taken one column at a time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import EPS, Floats, Mask, column_sums, row_chunks
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense, extremes
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.numerics.statistics.summary import Summary, is_constant

MARGIN = 4 * EPS
"""A mean this near to a value, for the values' size, is that value. So an imputed constant column
stays constant, and the counts of a column's values do not depend on rounding."""


class Distributions(Protocol):
    """Figures for each column, missing values aside. Where there is no value, they are NaN."""

    @property
    def observations(self) -> float: ...

    def missing(self) -> Floats: ...

    def constant(self) -> Mask: ...

    def ranges(self) -> tuple[Floats, Floats]: ...

    def means(self) -> Floats: ...

    def trimmed_means(self, trim: float) -> Floats:
        """Without that share of the values at each end. 0.5 gives the medians."""

    def frequencies(self, enough: float) -> Floats:
        """Three rows: the number of distinct values, and the counts of the two commonest.

        Once a column is known to have over `enough` distinct values, its figures may stop there.
        """

    def samples(self) -> Iterable[Sample]:
        """Each column's values, in turn. A Dask frame cannot give them."""


@frozen(eq=False)
class RowDistributions:
    """The distributions of rows in hand, each of which may count for several."""

    x: Floats
    counts: Floats | None = None

    @property
    def observations(self) -> float:
        return len(self.x) if self.counts is None else float(self.counts.sum())

    def missing(self) -> Floats:
        return column_sums(np.isnan(self.x), self.counts)

    def constant(self) -> Mask:
        return is_constant(*self.ranges())

    def ranges(self) -> tuple[Floats, Floats]:
        return np.fmin.reduce(self.x), np.fmax.reduce(self.x)

    def means(self) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            known, count = np.where(np.isnan(self.x), 0, self.x), self.observations - self.missing()
            means = np.clip(column_sums(known, self.counts) / count, *self.ranges())
            margins = MARGIN * column_sums(np.abs(known, out=known), self.counts) / count
            distances = np.abs(np.subtract(self.x, means, out=known), out=known)
            for at in np.flatnonzero((distances <= margins).any(axis=0)):
                means[at] = but_for_rounding(means[at], self.x[:, at], margins[at])
        return np.asarray(means)

    def trimmed_means(self, trim: float) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.array([self._trimmed_mean(column, trim) for column in self.x.T])

    def frequencies(self, enough: float) -> Floats:
        figures, sample = np.ones((3, self.x.shape[1])), sample_for(enough)
        for block in row_chunks(self.x.shape[1], len(self.x), least=1):
            columns = np.arange(self.x.shape[1])[block]
            if 2 * sample < len(self.x):
                figures[0, block] = distinct_counts(self.x[:sample, block])
                columns = columns[figures[0, block] <= enough]
            if len(columns):
                figures[:, columns] = _frequencies(self.x[:, columns], self.counts)
        return figures

    def samples(self) -> Iterable[Sample]:
        return (Sample.known(np.ascontiguousarray(column), self.counts) for column in self.x.T)

    def _trimmed_mean(self, column: Floats, trim: float) -> float:
        known = ~np.isnan(column)
        if not len(values := column[known]):
            return np.nan
        if self.counts is None:
            cut = min(int(len(values) * trim), (len(values) - 1) // 2)
            # One pivot at a time takes NumPy's quickest path.
            values.partition(cut)
            values[cut:].partition(len(values) - 1 - 2 * cut)
            return _mean(values[cut : len(values) - cut], None)
        order = np.argsort(values)
        ends = np.cumsum(self.counts[known][order])
        cut = min(int(ends[-1] * trim), (ends[-1] - 1) // 2)
        shares = np.diff(np.clip(ends, cut, ends[-1] - cut), prepend=cut)
        return _mean(values[order][shares > 0], shares[shares > 0])


@frozen(eq=False)
class MatrixDistributions:
    """The distributions of a matrix. A sparse block's come from its stored cells and its fill."""

    x: Matrix
    counts: Floats | None = None

    @property
    def observations(self) -> float:
        return len(self.x) if self.counts is None else float(self.counts.sum())

    def missing(self) -> Floats:
        def of_block(block: SparseBlock) -> Floats:
            columns, values, weights = block.tallied(self.counts)
            whole = 0 if block.missing is None else column_sums(block.missing, self.counts)
            return np.asarray(np.bincount(columns, weights * np.isnan(values)) + whole)

        return self.x.by_column(lambda x: self._of(x).missing(), of_block)

    def constant(self) -> Mask:
        return is_constant(*self.ranges())

    def ranges(self) -> tuple[Floats, Floats]:
        return extremes(self.x)

    def frequencies(self, enough: float) -> Floats:
        def of_block(block: SparseBlock) -> Floats:
            columns, counts, _ = block.distinct(self.counts)
            counts, each = counts[np.lexsort((-counts, columns))], np.arange(block.shape[1])
            distinct, firsts = np.bincount(columns, counts > 0), np.searchsorted(columns, each)
            seconds = np.append(counts, 0)[firsts + 1] * (distinct > 1)
            return np.array([distinct, counts[firsts], seconds])

        return self.x.by_column(lambda x: self._of(x).frequencies(enough), of_block)

    def means(self) -> Floats:
        return self.x.by_column(
            lambda x: self._of(x).means(),
            lambda block: Summary.of_rows(Matrix.of([block]), self.counts).mean,
        )

    def trimmed_means(self, trim: float) -> Floats:
        def of_block(block: SparseBlock) -> Floats:
            # Trimming leaves only the fill where it takes off more than all the stored cells.
            columns, _, weights = block.tallied(self.counts)
            totals, means = np.bincount(columns, weights), block.fill.copy()
            others = np.flatnonzero(totals - weights[block.stored.nnz :] >= trim * totals - 1)
            for run in row_chunks(len(others), len(self.x), least=1):
                means[others[run]] = self._of(block.columns(others[run]).dense()).trimmed_means(
                    trim
                )
            return means

        return self.x.by_column(lambda x: self._of(x).trimmed_means(trim), of_block)

    def samples(self) -> Iterable[Sample]:
        return self._of(self.x).samples()

    def _of(self, x: Numbers) -> RowDistributions:
        return RowDistributions(dense(x), self.counts)


def _mean(values: Floats, weights: Floats | None) -> float:
    if (low := values.min()) == (high := values.max()):
        return float(low)
    mean, size = (np.average(each, weights=weights) for each in (values, np.abs(values)))
    return but_for_rounding(float(min(max(mean, low), high)), values, MARGIN * size)


def but_for_rounding(value: float, values: Floats, margin: float) -> float:
    """The nearest of some values, if it is within `margin`, so that the two are counted as one."""
    if not np.isfinite(margin):
        return value
    near = values[np.abs(values - value) <= margin]
    return float(near[np.abs(near - value).argmin()]) if len(near) else value


def sample_for(enough: float) -> int:
    """How many rows are likely to show that a column has over `enough` distinct values."""
    return int(1.15 * min(enough, 2**60)) + 20


def distinct_counts(x: Floats) -> Floats:
    ordered = np.sort(x.T, axis=1)
    rises = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    return np.asarray(rises + ~np.isnan(ordered[:, 0]), dtype=float)


def _frequencies(x: Floats, weights: Floats | None) -> Floats:
    order = None if weights is None else np.argsort(x.T, axis=1)
    ordered = np.sort(x.T, axis=1) if order is None else np.take_along_axis(x.T, order, axis=1)
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    counts, edges = np.zeros(ordered.shape), np.flatnonzero(starts)
    if weights is None:
        counts[starts] = np.diff(edges, append=starts.size)
    else:
        counts[starts] = np.add.reduceat(weights[order].ravel(), edges)
    counts[np.isnan(ordered)] = 0
    distinct, first = np.count_nonzero(counts, axis=1), counts.max(axis=1)
    counts[np.arange(len(counts)), counts.argmax(axis=1)] = 0
    return np.array([distinct, first, counts.max(axis=1)])
