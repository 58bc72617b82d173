"""Steps that put each value through a function."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number
from recipes_py.columns.frames import Name, frame_of, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import columns_where
from recipes_py.errors import ArgumentError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg
from recipes_py.steps.base import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedLog(FittedStep):
    base: float
    offset: float
    signed: bool

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        values, names = numbers(x), names_of(x)
        if self.signed:
            logs = np.sign(values) * np.log(np.maximum(np.abs(values), 1))
            return frame_of(logs / math.log(self.base), names, x)
        logs = values + self.offset
        if (outside := logs <= 0).any():
            warn(
                f"values at or below {0 - self.offset:g} have no finite logarithm, in "
                f"{counted(int(outside.any(axis=1).sum()), 'row')} of "
                f"{listed(columns_where(outside, names))}; offset= or signed=True would help.",
                topic="no logarithm",
                kind=MissingResultWarning,
            )
        with np.errstate(divide="ignore", invalid="ignore"):
            np.log(logs, out=logs)
        logs /= math.log(self.base)
        return frame_of(logs, names, x)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(base=self.base)

    @property
    def undoable(self) -> bool:
        # The signed form sends everything between -1 and 1 to 0.
        return not self.signed

    def undo(self, name: Name, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(self.base**values - self.offset)


@frozen(kw_only=True)
class StepLog(Step):
    """Take the logarithm, to `base`, of each value plus `offset`.

    With `signed`, it is `sign(x) * log(abs(x))`, and 0 between -1 and 1. On an outcome, the
    unsigned form is undone, so predictions and metrics are in the outcome's own units.
    """

    base: float = arg(number(0, exclusive=True), math.e)
    offset: float = arg(number(), 0.0)
    signed: bool = arg(flag, False)

    accepts = NUMERIC
    columnwise = True
    row_wise = True
    tidy_columns = ("base",)

    def __attrs_post_init__(self) -> None:
        if self.base == 1:
            raise must_be("base", "a positive number other than 1", self.base)
        if self.signed and self.offset:
            raise ArgumentError("`offset` has no use with `signed=True`.")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedLog:
        return FittedLog(
            columns=names_of(x), base=self.base, offset=self.offset, signed=self.signed
        )
