"""The model's turn, in a fold whose steps were prepped from statistics."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, frame_of
from recipes_py.columns.schema import Column, Schema
from recipes_py.errors import listed
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.formula.model_matrix import Factor
from recipes_py.models.core.engine import (
    Engine,
    LinearEngine,
    LinearFits,
    LinearPath,
    engine_at_work,
)
from recipes_py.numerics.arrays import Floats, Positions, as_slice
from recipes_py.recipes.lineage import require_sound_predictors
from recipes_py.steps.core.training import Training
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.rows import RowState, same_rows
from recipes_py.tuning.merging.state import Detour, MergedState


@frozen(eq=False)
class MergedFits:
    """Fits candidates to a summary, and predicts the assessment rows from the matrix."""

    candidates: Candidates
    state: MergedState
    predictors: Names
    used: Positions
    """Where the predictors stand in the summary."""
    assessment: Batch

    batch_cells = MergedState.batch_cells

    @classmethod
    def of(
        cls, candidates: Candidates, state: MergedState, assessment: Batch
    ) -> MergedFits | Detour:
        blueprint, schema, engine = candidates.blueprint, state.schema, candidates.learner.engine
        require_sound_predictors(state.steps, blueprint.schema, schema, blueprint.unnamed)
        predictors = schema.predictors
        if gaps := state.with_gaps(predictors):
            return state.detour(f"the model meets missing values in {listed(gaps, 3)}")
        if nominal := [
            name
            for name in state.layout.nominals
            if name in predictors and not state.layout.is_number(name)
        ]:
            if engine.nominal_coding != "contrasts" or state.labelled is not state.everyone:
                return state.detour(f"the model needs the rows of {listed(nominal, 3)}")
            state, predictors = _with_contrasts(state, nominal)
        if (used := state.layout.positions(predictors)) is None:
            return state.detour("the model's predictors are not all numbers")
        if isinstance(engine, LinearEngine) and state.layout.positions(schema.outcomes) is None:
            return state.detour("the outcome is not a number")
        return cls(candidates, state, predictors, used, assessment)

    def same_rows_for(self, widths: Positions) -> bool:
        return self._finite or same_rows(self._forwards(self._x)[:, self.used], widths)

    def predict(self, engines: Sequence[Engine], widths: Positions) -> tuple[Floats, Outcomes]:
        state, engine, x = self.state, engines[0], self._x
        assert isinstance(engine, LinearEngine)
        outcomes, last = (
            Outcomes.of(state.schema.outcomes, state.steps),
            state.layout.positions(state.schema.outcomes),
        )
        assert last is not None
        with engine_at_work(self.candidates.learner.name):
            summary = state.for_model().take(np.append(self.used, last))
            fits = engine.fit_summary(summary, self.predictors, engines, widths)  # type: ignore[arg-type]
        if self._finite and len(x) > max(2 * len(widths), x.shape[1]):
            spreads = summary.sd[len(self.used) :]
            fits = tuple(map(self._on_matrix, fits, spreads))
            x = self._forwards(x, state.linear_from[0])
        else:
            x = self._forwards(x)[:, as_slice(self.used)]
        rows, path = self.assessment, LinearPath(fits)
        return predictions(rows, rows, x, path.predict, outcomes, finite=self._finite), outcomes

    def as_rows(self, training: Training, order: Positions) -> RowState:
        """The baked rows, for an engine that needs them. `order` finds `training` in the matrix."""
        state, outcomes = self.state, training.schema.outcomes
        source = state.fold.source
        columns = {
            **state.schema.columns,
            **{n: Column("double", ("predictor",)) for n in self.predictors},
        }
        schema = Schema({name: columns[name] for name in (*self.predictors, *outcomes)})
        baked = self._predictors_of(source.x)
        sides = []
        for batch, rows in (
            (training.batch, order),
            (self.assessment, state.fold.blocks.assessment),
        ):
            known = batch.columns(outcomes)
            frame = pd.concat([frame_of(baked.T[:, rows].T, self.predictors, known), known], axis=1)
            sides.append(batch.with_frame(frame))
        training = evolve(training, batch=sides[0], schema=schema, steps=state.steps)
        return RowState(self.candidates, training, sides[1], sides[1])

    def _predictors_of(self, x: Floats) -> Floats:
        state, used = self.state, self.used
        if 2 * len(used) > x.shape[1] or not state.fold.source.finite:
            return self._forwards(x)[:, as_slice(used)]
        anchor = state.labelled.anchor[used]
        itself = LinearFits(anchor, anchor, np.eye(len(used)))
        return self._on_matrix(itself, 0.0).predict(self._forwards(x, state.linear_from[0])).T

    def _forwards(self, x: Floats, count: int | None = None) -> Floats:
        with np.errstate(invalid="ignore"):
            for map in self.state.maps[:count]:
                x = map.apply(x)
        return x

    def _on_matrix(self, fits: LinearFits, spread: float) -> LinearFits:
        """The fits as slopes on the columns before the linear maps: then rows need one product."""
        state, (first, start) = self.state, self.state.linear_from
        slopes = np.zeros((len(state.layout.keys), len(fits.levels)))
        slopes[as_slice(self.used)] = fits.slopes
        for map in reversed(state.maps[first:]):
            slopes = map.pull_back(slopes)
        at_mean = fits.levels + state.labelled.offset[self.used] @ fits.slopes
        anchor, levels = start.anchor, at_mean - start.offset @ slopes
        # Centring the rows takes a pass over them, and matters only far from the origin.
        if (np.abs(anchor) @ np.abs(slopes)).max() < 1e4 * spread:
            return LinearFits(np.zeros_like(anchor), levels - anchor @ slopes, slopes)
        return LinearFits(anchor, levels, slopes)

    @cached_property
    def _x(self) -> Floats:
        return self.state.fold.source.x[self.state.fold.blocks.assessment]

    @cached_property
    def _finite(self) -> bool:
        return self.state.fold.source.finite or bool(np.isfinite(self._x).all())


def _with_contrasts(state: MergedState, nominal: Sequence[Name]) -> tuple[MergedState, Names]:
    """As a model formula codes them: in their places, and without the levels that have no rows."""
    contrasts, names = {}, {}
    for name in nominal:
        found = state.level_counts(name, many=False)
        levels = tuple(compress(found.levels, found.counts.tolist()))
        contrasts[name] = Contrast.of(levels, ordered=found.ordered)
        names[name] = Factor(name, contrast=contrasts[name]).names
    map, keys = state.layout.coded(contrasts, tuple(chain(*names.values())))
    predictors = tuple(chain(*(names.get(name, [name]) for name in state.schema.predictors)))
    return state.mapped((map,), layout=evolve(state.layout, keys=keys)), predictors
