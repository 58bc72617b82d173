"""The leading principal components of sparse rows, from products with them alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from recipes_py.errors import FitError
from recipes_py.numerics.arrays import EPS, Floats
from recipes_py.numerics.sparse.centred import SparseRows

TOLERANCE = 1e-10


def leading_axes(rows: SparseRows, count: int, tie: float) -> tuple[Floats, Floats]:
    """Return the `count` largest sums of squares and their axes, or fewer if the rank is lower.

    Axes whose sums differ by less than the share `tie` take their basis from the columns in order.
    """
    random, width = np.random.default_rng(0), rows.rows.shape[1]
    values, axes = np.empty(0), np.empty((width, 0))
    while len(values) < count:
        found, vectors = _largest(rows, axes, count - len(values), random, TOLERANCE)
        if found[0] <= EPS**2 * width * values[:1].sum():
            return values, axes
        # Those that the first dwarfs have lost digits, and are found again without it.
        sound = found > 1e-5 * found[0]
        values, axes = np.append(values, found[sound]), np.hstack([axes, vectors[:, sound]])

    # Lanczos' method can overlook the copies of a repeated value, as balanced levels have them.
    (following,), _ = _largest(rows, axes, 1, random, 1e-2)
    if following > 0.98 * values[-1]:
        (following,), _ = _largest(rows, axes, 1, random, 1e-6)
    every = np.sort(np.append(values, following))[::-1]
    distinct = np.append(True, every[:-1] - every[1:] > tie * every[:-1])
    if distinct.all() and following < values[-1]:
        return values, axes
    pairs = ((v, axis) for v in every[distinct] for axis in _tied_axes(rows, v, random))
    kept = [pair for _, pair in zip(range(count), pairs, strict=False)]
    return np.array([value for value, _ in kept]), np.column_stack([axis for _, axis in kept])


def _largest(
    rows: SparseRows, known: Floats, count: int, random: np.random.Generator, tolerance: float
) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues of the cross-products, apart from those of `known` axes."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    width, known = len(known), np.asfortranarray(known)

    def times(vector: Floats) -> Floats:
        product = (rows @ (vector - known @ (vector @ known))) @ rows
        return np.asarray(product - known @ (product @ known))

    operator = LinearOperator((width, width), times, dtype=float)
    start, basis = random.standard_normal(width), min(max(3 * count, 20), width)
    if not times(start).any():
        return np.zeros(count), np.zeros((width, count))
    try:
        values, vectors = eigsh(operator, count, which="LA", v0=start, ncv=basis, tol=tolerance)
    except ArpackError as error:
        raise FitError("the components did not converge. Ask for fewer.") from error
    return values[::-1], vectors[:, ::-1]


def _tied_axes(rows: SparseRows, value: float, random: np.random.Generator) -> Iterator[Floats]:
    """Yield a basis for the axes of one eigenvalue: the columns' projections, made orthogonal."""
    from scipy.sparse.linalg import LinearOperator, minres

    width = rows.rows.shape[1]
    shifted: Any = LinearOperator(
        (width,) * 2, lambda v: (rows @ v) @ rows / value - v, dtype=float
    )

    def projected(vector: Floats) -> Floats:
        for _ in range(2):
            vector = vector - minres(shifted, shifted @ vector, rtol=1e-12)[0]
        return vector

    # What is left of a random vector shows which columns still have a part in these axes.
    left, basis = projected(random.standard_normal(width)), np.empty((0, width))
    while len(columns := np.flatnonzero(np.abs(left) > 1e-5)):
        axis = projected(np.eye(1, width, columns[0])[0])
        axis -= basis @ axis @ basis
        axis /= np.linalg.norm(axis)
        left, basis = left - axis * (axis @ left), np.vstack([basis, axis])
        left[columns[0]] = 0
        yield axis
