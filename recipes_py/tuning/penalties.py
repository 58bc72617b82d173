"""The range of a model's penalty, taken from the data. What a penalty does depends on the units."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from attrs import evolve

from recipes_py.columns.batch import Batch
from recipes_py.errors import FitError, InputError, collecting
from recipes_py.fitting.pipeline import model_inputs
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params.parameter import ParameterSet
from recipes_py.params.tunable import Tune, argument_values
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.splits import Resamples, source_of
from recipes_py.rng import seeded

LEAST_SHARE = 1e-5
"""The smallest penalty, as a share of the one at which the lasso keeps no predictor."""
MOST_CELLS, FEWEST_ROWS = 2**20, 5000
"""A larger frame is sampled, since the range need only be about right."""


def with_penalty_range(
    recipe_spec: RecipeSpec, model: ResolvedModel, parameters: ParameterSet, resamples: Resamples
) -> ParameterSet:
    """Replace the default range of the model's penalty with one that suits the rows."""
    own = {s.argument: s for s in parameters.slots if s.source == "model_spec"}
    slot = own.get("penalty")
    if slot is None or slot.parameter.origin != "default" or not slot.parameter.log_base:
        return parameters
    arguments = argument_values(model.engine)
    if isinstance(mixture := arguments.get("mixture"), Tune):
        mixture = min(own["mixture"].parameter.regular(2))
    ends = np.zeros(2)
    # If the recipe cannot be prepped, the folds will say why.
    with collecting(), suppress(FitError, InputError), seeded(0), np.errstate(all="ignore"):
        batch = _model_rows(recipe_spec, model, parameters, resamples)
        ends = _ends(batch, mixture, standardize=arguments.get("standardize", False))
    if not (np.isfinite(ends) & (ends > 0)).all():
        return parameters
    low, high = (np.ceil(100 * np.log10(ends)) / 100).tolist()
    return parameters.update(**{slot.id: evolve(slot.parameter, range=(low, high), origin="data")})


def _model_rows(
    recipe_spec: RecipeSpec, model: ResolvedModel, parameters: ParameterSet, resamples: Resamples
) -> Batch:
    """Prep the recipe once, with any tuned steps at their most complex."""
    values = {}
    for id in recipe_spec.parameters:
        ends = parameters[id].regular(2)
        values[id] = ends[0 if parameters[id].simpler == "high" else -1]
    recipe_spec = recipe_spec.finalized(values)
    start = recipe_spec.start_sample(source_of(resamples).in_memory)
    size = max(MOST_CELLS // len(start.schema.names), FEWEST_ROWS)
    if len(start.batch) > size:
        rows = np.sort(np.random.default_rng(0).choice(len(start.batch), size, replace=False))
        start = recipe_spec.with_history(start).part(rows, others_are_later=True)
    return model_inputs(recipe_spec, model, recipe_spec.prep(start)[1])[0]


def _ends(batch: Batch, mixture: float | None, *, standardize: bool) -> Floats:
    """Find penalties that leave almost all of the fit, and almost none of it.

    Slopes stay at zero while the lasso's penalty exceeds their columns' covariances with the
    outcome. An engine without a `mixture` adds its squared weights to a loss summed over the rows.
    """
    y = batch.y.reshape(len(batch), -1)
    y = 1.0 * (y == np.arange(len(batch.classes))) if batch.classes else y
    columns, weights = Summary.of_rows(batch.matrix, batch.counts), batch.counts
    if not (varying := ~columns.constant).any():
        return np.zeros(2)
    y = y - np.average(y, axis=0, weights=weights)
    y = y if weights is None else y * weights[:, None]
    products = (y.T @ (batch.matrix - columns.mean)).T
    spreads = np.sqrt(columns.squares[varying] / columns.rows)
    pulls = np.abs(products[varying]) / spreads[:, None] / columns.rows
    units = np.ones(len(spreads)) if standardize else spreads
    if not mixture:
        # A penalty on squares goes by the square of a column's unit.
        units = units**2
    high = (pulls * units[:, None]).max()
    strongest = pulls.max(axis=0)
    low = LEAST_SHARE * strongest[strongest > 0].min(initial=np.inf) * units.min()
    if mixture is None:
        return np.array([min(low * columns.rows, 1e-4), 10 * high * columns.rows])
    # Ridge shrinks a direction by its variance, which among collinear columns is far smaller.
    return np.array([low * max(mixture, 1e-2) ** 2, high / max(mixture, 1e-3)])
