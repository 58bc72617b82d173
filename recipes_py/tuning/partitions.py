"""Folds that divide the rows among them, and so can share the moments of each other's rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, numbers, pick
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.moments import Block, worth_sharing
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
    matrix = _gathered(frame, names, np.concatenate(held), "F" if cross else "C")
    parts = []
    for rows in np.split(matrix, np.cumsum([len(each) for each in held])[:-1]):
        missing = np.isnan(rows[:, 0])
        rows[missing, 0] = 0
        pieces = (rows[~missing], rows[missing]) if missing.any() else (rows, rows[:0])
        blocks = [(Block(piece, cross=cross),) if len(piece) else () for piece in pieces]
        if not all(block.finite for some in blocks for block in some):
            return None
        parts.append(Part(rows, *blocks))
    return parts if sum(bool(part.labelled) for part in parts) > 1 else None


def _gathered(frame: pd.DataFrame, names: Names, order: Positions, layout: str) -> Floats:
    """Some columns with their rows in a given order, a few at a time to spare memory."""
    matrix = np.empty((len(order), len(names)), order="F" if layout == "F" else "C")
    step = max(2**22 // len(order), 1)
    for start in range(0, len(names), step):
        batch = slice(start, start + step)
        values = numbers(pick(frame, names[batch]))
        if layout == "F":
            # With the default mode, NumPy would gather into a buffer and then copy.
            np.take(values.T, order, axis=1, out=matrix.T[batch], mode="clip")
        else:
            matrix[:, batch] = values[order]
    return matrix
