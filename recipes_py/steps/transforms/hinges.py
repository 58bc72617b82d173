"""Hinges: a column that is 0 up to a point, and rises beyond it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, optional, text
from recipes_py.columns.frames import frame_of, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedRelu(FittedStep):
    shift: float
    reverse: bool
    smooth: bool
    prefix: str

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        beyond = self.shift - numbers(x) if self.reverse else numbers(x) - self.shift
        with np.errstate(invalid="ignore"):
            hinges = np.logaddexp(beyond, 0) if self.smooth else np.maximum(beyond, 0)
        return frame_of(hinges, [f"{self.prefix}{name}" for name in self.columns], x)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(shift=self.shift, reverse=self.reverse)


@frozen(kw_only=True)
class StepRelu(Step):
    """Add a hinge of each column, `max(x - shift, 0)`, as `<prefix><column>`.

    Args:
        shift: Where the hinge bends.
        reverse: Give `max(shift - x, 0)`, which rises to the left.
        smooth: Round the corner (softplus).
        prefix: How the new names start; by default `right_relu_`, or with `reverse` `left_relu_`.

    Examples:
        >>> d = pd.DataFrame({"age": [30, 65, 80]})
        >>> rec = recipe("~ .", data=d).step_relu("age", shift=65)
        >>> rec.prep().bake()["right_relu_age"].tolist()
        [0.0, 0.0, 15.0]
    """

    shift: float = arg(number(), 0.0)
    reverse: bool = arg(flag, False)
    smooth: bool = arg(flag, False)
    prefix: str | None = arg(optional(text), None)

    accepts = NUMERIC
    in_place = False
    keep_original_cols = True
    row_wise = True
    tidy_columns = ("shift", "reverse")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRelu:
        return FittedRelu(
            columns=names_of(x),
            shift=self.shift,
            reverse=self.reverse,
            smooth=self.smooth,
            prefix=self.prefix or ("left_relu_" if self.reverse else "right_relu_"),
        )
