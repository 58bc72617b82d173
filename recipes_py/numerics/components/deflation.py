"""The leading components of wide rows whose first few dwarf the rest, as those of spectra do.

Cross-products would lose the small ones, and a whole SVD is slow. So the large ones are found by
iterating on a block, and taken out of the rows; cross-products of what is left are then accurate.
"""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import EPS, Floats, squared_lengths
from recipes_py.numerics.statistics.wide import Stack

BLOCK, ROUNDS = 16, 3


def is_steep(rows: Stack) -> bool:
    """Whether one component seems, from a few columns, to hold nine tenths of the variance."""
    some = rows.take(slice(None, None, len(rows.factor) // 64 + 1)).dense()
    line = some[:, squared_lengths(some.T).argmax()]
    return bool(((line @ some) ** 2).sum() > 0.9 * (some**2).sum() * (line @ line))


def leading_by_deflation(rows: Floats, count: int) -> tuple[Floats, Floats] | None:
    """The first `count` singular values and one more, and their axes; None if inexact."""
    if 3 * max(count, BLOCK) > len(rows):
        return None
    left = np.cos(np.outer(np.arange(1, len(rows) + 1), np.arange(1, BLOCK + 1) ** 1.5))
    for _ in range(ROUNDS):
        axes = np.linalg.qr((left.T @ rows).T)[0]
        left, singular, turn = np.linalg.svd((axes.T @ rows.T).T, full_matrices=False)
    axes = axes @ turn.T
    # A pair is kept if it is exact for rows that differ from these only by rounding.
    misses = np.linalg.norm(left.T @ rows - singular[:, None] * axes.T, axis=1)
    done = min(int(np.cumprod(misses < 1e3 * EPS * singular[0]).sum()), count + 1)
    singular, axes = singular[:done], axes[:, :done]
    if done > count:
        return singular, axes
    rest = (left[:, :done] * -singular) @ axes.T
    rest += rows
    values, vectors = _leading_eigenvectors(rest @ rest.T, count + 1 - done)
    if values[-1] <= 1e10 * EPS * values[0] or (-np.diff(values) < 1e9 * EPS * values[0]).any():
        return None
    further = (vectors.T @ rest).T / np.sqrt(values)
    return np.append(singular, np.sqrt(values)), np.hstack([axes, further])


def _leading_eigenvectors(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The steps of SciPy's `eigh`, taken apart because as one call it shuts out other threads."""
    from scipy.linalg import eigh_tridiagonal, lapack

    size = len(matrix)
    mirrors, diagonal, beside, tau, _ = lapack.dsytrd(matrix.T, 1, 16 * size, overwrite_a=True)
    wanted = size - count, size - 1
    values, vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=wanted)
    vectors[1:] = lapack.dormqr("L", "N", mirrors[1:, :-1], tau, vectors[1:], 64 * size)[0]
    return values[::-1], vectors[:, ::-1]
