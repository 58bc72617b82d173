"""Rousseeuw's silhouettes, a few rows at a time, so that no matrix of all distances is held."""

from __future__ import annotations

import numpy as np

from recipes_py.errors import TooLargeError
from recipes_py.numerics.arrays import Floats, Positions, row_chunks

MOST_ROWS = 50_000


def silhouettes(
    x: Floats, labels: Positions, counts: Floats | None, *, are_distances: bool = False
) -> tuple[Positions, Floats]:
    """Each row's next nearest cluster, and its width. With one cluster those are -1 and NaN.

    `x` has the rows' coordinates, or the distances between them. A row stands for `counts` copies.
    """
    from scipy.sparse import csr_array
    from scipy.spatial.distance import cdist

    if (size := len(labels)) > MOST_ROWS:
        raise TooLargeError(
            f"silhouettes compare every pair of rows, so they take at most {MOST_ROWS:,}, got "
            f"{size:,}. Score a sample of the rows, or use sse_ratio."
        )
    present, own = np.unique(labels, return_inverse=True)
    neighbors, widths = np.full(size, -1), np.full(size, np.nan)
    if len(present) < 2:
        return neighbors, widths
    counts = np.ones(size) if counts is None else counts
    sizes, members = np.bincount(own, counts), csr_array((counts, (own, np.arange(size))))
    for rows in row_chunks(size, size, least=16):
        sums = (members @ (x[:, rows] if are_distances else cdist(x, x[rows]))).T
        at, others = (np.arange(len(sums)), own[rows]), sizes[own[rows]] - 1
        inside, means = sums[at] / np.maximum(others, 1), sums / sizes
        means[at] = np.inf
        outside = means.min(axis=1)
        larger = np.maximum(inside, outside)
        neighbors[rows] = present[means.argmin(axis=1)]
        widths[rows] = np.where(others > 0, outside - inside, 0) / np.where(larger > 0, larger, 1)
    return neighbors, widths
