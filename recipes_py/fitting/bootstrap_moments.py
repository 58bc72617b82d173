"""A bootstrap sample's coefficients from moments, in which a row counts once for each draw."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.errors import FitError, InputError
from recipes_py.fitting.coefficients import Coefficients, pulled_back
from recipes_py.fitting.merged import MergedInputs, matrix_outcomes, merger_for, sharing_for
from recipes_py.fitting.outcome import OutcomeScale
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.memory_blocks import MemoryBlocks
from recipes_py.merging.merger import Merger
from recipes_py.merging.prepping import advance
from recipes_py.merging.state import Fallback
from recipes_py.models.core.engine import LinearEngine
from recipes_py.models.core.model import ResolvedModel
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.training import Training


@frozen(eq=False)
class SampleMoments:
    recipe_spec: RecipeSpec
    model: ResolvedModel
    start: Training
    merger: Merger
    blocks: MemoryBlocks

    @classmethod
    def of(
        cls, recipe_spec: RecipeSpec, model: ResolvedModel, start: Training
    ) -> SampleMoments | None:
        """Lay the rows out once, or return None if the workflow needs more than their moments."""
        if not isinstance(model.engine, LinearEngine) or model.adjustments or start.batch.history:
            return None
        sharing, size = sharing_for(recipe_spec, model, start), len(start.batch)
        outcomes = matrix_outcomes(sharing.training.schema, model)
        if not sharing.merges or sharing.trainable is not None or outcomes is None:
            return None
        whole = Fold(size, np.arange(size), range(0))
        if (merger := merger_for(sharing, recipe_spec, model, outcomes, [whole])) is None:
            return None
        return cls(recipe_spec, model, start, merger, merger.blocks(merger.divisions[0]))

    def coefficients(self, sample: Batch) -> list[Coefficients] | None:
        """Return each outcome's coefficients, or None if the sample needs a fit to its rows."""
        start, model, engine = self.start, self.model, self.model.engine
        fold = Fold(len(start.batch), start.batch.rows_of(sample.ids), range(0))
        try:
            state = self.merger.state(
                self.blocks, FoldBlocks((), slice(0, 0), fold), start.known_levels
            )
            for step in self.recipe_spec.steps[len(state.steps) :]:
                state = advance(state, step)
            inputs = MergedInputs.of(self.recipe_spec, engine, state)
            path = inputs.fit_path(model.name, [engine], np.array([len(inputs.predictors)]))
        except (Fallback, FitError, InputError):
            return None
        found = []
        for name, fits in zip(state.schema.outcomes, path.by_outcome, strict=True):
            slopes = fits.slopes[:, 0]
            own = Coefficients(fits.levels[0] - fits.anchor @ slopes, inputs.predictors, slopes)
            scale = OutcomeScale.of(name, state.steps)
            found.append(pulled_back(own, state.steps, start.schema.names, scale))
        return found
