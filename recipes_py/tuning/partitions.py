"""Folds that divide the rows among them, and so can share the moments of each other's rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, column_positions, numbers
from recipes_py.numerics.arrays import Floats, Positions, as_slice
from recipes_py.numerics.moments import Block, worth_sharing
from recipes_py.numerics.threads import blas_threads, side_by_side
from recipes_py.resampling.splits import Split


@frozen(eq=False)
class Part:
    """One fold's assessment rows, and the blocks of those with and without an outcome."""

    rows: Floats
    labelled: tuple[Block, ...]
    unlabelled: tuple[Block, ...]


def partitions(splits: Sequence[Split], rows: int) -> list[list[int]]:
    """The splits in runs. A run of several holds out each row once, and learns from the rest."""
    runs: list[list[int]] = []
    run: list[int] = []
    held = np.zeros(rows, dtype=bool)
    count = 0
    for position, split in enumerate(splits):
        if not split.learns_from_the_rest or held[split.out_id].any():
            return runs + [[each] for each in [*run, *range(position, len(splits))]]
        held[split.out_id] = True
        run.append(position)
        count += len(split.out_id)
        if count == rows:
            runs.append(run)
            run, count, held[:] = [], 0, False
    return runs + [[each] for each in run]


def read_parts(frame: pd.DataFrame, names: Names, splits: Sequence[Split]) -> list[Part] | None:
    """Read the outcome and predictors once. None if some are not finite, or it saves nothing."""
    held = [split.out_id for split in splits]
    cross = len(names) <= len(frame) - max(map(len, held))
    if not worth_sharing(len(held), len(frame), len(names), cross=cross):
        return None
    threads = fold_threads(len(frame), len(names), len(held))
    matrix = _gathered(frame, names, np.concatenate(held), threads, by_row=not cross)
    pieces = np.split(matrix, np.cumsum([len(each) for each in held])[:-1])
    parts = side_by_side(partial(_part, cross=cross), pieces, threads)
    if not all(block.finite for part in parts for block in part.labelled + part.unlabelled):
        return None
    return parts if sum(bool(part.labelled) for part in parts) > 1 else None


def fold_threads(rows: int, columns: int, folds: int) -> int:
    """How many folds to work on at once. BLAS divides such small products poorly by itself."""
    side = min(rows, columns)
    if rows * columns * side < 2**25:
        return 1
    return min(blas_threads(), folds, max(2**26 // (side * columns), 1))


def _part(rows: Floats, *, cross: bool) -> Part:
    missing = np.isnan(rows[:, 0])
    if not missing.any():
        return Part(rows, (Block(rows, cross=cross),), ())
    rows[missing, 0] = 0
    pieces = [rows.T.compress(chosen, axis=1).T for chosen in (~missing, missing)]
    return Part(rows, *((Block(piece, cross=cross),) if len(piece) else () for piece in pieces))


def _gathered(
    frame: pd.DataFrame, names: Names, order: Positions, threads: int, *, by_row: bool
) -> Floats:
    """Some columns with all the rows in a given order, a few at a time to spare memory."""
    matrix = np.empty((len(order), len(names)), order="C" if by_row else "F")
    places, step = column_positions(frame, names), max(2**20 // len(order), 1)
    # In the frame's own order, most batches are slices of it, which pandas does not copy.
    targets, destinations = np.argsort(places), np.empty_like(order)
    destinations[order] = np.arange(len(order))

    def gather(start: int) -> None:
        batch = targets[start : start + step]
        whole = len(batch) == frame.shape[1]
        values = numbers(frame if whole else frame.iloc[:, as_slice(places[batch])])
        if by_row:
            matrix[:, as_slice(batch)] = values[order]
            return
        # Dealing a column out reads it once; gathering would sweep it once for each fold.
        for at, column in zip(batch.tolist(), values.T, strict=True):
            matrix[:, at][destinations] = column

    side_by_side(gather, range(0, len(names), step), threads)
    return matrix
