"""Features of the calendar and the clock."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, one_of, several
from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.columns.schema import DATED, type_of
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.dates.timestamps import require_dated, timestamps, zone_of

# Spelled out, since `calendar` and `strftime` follow the locale.
_LABELS = {
    "dow": ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
    "month": (
        *("January", "February", "March", "April", "May", "June", "July"),
        *("August", "September", "October", "November", "December"),
    ),
}


@frozen(kw_only=True, eq=False)
class FittedFeatures(FittedStep):
    """The fitted form of a step that makes a column `<column>_<feature>` of each date."""

    features: tuple[str, ...]
    zones: tuple[str | None, ...]

    @abstractmethod
    def read(self, name: Name, times: pd.DatetimeIndex) -> Iterable[Any]:
        """An array for each feature."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        arrays: list[Any] = []
        for name, zone in zip(self.columns, self.zones, strict=True):
            arrays.extend(self.read(name, timestamps(x[name], zone)))
        names = [f"{name}_{feature}" for name, feature in product(self.columns, self.features)]
        return pd.DataFrame(dict(enumerate(arrays)), index=x.index).set_axis(names, axis=1)


@frozen(kw_only=True)
class Dated(Step):
    keep_original_cols: bool = arg(flag, True)

    accepts: ClassVar[frozenset[str]] = DATED
    in_place = False
    row_wise = True

    def select(self, context: Context) -> Names:
        names = super().select(context)
        require_dated(names, context, self.accepts)
        return names


def zones_of(x: pd.DataFrame) -> tuple[str | None, ...]:
    return tuple(zone_of(column) for _, column in x.items())


def feature_table(terms: Iterable[Name], features: Iterable[str], header: str) -> pd.DataFrame:
    """A row for each term and feature."""
    return pd.DataFrame(list(product(terms, features)), columns=["terms", header])


def counts_of(values: Any) -> Any:
    """Whole numbers as integers, or as floats if some are missing, as pandas has them."""
    floats = np.asarray(values, dtype=np.float64)
    return floats if np.isnan(floats).any() else floats.astype(np.int64)


def _decimal_year(times: pd.DatetimeIndex) -> Floats:
    years = times.tz_localize(None).to_numpy().astype("datetime64[Y]")
    first = np.ones(len(times), dtype=bool)
    start, end = (
        pd.DatetimeIndex((years + np.timedelta64(later, "Y")).astype("datetime64[s]")).tz_localize(
            times.tz, ambiguous=first, nonexistent="shift_forward"
        )
        for later in (0, 1)
    )
    return np.asarray(times.year + (times - start) / (end - start), dtype=np.float64)


def _seconds(times: pd.DatetimeIndex) -> Floats:
    whole, micro, nano = map(np.asarray, (times.second, times.microsecond, times.nanosecond))
    return np.asarray(whole + micro / 1e6 + nano / 1e9)


def _is_morning(times: pd.DatetimeIndex) -> Any:
    morning = np.asarray(times.hour < 12)
    return pd.arrays.BooleanArray(morning, np.asarray(times.isna())) if times.hasnans else morning


_DATE_FEATURES: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "year": lambda times: counts_of(times.year),
    "doy": lambda times: counts_of(times.day_of_year),
    "mday": lambda times: counts_of(times.day),
    "week": lambda times: counts_of((times.day_of_year.to_numpy() + 6) // 7),
    "decimal": _decimal_year,
    "semester": lambda times: counts_of((times.month.to_numpy() + 5) // 6),
    "quarter": lambda times: counts_of(times.quarter),
    "dow": lambda times: counts_of((times.day_of_week.to_numpy() + 1) % 7 + 1),
    "month": lambda times: counts_of(times.month),
}
_TIME_FEATURES: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "am": _is_morning,
    "hour": lambda times: counts_of(times.hour),
    "hour12": lambda times: counts_of((times.hour.to_numpy() + 11) % 12 + 1),
    "minute": lambda times: counts_of(times.minute),
    "second": _seconds,
    "decimal_day": lambda times: (
        np.asarray(times.hour + times.minute / 60) + _seconds(times) / 3600
    ),
}


@cache
def _labelled(feature: str, short: bool, ordered: bool) -> pd.CategoricalDtype:
    return pd.CategoricalDtype([each[:3] if short else each for each in _LABELS[feature]], ordered)


@frozen(kw_only=True, eq=False)
class FittedDate(FittedFeatures):
    abbr: bool
    label: bool
    ordinal: bool

    def read(self, name: Name, times: pd.DatetimeIndex) -> Iterator[Any]:
        for feature in self.features:
            values = _DATE_FEATURES[feature](times)
            if self.label and feature in _LABELS:
                dtype = _labelled(feature, self.abbr, self.ordinal)
                codes = np.nan_to_num(values).astype(np.int8) - 1
                values = pd.Categorical.from_codes(codes, dtype=dtype)
            yield values

    def tidy(self) -> pd.DataFrame:
        table = feature_table(self.columns, sorted(self.features), "value")
        return table.assign(ordinal=self.ordinal)


@frozen(kw_only=True)
class StepDate(Dated):
    """Add calendar features of each date, as `<column>_<feature>`.

    The features are "year", "semester", "quarter", "month", "week" (seven-day periods from 1
    January), "doy", "mday" and "dow" (the day of the year, month and week; Sunday is 1) and
    "decimal" (the year with its fraction).

    Timestamps are read in the training column's time zone, and new data in another zone is
    converted to it. To have a zone in only one of the two is an error.

    Args:
        features: Which of those to add.
        abbr: Shorten the labels to three letters.
        label: Give "dow" and "month" as categories, always in English, and not as numbers.
        ordinal: Make those categories ordered.

    Examples:
        >>> d = pd.DataFrame({"day": pd.to_datetime(["2024-02-29", "2025-12-25"])})
        >>> rec = recipe("~ .", data=d).step_date("day", keep_original_cols=False)
        >>> rec.prep().bake().to_dict("list")
        {'day_dow': ['Thu', 'Thu'], 'day_month': ['Feb', 'Dec'], 'day_year': [2024, 2025]}
    """

    features: tuple[str, ...] = arg(
        several(one_of(*_DATE_FEATURES), repeats="drop"),
        ("dow", "month", "year"),
        hint="str | Sequence[str]",
    )
    abbr: bool = arg(flag, True)
    label: bool = arg(flag, True)
    ordinal: bool = arg(flag, False)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDate:
        return FittedDate(
            columns=names_of(x),
            features=self.features,
            zones=zones_of(x),
            abbr=self.abbr,
            label=self.label,
            ordinal=self.ordinal,
        )

    def tidy(self) -> pd.DataFrame:
        table = feature_table(self.terms.labels(), sorted(self.features), "value")
        return table.assign(ordinal=self.ordinal)


@frozen(kw_only=True, eq=False)
class FittedTime(FittedFeatures):
    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        for name, column in x.items():
            if type_of(column) == "date" and column.notna().any():
                raise InputError(f"column {name!r} holds dates without a time of day.")
        return super().bake(x)

    def read(self, name: Name, times: pd.DatetimeIndex) -> Iterable[Any]:
        return [_TIME_FEATURES[feature](times) for feature in self.features]

    def tidy(self) -> pd.DataFrame:
        return feature_table(self.columns, sorted(self.features), "value")


@frozen(kw_only=True)
class StepTime(Dated):
    """Add clock features of each timestamp, as `<column>_<feature>`.

    The features are "am" (a boolean), "hour", "hour12", "minute", "second" and "decimal_day" (the
    hour with its fraction).

    Timestamps are read in the training column's time zone, and new data in another zone is
    converted to it. To have a zone in only one of the two is an error.

    Args:
        features: Which of those to add.

    Examples:
        >>> d = pd.DataFrame({"at": pd.to_datetime(["2024-02-29 06:30", "2024-03-01 18:15"])})
        >>> rec = recipe("~ .", data=d).step_time("at", features="decimal_day")
        >>> rec.prep().bake()["at_decimal_day"].tolist()
        [6.5, 18.25]
    """

    features: tuple[str, ...] = arg(
        several(one_of(*_TIME_FEATURES), repeats="drop"),
        ("hour", "minute", "second"),
        hint="str | Sequence[str]",
    )

    accepts = frozenset({"datetime"})

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTime:
        return FittedTime(columns=names_of(x), features=self.features, zones=zones_of(x))

    def tidy(self) -> pd.DataFrame:
        return feature_table(self.terms.labels(), sorted(self.features), "value")
