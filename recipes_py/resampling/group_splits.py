"""Splits that keep the rows of a group, such as a patient or a shop, on one side."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, one_of, optional, whole
from recipes_py.columns.frames import Frame, Name, column_of
from recipes_py.columns.relations import group_numbers
from recipes_py.errors import ArgumentError, InputError, counted, listed, located, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.random_splits import bootstrap_set
from recipes_py.resampling.splits import Resamples, Split, described, fold_ids, numbered, source_of
from recipes_py.resampling.strata import strata_of
from recipes_py.rng import Stream, stream_for
from recipes_py.sources.memory import any_rows_to_split, rows_to_split
from recipes_py.sources.positions import fold_sizes, require_room_for, spelled_out

FEWEST_IMPLIED_FOLDS = 5
MOST_DRAWS = 10**6


@frozen(eq=False)
class _Groups:
    """Groups, numbered in the order in which they first appear."""

    of_row: Positions
    sizes: Positions
    first_rows: Positions


def group_initial_split(
    data: Frame,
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
    return group_mc_cv(data, group, prop, 1, strata=strata, pool=pool, seed=seed)[0]


def group_mc_cv(
    data: Frame,
    group: Name,
    prop: float = 3 / 4,
    times: int = 25,
    *,
    strata: Name | None = None,
    pool: float = 0.1,
    seed: int | None = None,
) -> Resamples:
    """Split the rows at random `times` times, as `group_initial_split` does once.

    Args:
        data: The frame to split.
        group: The column whose values name the groups.
        prop: The share of the rows to learn from.
        times: The number of splits.
        strata: A column, constant within each group, whose classes are each divided alike.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> split = group_mc_cv(load_dataset("ames"), "Neighborhood", times=3, seed=1)[0]
    >>> set(split.analysis()["Neighborhood"]) & set(split.assessment()["Neighborhood"])
    set()
    """
    prop, times = number(0, 1, exclusive=True)("prop", prop), whole(1)("times", times)
    splits, note = _drawn_splits(data, group, prop, times, strata, pool, stream_for(seed))
    if not all(split.sizes[1] for split in splits):
        raise ArgumentError(
            f"`prop={prop}` takes all the groups of {group!r} for training, and leaves none for "
            "testing. Use a smaller `prop`."
        )
    scheme = f"Monte Carlo cross-validation by groups of {group!r} with {counted(times, 'split')}"
    ids = {"id": numbered("Resample", times)}
    return Resamples(source_of(splits[0]), splits, ids, described(scheme, note))


def group_bootstraps(
    data: Frame,
    group: Name,
    times: int = 25,
    apparent: bool = False,
    *,
    strata: Name | None = None,
    pool: float = 0.1,
    seed: int | None = None,
) -> Resamples:
    """Draw whole groups with replacement, `times` times; assess on the groups that are not drawn.

    Each sample has about as many rows as the data. The set's `int_pctl` gives confidence intervals
    that allow for the groups.

    Args:
        data: The frame to split.
        group: The column whose values name the groups.
        times: The number of splits.
        apparent: Add a last split with every row on both sides.
        strata: A column, constant within each group, whose classes are each drawn alike.
        pool: Classes rarer than this share are spread over the other strata.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s. That
            holds while the groups times the rows, over the smallest group's rows, are under a
            million. Past that, R's way of drawing is too slow.

    >>> group_bootstraps(load_dataset("ames"), "Neighborhood", times=2, seed=1).labels
    ['Bootstrap1', 'Bootstrap2']
    """
    times, apparent = whole(1)("times", times), flag("apparent", apparent)
    splits, note = _drawn_splits(data, group, None, times, strata, pool, stream_for(seed))
    return bootstrap_set(
        splits, apparent, described(f"Bootstrap sampling by groups of {group!r}", note)
    )


def group_vfold_cv(
    data: Frame,
    group: Name,
    v: int | None = None,
    repeats: int = 1,
    balance: str = "groups",
    *,
    strata: Name | None = None,
    pool: float = 0.1,
    seed: int | None = None,
) -> Resamples:
    """Assign whole groups to `v` folds, each held out once. Without `v`, each group is a fold.

    `balance` says what the folds should have about equally many of: "groups" or "observations".

    Args:
        data: The frame to split, in memory or a Dask frame.
        group: The column whose values name the groups.
        v: The number of folds.
        repeats: How many times the rows are assigned to folds.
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
    (source, frame), stream = any_rows_to_split(data, group=group, strata=strata), stream_for(seed)
    groups = _groups_of(frame, group, strata)
    count, source = len(groups.sizes), source.by_group(frame[group])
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
            Split(source, out_id=rows)
            for rows in source.by_fold(*fold_sizes(fold[groups.of_row], v))
        ]
    assert v is not None
    description = described(f"{v}-fold cross-validation by groups of {group!r}", note, repeats)
    return Resamples(source, tuple(splits), fold_ids("Resample", v, repeats), description)


def _drawn_splits(
    data: Frame,
    group: Name,
    prop: float | None,
    times: int,
    strata: Name | None,
    pool: float,
    stream: Stream,
) -> tuple[tuple[Split, ...], str]:
    """Draw groups to learn from: `prop` of the rows, or without it as many, with replacement."""
    source = rows_to_split(data)
    frame = source.frame
    groups = _groups_of(frame, group, strata)
    require_room_for(times, times * len(frame), "Use fewer `times`.")
    by_stratum, note = _groups_by_stratum(frame, groups, strata, pool, stream)
    counts = np.zeros((times, len(groups.sizes)), dtype=np.intp)
    for members in by_stratum:
        for own in counts:
            drawn = _drawn_groups(groups.sizes[members], prop, stream)
            own[members] = np.bincount(drawn, minlength=len(members))
    source, rows = source.by_group(frame[group]), np.arange(len(frame))
    # As in R, the samples are renumbered at random, in the order of their first rows.
    order = np.argsort((counts > 0).argmax(axis=1), kind="stable")[np.argsort(stream.sample(times))]
    return tuple(Split(source, rows.repeat(own[groups.of_row])) for own in counts[order]), note


def _drawn_groups(sizes: Positions, prop: float | None, stream: Stream) -> Positions:
    """Draw groups until their share of the rows is nearest to `prop`, or to all the rows."""
    if prop is not None:
        drawn = stream.sample(len(sizes))
    else:
        # R draws far more groups than any sample can need, and its later samples depend on that.
        enough = -(-sizes.sum() // sizes.min()) + 1
        as_in_r = math.ceil(len(sizes) * int(sizes.sum()) / sizes.min())
        drawn = stream.choices(len(sizes), as_in_r if as_in_r < MOST_DRAWS else enough)[:enough]
    misses = abs(np.cumsum(sizes[drawn]) / sizes.sum() - (prop or 1))
    return drawn[: np.flatnonzero(misses == misses.min())[-1] + 1]


def _groups_of(frame: pd.DataFrame, group: Name, strata: Name | None) -> _Groups:
    column = column_of(frame, group, "group")
    with located("`group`"):
        of_row = group_numbers(column)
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
    """Return the groups in each stratum.

    Pooling scatters rows, so a group goes with its first row.
    """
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
    """Return each group's fold.

    The strata come in random order, each going on from the last's fold.
    """
    sizes = np.array([len(stratum) for stratum in members])
    turns = np.argsort([stratum[0] for stratum in members])[stream.sample(len(members))]
    starts = np.empty_like(sizes)
    starts[turns] = np.cumsum(sizes[turns]) - sizes[turns]
    fold = np.empty(sizes.sum(), dtype=np.intp)
    for stratum, start in zip(members, starts, strict=True):
        fold[stratum] = (start + stream.sample(len(stratum))) % v
    return fold


def _even_rows(members: list[Positions], sizes: Positions, v: int, stream: Stream) -> Positions:
    """Return the fold of each group: in random order, each joins the fold whose share it helps
    most.
    """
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
