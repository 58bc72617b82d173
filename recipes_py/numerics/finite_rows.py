"""Running a method that takes only finite rows on rows of any kind."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from recipes_py.numerics.arrays import Floats


def on_finite_rows(x: Floats, width: int, function: Callable[[Floats], Floats]) -> Floats:
    """The `width` columns that a function gives for the finite rows, and NaN for the others."""
    finite = np.isfinite(x).all(axis=1)
    results = np.full((len(x), width), np.nan)
    if finite.any():
        with np.errstate(over="ignore", invalid="ignore"):
            results[finite] = function(x if finite.all() else x[finite])
    return results
