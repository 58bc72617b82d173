import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import assert_matches_r, pcr_workflow, quiet, reference, simulated

from recipes_py import *


def ols(x, y, new=None):
    """An independent least-squares prediction."""
    new = x if new is None else new
    beta = np.linalg.lstsq(np.c_[np.ones(len(x)), x], y, rcond=None)[0]
    return np.c_[np.ones(len(new)), new] @ beta


def test_tidy_matches_r(penguins):
    steps = recipe("body_mass_g ~ .", data=penguins).step_dummy(all_nominal())
    fit = workflow(steps, linear_reg()).fit(penguins)
    assert_matches_r(fit.tidy(), reference("tuning")["lm"], atol=0)


def test_the_later_of_aliased_columns_is_dropped_as_in_r(hitters):
    data = hitters.assign(Both=hitters["Hits"] + hitters["Runs"], Flat=2)
    steps = recipe("Salary ~ Hits + Flat + Both + Runs + Walks", data=data)
    with pytest.warns(RecipesWarning, match="left out: 'Flat', 'Runs'"):
        fit = workflow(steps, linear_reg()).fit(data)
    assert_matches_r(fit.tidy(), reference("tuning")["aliased"])


@pytest.mark.parametrize(("size", "dropped"), [(1e-6, False), (1e-8, True)])
def test_a_column_is_dropped_below_1e_minus_7_of_its_norm(size, dropped):
    data = simulated(columns=2)
    data["x1"] = data["x0"] + size * data["x1"]
    with quiet():
        estimates = workflow(recipe("y ~ .", data=data), linear_reg()).fit(data).tidy()["estimate"]
    assert estimates.isna().tolist() == [False, False, dropped]


def test_more_predictors_than_rows_uses_the_first():
    data, new = simulated(rows=5, columns=9), simulated(rows=3, columns=9, seed=1)
    with quiet():
        fit = workflow(recipe("y ~ .", data=data), linear_reg()).fit(data)
    expected = ols(data.iloc[:, :4], data["y"], new.iloc[:, :4])
    np.testing.assert_allclose(fit.predict(new)[".pred"], expected)


def test_rows_with_missing_values_are_counted_and_predict_keeps_every_row():
    data = simulated(rows=20, columns=2).set_axis([1, 0] * 10)
    data.iloc[0, 0] = data.iloc[1, 2] = np.nan
    for steps in (lambda r: r, lambda r: r.step_naomit(everything(), skip=False)):
        with pytest.warns(RecipesWarning, match="dropped 2 of 20 rows .* 'x0', 'y'"):
            fit = workflow(steps(recipe("y ~ .", data=data)), linear_reg()).fit(data)
        with pytest.warns(MissingResultWarning, match="missing for 1 row"):
            predictions = fit.predict(data)
        assert predictions.index.equals(data.index)
        expected = ols(data.iloc[2:, :2], data["y"].iloc[2:], data.iloc[:, :2])
        np.testing.assert_allclose(predictions[".pred"], expected)


def test_predict_matches_columns_by_name_and_needs_no_ids(hitters):
    data = hitters.reset_index(names="player")
    steps = recipe("Salary ~ player + Hits + Years", data=data).update_role("player", new_role="id")
    new = pd.DataFrame({"Years": [2.5], "Hits": [100.25]})
    expected = ols(data[["Years", "Hits"]], data["Salary"], new)
    np.testing.assert_allclose(
        workflow(steps, linear_reg()).fit(data).predict(new)[".pred"], expected
    )


@pytest.mark.parametrize("skip", [False, True])
def test_steps_on_the_outcome_are_undone(hitters, skip):
    steps = recipe("Salary ~ Hits", data=hitters).step_log("Salary", base=10, offset=1, skip=skip)
    wf = workflow(steps.step_normalize(all_outcomes(), skip=skip), linear_reg())
    expected = 10 ** ols(hitters[["Hits"]], np.log10(hitters["Salary"] + 1)) - 1
    fit = wf.fit(hitters)
    np.testing.assert_allclose(fit.predict(hitters[["Hits"]])[".pred"], expected)
    np.testing.assert_allclose(fit.augment(hitters)[".resid"], hitters["Salary"] - expected)

    folds = vfold_cv(hitters, v=2, seed=1)
    errors = []
    for split in folds:
        old, new = split.analysis(), split.assessment()
        predicted = 10 ** ols(old[["Hits"]], np.log10(old["Salary"] + 1), new[["Hits"]]) - 1
        errors.append(np.abs(new["Salary"] - predicted).mean())
    assert wf.fit_resamples(folds, metrics=mae).collect_metrics()["mean"][0] == pytest.approx(
        np.mean(errors)
    )


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("reuse", [False, True])
def test_an_outcome_step_that_cannot_be_undone_puts_both_on_its_scale(hitters, skip, reuse):
    logged = hitters.assign(Salary=np.log(hitters["Salary"]))
    signed = recipe("Salary ~ Hits", data=hitters).step_log("Salary", signed=True, skip=skip)
    tables, residuals = [], []
    for steps, data in [(signed, hitters), (recipe("Salary ~ Hits", data=logged), logged)]:
        wf = workflow(steps, linear_reg())
        tables.append(wf.fit_resamples(vfold_cv(data, v=3, seed=1), reuse=reuse).collect_metrics())
        residuals.append(wf.fit(data).augment(data)[".resid"])
    pd.testing.assert_frame_equal(*tables)
    pd.testing.assert_series_equal(*residuals)


def test_predictors_made_from_the_outcome_are_refused():
    data = simulated()
    leaky = recipe("y ~ .", data=data).step_pca(all_numeric(), keep_original_cols=True)
    wf = workflow(leaky, linear_reg())
    for run in (lambda: wf.fit(data), lambda: wf.fit_resamples(vfold_cv(data, seed=1))):
        with pytest.raises(InputError, match="step_pca makes predictors from the outcome 'y'"):
            run()


def test_augment_extractors_and_pickling(hitters):
    fit = pickle.loads(pickle.dumps(pcr_workflow("Salary ~ .", hitters, num_comp=2).fit(hitters)))
    augmented = fit.augment(hitters)
    assert list(augmented) == [".pred", ".resid", *hitters]
    assert ".resid" not in fit.augment(hitters.drop(columns="Salary"))
    baked = fit.extract_recipe().bake(hitters)
    np.testing.assert_allclose(augmented[".pred"], ols(baked[["PC1", "PC2"]], baked["Salary"]))
    pd.testing.assert_frame_equal(fit.extract_fit_parsnip().predict(baked), augmented[[".pred"]])
    assert fit.extract_fit_engine().coef().index.tolist() == ["(Intercept)", "PC1", "PC2"]
    assert fit.predict(hitters.head(0)).shape == (0, 1)
    assert "PC2" in repr(fit)


def test_finalize_takes_a_mapping_or_a_one_row_frame(hitters):
    wf = pcr_workflow("Salary ~ .", hitters, num_comp=tune("k"))
    for chosen in ({"k": 2, ".config": "x"}, pd.DataFrame({"k": [2.0], "mean": [1.5]})):
        assert wf.finalize_workflow(chosen).fit(hitters).tidy()["term"].tolist()[-1] == "PC2"


def test_update_and_remove(hitters):
    wf = workflow(recipe("Salary ~ Hits", data=hitters), linear_reg())
    other = (
        wf.update_recipe(recipe("Salary ~ Runs", data=hitters))
        .remove_model()
        .add_model(linear_reg())
    )
    assert [each.fit(hitters).tidy()["term"][1] for each in (wf, other)] == ["Hits", "Runs"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda wf, d: wf.fit(d), "Cannot fit while 'num_comp' is still tune"),
        (lambda wf, d: wf.finalize_workflow({"k": 1}), "no value for 'num_comp'"),
        (lambda wf, d: wf.finalize_workflow(pd.DataFrame({"num_comp": [1, 2]})), "one row"),
        (lambda wf, d: wf.remove_recipe().fit(d), "no recipe"),
        (lambda wf, d: wf.remove_model().fit(d), "no model"),
        (lambda wf, d: wf.add_model(linear_reg()), "already has a model"),
        (lambda wf, d: wf.update_recipe(recipe("~ .", data=d).prep()), "not yet prepped"),
        (
            lambda wf, d: workflow(recipe("~ Hits", data=d), linear_reg()).fit(d),
            "needs one outcome",
        ),
        (
            lambda wf, d: workflow(recipe("Salary ~ .", data=d), sklearn_model(Ridge())).fit(d),
            "'League'.*step_dummy",
        ),
        (
            lambda wf, d: linear_reg(penalty=1).set_engine("lm"),
            "'lm' engine does not use `penalty`",
        ),
        (
            lambda wf, d: wf.update_model(linear_reg(penalty=1)),
            "'lm' engine does not use `penalty`",
        ),
        (lambda wf, d: linear_reg().set_args(trees=3), "does not use `trees`"),
        (lambda wf, d: linear_reg().set_engine("stan"), "`engine` must be one of 'lm'"),
        (
            lambda wf, d: linear_reg().set_mode("classification"),
            "`mode` must be one of 'regression'",
        ),
    ],
)
def test_mistakes(hitters, call, message):
    with pytest.raises(RecipesError, match=message):
        call(pcr_workflow("Salary ~ .", hitters), hitters)
