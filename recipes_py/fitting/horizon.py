"""Rows that lie beyond the last known outcome of their series, in a recipe that lags it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, pick
from recipes_py.columns.levels import Levels
from recipes_py.errors import collecting
from recipes_py.numerics.arrays import Mask
from recipes_py.recipes.fitted import FittedRecipe, bake_rows
from recipes_py.steps.core.prepped import PreppedStep, outcome_lags, sources
from recipes_py.steps.core.series import Panel, series_of


@frozen(eq=False)
class OutcomeLags:
    """How a model's predictors are made from the outcomes of other rows."""

    outcomes: Names
    by: Names
    """The input columns that name the series. No row reads an outcome of another."""
    steps: tuple[PreppedStep, ...]
    """The steps up to the last that reads an outcome in other rows."""
    results: Names
    """The columns that those steps make of the outcomes, and the model needs."""

    @classmethod
    def of(cls, recipe: FittedRecipe, predictors: Names) -> OutcomeLags | None:
        outcomes, active = (
            [n for n in recipe.inputs.outcomes if n in recipe.required],
            recipe.active,
        )
        if not (outcomes and (lags := outcome_lags(active, tuple(outcomes)))):
            return None
        steps, needed = active[: lags[-1] + 1], sources(active[lags[-1] + 1 :], predictors)
        results = [name for name in needed if not sources(steps, [name]).isdisjoint(outcomes)]
        by = [n for n in recipe.required if all(n in series_of(active[at].fitted) for at in lags)]
        return cls(tuple(outcomes), tuple(by), steps, tuple(results)) if results else None

    def unknown(self, frame: pd.DataFrame) -> tuple[Mask, Panel]:
        """Mark the rows that come after the last known outcome of their series."""
        panel = Panel.of(pick(frame, self.by))
        known = np.asarray(pick(frame, self.outcomes).notna().to_numpy().all(axis=1))
        so_far = np.append(0, np.cumsum(known[panel.order]))
        return so_far[panel.stops] == so_far[panel.places], panel

    def out_of_reach(self, rows: Batch, classes: Levels) -> Mask:
        """Mark the rows whose predictors would change if the unknown outcomes were known."""
        if not (unknown := self.unknown(rows.frame)[0]).any():
            return unknown
        given, found = self._results(rows), np.zeros(len(rows), dtype=bool)
        for end in (0, -1):
            frame = rows.frame.copy(deep=False)
            for name in self.outcomes:
                frame[name] = filled_in(frame[name], unknown, _an_end(frame[name], classes, end))
            other = self._results(rows.with_frame(frame))
            found |= ~((given == other) | (pd.isna(given) & pd.isna(other))).all(axis=1)
        return np.asarray(unknown & (found | (self.unstarted(rows) & pd.isna(given).any(axis=1))))

    def unstarted(self, rows: Batch) -> Mask:
        """Mark the rows of each series that has no known outcome to start from."""
        unknown, panel = self.unknown(rows.frame)
        return np.asarray(unknown[panel.order[panel.starts]])

    def _results(self, rows: Batch) -> Any:
        with collecting(foreign=True):
            baked = bake_rows(self.steps, rows)
        there = [name for name in self.results if name in baked.names]
        table = baked.columns(there).reset_index(drop=True).reindex(baked.rows_of(rows.ids))
        numeric = all(isinstance(each, np.dtype) and each.kind == "f" for each in table.dtypes)
        return table.to_numpy() if numeric else table.to_numpy(dtype=object, na_value=np.nan)


def filled_in(column: pd.Series[Any], rows: Any, values: Any) -> pd.Series[Any]:
    """Return a column with new values in some rows, in a type that can hold them."""
    numeric = np.asarray(values).dtype.kind == "f"
    cells = column.to_numpy(float if numeric else object, copy=True, na_value=np.nan)
    cells[rows] = values
    filled = pd.Series(cells, index=column.index, dtype=cells.dtype)
    return filled.astype(column.dtype) if isinstance(column.dtype, pd.CategoricalDtype) else filled


def _an_end(column: pd.Series[Any], classes: Levels, end: int) -> Any:
    """Return the first or last class, or the least or greatest value, which any step accepts."""
    if classes and not pd.api.types.is_float_dtype(column):
        return classes[end]
    known = np.sort(column.dropna().to_numpy(float))
    return known[end] if len(known) else float(-end)
