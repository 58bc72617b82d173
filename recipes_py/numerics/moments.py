"""Each fold's summary, merged from blocks of rows that are read once.

Blocks are only ever added. Taking a fold away from the total would let one outlier in it wipe out
the digits of all the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from recipes_py.numerics.arrays import Floats, row_chunks
from recipes_py.numerics.summary import Summary, is_constant, once, require_squarable
from recipes_py.numerics.wide import Stack


class Block:
    """The moments of some rows. `cross` says whether to form their p-by-p cross-products."""

    def __init__(self, x: Floats, *, cross: bool) -> None:
        self.x = x
        self.low, self.high = x.min(axis=0), x.max(axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            self.anchor = np.where(self.low == self.high, self.low, x.sum(axis=0) / len(x))
            if cross:
                sums, self.products = _sums_and_products(x, self.anchor)
                self.offset = sums / len(x)
                self.products -= sums[:, None] * self.offset
            else:
                self.root = x - self.anchor
                self.offset = self.root.sum(axis=0) / len(x)
                self.root -= self.offset
                self.products = np.einsum("ij,ij->j", self.root, self.root)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.low).all() and np.isfinite(self.high).all())

    @cached_property
    def root(self) -> Floats:
        """The R of the centred rows' QR; without cross-products, those rows themselves."""
        return np.asarray(np.linalg.qr(self.x - self.anchor - self.offset, mode="r"))


def _sums_and_products(x: Floats, anchor: Floats) -> tuple[Floats, Floats]:
    first, *others = row_chunks(*x.shape)
    chunk = x[first] - anchor
    sums, products = chunk.sum(axis=0), chunk.T @ chunk
    for rows in others:
        chunk = x[rows] - anchor
        sums += chunk.sum(axis=0)
        products += chunk.T @ chunk
    return sums, products


def worth_sharing(blocks: int, rows: int, columns: int, *, cross: bool) -> bool:
    """Whether keeping this many blocks' moments beats summarising each fold's rows afresh."""
    return 4 * blocks <= rows and blocks * columns ** (1 + cross) <= max(rows * columns, 2**25)


def merge(blocks: Sequence[Block]) -> Summary:
    """The summary of all the blocks' rows together."""
    sizes = np.array([len(block.x) for block in blocks], dtype=float)
    rows = int(sizes.sum())
    low = reduce(np.minimum, [block.low for block in blocks])
    high = reduce(np.maximum, [block.high for block in blocks])
    constant, wide = is_constant(low, high), blocks[0].products.ndim == 1
    with np.errstate(over="ignore", invalid="ignore"):
        between = np.array([block.anchor for block in blocks])
        anchor = np.where(constant, (low + high) / 2, sizes @ between / rows)
        between -= anchor
        between += [block.offset for block in blocks]
        offset = np.where(constant, 0, sizes @ between / rows)
        between -= offset
        between *= np.sqrt(sizes)[:, None]
        products = np.einsum("ij,ij->j", between, between) if wide else between.T @ between
        for block in blocks:
            products += block.products
    if constant.any():
        products[constant] = products[..., constant] = 0
    squares = products if wide else products.diagonal()
    require_squarable(squares, constant)

    def stack() -> Stack:
        roots = (*(block.root for block in blocks), between)
        return Stack(roots, np.arange(len(anchor)), (~constant).astype(float))

    rows_in_place = stack() if wide else None
    return Summary(
        rows=rows,
        counts=rows,
        anchor=anchor,
        offset=offset,
        squares=squares,
        constant=constant,
        root=once(
            rows_in_place.dense
            if rows_in_place
            else lambda: np.asarray(np.linalg.qr(stack().dense(), mode="r"))
        ),
        cross=None if wide else products,
        gross=None if wide else squares,
        stack=rows_in_place,
        quick=True,
    )
