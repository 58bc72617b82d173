"""The variable importance in projection of the columns that a `step_pls` or `pls()` reads."""

from __future__ import annotations

import pandas as pd

from recipes_py.errors import ArgumentError, located
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.models.core.model_fit import importance_table
from recipes_py.models.pls import PlsFit
from recipes_py.steps.components.linear import FittedPls


def projection_importance(pipeline: Pipeline) -> pd.DataFrame:
    if isinstance(model := pipeline.model.fit, PlsFit):
        return importance_table(model.predictors, model.importance())
    steps = [each.fitted for each in pipeline.recipe.active if each.adds]
    found = [fitted for fitted in steps if isinstance(fitted, FittedPls)]
    if len(found) != 1:
        raise ArgumentError(
            f'vi(method="vip") needs pls() or one step_pls() with components, and the recipe has '
            f"{len(found) or 'none'}. vi(data) measures any model, by shuffling its columns."
        )
    with located("step_pls"):
        return importance_table(found[0].columns, found[0].space.vip())
