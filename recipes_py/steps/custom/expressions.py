"""Functions of the frame, as `step_mutate` and its like take them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.equality import same
from recipes_py.columns.frames import Names, names_of, pick, snapshot, with_nan_as_missing
from recipes_py.columns.schema import Schema
from recipes_py.columns.tokens import with_token_lists
from recipes_py.errors import InputError, collecting, counted
from recipes_py.steps.core.step import Context, Reach, Step
from recipes_py.steps.custom.arithmetic import without_overflow
from recipes_py.steps.custom.probing import (
    attempt,
    reach_of,
    reads_own_row,
    undeclared,
    with_missing,
)
from recipes_py.steps.custom.reading import mentioned, named_columns


@frozen(eq=False)
class Expression:
    """A user's function of the frame, or a constant, and what it reads."""

    function: Any
    reads: Names
    """The columns that it is shown, in the frame's order."""
    optional: Names = ()
    """Those of them that it can do without."""
    reach: Reach = "own"
    lagged: Names = ()
    """Those of them that it reads only in earlier rows."""
    widens: bool = True
    """Whether its numbers are kept from overflowing."""

    @classmethod
    def traced(
        cls, function: Any, frame: pd.DataFrame, schema: Schema, *, chooses_rows: bool = False
    ) -> tuple[Expression, pd.Series[Any]]:
        """A function with the columns that it could read, and its result for the training rows.

        One that only names columns needs those. Any other needs every predictor, and each other
        column that it mentions or is moved by. An outcome that it does not need is kept from it,
        so that it cannot reach a predictor, unless all that the function does is to choose rows.
        """
        whole = cls(function, names_of(frame))
        named = named_columns(function, whole.reads) if callable(function) else ()
        if named is not None:
            plain = cls(function, named)
            if (result := attempt(plain.evaluate, frame)) is not None:
                return plain, result
        with collecting(foreign=True):
            result = whole.evaluate(frame)
        spare = whole._spare(frame, result, schema)
        if chooses_rows:
            return evolve(whole, optional=spare), result
        return whole._without(spare), result

    def with_reach(self, frame: pd.DataFrame, result: pd.Series[Any], schema: Schema) -> Expression:
        """The same, knowing which rows it reads."""
        if not callable(self.function):
            return self
        x = pick(frame, self.reads)
        if (reach := reach_of(self.evaluate, x, result)) != "earlier":
            return evolve(self, reach=reach)
        # Only what may hold the outcome is worth the trials.
        plain = {name for name in schema.predictors if schema.columns[name].raw}
        suspects = [name for name in self.reads if name not in plain]
        lagged = [name for name in suspects if not reads_own_row(self.evaluate, x, result, name)]
        return evolve(self, reach=reach, lagged=tuple(lagged))

    def can_run_on(self, frame: pd.DataFrame) -> bool:
        return all(name in frame.columns or name in self.optional for name in self.reads)

    def evaluate(self, frame: pd.DataFrame) -> pd.Series[Any]:
        """One value for each row. The function gets a copy, so it cannot change the data."""
        x = with_token_lists(pick(frame, [name for name in self.reads if name in frame.columns]))
        return without_overflow(self._called, x) if self.widens else self._called(x)

    def of_column(self, column: pd.Series[Any]) -> pd.Series[Any]:
        """Evaluate an `OfColumn`. Doubles need none of the care that costs a frame."""
        if column.dtype != np.float64:
            return self.evaluate(column.to_frame())
        return _on_rows(self.function.function(column.copy()), column.index)

    def _called(self, x: pd.DataFrame) -> pd.Series[Any]:
        value = self.function(snapshot(x)) if callable(self.function) else self.function
        return _on_rows(value, x.index)

    def _without(self, names: Iterable[Any]) -> Expression:
        hidden = set(names)
        return evolve(self, reads=tuple([name for name in self.reads if name not in hidden]))

    def _spare(self, frame: pd.DataFrame, result: pd.Series[Any], schema: Schema) -> Names:
        """The columns, other than predictors, that make no difference to it."""
        needed = {*mentioned(self.function), *schema.predictors}
        others = [name for name in schema.names if name not in needed]
        if not others:
            return ()
        # What draws random numbers never agrees with itself, and can only be seen to run.
        random = not same(attempt(self.evaluate, frame), result)
        spare: Names = ()
        for name in others:
            trials = [(frame, result)]
            if name not in schema.outcomes:
                incomplete = with_missing(frame.iloc[:20], [name])[0]
                trials.append((incomplete, attempt(self._without(spare).evaluate, incomplete)))
            fewer = self._without([*spare, name])
            found = [(attempt(fewer.evaluate, x), full) for x, full in trials if full is not None]
            if all(part is not None if random else same(part, full) for part, full in found):
                spare += (name,)
        return spare


def frame_for(functions: Iterable[Any], context: Context, made: Names = ()) -> pd.DataFrame:
    """Return the training columns, without the sparse ones that no function can read."""
    rows, names = context.batch, context.schema.names
    if rows.sparse is not None:
        found = [named_columns(each, names + made) for each in functions if callable(each)]
        if None not in found:
            shown = set(names_of(rows.plain)).union(*filter(None, found))
            names = tuple([name for name in names if name in shown])
    return with_token_lists(rows.gathered().columns(names))


def widest_reach(expressions: Iterable[Expression]) -> Reach:
    reaches = {each.reach for each in expressions}
    return "batch" if "batch" in reaches else "earlier" if "earlier" in reaches else "own"


def _on_rows(value: Any, index: pd.Index[Any]) -> pd.Series[Any]:
    """Return what a function gave as a column on these rows."""
    column = _as_column(value, index)
    if isinstance(column.dtype, np.dtype):
        return column
    return with_nan_as_missing(column.to_frame()).iloc[:, 0]


def _as_column(value: Any, index: pd.Index[Any]) -> pd.Series[Any]:
    if isinstance(value, pd.Series):
        if value.index.equals(index):
            return value
        if len(value) == len(index) and index.is_unique and value.index.isin(index).all():
            return value.reindex(index)
        value = value.array
    if np.ndim(value) and np.shape(value) != (len(index),):
        raise InputError(
            f"a function must give one value for each of {counted(len(index), 'row')}, and "
            f"gave the shape {np.shape(value)}."
        )
    return pd.Series(value, index=index)


class ExpressionStep(Step):
    """A step that runs users' functions, which may read other rows only if it says so."""

    __slots__ = ()
    across_rows: bool

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return not self.across_rows

    @property
    def reach(self) -> Reach:
        return "batch" if self.across_rows else "own"

    def _require_declared(self, expression: Expression, what: str) -> None:
        if expression.reach != "own" and not self.across_rows:
            raise undeclared(what, expression.reach)
