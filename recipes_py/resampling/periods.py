"""The calendar period that each row of a time column falls in."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be
from recipes_py.columns.frames import Name, column_of, numbers
from recipes_py.columns.schema import DATED, type_of
from recipes_py.errors import ArgumentError, ColumnTypeError, InputError, counted
from recipes_py.numerics.arrays import Positions

_MILLISECONDS = {"hour": 3_600_000, "minute": 60_000, "second": 1000, "millisecond": 1}
_MULTIPLES = {
    "quarter": ("month", 3),
    "week": ("day", 7),
    "yweek": ("yday", 7),
    "mweek": ("mday", 7),
}
PERIODS = ("year", "month", "day", "yday", "mday", *_MULTIPLES, *_MILLISECONDS)


def sorted_times(frame: pd.DataFrame, index: Name) -> pd.DatetimeIndex:
    """Return the column named by `index`, checked to hold times that never go back."""
    if isinstance(index, str) and index in frame.index.names and index not in frame.columns:
        column = frame.index.get_level_values(index).to_series()
    else:
        column = column_of(frame, index, "index")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if type_of(column) not in DATED:
        raise ColumnTypeError(
            f"`index`: {index!r} must hold dates or timestamps, but has the dtype {column.dtype}. "
            "Convert it with pd.to_datetime()."
        )
    if missing := int(column.isna().sum()):
        raise InputError(
            f"`index`: {index!r} is missing in {counted(missing, 'row')}. Drop or date those rows."
        )
    try:
        times = pd.DatetimeIndex(
            column.tolist() if isinstance(column.dtype, pd.ArrowDtype) else column
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"`index`: {index!r} cannot be read as times in one zone. Convert it with "
            "pd.to_datetime(..., utc=True)."
        ) from error
    if not times.is_monotonic_increasing:
        row = int(np.argmax(times[1:] < times[:-1])) + 1
        raise InputError(
            f"`index`: {index!r} must be in ascending order, but goes back at position {row}. "
            f"Sort the frame first: data.sort_values({index!r})."
        )
    return times


def index_numbers(frame: pd.DataFrame, index: Name) -> tuple[Positions, pd.Timedelta | None]:
    """Return a sorted column as whole numbers and, for times, the unit that they count."""
    if index in frame.columns and type_of(frame[index]) in ("integer", "double"):
        values = numbers(frame[index])
        if not ((values == np.floor(values)).all() and (np.diff(values) >= 0).all()):
            raise InputError(f"`index`: {index!r} must hold whole numbers in ascending order.")
        return values.astype(np.intp), None
    times = sorted_times(frame, index)
    period = "day" if times.is_normalized else "second"
    return period_numbers(times, period, 1, None), pd.Timedelta(f"1 {period}")


def period_numbers(times: pd.DatetimeIndex, period: str, every: int, origin: Any) -> Positions:
    """Return each time's count of spans, of `every` periods each, from the origin."""
    start = _origin_of(origin, times)
    period, multiple = _MULTIPLES.get(period, (period, 1))
    every *= multiple
    if period in _MILLISECONDS:
        # Clock periods count time that has passed, so a change to summer time leaves no gap.
        instants = times if times.tz is None else times.tz_convert(None)
        passed = instants.as_unit("us").to_numpy() - start.as_unit("us").to_datetime64()
        return np.asarray(passed.astype(np.int64) // 1000 // _MILLISECONDS[period] // every)
    days = times.tz_localize(None).to_numpy().astype("M8[D]")
    first = start.tz_localize(None).to_datetime64().astype("M8[D]")
    if period in ("yday", "mday"):
        return _restarting(days, first, every, yearly=period == "yday")
    unit = f"M8[{period[0].upper()}]"
    return np.asarray((days.astype(unit) - first.astype(unit)).astype(np.intp) // every)


def _origin_of(origin: Any, times: pd.DatetimeIndex) -> pd.Timestamp:
    if not isinstance(origin, str | datetime.date | np.datetime64 | None):
        raise must_be("origin", "a date or timestamp", origin, wrong_type=True)
    try:
        start = pd.Timestamp("1970-01-01" if origin is None else origin)
    except ValueError as error:
        raise must_be("origin", "a date or timestamp", origin) from error
    if pd.isna(start):
        raise must_be("origin", "a date or timestamp", origin)
    if start.tz is None:
        return start.tz_localize(times.tz, ambiguous=True, nonexistent="shift_forward")
    if times.tz is None:
        raise ArgumentError("`origin` has a time zone, but the index has none. Leave it out.")
    return start.tz_convert(times.tz)


def _restarting(days: Any, origin: Any, every: int, *, yearly: bool) -> Positions:
    """Number spans of days that restart on each anniversary of the origin, or in each month."""
    one_month, one_day = np.timedelta64(1, "M"), np.timedelta64(1, "D")
    first, last = days.min().astype("M8[M]"), days.max().astype("M8[M]")
    months = np.arange(first - 13 * one_month, last + 14 * one_month, one_month)
    if yearly:
        month = origin.astype("M8[M]")
        months = months[(months - month).astype(np.intp) % 12 == 0]
        # The anniversary of 29 February is the 28th in other years.
        restarts = np.minimum(
            months + (origin - month), (months + one_month).astype("M8[D]") - one_day
        )
    else:
        restarts = months.astype("M8[D]")
    spans_before = np.append(0, np.cumsum(-(-np.diff(restarts).astype(np.intp) // every)))
    latest = np.searchsorted(restarts, days, side="right") - 1
    return np.asarray(spans_before[latest] + (days - restarts[latest]).astype(np.intp) // every)
