"""Splits that learn from earlier rows and judge by later ones."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, one_of, whole
from recipes_py.columns.frames import Frame, Name
from recipes_py.columns.relations import apparent_time, out_of_order, row_order, time_in, time_ranks
from recipes_py.errors import ArgumentError, InputError, counted, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.periods import PERIODS, index_numbers, period_numbers, sorted_times
from recipes_py.resampling.splits import Resamples, Split, numbered
from recipes_py.sources.memory import MemorySource, rows_to_split
from recipes_py.sources.positions import require_room_for

Span: TypeAlias = float | datetime.timedelta


def initial_time_split(data: Frame, prop: float = 3 / 4, lag: int = 0) -> Split:
    """Take the first `prop` of the rows for `training()`, and the rest for `testing()`.

    The rows must be in order of time. `lag` starts the testing rows that many rows earlier, inside
    the training rows; `last_fit` does not score those, and `step_lag` has no need of them.

    Args:
        data: The frame to split.
        prop: The share of the rows to learn from.
        lag: How many of the last analysis rows also lead the assessment rows, unscored.

    >>> initial_time_split(load_dataset("iris"), prop=0.8).out_id[:3].tolist()
    [120, 121, 122]
    """
    source = _rows_in_order(data)
    prop = number(0, 1, exclusive=True)("prop", prop)
    if not (end := int(len(source) * prop)):
        raise ArgumentError(f"`prop={prop}` of {len(source)} rows leaves none for training.")
    lag = whole(0, end)("lag", lag)
    return Split(source, range(end), range(end - lag, len(source)))


def rolling_origin(
    data: Frame,
    initial: int = 5,
    assess: int = 1,
    cumulative: bool = True,
    skip: int = 0,
    lag: int = 0,
) -> Resamples:
    """Learn from the first `initial` rows and assess on the next `assess`; then move on a row.

    The rows must be in order of time. If `cumulative`, the analysis set grows; if not, it keeps
    its size. `skip` origins are passed over after each split. `lag` adds that many of the last
    analysis rows to the assessment set, as in R; they are not scored, and `step_lag` has no need
    of them. With one row to assess, the metrics pool the predictions of all the splits.

    Args:
        data: The frame to split.
        initial: The number of rows in the first analysis set.
        assess: The number of rows in each assessment set.
        cumulative: Whether the analysis set grows, or keeps its size.
        skip: How many origins to pass over after each split.
        lag: How many of the last analysis rows also lead the assessment rows, unscored.

    >>> rolling_origin(load_dataset("iris"), initial=100, assess=20, skip=19)
    Rolling origin resampling (analysis/assessment rows)
      Slice1  100/20
      Slice2  120/20
    """
    source = _rows_in_order(data)
    initial, assess = whole(1)("initial", initial), whole(1)("assess", assess)
    cumulative, skip = flag("cumulative", cumulative), whole(0)("skip", skip)
    lag = whole(0, initial)("lag", lag)
    if initial + assess > len(source):
        raise ArgumentError(
            f"`initial` and `assess` need {initial + assess:,} rows, but there are "
            f"{len(source):,}. Make them smaller."
        )
    ends = range(initial, len(source) - assess + 1, skip + 1)
    bounds = ((0 if cumulative else end - initial, end, end - lag, end + assess) for end in ends)
    return _slices(source, bounds, len(ends), "Rolling origin resampling")


def sliding_window(
    data: Frame,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Resamples:
    """For each row, learn from it and the `lookback` before it, and assess on rows after it.

    The rows must be in order of time. The assessment set runs from `assess_start` to `assess_stop`
    rows ahead; `lookback` and `assess_stop` may be `np.inf`. With `complete=False`, the first
    windows may be shorter than `lookback` asks. The first `skip` windows are dropped, and of the
    rest, one in every `step` is kept.

    Args:
        data: The frame to split.
        lookback: How far back the analysis set reaches; may be `np.inf`.
        assess_start: How far ahead the assessment set starts.
        assess_stop: How far ahead it ends; may be `np.inf`.
        complete: Keep only the windows that reach as far back as `lookback`.
        step: Keep one window in so many.
        skip: How many of the first windows to drop.

    >>> first = sliding_window(load_dataset("iris"), lookback=2, assess_stop=2).splits[0]
    >>> first.in_id.tolist(), first.out_id.tolist()
    ([0, 1, 2], [3, 4])
    """
    source = _rows_in_order(data)
    window = _window(lookback, assess_start, assess_stop, complete, step, skip)
    return _slide(source, np.arange(len(source)), window, "row", "Sliding window resampling")


def sliding_period(
    data: Frame,
    index: Name,
    period: str,
    *,
    lookback: float = 0,
    assess_start: int = 1,
    assess_stop: float = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
    every: int = 1,
    origin: str | datetime.date | np.datetime64 | None = None,
) -> Resamples:
    """Make splits as `sliding_window` does, counted in periods of the sorted time column `index`.

    `period` is "year", "quarter", "month", "week", "day", "hour", "minute", "second" or
    "millisecond"; or "yweek", "yday", "mweek" or "mday", whose count restarts each year or month.
    `every` joins that many periods into one, counted from `origin`. That is 1 January 1970 in the
    column's time zone unless given, so weeks start on Thursday, as in R.

    Args:
        data: The frame to split.
        index: The sorted column to count along.
        period: The unit of time.
        lookback: How far back the analysis set reaches; may be `np.inf`.
        assess_start: How far ahead the assessment set starts.
        assess_stop: How far ahead it ends; may be `np.inf`.
        complete: Keep only the windows that reach as far back as `lookback`.
        step: Keep one window in so many.
        skip: How many of the first windows to drop.
        every: How many periods count as one.
        origin: The time from which periods are counted.

    >>> days = pd.DataFrame({"day": pd.date_range("2024-01-01", "2024-04-30")})
    >>> sliding_period(days, "day", "month", lookback=1)
    Sliding period resampling (analysis/assessment rows)
      Slice1  60/31
      Slice2  60/30
    """
    source = rows_to_split(data)
    window = _window(lookback, assess_start, assess_stop, complete, step, skip)
    period, every = one_of(*PERIODS)("period", period), whole(1, 2**53)("every", every)
    periods = period_numbers(sorted_times(source.frame, index), period, every, origin)
    # A clock set back over midnight must not reopen the day before.
    periods = np.maximum.accumulate(periods)
    return _slide(_along(source, index), periods, window, "period", "Sliding period resampling")


def sliding_index(
    data: Frame,
    index: Name,
    *,
    lookback: Span = 0,
    assess_start: Span = 1,
    assess_stop: Span = 1,
    complete: bool = True,
    step: int = 1,
    skip: int = 0,
) -> Resamples:
    """Make splits as `sliding_window` does, counted along the sorted column `index`.

    That holds whole numbers, dates or times, and may skip some. A plain number counts days if all
    the times are midnight, and otherwise seconds; or give a `pd.Timedelta`. As in R, there is a
    split for each row, so rows with the same `index` give the same split: `sliding_period` gives it
    once.

    Args:
        data: The frame to split.
        index: The sorted column to count along.
        lookback: How far back the analysis set reaches; may be `np.inf`.
        assess_start: How far ahead the assessment set starts.
        assess_stop: How far ahead it ends; may be `np.inf`.
        complete: Keep only the windows that reach as far back as `lookback`.
        step: Keep one window in so many.
        skip: How many of the first windows to drop.

    >>> visits = pd.DataFrame({"day": [1, 2, 4, 5, 6], "y": range(5)})
    >>> last = sliding_index(visits, "day", lookback=3).splits[-1]
    >>> last.in_id.tolist(), last.out_id.tolist()
    ([1, 2, 3], [4])
    """
    source = rows_to_split(data)
    places, unit = index_numbers(source.frame, index)

    def count(name: str, span: Any) -> Any:
        if not isinstance(span, datetime.timedelta | np.timedelta64):
            return span
        if unit is None or pd.Timedelta(span) % unit:
            raise ArgumentError(
                f"`{name}` must be a whole number of the steps that {index!r} takes."
            )
        return pd.Timedelta(span) // unit

    spans = {"lookback": lookback, "assess_start": assess_start, "assess_stop": assess_stop}
    back, start, stop = (count(name, span) for name, span in spans.items())
    window = _window(back, start, stop, complete, step, skip)
    source = _along(source, index)
    return _slide(source, places, window, "step", "Sliding index resampling", by_row=True)


@frozen
class _Window:
    """How far a window reaches back and ahead. None means without limit."""

    lookback: int | None
    assess_start: int
    assess_stop: int | None
    complete: bool
    step: int
    skip: int


def _window(lookback: Any, start: Any, stop: Any, complete: Any, step: Any, skip: Any) -> _Window:
    start = whole(1, 2**53)("assess_start", start)
    stop = _limit("assess_stop", stop)
    if stop is not None and stop < start:
        raise ArgumentError(f"`assess_stop` must be at least `assess_start`, {start}, got {stop}.")
    thinning = whole(1)("step", step), whole(0)("skip", skip)
    return _Window(_limit("lookback", lookback), start, stop, flag("complete", complete), *thinning)


def _limit(name: str, value: Any) -> int | None:
    if isinstance(value, float | np.floating) and value == math.inf:
        return None
    return min(int(whole(0)(name, value)), 2**53)


def _slide(
    source: MemorySource,
    periods: Positions,
    window: _Window,
    unit: str,
    description: str,
    *,
    by_row: bool = False,
) -> Resamples:
    """Return a split for each period that has rows, given each row's period in ascending order."""
    periods = periods - periods[0]
    span = int(periods[-1]) + 1
    back = span if window.lookback is None else window.lookback
    ahead = span if window.assess_stop is None else window.assess_stop
    now = periods if by_row else np.unique(periods)
    if window.assess_stop is not None:
        now = now[now + ahead < span]
    if window.complete and window.lookback is not None:
        now = now[now >= back]
    now = now[window.skip :: window.step]
    edges = np.array([now - back, now + 1, now + window.assess_start, now + ahead + 1])
    bounds = np.searchsorted(periods, edges).T
    empty = int((bounds[:, 2] == bounds[:, 3]).sum())
    if empty == len(bounds):
        raise ArgumentError(
            f"No window has rows to assess: the data spans {counted(span, unit)}. Change "
            "`lookback`, `assess_start`, `assess_stop` or `skip`."
        )
    if empty:
        warn(
            f"there are no rows to assess in {counted(empty, 'split')}, whose assessment "
            f"{unit}s fall in a gap in the data or past its end.",
            kind="some splits have no rows to assess",
        )
    return _slices(source, (row.tolist() for row in bounds), len(bounds), description)


def _slices(
    source: MemorySource, bounds: Iterable[tuple[int, int, int, int]], count: int, description: str
) -> Resamples:
    """Make splits from the start and stop of the analysis rows, and then of the assessment rows."""
    require_room_for(count, 0, "Keep fewer of them, with `step` or `skip`.")
    splits = tuple(Split(source, range(*each[:2]), range(*each[2:])) for each in bounds)
    return Resamples(source, splits, {"id": numbered("Slice", count)}, description)


def _along(source: MemorySource, index: Name) -> MemorySource:
    time = time_in(source.frame, index)
    return source.by_time(row_order(len(source)) if time is None else time)


def _rows_in_order(data: object) -> MemorySource:
    """Return a frame whose order of rows stands for time.

    Refuse if its dates show another order.
    """
    source = rows_to_split(data)
    frame = source.frame
    timed = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    if timed and not frame.index.dropna().is_monotonic_increasing:
        raise InputError(
            "`data` has an index of times that is not in ascending order, so later rows would "
            "predict earlier ones. Sort it with data.sort_index(); or, if the rows are in the "
            "order that you mean, use data.reset_index(drop=True)."
        )
    return in_row_order(source)


def in_row_order(source: MemorySource) -> MemorySource:
    """Return the rows with their order as their time, or the dates by which they are sorted."""
    if (time := apparent_time(frame := source.frame)) is None:
        return source.by_time(row_order(len(frame)))
    ranks = time_ranks(time)
    dated = np.flatnonzero(ranks >= 0)
    if len(back := dated[1:][np.diff(ranks[dated]) < 0]):
        raise out_of_order(time.name, int(source.reported(back)[0]))  # type: ignore[arg-type]
    return source.by_time(time if len(dated) == len(frame) else row_order(len(frame)))
