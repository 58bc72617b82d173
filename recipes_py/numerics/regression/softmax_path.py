"""Class models along a path of penalties, as glmnet defines them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.basis import Basis
from recipes_py.numerics.regression.elastic_net import not_repeats, penalty_range
from recipes_py.numerics.regression.softmax import Softmax, Solution, against_first
from recipes_py.numerics.regression.softmax_tracking import Screened, Tracker
from recipes_py.numerics.regression.sparse_net import RowLoss, SparseTerms, class_loss
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense
from recipes_py.numerics.statistics.summary import Summary

RUNG = 0.25
"""The lasso comes down to a penalty by factors no smaller than this, so each start is close."""


@frozen(kw_only=True, eq=False)
class SoftmaxElasticNet:
    """Minimises the mean negative log-likelihood plus, over the slopes `b`,

    `penalty * (mixture * sum(|b|) + (1 - mixture) * sum(b ** 2) / 2)`.
    """

    x: Numbers
    y: Positions
    """Each row's class, from 0. Every class has rows."""
    counts: Floats | None
    """How many observations each row counts for."""
    mixture: float
    standardize: bool
    intercept: bool
    symmetric: bool
    """Whether every class has coefficients; if not, those of the first are zero."""

    def solve(self, penalties: Floats) -> list[Solution]:
        """For each penalty, an intercept and slopes for each class, in the predictors' units."""
        positive = np.unique(penalties[penalties > 0])[::-1]
        descend = self._descend_sparse if isinstance(self.x, Matrix) else self._descend
        found = dict(zip(positive.tolist(), descend(positive), strict=True))
        if (penalties == 0).any():
            require_room(len(self.x), self.x.shape[1], "the predictors", FEWER_COLUMNS, copies=6)
            basis = Basis.of(dense(self.x), self.intercept, self.counts)
            best = unpenalised(basis.columns, self.y, self.counts).solve()
            found[0] = self._reported(best, best.coefficients @ basis.to_terms.T, centre=True)
        return [found[penalty] for penalty in penalties.tolist()]

    def usual_penalties(self) -> Floats:
        """glmnet's 100 penalties, down from the least at which the lasso keeps no predictor."""
        if isinstance(self.x, Matrix):
            loss, null = self._sparse_problem(self._sparse_terms())
            steepest = float(np.abs(loss.slopes(null)[0][:, 1:]).max(initial=0))
        else:
            steepest = _steepest(*self._problem(self.scaled()[0]))
        top = steepest / max(self.mixture, 1e-3)
        rows = len(self.y) if self.counts is None else round(self.counts.sum())
        return penalty_range(top, rows, self.x.shape[1])

    def null_loss(self) -> float:
        problem, null = self._problem(np.empty((0, len(self.y))))
        return problem.loss(null)

    def _descend(self, penalties: Floats) -> Iterator[Solution]:
        if not len(penalties):
            return
        columns, used, center, scale = self.scaled()
        rotation = None
        if self.mixture == 0:
            rotation, columns = rotated(columns)
        problem, point = self._problem(columns)
        reached = _steepest(problem, point) / self.mixture if self.mixture else 0
        tracker = (Screened if self.mixture else Tracker)(problem, point)
        for penalty in penalties.tolist():
            steps = 0
            for rung in _rungs(reached, penalty):
                best = tracker.solve(rung * self.mixture, rung * (1 - self.mixture))
                point, steps = best.coefficients, steps + best.steps
            reached = min(reached, penalty)
            slopes = (point[:, 1:] if rotation is None else point[:, 1:] @ rotation.T) / scale
            terms = np.zeros((len(point), self.x.shape[1] + 1))
            terms[:, 0], terms[:, 1 + used] = point[:, 0] - slopes @ center, slopes
            yield self._reported(evolve(best, steps=steps), terms, centre=self.mixture == 0)

    def _descend_sparse(self, penalties: Floats) -> Iterator[Solution]:
        own = self._sparse_terms()
        loss, point = self._sparse_problem(own)
        for penalty in penalties.tolist():
            point, steps, converged = own.minimum(loss, point, penalty, self.mixture)
            terms = own.in_units(point)
            terms = terms if self.symmetric else np.vstack([np.zeros(terms.shape[1]), terms])
            found = Solution(point, "converged" if converged else "unfinished", steps)
            yield self._reported(found, terms, centre=self.mixture == 0)

    def _sparse_terms(self) -> SparseTerms:
        assert isinstance(self.x, Matrix)
        options = {"standardize": self.standardize, "intercept": self.intercept}
        return SparseTerms.of(self.x, self.counts, **options)

    def _sparse_problem(self, own: SparseTerms) -> tuple[RowLoss, Floats]:
        """Return the loss, and its minimum without slopes."""
        loss = class_loss(own.terms, self.y, _shares(self.y, self.counts), symmetric=self.symmetric)
        null = self._problem(np.empty((0, len(self.y))))[1][1 - self.symmetric :]
        return loss, np.pad(null, [(0, 0), (0, self.x.shape[1])])

    def scaled(self) -> tuple[Floats, Positions, Floats, Floats]:
        """The predictors in use, as they are penalised; their positions, centres and scales."""
        summary = Summary.of_rows(self.x, self.counts)
        used = np.flatnonzero(~summary.constant)
        center = summary.mean[used] * self.intercept
        scale = np.sqrt(summary.squares[used] / summary.rows) ** self.standardize
        columns = np.ascontiguousarray(((dense(self.x)[:, used] - center) / scale).T)
        if self.mixture < 1:
            return columns, used, center, scale
        # The lasso is indifferent to how copies share a slope, so the first takes all of it.
        first = not_repeats(columns.T)
        return columns if first.all() else columns[first], used[first], center[first], scale[first]

    def _problem(self, columns: Floats) -> tuple[Softmax, Floats]:
        """The likelihood on some columns, and its maximum when they have no slopes."""
        counts, terms = np.bincount(self.y, self.counts), len(columns) + 1
        free, slope = against_first(len(counts), terms), np.arange(terms) > 0
        free[0, 1:] = self.symmetric
        free[:, 0] &= self.intercept
        null = np.zeros(free.shape)
        null[:, 0] = np.log(counts / counts[0]) * self.intercept
        columns = np.vstack([np.ones(len(self.y)), columns])
        return Softmax(columns, self.y, free, slope, _shares(self.y, self.counts)), null

    def _reported(self, solution: Solution, terms: Floats, centre: bool) -> Solution:
        """Only differences between classes matter, so what no lasso pins down sums to zero."""
        if self.symmetric:
            loose = slice(None if centre else 1)
            terms[:, loose] -= terms[:, loose].mean(axis=0)
        return evolve(solution, coefficients=terms)


def unpenalised(columns: Floats, y: Positions, counts: Floats | None) -> Softmax:
    """The likelihood of each class against the first, on a matrix of rows by terms."""
    free = against_first(int(y.max()) + 1, columns.shape[1])
    none: Mask = np.zeros(columns.shape[1], dtype=bool)
    return Softmax(np.ascontiguousarray(columns.T), y, free, none, _shares(y, counts))


def rotated(columns: Floats) -> tuple[Floats, Floats]:
    """A rotation of terms by rows, and the orthogonal terms, no more than the rows, that it gives.

    A ridge penalty is the same after it, and wide or collinear data is no longer hard.
    """
    rotation, lengths, directions = np.linalg.svd(columns, full_matrices=False)
    return rotation, lengths[:, None] * directions


def _shares(y: Positions, counts: Floats | None) -> Floats:
    return np.full(len(y), 1 / len(y)) if counts is None else counts / counts.sum()


def _steepest(problem: Softmax, null: Floats) -> float:
    return float(np.abs(problem.slope(null)[0][:, 1:]).max(initial=0))


def _rungs(above: float, penalty: float) -> Iterator[float]:
    while (above := above * RUNG) > max(penalty, 1e-16):
        yield above
    yield penalty
