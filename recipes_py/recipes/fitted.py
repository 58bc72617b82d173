"""What a `PreppedRecipe` holds, and how new rows go through it. This is what a file saves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names, names_of, pick, require_columns
from recipes_py.columns.levels import Levels
from recipes_py.columns.relations import Relations, new_times
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC, Schema, types_of
from recipes_py.columns.spellings import Spellings, respelled, spellings_of
from recipes_py.columns.value_checks import (
    columns_where,
    infinite_cells,
    missing_causes,
    refuse_types,
)
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import ArgumentError, InputError, collecting, counted, located
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.numerics.sparse.matrix import dense, flagged, not_finite
from recipes_py.plots.sections import Section
from recipes_py.recipes import describe
from recipes_py.sources.base import DataSource
from recipes_py.steps.core.prepped import PreppedStep, hidden_from, sources
from recipes_py.steps.core.series import FittedSeries, Panel
from recipes_py.steps.core.step import FittedCheck
from recipes_py.storage.objects import not_saved

_ROWS_FOR_ZERO_ONE = 32
"""So few rows can make a column look like 0 and 1, but that only makes its SQL a little longer."""


@frozen(kw_only=True, eq=False, repr=False)
class FittedRecipe:
    inputs: Schema
    schema: Schema
    steps: tuple[PreppedStep, ...]
    rows: int
    """The number of training rows that came out."""
    blank: Names
    """The inputs that had no value in training, and so no type that new data must keep."""
    case_weights: CaseWeights | None
    time: Name | None = None
    """The column that put the training rows in order. New rows that have it are checked by it."""
    untrained_levels: Mapping[int, Mapping[Name, Levels]]
    """By a step's position, the levels that it codes though no training row had them."""
    spellings: Mapping[Name, Spellings] = field(factory=dict)
    """For each needed text column, how it spells the values that a file could read as numbers."""
    zero_one: Names | None = None
    """The needed numeric inputs whose first rows had only 0 and 1. It is None in older files."""
    _training: Batch | None = not_saved()
    library: str | None = not_saved()
    """The library that the training frame came from, or None for pandas."""
    source: DataSource | None = not_saved(default=None)
    """What the training rows can be baked from again, if they are not in memory."""

    def with_spellings(self, rows: Batch) -> FittedRecipe:
        """Add what the recipe needs to recognise columns that come back in another type."""
        columns = self.inputs.columns
        texts = [name for name in self.required if columns[name].type in NOMINAL - NUMERIC]
        found = {name: spellings_of(rows.column(name)) for name in texts}
        spellings = {name: each for name, each in found.items() if each is not None}
        counts = [name for name in self.required if columns[name].type in ("double", "integer")]
        first = dense(
            rows.take(np.arange(min(len(rows), _ROWS_FOR_ZERO_ONE))).numbers(tuple(counts))
        )
        flags = ((first == 0) | (first == 1) | np.isnan(first)).all(axis=0)
        return evolve(self, spellings=spellings, zero_one=tuple(compress(counts, flags)))

    def without_rows(self) -> FittedRecipe:
        return evolve(self, training=None, source=None)

    def for_partitions(self) -> FittedRecipe:
        """Return the recipe without its rows, if it can bake each partition of a frame alone."""
        for each in self.active:
            if each.reach != "own" or (each.changes_rows and not each.step.row_wise):
                raise InputError(
                    f"{each.step.name()} reads other rows, which may be in another partition of "
                    "the frame. Make its columns in the frame itself, or .compute() the rows first."
                )
        return self.without_rows()

    @property
    def training(self) -> Batch:
        """The baked training rows."""
        if self.source is not None:
            raise ArgumentError("The training rows are not in memory. Pass some rows that are.")
        if self._training is None:
            raise ArgumentError(
                "A saved recipe holds no training rows, nor does one prepped with retain=False. "
                "Pass the rows to use."
            )
        return self._training

    @cached_property
    def active(self) -> tuple[PreppedStep, ...]:
        """The steps that new data goes through."""
        return tuple([each for each in self.steps if not each.step.skip])

    @cached_property
    def required(self) -> Names:
        """The columns that new data must have."""
        needed = sources(self.active, self.schema.predictors)
        for position, step in enumerate(self.active):
            if step.guards_rows:
                read = sources(self.active[:position], step.reads)
                needed |= read.difference(self.inputs.outcomes)
        return tuple([name for name in self.inputs.names if name in needed])

    @cached_property
    def series_steps(self) -> tuple[FittedSeries, ...]:
        """What the lags, windows and rolling imputations have learned."""
        fitted = [step.fitted for step in self.active if step.reads_neighbours]
        return tuple([each for each in fitted if isinstance(each, FittedSeries)])

    def too_early(self, frame: pd.DataFrame) -> Mask:
        """Mark the rows that have fewer earlier rows in their series than some step reads."""
        early = np.zeros(len(frame), dtype=bool)
        for step in self.series_steps:
            if set(step.by) <= set(frame.columns):
                early |= Panel.of(pick(frame, step.by)).ages < step.lookback
        return early

    @cached_property
    def column_order(self) -> Names:
        """The columns of baked new data, in which a skipped step adds and removes nothing."""
        names = self.inputs.names
        for step in self.active:
            names = step.order_after(names)
        return names

    def new_rows(self, frame: pd.DataFrame, wanted: Names, what: str = "The new data") -> Batch:
        """Return those of the `wanted` inputs that a frame has, in their training types."""
        require_columns(frame, self.required, what)
        time = new_times(frame, self.time)
        return Batch.of_input(self.known_columns(frame, wanted), None, Relations(time=time))

    def known_columns(self, frame: pd.DataFrame, wanted: Names) -> pd.DataFrame:
        there = set(names_of(frame))
        frame = pick(frame, [name for name in wanted if name in there])
        trained = self.inputs.columns
        found = zip(names_of(frame), types_of(frame), strict=True)
        changed = [(name, type) for name, type in found if type != trained[name].type]
        with located("new_data"):
            for kind in (NUMERIC, DATED):
                wrong = [
                    frame[name]
                    for name, type in changed
                    if trained[name].type in kind - {"logical"}
                    and type not in kind
                    and (trained[name].roles == ("outcome",) or name in self.required)
                    and name not in self.blank
                    and frame[name].notna().any()
                ]
                if wrong:
                    refuse_types(wrong, kind, "They had that type in the training data.")
            if misread := [n for n, type in changed if type in NUMERIC and n in self.spellings]:
                frame = frame.copy(deep=False)
                for name in misread:
                    frame[name] = respelled(frame[name], self.spellings[name])
        return frame

    def stages(self, batch: Batch, *, checked: bool = True) -> Iterator[tuple[int, Batch]]:
        """Yield new rows as each unskipped step gets them, with its position; then the result."""
        for position, step in enumerate(self.steps):
            if not step.step.skip:
                yield position, batch
                if checked or not isinstance(step.fitted, FittedCheck):
                    batch = step.apply(batch)
        yield len(self.steps), batch

    def missing_causes(self, rows: Batch, missing: Positions, results: Names) -> list[str]:
        """Describe which values, in the rows at `missing`, left some `results` missing."""
        own = rows.take(missing)
        with collecting():
            alone = all(step.reach == "own" for step in self.active)
            incomplete = [
                _incomplete(each) for _, each in self.stages(own if alone else rows, checked=False)
            ]
        blamed = incomplete.pop().intersection(results)
        for step in reversed(self.active):
            blamed = sources([step], blamed) & incomplete.pop()
        names = [name for name in rows.names if name in blamed]
        if not alone:
            own = rows.take(np.arange(missing.max() + 1))
        filled = {name for step in self.active if step.step.fills for name in step.writes}
        return missing_causes(own.columns(names), fillable=set(names) - filled)

    def section(self) -> Section:
        title = f"Recipe, prepped on {counted(self.rows, 'row')}"
        rows = [(each.step.code(), describe.effects(each)) for each in self.steps]
        return describe.recipe_section(
            title, self.inputs, self.case_weights, ("Step", "Effect"), rows
        )


def bake_rows(steps: tuple[PreppedStep, ...], batch: Batch) -> Batch:
    """Bake new rows through the steps that are not skipped."""
    for at, step in enumerate(steps):
        if not step.step.skip:
            batch = step.apply(hidden_from(steps[: at + 1], batch))
    return batch


def _incomplete(rows: Batch) -> set[Name]:
    """Return the columns that have a missing or infinite value."""
    frame, sparse = rows.plain, rows.sparse
    found = {*columns_where(frame.isna().to_numpy(), names_of(frame))}
    if sparse is not None:
        sets = flagged(sparse.values, not_finite)[1]
        found.update(sparse.names[at] for each in sets for at in each.tolist())
    return found.union(columns_where(*infinite_cells(frame)))
