"""A PCA or a PLS as a model of its columns, worked out from the summary that it was fitted to."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import EPS, Floats, squared_lengths
from recipes_py.numerics.components.pca import Components
from recipes_py.numerics.domain.limits import NormalLimits
from recipes_py.numerics.domain.quantiles import HeldOutLimits
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import Stack


@frozen(kw_only=True, eq=False)
class Domain:
    """What is known of the training rows beyond the map that gives their scores."""

    rows: int
    score_squares: Floats
    loadings: Floats | None
    """Takes scores back to the columns. None for a PCA, where the rotation does that too."""
    outcome_squares: Floats | None
    """For PLS, the part of the outcomes' sum of squares that each component accounts for."""
    limits: HeldOutLimits | NormalLimits

    @classmethod
    def of_pca(cls, summary: Summary, found: Components, *, centred: bool = True) -> Domain:
        return cls(
            rows=summary.rows,
            score_squares=found.singular_values[: found.count] ** 2,
            loadings=None,
            outcome_squares=None,
            limits=_limits(summary, found.count, centred),
        )

    @classmethod
    def of_pls(cls, summary: Summary, rotation: Floats) -> Domain:
        """From the summary of the scaled columns, followed by the outcomes."""
        (width, count), root = rotation.shape, summary.operator("the loadings")
        scores = root @ np.pad(rotation, [(0, len(summary.squares) - width), (0, 0)])
        squares, products = squared_lengths(scores.T), (scores.T @ root).T
        return cls(
            rows=summary.rows,
            score_squares=squares,
            loadings=products[:width] / squares,
            outcome_squares=squared_lengths(products[width:].T) / squares,
            limits=_limits(summary.take(np.arange(width)), count, True),
        )


@frozen(eq=False)
class Space:
    """The components `(x - center) / scale @ rotation`, with their domain."""

    center: Floats
    scale: Floats
    rotation: Floats
    domain: Domain

    @property
    def loadings(self) -> Floats:
        return self.rotation if self.domain.loadings is None else self.domain.loadings

    @property
    def weights(self) -> Floats:
        """Each component's unit direction in what the earlier ones leave of the columns."""
        basis, triangle = np.linalg.qr(self.rotation)
        return np.asarray(basis * np.sign(triangle.diagonal()))

    def scores(self, x: Floats) -> Floats:
        return (x - self.center) / self.scale @ self.rotation

    def distances(self, x: Floats) -> Floats:
        """A column each of T², Q and leverage."""
        domain, scores, freedom = self.domain, self.scores(x), self.domain.limits.freedom
        q = squared_lengths((x - self.center) / self.scale - scores @ self.loadings.T)
        within = scores**2 @ (1 / domain.score_squares)
        leverage = within + (domain.rows - freedom) / domain.rows
        return np.column_stack([freedom * within, q * (scores.shape[1] < x.shape[1]), leverage])

    def q_parts(self, x: Floats) -> Floats:
        """Return each column's share of each row's Q."""
        residuals = (x - self.center) / self.scale - self.scores(x) @ self.loadings.T
        return np.asarray(residuals**2 * (self.rotation.shape[1] < x.shape[1]))

    def t2_parts(self, x: Floats) -> Floats:
        """Return each column's share of each row's T². Some may be negative."""
        pulls = self.scores(x) * (self.domain.limits.freedom / self.domain.score_squares)
        return np.asarray((x - self.center) / self.scale * (pulls @ self.rotation.T))

    def vip(self) -> Floats:
        """Each column's variable importance in projection. Their squares average 1."""
        squares = self.domain.outcome_squares
        assert squares is not None
        return np.sqrt(len(self.rotation) * self.weights**2 @ squares / (squares.sum() or 1))

    def leading(self, count: int) -> Space:
        """The space of the first components."""
        old = self.domain
        domain = evolve(
            old,
            score_squares=old.score_squares[:count],
            loadings=None if old.loadings is None else old.loadings[:, :count],
            outcome_squares=None if old.outcome_squares is None else old.outcome_squares[:count],
            limits=old.limits.leading(count),
        )
        return Space(self.center, self.scale, self.rotation[:, :count], domain)


def compressed(summary: Summary) -> Summary:
    """The same summary with no more rows in its factor than columns, to be factorised twice."""
    factor = summary.factor
    if not factor or isinstance(factor, SparseRows) or factor.height <= len(summary.squares):
        return summary
    triangle = np.asarray(np.linalg.qr(factor.dense(), mode="r"))
    return evolve(summary, factor=Stack.of(triangle))


def _limits(columns: Summary, count: int, centred: bool) -> HeldOutLimits:
    """Return limits that lack their table, which takes rows and not only a summary."""
    freedom, total = columns.rows - centred, columns.squares[~columns.constant].sum()
    rounding = 1e-13 * total / freedom + ((100 * EPS * columns.mean) ** 2).sum()
    return HeldOutLimits(freedom=freedom, rounding=float(rounding), count=count)
