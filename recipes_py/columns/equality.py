"""Whether two columns or frames hold the same values."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.frames import numbers


def same(one: Any, other: Any) -> bool:
    """Say whether two results have the same values, up to rounding and however they are stored."""
    if one is None or other is None or one.shape != other.shape:
        return False
    if isinstance(one, pd.DataFrame):
        if not all(dtype.kind == "f" for dtype in (*one.dtypes, *other.dtypes)):
            return all(same(one.iloc[:, at], other.iloc[:, at]) for at in range(one.shape[1]))
        return _close(numbers(one), numbers(other), 1e-6)
    if one.array.equals(other.array):
        return True
    one, other = one.infer_objects(), other.infer_objects()
    if one.dtype.kind in "fiub" and other.dtype.kind in "fiub":
        return _close(numbers(one), numbers(other), 1e-4 if one.dtype == np.float32 else 1e-9)
    return _as_text(one) == _as_text(other)


def _close(one: Any, other: Any, tolerance: float) -> bool:
    sizes = np.abs(other[np.isfinite(other)])
    floor = 1e-3 * tolerance * np.median(sizes) if len(sizes) else 0
    return bool(np.allclose(one, other, rtol=tolerance, atol=floor, equal_nan=True))


def _as_text(values: pd.Series[Any]) -> list[str]:
    # One missing value turns a column's whole numbers into floats, and so "3" into "3.0".
    text = values.astype(object).where(values.notna(), "nan").map(str).astype(object)
    return list(text.str.replace(r"\.0\b", "", regex=True).replace(["None", "<NA>", "NaT"], "nan"))
