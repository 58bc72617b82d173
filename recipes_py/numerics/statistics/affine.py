"""The maps that steps give when prepped from statistics. The linear ones act on summaries too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice, row_chunks
from recipes_py.numerics.statistics.summary import CONSTANT_RANGE, Summary
from recipes_py.numerics.statistics.wide import RowWeights, TrainingScores


@frozen(eq=False)
class Rescale:
    """`(x - center) / scale`, column by column."""

    center: Floats
    scale: Floats
    constant: Mask
    """Centred constant columns. Their rounding noise becomes 0, or a later step would scale it."""

    def apply(self, x: Floats) -> Floats:
        out = x - self.center
        if self.constant.any():
            flat, noise = out[:, self.constant], CONSTANT_RANGE * np.abs(self.center[self.constant])
            out[:, self.constant] = np.where(np.abs(flat) <= noise, 0, flat)
        out /= self.scale
        return out

    def of_cells(self, values: Floats, columns: Positions) -> Floats:
        """Do as `apply` does, to single cells of these columns."""
        out = values - self.center[columns]
        if self.constant.any():
            noise = np.where(self.constant, CONSTANT_RANGE * np.abs(self.center), -1)
            out[np.abs(out) <= noise[columns]] = 0
        return out / self.scale[columns]

    def undo(self, x: Floats, column: int) -> Floats:
        return np.asarray(x * self.scale[column] + self.center[column])

    def summarise(self, summary: Summary) -> Summary:
        return summary.rescaled(self.center, self.scale)

    def pull_back(self, slopes: Floats) -> Floats:
        """Slopes on the outputs (a column for each model) as slopes on the inputs."""
        return slopes / self.scale[:, None]

    def take(self, positions: Positions) -> Rescale:
        return Rescale(self.center[positions], self.scale[positions], self.constant[positions])

    def within(self, width: int, read: Positions) -> Rescale:
        """The same map on a wider matrix, whose other columns pass through."""
        wider = Rescale(np.zeros(width), np.ones(width), np.zeros(width, dtype=bool))
        at = as_slice(read)
        wider.center[at], wider.scale[at] = self.center, self.scale
        wider.constant[at] = self.constant
        return wider


@frozen(eq=False)
class Projection:
    """`(x - center) @ weights`."""

    center: Floats
    weights: Floats | RowWeights

    @property
    def matrix(self) -> Floats:
        return self.weights.dense() if isinstance(self.weights, RowWeights) else self.weights

    def apply(self, x: Floats, out: Floats | None = None) -> Floats:
        if isinstance(self.weights, RowWeights):
            return self.weights.apply(x - self.center, out)
        out = np.empty_like(x, float, shape=(len(x), self.weights.shape[1])) if out is None else out
        for rows in row_chunks(*x.shape):
            np.matmul(x[rows] - self.center, self.weights, out=out[rows])
        return out

    def pull_back(self, slopes: Floats) -> Floats:
        return self.matrix @ slopes


@frozen(eq=False)
class Reshape:
    """Of `width` columns keep some, then append a projection of those at `read`."""

    width: int
    kept: Positions
    read: Positions
    projection: Projection | None = None
    scores: TrainingScores | None = None

    @property
    def added(self) -> int:
        if self.projection is None:
            return 0
        weights = self.projection.weights
        return int((weights.shares if isinstance(weights, RowWeights) else weights).shape[1])

    def apply(self, x: Floats) -> Floats:
        old = x[:, as_slice(self.kept)]
        if self.projection is None:
            return old
        # Later maps work column by column, so `x` keeps its order in memory.
        out = np.empty_like(x, shape=(len(x), len(self.kept) + self.added))
        out[:, : len(self.kept)] = old
        self.projection.apply(x[:, as_slice(self.read)], out[:, len(self.kept) :])
        return out

    def summarise(self, summary: Summary) -> Summary:
        if self.projection is None:
            return summary.take(self.kept)
        center, weights = self.projection.center, self.projection.weights
        scores = None if self.scores is None else self.scores.of(summary.factor)
        return summary.projected(self.read, center, weights, self.kept, scores)

    def pull_back(self, slopes: Floats) -> Floats:
        inputs = np.zeros((self.width, slopes.shape[1]))
        inputs[self.kept] = slopes[: len(self.kept)]
        if self.projection is not None:
            inputs[as_slice(self.read)] += self.projection.pull_back(slopes[len(self.kept) :])
        return inputs


@frozen(eq=False)
class IndicatorMap(Reshape):
    """Each new column weighs the indicators of one nominal column, of which a row has one."""


@frozen(eq=False)
class Fill:
    """Replaces the missing values of some columns, which it finds by their missing indicators."""

    columns: Positions
    missing_indicators: Positions
    values: Floats
    error_bounds: Floats
    """How far rounding may have moved those, perhaps off a value that the column has."""
    shifts: Floats
    """How far each fill value is above the placeholder that the missing values hold now."""
    constant: Mask
    """Whether each column is then constant."""

    def apply(self, x: Floats) -> Floats:
        out = x.copy(order="K")
        out[:, self.columns] = np.where(
            x[:, self.missing_indicators] > 0, self.values, x[:, self.columns]
        )
        return out

    def summarise(self, summary: Summary) -> Summary:
        filled = summary.plus_multiples(self.columns, self.missing_indicators, self.shifts)
        return filled.with_constant(self.columns, self.constant)

    def pull_back(self, slopes: Floats) -> Floats:
        inputs = slopes.copy()
        inputs[self.missing_indicators] += slopes[self.columns] * self.shifts[:, None]
        return inputs


@frozen(eq=False)
class Clip:
    """Holds some columns within limits that the training rows keep to already."""

    columns: Positions
    low: float
    high: float
    missing: tuple[tuple[int, int], ...] = ()
    """Each pair is a column and its missing indicator. The placeholder must not be clipped."""

    def apply(self, x: Floats) -> Floats:
        low, high = np.full((2, x.shape[1]), [[-np.inf], [np.inf]])
        low[self.columns], high[self.columns] = self.low, self.high
        out = np.maximum(x, low)
        np.minimum(out, high, out=out)
        for column, mark in self.missing:
            np.copyto(out[:, column], x[:, column], where=x[:, mark] > 0)
        return out

    def summarise(self, summary: Summary) -> Summary:
        return summary


LinearMap: TypeAlias = Rescale | Reshape | Fill
MatrixMap: TypeAlias = LinearMap | Clip
"""A step's map, placed so that it takes a whole matrix to the next."""


def through(maps: Sequence[MatrixMap], x: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        for map in maps:
            x = map.apply(x)
    return x
