"""Sines and cosines of a number or a time."""

from __future__ import annotations

import datetime as dt
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, require_room, several
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers
from recipes_py.columns.schema import DATED, NUMERIC
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves.polynomials import MAX_FUNCTIONS
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.dates.timestamps import timestamps, zone_of

_DAY = 86400.0
_POSITIVE = number(0, exclusive=True)


@frozen(repr=False)
class Duration:
    seconds: float

    def __repr__(self) -> str:
        return f"pd.Timedelta({str(pd.Timedelta(seconds=self.seconds))!r})"


def _frequency(name: str, value: Any) -> float | tuple[float, ...]:
    # One frequency stays a number, which is what tuning reports.
    values = several(_POSITIVE, repeats="drop", most=MAX_FUNCTIONS)(name, value)
    return float(values[0]) if len(values) == 1 else tuple(values)


def _cycle(name: str, value: Any) -> float | Duration:
    if isinstance(value, dt.timedelta | np.timedelta64):
        return Duration(_POSITIVE(name, pd.Timedelta(value) / pd.Timedelta(seconds=1)))
    return value if isinstance(value, Duration) else float(_POSITIVE(name, value))


def _start(name: str, value: Any) -> float | pd.Timestamp:
    if not isinstance(value, dt.date | np.datetime64):
        return float(number()(name, value))
    if pd.isna(value):
        raise must_be(name, "a number or a date", value)
    return pd.Timestamp(value)


def _epoch_seconds(times: pd.DatetimeIndex) -> Floats:
    instants = (times if times.tz is None else times.tz_convert(None)).to_numpy()
    return np.asarray((instants - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


@frozen(eq=False)
class Cycle:
    """One column's cycle, in that column's units."""

    start: float
    size: float
    unit: float | None = None
    """For dates and timestamps, the seconds in a unit."""
    zone: str | None = None

    def turns(self, column: pd.Series[Any]) -> Floats:
        if self.unit is None:
            return (numbers(column) - self.start) / self.size
        units = _epoch_seconds(timestamps(column, self.zone)) / self.unit
        return (units - self.start) / self.size


@frozen(kw_only=True, eq=False)
class FittedHarmonic(FittedStep):
    cycles: tuple[Cycle, ...]
    frequencies: Floats

    @property
    def names(self) -> Names:
        counts = range(1, len(self.frequencies) + 1)
        every = product(self.columns, ("sin", "cos"), counts)
        return tuple(f"{name}_{wave}_{count}" for name, wave, count in every)

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        names, waves = self.names, []
        require_room(len(x), len(names), "the harmonics", "Ask for fewer frequencies.")
        for (_, column), cycle in zip(x.items(), self.cycles, strict=True):
            angles = 2 * np.pi * np.outer(cycle.turns(column), self.frequencies)
            with np.errstate(invalid="ignore"):
                waves += [np.sin(angles), np.cos(angles)]
        return frame_of(np.hstack(waves), names, x)

    def tidy(self) -> pd.DataFrame:
        rows = [
            (name, cycle.start, cycle.size, frequency)
            for name, cycle in zip(self.columns, self.cycles, strict=True)
            for frequency in np.tile(self.frequencies, 2)
        ]
        table = pd.DataFrame(rows, columns=["terms", "starting_val", "cycle_size", "frequency"])
        return table.assign(key=list(self.names))


@frozen(kw_only=True)
class StepHarmonic(Step):
    """Replace each column with sines and cosines of it, for a pattern that repeats.

    The angle is `2 * pi * frequency * (x - starting_val) / cycle_size`. The new columns are
    `<column>_sin_1`, `<column>_cos_1` and so on, from the lowest frequency up.

    For dates and timestamps, give a `pd.Timedelta` and a `pd.Timestamp`. Plain numbers count, as in
    R, days for `datetime.date` values and seconds for timestamps, from 1970. Timestamps with a time
    zone count the time that has passed, so their phase does not jump with summer time.

    Args:
        frequency: The waves in a cycle; one number or several. Can be `tune()`.
        cycle_size: The length of a cycle; one value, or one for each column.
        starting_val: Where a cycle starts; one value, or one for each column.

    Examples:
        >>> d = pd.DataFrame({"hour": [3, 9]})
        >>> rec = recipe("~ .", data=d).step_harmonic("hour", frequency=1, cycle_size=24)
        >>> rec.prep().bake().round(3).to_dict("list")
        {'hour_sin_1': [0.707, 0.707], 'hour_cos_1': [0.707, -0.707]}
    """

    frequency: float | tuple[float, ...] = arg(
        _frequency,
        tunable=catalog.harmonic_frequency(),
        hint="float | Iterable[float]",
    )
    cycle_size: tuple[float | Duration, ...] = arg(
        several(_cycle), hint="float | pd.Timedelta | Sequence[float | pd.Timedelta]"
    )
    starting_val: tuple[float | pd.Timestamp, ...] = arg(
        several(_start), (0.0,), hint="float | pd.Timestamp | Sequence[float | pd.Timestamp]"
    )
    keep_original_cols: bool = arg(flag, False)

    accepts = NUMERIC | DATED
    in_place = False
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedHarmonic:
        names = names_of(x)
        starts, sizes = self._for_each("starting_val", names), self._for_each("cycle_size", names)
        cycles = tuple(
            _cycle_of(name, x[name], context.schema.columns[name].type, start, size)
            for name, start, size in zip(names, starts, sizes, strict=True)
        )
        frequencies = np.sort(np.atleast_1d(self.frequency))
        return FittedHarmonic(columns=names, cycles=cycles, frequencies=frequencies)

    def _for_each(self, argument: str, names: Names) -> tuple[Any, ...]:
        values: tuple[Any, ...] = getattr(self, argument)
        if len(values) not in (1, len(names)):
            raise must_be(argument, f"one value, or one for each of {len(names)} columns", values)
        return values * (len(names) // len(values))

    def tidy(self) -> pd.DataFrame:
        unknown = dict.fromkeys(["starting_val", "cycle_size", "frequency", "key"], np.nan)
        return super().tidy().assign(**unknown)


def _cycle_of(
    name: Name,
    column: pd.Series[Any],
    type: str,
    start: float | pd.Timestamp,
    size: float | Duration,
) -> Cycle:
    if type not in DATED:
        if isinstance(start, pd.Timestamp) or isinstance(size, Duration):
            raise InputError(
                f"column {name!r} holds numbers, so `cycle_size` and `starting_val` must too."
            )
        return Cycle(start, size)
    unit, zone = _DAY if type == "date" else 1.0, zone_of(column)
    if isinstance(size, Duration):
        size = size.seconds / unit
    elif type == "datetime" and size < 2 * _DAY:
        # pandas keeps dates as timestamps, so R's count of days would be taken for seconds.
        clock = timestamps(column, zone).tz_localize(None).dropna()
        if (clock == clock.normalize()).all():
            raise InputError(
                f"column {name!r} has only midnights, but for timestamps `cycle_size` counts "
                f"seconds. For days, give cycle_size=pd.Timedelta(days={size:g})."
            )
    if isinstance(start, pd.Timestamp):
        if start.tz is None:
            start = start.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        elif zone is None:
            raise InputError(f"`starting_val` has a time zone, but column {name!r} has none.")
        start = float(_epoch_seconds(pd.DatetimeIndex([start]))[0]) / unit
    return Cycle(start, size, unit, zone)
