"""A split and a set of them. Both hold one frame and positions in it, never copies."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.columns.frames import as_frame, snapshot
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Positions


def _read_only(positions: Positions | None) -> Positions | None:
    if positions is not None:
        positions = np.array(positions, dtype=np.intp)
        positions.flags.writeable = False
    return positions


@frozen(eq=False, repr=False)
class Split:
    """Rows to learn from and rows to judge by. A side that is not given is all the other rows."""

    _frame: pd.DataFrame
    _in_id: Positions | None = field(default=None, converter=_read_only)
    _out_id: Positions | None = field(default=None, converter=_read_only)

    @property
    def data(self) -> pd.DataFrame:
        """The whole frame."""
        return snapshot(self._frame)

    @property
    def in_id(self) -> Positions:
        """The 0-based positions of the analysis rows."""
        return self._other_rows(self._out_id) if self._in_id is None else self._in_id

    @property
    def out_id(self) -> Positions:
        """The 0-based positions of the assessment rows."""
        return self._other_rows(self._in_id) if self._out_id is None else self._out_id

    @property
    def learns_from_the_rest(self) -> bool:
        """Whether the analysis rows are defined as all those outside the assessment set."""
        return self._in_id is None

    def analysis(self) -> pd.DataFrame:
        """The rows to learn from."""
        return self._frame.take(self.in_id)

    def assessment(self) -> pd.DataFrame:
        """The rows to judge by."""
        return self._frame.take(self.out_id)

    def training(self) -> pd.DataFrame:
        """The rows to learn from."""
        return self.analysis()

    def testing(self) -> pd.DataFrame:
        """The rows to judge by."""
        return self.assessment()

    def alone(self, id: str) -> Resamples:
        """This split as a set of one."""
        return Resamples(self._frame, (self,), {"id": (id,)}, id)

    def _other_rows(self, positions: Positions | None) -> Positions:
        other = np.ones(len(self._frame), dtype=bool)
        other[positions] = False
        return np.flatnonzero(other)

    def __repr__(self) -> str:
        sizes = f"{len(self.in_id)}/{len(self.out_id)}/{len(self._frame)}"
        return f"<Split: analysis/assessment/total {sizes}>"


@frozen(eq=False, repr=False)
class Resamples:
    """Splits of one frame, with an id for each."""

    _frame: pd.DataFrame
    splits: tuple[Split, ...]
    _ids: dict[str, tuple[str, ...]]
    description: str

    @property
    def data(self) -> pd.DataFrame:
        """The whole frame."""
        return snapshot(self._frame)

    @property
    def shared_frame(self) -> pd.DataFrame:
        """The whole frame without a copy, for code that promises not to change it."""
        return self._frame

    @property
    def ids(self) -> pd.DataFrame:
        """A row for each split: `id`, and `id2` for the folds of repeated cross-validation."""
        return pd.DataFrame(self._ids)

    @property
    def labels(self) -> list[str]:
        """Each split's ids in one string, such as `Repeat1 Fold03`."""
        return [" ".join(parts) for parts in zip(*self._ids.values(), strict=True)]

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)

    def __getitem__(self, position: int) -> Split:
        return self.splits[position]

    def __repr__(self) -> str:
        lines = [
            f"  {label}  {len(split.in_id)}/{len(split.out_id)}"
            for label, split in zip(self.labels[:10], self.splits, strict=False)
        ]
        more = [f"  and {len(self) - 10} more"] if len(self) > 10 else []
        return "\n".join([f"{self.description} (analysis/assessment rows)", *lines, *more])


def rows_to_split(data: object) -> pd.DataFrame:
    """A user's frame as the one that a split will hold."""
    frame = as_frame(data)
    if len(frame) < 2:
        raise InputError(f"`data` has {'one row' if len(frame) else 'no rows'}; a split needs two.")
    return snapshot(frame)


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """R's ids, padded to one width: `Fold01` to `Fold10`."""
    return tuple(f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1))
