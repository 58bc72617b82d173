"""Single values that JSON lacks, as levels and arguments may be: each as a tag and some text."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import Default


def _timestamp_parts(value: pd.Timestamp) -> tuple[str, str, str | None]:
    zone = getattr(value.tz, "key", None) or getattr(value.tz, "zone", None)
    return value.isoformat(), value.unit, zone


def _timestamp(text: str, unit: Any, zone: str | None) -> pd.Timestamp:
    value = pd.Timestamp(text).as_unit(unit)
    return value.tz_convert(zone) if zone else value


SCALARS: dict[str, tuple[type, Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    "float": (float, lambda value: (repr(value),), float),
    "bytes": (bytes, lambda value: (value.hex(),), bytes.fromhex),
    "decimal": (Decimal, lambda value: (str(value),), Decimal),
    "na": (type(pd.NA), lambda value: (), lambda: pd.NA),
    "nat": (type(pd.NaT), lambda value: (), lambda: pd.NaT),
    "timestamp": (pd.Timestamp, _timestamp_parts, _timestamp),
    "datetime": (dt.datetime, lambda value: (value.isoformat(),), dt.datetime.fromisoformat),
    "date": (dt.date, lambda value: (value.isoformat(),), dt.date.fromisoformat),
    "time": (dt.time, lambda value: (value.isoformat(),), dt.time.fromisoformat),
    "timedelta": (dt.timedelta, lambda value: (pd.Timedelta(value).isoformat(),), pd.Timedelta),
    "period": (pd.Period, lambda value: (str(value), value.freqstr), pd.Period),
    "interval": (pd.Interval, lambda value: (value.left, value.right, value.closed), pd.Interval),
    "range": (range, lambda value: (value.start, value.stop, value.step), range),
}
"""By tag: the type, how a value is taken apart, and how it is made again. Subclasses come first."""


def is_plain(value: object) -> bool:
    """Whether JSON holds the value exactly as it is."""
    if type(value) is float:
        return bool(np.isfinite(value))
    return value is None or type(value) in (bool, int, str, Default)
