"""Metrics for regression."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import warn
from recipes_py.metrics.base import MeanLoss, MergingMetric, Metric
from recipes_py.metrics.shared.groups import Groups
from recipes_py.metrics.shared.reading import read_numbers
from recipes_py.metrics.shared.tallies import (
    PairMoments,
    Totals,
    sums_of_squares,
    total_weight,
    totals,
    unit_weight,
    weighty_rows,
)
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg

_NO_ERROR = "the predictions have no error"


@frozen(kw_only=True, repr=False)
class NumericMetric(Metric):
    mode = "regression"
    takes = "numeric"

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        return read_numbers(rows, truth, estimate)


class MomentMetric(MergingMetric, NumericMetric):
    """A metric whose tally is the moments themselves."""

    def tally(self, batch: Batch, predictions: Floats) -> PairMoments:
        return PairMoments.of(batch, predictions)

    def merge(self, a: PairMoments, b: PairMoments) -> PairMoments:
        return a.merge(b)

    def from_tally(self, tally: PairMoments, classes: Levels) -> Floats:
        return self.from_moments(tally)

    def score_groups(self, batch: Batch, estimate: Floats, groups: Groups) -> Floats:
        return self.from_moments(PairMoments.of_groups(batch, estimate, groups))

    @abstractmethod
    def from_moments(self, moments: PairMoments) -> Floats:
        """A value for each candidate."""


class PercentError(MeanLoss, NumericMetric):
    """The mean of an error in percent of a size, which may be zero."""

    why_zero: ClassVar[str] = "a truth is zero"

    @abstractmethod
    def shares(self, truth: Floats, predictions: Floats) -> Floats:
        """Each error over its size."""

    def has_zero(self, truth: Floats, predictions: Floats) -> bool:
        return not truth.all()

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        return np.asarray(100 * self.shares(truth, predictions))

    def tally(self, batch: Batch, predictions: Floats) -> Totals:
        batch, predictions = weighty_rows(batch, predictions)
        with np.errstate(divide="ignore", invalid="ignore"):
            weight, sums, _ = super().tally(batch, predictions)
        return Totals(weight, sums, self.has_zero(batch.y, predictions))

    def merge(self, a: Totals, b: Totals) -> Totals:
        # Infinite errors of both signs have no sum.
        with np.errstate(invalid="ignore"):
            return super().merge(a, b)

    def from_tally(self, tally: Totals, classes: Levels) -> Floats:
        if tally.divided_by_zero:
            warn(f"{self.why_zero}, so the result is missing or infinite.")
        return tally.means


class Rmse(MergingMetric, NumericMetric):
    """Root mean squared error, in the outcome's units.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> rmse(frame, "y", ".pred")[".estimate"].round(3).item()
    1.225
    """

    name = "rmse"
    direction = "minimize"

    def tally(self, batch: Batch, predictions: Floats) -> tuple[float, Floats]:
        """The weight, and the errors' lengths, which exist even where their squares do not."""
        batch, predictions = weighty_rows(batch, predictions)
        squares = totals(_squared_errors, batch, predictions)
        # The candidates share their units, so one of them shows whether squaring is safe.
        if 1e-290 < squares.item(0) < 1e308:
            return total_weight(batch), np.sqrt(squares)
        lengths, roots = np.sqrt(squares), 1 if batch.w is None else np.sqrt(batch.w)
        for at in np.flatnonzero((squares <= 1e-290) | np.isinf(squares)):
            lengths[at] = np.hypot.reduce((predictions[at] - batch.y) * roots, initial=0)
        return total_weight(batch), lengths

    def merge(self, a: tuple[float, Floats], b: tuple[float, Floats]) -> tuple[float, Floats]:
        return a[0] + b[0], np.hypot(a[1], b[1])

    def from_tally(self, tally: tuple[float, Floats], classes: Levels) -> Floats:
        weight, lengths = tally
        return lengths / math.sqrt(weight or math.nan)

    def score_groups(self, batch: Batch, estimate: Floats, groups: Groups) -> Floats:
        squares = groups.sums(np.square(estimate - batch.y), batch.w)
        return np.sqrt(np.where(squares > 1e-290, squares, np.nan) / groups.sums(batch.w))


class Mae(MeanLoss, NumericMetric):
    """Mean absolute error, in the outcome's units.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> mae(frame, "y", ".pred")[".estimate"].round(3).item()
    1.0
    """

    name = "mae"
    direction = "minimize"

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        errors = predictions - truth
        return np.asarray(np.abs(errors, out=errors))


class Rsq(MomentMetric):
    """The squared correlation of the predictions with the truth. Missing if either is constant.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> rsq(frame, "y", ".pred")[".estimate"].round(3).item()
    0.712
    """

    name = "rsq"
    direction = "maximize"

    def from_moments(self, moments: PairMoments) -> Floats:
        return np.asarray(np.minimum(correlations(moments) ** 2, 1))


class RsqTrad(MomentMetric):
    """One minus the squared error over that of the mean. It is negative for a worse model.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> rsq_trad(frame, "y", ".pred")[".estimate"].round(3).item()
    0.4
    """

    name = "rsq_trad"
    direction = "maximize"

    def from_moments(self, moments: PairMoments) -> Floats:
        if (flat := moments.constant_truth).any():
            warn("the truth is constant, so there is no variance to explain.")
        return 1 - moments.squared_errors / np.where(flat, np.nan, moments.truth_squares)


class Mape(PercentError):
    """Mean absolute error, in percent of the truth. It is not finite if a truth is zero.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> mape(frame, "y", ".pred")[".estimate"].round(3).item()
    41.25
    """

    name = "mape"
    direction = "minimize"

    def shares(self, truth: Floats, predictions: Floats) -> Floats:
        return np.asarray(np.abs((truth - predictions) / truth))


class Mpe(PercentError):
    """The mean of truth minus prediction, in percent of the truth. Zero is best.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> mpe(frame, "y", ".pred")[".estimate"].round(3).item()
    -28.75
    """

    name = "mpe"
    direction = "zero"

    def shares(self, truth: Floats, predictions: Floats) -> Floats:
        return (truth - predictions) / truth


class Smape(PercentError):
    """Mean absolute error, in percent of the mean size of the truth and the prediction.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> smape(frame, "y", ".pred")[".estimate"].round(3).item()
    32.143
    """

    name = "smape"
    direction = "minimize"
    why_zero = "a truth and its prediction are both zero"

    def shares(self, truth: Floats, predictions: Floats) -> Floats:
        return np.asarray(2 * np.abs(predictions - truth) / (np.abs(predictions) + np.abs(truth)))

    def has_zero(self, truth: Floats, predictions: Floats) -> bool:
        return not predictions[:, truth == 0].all()


class Msd(MeanLoss, NumericMetric):
    """Mean signed deviation, truth minus prediction: positive where predictions are too low.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> msd(frame, "y", ".pred")[".estimate"].round(3).item()
    -0.5
    """

    name = "msd"
    direction = "zero"

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        return np.asarray(truth - predictions)


@frozen(kw_only=True, repr=False)
class Ccc(MomentMetric):
    """Lin's concordance: a correlation that also falls with any shift or change of scale.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> ccc(frame, "y", ".pred")[".estimate"].round(3).item()
    0.793
    """

    name = "ccc"
    direction = "maximize"

    bias: bool = arg(flag, False)

    def from_moments(self, moments: PairMoments) -> Floats:
        shift = (moments.weight if self.bias else moments.degrees) * moments.error_means**2
        spread = moments.truth_squares + moments.prediction_squares + shift
        return divided(2 * moments.products, spread, "neither the truth nor the predictions vary")


@frozen(kw_only=True, repr=False)
class HuberLoss(MeanLoss, NumericMetric):
    """Half the squared error up to an error of `delta`, and growing linearly beyond it.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> huber_loss(frame, "y", ".pred")[".estimate"].round(3).item()
    0.625
    """

    name = "huber_loss"
    direction = "minimize"

    delta: float = arg(number(0), 1.0)

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        errors = np.abs(predictions - truth)
        capped = np.minimum(errors, self.delta)
        return np.asarray(capped * (errors - capped / 2))


class Rpd(MomentMetric):
    """The truth's standard deviation over the root mean squared error.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> rpd(frame, "y", ".pred")[".estimate"].round(3).item()
    1.491
    """

    name = "rpd"
    direction = "maximize"

    def from_moments(self, moments: PairMoments) -> Floats:
        if not np.all(moments.degrees):
            warn("one row has no standard deviation, so the result is missing.")
        degrees = np.where(moments.degrees > 0, moments.degrees, np.nan)
        deviation = np.sqrt(moments.truth_squares / degrees)
        weight = np.where(moments.degrees > 0, moments.weight, np.nan)
        return divided(deviation, np.sqrt(moments.squared_errors / weight), _NO_ERROR)


class Rpiq(NumericMetric):
    """The truth's interquartile range over the root mean squared error.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> rpiq(frame, "y", ".pred")[".estimate"].round(3).item()
    2.041
    """

    name = "rpiq"
    direction = "maximize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        batch, predictions = weighty_rows(batch, predictions)
        spread = _interquartile_range(batch) if len(batch) else np.nan
        return divided(spread, rmse.score(batch, predictions), _NO_ERROR)


def correlations(moments: PairMoments) -> Floats:
    flat = moments.constant_predictions | moments.constant_truth
    if flat.any():
        warn("the truth or the predictions are constant, so there is no correlation.")
    squares = np.where(flat, np.nan, moments.prediction_squares)
    with np.errstate(invalid="ignore"):
        return np.asarray(moments.products / np.sqrt(squares) / np.sqrt(moments.truth_squares))


def _squared_errors(truth: Floats, predictions: Floats, weights: Floats | None) -> Floats:
    return sums_of_squares(predictions - truth, weights)


def _interquartile_range(batch: Batch) -> float:
    """R's default quantile is the mean of the sorted values over a span of one observation."""
    if batch.w is None:
        return float(np.ptp(np.quantile(batch.y, [0.25, 0.75])))
    order, unit = np.argsort(batch.y), unit_weight(batch)
    edges = np.append(0, np.cumsum(batch.w[order])) / unit
    starts = (edges[-1] - 1) * np.array([[0.25], [0.75]])
    shares = np.diff(np.clip(edges - starts, 0, 1))
    used = shares.any(axis=0)
    values = batch.y[order[used]]
    return float(np.ptp(shares[:, used] @ (values - values[0])))


def divided(top: Floats | float, bottom: Floats, why_zero: str) -> Floats:
    if not bottom.all():
        warn(f"{why_zero}, so the result is missing or infinite.")
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom


rmse, mae, rsq, rsq_trad = Rmse(), Mae(), Rsq(), RsqTrad()
mape, mpe, smape, msd = Mape(), Mpe(), Smape(), Msd()
ccc, huber_loss, rpd, rpiq = Ccc(), HuberLoss(), Rpd(), Rpiq()
