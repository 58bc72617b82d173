"""An order for unordered levels, along which a tree's splits part sets of like levels.

For one numeric outcome or two classes, the best set is a run of the levels in the order of their
means (Fisher, 1958). Otherwise the order is that along the means' first principal axis
(Coppersmith, Hong and Hosking, 1999).
"""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import Floats, Positions

FEW_LEVELS = 10
"""So few cannot be put in an order that fits much noise."""
ENOUGH_ROWS = 20
"""A level with so many is never pooled, since it may matter only within a branch."""


def level_places(
    codes: Floats, size: int, targets: Floats, weights: Floats, distinct: Positions
) -> Floats:
    """A place for each of `size` levels; NaN for one without rows.

    `targets` has a column for each outcome or class, and `distinct` has one copy of each row. The
    order of many small levels would give the training outcomes away, so those whose means are more
    noise than signal share one place, at the overall mean.
    """
    known = ~np.isnan(codes)
    seen, levels = np.unique(codes[known].astype(np.intp), return_inverse=True)
    places = np.full(size, np.nan)
    if not len(seen):
        return places
    totals, means = _means(levels, targets[known], weights[known], len(seen))
    means -= np.average(means, axis=0, weights=totals)
    axis = np.linalg.svd(means * np.sqrt(totals[:, None]), full_matrices=False)[2][0]
    # The sign is arbitrary, and two classes have loadings that differ only in theirs.
    axis *= np.sign(axis[np.argmax(np.abs(axis) > 1e-6)])
    scores, groups = means @ axis, np.arange(len(seen))
    if len(seen) > FEW_LEVELS:
        rows = distinct[known[distinct]]
        own = np.searchsorted(seen, codes[rows])
        pooled = _too_small(own, targets[rows], weights[rows], len(seen))
        scores[pooled], groups[pooled] = 0, -1
    order = np.unique(np.column_stack([scores, groups]), axis=0, return_inverse=True)[1]
    places[seen] = order.ravel()
    return places


def _means(levels: Positions, targets: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    totals = np.bincount(levels, weights, size).astype(float)
    sums = np.column_stack([np.bincount(levels, weights * each, size) for each in targets.T])
    return totals, sums / np.where(totals > 0, totals, 1)[:, None]


def _too_small(levels: Positions, targets: Floats, weights: Floats, size: int) -> Positions:
    """The levels whose means vary more by chance than the levels do, by a one-way analysis."""
    counts = np.bincount(levels, minlength=size)
    totals, means = _means(levels, targets, weights, size)
    between = totals @ ((means - np.average(means, axis=0, weights=totals)) ** 2).sum(axis=1)
    within = weights @ ((targets - means[levels]) ** 2).sum(axis=1)
    if len(levels) <= size:
        return np.arange(size)
    noise = within / (len(levels) - size)
    signal = (between / (size - 1) - noise) / (len(levels) / size)
    return np.flatnonzero((counts * signal <= noise) & (counts < ENOUGH_ROWS))
