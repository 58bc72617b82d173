"""Rows as JSON gives them: a dict, or a list of dicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from recipes_py.columns.frames import Names
from recipes_py.columns.schema import DATED, Schema
from recipes_py.errors import InputError, listed

Records: TypeAlias = Mapping[Any, Any] | Sequence[Mapping[Any, Any]]


def are_records(data: object) -> bool:
    rows = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(row, Mapping) for row in rows)


def records_frame(data: Any, schema: Schema, needed: Names) -> pd.DataFrame:
    """Make a frame from records. None is missing, and ISO text is a date in a column of dates."""
    rows = [data] if isinstance(data, Mapping) else data
    # JSON's keys are text, whatever the columns were called.
    known: dict[Any, Any] = {str(name): name for name in schema.names}
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row) if rows else needed:
        name, values = known.get(key, key), [row.get(key) for row in rows]
        if name in needed and not all(map(pd.api.types.is_scalar, values)):
            raise InputError(
                f"A record has one value for each column, and {name!r} has several. Pass a list of "
                "records, or a frame."
            )
        columns[name] = pd.Series(values, dtype=None if values else object)
        if name in needed and (type := schema.columns[name].type) in DATED:
            columns[name] = _dates(columns[name].rename(name), type)
    return pd.DataFrame(columns, index=range(len(rows)))


def _dates(column: pd.Series[Any], type: str) -> pd.Series[Any]:
    def read(utc: bool, values: Any = column) -> Any:
        return pd.to_datetime(values, format="ISO8601", utc=utc, errors="coerce")

    if pd.api.types.is_numeric_dtype(column) and column.notna().any():
        return column
    if (wrong := read(True).isna() & column.notna()).any():
        raise InputError(
            f"{column.name!r} needs dates in the ISO form, such as '2024-03-01', and has "
            f"{listed(column[wrong].unique(), 3)}."
        )
    zoned = {pd.Timestamp(value).tz is not None for value in column.dropna()}
    if len(zoned) > 1:
        raise InputError(f"Only some of the times in {column.name!r} have a zone.")
    times: pd.Series[Any] = read(True in zoned)
    return times.dt.date if type == "date" and zoned else times
