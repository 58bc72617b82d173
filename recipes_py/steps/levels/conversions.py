"""Steps that turn numbers or text into categories, and categories into text."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, must_be, optional
from recipes_py.columns.frames import Name, names_of, numbers
from recipes_py.columns.levels import MISSING, UNKNOWN, Levels, categorical, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC, type_of
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Mask
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import FittedByColumn, Recoding
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.levels.categories import (
    distinct_levels,
)


@frozen(kw_only=True, eq=False)
class FittedBin2factor(FittedByColumn):
    levels: Levels
    ref_first: bool

    def bake_column(self, name: Name, column: pd.Series[Any]) -> pd.Categorical:
        values = numbers(column)
        missing = np.isnan(values)
        if (odd := ~missing & (values != 0) & (values != 1)).any():
            warn(
                f"{name!r} has values other than 0 and 1 ({listed(np.unique(values[odd]), 3)}), "
                f"which become {self.levels[1]!r}; step_num2factor() takes more levels.",
                topic=f"values other than 0 and 1 in {name!r}",
            )
        codes = np.where(missing, MISSING, (values == 1) != self.ref_first)
        return categorical(codes, self.levels if self.ref_first else self.levels[::-1])


@frozen(kw_only=True)
class StepBin2factor(Step):
    """Make categories of 0/1 or boolean columns: 1 gets the first of `levels`, and 0 the second.

    The level for 1 comes first, as the reference, unless `ref_first` is False.
    """

    levels: Levels = arg(distinct_levels, ("yes", "no"), hint="Sequence[Hashable]")
    ref_first: bool = arg(flag, True)

    accepts = NUMERIC
    columnwise = True
    row_wise = True

    def __attrs_post_init__(self) -> None:
        if len(self.levels) != 2:
            raise must_be("levels", "two levels, for 1 and for 0", self.levels)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedBin2factor:
        return FittedBin2factor(columns=names_of(x), levels=self.levels, ref_first=self.ref_first)


@frozen(kw_only=True, eq=False)
class FittedNum2factor(FittedByColumn):
    levels: Levels
    ordered: bool
    transform: Callable[[pd.Series[Any]], Any] | None
    categories: dict[Name, Levels]
    """Where `transform` gives categories, those of the training rows, as text."""

    def bake_column(self, name: Name, column: pd.Series[Any]) -> pd.Categorical:
        values = _transformed(self.transform, column)
        if name in self.categories:
            codes = level_codes(values, self.categories[name])
            ranks = np.where(codes < 0, np.nan, codes + 1)
        else:
            ranks = np.trunc(numbers(values))
        valid = (ranks >= 1) & (ranks <= len(self.levels))
        cause = f"do not give a number from 1 to {len(self.levels)}; transform= would help"
        _warn_of_lost(column, ~valid, cause)
        codes = np.where(valid, ranks - 1, MISSING).astype(np.intp)
        return categorical(codes, self.levels, ordered=self.ordered)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(ordered=self.ordered)


@frozen(kw_only=True)
class StepNum2factor(Step):
    """Make categories of numeric codes: 1 gets the first of `levels`, 2 the second, and so on.

    `transform` first turns a column, as a Series of floats, into such codes, as in
    `transform=lambda s: s + 1` for codes from 0. If it returns categories, their order in the
    training rows gives the codes. Fractions are cut off, and other numbers become missing.
    """

    transform: Callable[[pd.Series[Any]], Any] | None = arg(optional(function), None)
    levels: Levels = arg(distinct_levels, hint="Sequence[Hashable]")
    ordered: bool = arg(flag, False)

    accepts = NUMERIC
    columnwise = True
    tidy_columns = ("ordered",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNum2factor:
        categories = {}
        for name in names_of(x) if self.transform else ():
            values = _transformed(self.transform, x[name])
            if isinstance(values.dtype, pd.CategoricalDtype):
                categories[name] = tuple(values.dtype.categories.tolist())
        return FittedNum2factor(
            columns=names_of(x),
            levels=self.levels,
            ordered=self.ordered,
            transform=self.transform,
            categories=categories,
        )


def _transformed(transform: Callable[..., Any] | None, column: pd.Series[Any]) -> pd.Series[Any]:
    if transform is None:
        return column
    given = transform(pd.Series(numbers(column), name=column.name, copy=True))
    values = pd.Series(given)
    if np.shape(given) == column.shape:
        if isinstance(values.dtype, pd.CategoricalDtype):
            return values.cat.rename_categories([str(each) for each in values.dtype.categories])
        if type_of(values) in NUMERIC:
            return values
    raise InputError(f"`transform` must give a number or category for each row of {column.name!r}.")


@frozen(kw_only=True, eq=False)
class FittedString2factor(FittedByColumn):
    levels: dict[Name, Levels]
    ordered: dict[Name, bool]
    closed: dict[Name, bool]
    """Whether the user listed a column's levels, so that no other value may pass."""

    def bake_column(self, name: Name, column: pd.Series[Any]) -> pd.Categorical:
        levels, ordered = self.levels[name], self.ordered[name]
        if not self.closed[name]:
            return Recoding(levels, ordered).apply(column)
        codes = level_codes(column, levels)
        _warn_of_lost(column, codes == UNKNOWN, "are not among levels=")
        return categorical(np.maximum(codes, MISSING), levels, ordered=ordered)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(ordered=list(self.ordered.values()))


@frozen(kw_only=True)
class StepString2factor(Step):
    """Make categories of plain text, with its sorted values as levels, or else with `levels`.

    Values that `levels` leaves out become missing. Columns that are already categorical stay as
    they are.
    """

    levels: Levels | None = arg(optional(distinct_levels), None, hint="Sequence[Hashable] | None")
    ordered: bool = arg(flag, False)

    accepts = NOMINAL
    columnwise = True
    row_wise = True
    tidy_columns = ("ordered",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedString2factor:
        levels, closed, left = {}, {}, []
        ordered = {name: context.schema.columns[name].type == "ordered" for name in names_of(x)}
        for name in names_of(x):
            if context.schema.columns[name].type in ("factor", "ordered"):
                levels[name], closed[name] = context.levels(name), False
                left.append(name)
            else:
                levels[name] = self.levels or context.levels(name)
                closed[name], ordered[name] = self.levels is not None, self.ordered
        if left and (self.levels or self.ordered):
            warn(
                f"levels= and ordered= do not change columns that are already categorical: "
                f"{listed(left)}. An earlier step_factor2string() would make them text."
            )
        return FittedString2factor(
            columns=names_of(x), levels=levels, ordered=ordered, closed=closed
        )


@frozen(kw_only=True, eq=False)
class FittedFactor2string(FittedByColumn):
    levels: dict[Name, Levels]

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        # Going by the training levels spells 4.0 in new data as the level 4 was spelled.
        values = Recoding(self.levels[name], ordered=False).apply(column)
        return np.array([*map(str, values.categories), None], dtype=object)[values.codes]


@frozen(kw_only=True)
class StepFactor2string(Step):
    """Make plain text of categories, such as those of a column that only labels the rows."""

    accepts = NOMINAL
    # Not row_wise: the text loses the known levels, so later steps find them in a fold's rows.
    columnwise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedFactor2string:
        levels = {
            name: () if context.schema.columns[name].type == "string" else context.levels(name)
            for name in names_of(x)
        }
        return FittedFactor2string(columns=names_of(x), levels=levels)


def _warn_of_lost(column: pd.Series[Any], lost: Mask, cause: str) -> None:
    if (lost := lost & column.notna().to_numpy()).any():
        warn(
            f"{column.name!r} becomes missing in {counted(int(lost.sum()), 'row')}, whose values "
            f"({listed(column[lost].unique(), 3)}) {cause}.",
            topic=f"values without a level in {column.name!r}",
            kind=MissingResultWarning,
        )
