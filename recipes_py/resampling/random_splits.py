"""Splits that assign rows at random."""

from __future__ import annotations

import numpy as np

from recipes_py.arguments import flag, number, whole
from recipes_py.columns.frames import Frame, Name
from recipes_py.errors import ArgumentError, counted, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.splits import (
    APPARENT,
    Resamples,
    Split,
    described,
    fold_ids,
    numbered,
    source_of,
)
from recipes_py.resampling.strata import Strata, strata_of
from recipes_py.rng import Stream, stream_for
from recipes_py.sources.memory import any_rows_to_split, rows_to_split
from recipes_py.sources.positions import fold_sizes, require_room_for


def initial_split(
    data: Frame,
    prop: float = 3 / 4,
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    seed: int | None = None,
) -> Split:
    """Split the rows once, into `training()` and `testing()`.

    `prop` of the rows go to training, within each stratum if `strata` names a column. A numeric
    column is cut at `breaks` quantiles; classes rarer than `pool` are spread over the others,
    unless that would leave no strata.

    Args:
        data: The frame to split, in memory or a Dask frame.
        prop: The share of the rows to learn from.
        strata: A column whose classes, or quantile bins, are each divided alike.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> initial_split(load_dataset("hitters").dropna(), seed=13)
    <Split: analysis/assessment/total 197/66/263>
    """
    prop, stream = number(0, 1, exclusive=True)("prop", prop), stream_for(seed)
    source, frame = any_rows_to_split(data, strata=strata)
    groups = strata_of(frame, strata, breaks, pool, stream)
    return Split(source, in_id=draw_rows(groups, prop, 1, stream)[0])


def vfold_cv(
    data: Frame,
    v: int = 10,
    repeats: int = 1,
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    seed: int | None = None,
) -> Resamples:
    """Assign the rows to `v` folds, each of which is held out once. `repeats` does that again.

    Args:
        data: The frame to split, in memory or a Dask frame.
        v: The number of folds.
        repeats: How many times the rows are assigned to folds.
        strata: A column whose classes, or quantile bins, are each divided alike.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> folds = vfold_cv(load_dataset("iris"), v=5, strata="Species", seed=1)
    >>> folds.splits[0].assessment()["Species"].value_counts().tolist()
    [10, 10, 10]
    """
    v, repeats = whole(2)("v", v), whole(1, 10_000)("repeats", repeats)
    (source, frame), stream = any_rows_to_split(data, strata=strata), stream_for(seed)
    if v > len(frame):
        raise ArgumentError(f"`v` must be at most the number of rows, {len(frame)}, got {v}.")
    require_room_for(
        v * repeats, len(frame) * repeats * source.bytes_per_position // 8, "Use fewer `repeats`."
    )
    splits = []
    for _ in range(repeats):
        groups = strata_of(frame, strata, breaks, pool, stream)
        fold = _assign_folds(groups, v, strata, stream)
        splits += [Split(source, out_id=rows) for rows in source.by_fold(*fold_sizes(fold, v))]
    description = described(f"{v}-fold cross-validation", groups.note, repeats)
    return Resamples(source, tuple(splits), fold_ids("Fold", v, repeats), description)


def loo_cv(data: Frame, *, seed: int | None = None) -> Resamples:
    """Hold out each row alone. As in R, the order of the splits is random.

    One row cannot give a metric such as `rsq`, so tuning pools the predictions of all the splits.

    `std_err` is then a jackknife's over the rows, in 500 groups if there are more. Leaving a row
    out moves the fit away from that row's outcome, so pooled measures of association, such as
    `rsq`, `roc_auc` and `kap`, are too low for a weak model. The built-in ones are not given as
    below chance. To compare weak models, use `rmse` or `brier_class`.

    Args:
        data: The frame to split.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> loo_cv(load_dataset("iris"), seed=1).splits[0]
    <Split: analysis/assessment/total 149/1/150>
    """
    source, stream = rows_to_split(data), stream_for(seed)
    frame = source.frame
    require_room_for(len(frame), 0, "Use vfold_cv().")
    held_out = np.argsort(stream.sample(len(frame))).tolist()
    splits = tuple(Split(source, out_id=range(row, row + 1)) for row in held_out)
    ids = tuple(f"Resample{number}" for number in range(1, len(frame) + 1))
    return Resamples(source, splits, {"id": ids}, "Leave-one-out cross-validation")


def mc_cv(
    data: Frame,
    prop: float = 3 / 4,
    times: int = 25,
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    *,
    seed: int | None = None,
) -> Resamples:
    """Split the rows at random `times` times, each with `prop` of them to learn from (Monte Carlo).

    Args:
        data: The frame to split.
        prop: The share of the rows to learn from.
        times: The number of splits.
        strata: A column whose classes, or quantile bins, are each divided alike.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> mc_cv(load_dataset("iris"), prop=0.8, times=5, seed=1).splits[0]
    <Split: analysis/assessment/total 120/30/150>
    """
    source, stream = rows_to_split(data), stream_for(seed)
    frame = source.frame
    prop, times = number(0, 1, exclusive=True)("prop", prop), whole(1)("times", times)
    require_room_for(times, times * int(len(frame) * prop), "Use fewer `times`.")
    groups = strata_of(frame, strata, breaks, pool, stream)
    drawn = draw_rows(groups, prop, times, stream)
    splits = tuple(Split(source, in_id=rows) for rows in drawn)
    description = described(
        f"Monte Carlo cross-validation with {counted(times, 'split')}", groups.note
    )
    return Resamples(source, splits, {"id": numbered("Resample", times)}, description)


def bootstraps(
    data: Frame,
    times: int = 25,
    strata: Name | None = None,
    breaks: int = 4,
    pool: float = 0.1,
    apparent: bool = False,
    *,
    seed: int | None = None,
) -> Resamples:
    """Draw as many rows as there are, with replacement, `times` times; assess on those not drawn.

    The set's `int_pctl` gives confidence intervals.

    Args:
        data: The frame to split.
        times: The number of splits.
        strata: A column whose classes, or quantile bins, are each divided alike.
        breaks: The number of bins for a numeric `strata`.
        pool: Classes rarer than this share are spread over the other strata.
        apparent: Add a last split with every row on both sides.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> bootstraps(load_dataset("iris"), times=2, apparent=True, seed=1).labels
    ['Bootstrap1', 'Bootstrap2', 'Apparent']
    """
    source, stream = rows_to_split(data), stream_for(seed)
    frame = source.frame
    times, apparent = whole(1)("times", times), flag("apparent", apparent)
    require_room_for(times, times * len(frame), "Use fewer `times`.")
    groups = strata_of(frame, strata, breaks, pool, stream)
    drawn = draw_rows(groups, 1, times, stream, replace=True)
    splits = tuple(Split(source, in_id=rows) for rows in drawn)
    return bootstrap_set(splits, apparent, described("Bootstrap sampling", groups.note))


def bootstrap_set(splits: tuple[Split, ...], apparent: bool, description: str) -> Resamples:
    """Return some bootstrap samples as a set, with R's ids."""
    source = source_of(splits[0])
    if full := sum(not split.sizes[1] for split in splits):
        warn(
            f"{counted(full, 'bootstrap sample')} drew every row, leaving none for assessment.",
            kind="a bootstrap sample drew every row",
        )
    ids = numbered("Bootstrap", len(splits))
    if apparent:
        splits += (Split(source, range(len(source)), range(len(source))),)
        ids += (APPARENT,)
    return Resamples(source, splits, {"id": ids}, description, bootstrap=True)


def draw_rows(
    strata: Strata, prop: float, times: int, stream: Stream, *, replace: bool = False
) -> Positions:
    """Draw `times` samples of `prop` of each stratum, one in each row.

    Stratified draws are sorted.
    """
    groups, sizes = strata.groups, strata.shares(prop)
    if not sum(sizes):
        total = sum(map(len, groups))
        raise ArgumentError(f"`prop={prop}` of {total} rows leaves none for training.")
    draw = stream.choices if replace else stream.sample
    drawn = np.empty((times, sum(sizes)), dtype=np.intp)
    # R makes every draw from one stratum before it turns to the next.
    for rows, block in zip(groups, np.split(drawn, np.cumsum(sizes)[:-1], axis=1), strict=True):
        for sample in block:
            picks = draw(len(rows), len(sample))
            sample[:] = picks if isinstance(rows, range) else rows[picks]
        if strata.note:
            block.sort(axis=1)
    drawn.flags.writeable = False
    return drawn


def _assign_folds(found: Strata, v: int, strata: Name | None, stream: Stream) -> Positions:
    """Return the fold of each row."""
    groups, start = found.groups, 0
    if found.as_in_r and max(map(len, groups)) < v:
        raise ArgumentError(
            f"`v={v}` would leave empty folds: the largest stratum of {strata!r} has "
            f"{max(map(len, groups))} rows. Use fewer folds, or no strata."
        )
    fold = np.empty(sum(map(len, groups)), dtype=np.min_scalar_type(v))
    for rows in groups:
        turns = np.tile(np.roll(np.arange(v, dtype=fold.dtype), -start), len(rows) // v + 1)
        at = slice(None) if isinstance(rows, range) else rows
        fold[at] = stream.drawn_from(turns[: len(rows)], len(rows))
        start += 0 if found.as_in_r else len(rows)
    return fold
