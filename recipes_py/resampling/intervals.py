"""Confidence intervals from the statistics of bootstrap samples."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import function, must_be, number
from recipes_py.errors import ArgumentError, ArgumentTypeError, InputError, listed, located, warn
from recipes_py.numerics.statistics.quantiles import sample_quantiles

ENOUGH_RESAMPLES = 1000

_Key = tuple[Any, ...]
"""A term, and its values in any columns that divide the terms further."""


def percentile_intervals(
    frames: Iterable[tuple[str, pd.DataFrame]],
    statistics: Callable[[pd.DataFrame], Any],
    alpha: float,
) -> pd.DataFrame:
    """rsample's table of intervals, from each resample's id and analysis rows."""
    function("statistics", statistics)
    alpha = number(0, 1, exclusive=True)("alpha", alpha)
    names, estimates = _collect(frames, statistics)
    keys = _in_order(estimates)
    if empty := [key[0] for key in keys if not estimates[key]]:
        raise InputError(
            f"every estimate of {listed(empty)} is missing. Handle missing values in "
            "`statistics`, or leave that term out."
        )
    if few := [key[0] for key in keys if len(estimates[key]) < ENOUGH_RESAMPLES]:
        warn(
            f"the interval of {listed(dict.fromkeys(few))} rests on fewer than "
            f"{ENOUGH_RESAMPLES:,} estimates, so its ends are rough. Use more `times`."
        )
    rows = [(*key, *_interval(estimates[key], alpha), alpha, "percentile") for key in keys]
    return pd.DataFrame(
        rows, columns=[*names, ".lower", ".estimate", ".upper", ".alpha", ".method"]
    )


def _collect(
    frames: Iterable[tuple[str, pd.DataFrame]], statistics: Callable[[pd.DataFrame], Any]
) -> tuple[list[str], dict[_Key, list[float]]]:
    """The names of the key's columns, and each key's estimates that are not missing."""
    names: list[str] = []
    estimates: dict[_Key, list[float]] = {}
    for label, frame in frames:
        with located(label):
            columns, keys, values = _as_terms(statistics(frame))
            if names and columns != names:
                raise ArgumentError(
                    f"`statistics` must give the same columns each time, got {listed(names)} and "
                    f"then {listed(columns)}."
                )
            if len(set(keys)) < len(keys):
                raise ArgumentError(
                    "`statistics` must give each term once. Rename the repeats, or tell them "
                    "apart by a column whose name starts with a dot, such as `.group`."
                )
            names = columns
            for key, value in zip(keys, values, strict=True):
                kept = estimates.setdefault(key, [])
                if not np.isnan(estimate := _as_number(key[0], value)):
                    kept.append(estimate)
    if not estimates:
        raise ArgumentError("`statistics` gave no terms.")
    return names, estimates


def _as_terms(result: Any) -> tuple[list[str], list[_Key], list[Any]]:
    if isinstance(result, pd.DataFrame):
        if not {"term", "estimate"} <= set(result.columns):
            raise ArgumentError(
                "a frame from `statistics` must have the columns 'term' and 'estimate', got "
                f"{listed(result.columns)}."
            )
        names = ["term", *(n for n in result.columns if isinstance(n, str) and n.startswith("."))]
        # NaN is not equal to itself, so it could not serve in a key.
        columns = [[None if pd.isna(v) else v for v in result[name]] for name in names]
        return names, list(zip(*columns, strict=True)), result["estimate"].tolist()
    if isinstance(result, pd.Series | Mapping):
        pairs = list(result.items())
        return ["term"], [(term,) for term, _ in pairs], [value for _, value in pairs]
    if isinstance(result, Real) or result is pd.NA:
        return ["term"], [("statistic",)], [result]
    expected = "a function that returns a tidy frame, a Series, a mapping or one number"
    raise must_be("statistics", expected, result, wrong_type=True)


def _as_number(term: object, value: Any) -> float:
    if value is None or value is pd.NA:
        return np.nan
    if not isinstance(value, Real | np.bool_):
        raise ArgumentTypeError(
            f"the estimate of {listed([term])} must be one number, got a {type(value).__name__}."
        )
    return float(value)


def _in_order(keys: Iterable[_Key]) -> list[_Key]:
    try:
        return sorted(keys)
    except TypeError:
        return sorted(keys, key=lambda key: tuple(map(str, key)))


def _interval(estimates: list[float], alpha: float) -> tuple[float, float, float]:
    with np.errstate(invalid="ignore"):
        # Unlike NumPy's, these are not NaN beside an infinite estimate, such as a ratio over zero.
        lower, upper = sample_quantiles(np.array(estimates), np.array([alpha / 2, 1 - alpha / 2]))
        return lower, float(np.mean(estimates)), upper
