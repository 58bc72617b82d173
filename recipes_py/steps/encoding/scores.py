"""Steps that replace each level with one number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, optional
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.levels import Levels, categorical, level_codes, levels_of
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg
from recipes_py.steps.core.levels import FittedByColumn
from recipes_py.steps.core.step import Context, Step


def as_integers(values: Floats) -> Any:
    """Whole numbers as an array of integers, which is nullable only if some are missing."""
    missing = np.isnan(values)
    integers = np.where(missing, 0, values).astype(np.int64)
    return pd.arrays.IntegerArray(integers, missing) if missing.any() else integers


@frozen(kw_only=True, eq=False)
class FittedInteger(FittedByColumn):
    levels: dict[Name, Levels]
    strict: bool
    zero_based: bool

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        levels = self.levels[name]
        # The codes for unknown and missing are -2 and -1, which index from the end.
        key = np.append(self._integers(levels), [len(levels) if self.zero_based else 0, np.nan])
        values = key[level_codes(column, levels)]
        return as_integers(values) if self.strict else values

    def tidy(self) -> pd.DataFrame:
        keys = np.empty(len(self.levels), dtype=object)
        for place, levels in enumerate(self.levels.values()):
            keys[place] = pd.DataFrame({"value": levels, "integer": self._integers(levels)})
        return super().tidy().assign(value=keys)

    def _integers(self, levels: Levels) -> range:
        return range(len(levels)) if self.zero_based else range(1, len(levels) + 1)


@frozen(kw_only=True)
class StepInteger(Step):
    """Replace each level, or each distinct number, with its rank: 1, 2, 3 and so on.

    A value first met in new data gets 0. In `tidy()`, each `value` is a frame that holds a column's
    key.

    Args:
        strict: Give integers. If False, give floats.
        zero_based: Start the ranks at 0, and give a new value the one after the last.

    Examples:
        >>> d = pd.DataFrame({"pet": ["dog", "cat", "dog"]})
        >>> rec = recipe("~ .", data=d).step_integer("pet")
        >>> rec.prep().bake(pd.DataFrame({"pet": ["cat", "dog", "fish"]})).to_dict("list")
        {'pet': [1, 2, 0]}
    """

    strict: bool = arg(flag, True)
    zero_based: bool = arg(flag, False)

    accepts = NOMINAL | NUMERIC
    columnwise = True
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedInteger:
        levels = {
            name: context.levels(name, many=True)
            if context.schema.columns[name].type in NOMINAL
            else levels_of(x[name])
            for name in names_of(x)
        }
        return FittedInteger(
            columns=names_of(x), levels=levels, strict=self.strict, zero_based=self.zero_based
        )


@frozen(kw_only=True, eq=False)
class FittedOrdinalscore(FittedByColumn):
    levels: dict[Name, Levels]
    scores: dict[Name, Floats]

    def bake_column(self, name: Name, column: pd.Series[Any]) -> Any:
        scores = self.scores[name]
        codes = Contrast(self.levels[name], "codes").codes_of(column)
        # A level that a fold lacks gets the middle score; UNKNOWN and MISSING index from the end.
        values = np.r_[scores, np.sort(scores)[len(scores) // 2 :][:1], np.nan][codes]
        small_and_whole = (scores % 1 == 0) & (np.abs(scores) < 2**53)
        return as_integers(values) if small_and_whole.all() else values


@frozen(kw_only=True)
class StepOrdinalscore(Step):
    """Replace ordered categories with scores, which are 1, 2, 3 and so on by default.

    `convert` is called once for each column, with a categorical Series that has each level once, as
    in `convert=lambda s: s.map({"low": 1, "mid": 3, "high": 7})`.

    Args:
        convert: A function that gives a number for each level.

    Examples:
        >>> risk = pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True)
        >>> rec = recipe("~ .", data=pd.DataFrame({"risk": risk})).step_ordinalscore("risk")
        >>> rec.prep().bake()["risk"].tolist()
        [3, 1]
    """

    convert: Callable[[pd.Series[Any]], Any] | None = arg(optional(function), None)

    accepts = frozenset({"ordered"})
    columnwise = True
    takes_weights = ANY_WEIGHTS

    def prep(self, x: pd.DataFrame, context: Context) -> FittedOrdinalscore:
        levels = {name: context.levels(name) for name in names_of(x)}
        scores = {name: self._scores(name, each) for name, each in levels.items()}
        return FittedOrdinalscore(columns=names_of(x), levels=levels, scores=scores)

    def _scores(self, name: Name, levels: Levels) -> Floats:
        places = np.arange(len(levels))
        if self.convert is None:
            return np.arange(1, len(levels) + 1, dtype=np.float64)
        column = pd.Series(categorical(places, levels, ordered=True), name=name)
        given = self.convert(column)
        try:
            scores = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            scores = np.array(np.nan)
        if scores.shape != places.shape or not np.isfinite(scores).all():
            raise InputError(
                f"`convert` must give a finite number for each of the {len(levels)} levels of "
                f"{name!r}."
            )
        return scores
