"""Splits whose rows the user chooses, by position or through a scikit-learn splitter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.arguments import instance, must_be, text
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import Frame, as_frame, column_of, is_frame, names_of, pick
from recipes_py.columns.relations import UNRELATED, Relations
from recipes_py.errors import ArgumentError, InputError, RecipesError, counted, listed, warn
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.checks import run_forwards, splits_groups
from recipes_py.resampling.splits import Resamples, Split, fold_of, moved, numbered, source_of
from recipes_py.resampling.time_splits import in_row_order
from recipes_py.sources.memory import MemorySource, rows_to_split
from recipes_py.sources.positions import (
    Fold,
    checked_positions,
    compact,
    other_rows,
    require_room_for,
    same_frame,
)


def make_splits(
    x: Mapping[str, Any] | Frame,
    data: Frame | None = None,
    *,
    assessment: pd.DataFrame | None = None,
) -> Split:
    """Make a split of `data` from 0-based positions, or a split from two frames.

    `x` is a mapping with the keys "analysis" and "assessment". Or `x` is the analysis frame and the
    second argument the assessment frame; the two are stacked. A position that is on both sides
    gives a warning.

    Args:
        x: The positions of the two sides, or the analysis frame.
        data: The frame to split.
        assessment: The assessment frame, with an analysis frame as `x`.

    >>> make_splits({"analysis": range(100), "assessment": [100, 149]}, load_dataset("iris"))
    <Split: analysis/assessment/total 100/2/150>
    """
    if is_frame(x):
        if (data is None) == (assessment is None):
            raise ArgumentError("With a frame of analysis rows, give one `assessment` frame.")
        second = as_frame(data if assessment is None else assessment, "assessment")
        return _stacked(as_frame(x, "x"), second)
    if not isinstance(x, Mapping) or set(x) != {"analysis", "assessment"}:
        expected = "a mapping with the keys 'analysis' and 'assessment', or a frame"
        raise must_be("x", expected, x, wrong_type=not isinstance(x, Mapping))
    if assessment is not None:
        raise ArgumentError("`assessment` goes with a frame; with positions, give `data`.")
    source = rows_to_split(data)
    split, shared = _split_at(
        source, *(_among(source, n, x[n]) for n in ("analysis", "assessment"))
    )
    if shared:
        _warn_of_overlap(counted(shared, "row"))
    return split


def manual_rset(splits: Sequence[Split], ids: Sequence[str]) -> Resamples:
    """Make a resample set from splits of one frame, as from `make_splits`, and an id for each.

    Args:
        splits: Splits of one frame.
        ids: A name for each.

    >>> iris = load_dataset("iris")
    >>> manual_rset([initial_split(iris, seed=seed) for seed in (1, 2)], ["a", "b"]).labels
    ['a', 'b']
    """
    for name, value in (("splits", splits), ("ids", ids)):
        if not pd.api.types.is_list_like(value, allow_sets=False) or isinstance(value, Mapping):
            raise must_be(name, "a list", value, wrong_type=True)
    is_split = instance(Split, "a list of splits, as from make_splits()")
    given: list[Split] = [is_split("splits", split) for split in splits]
    labels = tuple(text("ids", label) for label in ids)
    if not given or len(given) != len(labels):
        raise ArgumentError(
            f"A set needs at least one split, and one id for each: got "
            f"{counted(len(given), 'split')} and {counted(len(labels), 'id')}."
        )
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise ArgumentError(f"`ids` must all differ, but {listed(repeated)} is repeated.")
    source = source_of(given[0])
    for label, split in zip(labels, given, strict=True):
        if not same_frame(source.whole, source_of(split).whole):
            raise InputError(
                f"The splits must come from one frame, but {label!r} and {labels[0]!r} do not. "
                "Put all the rows in one frame, and give make_splits() positions in it."
            )
    if len({_made_by(source_of(split).relations) for split in given}) > 1:
        source = evolve(source, relations=UNRELATED)
    shared = tuple(Split(source, each.analysis, each.assessment) for each in map(fold_of, given))
    return Resamples(source, shared, {"id": labels}, "Manual resampling")


def from_splitter(splitter: Any, data: Frame, y: Any = None, groups: Any = None) -> Resamples:
    """Return the splits that a scikit-learn splitter makes of a frame, as a resample set.

    `y` and `groups` go to the splitter; each is a column's name, or a value for each row. The
    splitter's own `random_state` decides its draws.

    Args:
        splitter: An object with `split` and `get_n_splits`.
        data: The frame to split.
        y: The outcome, for a splitter that stratifies.
        groups: The groups, for a splitter that keeps them together.

    >>> from sklearn.model_selection import StratifiedKFold
    >>> from_splitter(StratifiedKFold(2), load_dataset("iris"), y="Species")
    scikit-learn's StratifiedKFold (analysis/assessment rows)
      Fold1  75/75
      Fold2  75/75
    """
    if not is_splitter(splitter):
        expected = "a scikit-learn splitter, such as KFold(5)"
        raise must_be("splitter", expected, splitter, wrong_type=True)
    source, name = rows_to_split(data), type(splitter).__name__
    y, groups = _per_row("y", y, source), _per_row("groups", groups, source)
    splits, kept, overlapping = [], 0, 0
    for train, test in _pairs(splitter, source.frame, y, groups):
        split, shared = _split_at(source, train, test)
        splits.append(split)
        kept, overlapping = kept + fold_of(split).positions_kept, overlapping + bool(shared)
        require_room_for(len(splits), kept, "Use fewer splits.")
    if not splits:
        raise ArgumentError(f"{name} made no splits of the data.")
    if overlapping:
        _warn_of_overlap(f"rows of {counted(overlapping, 'split')}")
    ids = {"id": numbered("Fold", len(splits))}
    made, folds = (
        Resamples(source, tuple(splits), ids, f"scikit-learn's {name}"),
        list(map(fold_of, splits)),
    )
    return moved(made, _with_relations(source, folds, groups), folds)


def is_splitter(value: object) -> bool:
    """Say whether this is an instance with the two methods of a scikit-learn splitter."""
    methods = (getattr(value, name, None) for name in ("split", "get_n_splits"))
    return all(map(callable, methods)) and not isinstance(value, type)


def _made_by(relations: Relations) -> tuple[object, ...]:
    return relations.group_name, relations.time is None, relations.time_name


def _with_relations(source: MemorySource, folds: Sequence[Fold], groups: Any) -> MemorySource:
    """Return the rows with their groups if a splitter kept those whole, or its order of time."""
    if groups is not None:
        key = pd.Series(groups, copy=True)
        given = key.name in source.frame.columns and source.frame[key.name].array.equals(key.array)
        grouped = source.by_group(key if given else key.rename(None))
        if not splits_groups(source, folds, grouped.relations):
            return grouped
    if len(folds) > 1 and run_forwards(source, folds):
        return in_row_order(source)
    return source


def _pairs(splitter: Any, frame: pd.DataFrame, y: Any, groups: Any) -> Iterator[tuple[Any, Any]]:
    try:
        require_room_for(splitter.get_n_splits(frame, y, groups) or 0, 0, "Use fewer splits.")
        yield from splitter.split(frame, y, groups)
    except RecipesError:
        raise
    except (TypeError, ValueError) as error:
        hint = ""
        if groups is None and "groups" in str(error):
            hint = " Name the groups: from_splitter(splitter, data, groups=...)."
        elif y is None and "Stratified" in type(splitter).__name__:
            hint = " Name the classes: from_splitter(splitter, data, y=...)."
        raise ArgumentError(
            f"{type(splitter).__name__} could not split the data: {str(error).rstrip('.')}.{hint}"
        ) from error


def _per_row(name: str, value: Any, source: MemorySource) -> Any:
    if value is None:
        return None
    frame = source.data
    if not hasattr(value, "__len__") or isinstance(value, str):
        value = column_of(frame, value, name)
    if len(value) != len(frame):
        raise InputError(f"`{name}` has {len(value):,} values, but `data` has {len(frame):,} rows.")
    if source.places is not None:
        value = pd.Series(value).take(source.places).infer_objects()
    if name == "groups" and (missing := int(np.sum(pd.isna(np.asarray(value, dtype=object))))):
        raise InputError(
            f"`groups` is missing in {counted(missing, 'row')}. Drop them, or give them a group."
        )
    return value


def _among(source: MemorySource, name: str, positions: Any) -> Positions:
    """Return a user's positions, without those of empty rows, among the other rows."""
    rows = checked_positions(name, positions, len(source if source.given is None else source.given))
    if source.places is None:
        return rows
    return np.searchsorted(source.places, rows[np.isin(rows, source.places)])


def _split_at(frame: MemorySource, analysis: Any, assessment: Any) -> tuple[Split, int]:
    """Return a split in its smallest form, and the number of assessment rows that it also learns
    from.
    """
    in_id = checked_positions("analysis", analysis, len(frame))
    out_id = checked_positions("assessment", assessment, len(frame))
    if not len(in_id):
        raise ArgumentError("`analysis` has no positions; a split needs rows to learn from.")
    divided = len(out_id) and len(in_id) + len(out_id) == len(frame)
    if divided and np.array_equal(in_id, other_rows(out_id, len(frame))):
        return Split(frame, out_id=compact(out_id)), 0
    return Split(frame, compact(in_id), compact(out_id)), int(np.isin(out_id, in_id).sum())


def _stacked(analysis: pd.DataFrame, assessment: pd.DataFrame) -> Split:
    if unmatched := [*analysis.columns.symmetric_difference(assessment.columns, sort=False)]:
        raise InputError(
            f"The two frames must have the same columns, but only one has {listed(unmatched)}."
        )
    if not len(analysis) or not len(assessment):
        raise InputError("The analysis and assessment frames must both have rows.")
    first, second = analysis.copy(deep=False), pick(assessment, names_of(analysis)).copy(deep=False)
    for name in names_of(first):
        # Stacking would turn categories that differ into plain text, and lose their order.
        if all(isinstance(frame[name].dtype, pd.CategoricalDtype) for frame in (first, second)):
            levels = first[name].cat.categories.union(second[name].cat.categories, sort=False)
            dtype = pd.CategoricalDtype(levels, first[name].cat.ordered)
            first[name], second[name] = first[name].astype(dtype), second[name].astype(dtype)
    first, second = without_empty_rows(first), without_empty_rows(second)
    source = MemorySource(pd.concat([first, second]))
    return Split(source, range(len(first)), range(len(first), len(source)))


def _warn_of_overlap(rows: str) -> None:
    warn(
        f"the analysis and assessment sets share {rows}, which will not be scored.",
        kind="the analysis and assessment sets share rows",
    )
