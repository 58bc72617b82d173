"""The functions that a model's formula may call."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import date
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import require_room
from recipes_py.columns.coding import seconds
from recipes_py.columns.levels import categorical, known_codes, level_codes, levels_of
from recipes_py.columns.schema import DATED, type_of
from recipes_py.columns.value_checks import checked_numbers
from recipes_py.errors import TooLargeError
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves.polynomials import (
    MAX_DEGREE,
    MAX_FUNCTIONS,
    OrthogonalPolynomials,
    RawPolynomials,
)
from recipes_py.numerics.curves.splines import Splines, b_splines, natural_by_qr
from recipes_py.numerics.statistics.quantiles import sample_quantiles

CONSTANTS = {
    "TRUE": True,
    "FALSE": False,
    "T": True,
    "F": False,
    "True": True,
    "False": False,
    "pi": math.pi,
}


def as_numbers(value: Any) -> Floats:
    """Return a value as numbers. As in R, a date counts days since 1970, and a time seconds."""
    if isinstance(value, date):
        return np.asarray(as_numbers(pd.Series([value]))[0])
    if not isinstance(value, pd.Series):
        return np.asarray(value, dtype=np.float64)
    if (kind := type_of(value)) in DATED:
        return seconds(value) / (86_400 if kind == "date" else 1)
    return checked_numbers(value.to_frame()).ravel()


def as_times(column: pd.Series[Any]) -> pd.Series[Any]:
    """Return dates, times or ISO text of any storage as pandas' own times, in their own zone."""
    if column.dtype.kind != "M" or isinstance(column.dtype, pd.ArrowDtype):
        return pd.to_datetime(column.astype(object).where(column.notna(), None), format="ISO8601")
    return column


def as_dates(x: Any) -> Any:
    if isinstance(x, pd.Series):
        return as_times(x).dt.date.astype(object).where(x.notna(), None)
    return date.fromisoformat(x)


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: function(as_numbers(x))


def _log(x: Any, base: float = math.e) -> Floats:
    return np.asarray(np.log(as_numbers(x)) / math.log(base))


def _factor(x: Any, levels: list[Any] | None = None, ordered: bool = False) -> pd.Series[Any]:
    column = pd.Series(x)
    if type_of(column) == "double" and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    chosen = levels_of(column) if levels is None else levels
    ordered = ordered or type_of(column) == "ordered"
    return pd.Series(categorical(known_codes(column, chosen), chosen, ordered=ordered))


def _relevel(x: Any, ref: Any) -> pd.Series[Any]:
    column = _factor(x)
    levels = list(levels_of(column))
    chosen = [ref, *(level for level in levels if level != ref)]
    return pd.Series(categorical(level_codes(column, chosen), chosen))


def _ifelse(test: Any, yes: Any, no: Any) -> pd.Series[Any]:
    chosen = as_numbers(test)
    values = np.where(chosen != 0, np.asarray(yes, dtype=object), np.asarray(no, dtype=object))
    return pd.Series(values).mask(np.isnan(chosen)).infer_objects()


def _learn_scale(x: Floats, center: bool = True, scale: bool = True) -> tuple[float, float]:
    middle = float(x.mean()) if center else 0.0
    return middle, float(np.sqrt(((x - middle) ** 2).sum() / (len(x) - 1))) if scale else 1.0


def _require_small_basis(degree: int, functions: int) -> None:
    if degree > MAX_DEGREE:
        raise TooLargeError(f"the formula has a degree of {degree:,}; the limit is {MAX_DEGREE}.")
    if functions > MAX_FUNCTIONS:
        raise TooLargeError(
            f"a spline in the formula has {functions:,} degrees of freedom or knots; the limit is "
            f"{MAX_FUNCTIONS:,}."
        )


def _learn_poly(
    x: Floats, degree: int = 1, raw: bool = False
) -> RawPolynomials | OrthogonalPolynomials:
    _require_small_basis(degree, degree)
    if degree < 1 or not (raw or degree < len(np.unique(x))):
        raise ValueError("`degree` must be 1 or more, and under the number of distinct values")
    return RawPolynomials(int(degree)) if raw else OrthogonalPolynomials.of(x, int(degree))


def _learn_bs(x: Floats, df: int | None = None, knots: Any = None, degree: int = 3) -> Splines:
    return _splines(x, df or 0, knots, degree, knotless=degree)


def _splines(x: Floats, df: int, knots: Any, degree: int, knotless: int) -> Splines:
    """Return B-splines whose knots are given, or else make up for `df` less `knotless`."""
    _require_small_basis(degree, df if knots is None else np.size(knots))
    if knots is None:
        count = max(df - knotless, 0)
        knots = sample_quantiles(x, np.linspace(0, 1, count + 2)[1:-1])
    inner = np.sort(np.ravel(knots)).astype(float)
    if x.min() == x.max() or ((inner < x.min()) | (inner > x.max())).any():
        raise ValueError("the column must vary, and its range must hold the knots")
    return b_splines(inner, (x.min(), x.max()), degree).without_first()


def _learn_ns(x: Floats, df: int = 1, knots: Any = None) -> Splines:
    return natural_by_qr(_splines(x, df, knots, 3, knotless=1))


def _expanded(basis: Splines | RawPolynomials | OrthogonalPolynomials, x: Floats) -> Floats:
    require_room(len(x), basis.width, "the basis", "Ask for fewer degrees of freedom.")
    usable = np.isfinite(x)
    return np.where(usable[:, None], basis.at(np.where(usable, x, 0)), np.nan)


def _statistic(function: Callable[[Floats], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return lambda x, na_rm=True: float(function(x)), lambda learned, x: learned


_UFUNCS = (
    "sqrt",
    "exp",
    "expm1",
    "log2",
    "log10",
    "log1p",
    "abs",
    "sign",
    "floor",
    "ceil",
    "sin",
    "cos",
    "tan",
    "tanh",
    "square",
)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _on_numbers(getattr(np, name)) for name in _UFUNCS},
    "I": lambda x: x,
    "c": lambda *values: list(values),
    "as_numeric": as_numbers,
    "as_Date": as_dates,
    "ceiling": _on_numbers(np.ceil),
    "log": _log,
    "power": lambda x, y: as_numbers(x) ** as_numbers(y),
    "round": lambda x, digits=0: np.round(as_numbers(x), int(digits)),
    "pmin": lambda *values: reduce(np.minimum, map(as_numbers, values)),
    "pmax": lambda *values: reduce(np.maximum, map(as_numbers, values)),
}
POINTWISE = frozenset(FUNCTIONS)
"""The functions whose result for a row depends on that row alone."""

FUNCTIONS |= {
    "ifelse": _ifelse,
    "factor": _factor,
    "as_factor": _factor,
    "C": lambda x: _factor(x),
    "ordered": lambda x, levels=None: _factor(x, levels, ordered=True),
    "relevel": _relevel,
}

LEARNERS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "scale": (_learn_scale, lambda learned, x: (x - learned[0]) / learned[1]),
    "poly": (_learn_poly, _expanded),
    "bs": (_learn_bs, _expanded),
    "ns": (_learn_ns, _expanded),
    "center": (np.mean, lambda learned, x: x - learned),
    "mean": _statistic(np.mean),
    "median": _statistic(np.median),
    "sd": _statistic(lambda x: x.std(ddof=1)),
    "min": _statistic(np.min),
    "max": _statistic(np.max),
}
"""Functions that learn from the training rows, as a pair: to learn, and to apply what was learned.

R works out `mean(x)` afresh from new data, so a row's prediction depends on the other rows.
"""
