"""`ElasticNet`'s problem on a sparse matrix."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from recipes_py.errors import ArgumentError
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.regression.sparse_net import (
    Change,
    few_products,
    first_of_twins,
    sparse_minimum,
    warn_of_no_convergence,
)
from recipes_py.numerics.sparse.centred import SparseRows
from recipes_py.numerics.statistics.summary import Summary


@frozen(kw_only=True, eq=False)
class SparseElasticNet:
    """It holds the standardised columns' cross-products if they are few, or else the rows."""

    products: tuple[Floats, Positions, Positions] | None
    """The parts of a SciPy matrix: the cross-products about the columns' `fill`, over n."""
    fill: Floats
    rows: SparseRows | None = field(metadata={"saved": False})
    pulls: Floats
    """Each column's covariance with the outcome."""
    variances: Floats
    firsts: Mask
    """The columns that are not copies of earlier ones."""
    scale: Floats
    spread: float

    @classmethod
    def of(cls, summary: Summary, scale: Floats, spread: float) -> SparseElasticNet:
        """Make the problem of a summary whose columns have been divided by `scale`."""
        both = summary.factor
        assert isinstance(both, SparseRows)
        both = evolve(both, roots=both.roots / np.sqrt(summary.rows))
        rows, y = both.take(slice(-1)), both.take(slice(-1, None)).dense()[:, 0]
        products = None
        if few_products(rows.rows):
            found = rows.rows.offset_products(rows.roots**2)
            products = found.data, found.indices, found.indptr
        return cls(
            products=products,
            fill=np.nan_to_num(rows.rows.fill),
            rows=None if products else rows,
            pulls=y @ rows,
            variances=summary.squares[:-1] / summary.rows,
            firsts=first_of_twins(rows.rows),
            scale=scale,
            spread=spread,
        )

    def largest_penalty(self, mixture: float) -> float:
        return float(np.abs(self.pulls).max(initial=0)) / max(mixture, 1e-3)

    def slopes(self, penalties: Floats, mixture: float) -> Floats:
        """Return a column of slopes, in the columns' own units, for each penalty."""
        if self.products is None and self.rows is None:
            raise ArgumentError("a saved fit lacks the rows for another penalty. Fit it with that.")
        slopes, point = np.zeros((len(self.scale), len(penalties))), np.zeros((1, len(self.scale)))
        usable = (self.variances > 0) & (self.firsts | (mixture < 1))
        for at in np.argsort(-penalties):
            lasso, ridge = penalties[at] * np.array([mixture, (1 - mixture) / self.spread])
            point, _, converged = sparse_minimum(_Squares(self), point, lasso, ridge, usable[None])
            warn_of_no_convergence(converged)
            slopes[:, at] = point[0] / self.scale
        return slopes

    @cached_property
    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array(self.products, shape=(len(self.scale),) * 2)

    def curvature(self, terms: Positions | slice) -> Callable[[Floats], Floats]:
        """Return what multiplies a vector by the covariance matrix of some columns."""
        if self.rows is not None:
            rows = self.rows.take(terms)
            return lambda vector: (rows @ vector) @ rows
        own = self.matrix if isinstance(terms, slice) else self.matrix[terms][:, terms]
        fill = self.fill[terms]
        return lambda vector: own @ vector - fill * (fill @ vector)


@frozen(eq=False)
class _Squares:
    problem: SparseElasticNet

    @property
    def unit(self) -> float:
        return self.problem.spread

    def slopes(self, point: Floats) -> tuple[Floats, Floats]:
        own = self.problem
        return (own.curvature(slice(None))(point[0]) - own.pulls)[None], own.variances[None]

    def near(self, point: Floats, terms: Positions) -> Change:
        gradient = self.slopes(point)[0][0, terms]
        times = self.problem.curvature(slice(None) if len(terms) == point.shape[1] else terms)

        def change(step: Floats) -> tuple[float, Floats]:
            turn = times(step[0])
            return float((gradient + turn / 2) @ step[0]), (gradient + turn)[None]

        return change
