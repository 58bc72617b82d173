"""Blocks of rows in memory, and each fold's statistics from them."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from recipes_py.columns.weights import Weights
from recipes_py.merging.blocks import Division, FoldBlocks
from recipes_py.merging.matrix import Columns
from recipes_py.merging.source import Counting, Statistics, merge_statistics, statistics_of
from recipes_py.numerics.arrays import Floats, Mask, Positions, cells_at, row_chunks
from recipes_py.numerics.sparse.matrix import Matrix, dense, not_finite, rows_with
from recipes_py.numerics.statistics.distributions import (
    RowDistributions,
    distinct_counts,
    sample_for,
)
from recipes_py.numerics.statistics.missing import MissingMoments
from recipes_py.numerics.statistics.runs import Runs
from recipes_py.numerics.statistics.trace import Trace
from recipes_py.numerics.threads import blas_threads, side_by_side


class MemoryBlocks:
    """Rows in memory, divided into blocks. They are read once, and again if a fold needs QR."""

    keeps_rows = True

    def __init__(
        self,
        columns: Columns,
        division: Division,
        weights: Weights | None = None,
        trainable: Mask | None = None,
        *,
        wide: bool,
    ) -> None:
        self.encoding, self.division, self.wide = columns.encoding, division, wide
        blocks, order = len(division.edges) - 1, division.order
        self.threads = fold_threads(columns.size, len(self.encoding.keys), len(division.folds))
        self.x, absent = columns.blocks(order, self.threads, by_row=wide)
        self._counting = Counting.of(weights, trainable, absent, order)
        self._runs: dict[bool, Runs[Statistics]] = {}
        self._missing: Runs[MissingMoments] | None = None
        self._lock = threading.Lock()
        read = self._read(root=False).blocks
        self.finite = sum(each.rows for each in read) == len(self.x) and all(
            each.all_rows and each.all_rows.finite for each in read
        )
        if not blocks:
            self.finite = not rows_with(self.x, not_finite).any()
        """Whether every row is known to be finite."""

    def statistics(self, fold: FoldBlocks, *, root: bool) -> Statistics:
        if fold.alone is not None:
            times = np.bincount(fold.alone.in_id, minlength=len(self.x))
            rows = np.flatnonzero(times)
            return self._of_rows(rows, times[rows] if times.max() > 1 else None, root)
        runs = self._read(root=root)
        return merge_statistics([part for run in fold.runs for part in runs.parts(run)])

    def observations(self, fold: FoldBlocks, columns: Trace) -> Floats:
        """Return some columns of the analysis rows, repeated as often as each row counts."""
        values = self._values(self._analysis_rows(fold), columns)
        return values.x if values.counts is None else values.x.repeat(values.counts.astype(int), 0)

    def missing_moments(self, fold: FoldBlocks, columns: Trace, center: Floats) -> Floats:
        """Return the sums of `MissingMoments` about `center`, for each missing indicator."""
        sums = np.empty((3, len(self.encoding.fills), len(columns)))
        merges = (columns.origins >= 0) & (fold.alone is None)
        if merges.any():
            runs, own = self._missing_runs(), columns.take(merges)
            whole = MissingMoments.merged([part for run in fold.runs for part in runs.parts(run)])
            anchor, fills = own.forwards(whole.anchor[own.origins] * np.array([[1], [np.nan]]))
            moments = whole.rescaled(own.origins, anchor, own.units.scale, fills)
            sums[:, :, merges] = moments.about(center[merges])
        if not merges.all():
            moments = self._missing_moments(
                np.sort(self._analysis_rows(fold)), columns.take(~merges)
            )
            sums[:, :, ~merges] = moments.about(center[~merges])
        return sums

    def is_assessed(self, fold: FoldBlocks, span: slice) -> Mask:
        rows = self.x[:, span][fold.assessment]
        return np.asarray(np.ones(len(rows)) @ rows > 0)

    def trimmed_means(self, fold: FoldBlocks, columns: Trace, trim: float) -> Floats:
        batches = self._in_batches(np.sort(self._analysis_rows(fold)), columns)
        return np.hstack([each.trimmed_means(trim) for each in batches])

    def frequencies(self, fold: FoldBlocks, columns: Trace, enough: float) -> Floats:
        # A few of the rows show that most columns have too many values to count them all.
        rows, figures = self._analysis_rows(fold), np.zeros((3, len(columns)))
        if 2 * (size := sample_for(enough)) < len(rows):
            some = [distinct_counts(each.x) for each in self._in_batches(rows[:size], columns)]
            figures[0], figures[1:] = np.hstack(some), 1
        if (few := figures[0] <= enough).any():
            batches = self._in_batches(rows, columns.take(few))
            figures[:, few] = np.hstack([each.frequencies(len(rows)) for each in batches])
        return figures

    def _analysis_rows(self, fold: FoldBlocks) -> Positions:
        if fold.alone is not None:
            return self._trained(fold.alone.in_id)
        edges = self.division.edges
        return self._trained(np.hstack([np.arange(*edges[[r.start, r.stop]]) for r in fold.runs]))

    def _trained(self, rows: Positions) -> Positions:
        return rows if self._counting.counts is None else rows[self._counting.counts[rows] > 0]

    def _in_batches(self, rows: Positions, columns: Trace) -> Iterator[RowDistributions]:
        """Yield the distributions of a few columns at a time, to save memory."""
        for run in row_chunks(len(columns), 2 * len(rows), least=1):
            yield self._values(rows, columns.take(run))

    def _values(self, rows: Positions, columns: Trace) -> RowDistributions:
        origins, keys, missing_indicators = (
            columns.origins.tolist(),
            self.encoding.keys,
            self.encoding.missing_indicators,
        )
        incomplete = {
            at: missing_indicators[keys[own]]
            for at, own in enumerate(origins)
            if keys[own] in missing_indicators
        }
        both = self._cells(rows, [*origins, *incomplete.values()])
        x = both[:, : len(origins)]
        for at, mark in zip(incomplete, both.T[len(origins) :], strict=True):
            np.copyto(x[:, at], np.nan, where=mark > 0)
        for places, indicators, weights in columns.coded:
            x[:, places] = self._cells(rows, indicators.tolist()) @ weights
        counts = None if self._counting.counts is None else self._counting.counts[rows]
        counts = None if counts is None or (counts == 1).all() else counts
        return RowDistributions(columns.forwards(x), counts)

    def _cells(self, rows: Positions, columns: Sequence[int]) -> Floats:
        if not isinstance(self.x, Matrix):
            return cells_at(self.x, rows, columns)
        distinct, within = np.unique(np.array(columns, dtype=np.intp), return_inverse=True)
        return dense(self.x[:, distinct][rows])[:, within]

    def _missing_runs(self) -> Runs[MissingMoments]:
        with self._lock:
            if self._missing is None:
                edges, every = self.division.edges, Trace((), np.arange(self.x.shape[1]))
                blocks = [self._trained(np.arange(*each)) for each in pairwise(edges.tolist())]
                work = partial(self._missing_moments, columns=every)
                self._missing = Runs(
                    side_by_side(work, blocks, self.threads), MissingMoments.merged
                )
            return self._missing

    def _missing_moments(self, rows: Positions, columns: Trace) -> MissingMoments:
        missing_indicators, parts = list(self.encoding.missing_indicators.values()), []
        for run in row_chunks(
            max(len(rows), 1), len(columns) + len(missing_indicators), least=1024
        ):
            values = self._values(rows[run], columns)
            parts.append(
                MissingMoments.of(
                    values.x, self._cells(rows[run], missing_indicators), values.counts
                )
            )
        return MissingMoments.merged(parts)

    def _read(self, *, root: bool) -> Runs[Statistics]:
        with self._lock:
            if root not in self._runs:
                edges = self.division.edges.tolist()
                spans = list(map(slice, edges, edges[1:]))
                work = partial(self._of_rows, times=None, root=root)
                self._runs[root] = Runs(side_by_side(work, spans, self.threads), merge_statistics)
            return self._runs[root]

    def _of_rows(self, rows: slice | Positions, times: Positions | None, root: bool) -> Statistics:
        x, encoding, counting = self.x, self.encoding, self._counting
        return statistics_of(x, rows, encoding, counting, times, wide=self.wide, root=root)


def most_blocks(rows: int, columns: int, *, wide: bool) -> int:
    """Return the most blocks for which keeping statistics is cheaper than rereading the rows."""
    return rows // 4 if wide else max(rows * columns, 2**25) // (2 * columns**2 + 500)


def fold_threads(rows: int, columns: int, folds: int) -> int:
    """Return how many folds to work on at once. BLAS parallelises such small products poorly."""
    side = min(rows, columns)
    if rows * columns * side < 2**25:
        return 1
    return min(blas_threads(), folds, max(2**26 // (side * columns), 1))
