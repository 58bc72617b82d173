"""The columns that a formula's names and its dot stand for."""

from __future__ import annotations

from collections.abc import Collection

from recipes_py.columns.frames import Name, Names, misread_hint, unknown_columns
from recipes_py.errors import ArgumentError, ColumnError, InputError, listed
from recipes_py.formula.syntax import name_in, quoted


class NameLookup:
    """Finds a column by how a formula spells it, which for the integer 1 is `1`."""

    def __init__(self, columns: Names, formula: str) -> None:
        self._columns, self._formula = columns, formula
        self._spellings = dict(zip(map(str, columns), columns, strict=True))
        if len(self._spellings) < len(columns):
            alike = [name for name in columns if self._spellings[str(name)] != name]
            raise InputError(
                f"The data has duplicate column names, once as text and once not: {listed(alike)}."
            )

    def __contains__(self, spelling: object) -> bool:
        return spelling in self._spellings

    def find(self, leaf: str) -> Name:
        """Return the column of a name, with or without backticks."""
        if (spelling := name_in(leaf)) in self._spellings:
            return self._spellings[spelling]
        raise ColumnError(f"In the formula, {self.unknown(spelling)}").about([spelling])

    def unknown(self, spelling: str) -> str:
        """Say that there is no such column, and offer others as a formula must spell them."""
        message = str(unknown_columns([spelling], self._columns))
        if misread_hint(self._columns):
            return message
        awkward = [name for name in self._columns if isinstance(name, str) and quoted(name) != name]
        for name in awkward:
            if spelling in name and name in self._formula and quoted(name) not in self._formula:
                return f"there is no column {listed([spelling])}. Did you mean {quoted(name)!r}?"
        for name in awkward:
            message = message.replace(f" {listed([name])}", f" {listed([quoted(name)])}")
        return message

    def dot(self, outcomes: Collection[Name]) -> list[Name]:
        if hint := misread_hint(self._columns):
            raise InputError(f"The data seems to have been read wrongly. {hint}")
        taken = set(outcomes)
        return [name for name in self._columns if name not in taken]


def require_one_side(formula: str, both: list[Name]) -> None:
    if both:
        raise ArgumentError(f"{listed(both)} cannot be on both sides of {formula!r}.")
