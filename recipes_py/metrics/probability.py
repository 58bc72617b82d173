"""Metrics of predicted probabilities."""

from __future__ import annotations

from abc import abstractmethod
from itertools import permutations
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import InputError, listed, warn
from recipes_py.metrics.averaging import AveragedMetric, ClassificationMetric
from recipes_py.metrics.reading import read_probabilities
from recipes_py.numerics.arrays import EPS, Floats, Mask
from recipes_py.params.tunable import arg

# Probabilities that were held as float32 can stray this far outside 0 to 1.
_ROUNDING = 1e-6


class ProbMetric(ClassificationMetric):
    takes = "prob"

    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        return read_probabilities(data, truth, estimate, self.event_level)


class CurveArea(AveragedMetric, ProbMetric):
    """A metric of how the rows are ranked, so that any scores will do for probabilities."""

    direction = "maximize"
    averages: ClassVar[tuple[str, ...]] = ("macro", "macro_weighted")
    why_undefined = "no row is truly in the class"

    @abstractmethod
    def areas(self, is_event: Mask, scores: Floats) -> Floats:
        """The area for each candidate's row of scores, or NaN. There is at least one event."""

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        sizes = np.bincount(batch.y.astype(np.intp), minlength=len(batch.classes))
        missing = np.full(len(predictions), np.nan)
        columns = [
            self.areas(batch.y == at, predictions[:, :, at]) if sizes[at] else missing
            for at in self.judged(batch.classes)
        ]
        return self.averaged(np.column_stack(columns), sizes.astype(float), batch.classes)


class RocAuc(CurveArea):
    """The area under the ROC curve: the chance that an event is ranked above a non-event.

    `estimate` is a name, a list or a selector. Columns called `.pred_<level>` are matched to the
    classes by name, and with two classes one is enough. Any other single column is the event's:
    1 or True, or else the truth's first level, unless `event_level` says "first" or "second".
    Several other columns are in the order of the classes, unless they bear the classes' names.

    For over two classes `estimator` is "hand_till" (the default), the mean over pairs of classes;
    or "macro" or "macro_weighted", which set each class against the rest.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> roc_auc(frame, truth="y", estimate=".pred_a")
       .metric .estimator  .estimate
    0  roc_auc     binary       0.75
    """

    name = "roc_auc"
    averages = ("hand_till", "macro", "macro_weighted")
    why_undefined = "no row is truly in the class, or every row is"

    def areas(self, is_event: Mask, scores: Floats) -> Floats:
        # Mann and Whitney's statistic, which ranks all the candidates in one call.
        from scipy.stats import rankdata

        events = int(is_event.sum())
        if events == len(is_event):
            return np.full(len(scores), np.nan)
        wins = rankdata(scores, axis=1)[:, is_event].sum(axis=1) - events * (events + 1) / 2
        return np.asarray(wins / (events * (len(is_event) - events)))

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        if self.estimator(batch.classes) != "hand_till":
            return super().score(batch, predictions)
        rows = {int(at): np.flatnonzero(batch.y == at) for at in np.unique(batch.y)}
        if len(rows) < 2:
            warn("the truth has only one class, so the result is missing.")
            return np.full(len(predictions), np.nan)
        if absent := [each for at, each in enumerate(batch.classes) if at not in rows]:
            warn(
                f"no row is truly in {listed(absent)}; the average is over the other classes.",
                topic="a class has no rows",
            )
        total = np.zeros(len(predictions))
        for event, other in permutations(rows, 2):
            both = np.concatenate([rows[event], rows[other]])
            total += self.areas(batch.y[both] == event, predictions[:, both, event])
        return total / (len(rows) * (len(rows) - 1))


class PrAuc(CurveArea):
    """The area under the precision-recall curve, by the trapezoid rule.

    It takes its columns and `event_level` as `roc_auc` does. For over two classes `estimator` is
    "macro" (the default) or "macro_weighted".
    """

    name = "pr_auc"

    def areas(self, is_event: Mask, scores: Floats) -> Floats:
        from sklearn.metrics import auc, precision_recall_curve

        curves = (precision_recall_curve(is_event, each) for each in scores)
        return np.array([auc(recall, precision) for precision, recall, _ in curves])


class AveragePrecision(CurveArea):
    """The mean of the precisions at which the events are found. Arguments as for `pr_auc`."""

    name = "average_precision"

    def areas(self, is_event: Mask, scores: Floats) -> Floats:
        from sklearn.metrics import average_precision_score

        return np.array([average_precision_score(is_event, each) for each in scores])


class ProbLoss(ProbMetric):
    """A metric of the probabilities themselves, which other scores would make meaningless."""

    direction = "minimize"

    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        observed, values, classes = super().read(data, truth, estimate)
        if (np.abs(values - 0.5) > 0.5 + _ROUNDING).any():
            raise InputError(
                "`estimate` has values outside 0 to 1. It needs probabilities, not percentages "
                "or scores."
            )
        return observed, values, classes


@frozen(kw_only=True, repr=False)
class MnLogLoss(ProbLoss):
    """The mean of minus the log of the true class's probability; with `sum=True`, the total.

    It takes its columns as `roc_auc` does. A probability of 0 counts as 2.2e-16.
    """

    name = "mn_log_loss"

    sum: bool = arg(flag, False)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        given = predictions[:, np.arange(len(batch.y)), batch.y.astype(np.intp)]
        total = -np.log(np.clip(given, EPS, 1 - EPS)).sum(axis=1)
        return np.asarray(total if self.sum else total / len(batch.y))


class BrierClass(ProbLoss):
    """The Brier score, from 0 to 1: half the squared distance of the probabilities from the truth.

    It takes its columns as `roc_auc` does.
    """

    name = "brier_class"

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        errors = predictions - (batch.y[:, None] == np.arange(len(batch.classes)))
        return np.asarray(np.einsum("cij,cij->c", errors, errors) / (2 * len(batch.y)))


roc_auc, pr_auc, average_precision = RocAuc(), PrAuc(), AveragePrecision()
mn_log_loss, brier_class = MnLogLoss(), BrierClass()
