"""Blocks of rows in memory, and each fold's statistics from them."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from attrs import evolve

from recipes_py.columns.weights import Weights
from recipes_py.merging.blocks import Division, FoldBlocks
from recipes_py.merging.matrix import Columns, Key, gap_key
from recipes_py.merging.source import Counting, Filled, Statistics, merge_statistics, statistics_of
from recipes_py.numerics.arrays import Floats, Mask, Positions, column_sums, row_chunks
from recipes_py.numerics.statistics.affine import MatrixMap
from recipes_py.numerics.statistics.distributions import (
    RowDistributions,
    distinct_counts,
    sample_for,
)
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.numerics.statistics.runs import Runs
from recipes_py.numerics.threads import blas_threads, side_by_side


class RowSource:
    """A division of some rows in memory. It reads them once, and once more if a fold needs QR."""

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
        self.x, labelled = columns.matrix(order, self.threads, by_row=wide or not blocks)
        self._counting = Counting.of(weights, trainable, labelled, order)
        self._runs: dict[bool, Runs[Statistics]] = {}
        self._lock = threading.Lock()
        read = self._read(root=False).blocks
        self.finite = sum(each.rows for each in read) == len(self.x) and all(
            each.everyone and each.everyone.finite for each in read
        )
        if not blocks:
            self.finite = bool(np.isfinite(column_sums(self.x, None)).all())
        """Whether every row is known to be finite."""

    def statistics(
        self, fold: FoldBlocks, *, root: bool, maps: Sequence[MatrixMap] = ()
    ) -> Statistics:
        """With `maps`, the fold's rows are read again and go through them."""
        if fold.alone is not None:
            times = np.bincount(fold.alone.in_id, minlength=len(self.x))
            rows = np.flatnonzero(times)
            return self._of_rows(rows, times[rows] if times.max() > 1 else None, root, maps)
        if maps:
            spans = [slice(*self.division.edges[[run.start, run.stop]]) for run in fold.runs if run]
            return merge_statistics([self._of_rows(span, None, root, maps) for span in spans])
        runs = self._read(root=root)
        return merge_statistics([part for run in fold.runs for part in runs.parts(run)])

    def samples(
        self, fold: FoldBlocks, columns: Positions, filled: Mapping[Key, Filled]
    ) -> Iterator[Sample]:
        rows = self._analysis_rows(fold)
        if (order := self.division.order) is not None:
            # In the frame's order they round as in a fit, so a search ends where that one's does.
            rows = self.division.places(np.sort(order[rows]))
        for at in columns.tolist():
            yield from self._values(rows, [at], filled).samples()

    @cached_property
    def ranges(self) -> Floats:
        """The lowest and the highest value in each column, whichever side of a fold has it."""
        return np.array([np.fmin.reduce(self.x), np.fmax.reduce(self.x)])

    def is_assessed(self, fold: FoldBlocks, span: slice) -> Mask:
        return np.asarray(self.x[:, span][fold.assessment].any(axis=0))

    def trimmed_means(
        self, fold: FoldBlocks, columns: Positions, filled: Mapping[Key, Filled], trim: float
    ) -> Floats:
        rows = self._analysis_rows(fold)
        each = [self._values(rows, [at], filled).trimmed_means(trim) for at in columns.tolist()]
        return np.concatenate(each)

    def frequencies(
        self, fold: FoldBlocks, columns: Positions, filled: Mapping[Key, Filled], enough: float
    ) -> Floats:
        # A few of the rows show that most columns have too many values to count them all.
        rows, figures = self._analysis_rows(fold), np.zeros((3, len(columns)))
        if 2 * (size := sample_for(enough)) < len(rows):
            for run in row_chunks(len(columns), 2 * size, least=1):
                some = self._values(rows[:size], columns[run].tolist(), filled)
                figures[0, run], figures[1:] = distinct_counts(some.x), 1
        few = np.flatnonzero(figures[0] <= enough)
        for at in (few[run] for run in row_chunks(len(few), 2 * len(rows), least=1)):
            figures[:, at] = self._values(rows, columns[at].tolist(), filled).frequencies(len(rows))
        return figures

    def _analysis_rows(self, fold: FoldBlocks) -> Positions:
        """Those that are trained on."""
        if fold.alone is None:
            edges = self.division.edges
            rows = np.concatenate(
                [np.arange(edges[run.start], edges[run.stop]) for run in fold.runs]
            )
        else:
            rows = fold.alone.in_id
        return rows if self._counting.counts is None else rows[self._counting.counts[rows] > 0]

    def _values(
        self, rows: Positions, columns: Sequence[int], filled: Mapping[Key, Filled]
    ) -> RowDistributions:
        x, encoding = np.empty((len(columns), len(rows))), self.encoding
        for out, at in zip(x, columns, strict=True):
            self.x[:, at].take(rows, out=out, mode="clip")
            if (key := encoding.numeric[at]) in encoding.fills:
                gaps = self.x[:, encoding.spans[gap_key(key)].start].take(rows) > 0
                np.copyto(out, np.nan, where=gaps)
                if key in filled:
                    np.copyto(out, filled[key].among(out), where=gaps)
        counts = None if self._counting.counts is None else self._counting.counts[rows]
        return RowDistributions(x.T, None if counts is None or (counts == 1).all() else counts)

    def _read(self, *, root: bool) -> Runs[Statistics]:
        with self._lock:
            if root not in self._runs:
                edges = self.division.edges.tolist()
                spans = list(map(slice, edges, edges[1:]))
                work = partial(self._of_rows, times=None, root=root)
                self._runs[root] = Runs(side_by_side(work, spans, self.threads), merge_statistics)
            return self._runs[root]

    def _of_rows(
        self,
        rows: slice | Positions,
        times: Positions | None,
        root: bool,
        maps: Sequence[MatrixMap] = (),
    ) -> Statistics:
        # The marks of gaps are no longer where the encoding has them, once maps have moved columns.
        encoding = evolve(self.encoding, fills={}) if maps else self.encoding
        return statistics_of(
            self.x, rows, encoding, self._counting, times, wide=self.wide, root=root, maps=maps
        )


def most_blocks(rows: int, columns: int, *, wide: bool) -> int:
    """How many blocks' statistics are worth keeping, beside reading each fold's rows afresh."""
    return rows // 4 if wide else max(rows * columns, 2**25) // (2 * columns**2 + 500)


def fold_threads(rows: int, columns: int, folds: int) -> int:
    """How many folds to work on at once. BLAS divides such small products poorly by itself."""
    side = min(rows, columns)
    if rows * columns * side < 2**25:
        return 1
    return min(blas_threads(), folds, max(2**26 // (side * columns), 1))
