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
from recipes_py.modes.base import Predictions
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.tailors.adjustments import Adjustment, decided


@frozen(eq=False)
class Tallies:
    """What metrics keep of some rows, for each outcome and then each metric."""

    metrics: MetricSet
    classes: Levels
    each: Sequence[Any]
    rows: Positions
    """How many rows each outcome has."""
    candidates: int
    decided: bool = False
    """Whether tailors chose the classes. Class metrics then have values in place of tallies."""

    @classmethod
    def of(
        cls,
        metrics: MetricSet,
        truth: Batch,
        predictions: Predictions,
        tailors: Sequence[Sequence[Adjustment]] = (),
    ) -> Tallies:
        """Tally rows that can be scored. Each outcome is scored on the rows that have it."""
        decided, each = any(one.decides for own in tailors for one in own), list[Any]()
        parts = predictions.parts(truth)
        for one, own in parts:
            for metric in metrics.metrics:
                with located(metric.name):
                    if decided and metric.takes == "class":
                        pairs = zip(tailors, own.values, strict=True)
                        each.append([_of_decisions(metric, one, *pair) for pair in pairs])
                    else:
                        each.append(metric.tally(one, own.values))
        rows = np.array([len(one) for one, _ in parts])
        return cls(metrics, truth.classes, each, rows, len(predictions.values), decided)

    def merge(self, other: Tallies) -> Tallies:
        triples = zip(cycle(self.metrics), self.each, other.each)
        each = [metric.merge(a, b) for metric, a, b in triples]
        return evolve(self, each=each, rows=self.rows + other.rows)

    def scores(self) -> Floats:
        """Return the scores, as candidates by outcomes by metrics."""
        columns, counts = [], self.rows.repeat(len(self.metrics.metrics)).tolist()
        for metric, tally, count in zip(cycle(self.metrics), self.each, counts):
            if not count:
                columns.append(np.full(self.candidates, np.nan))
                continue
            with located(metric.name):
                final = self.decided and metric.takes == "class"
                columns.append(tally if final else metric.from_tally(tally, self.classes))
        return np.array(columns, float).T.reshape(len(columns[0]), -1, len(self.metrics.metrics))


@frozen(eq=False)
class Scored:
    """What is kept of some candidates' predictions for some rows. It merges, and holds no rows."""

    tallies: Tallies | None
    count: int
    """How many of the outcomes' values had a prediction."""
    left_out: Positions
    """The row and the outcome of each value that is missing, or that had no prediction."""

    @classmethod
    def of(
        cls,
        metrics: MetricSet | None,
        truth: Batch,
        predictions: Predictions,
        rows: Positions,
        tailors: Sequence[Sequence[Adjustment]] = (),
    ) -> Scored:
        """Score the predictions for some `rows`, or without `metrics` only count them."""
        cells, left_out = predictions.scorable(truth), np.empty((0, 2), dtype=np.intp)
        if (count := int(np.count_nonzero(cells))) < cells.size:
            left_out, usable = np.argwhere(~cells), np.flatnonzero(cells.any(axis=1))
            left_out[:, 0] = rows[left_out[:, 0]]
            truth, predictions = truth.take(usable), predictions.take(usable)
        tallies = Tallies.of(metrics, truth, predictions, tailors) if metrics and count else None
        return cls(tallies, count, left_out)

    def merge(self, other: Scored) -> Scored:
        both = self.tallies and other.tallies and self.tallies.merge(other.tallies)
        left_out = np.concatenate([self.left_out, other.left_out])
        return Scored(both or self.tallies or other.tallies, self.count + other.count, left_out)

    def rows_among(self, truth: Batch) -> Mask:
        """Mark the rows that were scored for some outcome."""
        return np.bincount(self.left_out[:, 0], minlength=len(truth)) < (len(truth.outcomes) or 1)


def _of_decisions(
    metric: Metric, truth: Batch, tailor: Sequence[Adjustment], chances: Floats
) -> float:
    codes = decided(tailor, chances, truth.classes[:2])
    if not len(sure := np.flatnonzero(codes >= 0)):
        return np.nan
    return float(metric.score(truth.take(sure), np.eye(len(truth.classes))[None, codes[sure]])[0])
