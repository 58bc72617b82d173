"""Fitting one of a run's candidates again, with the seeds that it was tuned with."""

from __future__ import annotations

import numpy as np

from recipes_py.errors import ArgumentError, collecting
from recipes_py.fitting.intervals import with_cv_intervals
from recipes_py.fitting.pipeline import Pipeline, fit_pipeline
from recipes_py.modes.regression import Regression
from recipes_py.params.tunable import as_candidate
from recipes_py.resampling.splits import fold_of, source_of
from recipes_py.tuning.scores import Run


def refit(run: Run, parameters: object) -> Pipeline:
    """Fit a candidate on all the rows that were resampled."""
    recipe_spec, model = run.candidates.finalized(
        as_candidate(parameters, run.candidates.parameters)
    )
    return fit_pipeline(recipe_spec, model, source_of(run.resamples).training(recipe_spec, model))


def refit_with_intervals(run: Run, parameters: object) -> Pipeline:
    recipe_spec, model = run.candidates.finalized(
        as_candidate(parameters, run.candidates.parameters)
    )
    Regression().require(model.mode, model.name, "int_conformal_cv")
    start = source_of(run.resamples).training(recipe_spec, model)
    start = recipe_spec.with_history(start.in_memory("int_conformal_cv()"))
    folds, rows = list(map(fold_of, run.resamples)), start.batch
    times = np.bincount(np.concatenate([fold.out_id for fold in folds]), minlength=len(rows))
    if (times != 1).any():
        raise ArgumentError(
            f"int_conformal_cv() needs folds that hold out each row once, as from vfold_cv(), and "
            f"got {run.resamples.description}. Or use a fit's int_conformal_split()."
        )
    fits = []
    # The run has given the folds' warnings.
    with collecting():
        for fold in folds:
            own = start.part(fold.in_id, others_are_later=False)
            fits.append((fit_pipeline(recipe_spec, model, own), rows.take(fold.out_id)))
    return with_cv_intervals(refit(run, parameters), fits)
