"""Metrics of predicted classes, all read from one stack of confusion matrices.

Those that judge one class against the rest have two options.

- `event_level`, "first" or "second", says which of two classes is the event. By default it is 1
  or True where there is such a class, and otherwise the first level of the truth.
- `estimator` is "binary" for two classes and "macro" for more: the mean over the classes.
  "macro_weighted" weights each class by its rows, and "micro" pools the classes' counts.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, one_of, optional, require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels
from recipes_py.errors import warn
from recipes_py.metrics.averaging import AveragedMetric, ClassificationMetric
from recipes_py.metrics.reading import read_classes
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.params.tunable import arg


def confusion_tables(truth: Floats, predicted: Floats | Positions, classes: int) -> Positions:
    """Counts as candidates by predicted classes by true classes, from positions among them."""
    candidates = len(predicted)
    hint = "Check that the truth and the estimate hold classes, and not identifiers."
    require_room(candidates * classes, classes, "The confusion matrix", hint)
    rows = np.arange(candidates)[:, None] * classes + predicted.astype(np.intp)
    cells = (rows * classes + truth.astype(np.intp)).ravel()
    counts = np.bincount(cells, minlength=candidates * classes**2)
    return counts.reshape(candidates, classes, classes)


class ClassMetric(ClassificationMetric):
    takes = "class"

    @abstractmethod
    def score_tables(self, tables: Positions, classes: Levels) -> Floats:
        """A value for each of a stack of confusion matrices, which share their truth."""

    def read(self, data: pd.DataFrame, truth: Name, estimate: Any) -> tuple[Floats, Floats, Levels]:
        return read_classes(data, truth, estimate)

    def score(self, batch: Batch, predictions: Floats) -> Floats:
        predicted, size = predictions.argmax(axis=2), len(batch.classes)
        chunks = row_chunks(len(predicted), size**2, least=1)
        stacks = (confusion_tables(batch.y, predicted[chunk], size) for chunk in chunks)
        return np.concatenate([self.score_tables(tables, batch.classes) for tables in stacks])

    def score_one(self, truth: Floats, estimate: Floats, classes: Levels) -> float:
        tables = confusion_tables(truth, estimate[None], len(classes))
        return float(self.score_tables(tables, classes)[0])


class Accuracy(ClassMetric):
    """The share of rows whose class is predicted rightly.

    >>> frame = pd.DataFrame({"y": list("abba"), ".pred_class": list("abbb")})
    >>> accuracy(frame, truth="y", estimate=".pred_class")
        .metric .estimator  .estimate
    0  accuracy     binary       0.75
    """

    name = "accuracy"
    direction = "maximize"

    def score_tables(self, tables: Positions, classes: Levels) -> Floats:
        return np.asarray(np.einsum("cii->c", tables) / tables.sum(axis=(1, 2)))


@frozen(kw_only=True, repr=False)
class Kap(ClassMetric):
    """Cohen's kappa: the agreement beyond that of chance, where 0 is none and 1 is perfect.

    With `weighting="linear"` or "quadratic", a mistake costs more the further apart the levels are.
    """

    name = "kap"
    direction = "maximize"

    weighting: str = arg(one_of("none", "linear", "quadratic"), "none")

    def score_tables(self, tables: Positions, classes: Levels) -> Floats:
        order = np.arange(len(classes))
        apart = np.abs(order[:, None] - order)
        costs = apart ** (1 + (self.weighting == "quadratic"))
        costs = apart > 0 if self.weighting == "none" else costs
        _, predicted, actual = _margins(tables)
        by_chance = ((predicted @ costs) * actual).sum(axis=1) / actual.sum(axis=1)
        if not by_chance.all():
            warn("the truth and the predictions are all one class, so the result is missing.")
        return 1 - _ratio(np.einsum("cij,ij->c", tables, costs), by_chance)


class Mcc(ClassMetric):
    """Matthews' correlation of the predicted classes with the true ones, from -1 to 1."""

    name = "mcc"
    direction = "maximize"

    def score_tables(self, tables: Positions, classes: Levels) -> Floats:
        hits, predicted, actual = _margins(tables)
        rows = actual.sum(axis=1, keepdims=True)
        covariance = (rows * hits - predicted * actual).sum(axis=1)
        first, second = ((each * (rows - each)).sum(axis=1) for each in (predicted, actual))
        if not (first * second).all():
            warn("the truth or the predictions are all one class, so the result is missing.")
        return _ratio(covariance, np.sqrt(first * second))


class Counts(NamedTuple):
    """Each is candidates by classes, with that class taken as the event."""

    true_positive: Floats
    false_positive: Floats
    false_negative: Floats
    true_negative: Floats

    @classmethod
    def of(cls, tables: Positions) -> Counts:
        hits, predicted, actual = _margins(tables)
        rest = actual.sum(axis=1, keepdims=True) - predicted - actual + hits
        return cls(hits, predicted - hits, actual - hits, rest)

    @property
    def sensitivity(self) -> Floats:
        return _ratio(self.true_positive, self.true_positive + self.false_negative)

    @property
    def specificity(self) -> Floats:
        return _ratio(self.true_negative, self.true_negative + self.false_positive)

    @property
    def precision(self) -> Floats:
        return _ratio(self.true_positive, self.true_positive + self.false_positive)

    @property
    def rows(self) -> Floats:
        return np.asarray(np.sum(self, axis=0))


class CountMetric(AveragedMetric, ClassMetric):
    direction = "maximize"
    averages = ("macro", "macro_weighted", "micro")
    skips_undefined: ClassVar[bool] = True

    @abstractmethod
    def of_counts(self, counts: Counts) -> Floats:
        """The value for each candidate and class, or NaN."""

    def score_tables(self, tables: Positions, classes: Levels) -> Floats:
        counts = Counts.of(tables)
        if self.estimator(classes) != "micro":
            values = self.of_counts(counts)[:, self.judged(classes)]
            return self.averaged(values, tables[0].sum(axis=0), classes)
        pooled = self.of_counts(Counts(*(each.sum(axis=1) for each in counts)))
        if np.isnan(pooled).any():
            warn(f"undefined, because {self.why_undefined}; the result is missing.")
        return pooled


class Sens(CountMetric):
    """Sensitivity: the share of true events that are predicted as events.

    `event_level`, "first" or "second", names the event; by default it is 1 or True, or else the
    truth's first level. Over two classes are averaged by `estimator`: "macro" (the default),
    "macro_weighted" or "micro".

    >>> frame = pd.DataFrame({"y": [1, 1, 0, 0], ".pred_class": [1, 0, 0, 0]})
    >>> sens(frame, truth="y", estimate=".pred_class")
      .metric .estimator  .estimate
    0    sens     binary        0.5
    """

    name = "sens"
    why_undefined = "no row is truly in the class"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.sensitivity


class Recall(Sens):
    """The share of true events that are predicted as events: `sens`, under its other name."""

    name = "recall"


class Spec(CountMetric):
    """Specificity: the share of non-events that are predicted as such. Options as for `sens`."""

    name = "spec"
    why_undefined = "every row is truly in the class"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.specificity


class Precision(CountMetric):
    """The share of predicted events that are true events. Options as for `sens`."""

    name = "precision"
    why_undefined = "no row is predicted to be in the class"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.precision


@frozen(kw_only=True, repr=False)
class FMeas(CountMetric):
    """The harmonic mean of precision and recall, in which recall matters `beta` times as much.

    Other options as for `sens`.
    """

    name = "f_meas"
    why_undefined = "no row is truly in the class, or none is predicted to be"

    beta: float = arg(number(0), 1.0)

    def of_counts(self, counts: Counts) -> Floats:
        hits = (1 + self.beta**2) * counts.true_positive
        values = _ratio(hits, hits + self.beta**2 * counts.false_negative + counts.false_positive)
        return np.where(np.isnan(counts.precision + counts.sensitivity), np.nan, values)


class JIndex(CountMetric):
    """Youden's J: sensitivity plus specificity, less one. Options as for `sens`."""

    name = "j_index"
    why_undefined = "no row is truly in the class, or every row is"

    def of_counts(self, counts: Counts) -> Floats:
        return counts.sensitivity + counts.specificity - 1


class BalAccuracy(CountMetric):
    """The mean of sensitivity and specificity. Options as for `sens`."""

    name = "bal_accuracy"
    why_undefined = JIndex.why_undefined
    skips_undefined = False

    def of_counts(self, counts: Counts) -> Floats:
        return (counts.sensitivity + counts.specificity) / 2


class DetectionPrevalence(CountMetric):
    """The share of rows that are predicted as events. Options as for `sens`."""

    name = "detection_prevalence"
    why_undefined = "there are no rows"

    def of_counts(self, counts: Counts) -> Floats:
        return _ratio(counts.true_positive + counts.false_positive, counts.rows)


@frozen(kw_only=True, repr=False)
class PredictiveValue(CountMetric):
    why_undefined = "the truth or the predictions lack the class, or have no other"
    skips_undefined = False

    prevalence: float | None = arg(optional(number(0, 1)), None)

    def shares(self, counts: Counts) -> Counts:
        """The counts as shares of a population in which events are as common as `prevalence`."""
        seen = (counts.true_positive + counts.false_negative) / counts.rows
        events = seen if self.prevalence is None else self.prevalence
        found, cleared = counts.sensitivity, counts.specificity
        others = 1 - events
        return Counts(
            found * events, (1 - cleared) * others, (1 - found) * events, cleared * others
        )


class Ppv(PredictiveValue):
    """Positive predictive value: the chance that a predicted event is one.

    `prevalence` is the share of events in the population, by default that in the data. Other
    options as for `sens`.
    """

    name = "ppv"

    def of_counts(self, counts: Counts) -> Floats:
        return self.shares(counts).precision


class Npv(PredictiveValue):
    """Negative predictive value: the chance that a predicted non-event is one. See `ppv`."""

    name = "npv"

    def of_counts(self, counts: Counts) -> Floats:
        shares = self.shares(counts)
        return _ratio(shares.true_negative, shares.true_negative + shares.false_negative)


def _margins(tables: Positions) -> tuple[Floats, Floats, Floats]:
    """For each candidate and class: the rows predicted rightly, all those predicted, the true."""
    hits = np.einsum("cii->ci", tables).astype(float)
    return hits, tables.sum(axis=2, dtype=float), tables.sum(axis=1, dtype=float)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole == 0, np.nan, whole))


accuracy, kap, mcc = Accuracy(), Kap(), Mcc()
sens, spec, precision, recall, f_meas = Sens(), Spec(), Precision(), Recall(), FMeas()
j_index, bal_accuracy, ppv, npv = JIndex(), BalAccuracy(), Ppv(), Npv()
detection_prevalence = DetectionPrevalence()
