"""A recipe that has learned its steps, and bakes new data with them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, as_frame, names_of, pick, require_columns, snapshot
from recipes_py.columns.schema import DATED, NUMERIC, Schema, types_of
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.columns.value_checks import refuse_types, warn_of_gaps
from recipes_py.errors import (
    MissingResultWarning,
    collecting,
    counted,
    issue,
    located,
)
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes import describe
from recipes_py.recipes.lineage import sources
from recipes_py.steps.prepped import PreppedStep, Table

T = TypeVar("T")


@frozen(eq=False, repr=False)
class PreppedRecipe:
    """What `Recipe.prep()` returns."""

    inputs: Schema
    schema: Schema
    steps: tuple[PreppedStep, ...]
    _training: pd.DataFrame

    def bake(self, new_data: pd.DataFrame | None = None, *terms: Term) -> pd.DataFrame:
        """Apply the steps to new data, keeping its index; without any, give the training rows.

        New data needs only the columns that the predictors are made from: outcomes and ids come
        through if they are there. `terms` choose among the resulting columns.
        """
        if new_data is None:
            baked = self._training
        else:
            baked = self.process(new_data, self.inputs.names, self._in_order)
        if terms:
            there = Schema({n: c for n, c in self.schema.columns.items() if n in baked.columns})
            baked = pick(baked, as_terms(terms).resolve(there, baked))
        return snapshot(baked)

    def summary(self) -> pd.DataFrame:
        """A row for each resulting column and role: `variable`, `type`, `role` and `source`."""
        return self.schema.table()

    def tidy(
        self, number: int | None = None, id: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """A row for each step or, given its `number` (from 1) or `id`, what one step learned."""
        steps = [prepped.step for prepped in self.steps]
        if number is None and id is None and not options:
            return describe.tidy_steps(steps, trained=True)
        prepped = self.steps[describe.step_position(steps, number, id)]
        return describe.tidy_step(prepped.step, prepped, options)

    @cached_property
    def required(self) -> Names:
        """The columns that new data must have."""
        active = [step for step in self.steps if not step.step.skip]
        needed = sources(active, self.schema.predictors)
        for position, step in enumerate(active):
            if step.guards_rows:
                needed |= sources(active[:position], step.reads).difference(self.inputs.outcomes)
        return tuple([name for name in self.inputs.names if name in needed])

    def process(
        self, new_data: object, wanted: Names, finish: Callable[[Table], tuple[T, Positions]]
    ) -> T:
        """Bake those of the `wanted` columns that new data has, and `finish` the table.

        `finish` also says which input rows were left with missing results. Their causes, from
        all the steps, are given in one warning.
        """
        frame = as_frame(new_data, "new_data")
        require_columns(frame, self.required, "The new data")
        frame = self.known_columns(frame, wanted)
        with collecting() as warnings:
            result, gaps = finish(bake_table(self.steps, Table(frame)))
        causes = []
        for warning in warnings:
            if len(gaps) and isinstance(warning, MissingResultWarning):
                causes.append(str(warning))
            else:
                issue(warning)
        if len(gaps):
            warn_of_gaps(pick(frame, self.required).take(gaps), causes)
        return result

    def _in_order(self, table: Table) -> tuple[pd.DataFrame, Positions]:
        there = set(names_of(table.frame))
        baked = pick(table.frame, [name for name in self._column_order if name in there])
        predictors = pick(baked, [name for name in self.schema.predictors if name in there])
        return baked, table.positions[predictors.isna().to_numpy().any(axis=1)]

    @cached_property
    def _column_order(self) -> Names:
        """The columns of baked new data, in which a skipped step adds and removes nothing."""
        names = self.inputs.names
        for step in self.steps:
            names = names if step.step.skip else step.order_after(names)
        return names

    def known_columns(self, frame: pd.DataFrame, wanted: Names) -> pd.DataFrame:
        """Those of the `wanted` inputs that a frame has, checked against their training types."""
        there = set(names_of(frame))
        frame = pick(frame, [name for name in wanted if name in there])
        trained = self.inputs.columns
        found = zip(names_of(frame), types_of(frame), strict=True)
        changed = [(name, type) for name, type in found if type != trained[name].type]
        for kind in (NUMERIC, DATED):
            wrong = [
                frame[name]
                for name, type in changed
                if trained[name].type in kind - {"logical"}
                and type not in kind
                and (trained[name].roles == ("outcome",) or name in self.required)
                and frame[name].notna().any()
            ]
            if wrong:
                with located("new_data"):
                    refuse_types(wrong, kind, "They had that type in the training data.")
        return frame

    def __repr__(self) -> str:
        title = f"Recipe, prepped on {counted(len(self._training), 'row')}"
        steps = [describe.prepped_step_text(step) for step in self.steps]
        return describe.recipe_text(title, self.inputs, steps)


def bake_table(steps: tuple[PreppedStep, ...], table: Table) -> Table:
    """New rows after those of the steps that are not skipped."""
    for step in steps:
        if not step.step.skip:
            table = step.apply(table)
    return table
