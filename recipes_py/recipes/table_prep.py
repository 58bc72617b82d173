"""Prepping a recipe on a Dask frame, and baking one lazily."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve

from recipes_py.columns.frames import Name, blank_columns
from recipes_py.columns.levels import Levels
from recipes_py.columns.relations import Relations
from recipes_py.columns.table import Table, surveyed
from recipes_py.errors import InputError, collecting, distinct, issue
from recipes_py.merging.prepping import advance
from recipes_py.merging.sharing import share
from recipes_py.merging.state import MergedState
from recipes_py.merging.table_merger import TableMerger, require_merging_steps
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.blueprint import Blueprint
from recipes_py.recipes.lineage import require_named_predictors
from recipes_py.recipes.preprocessor import Preprocessor
from recipes_py.steps.components.linear import ComponentStep
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.training import Training


def prep_table(blueprint: Blueprint, data: Any) -> Preprocessor:
    require_merging_steps(blueprint.steps)
    table = surveyed(data)[0]
    start, blocks = blueprint.start_sample(table.sample), all_in_one_block(table)
    merger = TableMerger.of(
        table,
        [blocks],
        share(blueprint.steps, start, merge=True, outcomes=False),
        blueprint.steps,
        (),
        names=start.schema.names,
        case_weights=blueprint.case_weights,
        final=True,
    )
    return prep_merged(blueprint, start, merger, blocks)[0]


def all_in_one_block(table: Table) -> Any:
    return table.spread(np.zeros(len(table), dtype=np.uint8), 255)


def prep_merged(
    blueprint: Blueprint, start: Training, merger: TableMerger, blocks: Positions
) -> tuple[Preprocessor, MergedState]:
    """Prep every step on the rows of block 0, and give the state that the last one left."""

    def walk() -> tuple[Any, ...]:
        state, untrained = merger.state(0, 1), {}
        with collecting() as warnings:
            for step in blueprint.steps[len(state.steps) :]:
                before, state = state, merger.required(advance(state, step))
                if levels := _without_rows(state.steps[-1], before):
                    untrained[len(before.steps)] = levels
        return state, untrained, warnings

    state, untrained, warnings = merger.passes.settled(walk)
    for warning in distinct(warnings):
        issue(warning)
    require_named_predictors(state.steps, state.schema, blueprint.unnamed)
    drawn = np.flatnonzero(blocks[merger.passes.table.drawn] == 0)
    groups = Relations(keys=tuple([start.batch.frame[n] for n in start.schema.with_role("group")]))
    sample = evolve(start, batch=evolve(start.batch, relations=groups).take(drawn))
    prepped = Preprocessor(
        inputs=start.schema,
        schema=state.schema,
        steps=_with_limits(state.steps, sample),
        rows=state.fold.merged.rows,
        blank=blank_columns(start.batch.frame),
        case_weights=blueprint.case_weights,
        untrained_levels=untrained,
        training=None,
        library=None,
        lazy_training=merger.passes.table.data,
    )
    return prepped.with_spellings(start.batch.frame), state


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


def for_partitions(prepped: Preprocessor, steps: Sequence[PreppedStep]) -> Preprocessor:
    """The recipe without its training rows, if these of its steps work row by row."""
    for each in steps:
        if each.reach != "own" or (each.changes_rows and not each.step.row_wise):
            raise InputError(
                f"{each.step.name()} reads other rows, which may be in another partition of the "
                "Dask frame. Make its columns in the frame itself, or .compute() the rows first."
            )
    return evolve(prepped, training=None, lazy_training=None)


def _without_rows(step: PreppedStep, before: MergedState) -> dict[Name, Levels]:
    found = {}
    for name, contrast in (step.fitted.contrasts_by_column if step.fitted else {}).items():
        if name in before.layout.nominals and contrast.kind != "polynomial":
            counts = before.level_counts(name, many=True)
            if not (known := np.asarray(counts.counts[: len(counts.levels)])).all():
                found[name] = tuple(compress(counts.levels, (known == 0).tolist()))
    return found
