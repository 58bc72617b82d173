"""Steps that fill all the missing values of a column with one value."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, frozen

from recipes_py.arguments import number, text
from recipes_py.columns.coding import NumericCoding
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import MISSING, UNKNOWN
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import columns_where
from recipes_py.errors import InputError, counted, listed
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.statistics.distributions import Distributions
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.distributions import DistributionStep, Figure, FittedFill
from recipes_py.steps.core.levels import FittedRecode, LevelCounts, LevelStep, Recoding
from recipes_py.steps.levels.categories import FittedNovel, StepNovel


def require_known_values(empty: Mask, names: Names, rows: float) -> None:
    if empty.any():
        raise InputError(
            f"there is nothing to learn from in {listed(columns_where(empty[None], names))}: the "
            f"{counted(int(rows), 'training row')} hold only missing values. "
            "An earlier step_filter_missing() would remove such columns."
        )


@frozen(kw_only=True)
class Filling(DistributionStep):
    accepts = NUMERIC
    fills = takes_sparse = True
    tidy_columns = ("value",)

    @abstractmethod
    def centers(self, distributions: Distributions) -> Floats:
        """The value that fills each column."""

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedFill:
        rows = distributions.observations
        require_known_values(distributions.missing() == rows, columns, rows)
        centers = self.centers(distributions)
        if endless := columns_where(~np.isfinite(centers)[None], columns):
            raise InputError(
                f"infinite values leave no finite number to impute in {listed(endless)}. "
                "Replace them; if they are logarithms of 0, give step_log() an offset=."
            )
        return FittedFill(columns=columns, values=centers)


@frozen(kw_only=True)
class StepImputeMean(Filling):
    """Fill missing numbers with the column's training mean. The result is floats, never rounded.

    Args:
        trim: The share to leave out at each end; 0.5 gives the median. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 9, None]})
        >>> rec = recipe("~ .", data=d).step_impute_mean("x")
        >>> rec.prep().bake()["x"].tolist()
        [1.0, 2.0, 9.0, 4.0]
    """

    trim: float = arg(number(0, 0.5), 0.0, tunable=catalog.trim_amount())

    @property
    def needs(self) -> Figure:
        return "trimmed_means" if self.trim else "means"

    def centers(self, distributions: Distributions) -> Floats:
        return distributions.trimmed_means(self.trim) if self.trim else distributions.means()


@frozen(kw_only=True)
class StepImputeMedian(Filling):
    """Fill missing numbers with the column's training median. The result is floats.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 9, None]})
        >>> rec = recipe("~ .", data=d).step_impute_median("x")
        >>> rec.prep().bake()["x"].tolist()
        [1.0, 2.0, 9.0, 2.0]
    """

    needs = "trimmed_means"

    def centers(self, distributions: Distributions) -> Floats:
        return distributions.trimmed_means(0.5)


@frozen(kw_only=True, eq=False)
class FittedMode(FittedRecode):
    coding: NumericCoding
    codes: dict[Name, int]
    passes_new_levels: bool = True

    def recoding(self, name: Name) -> Recoding:
        levels, ordered = self.coding.levels[name], self.coding.types[name] == "ordered"
        others = UNKNOWN if self.passes_new_levels else MISSING
        return Recoding(levels, ordered, others, missing=self.codes[name])

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        if self.coding.types[name] == "logical":
            return self.coding.filled_levels(column, name, self.codes[name])
        return super().bake_column(name, column)

    def tidy(self) -> pd.DataFrame:
        modes = [self.coding.levels[name][code] for name, code in self.codes.items()]
        return super().tidy().assign(value=pd.Series(modes))


@frozen(kw_only=True)
class StepImputeMode(LevelStep):
    """Fill missing values of nominal columns with the commonest level in the training rows.

    Of levels that are equally common, the first is used.

    Examples:
        >>> d = pd.DataFrame({"pet": ["dog", "cat", "dog", None]})
        >>> rec = recipe("~ .", data=d).step_impute_mode("pet")
        >>> rec.prep().bake()["pet"].tolist()
        ['dog', 'cat', 'dog', 'dog']
    """

    columnwise = True
    fills = True
    tidy_columns = ("value",)

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedMode:
        names, each = tuple(columns), list(columns.values())
        empty = np.array([not column.counts[:-1].any() for column in each])
        require_known_values(empty, names, each[0].counts.sum())
        coding = NumericCoding(
            {name: column.type for name, column in columns.items()},
            {name: column.levels for name, column in columns.items()},
        )
        modes = {name: int(column.counts[:-1].argmax()) for name, column in columns.items()}
        return FittedMode(columns=names, coding=coding, codes=modes)


@frozen(kw_only=True, eq=False)
class FittedUnknown(FittedNovel):
    passes_new_levels: bool = True

    def recoding(self, name: Name) -> Recoding:
        levels, others = self.levels[name], UNKNOWN if self.passes_new_levels else MISSING
        return Recoding((*levels, self.new_level), self.ordered[name], others, missing=len(levels))


@frozen(kw_only=True)
class StepUnknown(StepNovel):
    """Give the missing values of nominal columns a level of their own, placed last.

    A level first met in new data is not a missing value, and is passed on for `step_novel`.

    Args:
        new_level: What to call that level.

    Examples:
        >>> d = pd.DataFrame({"pet": ["dog", None, "cat"]})
        >>> rec = recipe("~ .", data=d).step_unknown("pet")
        >>> rec.prep().bake()["pet"].tolist()
        ['dog', 'unknown', 'cat']
    """

    new_level: str = arg(text, "unknown")

    fills = True

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedUnknown:
        return FittedUnknown(**asdict(super().prep_levels(columns), recurse=False))
