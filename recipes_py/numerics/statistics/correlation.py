"""Correlations of many columns, a block at a time, and the columns that they make redundant."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks
from recipes_py.numerics.statistics.summary import Summary, is_constant

Correlate: TypeAlias = Callable[[slice, slice], Floats]
"""Takes two runs of columns, and gives the correlations between them; NaN where there is none."""
Sides: TypeAlias = tuple[Floats, Floats]
"""A figure for the first column of each pair, and for the second."""

ROUNDING = 1e-12
BLOCK = 512
MOST_ROWS_FOR_SIGNS = 1000
"""Up to here, a matrix product over all pairs of rows beats a sort for each pair of columns."""


def correlator(x: Floats, method: str) -> Correlate:
    """Correlations by one of R's methods, each from the rows that both columns have."""
    return {"pearson": _pearson, "spearman": _spearman, "kendall": _kendall}[method](x)


def redundant_columns(correlate: Correlate, width: int, threshold: float) -> tuple[Positions, int]:
    """The columns to remove, and the number of pairs that have no correlation.

    Of each pair above the threshold, the one with the larger mean absolute correlation goes; in a
    tie, the earlier one. They are listed as R lists them: first those that lost to an earlier
    column, then the rest in the order of the columns that they lost to.
    """
    totals, undefined, blocks = np.zeros(width), 0, []
    for start in range(0, width, BLOCK):
        stop = min(start + BLOCK, width)
        # A row for each of the block's columns, which holds its pairs with the earlier ones.
        sizes = np.tril(np.abs(correlate(slice(start, stop), slice(0, stop))), start - 1)
        absent = np.isnan(sizes)
        undefined += int(absent.sum())
        sizes[absent] = 0
        totals[start:stop] += sizes.sum(axis=1)
        totals[:stop] += sizes.sum(axis=0)
        blocks.append((start, stop, np.packbits(sizes > threshold + ROUNDING, axis=1)))
    later: list[int] = []
    earlier: list[int] = []
    for start, stop, bits in blocks:
        high = np.unpackbits(bits, axis=1, count=stop).astype(bool)
        later_loses = totals[start:stop, None] > totals[:stop] * (1 + ROUNDING)
        later += (start + np.flatnonzero((high & later_loses).any(axis=1))).tolist()
        beaten = high & ~later_loses
        losers = np.flatnonzero(beaten.any(axis=0))
        earlier += losers[np.argsort(beaten.argmax(axis=0)[losers], kind="stable")].tolist()
    return np.array(list(dict.fromkeys(later + earlier)), dtype=np.intp), undefined


def _pearson(x: Floats) -> Correlate:
    present = ~np.isnan(x)
    unit = _unit_columns(x)
    if present.all():
        return lambda left, right: unit[:, left].T @ unit[:, right]
    # About its median, a column that is mostly one value is exactly 0 wherever it has that value.
    values = np.nan_to_num(unit - pd.DataFrame(unit).median().to_numpy())
    squares, weights = values**2, present.astype(np.float64)

    def correlate(left: slice, right: slice) -> Floats:
        sums = values[:, left].T @ weights[:, right], weights[:, left].T @ values[:, right]
        sizes = squares[:, left].T @ weights[:, right], weights[:, left].T @ squares[:, right]
        counts, cross = (each[:, left].T @ each[:, right] for each in (weights, values))
        result, cancelled = _from_sums(counts, sums, sizes, cross, sizes)
        _redo_pairs(result, cancelled, x[:, left], x[:, right], np.asarray)
        return result

    return correlate


def with_pairwise_correlations(
    summary: Summary,
    incomplete: Positions,
    where_missing: Floats,
    rows: Callable[[Positions], Floats],
) -> Summary:
    """Return a summary whose cross-products give each pair's correlation in the rows that have
    both.

    In `summary`, missing values hold their columns' means. `where_missing` has the `MissingMoments`
    about those means, for each `incomplete` column. `rows` gives some columns' values, for the few
    pairs that lose digits.
    """
    assert summary.cross is not None
    whole = np.array(np.broadcast_arrays(summary.counts, 0.0, summary.squares))
    # What each column has where a gappy one is known, and what that one has where the column is.
    theirs, own = (
        whole[:, None] - where_missing,
        whole[:, incomplete, None].repeat(whole.shape[1], axis=2),
    )
    own[:, :, incomplete] = theirs[:, :, incomplete].swapaxes(1, 2)
    sizes = whole[2, incomplete, None], whole[2]
    result, cancelled = _from_sums(
        np.rint(theirs[0]),
        (own[1], theirs[1]),
        (own[2], theirs[2]),
        summary.cross[incomplete],
        sizes,
    )
    for at in np.flatnonzero(cancelled.any(axis=1)):
        partners = cancelled[at].nonzero()[0]
        x = rows(np.append(incomplete[at], partners))
        result[at, partners] = _of_shared_rows(x[:, :1], x[:, 1:], np.asarray)
    cross = summary.cross.copy()
    cross[incomplete] = result * np.sqrt(sizes[0]) * np.sqrt(sizes[1])
    cross[:, incomplete] = cross[incomplete].T
    return evolve(summary, cross=cross, factor=None)


def _from_sums(
    counts: Floats, sums: Sides, squares: Sides, cross: Floats, sizes: Sides
) -> tuple[Floats, Mask]:
    """Correlations from sums over shared rows; and where too little is left of sums of `sizes`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        net = [whole - total**2 / counts for whole, total in zip(squares, sums, strict=True)]
        result = (cross - sums[0] * sums[1] / counts) / np.sqrt(net[0]) / np.sqrt(net[1])
    cancelled = (net[0] < 1e-3 * sizes[0]) | (net[1] < 1e-3 * sizes[1])
    return np.where(counts > 1, result, np.nan), cancelled & (counts > 1)


def _spearman(x: Floats) -> Correlate:
    incomplete = np.asarray(np.isnan(x).any(axis=0))
    unit = _unit_columns(_ranks(x))

    def correlate(left: slice, right: slice) -> Floats:
        result = unit[:, left].T @ unit[:, right]
        # Ranks change with the rows that a pair shares.
        _redo_pairs(
            result, incomplete[left, None] | incomplete[right], x[:, left], x[:, right], _ranks
        )
        return result

    return correlate


def _kendall(x: Floats) -> Correlate:
    method = _kendall_by_signs if len(x) <= MOST_ROWS_FOR_SIGNS else _kendall_by_sorting
    return lambda left, right: method(x[:, left], x[:, right])


def _kendall_by_signs(left: Floats, right: Floats) -> Floats:
    """Tau-b is the cosine between two columns' signs of differences, over all pairs of rows."""
    first, second = np.triu_indices(len(left), 1)
    is_missing = np.isnan(left).any() or np.isnan(right).any()
    cross, untied_left, untied_right = np.zeros((3, left.shape[1], right.shape[1]))
    for pairs in row_chunks(len(first), left.shape[1] + right.shape[1], least=1024):
        a, b = (np.sign(side[first[pairs]] - side[second[pairs]]) for side in (left, right))
        has_a, has_b = ~np.isnan(a), ~np.isnan(b)
        a[~has_a], b[~has_b] = 0, 0
        cross += a.T @ b
        untied_left += np.abs(a).T @ has_b if is_missing else np.abs(a).sum(axis=0)[:, None]
        untied_right += has_a.T @ np.abs(b) if is_missing else np.abs(b).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(cross / np.sqrt(untied_left * untied_right))


def _kendall_by_sorting(left: Floats, right: Floats) -> Floats:
    from scipy.stats import kendalltau

    result = np.full((left.shape[1], right.shape[1]), np.nan)
    for row, column in product(*map(range, result.shape)):
        a, b = left[:, row], right[:, column]
        if (shared := ~(np.isnan(a) | np.isnan(b))).sum() > 1:
            result[row, column] = kendalltau(a[shared], b[shared]).statistic
    return result


def _redo_pairs(
    result: Floats, pairs: Mask, left: Floats, right: Floats, scores: Callable[[Floats], Floats]
) -> None:
    """Work out some entries of `result` again, from the scores of the rows that each pair has."""
    for row in np.flatnonzero(pairs.any(axis=1)):
        result[row, pairs[row]] = _of_shared_rows(left[:, [row]], right[:, pairs[row]], scores)


def _of_shared_rows(column: Floats, partners: Floats, scores: Callable[[Floats], Floats]) -> Floats:
    absent = np.isnan(partners) | np.isnan(column)
    a, b = (_unit_columns(scores(np.where(absent, np.nan, side))) for side in (column, partners))
    products = a * b
    return np.where(np.isnan(products).all(axis=0), np.nan, np.nansum(products, axis=0))


def _unit_columns(x: Floats) -> Floats:
    """Columns with a mean of 0 and a length of 1. A constant one is all NaN."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    unit: Floats = (x - low) / np.where(is_constant(low, high), np.nan, high - low)
    with np.errstate(invalid="ignore"):
        unit -= np.nansum(unit, axis=0) / (~np.isnan(unit)).sum(axis=0)
        unit /= np.sqrt(np.nansum(unit**2, axis=0))
    return unit


def _ranks(x: Floats) -> Floats:
    return pd.DataFrame(x, copy=False).rank().to_numpy(dtype=np.float64)
