"""A fold whose steps were prepped from statistics, with its rows in memory to be predicted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, frame_of
from recipes_py.columns.schema import Column, Schema, types_of
from recipes_py.errors import issue
from recipes_py.fitting.merged import MergedInputs, matrix_outcomes, merger_for
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.fitting.unseen import NONE, Unseen
from recipes_py.merging.memory_blocks import MemoryBlocks
from recipes_py.merging.merger import Merger
from recipes_py.merging.prepping import advance
from recipes_py.merging.sharing import Sharing, works_from_statistics
from recipes_py.merging.state import Fallback, MergedState
from recipes_py.models.core.engine import LinearEngine
from recipes_py.modes.base import Predictions
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks, rows_at
from recipes_py.numerics.sparse.matrix import Matrix, dense
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.tuning.execution.recorder import Fits, Recorder
from recipes_py.tuning.execution.rows import RowFold, same_rows
from recipes_py.tuning.execution.walk import FoldSource, ModelInputs

LEAST_RUN = 1024


@frozen(eq=False, slots=False)
class MergedFold:
    """A `FoldSource` of merged statistics. For a linear engine it is its own `ModelInputs` too."""

    recorder: Recorder
    state: MergedState
    source: MemoryBlocks
    event: str
    """What `explain()` says of this route."""
    rows: MergingRows | None = None
    """The rows that the statistics were taken from, if some steps had worked on those."""

    @classmethod
    def first(cls, recorder: Recorder, merger: Merger, blocks: MemoryBlocks, at: int) -> MergedFold:
        """Start a fold from the blocks that all the folds share."""
        data, fold, sharing = recorder.data, recorder.fold, merger.sharing
        if misfit := data.misfit(fold):
            raise Fallback("rows", misfit, 0)
        for warning in (*data.shared_warnings(fold), *sharing.early_warnings):
            issue(warning)
        own = None if sharing.trainable is None else data.analysis(fold, sharing.training)
        levels = None if own is None else own.known_levels
        state = merger.state(blocks, blocks.division.folds[at], levels)
        shared = state.fold.blocks.alone is None
        whose = "shared" if shared else "the fold's own"
        return cls(
            recorder, state, blocks, f"the fit used {whose} sums of squares in place of the rows"
        )

    def advance(self, step: Step) -> MergedFold:
        state = advance(self.state, step)
        return MergedFold(self.recorder, state, self.source, self.event, self.rows)

    def instead(self, fallback: Fallback) -> FoldSource | None:
        if self.rows is None:
            raise fallback
        return self.rows.instead(fallback)

    def for_model(self) -> ModelInputs:
        inputs = self.inputs
        return (
            self
            if isinstance(self.recorder.candidates.model.engine, LinearEngine)
            else self._as_rows(inputs)
        )

    @cached_property
    def inputs(self) -> MergedInputs:
        candidates = self.recorder.candidates
        return MergedInputs.of(candidates.recipe_spec, candidates.model.engine, self.state)

    @cached_property
    def assessment(self) -> Batch:
        sharing = self.recorder.data.sharing
        assert sharing is not None
        return sharing.training.batch.take(self.recorder.out_id)

    @property
    def predictors(self) -> Names:
        return self.inputs.predictors

    def same_rows_for(self, widths: Positions) -> bool:
        if self._finite:
            return True
        return all(same_rows(self.inputs.map.forwards(x), widths) for x in self._runs(1))

    def batch_size(self, *, whole: bool) -> int:
        rows = len(self.assessment) if whole else min(len(self.assessment), LEAST_RUN)
        return MergedState.batch_cells // max(rows * len(self.inputs.state.schema.outcomes), 1)

    def score(self, fits: Fits, recorder: Recorder) -> None:
        """Fit the candidates now. They predict a run of rows at a time, when it is read."""
        model, engines = recorder.candidates.model, fits.engines
        outcomes = Outcomes.of(model.mode, self.state.schema.outcomes, self.state.steps)
        fitted = self.inputs.fit_path(model.name, engines, fits.widths)
        recorder.route.note_moments(self.event, self.state)

        def predicted(x: Floats) -> Predictions:
            rows, finite = self.assessment, self._finite or bool(np.isfinite(x).all())
            x, path = fitted.ready(x, finite=finite)
            return predictions(rows, rows, x, path.predict, outcomes, finite=finite)

        unseen = self._unseen
        if fitted.aliasing is not None:
            unseen |= self._among(fitted.not_estimable)
        # Up to four outcomes count as one here, because short runs are slow.
        runs = self._runs(len(engines) * -(-len(outcomes.scales) // 4))
        recorder.record(fits, map(predicted, runs), outcomes, unseen)

    def _as_rows(self, inputs: MergedInputs) -> RowFold:
        """Return the baked rows, for an engine that needs them."""
        data, fold, state, source = (
            self.recorder.data,
            self.recorder.fold,
            inputs.state,
            self.source,
        )
        assert data.sharing is not None
        training = data.analysis(fold, data.sharing.training, data.sharing.trainable)
        rows, outcomes = data.analysis_rows(fold, data.sharing.trainable), training.schema.outcomes
        self.recorder.route.note_moments(self.event, state)
        columns = dict.fromkeys(self.predictors, Column("double", ("predictor",), raw=False))
        schema = Schema(columns | {name: training.schema.columns[name] for name in outcomes})
        places = source.division.places(rows), state.fold.blocks.assessment
        sides = []
        for batch, x in zip((training.batch, self.assessment), self._baked(places), strict=True):
            known = batch.columns(outcomes)
            frame = pd.concat([frame_of(x.T, self.predictors, known), known], axis=1)
            sides.append(batch.with_frame(frame))
        training = evolve(training, batch=sides[0], schema=schema, steps=state.steps)
        return RowFold(self.recorder.candidates, training, sides[1], sides[1], self._unseen)

    def _baked(self, places: Sequence[Positions | slice]) -> list[Floats]:
        """Return the baked predictors for each of several sets of the matrix's rows."""
        x, map = self.source.x, self.inputs.map
        baked = np.empty((len(self.predictors), len(x)))
        for run in row_chunks(len(x), x.shape[1], LEAST_RUN):
            baked[:, run] = map.predictors(dense(x[run]), finite=self.source.finite).T
        return [
            baked[:, at].copy() if isinstance(at, slice) else baked.take(at, 1) for at in places
        ]

    def _runs(self, values_per_row: int) -> Iterator[Floats]:
        """Yield the matrix's assessment rows, in runs small enough for the processor's cache."""
        x, held = self.source.x, self.inputs.state.fold.blocks.assessment
        # Rows that must be gathered take room too.
        width = max(x.shape[1], values_per_row) * (1 if isinstance(held, slice) else 2)
        places = np.arange(len(x))[held] if isinstance(x, Matrix) else np.arange(0)
        for run in row_chunks(max(len(self.assessment), 1), width, LEAST_RUN):
            if isinstance(x, Matrix):
                yield dense(x[places[run]])
            else:
                yield x[held][run] if isinstance(held, slice) else rows_at(x, held[run])

    @cached_property
    def _unseen(self) -> Unseen:
        map = self.inputs.map
        if not map.unseen:
            return self.rows.fold.unseen if self.rows else NONE
        return (self.rows.fold.unseen if self.rows else NONE) | self._among(
            map.has_unseen, tuple(map.unseen.values())
        )

    def _among(self, test: Callable[[Floats], Mask], columns: Names = ()) -> Unseen:
        return Unseen.among(self.assessment, np.hstack(list(map(test, self._runs(1)))), columns)

    @cached_property
    def _finite(self) -> bool:
        return self.source.finite or all(np.isfinite(x).all() for x in self._runs(1))


@frozen(eq=False)
class MergingRows:
    """A `FoldSource` of rows, which turns to their statistics once no later step needs more."""

    recorder: Recorder
    fold: RowFold
    merge_from: int
    """The position of the first step that is tried on statistics."""

    @property
    def state(self) -> Training:
        return self.fold.state

    def advance(self, step: Step) -> FoldSource:
        if self._merger is None:
            return MergingRows(self.recorder, self.fold.advance(step), self.merge_from)
        event = "the last steps worked from that fold's sums of squares"
        return MergedFold(self.recorder, *self._merged, event, self).advance(step)

    def for_model(self) -> ModelInputs:
        return self.fold

    def instead(self, fallback: Fallback) -> FoldSource | None:
        if self._merger is None:
            return None
        return MergingRows(self.recorder, self.fold, fallback.position + 1)

    @cached_property
    def _merged(self) -> tuple[MergedState, MemoryBlocks]:
        assert self._merger is not None
        blocks = self._merger.blocks(division := self._merger.divisions[0])
        state = self._merger.state(blocks, division.folds[0], self.fold.state.known_levels)
        return state, blocks

    @cached_property
    def _merger(self) -> Merger | None:
        """A merger of the fold's rows as they are now, or None if the next step needs the rows."""
        candidates, training, baked = self.recorder.candidates, self.fold.state, self.fold.baked
        if not self.merge_from <= len(training.steps) < len(candidates.recipe_spec.steps):
            return None
        schema, names = training.schema, training.schema.outcomes + training.schema.predictors
        if training.rescaled or baked.ids is not self.fold.assessment.ids or training.batch.history:
            return None
        if training.batch.has_sparse(names) or baked.has_sparse(names):
            return None
        outcomes = matrix_outcomes(schema, candidates.model)
        if outcomes is None or not set(names).issubset(baked.names):
            return None
        rows, size = training.batch.followed_by(baked, names), len(training.batch)
        if types_of(rows.frame) != [schema.columns[name].type for name in names]:
            return None
        fold = Fold(len(rows), range(size), range(size, len(rows)))
        own = Sharing(training=evolve(training, batch=rows))
        return merger_for(own, candidates.recipe_spec, candidates.model, outcomes, [fold])


def first_rows(recorder: Recorder) -> FoldSource:
    """Start a fold from its rows."""
    data, candidates, fold = recorder.data, recorder.candidates, recorder.fold
    if misfit := data.misfit(fold):
        recorder.route.note(f"the row-wise steps were run again, because {misfit}")
    for warning in () if misfit else data.shared_warnings(fold):
        issue(warning)
    rows = RowFold.of(data, candidates, fold, recorder.out_id)
    if not isinstance(candidates.model.engine, LinearEngine):
        return rows
    steps = enumerate(candidates.recipe_spec.steps, start=1)
    last = max((at for at, step in steps if not works_from_statistics(step)), default=0)
    return MergingRows(recorder, rows, max(last, recorder.task.rows_until))
