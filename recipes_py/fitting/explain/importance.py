"""How much a model leans on each column, measured by shuffling it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.arguments import instance, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import Names, require_columns, snapshot
from recipes_py.errors import ArgumentError, InputError, collecting
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.fitting.scoring import Tallies
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.numerics.arrays import Floats
from recipes_py.rng import stream_for


def permutation_importance(
    pipeline: Pipeline,
    data: pd.DataFrame | None,
    metric: Metric | None,
    nsim: int,
    seed: int | None,
) -> tuple[Names, Floats]:
    """For each column, how much worse the metric gets when its values are shuffled.

    Without `data` the columns are those of the baked training rows. Several outcomes are averaged.
    """
    recipe, model = pipeline.recipe, pipeline.model
    if (usual := model.mode.importance_metric) is None:
        raise ArgumentError(f"{model.model} has no outcome, so no column is more important.")
    chosen = instance(Metric, "a metric such as rmse")("metric", metric or usual)
    if chosen.mode != model.mode.name:
        raise ArgumentError(f"{chosen.name} cannot score a {model.mode.name} model.")
    nsim, stream = whole(1)("nsim", nsim), stream_for(seed)
    if data is None:
        rows, columns = recipe.training, model.inputs
        pipeline = evolve(pipeline, recipe=evolve(recipe, steps=()))
    else:
        data = without_empty_rows(data)
        require_columns(data, recipe.inputs.outcomes, "`data`")
        rows, columns = recipe.new_rows(data, recipe.inputs.names, "`data`"), recipe.required
        if recipe.case_weights is not None and recipe.case_weights.name in data.columns:
            rows = evolve(rows, weights=recipe.case_weights.read(data))
    # Shuffling the names of the series would only scramble the lags.
    by = {name for step in pipeline.recipe.series_steps for name in step.by}
    columns = tuple([name for name in columns if name not in by])
    # Repeated rows are shuffled one by one.
    rows = Batch.of(rows.repeated().frame)
    truth = pipeline.outcomes.truth(rows)

    def loss(frame: pd.DataFrame) -> float:
        predictions = pipeline.assess(rows.with_frame(frame))
        if not len(usable := np.flatnonzero(predictions.scorable(truth).any(axis=1))):
            raise InputError("no row has both an outcome and a prediction.")
        scores = Tallies.of(
            MetricSet((chosen,)),
            truth.take(usable),
            predictions.take(usable),
            [pipeline.adjustments],
        ).scores()
        return float(chosen.as_loss(scores).mean())

    intact, rises = loss(rows.frame), np.zeros(len(columns))
    for _ in range(nsim):
        order = stream.sample(len(rows))
        for at, name in enumerate(columns):
            shuffled = snapshot(rows.frame)
            shuffled[name] = rows.frame[name].array.take(order)
            with collecting():
                rises[at] += (loss(shuffled) - intact) / nsim
    return columns, rises
