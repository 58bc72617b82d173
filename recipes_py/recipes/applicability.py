"""Whether new rows are like those that a recipe's PCA or PLS learned from."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py import arguments
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import Names, require_names
from recipes_py.columns.value_checks import explaining_missing
from recipes_py.errors import ArgumentError, listed, located
from recipes_py.numerics.arrays import Floats, Positions, missing_rows
from recipes_py.numerics.domain.space import Space
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.recipes.describe import step_position
from recipes_py.recipes.fitted import FittedRecipe, bake_rows
from recipes_py.steps.components.linear import FittedPca, FittedPls


@frozen(eq=False)
class ComponentSpace:
    """A space of components, and how new rows reach it."""

    recipe: FittedRecipe
    position: int
    """How many steps come before it."""
    space: Space
    reads: Names
    names: Names
    """The space's columns, which `numbers` makes from those that it `reads`."""
    numbers: Callable[[Batch], Numbers]

    @classmethod
    def of_step(cls, recipe: FittedRecipe, position: int, space: Space) -> ComponentSpace:
        reads = recipe.steps[position].reads
        return cls(recipe, position, space, reads, reads, lambda rows: rows.numbers(reads))

    def applicability(self, frame: pd.DataFrame, level: float) -> pd.DataFrame:
        distances = self.measured(frame, 3, self.space.distances)
        return applicability_table(self.space, distances, level, frame)

    def measured(
        self, frame: pd.DataFrame, width: int, measure: Callable[[Floats], Floats]
    ) -> Floats:
        """Return so many figures for each row of a frame, with a warning for any that has none."""
        recipe = self.recipe
        rows, filled = recipe.new_rows(frame, recipe.inputs.names), filled_rows(frame)

        def run() -> tuple[Floats, Positions]:
            used = rows if filled is None else rows.take(filled)
            baked = bake_rows(recipe.steps[: self.position], used)
            require_names(baked.names, self.reads, "The baked data")
            found = np.full((len(frame), width), np.nan)
            found[baked.ids] = on_finite_rows(self.numbers(baked), width, measure)
            return found, missing_rows(found)

        predictors = recipe.schema.predictors
        return explaining_missing(
            run, lambda missing: recipe.missing_causes(rows, missing, predictors)
        )


def components_of(recipe: FittedRecipe, number: int | None, id: str | None) -> ComponentSpace:
    """Return those of the step that is named, or else of the only one that gives any."""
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
            "Measuring distances needs a step_pca() or step_pls() with components, or a pls() "
            "model. For another model, prep a recipe with step_pca() on its predictors, and "
            "ask that."
        )
    if len(chosen) > 1:
        raise ArgumentError(
            f"Steps {listed([at + 1 for at in chosen])} all give components. Choose one with "
            "number= or id=."
        )
    with located(recipe.steps[chosen[0]].step.name()):
        space = found[chosen[0]].space
    return ComponentSpace.of_step(recipe, chosen[0], space)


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
