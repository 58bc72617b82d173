"""The leading principal components of sparse rows, from products with them alone."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from recipes_py.errors import FitError
from recipes_py.numerics.arrays import EPS, Floats
from recipes_py.numerics.sparse.centred import SparseRows

TOLERANCE = 1e-9


def leading_axes(rows: SparseRows, count: int, tie: float) -> tuple[Floats, Floats]:
    """Return the `count` largest sums of squares and their axes, or fewer if the rank is lower.

    Those within the share `tie` of the last come too, so that a basis can be chosen among them.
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
    more = 1
    while _largest(rows, axes, 1, random, 1e-2)[0][0] > 0.98 * values[count - 1]:
        found, vectors = _largest(rows, axes, more, random, TOLERANCE)
        if not (wanted := found >= (1 - tie) * values[count - 1]).any():
            break
        values, axes = np.append(values, found[wanted]), np.hstack([axes, vectors[:, wanted]])
        order = np.argsort(-values, kind="stable")
        values, axes, more = values[order], axes[:, order], min(2 * more, 16)
        if more == 16 and found[0] <= (1 + tie) * values[count - 1]:
            return _with_first_of_many(rows, values[:count], axes[:, :count], tie, random)
    return values, axes


def _with_first_of_many(
    rows: SparseRows, values: Floats, axes: Floats, tie: float, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Choose the last axes by the columns' order, where too many are tied to find them all."""
    edge = int(np.count_nonzero(values > (1 + tie) * values[-1]))
    own = list(islice(_tied_axes(rows, values[-1], random), len(values) - edge))
    chosen = np.column_stack([axes[:, :edge], *own])
    # If the values are only nearly tied, the choice fails, and any axes among them will do.
    sound = chosen.shape == axes.shape and np.allclose(
        (scores := (rows @ chosen) / np.sqrt(values)).T @ scores, np.eye(len(values)), 0, 1e-7
    )
    return values, chosen if sound else axes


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
    start, basis = random.standard_normal(width), min(2 * count + 10, width)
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
