"""The levels of nominal columns, and each row's place among them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.collation import sorted_levels
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.schema import type_of
from recipes_py.columns.text_checks import require_categories, require_not_identifier
from recipes_py.errors import (
    UNKNOWN_LEVELS,
    InputError,
    MissingResultWarning,
    counted,
    listed,
    located,
    warn,
)
from recipes_py.numerics.arrays import Floats, Positions

Levels: TypeAlias = tuple[Hashable, ...]

MISSING, UNKNOWN = -1, -2
MOST_LEVELS = 4096
"""The most that a column can have and still be worked on through merged counts."""
MAX_CLASSES = 1000
"""The most classes that a model or a PLS may learn."""
RECODE_HINT = "recode it as a level that the training rows have, or train on rows that have it"
NOVEL_HINT = "an earlier step_novel() would take it in"
"""This hint suits only a step that keeps a level without training rows. A model drops it."""
unseen_levels_are_scored: ContextVar[bool] = ContextVar("unseen_levels_are_scored", default=False)

_READABLE = re.compile(
    r"""\s* (?: (?P<flag>true|false) | (?P<whole>[+-]?[0-9]{1,300})
    | [+-]? (?:(?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:e[+-]?[0-9]+)? | inf(?:inity)?) ) \s*""",
    re.VERBOSE | re.IGNORECASE,
)


@frozen(eq=False)
class Coded:
    levels: Levels
    codes: Positions
    """Each row's position among the levels, or MISSING."""


class KnownLevels:
    """The levels of the nominal columns in some rows of a frame, each worked out on first use.

    A categorical column has its own, whatever the rows. Plain text has those that the rows hold. It
    is read and checked once, on the whole frame, for all the folds.
    """

    def __init__(self, frame: pd.DataFrame, frequency_weights: Floats | None = None) -> None:
        self._frame, self._frequency_weights = frame, frequency_weights
        self._rows: Positions | None = None
        self._old_names: dict[Name, Name] = {}
        self._texts: dict[Name, Coded] = {}
        self._found: dict[Name, Levels] = {}
        self._observations: dict[Name, int] = {}
        self._checked: set[Name] = set()
        self.outer = self
        """The levels of the rows that these were taken from."""

    def of(self, name: Name, *, many: bool = False) -> Levels:
        """Return a column's levels. `many` allows text that is nearly all distinct."""
        old = self._old_names.get(name, name)
        if old not in self._found:
            self._found[old] = self._read(old, name)
        if not many and (text := self._texts.get(old)) and len(text.levels) > 1:
            if old not in self._observations:
                known = text.codes != MISSING
                rows = known if self._frequency_weights is None else self._frequency_weights[known]
                self._observations[old] = int(rows.sum())
            require_not_identifier(name, text.levels, self._observations[old])
        return self._found[old]

    def within(self, rows: Positions) -> KnownLevels:
        """Return the levels of the rows at some positions in the whole frame."""
        inner = copy(self)
        inner._rows, inner._found, inner.outer = rows, {}, self
        return inner

    def renamed(self, renames: Mapping[Name, Name]) -> KnownLevels:
        """Return the same levels under new names, which displace any columns that had them."""
        if not renames:
            return self
        after = copy(self)
        moved = {new: self._old_names.get(old, old) for old, new in renames.items()}
        after._old_names = self._old_names | moved
        after.outer = after if self.outer is self else self.outer.renamed(renames)
        return after

    def column(self, name: Name) -> pd.Series[Any]:
        """Return a column of the whole frame."""
        return self._frame[self._old_names.get(name, name)].rename(name)

    def coded(self, name: Name) -> Coded:
        """Return a column of the whole frame as positions among its unchecked levels."""
        old = self._old_names.get(name, name)
        if old not in self._texts:
            if type_of(column := self._frame[old]) != "string":
                return Coded(levels := levels_of(column), level_codes(column, levels))
            factors, distinct = column.array.factorize()
            # A spreadsheet's column can hold numbers among its text.
            values = list(map(str, distinct.tolist()))
            levels = _text_levels(values)
            narrow = np.min_scalar_type(-2 - len(levels))
            self._texts[old] = Coded(levels, _places(values, levels).astype(narrow).take(factors))
        return self._texts[old]

    def texts_among(self, names: Names) -> Names:
        """Return the text columns among `names` whose levels were asked for, by their original
        names.
        """
        old = [self._old_names.get(name, name) for name in names] if self._texts else []
        return tuple([name for name in old if name in self._found and name in self._texts])

    def _read(self, name: Name, shown: Name) -> Levels:
        if name not in self._texts and type_of(self._frame[name]) != "string":
            return levels_of(self._frame[name])
        text = self._texts.get(name) or self.coded(shown)
        if name not in self._checked:
            require_categories(self._frame[name], text.levels)
            self._checked.add(name)
        if self._rows is None:
            return text.levels
        counts = np.bincount(text.codes[self._rows].astype(np.intp) + 1, minlength=1)
        return tuple(compress(text.levels, counts[1:].tolist()))


def levels_of(column: pd.Series[Any]) -> Levels:
    """Return a column's levels, in R's order, with no check on what they look like."""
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
    """Return each row's position among the levels, or MISSING, or UNKNOWN."""
    factors, distinct = column.array.factorize()
    values = distinct.tolist()
    if column.dtype == object and any(isinstance(value, str) for value in values):
        # Among text, a number that is written as one of the levels is that level.
        written = set(levels)
        values = [str(value) if str(value) in written else value for value in values]
    with located(f"column {column.name!r}"):
        places = _places(values, levels)
    stored = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if stored.dtype.kind == "f" and UNKNOWN in places:
        places = _with_short_floats(places, values, levels)
    return places.take(np.asarray(factors))


def _with_short_floats(
    places: Positions, values: list[float], levels: Sequence[Hashable]
) -> Positions:
    """Match a float32 with the one float64 that rounds to it, whichever of them is the level."""
    known = np.array([n if isinstance(n, float | np.floating) else np.nan for n in levels], float)
    given = np.array(values, float)
    with np.errstate(over="ignore"):
        short_known, short_given = known.astype(np.float32), given.astype(np.float32)
    alone = np.flatnonzero(~pd.Index(short_known).duplicated(keep=False))
    found = pd.Index(short_known[alone]).get_indexer(pd.Index(short_given))
    for at in np.flatnonzero((places[:-1] == UNKNOWN) & (found >= 0)):
        place, short = alone[found[at]], short_given[at]
        # Whole numbers that round alike are different codes, and 0.5 is exact in any width.
        rounded = not float(short).is_integer() and float(str(short)) != float(short)
        if rounded and float(short) in (given[at], known[place]):
            places[at] = place
    return places


def known_codes(
    column: pd.Series[Any], levels: Sequence[Hashable], hint: str = RECODE_HINT
) -> Positions:
    """Return each row's position among the levels.

    An unknown level is reported and becomes MISSING.
    """
    codes = level_codes(column, levels)
    if (unknown := codes == UNKNOWN).any():
        warn(
            f"{column.name!r} has a level not seen in training in "
            f"{counted(int(unknown.sum()), 'row')} ({listed(column[unknown].unique())}); {hint}.",
            kind=UNKNOWN_LEVELS,
            columns=[column.name],
            category=MissingResultWarning,
        )
        codes[unknown] = MISSING
    return codes


def categorical(
    codes: Positions, levels: Sequence[Hashable], *, ordered: bool = False
) -> pd.Categorical:
    """Return the column that has these positions among these levels."""
    return pd.Categorical.from_codes(codes, pd.Index(list(levels)), ordered=ordered)


def _text_levels(values: Sequence[Hashable]) -> Levels:
    return tuple(sorted_levels({str(value) for value in values}))


def _places(values: Sequence[Hashable], levels: Sequence[Hashable]) -> Positions:
    """Return each value's position among the levels, and last that of a missing value."""
    return np.array([*places_among(values, levels), MISSING], dtype=np.intp)


def places_among(values: Iterable[Hashable], levels: Sequence[Hashable]) -> list[int]:
    """Return each value's position among the levels, or UNKNOWN. All such matching is done here.

    Text is matched to text exactly. But if a file's codes all look like numbers or booleans, they
    are read as those. So the number 2 matches the level "02", and the text "2" the level 2.
    """
    places = dict(zip(levels, range(len(levels)), strict=True))
    values = list(values)
    found = [places.get(value, UNKNOWN) for value in values]
    if UNKNOWN not in found:
        return found
    plain = {str(level): at for level, at in places.items() if not isinstance(level, str)}
    read: dict[Hashable, list[str]] = {}
    if not all(isinstance(value, str) for value in values):
        for level in levels:
            if isinstance(level, str) and (meaning := as_read(level)) is not None:
                read.setdefault(_rounded(meaning), []).append(level)

    def place(value: Hashable) -> int:
        if isinstance(value, str):
            return plain.get(value, places.get(as_read(value), UNKNOWN)) if plain else UNKNOWN
        alike = read.get(_rounded(value), [])
        if isinstance(value, int):
            alike = [level for level in alike if as_read(level) == value]
        # True matches "TRUE" in preference to "1", and 1 matches "1" in preference to "TRUE".
        same = [n for n in alike if isinstance(as_read(n), bool) == isinstance(value, bool)]
        if len(alike := same or alike) > 1:
            raise InputError(
                f"the value {value!r} could be any of the levels {listed(alike)}, which were text "
                "in training. Read the column as text, as with read_csv(dtype=str)."
            )
        return places[alike[0]] if alike else places.get(str(value), UNKNOWN)

    return [place(value) if at == UNKNOWN else at for value, at in zip(values, found, strict=True)]


def as_read(text: str) -> bool | int | float | None:
    """Return the boolean or number that reading a file would make of some text, if any."""
    if not (found := _READABLE.fullmatch(text)):
        return None
    if found["flag"]:
        return found["flag"].lower() == "true"
    return int(found["whole"]) if found["whole"] else float(text)


def misreadable(column: pd.Series[Any]) -> Levels | None:
    """Return the text values that would be spelled differently after being read as numbers.

    Any values that they could be confused with are included. It is None unless the column is text.
    """
    categories = isinstance(column.dtype, pd.CategoricalDtype)
    values = (column.cat.categories if categories else column.array.unique()).tolist()
    if not (texts := [value for value in values if isinstance(value, str)]):
        return None
    read = {text: meaning for text in texts if (meaning := as_read(text)) is not None}
    odd = {_rounded(each) for text, each in read.items() if not _is_plain(text, each)}
    return tuple([text for text, each in read.items() if _rounded(each) in odd])


def _is_plain(text: str, meaning: bool | int | float) -> bool:
    return spelling(meaning) == text and abs(meaning) < 2**53


def as_text(column: pd.Series[Any], misreadable: Levels) -> pd.Series[Any]:
    """Turn numbers or booleans back into the text that they were read from."""
    factors, distinct = column.array.factorize()
    values = distinct.tolist()
    with located(f"column {column.name!r}"):
        places = places_among(values, misreadable)
    pairs = zip(values, places, strict=True)
    texts = [spelling(value) if at == UNKNOWN else misreadable[at] for value, at in pairs]
    return pd.Series(np.array([*texts, np.nan], dtype=object)[factors], column.index)


def _rounded(value: Hashable) -> Hashable:
    """Round a long code as reading it as a float would, which loses its last digits."""
    return float(value) if isinstance(value, int) else value


def spelling(value: Hashable) -> str:
    """Return a value as text, with 4.0 as 4."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)  # type: ignore[call-overload]


def distinct_texts(column: pd.Series[Any]) -> tuple[Positions, list[str]]:
    """Each row's place among a column's distinct texts, or -1 for missing, and those texts."""
    codes, values = column.array.factorize()
    # New text that is all digits may have been read as numbers, and as floats if some is missing.
    return np.asarray(codes, dtype=np.intp), [spelling(value) for value in values.tolist()]


def event_of(classes: Levels, event_level: str | None = None) -> int:
    """Return the event's position among two classes.

    By default it is 1 or True, or else the first.
    """
    if len(classes) < 2:
        raise InputError(
            f"needs two classes, and there is {listed(classes) or 'none'}"
            f"{' alone' if classes else ''}. Make the truth a categorical that lists them all."
        )
    if event_level is None and is_zero_one(classes):
        return _meanings(classes).index(1)
    return int(event_level == "second")


def is_zero_one(classes: Levels) -> bool:
    """Say whether two classes are 0 and 1, or False and True, as values or as text."""
    return len(classes) == 2 and set(_meanings(classes)) == {0, 1}


def _meanings(levels: Levels) -> list[Hashable]:
    return [as_read(level) if isinstance(level, str) else level for level in levels]


@contextmanager
def scoring_unseen_levels() -> Iterator[None]:
    """Code a level that had no training rows as zeros, without a warning, within a block.

    That is how a fold scores the levels that only its assessment rows have, as R's factors do.
    """
    token = unseen_levels_are_scored.set(True)
    try:
        yield
    finally:
        unseen_levels_are_scored.reset(token)


def require_distinct_columns(classes: Levels, outcomes: Names) -> None:
    """Refuse classes or outcomes that would give two columns of predictions the same name."""
    what = f"the classes of {outcomes[0]!r}" if classes else "the outcomes"
    if "class" in map(str, classes):
        raise InputError(
            f"one of {what} is called 'class', so its probability and the predicted class would "
            "both be the column '.pred_class'. Rename that class."
        )
    if repeats := [n for n, count in Counter(map(str, classes or outcomes)).items() if count > 1]:
        raise InputError(
            f"two of {what} are written as {listed(repeats)}, once as text and once not, so their "
            "predictions would share a column. Rename one of them."
        )
