"""Steps that change the levels of nominal columns."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import must_be, number, text
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels, places_among
from recipes_py.columns.schema import NOMINAL
from recipes_py.errors import InputError, listed
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import FittedRecode, LevelCounts, LevelStep, Recoding


def one_level(name: str, value: Any) -> Hashable:
    """The check for an argument that is a level: text, a number or a boolean."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float) or pd.isna(value):
        raise must_be(name, "a level: text, a number or a boolean", value, wrong_type=True)
    return value


def distinct_levels(name: str, value: Any) -> Levels:
    """The check for an argument that lists levels."""
    if not pd.api.types.is_list_like(value, allow_sets=False):
        raise must_be(name, "a list of levels", value, wrong_type=True)
    levels = tuple(one_level(name, level) for level in value)
    if not levels or len(set(levels)) < len(levels):
        raise must_be(name, "one or more levels, all different", value)
    return levels


def _share_or_count(name: str, value: Any) -> float:
    threshold: float = number(0)(name, value)
    if threshold > 1 and threshold % 1:
        raise must_be(name, "a share below 1, or a whole number", value)
    return threshold


def pooling_arg(default: float, top: float) -> Any:
    """The `threshold` field of a step that pools rare levels, tuned from 0 to `top`."""
    parameter = evolve(catalog.threshold((0, top)), simpler="high", limits=(0, math.inf))
    return arg(_share_or_count, default, tunable=parameter)


def frequent(counts: Floats | Positions, total: int, threshold: float) -> Mask:
    """Which counts reach a threshold, which is a share of `total` if it is below 1."""
    return (counts if threshold >= 1 else counts / max(total, 1)) >= threshold


def retained_levels(levels: Levels, counts: Floats, threshold: float) -> Levels:
    """The levels that are frequent enough, or else the commonest one."""
    keep = frequent(counts, int(counts.sum()), threshold)
    if levels:
        keep[counts.argmax()] = True
    return tuple(level for level, kept in zip(levels, keep, strict=True) if kept)


def require_free_level(other: str, retained: Levels, name: Name) -> None:
    """Refuse to pool rare levels under the name of one that is kept."""
    if other in map(str, retained):
        raise InputError(
            f"{other!r} is a level of {name!r} that is kept, so it cannot also name the rare "
            "ones. Choose another other=."
        )


@frozen(kw_only=True, eq=False)
class FittedNovel(FittedRecode):
    levels: dict[Name, Levels]
    ordered: dict[Name, bool]
    new_level: str

    def recoding(self, name: Name) -> Recoding:
        levels = self.levels[name]
        return Recoding((*levels, self.new_level), self.ordered[name], others=len(levels))

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.new_level)


@frozen(kw_only=True)
class StepNovel(LevelStep):
    """Add a level that takes in any level first met in new data.

    Put it before `step_dummy`, which would give such a row missing dummies.

    Args:
        new_level: What to call that level.

    Examples:
        >>> d = pd.DataFrame({"pet": ["cat", "dog"]})
        >>> rec = recipe("~ .", data=d).step_novel("pet")
        >>> rec.prep().bake(pd.DataFrame({"pet": ["dog", "fish"]})).to_dict("list")
        {'pet': ['dog', 'new']}
    """

    new_level: str = arg(text, "new")

    columnwise = True
    row_wise = True

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedNovel:
        names, levels = tuple(columns), {name: each.levels for name, each in columns.items()}
        if taken := [name for name in names if self.new_level in levels[name]]:
            raise InputError(
                f"{self.new_level!r} is already a level of {listed(taken)}. "
                "Choose another new_level=."
            )
        ordered = {name: each.ordered for name, each in columns.items()}
        return FittedNovel(columns=names, levels=levels, ordered=ordered, new_level=self.new_level)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.new_level)


@frozen(kw_only=True, eq=False)
class FittedOther(FittedRecode):
    retained: dict[Name, Levels]
    pooled: dict[Name, bool]
    ordered: dict[Name, bool]
    other: str

    def recoding(self, name: Name) -> Recoding:
        kept = self.retained[name]
        if self.pooled[name]:
            return Recoding((*kept, self.other), ordered=False, others=len(kept))
        return Recoding(kept, self.ordered[name])

    def tidy(self) -> pd.DataFrame:
        rows = [(name, level) for name, levels in self.retained.items() for level in levels]
        return pd.DataFrame(rows, columns=["terms", "retained"])


@frozen(kw_only=True)
class StepOther(LevelStep):
    """Pool rare levels into one, which also takes any level first met in new data.

    The commonest level is always kept. A column with no rare level gets no pooled one, and passes
    new levels on as they are.

    Args:
        threshold: The share of values (from 1 up, the count) that a level needs. Can be `tune()`.
        other: What to call the pooled level.

    Examples:
        >>> d = pd.DataFrame({"pet": ["dog", "dog", "dog", "cat", "fish"]})
        >>> rec = recipe("~ .", data=d).step_other("pet", threshold=0.25)
        >>> rec.prep().bake()["pet"].tolist()
        ['dog', 'dog', 'dog', 'other', 'other']
    """

    threshold: float = pooling_arg(0.05, top=0.1)
    other: str = arg(text, "other")

    columnwise = True
    takes_many_levels = True
    tidy_columns = ("retained",)

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedOther:
        retained, pooled = {}, {}
        for name, each in columns.items():
            retained[name] = retained_levels(each.levels, each.counts[:-1], self.threshold)
            pooled[name] = len(retained[name]) < len(each.levels)
            if pooled[name]:
                require_free_level(self.other, retained[name], name)
        return FittedOther(
            columns=tuple(columns),
            retained=retained,
            pooled=pooled,
            ordered={name: each.ordered for name, each in columns.items()},
            other=self.other,
        )


@frozen(kw_only=True, eq=False)
class FittedUnorder(FittedRecode):
    levels: dict[Name, Levels]

    keeps_values = True

    def recoding(self, name: Name) -> Recoding:
        return Recoding(self.levels[name], ordered=False)


@frozen(kw_only=True)
class StepUnorder(LevelStep):
    """Make ordered categories unordered, so that `step_dummy` gives them plain dummies.

    The levels keep their places.

    Examples:
        >>> d = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True)})
        >>> rec = recipe("~ .", data=d).step_unorder("size").step_dummy("size")
        >>> list(rec.prep().bake())
        ['size_M', 'size_L']
    """

    columnwise = True
    row_wise = True

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedUnorder:
        levels = {name: each.levels for name, each in columns.items()}
        return FittedUnorder(columns=tuple(columns), levels=levels)


@frozen(kw_only=True, eq=False)
class FittedRelevel(FittedUnorder):
    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=[str(levels[0]) for levels in self.levels.values()])


@frozen(kw_only=True)
class StepRelevel(LevelStep):
    """Move a level to the front, where `step_dummy` takes it as the reference.

    Args:
        ref_level: The level to put first.

    Examples:
        >>> d = pd.DataFrame({"arm": ["drug", "placebo"]})
        >>> rec = recipe("~ .", data=d).step_relevel("arm", ref_level="placebo")
        >>> rec.step_dummy("arm").prep().bake().to_dict("list")
        {'arm_drug': [1.0, 0.0]}
    """

    ref_level: Hashable = arg(one_level)

    accepts = NOMINAL - {"ordered"}
    columnwise = True
    row_wise = True

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedRelevel:
        moved = {}
        for name, each in columns.items():
            levels = each.levels
            (place,) = places_among([self.ref_level], levels)
            if place < 0:
                raise InputError(
                    f"{name!r} has no level {self.ref_level!r}. "
                    f"Choose a ref_level= among {listed(levels, 12)}."
                )
            moved[name] = (levels[place], *levels[:place], *levels[place + 1 :])
        return FittedRelevel(columns=tuple(columns), levels=moved)

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=str(self.ref_level))
