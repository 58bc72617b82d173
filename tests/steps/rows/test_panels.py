"""Lags, windows and rolling imputation within the series of a panel, and in order of time."""

import numpy as np
import pandas as pd
import pytest
from support import quiet

from recipes_py import *

RANDOM = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=30)
PANEL = pd.DataFrame({"day": DAYS.repeat(4), "shop": list("aabb") * 30, "item": [1, 2] * 60})
PANEL = PANEL.assign(x=RANDOM.normal(size=120), y=RANDOM.normal(size=120)).drop(index=[1, 5, 118])
HOLED = PANEL.assign(x=PANEL["x"].mask(RANDOM.random(117) < 0.3))
BY = ["shop", "item"]
STEPS = {
    "lag": lambda s, **by: s.step_lag("x", lag=[1, 3], **by),
    "lag with a default": lambda s, **by: s.step_lag("x", lag=2, default=0, **by),
    "window": lambda s, **by: s.step_window("x", size=5, **by),
    "trailing window": lambda s, **by: s.step_window("x", size=4, align="right", names="w", **by),
    "roll": lambda s, **by: s.step_impute_roll("x", window=5, **by),
    "trailing roll": lambda s, **by: s.step_impute_roll("x", window=3, align="right", **by),
}


@pytest.mark.parametrize("order", [["day"], [*BY, "day"]], ids=["by day", "stacked"])
@pytest.mark.parametrize("step", STEPS)
def test_each_series_gets_what_it_would_alone(step, order):
    data = HOLED.sort_values(order, kind="stable")
    start = recipe("y ~ .", data=data).update_role("day", new_role="time")
    with quiet():
        prepped = STEPS[step](start, by=BY).prep()
        alone = [STEPS[step](start).prep(each).bake() for _, each in data.groupby(BY)]
        expected = pd.concat(alone).loc[data.index]
        pd.testing.assert_frame_equal(prepped.bake(), expected)
        pd.testing.assert_frame_equal(prepped.bake(data)[list(expected)], expected)


def test_lags_of_any_type_are_those_of_pandas():
    data = PANEL.assign(flag=PANEL["x"] > 0, kind=pd.Categorical(PANEL["item"]), text=PANEL["shop"])
    names = ["x", "flag", "kind", "text", "day"]
    baked = recipe("y ~ .", data=data).step_lag(names, by=BY).prep().bake()
    for name, expected in data.groupby(BY)[names].shift().items():
        found = baked[f"lag_1_{name}"]
        assert found.isna().equals(expected.isna())
        assert found.dropna().tolist() == expected.dropna().tolist()


@pytest.mark.parametrize("step", STEPS)
def test_a_repeated_time_asks_for_by(step):
    timed = recipe("y ~ .", data=HOLED).update_role("day", new_role="time")
    with pytest.raises(InputError, match="'day' repeats, .* by="):
        STEPS[step](timed).prep()
    with pytest.raises(InputError, match="'day' repeats within a series of 'shop'"):
        STEPS[step](timed, by="shop").prep()


@pytest.mark.parametrize(
    "run",
    [
        lambda flow: flow.fit(PANEL),
        lambda flow: flow.fit(PANEL.set_index("day")),
        lambda flow: flow.last_fit(initial_time_split(PANEL)),
        lambda flow: flow.fit_resamples(sliding_period(PANEL, "day", "week", lookback=1)),
        lambda flow: flow.fit_resamples(sliding_index(PANEL, "day", lookback=9, step=40)),
    ],
)
def test_repeated_dates_are_noticed_with_nothing_declared(run):
    start = recipe("y ~ shop + item", data=PANEL).update_role(BY, new_role="id")

    def grouped(d):
        return d.groupby(BY)["y"].shift()

    with pytest.raises(InputError, match="repeats.*by="):
        run(workflow(start.step_lag("y"), linear_reg()))
    with pytest.raises(InputError, match="repeats.*groupby"):
        run(workflow(start.step_mutate(z=lambda d: d["y"].shift(), across_rows=True), linear_reg()))
    run(workflow(start.step_lag("y", by=BY), linear_reg()))
    run(workflow(start.step_mutate(z=grouped, across_rows=True), linear_reg()))


def test_rows_out_of_order_are_refused_in_fit_and_predict():
    one = PANEL.query("shop == 'a' and item == 1")
    timed = recipe("y ~ x + day", data=one).update_role("day", new_role="time")
    flow = workflow(timed.step_lag("x"), linear_reg())
    for run in (flow.fit, flow.fit(one).predict, workflow(timed, linear_reg()).fit):
        with pytest.raises(InputError, match=r"goes back at position 1.*sort_values\('day'"):
            run(one[::-1])
    with pytest.raises(InputError, match="'day' is missing in 1 row"):
        flow.fit(one.assign(day=one["day"].shift()))
    with pytest.raises(ColumnTypeError, match="to_datetime"):
        flow.fit(one.astype({"day": str}))


@pytest.mark.parametrize("split", [initial_time_split, rolling_origin, sliding_window])
def test_time_splits_refuse_dates_that_are_sorted_the_wrong_way(split):
    stacked = PANEL.sort_values([*BY, "day"])
    for wrong in (PANEL[::-1], stacked, stacked.assign(day=stacked["day"].dt.date)):
        with pytest.raises(InputError, match="'day' goes back"):
            split(wrong)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(RANDOM.integers(0, 9999, 117), unit="D")
    shipped = PANEL["day"] + pd.to_timedelta(RANDOM.integers(0, 2, 117), unit="D")
    for fine in (
        PANEL.assign(day=born),
        PANEL.assign(day=shipped),
        PANEL.assign(left=born.sort_values()[::-1]),
    ):
        split(fine)


def test_shuffled_rows_short_series_and_declared_groups_are_noticed():
    start = recipe("y ~ .", data=PANEL).update_role("day", new_role="id")
    with pytest.raises(InputError, match="'day' goes back"):
        start.step_lag("y", by=BY).prep(initial_split(PANEL, seed=1).training())
    with pytest.raises(InputError, match="'day' goes back"):
        initial_time_split(pd.DataFrame({"day": np.tile(DAYS[:2], 20)}))
    undated = PANEL.drop(columns="day")
    with pytest.raises(InputError, match="rows of other groups.*by='shop'"):
        recipe("y ~ .", data=undated).add_role("shop", new_role="group").step_lag("x").prep()
    with pytest.raises(ArgumentError, match="cannot give the role 'group'"):
        start.step_mutate(both=lambda d: d["item"], role="group")
    enrolled = undated.sort_values("shop", kind="stable", ignore_index=True)
    enrolled["since"] = DAYS[(enrolled["shop"] == "b") * 1]
    recipe("y ~ .", data=enrolled).step_lag("x", by="shop").prep()


def test_a_row_without_a_series_has_no_neighbours_and_new_data_needs_by():
    data = pd.DataFrame({"shop": ["a", None, None, "a"], "x": [1.0, 2, 3, 4]})
    prepped = recipe("~ .", data=data).update_role("shop", new_role="id")
    prepped = prepped.step_lag("x", by="shop").prep()
    assert prepped.bake()["lag_1_x"].fillna(0).tolist() == [0, 0, 0, 1]
    with pytest.raises(ColumnError, match="'shop'"):
        prepped.bake(data[["x"]])


@pytest.mark.parametrize(
    "drop",
    [lambda s: s.step_naomit("y"), lambda s: s.step_filter(lambda d: d["x"] < 1)],
    ids=["naomit", "filter"],
)
def test_a_lag_reads_rows_that_only_training_drops(drop):
    data = pd.DataFrame({"x": RANDOM.normal(size=60)})
    data["y"] = (3 * data["x"].shift()).mask(data.index % 4 == 1)
    with quiet():
        fit = workflow(drop(recipe("y ~ x", data=data)).step_lag("x"), linear_reg()).fit(data)
    np.testing.assert_allclose(fit.tidy()["estimate"], [0, 0, 3], atol=1e-10)


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize(
    "lagged",
    [
        lambda s: s.step_lag("y"),
        lambda s: s.step_mutate(z=lambda d: 2 * d["y"]).step_lag("z").step_rm("z"),
        lambda s: s.step_mutate(z=lambda d: d["y"].shift(), across_rows=True),
    ],
    ids=["lag", "lag of a copy", "shift"],
)
def test_shuffled_folds_train_on_no_lag_of_a_held_out_outcome(lagged, reuse):
    data = PANEL[["x", "y"]].reset_index(drop=True)
    folds = vfold_cv(data, v=4, seed=1)
    flow = workflow(lagged(recipe("y ~ x", data=data)), linear_reg())
    with quiet():
        found = flow.fit_resamples(folds, save_pred=True, reuse=reuse).collect_predictions()
        for split in folds:
            hidden = data["y"].mask(data.index.isin(split.out_id)).shift()
            model = lm("y ~ x + z", data.assign(z=hidden).take(split.in_id))
            expected = model.predict(data.assign(z=data["y"].shift()).take(split.out_id))
            ours = found.set_index(".row").loc[split.out_id, ".pred"]
            np.testing.assert_allclose(ours, np.ravel(expected))


def test_lags_refuse_a_bootstrap_sample_and_a_million_of_themselves():
    data = PANEL[["x", "y"]]
    flow = workflow(recipe("y ~ x", data=data).step_lag("y"), linear_reg())
    with pytest.raises(InputError, match="bootstrap.*reg_intervals"):
        flow.fit(bootstraps(data, 1, seed=1)[0].analysis())
    for lags in (range(10**9), iter(range(10**9)), np.arange(10_001)):
        with pytest.raises(ArgumentError, match="at most 10,000 lags"):
            recipe("y ~ x", data=data).step_lag("x", lag=lags)
