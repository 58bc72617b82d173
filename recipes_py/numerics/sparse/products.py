"""Products of columns, of which a product with a sparse column is sparse."""

from __future__ import annotations

import numpy as np

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.forms import block_around
from recipes_py.numerics.sparse.matrix import (
    Block,
    Matrix,
    Numbers,
    cells,
    dense,
    flagged,
    not_finite,
)


def column_products(x: Numbers, factors: Positions) -> Numbers:
    """Return a column for each row of `factors`, which has the positions of those to multiply."""
    if not isinstance(x, Matrix):
        return _dense_products(x, factors)
    zero = np.flatnonzero(x.fill == 0)
    stored, sizes = (
        block_around(x[:, zero], np.zeros(len(zero))).stored.tocsc(),
        np.full(x.shape[1], np.inf),
    )
    sizes[zero] = np.diff(stored.indptr)
    # A product can differ from zero only where its sparsest factor does.
    sparsest = np.take_along_axis(factors, sizes[factors].argmin(axis=1)[:, None], axis=1)[:, 0]
    is_sparse = np.isfinite(sizes[sparsest])

    used, within = np.unique(factors[~is_sparse], return_inverse=True)
    blocks: list[Block] = [_dense_products(dense(x[:, used]), within.reshape(-1, factors.shape[1]))]
    places = [np.flatnonzero(~is_sparse)]

    # Zero times a missing value is missing, so the products are grouped by their incomplete rows.
    masks, sets = flagged(x, not_finite)
    owners = np.full(x.shape[1], -1)
    for at, columns in enumerate(sets):
        owners[columns] = at
    kinds, kind = np.unique(np.sort(owners[factors], axis=1), axis=0, return_inverse=True)
    for at, incomplete in enumerate(kinds):
        if not len(own := np.flatnonzero(is_sparse & (kind.ravel() == at))):
            continue
        missing = np.asarray(masks[:, incomplete[incomplete >= 0]].any(axis=1))
        found = stored[:, np.searchsorted(zero, sparsest[own])].tocoo()
        rows, columns = (
            each[~missing[found.row]].astype(np.intp) for each in (found.row, found.col)
        )
        values = np.prod([cells(x, rows, each[columns]) for each in factors[own].T], axis=0)
        kept, shape = values != 0, (len(x), len(own))
        blocks.append(SparseBlock.counting(rows[kept], columns[kept], shape, missing, values[kept]))
        places.append(own)
    return Matrix.of(blocks, places)


def _dense_products(x: Floats, factors: Positions) -> Floats:
    require_room(len(x), len(factors), "the interactions", FEWER_COLUMNS)
    products = np.empty((len(factors), len(x)))
    for run in row_chunks(len(factors), len(x) * factors.shape[1], least=1):
        with np.errstate(invalid="ignore", over="ignore"):
            products[run] = x.T[factors[run]].prod(axis=1)
    return products.T
