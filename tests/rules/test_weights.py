"""Frequency weights give exactly the results of repeated rows, and no weights are ignored."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import ENGINES, SEARCHES, STEPS, data_for, flow_for, predicted, reach_of
from sklearn.base import clone
from support import counts, pcr_workflow, simulated

from recipes_py import *

TIMES = frequency_weights("n")


def counted(data, seed=0):
    return data.assign(n=np.random.default_rng(seed).integers(0, 4, len(data)))


def repeated(data):
    return data.loc[data.index.repeat(data["n"])].drop(columns="n")


@pytest.mark.parametrize("name", [*STEPS, *ENGINES])
def test_every_step_and_engine(name):
    data = counted(data_for(name))
    weighted = flow_for(name, data).add_case_weights(TIMES)
    if name in STEPS and reach_of(name) in ("earlier", "around"):
        with pytest.raises(InputError, match=f"{name}.*frequency_weights"):
            weighted.fit(data)
        return
    rows = repeated(data)
    ours, theirs = weighted.fit(data, seed=1), flow_for(name, rows).fit(rows, seed=1)
    np.testing.assert_allclose(predicted(ours, rows), predicted(theirs, rows), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", ["lm", "glm", "multinom"])
def test_standard_errors_and_degrees_of_freedom(name):
    data = counted(data_for(name))
    ours = flow_for(name, data, case_weights=TIMES).fit(data)
    theirs = flow_for(name, repeated(data)).fit(repeated(data))
    for table in ("tidy", "glance"):
        pd.testing.assert_frame_equal(getattr(ours, table)(), getattr(theirs, table)(), rtol=1e-6)


@pytest.mark.parametrize("name", ENGINES)
def test_importances_change_a_fit_or_are_refused_by_name(name):
    data = data_for(name).assign(w=lambda d: np.exp(4 * d["x_2"] * d["z"]))
    plain = predicted(flow_for(name, data).fit(data), data)
    try:
        fit = flow_for(name, data, case_weights=importance_weights("w")).fit(data)
    except InputError as error:
        assert "cannot use importance_weights('w')" in str(error)  # noqa: PT017
    else:
        assert not np.allclose(predicted(fit, data.drop(columns="w")), plain)


def test_importances_reach_the_model_and_supervised_steps_only():
    data = simulated().assign(w=np.random.default_rng(0).integers(1, 5, 60))
    start = recipe("y ~ .", data, case_weights=importance_weights("w"))
    plain, rows = recipe("y ~ . - w", data), repeated(data.rename(columns={"w": "n"}))

    def learned(steps, name):
        return getattr(steps, name)(all_predictors()).prep().tidy(1)["value"]

    np.testing.assert_allclose(learned(start, "step_pca"), learned(plain, "step_pca"))
    np.testing.assert_allclose(
        learned(start, "step_pls"), learned(recipe("y ~ .", rows), "step_pls")
    )
    results = workflow(start, linear_reg()).fit_resamples(vfold_cv(data, v=2), save_pred=True)
    by_fold = rmse(results.collect_predictions(), "y", ".pred", by="id")[".estimate"]
    np.testing.assert_allclose(results.collect_metrics()["mean"][0], by_fold.mean())


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_on_folds_of_whole_rows(search):
    data = counted(simulated())
    folds, rows = vfold_cv(data, v=3, seed=1), repeated(data)
    sides = [
        {"analysis": np.flatnonzero(~held), "assessment": np.flatnonzero(held)}
        for held in (rows.index.isin(split.out_id) for split in folds)
    ]
    by_rows = manual_rset([make_splits(each, rows) for each in sides], folds.labels)
    flow, grid = pcr_workflow("y ~ .", data).add_case_weights(TIMES), counts(1, 4)
    ours = SEARCHES[search](flow, folds, grid, metrics=metric_set(rmse, rsq, ccc))
    theirs = SEARCHES[search](pcr_workflow("y ~ .", rows), by_rows, grid, metrics=ours.metrics)
    pd.testing.assert_frame_equal(ours.collect_metrics(), theirs.collect_metrics(), rtol=1e-9)
    assert "In 3 folds, the fit used shared" in ours.explain()


@pytest.mark.parametrize(
    "result",
    [
        lambda d, **w: lm("y ~ poly(x0, 2) + x1", d, **w).tidy().iloc[:, 1:],
        lambda d, **w: pcr("y ~ .", d, scale=True, **w).rmsep(),
        lambda d, **w: plsr("y ~ .", d, validation="CV", seed=1, **w).rmsep(),
        lambda d, **w: prcomp(d, scale=True, **w).sdev,
    ],
)
def test_the_analyses(result):
    data = counted(simulated())
    np.testing.assert_allclose(result(data, weights=TIMES), result(repeated(data)), rtol=1e-8)


@pytest.mark.parametrize(("method", "step"), [(pcr, "step_pca"), (plsr, "step_pls")])
def test_importances_in_one_call_are_those_of_a_workflow(method, step):
    data, weights = simulated().assign(w=lambda d: np.exp(d["x0"])), importance_weights("w")
    steps = getattr(recipe("y ~ .", data, case_weights=weights), step)
    fit = workflow(steps(all_predictors(), num_comp=2, scale=True), linear_reg()).fit(data)
    ours = method("y ~ .", data, scale=True, weights=weights).predict(data, ncomp=2)
    pd.testing.assert_frame_equal(ours, fit.predict(data), rtol=1e-9)


def test_scikit_learns_sample_weight_and_saving(tmp_path):
    data = counted(simulated())
    x, flow = data.drop(columns=["y", "n"]), pcr_workflow("y ~ . - n", data, num_comp=2)
    theirs = flow.fit(repeated(data).assign(n=1)).predict(x)[".pred"]
    ours = clone(flow.to_sklearn()).fit(x, data["y"], sample_weight=data["n"]).predict(x)
    np.testing.assert_allclose(ours, theirs)
    flow.add_case_weights(TIMES).fit(data).save(tmp_path / "fit.zip")
    np.testing.assert_allclose(load(tmp_path / "fit.zip").predict(x)[".pred"], theirs)


@pytest.mark.parametrize("name", [*STEPS, "lm", "nearest_neighbor_regression"])
def test_sample_weight_means_the_same_whether_or_not_it_is_whole(name):
    data = data_for(name)
    flow, weights = flow_for(name, data), np.random.default_rng(0).integers(1, 4, len(data))
    if name in STEPS and reach_of(name) in ("earlier", "around"):
        with pytest.raises(InputError, match="sample_weight.*declare importance_weights"):
            flow.to_sklearn().fit(data.drop(columns="y"), data["y"], weights)
        flow = flow.add_case_weights(importance_weights("w"))

    def fitted(scale):
        set_seed(1)
        estimator = flow.to_sklearn().fit(data.drop(columns="y"), data["y"], weights * scale)
        return predicted(estimator.fitted_, data)

    np.testing.assert_allclose(fitted(1 - 1e-7), fitted(1), atol=1e-8)
    np.testing.assert_allclose(fitted(1e-3), fitted(1e-6), atol=1e-6)


def test_a_transformer_uses_fractional_sample_weight():
    data, weights = simulated(), np.random.default_rng(0).dirichlet(np.ones(60))
    x, steps = data.drop(columns="y"), recipe("y ~ .", data).step_normalize(all_predictors())
    scaled = steps.to_sklearn().fit_transform(x, sample_weight=weights)
    np.testing.assert_allclose(weights @ scaled, 0, atol=1e-8)
    rows = round(1 / (weights @ weights))
    np.testing.assert_allclose(weights @ scaled**2, (rows - 1) / rows, rtol=1e-6)


def test_a_model_gets_sample_weight_as_importance_weights():
    data, weights = simulated(), 1.5 + np.arange(60) % 4
    flow = workflow("y ~ x0 + x1", decision_tree("regression"))
    ours = flow.to_sklearn().fit(data[["x0", "x1"]], data["y"], weights).predict(data)
    theirs = flow.add_case_weights(importance_weights("w")).fit(data.assign(w=weights))
    np.testing.assert_allclose(ours, theirs.predict(data)[".pred"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, -1, -2], "'n' are negative in 2 rows"),
        ([1, np.nan, 1], "'n' are missing in 1 row"),
        ([1, np.inf, 1], "'n' are infinite in 1 row"),
        ([0, 0, 0], "'n' are zero in all 3 rows"),
        ([1, 0.5, 1], "'n' are fractional in 1 row"),
    ],
)
def test_bad_weights(values, message):
    data = simulated(3, 1).assign(n=values)
    for use in (
        lambda: recipe("y ~ .", data, case_weights=TIMES),
        lambda: workflow("y ~ .", linear_reg()).add_case_weights(TIMES).fit(data),
        lambda: linear_reg().fit("y ~ .", data, case_weights=TIMES),
    ):
        with pytest.raises(InputError, match=message):
            use()


@pytest.mark.parametrize(
    "use",
    [
        lambda d: recipe("y ~ .", d).update_role("n", new_role="case_weights"),
        lambda d: recipe("y ~ .", d).add_role("n", new_role="case_weights"),
        lambda d: recipe("y ~ .", d, case_weights="n"),
        lambda d: workflow().add_case_weights("n"),
        lambda d: linear_reg().fit("y ~ .", d, case_weights="n"),
        lambda d: pcr("y ~ .", d, weights="n"),
    ],
)
def test_weights_must_say_their_kind(use):
    with pytest.raises(ArgumentError, match=r"frequency_weights\('n'\).*importance_weights\('n'\)"):
        use(counted(simulated()))
