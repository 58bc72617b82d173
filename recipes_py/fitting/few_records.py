"""Predicting a few records without a frame for each step, which would take most of the time.

It uses the steps' own arithmetic, on one array. Whatever is unusual about a record, such as a value
that is missing at the end or a warning on the way, sends it down the ordinary path instead.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import define, field, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, positions_of
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.errors import RecipesError, collecting
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.recipes.fitted import FittedRecipe
from recipes_py.steps.core.affine import FittedProjection, FittedRemoval, FittedRescale
from recipes_py.steps.core.distributions import FittedFill, FittedTransform
from recipes_py.steps.core.levels import FittedRecode, Recoding
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.encoding.dummies import FittedDummy

MOST_RECORDS, MOST_COLUMNS, MOST_REMEMBERED = 100, 5000, 2**20

_NUMBERS = {float, int, np.float64, np.int64, type(None)}
Operation: TypeAlias = tuple[Callable[[Floats], Floats], Positions, Positions]
"""A function of some of the array's columns, and the columns that take its result."""


@frozen(eq=False)
class Dummies:
    """The columns that one text input becomes."""

    name: Name
    recodings: tuple[Recoding, ...]
    contrast: Contrast
    untrained: Levels
    places: Positions
    _known: dict[str, Floats | None] = field(factory=dict)

    def of(self, value: str) -> Floats | None:
        """Return a value's dummies, or None unless the model has learned about its level."""
        if value in self._known:
            return self._known[value]
        column, rows = pd.Series([value], name=self.name), np.zeros((1, len(self.places)))
        with collecting() as warnings:
            for recoding in self.recodings:
                column = pd.Series(recoding.apply(column), name=self.name)
        if usual := (codes := level_codes(column, self.contrast.levels))[0] >= 0 and not warnings:
            self.contrast.encode(codes, out=rows)
        row = rows[0] if usual and level_codes(column, self.untrained)[0] < 0 else None
        if len(self._known) * (len(self.places) + 100) < MOST_REMEMBERED:
            self._known[value] = row
        return row


@define(eq=False)
class RecordPlan:
    """A recipe as operations on an array, in which each version of a column has a place."""

    numbers: Names
    """The numeric inputs, which come first in the array."""
    width: int = 0
    dummies: list[Dummies] = field(factory=list)
    operations: list[Operation] = field(factory=list)
    places: dict[Name, int] = field(factory=dict)
    texts: dict[Name, tuple[Recoding, ...]] = field(factory=dict)
    """The text inputs that are still there, with how they have been recoded so far."""
    predictors: Positions = field(init=False)

    @classmethod
    def of(cls, recipe: FittedRecipe, predictors: Names) -> RecordPlan | None:
        """Return the plan of a recipe, or None if some step needs a frame."""
        types = {name: recipe.inputs.columns[name].type for name in recipe.required}
        plan = cls(tuple([name for name, type in types.items() if type in NUMERIC - NOMINAL]))
        plan.texts = {name: () for name, type in types.items() if type in NOMINAL - NUMERIC}
        plan._placed(plan.numbers)
        if len(plan.numbers) + len(plan.texts) < len(types):
            return None
        for at, step in enumerate(recipe.steps):
            passed_over = step.step.skip or step.idle
            if not (passed_over or plan._add(step, recipe.untrained_levels.get(at, {}))):
                return None
        if plan.width > MOST_COLUMNS or not plan.places.keys() >= set(predictors):
            return None
        plan.predictors = plan._places_of(predictors)
        return plan

    def baked(self, records: Sequence[Mapping[Any, Any]]) -> Floats | None:
        """Return the model's predictors for some records, or None if any is unusual."""
        x = np.empty((len(records), self.width))
        for row, record in zip(x, records, strict=True):
            numbers = [record.get(name, "") for name in self.numbers]
            texts = [record.get(each.name) for each in self.dummies]
            if not (_NUMBERS.issuperset(map(type, numbers)) and all(type(t) is str for t in texts)):
                return None
            try:
                row[: len(numbers)] = given = np.array(numbers, dtype=float)
                found = [each.of(str(text)) for each, text in zip(self.dummies, texts, strict=True)]
            except (OverflowError, RecipesError):
                return None
            if np.isinf(given).any() or (not texts and np.isnan(given).all()):
                return None
            for each, values in zip(self.dummies, found, strict=True):
                if values is None:
                    return None
                row[each.places] = values
        with np.errstate(all="ignore"):
            for function, read, written in self.operations:
                x[:, written] = function(x.take(read, axis=1))
        x = x.take(self.predictors, axis=1)
        return x if np.isfinite(x).all() else None

    def _add(self, step: PreppedStep, untrained: Mapping[Name, Levels]) -> bool:
        """Add a step to the plan, and say whether that could be done."""
        fitted = step.fitted
        assert fitted is not None
        names = tuple([name for name in step.reads if name in self.places or name in self.texts])
        if step.guards_rows or (names and names != step.reads and not step.step.columnwise):
            return False
        if _bakes_as(fitted, FittedRecode) and self.texts.keys() >= set(names):
            assert isinstance(fitted, FittedRecode)
            self.texts |= {name: (*self.texts[name], fitted.recoding(name)) for name in names}
        elif _bakes_as(fitted, FittedDummy) and self.texts.keys() >= set(step.reads):
            made = list(step.adds)
            for name, contrast in fitted.contrasts_by_column.items():
                places = self._placed([made.pop(0) for _ in contrast.labels])
                rare = untrained.get(name, ())
                self.dummies.append(Dummies(name, self.texts[name], contrast, rare, places))
        elif names and not _bakes_as(fitted, FittedRemoval):
            function = _on_numbers(fitted, names) if self.places.keys() >= set(names) else None
            if function is None:
                return False
            read = self._places_of(names)
            self.operations.append((function, read, self._placed(step.adds or names)))
        for name in set(step.drops).difference(step.adds):
            self.places.pop(name, None)
            self.texts.pop(name, None)
        return True

    def _placed(self, names: Sequence[Name]) -> Positions:
        places = np.arange(self.width, self.width + len(names))
        self.places.update(zip(names, places.tolist(), strict=True))
        self.width += len(names)
        return places

    def _places_of(self, names: Names) -> Positions:
        return np.array([self.places[name] for name in names], dtype=np.intp)


def _on_numbers(fitted: Any, names: Names) -> Callable[[Floats], Floats] | None:
    """Return what a step does to an array of some of its columns, if it works on one."""
    if _bakes_as(fitted, FittedProjection):
        return fitted.map.apply  # type: ignore[no-any-return]
    if _bakes_as(fitted, FittedTransform):
        return partial(fitted.transform, names=names)
    if _bakes_as(fitted, FittedRescale):
        return fitted.map.take(positions_of(names, fitted.columns)).apply  # type: ignore[no-any-return]
    if _bakes_as(fitted, FittedFill):
        return partial(_filled, fitted.values[positions_of(names, fitted.columns)])
    return None


def _filled(fills: Floats, x: Floats) -> Floats:
    return np.where(np.isnan(x), fills, x)


def _bakes_as(fitted: Any, kind: Any) -> bool:
    """Say whether a step is of some kind, and has not changed how that kind bakes."""
    methods = ("bake", "bake_batch", "bake_column")
    return isinstance(fitted, kind) and all(
        getattr(type(fitted), name, None) is getattr(kind, name, None) for name in methods
    )
