"""Each fold's summary, merged from blocks of rows that are read once.

Blocks are only ever added. Taking a fold away from the total would let one outlier in it wipe out
the digits of all the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.numerics.summary import Summary, is_constant, require_squarable


class Block:
    """The moments of some rows. `cross` says whether to form their p-by-p cross-products."""

    def __init__(self, x: Floats, *, cross: bool) -> None:
        self.x = x
        self.low, self.high = x.min(axis=0), x.max(axis=0)
        width = x.shape[1]
        sums, products = np.zeros(width), np.zeros((width, width) if cross else width)
        with np.errstate(over="ignore", invalid="ignore"):
            self.anchor = np.where(self.low == self.high, self.low, x.mean(axis=0))
            for rows in row_chunks(*x.shape):
                chunk = x[rows] - self.anchor
                sums += chunk.sum(axis=0)
                products += chunk.T @ chunk if cross else np.einsum("ij,ij->j", chunk, chunk)
            self.offset = sums / len(x)
            products -= np.outer(sums, self.offset) if cross else sums * self.offset
        self.products = products

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.low).all() and np.isfinite(self.high).all())

    @cached_property
    def triangle(self) -> Floats:
        """The R of the centred rows' QR."""
        return np.asarray(np.linalg.qr(self.x - self.anchor - self.offset, mode="r"))


def worth_sharing(blocks: int, rows: int, columns: int, *, cross: bool) -> bool:
    """Whether keeping this many blocks' moments beats summarising each fold's rows afresh."""
    return 4 * blocks <= rows and blocks * columns ** (1 + cross) <= max(rows * columns, 2**25)


def merge(blocks: Sequence[Block]) -> Summary:
    """The summary of all the blocks' rows together."""
    sizes = np.array([len(block.x) for block in blocks], dtype=float)
    rows = int(sizes.sum())
    low = np.min([block.low for block in blocks], axis=0)
    high = np.max([block.high for block in blocks], axis=0)
    constant = is_constant(low, high)
    with np.errstate(over="ignore", invalid="ignore"):
        anchors = np.array([block.anchor for block in blocks])
        anchor = np.where(constant, (low + high) / 2, sizes @ anchors / rows)
        means = anchors - anchor + [block.offset for block in blocks]
        offset = np.where(constant, 0, sizes @ means / rows)
        between = (means - offset) * np.sqrt(sizes)[:, None]
        products = blocks[0].products.copy()
        for block in blocks[1:]:
            products += block.products
        wide = products.ndim == 1
        products += np.einsum("ij,ij->j", between, between) if wide else between.T @ between
    products[constant] = products[..., constant] = 0
    squares = products if wide else np.diag(products)
    require_squarable(squares, constant)

    def root() -> Floats:
        if wide:
            stack = np.vstack([block.x for block in blocks])
            stack -= anchor
            stack -= offset
        else:
            stack = np.vstack([*(block.triangle for block in blocks), between])
        stack[:, constant] = 0
        return stack if wide else np.asarray(np.linalg.qr(stack, mode="r"))

    return Summary(
        rows=rows,
        counts=rows,
        anchor=anchor,
        offset=offset,
        squares=squares,
        constant=constant,
        root=cache(root),
        cross=None if wide else products,
        gross=None if wide else squares,
        quick=True,
    )
