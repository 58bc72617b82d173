"""What is done for every step: selecting, checking, and joining its result to the other columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names, names_of, pick
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.schema import Schema, types_by_name
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import InputError, listed, located
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.base import Context, FittedCheck, FittedRows, FittedStep, Step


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
    def saved_as(self) -> str:
        return f"{self.step.name()} (id {self.step.id!r})"

    @property
    def reads(self) -> Names:
        return () if self.fitted is None else self.fitted.columns + self.fitted.also_reads

    @property
    def changes_rows(self) -> bool:
        return isinstance(self.fitted, FittedRows)

    @property
    def guards_rows(self) -> bool:
        """Whether it must be run though no column comes of it."""
        return isinstance(self.fitted, FittedRows | FittedCheck)

    @property
    def idle(self) -> bool:
        return self.fitted is None or (not self.reads and self.step.positional == "terms")

    def apply(self, table: Table) -> Table:
        """Bake a table. What cannot be made, for want of a column it is made from, is left out."""
        fitted = self.fitted
        if fitted is None or self.idle:
            return table
        there = set(names_of(table.frame))
        reads = tuple([name for name in self.reads if name in there])
        if len(reads) < len(self.reads):
            usable = self.step.columnwise and reads
            if not (usable or fitted.copes_with_fewer_columns):
                return self._joined(table, None)
        x = pick(table.frame, reads)
        with located(self.step.name()):
            if isinstance(fitted, FittedRows):
                table = table.take(fitted.rows(x))
                if not fitted.rewrites:
                    return table
                x = pick(table.frame, reads)
            result = fitted.bake(x)
        return table if isinstance(fitted, FittedCheck) else self._joined(table, result)

    def order_after(self, names: Iterable[Name]) -> Names:
        """The order of the columns after this step, given that before it."""
        renames, gone = self.fitted.renames if self.fitted else {}, set(self.drops)
        kept = [renames.get(name, name) for name in names if name in renames or name not in gone]
        return tuple(dict.fromkeys([*self.adds, *kept] if self.step.leads else [*kept, *self.adds]))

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
            if result.index is not table.frame.index:
                # Rows pair up by position, never by label: labels may repeat.
                result = result.set_axis(table.frame.index)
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
        table, frame, context = self.table, self.table.frame, self.context
        with located(step.name()):
            x = self._selected(step, context)
            prepped = PreppedStep(step, None if x is None else step.prep(x, context))
            fitted, after = prepped.fitted, evolve(self, steps=(*self.steps, prepped))
            if x is None or fitted is None or prepped.idle:
                return after
            x = x if prepped.reads == names_of(x) else pick(frame, prepped.reads)
            if isinstance(fitted, FittedCheck):
                fitted.check(x)
                return after
            if isinstance(fitted, FittedRows):
                if not len(rows := fitted.rows(x)):
                    raise InputError(f"no rows are left of the {len(frame):,} training rows.")
                table = table.take(rows)
                if not fitted.rewrites:
                    return evolve(after, table=table)
                x = pick(table.frame, prepped.reads)
            result = step.bake_training(fitted, x, context)
            if not result.columns.is_unique:
                raise _clash(result.columns[result.columns.duplicated()].tolist())
            prepped, schema = record(step, fitted, types_by_name(result), self.schema)
        known_levels = self.known_levels.renamed(fitted.renames)
        return Training(
            prepped._joined(table, result), schema, known_levels, (*self.steps, prepped)
        )

    def _selected(self, step: Step, context: Context) -> pd.DataFrame | None:
        names = step.select(context)
        if not names and step.positional == "terms":
            return None
        if wrong := self.schema.not_of_type(names, step.accepts):
            refuse_types([self.whole_column(name) for name in wrong], step.accepts)
        x = pick(context.frame, names)
        missing, infinite = step.takes_missing, step.takes_infinite
        require_values(x, missing=missing, infinite=infinite, whole=context.frame)
        return x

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
    adds: Mapping[Name, str] = outputs
    drops = () if keeps_originals(step) else fitted.columns
    if step.in_place:
        writes, adds = outputs, {}
        if not outputs.keys() <= schema.columns.keys():
            writes = {name: type for name, type in outputs.items() if name in schema.columns}
            adds = {name: type for name, type in outputs.items() if name not in writes}
        drops = tuple([name for name in fitted.columns if name not in outputs])
    elif taken := [name for name in adds if name in schema.columns and name not in drops]:
        raise _clash(taken)
    prepped = PreppedStep(step, fitted, tuple(writes), tuple(adds), drops)
    if fitted.renames:
        return prepped, schema.renamed(fitted.renames)
    after = schema.changed(drops, writes, adds, step.role)
    if step.leads:
        after = Schema({name: after.columns[name] for name in prepped.order_after(schema.names)})
    return prepped, after


def keeps_originals(step: Step) -> bool:
    return bool(getattr(step, "keep_original_cols", False))


def _clash(names: Sequence[Name]) -> InputError:
    return InputError(
        f"the name of a new column would clash with another column's: {listed(names)}. "
        "Rename one of the columns, or choose another prefix= where the step has one."
    )
