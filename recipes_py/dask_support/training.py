"""The training rows of a Dask frame, part of the way through a recipe."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import ClassVar, TypeVar

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import Levels
from recipes_py.columns.relations import Relations
from recipes_py.columns.schema import Schema
from recipes_py.dask_support.engines import fit_model
from recipes_py.dask_support.merger import DaskMerger
from recipes_py.dask_support.survey import Survey
from recipes_py.errors import InputError, collecting
from recipes_py.merging.prepping import advance
from recipes_py.merging.sharing import share
from recipes_py.merging.state import MergedState
from recipes_py.models.core.engine import LinearEngine
from recipes_py.models.core.model import FittedModel, ResolvedModel, caveat_of
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.base import DataSource
from recipes_py.steps.components.linear import ComponentStep
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Finished, Training

T = TypeVar("T")


@frozen(eq=False)
class DaskTraining:
    """A `TrainingSource` whose steps are prepped from a Dask frame's merged statistics."""

    recipe_spec: RecipeSpec
    merger: DaskMerger
    inputs: Training
    """The survey's sample, before any step."""
    batch: Batch
    """The sample's random rows that are also training rows."""
    source: DataSource
    _state: MergedState | None = None

    rescaled: ClassVar[Mapping[int, Names]] = {}

    @classmethod
    def of(
        cls,
        recipe_spec: RecipeSpec,
        model: ResolvedModel | None,
        survey: Survey,
        blocks: Positions,
        source: DataSource,
    ) -> DaskTraining:
        """Start from the rows for which `blocks` has a 0."""
        start = recipe_spec.start_sample(survey.sample)
        linear = model is not None and isinstance(model.engine, LinearEngine)
        sharing = share(recipe_spec.steps, start, merge=True, outcomes=linear)
        merger = DaskMerger.of(recipe_spec, model, survey, [blocks], sharing, final=True)
        keys = tuple([start.batch.frame[name] for name in start.schema.with_role("group")])
        rows = evolve(start.batch, relations=Relations(keys=keys))
        drawn = rows.take(np.flatnonzero(blocks[survey.drawn] == 0))
        return cls(recipe_spec, merger, start, drawn, source)

    @property
    def state(self) -> MergedState:
        return self._state or self.merger.state(0, 1)

    @property
    def schema(self) -> Schema:
        return (self._state or self.merger.layout).schema

    @property
    def steps(self) -> tuple[PreppedStep, ...]:
        return (self._state or self.merger.sharing.training).steps

    def observed(self) -> DaskTraining:
        return self

    def in_memory(self, needed_by: str, hint: str = "") -> Training:
        raise InputError(
            f"{needed_by} needs all the rows in memory. "
            + (hint or "Call .compute() on the Dask frame, or on a sample of it.")
        )

    def advance(self, step: Step) -> DaskTraining:
        with self.merger.without_fallbacks():
            return evolve(self, state=advance(self.state, step))

    def empty_levels(self, name: Name, levels: Levels) -> Levels:
        if name not in (state := self.state).layout.nominals:
            return ()
        found = state.level_counts(name, many=True)
        return tuple(compress(found.levels, (np.asarray(found.counts) == 0).tolist()))

    def settled(self, work: Callable[[], T]) -> T:
        return self.merger.passes.settled(work)

    def finished(self) -> Finished:
        steps = _with_limits(self.steps, evolve(self.inputs, batch=self.batch))
        return Finished(steps, self.state.fold.merged.rows, None, self.source)

    def fit_model(self, model: ResolvedModel) -> FittedModel:
        at_work = [done.step for done in self.steps if not done.idle]
        supervised = [step.name() for step in at_work if step.sees_outcome(self.inputs.context)]
        return fit_model(self.recipe_spec, model, self.state, self.merger, caveat_of(supervised))


def _with_limits(steps: Sequence[PreppedStep], sample: Training) -> tuple[PreppedStep, ...]:
    """Give each PCA and PLS a sample of its training rows, as the earlier steps leave them."""
    done = list(steps)
    last = max((at for at, e in enumerate(steps) if isinstance(e.step, ComponentStep)), default=-1)
    with collecting():
        for at, each in enumerate(steps[: last + 1]):
            if (fitted := each.fitted) is None or not len(sample.batch):
                continue
            if isinstance(each.step, ComponentStep):
                context, weights = sample.context, sample.batch.weights
                if not (weights and weights.frequency) and not each.step.sees_outcome(context):
                    context = evolve(context, batch=evolve(sample.batch, weights=None))
                done[at] = evolve(each, fitted=each.step.with_limits(fitted, context))
            if each.changes_rows:
                # It may leave none of the sample, which is no reason for the fit to fail.
                sample = evolve(sample, batch=each.apply(sample.batch))
            elif at < last:
                sample = sample.with_fitted(each.step, fitted)
    return tuple(done)
