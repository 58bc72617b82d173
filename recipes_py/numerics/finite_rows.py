"""Running a method that takes only finite rows on rows of any kind."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Numbers, by_dense_rows, not_finite, rows_with


def on_finite_rows(x: Numbers, width: int, function: Callable[[Floats], Floats]) -> Floats:
    """The `width` columns that a function gives for the finite rows, and NaN for the others."""
    finite = ~rows_with(x, not_finite)
    results = np.full((len(x), width), np.nan)
    if finite.any():
        with np.errstate(over="ignore", invalid="ignore"):
            results[finite] = by_dense_rows(function, x if finite.all() else x[finite])
    return results
