"""Every split that is made inside a fit.

Copies of a row and the rows of a group stay on one side. Of rows that are in order of time, the
latest are held out, and the rows of one time stay together.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be, number
from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.rng import stream_for

Folds: TypeAlias = list[tuple[Positions, Positions]]
"""The positions to learn from and those to judge by, for each fold."""


def held_out_share(name: str, value: Any) -> float:
    if not 0 <= number()(name, value) < 1:
        raise must_be(name, "a share of the rows, from 0 to below 1", value)
    return float(value)


def held_out(batch: Batch, share: float, seed: int | None, classes: Any = None) -> Mask:
    """Choose about `share` of the rows, and of each class, to hold out.

    `classes` has a number for each row, if they have classes. Some rows of each are left.
    """
    if not share:
        return np.zeros(len(batch), dtype=bool)
    places, count = _line_up(batch, seed, classes)
    if count < 2:
        raise _too_few(batch)
    totals = np.floor(np.arange(count + 1) * share + 0.5)
    if batch.times is not None or not 0 < totals[-1] < count:
        held = places >= count - np.clip(totals[-1], 1, count - 1)
    else:
        held = (np.diff(totals) > 0)[places]
    held &= ~_missing_classes(~held, places, classes)
    if not held.any():
        raise _too_few(batch)
    return np.asarray(held)


def inner_folds(
    batch: Batch, v: int, seed: int | None, classes: Any = None, *, every_row: bool = False
) -> Folds:
    """Make up to `v` folds, with the classes spread evenly and each class on the learning side.

    Rows in order of time are cut into blocks, each of which is judged by the blocks before it, so
    the first is never held out. If `every_row` must be, each block is judged by all the others.
    """
    places, count = _line_up(batch, seed, classes)
    if classes is not None and count < 2:
        raise _too_few(batch)
    forwards = batch.times is not None and not every_row
    v = min(v + forwards, count)
    fold = places % v if batch.times is None else places * v // count
    folds = []
    for each in range(forwards, v):
        inside = fold < each if forwards else fold != each
        inside |= (borrowed := _missing_classes(inside, places, classes))
        if (outside := (fold == each) & (every_row | ~borrowed)).any():
            folds.append((np.flatnonzero(inside), np.flatnonzero(outside)))
    if classes is not None and not folds:
        raise _too_few(batch)
    return folds


def _line_up(batch: Batch, seed: int | None, classes: Any) -> tuple[Positions, int]:
    """Put the sets of rows that belong together in a line, and return each row's place in it.

    The line is in order of time if that is known, and otherwise random within each class.
    """
    units, distinct = pd.factorize(batch.units)
    order, key = stream_for(seed).sample(len(distinct)), np.zeros(len(distinct), dtype=np.intp)
    if (times := batch.times) is not None:
        np.maximum.at(key, units, times)
    elif classes is not None:
        key[units] = classes
    order = order[np.argsort(key[order], kind="stable")]
    return np.argsort(order)[units], len(order)


def _missing_classes(inside: Mask, places: Positions, classes: Any) -> Mask:
    """Mark the rows that must join the `inside` ones so that every class is learned."""
    if classes is None:
        return np.zeros(len(inside), dtype=bool)
    absent = np.setdiff1d(classes[~inside], classes[inside])
    return np.isin(places, [places[classes == each].min() for each in absent])


def _too_few(batch: Batch) -> InputError:
    what = "distinct rows" if batch.times is None else "distinct times"
    if batch.relations.keys:
        name = batch.relations.group_name
        what = "groups" if name is None else f"groups of {name!r}"
    return InputError(f"it holds some rows out, and there are too few {what} for that.")
