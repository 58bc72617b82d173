"""How much a model leans on each column, measured by shuffling it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from recipes_py.arguments import instance, whole
from recipes_py.columns.frames import Names, snapshot
from recipes_py.errors import ArgumentError, InputError, collecting
from recipes_py.metrics.base import Metric
from recipes_py.metrics.numeric import rmse
from recipes_py.metrics.probability import brier_class
from recipes_py.models.design import outcome_values
from recipes_py.models.model_fit import ModelFit
from recipes_py.numerics.arrays import Floats, missing_rows
from recipes_py.stream import stream_for


def permutation_importance(
    model: ModelFit,
    predict: Callable[[pd.DataFrame], Floats],
    frame: pd.DataFrame,
    truth: pd.Series[float],
    columns: Names,
    metric: Metric | None,
    nsim: int,
    seed: int | None,
) -> Floats:
    """For each column, how much worse the metric gets when its values are shuffled."""
    usual = rmse if model.mode == "regression" else brier_class
    metric = instance(Metric, "a metric such as rmse")("metric", metric or usual)
    if metric.mode != model.mode:
        raise ArgumentError(f"{metric.name} cannot score a {model.mode} model.")
    nsim, stream = whole(1)("nsim", nsim), stream_for(seed)
    observed = outcome_values(truth, model.classes)

    def loss(rows: pd.DataFrame) -> float:
        predictions, usable = predict(rows), np.isfinite(observed)
        usable[missing_rows(predictions)] = False
        if not usable.any():
            raise InputError("no row has both an outcome and a prediction.")
        score = metric.score(observed[usable], predictions[None, usable], model.classes)
        return float(metric.as_loss(score)[0])

    intact, rises = loss(frame), np.zeros(len(columns))
    for _ in range(nsim):
        order = stream.sample(len(frame))
        for at, name in enumerate(columns):
            shuffled = snapshot(frame)
            shuffled[name] = frame[name].array.take(order)
            with collecting():
                rises[at] += (loss(shuffled) - intact) / nsim
    return rises
