"""The levels of nominal columns, and each row's place among them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recipes_py.columns.collation import sorted_levels
from recipes_py.columns.frames import Name, names_of, pick
from recipes_py.columns.schema import type_of
from recipes_py.columns.text_checks import require_categories, require_not_identifier
from recipes_py.errors import MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Positions

Levels: TypeAlias = tuple[Hashable, ...]

MISSING, UNKNOWN = -1, -2


class KnownLevels:
    """The levels of a frame's nominal columns, each worked out and checked once, on first use.

    Resampling hands one of these, for the whole frame, to every fold. That is what an R factor
    carries with it, and it is all that a fold learns from rows outside its analysis set.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self._found: dict[Name, tuple[Levels, int]] = {}
        self._codes: dict[Name, Positions] = {}

    def of(self, name: Name, *, many: bool = False) -> Levels:
        """A column's levels. `many` allows text that is nearly all distinct."""
        if name not in self._found:
            self._found[name] = self._read(name)
        levels, text_rows = self._found[name]
        if not many:
            require_not_identifier(name, levels, text_rows)
        return levels

    def take_codes(self, name: Name, rows: pd.Index[Any]) -> Positions | None:
        """The codes that reading a text column's levels gave, once, if `rows` are the frame's."""
        codes = self._codes.pop(name, None)
        return codes.astype(np.intp) if codes is not None and rows.is_(self._frame.index) else None

    def renamed(self, renames: Mapping[Name, Name]) -> KnownLevels:
        """The same levels under new names, which displace any columns that had them."""
        if not renames:
            return self
        displaced = set(renames.values()).difference(renames)
        kept = [name for name in names_of(self._frame) if name not in displaced]
        return KnownLevels(pick(self._frame, kept).rename(columns=dict(renames)))

    def column(self, name: Name) -> pd.Series[Any]:
        return self._frame[name]

    def _read(self, name: Name) -> tuple[Levels, int]:
        """The levels, and the number of rows of plain text that they came from."""
        column = self._frame[name]
        if type_of(column) != "string":
            return levels_of(column), 0
        factors, distinct = column.array.factorize()
        values = distinct.tolist()
        levels = _text_levels(values)
        require_categories(column, levels)
        narrow = np.min_scalar_type(-1 - len(levels))
        self._codes[name] = codes = _places(values, levels).astype(narrow).take(factors)
        return levels, int(np.count_nonzero(codes != MISSING)) if len(levels) > 1 else 0


def levels_of(column: pd.Series[Any]) -> Levels:
    """A column's levels, in R's order, with no check on what they look like."""
    type = type_of(column)
    if type == "logical":
        return (False, True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(column.dtype.categories.tolist())
    if type in ("factor", "ordered"):
        arrow = column.array.__arrow_array__().combine_chunks()
        return tuple(arrow.dictionary.to_pylist())
    distinct = column.array.unique()
    values = list(compress(distinct.tolist(), (~distinct.isna()).tolist()))
    return _text_levels(values) if type == "string" else tuple(sorted(values))


def level_codes(column: pd.Series[Any], levels: Sequence[Hashable]) -> Positions:
    """Each row's position among the levels, or MISSING, or UNKNOWN."""
    factors, distinct = column.array.factorize()
    return _places(distinct.tolist(), levels).take(np.asarray(factors))


def known_codes(column: pd.Series[Any], levels: Sequence[Hashable]) -> Positions:
    """Each row's position among the levels. An unknown level is reported and becomes MISSING."""
    codes = level_codes(column, levels)
    if (unknown := codes == UNKNOWN).any():
        warn(
            f"{column.name!r} has a level not seen in training in "
            f"{counted(int(unknown.sum()), 'row')} ({listed(column[unknown].unique())}); "
            "an earlier step_novel() would take it in.",
            topic=f"unknown levels in {column.name!r}",
            kind=MissingResultWarning,
        )
        codes[unknown] = MISSING
    return codes


def categorical(
    codes: Positions, levels: Sequence[Hashable], *, ordered: bool = False
) -> pd.Categorical:
    """The column that has these positions among these levels."""
    return pd.Categorical.from_codes(codes, pd.Index(list(levels)), ordered=ordered)


def _text_levels(values: Sequence[Hashable]) -> Levels:
    return tuple(sorted_levels({str(value) for value in values}))


def _places(values: Sequence[Hashable], levels: Sequence[Hashable]) -> Positions:
    """Each value's position among the levels, and last that of a missing value."""
    places = {level: place for place, level in enumerate(levels)}
    # A new file can hold only the levels that look like numbers, and so be read as numbers.
    spelled = {str(level): place for place, level in enumerate(levels)}
    found = [
        places[value]
        if value in places
        else spelled.get(str(value), spelled.get(spelling(value), UNKNOWN))
        for value in values
    ]
    return np.array([*found, MISSING], dtype=np.intp)


def spelling(value: Hashable) -> str:
    """A value as text, with 4.0 as 4."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
