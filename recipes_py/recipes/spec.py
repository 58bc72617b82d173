"""What a `Recipe` holds, and how it is prepped. Fitting and tuning work with this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import Any, TypeVar, cast

import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch, History
from recipes_py.columns.frames import Name, Names, alike, blank_columns, only, require_columns
from recipes_py.columns.levels import KnownLevels, Levels
from recipes_py.columns.relations import UNRELATED, Relations
from recipes_py.columns.schema import Schema
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import ArgumentError, InputError, collecting, located
from recipes_py.params.parameter import ParameterSet, Slot
from recipes_py.params.tunable import declared_parameter, filled, open_arguments, with_seed
from recipes_py.plots.sections import Section
from recipes_py.recipes import describe
from recipes_py.recipes.fitted import FittedRecipe
from recipes_py.recipes.lineage import (
    require_named_predictors,
    require_one_scale,
    require_sound_predictors,
)
from recipes_py.recipes.source import TrainingSource
from recipes_py.recipes.structure import relations_in
from recipes_py.sources.base import DataSource
from recipes_py.sources.memory import MemorySource
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training

S = TypeVar("S", bound=TrainingSource)


@frozen(eq=False)
class RecipeSpec:
    source: DataSource
    """The rows that the recipe was made from."""
    schema: Schema
    unnamed: Names = ()
    """The predictors that came through the formula's dot, and whose names pandas made up."""
    steps: tuple[Step, ...] = ()
    takes_any: bool = False
    """Whether its predictors are just the dot, so that it suits data with other columns too."""
    library: str | None = None
    case_weights: CaseWeights | None = None
    """The case weights. Their column is in no schema, so that nothing can select it."""
    formula: str | None = None
    """The workflow's formula that it stands for, if any."""

    @property
    def frame(self) -> pd.DataFrame:
        return self.source.frame

    def with_step(self, step: Step) -> RecipeSpec:
        if step.role in ("group", "time"):
            raise ArgumentError(
                f"{step.name()} cannot give the role {step.role!r}, because rows are split before "
                "any step runs. Make that column in the frame, and use update_role()."
            )
        ids = [each.id for each in self.steps]
        if step.id in ids:
            raise ArgumentError(f"The recipe already has a step with the id {step.id!r}.")
        number = len(ids)
        while step.id is None or step.id in ids:
            number += 1
            step = evolve(step, id=f"{describe.operation_and_type(step)[1]}_{number}")
        return evolve(self, steps=(*self.steps, step))

    def with_weights(self, case_weights: CaseWeights | None) -> RecipeSpec:
        if case_weights is None or case_weights == self.case_weights:
            return self
        if self.case_weights is not None:
            raise ArgumentError(
                f"The recipe has {self.case_weights!r}, and the workflow {case_weights!r}. "
                "Give the weights once."
            )
        if case_weights.name in self.schema.outcomes:
            raise ArgumentError(f"{case_weights.name!r} cannot be both the outcome and weights.")
        columns = {n: each for n, each in self.schema.columns.items() if n != case_weights.name}
        return evolve(self, schema=Schema(columns), case_weights=case_weights)

    def with_seeds(self) -> RecipeSpec:
        return evolve(self, steps=tuple(map(with_seed, self.steps)))

    def without_rows(self) -> RecipeSpec:
        return evolve(self, source=MemorySource(self.frame.iloc[:0].copy()))

    def finalized(self, values: Mapping[str, Any]) -> RecipeSpec:
        return evolve(self, steps=tuple(filled(step, values) for step in self.steps))

    @property
    def parameters(self) -> ParameterSet:
        """The arguments left as `tune()`, with the ranges that need no data."""
        return ParameterSet(
            tuple(
                Slot(id, name, declared_parameter(step, name), "recipe", step.name(), str(step.id))
                for step in self.steps
                for name, id in open_arguments(step).items()
            )
        )

    def with_ranges(
        self, parameters: ParameterSet, training: Training | None = None, rows: int | None = None
    ) -> tuple[ParameterSet, Training]:
        """Fill in the steps' ranges that depend on the data, for at most so many `rows`.

        Steps are prepped, at the top of their ranges, only while some range is still unknown.
        """
        if training is None:
            frame = self.source.surveyed()[0].frame
            training = evolve(self, case_weights=None).start_sample(frame)
        with collecting():
            for step in self.steps:
                ids, batch = open_arguments(step).values(), training.batch
                if not all(parameters[id].known for id in ids):
                    with located(step.name()):
                        width = len(training.context.select(step.terms))
                    size = min(batch.observations, rows or batch.observations), width
                    parameters = parameters.sized(ids, *size)
                if all(parameters[id].known for id in parameters):
                    break
                top = {id: parameters[id].regular(2)[-1] for id in ids}
                training = training.advance(filled(step, top))
        return parameters, training

    def section(self) -> Section:
        rows = [(step.code(),) for step in self.steps]
        return describe.recipe_section("Recipe", self.schema, self.case_weights, ("Step",), rows)

    def start(self, frame: pd.DataFrame, known: Relations = UNRELATED) -> Training:
        """Return all the rows of a frame before any step, with the groups and times `known`."""
        start = self.start_sample(frame)
        relations = relations_in(frame, start.schema, self.steps, known)
        return evolve(start, batch=evolve(start.batch, relations=relations))

    def start_sample(self, frame: pd.DataFrame) -> Training:
        """Return some rows, in no order, before any step."""
        if not len(frame):
            raise InputError("The training data has no rows.")
        schema, weights = self.schema, self.case_weights.read(frame) if self.case_weights else None
        if frame.shape[1] != len(schema.names) or not alike(frame, self.frame):
            require_columns(frame, schema.names, "The training data")
            frame = only(frame, schema.names)
            schema = schema.retyped(frame)
        frequency_weights = weights.values if weights and weights.frequency else None
        return Training(
            Batch.of_input(frame, weights), schema, KnownLevels(frame, frequency_weights)
        )

    def prep(self, start: S, done: tuple[FittedRecipe, S] | None = None) -> tuple[FittedRecipe, S]:
        """Prep every step that is not `done`, and return the source as the last one left it."""
        if self._reads_past_a_skipped_step:
            start, done = (
                cast("S", self.with_history(start.in_memory("A step that reads other rows"))),
                None,
            )
        first = start.observed()

        def prep_steps() -> tuple[S, dict[int, Mapping[Name, Levels]]]:
            untrained, last = (dict(done[0].untrained_levels), done[1]) if done else ({}, first)
            for step in self.steps[len(last.steps) :]:
                before, last = last, last.advance(step)
                if levels := _untrained_levels(last.steps[-1], before):
                    untrained[len(before.steps)] = levels
            return last, untrained

        last, untrained = first.settled(prep_steps)
        require_named_predictors(last.steps, last.schema, self.unnamed)
        inputs, finished = first.inputs, last.finished()
        prepped = FittedRecipe(
            inputs=inputs.schema,
            schema=last.schema,
            steps=finished.steps,
            rows=finished.rows,
            blank=blank_columns(inputs.batch.plain),
            case_weights=self.case_weights,
            time=inputs.batch.relations.time_name,
            untrained_levels=untrained,
            training=finished.baked,
            source=finished.source,
            library=self.library,
        )
        return prepped.with_spellings(inputs.batch), last

    def require_sound_predictors(
        self, steps: Sequence[PreppedStep], schema: Schema, rescaled: Mapping[int, Names]
    ) -> None:
        """Refuse predictors that hold the outcome or a stray index, or that new data would lack."""
        require_sound_predictors(steps, self.schema, schema, self.unnamed)
        require_one_scale(steps, rescaled, schema.predictors)

    def with_history(self, start: Training) -> Training:
        """Attach the whole frame to some rows, so that steps can read neighbours after rows are
        taken.
        """
        readers, batch = [step.id for step in self.steps if step.reach != "own"], start.batch
        if batch.history or not readers:
            return start
        history = History(batch, readers[-1], start.schema.outcomes)
        return evolve(start, batch=evolve(batch, history=history))

    @property
    def _reads_past_a_skipped_step(self) -> bool:
        """Whether a step reads neighbours among rows that only the training data may have lost."""
        skipped = dropwhile(lambda step: not step.skip, self.steps)
        return any(step.reach != "own" and not step.skip for step in skipped)


def _untrained_levels(step: PreppedStep, before: TrainingSource) -> dict[Name, Levels]:
    """Return the levels that a step makes columns for, and that no training row has."""
    contrasts = step.fitted.contrasts_by_column if step.fitted else {}
    coded = [(name, each.levels) for name, each in contrasts.items() if each.kind != "polynomial"]
    return {name: empty for name, levels in coded if (empty := before.empty_levels(name, levels))}
