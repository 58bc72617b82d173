"""Whether new rows are like those that a recipe's PCA or PLS learned from."""

from __future__ import annotations

import numpy as np
import pandas as pd

from recipes_py import arguments
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import require_names
from recipes_py.columns.value_checks import explaining_missing
from recipes_py.errors import ArgumentError, listed, located
from recipes_py.numerics.arrays import Floats, Positions, missing_rows
from recipes_py.numerics.domain.space import Space
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.recipes.describe import step_position
from recipes_py.recipes.fitted import FittedRecipe, bake_rows
from recipes_py.steps.components.linear import FittedPca, FittedPls


def recipe_applicability(
    recipe: FittedRecipe, frame: pd.DataFrame, level: float, number: int | None, id: str | None
) -> pd.DataFrame:
    found = {
        at: each.fitted
        for at, each in enumerate(recipe.steps)
        if isinstance(each.fitted, FittedPca | FittedPls) and each.adds and not each.step.skip
    }
    chosen = list(found)
    if number is not None or id is not None:
        at = step_position([each.step for each in recipe.steps], number, id)
        chosen = [at] if at in found else []
    if not chosen:
        raise ArgumentError(
            "applicability() needs a step_pca() or step_pls() that gives components. For another "
            "model, prep a recipe with step_pca() on its predictors, and ask that."
        )
    if len(chosen) > 1:
        raise ArgumentError(
            f"Steps {listed([at + 1 for at in chosen])} all give components. Choose one with "
            "number= or id=."
        )
    with located(recipe.steps[chosen[0]].step.name()):
        space = found[chosen[0]].space
    return step_applicability(recipe, chosen[0], space, frame, level)


def step_applicability(
    recipe: FittedRecipe, position: int, space: Space, frame: pd.DataFrame, level: float
) -> pd.DataFrame:
    """Measure the applicability of a frame's rows, as the step at `position` gets them."""
    rows, filled = recipe.new_rows(frame, recipe.inputs.names), filled_rows(frame)
    step = recipe.steps[position]

    def run() -> tuple[Floats, Positions]:
        baked = bake_rows(recipe.steps[:position], rows if filled is None else rows.take(filled))
        require_names(baked.names, step.reads, "The baked data")
        distances = np.full((len(frame), 3), np.nan)
        x = baked.numbers(step.reads)
        distances[baked.ids] = on_finite_rows(x, 3, space.distances)
        return distances, missing_rows(distances)

    predictors = recipe.schema.predictors
    distances = explaining_missing(
        run, lambda missing: recipe.missing_causes(rows, missing, predictors)
    )
    return applicability_table(space, distances, level, frame)


def applicability_table(
    space: Space, distances: Floats, level: float, frame: pd.DataFrame
) -> pd.DataFrame:
    with located("applicability"):
        level = arguments.number(0, 1, exclusive=True)("level", level)
        t2_limit, q_limit = space.domain.limits.at(level)
    t2, q, leverage = distances.T
    columns = {".t2": t2, ".t2_limit": t2_limit, ".q": q, ".q_limit": q_limit}
    # A row whose distances are missing counts as outside.
    outside = ~((t2 <= t2_limit) & (q <= q_limit))
    return pd.DataFrame(columns | {".leverage": leverage, ".outside": outside}, index=frame.index)
