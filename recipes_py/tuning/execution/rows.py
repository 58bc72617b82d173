"""A fold part of the way through the recipe, as rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import scoring_unseen_levels
from recipes_py.errors import FitError, collecting, located, overheard, warn
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.fitting.pipeline import Pipeline, fit_pipeline, model_inputs
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.fitting.unseen import (
    NONE,
    Unseen,
    baked_to_score,
    matrix_to_score,
    unestimable,
    unseen_by,
    warned_of_aliasing,
)
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.merging.state import Fallback
from recipes_py.models.core.engine import Engine, engine_at_work
from recipes_py.models.core.model import predictor_matrix
from recipes_py.modes.base import Predictions
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.sparse.matrix import Numbers, dense, not_finite, rows_with
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.recorder import Fits, Recorder

BATCH_CELLS = 2**25
"""The most predictions held at once. Each batch of candidates is fitted anew."""


@frozen(eq=False)
class RowFold:
    """A `FoldSource` of rows. After the last step it is its own `ModelInputs` too."""

    candidates: Candidates
    state: Training
    assessment: Batch
    """The rows to predict, as they were before any step could drop some."""
    baked: Batch
    unseen: Unseen = NONE

    @classmethod
    def of(cls, data: RunData, candidates: Candidates, fold: Fold, rows: Positions) -> RowFold:
        """Start a fold, which is to predict some `rows`, after the shared steps if it can."""
        whole, trainable = data.start, None
        if data.sharing is not None and not data.misfit(fold):
            whole, trainable = data.sharing.training, data.sharing.trainable
        assessment = whole.batch.take(rows)
        return cls(candidates, data.analysis(fold, whole, trainable), assessment, assessment)

    def advance(self, step: Step) -> RowFold:
        training = self.state.advance(step)
        baked, unseen = baked_to_score(training.steps[-1], self.baked)
        return evolve(self, state=training, baked=baked, unseen=self.unseen | unseen)

    def for_model(self) -> RowFold:
        return self

    def instead(self, fallback: Fallback) -> None:
        return None

    @property
    def predictors(self) -> Names:
        return self._inputs[0].predictors

    def same_rows_for(self, widths: Positions) -> bool:
        batch, matrix = self._inputs
        if widths.min() == len(batch.predictors) or self.candidates.model.engine.takes_missing:
            return True
        if len(batch) < len(self.state.batch) or batch.dropped:
            with collecting():
                offered = predictor_matrix(self.state.batch, batch.predictors, matrix)
            if not same_rows(offered, widths):
                return False
        return same_rows(self._x[0], widths)

    def batch_size(self, *, whole: bool) -> int:
        return BATCH_CELLS // max(len(self.assessment) * len(self.state.schema.outcomes), 1)

    def score(self, fits: Fits, recorder: Recorder) -> None:
        predicted, outcomes, unseen = self.predict(fits.engines, fits.widths)
        recorder.record(fits, [predicted], outcomes, unseen)

    def predict(
        self, engines: Sequence[Engine], widths: Positions
    ) -> tuple[Predictions, Outcomes, Unseen]:
        """Fit some candidates, and predict the assessment rows."""
        batch, engine, (x, unseen) = self._inputs[0], engines[0], self._x
        outcomes = Outcomes.of(
            self.candidates.model.mode, batch.outcomes, self.state.steps, batch.classes
        )
        with engine_at_work(self.candidates.model.name):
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
        return values, outcomes, self.unseen | unseen

    @cached_property
    def _inputs(self) -> tuple[Batch, ModelMatrix | None]:
        return model_inputs(self.candidates.recipe_spec, self.candidates.model, self.state)

    @cached_property
    def _x(self) -> tuple[Numbers, Unseen]:
        batch, matrix = self._inputs
        with located(self.candidates.model.name):
            x, unseen = matrix_to_score(self.baked, batch.predictors, matrix)
            return x if self.candidates.model.engine.takes_sparse else dense(x), unseen


def fit_plainly(member: int, recorder: Recorder) -> Pipeline | None:
    """Fit one candidate as `fit()` would, and score it. Return the fit unless it fails."""
    data, candidates, fold = recorder.data, recorder.candidates, recorder.task.fold
    recipe_spec, model = candidates.finalized(candidates.values[member])
    recorder.route.preps.update(range(len(recipe_spec.steps) + 1))
    try:
        with overheard() as warnings:
            fit = fit_pipeline(recipe_spec, model, data.analysis(fold, data.start))
        values = fit.assess(rows := data.start.batch.take(fold.out_id))
        unseen = unseen_by(fit, rows, aliased=warned_of_aliasing(warnings))
    except FitError as error:
        recorder.fail(member, error)
        return None
    for position, done in enumerate(fit.recipe.steps):
        recorder.saw(position, done)
    if data.extract is not None:
        recorder.result.extracts[member] = _extracted(data.extract, fit)
    truth = data.truth(fit.outcomes, fold.out_id)
    recorder.score([member], truth, [values], unseen, changed=fit.outcomes.changed)
    return fit


def _extracted(extract: Callable[[FittedWorkflow], Any], fit: Pipeline) -> Any:
    """Return what the user's function gives, or its error, which must not cost the run's scores."""
    try:
        return extract(FittedWorkflow(fit))
    except Exception as error:
        warn(f"`extract` failed, so `.extracts` has its error. {type(error).__name__}: {error}")
        return error.with_traceback(None)


def same_rows(x: Numbers, widths: Positions) -> bool:
    return np.array_equal(rows_with(x[:, : widths.min()], not_finite), rows_with(x, not_finite))
