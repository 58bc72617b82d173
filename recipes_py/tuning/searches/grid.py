"""Every candidate on every fold, and the one candidate of a last fit."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from recipes_py.errors import collecting
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.fitting.table_fit import fit_table
from recipes_py.progress import progress
from recipes_py.resampling.splits import Resamples, fold_of, source_of
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.fold import Walk
from recipes_py.tuning.execution.run import Runner
from recipes_py.tuning.execution.table import deals_of
from recipes_py.tuning.results import LastFit, TuneResults, run_of


def resample(candidates: Candidates, resamples: Resamples, control: Control) -> TuneResults:
    runner = Runner(candidates.blueprint, candidates.learner, resamples, control)
    with runner, progress(len(resamples) * len(candidates), control.verbose) as tick:
        folds = runner.run(candidates, tick)
    return TuneResults(runner.finish(candidates, folds))


def fit_last(candidates: Candidates, resamples: Resamples, control: Control) -> LastFit:
    """Fit the one candidate on a split's training rows, and score it on the testing rows."""
    blueprint, learner, source = candidates.blueprint, candidates.learner, source_of(resamples)
    if source.table is not None:
        run = run_of(resample(candidates, resamples, evolve(control, reuse=True)))
        (blocks,), ((_, held),) = deals_of(source, [fold_of(resamples[0])])
        blocks = np.where(blocks == np.iinfo(blocks.dtype).max, 255, blocks == held).astype(
            np.uint8
        )
        with collecting():
            return LastFit(run, FittedWorkflow(fit_table(blueprint, learner, source.table, blocks)))
    runner = Runner(blueprint, learner, resamples, control)
    walk = Walk(runner.data, candidates, runner.folds[0], lambda done: None)
    run = runner.finish(candidates, [walk.run([0])])
    assert walk.last_fit is not None
    return LastFit(run, FittedWorkflow(walk.last_fit))
