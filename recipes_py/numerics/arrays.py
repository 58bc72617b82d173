"""Names for the kinds of array that the package passes around."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

EPS = float(np.finfo(np.float64).eps)


def as_slice(positions: Positions) -> Positions | slice:
    """Consecutive positions as a slice, which indexes without a copy."""
    count = len(positions)
    if not count or positions.item(-1) - (first := positions.item(0)) != count - 1:
        return positions
    rising = count < 3 or not np.count_nonzero(positions[1:] <= positions[:-1])
    return slice(first, first + count) if rising else positions


def other_than(positions: Positions, count: int) -> Positions:
    """The positions below `count` that are not among some."""
    other = np.ones(count, dtype=bool)
    other[positions] = False
    return other.nonzero()[0]


def row_chunks(rows: int, columns: int, least: int = 256) -> list[slice]:
    """Runs of rows small enough that a copy of one stays in the processor's cache."""
    step = max(2**19 // max(columns, 1), least)
    return [slice(start, start + step) for start in range(0, rows, step)]


def missing_rows(values: Floats) -> Positions:
    return np.flatnonzero(np.isnan(values).any(axis=tuple(range(1, values.ndim))))


def squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def column_sums(x: Floats | Mask, weights: Floats | None) -> Floats:
    return np.asarray(x.sum(axis=0, dtype=np.float64) if weights is None else weights @ x)


def rows_at(x: Floats, rows: Positions) -> Floats:
    """`x[rows]`, gathered in the order that `x` has in memory, which the result keeps."""
    if x.flags.c_contiguous:
        return x.take(rows, axis=0)
    # `take` would first copy the whole of an array that has neither order.
    return x.T.take(rows, axis=1).T if x.ndim > 1 and x.flags.f_contiguous else x[rows]


def cells_at(x: Floats, rows: Positions, columns: Sequence[int]) -> Floats:
    """Some rows of some columns, column by column in memory."""
    if not x.flags.f_contiguous:
        return np.asarray(x[rows, np.array(columns, dtype=np.intp)[:, None]].T)
    out = np.empty((len(columns), len(rows)))
    for each, at in zip(out, columns, strict=True):
        x[:, at].take(rows, out=each, mode="clip")
    return out.T


def column_ranges(x: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest values of at least one row. NaN spreads."""
    spare = len(x) % 32
    if len(x) < 256 or not x.flags.c_contiguous:
        return np.minimum.reduce(x), np.maximum.reduce(x)
    # NumPy is slow over many short rows, so 32 of them are read as one.
    long = x[spare:].reshape(len(x) // 32, 32 * x.shape[1])
    low, high = (
        each.reduce(np.vstack([each.reduce(long).reshape(32, x.shape[1]), x[:spare]]))
        for each in (np.minimum, np.maximum)
    )
    return low, high


def chains(linked: Mask) -> list[slice]:
    """The runs of two or more items, given which of them are linked to the next."""
    edges = np.flatnonzero(np.diff(linked, prepend=False, append=False)).reshape(-1, 2)
    return [slice(first, last + 1) for first, last in edges.tolist()]


def triangular_factor(x: Floats) -> Floats:
    """Return the R of a QR factorisation, up to the signs of its rows.

    Many rows are far quicker by Cholesky, which is taken only if it is sure to keep eleven digits.
    """
    if len(x) > max(5000, 4 * x.shape[1]):
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            lengths = np.sqrt(np.diag(cross := x.T @ x))
            lower = np.linalg.cholesky(cross / lengths / lengths[:, None])
            if EPS * np.square(np.linalg.inv(lower)).sum() < 1e-11:
                return np.asarray(lower.T * lengths)
    return np.array(np.linalg.qr(x, mode="r"))


def likeliest(chances: Floats) -> Positions:
    """Return the first of the greatest along the last axis, which is short and has no NaN."""
    if chances.shape[-1] > 8 or chances.size < 4096:
        return np.asarray(chances.argmax(axis=-1))
    # NumPy's own would take a call for each row.
    best, found = chances[..., 0], np.zeros(chances.shape[:-1], dtype=np.uint8)
    for at in range(1, chances.shape[-1]):
        np.maximum(found, (chances[..., at] > best) * np.uint8(at), out=found)
        best = np.maximum(best, chances[..., at])
    return found.astype(np.intp)


def positions_in_runs(starts: Positions, sizes: Positions) -> Positions:
    """Return the positions in each run, one run after another."""
    return np.asarray(np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes))
