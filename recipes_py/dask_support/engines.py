"""Fitting to a Dask frame: from merged statistics, or with a pass for each of Newton's steps."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.columns.weights import CaseWeights, Weights
from recipes_py.dask_support.blocks import Passes
from recipes_py.dask_support.merger import DaskMerger
from recipes_py.dask_support.partitions import CLASS, Partition
from recipes_py.errors import collecting, located
from recipes_py.fitting.merged import MergedInputs, PredictorMap
from recipes_py.merging.state import MergedState
from recipes_py.models.core.engine import IteratedEngine, engine_at_work
from recipes_py.models.core.model import FittedModel, ResolvedModel
from recipes_py.models.linear.inference import SandwichFit
from recipes_py.models.logistic.log_odds import present_classes
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.newton import Newton, Sums, merge_sums
from recipes_py.numerics.regression.sandwich import ScoreSums
from recipes_py.recipes.spec import RecipeSpec


def fit_model(
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    state: MergedState,
    merger: DaskMerger,
    caveat: str | None,
) -> FittedModel:
    """Fit a model to the rows of block 0, which have been through the whole recipe."""
    engine, weights = model.engine, recipe_spec.case_weights
    weighted = weights is not None and weights.kind == "importance"
    with merger.without_fallbacks(), located(model.name):
        inputs = MergedInputs.of(recipe_spec, engine, state)
        batch = synthetic_rows(inputs, merger)
    with engine_at_work(model.name):
        if isinstance(engine, IteratedEngine):
            problem = Problem(0, 1, inputs.map, [engine.first_iterate(batch)])
            fit = engine.fit_from(batch, iterated(merger.passes, {0: problem})[0][0])
        else:
            source, weight_means = merger.passes.source(0), None
            block = source.analysis(source.without(1))
            if weighted and (own := block.statistics.with_outcome):
                weight_means = own.weight / own.rows, block.log_importance / own.rows
            fit = engine.fit(batch).of_synthetic_rows(batch.dropped, weight_means)
    if weighted and isinstance(fit, SandwichFit):
        fit = fit.with_sandwich(_score_sums(fit, inputs, merger.passes))
    return model.fitted(fit, batch, inputs.matrix, caveat)


def _score_sums(fit: SandwichFit, inputs: MergedInputs, passes: Passes) -> ScoreSums:
    """Read the training rows once more, for standard errors under importance weights."""
    map, width = inputs.map, len(inputs.predictors)
    if numeric := passes.reader.classes is None:
        outcomes = inputs.state.layout.positions(inputs.state.schema.outcomes)
        assert outcomes is not None
        map = evolve(map, used=np.append(map.used, outcomes))

    def work(assignment: int, part: Partition) -> dict[int, ScoreSums]:
        matrix, (rows, w) = part.matrix[0], _training_rows(part, 1)
        x = map.forwards(matrix)[rows]
        y = x[:, width:] if numeric else matrix[rows, :1]
        return {0: fit.score_sums(x[:, :width], y if y.shape[1] > 1 else y[:, 0], w)}

    with collecting():
        return passes.read(work, ScoreSums.merged, "standard errors")[0]


def _training_rows(part: Partition, held_block: int) -> tuple[Positions, Floats]:
    """Return the rows of a partition's matrix that a model learns from, and their weights."""
    x, counting = part.matrix
    weights = np.ones(len(x))
    for each in (counting.counts, counting.importance_weights, counting.with_outcome):
        weights *= 1 if each is None else each
    weights[part.blocks.get(held_block, slice(0))] = 0
    rows = np.flatnonzero(weights)
    return rows, weights[rows]


def synthetic_rows(inputs: MergedInputs, merger: DaskMerger) -> Batch:
    """Return a few rows that have the moments of a fold's predictors and outcomes."""
    state, width, classes = inputs.state, len(inputs.predictors), merger.passes.reader.classes
    levels: dict[Any, Levels] = {}
    if classes is None:
        summary = inputs.summary()
    else:
        summary = state.for_model().take(np.append(inputs.map.used, state.layout.keys.index(CLASS)))
        levels[classes[0]] = classes[1]
        if summary.constant[-1]:
            present_classes(Batch.of_outcome(np.rint(summary.mean[-1:]), classes[1]))
    rows, counts = summary.synthetic_rows()
    return evolve(
        Batch.of(
            pd.DataFrame(index=range(len(rows))), Weights(CaseWeights("n", "frequency"), counts)
        ),
        predictors=inputs.predictors,
        outcomes=state.schema.outcomes,
        levels=levels,
        dropped=state.fold.merged.without_outcome,
        x=rows[:, :width],
        y=rows[:, width] if rows.shape[1] == width + 1 else rows[:, width:],
    )


@frozen(eq=False)
class Problem:
    """Some candidates' Newton iterates, on the fold that holds out one block of an assignment."""

    assignment: int
    block: int
    map: PredictorMap
    iterates: Sequence[Newton]

    def sums(self, part: Partition) -> dict[int, Sums]:
        (x, counting), (rows, weights) = part.matrix, _training_rows(part, self.block)
        predictors = self.map.predictors(x, finite=counting.counts is None)[rows]
        return {
            at: each.sums(predictors, x[rows, 0], weights)
            for at, each in enumerate(self.iterates)
            if each.ending is None
        }


def iterated(passes: Passes, problems: Mapping[Any, Problem]) -> dict[Any, Sequence[Newton]]:
    """Return the last iterates of all the problems, which share their passes."""
    now = dict(problems)
    while going := {k: p for k, p in now.items() if any(n.ending is None for n in p.iterates)}:

        def work(assignment: int, part: Partition, going: Any = going) -> dict[Hashable, Sums]:
            own = [(key, each) for key, each in going.items() if each.assignment == assignment]
            return {(key, at): sums for key, each in own for at, sums in each.sums(part).items()}

        with collecting():
            found = passes.read(work, merge_sums, "a Newton step")
        for key, problem in going.items():
            each = enumerate(problem.iterates)
            after = [one if one.ending else one.after(found[key, at]) for at, one in each]
            now[key] = evolve(problem, iterates=after)
    return {key: problem.iterates for key, problem in now.items()}
