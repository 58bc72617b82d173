"""Fitting one of a run's candidates again, with the seeds that it was tuned with."""

from __future__ import annotations

import numpy as np

from recipes_py.errors import ArgumentError, collecting
from recipes_py.fitting.intervals import require_numeric, with_cv_intervals
from recipes_py.fitting.pipeline import Pipeline, fit_pipeline
from recipes_py.fitting.table_fit import fit_table
from recipes_py.params.tunable import as_candidate
from recipes_py.recipes.blueprint import Blueprint, part_of
from recipes_py.resampling.positions import Source, spelled_out
from recipes_py.resampling.splits import fold_of, source_of
from recipes_py.steps.core.training import Training
from recipes_py.tuning.scores import Run


def refit(run: Run, parameters: object) -> Pipeline:
    """On all the resampled rows."""
    blueprint, learner = run.candidates.finalized(
        as_candidate(parameters, run.candidates.parameters)
    )
    if (source := source_of(run.resamples)).table is not None:
        return fit_table(blueprint, learner, source.table)
    return fit_pipeline(blueprint, learner, _all_rows(blueprint, source))


def refit_with_intervals(run: Run, parameters: object) -> Pipeline:
    blueprint, learner = run.candidates.finalized(
        as_candidate(parameters, run.candidates.parameters)
    )
    require_numeric(learner.mode)
    start = blueprint.with_history(_all_rows(blueprint, source_of(run.resamples)))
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
            own = part_of(start, fold.in_id, others_are_later=False)
            fits.append((fit_pipeline(blueprint, learner, own), rows.take(fold.out_id)))
    return with_cv_intervals(refit(run, parameters), fits)


def _all_rows(blueprint: Blueprint, source: Source) -> Training:
    """Return the resampled rows, with the groups or the time that the folds were made by."""
    if source.rows is None:
        return blueprint.start(source.whole, source.relations)
    start = blueprint.with_history(blueprint.start(source.frame, source.relations))
    own = part_of(start, spelled_out(source.rows), others_are_later=False)
    own.known_levels.outer = own.known_levels
    return own
