"""Groups of like rows, within which a stratified split draws."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, whole
from recipes_py.columns.frames import Name, column_of, numbers
from recipes_py.columns.levels import Levels, level_codes, levels_of
from recipes_py.columns.schema import NOMINAL, NUMERIC, type_of
from recipes_py.columns.value_checks import refuse_types, require_no_infinity
from recipes_py.errors import InputError, listed, located, warn
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.rng import Stream

FEW_VALUES = 5
"""A numeric column with no more distinct values than this is treated as classes."""
ROWS_PER_BIN = 20


@frozen(eq=False)
class Strata:
    groups: Sequence[Positions | range]
    """The rows of each stratum. A range is all of them."""
    note: str = ""
    """What a description says of them."""
    as_in_r: bool = True
    """Whether R makes the same strata.

    If not, they may be many and small, so the remainder of each is carried to the next.
    """

    def shares(self, prop: float) -> list[int]:
        """Return how many rows of each stratum make up `prop` of it."""
        sizes = np.array([len(rows) for rows in self.groups])
        if self.as_in_r:
            return [int(size * prop) for size in sizes.tolist()]
        return list(np.diff((np.cumsum(sizes) * prop).astype(int), prepend=0).tolist())


def strata_of(
    frame: pd.DataFrame,
    strata: Name | None,
    breaks: int,
    pool: float,
    stream: Stream,
    *,
    groups: int | None = None,
) -> Strata:
    """Make the strata of a column. Missing values and rare classes join one at random, as in R.

    If that would leave no strata, every class is one. When whole `groups` are being assigned, each
    value of a numeric column is a class, however many there are.
    """
    breaks, pool = whole(1)("breaks", breaks), number(0, 1)("pool", pool)
    if strata is None:
        return Strata([range(len(frame))])
    column = column_of(frame, strata, "strata")
    with located("strata"):
        codes, pooled, as_in_r = _strata_codes(
            column, None if groups else breaks, pool, groups or len(frame)
        )
    count = max(int(codes.max()) + 1, 1)
    if (loose := codes < 0).any():
        codes[loose] = stream.choices(count, int(loose.sum()))
    if not as_in_r:
        codes = stream.sample(count)[codes]
    order = np.argsort(codes, kind="stable")
    rows = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    note = f", stratified by {strata!r}" if rows[1:] else f", with no strata in {strata!r}"
    note += f" ({listed(pooled)} pooled at random into the others)" if pooled else ""
    return Strata(rows, note, as_in_r)


def _strata_codes(
    column: pd.Series[Any], breaks: int | None, pool: float, units: int
) -> tuple[Positions, Levels, bool]:
    """Return each row's stratum, or -1; the classes that have none; and whether R has the same."""
    type = type_of(column)
    if type not in NOMINAL | NUMERIC:
        refuse_types([column], NOMINAL | NUMERIC, "")
    if not column.count():
        raise InputError(f"column {column.name!r} has only missing values.")
    if breaks and type not in NOMINAL and column.nunique() > FEW_VALUES:
        values = numbers(column)
        require_no_infinity(np.isinf(values)[:, None], (str(column.name),))
        return _quantile_bins(values, breaks), (), True
    # R orders the strata by their text, whatever order the levels had.
    labels = column.map(_as_r_prints, na_action="ignore").astype(object)
    levels = levels_of(labels)
    codes = level_codes(labels, levels)
    common = np.bincount(codes[codes >= 0], minlength=len(levels)) / len(codes) >= pool
    if common.sum() < 2 <= len(levels):
        if 2 * len(levels) <= units:
            return codes, (), False
        warn(f"nearly every value of {column.name!r} is rare, so no strata are used.")
        return np.zeros(len(codes), dtype=np.intp), (), True
    places = np.append(np.where(common, np.cumsum(common) - 1, -1), -1)
    return places[codes], tuple(compress(levels, (~common).tolist())), True


def _quantile_bins(values: Floats, breaks: int) -> Positions:
    if len(values) // breaks < ROWS_PER_BIN:
        breaks = len(values) // ROWS_PER_BIN
        used = f"{breaks} are" if breaks > 1 else "none are"
        warn(f"each bin needs {ROWS_PER_BIN} rows, so {used} used.")
    if breaks < 2:
        return np.zeros(len(values), dtype=np.intp)
    edges = np.unique(np.nanquantile(values, np.arange(breaks + 1) / breaks))
    codes = np.maximum(np.searchsorted(edges, values) - 1, 0)
    if len(edges) < 3:
        # One value fills every quantile, as 0 does in a column of claims. It is a stratum.
        codes = (values != np.nanmedian(values)).astype(np.intp)
    return np.where(np.isnan(values), -1, codes)


def _as_r_prints(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
