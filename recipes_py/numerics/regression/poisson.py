"""Poisson regression with a log link: by maximum likelihood, and with glmnet's penalty."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from recipes_py.errors import FitError
from recipes_py.numerics.arrays import EPS, Floats, Mask
from recipes_py.numerics.regression.binomial import Binomial, Scoring
from recipes_py.numerics.regression.elastic_net import not_repeats, penalty_range
from recipes_py.numerics.regression.lasso import QuadraticModel, lasso_minimum
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.regression.sparse_net import (
    RowLoss,
    SparseTerms,
    count_loss,
    warn_of_no_convergence,
)
from recipes_py.numerics.sparse.matrix import Matrix
from recipes_py.numerics.statistics.summary import Summary


def poisson_deviance(y: Floats, logs: Floats, weights: Floats | None) -> float:
    """Of counts whose means have these logarithms."""
    with np.errstate(over="ignore"):
        # Written about each row's own best, so that large counts do not cancel.
        gaps = logs - np.log(np.where(y > 0, y, 1))
        each = np.where(y > 0, y * (np.expm1(gaps) - gaps), np.exp(gaps))
        return 2 * float(each.sum() if weights is None else weights @ each)


@frozen(eq=False)
class Poisson(Binomial):
    """Counts, on the binomial's scoring and profiles: its log-odds are here logs of means."""

    def deviance(self, log_odds: Floats) -> float:
        return poisson_deviance(self.y, log_odds, self.weights)

    def residuals(self, log_odds: Floats) -> Floats:
        return np.asarray(self.y - np.exp(log_odds))

    def maximum(self, epsilon: float, most: int) -> Scoring:
        """Scoring from R's start, where each mean is a little above its own count."""
        # R's start and tolerance are for whole numbers, and would stop at once on tiny rates.
        unit = min(float(self.y.max()), 1)
        point, weights = self._step(np.zeros(self.columns.shape[1]), np.log(self.y + 0.1 * unit))
        if most == 1:
            return Scoring(point, self.deviance(self.log_odds(point)), weights, 1, False)
        found = self.fit(epsilon * unit, most - 1, point)
        return evolve(found, steps=found.steps + 1)

    def heading(self, point: Floats) -> Floats:
        """The next step from a point."""
        return self._step(point, self.log_odds(point))[0]

    def _step(self, point: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        means = np.maximum(np.exp(log_odds), EPS)
        working = log_odds - self.log_odds(point) + self.y / means - 1
        weights = self._weighted(means)
        rows = np.column_stack([self.columns, working]) * np.sqrt(weights)[:, None]
        solution = least_squares(Summary.of_rows(rows).about_origin())
        return solution.slopes(np.array([solution.width]))[:, 0], weights


@frozen(eq=False)
class PoissonNet:
    """Minimises deviance / 2n + penalty * (mixture * |b|_1 + (1 - mixture) * |b|^2 / 2).

    Here `b` are the slopes of the standardised columns, and standard deviations divide by n.
    """

    terms: Floats
    """A column of ones, then the centred and scaled predictors."""
    y: Floats
    shares: Floats
    """The rows' weights, which add up to 1."""
    center: Floats
    scale: Floats
    mixture: float

    @classmethod
    def of(
        cls, x: Floats, y: Floats, counts: Floats | None, mixture: float, *, standardize: bool
    ) -> PoissonNet:
        summary = Summary.of_rows(x, counts)
        spreads = np.sqrt(summary.squares / summary.rows)
        scale = np.where(summary.constant | (not standardize), 1, spreads)
        terms = np.column_stack([np.ones(len(x)), (x - summary.mean) / scale * ~summary.constant])
        shares = (np.ones(len(x)) if counts is None else counts) / summary.rows
        return cls(terms, y.copy(), shares, summary.mean, scale, mixture)

    def usual_penalties(self, count: int = 100) -> Floats:
        """glmnet's, from where every slope has just become zero."""
        slopes = (self.shares * (self.y - self.shares @ self.y)) @ self.terms[:, 1:]
        top = float(np.abs(slopes).max(initial=0)) / max(self.mixture, 1e-3)
        return penalty_range(top or 1, len(self.y), len(self.scale), count)

    def solve(self, penalties: Floats) -> Floats:
        """A row for each penalty: the intercept and the slopes, in the columns' own units."""
        point = np.append(np.log(self.shares @ self.y), np.zeros(len(self.scale)))
        # Coming down from above finds the active columns a few at a time.
        above, found = self.usual_penalties(8), {}
        for penalty in np.unique(np.append(above[above > penalties.max()], penalties))[::-1]:
            point = found[penalty] = self._minimum(float(penalty), point)
        points = np.array([found[penalty] for penalty in penalties])
        slopes = points[:, 1:] / self.scale
        return np.column_stack([points[:, 0] - slopes @ self.center, slopes])

    def _minimum(self, penalty: float, point: Floats) -> Floats:
        """Newton's method, in which each step is a lasso on the columns that may move."""
        penalised = penalty * (np.arange(len(point)) > 0)
        lassos, ridges = penalised * self.mixture, penalised * (1 - self.mixture)
        usable = self.terms.any(axis=0) if ridges.any() else self._not_repeats

        def loss(at: Floats) -> float:
            fit = poisson_deviance(self.y, self.terms @ at, self.shares)
            return float((fit + ridges @ at**2) / 2 + lassos @ np.abs(at))

        least, rounding = loss(point), 1e-14 * float(self.shares @ self.y)
        for _ in range(200):
            means = np.exp(self.terms @ point)
            gradient = (self.shares * (means - self.y)) @ self.terms + ridges * point
            free = np.flatnonzero(usable & ((point != 0) | (np.abs(gradient) >= lassos)))
            rooted = self.terms[:, free] * np.sqrt(self.shares * means)[:, None]
            hessian = rooted.T @ rooted + np.diag(ridges[free])
            quadratic, step = (
                QuadraticModel(hessian, gradient[free], point[free]),
                np.zeros_like(point),
            )
            step[free] = lasso_minimum(quadratic, lassos[free], point[free]) - point[free]
            if step[free] @ hessian @ step[free] < 1e-4 * rounding:
                return np.asarray(point + step)
            for share in 0.5 ** np.arange(60):
                if (reached := loss(point + share * step)) <= least + rounding:
                    break
            point, least = point + share * step, reached
        raise FitError("the penalised fit did not converge. Try a larger penalty.")

    @cached_property
    def _not_repeats(self) -> Mask:
        return np.asarray(not_repeats(self.terms) & self.terms.any(axis=0))


@frozen(eq=False)
class SparsePoissonNet:
    """The problem of `PoissonNet`, on a sparse matrix."""

    own: SparseTerms
    loss: RowLoss
    mixture: float

    @classmethod
    def of(
        cls, x: Matrix, y: Floats, counts: Floats | None, mixture: float, *, standardize: bool
    ) -> SparsePoissonNet:
        own = SparseTerms.of(x, counts, standardize=standardize)
        shares = np.full(len(y), 1 / len(y)) if counts is None else counts / counts.sum()
        return cls(own, count_loss(own.terms, y.copy(), shares), mixture)

    @property
    def scale(self) -> Floats:
        return self.own.scale

    def usual_penalties(self) -> Floats:
        steepest = float(np.abs(self.loss.slopes(self._null)[0][0, 1:]).max(initial=0))
        return penalty_range(steepest / max(self.mixture, 1e-3) or 1, *self.own.terms[:, 1:].shape)

    def solve(self, penalties: Floats) -> Floats:
        point, found = self._null, {}
        for penalty in np.unique(penalties)[::-1].tolist():
            point, _, converged = self.own.minimum(self.loss, point, penalty, self.mixture)
            warn_of_no_convergence(converged)
            found[penalty] = self.own.in_units(point)[0]
        return np.array([found[penalty] for penalty in penalties.tolist()])

    @property
    def _null(self) -> Floats:
        return np.append(np.log(self.loss.y @ self.loss.shares), np.zeros(len(self.scale)))[None]
