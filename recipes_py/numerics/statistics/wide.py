"""The centred rows of wide data, used where they lie.

With many more columns than rows, a pass over the data costs as much as the algebra. So a fold's
rows are never copied together, and its loadings are never multiplied out.
"""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats, Positions, as_slice, row_chunks
from recipes_py.numerics.sparse.centred import SparseRows


@frozen(eq=False)
class Stack:
    """A matrix: some `columns` of blocks that stand on one another, each times a `factor`."""

    blocks: tuple[Floats, ...]
    columns: Positions
    factor: Floats

    @classmethod
    def of(cls, *blocks: Floats) -> Stack:
        return cls(blocks, np.arange(blocks[0].shape[1]), np.ones(blocks[0].shape[1]))

    @property
    def height(self) -> int:
        return sum(map(len, self.blocks))

    def take(self, at: Positions | slice) -> Stack:
        return Stack(self.blocks, self.columns[at], self.factor[at])

    def scaled(self, factor: Floats) -> Stack:
        return evolve(self, factor=self.factor * factor)

    def dense(self) -> Floats:
        # Changing the order in memory would cost several times as much as the copy.
        out = np.empty_like(self.blocks[0], shape=(self.height, len(self.factor)))
        return self._filled(out, as_slice(self.columns), self.factor)

    def gram(self) -> Floats:
        """The products of its rows with one another."""
        factor, height = self._spread(), self.height
        chunks = row_chunks(len(factor), height)
        gram, scratch = np.zeros((height, height)), np.empty((height, len(factor[chunks[0]])))
        for chunk in chunks:
            rows = self._filled(scratch[:, : len(factor[chunk])], chunk, factor[chunk])
            gram += rows @ rows.T
        return gram

    def products(self, x: Floats) -> Floats:
        """`x @ dense().T`"""
        weighted, at = np.zeros((len(x), self.blocks[0].shape[1])), as_slice(self.columns)
        if isinstance(at, slice):
            np.multiply(x, self.factor, out=weighted[:, at])
        else:
            weighted[:, at] = x * self.factor
        return np.vstack([np.dot(block, weighted.T) for block in self.blocks]).T

    def times(self, weights: Floats) -> Floats:
        """`dense() @ weights`"""
        spread = np.zeros((self.blocks[0].shape[1], weights.shape[1]))
        spread[as_slice(self.columns)] = weights * self.factor[:, None]
        return np.concatenate([np.dot(block, spread) for block in self.blocks])

    def _spread(self) -> Floats:
        """The factors among zeros for the other columns, which is cheaper than gathering."""
        spread = np.zeros(self.blocks[0].shape[1])
        spread[self.columns] = self.factor
        return spread

    def _filled(self, out: Floats, at: Positions | slice, factor: Floats) -> Floats:
        start = 0
        for block in self.blocks:
            np.multiply(block[:, at], factor, out=out[start : start + len(block)])
            start += len(block)
        return out


@frozen(eq=False)
class Mixed:
    """The matrix `rows.dense() @ mix`, which steps change without a pass over the rows."""

    rows: Stack
    mix: Floats

    @classmethod
    def of(cls, matrix: Stack | Mixed | SparseRows) -> Mixed:
        if isinstance(matrix, SparseRows):
            matrix = Stack.of(matrix.dense())
        return matrix if isinstance(matrix, Mixed) else cls(matrix, np.eye(len(matrix.factor)))

    @property
    def height(self) -> int:
        return self.rows.height

    def take(self, at: Positions | slice) -> Mixed:
        return Mixed(self.rows, self.mix[:, at])

    def scaled(self, factor: Floats) -> Mixed:
        return Mixed(self.rows, self.mix * factor)

    def dense(self) -> Floats:
        return self.rows.times(self.mix)

    def times(self, weights: Floats) -> Floats:
        return self.rows.times(self.mix @ weights)


@frozen(eq=False)
class TrainingScores:
    """The components of the rows that they were found from, which come with finding them."""

    rows: Stack
    values: Floats

    def of(self, rows: object) -> Floats | None:
        """None for other rows than its own."""
        return self.values if isinstance(rows, Stack) and rows.blocks is self.rows.blocks else None


@frozen(eq=False)
class RowWeights:
    """The weights `rows.dense().T @ shares`: each component as a combination of rows."""

    rows: Stack
    shares: Floats
    scores: TrainingScores

    def dense(self) -> Floats:
        return self.rows.dense().T @ self.shares

    def apply(self, centred: Floats, out: Floats | None = None) -> Floats:
        return np.matmul(self.rows.products(centred), self.shares, out=out)
