"""Metrics of predicted classes, all read from the counts of each class against the rest."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, one_of, optional, require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import warn
from recipes_py.metrics.base import MergingMetric
from recipes_py.metrics.classification.averaging import (
    NO_TRUE_ROWS,
    AveragedMetric,
    ClassificationMetric,
)
from recipes_py.metrics.classification.counts import Counts, class_tally, ratio, tally_of_tables
from recipes_py.metrics.shared.groups import Groups
from recipes_py.metrics.shared.reading import read_classes
from recipes_py.numerics.arrays import Floats, Positions, likeliest
from recipes_py.params.tunable import arg


def confusion_tables(batch: Batch, predicted: Floats | Positions) -> Floats:
    """Weights as candidates by predicted classes by true classes, from positions among them."""
    candidates, classes = len(predicted), len(batch.classes)
    hint = "Check that the truth and the estimate hold classes, and not identifiers."
    require_room(candidates * classes, classes, "The confusion matrix", hint)
    rows = np.arange(candidates)[:, None] * classes + predicted.astype(np.intp, copy=False)
    cells = (rows * classes + batch.y.astype(np.intp)).ravel()
    weights = None if batch.w is None else np.tile(batch.w, candidates)
    tables = np.bincount(cells, weights, candidates * classes**2).astype(float, copy=False)
    return tables.reshape(candidates, classes, classes)


def _tally(batch: Batch, predicted: Floats | Positions) -> Floats:
    if (classes := len(batch.classes)) ** 2 < len(batch):
        # The table has fewer cells than there are rows, and takes only one pass over them.
        return tally_of_tables(confusion_tables(batch, predicted))
    return class_tally(batch.y.astype(np.intp), predicted.astype(np.intp), batch.w, classes)


class ClassMetric(MergingMetric, ClassificationMetric):
    """A metric whose tally is a `class_tally` of candidates that share their truth."""

    takes = "class"

    @abstractmethod
    def score_counts(self, counts: Counts, apart: Floats, classes: Levels) -> Floats:
        """Return each candidate's value. `apart` is the weight at each distance from the truth."""

    def read(self, rows: Batch, truth: Name, estimate: Any) -> tuple[Batch, Floats]:
        return read_classes(rows, truth, estimate)

    def tally(self, batch: Batch, predictions: Floats) -> Floats:
        return _tally(batch, likeliest(predictions))

    def merge(self, a: Floats, b: Floats) -> Floats:
        return a + b

    def from_tally(self, tally: Floats, classes: Levels) -> Floats:
        if not (weight := tally[-1, 0].sum()):
            return np.full(tally.shape[1], np.nan)
        # Products of weights could leave the range of floats. A power of two rounds nothing.
        *counts, apart = np.ldexp(tally, -math.frexp(weight)[1])
        return self.score_counts(Counts(*counts), apart, classes)

    def score_one(self, batch: Batch, estimate: Floats) -> float:
        return float(self.from_tally(_tally(batch, estimate[None]), batch.classes)[0])

    def score_groups(self, batch: Batch, estimate: Floats, groups: Groups) -> Floats:
        if (classes := len(batch.classes)) ** 2 * groups.count > 2**24:
            return super().score_groups(batch, estimate, groups)
        cells = ((groups.codes * classes + estimate) * classes + batch.y).astype(np.intp)
        tables = Groups(cells, groups.count * classes**2).sums(batch.w)
        return self.from_tally(tally_of_tables(tables.reshape(-1, classes, classes)), batch.classes)


class Accuracy(ClassMetric):
    """The share of rows whose class is predicted rightly.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> accuracy(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.8
    """

    name = "accuracy"
    direction = "maximize"

    def score_counts(self, counts: Counts, apart: Floats, classes: Levels) -> Floats:
        return np.asarray(apart[:, 0] / apart.sum(axis=1))


@frozen(kw_only=True, repr=False)
class Kap(ClassMetric):
    """Cohen's kappa: the agreement beyond that of chance, where 0 is none and 1 is perfect.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> kap(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.615
    """

    name = "kap"
    direction = "maximize"

    weighting: str = arg(one_of("none", "linear", "quadratic"), "none")

    def score_counts(self, counts: Counts, apart: Floats, classes: Levels) -> Floats:
        power = ("none", "linear", "quadratic").index(self.weighting)
        predicted, actual = counts.predicted, counts.actual
        by_chance = _costs_below(predicted, actual, power) + _costs_below(actual, predicted, power)
        by_chance /= actual.sum(axis=1)
        if not by_chance.all():
            warn("the truth and the predictions are all one class, so the result is missing.")
        return 1 - ratio(apart[:, 1:] @ np.arange(1.0, len(classes)) ** power, by_chance)


def _costs_below(lower: Floats, upper: Floats, power: int) -> Floats:
    """Sum `lower[i] * upper[j] * (j - i) ** power` over the classes i < j, by running totals."""
    costs = lower[:, :-1].cumsum(axis=1)
    if power:
        costs = costs.cumsum(axis=1)
    if power == 2:
        costs = 2 * costs.cumsum(axis=1) - costs
    return np.asarray((costs * upper[:, 1:]).sum(axis=1))


class Mcc(ClassMetric):
    """Matthews' correlation of the predicted classes with the true ones, from -1 to 1.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> mcc(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.667
    """

    name = "mcc"
    direction = "maximize"

    def score_counts(self, counts: Counts, apart: Floats, classes: Levels) -> Floats:
        hits, alarms, misses, rest = counts
        covariance = (hits * rest - alarms * misses).sum(axis=1)
        first = ((hits + alarms) * (rest + misses)).sum(axis=1)
        second = ((hits + misses) * (rest + alarms)).sum(axis=1)
        if not (first * second).all():
            warn("the truth or the predictions are all one class, so the result is missing.")
        return ratio(covariance, np.sqrt(first * second))


class CountMetric(AveragedMetric, ClassMetric):
    direction = "maximize"
    averages = ("macro", "macro_weighted", "micro")

    @abstractmethod
    def of_counts(self, counts: Counts) -> Floats:
        """The value for each candidate and class, or NaN."""

    def score_counts(self, counts: Counts, apart: Floats, classes: Levels) -> Floats:
        estimator = self.estimator(classes)
        used = counts.true_positive + counts.false_positive + counts.false_negative > 0
        if estimator != "micro":
            values = np.where(used | (estimator == "binary"), self.of_counts(counts), np.nan)
            return self.averaged(values[:, self.judged(classes)], counts.actual, classes)
        pooled = self.of_counts(Counts(*((each * used).sum(axis=1) for each in counts)))
        if np.isnan(pooled).any():
            warn(f"undefined, because {self.why_undefined}; the result is missing.")
        return pooled


class Sens(CountMetric):
    """Sensitivity: the share of true events that are predicted as events.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> sens(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.667
    """

    name = "sens"
    why_undefined = NO_TRUE_ROWS

    def of_counts(self, counts: Counts) -> Floats:
        return counts.sensitivity


class Recall(Sens):
    """The share of true events that are predicted as events: `sens`, under its other name.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> recall(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.667
    """

    name = "recall"


class Sensitivity(Sens):
    """The share of true events that are predicted as events: `sens`, under its full name.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> sensitivity(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.667
    """

    name = "sensitivity"


class Spec(CountMetric):
    """Specificity: the share of non-events that are predicted as such.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> spec(frame, "y", ".pred_class")[".estimate"].round(3).item()
    1.0
    """

    name = "spec"
    why_undefined = "every row is truly in the class"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.specificity


class Specificity(Spec):
    """The share of non-events that are predicted as such: `spec`, under its full name.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> specificity(frame, "y", ".pred_class")[".estimate"].round(3).item()
    1.0
    """

    name = "specificity"


class Precision(CountMetric):
    """The share of predicted events that are true events.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> precision(frame, "y", ".pred_class")[".estimate"].round(3).item()
    1.0
    """

    name = "precision"
    why_undefined = "no row is predicted to be in the class"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.precision


@frozen(kw_only=True, repr=False)
class FMeas(CountMetric):
    """The harmonic mean of precision and recall, in which recall matters `beta` times as much.

    It is 0 for a class that has rows and is never predicted.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> f_meas(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.8
    """

    name = "f_meas"
    why_undefined = "no row is truly in the class, or `beta` is 0 and none is predicted to be"

    beta: float = arg(number(0), 1.0)

    def of_counts(self, counts: Counts) -> Floats:
        hits = (1 + self.beta**2) * counts.true_positive
        values = ratio(hits, hits + self.beta**2 * counts.false_negative + counts.false_positive)
        return np.where(np.isnan(counts.sensitivity), np.nan, values)


class JIndex(CountMetric):
    """Youden's J: sensitivity plus specificity, less one.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> j_index(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.667
    """

    name = "j_index"
    why_undefined = "no row is truly in the class, or every row is"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.sensitivity + counts.specificity - 1


class BalAccuracy(CountMetric):
    """The mean of sensitivity and specificity.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> bal_accuracy(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.833
    """

    name = "bal_accuracy"
    why_undefined = JIndex.why_undefined

    def of_counts(self, counts: Counts) -> Floats:
        return (counts.sensitivity + counts.specificity) / 2


class DetectionPrevalence(CountMetric):
    """The share of rows that are predicted as events.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> detection_prevalence(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.4
    """

    name = "detection_prevalence"
    why_undefined = "there are no rows"

    def of_counts(self, counts: Counts) -> Floats:
        return ratio(counts.predicted, counts.rows)


@frozen(kw_only=True, repr=False)
class PredictiveValue(CountMetric):
    why_undefined = "the truth or the predictions lack the class, or have no other"

    prevalence: float | None = arg(optional(number(0, 1)), None)

    def shares(self, counts: Counts) -> Counts:
        """The counts as shares of a population in which events are as common as `prevalence`."""
        seen = counts.actual / counts.rows
        events = seen if self.prevalence is None else self.prevalence
        found, cleared = counts.sensitivity, counts.specificity
        others = 1 - events
        return Counts(
            found * events, (1 - cleared) * others, (1 - found) * events, cleared * others
        )


class Ppv(PredictiveValue):
    """Positive predictive value: the chance that a predicted event is one.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> ppv(frame, "y", ".pred_class")[".estimate"].round(3).item()
    1.0
    """

    name = "ppv"

    def of_counts(self, counts: Counts) -> Floats:
        return self.shares(counts).precision


class Npv(PredictiveValue):
    """Negative predictive value: the chance that a predicted non-event is one.

    >>> frame = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
    >>> npv(frame, "y", ".pred_class")[".estimate"].round(3).item()
    0.667
    """

    name = "npv"

    def of_counts(self, counts: Counts) -> Floats:
        shares = self.shares(counts)
        return ratio(shares.true_negative, shares.true_negative + shares.false_negative)


accuracy, kap, mcc = Accuracy(), Kap(), Mcc()
sens, spec, precision, recall, f_meas = Sens(), Spec(), Precision(), Recall(), FMeas()
j_index, bal_accuracy, ppv, npv = JIndex(), BalAccuracy(), Ppv(), Npv()
sensitivity, specificity = Sensitivity(), Specificity()
detection_prevalence = DetectionPrevalence()
