"""What metrics keep of some rows: values with no rows inside, which merge without subtracting."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.metrics.shared.groups import Groups
from recipes_py.numerics.arrays import Floats, row_chunks, squared_lengths
from recipes_py.numerics.statistics.summary import CONSTANT_RANGE, require_squarable

_HAS_VECDOT = hasattr(np, "vecdot")
_TILE = 2**18
"""How many numbers a temporary array may hold and still stay in the processor's cache."""


class Totals(NamedTuple):
    """For each candidate, a weighted total over some rows."""

    weight: Any
    """One for all the candidates, or one for each where they stand for groups."""
    sums: Floats
    divided_by_zero: bool = False

    @property
    def means(self) -> Floats:
        return np.asarray(self.sums / (self.weight if np.all(self.weight) else np.nan))


@frozen(kw_only=True, eq=False)
class PairMoments:
    """The weighted first two moments of the truth and of each candidate's predictions.

    Squares and products are sums about the means. An error is a prediction less its truth. Where
    the candidates stand for groups, each has a weight and a truth of its own.
    """

    weight: Any
    truth_mean: Any
    truth_squares: Any
    prediction_means: Floats
    prediction_squares: Floats
    products: Floats
    error_squares: Floats
    error_means: Floats
    """Not the difference of the means, which loses digits if those dwarf the errors."""
    unit: Any = 1.0
    """The weight of one observation, as `unit_weight` gives it."""

    @classmethod
    def of(cls, batch: Batch, predictions: Floats) -> PairMoments:
        batch, predictions = weighty_rows(batch, predictions)
        y, w, weight = batch.y, batch.w, total_weight(batch)
        found, mean, squares = np.zeros((5, len(predictions))), 0.0, 0.0
        if weight:
            shares = np.full(len(y), 1 / weight) if w is None else w / weight
            with np.errstate(invalid="ignore", over="ignore"):
                means, centred = _centred(y[None], shares)
                mean, squares = means.item(), sums_of_squares(centred, w).item()
                if not 1e-290 < squares / weight < np.inf and np.isfinite(mean):
                    require_squarable(np.array(squares / weight), np.array(not centred.any()))
                found = _pair_sums(y, centred[0], squares, predictions, w, shares)
        return cls(
            weight=weight,
            truth_mean=mean,
            truth_squares=squares,
            prediction_means=found[0],
            prediction_squares=found[1],
            products=found[2],
            error_means=found[3],
            error_squares=found[4],
            unit=unit_weight(batch),
        )

    @classmethod
    def of_groups(cls, batch: Batch, estimate: Floats, groups: Groups) -> PairMoments:
        w, weight, firsts = batch.w, groups.sums(batch.w), groups.firsts()

        def centred(values: Floats) -> tuple[Floats, Floats]:
            apart = values - values[firsts][groups.codes]
            shifts = groups.sums(apart, w) / weight
            return values[firsts] + shifts, apart - shifts[groups.codes]

        (truth_mean, truth), (means, predicted) = centred(batch.y), centred(estimate)
        error_means, errors = centred(estimate - batch.y)
        squares, importance = (
            groups.sums(truth**2, w),
            batch.weights and not batch.weights.frequency,
        )
        return cls(
            weight=weight,
            truth_mean=truth_mean,
            # A group whose values cannot be squared is left to be refused by itself.
            truth_squares=np.where((squares > 1e-290) & (squares < np.inf), squares, np.nan),
            prediction_means=means,
            prediction_squares=groups.sums(predicted**2, w),
            products=groups.sums(truth * predicted, w),
            error_means=error_means,
            error_squares=groups.sums(errors**2, w),
            unit=groups.sums(w, w) / weight if importance else 1.0,
        )

    def merge(self, other: PairMoments) -> PairMoments:
        """The moments of both sets of rows, by Chan, Golub and LeVeque's update."""
        if not self.weight or not other.weight:
            return self if self.weight else other
        share = other.weight / (self.weight + other.weight)
        between = self.weight * share
        truth = other.truth_mean - self.truth_mean
        predicted = other.prediction_means - self.prediction_means
        errors = other.error_means - self.error_means
        return PairMoments(
            weight=self.weight + other.weight,
            truth_mean=self.truth_mean + share * truth,
            truth_squares=self.truth_squares + other.truth_squares + between * truth**2,
            prediction_means=self.prediction_means + share * predicted,
            prediction_squares=(
                self.prediction_squares + other.prediction_squares + between * predicted**2
            ),
            products=self.products + other.products + between * truth * predicted,
            error_means=self.error_means + share * errors,
            error_squares=self.error_squares + other.error_squares + between * errors**2,
            unit=self.unit + share * (other.unit - self.unit),
        )

    @property
    def degrees(self) -> Any:
        """What divides a sum of squares to give a sample's variance: for plain rows, n - 1."""
        return np.maximum(self.weight - self.unit, 0.0)

    @property
    def squared_errors(self) -> Floats:
        """The errors' sums of squares about zero."""
        return np.asarray(self.error_squares + self.weight * self.error_means**2)

    @property
    def constant_truth(self) -> Any:
        return np.asarray(self._constant(self.truth_mean, self.truth_squares))

    @property
    def constant_predictions(self) -> Any:
        return self._constant(self.prediction_means, self.prediction_squares)

    def _constant(self, means: Any, squares: Any) -> Any:
        return squares <= self.weight * (CONSTANT_RANGE * means) ** 2


def _pair_sums(
    y: Floats, centred: Floats, own: float, predictions: Floats, w: Floats | None, shares: Floats
) -> Floats:
    """Rows of the predictions' means, squares and products with `y`, then the errors' first two.

    `centred` is `y` as `_centred` leaves it, and `own` is its sum of squares.
    """
    weighted, weight = (centred, len(y)) if w is None else (centred * w, w.sum())
    first = predictions[:, 0]
    # Three passes give them all. A candidate whose sums then cancel gets the careful way.
    shifts, whole, products = np.zeros((3, len(predictions)))
    for some, rows in _tiles(predictions):
        shifted = predictions[some, rows] - first[some, None]
        shifts[some] += np.dot(shifted, shares[rows])
        whole[some] += sums_of_squares(shifted, None if w is None else w[rows])
        products[some] += np.dot(shifted, weighted[rows])
    squares, products = whole - weight * shifts**2, products - shifts * weighted.sum()
    bias = (first - y[0]) + (shifts + centred[0])
    found = np.array([first + shifts, squares, products, bias, squares - 2 * products + own])
    sound = (squares >= 1e-3 * whole) & (found[4] > 1e-3 * (whole + own))
    doubtful = (~sound).nonzero()[0]
    for at in (doubtful[some] for some in row_chunks(len(doubtful), 2 * len(y), least=1)):
        apart = _centred(predictions[at], shares)[1]
        found[1, at], found[2, at] = sums_of_squares(apart, w), apart @ weighted
        found[3, at], errors = _centred(predictions[at] - y, shares)
        found[4, at] = sums_of_squares(errors, w)
    return found


def total_weight(batch: Batch) -> float:
    return len(batch.ids) if batch.weights is None else float(batch.weights.values.sum())


def unit_weight(batch: Batch) -> float:
    """Return the weight of one observation.

    That is 1, or for importance weights their total over Kish's sample size.
    """
    weights = batch.weights
    if weights is None or weights.frequency or not (total := weights.values.sum()):
        return 1.0
    return float(weights.values / total @ weights.values)


def weighty_rows(batch: Batch, predictions: Floats) -> tuple[Batch, Floats]:
    """Without the rows of weight zero, where even an infinite error must count for nothing."""
    if batch.weights is None or batch.weights.values.all():
        return batch, predictions
    rows = np.flatnonzero(batch.weights.values)
    return batch.take(rows), predictions[:, rows]


def totals(
    sums_of: Callable[[Floats, Floats, Floats | None], Floats], batch: Batch, predictions: Floats
) -> Floats:
    """The sum of `sums_of(truth, predictions, weights)` over pieces that fit the cache."""
    y, w = batch.y, batch.w
    if predictions.size <= _TILE:
        return sums_of(y, predictions, w)
    sums = np.zeros(len(predictions))
    for some, rows in _tiles(predictions):
        sums[some] += sums_of(y[rows], predictions[some, rows], None if w is None else w[rows])
    return sums


def row_sums(values: Floats, weights: Floats | None) -> Floats:
    if weights is not None:
        return values @ weights
    # einsum adds long rows the faster, but takes longer to start.
    sums: Floats = np.add.reduce(values, 1) if values.size < 2048 else np.einsum("ij->i", values)
    return sums


def sums_of_squares(values: Floats, weights: Floats | None) -> Floats:
    if weights is not None:
        return np.square(values) @ weights
    # vecdot, which came with NumPy 2, is the faster along rows that are together in memory.
    if _HAS_VECDOT and (values.size < 2048 or values.flags.c_contiguous):
        squares: Floats = np.vecdot(values, values)
        return squares
    return squared_lengths(values)


def _tiles(predictions: Floats) -> Iterator[tuple[slice, slice]]:
    """Candidates and rows, in runs that follow the array's order in memory."""
    candidates, rows = predictions.shape[:2]
    room = max(_TILE * rows // predictions[0].size, 1)
    # With classes, all the candidates share the work of laying out a run of the truth.
    if predictions.ndim > 2 or predictions.strides[0] < predictions.strides[1]:
        height, width = candidates, max(room // candidates, 1)
    else:
        height, width = max(room // rows, 1), room
    for left in range(0, rows, width):
        for top in range(0, candidates, height):
            yield slice(top, top + height), slice(left, left + width)


def _centred(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Each row's mean, and the row less that. A constant row leaves exact zeros."""
    centred = values - values[:, :1]
    shifts = centred @ shares
    centred -= shifts[:, None]
    return values[:, 0] + shifts, centred
