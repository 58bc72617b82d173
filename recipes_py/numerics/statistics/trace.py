"""Following some columns back through the maps, to learn of them without baking all the others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.statistics.affine import Fill, IndicatorMap, MatrixMap, Rescale, Reshape
from recipes_py.numerics.statistics.distributions import but_for_rounding


class CodedColumns(NamedTuple):
    """The columns `at` some places began as `weights` on some `indicators` of the matrix."""

    at: Positions
    indicators: Positions
    weights: Floats


class TracedUnits(NamedTuple):
    """Each column is `(x - center) / scale`, where x is its origin."""

    center: Floats
    scale: Floats
    fills: Floats
    """The value that its missing values were filled with, in the units of x, or NaN."""
    error_bounds: Floats


@frozen(eq=False)
class Trace:
    """The columns that stand at `read` after some maps."""

    maps: Sequence[MatrixMap]
    read: Positions

    def __len__(self) -> int:
        return len(self.read)

    def take(self, at: Positions | Mask | slice) -> Trace:
        return Trace(self.maps, self.read[at])

    @property
    def origins(self) -> Positions:
        """Where each stood in the matrix; -1 for one that a map has made."""
        return self._places[0]

    @cached_property
    def coded(self) -> list[CodedColumns]:
        found = []
        for position, map in enumerate(self.maps):
            if isinstance(map, IndicatorMap) and map.projection is not None:
                made = self._places[position + 1] - len(map.kept)
                if len(at := np.flatnonzero(made >= 0)):
                    weights = map.projection.matrix[:, made[at]]
                    used = weights.any(axis=1)
                    indicators = Trace(self.maps[:position], map.read[used]).origins
                    found.append(CodedColumns(at, indicators, weights[used]))
        return found

    @cached_property
    def units(self) -> TracedUnits:
        count = len(self)
        center, scale = np.zeros(count), np.ones(count)
        fills, error_bounds = np.full(count, np.nan), np.zeros(count)
        for map, at, own in self._stages:
            if isinstance(map, Rescale):
                center[at] += map.center[own] * scale[at]
                scale[at] *= map.scale[own]
            else:
                fills[at] = map.values[own] * scale[at] + center[at]
                error_bounds[at] = map.error_bounds[own] * np.abs(scale[at])
        return TracedUnits(center, scale, fills, error_bounds)

    def forwards(self, x: Floats) -> Floats:
        """Take some of the columns' original values to their current ones. It overwrites `x`.

        The sums are those of baking, in their order, so what is equal or zero there is so here.
        """
        with np.errstate(invalid="ignore"):
            for map, at, own in self._stages:
                if isinstance(map, Rescale):
                    x = _put(x, at, map.take(own).apply(x[:, at]))
                else:
                    x = _put(x, at, _filled(x[:, at], map.values[own], map.error_bounds[own]))
        return x

    @cached_property
    def _places(self) -> list[Positions]:
        """Where the columns stand before each map, and after the last."""
        places = [self.read]
        for map in reversed(self.maps):
            at = places[-1]
            if isinstance(map, Reshape):
                at = np.append(map.kept, -1)[np.minimum(at, len(map.kept))]
            places.append(at)
        return places[::-1]

    @cached_property
    def _stages(self) -> list[tuple[Rescale | Fill, Positions | slice, Positions]]:
        """Each map that changes some of the columns; their places here, and in its own arrays."""
        stages: list[tuple[Rescale | Fill, Positions | slice, Positions]] = []
        for map, own in zip(self.maps, self._places, strict=False):
            if isinstance(map, Fill):
                slots = np.full(max(own.max(initial=0), map.columns.max()) + 2, -1)
                slots[map.columns] = np.arange(len(map.columns))
                own = slots[own]
            elif not isinstance(map, Rescale):
                continue
            if len(at := (own >= 0).nonzero()[0]):
                stages.append((map, slice(None) if len(at) == len(own) else at, own[at]))
        return stages


def _put(x: Floats, at: Positions | slice, values: Floats) -> Floats:
    if isinstance(at, slice):
        return values
    x[:, at] = values
    return x


def _filled(x: Floats, values: Floats, error_bounds: Floats) -> Floats:
    for at in np.flatnonzero((np.abs(x - values) <= error_bounds).any(axis=0)):
        values[at] = but_for_rounding(values[at], x[:, at], error_bounds[at])
    np.copyto(x, values, where=np.isnan(x))
    return x
