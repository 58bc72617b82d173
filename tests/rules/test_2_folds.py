"""A fold's fit is the fit of its analysis rows."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import (
    ENGINES,
    RESAMPLERS,
    STEPS,
    data_for,
    flow_for,
    predicted,
    reach_of,
    saved_predictions,
    step_flow,
)

from recipes_py import *

# Rule 4 has the others, which read their neighbours from the whole frame.
ALONE = [name for name in STEPS if reach_of(name) not in ("earlier", "around")]


def with_a_level_held_out(data, split):
    """One that sorts first, so that it would be the reference level of the whole frame."""
    for name in data.filter(regex="^(g|text)_1"):
        data.loc[split.out_id[0], name] = "A0"
    return data


@pytest.mark.parametrize("name", [*ALONE, *ENGINES])
def test_last_fit_predicts_what_fit_does(name):
    data = data_for(name)
    if name != "check_new_values":
        data = with_a_level_held_out(data, initial_split(data, seed=1))
    flow, split = flow_for(name, data), initial_split(data, seed=1)
    ours = saved_predictions(flow.last_fit(split, seed=2))
    alone = predicted(flow.fit(split.training(), seed=2), split.testing())
    both = ~np.isnan(alone).any(axis=1)
    np.testing.assert_allclose(ours[both, : alone.shape[1]], alone[both], rtol=1e-9, atol=1e-12)
    if "gappy_0" not in data:
        assert both.sum() > len(both) / 2
        assert not np.isnan(ours[0]).any() or name == "step_string2factor"


@pytest.mark.parametrize("resampler", RESAMPLERS)
def test_every_resampler_scores_the_fit_of_its_analysis_rows(resampler):
    data = data_for("step_dummy").assign(g_0=lambda d: d["g_0"].mask(d.index == 50, "A0"))
    steps = recipe("y ~ .", data).step_dummy(all_nominal_predictors())
    flow = workflow(steps.step_normalize(all_predictors()).step_pca(all_predictors()), linear_reg())
    folds = RESAMPLERS[resampler](data).without_apparent()
    saved = flow.fit_resamples(folds, save_pred=True).collect_predictions()
    assert saved[".pred"].notna().all()
    for split, (_, own) in zip(
        folds.splits[:6], saved.groupby(list(folds.ids), sort=False), strict=False
    ):
        alone = flow.fit(split.analysis()).predict(folds.data.iloc[own[".row"]])[".pred"].to_numpy()
        np.testing.assert_allclose(own[".pred"][~np.isnan(alone)], alone[~np.isnan(alone)], 1e-8)


def test_a_random_model_draws_in_last_fit_as_in_fit():
    data = data_for("step_dummy")
    flow, split = (
        step_flow("step_dummy", data, rand_forest("regression", trees=3)),
        initial_split(data),
    )
    ours = flow.last_fit(split, seed=5).extract_workflow().predict(split.training())
    pd.testing.assert_frame_equal(
        ours, flow.fit(split.training(), seed=5).predict(split.training())
    )


def test_a_categorical_column_keeps_its_levels():
    data = data_for("step_dummy").astype({"g_0": pd.CategoricalDtype(["A0", *"abcd"])})
    fit = workflow(recipe("y ~ g_0", data).step_dummy("g_0"), linear_reg()).last_fit(
        initial_split(data)
    )
    assert fit.extract_workflow().tidy()["term"].tolist()[1:] == [f"g_0_{n}" for n in "abcd"]
