"""The forms in which other libraries, and the trees, take a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.numerics.arrays import Floats, Positions, other_than, row_chunks
from recipes_py.numerics.sparse.block import FEWEST_COLUMNS, LARGE, SparseBlock
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense, flagged, placed_blocks


def compacted(x: Numbers, never: Sequence[int] = ()) -> Numbers:
    """Return the form in which trees learn from some numbers, whichever way those were stored.

    A library's ties and bins depend on that form, so the values alone decide it. In a large table,
    the columns that hold one value in nine rows of ten are sparse, and a missing value in them
    counts as that value.
    """
    height, width = x.shape
    if height * width < LARGE or width < FEWEST_COLUMNS:
        return dense(x)
    sample = np.sort(dense(x[np.linspace(0, height - 1, 63).astype(np.intp)]), axis=0)
    known = np.count_nonzero(~np.isnan(sample), axis=0)
    common = sample[known // 2, np.arange(width)]
    likely = 2 * np.count_nonzero(sample == common, axis=0) > known
    likely[list(never)] = False
    if height * len(at := np.flatnonzero(likely)) < LARGE:
        return dense(x)
    block = block_around(x[:, at], common[at])
    unusual = np.bincount(block.stored.indices, minlength=len(at))
    if height * len(chosen := np.flatnonzero(10 * unusual <= height)) < LARGE:
        return dense(x)
    others = other_than(at[chosen], width)
    return Matrix((dense(x[:, others]), block.columns(chosen)), (others, at[chosen]))


def block_around(x: Numbers, fill: Floats) -> SparseBlock:
    """Return a block of the cells that are neither missing nor their column's `fill`."""
    found: list[tuple[Any, ...]] = [(np.arange(0), np.arange(0), np.empty(0))]
    for block, at in placed_blocks(x):
        rest: Numbers = block  # type: ignore[assignment]
        if isinstance(block, SparseBlock):
            columns, same = block.stored.indices, block.fill == fill[at]
            own = same[columns]
            found.append((block.stored_rows[own], at[columns[own]], block.stored.data[own]))
            rest, at = Matrix.of([block])[:, ~same], at[~same]
        for run in row_chunks(len(x), len(at)) if len(at) else ():
            values = dense(rest[run])
            rows, columns = np.nonzero((values != fill[at]) & ~np.isnan(values))
            found.append((rows + run.start, at[columns], values[rows, columns]))
    rows, columns, values = map(np.concatenate, zip(*found, strict=True))
    kept = (values != fill[columns]) & ~np.isnan(values)
    block = SparseBlock.counting(rows[kept], columns[kept], x.shape, values=values[kept])
    return SparseBlock(block.stored, fill)


def filled_in(x: Matrix, values: Floats) -> Matrix:
    """Return a matrix with each column's missing cells replaced by its value."""
    blocks = []
    for block, at in x.mapped(lambda v, at: np.where(np.isnan(v), values[at], v)).placed:
        if isinstance(block, SparseBlock) and block.missing is not None:
            rows, own = np.flatnonzero(block.missing), np.flatnonzero(values[at] != block.fill)
            require_room(len(rows), 4 * len(own), "the imputed rows", "Use step_unknown() first.")
            added = SparseBlock.counting(
                np.append(block.stored_rows, np.repeat(rows, len(own))),
                np.append(block.stored.indices, np.tile(own, len(rows))),
                block.shape,
                values=np.append(block.stored.data, np.tile(values[at][own], len(rows))),
            )
            block = SparseBlock(added.stored, block.fill)
        blocks.append(block)
    return Matrix(tuple(blocks), x.places)


def zero_filled(x: Numbers) -> Positions | None:
    """Return the sparse columns whose other cells are 0, if the matrix is sparse as SciPy means it.

    It is not once centring has moved most of those cells, or if any row of a block is missing.
    """
    if not isinstance(x, Matrix) or flagged(x, np.isnan)[1]:
        return None
    at = np.flatnonzero((fill := x.fill) == 0)
    return at if 2 * len(at) > np.count_nonzero(~np.isnan(fill)) else None


def as_scipy(x: Numbers, implicit: Positions) -> Any:
    """Return a `csr_matrix` that leaves out the zeros and missing values of the `implicit` columns.

    The other columns are stored whole, since XGBoost takes a cell that is left out as missing.
    """
    from scipy.sparse import csr_matrix

    block = block_around(x[:, implicit], np.zeros(len(implicit)))
    others = other_than(implicit, x.shape[1])
    # The coordinates of a cell take more room than its value.
    require_room(len(x), 4 * len(others), "the dense columns", FEWER_COLUMNS)
    values = np.append(block.stored.data, dense(x[:, others]))
    rows = np.append(block.stored_rows, np.repeat(np.arange(len(x)), len(others)))
    columns = np.append(implicit[block.stored.indices], np.tile(others, len(x)))
    # scikit-learn takes only 32-bit positions.
    return csr_matrix((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=x.shape)


def exactly_as_scipy(x: Numbers) -> Any:
    """Return a `csc_array` with the same value in every cell, the missing ones too."""
    from scipy.sparse import csc_array, hstack

    if not isinstance(x, Matrix):
        return csc_array(x)
    parts = []
    for block in x.blocks:
        if not isinstance(block, SparseBlock):
            parts.append(csc_array(block))
            continue
        height, width = block.shape
        rows = np.arange(0) if block.missing is None else np.flatnonzero(block.missing)
        columns = np.flatnonzero(block.fill)
        require_room(height, 3 * len(columns), "the centred columns", "Leave the centring out.")
        require_room(len(rows), 3 * width, "the missing rows", "Fill them with step_unknown().")
        zero = block.fill[block.stored.indices] == 0
        own = block.holding(np.where(zero, block.stored.data, 0))
        centred = np.nan_to_num(block.columns(columns).dense(), posinf=np.inf, neginf=-np.inf)
        extra = SparseBlock.counting(
            np.append(np.repeat(rows, width), np.repeat(np.arange(height), len(columns))),
            np.append(np.tile(np.arange(width), len(rows)), np.tile(columns, height)),
            block.shape,
            values=np.append(np.full(len(rows) * width, np.nan), centred),
        )
        parts.append(csc_array(own + extra.stored))
    return csc_array(hstack(parts, format="csc"))[:, np.argsort(np.concatenate(x.places))]
