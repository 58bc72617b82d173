"""Keeping the tokens that are common enough in the training texts."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import Check, flag, function, number, optional, whole
from recipes_py.columns.collation import sorted_levels
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.tokens import Tokens
from recipes_py.errors import ArgumentError
from recipes_py.params import text as parameters
from recipes_py.params.parameter import Parameter
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.step import Context
from recipes_py.steps.text.base import TokenStep, tokens_of


def _or_unlimited(check: Check) -> Check:
    return lambda name, value: (
        math.inf if isinstance(value, float) and value == math.inf else check(name, value)
    )


@frozen(kw_only=True, eq=False)
class FittedTokenfilter(FittedByColumn):
    kept: dict[Name, tuple[str, ...]]
    distinct: tuple[int, ...]
    """How many different tokens each column had."""

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Tokens:
        tokens = tokens_of(column)
        at, kept = tokens.places(self.kept[name]), np.zeros(len(tokens.documents.vocabulary), bool)
        kept[at[at >= 0]] = True
        return Tokens(tokens.documents, tokens.rows, kept)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.distinct)


@frozen(kw_only=True)
class StepTokenfilter(TokenStep):
    """Keep only the commonest tokens of the training texts, to limit the columns that they become.

    Of tokens that are equally common, those that come first in the alphabet are kept. `tidy()`
    gives the number of different tokens before the step.

    Args:
        max_times: Remove the tokens that occur more often than this. Can be `tune()`.
        min_times: Remove those that occur less often. Can be `tune()`.
        percentage: Read those two as shares of all the tokens, from 0 to 1.
        max_tokens: How many of the rest to keep, or `math.inf` for all. Can be `tune()`.
        filter_fun: A function from one token to whether it is kept, to use instead of the counts.

    Examples:
        >>> d = pd.DataFrame({"review": ["good good value", "poor value", "good"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review")
        >>> rec.step_tokenfilter("review", max_tokens=2).prep().bake()["review"].tolist()
        [['good', 'good', 'value'], ['value'], ['good']]
    """

    max_times: float = arg(_or_unlimited(number(0)), math.inf, tunable=parameters.max_times())
    min_times: float = arg(number(0), 0.0, tunable=parameters.min_times())
    percentage: bool = arg(flag, False)
    max_tokens: float = arg(_or_unlimited(whole(0)), 100, tunable=parameters.max_tokens())
    filter_fun: Callable[[str], bool] | None = arg(optional(function), None)

    columnwise = True
    tidy_columns = ("value",)

    def __attrs_post_init__(self) -> None:
        limits = [
            each for each in (self.min_times, self.max_times) if isinstance(each, float | int)
        ]
        if self.percentage and any(1 < each < math.inf for each in limits):
            raise ArgumentError("with `percentage`, `min_times` and `max_times` are from 0 to 1.")

    def parameter_as_used(self, argument: str, declared: Parameter) -> Parameter:
        """Return an argument's tuning parameter, which with `percentage` is a share."""
        if not self.percentage or argument == "max_tokens":
            return declared
        ends = (0.0, 0.01) if argument == "min_times" else (0.01, 1.0)
        return evolve(declared, integer=False, limits=(0, 1), range=ends)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTokenfilter:
        totals = {name: tokens_of(x[name]).totals(context.weights) for name in names_of(x)}
        return FittedTokenfilter(
            columns=names_of(x),
            kept={name: self._kept(each) for name, each in totals.items()},
            distinct=tuple(map(len, totals.values())),
        )

    def _kept(self, totals: pd.Series[float]) -> tuple[str, ...]:
        if (test := self.filter_fun) is not None:
            kept = [t for t in totals.index if flag("the result of filter_fun", test(t))]
        else:
            times = totals / totals.sum() if self.percentage else totals
            times = times[(self.min_times <= times) & (times <= self.max_times)]
            count = int(min(self.max_tokens, len(times)))
            least = np.sort(times)[-count] if count else math.inf
            kept = times.index[times > least].tolist()
            kept += sorted_levels(times.index[times == least])[: count - len(kept)]
        # In the order in which they were met, the tokens would spell out the first texts.
        return tuple(sorted(kept))
