"""How the rows of a frame are related: which belong together, and which come later."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.frames import Name
from recipes_py.columns.schema import DATED, NUMERIC, type_of, types_by_name
from recipes_py.errors import ColumnTypeError, InputError, counted
from recipes_py.numerics.arrays import Positions

Values: TypeAlias = "pd.Series[Any]"
INDEX = "the index"
"""The name of times that are in an index which has no name."""


@frozen(kw_only=True, eq=False)
class Relations:
    """The groups and the times of a frame's rows. Nothing is worked out until it is needed."""

    frame: pd.DataFrame | None = None
    """The frame as the user gave it, whose index may show that some rows are copies."""
    keys: tuple[Values, ...] = ()
    """Columns that name groups. Rows that share a value in any of them belong together."""
    time: Values | None = None
    """Each row's time. It has no name where only the order of the rows is known."""

    @cached_property
    def groups(self) -> Positions | None:
        """A number for each row, shared by the rows of a group."""
        return _connected([group_numbers(key) for key in self.keys]) if self.keys else None

    @cached_property
    def copies(self) -> Positions | None:
        """A number for each row, if the index repeats and rows of the same label are all equal.

        That is how `analysis()` of a bootstrap, or `sample(replace=True)`, leaves a frame.
        """
        if self.frame is None or self.frame.index.is_unique:
            return None
        labels = self.frame.index.factorize(use_na_sentinel=False)[0]
        originals = np.unique(labels, return_index=True)[1][labels]
        columns = (column.array for _, column in self.frame.items())
        return labels if all(each.equals(each.take(originals)) for each in columns) else None

    @cached_property
    def times(self) -> Positions | None:
        """The rank of each row's time among the distinct times, or -1 where it is missing."""
        return None if self.time is None else time_ranks(self.time)

    @property
    def group_name(self) -> Name | None:
        return next((key.name for key in self.keys), None)  # type: ignore[return-value]

    @property
    def time_name(self) -> Name | None:
        return None if self.time is None else self.time.name  # type: ignore[return-value]

    def joined(self, other: Relations) -> Relations:
        """Add what others know of the same rows. A named time wins over the order of the rows."""
        names = [key.name for key in self.keys if key.name is not None]
        keys = self.keys + tuple([key for key in other.keys if key.name not in names])
        ours = self.time is not None and (self.time_name is not None or other.time is None)
        return evolve(self, keys=keys, time=self.time if ours else other.time)

    def found_in(self, frame: pd.DataFrame) -> Relations:
        """Return the relations that the same columns, or the same order, give another frame."""
        keys = tuple([frame[key.name] for key in self.keys if key.name in frame.columns])
        time = None if self.time is None else time_in(frame, self.time_name)
        if time is None and self.time is not None:
            time = row_order(len(frame))
        return Relations(keys=keys, time=time)

    def take(self, rows: Positions) -> Relations:
        """Return the relations of a new frame that is made of some rows, perhaps repeated."""
        time = None if self.time is None else self.time.take(rows)
        return Relations(keys=tuple([key.take(rows) for key in self.keys]), time=time)


UNRELATED = Relations()


def row_order(count: int) -> Values:
    """Return the times of rows of which only the order is known."""
    return pd.Series(pd.RangeIndex(count))


def time_in(frame: pd.DataFrame, name: Name | None) -> Values | None:
    """Return the column or the level of the index that has this name, if there is one."""
    if name in frame.columns:
        return frame[name]
    return next((each for each in _index_times(frame) if each.name == name), None)


def new_times(frame: pd.DataFrame, name: Name | None) -> Values | None:
    """Return the times in new data as numbers or instants, however a file has brought them."""
    if (column := None if name is None else time_in(frame, name)) is None:
        return None
    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.Series(column.dt.to_timestamp(), name=name)
    if type_of(column) in DATED | {"string"}:
        return pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
    return column if type_of(column) in NUMERIC | {"ordered"} or column.dtype.kind == "m" else None


def group_numbers(column: Values) -> Positions:
    """Number the groups in the order in which they first appear."""
    numbers = np.asarray(column.array.factorize()[0], dtype=np.intp)
    if missing := int((numbers < 0).sum()):
        raise InputError(
            f"the group {column.name!r} is missing in {counted(missing, 'row')}, which could "
            "belong to any group. Drop those rows, or give them a group with fillna()."
        )
    # An Arrow dictionary keeps its own numbering, unused values and all.
    return pd.factorize(numbers)[0]


def series_numbers(columns: pd.DataFrame) -> Positions:
    """Number the combinations of some columns. A row with a missing value is on its own."""
    numbers = np.zeros(len(columns), dtype=np.intp)
    for _, column in columns.items():
        codes = np.asarray(column.array.factorize()[0], dtype=np.intp)
        codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes) + len(codes)
        numbers = pd.factorize(numbers * (codes.max(initial=0) + 1) + codes)[0]
    return numbers


def time_ranks(column: Values) -> Positions:
    """Rank the distinct times from 0, with -1 for a missing one."""
    counts_time = isinstance(column.dtype, pd.PeriodDtype) or column.dtype.kind == "m"
    if not (counts_time or type_of(column) in DATED | NUMERIC | {"ordered"}):
        raise ColumnTypeError(
            f"the time column {column.name!r} must hold dates, numbers or ordered categories, but "
            f"has the dtype {column.dtype}. Convert it with pd.to_datetime()."
        )
    return np.asarray(column.factorize(sort=True)[0], dtype=np.intp)


def time_steps(times: Positions, series: Positions) -> tuple[Positions, Positions]:
    """Return the rows that have a time and follow another of their series, and how much later."""
    order = np.flatnonzero(times >= 0)
    order = order[np.argsort(series[order], kind="stable")]
    follows = np.diff(series[order]) == 0
    return order[1:][follows], np.diff(times[order])[follows]


def out_of_order(name: Name | None, row: int) -> InputError:
    what, sort = f"the time column {name!r}", f"sort_values({name!r}, kind='stable')"
    if name == INDEX:
        what, sort = "the index of times", "sort_index(kind='stable')"
    return InputError(
        f"{what} goes back at position {row}, so later rows would predict earlier ones. Sort the "
        f"frame first: data.{sort}."
    )


def apparent_time(frame: pd.DataFrame) -> Values | None:
    """Find the dates, in the index or a column, by which someone has evidently sorted the rows.

    Dates that ascend are preferred, and of those the finest. Otherwise they may run backwards,
    start again for each series, or have been shuffled. Dates that never were in order, such as
    dates of birth, say nothing.
    """
    found = [frame[name] for name, type in types_by_name(frame).items() if type in DATED]
    found += [
        frame.iloc[:, at] for at, kind in enumerate(frame.dtypes) if type(kind) is pd.PeriodDtype
    ]
    ranked = []
    for column in found + _index_times(frame):
        # Times with a zone and times without one have no order.
        with suppress(TypeError):
            ranked.append((column, time_ranks(column)))
    ranked = sorted([each for each in ranked if each[1].max(initial=0)], key=lambda e: -e[1].max())
    tests = [_ascend, _missorted]
    if frame.index.dtype.kind in "iu" and frame.index.is_unique:
        # Rows that have been shuffled keep the labels that they had when they were in order.
        tests.append(lambda ranks: len(ranks) > 8 and _ascend(ranks[frame.index.argsort()]))
    return next((column for test in tests for column, ranks in ranked if test(ranks)), None)


def _ascend(ranks: Positions) -> bool:
    return bool((np.diff(ranks[ranks >= 0]) >= 0).all())


def _index_times(frame: pd.DataFrame) -> list[Values]:
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    timed = [level for level in levels if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)]
    return [pd.Series(level, name=level.name or INDEX) for level in timed]


def _missorted(ranks: Positions) -> bool:
    """Say whether times repeat in short cycles, or go one way and yet do not end up later."""
    ranks = ranks[ranks >= 0]
    if len(ranks) >= 12 and any(np.array_equal(ranks[each:], ranks[:-each]) for each in (2, 3, 4)):
        return True
    steps = np.sign(np.diff(ranks))
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    first, second = np.array_split(ranks, 2)
    overlap = np.quantile(second, 0.25) < np.quantile(first, 0.75)
    # A few dates can fall into such an order by chance.
    return bool(overlap and abs(rises - falls) >= max(0.6 * (rises + falls), 7 if rises else 3))


def _connected(numberings: Sequence[Positions]) -> Positions:
    """Number the smallest groups that split no group of any of the numberings."""
    joined = numberings[0]
    for other in numberings[1:]:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        size = len(joined)
        links = coo_array((np.ones(size), (joined, size + other)), shape=(2 * size, 2 * size))
        joined = pd.factorize(connected_components(links, directed=False)[1][joined])[0]
    return joined
