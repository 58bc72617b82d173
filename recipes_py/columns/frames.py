"""Taking a user's frame in, and the ways that columns leave and join one."""

from __future__ import annotations

import difflib
import operator
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be
from recipes_py.columns.libraries import library_of, to_pandas
from recipes_py.errors import ColumnError, InputError, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Positions

Name: TypeAlias = str | int
Names: TypeAlias = tuple[Name, ...]

_COPIES_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_UNNAMED = re.compile(
    r"Unnamed: \d+(\.\d+)?|\s*|_duplicated_\d+|__index_level_\d+__|__null_dask_index__"
)
"""What pandas, polars, pyarrow and Dask call a column or an index that has no name."""
STRAY_VALUES = (
    "like values that a stray separator has pushed past the last column. Check the rows that have "
    "a value there, then drop the column"
)
_NUMBERED = re.compile(r"column\d+")


class ArrowFrame(Protocol):
    """A frame of polars', pyarrow's or another library's that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class PartitionedFrame(Protocol):
    """A frame of Dask's."""

    @property
    def npartitions(self) -> Any: ...


Frame: TypeAlias = pd.DataFrame | ArrowFrame | PartitionedFrame
"""What a public function takes as data."""
SameFrame = TypeVar("SameFrame", bound=Frame)
"""Data whose results come back in its own library."""


def as_frame(data: object, argument: str = "data") -> pd.DataFrame:
    """Return a user's frame as a pandas frame, and refuse repeated column names."""
    if library_of(data):
        data = to_pandas(data)
    if not isinstance(data, pd.DataFrame):
        raise must_be(
            argument, "a pandas DataFrame, or polars' or pyarrow's", data, wrong_type=True
        )
    if isinstance(data.columns, pd.MultiIndex):
        raise InputError(f"`{argument}` has several rows of column names; flatten them into one.")
    if not data.columns.is_unique:
        repeats = [name for name, count in Counter(data.columns).items() if count > 1]
        raise InputError(
            f"`{argument}` has {counted(len(repeats), 'duplicate column name')}: "
            f"{listed(repeats)}. Rename or drop the repeats."
        )
    if not data.flags.allows_duplicate_labels:
        # Steps and resamples repeat rows, with their labels.
        data = data.set_flags(allows_duplicate_labels=True)
    return with_nan_as_missing(data)


def with_nan_as_missing(frame: pd.DataFrame) -> pd.DataFrame:
    """Make any NaN in Arrow or nullable floats a missing value, so that `isna()` sees it."""
    dtypes = frame.dtypes.tolist()
    distinct = dict(zip(map(id, dtypes), dtypes, strict=True)).values()
    if not (suspects := [d for d in distinct if not isinstance(d, np.dtype) and d.kind == "f"]):
        return frame
    mended = frame.copy(deep=False)
    for at in [at for at, dtype in enumerate(dtypes) if dtype in suspects]:
        column = frame.iloc[:, at]
        if ((missing := np.isnan(numbers(column))) != column.isna().to_numpy()).any():
            mended.isetitem(at, column.mask(missing).array)
    return mended


def is_frame(data: object) -> bool:
    return isinstance(data, pd.DataFrame) or library_of(data) is not None


def snapshot(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a copy that later changes to `frame` cannot reach. On pandas 3 it costs nothing."""
    return frame.copy(deep=not _COPIES_ON_WRITE)


def names_of(frame: pd.DataFrame) -> Names:
    return tuple(frame.columns.tolist())


def pick(frame: pd.DataFrame, names: Sequence[Name]) -> pd.DataFrame:
    """Return the named columns, in that order.

    Always pass names through here: they may be integers.
    """
    there = names_of(frame)
    if len(names) == len(there) and tuple(names) == there:
        return frame
    at = positions_of(tuple(names), there)
    runs = np.split(at, np.flatnonzero(np.diff(at) != 1) + 1) if len(frame) > 10_000 else []
    if _COPIES_ON_WRITE and len(at) and 1 < len(runs) < 100:
        # Slices share the frame's memory, where `take` would copy it.
        return pd.concat([frame.iloc[:, run[0] : run[-1] + 1] for run in runs], axis=1)
    return frame.take(at, axis=1)


def only(frame: pd.DataFrame, names: Names) -> pd.DataFrame:
    """Return the named columns in any order, which spares a frame that has no others from being
    copied.
    """
    return frame if len(names) == frame.shape[1] else pick(frame, names)


def alike(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Say whether two frames surely have the same names and types, without reading columns."""
    if not one.columns.equals(other.columns):
        return False
    ours, theirs = one.dtypes.tolist(), other.dtypes.tolist()
    # The type of a column of objects depends on its values.
    return all(map(operator.is_, ours, theirs)) and id(np.dtype(object)) not in map(id, ours)


def column_positions(frame: pd.DataFrame, names: Names) -> Positions:
    return positions_of(names, names_of(frame))


def numbers(data: pd.DataFrame | pd.Series[Any]) -> Floats:
    """Return numeric or boolean columns as float64, with NaN for missing. Do not write to it."""
    dtypes = {data.dtype} if isinstance(data, pd.Series) else set(data.dtypes.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        return data.to_numpy(dtype=np.float64)
    if isinstance(data, pd.DataFrame):
        return np.array([numbers(column) for _, column in data.items()]).T
    if not pd.api.types.is_numeric_dtype(data.dtype):
        data = data.astype(object).where(data.notna(), np.nan)
    return data.to_numpy(dtype=np.float64, na_value=np.nan)


def frame_of(values: Floats, names: Sequence[Name], like: pd.DataFrame) -> pd.DataFrame:
    """Return a block of numbers as a frame on the rows of `like`, without a copy."""
    return pd.DataFrame(values, index=like.index, columns=list(names), copy=False)


def with_columns(frame: pd.DataFrame, new: pd.DataFrame, *, front: bool) -> pd.DataFrame:
    """Return a user's frame with more columns for the same rows, as `augment` gives it."""
    if taken := [name for name in new.columns if name in frame.columns]:
        raise InputError(f"The data already has {listed(taken)}. Drop or rename it first.")
    pair = [new.set_axis(frame.index), snapshot(frame)]
    return pd.concat(pair if front else pair[::-1], axis=1)


def blank_columns(frame: pd.DataFrame) -> Names:
    """Return the columns that hold only missing values."""
    suspects = np.flatnonzero(frame.iloc[:1].isna().to_numpy().all(axis=0))
    return tuple([frame.columns[at] for at in suspects.tolist() if not frame.iloc[:, at].count()])


def unnamed_among(names: Collection[Name]) -> list[Name]:
    """Return the names that a library made up for columns that had none."""
    texts = [name for name in names if isinstance(name, str)]
    unnamed: list[Name] = [name for name in texts if _UNNAMED.fullmatch(name)]
    # DuckDB calls a nameless first column "column0". Among "column1" and so on, that is a name.
    numbered = list(filter(_NUMBERED.fullmatch, texts)) if "column0" in "".join(texts) else []
    if len(numbered) == 1 < len(names) and numbered[0].rstrip("0") == "column":
        unnamed += numbered
    return unnamed


def stray_index(names: Iterable[Name]) -> InputError:
    """Return the error for columns without a name that `.` has made predictors."""
    found = sorted(map(str, names))
    if found == [f"Unnamed: {at}" for at in range(len(found))]:
        places = list(range(len(found))) if len(found) > 1 else 0
        cause = f"like a saved index. Read the file with index_col={places}, or drop the column"
    elif all(name.startswith(("__", "column", "Unnamed: 0")) for name in found):
        cause = "like a saved index. Drop the column"
    else:
        cause = STRAY_VALUES
        if not all(name.startswith("Unnamed") for name in found):
            cause = f"like a saved index, or {cause}"
    return InputError(
        f"{listed(found)} became a predictor through `.`, but had no name in the file, {cause}. "
        "To use it, give it a name."
    )


def misread_hint(names: Collection[Name]) -> str:
    """Return a hint if a frame's column names show that its file was read wrongly, or else ""."""
    unnamed = len(unnamed_among(names))
    if len(names) - unnamed <= 3:
        if any(str(name).startswith("sep=") for name in names):
            return "The file's first line is a spreadsheet's `sep=`: read it with skiprows=1."
        for mark, separator in [(";", "';'"), ("\t", "'\\t'"), ("|", "'|'"), (",", "','")]:
            # A title may well hold a comma, and the other marks may come with trailing commas.
            least = len(names) if mark == "," else max(len(names) - unnamed, 1 + bool(unnamed))
            if any(str(name).count(mark) >= least for name in names):
                decimal = " (and decimal=',' if it has decimal commas)" if mark == ";" else ""
                return (
                    f"A column's name holds {separator}, so the file was not split into columns: "
                    f"read it with sep={separator}{decimal}."
                )
    if unnamed >= 2 and 2 * unnamed > len(names):
        return (
            "Most columns have no name, as when a title stands above the header: "
            "read the file with skiprows=."
        )
    return ""


def warn_if_shifted(frame: pd.DataFrame) -> None:
    """Warn if a trailing separator in each row has made the first column the index."""
    index = frame.index
    if not frame.size or index.names != [None] or pd.isna(frame.iat[0, -1]) is not True:
        return
    if not frame.iloc[:, -1].count() and not (index.dtype.kind == "i" and index.is_unique):
        warn(
            f"The last column, {frame.columns[-1]!r}, is empty and the index holds data. If the "
            "file's rows end in a separator, every column has its neighbour's values: read it with "
            "index_col=False."
        )


def unknown_columns(missing: Iterable[Name], there: Collection[Name]) -> ColumnError:
    """Return the error for names that are not columns, with near names or the likely cause."""
    absent = list(missing)
    message = f"there is no column {listed(absent)}."
    if hint := misread_hint(there):
        return ColumnError(f"{message} {hint}").about(absent)
    spellings = {str(name).strip().casefold(): name for name in there}
    near = [
        spellings[match]
        for name in absent[:3]
        for match in difflib.get_close_matches(str(name).strip().casefold(), spellings, n=3)
    ]
    if near:
        message += f" Did you mean {listed(dict.fromkeys(near))}?"
    else:
        message += f" The columns are {listed(there, most=12) or 'none'}."
    if len(there) == 1:
        message += " If the file has a title above its header, read it with skiprows=."
    return ColumnError(message).about(absent)


def require_columns(frame: pd.DataFrame, names: Names, what: str) -> None:
    require_names(names_of(frame), names, what)


def require_names(there: Names, names: Names, what: str) -> None:
    if names != there and (missing := set(names).difference(there)):
        error = unknown_columns([name for name in names if name in missing], there)
        raise ColumnError(f"{what} lacks a column that is needed: {error}").about(error.columns)


def column_of(frame: pd.DataFrame, name: object, argument: str) -> pd.Series[Any]:
    """Return the column that a user's argument names."""
    if not isinstance(name, str | int | np.integer):
        raise must_be(argument, "the name of a column", name, wrong_type=True)
    if name not in frame.columns:
        error = unknown_columns([name], names_of(frame))  # type: ignore[list-item]
        raise ColumnError(f"`{argument}`: {error}").about(error.columns)
    return frame[name]


def positions_of(names: tuple[Hashable, ...], among: tuple[Hashable, ...]) -> Positions:
    """Return where each name stands among others; a KeyError if it is not there."""
    start = among.index(names[0]) if names and names[0] in among else 0
    if names == among[start : start + len(names)]:
        return np.arange(start, start + len(names))
    places = dict(zip(among, range(len(among)), strict=True))
    return np.array([places[name] for name in names], dtype=np.intp)
