"""Time runs forwards."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import (
    IN_TIME,
    RESAMPLERS,
    STEPS,
    data_for,
    flow_for,
    reach_of,
    rows_for,
    saved_predictions,
)

from recipes_py import *


@pytest.mark.parametrize("name", [name for name in STEPS if not name.startswith("check_")])
def test_a_later_row_changes_no_forecast_or_else_the_step_is_refused(name):
    data = rows_for(name)
    changed = pd.concat([data[:50], data[:10]], ignore_index=True)

    def forecasts(frame):
        origins = rolling_origin(frame, initial=45, assess=15)
        return saved_predictions(flow_for(name, frame).fit_resamples(origins, save_pred=True))[:5]

    if reach_of(name) in ("around", "batch"):
        with pytest.raises(InputError, match=f"{name}: it reads later rows"):
            forecasts(data)
    else:
        np.testing.assert_allclose(forecasts(changed), forecasts(data), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("resampler", RESAMPLERS)
def test_only_time_resamples_refuse_a_centred_window(resampler):
    data = data_for("step_window")
    run = flow_for("step_window", data).fit_resamples
    if resampler in IN_TIME:
        with pytest.raises(InputError, match='align="right"'):
            run(RESAMPLERS[resampler](data))
    else:
        assert run(RESAMPLERS[resampler](data)).collect_metrics()["n"].all()


EARLIER = {
    "lag": (lambda s: s.step_lag("z", lag=2), lambda z: z.shift(2)),
    "lag after a fit": (lambda s: s.step_normalize("z").step_lag("z"), lambda z: z.shift()),
    "window": (
        lambda s: s.step_window("z", size=3, align="right"),
        lambda z: z.rolling(3).mean(),
    ),
}


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize("resampler", RESAMPLERS)
@pytest.mark.parametrize("step", EARLIER)
def test_earlier_rows_come_from_the_frames_own_order(step, resampler, reuse):
    add, by_hand = EARLIER[step]
    data = data_for("step_center").assign(y=lambda d: by_hand(d["z"]))
    flow = workflow(add(recipe("y ~ z", data)).step_naomit(all_predictors()), linear_reg())
    folds = RESAMPLERS["many folds" if resampler == "loo_cv" else resampler](data)
    saved = flow.fit_resamples(folds, save_pred=True, reuse=reuse).collect_predictions()
    saved = saved.dropna(subset="y")
    np.testing.assert_allclose(saved[".pred"], saved["y"], atol=1e-9)


def test_nested_tuning_lags_in_the_frames_own_order():
    data = data_for("step_center").assign(y=lambda d: d["z"].shift(fill_value=0))
    steps = (
        recipe("y ~ z", data).step_lag("z", default=0).step_pca(all_predictors(), num_comp=tune())
    )
    nested = nested_cv(data, lambda d: vfold_cv(d, v=3), lambda d: vfold_cv(d, v=3), seed=1)
    results = workflow(steps, linear_reg()).tune_nested(nested, grid=2, metrics=mae)
    assert all(inner.show_best(n=1)["mean"].item() < 1e-9 for inner in results.inner_results)


def test_an_outcome_may_be_lagged_but_not_brought_back():
    data = data_for("step_center")
    start = recipe("y ~ z", data)
    fit = workflow(start.step_lag("y", lag=[1, 2]), linear_reg()).fit(data)
    by_hand = lm("y ~ z + a + b", data.assign(a=data["y"].shift(), b=data["y"].shift(2)))
    np.testing.assert_allclose(fit.tidy()["estimate"], by_hand.coef())
    tomorrow = data.tail(3).assign(y=lambda d: d["y"].mask(d.index == 59))
    np.testing.assert_allclose(fit.predict(tomorrow).iloc[-1], by_hand.predict().iloc[-1])
    for leaky in (
        start.step_lag("y", lag=[0, 1]),
        start.step_lag("y").step_window("lag_1_y"),
        start.step_window("y", align="right", names="smooth"),
    ):
        with pytest.raises(InputError, match="would be given the answer"):
            workflow(leaky, linear_reg()).fit(data)
