"""Steps that drop, repeat or reorder rows."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag
from recipes_py.columns.frames import names_of
from recipes_py.columns.value_checks import warn_of_dropped_rows
from recipes_py.numerics.arrays import Positions
from recipes_py.params.tunable import arg
from recipes_py.steps.base import Context, FittedRows, Step


@frozen(kw_only=True, eq=False)
class FittedNaomit(FittedRows):
    copes_with_fewer_columns = True

    def rows(self, x: pd.DataFrame) -> Positions:
        missing = x.isna().to_numpy()
        warn_of_dropped_rows(missing, names_of(x))
        return np.flatnonzero(~missing.any(axis=1))


@frozen(kw_only=True)
class StepNaomit(Step):
    """Drop the rows that have a missing value in any of the columns, and count them in a warning.

    As in R, it is skipped for new data by default. With `skip=False`, `bake` drops such rows too,
    while `predict` keeps them with a missing prediction.
    """

    skip: bool = arg(flag, True)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNaomit:
        return FittedNaomit(columns=names_of(x))
