"""Bootstrap intervals for a workflow's coefficients on the original columns."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.errors import FitError, InputError, collecting, counted, warn
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.fitting.pipeline import fit_pipeline
from recipes_py.models.core.model import Learner
from recipes_py.progress import progress
from recipes_py.recipes.blueprint import Blueprint, observed
from recipes_py.resampling.blocks import Bootstrap
from recipes_py.resampling.intervals import interval_table
from recipes_py.rng import Stream
from recipes_py.steps.core.training import Training


def coefficient_intervals(
    blueprint: Blueprint,
    learner: Learner,
    start: Training,
    times: int,
    alpha: float,
    stream: Stream,
) -> pd.DataFrame:
    """Fit the whole workflow to each bootstrap sample, and return each coefficient's interval."""

    def coefficients(rows: Training) -> dict[tuple[object, ...], float]:
        table = FittedWorkflow(fit_pipeline(blueprint, learner, rows)).original_coefficients()
        keys = zip(*(table[name] for name in (".outcome", "term") if name in table), strict=True)
        return dict(zip(keys, table["estimate"].tolist(), strict=True))

    # Every sample has the levels of all the rows, so that a dummy's term means the same in each.
    start = observed(blueprint.with_history(start))
    terms, bootstrap = dict.fromkeys(coefficients(start)), Bootstrap.of(start.batch)
    found, errors = [], []
    # The fit to all the rows has given the warnings that are about the data.
    with collecting(foreign=True), progress(times, False, unit="fit") as tick:
        for sample in bootstrap.samples(times, stream):
            try:
                found.append(coefficients(evolve(start, batch=sample)))
            except (FitError, InputError) as error:
                errors.append(error)
            tick(1)
    if 2 * len(errors) > times:
        raise errors[0]
    if errors:
        warn(f"{counted(len(errors), 'bootstrap sample')} could not be fitted: {errors[0]}")
    for each in found:
        terms |= dict.fromkeys(each)
    names = [".outcome", "term"][-len(next(iter(terms))) :]
    estimates = np.array([[each.get(term, 0.0) for each in found] for term in terms])
    labels = pd.DataFrame(list(terms), columns=names)[names[::-1]]
    table = interval_table(labels, estimates, _widened(alpha, bootstrap.pieces))
    return table.drop(columns=[".alpha", ".method"])


def _widened(alpha: float, pieces: float) -> float:
    """Return the share to leave outside, so that few pieces give the width of Student's t."""
    from scipy.special import ndtr, stdtrit

    return float(2 * ndtr(math.sqrt(pieces / (pieces - 1)) * stdtrit(pieces - 1, alpha / 2)))
