"""The four counts of each class against the rest, made without a table of classes by classes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recipes_py.numerics.arrays import Floats, Positions


def class_tally(
    truth: Positions, predicted: Positions, weights: Floats | None, classes: int
) -> Floats:
    """Return the four `Counts`, and then the weight at each distance from the true class.

    Each of the five is candidates by classes. `predicted` is candidates by rows, and `weights` has
    a value for each row, or for each candidate and row.
    """
    candidates = len(predicted)
    each = None if weights is None else np.broadcast_to(weights, predicted.shape)

    def totals(places: Positions, size: int) -> Floats:
        cells = places + size * np.arange(candidates)[:, None]
        sums = np.bincount(cells.ravel(), None if each is None else each.ravel(), candidates * size)
        return sums.astype(float, copy=False).reshape(candidates, size)

    wrong, tally = classes * (predicted != truth), np.empty((5, candidates, classes))
    by_prediction = totals(predicted + wrong, 2 * classes)
    tally[0], tally[1] = by_prediction[:, :classes], by_prediction[:, classes:]
    tally[2] = totals(truth + wrong, 2 * classes)[:, classes:]
    tally[4] = totals(np.abs(predicted - truth), classes)
    whole = by_prediction.sum(axis=1, keepdims=True)
    tally[3] = whole - tally[:3].sum(axis=0)
    if each is not None:
        # Subtracting would round a small remainder, or a zero. Few classes can leave one.
        for at in np.flatnonzero((2 * tally[3] < whole).any(axis=0)):
            tally[3, :, at] = (each * ((predicted != at) & (truth != at))).sum(axis=1)
    return tally


def tally_of_tables(tables: Floats) -> Floats:
    """Return the `class_tally` of tables of candidates by predicted classes by true classes."""
    candidates, classes = tables.shape[:2]
    predicted, truth = np.divmod(np.arange(classes**2), classes)
    cells = tables.reshape(candidates, -1)
    return class_tally(truth, np.broadcast_to(predicted, cells.shape), cells, classes)


class Counts(NamedTuple):
    """Each is candidates by classes, with that class taken as the event."""

    true_positive: Floats
    false_positive: Floats
    false_negative: Floats
    true_negative: Floats

    @property
    def sensitivity(self) -> Floats:
        return ratio(self.true_positive, self.actual)

    @property
    def specificity(self) -> Floats:
        return ratio(self.true_negative, self.true_negative + self.false_positive)

    @property
    def precision(self) -> Floats:
        return ratio(self.true_positive, self.predicted)

    @property
    def actual(self) -> Floats:
        return self.true_positive + self.false_negative

    @property
    def predicted(self) -> Floats:
        return self.true_positive + self.false_positive

    @property
    def rows(self) -> Floats:
        return np.asarray(np.sum(self, axis=0))


def ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole == 0, np.nan, whole))
