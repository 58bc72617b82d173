"""A fold whose steps were prepped from statistics, with its rows in memory to be predicted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, frame_of
from recipes_py.columns.schema import Column, Schema
from recipes_py.fitting.merged import MatrixPath, MergedInputs
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.merging.row_source import RowSource
from recipes_py.merging.state import MergedState
from recipes_py.models.core.engine import Engine, engine_at_work
from recipes_py.numerics.arrays import Floats, Positions, as_slice
from recipes_py.steps.core.training import Training
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.rows import RowState, same_rows

RUN = 2048


@frozen(eq=False)
class MergedFits:
    candidates: Candidates
    inputs: MergedInputs
    source: RowSource
    assessment: Batch

    batch_cells = MergedState.batch_cells

    @property
    def predictors(self) -> Names:
        return self.inputs.predictors

    def same_rows_for(self, widths: Positions) -> bool:
        return self._finite or same_rows(self.inputs.map.forwards(self._x), widths)

    def predict(self, engines: Sequence[Engine], widths: Positions) -> tuple[Floats, Outcomes]:
        state, rows, finite = self.inputs.state, self.assessment, self._finite
        outcomes = Outcomes.of(state.schema.outcomes, state.steps)
        with engine_at_work(self.candidates.learner.name):
            fitted = self.inputs.fit_path(engines, widths)
        held = state.fold.blocks.assessment
        if (
            finite
            and len(rows) > 2 * RUN
            and (fitted.map.linear_from or not isinstance(held, slice))
        ):
            return outcomes.undo(self._in_runs(fitted)), outcomes
        x, path = fitted.ready(self._x, finite=finite)
        return predictions(rows, rows, x, path.predict, outcomes, finite=finite), outcomes

    def as_rows(self, training: Training, rows: Positions) -> RowState:
        """The baked rows, for an engine that needs them. `training` is the run's `rows`."""
        state, source, outcomes = self.inputs.state, self.source, training.schema.outcomes
        columns = dict.fromkeys(self.predictors, Column("double", ("predictor",), raw=False))
        schema = Schema(columns | {name: training.schema.columns[name] for name in outcomes})
        baked, sides = self.inputs.map.predictors(source.x, finite=source.finite).T, []
        places = source.division.places(rows), state.fold.blocks.assessment
        for batch, own in zip((training.batch, self.assessment), places, strict=True):
            known = batch.columns(outcomes)
            x = baked[:, own] if isinstance(own, slice) else baked.take(own, axis=1)
            sides.append(
                batch.with_frame(pd.concat([frame_of(x.T, self.predictors, known), known], axis=1))
            )
        training = evolve(training, batch=sides[0], schema=schema, steps=state.steps)
        return RowState(self.candidates, training, sides[1], sides[1])

    def _in_runs(self, fitted: MatrixPath) -> Floats:
        """Rows that must be gathered or clipped are copied, so they go a few at a time."""
        places, values = (
            np.arange(len(self.source.x))[self.inputs.state.fold.blocks.assessment],
            None,
        )
        for start in range(0, len(places), RUN):
            x, path = fitted.ready(self._rows(as_slice(places[start : start + RUN])), finite=True)
            some = path.predict(x)
            if values is None:
                values = np.empty((len(some), len(places), *some.shape[2:]))
            values[:, start : start + RUN] = some
        assert values is not None
        return values

    @cached_property
    def _x(self) -> Floats:
        return self._rows(self.inputs.state.fold.blocks.assessment)

    def _rows(self, rows: slice | Positions) -> Floats:
        x = self.source.x
        # Gathering follows the order in memory.
        return (
            x[rows] if isinstance(rows, slice) or x.flags.c_contiguous else x.T.take(rows, axis=1).T
        )

    @cached_property
    def _finite(self) -> bool:
        return self.source.finite or bool(np.isfinite(self._x).all())
