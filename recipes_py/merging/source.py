"""The contract for a source of blocks, and the statistics that it gives."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any, Protocol

import numpy as np
from attrs import frozen

from recipes_py.columns.weights import Weights
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.matrix import Key, MatrixEncoding
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks, rows_at
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense
from recipes_py.numerics.statistics.moments import Moments, merged
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.trace import Trace


class BlockSource(Protocol):
    """Rows in the layout of a `MatrixEncoding`. Only their statistics need to be kept."""

    keeps_rows: bool
    """Whether it is `MemoryBlocks`, which can read the matrix again for any other figure."""

    @property
    def encoding(self) -> MatrixEncoding: ...

    def statistics(self, fold: FoldBlocks, *, root: bool) -> Statistics:
        """Return the statistics of a fold's analysis rows. With `root` they include a QR factor."""

    def is_assessed(self, fold: FoldBlocks, span: slice) -> Mask:
        """Say which of some indicator columns have a 1 in any assessment row."""

    def trimmed_means(self, fold: FoldBlocks, columns: Trace, trim: float) -> Floats:
        """Return the trimmed means of some numeric columns of the matrix."""

    def frequencies(self, fold: FoldBlocks, columns: Trace, enough: float) -> Floats: ...


@frozen(eq=False)
class Counting:
    """How much each row counts. A field that is None stands for all ones."""

    counts: Floats | None
    """How many times each row is trained on."""
    importance_weights: Floats | None
    absent: Mask | None
    """A mask of the missing outcomes, by row and outcome. It is None if there are none."""
    copies: Positions | None = None
    """How many times a resample has each row. `counts` already includes this."""

    @classmethod
    def of(
        cls, weights: Weights | None, trainable: Mask | None, absent: Mask, order: Positions | None
    ) -> Counting:
        """Put the weights and the trainable rows in `order`, in which `absent` already is."""
        at = slice(None) if order is None else order
        counts: Any = None if trainable is None else trainable[at].astype(float)
        importance_weights: Any = None
        if weights is not None and weights.frequency:
            counts = (
                weights.values[at] if counts is None else np.where(counts, weights.values[at], 0.0)
            )
        elif weights is not None:
            importance_weights = np.asarray(weights.values[at])
        return cls(counts, importance_weights, absent if absent.any() else None)

    @property
    def with_outcome(self) -> Mask | None:
        return None if self.absent is None else np.asarray(~self.absent.any(axis=1))

    def take(self, rows: slice | Positions, times: Positions | None = None) -> Counting:
        counts: Any = None if self.counts is None else self.counts[rows]
        if times is not None:
            counts = times * (1.0 if counts is None else counts)
        return Counting(
            counts,
            None if self.importance_weights is None else self.importance_weights[rows],
            None if self.absent is None else self.absent[rows],
            times,
        )


@frozen(eq=False)
class Statistics:
    """What folds need of a block of rows. It holds no rows, and merges."""

    all_rows: Moments | None
    """The moments that steps learn from. It is None for a block with no row to train on."""
    with_outcome: Moments | None
    """The moments that the model learns from: of the rows with an outcome, with any importance
    weights.
    """
    low: Floats
    high: Floats
    """`low` and `high` are the range of the known values in each column that has missing ones.

    Their first row is for `all_rows`, and their second for `with_outcome`.
    """
    rows: int
    without_outcome: int
    """How many training rows have no outcome."""
    absent: frozenset[Key]
    """The outcomes that are missing in those rows."""

    @classmethod
    def of(
        cls, x: Numbers, encoding: MatrixEncoding, counting: Counting, **form: bool
    ) -> Statistics:
        counts, has_outcome, missing = counting.counts, counting.with_outcome, len(encoding.fills)
        trained = np.ones(len(x), dtype=bool) if counts is None else counts > 0
        times = trained * 1.0 if counts is None else counts
        own = np.asarray(times if has_outcome is None else times * has_outcome)
        weights = (
            own
            if counting.importance_weights is None
            else np.asarray(own * counting.importance_weights)
        )
        low, high = np.empty((2, 2, missing))
        for at, among in enumerate((trained, weights > 0) if missing else ()):
            if at and np.array_equal(among, trained):
                low[1], high[1] = low[0], high[0]
                continue
            known = np.array(dense(x[:, encoding.incomplete]))
            np.copyto(known, np.nan, where=(dense(x[:, -missing:]) > 0) | ~among[:, None])
            low[at], high[at] = (f.reduce(known, initial=np.nan) for f in (np.fmin, np.fmax))
        if counting.importance_weights is not None:
            all_rows = _moments(x, counts, None, form)
            labelled = _moments(x, weights, float(own[weights > 0].sum()), form, all_rows)
        elif has_outcome is not None:
            labelled = _moments(x, own, None, form)
            all_rows = _both([labelled, _moments(x, times - own, None, form)])
        else:
            all_rows = labelled = _moments(x, counts, None, form)
        copies = counting.copies
        rows, with_outcome = (
            int(np.count_nonzero(each) if copies is None else copies[each > 0].sum())
            for each in (trained, own)
        )
        gone = () if counting.absent is None else np.ravel(counting.absent[trained].any(axis=0))
        absent = frozenset(compress(encoding.numeric, gone))
        return cls(all_rows, labelled, low, high, rows, rows - with_outcome, absent)

    def summaries(self, error_bounds: list[str]) -> tuple[Summary, Summary]:
        """Summarise `all_rows` and `with_outcome`, as one object if they are equal."""
        assert self.all_rows is not None
        assert self.with_outcome is not None
        all_rows = self.all_rows.summary(error_bounds)
        same = self.with_outcome is self.all_rows
        return all_rows, all_rows if same else self.with_outcome.summary(error_bounds)


def merge_statistics(parts: Sequence[Statistics]) -> Statistics:
    if len(parts) == 1:
        return parts[0]
    all_rows = with_outcome = _both([part.all_rows for part in parts])
    if any(part.with_outcome is not part.all_rows for part in parts):
        with_outcome = _both([part.with_outcome for part in parts])
    low, high = parts[0].low, parts[0].high
    if low.size:
        low = np.fmin.reduce([part.low for part in parts])
        high = np.fmax.reduce([part.high for part in parts])
    rows, without_outcome = (
        sum(part.rows for part in parts),
        sum(part.without_outcome for part in parts),
    )
    absent = frozenset[Key]().union(*(part.absent for part in parts if without_outcome))
    return Statistics(all_rows, with_outcome, low, high, rows, without_outcome, absent)


def statistics_of(
    x: Numbers,
    rows: slice | Positions,
    encoding: MatrixEncoding,
    counting: Counting,
    times: Positions | None = None,
    *,
    wide: bool = False,
    root: bool = False,
) -> Statistics:
    """Compute the statistics of some rows of a matrix, each counted so many `times`."""
    count, width = rows.stop - rows.start if isinstance(rows, slice) else len(rows), x.shape[1]
    total = None
    least = count if wide or (isinstance(x, Matrix) and not root) else 12 * width
    for part in row_chunks(max(count, 1), width, least=least):
        chunk: slice | Positions
        if isinstance(rows, slice):
            chunk = slice(rows.start + part.start, min(rows.start + part.stop, rows.stop))
        else:
            chunk = rows[part]
        one = Statistics.of(
            x[chunk] if isinstance(chunk, slice) or isinstance(x, Matrix) else rows_at(x, chunk),
            encoding,
            counting.take(chunk, None if times is None else times[part]),
            wide=wide,
            root=root,
        )
        total = one if total is None else merge_statistics([total, one])
    assert total is not None
    return total


def _moments(
    x: Numbers,
    weights: Floats | None,
    rows: float | None,
    form: dict[str, bool],
    like: Moments | None = None,
) -> Moments | None:
    if weights is not None and not weights.all():
        kept = weights.nonzero()[0]
        x = x[kept] if isinstance(x, Matrix) else rows_at(x, kept)
        weights, like = weights[kept], None
    if weights is not None and (weights == 1).all():
        weights = None
    return Moments.of(x, weights, rows, like=like, **form) if len(x) else None


def _both(parts: Sequence[Moments | None]) -> Moments | None:
    there = [part for part in parts if part is not None]
    return merged(there) if there else None
