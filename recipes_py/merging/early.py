"""A row-wise step that is run once for all folds, ahead of its place in the recipe."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names, names_of, pick
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import Terms
from recipes_py.errors import RecipesError, collecting
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import argument_values
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.storage.fingerprints import holds_own_code


@frozen(eq=False)
class EarlyStep:
    """A row-wise step that was run early, on columns that the steps before it do not change."""

    before: Training
    prepped: PreppedStep
    results: pd.DataFrame

    def reads_alike_in(self, schema: Schema) -> bool:
        """Say whether the step would select the same columns in `schema`, with the same types."""
        done, then, now = self.prepped, self.before.schema, schema.columns
        if any(n not in now or now[n].type != then.columns[n].type for n in done.reads):
            return False
        # A function of the whole frame takes every predictor, so it would take the new ones too.
        if now.keys() - then.columns.keys() and {*done.reads, *done.writes} >= {*then.predictors}:
            return False
        return self._choices(schema) == self._choices(then)

    def _choices(self, schema: Schema) -> list[Names]:
        step, context = self.prepped.step, evolve(self.before.context, schema=schema)
        others = [v for n, v in argument_values(step).items() if n != "terms"]
        with collecting():
            return [
                step.select(context),
                *(v.resolve(schema) for v in others if isinstance(v, Terms)),
            ]

    @cached_property
    def sources(self) -> dict[Name, Names]:
        """The columns that each of the step's results is made from."""
        fitted, names = self.prepped.fitted, names_of(self.results)
        if fitted is None or self.prepped.step.columnwise:
            return {name: (name,) for name in names}
        return {name: fitted.sources({name}) for name in names}

    def keeps_missing(self, name: Name) -> bool:
        """Say whether a result is a number made from one column, and missing where that is."""
        (source, *others), result = self.sources[name], self.results[name]
        missing = self.before.batch.column(source).isna().to_numpy()
        return not others and result.dtype == float and np.array_equal(result.isna(), missing)

    def results_for(self, values: Mapping[Name, Floats]) -> pd.DataFrame | None:
        """Bake a few rows that have the given values. Return None if the step warns or fails."""
        frame, fitted = self.before.batch.plain, self.prepped.fitted
        assert fitted is not None
        rows = pick(frame, self.prepped.reads).take(np.zeros(len(next(iter(values.values()))), int))
        for name, column in values.items():
            rows[name] = column
        with suppress(*refusals(self.prepped.step)), collecting(foreign=True) as warnings:
            results = fitted.bake(rows.reset_index(drop=True))
            return None if warnings else results
        return None


def refusals(step: Step) -> tuple[type[Exception], ...]:
    """Return the errors by which a step says that it cannot take some rows.

    The package's steps raise its own errors, so any other is a fault that must not be hidden. The
    user's code may refuse a value in any way that it likes.
    """
    return (Exception,) if holds_own_code(step) else (RecipesError,)
