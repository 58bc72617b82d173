"""The centred, weighted rows of a sparse matrix, as the factor of a `Summary`."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.sparse.matrix import Matrix, dense


@frozen(eq=False)
class SparseRows:
    """The matrix `roots[:, None] * rows`."""

    rows: Matrix
    roots: Floats
    """The square root of each row's weight."""

    __array_ufunc__ = None

    @property
    def height(self) -> int:
        return len(self.rows)

    def take(self, at: Positions | slice) -> SparseRows:
        return evolve(self, rows=self.rows[:, at])

    def scaled(self, factor: Floats) -> SparseRows:
        return evolve(self, rows=self.rows * factor)

    def dense(self) -> Floats:
        # Whatever needs them dense goes on to factorise them.
        require_room(*self.rows.shape, "the dense columns", FEWER_COLUMNS, copies=4)
        return dense(self.rows) * self.roots[:, None]

    def times(self, weights: Floats) -> Floats:
        return np.asarray(((self.rows @ weights).T * self.roots).T)

    def __matmul__(self, weights: Floats) -> Floats:
        return self.times(weights)

    def __rmatmul__(self, rows: Floats) -> Floats:
        return (rows * self.roots) @ self.rows
