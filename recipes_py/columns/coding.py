"""Columns of mixed types as one matrix of numbers, and back."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, Names, names_of, numbers, pick
from recipes_py.columns.levels import MISSING, Levels, categorical, known_codes, level_codes
from recipes_py.numerics.arrays import Floats, Mask


@frozen(eq=False)
class NumericCoding:
    """How columns become numbers: a level is its position, and a date its seconds since 1970."""

    types: dict[Name, str]
    levels: dict[Name, Levels]
    """The levels of the nominal columns."""

    def is_nominal(self, names: Names) -> Mask:
        return np.array([name in self.levels for name in names], dtype=bool)

    def encode(self, x: pd.DataFrame) -> Floats:
        """Return a new matrix, with NaN for a missing value and UNKNOWN for an unknown level."""
        names = names_of(x)
        values, plain = np.empty(x.shape, order="F"), []
        for at, name in enumerate(names):
            if name in self.levels:
                codes = level_codes(x[name], self.levels[name])
                values[:, at] = np.where(codes == MISSING, np.nan, codes)
            elif self.types[name] in ("date", "datetime"):
                values[:, at] = seconds(x[name])
            else:
                plain.append(at)
        if plain:
            values[:, plain] = numbers(pick(x, [names[at] for at in plain]))
        return values

    def filled_levels(self, column: pd.Series[Any], name: Name, codes: Floats | int) -> Any:
        """Return a nominal column with `codes` where it is missing. Booleans stay booleans."""
        filled = known_codes(column, self.levels[name])
        filled[column.isna().to_numpy()] = np.nan_to_num(codes, nan=MISSING)
        if self.types[name] == "logical":
            return pd.arrays.BooleanArray(filled == 1, filled == MISSING)
        return categorical(filled, self.levels[name], ordered=self.types[name] == "ordered")


def seconds(column: pd.Series[Any]) -> Floats:
    """Return dates or times as seconds since 1970, with NaN for missing. No zone means UTC."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object).where(column.notna(), None)
    times = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((times - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
