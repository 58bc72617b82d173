"""Reading dates and times of any storage, in the time zone that the training data had."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Names
from recipes_py.columns.schema import type_of
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import InputError
from recipes_py.steps.core.step import Context


def require_dated(names: Names, context: Context, accepts: frozenset[str]) -> None:
    """Refuse columns of other types, and say how to make dates of them."""
    if wrong := context.schema.not_of_type(names, accepts):
        hint = "If they are dates and times, convert them with pandas.to_datetime()."
        if all(context.schema.columns[name].type == "date" for name in wrong):
            raise InputError(
                f"column {wrong[0]!r} holds dates without a time of day. Use step_date() for it."
            )
        refuse_types([context.levels_for(name).column(name) for name in wrong], accepts, hint)


def zone_of(column: pd.Series[Any]) -> str | None:
    """The name of a training column's time zone, or None if it has none."""
    zones = {None if zone is None else _zone_name(zone, column) for zone in _zones(column)}
    if len(zones) > 1:
        raise InputError(
            f"column {column.name!r} mixes time zones. Put it in the one whose clock matters: "
            "pandas.to_datetime(column, utc=True).dt.tz_convert('Europe/Paris'), for example."
        )
    return zones.pop() if zones else None


def timestamps(column: pd.Series[Any], zone: str | None) -> pd.DatetimeIndex:
    """A column in the training zone. A plain date stands for its own start there."""
    if column.array.isna().all():
        return pd.DatetimeIndex(np.full(len(column), "NaT", "datetime64[s]")).tz_localize(zone)
    if type_of(column) == "date":
        days = _native(column) if column.dtype != object else _from_objects(column, "D")
        first = np.ones(len(days), dtype=bool)
        return days.tz_localize(zone, ambiguous=first, nonexistent="shift_forward")
    if any((each is None) != (zone is None) for each in _zones(column)):
        if zone is None:
            problem = "has a time zone, but in the training data it had none"
            hint = (
                "Convert it to the training data's clock: .dt.tz_convert(...).dt.tz_localize(None)"
            )
        else:
            problem = f"has times without a time zone, but in the training data it was in {zone}"
            hint = f"Say which zone they are in, as with .dt.tz_localize({zone!r})"
        raise InputError(f"column {column.name!r} {problem}. {hint}.")
    if zone is None:
        return _native(column) if column.dtype != object else _from_objects(column, "us")
    instants = column if column.dtype != object else pd.to_datetime(column, utc=True)
    return _native(instants).tz_convert(zone)


def _native(column: pd.Series[Any]) -> pd.DatetimeIndex:
    if isinstance(column.dtype, pd.ArrowDtype):
        array: Any = column.array
        column = array.__arrow_array__().to_pandas(date_as_object=False)
    return pd.DatetimeIndex(column)


def _from_objects(column: pd.Series[Any], unit: str) -> pd.DatetimeIndex:
    # NumPy reaches years such as 9999, where pandas 2 would choose nanoseconds and overflow.
    values = np.where(column.isna(), np.array(None), column.to_numpy())
    return pd.DatetimeIndex(values.astype(f"datetime64[{unit}]"))


def _zones(column: pd.Series[Any]) -> list[dt.tzinfo | None]:
    if isinstance(column.dtype, pd.ArrowDtype):
        return [_native(column.iloc[:0]).tz]
    if column.dtype != object:
        return [getattr(column.dtype, "tz", None)]
    zones = [getattr(value, "tzinfo", None) for value in column.dropna()]
    return list({id(zone): zone for zone in zones}.values())


def _zone_name(zone: dt.tzinfo, column: pd.Series[Any]) -> str:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is not None:
        return str(dt.timezone(offset))
    raise InputError(
        f"column {column.name!r} is in a time zone without a name ({zone!r}), which may mean "
        "something else on another computer. Name it, as with .dt.tz_convert('Europe/Paris')."
    )
