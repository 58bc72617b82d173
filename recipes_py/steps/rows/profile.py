"""Rows that vary one column and hold the others still, for drawing what a model does."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, require_room, whole
from recipes_py.columns.frames import Name, Names, numbers, pick
from recipes_py.columns.levels import categorical
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.statistics.quantiles import sample_quantiles
from recipes_py.params.tunable import arg
from recipes_py.steps.core.named_columns import only_column
from recipes_py.steps.core.step import Context, FittedRows, Step
from recipes_py.steps.dates.timestamps import timestamps, zone_of
from recipes_py.steps.imputing.simple import require_some_values


@frozen(kw_only=True, eq=False)
class FittedProfile(FittedRows):
    values: dict[Name, tuple[Any, ...]]
    """One for each fixed column, and last the profiled column's grid."""
    levels: dict[Name, tuple[Any, ...]]
    ordered: Names

    copes_with_fewer_columns = True
    rewrites = True

    def rows(self, x: pd.DataFrame) -> Positions:
        return np.zeros(max(map(len, self.values.values())) if len(x) else 0, dtype=np.intp)

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        columns: dict[Name, Any] = {}
        for name, values in self.values.items():
            columns[name] = pd.Series(values).array.take(np.arange(len(x)) % len(values))
            if name in self.levels:
                codes = np.asarray(columns[name])
                columns[name] = categorical(codes, self.levels[name], ordered=name in self.ordered)
        return pd.DataFrame(columns, index=x.index)

    def tidy(self) -> pd.DataFrame:
        *fixed, profiled = self.values
        return _roles(fixed, [profiled])


@frozen(kw_only=True)
class StepProfile(Step):
    """Replace the rows with a grid along one column, with the selected columns held fixed.

    Predicting from the result shows what a model makes of that column. All other columns go. The
    grid is some numbers without their repeats, every level of a category, or the first, median and
    last of dates. A date is fixed at whichever of those three is nearest to `pct`.

    Args:
        profile: The column that varies.
        pct: The quantile at which a number is fixed.
        index: The 0-based position of the level at which a category is fixed.
        pctl: Make the grid of quantiles. If False, its numbers are evenly spaced.
        len: How many numbers the grid has.

    Examples:
        >>> d = pd.DataFrame({"age": [20, 25, 60], "pay": [1, 2, 9]})
        >>> rec = recipe("~ .", data=d).step_profile("pay", profile="age", pctl=False, len=3)
        >>> rec.prep().bake().to_dict("list")
        {'pay': [2.0, 2.0, 2.0], 'age': [20.0, 40.0, 60.0]}
    """

    profile: Terms = arg(selection)
    pct: float = arg(number(0, 1), 0.5)
    index: int = arg(whole(0), 0)
    pctl: bool = arg(flag, True)
    len: int = arg(whole(2), 100)

    in_place = False

    def select(self, context: Context) -> Names:
        return context.schema.names if context.select(self.terms) else ()

    def prep(self, x: pd.DataFrame, context: Context) -> FittedProfile:
        fixed = context.select(self.terms)
        profiled = only_column(context.select(self.profile), "profile")
        if profiled in fixed:
            raise InputError(
                f"{profiled!r} cannot be both fixed and profiled. Add -all_of({profiled!r}) to the "
                "selection."
            )
        names, types = (*fixed, profiled), context.schema.columns
        if wrong := context.schema.not_of_type(names, NUMERIC | NOMINAL | DATED):
            refuse_types([x[name] for name in wrong], NUMERIC | NOMINAL | DATED, "")
        require_some_values(pick(x, names))
        require_room(self.len, len(names), "the grid", "Lower len=.")
        levels = {name: context.levels(name) for name in names if types[name].type in NOMINAL}
        values: dict[Name, tuple[Any, ...]] = {}
        for name in names:
            if name in levels:
                every = tuple(range(len(levels[name])))
                values[name] = every if name == profiled else (min(self.index, every[-1]),)
            elif types[name].type in DATED:
                times: Any = pd.Series(timestamps(x[name], zone_of(x[name])))
                marks = tuple(times.quantile([0, 0.5, 1], interpolation="lower"))
                nearest = marks[int(np.abs(self.pct - np.array([0, 0.5, 1])).argmin())]
                values[name] = tuple(dict.fromkeys(marks)) if name == profiled else (nearest,)
            else:
                values[name] = tuple(self._along(numbers(x[name].dropna()), name == profiled))
        ordered = tuple([name for name in levels if types[name].type == "ordered"])
        return FittedProfile(
            columns=context.schema.names, values=values, levels=levels, ordered=ordered
        )

    def _along(self, values: Floats, profiled: bool) -> list[float]:
        if not profiled:
            points = sample_quantiles(values, np.array([self.pct]))
        elif self.pctl:
            points = sample_quantiles(values, np.linspace(0, 1, self.len))
        else:
            points = np.linspace(values.min(), values.max(), self.len)
        return list(np.unique(points).tolist())

    def tidy(self) -> pd.DataFrame:
        return _roles(self.terms.labels(), self.profile.labels())


def _roles(fixed: list[Any], profiled: list[Any]) -> pd.DataFrame:
    types = ["fixed"] * len(fixed) + ["profiled"] * len(profiled)
    return pd.DataFrame({"terms": fixed + profiled, "type": types})
