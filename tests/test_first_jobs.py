"""Three jobs that a new user meets first: a threshold, patients' folds and a panel with gaps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from support import quiet

from recipes_py import *

RANDOM = np.random.default_rng(0)
VISITS = pd.DataFrame({"patient": np.arange(200) // 4, "x": RANDOM.normal(size=200)})
VISITS["back"] = np.where(VISITS["x"] + RANDOM.normal(size=200) > 1, "yes", "no")
SHOPS = pd.DataFrame({"day": np.arange(120) // 2, "shop": ["a", "b"] * 60})
SHOPS["y"] = 50.0 * (SHOPS["shop"] == "a") + RANDOM.normal(size=120)


def lagged(data):
    steps = recipe("y ~ .", data).update_role("day", new_role="time")
    return steps.step_lag("y", by="shop")


def test_metrics_look_for_the_class_that_the_threshold_finds():
    cut = tailor().adjust_probability_threshold(0.2, event_level="second")
    other = metric_tweak("of_no", sens, event_level="first")
    split = initial_split(VISITS, seed=1)
    last = workflow("back ~ x", logistic_reg(), cut).last_fit(split, metrics=[sens, other])
    rows = last.collect_predictions()
    said, truth = rows[".pred_yes"] >= 0.2, rows["back"] == "yes"
    expected = [said[truth].mean(), (~said)[~truth].mean()]
    assert last.collect_metrics()[".estimate"].tolist() == pytest.approx(expected)


def test_a_threshold_that_is_left_on_the_other_class_is_refused():
    flow = workflow("back ~ x", logistic_reg(), tailor().adjust_probability_threshold(0.2))
    folds = vfold_cv(VISITS, v=3, seed=1)
    with pytest.raises(RecipesError, match=r"look for 'yes'.*probability of 'no'"):
        flow.fit_resamples(folds, metrics=sens, event_level="second")
    flags = vfold_cv(VISITS.assign(back=VISITS["back"] == "yes"), v=3, seed=1)
    agreeing = flow.fit_resamples(flags, metrics=sens, event_level="second").collect_metrics()
    assert agreeing["mean"].item() > 0.5


@pytest.mark.parametrize("splitter", [GroupKFold(4), StratifiedGroupKFold(4)])
def test_a_splitter_takes_its_groups_from_the_role(splitter):
    steps = recipe("back ~ .", VISITS).update_role("patient", new_role="group")
    results = workflow(steps, logistic_reg()).fit_resamples(splitter)
    expected = splitter.split(VISITS, VISITS["back"], VISITS["patient"])
    assert [s.out_id.tolist() for s in results.resamples] == [new.tolist() for _, new in expected]


def test_a_panel_that_skips_a_time_is_noticed():
    with pytest.warns(RecipesWarning, match="in 1 place, a series of 'shop' skips"):
        lagged(SHOPS.drop(index=40)).prep()


def test_a_centred_window_of_a_lagged_outcome_is_named_as_the_leak():
    steps = lagged(SHOPS).step_window("lag_1_y", size=3, by="shop")
    with pytest.raises(RecipesError, match=r'step_window reads later rows.*align="right"'):
        workflow(steps, linear_reg()).fit(SHOPS)


def test_a_forecast_names_the_series_that_it_leaves_missing():
    data = SHOPS.assign(y=SHOPS["y"].mask(SHOPS.index == 117))
    with quiet():
        fit = workflow(lagged(data).step_lag("y", lag=2, by="shop"), linear_reg()).fit(SHOPS)
    future = pd.DataFrame({"day": 60, "shop": ["a", "b"]})
    with pytest.warns(RecipesWarning, match="in the series 'b'"):
        assert fit.forecast(future, history=data)[".pred"].isna().tolist() == [False, True]


def test_a_ranking_says_why_the_best_mean_is_not_first():
    data = VISITS.assign(y=VISITS["x"] + RANDOM.normal(0, 0.1, 200))
    data["x"] = data["x"].mask(data.index < 3)
    flows = workflow_set({"good": "y ~ x", "poor": "y ~ patient"}, {"lm": linear_reg()})
    with quiet():
        runs = flows.workflow_map(resamples=vfold_cv(data, v=3, seed=1), metrics=mae)
    with pytest.warns(RecipesWarning, match="'good_lm' has the best mean.* 197 rows.* on 200"):
        assert runs.rank_results()["wflow_id"].tolist() == ["poor_lm", "good_lm"]
