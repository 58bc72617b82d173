"""Steps that remove columns."""

from __future__ import annotations

from itertools import compress

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, names_of, numbers, pick
from recipes_py.columns.schema import ANY_TYPE, NUMERIC
from recipes_py.numerics.summary import Summary, is_constant
from recipes_py.steps.affine import AffineStep, FittedRemoval
from recipes_py.steps.base import Context


@frozen(kw_only=True)
class StepRm(AffineStep):
    """Remove columns. New data need not have them."""

    accepts = ANY_TYPE
    takes_infinite = True
    columnwise = True
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        return FittedRemoval(columns=names_of(x))

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        return FittedRemoval(columns=columns)


@frozen(kw_only=True)
class StepZv(AffineStep):
    """Remove the columns that hold a single value in the training rows, missing values aside.

    Numbers that differ only by rounding count as one value.
    """

    accepts = ANY_TYPE
    takes_infinite = True
    columnwise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        names = names_of(x)
        others = context.schema.not_of_type(names, NUMERIC)
        single = {name: x[name].nunique() < 2 for name in others}
        numeric = [name for name in names if name not in single]
        values = numbers(pick(x, numeric))
        constant = is_constant(np.fmin.reduce(values), np.fmax.reduce(values))
        single.update(zip(numeric, constant.tolist(), strict=True))
        return FittedRemoval(columns=tuple(name for name in names if single[name]))

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        return FittedRemoval(columns=tuple(compress(columns, summary.constant.tolist())))
