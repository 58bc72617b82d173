"""Resamples within resamples: the inner ones choose a model, the outer ones judge the choice."""

from __future__ import annotations

from collections.abc import Callable

import attrs
import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import must_be
from recipes_py.columns.frames import Frame, snapshot
from recipes_py.errors import (
    ArgumentError,
    ArgumentTypeError,
    InputError,
    located,
    relaying_warnings,
    warn,
)
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.checks import run_forwards, splits_groups
from recipes_py.resampling.splits import Resamples, Split, fold_of, moved, source_of
from recipes_py.rng import seeded
from recipes_py.sources.memory import MemorySource, rows_to_split
from recipes_py.sources.positions import Fold, compact, require_room_for, same_frame, spelled_out

Resampler = Callable[[pd.DataFrame], Resamples]


@frozen(eq=False, repr=False)
class NestedResamples(Resamples):
    """The outer splits, and for each a resample set of its analysis rows."""

    inner_resamples: tuple[Resamples, ...] = field(kw_only=True)
    """One set for each outer split. Its positions count within that split's `analysis()`."""

    def without_apparent(self) -> NestedResamples:
        """Return the set without the "Apparent" split of an outer bootstrap, and its inner
        resamples.
        """
        outer = Resamples.without_apparent(self)
        assert isinstance(outer, NestedResamples)
        return evolve(outer, inner_resamples=self.inner_resamples[: len(outer)])


def nested_cv(
    data: Frame, outside: Resampler, inside: Resampler, *, seed: int | None = None
) -> NestedResamples:
    """Resample the data with `outside`, and each of those analysis sets with `inside`.

    Both are functions from a frame to resamples. `seed` serves every resampler that they call
    without a seed of its own.

    An outer bootstrap repeats rows, and an inner split could learn from one copy and be judged by
    another. Such copies are dropped from the inner assessment sets, with a warning.

    Args:
        data: The frame to split.
        outside: Makes the outer resamples from the frame.
        inside: Makes the inner ones from each outer analysis set.
        seed: Gives the rows that R gives after `set.seed()` of it; by default, `set_seed`'s.

    >>> iris = load_dataset("iris")
    >>> folds = nested_cv(iris, lambda d: vfold_cv(d, v=5), lambda d: vfold_cv(d, v=3), seed=1)
    >>> folds.inner_resamples[0].splits[0]
    <Split: analysis/assessment/total 80/40/120>
    """
    frame = rows_to_split(data).data
    for name, value in (("outside", outside), ("inside", inside)):
        if not callable(value):
            expected = "a function from a frame to resamples, such as lambda d: vfold_cv(d, v=5)"
            raise must_be(name, expected, value, wrong_type=True)
    with seeded(seed):
        outer = _made_by("outside", outside, frame)
        # Every outer split tends to give the same warnings.
        with relaying_warnings(), located("inside"):
            inner = _inner_sets(outer, inside)
    fields = {str(each.alias): getattr(outer, each.name) for each in attrs.fields(Resamples)}
    fields["description"] = (
        f"Nested resampling: {outer.description}; inside, {inner[0].description}"
    )
    return NestedResamples(**fields, inner_resamples=inner)


def _made_by(name: str, resampler: Resampler, frame: pd.DataFrame) -> Resamples:
    made: object = resampler(snapshot(frame))
    if not isinstance(made, Resamples):
        raise ArgumentTypeError(
            f"`{name}` must return a resample set, as vfold_cv() does, got a {type(made).__name__}."
        )
    return made


def _inner_sets(outer: Resamples, inside: Resampler) -> tuple[Resamples, ...]:
    sets: list[Resamples] = []
    splits = kept = 0
    for split in outer:
        inner = _inner_set(split, inside)
        sets.append(inner)
        source = _in_memory(inner)
        splits += len(inner)
        kept += sum(fold_of(each).positions_kept for each in inner)
        kept += source.frame.size if source.rows is None else len(source)
        # Judge the whole by the sets so far, so that one too large is refused at its start.
        scale = len(outer) / len(sets)
        require_room_for(int(splits * scale), int(kept * scale), "Use fewer outer or inner splits.")
    return tuple(sets)


def _inner_set(outer: Split, inside: Resampler) -> Resamples:
    analysis, rows = outer.analysis(), fold_of(outer).in_id
    repeats = np.bincount(rows).max() > 1
    inner = _made_by("inside", inside, analysis)
    source = _in_memory(inner)
    resampled = source.frame
    if not same_frame(analysis, resampled):
        _require_safe_as_it_is(resampled, analysis, repeats=repeats)
        known = source_of(outer).relations.found_in(resampled).joined(source.relations)
        return moved(inner, evolve(source, relations=known), map(fold_of, inner))
    if source.rows is not None:
        rows = rows[spelled_out(source.rows)]
    folds = [_without_copies(fold_of(each), rows) if repeats else fold_of(each) for each in inner]
    whole = _in_memory(outer).subset(compact(rows))
    known = whole.relations.joined(source.relations.found_in(whole.frame))
    return moved(inner, evolve(whole, relations=known), folds)


def require_like_outside(outer: Resamples, inner: Resamples) -> None:
    """Refuse inner folds that ignore the groups or the time which the outer ones respect."""
    known, source = source_of(outer).relations, source_of(inner)
    folds = [fold_of(split) for split in inner]
    if known.keys and splits_groups(source, folds, source.relations):
        name = "" if known.group_name is None else f" of {known.group_name!r}"
        raise InputError(
            f"The outer folds keep the groups{name} whole and the inner ones do not, so the "
            f"choice would favour models that recognise a group. Use group_vfold_cv() inside too."
        )
    if known.time is not None and not run_forwards(source, folds):
        raise InputError(
            "The outer folds run forwards in time and the inner ones do not, so the choice would "
            "be made with later rows. Use rolling_origin() or a sliding_*() function inside too."
        )


def _require_safe_as_it_is(
    resampled: pd.DataFrame, analysis: pd.DataFrame, *, repeats: bool
) -> None:
    """Check a set whose rows cannot be traced, because `inside` made it from another frame."""
    if len(resampled) > len(analysis):
        raise ArgumentError(
            f"the function was given {len(analysis):,} rows and resampled {len(resampled):,}. "
            "It must resample the frame that it is given: lambda d: vfold_cv(d)."
        )
    if repeats:
        raise ArgumentError(
            "the outer splits repeat rows, and the function changes its frame, so copies of a row "
            "cannot be kept to one side. Change the frame before nested_cv(), or use vfold_cv() "
            "outside."
        )


def _without_copies(split: Fold, origins: Positions) -> Fold:
    """Return the split without assessment rows that are copies of analysis rows."""
    in_id, out_id = split.in_id, split.out_id
    # A row that the split itself puts on both sides, as "Apparent" does, is no copy.
    copies = np.isin(origins[out_id], origins[in_id]) & ~np.isin(out_id, in_id)
    if not copies.any():
        return split
    if copies.all():
        raise ArgumentError(
            "the outer splits repeat rows, as a bootstrap does, and an inner split would be judged "
            "only by copies of rows that it learns from. Use vfold_cv() outside, or "
            "group_vfold_cv() on a column of row ids inside."
        )
    warn(
        "an outer bootstrap repeats rows, which put copies of a row on both sides of inner splits. "
        "They were dropped from the inner assessment sets; vfold_cv() outside would lose none."
    )
    return Fold(split.size, in_id, out_id[~copies])


def _in_memory(made: Split | Resamples) -> MemorySource:
    if not isinstance(source := source_of(made), MemorySource):
        raise ArgumentError("Nested resamples must be of the frame in memory that is given.")
    return source
