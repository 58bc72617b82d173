"""Blocks of rows in memory, and each fold's statistics from them."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from attrs import frozen

from recipes_py.columns.frames import positions_of
from recipes_py.columns.weights import Weights
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks
from recipes_py.numerics.statistics.moments import Moments, merged
from recipes_py.numerics.statistics.runs import Runs
from recipes_py.numerics.threads import blas_threads, side_by_side
from recipes_py.tuning.merging.blocks import Division, FoldBlocks
from recipes_py.tuning.merging.matrix import Columns, Encoding


@frozen(eq=False)
class Statistics:
    """What folds need of a block of rows. It holds no rows, and merges."""

    everyone: Moments | None
    """What steps learn from. None for a block with no row to train on."""
    labelled: Moments | None
    """What the model learns from: the rows with an outcome, under any importances."""
    low: Floats
    high: Floats
    """The range of the values that there are in each column with gaps."""

    @classmethod
    def of(
        cls,
        x: Floats,
        encoding: Encoding,
        counts: Floats | None,
        model: Floats | None,
        **form: bool,
    ) -> Statistics:
        """`counts` says how often each row is trained on, and `model` how much it counts there."""
        gaps = len(encoding.fills)
        known = x[:, positions_of(tuple(encoding.fills), encoding.numeric)]
        if gaps:
            known[x[:, -gaps:] > 0] = np.nan
            known = known if counts is None else known[counts > 0]
        low, high = (f.reduce(known, initial=np.nan) for f in (np.fmin, np.fmax))
        if model is None:
            everyone = _moments(x, counts, None, form)
            return cls(everyone, everyone, low, high)
        times = np.ones(len(x)) if counts is None else counts
        labelled = _moments(x, times * model, float(times[model > 0].sum()), form)
        if ((model == 0) | (model == 1)).all():
            return cls(
                _both([labelled, _moments(x, times * (1 - model), None, form)]), labelled, low, high
            )
        return cls(_moments(x, counts, None, form), labelled, low, high)


def merge_statistics(parts: Sequence[Statistics]) -> Statistics:
    if len(parts) == 1:
        return parts[0]
    everyone = labelled = _both([part.everyone for part in parts])
    if any(part.labelled is not part.everyone for part in parts):
        labelled = _both([part.labelled for part in parts])
    low, high = parts[0].low, parts[0].high
    if len(low):
        low = np.fmin.reduce([part.low for part in parts])
        high = np.fmax.reduce([part.high for part in parts])
    return Statistics(everyone, labelled, low, high)


class BlockSource:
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
        self._labelled, self._any_unlabelled = labelled, not labelled.all()
        self._counts = None if trainable is None else trainable.astype(float)
        self._model = None if labelled.all() else labelled.astype(float)
        if self._counts is not None and order is not None:
            self._counts = self._counts[order]
        if weights is not None:
            values = weights.values if order is None else weights.values[order]
            if weights.frequency:
                self._counts = values if self._counts is None else self._counts * values
            else:
                self._model = values * labelled
        self._runs: dict[bool, Runs[Statistics]] = {}
        self._lock = threading.Lock()
        moments = [block.everyone for block in self._read(root=False).blocks]
        self.finite = bool(blocks) and self._counts is None and all(m and m.finite for m in moments)
        """Whether every row is known to be finite."""

    def statistics(self, fold: FoldBlocks, *, root: bool) -> Statistics:
        """Of a fold's analysis rows; with `root`, as accurate as the rows themselves."""
        if fold.alone is None:
            runs = self._read(root=root)
            return merge_statistics([part for run in fold.runs for part in runs.parts(run)])
        times = np.bincount(fold.alone.in_id, minlength=len(self.x))
        rows = np.flatnonzero(times)
        return self._of_rows(rows, times[rows] if times.max() > 1 else None, root=root)

    def analysis_rows(self, fold: FoldBlocks) -> Positions:
        """In the matrix's order."""
        if fold.alone is not None:
            return fold.alone.in_id
        edges = self.division.edges
        return np.concatenate([np.arange(edges[run.start], edges[run.stop]) for run in fold.runs])

    def labelled_rows(self, fold: FoldBlocks) -> Mask:
        """For each of the rows that a fold trains on, whether it has its outcomes."""
        rows = self.analysis_rows(fold)
        return self._labelled[rows if self._counts is None else rows[self._counts[rows] > 0]]

    def lacks_outcomes(self, fold: FoldBlocks) -> bool:
        return self._any_unlabelled and not self.labelled_rows(fold).all()

    def analysis(
        self, fold: FoldBlocks, columns: Positions, most: int | None = None
    ) -> tuple[Floats, Floats | None]:
        """A copy of some columns of a fold's analysis rows, and how often each row counts."""
        rows = self.analysis_rows(fold)[:most]
        x = np.empty((len(columns), len(rows)))
        for out, at in zip(x, columns.tolist(), strict=True):
            self.x[:, at].take(rows, out=out, mode="clip")
        if self._counts is None:
            return x.T, None
        counts = self._counts[rows]
        return x.compress(counts > 0, axis=1).T, counts[counts > 0]

    def _read(self, *, root: bool) -> Runs[Statistics]:
        with self._lock:
            if root not in self._runs:
                edges = self.division.edges.tolist()
                spans = list(map(slice, edges, edges[1:]))
                work = partial(self._of_rows, times=None, root=root)
                self._runs[root] = Runs(side_by_side(work, spans, self.threads), merge_statistics)
            return self._runs[root]

    def _of_rows(
        self, rows: slice | Positions, times: Positions | None, *, root: bool
    ) -> Statistics:
        total = None
        for part, chunk in self._chunks(rows, whole=self.wide):
            counts = None if self._counts is None else self._counts[chunk]
            if times is not None:
                counts = times[part] * (1.0 if counts is None else counts)
            model = None if self._model is None else self._model[chunk]
            one = Statistics.of(
                self.x[chunk], self.encoding, counts, model, wide=self.wide, root=root
            )
            total = one if total is None else merge_statistics([total, one])
        assert total is not None
        return total

    def _chunks(
        self, rows: slice | Positions, *, whole: bool
    ) -> Iterator[tuple[slice, slice | Positions]]:
        """Runs of rows that stay in the processor's cache: among `rows`, and among all."""
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        width = self.x.shape[1]
        for part in row_chunks(max(count, 1), 2 * width, least=count if whole else 16 * width):
            if isinstance(rows, slice):
                yield part, slice(rows.start + part.start, min(rows.start + part.stop, rows.stop))
            else:
                yield part, rows[part]


def most_blocks(rows: int, columns: int, *, wide: bool) -> int:
    """How many blocks' statistics are worth keeping, beside reading each fold's rows afresh."""
    return rows // 4 if wide else max(rows * columns, 2**25) // (2 * columns**2 + 500)


def fold_threads(rows: int, columns: int, folds: int) -> int:
    """How many folds to work on at once. BLAS divides such small products poorly by itself."""
    side = min(rows, columns)
    if rows * columns * side < 2**25:
        return 1
    return min(blas_threads(), folds, max(2**26 // (side * columns), 1))


def _moments(
    x: Floats, weights: Floats | None, rows: float | None, form: dict[str, bool]
) -> Moments | None:
    if weights is not None and not weights.all():
        kept = weights > 0
        x = x[kept] if x.flags.c_contiguous else x.T.compress(kept, axis=1).T
        weights = weights[kept]
    if weights is not None and (weights == 1).all():
        weights = None
    return Moments.of(x, weights, rows, **form) if len(x) else None


def _both(parts: Sequence[Moments | None]) -> Moments | None:
    there = [part for part in parts if part is not None]
    return merged(there) if there else None
