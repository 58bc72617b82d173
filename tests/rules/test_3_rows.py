"""Rows have an identity."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import RESAMPLERS, data_for
from support import simulated

from recipes_py import *

NEAREST = workflow("y ~ z", nearest_neighbor("regression", neighbors=1))


@pytest.mark.parametrize("resampler", RESAMPLERS)
def test_a_row_that_was_trained_on_is_never_scored(resampler):
    """One neighbour predicts such a row perfectly."""
    folds = RESAMPLERS[resampler](data_for("step_center"))
    saved = NEAREST.fit_resamples(folds, save_pred=True).collect_predictions()
    assert (saved[".pred"] != saved["y"]).all()
    assert all(np.intersect1d(*pair).size == 0 for pair in folds.split())


def test_rows_that_a_last_split_shares_are_not_scored():
    data = data_for("step_center")
    overlapping = make_splits({"analysis": range(45), "assessment": [3, *range(45, 60)]}, data)
    for split in (initial_time_split(data, lag=5), overlapping):
        assert NEAREST.last_fit(split).collect_predictions()[".row"].tolist() == [*range(45, 60)]
    with pytest.raises(InputError, match="no rows to score"):
        NEAREST.last_fit(make_splits({"analysis": range(45), "assessment": range(5)}, data))


@pytest.mark.parametrize("reuse", [True, False])
def test_a_bootstraps_copies_do_not_give_their_outcome_away_to_a_step(reuse):
    """If they did, the model would trust the encoding of ids, which is noise."""
    random = np.random.default_rng(0)
    data = simulated(400, 1).assign(id=pd.Categorical(random.integers(0, 300, 400)))
    steps = recipe("y ~ id", data).step_target_encode("id", smooth=0, seed=1)
    results = workflow(steps, linear_reg()).fit_resamples(
        bootstraps(data, times=3, seed=1), save_pred=True, reuse=reuse
    )
    assert results.collect_predictions()[".pred"].std() < 0.2 * data["y"].std()


def test_a_lag_is_not_taken_from_a_rows_own_copy():
    data = data_for("step_center")
    with pytest.raises(InputError, match="step_lag.*own copy"):
        recipe("y ~ .", data).step_upsample("k").step_lag("y").prep()
