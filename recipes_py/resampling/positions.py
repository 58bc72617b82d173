"""The compact forms in which a split keeps its rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import MAX_CELLS, must_be
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import as_frame, own_copy, snapshot
from recipes_py.columns.lazy import is_lazy
from recipes_py.columns.relations import UNRELATED, Relations
from recipes_py.columns.table import Table, surveyed
from recipes_py.errors import ArgumentError, ArgumentTypeError, InputError, TooLargeError, listed
from recipes_py.numerics.arrays import Positions, other_than


@frozen(eq=False)
class Dealt:
    """The rows of one fold, as a byte or two for each row that all the folds of a deal share."""

    folds: Positions
    which: int
    count: int

    def __len__(self) -> int:
        return self.count


Rows: TypeAlias = Positions | range | Dealt
"""Positions in a frame. A range takes the same room however many rows it spans."""

SPLIT_OVERHEAD = 64
"""The room that a split and its id take beside their positions, counted in positions."""


def spelled_out(rows: Rows) -> Positions:
    if isinstance(rows, Dealt):
        return np.flatnonzero(rows.folds == rows.which)
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows


def read_only(rows: Rows | None) -> Rows | None:
    """Positions that nobody can change: a copy, unless that holds already."""
    if rows is None or isinstance(rows, range | Dealt):
        return rows
    owner = rows if getattr(rows, "base", None) is None else rows.base
    if isinstance(owner, np.ndarray) and not owner.flags.writeable and rows.dtype == np.intp:
        return rows
    rows = np.array(rows, dtype=np.intp)
    rows.flags.writeable = False
    return rows


def compact(rows: Positions) -> Rows:
    """Positions as a range, if they count up by one."""
    if len(rows) and (np.diff(rows) == 1).all():
        return range(int(rows[0]), int(rows[-1]) + 1)
    return rows


def other_rows(rows: Rows, total: int) -> Positions:
    return other_than(spelled_out(rows), total)


def rows_by_fold(fold: Positions, v: int, source: Source | None = None) -> Sequence[Rows]:
    """The rows of each of `v` folds, from the fold of each row."""
    fold = fold.astype(np.min_scalar_type(v), copy=False)
    runs = np.array_split(fold, len(fold) // 2**20 + 1)
    counts = np.sum([np.bincount(run, minlength=v) for run in runs], axis=0)
    if source is not None and source.table is not None:
        return [Dealt(fold, at, count) for at, count in enumerate(counts.tolist())]
    return np.split(np.argsort(fold, kind="stable"), np.cumsum(counts)[:-1])


def checked_positions(name: str, value: Any, total: int) -> Positions:
    """A user's 0-based positions in a frame of `total` rows."""
    flat = pd.api.types.is_list_like(value, allow_sets=False) and not isinstance(value, dict)
    if not flat or getattr(value, "ndim", 1) != 1:
        raise must_be(name, "a list of row positions", value, wrong_type=True)
    rows = np.asarray(value) if hasattr(value, "dtype") else pd.Series(value).to_numpy()
    if not len(rows):
        return np.empty(0, dtype=np.intp)
    if rows.dtype.kind == "b":
        raise ArgumentTypeError(
            f"`{name}` must be row positions, got True and False. Pass np.flatnonzero(mask)."
        )
    if rows.dtype.kind not in "iuf" or (rows.dtype.kind == "f" and (rows != rows.round()).any()):
        raise must_be(name, "row positions, which are whole numbers", value, wrong_type=True)
    if len(outside := rows[(rows < 0) | (rows >= total)]):
        raise ArgumentError(
            f"`{name}` must be positions from 0 to {total - 1}, got {listed(outside)}. Positions "
            "start at 0 and are not index labels; data.index.get_indexer(labels) converts those."
        )
    return rows.astype(np.intp)


def require_room_for(splits: int, positions: int, cure: str) -> None:
    """Refuse a resample set that would keep too many `positions`, counted over all its splits."""
    if (cells := splits * SPLIT_OVERHEAD + positions) > MAX_CELLS:
        raise TooLargeError(
            f"The row positions of {splits:,} splits would take {cells / 2**27:,.1f} GiB of "
            f"memory; the limit is {MAX_CELLS // 2**27} GiB. {cure}"
        )


@frozen(eq=False)
class Fold:
    """A split's positions among so many rows. A side that is not given is all the other rows."""

    size: int
    analysis: Rows | None
    assessment: Rows | None

    @property
    def in_id(self) -> Positions:
        return self._side(self.analysis, self.assessment)

    @property
    def out_id(self) -> Positions:
        return self._side(self.assessment, self.analysis)

    @property
    def sizes(self) -> tuple[int, int]:
        if self.analysis is None:
            assert self.assessment is not None
            return self.size - len(self.assessment), len(self.assessment)
        return len(self.analysis), len(self.out_id if self.assessment is None else self.assessment)

    @property
    def positions_kept(self) -> int:
        """How many positions it keeps in memory."""
        return sum(len(s) for s in (self.analysis, self.assessment) if isinstance(s, np.ndarray))

    def scored(self) -> Fold:
        """The fold without the assessment rows that it also learns from, as `lag=` lends them."""
        ours, theirs = self.analysis, self.assessment
        if ours is None or theirs is None:
            return self
        if isinstance(ours, range) and isinstance(theirs, range) and ours.start <= theirs.start:
            return Fold(self.size, ours, range(max(ours.stop, theirs.start), theirs.stop))
        return Fold(self.size, ours, compact(self.out_id[~np.isin(self.out_id, self.in_id)]))

    def _side(self, side: Rows | None, opposite: Rows | None) -> Positions:
        if side is not None:
            return spelled_out(side)
        assert opposite is not None
        return other_rows(opposite, self.size)


@frozen(eq=False)
class Source:
    """The rows that a fold's positions refer to: those of a frame, or some of them."""

    frame: pd.DataFrame
    rows: Rows | None = field(default=None, converter=read_only)
    given: pd.DataFrame | None = None
    """The user's frame, if that has empty rows as well. Their positions are reported in it."""
    places: Positions | None = None
    """Where the rows of `frame` stand in `given`."""
    table: Table | None = None
    """A Dask frame that has the rows. Then `frame` is only its sample."""
    relations: Relations = UNRELATED
    """The groups or the time that the folds were made by, for each row of `frame` or `table`."""

    def __len__(self) -> int:
        if self.table is not None:
            return len(self.table)
        return len(self.frame if self.rows is None else self.rows)

    def ids(self, positions: Positions) -> Positions:
        """The positions in `frame`."""
        return positions if self.rows is None else spelled_out(self.rows)[positions]

    def reported(self, positions: Positions) -> Positions:
        """The positions in `data`."""
        return positions if self.places is None else self.places[positions]

    def take(self, positions: Positions) -> pd.DataFrame:
        if self.table is not None:
            return cast("pd.DataFrame", self.table.take(positions))
        return self.frame.take(self.ids(positions))

    def subset(self, rows: Rows) -> Source:
        rows = rows if self.rows is None else self.ids(spelled_out(rows))
        return Source(self.frame, rows, relations=self.relations)

    def by_group(self, groups: pd.Series[Any]) -> Source:
        return evolve(self, relations=Relations(keys=(groups,)))

    def by_time(self, time: pd.Series[Any]) -> Source:
        return evolve(self, relations=Relations(time=time))

    @property
    def whole(self) -> pd.DataFrame:
        """All the rows. Not to be changed."""
        if self.table is not None:
            raise InputError("This needs all the rows in memory, and these are of a Dask frame.")
        return self.whole_or_sample

    @property
    def whole_or_sample(self) -> pd.DataFrame:
        return self.frame if self.rows is None else self.frame.take(spelled_out(self.rows))

    @property
    def data(self) -> pd.DataFrame:
        if self.table is not None:
            return cast("pd.DataFrame", self.table.data)
        return snapshot(self.whole if self.given is None else self.given)


def rows_to_split(data: object) -> Source:
    """A user's frame as what a split will hold. Its empty rows are in no split."""
    given = own_copy(as_frame(data))
    source = Source(given)
    if (places := filled_rows(given)) is not None:
        source = Source(given.take(places), None, given, places)
    return _with_two_rows(source)


def rows_to_deal(data: object, **columns: object) -> tuple[Source, pd.DataFrame]:
    """As `rows_to_split`, or of a Dask frame; and a frame of all the rows that has some columns."""
    if not is_lazy(data):
        return (source := rows_to_split(data)), source.frame
    table, frame = surveyed(data, columns)
    return _with_two_rows(Source(table.sample, places=table.rows, table=table)), frame


def _with_two_rows(source: Source) -> Source:
    if len(source) < 2:
        raise InputError(
            f"`data` has {'one row' if len(source) else 'no rows'}; a split needs two."
        )
    return source


def same_frame(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether both have the same labels, values, types and order of levels."""
    return first is second or (
        first.equals(second)
        and all(
            ours.categories.equals(theirs.categories)
            for ours, theirs in zip(first.dtypes, second.dtypes, strict=True)
            if isinstance(ours, pd.CategoricalDtype)
        )
    )
