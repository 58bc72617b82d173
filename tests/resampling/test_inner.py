"""The one place where splits inside a fit are made."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.columns.relations import Relations
from recipes_py.resampling.inner import held_out, inner_folds


def rows_of(seed, grouped, timed):
    """Sixty rows with copies among them, in no order; their groups, times and classes."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"g": random.integers(0, 12, 40), "t": np.sort(random.integers(0, 15, 40))}
    )
    known = Relations(keys=(frame["g"],) if grouped else (), time=frame["t"] if timed else None)
    batch = Batch.of(frame, None, known).take(random.integers(0, 40, 60))
    return batch, batch.frame.reset_index(names="copy"), random.integers(0, 3, 40)[batch.ids]


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.floats(0.05, 0.6), st.integers(2, 5))
def test_related_rows_stay_together_and_the_latest_are_held_out(seed, grouped, timed, share, v):
    batch, frame, _ = rows_of(seed, grouped, timed)
    held = held_out(batch, share, seed)
    folds = [(np.flatnonzero(~held), np.flatnonzero(held)), *inner_folds(batch, v, seed)]
    assert len(folds) == 1 + v
    for inside, outside in folds:
        ours, theirs = frame.take(inside), frame.take(outside)
        assert len(ours)
        assert len(theirs)
        for name in ["copy", *["g"] * grouped]:
            assert set(ours[name]).isdisjoint(theirs[name])
        if timed and grouped:
            assert ours["t"].max() <= theirs.groupby("g")["t"].max().min()
        elif timed:
            assert ours["t"].max() < theirs["t"].min()


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_every_class_is_learned_and_every_row_can_be_held_out_once(seed, grouped, timed):
    batch, _, classes = rows_of(seed, grouped, timed)
    classes[-1] = 3
    folds = inner_folds(batch, 3, seed, classes, every_row=True)
    assert sorted(np.concatenate([outside for _, outside in folds])) == list(range(60))
    for inside in [*(inside for inside, _ in folds), ~held_out(batch, 0.4, seed, classes)]:
        assert set(classes[inside]) == set(classes)


def test_the_share_of_each_class_is_held_out():
    classes = np.repeat([0, 1, 2], [100, 60, 20])
    held = held_out(Batch.of(pd.DataFrame(index=range(180))), 0.25, 1, classes)
    assert np.bincount(classes[held]).tolist() == [25, 15, 5]


def test_one_group_cannot_be_split():
    frame = pd.DataFrame({"site": ["a"] * 9})
    with pytest.raises(InputError, match="too few groups of 'site'"):
        held_out(Batch.of(frame, None, Relations(keys=(frame["site"],))), 0.3, 1)


def test_rows_that_share_either_of_two_groups_stay_together():
    keys = pd.Series([1, 1, 2, 2, 3, 4]), pd.Series(list("abbcdd"))
    assert Relations(keys=keys).groups.tolist() == [0, 0, 0, 0, 1, 1]
