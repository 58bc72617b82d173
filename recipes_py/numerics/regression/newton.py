"""Logistic regression from sums that merge: each pass over the rows gives one Newton step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import EPS, Floats
from recipes_py.numerics.regression.binomial import STARTING_LOG_ODDS, Binomial
from recipes_py.numerics.regression.lasso import QuadraticModel, lasso_minimum
from recipes_py.numerics.regression.softmax import STILL_MOVING, Ending


class Sums(NamedTuple):
    weight: float
    deviance: float
    gradient: Floats
    hessian: Floats


def merge_sums(parts: Sequence[Sums]) -> Sums:
    return Sums._make(sum(each) for each in zip(*parts, strict=True))


@frozen(kw_only=True, eq=False)
class Newton:
    """Minimises the mean negative log-likelihood plus `lasso * |b|_1 + ridge * |b|^2 / 2`.

    `b` are the slopes of the columns `(x - centre) @ turn`. Without a penalty it takes R's steps.
    """

    centre: Floats
    turn: Floats
    lasso: float = 0
    ridge: float = 0
    epsilon: float = 1e-13
    """It ends when the objective changes by less than this share."""
    most: int = 100
    goes_on: bool = True
    """Whether it then takes the last small step to the maximum."""
    point: Floats | None = None
    """None before the first step, when each row starts at odds on its own outcome."""
    last: tuple[Floats, float, Sums] | None = None
    """The point before this one, its objective and its sums."""
    steps: int = 0
    ending: Ending | None = None
    deviance: float = np.nan

    @property
    def to_terms(self) -> Floats:
        """Turns a point into an intercept and a slope for each of `x`."""
        first = np.append(1, -self.centre @ self.turn)
        return np.vstack([first, np.column_stack([np.zeros(len(self.turn)), self.turn])])

    def sums(self, x: Floats, y: Floats, weights: Floats) -> Sums:
        """Of some rows. Any columns of `x` beyond its own are not used."""
        columns = np.ones((self.turn.shape[1] + 1, len(x)))
        np.matmul(self.turn.T, (x[:, : len(self.centre)] - self.centre).T, out=columns[1:])
        likelihood = Binomial(columns.T, y, weights)
        log_odds = (2 * y - 1) * STARTING_LOG_ODDS if self.point is None else self.point @ columns
        residuals = likelihood.residuals(log_odds)
        curvatures = np.maximum(np.abs(residuals) * (1 - np.abs(residuals)), EPS)
        if self.point is None:
            residuals = residuals + curvatures * log_odds
        gradient = -(columns @ (weights * residuals))
        columns *= np.sqrt(weights * curvatures)
        return Sums(weights.sum(), likelihood.deviance(log_odds), gradient, columns @ columns.T)

    def after(self, sums: Sums) -> Newton:
        """The next iterate, from the sums of all the rows at this one."""
        point = np.zeros(len(sums.gradient)) if self.point is None else self.point
        slopes = np.arange(len(point)) > 0
        penalty = self.lasso * np.abs(point[1:]).sum() + self.ridge * (point[1:] @ point[1:]) / 2
        value = sums.deviance + 2 * sums.weight * penalty
        before = np.inf if self.last is None else self.last[1]
        if self.last and 1 < self.steps < self.most and value > before * (1 + 1e-12):
            return evolve(self, point=(point + self.last[0]) / 2, steps=self.steps + 1)
        quadratic = QuadraticModel(
            sums.hessian / sums.weight + np.diag(self.ridge * slopes),
            sums.gradient / sums.weight + self.ridge * slopes * point,
            point,
        )
        further = lasso_minimum(quadratic, np.where(slopes, self.lasso, 0.0), point)
        settled = abs(value - before) < self.epsilon * (value + min(0.1, sums.weight / 100))
        if not settled and self.steps < self.most:
            return evolve(self, point=further, last=(point, value, sums), steps=self.steps + 1)
        ending: Ending = "converged" if settled else "unfinished"
        moving = not penalty and np.abs(further - point).max() > STILL_MOVING
        ending = "separated" if moving and (settled or self.steps >= 25) else ending
        point = further if ending == "converged" and self.goes_on else point
        return evolve(self, point=point, ending=ending, deviance=sums.deviance)
