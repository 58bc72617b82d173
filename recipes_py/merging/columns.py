"""The distributions of a fold's columns, read back from its statistics through the steps so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from attrs import frozen

from recipes_py.columns.frames import Names, positions_of
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.dummies import Dummies
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Key
from recipes_py.merging.row_source import MemoryBlocks
from recipes_py.merging.source import BlockSource, Statistics
from recipes_py.numerics.arrays import EPS, Floats, Mask
from recipes_py.numerics.statistics.affine import Fill, MatrixMap
from recipes_py.numerics.statistics.correlation import with_pairwise_correlations
from recipes_py.numerics.statistics.distributions import RowDistributions
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.numerics.statistics.summary import Summary, constant_columns, is_constant
from recipes_py.numerics.statistics.trace import Trace
from recipes_py.steps.core.distributions import Figure


@frozen(eq=False)
class FoldStatistics:
    """A fold's analysis rows as the matrix has them, before any step."""

    source: BlockSource
    blocks: FoldBlocks
    merged: Statistics
    summary: Summary

    @cached_property
    def ones(self) -> Floats:
        """For each indicator of the matrix, the observations that have it."""
        return np.asarray(np.rint(self.summary.mean * self.summary.rows))

    @cached_property
    def ranges(self) -> Floats:
        """The lowest and highest values in each column of the matrix, gaps aside."""
        assert self.merged.everyone is not None
        ranges = np.array([self.merged.everyone.low, self.merged.everyone.high])
        ranges[:, self.source.encoding.gappy] = self.merged.low[0], self.merged.high[0]
        return ranges

    @cached_property
    def has_gaps(self) -> Mask:
        """For each column of the matrix."""
        flags, encoding = np.zeros(len(self.ones), dtype=bool), self.source.encoding
        flags[encoding.gappy] = self.ones[list(encoding.marks.values())] > 0
        return flags

    def level_counts(self, column: Key) -> Floats:
        return self.ones[self.source.encoding.spans[column]]

    def gaps(self, column: Key) -> float:
        return float(self.ones[self.source.encoding.marks[column]])

    def is_assessed(self, span: slice) -> Mask:
        """Which of some indicators any assessment row has."""
        return self.source.is_assessed(self.blocks, span)


@frozen(eq=False)
class MergedDistributions:
    """What `RowDistributions` would give for some columns of a fold's rows."""

    fold: FoldStatistics
    layout: Layout
    summary: Summary
    maps: Sequence[MatrixMap]
    names: Names

    def can_give(self, figure: Figure | None) -> bool:
        if figure is None or not self.names:
            return True
        if self.layout.positions(self._numeric) is None:
            return False
        if figure in ("missing", "constant"):
            return True
        if self._nominal and figure != "frequencies":
            return False
        return figure == "means" or bool(((self.trace.origins >= 0) | self._is_dummy).all())

    @property
    def observations(self) -> float:
        return self.summary.rows

    def missing(self) -> Floats:
        return self._joined(self._gaps, RowDistributions.missing)

    def constant(self) -> Mask:
        flags = self.summary.constant[self.trace.read].astype(float)
        if self._gappy.any():
            flags[self._gappy] = is_constant(*self._ranges[:, self._gappy])
        return self._joined(flags, RowDistributions.constant) > 0

    def ranges(self) -> tuple[Floats, Floats]:
        return self._ranges[0], self._ranges[1]

    def means(self) -> Floats:
        rows, stand_ins, read = self.observations, self.stand_ins, self.trace.read
        beyond = self.summary.anchor[read] - stand_ins + self.summary.offset[read]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = stand_ins + beyond * rows / (rows - self._gaps)
        # Rounding must not take the mean of a constant column off its value.
        return np.asarray(np.where(self._gappy, np.clip(means, *self._ranges), means))

    def trimmed_means(self, trim: float) -> Floats:
        means, dummy = np.empty(len(self.names)), self._is_dummy
        for at, one in zip(dummy.nonzero()[0], self._dummies.samples(), strict=True):
            means[at] = RowDistributions(one.values[:, None], one.counts).trimmed_means(trim)[0]
        if not dummy.all():
            source, others = self.fold.source, self.trace.take(~dummy)
            means[~dummy] = source.trimmed_means(self.fold.blocks, others, trim)
        return means

    def frequencies(self, enough: float) -> Floats:
        figures, dummy = np.empty((3, len(self._numeric))), self._is_dummy
        figures[:, dummy] = self._dummies.frequencies()
        if not dummy.all():
            source, others = self.fold.source, self.trace.take(~dummy)
            figures[:, ~dummy] = source.frequencies(self.fold.blocks, others, enough)
        return self._joined(figures, lambda each: each.frequencies(enough))

    def samples(self) -> Iterator[Sample]:
        raise NotImplementedError("A step that needs samples is prepped on the rows.")

    @property
    def has_pairs(self) -> bool:
        """Whether `pairwise` can be had: not without the rows, of wide data or of components."""
        in_memory = self.fold.source.keeps_rows
        return in_memory and self.summary.cross is not None and self.can_give("ranges")

    def pairwise(self, summary: Summary) -> Summary:
        """Their `summary`, whose gaps hold the means, with the correlations of shared rows."""
        gappy, blocks = self._gaps.nonzero()[0], self.fold.blocks
        keys = tuple([self.layout.gaps[self.names[at]] for at in gappy.tolist()])
        sums = self._rows.gap_moments(blocks, self.trace, summary.mean)
        return with_pairwise_correlations(
            summary,
            gappy,
            sums[:, positions_of(keys, tuple(self._rows.encoding.fills))],
            lambda at: self._rows.observations(blocks, self.trace.take(at)),
        )

    @cached_property
    def trace(self) -> Trace:
        read = self.layout.positions(self._numeric)
        assert read is not None
        return Trace(self.maps, read)

    @cached_property
    def stand_ins(self) -> Floats:
        """What stands in each column's gaps, in its units now; 0 for a column that has none."""
        fills, gaps = self.fold.source.encoding.fills, self.layout.gaps
        if not self._gappy.any():
            return np.zeros(len(self._numeric))
        values = np.array([[fills[gaps[name]] if name in gaps else 0.0 for name in self._numeric]])
        return np.where(self._gappy, self.trace.forwards(values)[0], 0)

    def filled_with(
        self, values: Floats, doubts: Floats | float = 0, *, labelled: bool = False
    ) -> Fill:
        """The map that fills their gaps with values that may be off by `doubts`, beyond rounding.

        It knows which are then constant: in all the rows, or in the `labelled` ones.
        """
        merged, encoding, read = self.fold.merged, self.fold.source.encoding, self.trace.read
        keys = tuple([self.layout.gaps[name] for name in self.names])
        at = int(labelled), positions_of(keys, tuple(encoding.fills))
        ends = self.trace.forwards(np.array([merged.low[at], merged.high[at]]))
        moments = merged.labelled if labelled else merged.everyone
        assert moments is not None
        used = np.where(moments.high[[encoding.marks[key] for key in keys]] > 0, values, np.nan)
        shift = self.trace.units.center / self.trace.units.scale
        return Fill(
            columns=read,
            marks=self.layout.marks(self.names),
            values=values,
            slacks=16 * EPS * (np.abs(values + shift) + np.abs(shift)) + doubts,
            shifts=values - self.stand_ins,
            constant=constant_columns(np.vstack([ends, used])),
        )

    @property
    def _rows(self) -> MemoryBlocks:
        return cast("MemoryBlocks", self.fold.source)

    @cached_property
    def _nominal(self) -> Names:
        there = self.layout.nominals
        return (
            tuple(
                [name for name in self.names if name in there and not self.layout.is_number(name)]
            )
            if there
            else ()
        )

    @cached_property
    def _numeric(self) -> Names:
        nominal = set(self._nominal)
        return (
            tuple([name for name in self.names if name not in nominal]) if nominal else self.names
        )

    @cached_property
    def _gappy(self) -> Mask:
        gaps = self.layout.gaps
        return np.array([n in gaps for n in self._numeric], bool) if gaps else self.trace.read < 0

    @cached_property
    def _gaps(self) -> Floats:
        counts = np.zeros(len(self._numeric))
        for at in np.flatnonzero(self._gappy).tolist():
            counts[at] = self.fold.gaps(self.layout.gaps[self._numeric[at]])
        return counts

    @cached_property
    def _is_dummy(self) -> Mask:
        """Which columns have one value for each level of a nominal column."""
        flags = self.trace.origins >= len(self.fold.source.encoding.numeric)
        for each in self.trace.coded:
            flags[each.at] = True
        return flags

    @cached_property
    def _dummies(self) -> Dummies:
        return Dummies.of(self.trace.take(self._is_dummy), self.fold.ones, self.observations)

    @cached_property
    def _ranges(self) -> Floats:
        ends = self.fold.ranges[:, self.trace.origins]
        if self.trace.coded:
            values, counts = self._dummies.values, self._dummies.counts
            ends[:, self._is_dummy] = RowDistributions(
                np.where(counts > 0, values, np.nan)
            ).ranges()
        return self._now(ends, self.fold.has_gaps[self.trace.origins])

    def _now(self, ends: Floats, gaps: Mask) -> Floats:
        """The ends of the columns as they began, as they are now that any `gaps` may be filled."""
        values = self.trace.forwards(np.vstack([ends, np.where(gaps, np.nan, ends[0])]))
        return np.array(RowDistributions(values).ranges())

    def _joined(
        self, numeric: Floats, figure: Callable[[RowDistributions], Floats | Mask]
    ) -> Floats:
        """A figure for every column, given those of the numeric ones."""
        if not self._nominal:
            return numeric
        figures = np.empty((*numeric.shape[:-1], len(self.names)))
        figures[..., positions_of(self._numeric, self.names)] = numeric
        for name, at in zip(self._nominal, positions_of(self._nominal, self.names), strict=True):
            nominal = self.layout.nominals[name]
            counts = self.fold.level_counts(nominal.source)
            places: dict[Key, float] = {None: np.nan}
            codes = np.array(
                [places.setdefault(value, len(places)) for value in nominal.values], np.float64
            )
            figures[..., at] = figure(
                RowDistributions(codes[counts > 0, None], counts[counts > 0])
            )[..., 0]
        return figures
