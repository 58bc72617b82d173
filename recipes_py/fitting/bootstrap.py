"""Bootstrap intervals for a workflow's coefficients on the original columns."""

from __future__ import annotations

import math
from itertools import islice

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.columns.relations import series_numbers
from recipes_py.columns.schema import DATED, NUMERIC
from recipes_py.errors import FitError, InputError, collecting, counted, warn
from recipes_py.fitting.bootstrap_moments import SampleMoments
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.fitting.pipeline import Pipeline, fit_pipeline
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Mask
from recipes_py.progress import progress
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.blocks import Bootstrap
from recipes_py.resampling.intervals import interval_table
from recipes_py.rng import Stream
from recipes_py.steps.core.training import Training


def coefficient_intervals(
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    start: Training,
    times: int,
    alpha: float,
    stream: Stream,
) -> pd.DataFrame:
    """Fit the whole workflow to each bootstrap sample, and return each coefficient's interval."""
    # Every sample has the levels of all the rows, so that a dummy's term means the same in each.
    start = recipe_spec.with_history(start).observed()
    whole = fit_pipeline(recipe_spec, model, start)
    terms, bootstrap = dict.fromkeys(_coefficients(whole)), _bootstrap_of(whole, start.batch)
    references = _reference_rows(whole, start, [str(term[-1]) for term in terms])
    found, errors = [], []

    # New counts for frequency weights change the weights, and not how often each row is drawn.
    moments = None if bootstrap.counted else SampleMoments.of(recipe_spec, model, start)
    outcomes = [(name,) for name in whole.outcomes.names] if len(next(iter(terms))) > 1 else [()]

    def fitted(sample: Batch) -> dict[tuple[object, ...], float]:
        if not (quick := moments and moments.coefficients(sample)):
            return _coefficients(fit_pipeline(recipe_spec, model, evolve(start, batch=sample)))
        pairs = zip(outcomes, quick, strict=True)
        return {
            (*key, term): value for key, each in pairs for term, value in each.by_term().items()
        }

    def comparable(sample: Batch) -> bool:
        counted_ids = sample.ids if sample.w is None else sample.ids[sample.w > 0]
        return all(rows[counted_ids].any() for rows in references)

    # The fit to all the rows has given the warnings that are about the data.
    with collecting(foreign=True), progress(times, False, unit="fit") as tick:
        for sample in islice(filter(comparable, bootstrap.samples(20 * times, stream)), times):
            try:
                found.append(fitted(sample))
            except (FitError, InputError) as error:
                errors.append(error)
            tick(1)
    if 2 * len(found) < times:
        raise InputError(
            f"Most bootstrap samples could not be fitted: {errors[0]}"
            if errors
            else "Nearly every sample lacks the reference level of some column. Make common "
            "levels the references with step_relevel(), or pool rare ones with step_other()."
        )
    if errors:
        warn(f"{counted(len(errors), 'bootstrap sample')} could not be fitted: {errors[0]}")
    for each in found:
        terms |= dict.fromkeys(each)
    names = [".outcome", "term"][-len(next(iter(terms))) :]
    estimates = np.array([[each.get(term, 0.0) for each in found] for term in terms])
    labels = pd.DataFrame(list(terms), columns=names)[names[::-1]]
    table = interval_table(labels, estimates, _widened(alpha, bootstrap.pieces))
    return table.drop(columns=[".alpha", ".method"])


def _coefficients(fit: Pipeline) -> dict[tuple[object, ...], float]:
    table = FittedWorkflow(fit).original_coefficients()
    keys = zip(*(table[name] for name in (".outcome", "term") if name in table), strict=True)
    return dict(zip(keys, table["estimate"].tolist(), strict=True))


def _bootstrap_of(fit: Pipeline, rows: Batch) -> Bootstrap:
    """Choose what to resample.

    A panel's series are drawn if they outnumber its blocks of time and are not predictors.
    """
    by = next((step.by for step in fit.recipe.series_steps if step.by), ())
    inputs = fit.recipe.inputs
    if rows.relations.keys or not by or not set(by) <= set(inputs.names) - set(inputs.predictors):
        return Bootstrap.of(rows)
    series = series_numbers(rows.columns(by))
    if series.max() + 1 > max(math.sqrt(len(np.unique(rows.units))), 2):
        rows = evolve(rows, relations=evolve(rows.relations, keys=(pd.Series(series),)))
    return Bootstrap.of(rows)


def _reference_rows(fit: Pipeline, start: Training, terms: list[str]) -> list[Mask]:
    """Mark the rows of each reference level, without which the other levels' terms change."""
    references, found = dict[Name, Levels](), []
    for step in fit.recipe.steps:
        contrasts = step.fitted.contrasts_by_column if step.fitted else {}
        references |= {name: each.levels[:1] for name, each in contrasts.items()}
    for name in start.schema.not_of_type(fit.recipe.required, NUMERIC | DATED):
        if any(term.startswith(str(name)) and term != str(name) for term in terms):
            level = references.get(name) or start.known_levels.of(name, many=True)[:1]
            found.append(level_codes(start.known_levels.column(name), level) == 0)
    return [rows for rows in found if rows[start.batch.ids].any()]


def _widened(alpha: float, pieces: float) -> float:
    """Return a smaller `alpha` for few independent pieces, to match the width of Student's t."""
    from scipy.special import ndtr, stdtrit

    return float(2 * ndtr(math.sqrt(pieces / (pieces - 1)) * stdtrit(pieces - 1, alpha / 2)))
