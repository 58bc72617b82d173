"""Metrics for regression."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, column_of, numbers
from recipes_py.columns.levels import Levels
from recipes_py.columns.schema import NUMERIC, type_of
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import warn
from recipes_py.metrics.base import Metric
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.summary import is_constant


@frozen(kw_only=True, repr=False)
class NumericMetric(Metric):
    mode = "regression"

    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        columns = [column_of(data, truth, "truth"), column_of(data, estimate, "estimate")]
        if wrong := [column for column in columns if type_of(column) not in NUMERIC]:
            refuse_types(wrong, NUMERIC, "")
        return numbers(columns[0]), numbers(columns[1]), ()


class Rmse(NumericMetric):
    """Root mean squared error, in the outcome's units.

    >>> rmse(pd.DataFrame({"y": [0, 0], ".pred": [1, 7]}), truth="y", estimate=".pred")
      .metric .estimator  .estimate
    0    rmse   standard        5.0
    """

    name = "rmse"
    direction = "minimize"

    def score(self, truth: Floats, predictions: Floats, classes: Levels) -> Floats:
        return np.sqrt(_sums_of_squares(predictions - truth) / len(truth))


class Mae(NumericMetric):
    """Mean absolute error, in the outcome's units."""

    name = "mae"
    direction = "minimize"

    def score(self, truth: Floats, predictions: Floats, classes: Levels) -> Floats:
        errors = predictions - truth
        return np.asarray(np.abs(errors, out=errors).mean(axis=1))


class Rsq(NumericMetric):
    """The squared correlation of the predictions with the truth. Missing if either is constant."""

    name = "rsq"
    direction = "maximize"

    def score(self, truth: Floats, predictions: Floats, classes: Levels) -> Floats:
        flat = _is_flat(predictions) | _is_flat(truth[None])
        if flat.any():
            warn("the truth or the predictions are constant, so there is no correlation.")
        observed = truth - truth.mean()
        with np.errstate(divide="ignore", invalid="ignore"):
            predicted = predictions - predictions.mean(axis=1, keepdims=True)
            lengths = np.sqrt(_sums_of_squares(predicted)) * np.linalg.norm(observed)
            return np.where(flat, np.nan, (predicted @ observed / lengths) ** 2)


class RsqTrad(NumericMetric):
    """One minus the squared error over that of the mean. It is negative for a worse model."""

    name = "rsq_trad"
    direction = "maximize"

    def score(self, truth: Floats, predictions: Floats, classes: Levels) -> Floats:
        if _is_flat(truth[None]).all():
            warn("the truth is constant, so there is no variance to explain.")
            return np.full(len(predictions), np.nan)
        return np.asarray(1 - _sums_of_squares(predictions - truth) / (truth.var() * len(truth)))


def _sums_of_squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _is_flat(rows: Floats) -> Any:
    return is_constant(rows.min(axis=1), rows.max(axis=1))


rmse, mae, rsq, rsq_trad = Rmse(), Mae(), Rsq(), RsqTrad()
