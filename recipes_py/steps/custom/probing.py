"""Which rows a user's code reads, found by running it on parts of the rows and on altered ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recipes_py.columns.equality import same
from recipes_py.columns.frames import Name, names_of, numbers
from recipes_py.errors import InputError, collecting
from recipes_py.numerics.arrays import Positions
from recipes_py.steps.core.step import Reach

Run: TypeAlias = Callable[[pd.DataFrame], Any]
"""Gives a column or a frame, with a row for each of a frame's."""
Trial: TypeAlias = tuple[pd.DataFrame, Any, list[int]]
"""Some rows, their result, and the positions at which a dependence is likeliest to show."""

_ROWS = 200
_COLUMNS = 4


def reach_of(run: Run, x: pd.DataFrame, result: Any) -> Reach:
    """Whether a row's result is made from its "own" values, "earlier" rows too, or the "batch"."""
    trials = [(x, result, _telling_rows(x, result)), *_altered(run, x)]
    if all(_agrees(run, trial, rows) for trial in trials for rows in _parts(trial)):
        return "own"
    if all(_agrees(run, trial, rows) for trial in trials for rows in _beginnings(trial)):
        return "earlier"
    return "batch"


def spread_rows(count: int) -> Positions:
    """Return up to half of the rows, backwards, so that each has other neighbours."""
    return np.arange(count)[::-2][: 5 * _ROWS]


def reads_own_row(run: Run, x: pd.DataFrame, result: Any, name: Name) -> bool:
    """Whether code that reads no later rows looks at a column in the result's own row."""
    spread = np.linspace(0, len(x) - 1, 8).astype(int).tolist()
    values = x[name].reset_index(drop=True)
    others = _ends(values)
    for row in sorted({*spread, *_telling_rows(x, result)}):
        start = max(row - _ROWS, 0)
        rows = x.iloc[start : row + 1].copy()
        expected = attempt(run, rows)
        for other in [*others, -1]:
            rows[name] = values.array.take([*range(start, row), other], allow_fill=True)
            found = attempt(run, rows)
            if found is None and other < 0:
                continue
            if found is None or expected is None or not same(found.iloc[-1:], expected.iloc[-1:]):
                return True
    return False


def undeclared(what: str, reach: Reach) -> InputError:
    """The error for code that reads across rows without `across_rows=True`."""
    hint = "For a statistic of the training rows, use a step that learns it, such as step_center()."
    if reach == "earlier":
        hint = "step_lag() and step_window(align='right') read earlier rows too."
    return InputError(
        f"{what} reads across rows or draws random numbers, so a row's result would depend on "
        f"which rows are baked with it. If that is meant, give across_rows=True. {hint}"
    )


def attempt(run: Callable[[Any], Any], x: Any) -> Any:
    """The result, or None if it fails: code need not take rows that it was never meant for."""
    try:
        with collecting(foreign=True), np.errstate(all="ignore"):
            return run(x)
    except Exception:
        return None


def _agrees(run: Run, trial: Trial, rows: Positions) -> bool:
    x, result, _ = trial
    part = attempt(run, x.take(rows))
    if part is None or same(part, result.take(rows)):
        return True
    # A result that cancels to nearly 0 has the rounding error of the others' size.
    others = result.iloc[:_ROWS]
    return same(pd.concat([part, others]), pd.concat([result.take(rows), others]))


def _parts(trial: Trial) -> Iterator[Positions]:
    x, _, telling = trial
    yield from (np.array([row]) for row in telling)
    yield spread_rows(len(x))


def _beginnings(trial: Trial) -> Iterator[Positions]:
    x, _, telling = trial
    ends = {0, 1, len(x) // 2, len(x) - 2, *telling}
    return (np.arange(end + 1) for end in sorted(ends) if 0 <= end < len(x) - 1)


def _telling_rows(x: pd.DataFrame, result: Any) -> list[int]:
    columns = [each for frame in (pd.DataFrame(result), x) for each in _first_columns(frame)]
    return sorted({0, len(x) - 1, *[row for column in columns for row in _ends(column)]})


def _first_columns(frame: pd.DataFrame) -> list[pd.Series[Any]]:
    return [frame.iloc[:, at] for at in range(min(frame.shape[1], _COLUMNS))]


def _ends(column: pd.Series[Any]) -> list[int]:
    """The rows of the least and greatest numbers, or else of the rarest and commonest values."""
    if column.dtype.kind in "fiub":
        values = numbers(column)
    else:
        try:
            codes = column.factorize()[0] + 1
        except TypeError:
            return []
        values = np.bincount(codes)[codes] + codes / (len(codes) + 1)
    return [] if np.isnan(values).all() else [int(np.nanargmin(values)), int(np.nanargmax(values))]


def _altered(run: Run, x: pd.DataFrame) -> Iterator[Trial]:
    """Yield trials with what new data may have and the training rows lack: copies, missing values
    and outliers.
    """
    first = np.arange(min(len(x), _ROWS))
    copied = x.take(np.append(first, first[:2]))
    if (result := attempt(run, copied)) is not None:
        yield copied, result, [0, len(copied) - 1]
    rows, names = x.take(np.resize(first, max(len(first), 12))), list(names_of(x))
    for alter in (with_missing, _with_outliers):
        # Code may refuse such values in one column, and take them in the others.
        for chosen in [names, *[[name] for name in names[:_COLUMNS] if len(names) > 1]]:
            frame, telling = alter(rows, chosen)
            if (result := attempt(run, frame)) is not None:
                yield frame, result, telling
                if chosen is names:
                    break


def with_missing(x: pd.DataFrame, names: list[Name]) -> tuple[pd.DataFrame, list[int]]:
    """Some columns missing in one row together and in others apart; and which rows those are."""
    incomplete, places = x.copy(), np.arange(len(x))
    rows = (np.arange(1 + min(len(names), _COLUMNS)) * 2 + 2) % len(x)
    for at, name in enumerate(names):
        if x[name].dtype != bool:
            incomplete[name] = x[name].mask(np.isin(places, rows[[0, 1 + at % _COLUMNS]])).array
    return incomplete, rows.tolist()


def _with_outliers(x: pd.DataFrame, names: list[Name]) -> tuple[pd.DataFrame, list[int]]:
    # Among fewer rows, an outlier is not many standard deviations away.
    x = x.take(np.resize(np.arange(len(x)), _ROWS))
    wild, rows = x.copy(), [3, 5, 7]
    for name in [name for name in names if x[name].dtype.kind in "fiu"]:
        values = numbers(x[name]).copy()
        far = 50 * (np.abs(values[np.isfinite(values)]).max(initial=0) + 1)
        values[rows] = far, -far, 0
        whole = x[name].dtype.kind != "f" and far < 2**53 and not np.isnan(values).any()
        wild[name] = values.astype(np.int64) if whole else values
    return wild, rows
