"""A recipe's formula: names joined by `+` and `-`, and nothing that could be run."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import frozen

from recipes_py.arguments import text
from recipes_py.columns.frames import Name, Names, misread_hint, unknown_columns
from recipes_py.errors import ArgumentError, InputError, listed

_TOKEN = re.compile(r"`((?:[^`\\]|\\.)*)`|([~+-])|([^`~+-]+)", re.DOTALL)
_CODE = re.compile(r"[()*:^/|%]")


@frozen
class Formula:
    outcomes: Names
    predictors: Names
    named: Names
    """The predictors that were written out, and did not come through the dot."""


def parse_formula(formula: str, columns: Names) -> Formula:
    """Read `y ~ .`, `y ~ a + b`, `y ~ . - c` or `~ .` against a frame's column names."""
    left, right = _sides(text("formula", formula))
    lookup = NameLookup(columns)
    if any(sign == "-" or name is None for sign, name in left):
        raise ArgumentError(f"The left side of {formula!r} must be column names joined by `+`.")
    outcomes = dict.fromkeys(lookup.find(name) for _, name in left if name is not None)
    predictors: dict[Name, None] = {}
    named = []
    for sign, spelling in right:
        if spelling is None:
            if hint := misread_hint(columns):
                raise InputError(f"The data seems to have been read wrongly. {hint}")
            names = [name for name in columns if name not in outcomes]
        else:
            names = [lookup.find(spelling)]
            named += names
        if sign == "+":
            predictors.update(dict.fromkeys(names))
        else:
            for name in names:
                predictors.pop(name, None)
    if both := [name for name in outcomes if name in predictors]:
        raise ArgumentError(f"{listed(both)} cannot be on both sides of {formula!r}.")
    return Formula(tuple(outcomes), tuple(predictors), tuple(named))


class NameLookup:
    """Finds a column by how a formula spells it, which for the integer 1 is `1`."""

    def __init__(self, columns: Sequence[Name]) -> None:
        self._columns = columns
        self._spellings = dict(zip(map(str, columns), columns, strict=True))
        if len(self._spellings) < len(columns):
            alike = [name for name in columns if self._spellings[str(name)] != name]
            raise InputError(
                f"The data has duplicate column names, once as text and once not: {listed(alike)}."
            )

    def __contains__(self, spelling: str) -> bool:
        return spelling in self._spellings

    def find(self, spelling: str, *, code_hint: bool = True) -> Name:
        if spelling in self._spellings:
            return self._spellings[spelling]
        error = unknown_columns([spelling], self._columns)
        if code_hint and _CODE.search(spelling):
            raise ArgumentError(
                f"A recipe's formula takes only column names, and {error} Use a step for the "
                "rest, such as step_log() or step_interact()."
            )
        raise type(error)(f"In the formula, {error}")


def unquoted(name: str) -> str:
    """A name that stood between backticks, without its escapes."""
    return re.sub(r"\\([`\\])", r"\1", name)


def _sides(formula: str) -> list[list[tuple[str, str | None]]]:
    """The (sign, name) terms on each side of the tilde. The dot's name is None."""
    malformed = ArgumentError(
        f"`formula` must look like 'y ~ .' or 'y ~ a + b', got {formula!r}. "
        "Put backticks round a name that holds `+`, `-` or `~`."
    )
    if _TOKEN.sub("", formula):
        raise malformed
    sides: list[list[tuple[str, str | None]]] = [[]]
    sign: str | None = "+"
    for token in _TOKEN.finditer(formula):
        quoted, operator, bare = token.groups()
        if operator:
            if sign and sides[-1]:
                raise malformed
            sides += [[]] if operator == "~" else []
            sign = "-" if operator == "-" else "+"
        elif quoted is not None or bare.strip():
            if sign is None:
                raise malformed
            name = bare.strip() if quoted is None else unquoted(quoted)
            sides[-1].append((sign, None if quoted is None and name == "." else name))
            sign = None
    if len(sides) != 2 or sign:
        raise malformed
    return sides
