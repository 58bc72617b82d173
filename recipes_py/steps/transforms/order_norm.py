"""Peterson and Cavanaugh's ordered quantile normalisation."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import whole
from recipes_py.columns.frames import Name, Names, names_of, numbers, positions_of
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context
from recipes_py.steps.transforms.elementwise import FittedInvertible, Transform


@frozen(eq=False)
class NormalScores:
    """A column's distinct training values in order, and the normal quantiles of their ranks."""

    values: Floats
    scores: Floats
    logits: Floats
    """At the first and last values, of a logistic curve through the ranks."""

    @classmethod
    def of(cls, sample: Sample, most_points: int) -> NormalScores:
        from scipy.special import ndtri

        values, places = np.unique(sample.values, return_inverse=True)
        counts = np.bincount(places, sample.counts)
        scores = ndtri((counts.cumsum() - counts / 2) / counts.sum())
        ranks = np.rint(np.linspace(1, sample.size, min(sample.size, most_points)))
        points = sample.ranked(ranks.astype(np.intp) - 1)
        return cls(values, scores, _logits_at_ends((points - values[0]) / np.ptp(values)))

    def forward(self, x: Floats) -> Floats:
        results: Floats = np.interp(x, self.values, self.scores)
        for end, beyond in ((0, x < self.values[0]), (-1, x > self.values[-1])):
            logits = self.logits[end] + (x[beyond] - self.values[end]) * self._slope
            results[beyond] += _probit(logits) - _probit(self.logits[end])
        return results

    def backward(self, z: Floats) -> Floats:
        from scipy.special import log_ndtr

        results: Floats = np.interp(z, self.scores, self.values)
        for end, beyond in ((0, z < self.scores[0]), (-1, z > self.scores[-1])):
            probits = z[beyond] - self.scores[end] + _probit(self.logits[end])
            logits = log_ndtr(probits) - log_ndtr(-probits)
            results[beyond] += (logits - self.logits[end]) / self._slope
        return results

    @property
    def _slope(self) -> float:
        return float(np.ptp(self.logits) / (self.values[-1] - self.values[0]))


def _logits_at_ends(points: Floats) -> Floats:
    """Newton's method for the logistic curve of the ranks of sorted points from 0 to 1."""
    from scipy.special import expit

    shares, middle = (np.arange(len(points)) + 0.5) / len(points), np.median(points)
    design, line = np.column_stack([np.ones(len(points)), points - middle]), np.zeros(2)
    for _ in range(200):
        logits = design @ line
        curvature = design.T * (expit(logits) * expit(-logits)) @ design
        change = np.linalg.solve(curvature, design.T @ (shares - expit(logits)))
        line += change
        if (np.abs(change) <= 1e-11 * (1 + np.abs(line))).all():
            break
    return np.asarray(line[0] + line[1] * (np.array([0, 1]) - middle))


def _probit(logits: Floats) -> Floats:
    """The normal quantile with the same tail, by logarithms, so that far values stay apart."""
    from scipy.special import log_expit, ndtri_exp

    return np.asarray(-np.sign(logits) * ndtri_exp(log_expit(-np.abs(logits))))


@frozen(kw_only=True, eq=False)
class FittedOrderNorm(FittedInvertible):
    maps: tuple[NormalScores, ...]

    def transform(self, values: Floats, names: Names) -> Floats:
        results = np.empty(values.shape, order="F")
        for at, own in enumerate(positions_of(names, self.columns)):
            results[:, at] = self.maps[own].forward(values[:, at])
        return results

    def invert(self, name: Name, values: Floats) -> Floats:
        return self.maps[self.columns.index(name)].backward(values.ravel()).reshape(values.shape)


@frozen(kw_only=True)
class StepOrderNorm(Transform):
    """Make each column normal, by replacing a value with the normal quantile of its rank.

    Ties share their mean rank, and a new value is interpolated between the training values. Beyond
    their range it follows a logistic curve fitted to the ranks, so the order is always kept.
    Missing values stay missing. On an outcome it is undone. `tidy()` lists the changed columns.

    Args:
        num_unique: A column with fewer distinct values, such as a dummy, is left as it is.
        n_logit_fit: The most training values, evenly spaced by rank, that the curve is fitted to.

    Examples:
        >>> skewed = pd.DataFrame({"x": [1, 2, 4, 20, 500]})
        >>> recipe("~ x", data=skewed).step_orderNorm("x").prep().bake()["x"].round(2).tolist()
        [-1.28, -0.52, 0.0, 0.52, 1.28]
    """

    num_unique: int = arg(whole(0), 5)
    n_logit_fit: int = arg(whole(2), 10_000)

    row_wise = False
    takes_infinite = False
    takes_weights = ANY_WEIGHTS

    @classmethod
    def name(cls) -> str:
        return "step_orderNorm"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedOrderNorm:
        maps = {}
        for name, column in zip(names_of(x), numbers(x).T, strict=True):
            sample = Sample.known(column, context.weights)
            if sample.has_distinct(max(self.num_unique, 2)):
                maps[name] = NormalScores.of(sample, self.n_logit_fit)
        return FittedOrderNorm(columns=tuple(maps), maps=tuple(maps.values()))
