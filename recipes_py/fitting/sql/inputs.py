"""A table's column as `predict` reads it, though it may have another type than in training."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.levels import UNKNOWN, Levels, as_read, level_codes, places_among, spelling
from recipes_py.columns.schema import DATED, NUMERIC
from recipes_py.columns.spellings import FORGOTTEN, Spellings, respelled
from recipes_py.errors import RecipesError
from recipes_py.sql import functions as f
from recipes_py.sql import table
from recipes_py.sql.table import LONG
from recipes_py.sql.terms import Part, Term, cases, every, switch, where
from recipes_py.sql.times import epoch_seconds

Key: TypeAlias = tuple[Term, dict[Any, int]]
"""A term, and for each of its values that is a level, the position of that level."""

_NO_LEVEL = -1.5e300
"""What stands for text that is no number, among levels that are numbers."""
_REFUSED = -3
"""The position of a value for which `predict` raises an error."""


@frozen(eq=False)
class Input:
    """A column of the table, with what is known of it from training."""

    raw: Term
    type: str
    spellings: Spellings | None = None
    required: bool = True
    """Whether the table must have it."""
    zero_one: bool = False
    """Whether its numbers may have been only 0 and 1, which a table can hold as booleans."""

    def number(self) -> Term:
        """Return its number. As in a formula, a date counts days and a time seconds."""
        if self.type in DATED:
            seconds = epoch_seconds(self.raw)
            return f.floor(seconds / 86400) if self.type == "date" else seconds
        if self.type in ("double", "integer"):
            return (table.as_zero_one if self.zero_one else table.as_double)(self.raw)
        return table.read_number(self.raw, None)

    def missing(self) -> Term:
        if self.type in DATED:
            return self.raw.missing
        if self.type in NUMERIC:
            return self._code().missing
        # NaN is missing, and the text "NaN" is not.
        stored = table.stored_number(self.raw)
        return where(table.has_type(self.raw, "number"), stored.missing, self.raw.missing)

    def key(self, levels: Levels) -> Key:
        """Return what to look up, to find which of some levels a value is."""
        was_text = self.type == "string" or self.spellings is not None
        of_numbers = not was_text and any(isinstance(each, Real) for each in levels)
        if (self.type in NUMERIC or of_numbers) and not any(map(is_long, levels)):
            return number_key(self._code(), levels)
        places = {spelling(level): at for at, level in reversed(list(enumerate(levels)))}
        return self._spelled(levels), dict(reversed(places.items()))

    def guard(self) -> Term | None:
        """Return the condition that a number shows which text it was read from, if one may not."""
        if self.spellings is None:
            return None
        raw, number = self.raw, table.stored_number(self.raw)
        if self.spellings == FORGOTTEN:
            return number.missing
        rounded = table.has_type(raw, "float")
        if isinstance(self.spellings, int):
            long = self.spellings >= len(str(LONG))
            return where(rounded & (abs(number) >= LONG), 0.0, 1.0).equals(1) if long else None
        meanings = _meanings(self.spellings)
        floats = list(dict.fromkeys(map(float, meanings)))
        places = self._places(floats, self.spellings)
        unclear = [each for each, at in zip(floats, places, strict=True) if at == _REFUSED]
        if not unclear:
            return None
        refused = every([number.among(unclear), rounded | (abs(number) < LONG)])
        return where(refused, 0.0, 1.0).equals(1)

    def _code(self) -> Term:
        if self.type in ("double", "integer"):
            return self.number()
        return table.read_number(self.raw, _NO_LEVEL, flags=self.type == "logical")

    def _spelled(self, levels: Levels) -> Term:
        """Return the column's text, in which a number or a boolean is written as its level is."""
        raw, text, meanings = self.raw, table.as_text(self.raw), _meanings(levels)
        if not meanings or self.spellings == FORGOTTEN:
            return text
        texts = list(map(spelling, levels))
        unseen = f"{max(texts)}?"

        def written(values: Any) -> dict[Any, str]:
            pairs = zip(values, self._places(values, levels), strict=True)
            return {value: texts[at] if at >= 0 else unseen for value, at in pairs}

        usual = written(list(dict.fromkeys([0.0, 1.0, *map(float, meanings)])))
        fractions = [each for each in usual if each % 1 > 0 and abs(each) < 2**23]
        singles = written(np.array(fractions, dtype=np.float32))
        typed = [each for each in fractions if singles[np.float32(each)] == usual[each]]
        number = on_typed_numbers(self, table.stored_number(raw), typed)

        branches: list[tuple[Term, Part]] = [(~table.has_type(raw, "number"), text)]
        flags = written([False, True])
        if raw.graph.dialect == "sqlite":
            # Its booleans are 0 and 1.
            usual |= {float(flag): flags[flag] for flag in flags if usual[flag] == unseen}
        elif any(flags[flag] != usual[flag] for flag in flags):
            words = [(str(flag).lower(), each) for flag, each in flags.items()]
            branches.append((table.has_type(raw, "boolean"), switch(text, words)))
        if long := written([each for each in meanings if is_long(each)]):
            padded = [(str(n), each) for n, each in long.items() if each != str(n)]
            exact = ~table.has_type(raw, "float") & (abs(number) >= LONG)
            branches.append((exact, switch(text, padded, text) if padded else text))
        return cases(branches, _written(number, usual, set(texts), unseen))

    def _places(self, values: Any, levels: Levels) -> list[int]:
        """Return the level that `predict` makes of each of some numbers, or of some booleans."""
        if not len(values):
            return []
        try:
            if self.spellings is None:
                return places_among(values, levels)
            column = pd.Series(values if isinstance(values, np.ndarray) else pd.array(values))
            return places_among(respelled(column, self.spellings).tolist(), levels)
        except RecipesError:
            if len(values) == 1:
                return [_REFUSED]
            half = len(values) // 2
            return self._places(values[:half], levels) + self._places(values[half:], levels)


def is_long(value: object) -> bool:
    """Tell whether a value is an integer that a double could take for its neighbour."""
    return isinstance(value, Integral) and abs(int(value)) >= LONG


def number_key(number: Term, levels: Levels) -> Key:
    """Return the key for levels that are numbers, either side of which may have been a float32."""
    places: dict[Any, int] = {}
    for at, level in enumerate(levels):
        if (value := as_read(level) if isinstance(level, str) else level) is not None:
            places.setdefault(float(value), at)  # type: ignore[arg-type]
    if not (values := np.array([each for each in places if each % 1 > 0])).size:
        return number, places
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32).astype(float)
    # A level that was a float32 matches the doubles that round to it. Any other level matches its
    # own float32.
    were_single = singles == values
    probes = np.where(were_single, np.nextafter(values, np.inf), singles)
    codes = level_codes(pd.Series(probes), levels)
    found = (codes != UNKNOWN) & ~np.isin(probes, values)
    doubles = found & ~were_single
    places |= zip(singles[doubles].tolist(), codes[doubles].tolist(), strict=True)
    if not (found & were_single).any():
        return number, places
    rounded = f.as_single(number)
    return where(rounded.among(values[found & were_single].tolist()), rounded, number), places


def on_typed_numbers(value: object, x: Term, typed: Sequence[float]) -> Term:
    """Return `x`, in which a table's float32 of one of the `typed` numbers is that number."""
    with np.errstate(over="ignore"):
        singles = np.array(typed, dtype=np.float32).tolist()
    pairs = [pair for pair in zip(singles, typed, strict=True) if pair[0] != pair[1]]
    if not (pairs and isinstance(value, Input)):
        return x
    moved = switch(x, pairs, x)
    # SQLite has only doubles, so there the value alone shows that it was a float32.
    sqlite = x.graph.dialect == "sqlite"
    return moved if sqlite else where(table.has_type(value.raw, "single"), moved, x)


def _meanings(levels: Sequence[Hashable]) -> list[Any]:
    """Return the numbers and booleans that some levels are, or would be read as."""
    read = [as_read(level) if isinstance(level, str) else level for level in levels]
    plain = [each.item() if isinstance(each, np.generic) else each for each in read]
    return [each for each in plain if isinstance(each, Real)]


def _written(number: Term, texts: dict[float, str], levels: set[str], unseen: str) -> Term:
    """Return the text of a number. Only those are listed whose digits would be the wrong level."""
    plain = table.as_digits(number, unseen)
    listed: list[tuple[Part, Part]] = []
    for value, text in texts.items():
        own = spelling(value) if value.is_integer() and abs(value) < LONG else unseen
        if text != own and (text in levels or own in levels):
            listed.append((value, text))
    return switch(number, listed, plain) if listed else plain
