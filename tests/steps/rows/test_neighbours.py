"""Time runs forwards, rows have an identity, and frequencies are repeated rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from support import quiet, simulated

from recipes_py import *

DATA = simulated(50, 1)
START = recipe("y ~ .", data=DATA)
FORECASTS = {
    "lag": (lambda r: r.step_lag("y", lag=[1, 2]), {"a": DATA.y.shift(), "b": DATA.y.shift(2)}),
    "window of a lag": (
        lambda r: r.step_lag("y").step_window("lag_1_y", size=4, align="right"),
        {"a": DATA.y.shift().rolling(4, min_periods=3).mean()},
    ),
    "function": (
        lambda r: r.step_mutate(a=lambda d: d.y.shift().rolling(2).mean(), across_rows=True),
        {"a": DATA.y.shift().rolling(2).mean()},
    ),
}


@pytest.mark.parametrize("omits", [True, False])
@pytest.mark.parametrize("name", FORECASTS)
def test_a_correct_forecast_is_right_and_quiet(name, omits):
    add, columns = FORECASTS[name]
    flow = workflow(add(START).step_naomit(all_predictors()) if omits else add(START), linear_reg())
    x = DATA[["x0"]].assign(one=1.0, **columns)
    origins = rolling_origin(DATA, initial=35, assess=5, skip=4)
    saved = flow.fit_resamples(origins, save_pred=True).collect_predictions().set_index(".row")
    for split in origins.splits:
        known = x.iloc[split.in_id].dropna()
        slopes = np.linalg.lstsq(known, DATA.y[known.index], rcond=None)[0]
        np.testing.assert_allclose(saved[".pred"][split.out_id], x.iloc[split.out_id] @ slopes)
    fit = flow.fit(DATA)
    with pytest.warns(MissingResultWarning) as caught:
        predicted = fit.predict(DATA.assign(y=DATA.y.mask(DATA.index == 49)))
    assert len(caught) == 1
    assert "earlier rows" in str(caught[0].message)
    assert "impute" not in str(caught[0].message)
    assert predicted[".pred"].isna().tolist() == x.isna().any(axis=1).tolist()


def test_real_gaps_are_still_reported():
    data = DATA.assign(x0=DATA.x0.mask(DATA.index == 9))
    flow = workflow(START.step_lag("x0", keep_original_cols=False), linear_reg())
    with pytest.warns(MissingResultWarning, match="dropped 2 of 50"):
        fit = flow.fit(data)
    with pytest.warns(MissingResultWarning, match="missing values in 'x0'"):
        fit.predict(data)


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_window("x0"),
        lambda r: r.step_impute_roll("x0"),
        lambda r: r.step_shuffle("x0"),
        lambda r: r.step_mutate(z=lambda d: d.x0.rank(), across_rows=True),
        lambda r: r.step_mutate(z=lambda d: d.x0.bfill(), across_rows=True),
    ],
)
def test_time_resamples_refuse_a_step_that_reads_later_rows(add):
    with pytest.raises(InputError, match="reads later rows"):
        workflow(add(START), linear_reg()).fit_resamples(rolling_origin(DATA, initial=45))


def test_trailing_windows_end_at_their_row():
    start = recipe("~ x", data=pd.DataFrame({"x": [np.nan, 1, np.nan, 5, 7, np.nan]}))
    summed = start.step_window("x", size=2, statistic="sum", align="right").prep().bake()
    np.testing.assert_array_equal(summed["x"], [np.nan, 1, 1, 5, 12, 7])
    # A series that starts with a missing value is no news in training, as every lag does so.
    rolling = start.step_impute_roll("x", window=4, align="right").prep()
    with pytest.warns(MissingResultWarning, match="still missing in 1 row"):
        anew = rolling.bake(start.data)
    for filled in (rolling.bake(), anew):
        np.testing.assert_array_equal(filled["x"], [np.nan, 1, 1, 5, 7, 6])


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_sample(replace=True, seed=1, skip=False),
        lambda r: r.step_upsample("g", seed=1, skip=False),
        lambda r: r.step_slice(0, 0, 1, skip=False),
        lambda r: r.step_profile("g", profile="x0"),
    ],
)
def test_rows_repeat_in_a_frame_that_forbids_duplicate_labels(add):
    data = DATA.assign(g=list("aaaab") * 10)
    strict = data.set_flags(allows_duplicate_labels=False)
    with quiet():
        ours, plain = (add(recipe("~ .", data=each)).prep().bake(each) for each in (strict, data))
    pd.testing.assert_frame_equal(ours, plain, check_flags=False)


@pytest.mark.parametrize(
    "add",
    [
        lambda r: r.step_arrange("x0"),
        lambda r: r.step_filter(lambda d: d.x0 > d.x0.median(), across_rows=True),
        lambda r: r.step_mutate(z=lambda d: d.x0 - d.x0.mean(), across_rows=True),
        lambda r: r.step_sample(size=0.5, seed=1),
        lambda r: r.step_slice(range(20)),
        lambda r: r.step_shuffle("x0", seed=1),
        lambda r: r.step_downsample("g", seed=1),
        lambda r: r.step_impute_lower("size", seed=1),
        lambda r: r.step_indicate_na("x0"),
        lambda r: r.step_target_encode("g", seed=1),
        lambda r: r.step_sklearn("x0", transformer=StandardScaler()),
        lambda r: r.step_sklearn("x0", transformer=KMeans(3), seed=1),
    ],
)
def test_frequencies_give_the_results_of_repeated_rows(add):
    data = DATA.assign(g=list("aaaab") * 10, size=DATA.x0.abs(), n=np.arange(50) % 4)
    counted = add(recipe("y ~ .", data=data, case_weights=frequency_weights("n"))).prep().bake()

    def repeated(frame):
        return frame.take(np.repeat(range(len(frame)), frame["n"].astype(int))).drop(columns="n")

    expected = add(recipe("y ~ .", data=repeated(data))).prep().bake()
    pd.testing.assert_frame_equal(repeated(counted), expected, rtol=1e-10)
