"""Metrics of predicted probabilities."""

from __future__ import annotations

from abc import abstractmethod
from itertools import permutations
from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from recipes_py.arguments import flag
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import listed, warn
from recipes_py.metrics.base import MeanLoss
from recipes_py.metrics.classification.averaging import (
    NO_TRUE_ROWS,
    AveragedMetric,
    ClassificationMetric,
)
from recipes_py.metrics.shared.reading import read_probabilities, require_probabilities
from recipes_py.metrics.shared.tallies import Totals, weighty_rows
from recipes_py.numerics.arrays import EPS, Floats, Mask, Positions
from recipes_py.params.tunable import arg


class CurveArea(AveragedMetric):
    """A metric of how the rows are ranked, so that any scores will do for probabilities."""

    takes = "prob"
    direction = "maximize"
    averages: ClassVar[tuple[str, ...]] = ("macro", "macro_weighted")
    why_undefined = NO_TRUE_ROWS

    @abstractmethod
    def areas(self, is_event: Mask, scores: Floats, weights: Floats | None) -> Floats:
        """The area for each candidate's row of scores, or NaN. There is at least one event."""

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        return read_probabilities(rows, truth, estimate, self.event_level, ranks=True)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        batch, predictions = weighty_rows(batch, predictions)
        sizes = np.bincount(batch.y.astype(np.intp), batch.w, len(batch.classes))
        missing = np.full(len(predictions), np.nan)
        columns = [
            self.areas(batch.y == at, predictions[:, :, at], batch.w) if sizes[at] else missing
            for at in self.judged(batch.classes)
        ]
        return self.averaged(np.column_stack(columns), sizes.astype(float), batch.classes)


class RocAuc(CurveArea):
    """The area under the ROC curve: the chance that an event is ranked above a non-event.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> roc_auc(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.75
    """

    name = "roc_auc"
    averages: ClassVar[tuple[str, ...]] = ("hand_till", "macro", "macro_weighted")
    why_undefined = "no row is truly in the class, or every row is"

    def areas(self, is_event: Mask, scores: Floats, weights: Floats | None) -> Floats:
        events, others = np.flatnonzero(is_event), np.flatnonzero(~is_event)
        if not len(others):
            return np.full(len(scores), np.nan)
        return _share_in_order(scores, events, others, weights)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        if self.estimator(batch.classes) != "hand_till":
            return super().score(batch, predictions)
        batch, predictions = weighty_rows(batch, predictions)
        rows = {int(at): np.flatnonzero(batch.y == at) for at in np.unique(batch.y)}
        if len(rows) < 2:
            warn("the truth has only one class, so the result is missing.")
            return np.full(len(predictions), np.nan)
        if absent := [each for at, each in enumerate(batch.classes) if at not in rows]:
            warn(
                f"no row is truly in {listed(absent)}; the average is over the other classes.",
                kind="a class has no rows",
            )
        total = np.zeros(len(predictions))
        for event, other in permutations(rows, 2):
            total += _share_in_order(predictions[:, :, event], rows[event], rows[other], batch.w)
        return total / (len(rows) * (len(rows) - 1))


class RocAunu(RocAuc):
    """The mean of each class's ROC area against the rest, in which all classes count alike.

    >>> frame = pd.DataFrame({"y": list("aabc"), "a": [0.5, 0.2, 0.3, 0.1]})
    >>> frame = frame.assign(b=[0.3, 0.4, 0.6, 0.2], c=[0.2, 0.4, 0.1, 0.7])
    >>> roc_aunu(frame, "y", ["a", "b", "c"])[".estimate"].round(3).item()
    0.917
    """

    name = "roc_aunu"
    averages = ("macro",)


class RocAunp(RocAuc):
    """The mean of each class's ROC area against the rest, in which a class counts by its rows.

    >>> frame = pd.DataFrame({"y": list("aabc"), "a": [0.5, 0.2, 0.3, 0.1]})
    >>> frame = frame.assign(b=[0.3, 0.4, 0.6, 0.2], c=[0.2, 0.4, 0.1, 0.7])
    >>> roc_aunp(frame, "y", ["a", "b", "c"])[".estimate"].round(3).item()
    0.875
    """

    name = "roc_aunp"
    averages = ("macro_weighted",)


class GainCapture(RocAuc):
    """The area between the gain curve and the diagonal, as a share of a perfect ranking's.

    It is also called the accuracy ratio or the Gini coefficient, and is twice the ROC area less 1.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> gain_capture(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.5
    """

    name = "gain_capture"
    averages = CurveArea.averages

    def areas(self, is_event: Mask, scores: Floats, weights: Floats | None) -> Floats:
        return 2 * super().areas(is_event, scores, weights) - 1


class PrAuc(CurveArea):
    """The area under the precision-recall curve, by the trapezoid rule.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> pr_auc(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.792
    """

    name = "pr_auc"

    def areas(self, is_event: Mask, scores: Floats, weights: Floats | None) -> Floats:
        from sklearn.metrics import auc, precision_recall_curve

        curves = (precision_recall_curve(is_event, each, sample_weight=weights) for each in scores)
        return np.array([auc(recall, precision) for precision, recall, _ in curves])


class AveragePrecision(CurveArea):
    """The mean of the precisions at which the events are found.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> average_precision(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.833
    """

    name = "average_precision"

    def areas(self, is_event: Mask, scores: Floats, weights: Floats | None) -> Floats:
        from sklearn.metrics import average_precision_score

        return np.array(
            [average_precision_score(is_event, each, sample_weight=weights) for each in scores]
        )


class ProbLoss(MeanLoss, ClassificationMetric):
    """A metric of the probabilities themselves, which other scores would make meaningless."""

    takes = "prob"
    direction = "minimize"

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        batch, values = read_probabilities(rows, truth, estimate, self.event_level)
        require_probabilities(values)
        return batch, values


@frozen(kw_only=True, repr=False)
class MnLogLoss(ProbLoss):
    """The mean of minus the log of the true class's probability.

    A probability of 0 counts as 2.2e-16.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> mn_log_loss(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.511
    """

    name = "mn_log_loss"

    sum: bool = arg(flag, False)

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        given = predictions[:, np.arange(len(truth)), truth.astype(np.intp)]
        return np.asarray(-np.log(np.clip(given, EPS, 1 - EPS)))

    def from_tally(self, tally: Totals, classes: Levels) -> Floats:
        return tally.sums if self.sum else tally.means


class BrierClass(ProbLoss):
    """The Brier score, from 0 to 1: half the squared distance of the probabilities from the truth.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> brier_class(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.185
    """

    name = "brier_class"

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        errors = predictions - (truth[:, None] == np.arange(predictions.shape[2]))
        return np.asarray(np.einsum("ijk,ijk->ij", errors, errors) / 2)


def _share_in_order(
    scores: Floats, events: Positions, others: Positions, weights: Floats | None
) -> Floats:
    """Of the pairs of an event and another row, the share with the event above. A tie is half."""
    shares = np.empty(len(scores))
    for at, each in enumerate(scores):
        # Both sides are sorted, since a search for rising values stays in the cache.
        if weights is None:
            high, low = np.sort(each[events]), np.sort(each[others])
            twice = (low.searchsorted(high) + low.searchsorted(high, "right")).sum(dtype=float)
            shares[at] = twice / (2 * len(high) * len(low))
        else:
            upper, lower = (rows[each[rows].argsort()] for rows in (events, others))
            high, low, below = each[upper], each[lower], np.append(0, weights[lower].cumsum())
            beaten = below[low.searchsorted(high)] + below[low.searchsorted(high, "right")]
            shares[at] = np.average(beaten / (2 * below[-1]), weights=weights[upper])
    return shares


roc_auc, pr_auc, average_precision = RocAuc(), PrAuc(), AveragePrecision()
roc_aunu, roc_aunp, gain_capture = RocAunu(), RocAunp(), GainCapture()
mn_log_loss, brier_class = MnLogLoss(), BrierClass()
