"""Checks, which change nothing and stop `bake` when new data is not as expected."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, one_of, optional, several
from recipes_py.columns.coding import seconds
from recipes_py.columns.frames import Name, Names, names_of, numbers, positions_of
from recipes_py.columns.levels import UNKNOWN, Levels, level_codes, levels_of
from recipes_py.columns.schema import ANY_TYPE, DATED, NUMERIC, type_of, types_by_name
from recipes_py.columns.value_checks import require_values
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import ColumnError, ColumnTypeError, InputError, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedCheck, Step
from recipes_py.steps.imputing.simple import require_some_values

_CLASSES = {
    "double": ("numeric",),
    "integer": ("integer",),
    "string": ("character",),
    "factor": ("factor",),
    "ordered": ("ordered", "factor"),
    "logical": ("logical",),
    "date": ("Date",),
    "datetime": ("POSIXct", "POSIXt"),
    "other": ("other",),
}
"""R's classes for each type of column."""
_CLASS_NAME = one_of(*dict.fromkeys(each for classes in _CLASSES.values() for each in classes))

MOST_FAULTS_SHOWN = 4


def _joined(faults: list[str]) -> str:
    more = len(faults) - MOST_FAULTS_SHOWN
    rest = [f"likewise {counted(more, 'more column')}"] if more > 0 else []
    return "; ".join(faults[:MOST_FAULTS_SHOWN] + rest)


@frozen(kw_only=True, eq=False)
class FittedClass(FittedCheck):
    classes: dict[Name, tuple[str, ...]]
    allow_additional: bool

    def check(self, x: pd.DataFrame) -> None:
        faults = [
            f"{name!r} must be {'-'.join(self.classes[name])}, but is {'-'.join(_CLASSES[type])}"
            for name, type in types_by_name(x).items()
            if _CLASSES[type] != self.classes[name] and not self._passes(x[name], name, type)
        ]
        if faults:
            hint = "" if self.allow_additional else " allow_additional=True permits extra classes."
            raise ColumnTypeError(f"{_joined(faults)}. Convert them with .astype().{hint}")

    def _passes(self, column: pd.Series[Any], name: Name, type: str) -> bool:
        wanted = self.classes[name]
        # In pandas, which rows a file happens to hold decides between these types.
        if column.isna().all() or (type, wanted) == ("integer", ("numeric",)):
            return True
        if (type, wanted) == ("double", ("integer",)):
            values = numbers(column.dropna())
            return bool((np.isfinite(values) & (values == np.floor(values))).all())
        found = set(_CLASSES[type])
        return found.issuperset(wanted) if self.allow_additional else found == set(wanted)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=["-".join(each) for each in self.classes.values()])


@frozen(kw_only=True)
class CheckClass(Step):
    """Stop if a column is not of the class that it should be.

    Classes have R's names: "numeric", "integer", "character" (plain text), "factor" (categorical),
    ["ordered", "factor"], "logical", "Date" and ["POSIXct", "POSIXt"] (timestamps). Integers pass
    as "numeric", whole floats as "integer", and a column without values as anything.

    Args:
        class_nm: The class of every selected column; by default, the one each had in training.
        allow_additional: Let a column have more classes than those asked for.

    Examples:
        >>> d = pd.DataFrame({"age": [30, 40]})
        >>> rec = recipe("~ .", data=d).check_class("age")
        >>> rec.prep().bake(pd.DataFrame({"age": [41.5]}))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        recipes_py.errors.ColumnTypeError: ...'age' must be integer, but is numeric...
    """

    class_nm: tuple[str, ...] | None = arg(
        optional(several(_CLASS_NAME)), None, hint="str | Sequence[str] | None"
    )
    allow_additional: bool = arg(flag, False)

    columnwise = True
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedClass:
        classes = {name: self.class_nm or _CLASSES[type] for name, type in types_by_name(x).items()}
        return FittedClass(
            columns=names_of(x), classes=classes, allow_additional=self.allow_additional
        )


@frozen(kw_only=True, eq=False)
class FittedCols(FittedCheck):
    required: Names

    def check(self, x: pd.DataFrame) -> None:
        there = set(names_of(x))
        if absent := [name for name in self.required if name not in there]:
            raise ColumnError(f"the data lacks {listed(absent)}. Add them, or check fewer columns.")


@frozen(kw_only=True)
class CheckCols(Step):
    """Stop if new data lacks any of the columns, even one that no predictor is made from.

    Outcomes are exempt, since data to predict has none.

    Examples:
        >>> d = pd.DataFrame({"key": [1, 2], "age": [30, 40]})
        >>> rec = recipe("~ .", data=d).check_cols("key").step_rm("key")
        >>> rec.prep().bake(pd.DataFrame({"age": [41]}))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        recipes_py.errors.ColumnError: ...there is no column 'key'...
    """

    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedCols:
        names, outcomes = names_of(x), context.schema.outcomes
        return FittedCols(columns=names, required=tuple(n for n in names if n not in outcomes))


@frozen(kw_only=True, eq=False)
class FittedMissing(FittedCheck):
    def check(self, x: pd.DataFrame) -> None:
        require_values(x, missing=False, infinite=True)


@frozen(kw_only=True)
class CheckMissing(Step):
    """Stop if any of the columns has a missing value, in the training rows or in new data.

    Examples:
        >>> d = pd.DataFrame({"age": [30, 40]})
        >>> rec = recipe("~ .", data=d).check_missing("age")
        >>> rec.prep().bake(pd.DataFrame({"age": [41, None]}))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        recipes_py.errors.InputError: ...missing values, and found 1 in 'age'...
    """

    columnwise = True
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedMissing:
        return FittedMissing(columns=names_of(x))


@frozen(kw_only=True, eq=False)
class FittedNewValues(FittedCheck):
    types: dict[Name, str]
    values: dict[Name, Floats | Levels]
    may_be_missing: dict[Name, bool]

    def check(self, x: pd.DataFrame) -> None:
        faults = [
            f"{name!r} has {listed(x[name][new].unique())} in {counted(int(new.sum()), 'row')}"
            for name in names_of(x)
            if (new := self._is_new(x[name], name)).any()
        ]
        if faults:
            raise InputError(
                f"found values that the training rows lack: {_joined(faults)}. "
                "Correct them, or take in new levels with step_novel() in place of this check."
            )

    def _is_new(self, column: pd.Series[Any], name: Name) -> Mask:
        known, missing = self.values[name], column.isna().to_numpy()
        if isinstance(known, tuple):
            new = level_codes(column, known) == UNKNOWN
        else:
            new = ~np.isin(_measures(column, self.types[name]), known)
            if self.types[name] == "double" and (new & ~missing).any():
                # One of the two may have been kept in 32 bits.
                new[new] = level_codes(column[new], known.tolist()) == UNKNOWN
        return np.where(missing, not self.may_be_missing[name], new)


def _measures(column: pd.Series[Any], type: str) -> Floats:
    return seconds(column) if type in DATED else numbers(column)


def _distinct(column: pd.Series[Any]) -> Floats | Levels:
    """The values that occur, which for a categorical need not be all of its levels."""
    if (type := type_of(column)) in DATED or type == "double":
        return np.unique(_measures(column.dropna(), type))
    levels = levels_of(column)
    return tuple(levels[code] for code in np.unique(level_codes(column, levels)) if code >= 0)


@frozen(kw_only=True)
class CheckNewValues(Step):
    """Stop if a column has a value that it did not have in the training rows.

    Args:
        ignore_NA: Let missing values pass. If False, they pass only where training had one.

    Examples:
        >>> d = pd.DataFrame({"size": ["S", "L"]})
        >>> rec = recipe("~ .", data=d).check_new_values("size")
        >>> rec.prep().bake(pd.DataFrame({"size": ["XL"]}))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        recipes_py.errors.InputError: ...'size' has 'XL' in 1 row...
    """

    ignore_NA: bool = arg(flag, True)

    accepts = ANY_TYPE - {"other"}
    columnwise = True
    takes_weights = ANY_WEIGHTS

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNewValues:
        names = names_of(x)
        return FittedNewValues(
            columns=names,
            types=types_by_name(x),
            values={name: _distinct(x[name]) for name in names},
            may_be_missing={name: self.ignore_NA or bool(x[name].isna().any()) for name in names},
        )


@frozen(kw_only=True, eq=False)
class FittedRangeCheck(FittedCheck):
    lower: Floats
    upper: Floats
    warns: bool

    def check(self, x: pd.DataFrame) -> None:
        if not x.size:
            return
        names, values = names_of(x), numbers(x)
        places = positions_of(names, self.columns)
        lower, upper = self.lower[places], self.upper[places]
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        outside = np.flatnonzero((low < lower) | (high > upper)).tolist()
        if not outside:
            return
        faults = [
            f"{names[at]!r} runs from {low[at]:.10g} to {high[at]:.10g}, and may run from "
            f"{lower[at]:.10g} to {upper[at]:.10g}"
            for at in outside
        ]
        message = (
            f"found values outside the training range: {_joined(faults)}. "
            "Correct them, or allow more with slack_prop=."
        )
        if not self.warns:
            raise InputError(message)
        warn(message, kind="values outside the range", columns=[names[at] for at in outside])


def _slack(name: str, value: Any) -> float | tuple[float, ...]:
    shares = several(number(0))(name, value)
    if len(shares) not in (1, 2):
        raise must_be(name, "a number, or one for each end", value)
    return tuple(shares) if len(shares) == 2 else float(shares[0])


@frozen(kw_only=True)
class CheckRange(Step):
    """Stop if a number falls outside its training range. Missing values pass.

    Args:
        slack_prop: The share of the range's length to allow beyond each end, or one for each end.
        warn: Give a warning, and go on.

    Examples:
        >>> d = pd.DataFrame({"age": [20, 60]})
        >>> rec = recipe("~ .", data=d).check_range("age", slack_prop=0.1)
        >>> rec.prep().bake(pd.DataFrame({"age": [30, 99]}))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        recipes_py.errors.InputError: ...from 30 to 99, and may run from 16 to 64...
    """

    slack_prop: float | tuple[float, float] = arg(_slack, 0.05, hint="float | Sequence[float]")
    warn: bool = arg(flag, False)

    accepts = NUMERIC
    takes_infinite = False
    columnwise = True
    takes_weights = ANY_WEIGHTS

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRangeCheck:
        require_some_values(x)
        values = numbers(x)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        below, above = np.broadcast_to(self.slack_prop, 2)[:, None] * (high - low)
        return FittedRangeCheck(
            columns=names_of(x), lower=low - below, upper=high + above, warns=self.warn
        )
