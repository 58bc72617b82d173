"""The features of dates and times, holidays and harmonics."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Nominal, Row, Value, baked
from recipes_py.sql import functions as f
from recipes_py.sql.table import clock_field, epoch_seconds
from recipes_py.sql.terms import NoSqlError, Term, where
from recipes_py.steps.bases.harmonics import FittedHarmonic
from recipes_py.steps.dates.features import FittedDate, FittedFeatures, FittedTime, _labelled
from recipes_py.steps.dates.holiday import FittedHoliday
from recipes_py.steps.dates.holiday_dates import HOLIDAYS

HOLIDAY_YEARS = range(1900, 2200)
"""A query lists the holidays of these years, and gives NULL in others."""

Clock = Callable[[str], Term]


def _day(clock: Clock) -> Term:
    return (
        clock("DOY") - 1 + (clock("HOUR") * 3600 + clock("MINUTE") * 60 + clock("SECOND")) / 86400
    )


def _decimal_year(clock: Clock) -> Term:
    year = clock("YEAR")
    a, b, c = [f.floor(year / n) - f.floor((year - 1) / n) for n in (4, 100, 400)]
    return year + _day(clock) / (a - b + c + 365)


_FEATURES: dict[str, Callable[[Clock], Term]] = {
    "year": lambda clock: clock("YEAR"),
    "doy": lambda clock: clock("DOY"),
    "mday": lambda clock: clock("DAY"),
    "week": lambda clock: f.floor((clock("DOY") + 6) / 7),
    "decimal": _decimal_year,
    "semester": lambda clock: f.floor((clock("MONTH") + 5) / 6),
    "quarter": lambda clock: f.floor((clock("MONTH") + 2) / 3),
    "dow": lambda clock: clock("DOW") + 1,
    "month": lambda clock: clock("MONTH"),
    "am": lambda clock: f.indicator(clock("HOUR") < 12),
    "hour": lambda clock: clock("HOUR"),
    "hour12": lambda clock: clock("HOUR") - f.floor((clock("HOUR") - 1) / 12) * 12,
    "minute": lambda clock: clock("MINUTE"),
    "second": lambda clock: clock("SECOND"),
    "decimal_day": lambda clock: clock("HOUR") + clock("MINUTE") / 60 + clock("SECOND") / 3600,
}


def _features(
    fitted: FittedFeatures, row: Row, read: Callable[[str, Clock], Value]
) -> dict[Name, Value]:
    return {
        f"{name}_{feature}": read(feature, partial(clock_field, row.time(name), zone=zone))
        for name, zone in zip(fitted.columns, fitted.zones, strict=True)
        for feature in fitted.features
    }


@baked.register
def _date(fitted: FittedDate, row: Row) -> dict[Name, Value]:
    if "decimal" in fitted.features and set(fitted.zones) - {None, "UTC"}:
        raise NoSqlError("the decimal year needs times in UTC, or without a zone")

    def read(feature: str, clock: Clock) -> Value:
        value = _FEATURES[feature](clock)
        if not (fitted.label and feature in ("dow", "month")):
            return value
        labels = _labelled(feature, fitted.abbr, fitted.ordinal).categories
        return Nominal.of_codes(value, tuple(labels), 1)

    return _features(fitted, row, read)


@baked.register
def _time(fitted: FittedTime, row: Row) -> dict[Name, Value]:
    def read(feature: str, clock: Clock) -> Value:
        value = _FEATURES[feature](clock)
        return Nominal.of_codes(value, (False, True)) if feature == "am" else value

    return _features(fitted, row, read)


@baked.register
def _holiday(fitted: FittedHoliday, row: Row) -> dict[Name, Value]:
    def read(holiday: str, clock: Clock) -> Value:
        (days, unknown), year = _calendar(holiday), clock("YEAR")
        day = year * 10000 + clock("MONTH") * 100 + clock("DAY")
        known = (year >= HOLIDAY_YEARS.start) & (year < HOLIDAY_YEARS.stop)
        return where(
            known & ~year.among(unknown) if unknown else known, where(day.among(days), 1.0, 0.0)
        )

    return _features(fitted, row, read)


@cache
def _calendar(holiday: str) -> tuple[list[int], list[int]]:
    """Its days, as in 20251225, and the years in which they are not known."""
    found = {year: HOLIDAYS[holiday].days(year) for year in HOLIDAY_YEARS}
    days = np.array([day for each in found.values() for day in each or ()], "datetime64[D]")
    numbers = [int(str(day).replace("-", "")) for day in days]
    return numbers, [year for year, each in found.items() if each is None]


@baked.register
def _harmonic(fitted: FittedHarmonic, row: Row) -> dict[Name, Value]:
    waves: list[Term] = []
    for name, cycle in zip(fitted.columns, fitted.cycles, strict=True):
        x = row.number(name) if cycle.unit is None else epoch_seconds(row.time(name)) / cycle.unit
        turns = (x - cycle.start) / cycle.size
        angles = [turns * frequency * (2 * math.pi) for frequency in fitted.frequencies]
        waves += [f.UFUNCS[wave](angle) for wave in ("sin", "cos") for angle in angles]
    return dict(zip(fitted.names, waves, strict=True))
