"""The compact forms in which a split keeps its rows."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import MAX_CELLS, must_be
from recipes_py.errors import ArgumentError, ArgumentTypeError, TooLargeError, listed
from recipes_py.numerics.arrays import Positions, other_than

Rows: TypeAlias = Positions | range
"""Positions in a frame. A range takes the same room however many rows it spans."""

SPLIT_OVERHEAD = 64
"""The room that a split and its id take beside their positions, counted in positions."""


def spelled_out(rows: Rows) -> Positions:
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows


def read_only(rows: Rows | None) -> Rows | None:
    """Positions that nobody can change: a copy, unless that holds already."""
    if rows is None or isinstance(rows, range):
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


def rows_by_fold(fold: Positions, v: int) -> list[Positions]:
    """The rows of each of `v` folds, from the fold of each row."""
    order = np.argsort(fold.astype(np.min_scalar_type(v)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(fold, minlength=v))[:-1])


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
class Subset:
    """Some rows of a frame, which stand in for a frame of their own without being copied."""

    frame: pd.DataFrame
    rows: Rows = field(converter=read_only)

    def take(self, positions: Positions) -> pd.DataFrame:
        return self.frame.take(spelled_out(self.rows)[positions])

    def __len__(self) -> int:
        return len(self.rows)


Source: TypeAlias = pd.DataFrame | Subset
"""What the positions of a split refer to."""


def subset(source: Source, rows: Rows) -> Subset:
    if isinstance(source, Subset):
        return Subset(source.frame, spelled_out(source.rows)[spelled_out(rows)])
    return Subset(source, rows)


def whole_of(source: Source) -> pd.DataFrame:
    return source.frame.take(spelled_out(source.rows)) if isinstance(source, Subset) else source


def same_frame(one: Source, other: Source) -> bool:
    """Whether both have the same labels, values, types and order of levels."""
    if one is other:
        return True
    first, second = whole_of(one), whole_of(other)
    return first.equals(second) and all(
        ours.categories.equals(theirs.categories)
        for ours, theirs in zip(first.dtypes, second.dtypes, strict=True)
        if isinstance(ours, pd.CategoricalDtype)
    )
