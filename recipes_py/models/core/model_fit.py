"""A fitted model, and its predictions as frames with R's column names."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import pandas as pd
from attrs import frozen

from recipes_py.arguments import one_of, whole
from recipes_py.columns.frames import Frame, Names, as_frame, names_of, pick, with_columns
from recipes_py.columns.libraries import as_given
from recipes_py.errors import ArgumentError, Text, located
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.cluster_verbs import ClusterVerbs
from recipes_py.models.core.engine import engine_at_work
from recipes_py.models.core.model import FittedModel, on_usable_rows
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.coefficients import importance_plot, path_plot
from recipes_py.plots.contributions import spectrum_plot
from recipes_py.plots.sections import html
from recipes_py.steps.spectra.order import positions_along

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@frozen(eq=False, repr=False)
class ModelFit(ClusterVerbs):
    """A fitted model, which `ModelSpec.fit()` and `extract_fit_parsnip()` return."""

    _model: FittedModel

    def predict(self, new_data: Frame, type: str | None = None, **options: Any) -> pd.DataFrame:
        """Return a row of predictions for each new row. A workflow's model takes baked data."""
        frame, type = as_frame(new_data, "new_data"), self._model.prediction_type(type)
        values = self._values(frame, type, options)
        table = self._model.cut_by(options).prediction_frame(values, type, frame.index)
        return as_given(table, new_data, ())

    def augment(self, new_data: Frame, type: str | None = None, **options: Any) -> pd.DataFrame:
        """Return new data with its predictions in front, and `.resid` for a numeric outcome.

        With a `type`, only the columns that `predict` gives for it are added.
        """
        frame, model = as_frame(new_data, "new_data"), self._model
        if type not in (None, "numeric"):
            table = self.predict(frame, type, **options)
            return as_given(with_columns(frame, table, front=True), new_data)
        truth = None
        if model.matrix is not None and model.matrix.responses:
            truth = model.matrix.outcomes_in(frame)
        elif model.outcomes and set(model.outcomes).issubset(frame.columns):
            truth = pick(frame, model.outcomes)
        values = self._values(frame, model.prediction_type(type), options)
        return as_given(model.cut_by(options).augmented(frame, values, truth), new_data)

    def summary(self) -> str:
        """Return the engine's report, laid out as R's."""
        model = self._model
        if (report := getattr(model.fit, "summary", None)) is None:
            raise ArgumentError(f"This {model.model} has no summary(); try tidy() or glance().")
        if model.caveat:
            return Text(f"{model!r}\n\nThere are no standard errors or tests: {model.caveat}.")
        return Text(report())

    def tidy(self, **options: Any) -> pd.DataFrame:
        """Return the model's terms and their estimates."""
        return self._model.tidy(**options)

    def glance(self) -> pd.DataFrame:
        """Return one row of figures about the whole fit."""
        return self._model.glance()

    def autoplot(self, top: int = 8, *, ax: Axes | None = None) -> Figure:
        """Plot a penalised model's coefficients along its path, and name the `top` largest.

        For `hier_clust()` it plots the dendrogram.
        """
        if dendrogram := getattr(self._model.fit, "plot", None):
            return cast("Figure", dendrogram(ax=ax))
        with engine_at_work(self._model.model):
            path = self._model.fit.coefficient_path()
        return path_plot(path, float(self.tidy()["penalty"].iloc[0]), whole(0)("top", top), ax=ax)

    def vi(self) -> pd.DataFrame:
        """Return each `Variable` and its `Importance` by the engine's own measure, the largest
        first.

        A model with one slope for each predictor adds its `Sign`: "POS", or as in R "NEG" for a
        slope of 0 or less.
        """
        model = self._model
        with located(model.model):
            return importance_table(model.predictors, model.fit.importance(), _signs(model))

    def vip(self, num_features: int = 10, *, geom: str = "col", ax: Axes | None = None) -> Figure:
        """Plot the first rows of `vi()` as "col" or "point", or all along a spectrum as "line"."""
        return importance_picture(self.vi, num_features, geom, ax)

    def extract_fit_engine(self) -> Any:
        """Return the engine's own fit, such as a fitted scikit-learn estimator."""
        return self._model.fit.engine_object()

    def _values(self, frame: pd.DataFrame, type: str, options: dict[str, Any]) -> Floats:
        model = self._model
        matrix, predict = model.matrix, model.predictor(type, **options)
        return (matrix or ModelMatrix.of_columns(model.predictors, {})).predicting(
            frame, lambda x: on_usable_rows(x, predict, model.takes_missing)[0]
        )

    def __repr__(self) -> str:
        return repr(self._model)

    def _repr_html_(self) -> str:
        return html(self._model.section())


def importance_picture(
    measure: Callable[[], pd.DataFrame], num_features: int, geom: str, ax: Axes | None
) -> Figure:
    count = whole(1)("num_features", num_features)
    if one_of("col", "point", "line")("geom", geom) != "line":
        return importance_plot(measure().head(count), geom, ax)
    row = measure().set_index("Variable")[["Importance"]].T
    return spectrum_plot(row, positions_along(names_of(row)), "Importance", ax)


def importance_table(
    names: Names, scores: Floats, signs: list[str | None] | None = None
) -> pd.DataFrame:
    table = pd.DataFrame({"Variable": list(names), "Importance": scores})
    table = table if signs is None else table.assign(Sign=pd.Series(signs))
    return table.sort_values("Importance", ascending=False, kind="stable", ignore_index=True)


def _signs(model: FittedModel) -> list[str | None] | None:
    try:
        terms = model.fit.tidy()
    except ArgumentError:
        return None
    if "estimate" not in terms:
        return None
    slopes = terms["estimate"][terms["term"] != "(Intercept)"]
    if len(slopes) != len(model.predictors):
        return None
    return [None if pd.isna(slope) else "POS" if slope > 0 else "NEG" for slope in slopes]
