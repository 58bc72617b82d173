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
from recipes_py.merging.memory_blocks import MemoryBlocks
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
        """How many observations have a 1 in each indicator column of the matrix."""
        return np.asarray(np.rint(self.summary.mean * self.summary.rows))

    @cached_property
    def ranges(self) -> Floats:
        """The lowest and highest known value in each column of the matrix."""
        assert self.merged.all_rows is not None
        ranges = np.array([self.merged.all_rows.low, self.merged.all_rows.high])
        ranges[:, self.source.encoding.incomplete] = self.merged.low[0], self.merged.high[0]
        return ranges

    @cached_property
    def has_missing(self) -> Mask:
        """Whether each column of the matrix has missing values."""
        flags, encoding = np.zeros(len(self.ones), dtype=bool), self.source.encoding
        flags[encoding.incomplete] = self.ones[list(encoding.missing_indicators.values())] > 0
        return flags

    def level_counts(self, column: Key) -> Floats:
        return self.ones[self.source.encoding.spans[column]]

    def missing(self, column: Key) -> float:
        return float(self.ones[self.source.encoding.missing_indicators[column]])

    def is_assessed(self, span: slice) -> Mask:
        """Say which of some indicator columns have a 1 in any assessment row."""
        return self.source.is_assessed(self.blocks, span)


@frozen(eq=False)
class MergedDistributions:
    """The figures that `RowDistributions` gives, worked out from a fold's statistics."""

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
        return self._joined(self._missing, RowDistributions.missing)

    def constant(self) -> Mask:
        flags = self.summary.constant[self.trace.read].astype(float)
        if self._incomplete.any():
            flags[self._incomplete] = is_constant(*self._ranges[:, self._incomplete])
        return self._joined(flags, RowDistributions.constant) > 0

    def ranges(self) -> tuple[Floats, Floats]:
        return self._ranges[0], self._ranges[1]

    def means(self) -> Floats:
        rows, fill_values, read = self.observations, self.fill_values, self.trace.read
        beyond = self.summary.anchor[read] - fill_values + self.summary.offset[read]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = fill_values + beyond * rows / (rows - self._missing)
        # Rounding must not take the mean of a constant column off its value.
        return np.asarray(np.where(self._incomplete, np.clip(means, *self._ranges), means))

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
        """Whether `pairwise` is available.

        It needs the rows in memory, and does not work for wide data or for components.
        """
        in_memory = self.fold.source.keeps_rows
        return in_memory and self.summary.cross is not None and self.can_give("ranges")

    def pairwise(self, summary: Summary) -> Summary:
        """Add to a summary each pair's correlation over the rows that have both values.

        In `summary`, the missing values have been filled with their columns' means.
        """
        incomplete, blocks = self._missing.nonzero()[0], self.fold.blocks
        keys = tuple([self.layout.missing[self.names[at]] for at in incomplete.tolist()])
        sums = self._rows.missing_moments(blocks, self.trace, summary.mean)
        return with_pairwise_correlations(
            summary,
            incomplete,
            sums[:, positions_of(keys, tuple(self._rows.encoding.fills))],
            lambda at: self._rows.observations(blocks, self.trace.take(at)),
        )

    @cached_property
    def trace(self) -> Trace:
        read = self.layout.positions(self._numeric)
        assert read is not None
        return Trace(self.maps, read)

    @cached_property
    def fill_values(self) -> Floats:
        """The value that holds the place of each column's missing values, in its current units.

        It is 0 for a column that has no missing values.
        """
        fills, missing = self.fold.source.encoding.fills, self.layout.missing
        if not self._incomplete.any():
            return np.zeros(len(self._numeric))
        values = np.array(
            [[fills[missing[name]] if name in missing else 0.0 for name in self._numeric]]
        )
        return np.where(self._incomplete, self.trace.forwards(values)[0], 0)

    def filled_with(
        self, values: Floats, error_bounds: Floats | float = 0, *, with_outcome: bool = False
    ) -> Fill:
        """Return the map that fills the columns' missing values with `values`.

        Beyond rounding, those may be off by `error_bounds`. The map also records which columns
        become constant, in all the rows or only in those `with_outcome`.
        """
        merged, encoding, read = self.fold.merged, self.fold.source.encoding, self.trace.read
        keys = tuple([self.layout.missing[name] for name in self.names])
        at = int(with_outcome), positions_of(keys, tuple(encoding.fills))
        ends = self.trace.forwards(np.array([merged.low[at], merged.high[at]]))
        moments = merged.with_outcome if with_outcome else merged.all_rows
        assert moments is not None
        used = np.where(
            moments.high[[encoding.missing_indicators[key] for key in keys]] > 0, values, np.nan
        )
        shift = self.trace.units.center / self.trace.units.scale
        return Fill(
            columns=read,
            missing_indicators=self.layout.missing_indicators(self.names),
            values=values,
            error_bounds=16 * EPS * (np.abs(values + shift) + np.abs(shift)) + error_bounds,
            shifts=values - self.fill_values,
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
    def _incomplete(self) -> Mask:
        missing = self.layout.missing
        return (
            np.array([n in missing for n in self._numeric], bool)
            if missing
            else self.trace.read < 0
        )

    @cached_property
    def _missing(self) -> Floats:
        counts = np.zeros(len(self._numeric))
        for at in np.flatnonzero(self._incomplete).tolist():
            counts[at] = self.fold.missing(self.layout.missing[self._numeric[at]])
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
        return self._now(ends, self.fold.has_missing[self.trace.origins])

    def _now(self, ends: Floats, missing: Mask) -> Floats:
        """Turn the columns' original ranges into their current ones, counting any fill values."""
        values = self.trace.forwards(np.vstack([ends, np.where(missing, np.nan, ends[0])]))
        return np.array(RowDistributions(values).ranges())

    def _joined(
        self, numeric: Floats, figure: Callable[[RowDistributions], Floats | Mask]
    ) -> Floats:
        """Return a figure for every column, by adding the dummies' to that of the numeric ones."""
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
