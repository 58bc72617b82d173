"""Metrics that set one mean absolute error against another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, optional, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.errors import ArgumentError, counted, warn
from recipes_py.metrics.base import MergingMetric
from recipes_py.metrics.regression.numeric import NumericMetric, correlations, divided, mae
from recipes_py.metrics.shared.tallies import PairMoments, Totals, row_sums, weighty_rows
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg


@frozen(kw_only=True, repr=False)
class Mase(NumericMetric):
    """Mean absolute error, over that of forecasting each row by the truth `m` rows before it.

    The rows must be in the order of time. Below 1 is better than that naive forecast.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> mase(frame, "y", ".pred")[".estimate"].round(3).item()
    0.75
    """

    name = "mase"
    direction = "minimize"

    m: int = arg(whole(1), 1)
    mae_train: float | None = arg(optional(number(0, exclusive=True)), None)

    @property
    def merges(self) -> bool:  # type: ignore[override]
        return self.mae_train is not None

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        batch, predictions = weighty_rows(batch, predictions)
        naive = np.array(self.mae_train or self._naive_error(batch))
        return divided(mae.score(batch, predictions), naive, "the naive forecast has no error")

    def tally(self, batch: Batch, predictions: Floats) -> Totals | tuple[Batch, Floats]:
        return mae.tally(batch, predictions) if self.merges else (batch, predictions)

    def merge(self, a: Totals, b: Totals) -> Totals:
        if not self.merges:
            raise ArgumentError(
                f"{self.name} needs all the rows at once, to make its naive forecast. Give it "
                "`mae_train` with metric_tweak(), and it can be scored in pieces."
            )
        return mae.merge(a, b)

    def from_tally(self, tally: Totals | tuple[Batch, Floats], classes: Levels) -> Floats:
        if isinstance(tally, Totals):
            return tally.means / (self.mae_train or np.nan)
        return self.score(*tally)

    def _naive_error(self, batch: Batch) -> float:
        y, m = batch.y, self.m
        if batch.observations <= m:
            warn(
                f"the naive forecast needs more than {counted(m, 'row')}, so the result is "
                "missing. Give it `mae_train`."
            )
            return np.nan
        if batch.weights is None or not batch.weights.frequency:
            return float(np.abs(y[m:] - y[:-m]).mean())
        # Among repeated rows, the error changes only where a run, or the one m rows on, ends.
        ends = batch.weights.values.cumsum()
        edges = np.unique(np.r_[0, ends, ends - m].clip(0, ends[-1] - m))
        early, late = (y[ends.searchsorted(edges[:-1] + lag, "right")] for lag in (0, m))
        return float(np.average(np.abs(late - early), weights=np.diff(edges)))


class ErrorSides(NamedTuple):
    """The moments, and each candidate's rows that are predicted too high and its others."""

    moments: PairMoments
    weights: Floats
    errors: Floats


class Iic(MergingMetric, NumericMetric):
    """The index of ideality of correlation, which is lower where errors lean to one side.

    It is the correlation, times the smaller over the larger of two mean absolute errors: that of
    the predictions which are too high, and that of the others.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> iic(frame, "y", ".pred")[".estimate"].round(3).item()
    0.281
    """

    name = "iic"
    direction = "maximize"

    def tally(self, batch: Batch, predictions: Floats) -> ErrorSides:
        batch, predictions = weighty_rows(batch, predictions)
        errors = predictions - batch.y
        sides = errors > 0, errors <= 0
        return ErrorSides(
            PairMoments.of(batch, predictions),
            np.array([row_sums(side.astype(float), batch.w) for side in sides]),
            np.abs([row_sums(np.where(side, errors, 0), batch.w) for side in sides]),
        )

    def merge(self, a: ErrorSides, b: ErrorSides) -> ErrorSides:
        return ErrorSides(a.moments.merge(b.moments), a.weights + b.weights, a.errors + b.errors)

    def from_tally(self, tally: ErrorSides, classes: Levels) -> Floats:
        means = divided(tally.errors, tally.weights, "no prediction is too high, or all are")
        with np.errstate(invalid="ignore"):
            return np.asarray(correlations(tally.moments) * means.min(axis=0) / means.max(axis=0))


mase, iic = Mase(), Iic()
