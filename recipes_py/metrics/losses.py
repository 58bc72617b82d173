"""Losses for particular needs: smooth and robust, for counts, and with the user's own costs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import must_be, number, optional
from recipes_py.columns.batch import Batch
from recipes_py.columns.levels import UNKNOWN, Levels, places_among
from recipes_py.errors import ArgumentError, listed, warn
from recipes_py.metrics.base import MeanLoss
from recipes_py.metrics.classification.probability import ProbLoss
from recipes_py.metrics.regression.numeric import NumericMetric
from recipes_py.metrics.shared.groups import Groups
from recipes_py.metrics.shared.labels import not_among
from recipes_py.metrics.shared.tallies import Totals
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg

Costs = tuple[tuple[Hashable, Hashable, float], ...]


@frozen(kw_only=True, repr=False)
class HuberLossPseudo(MeanLoss, NumericMetric):
    """A smooth form of `huber_loss`: the mean of `delta^2 (sqrt(1 + (error / delta)^2) - 1)`.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> huber_loss_pseudo(frame, "y", ".pred")[".estimate"].round(3).item()
    0.516
    """

    name = "huber_loss_pseudo"
    direction = "minimize"

    delta: float = arg(number(0, exclusive=True), 1.0)

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        # This form subtracts nothing, so that small errors are not rounded away.
        sizes = np.abs(predictions - truth) / self.delta
        return np.asarray(self.delta**2 * sizes * np.tan(np.arctan(sizes) / 2))


class PoissonLogLoss(MeanLoss, NumericMetric):
    """The mean of minus the log of each count's Poisson probability, given its predicted mean.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> poisson_log_loss(frame, "y", ".pred")[".estimate"].round(3).item()
    1.614
    """

    name = "poisson_log_loss"
    direction = "minimize"

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        from scipy.special import gammaln, xlogy

        with np.errstate(invalid="ignore"):
            losses = gammaln(truth + 1) + predictions - xlogy(truth, predictions)
        return np.asarray(np.where((truth < 0) | (predictions < 0), np.nan, losses))

    def from_tally(self, tally: Totals, classes: Levels) -> Floats:
        if np.isnan(tally.sums).any():
            warn("a count or a prediction is negative or infinite, so the result is missing.")
        if np.isinf(tally.sums).any():
            warn("a count above 0 is predicted to be 0, so the result is infinite.")
        return tally.means


def _costs(name: str, value: Any) -> Costs:
    if isinstance(value, pd.DataFrame) and set(value) == {"truth", "estimate", "cost"}:
        value = tuple(value[["truth", "estimate", "cost"]].itertuples(index=False, name=None))
    if not isinstance(value, tuple) or any(np.shape(row) != (3,) for row in value):
        raise must_be(name, "a frame with the columns 'truth', 'estimate' and 'cost'", value)
    return tuple((truth, estimate, number()("cost", cost)) for truth, estimate, cost in value)


@frozen(kw_only=True, repr=False)
class ClassificationCost(ProbLoss):
    """The mean cost of a row, where each class's cost counts by its predicted probability.

    >>> frame = pd.DataFrame({"y": list("aabb"), ".pred_a": [0.9, 0.4, 0.6, 0.1]})
    >>> classification_cost(frame, "y", ".pred_a")[".estimate"].round(3).item()
    0.35
    """

    name = "classification_cost"

    costs: Costs | None = arg(optional(_costs), None)

    def tally(self, batch: Batch, predictions: Floats) -> Totals:
        return super().tally(batch, predictions @ self._matrix(batch.classes).T)

    def score_groups(self, batch: Batch, estimate: Floats, groups: Groups) -> Floats:
        return super().score_groups(batch, estimate @ self._matrix(batch.classes).T, groups)

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        """`predictions` has what each row would cost if it were truly in each class."""
        return np.asarray(predictions[:, np.arange(len(truth)), truth.astype(np.intp)])

    def _matrix(self, classes: Levels) -> Floats:
        """The costs, with the true classes in rows."""
        if self.costs is None:
            return 1 - np.eye(len(classes))
        table, seen = np.zeros((len(classes), len(classes))), set()
        for *pair, cost in self.costs:
            cell = tuple(places_among(pair, classes))
            if UNKNOWN in cell:
                raise ArgumentError(
                    f"`costs` has {listed(not_among(tuple(pair), classes))}, and the classes are "
                    f"{listed(classes)}. Spell them alike, or make the truth a categorical that "
                    "lists every class."
                )
            if cell in seen:
                raise ArgumentError(f"`costs` lists the pair {listed(pair)} twice. Keep one.")
            seen.add(cell)
            table[cell] = cost
        return table


huber_loss_pseudo, poisson_log_loss = HuberLossPseudo(), PoissonLogLoss()
classification_cost = ClassificationCost()
