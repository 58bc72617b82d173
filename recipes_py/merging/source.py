"""What a source of blocks gives: statistics that hold no rows, and merge."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any, Protocol

import numpy as np
from attrs import frozen

from recipes_py.columns.weights import Weights
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.matrix import Encoding, Key
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks, rows_at
from recipes_py.numerics.statistics.moments import Moments, merged
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.trace import Trace


class BlockSource(Protocol):
    """Some rows as the matrix of an `Encoding`, of which only statistics need be kept."""

    keeps_rows: bool
    """Whether it is `MemoryBlocks`, which can read the matrix again for any other figure."""

    @property
    def encoding(self) -> Encoding: ...

    def statistics(self, fold: FoldBlocks, *, root: bool) -> Statistics:
        """Of a fold's analysis rows; with `root`, as accurate as the rows themselves."""

    def is_assessed(self, fold: FoldBlocks, span: slice) -> Mask:
        """Which of some indicators any assessment row has."""

    def trimmed_means(self, fold: FoldBlocks, columns: Trace, trim: float) -> Floats:
        """Of columns that began as numeric ones of the matrix."""

    def frequencies(self, fold: FoldBlocks, columns: Trace, enough: float) -> Floats: ...


@frozen(eq=False)
class Counting:
    """How much each row counts. None stands for all ones."""

    counts: Floats | None
    """How often it is trained on."""
    importances: Floats | None
    lacking: Mask | None
    """By row and outcome, whether it is missing; None if none is."""
    copies: Positions | None = None
    """How often a resample has it, which `counts` takes in."""

    @classmethod
    def of(
        cls,
        weights: Weights | None,
        trainable: Mask | None,
        lacking: Mask,
        order: Positions | None,
    ) -> Counting:
        """`lacking` is in the `order` already."""
        at = slice(None) if order is None else order
        counts: Any = None if trainable is None else trainable[at].astype(float)
        importances: Any = None
        if weights is not None and weights.frequency:
            counts = (
                weights.values[at] if counts is None else np.where(counts, weights.values[at], 0.0)
            )
        elif weights is not None:
            importances = np.asarray(weights.values[at])
        return cls(counts, importances, lacking if lacking.any() else None)

    @property
    def labelled(self) -> Mask | None:
        return None if self.lacking is None else np.asarray(~self.lacking.any(axis=1))

    def take(self, rows: slice | Positions, times: Positions | None = None) -> Counting:
        counts: Any = None if self.counts is None else self.counts[rows]
        if times is not None:
            counts = times * (1.0 if counts is None else counts)
        return Counting(
            counts,
            None if self.importances is None else self.importances[rows],
            None if self.lacking is None else self.lacking[rows],
            times,
        )


@frozen(eq=False)
class Statistics:
    """What folds need of a block of rows. It holds no rows, and merges."""

    everyone: Moments | None
    """What steps learn from. None for a block with no row to train on."""
    labelled: Moments | None
    """What the model learns from: the rows with an outcome, under any importances."""
    low: Floats
    high: Floats
    """The range of the values that there are in each column with gaps: a row for `everyone`, and
    one for `labelled`."""
    rows: int
    unlabelled: int
    """How many of those rows lack an outcome."""
    lacking: frozenset[Key]
    """The outcomes that they lack."""

    @classmethod
    def of(cls, x: Floats, encoding: Encoding, counting: Counting, **form: bool) -> Statistics:
        counts, has_outcome, gaps = counting.counts, counting.labelled, len(encoding.fills)
        trained = np.ones(len(x), dtype=bool) if counts is None else counts > 0
        times = trained * 1.0 if counts is None else counts
        own = np.asarray(times if has_outcome is None else times * has_outcome)
        weights = own if counting.importances is None else np.asarray(own * counting.importances)
        low, high = np.empty((2, 2, gaps))
        for at, among in enumerate((trained, weights > 0) if gaps else ()):
            if at and np.array_equal(among, trained):
                low[1], high[1] = low[0], high[0]
                continue
            known = x[:, encoding.gappy]
            np.copyto(known, np.nan, where=(x[:, -gaps:] > 0) | ~among[:, None])
            low[at], high[at] = (f.reduce(known, initial=np.nan) for f in (np.fmin, np.fmax))
        if counting.importances is not None:
            everyone = _moments(x, counts, None, form)
            labelled = _moments(x, weights, float(own[weights > 0].sum()), form, everyone)
        elif has_outcome is not None:
            labelled = _moments(x, own, None, form)
            everyone = _both([labelled, _moments(x, times - own, None, form)])
        else:
            everyone = labelled = _moments(x, counts, None, form)
        copies = counting.copies
        rows, with_outcome = (
            int(np.count_nonzero(each) if copies is None else copies[each > 0].sum())
            for each in (trained, own)
        )
        gone = () if counting.lacking is None else np.ravel(counting.lacking[trained].any(axis=0))
        lacking = frozenset(compress(encoding.numeric, gone))
        return cls(everyone, labelled, low, high, rows, rows - with_outcome, lacking)

    def summaries(self, doubts: list[str]) -> tuple[Summary, Summary]:
        """Of `everyone` and of `labelled`: one object if those are the same."""
        assert self.everyone is not None
        assert self.labelled is not None
        everyone = self.everyone.summary(doubts)
        same = self.labelled is self.everyone
        return everyone, everyone if same else self.labelled.summary(doubts)


def merge_statistics(parts: Sequence[Statistics]) -> Statistics:
    if len(parts) == 1:
        return parts[0]
    everyone = labelled = _both([part.everyone for part in parts])
    if any(part.labelled is not part.everyone for part in parts):
        labelled = _both([part.labelled for part in parts])
    low, high = parts[0].low, parts[0].high
    if low.size:
        low = np.fmin.reduce([part.low for part in parts])
        high = np.fmax.reduce([part.high for part in parts])
    rows, unlabelled = sum(part.rows for part in parts), sum(part.unlabelled for part in parts)
    lacking = frozenset[Key]().union(*(part.lacking for part in parts if unlabelled))
    return Statistics(everyone, labelled, low, high, rows, unlabelled, lacking)


def statistics_of(
    x: Floats,
    rows: slice | Positions,
    encoding: Encoding,
    counting: Counting,
    times: Positions | None = None,
    *,
    wide: bool = False,
    root: bool = False,
) -> Statistics:
    """Of some rows of a matrix, each taken so many `times`, in short runs."""
    count, width = rows.stop - rows.start if isinstance(rows, slice) else len(rows), x.shape[1]
    total = None
    for part in row_chunks(max(count, 1), width, least=count if wide else 12 * width):
        chunk: slice | Positions
        if isinstance(rows, slice):
            chunk = slice(rows.start + part.start, min(rows.start + part.stop, rows.stop))
        else:
            chunk = rows[part]
        one = Statistics.of(
            x[chunk] if isinstance(chunk, slice) else rows_at(x, chunk),
            encoding,
            counting.take(chunk, None if times is None else times[part]),
            wide=wide,
            root=root,
        )
        total = one if total is None else merge_statistics([total, one])
    assert total is not None
    return total


def _moments(
    x: Floats,
    weights: Floats | None,
    rows: float | None,
    form: dict[str, bool],
    like: Moments | None = None,
) -> Moments | None:
    if weights is not None and not weights.all():
        kept = weights.nonzero()[0]
        x, weights, like = rows_at(x, kept), weights[kept], None
    if weights is not None and (weights == 1).all():
        weights = None
    return Moments.of(x, weights, rows, like=like, **form) if len(x) else None


def _both(parts: Sequence[Moments | None]) -> Moments | None:
    there = [part for part in parts if part is not None]
    return merged(there) if there else None
