"""Kennard and Stone's choice of rows that cover a space evenly, with no matrix of distances."""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import Floats, Positions, row_chunks, squared_lengths


def kennard_stone(x: Floats, count: int) -> Positions:
    """The two rows farthest apart, then each time the one farthest from all that were chosen."""
    # The median keeps digits as the mean would, and leaves ties among whole numbers exact.
    x = np.ascontiguousarray(x - np.median(x, axis=0))
    squares, chosen = squared_lengths(x), np.empty(count, dtype=np.intp)
    nearest, at = np.full(len(x), np.inf), _end_of_diameter(x, squares)
    for turn in range(count):
        chosen[turn] = at
        np.minimum(nearest, squares - x @ (2 * x[at]) + squares[at], out=nearest)
        nearest[at] = -np.inf
        at = int(nearest.argmax())
    return chosen


def _end_of_diameter(x: Floats, squares: Floats) -> int:
    """The first row of the two that are farthest apart."""
    radii, outermost = np.sqrt(squares), int(squares.argmax())
    known = np.sqrt(squared_lengths(x - x[outermost]).max())
    # No pair is farther apart than the sum of its radii, which rules out most rows.
    rows = np.flatnonzero(radii + radii[outermost] >= known * (1 - 1e-9))
    x, squares, farthest = x[rows], squares[rows], np.empty(len(rows))
    for chunk in row_chunks(len(rows), len(rows), least=16):
        later = slice(chunk.start, None)
        farthest[chunk] = (squares[later] - 2 * x[chunk] @ x[later].T).max(axis=1) + squares[chunk]
    return int(rows[np.argmax(farthest >= farthest.max() * (1 - 1e-12))])
