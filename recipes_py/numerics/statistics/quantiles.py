"""Sample quantiles, by Hyndman and Fan's numbers for the definitions."""

from __future__ import annotations

from typing import Any

import numpy as np

from recipes_py.numerics.arrays import Floats

_METHODS: dict[int, Any] = {
    1: "inverted_cdf",
    2: "averaged_inverted_cdf",
    4: "interpolated_inverted_cdf",
    5: "hazen",
    6: "weibull",
    8: "median_unbiased",
    9: "normal_unbiased",
}


def sample_quantiles(values: Floats, probs: Floats, type: int = 7) -> Floats:
    """Quantiles of one or more values, none of them missing."""
    if type == 3:
        # Before 2.0, NumPy takes the odd neighbour at a tie, where the definition has the even.
        ranks = np.maximum(np.rint(len(values) * probs), 1).astype(int)
        return np.asarray(np.sort(values)[ranks - 1])
    if type != 7:
        return np.asarray(np.quantile(values, probs, method=_METHODS[type]))
    # Callers ask which quantiles are tied, and the last bit decides that. Ranks counted from 1
    # round as R's do; NumPy's, counted from 0, do not.
    ordered, rank = np.sort(values), 1 + (len(values) - 1) * probs
    low, high = ordered[np.floor(rank).astype(int) - 1], ordered[np.ceil(rank).astype(int) - 1]
    share = rank % 1
    return np.asarray(np.where(low == high, low, (1 - share) * low + share * high))
