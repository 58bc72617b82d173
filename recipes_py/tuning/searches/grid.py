"""Every candidate on every fold, and the one candidate of a last fit."""

from __future__ import annotations

from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.progress import progress
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.run import Runner
from recipes_py.tuning.results import LastFit, TuneResults


def resample(candidates: Candidates, resamples: Resamples, control: Control) -> TuneResults:
    runner = Runner(candidates.recipe_spec, candidates.model, resamples, control)
    with runner, progress(len(resamples) * len(candidates), control.verbose) as tick:
        folds = runner.run(candidates, tick)
    return TuneResults(runner.finish(candidates, folds))


def fit_last(candidates: Candidates, resamples: Resamples, control: Control) -> LastFit:
    """Fit the one candidate on a split's training rows, and score it on the testing rows."""
    runner = Runner(candidates.recipe_spec, candidates.model, resamples, control)
    result, fit = runner.backend.last_fit(candidates)
    run = runner.finish(candidates, [result])
    assert fit is not None
    return LastFit(run, FittedWorkflow(fit))
