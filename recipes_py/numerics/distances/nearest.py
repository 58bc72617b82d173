"""Exact nearest neighbours, each row's being the same whatever rows are asked about with it."""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import Floats, Positions, row_chunks

_MOST_COLUMNS_IN_TREE = 10


def nearest_rows(
    known: Floats, rows: Floats, count: int, metric: str = "euclidean"
) -> tuple[Positions, Floats]:
    """For each row, the positions of its nearest known rows and their distances, nearest first."""
    from scipy.spatial import KDTree
    from scipy.spatial.distance import cdist

    if metric == "euclidean" and known.shape[1] <= _MOST_COLUMNS_IN_TREE:
        distances, places = KDTree(known).query(rows, range(1, count + 1))
        # The tree finds nothing at a distance that overflows, and says so by a place past the end.
        return places % len(known), distances
    places, distances = np.empty((len(rows), count), np.intp), np.empty((len(rows), count))
    for chunk in row_chunks(len(rows), len(known), least=1):
        # Unlike a product of matrices, cdist puts equal rows exactly 0 apart.
        apart = cdist(rows[chunk], known, metric)
        near = np.argpartition(apart, count - 1)[:, :count]
        order = np.take_along_axis(apart, near, 1).argsort(kind="stable")
        places[chunk] = np.take_along_axis(near, order, 1)
        distances[chunk] = np.take_along_axis(apart, places[chunk], 1)
    return places, distances
