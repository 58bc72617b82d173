"""Regression: one or several numeric outcomes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.columns.value_checks import checked_numbers, refuse_types
from recipes_py.metrics.base import metric_set
from recipes_py.metrics.regression.numeric import rmse, rsq
from recipes_py.modes.base import Mode, Predictions
from recipes_py.numerics.arrays import Mask


class NumericPredictions(Predictions):
    """With several outcomes, the third axis is the outcomes. With one, there is no third axis."""

    __slots__ = ()

    def scorable(self, truth: Batch) -> Mask:
        known = np.isfinite(truth.y) & ~np.isnan(self.values[0])
        return np.asarray(known[:, None] if known.ndim == 1 else known)

    def parts(self, truth: Batch) -> list[tuple[Batch, Self]]:
        """Return each outcome by itself, in the rows that have it."""
        if len(self.outcomes) == 1:
            return [(truth, self)]
        parts = []
        for at, known in enumerate(self.scorable(truth).T):
            one = truth.for_outcome(at)
            own, rows = type(self)(self.values[:, :, at], one.outcomes), np.flatnonzero(known)
            parts.append((one, own) if known.all() else (one.take(rows), own.take(rows)))
        return parts

    def columns(self, type: str) -> dict[str, Any]:
        return self._by_label(type, self.outcomes if len(self.outcomes) > 1 else ())

    def all_columns(self, truth: pd.DataFrame | None = None) -> dict[str, Any]:
        columns = self.columns("numeric")
        if truth is None:
            return columns
        residuals = checked_numbers(truth) - self.values[0].reshape(truth.shape)
        names = [name.replace(".pred", ".resid", 1) for name in columns]
        return columns | dict(zip(names, residuals.T, strict=True))


class Regression(Mode):
    name, sklearn_type, predictions = "regression", "regressor", NumericPredictions
    prediction_types = ("numeric", "conf_int", "pred_int")
    default_metrics, importance_metric = metric_set(rmse, rsq), rmse
    takes_several_outcomes = True
    verbs = frozenset({"int_conformal_split"})
    without_verbs = "Conformal intervals are for regression, and this is {mode}."

    def require_outcome_types(
        self, schema: Schema, levels_for: Callable[[Name], KnownLevels]
    ) -> None:
        hint = "Regression needs a numeric outcome; for classes use a model such as logistic_reg()."
        if wrong := schema.not_of_type(schema.outcomes, NUMERIC):
            refuse_types([levels_for(name).column(name) for name in wrong], NUMERIC, hint)
