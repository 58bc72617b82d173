"""The end of the path to a score: metrics of many candidates' predictions."""

from __future__ import annotations

import numpy as np

from recipes_py.columns.batch import Batch
from recipes_py.errors import located
from recipes_py.metrics.base import MetricSet
from recipes_py.numerics.arrays import Floats, Mask, row_chunks


def scored_rows(truth: Batch, predictions: Floats) -> Mask:
    """The rows that have every outcome, and one candidate's predictions."""
    known = np.isfinite(truth.y.reshape(len(truth), -1 if len(truth) else 1)).all(axis=1)
    return np.asarray(known & ~np.isnan(predictions[(slice(None), 0)[: predictions.ndim]]))


def scores_of(metrics: MetricSet, truth: Batch, predictions: Floats) -> Floats:
    """Candidates by outcomes by metrics, from complete rows."""
    scores = np.empty((len(predictions), len(truth.outcomes), len(metrics.metrics)))
    if spare := truth.classes and len(truth.classes) - predictions.shape[2]:
        predictions = np.pad(predictions, [(0, 0), (0, 0), (0, spare)])
    for at in range(len(truth.outcomes)):
        one = truth.for_outcome(at)
        values = predictions[:, :, at] if len(truth.outcomes) > 1 else predictions
        for chunk in row_chunks(len(values), values[0].size, least=1):
            for column, metric in enumerate(metrics):
                with located(metric.name):
                    scores[chunk, at, column] = metric.score(one, values[chunk])
    return scores
