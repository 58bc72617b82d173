"""Fitting to a Dask frame: from merged statistics, or with a pass for each of Newton's steps."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.columns.table import Table
from recipes_py.columns.weights import CaseWeights, Weights
from recipes_py.errors import InputError, collecting, located
from recipes_py.fitting.merged import MergedInputs, PredictorMap, matrix_outcomes, sharing_for
from recipes_py.fitting.pipeline import Pipeline, with_tailor
from recipes_py.merging.partitions import CLASS, Partition
from recipes_py.merging.sharing import Sharing, recodes_outcome
from recipes_py.merging.table_merger import IN_MEMORY, TableMerger, require_merging_steps
from recipes_py.merging.table_source import Passes
from recipes_py.models.core.engine import IteratedEngine, LinearEngine, engine_at_work
from recipes_py.models.core.inputs import classes_of, outcomes_of, require_model_types
from recipes_py.models.core.model import Learner
from recipes_py.models.linear.inference import SandwichFit
from recipes_py.models.logistic.log_odds import present_classes
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.regression.newton import Newton, Sums, merge_sums
from recipes_py.numerics.regression.sandwich import ScoreSums
from recipes_py.recipes.blueprint import Blueprint
from recipes_py.recipes.table_prep import all_in_one_block, prep_merged
from recipes_py.steps.core.training import Training
from recipes_py.tailors.postprocessor import calibration_among


def require_merging(blueprint: Blueprint, learner: Learner) -> None:
    """Refuse, before any pass, a workflow that a Dask frame cannot go through."""
    require_merging_steps(blueprint.steps)
    engine = learner.engine
    if not (isinstance(engine, LinearEngine) or getattr(engine, "iterates", False)):
        raise InputError(
            f"{learner.name} on the {engine.name!r} engine needs all the rows at once, which a "
            f"Dask frame does not give. Use linear_reg() or logistic_reg(), {IN_MEMORY}"
        )


def merger_for(
    blueprint: Blueprint,
    learner: Learner,
    table: Table,
    deals: Sequence[Positions],
    start: Training,
    sharing: Sharing,
    **options: Any,
) -> TableMerger:
    training, classes = sharing.training, None
    with located(learner.name):
        names = outcomes_of(training.schema, learner.mode, learner.engine)
        if (outcomes := matrix_outcomes(training.schema, learner)) is None:
            require_model_types(
                training.schema, learner.mode, learner.engine, training.context.levels_for
            )
            raise InputError("an outcome is a predictor too. Give it one role.")
        if learner.mode == "classification":
            for step in blueprint.steps[len(training.steps) :]:
                if recodes_outcome(step, training):
                    raise InputError(
                        f"{step.name()} changes the classes of {names[0]!r}, which a Dask frame "
                        "needs before anything is learned. Put the step first if it learns "
                        "nothing, or change the column in the frame itself."
                    )
            classes = names[0], classes_of(names[0], training.context.levels_for(names[0]))
            every = np.arange(len(classes[1]), dtype=float)
            present_classes(Batch.of_outcome(every, classes[1], name=names[0]), binary=True)
    return TableMerger.of(
        table,
        deals,
        sharing,
        blueprint.steps,
        outcomes,
        names=start.schema.names,
        case_weights=blueprint.case_weights,
        classes=classes,
        **options,
    )


def fit_table(
    blueprint: Blueprint,
    learner: Learner,
    table: Table,
    blocks: Positions | None = None,
    held: Batch | None = None,
) -> Pipeline:
    """Prep and fit on the rows of block 0, by default all. A calibration learns from the `held`."""
    if held is None and (calibration := calibration_among(learner.adjustments)):
        raise InputError(
            f"With a Dask frame, {calibration.name} needs `data_calibration` in memory."
        )
    whole, blocks = blocks is None, all_in_one_block(table) if blocks is None else blocks
    start, engine = blueprint.start_sample(table.sample), learner.engine
    sharing = sharing_for(blueprint, learner, start)
    merger = merger_for(blueprint, learner, table, [blocks], start, sharing, final=True)
    prepped, state = prep_merged(blueprint, start, merger, blocks)
    with located(learner.name):
        inputs: MergedInputs = merger.required(MergedInputs.of(blueprint, engine, state))
        batch = stand_ins(inputs, merger)
    caveat = None
    if supervised := [s.name() for s in blueprint.steps if s.sees_outcome(start.context)]:
        caveat = f"{supervised[0]} has learned from the outcome"
    if isinstance(engine, IteratedEngine):
        with engine_at_work(learner.name):
            problem = Problem(0, 1, inputs.map, [engine.first_iterate(batch)])
            fit = engine.fit_from(batch, iterated(merger.passes, {0: problem})[0][0])
    else:
        with engine_at_work(learner.name):
            fit = engine.fit(batch)
        source, importances = merger.passes.source(0), None
        block, weights = source.analysis(source.without(1)), blueprint.case_weights
        if weights and weights.kind == "importance" and (own := block.statistics.labelled):
            importances = own.weight / own.rows, block.log_importance / own.rows
        fit = fit.of_stand_ins(batch.dropped, importances)
    weighted = blueprint.case_weights and blueprint.case_weights.kind == "importance"
    if weighted and isinstance(fit, SandwichFit):
        fit = fit.with_sandwich(_score_sums(fit, inputs, merger.passes))
    # Of all its rows, those of the sample can be recognised again.
    sample = (start.batch,) if whole else None
    model = learner.fitted(fit, batch, inputs.matrix, caveat)
    fitted = Pipeline(prepped, model, origin=(blueprint, learner), learned_from=sample)
    return with_tailor(fitted, learner, held, given=True)


def _score_sums(fit: SandwichFit, inputs: MergedInputs, passes: Passes) -> ScoreSums:
    """Read the training rows once more, for standard errors under importance weights."""
    map, width = inputs.map, len(inputs.predictors)
    if numeric := passes.reader.classes is None:
        outcomes = inputs.state.layout.positions(inputs.state.schema.outcomes)
        assert outcomes is not None
        map = evolve(map, used=np.append(map.used, outcomes))

    def work(deal: int, part: Partition) -> dict[int, ScoreSums]:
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
    for each in (counting.counts, counting.importances, counting.labelled):
        weights *= 1 if each is None else each
    weights[part.blocks.get(held_block, slice(0))] = 0
    rows = np.flatnonzero(weights)
    return rows, weights[rows]


def stand_ins(inputs: MergedInputs, merger: TableMerger) -> Batch:
    """A few rows that have the moments of a fold's predictors and outcomes."""
    state, width, classes = inputs.state, len(inputs.predictors), merger.passes.reader.classes
    levels: dict[Any, Levels] = {}
    if classes is None:
        summary = inputs.summary()
    else:
        summary = state.for_model().take(np.append(inputs.map.used, state.layout.keys.index(CLASS)))
        levels[classes[0]] = classes[1]
        if summary.constant[-1]:
            present_classes(Batch.of_outcome(np.rint(summary.mean[-1:]), classes[1]))
    rows, counts = summary.stand_in_rows()
    return evolve(
        Batch.of(
            pd.DataFrame(index=range(len(rows))), Weights(CaseWeights("n", "frequency"), counts)
        ),
        predictors=inputs.predictors,
        outcomes=state.schema.outcomes,
        levels=levels,
        dropped=state.fold.merged.unlabelled,
        x=rows[:, :width],
        y=rows[:, width] if rows.shape[1] == width + 1 else rows[:, width:],
    )


@frozen(eq=False)
class Problem:
    """Some candidates' iterates on the fold that holds out a block of a deal."""

    deal: int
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
    """The last iterates of all the problems, which share their passes."""
    now = dict(problems)
    while going := {k: p for k, p in now.items() if any(n.ending is None for n in p.iterates)}:

        def work(deal: int, part: Partition, going: Any = going) -> dict[Hashable, Sums]:
            own = [(key, each) for key, each in going.items() if each.deal == deal]
            return {(key, at): sums for key, each in own for at, sums in each.sums(part).items()}

        with collecting():
            found = passes.read(work, merge_sums, "a Newton step")
        for key, problem in going.items():
            each = enumerate(problem.iterates)
            after = [one if one.ending else one.after(found[key, at]) for at, one in each]
            now[key] = evolve(problem, iterates=after)
    return {key: problem.iterates for key, problem in now.items()}
