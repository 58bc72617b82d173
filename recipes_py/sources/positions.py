"""The compact forms in which a split keeps its rows."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import MAX_CELLS, must_be
from recipes_py.errors import ArgumentError, ArgumentTypeError, TooLargeError, listed
from recipes_py.numerics.arrays import Positions, other_than


@frozen(eq=False)
class AssignedRows:
    """The rows of one fold. All the folds share one array, of a byte or two for each row."""

    folds: Positions
    which: int
    count: int

    def __len__(self) -> int:
        return self.count


Rows: TypeAlias = Positions | range | AssignedRows
"""Positions in a frame. A range takes the same room however many rows it spans."""

SPLIT_OVERHEAD = 64
"""The room that a split and its id take beside their positions, counted in positions."""


def spelled_out(rows: Rows) -> Positions:
    if isinstance(rows, AssignedRows):
        return np.flatnonzero(rows.folds == rows.which)
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows


def read_only(rows: Rows | None) -> Rows | None:
    """Return positions that cannot be changed, copying them unless they are read-only already."""
    if rows is None or isinstance(rows, range | AssignedRows):
        return rows
    owner = rows if getattr(rows, "base", None) is None else rows.base
    if isinstance(owner, np.ndarray) and not owner.flags.writeable and rows.dtype == np.intp:
        return rows
    rows = np.array(rows, dtype=np.intp)
    rows.flags.writeable = False
    return rows


def compact(rows: Positions) -> Rows:
    """Return positions as a range, if they count up by one."""
    if len(rows) and (np.diff(rows) == 1).all():
        return range(int(rows[0]), int(rows[-1]) + 1)
    return rows


def other_rows(rows: Rows, total: int) -> Positions:
    return other_than(spelled_out(rows), total)


def fold_sizes(fold: Positions, v: int) -> tuple[Positions, Positions]:
    """Return each row's fold in the smallest type, and how many rows each of `v` folds has."""
    fold = fold.astype(np.min_scalar_type(v), copy=False)
    runs = np.array_split(fold, len(fold) // 2**20 + 1)
    return fold, np.sum([np.bincount(run, minlength=v) for run in runs], axis=0)


def checked_positions(name: str, value: Any, total: int) -> Positions:
    """Check a user's 0-based positions in a frame of `total` rows."""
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


def require_room_for(splits: int, positions: int, hint: str) -> None:
    """Refuse a resample set that would keep too many `positions`, counted over all its splits."""
    if (cells := splits * SPLIT_OVERHEAD + positions) > MAX_CELLS:
        raise TooLargeError(
            f"The row positions of {splits:,} splits would take {cells / 2**27:,.1f} GiB of "
            f"memory; the limit is {MAX_CELLS // 2**27} GiB. {hint}"
        )


@frozen(eq=False)
class Fold:
    """A split's positions among `size` rows. A side that is not given is all the other rows."""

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
        """Return the fold without the assessment rows that it trains on, which `lag=` adds."""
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


def same_frame(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Say whether both have the same labels, values, types and order of levels."""
    return first is second or (
        first.equals(second)
        and all(
            ours.categories.equals(theirs.categories)
            for ours, theirs in zip(first.dtypes, second.dtypes, strict=True)
            if isinstance(ours, pd.CategoricalDtype)
        )
    )
