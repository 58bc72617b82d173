"""Confidence intervals from the statistics of bootstrap samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.arguments import function, must_be, number
from recipes_py.errors import ArgumentError, ArgumentTypeError, InputError, listed, located, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.quantiles import sample_quantiles

ENOUGH_RESAMPLES = 1000

_Key = tuple[Any, ...]
"""A term, and its values in any columns that divide the terms further."""


def percentile_intervals(
    frames: Iterable[tuple[str, pd.DataFrame]],
    statistics: Callable[[pd.DataFrame], Any],
    alpha: float,
) -> pd.DataFrame:
    """Return rsample's table of intervals, from each resample's id and analysis rows."""
    function("statistics", statistics)
    alpha = number(0, 1, exclusive=True)("alpha", alpha)
    return interval_table(*_estimates(frames, statistics), alpha)


def interval_table(terms: pd.DataFrame, estimates: Floats, alpha: float) -> pd.DataFrame:
    """Return `terms` with the percentile interval of each row beside it.

    `estimates` has a row for each term and a column for each resample. NaN is left out.
    """
    known, labels = ~np.isnan(estimates), terms.iloc[:, 0].to_numpy()
    if len(empty := labels[~known.any(axis=1)]):
        raise InputError(
            f"every estimate of {listed(empty)} is missing. Handle missing values in "
            "`statistics`, or leave that term out."
        )
    if len(few := labels[known.sum(axis=1) < ENOUGH_RESAMPLES]):
        warn(
            f"the interval of {listed(dict.fromkeys(few))} rests on fewer than "
            f"{ENOUGH_RESAMPLES:,} estimates, so its ends are rough. Use more `times`."
        )
    rows = [_interval(row[kept], alpha) for row, kept in zip(estimates, known, strict=True)]
    limits = pd.DataFrame(rows, columns=[".lower", ".estimate", ".upper"])
    table = pd.concat([terms.reset_index(drop=True), limits], axis=1)
    table[".alpha"], table[".method"] = alpha, "percentile"
    return table


def _estimates(
    frames: Iterable[tuple[str, pd.DataFrame]], statistics: Callable[[pd.DataFrame], Any]
) -> tuple[pd.DataFrame, Floats]:
    """Compute the statistics of every resample, in the form that `interval_table` takes."""
    names: list[Any] = []
    found: list[dict[_Key, float]] = []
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
            found.append({k: _as_number(k[0], v) for k, v in zip(keys, values, strict=True)})
    if not (keys := _in_order({key: None for each in found for key in each})):
        raise ArgumentError("`statistics` gave no terms.")
    if any(len(each) < len(keys) for each in found):
        _fill_absent(found, keys, _coefficients(keys, frame) if names[0] == "term" else set())
    estimates = np.array([[each.get(key, np.nan) for each in found] for key in keys])
    return pd.DataFrame(keys, columns=names), estimates


def _coefficients(keys: list[_Key], frame: pd.DataFrame) -> set[Any]:
    """Find the terms that are a model's coefficients, and not statistics of groups of rows."""
    terms = {key[0] for key in keys}
    if "(Intercept)" in terms:
        return terms
    # A column's statistic can be absent because the resample has only its missing values.
    named = {name for name in terms.intersection(frame.columns) if frame[name].notna().all()}
    # Groups can happen to have the names of columns.
    if named and any(column.isin(terms).all() for _, column in frame.items()):
        return set()
    return named


def _fill_absent(found: list[dict[_Key, float]], keys: list[_Key], coefficients: set[Any]) -> None:
    """Give 0 to the coefficients that a resample's model dropped, and report other absent terms.

    The mean of a group that a resample has no rows of is not 0: it does not exist. Nor do the
    coefficients of a model of that group.
    """
    absent: Counter[_Key] = Counter()
    for each in found:
        groups = {(), *(key[1:] for key in each)}
        for key in [key for key in keys if key not in each]:
            if key[0] in coefficients and key[1:] in groups:
                each[key] = 0.0
            else:
                absent[key] += 1
    if absent:
        warn(
            f"`statistics` gave no {listed(dict.fromkeys(key[0] for key in absent))} for up to "
            f"{max(absent.values()):,} of the {len(found):,} resamples, which are left out of "
            "those intervals. If an absent term means 0, as a count or a dropped slope does, "
            "return it as 0. If it has no value, return it as NaN."
        )


def _as_terms(result: Any) -> tuple[list[Any], list[_Key], list[Any]]:
    if isinstance(result, pd.DataFrame):
        if {"term", "estimate"} <= set(result.columns):
            dotted = [n for n in result.columns if isinstance(n, str) and n.startswith(".")]
            names, values = ["term", *dotted], result["estimate"]
        elif {".metric", ".estimate"} <= set(result.columns):
            names = [".metric", *result.columns.drop([".metric", ".estimate"])]
            values = result[".estimate"]
        else:
            raise ArgumentError(
                "a frame from `statistics` must have the columns 'term' and 'estimate', or be "
                f"the result of a metric, got {listed(result.columns)}."
            )
        # NaN is not equal to itself, so it could not serve in a key.
        columns = [[None if pd.isna(v) else v for v in result[name]] for name in names]
        return names, list(zip(*columns, strict=True)), values.tolist()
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


def _interval(estimates: Floats, alpha: float) -> tuple[float, float, float]:
    with np.errstate(invalid="ignore"):
        # Unlike NumPy's, these are not NaN beside an infinite estimate, such as a ratio over zero.
        lower, upper = sample_quantiles(estimates, np.array([alpha / 2, 1 - alpha / 2]))
        return lower, float(np.mean(estimates)), upper
