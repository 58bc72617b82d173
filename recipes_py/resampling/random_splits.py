"""Splits that deal rows at random."""

from __future__ import annotations

import numpy as np
import pandas as pd

from recipes_py.arguments import number, whole
from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.splits import Resamples, Split, numbered, rows_to_split
from recipes_py.resampling.strata import strata_rows
from recipes_py.stream import Stream, stream_for


def initial_split(
    data: pd.DataFrame,
    prop: float = 3 / 4,
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    seed: int | None = None,
) -> Split:
    """Split the rows once, into `training()` and `testing()`.

    `prop` of the rows go to training, within each stratum if `strata` names a column. A numeric
    column is cut at `breaks` quantiles; classes rarer than `pool` are spread over the others.

    >>> initial_split(load_dataset("hitters").dropna(), seed=13)
    <Split: analysis/assessment/total 197/66/263>
    """
    frame, stream = rows_to_split(data), stream_for(seed)
    prop = number(0, 1, exclusive=True)("prop", prop)
    drawn = [
        rows[stream.sample(len(rows), int(len(rows) * prop))]
        for rows in strata_rows(frame, strata, breaks, pool, stream)
    ]
    in_id = drawn[0] if strata is None else np.concatenate([np.sort(rows) for rows in drawn])
    if not len(in_id):
        raise ArgumentError(f"`prop={prop}` of {len(frame)} rows leaves none for training.")
    return Split(frame, in_id=in_id)


def vfold_cv(
    data: pd.DataFrame,
    v: int = 10,
    repeats: int = 1,
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    seed: int | None = None,
) -> Resamples:
    """Deal the rows into `v` folds, each of which is held out once; `repeats` deals again.

    `strata`, `breaks` and `pool` are as in `initial_split`.

    >>> folds = vfold_cv(load_dataset("iris"), v=5, strata="Species", seed=1)
    >>> folds.splits[0].assessment()["Species"].value_counts().tolist()
    [10, 10, 10]
    """
    frame, stream = rows_to_split(data), stream_for(seed)
    v, repeats = whole(2)("v", v), whole(1, 10_000)("repeats", repeats)
    if v > len(frame):
        raise ArgumentError(f"`v` must be at most the number of rows, {len(frame)}, got {v}.")
    splits = []
    for _ in range(repeats):
        fold = _deal(strata_rows(frame, strata, breaks, pool, stream), v, strata, stream)
        order = np.argsort(fold.astype(np.min_scalar_type(v)), kind="stable")
        held_out = np.split(order, np.cumsum(np.bincount(fold, minlength=v))[:-1])
        splits += [Split(frame, out_id=rows) for rows in held_out]
    ids, description = {"id": numbered("Fold", v)}, f"{v}-fold cross-validation"
    if repeats > 1:
        deals = tuple(label for label in numbered("Repeat", repeats) for _ in range(v))
        ids = {"id": deals, "id2": ids["id"] * repeats}
        description += f" repeated {repeats} times"
    if strata is not None:
        description += f", stratified by {strata!r}"
    return Resamples(frame, tuple(splits), ids, description)


def _deal(groups: list[Positions], v: int, strata: Name | None, stream: Stream) -> Positions:
    """The fold of each row."""
    if max(map(len, groups)) < v:
        raise ArgumentError(
            f"`v={v}` would leave empty folds: the largest stratum of {strata!r} has "
            f"{max(map(len, groups))} rows. Use fewer folds, or no strata."
        )
    fold = np.empty(sum(map(len, groups)), dtype=np.intp)
    for rows in groups:
        fold[rows] = stream.sample(len(rows)) % v
    return fold
