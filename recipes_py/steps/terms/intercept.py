"""A column of one value."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, text
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Step


def _constant(name: str, value: Any) -> float:
    checked: float = number()(name, value)
    return int(value) if isinstance(value, Integral) else checked


@frozen(kw_only=True, eq=False)
class FittedIntercept(FittedStep):
    name: str
    value: float

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({self.name: self.value}, index=x.index)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"value": [self.name]})


@frozen(kw_only=True)
class StepIntercept(Step):
    """Add a first column that holds one value in every row.

    Models add their own intercept, so this is for baked data that is used elsewhere.

    Args:
        name: What to call the column.
        value: The number that it holds.

    Examples:
        >>> d = pd.DataFrame({"x": [5, 7]})
        >>> rec = recipe("~ .", data=d).step_intercept()
        >>> rec.prep().bake().to_dict("list")
        {'intercept': [1, 1], 'x': [5, 7]}
    """

    # Users write `name`, which as an attribute would hide the `name()` of every step.
    _name: str = arg(text, "intercept")
    value: float = arg(_constant, 1)

    in_place = False
    leads = True
    row_wise = True
    positional = None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedIntercept:
        return FittedIntercept(columns=(), name=self._name, value=self.value)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"value": [self._name]})
