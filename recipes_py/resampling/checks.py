"""Checks that folds respect the groups and the time of their rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recipes_py.columns.relations import Relations, group_numbers, out_of_order
from recipes_py.errors import InputError
from recipes_py.sources.base import DataSource
from recipes_py.sources.positions import Fold


def run_forwards(source: DataSource, folds: Sequence[Fold]) -> bool:
    """Say whether every fold is judged only by rows that come after all that it learns from."""
    return all(
        source.ids(fold.in_id).max()
        < source.ids(fold.scored().out_id).min(initial=np.iinfo(int).max)
        for fold in folds
    )


def splits_groups(source: DataSource, folds: Sequence[Fold], relations: Relations) -> bool:
    """Say whether some fold has rows of one group on both sides."""
    for groups in map(group_numbers, relations.keys):
        for fold in folds:
            learned = np.zeros(groups.max() + 1, dtype=bool)
            learned[groups[source.ids(fold.in_id)]] = True
            if learned[groups[source.ids(fold.scored().out_id)]].any():
                return True
    return False


def require_suited(source: DataSource, folds: Sequence[Fold], declared: Relations) -> None:
    """Refuse folds that split a declared group, or that take rows out of order for time."""
    made_by = source.relations
    for key in declared.keys:
        own = key.name is None or any(key.name == each.name for each in made_by.keys)
        if not own and splits_groups(source, folds, Relations(keys=(key,))):
            raise split_group(key.name, in_time=made_by.time is not None)
    in_order = made_by.time is not None and declared.times is not None
    if in_order and len(back := np.flatnonzero(np.diff(np.asarray(declared.times)) < 0)):
        raise out_of_order(declared.time_name, int(back[0]) + 1)


def split_group(name: object, *, in_time: bool) -> InputError:
    hint = (
        "To forecast later rows of the same groups, take that role away: by= on the lags is enough."
        if in_time
        else f"Make them with group_vfold_cv(data, {name!r}), group_initial_split() or another "
        "group_*() function."
    )
    return InputError(
        f"{name!r} has the role 'group', and these resamples put rows of one group on both sides, "
        f"so the scores would be too good. {hint}"
    )
