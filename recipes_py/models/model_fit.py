"""A fitted model, and its predictions as frames with R's column names."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, one_of, whole
from recipes_py.columns.frames import (
    Name,
    Names,
    as_frame,
    with_columns,
)
from recipes_py.columns.levels import Levels, categorical
from recipes_py.columns.libraries import as_given
from recipes_py.columns.model_matrix import ModelMatrix
from recipes_py.columns.value_checks import checked_numbers
from recipes_py.errors import ArgumentError, Text, counted, located
from recipes_py.models.design import Mode
from recipes_py.models.engine import EngineFit, engine_at_work
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.plots.cards import Card, html
from recipes_py.plots.coefficients import importance_plot, path_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PREDICTION_TYPES: dict[Mode, tuple[str, ...]] = {
    "regression": ("numeric", "conf_int", "pred_int"),
    "classification": ("class", "prob"),
    "partition": ("cluster",),
}
"""The first of each is the default."""


@frozen(eq=False, repr=False)
class ModelFit:
    """An engine's fit, with the names that it was fitted under."""

    model: str
    mode: Mode
    fit: EngineFit
    predictors: Names
    outcome: Name | None
    classes: Levels
    matrix: ModelMatrix | None = None
    """How a formula makes the predictors, if the model was fitted with one."""

    def predict(
        self, new_data: pd.DataFrame, type: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """A row of predictions for each row of new data; from a workflow's model, of baked data."""
        frame, type = as_frame(new_data, "new_data"), self.prediction_type(type)
        values = self._values(frame, type, options)
        return as_given(self.prediction_frame(values, type, frame.index), new_data, ())

    def augment(self, new_data: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """New data with its predictions in front, and `.resid` if it has a numeric outcome."""
        frame = as_frame(new_data, "new_data")
        truth = frame.get(self.outcome) if self.matrix is None else self.matrix.outcome_in(frame)
        values = self._values(frame, self.prediction_type(None), options)
        return as_given(self.augmented(frame, values, truth), new_data)

    def augmented(
        self, frame: pd.DataFrame, values: Floats, truth: pd.Series[Any] | None
    ) -> pd.DataFrame:
        columns = prediction_columns(values, self.prediction_type(None), self.classes)
        if self.mode == "classification":
            columns |= prediction_columns(values, "prob", self.classes)
        elif self.mode == "regression" and truth is not None:
            columns[".resid"] = checked_numbers(truth.to_frame())[:, 0] - values
        return with_columns(frame, pd.DataFrame(columns), front=True)

    def _values(self, frame: pd.DataFrame, type: str, options: dict[str, Any]) -> Floats:
        matrix = self.matrix or ModelMatrix.of_numbers(self.predictors)
        return matrix.predicting(frame, lambda x: self.predict_values(x, type, **options))

    def summary(self) -> str:
        """The engine's report, laid out as R's."""
        report = getattr(self.fit, "summary", None)
        if report is None:
            raise ArgumentError(f"This {self.model} has no summary(); try tidy() or glance().")
        return Text(report())

    def tidy(self, **options: Any) -> pd.DataFrame:
        """The model's terms and their estimates."""
        with located(self.model):
            return self.fit.tidy(**options)

    def glance(self) -> pd.DataFrame:
        """One row of figures about the whole fit."""
        with located(self.model):
            return self.fit.glance()

    def autoplot(self, top: int = 8) -> Figure:
        """A penalised model's coefficients along its path, with the `top` largest named."""
        with engine_at_work(self.model):
            path = self.fit.coefficient_path()
        return path_plot(path, float(self.tidy()["penalty"].iloc[0]), whole(0)("top", top))

    def vi(self) -> pd.DataFrame:
        """`Variable` and `Importance` by the engine's own measure, the most important first."""
        with located(self.model):
            return importance_table(self.predictors, self.fit.importance())

    def vip(self, num_features: int = 10) -> Figure:
        """A bar chart of the first rows of `vi()`."""
        return importance_plot(self.vi().head(whole(1)("num_features", num_features)))

    def extract_fit_engine(self) -> Any:
        """The engine's own fit: for an engine built on scikit-learn, the fitted estimator."""
        return self.fit.engine_object()

    @property
    def saved_as(self) -> str:
        return self.model

    def prediction_type(self, type: str | None) -> str:
        types = PREDICTION_TYPES[self.mode]
        return types[0] if type is None else str(one_of(*types)("type", type))

    def predict_values(self, x: Floats, type: str, level: float = 0.95, **path: Any) -> Floats:
        """Predictions as an array, with NaN for rows whose predictors are not all finite."""
        level = number(0, 1, exclusive=True)("level", level)
        with engine_at_work(self.model):
            fit = self.fit.at(**path)
            if type in ("conf_int", "pred_int"):
                return where_finite(x, lambda x: fit.interval(x, level, of_mean=type == "conf_int"))
            return where_finite(x, fit.predict)

    def prediction_frame(self, values: Floats, type: str, index: pd.Index[Any]) -> pd.DataFrame:
        return pd.DataFrame(prediction_columns(values, type, self.classes), index=index)

    def card(self) -> Card:
        try:
            return Card.of_table(self._title, (), self.fit.tidy())
        except ArgumentError:
            return Card(self._title, [repr(self.fit)])

    @property
    def _title(self) -> str:
        return f"{self.model}, fitted on {counted(len(self.predictors), 'predictor')}"

    def __repr__(self) -> str:
        return f"{self._title}\n{self.fit!r}"

    def _repr_html_(self) -> str:
        return html(self.card())


def importance_table(names: Names, scores: Floats) -> pd.DataFrame:
    table = pd.DataFrame({"Variable": list(names), "Importance": scores})
    return table.sort_values("Importance", ascending=False, kind="stable", ignore_index=True)


def prediction_columns(values: Floats, type: str, classes: Levels) -> dict[str, Any]:
    """An engine's predictions under R's names."""
    if type == "numeric":
        return {".pred": values}
    if type == "prob":
        return {f".pred_{level}": values[:, at] for at, level in enumerate(classes)}
    if type == "class":
        codes = np.where(np.isnan(values[:, 0]), -1, values.argmax(axis=1))
        return {".pred_class": categorical(codes, classes)}
    if type == "cluster":
        return {".pred_cluster": categorical(np.nan_to_num(values, nan=-1).astype(int), classes)}
    return {".pred_lower": values[:, 0], ".pred_upper": values[:, 1]}


def where_finite(x: Floats, predict: Callable[[Floats], Floats], axis: int = 0) -> Floats:
    """Predict the rows that are all finite, and give NaN for others. Rows lie along `axis`."""
    usable = np.flatnonzero(np.isfinite(x).all(axis=1))
    if len(usable) == len(x) > 0:
        return predict(x)
    # Some libraries refuse an empty matrix; a row of zeros gets the result's shape from them.
    values = predict(x[usable] if len(usable) else np.zeros((1, x.shape[1])))
    return scattered(values.take(np.arange(len(usable)), axis), usable, len(x), axis)


def scattered(values: Floats, positions: Positions, rows: int, axis: int = 0) -> Floats:
    """Values put at their positions among `rows` rows, with NaN at the others."""
    values = np.moveaxis(values, axis, 0)
    out = np.full((rows, *values.shape[1:]), np.nan)
    out[positions] = values
    return np.moveaxis(out, 0, axis)
