"""A linear model's coefficients, taken back through the affine steps before it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, listed
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.recipes.lineage import sources
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.steps.affine import FittedProjection, FittedRescale
from recipes_py.steps.prepped import PreppedStep


def original_coefficients(
    recipe: PreppedRecipe, terms: pd.DataFrame, scale: OutcomeScale | None
) -> pd.DataFrame:
    """From a model's tidy `terms`, those on the columns as they entered the affine steps."""
    if "estimate" not in terms or list(terms["term"]).count("(Intercept)") != 1:
        raise ArgumentError("The model is not one linear function, so it has no such coefficients.")
    intercept, *estimates = terms["estimate"].fillna(0).tolist()
    slopes: dict[Name, float] = dict(zip(recipe.schema.predictors, estimates, strict=True))
    settled: dict[Name, float] = {}
    steps = [step for step in recipe.steps if not step.step.skip]
    for position, step in reversed(list(enumerate(steps))):
        fitted, made = step.fitted, [name for name in step.writes + step.adds if name in slopes]
        if fitted is None or not made:
            continue
        if isinstance(fitted, FittedRescale | FittedProjection):
            outputs = np.array([slopes.pop(name, 0.0) for name in fitted.outputs])
            map = fitted.map
            inputs = map.pull_back(outputs[:, None])[:, 0]
            intercept -= map.center @ inputs
            for name, slope in zip(fitted.columns, inputs.tolist(), strict=True):
                if name in made or isinstance(fitted, FittedProjection):
                    slopes[name] = slopes.get(name, 0.0) + slope
        elif fitted.renames:
            back = {new: old for old, new in fitted.renames.items()}
            slopes = {back.get(name, name): slope for name, slope in slopes.items()}
        else:
            read = set(made) if step.step.columnwise else set(fitted.sources(set(made)))
            if _comes_from_affine(steps[:position], read):
                _refuse(
                    step, f"is not linear, and changes what an affine step gave: {listed(made)}"
                )
            settled |= {name: slopes.pop(name) for name in made}
    if twice := [name for name in settled if name in slopes]:
        raise ArgumentError(
            f"The model uses {listed(twice)} both before and after a step changes it."
        )

    names = dict.fromkeys([*recipe.inputs.names, *(name for step in steps for name in step.adds)])
    slopes |= settled
    order = [name for name in names if name in slopes]
    values = np.array([intercept, *(slopes[name] for name in order)])
    for fitted, name in () if scale is None else scale.undone:
        if not isinstance(fitted, FittedRescale):
            step = next(step for step in recipe.steps if step.fitted is fitted)
            _refuse(step, f"changes the outcome {name!r}, so predictions are not linear")
        at = fitted.columns.index(name)
        values *= fitted.map.scale[at]
        values[0] += fitted.map.center[at]
    return pd.DataFrame({"term": ["(Intercept)", *order], "estimate": values})


def _comes_from_affine(steps: Sequence[PreppedStep], names: set[Name]) -> bool:
    for step in reversed(steps):
        affine = isinstance(step.fitted, FittedRescale | FittedProjection)
        if affine and not names.isdisjoint(step.writes + step.adds):
            return True
        names = sources([step], names)
    return False


def _refuse(step: PreppedStep, reason: str) -> NoReturn:
    raise ArgumentError(f"There are no original coefficients: {step.step.name()} {reason}.")
