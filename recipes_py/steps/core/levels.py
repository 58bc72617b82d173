"""Level steps: those that prep from the counts of a nominal column's levels."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.levels import (
    MISSING,
    UNKNOWN,
    Levels,
    categorical,
    known_codes,
    level_codes,
)
from recipes_py.columns.schema import NOMINAL
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.numerics.arrays import Floats
from recipes_py.steps.core.step import Context, FittedStep, Step


@frozen(eq=False)
class LevelCounts:
    """All that a level step needs to know about a nominal column."""

    type: str
    levels: Levels
    counts: Floats
    """The observations of each level, and last the missing. A `row_wise` step may get none."""

    @property
    def ordered(self) -> bool:
        return self.type == "ordered"


@frozen(kw_only=True)
class LevelStep(Step):
    """A step written once, against level counts. Tuning merges those without the rows.

    Its fitted form is a `FittedRecode`, or else gives just the columns of its
    `contrasts_by_column`, in their order, under its `names`.
    """

    accepts = NOMINAL
    takes_weights = ANY_WEIGHTS
    takes_many_levels: ClassVar[bool] = False
    """Whether it takes text that is nearly all distinct, as a step that pools levels can."""

    @abstractmethod
    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedStep:
        """Learn from the levels of the selected columns."""

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        columns = {}
        for name in names_of(x):
            levels, counts = context.levels(name, many=self.takes_many_levels), np.empty(0)
            if not self.row_wise:
                codes = level_codes(x[name], levels) % (len(levels) + 1)
                counts = np.bincount(codes, context.weights, len(levels) + 1).astype(float)
            columns[name] = LevelCounts(context.schema.columns[name].type, levels, counts)
        return self.prep_levels(columns)


@frozen
class Recoding:
    """What a nominal column becomes. A value that is one of `levels` stays as it is."""

    levels: Levels
    ordered: bool
    others: int = UNKNOWN
    """The position of the level that takes in any other value. UNKNOWN passes those on, for a
    later step to deal with, and MISSING reports them and leaves them missing."""
    missing: int = MISSING
    """The position of the level that takes in missing values."""

    def apply(self, column: pd.Series[Any]) -> pd.Categorical:
        levels = self.levels
        codes = (known_codes if self.others == MISSING else level_codes)(column, levels)
        if (unknown := codes == UNKNOWN).any() and self.others == UNKNOWN:
            places, extra = column.array[unknown].factorize()
            codes[unknown] = len(levels) + places
            levels = (*levels, *extra.tolist())
        else:
            codes[unknown] = self.others
        if self.missing != MISSING:
            codes[column.isna().to_numpy()] = self.missing
        return categorical(codes, levels, ordered=self.ordered)


@frozen(kw_only=True, eq=False)
class FittedByColumn(FittedStep):
    """The fitted form of a step whose columns share no arithmetic, each having its own levels."""

    @abstractmethod
    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        """Return an array of what one column becomes."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        baked = {name: self.bake_column(name, x[name]) for name in names_of(x)}
        return pd.DataFrame(baked, index=x.index)


@frozen(kw_only=True, eq=False)
class FittedRecode(FittedByColumn):
    """The fitted form of a step that turns levels into other levels."""

    @abstractmethod
    def recoding(self, name: Name) -> Recoding: ...

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        return self.recoding(name).apply(column)
