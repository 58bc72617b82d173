"""The features of dates and times, holidays and harmonics."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable
from functools import cache, partial
from itertools import count, takewhile

from recipes_py.columns.frames import Name
from recipes_py.fitting.sql.columns import Row, SqlNominal, Value, baked
from recipes_py.sql import functions as f
from recipes_py.sql.terms import NoSqlError, Term, where
from recipes_py.sql.times import clock_field, epoch_seconds, has_zone, is_date, offset_of
from recipes_py.steps.bases.harmonics import FittedHarmonic
from recipes_py.steps.dates.features import FittedDate, FittedFeatures, FittedTime, _labelled
from recipes_py.steps.dates.holiday import FittedHoliday
from recipes_py.steps.dates.holiday_dates import HOLIDAYS, Fixed, FromEaster, Official

Clock = Callable[[str], Term]


def _day(clock: Clock) -> Term:
    return (
        clock("DOY") - 1 + (clock("HOUR") * 3600 + clock("MINUTE") * 60 + clock("SECOND")) / 86400
    )


def _leap_days(year: Term) -> Term:
    a, b, c = [f.floor(year / n) - f.floor((year - 1) / n) for n in (4, 100, 400)]
    return a - b + c


def _decimal_year(clock: Clock) -> Term:
    year = clock("YEAR")
    return year + _day(clock) / (_leap_days(year) + 365)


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


def _time_in(row: Row, name: Name, zone: str | None) -> Term:
    """Return a column of times. As in `predict`, it must have a zone if it had one in training.

    A date needs none, and a time without a zone is taken for UTC if the training times were in UTC.
    """
    time = row.time(name)
    if zone is None:
        row.require(name, ~has_zone(time))
    elif offset_of(zone) != 0:
        row.require(name, has_zone(time) | is_date(time))
    return time


def _features(
    fitted: FittedFeatures, row: Row, read: Callable[[str, Clock], Value]
) -> dict[Name, Value]:
    return {
        f"{name}_{feature}": read(
            feature, partial(clock_field, _time_in(row, name, zone), zone=zone)
        )
        for name, zone in zip(fitted.columns, fitted.zones, strict=True)
        for feature in fitted.features
    }


@baked.register
def _date(fitted: FittedDate, row: Row) -> dict[Name, Value]:
    if "decimal" in fitted.features and None in map(offset_of, fitted.zones):
        raise NoSqlError("the decimal year needs times in UTC, at a fixed offset or without a zone")

    def read(feature: str, clock: Clock) -> Value:
        value = _FEATURES[feature](clock)
        if not (fitted.label and feature in ("dow", "month")):
            return value
        labels = _labelled(feature, fitted.abbr, fitted.ordinal).categories
        return SqlNominal.of_codes(value, tuple(labels), 1)

    return _features(fitted, row, read)


@baked.register
def _time(fitted: FittedTime, row: Row) -> dict[Name, Value]:
    def read(feature: str, clock: Clock) -> Value:
        value = _FEATURES[feature](clock)
        return SqlNominal.of_codes(value, (False, True)) if feature == "am" else value

    for name in fitted.columns:
        row.require(name, ~is_date(row.time(name)))
    return _features(fitted, row, read)


@baked.register
def _holiday(fitted: FittedHoliday, row: Row) -> dict[Name, Value]:
    def read(holiday: str, clock: Clock) -> Value:
        rule, year = HOLIDAYS[holiday], clock("YEAR")
        first, last, day = dt.MINYEAR, dt.MAXYEAR, clock("MONTH") * 100 + clock("DAY")
        if isinstance(rule, Fixed):
            marked = _on_fixed_day(rule, day, clock)
        elif isinstance(rule, FromEaster):
            marked = _from_easter(rule.offset, clock)
        else:
            first, last, days = _calendar(rule)
            marked = (year * 10000 + day).among(days)
        return where((year >= first) & (year <= last), where(marked, 1.0, 0.0))

    return _features(fitted, row, read)


def _on_fixed_day(rule: Fixed, day: Term, clock: Clock) -> Term:
    if rule.weekday is None:
        return day.equals(rule.month * 100 + rule.day)
    week = [dt.date(2001, rule.month, rule.day) + dt.timedelta(later) for later in range(7)]
    within = day.among([each.month * 100 + each.day for each in week])
    return within & clock("DOW").equals((rule.weekday + 1) % 7)


def _from_easter(offset: int, clock: Clock) -> Term:
    """Return the condition that a day is `offset` days after Easter, by the Gregorian computus."""
    year = clock("YEAR")
    century, golden = f.floor(year / 100), year - f.floor(year / 19) * 19
    moon = golden * 19 + century - f.floor(century / 4) - f.floor((century * 8 + 13) / 25) + 15
    moon = moon - f.floor(moon / 30) * 30
    # The full moon is this many days after 21 March, and Easter is the next Sunday.
    moon = moon - where(moon + golden / 11 >= 29, where(moon >= 28, 1.0, 0.0), 0.0)
    since = clock("DOY") - _leap_days(year) - moon - (80 + offset)
    return (abs(since - 4) <= 3) & clock("DOW").equals(offset % 7)


@cache
def _calendar(rule: Official) -> tuple[int, int, list[int]]:
    """Return the first and last years for which a holiday is known, and its days as in 20251225."""
    sides = [takewhile(lambda year: rule.days(year) is not None, count(2021, by)) for by in (-1, 1)]
    years = sorted({year for side in sides for year in side})
    days = [day for year in years for day in rule.days(year) or ()]
    return years[0], years[-1], [day.year * 10000 + day.month * 100 + day.day for day in days]


@baked.register
def _harmonic(fitted: FittedHarmonic, row: Row) -> dict[Name, Value]:
    waves: list[Term] = []
    for name, cycle in zip(fitted.columns, fitted.cycles, strict=True):
        if cycle.unit is None:
            x = row.number(name)
        else:
            x = epoch_seconds(_time_in(row, name, cycle.zone), cycle.zone) / cycle.unit
        turns = (x - cycle.start) / cycle.size
        angles = [turns * frequency * (2 * math.pi) for frequency in fitted.frequencies]
        waves += [f.UFUNCS[wave](angle) for wave in ("sin", "cos") for angle in angles]
    return dict(zip(fitted.names, waves, strict=True))
