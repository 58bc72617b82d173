"""The rows of a run, and how each fold's two sides are taken from them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.errors import RecipesWarning
from recipes_py.fitting.pipeline import calibration_rows
from recipes_py.fitting.prediction import Outcomes
from recipes_py.merging.sharing import Sharing
from recipes_py.metrics.base import MetricSet
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.prepped import outcome_lags
from recipes_py.steps.core.training import Training
from recipes_py.tailors.postprocessor import calibration_among


@frozen(kw_only=True, eq=False)
class RunData:
    """What a run's folds have in common, whichever candidates are tried. Workers get it once."""

    start: Training
    """All the rows, before any step."""
    sharing: Sharing | None
    """The work that the folds share. It is None with `reuse=False`."""
    metrics: MetricSet
    keep_predictions: bool
    pooled: bool
    """Whether the folds leave the scoring until their predictions have been joined."""
    tailored: bool
    """Whether a tailor adjusts the predictions."""
    extract: Callable[[Any], Any] | None = None
    _truths: dict[Hashable, Batch] = field(factory=dict, init=False)

    @cached_property
    def needs_whole(self) -> bool:
        """Whether a fold's predictions must be held together, not scored in runs of rows."""
        held = self.keep_predictions or self.pooled or self.tailored
        return held or not all(metric.merges for metric in self.metrics)

    def fitting(self, fold: Fold, model: ResolvedModel) -> Fold:
        """Return the fold that the model is fitted on.

        Any rows for a calibration move from the analysis rows to the front of the assessment rows.
        """
        if not calibration_among(model.adjustments):
            return fold
        rows = self.analysis_rows(fold)
        held = calibration_rows(model, self.start.batch.take(rows), self.start.schema)
        return Fold(fold.size, np.delete(rows, held), np.append(rows[held], fold.out_id))

    def analysis(self, fold: Fold, training: Training, trainable: Mask | None = None) -> Training:
        """Take a fold's analysis rows from all the rows, which may have had the shared steps."""
        rows = self.analysis_rows(fold)
        own = training.part(rows, others_are_later=not self._reads_held_out_rows(fold))
        if trainable is not None:
            own = evolve(own, batch=own.batch.take(np.flatnonzero(trainable[rows])))
        return own.observed()

    def _reads_held_out_rows(self, fold: Fold) -> bool:
        """Say whether a step could read, from a training row, a row that is held out."""
        ids = self.start.batch.ids
        if self.start.batch.history is None:
            return False
        # The rows that a nested run or a validation set leaves out are held out too.
        unbroken = ids.max() - ids.min() + 1 == len(ids)
        return not (
            unbroken and ids[fold.in_id].max() < ids[fold.out_id].min(initial=ids.max() + 1)
        )

    def analysis_rows(self, fold: Fold, trainable: Mask | None = None) -> Positions:
        rows, weights = fold.in_id, self.start.batch.weights
        if weights is not None and weights.frequency and weights.values[rows].any():
            rows = rows[weights.values[rows] > 0]
        return rows if trainable is None else rows[trainable[rows]]

    def misfit(self, fold: Fold) -> str | None:
        """Return why a fold cannot use the shared steps' results, or None if it can."""
        assert self.sharing is not None
        trainable, texts = self.sharing.trainable, self.sharing.texts
        if trainable is not None and not len(self.analysis_rows(fold, trainable)):
            return "those steps leave none of its rows"
        steps, outcomes = self.sharing.training.steps, self.start.schema.outcomes
        if self._reads_held_out_rows(fold) and outcome_lags(steps, outcomes):
            return "its training rows must not read the outcomes that are held out"
        if texts:
            own, whole = self.analysis(fold, self.start).known_levels, self.start.known_levels
            absent: list[Name] = [
                n for n in texts if own.of(n, many=True) != whole.of(n, many=True)
            ]
            if absent:
                return f"its analysis rows lack a level of {absent[0]!r}"
        return None

    def shared_warnings(self, fold: Fold) -> tuple[RecipesWarning, ...]:
        assert self.sharing is not None
        trainable, warnings = self.sharing.trainable, self.sharing.warnings
        if trainable is None or trainable[fold.in_id].all():
            return warnings
        return warnings + self.sharing.drop_warnings

    def calibration_truth(self, outcomes: Outcomes, rows: Positions) -> Batch:
        """Return the rows that a calibration learns from, with weights of either kind."""
        weights = self.start.batch.weights
        return evolve(self.truth(outcomes, rows), weights=weights and weights.take(rows))

    def truth(self, outcomes: Outcomes, rows: Positions) -> Batch:
        """Return some assessment rows as metrics take them."""
        if outcomes.changed:
            return outcomes.truth(self.start.batch.take(rows))
        key = outcomes.names, outcomes.classes
        if key not in self._truths:
            self._truths[key] = outcomes.truth(self.start.batch)
        return self._truths[key].take(rows)


def scored_folds(folds: Sequence[Fold], batch: Batch) -> list[Fold]:
    """Remove from each fold's assessment rows those that do not count."""
    scored = [fold.scored() for fold in folds]
    if batch.weights is None or not batch.weights.frequency or batch.weights.values.all():
        return scored
    there = batch.weights.values > 0
    # A row with a frequency weight of 0 joins the analysis rows, where it also counts for nothing.
    return [Fold(fold.size, fold.analysis, fold.out_id[there[fold.out_id]]) for fold in scored]
