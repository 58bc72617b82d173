"""A row's columns, as the steps hand them on. Steps that only recode levels write no SQL."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Mapping
from functools import singledispatch
from typing import Any, TypeAlias

import numpy as np
from attrs import define, evolve, field, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import MISSING, UNKNOWN, Levels, places_among
from recipes_py.fitting.sql.inputs import Input, number_key
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.sql.lookups import Lookup
from recipes_py.sql.terms import Graph, NoSqlError, Term
from recipes_py.steps.core.levels import Recoding

AS_GIVEN = object()
"""The level of a value that no step has known so far."""


@frozen(eq=False)
class SqlNominal:
    """A nominal column, as the level that each value of its source has become. None is missing."""

    source: Input | Term
    known: Mapping[Hashable, Hashable] = field(factory=dict)
    others: Hashable = AS_GIVEN
    missing: Hashable = None

    @classmethod
    def of_codes(cls, codes: Term, levels: Levels, first: int = 0) -> SqlNominal:
        return cls(codes, dict(enumerate(levels, first)), None)

    def recoded(self, recoding: Recoding) -> SqlNominal:
        def after(level: Hashable, code: int) -> Hashable:
            if code == UNKNOWN and recoding.others == UNKNOWN:
                return level
            code = {UNKNOWN: recoding.others, MISSING: recoding.missing}.get(code, code)
            return None if code == MISSING else recoding.levels[code]

        wider, codes = self._codes(recoding.levels)
        return wider._with_slots(list(map(after, wider._slots, codes.tolist())))

    def spelled(self) -> SqlNominal:
        return self._with_slots([s if s is None or s is AS_GIVEN else str(s) for s in self._slots])

    def lookups(
        self, levels: Levels, numbers: Floats, unknown: Any = np.nan, missing: Any = np.nan
    ) -> list[Term]:
        """Return a term for each column of `numbers`, which has a row for each level."""
        wider, codes = self._codes(levels)
        ends = [np.broadcast_to(each, numbers.shape[1]) for each in (unknown, missing)]
        lookup, places = wider._lookup()
        return [lookup(each) for each in np.vstack([numbers, *ends])[codes[places]].T]

    def lookup(
        self, levels: Levels, numbers: Any, unknown: float = np.nan, missing: float = np.nan
    ) -> Term:
        return self.lookups(levels, np.asarray(numbers, float)[:, None], unknown, missing)[0]

    def contrasted(self, contrast: Contrast, scores_unseen: bool) -> list[Term]:
        codes = np.array([*range(len(contrast.levels)), UNKNOWN if scores_unseen else MISSING])
        numbers = np.zeros((len(codes), len(contrast.labels)))
        contrast.encode(codes, out=numbers)
        return self.lookups(contrast.levels, numbers[:-1], numbers[-1])

    @property
    def _slots(self) -> list[Hashable]:
        return [*self.known.values(), self.others, self.missing]

    def _with_slots(self, slots: list[Hashable]) -> SqlNominal:
        return SqlNominal(self.source, dict(zip(self.known, slots, strict=False)), *slots[-2:])

    def _codes(self, levels: Levels) -> tuple[SqlNominal, Positions]:
        """Return the column with any of `levels` that its source may hold listed, and each slot's
        code.
        """
        wider = self
        if self.others is AS_GIVEN:
            new = {level: level for level in levels if level not in self.known}
            wider = evolve(self, known={**self.known, **new})
        real = [slot for slot in wider._slots if slot is not None and slot is not AS_GIVEN]
        codes = dict(zip(real, places_among(real, levels), strict=True))
        codes |= {None: MISSING, AS_GIVEN: UNKNOWN}
        return wider, np.array([codes[slot] for slot in wider._slots])

    def _lookup(self) -> tuple[Lookup, list[int]]:
        """Return the lookup on the source, and the slots that it has a place for."""
        source, levels = self.source, tuple(self.known)
        if any(isinstance(value, dt.date) for value in levels):
            raise NoSqlError("its levels are dates")
        key, places = (
            source.key(levels) if isinstance(source, Input) else number_key(source, levels)
        )
        return Lookup(key, tuple(places)), [*places.values(), -2, -1]


Value: TypeAlias = Input | Term | SqlNominal


def as_nominal(value: Value) -> SqlNominal:
    return value if isinstance(value, SqlNominal) else SqlNominal(value)


def as_number(value: Value) -> Term:
    """Return a value as a number. As in a formula, a date counts days and a time seconds."""
    if isinstance(value, SqlNominal):
        # Only booleans are both levels and numbers.
        return value.lookup((False, True), [0, 1])
    return value if isinstance(value, Term) else value.number()


def is_missing(value: Value) -> Term:
    if isinstance(value, SqlNominal):
        return value.lookup((), [], unknown=0, missing=1).equals(1)
    return value.missing if isinstance(value, Term) else value.missing()


@define(eq=False)
class Row:
    graph: Graph
    values: dict[Name, Value]
    scores_unseen: bool = False
    """Whether unseen levels are coded as in `scoring_unseen_levels`."""
    guards: list[Term] = field(factory=list)
    """What must hold of a row for it to get a prediction."""

    def number(self, name: Name) -> Term:
        return as_number(self.values[name])

    def numbers(self, names: Names) -> list[Term]:
        return [self.number(name) for name in names]

    def nominal(self, name: Name) -> SqlNominal:
        return as_nominal(self.values[name])

    def contrasted(self, name: Name, contrast: Contrast) -> list[Term]:
        return self.nominal(name).contrasted(contrast, self.scores_unseen)

    def time(self, name: Name) -> Term:
        value = self.values[name]
        if isinstance(value, Input):
            return value.raw
        if isinstance(value, Term) and value.refused:
            return value
        raise NoSqlError(f"{name!r} is not one of the table's dates")

    def require(self, name: Name, condition: Term) -> None:
        """Give no prediction where a column of the table has a value that `predict` refuses."""
        if isinstance(value := self.values[name], Input) and value.required:
            self.guards.append(value.raw.missing | condition)


@singledispatch
def baked(fitted: Any, row: Row) -> Mapping[Name, Value]:
    """Return the SQL form of a fitted step's `bake`. Each family's module registers its classes."""
    raise NoSqlError


@singledispatch
def undone(fitted: Any, name: Name, value: Term) -> Term:
    """Return the SQL form of a fitted step's `undo`."""
    raise NoSqlError


@singledispatch
def passes(fitted: Any, name: Name, value: Value) -> Term | None:
    """Return the condition on one column under which a step or check lets a row through, if any."""
    raise NoSqlError
