"""The end of the path to a score: metrics of many candidates' predictions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import Levels
from recipes_py.errors import located
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.tailors.adjustments import Adjustment, decided


def scored_rows(truth: Batch, predictions: Floats) -> Mask:
    """The rows that have every outcome, and one candidate's predictions."""
    known = np.isfinite(truth.y.reshape(len(truth), -1 if len(truth) else 1)).all(axis=1)
    return np.asarray(known & ~np.isnan(predictions[(slice(None), 0)[: predictions.ndim]]))


@frozen(eq=False)
class Tallies:
    """What metrics keep of some rows, for each outcome and then each metric."""

    metrics: MetricSet
    classes: Levels
    each: Sequence[Any]
    decided: bool = False
    """Whether tailors chose the classes. Class metrics then have values in place of tallies."""

    @classmethod
    def of(
        cls,
        metrics: MetricSet,
        truth: Batch,
        predictions: Floats,
        tailors: Sequence[Sequence[Adjustment]] = (),
    ) -> Tallies:
        """Of complete rows."""
        if spare := truth.classes and len(truth.classes) - predictions.shape[2]:
            predictions = np.pad(predictions, [(0, 0), (0, 0), (0, spare)])
        decided, each = any(one.decides for own in tailors for one in own), list[Any]()
        for at in range(len(truth.outcomes)):
            one = truth.for_outcome(at)
            values = predictions[:, :, at] if len(truth.outcomes) > 1 else predictions
            for metric in metrics.metrics:
                with located(metric.name):
                    if decided and metric.takes == "class":
                        pairs = zip(tailors, values, strict=True)
                        each.append([_of_decisions(metric, one, *pair) for pair in pairs])
                    else:
                        each.append(metric.tally(one, values))
        return cls(metrics, truth.classes, each, decided)

    def merge(self, other: Tallies) -> Tallies:
        triples = zip(cycle(self.metrics), self.each, other.each)
        return evolve(self, each=[metric.merge(a, b) for metric, a, b in triples])

    def scores(self) -> Floats:
        """Candidates by outcomes by metrics."""
        columns = []
        for metric, tally in zip(cycle(self.metrics), self.each):
            with located(metric.name):
                final = self.decided and metric.takes == "class"
                columns.append(tally if final else metric.from_tally(tally, self.classes))
        return np.array(columns, float).T.reshape(len(columns[0]), -1, len(self.metrics.metrics))


def _of_decisions(
    metric: Metric, truth: Batch, tailor: Sequence[Adjustment], chances: Floats
) -> float:
    codes = decided(tailor, chances, truth.classes[:2])
    if not len(sure := np.flatnonzero(codes >= 0)):
        return np.nan
    return float(metric.score(truth.take(sure), np.eye(len(truth.classes))[None, codes[sure]])[0])
