"""The nearest training rows of new rows, and the weights that kernels give them.

The kernels are those of Hechenbichler and Schliep (2004), and "optimal" is Samworth's (2012).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recipes_py.numerics.arrays import Floats, Positions, row_chunks
from recipes_py.numerics.threads import one_thread

NEAR_ZERO = 1e-6
"""Relative distances are kept this far from 0 and 1, so that no weight is zero or infinite."""


def nearest_rows(
    training: Floats, new: Floats, count: int, power: float
) -> Iterator[tuple[slice, Positions, Floats]]:
    """For each run of new rows: their `count` nearest training rows in order, and the distances.

    The columns should have spreads near 1. Ties go to the earlier training row.
    """
    from sklearn.neighbors import NearestNeighbors

    index = None
    if power >= 1 and count < len(training):
        index = NearestNeighbors(n_neighbors=count + 1, p=power).fit(training)
    for rows in row_chunks(len(new), count * new.shape[1] // 8, least=1):
        x = new[rows]
        if index is None:
            found = _search_all(training, x, count, power)
        else:
            with one_thread():
                rough, found = index.kneighbors(x)
            found = found[:, :count]
            # The index breaks ties as it likes, and its distances have only half the digits.
            margin = 1e-6 * (1 + rough[:, -1] + np.linalg.norm(x, axis=1))
            unsure = rough[:, -1] - rough[:, -2] <= margin
            found[unsure] = _search_all(training, x[unsure], count, power)
        distances = np.linalg.norm(training[found] - x[:, None], ord=power, axis=2)
        order = np.lexsort((found, _tie_keys(distances)), axis=1)
        yield rows, np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1)


def kernel_weights(distances: Floats, count: int, kernel: str, columns: int) -> Floats:
    """Weights, of any sum, for the first `count` neighbours. The next one sets the width."""
    from scipy.special import ndtri

    near = distances[:, :count]
    if kernel == "optimal":
        steps = np.diff(np.arange(count + 1.0) ** (1 + 2 / columns))
        by_place = 1 + columns / 2 * (1 - steps / count ** (2 / columns))
        return np.broadcast_to(by_place, near.shape)
    if kernel == "rank":
        from scipy.stats import rankdata

        return np.asarray(count + 1 - rankdata(_tie_keys(near), axis=1))
    width = np.maximum(distances[:, : count + 1][:, -1:], NEAR_ZERO)
    share: Floats = np.clip(near / width, NEAR_ZERO, 1 - NEAR_ZERO)
    match kernel:
        case "rectangular":
            return np.ones_like(share)
        case "triangular":
            return 1 - share
        case "cos":
            return np.cos(share * np.pi / 2)
        case "inv":
            return 1 / share
        case "gaussian":
            return np.asarray(np.exp(-((share * ndtri(0.5 / (count + 1))) ** 2) / 2))
    return (1 - share**2) ** {"epanechnikov": 1, "biweight": 2, "triweight": 3}[kernel]


def _search_all(training: Floats, new: Floats, count: int, power: float) -> Positions:
    """The nearest rows by measuring every distance, a few new rows at a time."""
    from scipy.spatial.distance import cdist

    found = np.empty((len(new), count), dtype=np.intp)
    for rows in row_chunks(len(new), len(training), least=1):
        keys = _tie_keys(cdist(new[rows], training, "minkowski", p=power))
        last = np.partition(keys, count - 1, axis=1)[:, count - 1, None]
        nearer, tied = keys < last, keys == last
        places = count - nearer.sum(axis=1, keepdims=True)
        chosen = nearer | (tied & (tied.cumsum(axis=1) <= places))
        found[rows] = np.nonzero(chosen)[1].reshape(-1, count)
    return found


def _tie_keys(distances: Any) -> NDArray[np.int64]:
    """Keys in the order of the distances, equal for those that agree to about ten digits.

    Scaling rounds, so distances that are equal in the data come out a few bits apart. Adding a
    constant first lets rounding noise tie with zero too.
    """
    return np.asarray(((distances + 2.0**-7).view(np.int64) + 2**19) >> 20)
