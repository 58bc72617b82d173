"""Groups of like rows, within which a stratified split draws."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import number, whole
from recipes_py.columns.frames import Name, column_of, numbers
from recipes_py.columns.levels import level_codes, levels_of
from recipes_py.columns.schema import NOMINAL, NUMERIC, type_of
from recipes_py.columns.value_checks import refuse_types, require_no_infinity
from recipes_py.errors import InputError, located, warn
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.stream import Stream

FEW_VALUES = 5
"""A numeric column with no more distinct values than this is treated as classes."""
ROWS_PER_BIN = 20


def strata_rows(
    frame: pd.DataFrame,
    strata: Name | None,
    breaks: int,
    pool: float,
    stream: Stream,
    *,
    binned: bool = True,
) -> list[Positions]:
    """The rows of each stratum. Missing values and rare classes join a stratum at random.

    Unless `binned`, each value of a numeric column is a class, however many there are.
    """
    breaks, pool = whole(1)("breaks", breaks), number(0, 1)("pool", pool)
    if strata is None:
        return [np.arange(len(frame))]
    column = column_of(frame, strata, "strata")
    with located("strata"):
        codes, count = _strata_codes(column, breaks if binned else None, pool)
    if (loose := codes < 0).any():
        codes[loose] = stream.choices(count, int(loose.sum()))
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _strata_codes(column: pd.Series[Any], breaks: int | None, pool: float) -> tuple[Positions, int]:
    type = type_of(column)
    if type not in NOMINAL | NUMERIC:
        refuse_types([column], NOMINAL | NUMERIC, "")
    if not column.count():
        raise InputError(f"column {column.name!r} has only missing values.")
    if breaks and type not in NOMINAL and column.nunique() > FEW_VALUES:
        values = numbers(column)
        require_no_infinity(np.isinf(values)[:, None], (str(column.name),))
        return _quantile_bins(values, breaks)
    # R orders the strata by their text, whatever order the levels had.
    labels = column.map(_as_r_prints, na_action="ignore").astype(object)
    levels = levels_of(labels)
    codes = level_codes(labels, levels)
    common = np.bincount(codes[codes >= 0], minlength=len(levels)) / len(codes) >= pool
    if not common.any():
        warn(f"every value of {column.name!r} is rarer than `pool`, so no strata are used.")
        return np.zeros(len(codes), dtype=np.intp), 1
    return np.append(np.where(common, np.cumsum(common) - 1, -1), -1)[codes], int(common.sum())


def _quantile_bins(values: Floats, breaks: int) -> tuple[Positions, int]:
    if len(values) // breaks < ROWS_PER_BIN:
        breaks = len(values) // ROWS_PER_BIN
        used = f"{breaks} are" if breaks > 1 else "none are"
        warn(f"each bin needs {ROWS_PER_BIN} rows, so {used} used.")
    if breaks < 2:
        return np.zeros(len(values), dtype=np.intp), 1
    edges = np.unique(np.nanquantile(values, np.arange(breaks + 1) / breaks))
    codes = np.maximum(np.searchsorted(edges, values) - 1, 0)
    return np.where(np.isnan(values), -1, codes), len(edges) - 1


def _as_r_prints(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
