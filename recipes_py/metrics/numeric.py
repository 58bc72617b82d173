"""Metrics for regression."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import warn
from recipes_py.metrics.base import Metric
from recipes_py.metrics.reading import read_numbers
from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.statistics.summary import is_constant
from recipes_py.params.tunable import arg


@frozen(kw_only=True, repr=False)
class NumericMetric(Metric):
    mode = "regression"
    takes = "numeric"

    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        return read_numbers(data, truth, estimate)


class Rmse(NumericMetric):
    """Root mean squared error, in the outcome's units.

    >>> rmse(pd.DataFrame({"y": [0, 0], ".pred": [1, 7]}), truth="y", estimate=".pred")
      .metric .estimator  .estimate
    0    rmse   standard        5.0
    """

    name = "rmse"
    direction = "minimize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return _root_mean_squares(predictions - batch.y)


class Mae(NumericMetric):
    """Mean absolute error, in the outcome's units."""

    name = "mae"
    direction = "minimize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        errors = predictions - batch.y
        return np.asarray(np.abs(errors, out=errors).mean(axis=1))


class Rsq(NumericMetric):
    """The squared correlation of the predictions with the truth. Missing if either is constant."""

    name = "rsq"
    direction = "maximize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        flat = _is_flat(predictions) | _is_flat(batch.y[None])
        if flat.any():
            warn("the truth or the predictions are constant, so there is no correlation.")
        observed = batch.y - batch.y.mean()
        with np.errstate(divide="ignore", invalid="ignore"):
            predicted = predictions - predictions.mean(axis=1, keepdims=True)
            lengths = np.sqrt(squared_lengths(predicted)) * np.linalg.norm(observed)
            return np.where(flat, np.nan, (predicted @ observed / lengths) ** 2)


class RsqTrad(NumericMetric):
    """One minus the squared error over that of the mean. It is negative for a worse model."""

    name = "rsq_trad"
    direction = "maximize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        if _is_flat(batch.y[None]).all():
            warn("the truth is constant, so there is no variance to explain.")
            return np.full(len(predictions), np.nan)
        return np.asarray(
            1 - squared_lengths(predictions - batch.y) / (batch.y.var() * len(batch.y))
        )


class Mape(NumericMetric):
    """Mean absolute error, in percent of the truth. It is not finite if a truth is zero."""

    name = "mape"
    direction = "minimize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return np.asarray(np.abs(_percent_errors(batch.y, predictions)).mean(axis=1))


class Mpe(NumericMetric):
    """The mean of truth minus prediction, in percent of the truth. Zero is best."""

    name = "mpe"
    direction = "zero"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        # Infinite errors of both signs have no mean.
        with np.errstate(invalid="ignore"):
            return np.asarray(_percent_errors(batch.y, predictions).mean(axis=1))


class Smape(NumericMetric):
    """Mean absolute error, in percent of the mean size of the truth and the prediction."""

    name = "smape"
    direction = "minimize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        sizes = (np.abs(predictions) + np.abs(batch.y)) / 2
        why = "a truth and its prediction are both zero"
        return np.asarray(100 * _divided(np.abs(predictions - batch.y), sizes, why).mean(axis=1))


class Msd(NumericMetric):
    """Mean signed deviation, truth minus prediction: positive where predictions are too low."""

    name = "msd"
    direction = "zero"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return np.asarray((batch.y - predictions).mean(axis=1))


@frozen(kw_only=True, repr=False)
class Ccc(NumericMetric):
    """Lin's concordance: a correlation that also falls with any shift or change of scale.

    With `bias=True` the variances are divided by the number of rows, and not by one less.
    """

    name = "ccc"
    direction = "maximize"

    bias: bool = arg(flag, False)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        means = predictions.mean(axis=1)
        observed, predicted = batch.y - batch.y.mean(), predictions - means[:, None]
        shift = (len(batch.y) - (not self.bias)) * (means - batch.y.mean()) ** 2
        spread = observed @ observed + squared_lengths(predicted) + shift
        why = "neither the truth nor the predictions vary"
        return _divided(2 * predicted @ observed, spread, why)


@frozen(kw_only=True, repr=False)
class HuberLoss(NumericMetric):
    """Half the squared error up to an error of `delta`, and growing linearly beyond it."""

    name = "huber_loss"
    direction = "minimize"

    delta: float = arg(number(0), 1.0)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        errors = np.abs(predictions - batch.y)
        capped = np.minimum(errors, self.delta)
        return np.asarray((capped * (errors - capped / 2)).mean(axis=1))


class Rpd(NumericMetric):
    """The truth's standard deviation over the root mean squared error."""

    name = "rpd"
    direction = "maximize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        if len(batch.y) == 1:
            warn("one row has no standard deviation, so the result is missing.")
            return np.full(len(predictions), np.nan)
        return _over_rmse(batch.y.std(ddof=1), predictions - batch.y)


class Rpiq(NumericMetric):
    """The truth's interquartile range over the root mean squared error."""

    name = "rpiq"
    direction = "maximize"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        return _over_rmse(np.ptp(np.quantile(batch.y, [0.25, 0.75])), predictions - batch.y)


def _percent_errors(truth: Floats, predictions: Floats) -> Floats:
    return 100 * _divided(truth - predictions, truth, "a truth is zero")


def _over_rmse(spread: Any, errors: Floats) -> Floats:
    return _divided(spread, _root_mean_squares(errors), "the predictions have no error")


def _divided(top: Floats, bottom: Floats, why_zero: str) -> Floats:
    if not bottom.all():
        warn(f"{why_zero}, so the result is missing or infinite.")
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / bottom


def _root_mean_squares(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(squared_lengths(rows) / rows.shape[1]))


def _is_flat(rows: Floats) -> Any:
    return is_constant(rows.min(axis=1), rows.max(axis=1))


rmse, mae, rsq, rsq_trad = Rmse(), Mae(), Rsq(), RsqTrad()
mape, mpe, smape, msd = Mape(), Mpe(), Smape(), Msd()
ccc, huber_loss, rpd, rpiq = Ccc(), HuberLoss(), Rpd(), Rpiq()
