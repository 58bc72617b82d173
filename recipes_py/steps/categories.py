"""Steps that change the levels of nominal columns."""

from __future__ import annotations

import pandas as pd
from attrs import frozen

from recipes_py.arguments import text
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.levels import UNKNOWN, Levels, categorical, level_codes
from recipes_py.columns.schema import NOMINAL
from recipes_py.errors import InputError, listed
from recipes_py.params.tunable import arg
from recipes_py.steps.base import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedNovel(FittedStep):
    levels: dict[Name, Levels]
    ordered: dict[Name, bool]
    new_level: str

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        baked = {}
        for name in names_of(x):
            levels = self.levels[name]
            codes = level_codes(x[name], levels)
            codes[codes == UNKNOWN] = len(levels)
            baked[name] = categorical(codes, (*levels, self.new_level), ordered=self.ordered[name])
        return pd.DataFrame(baked, index=x.index)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.new_level)


@frozen(kw_only=True)
class StepNovel(Step):
    """Add a level, `new_level`, that takes in any level first met in new data."""

    new_level: str = arg(text, "new")

    accepts = NOMINAL
    columnwise = True
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNovel:
        names = names_of(x)
        levels = {name: context.levels(name) for name in names}
        if taken := [name for name in names if self.new_level in levels[name]]:
            raise InputError(
                f"{self.new_level!r} is already a level of {listed(taken)}. "
                "Choose another new_level=."
            )
        ordered = {name: context.schema.columns[name].type == "ordered" for name in names}
        return FittedNovel(columns=names, levels=levels, ordered=ordered, new_level=self.new_level)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.new_level)
