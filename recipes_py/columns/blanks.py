"""The wholly empty rows and unnamed columns that a spreadsheet leaves in a file."""

from __future__ import annotations

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Names, names_of, unnamed_among
from recipes_py.numerics.arrays import Positions, other_than


def filled_rows(frame: pd.DataFrame) -> Positions | None:
    """Return the rows that hold anything, or None if all do.

    A label such as a date counts as something. So does the row of a frame of one column, since
    pandas reads no row from an empty line.
    """
    if frame.shape[1] < 2 or not len(empty := np.flatnonzero(pd.isna(frame.iloc[:, 0].array))):
        return None
    if frame.index.dtype.kind not in "iu":
        empty = empty[frame.index.take(empty).to_frame().isna().to_numpy().all(axis=1)]
    for columns in (slice(-4, None), slice(None)):
        empty = empty[frame.iloc[empty, columns].isna().to_numpy().all(axis=1)]
    return other_than(empty, len(frame)) if len(empty) else None


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if (rows := filled_rows(frame)) is None else frame.take(rows)


def filled_names(frame: pd.DataFrame) -> Names:
    """Return the names of the columns, but for those that have neither a name nor a value."""
    names = names_of(frame)
    empty = {name for name in unnamed_among(names) if len(frame) and not frame[name].count()}
    return tuple([name for name in names if name not in empty]) if empty else names
