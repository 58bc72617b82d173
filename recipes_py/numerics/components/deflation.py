"""The leading components of wide rows whose first few dwarf the rest, as those of spectra do.

Cross-products would lose the small ones, and a whole SVD is slow. So the large ones are found by
iterating on a block, and taken out of the rows; cross-products of what is left are then accurate.
"""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import EPS, Floats

SPARE = 12
"""How many more columns the block has than are wanted."""
ROUNDS = 5


def is_steep(gram: Floats) -> bool:
    """Whether one component is known to hold nine tenths of the variance."""
    column = gram[gram.diagonal().argmax()]
    return bool(column @ gram @ column > 0.9 * np.trace(gram) * (column @ column))


def leading_by_deflation(rows: Floats, gram: Floats, count: int) -> tuple[Floats, Floats] | None:
    """The first `count` singular values and one more, and their axes; None if inexact."""
    from scipy.linalg import eigh

    size = count + SPARE
    if 3 * size > len(rows):
        return None
    left = np.cos(np.outer(np.arange(1, len(rows) + 1), np.arange(1, size + 1) ** 1.5))
    # The early rounds need no accuracy, and are quicker on the cross-products.
    for _ in range(ROUNDS):
        left = np.linalg.qr(gram @ left)[0]
    for _ in range(2):
        axes = np.linalg.qr((left.T @ rows).T)[0]
        left, singular, turn = np.linalg.svd(rows @ axes, full_matrices=False)
    axes = axes @ turn.T
    # A pair is kept if it is exact for rows that differ from these only by rounding.
    misses = np.linalg.norm(left.T @ rows - singular[:, None] * axes.T, axis=1)
    done = min(int(np.cumprod(misses < 1e3 * EPS * singular[0]).sum()), count + 1)
    singular, axes = singular[:done], axes[:, :done]
    if done > count:
        return singular, axes
    rest = rows - (left[:, :done] * singular) @ axes.T
    values, vectors = eigh(
        rest @ rest.T, subset_by_index=(len(rows) - 1 - count + done, len(rows) - 1)
    )
    values, vectors = values[::-1], vectors[:, ::-1]
    if values[-1] <= 1e10 * EPS * values[0] or (-np.diff(values) < 1e9 * EPS * values[0]).any():
        return None
    further = (vectors.T @ rest).T / np.sqrt(values)
    return np.append(singular, np.sqrt(values)), np.hstack([axes, further])
