"""Partial dependence: the mean prediction as one original column is set to each of some values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.arguments import whole
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import Name, column_of, snapshot
from recipes_py.columns.levels import levels_of
from recipes_py.columns.schema import NOMINAL
from recipes_py.errors import ArgumentError, InputError, collecting, listed
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.plots.dependence import dependence_plot
from recipes_py.verbs import verb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PartialDependence(pd.DataFrame):
    """What `partial_dependence()` returns: a pandas frame that also has `autoplot()`."""

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    @verb
    def autoplot(self, *, ax: Axes | None = None) -> Figure:
        """Plot the mean prediction against the column, for each class or outcome."""
        return dependence_plot(self, ax)


def partial_dependence(
    fit: Pipeline, name: Name, frame: pd.DataFrame, grid: int | Sequence[Any]
) -> PartialDependence:
    recipe, model, frame = fit.recipe, fit.model, without_empty_rows(frame)
    column = column_of(frame, name, "column")
    if not model.outcomes:
        raise ArgumentError(f"{model.model} predicts no outcome. Use extract_centroids().")
    if name not in recipe.required:
        raise ArgumentError(
            f"No outcome is predicted from {name!r}, only from {listed(recipe.required)}."
        )
    if any(name in step.by for step in recipe.series_steps):
        raise ArgumentError(
            f"{name!r} names the series of a lag or a window, so it cannot have one value in "
            "every row. Average the predictions of each series instead."
        )
    # The rows stay in order, though they may all be given one time.
    fit = evolve(fit, recipe=evolve(recipe, time=None)) if name == recipe.time else fit
    values: Any = grid
    if not pd.api.types.is_list_like(grid):
        count, known = whole(2)("grid", grid), column.dropna()
        if recipe.inputs.columns[name].type in NOMINAL:
            values = [level for level in levels_of(column) if (known == level).any()]
        elif len(values := np.unique(known)) > count:
            # Values that occur, so that whole numbers stay whole and outliers stretch nothing.
            places = np.linspace(0.025, 0.975, count) * (len(known) - 1)
            values = known.sort_values().take(places.round().astype(int)).unique()
    type, each = "prob" if model.classes else "numeric", []
    for value in values:
        changed = snapshot(frame)
        same = isinstance(column.dtype, pd.CategoricalDtype) and value in column.dtype.categories
        changed[name] = (
            pd.Series([value], dtype=column.dtype if same else None).repeat(len(frame)).array
        )
        with collecting():
            each.append(fit.predict(changed, type).reshape(len(frame), -1))
    # Every value is judged on the same rows.
    scored: Any = np.isfinite(each).all(axis=2)
    rows = scored[scored.any(axis=1)].all(axis=0) if each else scored
    if not (scored.any() and rows.any()):
        raise InputError("No row has a prediction; predict() says why.")
    weights = recipe.case_weights
    counts = weights and weights.kind == "frequency" and weights.name in frame.columns
    w = weights.read(frame).values[rows] if weights and counts else None
    means = np.average(np.array(each)[:, rows], axis=1, weights=w)
    table = model.prediction_frame(means, type, pd.RangeIndex(len(means)))
    table.insert(0, name, pd.Series(list(values)))
    return PartialDependence(table)
