"""The end of the path to a score: metrics of many candidates' predictions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recipes_py.columns.batch import Batch
from recipes_py.errors import located
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.tailors.adjustments import Adjustment, decided


def scored_rows(truth: Batch, predictions: Floats) -> Mask:
    """The rows that have every outcome, and one candidate's predictions."""
    known = np.isfinite(truth.y.reshape(len(truth), -1 if len(truth) else 1)).all(axis=1)
    return np.asarray(known & ~np.isnan(predictions[(slice(None), 0)[: predictions.ndim]]))


def scores_of(
    metrics: MetricSet,
    truth: Batch,
    predictions: Floats,
    tailors: Sequence[Sequence[Adjustment]] = (),
) -> Floats:
    """Candidates by outcomes by metrics, from complete rows. `tailors` may choose their classes."""
    scores = np.empty((len(predictions), len(truth.outcomes), len(metrics.metrics)))
    if spare := truth.classes and len(truth.classes) - predictions.shape[2]:
        predictions = np.pad(predictions, [(0, 0), (0, 0), (0, spare)])
    decided = any(each.decides for own in tailors for each in own)
    for at in range(len(truth.outcomes)):
        one = truth.for_outcome(at)
        values = predictions[:, :, at] if len(truth.outcomes) > 1 else predictions
        for column, metric in enumerate(metrics):
            with located(metric.name):
                if decided and metric.takes == "class":
                    pairs = zip(tailors, values, strict=True)
                    scores[:, at, column] = [_of_decisions(metric, one, *pair) for pair in pairs]
                else:
                    scores[:, at, column] = metric.score(one, values)
    return scores


def _of_decisions(
    metric: Metric, truth: Batch, tailor: Sequence[Adjustment], chances: Floats
) -> float:
    codes = decided(tailor, chances, truth.classes[:2])
    if not len(sure := np.flatnonzero(codes >= 0)):
        return np.nan
    return float(metric.score(truth.take(sure), np.eye(len(truth.classes))[None, codes[sure]])[0])
