"""Splits that keep the rows of a group, such as a patient or a shop, on one side."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import number, one_of, optional, whole
from recipes_py.columns.frames import Name, column_of
from recipes_py.errors import ArgumentError, InputError, counted, listed, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.positions import (
    require_room_for,
    rows_by_fold,
    rows_to_deal,
    rows_to_split,
    spelled_out,
)
from recipes_py.resampling.splits import Resamples, Split, described, fold_ids
from recipes_py.resampling.strata import strata_of
from recipes_py.rng import Stream, stream_for

FEWEST_IMPLIED_FOLDS = 5


@frozen(eq=False)
class _Groups:
    """Groups, numbered in the order in which they first appear."""

    of_row: Positions
    sizes: Positions
    first_rows: Positions


def group_initial_split(
    data: pd.DataFrame,
    group: Name,
    prop: float = 3 / 4,
    *,
    strata: Name | None = None,
    pool: float = 0.1,
    seed: int | None = None,
) -> Split:
    """Split the rows once, into `training()` and `testing()`, with no group on both sides.

    Training takes groups at random until its share of the rows is nearest to `prop`. A `strata`
    column must be constant within each group. Each of its values is a class, so bin a measurement
    first, with `pd.qcut`; classes rarer than `pool` are spread over the others.

    Args:
        data: The frame to split.
        group: The column whose values name the groups.
        prop: The share of the rows to learn from.
        strata: A column, constant within each group, whose classes are each divided alike.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> split = group_initial_split(load_dataset("ames"), "Neighborhood", seed=1)
    >>> set(split.training()["Neighborhood"]) & set(split.testing()["Neighborhood"])
    set()
    """
    source, stream = rows_to_split(data), stream_for(seed)
    frame = source.frame
    prop = number(0, 1, exclusive=True)("prop", prop)
    groups = _groups_of(frame, group, strata)
    trained = np.zeros(len(groups.sizes), dtype=bool)
    for members in _groups_by_stratum(frame, groups, strata, pool, stream)[0]:
        shuffled = members[stream.sample(len(members))]
        shares = np.cumsum(groups.sizes[shuffled]) / groups.sizes[members].sum()
        last = np.flatnonzero(abs(shares - prop) == abs(shares - prop).min())[-1]
        trained[shuffled[: last + 1]] = True
    stream.sample(1)  # R draws once more, and what follows under `set_seed` depends on it.
    if trained.all():
        raise ArgumentError(
            f"`prop={prop}` takes all {len(trained):,} groups of {group!r} for training, and "
            "leaves none for testing. Use a smaller `prop`."
        )
    return Split(source, in_id=np.flatnonzero(trained[groups.of_row]))


def group_vfold_cv(
    data: pd.DataFrame,
    group: Name,
    v: int | None = None,
    repeats: int = 1,
    balance: str = "groups",
    *,
    strata: Name | None = None,
    pool: float = 0.1,
    seed: int | None = None,
) -> Resamples:
    """Deal whole groups into `v` folds, each held out once. Without `v`, each group is a fold.

    `balance` says what the folds should have about equally many of: "groups" or "observations".

    Args:
        data: The frame to split, in memory or a Dask frame.
        group: The column whose values name the groups.
        v: The number of folds.
        repeats: How many times the folds are dealt.
        balance: What the folds have about equally many of: "groups" or "observations".
        strata: A column, constant within each group, whose classes are each divided alike.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> folds = group_vfold_cv(load_dataset("ames"), "Neighborhood", v=4, seed=1)
    >>> [split.assessment()["Neighborhood"].nunique() for split in folds]
    [7, 7, 7, 7]
    """
    v, repeats = optional(whole(2))("v", v), whole(1, 10_000)("repeats", repeats)
    balance = one_of("groups", "observations")("balance", balance)
    (source, frame), stream = rows_to_deal(data, group=group, strata=strata), stream_for(seed)
    groups = _groups_of(frame, group, strata)
    count = len(groups.sizes)
    if v is not None and v > count:
        raise ArgumentError(
            f"`v` must be at most the number of groups in {group!r}, {count}, got {v}."
        )
    if repeats > 1 and v in (None, count):
        raise ArgumentError(
            f"Repeats need a `v` below the number of groups, {count}: with a fold for each "
            "group, every repeat is the same."
        )
    require_room_for((v or count) * repeats, len(frame) * repeats, "Use fewer `repeats`.")
    splits = []
    for _ in range(repeats):
        members, note = _groups_by_stratum(frame, groups, strata, pool, stream)
        v = v or (count if strata is None else _folds_for_strata(members))
        if balance == "observations":
            fold = _even_rows(members, groups.sizes, v, stream)
        elif strata is None:
            fold = stream.sample(count) % v
        else:
            fold = _even_groups(members, v, stream)
        splits += [
            Split(source, out_id=rows) for rows in rows_by_fold(fold[groups.of_row], v, source)
        ]
    assert v is not None
    description = described(f"{v}-fold cross-validation by groups of {group!r}", note, repeats)
    return Resamples(source, tuple(splits), fold_ids("Resample", v, repeats), description)


def _groups_of(frame: pd.DataFrame, group: Name, strata: Name | None) -> _Groups:
    column = column_of(frame, group, "group")
    of_row = np.asarray(column.array.factorize()[0], dtype=np.intp)
    if missing := int((of_row < 0).sum()):
        raise InputError(
            f"`group`: {group!r} is missing in {counted(missing, 'row')}, which could belong to "
            "any group. Drop those rows, or give them a group with fillna()."
        )
    # An Arrow dictionary keeps its own numbering, unused values and all.
    of_row = pd.factorize(of_row)[0]
    _, first_rows, sizes = np.unique(of_row, return_index=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(f"`group`: {group!r} has only one value; a split needs two groups.")
    if strata is not None:
        values = np.asarray(column_of(frame, strata, "strata").array.factorize()[0])
        if (mixed := values != values[first_rows][of_row]).any():
            raise InputError(
                f"`strata`: {strata!r} must be constant within each group, but varies in "
                f"{listed(column[mixed].unique())}. Stratify by a summary of each group, such as "
                "its commonest class."
            )
    return _Groups(of_row, sizes, first_rows)


def _groups_by_stratum(
    frame: pd.DataFrame, groups: _Groups, strata: Name | None, pool: float, stream: Stream
) -> tuple[list[Positions], str]:
    """The groups in each stratum. Pooling scatters rows, so a group goes with its first row."""
    leads = np.zeros(len(frame), dtype=bool)
    leads[groups.first_rows] = True
    by_stratum = strata_of(frame, strata, 1, pool, stream, groups=len(groups.sizes))
    each = map(spelled_out, by_stratum.groups)
    members = [groups.of_row[rows[leads[rows]]] for rows in each if leads[rows].any()]
    return members, by_stratum.note


def _folds_for_strata(members: list[Positions]) -> int:
    fewest = min(map(len, members))
    if fewest < FEWEST_IMPLIED_FOLDS:
        raise ArgumentError(
            f"With `strata` and no `v`, there is a fold for each group of the smallest stratum, "
            f"which has only {counted(fewest, 'group')}. Give `v`."
        )
    warn(f"`v` is set to {fewest}, the number of groups in the smallest stratum.")
    return fewest


def _even_groups(members: list[Positions], v: int, stream: Stream) -> Positions:
    """The fold of each group. The strata, in random order, each take up the deal from the last."""
    sizes = np.array([len(stratum) for stratum in members])
    turns = np.argsort([stratum[0] for stratum in members])[stream.sample(len(members))]
    starts = np.empty_like(sizes)
    starts[turns] = np.cumsum(sizes[turns]) - sizes[turns]
    fold = np.empty(sizes.sum(), dtype=np.intp)
    for stratum, start in zip(members, starts, strict=True):
        fold[stratum] = (start + stream.sample(len(stratum))) % v
    return fold


def _even_rows(members: list[Positions], sizes: Positions, v: int, stream: Stream) -> Positions:
    """The fold of each group: in random order, each joins the fold whose share it helps most."""
    if (fewest := min(map(len, members))) < v:
        raise ArgumentError(
            f"`balance='observations'` needs {v} groups in each stratum, one for each fold, but "
            f"the smallest has {fewest}. Use a smaller `v`, or balance='groups'."
        )
    fold = np.empty(len(sizes), dtype=np.intp)
    for stratum in members:
        shuffled, total = stratum[stream.sample(len(stratum))], sizes[stratum].sum()
        fold[shuffled[:v]] = np.arange(v)
        held = sizes[shuffled[:v]]
        for group in shuffled[v:]:
            # Shares, not counts: their rounding settles ties the way that R's are settled.
            harm = abs((held + sizes[group]) / total - 1 / v) - abs(held / total - 1 / v)
            fold[group] = harm.argmin()
            held[fold[group]] += sizes[group]
    # The folds are then renumbered at random, in the order in which they first appear.
    return stream.sample(v)[pd.factorize(fold)[0]]
