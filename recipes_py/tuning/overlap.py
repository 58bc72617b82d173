"""How much resamples that share rows understate the variance of a mean over them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recipes_py.sources.positions import Fold


def overlap(folds: Sequence[Fold]) -> float:
    """Return `r` such that the mean of `k` folds' scores has a variance of `s² (1 / k + r)`.

    Two folds' scores correlate by the share of assessment rows that they have in common. Folds
    that train on one another's assessment rows correlate even if they have none in common. For
    those, `r` is at least the ratio of held-out rows to others (Nadeau and Bengio's correction).
    """
    size, count, held = folds[0].size, 0, 0
    loads, assessed = np.zeros(size), np.zeros(size, dtype=bool)
    for fold in folds:
        if len(rows := fold.scored().out_id):
            loads[rows] += len(rows) ** -0.5
            assessed[rows], count, held = True, count + 1, held + len(rows)
    if count < 2:
        return 0.0
    shared = max(float(loads @ loads - count) / (count * (count - 1)), 0.0)
    # Slices of time do not train on later ones, and one row barely changes another fold's fit.
    if held > count and assessed[folds[0].in_id].any() and assessed[folds[-1].in_id].any():
        shared = max(shared, held / count / size)
    return shared / (1 - shared) if shared < 1 - 1e-9 else np.inf
