"""What steps that read a row's neighbours share: the series of a panel, and their order in time."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Set

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.equality import same
from recipes_py.columns.frames import Name, Names, names_of, pick
from recipes_py.columns.relations import out_of_order, series_numbers, time_steps
from recipes_py.columns.selectors import Terms
from recipes_py.errors import ColumnError, InputError, collecting, counted, listed, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.core.step import Context, FittedStep, Step


@frozen(eq=False)
class Panel:
    """Rows laid out series after series, each series in its own order."""

    order: Positions
    """The row that stands at each place."""
    places: Positions
    """The place of each row."""
    starts: Positions
    """For each row, the place where its series starts."""
    stops: Positions
    """For each row, the place after the end of its series."""

    @classmethod
    def of(cls, by: pd.DataFrame) -> Panel:
        """Lay out rows by the columns that name their series. Without any, all are one series."""
        series = series_numbers(by)
        order, sizes = np.argsort(series, kind="stable"), np.bincount(series)
        places, stops = np.empty_like(order), np.cumsum(sizes)[series]
        places[order] = np.arange(len(order))
        return cls(order, places, stops - sizes[series], stops)

    @property
    def ages(self) -> Positions:
        """How many rows of its series come before each row."""
        return self.places - self.starts

    def earlier(self, lag: int) -> Positions:
        """Return the row that is `lag` rows before each in its series, or -1."""
        lag = min(lag, len(self.order))
        return np.where(self.ages >= lag, self.order[self.places - lag], -1)


@frozen(kw_only=True, eq=False)
class FittedSeries(FittedStep):
    """The fitted form of a step that reads neighbours within the series that `by` names."""

    by: Names

    @property
    def also_reads(self) -> Names:
        return self.by

    @property
    @abstractmethod
    def lookback(self) -> int:
        """The most rows before its own that a result reads."""

    def panel(self, x: pd.DataFrame) -> tuple[pd.DataFrame, Panel]:
        """Return the columns to work on, and how their rows fall into series."""
        own = pick(x, [name for name in names_of(x) if name not in self.by])
        return own, Panel.of(pick(x, self.by))

    def sources(self, results: Set[Name]) -> Names:
        return self.value_sources(results) + self.by

    def value_sources(self, results: Set[Name]) -> Names:
        """Return those of `columns` that some results are made from."""
        return tuple([name for name in self.columns if name in results])


class SeriesStep(Step):
    """A step whose argument `by` names the columns that tell the series of a panel apart."""

    __slots__ = ()
    by: Terms | None

    def select(self, context: Context) -> Names:
        by = self.series_columns(context)
        return tuple([name for name in context.select(self.terms) if name not in by])

    def series_columns(self, context: Context) -> Names:
        if self.by is None:
            return ()
        if not (names := context.select(self.by)):
            raise ColumnError(f"`by` selects no column: {self.by!r}.")
        return names


def series_of(fitted: FittedStep | None) -> Names:
    """Return the columns that name a fitted step's series."""
    return fitted.by if isinstance(fitted, FittedSeries) else ()


def require_time_order(fitted: FittedStep, rows: Batch, *, either_way: bool) -> None:
    """Refuse rows whose neighbours in the frame are not their neighbours in time.

    A centred window reads the same rows `either_way`, so time may run backwards for it.
    """
    if (name := rows.relations.time_name) is None or (times := rows.times) is None:
        return
    by = series_of(fitted)
    later, steps = time_steps(times, series_numbers(rows.columns(by)))
    if (steps > 0).all() or (either_way and (steps < 0).all()):
        return
    if not isinstance(fitted, FittedSeries):
        _require_same_in_time_order(fitted, rows, times)
    elif _repeats(times, rows.plain, by):
        within = f" within a series of {listed(by)}" if by else ""
        raise InputError(
            f"the time column {name!r} repeats{within}, so a row's neighbour may be another "
            "series at the same time. Name the columns that tell the series apart with by=. If "
            "the rows are one series, give the role 'time' to a column that does not repeat."
        )
    else:
        raise out_of_order(name, int(later[steps < 0].min()))


def warn_of_skipped_times(fitted: FittedStep | None, rows: Batch) -> None:
    """Warn if a few rows are absent from a panel whose series otherwise share their times."""
    if not (by := series_of(fitted)) or (times := rows.times) is None:
        return
    steps = time_steps(times, series_numbers(rows.columns(by)))[1]
    # Series with times of their own, such as patients' visits, skip all the time.
    if 0 < (skips := int((steps > 1).sum())) <= len(steps) / 10:
        warn(
            f"in {counted(skips, 'place')}, a series of {listed(by)} skips a value of "
            f"{rows.relations.time_name!r} that others have. Lags and windows count rows, so they "
            "reach too far back there. Add a row for each absent time.",
            kind="skipped times",
        )


def _repeats(times: Positions, frame: pd.DataFrame, by: Names) -> bool:
    pairs = pd.DataFrame({"series": series_numbers(pick(frame, by)), "time": times})
    return bool(pairs[times >= 0].duplicated().any())


def _require_same_in_time_order(fitted: FittedStep, rows: Batch, times: Positions) -> None:
    """Check code that may find the series by itself, by running it on the rows in another order."""
    x = rows.columns([n for n in fitted.columns + fitted.also_reads if n in rows.names])
    x, times = x.take(np.flatnonzero(times >= 0)), times[times >= 0]
    order = np.lexsort([-np.arange(len(times)), times])
    with collecting():
        given, reordered = fitted.bake(x).take(order), fitted.bake(x.take(order))
    if not same(given, reordered):
        raise InputError(
            f"it reads other rows by their position, and the time column "
            f"{rows.relations.time_name!r} repeats or goes back. Sort the frame by it, and read "
            "each series on its own, as step_lag(by=) or a groupby() does."
        )
