"""Forecasts several steps ahead, against a loop over the days written out by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import quiet

from recipes_py import *


def panel(days=50, shops="abc"):
    random = np.random.default_rng(2)
    y = np.full((days, len(shops)), 9.0)
    for at in range(1, days):
        y[at] = 3 + 0.7 * y[at - 1] + random.normal(size=len(shops))
    dates = pd.date_range("2024-01-01", periods=days).repeat(len(shops))
    made = pd.DataFrame({"day": dates, "shop": list(shops) * days, "y": y.ravel()})
    return made.assign(price=random.normal(size=len(made)))


DATA = panel()
PAST, FUTURE = DATA[:135], DATA[135:].drop(columns="y")
START = recipe("y ~ .", data=PAST).update_role("day", new_role="time")
START = START.update_role("shop", new_role="id")
LAGS = START.step_lag("y", lag=[1, 3], by="shop")
TREE = decision_tree("regression", min_n=5)


def day_by_day(fit, past, future, name=".pred"):
    """Each day is predicted alone, from all the days before it."""
    known = past
    for _, day in future.groupby("day"):
        with quiet():
            found = fit.predict(pd.concat([known, day])).loc[day.index, name]
        known = pd.concat([known, day.assign(y=found.tolist())])
    return known.loc[future.index, "y"]


def test_a_linear_forecast_is_the_recursion_of_its_coefficients():
    fit = workflow(LAGS, linear_reg()).fit(PAST)
    terms = fit.tidy().set_index("term")["estimate"]
    y, price = (
        DATA.pivot(index="day", columns="shop")[name].to_numpy(copy=True) for name in ("y", "price")
    )
    for at in range(45, 50):
        y[at] = terms.to_numpy() @ [np.ones(3), price[at], y[at - 1], y[at - 3]]
    for history in (PAST.tail(9), PAST.drop(columns="price"), None):
        found = fit.forecast(FUTURE, history=history)
        assert found.index.equals(FUTURE.index)
        np.testing.assert_allclose(found[".pred"], y[45:].ravel())
    stacked = FUTURE.sort_values(["shop", "day"]).assign(y=1e9)
    np.testing.assert_allclose(fit.forecast(stacked)[".pred"], y[45:].T.ravel())
    np.testing.assert_allclose(fit.forecast(pl.from_pandas(FUTURE))[".pred"], y[45:].ravel())
    np.testing.assert_allclose(fit.forecast(FUTURE.to_dict("records"))[".pred"], y[45:].ravel())


FLOWS = {
    "tree": workflow(LAGS, TREE),
    "log": workflow(START.step_log("y").step_lag("y", by="shop"), linear_reg()),
    "window": workflow(
        LAGS.step_window("lag_1_y", size=4, align="right", names="mean", by="shop"), linear_reg()
    ),
    "imputed": workflow(LAGS.step_impute_mean(all_predictors()), linear_reg()),
    "tailor": workflow(LAGS, linear_reg(), tailor().adjust_numeric_range(9.8, 10.1)),
    "groupby": workflow(
        START.step_mutate(z=lambda d: d.groupby("shop")["y"].shift(), across_rows=True),
        linear_reg(),
    ),
    "lagged predictor": workflow(START.step_lag("price", by="shop"), linear_reg()),
    "no lag": workflow(START, linear_reg()),
}


@pytest.mark.parametrize("name", FLOWS)
def test_a_forecast_is_a_loop_of_predict(name, tmp_path):
    fit = FLOWS[name].fit(PAST)
    expected = day_by_day(fit, PAST, FUTURE)
    if name != "groupby":
        fit.save(tmp_path / "fit.zip")
        fit = load(tmp_path / "fit.zip")
    found = fit.forecast(FUTURE, history=PAST.tail(30))
    np.testing.assert_allclose(found[".pred"], expected)


def test_classes_and_several_outcomes_are_fed_back():
    past = PAST.assign(y=np.where(PAST["y"] > 10, "high", "low"))
    steps = START.step_lag("y", by="shop").step_dummy("lag_1_y")
    fit = workflow(steps, logistic_reg()).fit(past)
    assert (
        fit.forecast(FUTURE)[".pred_class"].tolist()
        == day_by_day(fit, past, FUTURE, ".pred_class").tolist()
    )
    assert list(fit.forecast(FUTURE, type="prob")) == [".pred_high", ".pred_low"]
    turns = pd.DataFrame({"a": np.cos(np.arange(12.0)), "b": np.sin(np.arange(12.0))})
    fit = workflow(recipe("a + b ~ .", data=turns).step_lag("a", "b"), linear_reg()).fit(turns[:8])
    np.testing.assert_allclose(fit.forecast(pd.DataFrame(index=range(4))), turns[8:])


@pytest.mark.parametrize("name", ["tree", "imputed", "window"])
def test_predict_stops_where_the_known_outcomes_do(name):
    fit, rows = FLOWS[name].fit(PAST), pd.concat([PAST.tail(30), FUTURE])
    rows.loc[[120, 134], "y"] = np.nan
    with pytest.warns(MissingResultWarning, match=r"13 rows is not known yet; forecast\(\)"):
        found = fit.predict(rows)[".pred"]
    assert found.loc[134:].notna().tolist() == [True] * 3 + [False] * 13
    # A missing outcome that is followed by a known one is an ordinary missing value.
    assert np.isnan(found[123]) == (name == "window")


@pytest.mark.parametrize("name", ["tree", "log"])
def test_a_series_without_history_has_no_forecast(name):
    with pytest.warns(MissingResultWarning, match="missing for 5 rows.*`history`"):
        found = FLOWS[name].fit(PAST).forecast(FUTURE, history=PAST.query("shop != 'b'"))
    assert found[".pred"].isna().tolist() == (FUTURE["shop"] == "b").tolist()


def test_dates_may_come_in_any_form_and_history_may_lack_other_predictors():
    past, future = (each.assign(shut=each["price"] > 1) for each in (PAST, FUTURE))
    steps = recipe("y ~ .", data=past).update_role("day", new_role="time")
    steps = steps.step_lag("y", by="shop").step_mutate(open=lambda d: ~d["shut"]).step_rm("shut")
    fit = workflow(steps, linear_reg()).fit(past)
    for days in (future["day"].astype(str), future["day"].dt.date):
        found = fit.forecast(future.assign(day=days), history=past[["day", "shop", "y"]])
        np.testing.assert_allclose(found, day_by_day(fit, past, future).to_frame())


def test_a_break_after_the_history_or_too_little_of_it_is_said():
    fit = FLOWS["tree"].fit(PAST)
    with pytest.warns(RecipesWarning, match="starts long after `history` ends"):
        fit.forecast(FUTURE, history=PAST[:60])
    with pytest.warns(RecipesWarning, match="6 rows had too little history"):
        fit.forecast(FUTURE, history=PAST.tail(3))


def test_a_stack_blends_its_members_forecasts():
    folds, stack = sliding_period(PAST, "day", "week", lookback=np.inf, skip=1), stacks()
    for name in ("log", "tree"):
        stack = stack.add_candidates(FLOWS[name].fit_resamples(folds, save_pred=True), name=name)
    stack = stack.blend_predictions(penalty=0, non_negative=False).fit_members()
    parts = np.hstack([FLOWS[name].fit(PAST).forecast(FUTURE) for name in ("log", "tree")])
    weights = stack.tidy().sort_values("member")["weight"].to_numpy()
    assert np.ptp(stack.forecast(FUTURE)[".pred"] - parts @ weights) < 1e-9


def test_refusals(tmp_path):
    fit = FLOWS["log"].fit(PAST)
    fit.save(tmp_path / "fit.zip")
    centred = workflow(START.step_window("price", by="shop"), linear_reg()).fit(PAST)
    for run, message in [
        (lambda: fit.forecast(FUTURE, history=DATA), "15 rows of `future` must come after"),
        (lambda: fit.forecast(FUTURE[::-1]), "'day' goes back"),
        (lambda: fit.forecast(FUTURE, history=PAST.drop(columns="y")), "`history`.*'y'"),
        (lambda: fit.forecast(FUTURE.drop(columns="price")), "`future`.*'price'"),
        (lambda: fit.forecast(FUTURE, type="pred_int"), "no intervals"),
        (lambda: load(tmp_path / "fit.zip").forecast(FUTURE), "Give the recent ones"),
        (lambda: centred.forecast(FUTURE), "step_window reads later rows"),
    ]:
        with pytest.raises(RecipesError, match=message):
            run()
