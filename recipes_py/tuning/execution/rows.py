"""A fold part of the way through the recipe, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.columns.schema import Schema
from recipes_py.errors import collecting, located
from recipes_py.fitting.pipeline import model_inputs
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.fitting.unseen import (
    NONE,
    Unseen,
    baked_to_score,
    matrix_to_score,
    overheard,
    unestimable,
    warned_of_aliasing,
)
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.engine import Engine, engine_at_work
from recipes_py.models.core.model import predictor_matrix
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.tuning.candidates import Candidates

BATCH_CELLS = 2**25
"""The most predictions held at once. Each batch of candidates is fitted anew."""


@frozen(eq=False)
class RowState:
    candidates: Candidates
    training: Training
    assessment: Batch
    """The rows to predict, as they were before any step could drop some."""
    baked: Batch
    unseen: Unseen = NONE

    @property
    def schema(self) -> Schema:
        return self.training.schema

    @property
    def steps(self) -> tuple[PreppedStep, ...]:
        return self.training.steps

    def advance(self, step: Step) -> RowState:
        training = self.training.advance(step)
        baked, unseen = baked_to_score(training.steps[-1], self.baked)
        return evolve(self, training=training, baked=baked, unseen=self.unseen | unseen)

    @property
    def predictors(self) -> Names:
        """What the engine gets, in which nominal columns may have become several."""
        return self._inputs[0].predictors

    def same_rows_for(self, widths: Positions) -> bool:
        """Whether the narrowest candidate can use no row that the widest cannot."""
        batch, matrix = self._inputs
        if widths.min() == len(batch.predictors) or self.candidates.learner.engine.takes_missing:
            return True
        with collecting():
            offered = predictor_matrix(self.training.batch.frame, batch.predictors, matrix)
        return same_rows(self._x[0], widths) and same_rows(offered, widths)

    def batch_size(self, *, whole: bool) -> int:
        return BATCH_CELLS // max(len(self.assessment) * len(self.schema.outcomes), 1)

    def predict(
        self, engines: Sequence[Engine], widths: Positions
    ) -> tuple[Iterable[Floats], Outcomes, Unseen]:
        """Each candidate's predictions for the assessment rows, as one run."""
        batch, engine, (x, unseen) = self._inputs[0], engines[0], self._x
        outcomes = Outcomes.of(batch.outcomes, self.steps, batch.classes)
        with engine_at_work(self.candidates.learner.name):
            with overheard() as warnings:
                path = engine.fit_path(batch, engines, widths)
            with scoring_unseen_levels():
                values = predictions(
                    self.assessment,
                    self.baked,
                    x,
                    path.predict,
                    outcomes,
                    takes_missing=engine.takes_missing,
                )
        if warned_of_aliasing(warnings):
            unseen |= Unseen.among(self.baked, unestimable(batch, x))
        return [values], outcomes, self.unseen | unseen

    @cached_property
    def _inputs(self) -> tuple[Batch, ModelMatrix | None]:
        return model_inputs(self.candidates.blueprint, self.candidates.learner, self.training)

    @cached_property
    def _x(self) -> tuple[Floats, Unseen]:
        batch, matrix = self._inputs
        with located(self.candidates.learner.name):
            return matrix_to_score(self.baked, batch.predictors, matrix)


def same_rows(x: Floats, widths: Positions) -> bool:
    finite = np.isfinite(x)
    return bool((finite[:, : widths.min()].all(axis=1) == finite.all(axis=1)).all())
