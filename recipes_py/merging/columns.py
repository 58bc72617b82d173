"""The distributions of a fold's columns, read back from its statistics through the steps so far."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from attrs import frozen

from recipes_py.columns.frames import Names, positions_of
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Key, gap_key
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.source import BlockSource, Filled, Statistics
from recipes_py.numerics.arrays import EPS, Floats, Mask, Positions
from recipes_py.numerics.statistics.affine import Curve, MatrixMap, Rescale, Reshape
from recipes_py.numerics.statistics.distributions import RowDistributions
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.numerics.statistics.summary import Summary, is_constant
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

    def level_counts(self, column: Key) -> Floats:
        return self.ones[self.source.encoding.spans[column]]

    def gaps(self, column: Key) -> float:
        return float(self.ones[self.source.encoding.spans[gap_key(column)]][0])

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
    filled: Mapping[Key, Filled]
    pooled: Mapping[Key, float]
    """The ones in each dummy that is a sum of indicators."""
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
        traced = (self._origins[0] >= 0) | ~np.isnan(self._ones)
        if figure in ("trimmed_means", "samples") and np.isin(self._origins[0], self._curved).any():
            return False
        if figure == "samples":
            return bool(traced.all()) and not (self._gappy.any() or self._start_near_zero())
        return figure == "means" or bool(
            traced.all() and (figure != "trimmed_means" or np.isnan(self._ones).all())
        )

    @property
    def observations(self) -> float:
        return self.summary.rows

    def missing(self) -> Floats:
        return self._joined(self._gaps, RowDistributions.missing)

    def constant(self) -> Mask:
        flags = self.summary.constant[self._read].astype(float)
        if self._gappy.any():
            flags[self._gappy] = is_constant(*self._ranges[:, self._gappy])
        return self._joined(flags, RowDistributions.constant) > 0

    def ranges(self) -> tuple[Floats, Floats]:
        return self._ranges[0], self._ranges[1]

    def means(self) -> Floats:
        rows, stand_ins = self.observations, self.stand_ins
        beyond = self.summary.anchor[self._read] - stand_ins + self.summary.offset[self._read]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = stand_ins + beyond * rows / (rows - self._gaps)
        # Rounding must not take the mean of a constant column off its value.
        return np.asarray(np.where(self._gappy, np.clip(means, *self._ranges), means))

    def trimmed_means(self, trim: float) -> Floats:
        return self._in_units(
            self.fold.source.trimmed_means(self.fold.blocks, self._origins[0], self.filled, trim)
        )

    def frequencies(self, enough: float) -> Floats:
        ones, rows = self._ones, self.observations
        rarer = np.minimum(ones, rows - ones)
        figures = np.array([1.0 + (rarer > 0), rows - rarer, rarer])
        if (plain := np.isnan(ones)).any():
            figures[:, plain] = self.fold.source.frequencies(
                self.fold.blocks, self._origins[0][plain], self.filled, enough
            )
        return self._joined(figures, lambda each: each.frequencies(enough))

    def samples(self) -> Iterator[Sample]:
        source, (origin, center, scale) = self.fold.source, self._origins
        assert isinstance(source, RowSource)
        plain = source.samples(self.fold.blocks, origin[np.isnan(self._ones)], self.filled)
        for ones, shift, unit in zip(self._ones.tolist(), center, scale, strict=True):
            if math.isnan(ones):
                one = next(plain)
            else:
                counts = np.array([self.observations - ones, ones])
                one = Sample(np.arange(2.0), counts).where(counts > 0)
            if (shift, unit) != (0, 1):
                one = Sample((one.values - shift) / unit, one.counts)
            yield one

    def whole_ranges(self) -> Floats | None:
        """Limits that hold the assessment rows too. None unless the matrix has every column."""
        source, origin = self.fold.source, self._origins[0]
        assert isinstance(source, RowSource)
        if (origin < 0).any():
            return None
        return self._in_units(self._filled(source.ranges)[:, origin])

    @cached_property
    def stand_ins(self) -> Floats:
        """What stands in each column's gaps, in its units now; 0 for a column that has none."""
        fills, gaps = self.fold.source.encoding.fills, self.layout.gaps
        if not self._gappy.any():
            return np.zeros(len(self._numeric))
        values = np.array([fills[gaps[name]] if name in gaps else 0.0 for name in self._numeric])
        return np.where(self._gappy, self._in_units(values), 0)

    def constant_once_filled(self, values: Floats, *, labelled: bool) -> Mask:
        """Of columns with gaps: in all the rows, or in those that the model learns from."""
        merged, encoding = self.fold.merged, self.fold.source.encoding
        keys = tuple([self.layout.gaps[name] for name in self.names])
        at = int(labelled), positions_of(keys, tuple(encoding.fills))
        low, high = self._in_units(np.array([merged.low[at], merged.high[at]]))
        moments = merged.labelled if labelled else merged.everyone
        assert moments is not None
        marks = [encoding.spans[gap_key(key)].start for key in keys]
        used = np.where(moments.high[marks] > 0, values, np.nan)
        return is_constant(np.fmin(low, used), np.fmax(high, used))

    def as_filled(self, values: Floats, *, averaged: bool) -> list[Filled]:
        """Values for the columns' gaps. One that is `averaged` has the rounding of a long sum."""
        _, center, scale = self._origins
        values = values * scale + center
        sizes = np.abs(values) + np.abs(center) + averaged * self.summary.sd[self._read] * scale
        return list(map(Filled, values.tolist(), (16 * EPS * sizes).tolist()))

    def _in_units(self, values: Floats) -> Floats:
        return (values - self._origins[1]) / self._origins[2]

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
    def _read(self) -> Positions:
        read = self.layout.positions(self._numeric)
        assert read is not None
        return read

    @cached_property
    def _gappy(self) -> Mask:
        gaps = self.layout.gaps
        return np.array([n in gaps for n in self._numeric], bool) if gaps else self._read < 0

    @cached_property
    def _gaps(self) -> Floats:
        counts = np.zeros(len(self._numeric))
        for at in np.flatnonzero(self._gappy).tolist():
            counts[at] = self.fold.gaps(self.layout.gaps[self._numeric[at]])
        return counts

    @property
    def _origins(self) -> tuple[Positions, Floats, Floats]:
        """Each column as `(a column of the matrix - center) / scale`; -1 for none of them."""
        return self._traced[0]

    @property
    def _curved(self) -> list[int]:
        return list(self._traced[1])

    @cached_property
    def _traced(self) -> tuple[tuple[Positions, Floats, Floats], dict[int, Floats]]:
        """The origins; and the range of each that a curve has changed, whose units start there."""
        width, curved = len(self.fold.ones), dict[int, Floats]()
        origin, center, scale = np.arange(width), np.zeros(width), np.ones(width)
        for map in self.maps:
            if isinstance(map, Curve):
                center[map.columns], scale[map.columns] = 0, 1
                curved.update(zip(origin[map.columns].tolist(), map.ranges.T, strict=True))
            elif isinstance(map, Rescale):
                center, scale = center + map.center * scale, scale * map.scale
            elif isinstance(map, Reshape):
                origin, center, scale = (
                    np.append(each[map.kept], np.full(map.added, new))
                    for each, new in ((origin, -1), (center, 0.0), (scale, 1.0))
                )
        return (origin[self._read], center[self._read], scale[self._read]), curved

    @cached_property
    def _ones(self) -> Floats:
        """For each dummy, the observations that have it; NaN for any other column."""
        origin, first = self._origins[0], len(self.fold.source.encoding.numeric)
        ones = np.where(origin >= first, self.fold.ones[origin], np.nan)
        for at in np.flatnonzero(origin < 0).tolist():
            ones[at] = self.pooled.get(self._numeric[at], np.nan)
        return ones

    @cached_property
    def _ranges(self) -> Floats:
        origin, ones = self._origins[0], self._ones
        ranges = self._filled(self.fold.ranges, self.fold.gaps)
        for at, ends in self._traced[1].items():
            ranges[:, at] = ends
        dummies = np.array([ones == self.observations, ones > 0])
        return self._in_units(np.where(origin < 0, dummies, ranges[:, origin]))

    def _start_near_zero(self) -> bool:
        """Whether rounding in a rescaling decides if some column's least value is above zero."""
        (low, high), center = self._ranges, self._origins[1]
        return bool(((np.abs(low) < 1e-9 * (high - low)) & (center != 0)).any())

    def _filled(
        self, ranges: Floats, has_gaps: Callable[[Key], object] = lambda key: True
    ) -> Floats:
        """Ranges of the matrix's columns, widened to hold what now stands in their gaps."""
        ranges, numeric = ranges.copy(), self.fold.source.encoding.numeric
        for key, fill in self.filled.items():
            if has_gaps(key):
                at = numeric.index(key)
                ranges[:, at] = (
                    np.fmin(ranges[0, at], fill.value),
                    np.fmax(ranges[1, at], fill.value),
                )
        return ranges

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
