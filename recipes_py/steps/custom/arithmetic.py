"""Running a user's function so that its numbers do not overflow, however they are stored."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.equality import same
from recipes_py.columns.frames import Name, numbers
from recipes_py.errors import collecting
from recipes_py.steps.custom.probing import Run, attempt


def without_overflow(run: Run, x: pd.DataFrame) -> Any:
    """The result on 64-bit numbers; as floats if integers of that size wrap round.

    Integers stay integers where they can, since `&`, indexing and `astype(str)` need that.
    """
    dtypes: dict[Name, Any] = dict(zip(x.columns, x.dtypes, strict=True))
    if casts := {n: wide for n, dtype in dtypes.items() if (wide := _wider(x, n, dtype))}:
        x = x.astype(casts)
    if not (integers := [name for name, dtype in dtypes.items() if dtype.kind in "iu"]):
        return run(x)
    try:
        with collecting(foreign=True) as warnings:
            result = run(x)
    except (OverflowError, ValueError):
        # Arrow raises where NumPy wraps round.
        if (rough := attempt(run, _as_floats(x, integers))) is None:
            raise
        return rough
    if (mended := _mended(run, x, integers, result)) is not None:
        return mended
    # Its warnings were no work of an overflow, so the user should have them.
    return run(x) if warnings else result


def _mended(run: Run, x: pd.DataFrame, integers: list[Name], result: Any) -> Any:
    """The right result, or None if no integer has overflowed."""
    rough = attempt(run, _as_floats(x, integers))
    if rough is None or same(result, rough):
        return None
    # Python's own integers tell an overflow from the floats' rounding or spelling.
    exact = attempt(lambda rows: _storable(run(rows)), x.astype(dict.fromkeys(integers, object)))
    if exact is not None:
        return None if same(result, exact) else exact
    small = x.copy()
    small[integers] = x[integers].clip(1, 2)
    return rough if same(attempt(run, small), attempt(run, _as_floats(small, integers))) else None


def _wider(x: pd.DataFrame, name: Name, dtype: Any) -> str | None:
    if dtype.kind not in "fiu" or isinstance(dtype, pd.SparseDtype):
        return None
    if dtype.itemsize == 8 and (dtype.kind != "u" or (numbers(x[name]) >= 2.0**63).any()):
        return None
    wide = "float64" if dtype.kind == "f" else "int64"
    if isinstance(dtype, pd.ArrowDtype):
        return f"{wide}[pyarrow]"
    return wide if isinstance(dtype, np.dtype) else wide.capitalize()


def _as_floats(x: pd.DataFrame, names: list[Name]) -> pd.DataFrame:
    """Make each column floats of its own storage, which decides how a missing value compares."""
    floats = x.copy(deep=False)
    for name in names:
        dtype = x[name].dtype
        kind: Any = float if isinstance(dtype, np.dtype) else "Float64"
        kind = "float64[pyarrow]" if isinstance(dtype, pd.ArrowDtype) else kind
        floats[name] = pd.Series(numbers(x[name])).astype(kind).array
    return floats


def _storable(result: pd.Series[Any]) -> pd.Series[Any]:
    kind = pd.api.types.infer_dtype(result)
    if result.dtype == object and kind in ("integer", "floating", "mixed-integer-float"):
        return pd.Series(numbers(result), index=result.index)
    return result.infer_objects()
