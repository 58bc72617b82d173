"""Forecasts several steps ahead, in which each prediction stands for the outcome in later lags."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.columns.batch import Batch, History
from recipes_py.columns.frames import Name, names_of, pick, require_columns
from recipes_py.columns.relations import Relations, new_times
from recipes_py.columns.schema import DATED
from recipes_py.columns.value_checks import explaining_missing
from recipes_py.errors import ArgumentError, InputError, collecting, counted, listed, warn
from recipes_py.fitting.horizon import OutcomeLags, filled_in
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.numerics.arrays import Floats, Positions, missing_rows
from recipes_py.steps.core.prepped import sources
from recipes_py.steps.core.series import FittedSeries
from recipes_py.tailors.adjustments import decided

_HISTORY = (
    "Each series needs as many rows of `history`, without missing values, as its longest lag or "
    "window."
)


def forecast(fit: Pipeline, future: pd.DataFrame, history: pd.DataFrame | None) -> Floats:
    """Return the model's predictions for the `future` rows, which follow those of `history`."""
    _require_forecastable(fit)
    if all(step.reach == "own" for step in fit.recipe.active):
        return fit.unadjusted(future, fit.model.prediction_type(), {})
    rows = _joined(fit, future, _own_history(fit) if history is None else history)
    rows = _without_old_rows(fit, rows)
    wanted = np.arange(len(rows) - len(future), len(rows))

    def run() -> tuple[Floats, Positions]:
        values = _predicted(fit, _with_earlier_forecasts(fit, rows, wanted), wanted)
        early = np.flatnonzero(fit.recipe.too_early(rows.frame)[wanted] & fit.model.takes_missing)
        if short := len(np.setdiff1d(early, missing_rows(values))):
            warn(f"{counted(short, 'row')} had too little history for some lags. {_HISTORY}")
        return values, missing_rows(values)

    def causes(missing: Positions) -> list[str]:
        outcomes = fit.recipe.inputs.outcomes
        given = pick(rows.frame, [n for n in names_of(rows.frame) if n not in outcomes]).take(
            wanted
        )
        if names := [name for name, column in given.items() if column.isna().any()]:
            return [f"`future` has missing values in {listed(names)}."]
        if fit.lags is None or not (by := fit.lags.by):
            return [_HISTORY]
        series = pick(rows.frame, by).take(wanted[missing]).drop_duplicates()
        labels = [", ".join(map(str, each)) for each in series.itertuples(index=False)]
        return [f"They are in the series {listed(labels)}. {_HISTORY} Fill any that are missing."]

    return explaining_missing(run, causes)


def _require_forecastable(fit: Pipeline) -> None:
    for step in fit.recipe.active:
        if step.reach in ("around", "batch"):
            raise InputError(
                f"{step.step.name()} reads later rows, which a forecast cannot know. Use steps "
                'that read only earlier rows, such as step_lag() or a window with align="right".'
            )
    if fit.lags is not None and not fit.outcomes.are_the_users:
        raise InputError(
            f"a step changes the outcome {listed(fit.lags.outcomes)} and cannot be undone, so a "
            "prediction cannot stand for it in a lag. Change the outcome in the data instead."
        )


def _own_history(fit: Pipeline) -> pd.DataFrame:
    if not fit.learned_from or (frame := fit.learned_from[0].relations.frame) is None:
        raise ArgumentError(
            "A saved fit holds no training rows. Give the recent ones as `history`."
        )
    return frame.take(np.unique(fit.learned_from[0].ids))


def _joined(fit: Pipeline, future: pd.DataFrame, history: pd.DataFrame) -> Batch:
    """Put the future rows, without their outcomes, under the history."""
    recipe, outcomes = fit.recipe, fit.recipe.inputs.outcomes
    readers = [at for at, step in enumerate(recipe.active) if step.reach != "own"]
    read = {n for at in readers for n in sources(recipe.active[:at], recipe.active[at].reads)}
    own = tuple([name for name in recipe.required if name not in outcomes])
    require_columns(history, tuple([name for name in recipe.required if name in read]), "`history`")
    require_columns(future, own, "`future`")
    past, ahead = recipe.known_columns(history, recipe.required), recipe.known_columns(future, own)
    if len(ahead) and (absent := [name for name in own if name not in past.columns]):
        if fit.lags is not None and fit.lags.unknown(past)[0].any():
            require_columns(history, own, "`history` ends with unknown outcomes, so it")
        # No step reads these in earlier rows, so any value of the right type will do.
        filler = pick(ahead, absent).take(np.zeros(len(past), dtype=np.intp))
        past = pd.concat([past, filler.set_axis(past.index)], axis=1)
    for name in [name for name in own if recipe.inputs.columns[name].type in DATED]:
        past, ahead = _with_like_times(past, ahead, name)
    time, times = None, [new_times(each, recipe.time) for each in (history, future)]
    if (
        times[0] is not None
        and times[1] is not None
        and (times[0].dtype.kind == "M") == (times[1].dtype.kind == "M")
    ):
        time = pd.concat([times[0], times[1]], ignore_index=True)
    rows = Batch.of(pd.concat([past, ahead], ignore_index=True), None, Relations(time=time))
    if time is not None and fit.lags is not None and 0 < len(history) < len(rows):
        _require_next(fit.lags, rows, time, len(history))
    return rows


def _with_like_times(
    past: pd.DataFrame, ahead: pd.DataFrame, name: Name
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give a column of dates or timestamps one type in both frames."""
    if name not in past.columns or past[name].dtype == ahead[name].dtype:
        return past, ahead
    past, ahead = past.copy(deep=False), ahead.copy(deep=False)
    past[name], ahead[name] = pd.to_datetime(past[name]), pd.to_datetime(ahead[name])
    if (past[name].dt.tz is None) != (ahead[name].dt.tz is None):
        raise InputError(f"{name!r} has a time zone in only one of `history` and `future`.")
    if past[name].dt.tz is not None:
        ahead[name] = ahead[name].dt.tz_convert(past[name].dt.tz)
    return past, ahead


def _require_next(lags: OutcomeLags, rows: Batch, time: pd.Series[Any], known: int) -> None:
    """Check that the future of each series follows directly on the first `known` rows."""
    if not all(isinstance(s.fitted, FittedSeries) for s in lags.steps if s.reads_neighbours):
        return
    times, series = np.asarray(rows.times), lags.unknown(rows.frame)[1].starts
    last = np.full(len(rows), -1)
    np.maximum.at(last, series[:known], times[:known])
    if early := int(((times <= last[series]) & (times >= 0))[known:].sum()):
        raise InputError(
            f"by {time.name!r}, {counted(early, 'row')} of `future` must come after the `history` "
            "of the same series. Give as `history` only the rows before them."
        )
    if isinstance(time.dtype, pd.CategoricalDtype):
        return
    steps = time.groupby(series).diff()
    first = np.zeros(len(rows), dtype=bool)
    first[known + np.unique(series[known:], return_index=True)[1]] = True
    # The gap may be a weekend or a holiday, even if the few other time steps show none.
    usual = steps[~first].dropna()
    if len(usual) and usual.min() > 0 * usual.min() and (steps[first] > 4 * usual.max()).any():
        warn(
            f"by {time.name!r}, `future` starts long after `history` ends. A lag counts rows, so "
            "give `history` up to the last known outcome, and `future` every row from there on."
        )


def _without_old_rows(fit: Pipeline, rows: Batch) -> Batch:
    """Drop the history that no forecast reads, since each step ahead bakes all the rows."""
    readers = [step.fitted for step in fit.recipe.active if step.reach != "own" or step.guards_rows]
    series = [each for each in readers if isinstance(each, FittedSeries)]
    if (lags := fit.lags) is None or len(series) < len(readers):
        return rows
    if any(set(each.by) != set(lags.by) for each in series):
        return rows
    unknown, panel = lags.unknown(rows.frame)
    pending = np.bincount(panel.starts, unknown)[panel.starts]
    reach = max(sum(each.lookback for each in series), 1)
    kept = np.flatnonzero(panel.stops - panel.places <= pending + reach)
    return Batch.of(rows.frame.take(kept), None, rows.relations.take(kept))


def _with_earlier_forecasts(fit: Pipeline, rows: Batch, wanted: Positions) -> Batch:
    """Fill in the unknown outcomes, one step of every series at a time."""
    if (lags := fit.lags) is None or not len(wanted):
        return rows
    unknown, panel = lags.unknown(rows.frame)
    unknown[wanted] = True
    # Even if the steps do not name the series, rows with the same time belong to different series.
    by_time = not lags.by and rows.times is not None and rows.times[unknown].min() >= 0
    turns = pd.Series(rows.times if by_time else panel.ages)[unknown]
    turns -= 0 if by_time else turns.groupby(panel.starts[unknown]).transform("min")
    # Nothing reads the outcomes of the last step ahead.
    for _, turn in list(turns.groupby(turns))[:-1]:
        places, frame = turn.index.to_numpy(), rows.frame.copy(deep=False)
        with collecting():
            values = fit.adjusted(_predicted(fit, rows, places))[0]
        for name, outcome in _as_outcomes(fit, values).items():
            if name in frame.columns:
                open = frame[name].isna().to_numpy()[places]
                frame[name] = filled_in(frame[name], places[open], outcome[open])
        rows = rows.with_frame(frame)
    return rows


def _predicted(fit: Pipeline, rows: Batch, places: Positions) -> Floats:
    """Predict some rows, whose steps read their neighbours among all the rows."""
    last = [step.step.id for step in fit.recipe.active if step.reach != "own"][-1]
    own = evolve(rows, history=History(rows, last)).take(places)
    values = fit.model_values(own, fit.model.prediction_type(), {})
    if fit.lags is not None and fit.model.takes_missing:
        values[fit.lags.unstarted(rows)[places]] = np.nan
    return values


def _as_outcomes(fit: Pipeline, values: Floats) -> dict[Any, Any]:
    names, classes = fit.outcomes.target.outcomes, fit.model.classes
    if not classes:
        return dict(zip(names, values.reshape(len(values), -1).T, strict=True))
    labels = np.array([*classes, np.nan], dtype=object)
    return {names[0]: labels[decided(fit.adjustments, values, classes)]}
