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
    left = _start(len(rows), BLOCK)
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
    values, vectors = _largest_eigenpairs(rest @ rest.T, count + 1 - done)
    further: tuple[Floats, Floats] | None = None
    if values[-1] > 1e10 * EPS * values[0] and (-np.diff(values) >= 1e9 * EPS * values[0]).all():
        further = np.sqrt(values), (vectors.T @ rest).T / np.sqrt(values)
    elif done:
        # What is left is still too steep, so its own large components are taken out in turn.
        further = leading_by_deflation(rest, count - done)
    return further and (np.append(singular, further[0]), np.hstack([axes, further[1]]))


def _largest_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """By iterating on a block, if that settles soon: SciPy's solver shuts out other threads."""
    block, size = _start(len(matrix), 2 * count), len(matrix)
    for left in (12, 6, 0):
        for _ in range(3):
            block = np.linalg.qr(matrix @ (matrix @ block))[0]
        image = matrix @ block
        values, turn = np.linalg.eigh(block.T @ image)
        top, turn = values[: -count - 1 : -1], turn[:, : -count - 1 : -1]
        vectors = block @ turn
        miss, enough = np.linalg.norm(image @ turn - vectors * top, axis=0).max(), 30 * EPS * top[0]
        if miss <= enough:
            return top, vectors
        # Each product shrinks the miss by about the ratio of the block's last value to ours.
        if top[-1] <= 0 or miss * (values[0] / top[-1]) ** left > enough:
            break
    from scipy.linalg import eigh

    values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1))
    return values[::-1], vectors[:, ::-1]


def _start(rows: int, columns: int) -> Floats:
    """Columns in no special direction, which draw nothing from the random stream."""
    return np.asarray(np.cos(np.outer(np.arange(1, rows + 1), np.arange(1, columns + 1) ** 1.5)))
