"""Steps that turn numbers or text into categories, and categories into text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, must_be, optional
from recipes_py.columns.frames import Name, names_of, numbers
from recipes_py.columns.levels import MISSING, UNKNOWN, Levels, categorical, level_codes, spelling
from recipes_py.columns.schema import NOMINAL, NUMERIC, type_of
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Mask
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import (
    FittedByColumn,
    FittedRecode,
    LevelCounts,
    LevelStep,
    Recoding,
)
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.levels.categories import distinct_levels


@frozen(kw_only=True, eq=False)
class FittedBin2factor(FittedByColumn):
    levels: Levels
    ref_first: bool
    others_are_missing: bool = True

    def bake_column(self, name: Name, column: pd.Series[Any]) -> pd.Categorical:
        values = numbers(column)
        missing = np.isnan(values)
        odd = ~missing & (values != 0) & (values != 1)
        if self.others_are_missing:
            _warn_of_lost(column, odd, "are not 0 or 1; step_num2factor() takes other codes")
            missing |= odd
        elif odd.any():
            warn(
                f"{name!r} has values other than 0 and 1 ({listed(np.unique(values[odd]), 3)}), "
                f"which become {self.levels[1]!r}; step_num2factor() takes more levels.",
                kind="values other than 0 and 1",
                columns=[name],
            )
        codes = np.where(missing, MISSING, (values == 1) != self.ref_first)
        return categorical(codes, self.levels if self.ref_first else self.levels[::-1])


@frozen(kw_only=True)
class StepBin2factor(Step):
    """Make categories of 0/1 or boolean columns. Other numbers become missing.

    Args:
        levels: The level for 1, and the level for 0.
        ref_first: Put the level for 1 first, as the reference.

    Examples:
        >>> d = pd.DataFrame({"smokes": [1, 0, 0]})
        >>> rec = recipe("~ .", data=d).step_bin2factor("smokes")
        >>> rec.prep().bake()["smokes"].tolist()
        ['yes', 'no', 'no']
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
    """Make categories of numeric codes: 1 gets the first level, 2 the second, and so on.

    Fractions are cut off, and other numbers become missing. For codes from 0, give
    `transform=lambda s: s + 1`. If `transform` returns categories, their order in the training rows
    gives the codes. One that reads other rows, such as `s - s.min() + 1`, is refused.

    Args:
        transform: A function that first turns a column, as a Series of floats, into such codes.
        levels: The level for each code.
        ordered: Make the categories ordered.

    Examples:
        >>> d = pd.DataFrame({"size": [3, 1, 2]})
        >>> rec = recipe("~ .", data=d).step_num2factor("size", levels=["S", "M", "L"])
        >>> rec.prep().bake()["size"].tolist()
        ['L', 'S', 'M']
    """

    transform: Callable[[pd.Series[Any]], Any] | None = arg(optional(function), None)
    levels: Levels = arg(distinct_levels, hint="Sequence[Hashable]")
    ordered: bool = arg(flag, False)

    accepts = NUMERIC
    columnwise = True
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("ordered",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNum2factor:
        categories = {}
        for name in names_of(x) if self.transform else ():
            values = _transformed(self.transform, x[name])
            _require_own_rows(self.transform, x[name], values)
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


def _require_own_rows(
    transform: Callable[..., Any] | None, column: pd.Series[Any], together: pd.Series[Any]
) -> None:
    """Refuse a function that gives the least, middle or greatest value another code by itself."""
    known = Sample.known(values := numbers(column), None)
    if not known.size:
        return
    for value in known.ranked(np.array([0, known.size // 2, known.size - 1])):
        at = int((values == value).argmax())
        try:
            alone = _transformed(transform, column.iloc[[at]]).tolist()
        except ValueError:
            # As pandas.qcut() does, for want of other rows.
            alone = []
        if not pd.Index(alone, dtype=object).equals(pd.Index([together.iloc[at]], dtype=object)):
            raise InputError(
                f"`transform` reads across the rows of {column.name!r}, so a row's level would "
                "depend on the rows baked with it. Write its limits into it as numbers, or use "
                "step_discretize() or step_integer(), which learn them."
            )


@frozen(kw_only=True, eq=False)
class FittedString2factor(FittedRecode):
    levels: dict[Name, Levels]
    ordered: dict[Name, bool]
    closed: dict[Name, bool]
    """Whether the user listed a column's levels, so that no other value may pass."""

    def recoding(self, name: Name) -> Recoding:
        others = MISSING if self.closed[name] else UNKNOWN
        return Recoding(self.levels[name], self.ordered[name], others)

    def bake_column(self, name: Name, column: pd.Series[Any]) -> pd.Categorical:
        levels, ordered = self.levels[name], self.ordered[name]
        if not self.closed[name]:
            return self.recoding(name).apply(column)
        codes = level_codes(column, levels)
        _warn_of_lost(column, codes == UNKNOWN, "are not among levels=")
        return categorical(np.maximum(codes, MISSING), levels, ordered=ordered)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(ordered=list(self.ordered.values()))


@frozen(kw_only=True)
class StepString2factor(LevelStep):
    """Make categories of plain text. Columns that are already categorical stay as they are.

    Args:
        levels: The levels, in order; by default, the sorted values. Other values become missing.
        ordered: Make the categories ordered.

    Examples:
        >>> d = pd.DataFrame({"size": ["L", "S", "M"]})
        >>> rec = recipe("~ .", data=d).step_string2factor("size", levels=["S", "M", "L"])
        >>> rec.prep().bake()["size"].sort_values().tolist()
        ['S', 'M', 'L']
    """

    levels: Levels | None = arg(optional(distinct_levels), None, hint="Sequence[Hashable] | None")
    ordered: bool = arg(flag, False)

    columnwise = True
    row_wise = True
    tidy_columns = ("ordered",)

    @property
    def needs_rows(self) -> bool:
        return super().needs_rows or self.levels is not None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        columns = {}
        for name in names_of(x):
            # Text whose levels are listed need not look like categories.
            type = context.schema.columns[name].type
            levels = self.levels if self.levels and type == "string" else context.levels(name)
            columns[name] = LevelCounts(type, levels, np.empty(0))
        return self.prep_levels(columns)

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedString2factor:
        levels, closed, ordered, left = {}, {}, {}, []
        for name, each in columns.items():
            if each.type in ("factor", "ordered"):
                levels[name], closed[name], ordered[name] = each.levels, False, each.ordered
                left.append(name)
            else:
                levels[name] = self.levels or each.levels
                closed[name], ordered[name] = self.levels is not None, self.ordered
        if left and (self.levels or self.ordered):
            warn(
                f"levels= and ordered= do not change columns that are already categorical: "
                f"{listed(left)}. An earlier step_factor2string() would make them text."
            )
        return FittedString2factor(
            columns=tuple(columns), levels=levels, ordered=ordered, closed=closed
        )


@frozen(kw_only=True, eq=False)
class FittedFactor2string(FittedByColumn):
    levels: dict[Name, Levels]

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        # Going by the training levels spells 4.0 in new data as the level 4 was spelled.
        levels = self.levels[name]
        codes = level_codes(column, levels)
        texts = np.array([*map(str, levels), None, None], dtype=object)[codes]
        if (unknown := codes == UNKNOWN).any():
            places, others = column.array[unknown].factorize()
            spelled = list(map(spelling if levels else str, others.tolist()))
            texts[unknown] = np.array(spelled, dtype=object)[places]
        return texts


@frozen(kw_only=True)
class StepFactor2string(Step):
    """Make plain text of categories, such as those of a column that only labels the rows.

    Examples:
        >>> d = pd.DataFrame({"ward": pd.Categorical([12, 7])})
        >>> rec = recipe("~ .", data=d).step_factor2string("ward")
        >>> rec.prep().bake()["ward"].tolist()
        ['12', '7']
    """

    accepts = NOMINAL
    # Not row_wise: the text loses the known levels, so later steps find them in a fold's rows.
    columnwise = True
    takes_weights = ANY_WEIGHTS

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
            kind="values without a level",
            columns=[column.name],
            category=MissingResultWarning,
        )
