"""A matrix of dense and sparse blocks, which steps, statistics and engines all take.

It can be indexed, multiplied, centred and scaled as an array can. NumPy's own functions refuse it,
so nothing makes it dense but `dense`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice, other_than
from recipes_py.numerics.sparse.block import LARGE, Cellwise, SparseBlock

Block: TypeAlias = Floats | SparseBlock


@frozen(eq=False)
class Matrix:
    blocks: tuple[Block, ...]
    places: tuple[Positions, ...]
    """For each block, where its columns stand in the matrix."""

    __array_ufunc__ = None

    @classmethod
    def of(
        cls, parts: Sequence[Block | Matrix], places: Sequence[Positions] | None = None
    ) -> Matrix:
        """Put some parts side by side, or at their `places`. Blocks that are alike are joined."""
        if places is None:
            edges = np.cumsum([0, *(part.shape[1] for part in parts)])
            places = list(map(np.arange, edges, edges[1:]))
        alike: dict[object, list[tuple[Block, Positions]]] = {}
        for part, at in zip(parts, places, strict=True):
            own = part if isinstance(part, Matrix) else cls((part,), (np.arange(len(at)),))
            for block, within in own.placed:
                alike.setdefault(_kind(block), []).append((block, at[within]))
        groups = [tuple(zip(*group, strict=True)) for group in alike.values()]
        return cls(
            tuple([_joined(blocks) for blocks, _ in groups]),
            tuple([np.concatenate(own) for _, own in groups]),
        )

    @property
    def placed(self) -> list[tuple[Block, Positions]]:
        return list(zip(self.blocks, self.places, strict=True))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.blocks[0].shape[0], sum(map(len, self.places))

    @property
    def size(self) -> int:
        """The number of cells that are stored."""
        return sum(b.stored.nnz if isinstance(b, SparseBlock) else b.size for b in self.blocks)

    @property
    def fill(self) -> Floats:
        """The value of each sparse column's unstored cells, and NaN for a dense column."""
        return self.by_column(lambda x: np.full(x.shape[1], np.nan), lambda block: block.fill)

    @property
    def T(self) -> _Transposed:
        return _Transposed(self)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Matrix:
        """Take some rows, or `[:, columns]`, which must be distinct."""
        if not isinstance(key, tuple):
            taken = [b.take(key) if isinstance(b, SparseBlock) else b[key] for b in self.blocks]
            return Matrix(tuple(taken), self.places)
        assert key[0] == slice(None)
        every = np.arange(self.shape[1])
        if np.array_equal(wanted := every[key[1]], every):
            return self
        new = np.full(len(every), -1)
        new[wanted] = np.arange(len(wanted))
        kept = [(b, np.flatnonzero(new[at] >= 0), at) for b, at in self.placed]
        kept = [each for each in kept if len(each[1])] or kept[:1]
        return Matrix(
            tuple([_columns(block, own) for block, own, _ in kept]),
            tuple([new[at[own]] for _, own, at in kept]),
        )

    def __sub__(self, center: Floats) -> Matrix:
        return self.mapped(lambda values, at: values - center[at]) if center.any() else self

    def __mul__(self, factor: Floats) -> Matrix:
        return self.mapped(lambda values, at: values * factor[at]) if (factor != 1).any() else self

    def __truediv__(self, scale: Floats) -> Matrix:
        return self.mapped(lambda values, at: values / scale[at]) if (scale != 1).any() else self

    def __matmul__(self, weights: Floats) -> Floats:
        out = np.zeros((len(self), *weights.shape[1:]))
        for block, at in self._sliced:
            if not isinstance(block, SparseBlock):
                out += block @ weights[at]
                continue
            out += block.offsets @ (own := weights[at])
            out += block.fill @ own
            if block.missing is not None:
                out[block.missing] = np.nan
        return out

    def __rmatmul__(self, rows: Floats) -> Floats:
        """Return `rows @ self`. No cell may be missing."""
        out = np.empty((*rows.shape[:-1], self.shape[1]))
        for block, at in self._sliced:
            if isinstance(block, SparseBlock):
                totals = rows.sum(axis=-1, keepdims=True)
                out[..., at] = (block.transposed_offsets @ rows.T).T + totals * block.fill
            else:
                out[..., at] = rows @ block
        return out

    def mapped(self, function: Cellwise) -> Matrix:
        """Change every cell, by its value and its column."""

        def own(block: Block, at: Positions) -> Block:
            if isinstance(block, SparseBlock):
                return block.mapped(lambda values, columns: function(values, at[columns]))
            return function(block, at)

        return Matrix(tuple([own(block, at) for block, at in self.placed]), self.places)

    def by_column(
        self, of_dense: Callable[[Floats], Any], of_sparse: Callable[[SparseBlock], Any]
    ) -> Floats:
        """Join the figures that each block gives along their last axis, one for each column."""
        found = [of_sparse(b) if isinstance(b, SparseBlock) else of_dense(b) for b in self.blocks]
        figures = np.concatenate([np.asarray(each, dtype=float) for each in found], axis=-1)
        out = np.empty_like(figures)
        out[..., np.concatenate(self.places)] = figures
        return out

    def offset_products(self, weights: Floats) -> Any:
        """Return the weighted cross-products of the columns less their fills, as a SciPy matrix."""
        from scipy.sparse import bmat, csr_array

        plain = [b.offsets if isinstance(b, SparseBlock) else b for b in self.blocks]
        weighted = [each * weights[:, None] for each in plain]
        products = bmat([[csr_array(a.T @ b) for b in weighted] for a in plain], format="csr")
        order = np.argsort(np.concatenate(self.places))
        return csr_array(products)[order][:, order]

    @cached_property
    def _sliced(self) -> list[tuple[Block, Positions | slice]]:
        return [(block, as_slice(at)) for block, at in self.placed]


@frozen(eq=False)
class _Transposed:
    matrix: Matrix

    __array_ufunc__ = None

    def __rmatmul__(self, slopes: Floats) -> Floats:
        return (self.matrix @ slopes.T).T


Numbers: TypeAlias = Floats | Matrix


def dense(x: Numbers) -> Floats:
    """Return the numbers as an array, unless that would be too large."""
    if not isinstance(x, Matrix):
        return x
    require_room(*x.shape, "the dense columns", FEWER_COLUMNS)
    blocks = [each.dense() if isinstance(each, SparseBlock) else each for each in x.blocks]
    if len(blocks) == 1 and isinstance(as_slice(x.places[0]), slice):
        return blocks[0]
    out = np.empty(x.shape, order="F")
    for block, at in zip(blocks, x.places, strict=True):
        out[:, as_slice(at)] = block
    return out


def placed_blocks(x: Numbers) -> list[tuple[Block, Positions]]:
    """Return each block with the positions of its columns. An array is one block."""
    return x.placed if isinstance(x, Matrix) else [(x, np.arange(x.shape[1]))]


def beside(*parts: Numbers) -> Numbers:
    """Put some columns side by side. A vector is one column."""
    if any(isinstance(part, Matrix) for part in parts):
        return Matrix.of([each if len(each.shape) > 1 else each[:, None] for each in parts])
    return np.column_stack(parts)  # type: ignore[arg-type]


def replaced(x: Matrix, at: Positions, values: Block | Matrix) -> Matrix:
    """Return a matrix with other values in some columns."""
    others = other_than(at, x.shape[1])
    return Matrix.of([x[:, others], values], [others, at])


def cells(x: Numbers, rows: Positions, columns: Positions) -> Floats:
    """Return the value at each pair of a row and a column."""
    if not isinstance(x, Matrix):
        return x[rows, columns]
    out = np.empty(len(rows))
    for block, at in x.placed:
        within = np.full(x.shape[1], -1)
        within[at] = np.arange(len(at))
        own = np.flatnonzero(within[columns] >= 0)
        pairs = rows[own], within[columns[own]]
        out[own] = block.cells(*pairs) if isinstance(block, SparseBlock) else block[pairs]
    return out


def flagged(x: Numbers, test: Callable[[Floats], Mask]) -> tuple[Mask, list[Positions]]:
    """Find the cells that pass a test for unusual values, such as `np.isnan`.

    It returns a mask with a column for each set of columns that have such cells in the same rows,
    and those sets. So the missing rows of thousands of dummies take one column.
    """
    masks, sets = [np.zeros((len(x), 0), dtype=bool)], []
    for block, at in placed_blocks(x):
        if isinstance(block, SparseBlock):
            if len(at) and block.missing is not None and test(np.array([np.nan]))[0]:
                masks.append(block.missing[:, None])
                sets.append(np.sort(at))
            odd = np.unique(block.stored.indices[test(block.stored.data)])
            block, at = block.columns(odd).dense() if len(odd) else np.empty((len(x), 0)), at[odd]
        found = np.flatnonzero((mask := test(block)).any(axis=0))
        masks.append(mask[:, found])
        sets += list(at[found, None])
    return np.hstack(masks), sets


def extremes(x: Numbers) -> tuple[Floats, Floats]:
    """Return each column's lowest and highest value, missing ones aside."""
    if not isinstance(x, Matrix):
        return np.fmin.reduce(x), np.fmax.reduce(x)
    low, high = x.by_column(extremes, SparseBlock.extremes)
    return low, high


def not_finite(values: Floats) -> Mask:
    return ~np.isfinite(values)


def rows_with(x: Numbers, test: Callable[[Floats], Mask]) -> Mask:
    """Mark the rows in which some cell passes a test for unusual values."""
    return np.asarray((flagged(x, test)[0] if isinstance(x, Matrix) else test(x)).any(axis=1))


def by_dense_rows(function: Callable[[Floats], Floats], x: Numbers) -> Floats:
    """Apply a function that needs an array, to a few rows of a sparse matrix at a time."""
    if not isinstance(x, Matrix):
        return function(x)
    step = max(LARGE // 4 // max(x.shape[1], 1), 1)
    runs = range(0, max(len(x), 1), step)
    return np.concatenate([function(dense(x[start : start + step])) for start in runs])


def _kind(block: Block) -> object:
    if not isinstance(block, SparseBlock):
        return "dense"
    return None if block.missing is None else np.packbits(block.missing).tobytes()


def _columns(block: Block, at: Positions) -> Block:
    if len(at) == block.shape[1]:
        return block
    return block.columns(at) if isinstance(block, SparseBlock) else block[:, as_slice(at)]


def _joined(blocks: Sequence[Any]) -> Block:
    from scipy.sparse import hstack

    if len(blocks) == 1:
        return blocks[0]  # type: ignore[no-any-return]
    if not isinstance(blocks[0], SparseBlock):
        return np.hstack(blocks)
    stored = hstack([each.stored for each in blocks], format="csr")
    fill = np.concatenate([each.fill for each in blocks])
    return SparseBlock(type(blocks[0].stored)(stored), fill, blocks[0].missing)
