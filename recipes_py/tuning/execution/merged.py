"""A fold whose steps were prepped from statistics, with its rows in memory to be predicted."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, frame_of
from recipes_py.columns.schema import Column, Schema
from recipes_py.fitting.merged import MergedInputs
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.fitting.unseen import Unseen
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.state import MergedState
from recipes_py.models.core.engine import Engine, engine_at_work
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks, rows_at
from recipes_py.steps.core.training import Training
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.rows import RowState, same_rows

LEAST_RUN = 1024


@frozen(eq=False)
class MergedFits:
    candidates: Candidates
    inputs: MergedInputs
    source: RowSource
    assessment: Batch
    earlier: Unseen
    """What was found by any steps that worked on the rows."""

    @property
    def predictors(self) -> Names:
        return self.inputs.predictors

    def same_rows_for(self, widths: Positions) -> bool:
        if self._finite:
            return True
        return all(same_rows(self.inputs.map.forwards(x), widths) for x in self._runs(1))

    def batch_size(self, *, whole: bool) -> int:
        """How many candidates to predict at once, if all their predictions are held or a run's."""
        rows = len(self.assessment) if whole else min(len(self.assessment), LEAST_RUN)
        return MergedState.batch_cells // max(rows * len(self.inputs.state.schema.outcomes), 1)

    def predict(
        self, engines: Sequence[Engine], widths: Positions
    ) -> tuple[Iterable[Floats], Outcomes, Unseen]:
        """The candidates are fitted now. They predict a run of rows at a time, when it is read."""
        state = self.inputs.state
        outcomes = Outcomes.of(state.schema.outcomes, state.steps)
        with engine_at_work(self.candidates.learner.name):
            fitted = self.inputs.fit_path(engines, widths)

        def predicted(x: Floats) -> Floats:
            rows, finite = self.assessment, self._finite or bool(np.isfinite(x).all())
            x, path = fitted.ready(x, finite=finite)
            return predictions(rows, rows, x, path.predict, outcomes, finite=finite)

        unseen = self._unseen
        if fitted.aliasing is not None:
            unseen |= self._among(fitted.not_estimable)
        # A few outcomes share a run's length, as short runs are slow.
        runs = self._runs(len(engines) * -(-len(outcomes.scales) // 4))
        return map(predicted, runs), outcomes, unseen

    def as_rows(self, training: Training, rows: Positions) -> RowState:
        """The baked rows, for an engine that needs them. `training` is the run's `rows`."""
        state, source, outcomes = self.inputs.state, self.source, training.schema.outcomes
        columns = dict.fromkeys(self.predictors, Column("double", ("predictor",), raw=False))
        schema = Schema(columns | {name: training.schema.columns[name] for name in outcomes})
        places = source.division.places(rows), state.fold.blocks.assessment
        sides = []
        for batch, x in zip((training.batch, self.assessment), self._baked(places), strict=True):
            known = batch.columns(outcomes)
            frame = pd.concat([frame_of(x.T, self.predictors, known), known], axis=1)
            sides.append(batch.with_frame(frame))
        training = evolve(training, batch=sides[0], schema=schema, steps=state.steps)
        return RowState(self.candidates, training, sides[1], sides[1], self._unseen)

    def _baked(self, places: Sequence[Positions | slice]) -> list[Floats]:
        """The predictors, as rows, of each of some sets of the matrix's rows."""
        x, map = self.source.x, self.inputs.map
        baked = np.empty((len(self.predictors), len(x)))
        for run in row_chunks(len(x), x.shape[1], LEAST_RUN):
            baked[:, run] = map.predictors(x[run], finite=self.source.finite).T
        return [
            baked[:, at].copy() if isinstance(at, slice) else baked.take(at, 1) for at in places
        ]

    def _runs(self, values_per_row: int) -> Iterator[Floats]:
        """The assessment rows of the matrix, in runs whose predictions stay in the cache."""
        x, held = self.source.x, self.inputs.state.fold.blocks.assessment
        # Rows that must be gathered take room too.
        width = max(x.shape[1], values_per_row) * (1 if isinstance(held, slice) else 2)
        for run in row_chunks(max(len(self.assessment), 1), width, LEAST_RUN):
            yield x[held][run] if isinstance(held, slice) else rows_at(x, held[run])

    @cached_property
    def _unseen(self) -> Unseen:
        map = self.inputs.map
        if not map.unseen:
            return self.earlier
        return self.earlier | self._among(map.has_unseen, tuple(map.unseen.values()))

    def _among(self, test: Callable[[Floats], Mask], columns: Names = ()) -> Unseen:
        return Unseen.among(self.assessment, np.hstack(list(map(test, self._runs(1)))), columns)

    @cached_property
    def _finite(self) -> bool:
        return self.source.finite or all(np.isfinite(x).all() for x in self._runs(1))
