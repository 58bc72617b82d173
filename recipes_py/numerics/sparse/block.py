"""Columns that hold one value in nearly every row."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats, Mask, Positions

Sparsity: TypeAlias = Literal["auto", "yes", "no"]
Cellwise: TypeAlias = Callable[[Floats, Positions], Floats]
"""A function of some cells' values and of their columns."""

FEWEST_COLUMNS, LARGE = 100, 2**24


def wants_sparse(setting: Sparsity, rows: int, columns: int, stored: int) -> bool:
    """Say whether to keep a table sparse, of which so many cells would be `stored`."""
    if setting != "auto":
        return setting == "yes"
    cells = rows * columns
    most = 0.25 if cells >= LARGE else 0.05
    return columns >= FEWEST_COLUMNS and cells >= 2**19 and stored <= most * cells


@frozen(eq=False)
class SparseBlock:
    """Some columns, of which only the unusual cells are stored.

    A nominal column's dummies have at most one such cell in a row, so they are its level codes.
    """

    stored: Any
    """A SciPy `csr_array` of the cells' own values."""
    fill: Floats
    """The value of each column's other cells. Centring changes this, and so stores nothing new."""
    missing: Mask | None = None
    """The rows in which every cell is missing. They have no stored cells."""

    @classmethod
    def of(cls, matrix: Any, missing: Mask | None = None) -> SparseBlock:
        """Make a block from any SciPy sparse matrix."""
        from scipy.sparse import csr_array

        stored = csr_array(matrix, dtype=np.float64)
        if missing is not None and missing.any():
            stored = csr_array(stored.multiply(~missing[:, None]))
            stored.eliminate_zeros()
        else:
            missing = None
        stored.sum_duplicates()
        if max(stored.nnz, *stored.shape) < 2**31:
            # Products are quicker with short positions, which SciPy does not choose by itself.
            stored.indices = stored.indices.astype(np.int32, copy=False)
            stored.indptr = stored.indptr.astype(np.int32, copy=False)
        return cls(stored, np.zeros(stored.shape[1]), missing)

    @classmethod
    def counting(
        cls,
        rows: Positions,
        columns: Positions,
        shape: tuple[int, int],
        missing: Mask | None = None,
        values: Floats | None = None,
    ) -> SparseBlock:
        """Make a block that counts the pairs of a row and a column, or adds up their `values`."""
        from scipy.sparse import coo_array

        values = np.ones(len(rows)) if values is None else values
        return cls.of(coo_array((values, (rows, columns)), shape=shape), missing)

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored.shape  # type: ignore[no-any-return]

    @cached_property
    def offsets(self) -> Any:
        """The block less its `fill`, as a SciPy matrix."""
        if not self.fill.any():
            return self.stored
        return self.holding(self.stored.data - self.fill[self.stored.indices])

    @cached_property
    def transposed_offsets(self) -> Any:
        return self.offsets.T

    @cached_property
    def by_columns(self) -> Any:
        return self.stored.tocsc()

    @property
    def stored_rows(self) -> Positions:
        """The row of each stored cell."""
        return np.repeat(np.arange(self.shape[0]), np.diff(self.stored.indptr))

    def holding(self, values: Floats) -> Any:
        """Return a SciPy matrix with other values in the stored cells."""
        old = self.stored
        return type(old)((values, old.indices, old.indptr), shape=old.shape)

    def take(self, rows: Any) -> SparseBlock:
        missing = None if self.missing is None else self.missing[rows]
        incomplete = missing is not None and missing.any()
        return SparseBlock(self.stored[rows], self.fill, missing if incomplete else None)

    def columns(self, at: Positions) -> SparseBlock:
        return evolve(self, stored=self.stored[:, at].sorted_indices(), fill=self.fill[at])

    def mapped(self, function: Cellwise) -> SparseBlock:
        values = function(self.stored.data, self.stored.indices)
        fill = function(self.fill, np.arange(len(self.fill)))
        return evolve(self, stored=self.holding(values), fill=fill)

    def dense(self) -> Floats:
        out = np.zeros(self.shape, order="F")
        if self.fill.any():
            out[:] = self.fill
        out[self.stored_rows, self.stored.indices] = self.stored.data
        if self.missing is not None:
            out[self.missing] = np.nan
        return out

    def cells(self, rows: Positions, columns: Positions) -> Floats:
        """Return the value at each pair of a row and a column."""
        keys, wanted, values = self._keys, rows * self.shape[1] + columns, self.fill[columns]
        if len(keys):
            at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            values = np.where(keys[at] == wanted, self.stored.data[at], values)
        return values if self.missing is None else np.where(self.missing[rows], np.nan, values)

    def tallied(self, weights: Floats | None) -> tuple[Positions, Floats, Floats]:
        """Return the column, value and weight of each stored cell, and then of each `fill`.

        A fill weighs as much as the rows that hold it, which may be nothing.
        """
        (height, width), columns = self.shape, self.stored.indices
        known = np.ones(height, dtype=bool) if self.missing is None else ~self.missing
        rest = np.count_nonzero(known) - np.bincount(columns, minlength=width).astype(float)
        own = np.ones(len(columns))
        if weights is not None:
            own = weights[self.stored_rows]
            rest = (rest > 0) * np.maximum(
                weights[known].sum() - np.bincount(columns, own, width), 0
            )
        values = np.append(self.stored.data, self.fill)
        return np.append(columns, np.arange(width)), values, np.append(own, rest)

    def extremes(self) -> Floats:
        """Return a row of the columns' lowest known values, and one of their highest."""
        columns, values, weights = self.tallied(None)
        ends = np.tile(np.where(weights[self.stored.nnz :] > 0, self.fill, np.nan), (2, 1))
        for reduce, end in zip((np.fmin, np.fmax), ends, strict=True):
            reduce.at(end, columns[: self.stored.nnz], values[: self.stored.nnz])
        return ends

    def distinct(self, weights: Floats | None) -> tuple[Positions, Floats, Positions]:
        """Return the column and the weight of each distinct value, by column and then by value.

        Last comes the position among those of each cell that `tallied` gives.
        """
        columns, values, own = self.tallied(weights)
        order = np.lexsort((values, columns))
        columns, values, starts = columns[order], values[order], np.ones(len(order), dtype=bool)
        starts[1:] = (columns[1:] != columns[:-1]) | (values[1:] != values[:-1])
        places = np.empty_like(order)
        places[order] = np.cumsum(starts) - 1
        return (
            columns[starts],
            np.where(np.isnan(values[starts]), 0.0, np.bincount(places, own)),
            places,
        )

    def ranked(self, *, by_rows: bool) -> SparseBlock:
        """Return each cell's rank in its column: among the rows, or among the distinct values."""
        columns, counts, places = self.distinct(None)
        counts = counts if by_rows else np.ones(len(counts))
        before = np.cumsum(counts) - counts
        ranks = (before - before[np.searchsorted(columns, columns)] + (counts + 1) / 2)[places]
        edge = self.stored.nnz
        return evolve(self, stored=self.holding(ranks[:edge]), fill=ranks[edge:])

    @cached_property
    def _keys(self) -> Positions:
        return np.asarray(self.stored_rows * self.shape[1] + self.stored.indices)
