"""The moments of a block of rows, which merge into those of any set of blocks.

Blocks are only ever added. Taking a fold away from the total would let one outlier in it wipe out
the digits of all the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from recipes_py.numerics.arrays import Floats, column_ranges
from recipes_py.numerics.sparse.block import SparseBlock
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, dense
from recipes_py.numerics.statistics.summary import Summary, is_constant, require_squarable
from recipes_py.numerics.statistics.wide import Stack


@frozen(kw_only=True, eq=False)
class Moments:
    """The size, range, mean and centred cross-products of some rows."""

    rows: float
    """The number of observations."""
    weight: float
    """The sum of their weights, which for importance weights is another number."""
    low: Floats
    high: Floats
    anchor: Floats
    offset: Floats
    products: Floats
    """The p-by-p cross-products; for wide data, only their diagonal."""
    roots: tuple[Floats, ...] = ()
    """Matrices that, stood on one another, are a factor of the cross-products. They are
    there if QR was asked for, and for wide data, whose smallest factor is its centred rows."""

    @classmethod
    def of(
        cls,
        x: Numbers,
        weights: Floats | None = None,
        rows: float | None = None,
        *,
        wide: bool = False,
        root: bool = False,
        like: Moments | None = None,
    ) -> Moments:
        """Of at least one row, all with weights above zero. `like` is of the same rows."""
        if isinstance(x, Matrix) and not (wide or root):
            return cls._of_matrix(x, np.ones(len(x)) if weights is None else weights, rows)
        x, weight = dense(x), len(x) if weights is None else float(weights.sum())
        low, high = (like.low, like.high) if like else column_ranges(x)
        shares = np.full(len(x), 1 / weight) if weights is None else weights / weight
        with np.errstate(over="ignore", invalid="ignore"):
            anchor = np.where(low == high, low, shares @ x)
            centred = x - anchor
            offset = np.dot(shares, centred)
            if wide or root:
                centred = _factor(centred, offset, np.ones(len(x)) if weights is None else weights)
            elif weights is not None:
                centred *= np.sqrt(weights)[:, None]
            products = (
                np.einsum("ij,ij->j", centred, centred) if wide else np.dot(centred.T, centred)
            )
            if not (wide or root):
                products -= weight * offset[:, None] * offset
        return cls(
            rows=weight if rows is None else rows,
            weight=weight,
            low=low,
            high=high,
            anchor=anchor,
            offset=offset,
            products=products,
            roots=(centred,) if wide else _compact((centred,), 2) if root else (),
        )

    @classmethod
    def _of_matrix(cls, x: Matrix, weights: Floats, rows: float | None) -> Moments:
        """Take the cross-products of sparse columns from their stored cells alone."""
        low, high = x.by_column(column_ranges, SparseBlock.extremes)
        weight, fill = float(weights.sum()), x.fill
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.where(low == high, low, weights / weight @ x)
            centred = x - (anchor := np.where(np.isnan(fill), means, fill))
            offset = weights / weight @ centred
            products = centred.offset_products(weights).toarray() - weight * np.outer(
                offset, offset
            )
        ends = {"low": low, "high": high, "anchor": anchor, "offset": offset}
        return cls(rows=weight if rows is None else rows, weight=weight, products=products, **ends)

    @cached_property
    def rim(self) -> Floats:
        """`low`, `high`, `anchor` and `offset` as one array, which is quicker to merge."""
        return np.array([self.low, self.high, self.anchor, self.offset])

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.low).all() and np.isfinite(self.high).all())

    def summary(self, error_bounds: list[str]) -> Summary:
        """Return what steps and engines learn from.

        Importance weights are scaled to a mean of 1.
        """
        constant, wide = is_constant(self.low, self.high), self.products.ndim == 1
        products, scale = self.products, self.rows / self.weight
        if scale != 1 or constant.any():
            products = products * scale
            products[constant] = products[..., constant] = 0
        squares = products if wide else products.diagonal()
        require_squarable(squares, constant)
        factor = Stack.of(*self.roots).scaled(~constant * scale**0.5) if self.roots else None
        return Summary(
            rows=round(self.rows),
            counts=round(self.rows),
            anchor=np.where(constant, (self.low + self.high) / 2, self.anchor),
            offset=np.where(constant, 0, self.offset),
            squares=squares,
            constant=constant,
            factor=factor,
            cross=None if wide else products,
            magnitudes=None if wide else squares,
            quick=True,
            error_bounds=error_bounds,
        )


def merged(parts: Sequence[Moments]) -> Moments:
    """The moments of all the parts' rows together."""
    if len(parts) == 1:
        return parts[0]
    sizes, wide = np.array([part.weight for part in parts]), parts[0].products.ndim == 1
    weight = float(sizes.sum())
    lows, highs, between, offsets = np.array([part.rim for part in parts]).swapaxes(0, 1)
    low, high = np.minimum.reduce(lows), np.maximum.reduce(highs)
    with np.errstate(over="ignore", invalid="ignore"):
        anchor = np.where(low == high, low, sizes @ between / weight)
        between = between - anchor
        between += offsets
        offset = sizes @ between / weight
        between = _factor(between, offset, sizes)
        products = np.einsum("ij,ij->j", between, between) if wide else between.T @ between
        for part in parts:
            products += part.products
    whole = Moments(
        rows=sum(part.rows for part in parts),
        weight=weight,
        low=low,
        high=high,
        anchor=anchor,
        offset=offset,
        products=products,
    )
    if not parts[0].roots:
        return whole
    roots = (*(root for part in parts for root in part.roots), between)
    return evolve(whole, roots=roots if wide else _compact(roots, 12))


def _factor(x: Floats, mean: Floats, weights: Floats) -> Floats:
    """A factor of the centred cross-products, made in place, with one row fewer than `x`.

    Centred rows are dependent, and a Householder reflection turns the first into zeros.
    """
    if len(x) == 1:
        return np.zeros_like(x)
    roots, rest = np.sqrt(weights), x[1:]
    rest -= mean + (x[0] - mean) * (roots[0] / (roots[0] + weights.sum() ** 0.5))
    if (weights != 1).any():
        rest *= roots[1:, None]
    return rest


def _compact(roots: tuple[Floats, ...], most: int) -> tuple[Floats, ...]:
    """Up to `most` times as many rows as columns are left for a QR of the columns that are used."""
    if sum(map(len, roots)) <= most * roots[0].shape[1]:
        return roots
    return (np.asarray(np.linalg.qr(np.vstack(roots) if roots[1:] else roots[0], mode="r")),)
