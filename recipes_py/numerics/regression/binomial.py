"""Logistic regression by reweighted least squares, and its profile likelihood."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import EPS, Floats
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.regression.softmax import STILL_MOVING, Ending
from recipes_py.numerics.statistics.summary import Summary

STARTING_LOG_ODDS = float(np.log(3))
"""Each row starts at these on its own outcome, as it does in R without weights."""


@frozen(eq=False)
class Scoring:
    """Where Fisher scoring stopped."""

    coefficients: Floats
    deviance: float
    weights: Floats
    """Those of the last least squares, from which R takes its standard errors too."""
    steps: int
    settled: bool


@frozen(eq=False)
class Binomial:
    """Outcomes of 0 and 1 whose log-odds are `offset + columns @ coefficients`."""

    columns: Floats
    y: Floats
    weights: Floats | None = None
    """Case weights, which multiply the rows' terms in the likelihood."""
    offset: Floats | float = 0.0

    def log_odds(self, coefficients: Floats) -> Floats:
        return np.asarray(self.offset + self.columns @ coefficients)

    def score_of(self, chances: Floats) -> Floats:
        return np.asarray(np.log(chances / (1 - chances)))

    def deviance(self, log_odds: Floats) -> float:
        return 2 * float(self._weighted(np.logaddexp(0, (1 - 2 * self.y) * log_odds)).sum())

    def residuals(self, log_odds: Floats) -> Floats:
        """The outcomes less their probabilities."""
        from scipy.special import expit

        sign = 2 * self.y - 1
        return np.asarray(sign * expit(-sign * log_odds))

    def fit(self, epsilon: float, most: int, start: Floats | None = None) -> Scoring:
        """Step until the deviance changes by less than the share `epsilon`, as R's `glm` does."""
        point = np.zeros(self.columns.shape[1]) if start is None else start
        log_odds = self.score_of(0.25 + self.y / 2) if start is None else self.log_odds(point)
        # R adds 0.1 whatever the weights, and so stops at once if they are tiny.
        floor = 0.1 if self.weights is None else 0.1 * min(float(self.weights.mean()), 1)
        deviance, count, settled = self.deviance(log_odds), 0, False
        while count < most and not settled:
            step, weights = self._step(point, log_odds)
            ceiling = np.inf if start is None and not count else deviance * (1 + 1e-12)
            for share in 0.5 ** np.arange(80):
                log_odds = self.log_odds(point + share * step)
                if (reached := self.deviance(log_odds)) <= ceiling:
                    break
            settled = share == 1 and abs(reached - deviance) < epsilon * (reached + floor)
            point, deviance, count = point + share * step, reached, count + 1
        return Scoring(point, deviance, weights, count, bool(settled))

    def ending(self, fit: Scoring) -> tuple[Ending, Floats]:
        """Whether a fit is at a maximum, and which way its coefficients are still heading.

        For one that has converged, that is the last small step to the maximum.
        """
        point, log_odds = fit.coefficients, self.log_odds(fit.coefficients)
        if ((2 * self.y - 1) * log_odds > 0).all():
            return "separated", point
        # A fit that was stopped early is taken further, to tell slow progress from none.
        further = self.fit(1e-8, 50, point)
        point = further.coefficients
        heading = self._step(point, self.log_odds(point))[0]
        if further.settled and np.abs(self.columns @ heading).max() > STILL_MOVING:
            return "separated", heading
        if fit.settled:
            return "converged", point + heading - fit.coefficients
        return "unfinished", np.zeros_like(point)

    def spread(self, weights: Floats) -> Floats:
        """A matrix S for which S S' is the covariance of the coefficients."""
        r = np.linalg.qr(self.columns * np.sqrt(weights)[:, None], mode="r")
        return np.asarray(np.linalg.inv(r))

    def profile_limits(self, best: Scoring, contrasts: Floats, rise: float) -> Floats:
        """For each row `c`, the values of `c @ coefficients` that add `rise` to the deviance."""
        from scipy.linalg import null_space

        limits, spread = np.empty((len(contrasts), 2)), self.spread(best.weights)
        for at, contrast in enumerate(contrasts):
            error = float(np.linalg.norm(contrast @ spread))
            # The change in the log-odds for each standard error, were the deviance quadratic.
            trend = self.columns @ (spread @ (contrast @ spread)) / error
            others = self.columns @ null_space(contrast[None])
            held = evolve(self, columns=others, offset=self.log_odds(best.coefficients))
            reach = [way * held._reach(way * trend, best.deviance, rise) for way in (-1, 1)]
            limits[at] = contrast @ best.coefficients + error * np.array(reach)
        return limits

    def _reach(self, trend: Floats, least: float, rise: float) -> float:
        """What multiple of `trend` in the offset adds `rise` to the best deviance; NaN if none."""
        distance, point = rise**0.5, np.zeros(self.columns.shape[1])
        # The profile is convex, and its slope comes free with each fit, so Newton's method is safe.
        for _ in range(40):
            moved = evolve(self, offset=self.offset + distance * trend)
            fit = moved.fit(1e-11, 100, point)
            point = fit.coefficients
            slope = -2 * float(trend @ self._weighted(moved.residuals(moved.log_odds(point))))
            if not (fit.settled and slope > 0):
                break
            step = min((least + rise - fit.deviance) / slope, distance)
            distance += step
            if abs(step) < 1e-5 * distance:
                return float(distance)
        return np.nan

    def _step(self, point: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        """The weighted least squares step from a point, and its weights."""
        residuals, weights = self._working(log_odds)
        working = log_odds - self.log_odds(point) + residuals / weights
        weights = self._weighted(weights)
        rows = np.column_stack([self.columns, working]) * np.sqrt(weights)[:, None]
        solution = least_squares(Summary.of_rows(rows).about_origin())
        return solution.slopes(np.array([solution.width]))[:, 0], weights

    def _working(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """Return the slope of each row's log-likelihood, and its expected curvature."""
        residuals = self.residuals(log_odds)
        return residuals, np.maximum(np.abs(residuals) * (1 - np.abs(residuals)), EPS)

    def _weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else self.weights * values
