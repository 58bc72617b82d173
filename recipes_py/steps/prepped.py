"""What is done for every step: selecting, checking, and joining its result to the other columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names, names_of, pick
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.schema import Schema, types_by_name
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import ArgumentError, InputError, listed, located
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.base import Context, FittedRows, FittedStep, Step


@frozen(eq=False)
class Table:
    """A frame on its way through a recipe. The schema, not the frame, has the columns' order."""

    frame: pd.DataFrame
    origins: Positions | None = None
    """Each row's position in the input, once a step has changed the rows."""

    @property
    def positions(self) -> Positions:
        return np.arange(len(self.frame)) if self.origins is None else self.origins

    def take(self, rows: Positions) -> Table:
        return Table(self.frame.take(rows), self.positions[rows])


@frozen(eq=False)
class PreppedStep:
    """A step, what it learned, and which columns it changes."""

    step: Step
    fitted: FittedStep | None = None
    """None when the step selected nothing."""
    writes: Names = ()
    adds: Names = ()
    drops: Names = ()

    @property
    def reads(self) -> Names:
        return () if self.fitted is None else self.fitted.columns + self.fitted.also_reads

    @property
    def changes_rows(self) -> bool:
        return isinstance(self.fitted, FittedRows)

    def apply(self, table: Table) -> Table:
        """Bake a table. What cannot be made, for want of a column it is made from, is left out."""
        if self.fitted is None or not self.reads:
            return table
        there = set(names_of(table.frame))
        reads = tuple([name for name in self.reads if name in there])
        takes_some = self.step.columnwise or self.fitted.copes_with_fewer_columns
        if len(reads) < len(self.reads) and not (takes_some and reads):
            return self._joined(table, None)
        x = pick(table.frame, reads)
        with located(self.step.name()):
            if isinstance(self.fitted, FittedRows):
                return table.take(self.fitted.rows(x))
            return self._joined(table, _baked(self.fitted, x))

    def tidy(self, **options: Any) -> pd.DataFrame:
        if self.fitted is None:
            return self.step.tidy(**options).iloc[:0]
        return self.fitted.tidy(**options)

    def _joined(self, table: Table, result: pd.DataFrame | None) -> Table:
        gone = {*self.writes, *self.drops}
        kept = [name for name in names_of(table.frame) if name not in gone]
        if result is None or not result.shape[1]:
            frame = pick(table.frame, kept)
        else:
            frame = pd.concat([pick(table.frame, kept), result], axis=1) if kept else result
        return evolve(table, frame=frame)


@frozen(eq=False)
class Training:
    """Training rows part of the way through a recipe, and the steps prepped so far."""

    table: Table
    schema: Schema
    known_levels: KnownLevels
    steps: tuple[PreppedStep, ...] = ()

    def advance(self, step: Step) -> Training:
        """Prep one more step, and bake the rows with it."""
        frame = self.table.frame
        with located(step.name()):
            fitted = self._prep(step)
            if fitted is None or not (fitted.columns or fitted.also_reads):
                return evolve(self, steps=(*self.steps, PreppedStep(step, fitted)))
            x = pick(frame, fitted.columns + fitted.also_reads)
            if isinstance(fitted, FittedRows):
                table = self.table.take(fitted.rows(x))
                if table.frame.shape[0] == 0:
                    raise InputError(f"no rows are left of the {len(frame):,} training rows.")
                return evolve(self, table=table, steps=(*self.steps, PreppedStep(step, fitted)))
            result = _baked(fitted, x)
            if not result.columns.is_unique:
                raise _clash(result.columns[result.columns.duplicated()].tolist())
            prepped, schema = record(step, fitted, types_by_name(result), self.schema)
        table = prepped._joined(self.table, result)
        return Training(table, schema, self.known_levels, (*self.steps, prepped))

    def _prep(self, step: Step) -> FittedStep | None:
        frame = self.table.frame
        names = step.terms.resolve(self.schema, frame)
        if not names:
            return None
        if wrong := self.schema.not_of_type(names, step.accepts):
            refuse_types([self.whole_column(name) for name in wrong], step.accepts)
        x = pick(frame, names)
        require_values(x, missing=step.takes_missing, infinite=step.takes_infinite, whole=frame)
        return step.prep(x, self.context)

    @property
    def context(self) -> Context:
        return Context(self.table.frame, self.schema, self.known_levels)

    def whole_column(self, name: Name) -> pd.Series[Any]:
        """A column, from the whole frame if no step has changed it, for a message about it."""
        return self.context.levels_for(name).column(name)


def record(
    step: Step, fitted: FittedStep, outputs: Mapping[Name, str], schema: Schema
) -> tuple[PreppedStep, Schema]:
    """Work out what a fitted step, whose results have these types, does to the columns."""
    writes: Mapping[Name, str] = {}
    adds: Mapping[Name, str] = {}
    if step.in_place:
        writes, drops = outputs, tuple([name for name in fitted.columns if name not in outputs])
        if len(writes) + len(drops) > len(fitted.columns):
            raise ArgumentError("its result has new columns, so it must declare in_place = False.")
    else:
        adds, drops = outputs, () if keeps_originals(step) else fitted.columns
        if taken := [name for name in adds if name in schema.columns and name not in drops]:
            raise _clash(taken)
    prepped = PreppedStep(step, fitted, tuple(writes), tuple(adds), drops)
    return prepped, schema.changed(drops, writes, adds, step.role)


def keeps_originals(step: Step) -> bool:
    return bool(getattr(step, "keep_original_cols", False))


def _baked(fitted: FittedStep, x: pd.DataFrame) -> pd.DataFrame:
    result = fitted.bake(x)
    # Rows pair up by position, never by label: labels may repeat.
    return result if result.index is x.index else result.set_axis(x.index)


def _clash(names: Sequence[Name]) -> InputError:
    return InputError(
        f"the name of a new column would clash with another column's: {listed(names)}. "
        "Rename one of the columns, or choose another prefix= where the step has one."
    )
