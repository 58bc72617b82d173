"""The groups and the time of a recipe's rows: from its roles, its resamples and its steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.columns.frames import Names, pick
from recipes_py.columns.relations import (
    Relations,
    apparent_time,
    out_of_order,
    row_order,
    series_numbers,
    time_ranks,
    time_steps,
)
from recipes_py.columns.schema import Schema
from recipes_py.errors import ColumnError, InputError, counted, listed
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.core.series import SeriesStep
from recipes_py.steps.core.step import Step


def relations_in(
    frame: pd.DataFrame, schema: Schema, steps: Sequence[Step], known: Relations
) -> Relations:
    """Join what the roles "group" and "time" say to what resamples have made `known`."""
    groups, times = schema.with_role("group"), schema.with_role("time")
    if len(times) > 1:
        raise InputError(
            f"{listed(times)} all have the role 'time'. Give it to one column, such as a date."
        )
    keys, time = tuple([frame[name] for name in groups]), frame[times[0]] if times else None
    declared = Relations(frame=frame, keys=keys, time=time)
    series = [pick(frame, by) for step in steps if (by := series_columns(step, schema))]
    if declared.times is not None:
        _require_order(declared, declared.times, series + [pick(frame, groups)] * bool(groups))
    relations, reaches = declared.joined(known), {step.reach for step in steps} - {"own"}
    if reaches and relations.time_name is None:
        # A step that reads other rows says that their order means something.
        time = apparent_time(frame)
        if time is None or any(_is_constant_within(time, by) for by in series):
            time = row_order(len(frame)) if "earlier" in reaches else relations.time
        relations = evolve(relations, time=time)
    if groups:
        _require_series(steps, relations)
    return relations


def _is_constant_within(time: pd.Series[Any], by: pd.DataFrame) -> bool:
    """Say whether a date belongs to each series as a whole, as a date of enrolment does."""
    return not time_steps(time_ranks(time), series_numbers(by))[1].any()


def _require_series(steps: Sequence[Step], relations: Relations) -> None:
    """Refuse a step that would read across groups, unless the times show a single series."""
    if relations.time_name is not None and (np.diff(np.asarray(relations.times)) > 0).all():
        return
    for step in steps:
        if isinstance(step, SeriesStep) and step.by is None:
            raise InputError(
                f"{step.name()} would read the rows of other groups. Give it "
                f"by={relations.group_name!r}. If all the rows are one series, give the role "
                "'time' to a column that does not repeat."
            )


def series_columns(step: Step, schema: Schema) -> Names:
    """Return the input columns that name a step's series."""
    if not isinstance(step, SeriesStep) or step.by is None or step.by.needs_data:
        return ()
    try:
        return step.by.resolve(schema)
    except ColumnError:
        # An earlier step may make the column.
        return ()


def _require_order(declared: Relations, times: Positions, series: Sequence[pd.DataFrame]) -> None:
    """Refuse times that go back, unless they do so only from one series to another."""
    if missing := int((times < 0).sum()):
        raise InputError(
            f"the time column {declared.time_name!r} is missing in {counted(missing, 'row')}. "
            "Drop or date those rows."
        )
    if (back := np.diff(times) < 0).any():
        for by in series:
            later, steps = time_steps(times, series_numbers(by))
            if (steps >= 0).all():
                return
        row = later[steps < 0].min() if series else back.argmax() + 1
        raise out_of_order(declared.time_name, int(row))
