"""A frame in memory as a source of data, and the choice of the source for a user's data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, TypeVar

import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.catalog import other_source
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import Names, as_frame, only, snapshot
from recipes_py.columns.libraries import library_of
from recipes_py.columns.relations import Relations
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Positions
from recipes_py.sources.base import DataSource
from recipes_py.sources.positions import Rows, read_only, spelled_out

T = TypeVar("T")


@frozen(eq=False)
class MemorySource(DataSource):
    """The rows of a frame, or some of them."""

    rows: Rows | None = field(default=None, converter=read_only)
    given: pd.DataFrame | None = None
    """The user's frame, if that has empty rows as well. Positions are reported in it."""
    _library: str | None = None

    backend = "tuning.execution.memory.MemoryBackend"

    @classmethod
    def of(cls, data: Any, argument: str = "data") -> Self:
        given, library = as_frame(data, argument), library_of(data)
        if (places := filled_rows(given)) is None:
            return cls(given, library=library)
        return cls(given.take(places), None, given, library, places=places)

    @classmethod
    def mapped(cls, data: Any, whole: Callable[[Any], T], by_part: Callable[[], Any]) -> T:
        return whole(data)

    def __len__(self) -> int:
        return len(self.frame if self.rows is None else self.rows)

    @property
    def data(self) -> pd.DataFrame:
        return snapshot(self.in_memory if self.given is None else self.given)

    @property
    def in_memory(self) -> pd.DataFrame:
        return self.frame if self.rows is None else self.frame.take(spelled_out(self.rows))

    @property
    def library(self) -> str | None:
        return self._library

    def selected(self, names: Names) -> Self:
        return type(self)(snapshot(only(self.frame, names)), library=self._library)

    def surveyed(self, **columns: object) -> tuple[Self, pd.DataFrame]:
        if self.given is None:
            return (own := evolve(self, frame=snapshot(self.frame))), own.frame
        return evolve(self, given=snapshot(self.given)), self.frame

    def take(self, positions: Positions) -> pd.DataFrame:
        return self.frame.take(self.ids(positions))

    def training(self, spec: Any, model: Any = None) -> Any:
        start = spec.start(self.frame, self.relations)
        return start if self.rows is None else spec.with_history(start).only(spelled_out(self.rows))

    def ids(self, positions: Positions) -> Positions:
        return positions if self.rows is None else spelled_out(self.rows)[positions]

    def subset(self, rows: Rows) -> MemorySource:
        rows = rows if self.rows is None else self.ids(spelled_out(rows))
        return MemorySource(self.frame, rows, relations=self.relations)

    def relations_with(self, spec: Any, known: Relations) -> Relations:
        relations: Relations = spec.start(self.frame, known).batch.relations
        return relations


def source_type(data: object) -> type[DataSource]:
    """Return the kind of source that a user's data is."""
    kind: type[DataSource] = other_source(data) or MemorySource
    return kind


def as_source(data: object, argument: str = "data") -> DataSource:
    return source_type(data).of(data, argument)


def rows_to_split(data: object) -> MemorySource:
    """Return a frame in memory as what a split will hold. Its empty rows are in no split."""
    return _with_two_rows(MemorySource.of(data).surveyed()[0])


def any_rows_to_split(data: object, **columns: object) -> tuple[DataSource, pd.DataFrame]:
    """Return any data as what a split will hold, and a frame with all the rows of some columns."""
    source, frame = as_source(data).surveyed(**columns)
    return _with_two_rows(source), frame


S = TypeVar("S", bound=DataSource)


def _with_two_rows(source: S) -> S:
    if len(source) < 2:
        raise InputError(
            f"`data` has {'one row' if len(source) else 'no rows'}; a split needs two."
        )
    return source
