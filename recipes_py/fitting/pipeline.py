"""What a `FittedWorkflow` holds, how it is fitted and how it predicts. A file saves this."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import Name, require_columns
from recipes_py.columns.levels import Levels, level_codes, scoring_unseen_levels
from recipes_py.columns.value_checks import with_gaps_explained
from recipes_py.errors import collecting, counted, listed, located, warn
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.inputs import model_batch
from recipes_py.models.core.model import Learner, Model, predictor_matrix
from recipes_py.numerics.arrays import Floats, Positions, missing_rows
from recipes_py.recipes.blueprint import Blueprint
from recipes_py.recipes.lineage import require_one_scale, require_sound_predictors, sources
from recipes_py.recipes.preprocessor import Preprocessor, bake_rows
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.training import Training


@frozen(eq=False, repr=False)
class Pipeline:
    recipe: Preprocessor
    model: Model

    @cached_property
    def outcomes(self) -> Outcomes:
        classes = self.model.classes if self.model.outcomes else ()
        return Outcomes.of(self.model.outcomes, self.recipe.steps, classes)

    def predict(self, frame: pd.DataFrame, type: str, **options: Any) -> Floats:
        """A result for each row of a user's frame, with one warning for those that are missing."""
        recipe, filled = self.recipe, filled_rows(frame)
        rows = recipe.new_rows(frame, recipe.required)

        def run() -> tuple[Floats, Positions]:
            for position, baked in recipe.stages(rows if filled is None else rows.take(filled)):
                if levels := recipe.untrained_levels.get(position):
                    self._warn_of_untrained(position, levels, baked)
            values = self._from_baked(rows, baked, type, options)[0]
            return values, missing_rows(values)

        def causes(gaps: Positions) -> list[str]:
            empty = len(frame) - len(frame if filled is None else filled)
            found = [f"There is nothing at all in {counted(empty, 'row')}."] if empty else []
            return found + recipe.gap_causes(rows, gaps, self.model.inputs)

        return with_gaps_explained(run, causes)

    def assess(self, rows: Batch) -> Floats:
        """What metrics take of one candidate, for rows like the training rows."""
        with scoring_unseen_levels():
            baked = bake_rows(self.recipe.steps, rows)
            return self._from_baked(rows, baked, self.model.prediction_type(), {})

    def truth(self, frame: pd.DataFrame) -> pd.DataFrame | None:
        """The outcomes in a user's frame, on the scale of the predictions; None if it lacks any."""
        known = self.recipe.known_columns(frame, self.recipe.inputs.names)
        return self.outcomes.truth_frame(Batch.of(known))

    def _from_baked(self, rows: Batch, baked: Batch, type: str, options: dict[str, Any]) -> Floats:
        model = self.model
        predict = model.predictor(type, **options)
        with located(model.model):
            require_columns(baked.frame, model.inputs, "The baked data")
            x = predictor_matrix(baked.frame, model.predictors, model.matrix)
        values = predictions(
            rows, baked, x, predict, self.outcomes, takes_missing=model.takes_missing
        )
        # Undoing a decreasing step swaps the limits of an interval.
        return np.sort(values, axis=-1) if type.endswith("_int") else values

    def _warn_of_untrained(
        self, position: int, untrained: Mapping[Name, Levels], rows: Batch
    ) -> None:
        """Say when rows have a level that the recipe made room for, and no training row had."""
        step: PreppedStep = self.recipe.steps[position]
        used = sources(self.recipe.steps[position + 1 :], self.model.inputs)
        if step.fitted is None or used.isdisjoint(step.adds):
            return
        for name, levels in untrained.items():
            codes = level_codes(rows.frame[name], levels)
            if count := int((codes >= 0).sum()):
                contrast = step.fitted.contrasts_by_column[name]
                effect = "the model has learned nothing about it"
                if contrast.kind == "treatment" and contrast.levels[0] not in levels:
                    effect += f", and scores it as the reference level {contrast.levels[0]!r}"
                found = listed(levels[at] for at in np.unique(codes[codes >= 0]))
                warn(
                    f"{name!r} has the level {found} in {counted(count, 'row')}. No training row "
                    f"had it, so {effect}. step_other() would pool it with the rare levels.",
                    topic=f"untrained levels in {name!r}",
                )


def fit_pipeline(blueprint: Blueprint, learner: Learner, start: Training) -> Pipeline:
    """Prep a recipe and fit a model, neither of which has a `tune()` left."""
    prepped, training = blueprint.prep(start)
    batch, matrix = model_inputs(blueprint, learner, training)
    caveat = None
    if training.supervised:
        caveat = f"{training.supervised[0]} has learned from the outcome"
    elif training.batch.has_copies and not start.batch.has_copies:
        copier = [each.step.name() for each in training.steps if each.changes_rows][-1]
        caveat = f"{copier} or a step before it has repeated rows"
    return Pipeline(prepped, learner.fit(batch, matrix, caveat))


def model_inputs(
    blueprint: Blueprint, learner: Learner, training: Training
) -> tuple[Batch, ModelMatrix | None]:
    """What an engine gets from rows that have been through the whole recipe."""
    schema = training.schema
    require_sound_predictors(training.steps, blueprint.schema, schema, blueprint.unnamed)
    require_one_scale(training.steps, training.rescaled, schema.predictors)
    with located(learner.name), collecting() as warnings:
        batch, matrix = model_batch(
            training.batch, schema, learner.mode, learner.engine, training.context.levels_for
        )
    training.pass_on(warnings, batch.ids)
    return batch, matrix
