"""Bootstrap intervals for coefficients. `benchmarks/intervals.py` measures how often they cover."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import quiet, simulated

from recipes_py import *

DATA = simulated(40, 3)


def intervals(flow, data, times=150):
    with quiet():
        return flow.reg_intervals(data, times=times, seed=1).set_index("term")


def width(flow, data, term="x"):
    found = intervals(flow, data).loc[term]
    return found[".upper"] - found[".lower"]


def test_independent_rows_get_the_percentiles_of_least_squares_on_rs_bootstraps():
    steps = recipe("y ~ .", data=DATA).step_normalize(all_predictors())
    found = intervals(
        workflow(steps.step_pca(all_predictors(), num_comp=3), linear_reg()), DATA, 60
    )
    x, y = np.column_stack([np.ones(40), DATA.drop(columns="y")]), DATA["y"].to_numpy()
    slopes = [
        np.linalg.lstsq(x[s.in_id], y[s.in_id], rcond=None)[0] for s in bootstraps(DATA, 60, seed=1)
    ]
    tail = stats.norm.cdf(np.sqrt(40 / 39) * stats.t.ppf(0.025, 39))
    assert found.index.tolist() == ["(Intercept)", "x0", "x1", "x2"]
    assert list(found) == [".lower", ".estimate", ".upper"]
    np.testing.assert_allclose(found[".estimate"], np.mean(slopes, axis=0))
    np.testing.assert_allclose(
        found[[".lower", ".upper"]].T, np.quantile(slopes, [tail, 1 - tail], axis=0)
    )


def test_a_dropped_term_counts_as_zero():
    noise = pd.DataFrame(np.random.default_rng(4).normal(size=(50, 9))).add_prefix("x")
    steps = recipe("x0 ~ .", data=noise).step_select_backward(all_predictors(), num_terms=1)
    found = intervals(workflow(steps, linear_reg()), noise, 60).drop("(Intercept)")
    assert len(found) > 4
    assert ((found[".lower"] <= 0) & (found[".upper"] >= 0)).all()


def test_groups_frequencies_and_time_set_the_width():
    """Each has a known standard error, which the rows alone would get wrong by half or more."""
    random = np.random.default_rng(1)
    few = pd.DataFrame({"x": random.normal(size=100), "y": random.normal(size=100)})
    usual = 2 * 1.96 * lm("y ~ x", few).tidy()["std.error"][1]
    copies = few.reset_index(names="who").take(np.repeat(range(100), 9)).reset_index(drop=True)
    start = recipe("y ~ .", data=copies)
    for role in ("group", "time"):
        flow = workflow(start.update_role("who", new_role=role), linear_reg())
        assert 0.75 < width(flow, copies) / usual < 1.5
    ordered = copies.assign(who=range(900))
    assert 0.75 < width(flow, ordered) / usual < 1.5
    counted = workflow("y ~ x", linear_reg()).add_case_weights(frequency_weights("n"))
    assert 0.75 < 3 * width(counted, few.assign(n=9)) / usual < 1.3


def test_a_lag_is_of_the_row_before_in_the_data():
    random, y = np.random.default_rng(0), np.zeros(300)
    for at in range(1, 300):
        y[at] = 0.8 * y[at - 1] + random.normal()
    data = pd.DataFrame({"y": y})
    found = intervals(workflow(recipe("y ~ .", data=data).step_lag("y"), linear_reg()), data)
    assert 0.65 < found.loc["lag_1_y", ".lower"] < 0.8 < found.loc["lag_1_y", ".upper"] < 0.95


def test_a_rare_reference_level_keeps_its_meaning():
    data = DATA.assign(g=["a"] * 2 + ["b", "c"] * 19)
    data["y"] += 50 * (data["g"] != "a")
    assert intervals(workflow("y ~ g", linear_reg()), data, 100).loc["g_c", ".lower"] > 40


def test_the_series_of_a_wide_panel_are_drawn_whole():
    random = np.random.default_rng(2)
    shops = pd.DataFrame(random.normal(size=(40, 2)), columns=["x", "y"])
    usual = 2 * 1.96 * lm("y ~ x", shops).tidy()["std.error"][1]
    data = pd.concat([shops.reset_index(names="shop")] * 9, ignore_index=True)
    steps = recipe("y ~ .", data=data.assign(z=random.normal(size=360)))
    flow = workflow(steps.update_role("shop", new_role="id").step_lag("z", by="shop"), linear_reg())
    assert 0.7 < width(flow, steps.data) / usual < 1.5


def test_several_outcomes_and_classes():
    both = intervals(workflow("y + x2 ~ x0", linear_reg()), DATA, 30)
    alone = intervals(workflow("x2 ~ x0", linear_reg()), DATA, 30)
    pd.testing.assert_frame_equal(both[both.pop(".outcome") == "x2"], alone)
    classes = simulated(200, 1).assign(y=lambda d: d["y"] > 0)
    flow = workflow("y ~ x0", logistic_reg())
    low, _, high = intervals(flow, classes, 60).loc["x0"]
    assert 0 < low < flow.fit(classes).tidy()["estimate"][1] < high


def test_refusals():
    grouped = recipe("y ~ .", data=DATA.assign(g=[1, 2] * 20)).update_role("g", new_role="group")
    for run, message in [
        (lambda: workflow("y ~ .", decision_tree("regression")).reg_intervals(DATA), "tidy|linear"),
        (lambda: workflow(grouped, linear_reg()).reg_intervals(grouped.data), "only 2 groups"),
        (lambda: workflow("y ~ .", linear_reg()).reg_intervals(DATA, alpha=95), "`alpha`"),
    ]:
        with pytest.raises(RecipesError, match=message):
            run()


@pytest.mark.parametrize("model", [linear_reg(), linear_reg(engine="glmnet", penalty=5.0)])
@pytest.mark.parametrize("weights", [None, importance_weights("flipper_length_mm")])
@pytest.mark.filterwarnings("ignore:.*fewer than 1,000")
def test_samples_from_moments_are_those_from_rows(model, weights, monkeypatch):
    from recipes_py.fitting.bootstrap_moments import SampleMoments

    birds = load_dataset("penguins").dropna(subset=["sex"]).astype({"island": str})
    birds.iloc[::9, 2] = np.nan
    steps = recipe("body_mass_g ~ .", birds, case_weights=weights).step_log("bill_depth_mm")
    steps = steps.step_impute_mean(all_numeric_predictors()).step_normalize(all_numeric())
    steps = steps.step_pca(starts_with("bill"), num_comp=1).step_dummy(all_nominal_predictors())
    flow, quick, used = workflow(steps, model), SampleMoments.coefficients, []
    monkeypatch.setattr(
        SampleMoments, "coefficients", lambda *given: used.append(quick(*given)) or used[-1]
    )
    ours = flow.reg_intervals(birds, times=40, seed=1)
    assert len(used) == 40
    assert all(used)
    monkeypatch.setattr(SampleMoments, "of", lambda *given: None)
    pd.testing.assert_frame_equal(ours, flow.reg_intervals(birds, times=40, seed=1), rtol=1e-7)
