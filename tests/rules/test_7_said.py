"""What is said is what happened."""

import warnings

import numpy as np
import pandas as pd
import pytest
from rule_cases import ENGINES, STEPS, data_for, flow_for, step_flow
from step_cases import CASES
from support import counts, pcr_workflow, simulated

from recipes_py import *


def said(run):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run()
    return " ".join(str(each.message) for each in caught)


SUPERVISED = {"step_pls", "step_select_backward", "step_target_encode", "step_upsample"}
SUPERVISED |= {"step_smote", "step_predictor_best", "step_woe"}


@pytest.mark.parametrize("name", STEPS)
def test_a_model_gives_tests_and_intervals_only_where_they_hold(name):
    data = data_for(name)
    fit = step_flow(name, data, linear_reg()).fit(data)
    if name not in SUPERVISED:
        assert fit.tidy()["p.value"].notna().any() or not fit.glance()["df.residual"].item()
        return
    assert fit.tidy()["estimate"].notna().any()
    for table in (fit.tidy(), fit.extract_fit_parsnip().tidy(), fit.glance()):
        assert table["p.value"].isna().all()
    assert name in fit.summary()
    for ask in (lambda: fit.predict(data, type="pred_int"), lambda: fit.tidy(conf_int=True)):
        with pytest.raises(ArgumentError, match=name):
            ask()


@pytest.mark.parametrize(
    "add",
    [
        lambda s: s.step_pca(all_predictors(), num_comp=3),
        lambda s: s.step_log("y").step_YeoJohnson("x0"),
    ],
)
def test_an_interval_covers_what_it_says(add):
    covered = []
    for seed in range(25):
        data = simulated(140, 6, seed).assign(y=lambda d: d["y"] + 30)
        fit = workflow(add(recipe("y ~ .", data)), linear_reg()).fit(data[:40])
        bounds = fit.predict(data[40:], type="pred_int", level=0.9)
        covered.append(data["y"][40:].between(*bounds.to_numpy().T).mean())
    assert 0.87 < np.mean(covered) < 0.93


@pytest.mark.parametrize("name", [n for n in STEPS if CASES[n][0] != "gappy"] + ENGINES)
def test_the_warning_names_the_column_that_was_not_filled(name):
    data = data_for(name).assign(filled=lambda d: d["z"] ** 2, open=lambda d: np.sin(9 * d["z"]))
    if name in ENGINES:
        flow = flow_for(name, data)
        outcome = (
            flow.extract_preprocessor().summary().query("role == 'outcome'")["variable"].item()
        )
        flow = flow.update_recipe(recipe(f"{outcome} ~ z + filled + open", data))
    else:
        flow = flow_for(name, data)
    fit = flow.update_recipe(flow.extract_preprocessor().step_impute_mean("filled")).fit(data)
    new = data.assign(filled=np.nan, open=data["open"].mask(data.index == 20))
    text = said(lambda: fit.predict(new))
    assert "'filled'" not in text
    assert ("'open'" in text) == fit.predict(new).iloc[20].isna().all()


def test_a_level_that_is_scored_as_another_says_which():
    data = pd.DataFrame({"g": ["ash", "box", "elm"] * 10, "y": [100.0, 0, 2] * 10})
    for add, new in ((Recipe.step_novel, "oak"), (Recipe.step_unknown, None)):
        steps = add(recipe("y ~ g", data), "g").step_dummy("g").step_zv(all_predictors())
        fit = workflow(steps, linear_reg()).fit(data)
        assert "'ash'" in said(lambda: fit.predict(pd.DataFrame({"g": [new, "box"]})))  # noqa: B023
        assert not said(lambda: fit.predict(data))  # noqa: B023


def test_stratified_means_stratified():
    data = simulated(1000, 1).assign(
        rare=["fraud"] * 50 + ["fine"] * 950,
        many=np.arange(1000) % 20,
        claims=np.where(np.arange(1000) < 50, np.arange(1000) + 1.0, 0),
    )
    data = data.astype({"many": "category"})
    for name, marked in (
        ("rare", "rare == 'fraud'"),
        ("many", "many == 3"),
        ("claims", "claims > 0"),
    ):
        for splits, share in (
            (vfold_cv(data, strata=name, seed=1), 0.9),
            (mc_cv(data, 0.8, times=3, strata=name, seed=1), 0.8),
            (bootstraps(data, times=3, strata=name, seed=1), 1),
            ([initial_split(data, 0.6, strata=name, seed=1)], 0.6),
            ([initial_validation_split(data, strata=name, seed=1)], 0.6),
        ):
            assert {len(split.training().query(marked, engine="python")) for split in splits} == {
                round(50 * share)
            }


def test_a_description_says_which_strata_were_pooled():
    data = simulated(100, 1).assign(g=["a"] * 50 + ["b"] * 45 + ["c"] * 5, id=range(100))
    assert "stratified by 'g' ('c' pooled" in vfold_cv(data, strata="g").description
    assert "stratified" not in vfold_cv(data.astype({"id": str}), strata="id").description
    assert "stratified" not in vfold_cv(data[:30], v=3, strata="y").description


def test_a_stratified_validation_split_has_rs_rows():
    split = initial_validation_split(load_dataset("penguins"), strata="species", seed=1)
    assert (split.val_id[:12] + 1).tolist() == [3, 4, 5, 8, 9, 30, 41, 46, 47, 49, 52, 53]


def test_explain_says_which_folds_left_the_short_cut_and_why():
    data = simulated()
    folds = vfold_cv(data, v=4, seed=1)

    def explained(frame, flow=None):
        flow = flow or pcr_workflow("y ~ .", frame)
        return flow.tune_grid(vfold_cv(frame, v=4, seed=1), grid=counts(1, 6)).explain()

    assert "QR" not in explained(data.assign(x5=data["x0"] ** 2))
    nearly = data.assign(x5=data["x0"] + 1e-6 * data["x1"] ** 2)
    assert "In 4 folds, QR was used" in explained(nearly)
    steps = recipe("y ~ .", data.assign(g="a")).step_interact("~ g:x0").step_rm("g")
    rare = data.assign(g=np.where(data.index == folds[0].out_id[0], "a", ["b", "c"] * 30))
    text = explained(
        rare, workflow(steps.step_pca(all_predictors(), num_comp=tune()), linear_reg())
    )
    assert "In 3 folds, the fit used shared" in text
    assert "In 1 fold, the row-wise steps were run again, because its analysis rows lack" in text
    assert "step_interact: prepped once in each of 1 fold" in text


def test_explain_counts_the_fits_after_a_failure():
    from sklearn.base import BaseEstimator, TransformerMixin

    class Failing(TransformerMixin, BaseEstimator):
        def __init__(self, fail=False):
            self.fail = fail

        def fit(self, x, y=None):
            if self.fail:
                raise ValueError("as asked")
            return self

        def transform(self, x):
            return x

    data = simulated()
    steps = recipe("y ~ .", data).step_sklearn("x0", transformer=Failing(tune()))
    flow = workflow(steps, linear_reg(engine="glmnet", penalty=tune()))
    grid = pd.DataFrame({"fail": [False, False, True, True], "penalty": [0.1, 1] * 2})
    text = flow.tune_grid(vfold_cv(data, v=3), grid=grid).explain()
    assert "In 3 folds, some candidates were fitted one by one, because step_sklearn failed" in text


def test_slopes_say_what_they_multiply():
    data = simulated().abs()
    steps = recipe("y ~ .", data).step_log("x0").step_pca(all_predictors(), num_comp=2)
    fit = workflow(steps, linear_reg()).fit(data)
    assert fit.original_coefficients()["after"].tolist() == ["", "step_log", "", "", "", ""]
    for ask in (fit.original_coefficients, fit.tidy, lambda **more: fit.augment(data, **more)):
        with pytest.raises(ArgumentError, match="banana"):
            ask(banana=True)
    with pytest.raises(ArgumentError, match="must be one of 'numeric'"):
        fit.augment(data, type="prob")


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        (lambda d: {"name": "Total", **d.drop(columns=["name", "x4"]).sum()}, "total"),
        (lambda d: {"name": "-- second half --"}, "separator"),
    ],
)
def test_a_row_that_is_no_observation_is_not_told_to_impute(row, advice):
    data = simulated().assign(name="a")
    data = pd.concat([data, pd.DataFrame([row(data)])], ignore_index=True)
    with pytest.raises(InputError, match=advice):
        recipe("y ~ . - name", data).step_pca(all_predictors()).prep()


def pets(steps, model=None):
    """What is said of a new pet and a missing one, by a fit that has seen neither."""
    data = simulated(columns=1).assign(pet=["cat", "dog", "dog"] * 20)
    fit = workflow(steps(recipe("y ~ .", data=data)), model or linear_reg()).fit(data)
    return [said(lambda p=pet: fit.predict({"x0": 0.0, "pet": p})) for pet in ("eel", None)]


def test_advice_on_a_level_without_training_rows_can_be_followed():
    def coded(steps):
        return pets(lambda start: steps(start).step_dummy("pet").step_zv(all_predictors()))

    assert "put step_other() right before step_dummy()" in coded(lambda r: r.step_novel("pet"))[0]
    assert not coded(lambda r: r.step_novel("pet").step_other("pet", threshold=0.4))[0]
    advice = coded(lambda r: r.step_unknown("pet").step_other("pet"))[0]
    assert "raise the pooling step's threshold=" in advice
    assert "step_other" not in advice
    advice = coded(lambda r: r.step_other("pet", threshold=0.4).step_unknown("pet"))[1]
    assert "move that step after step_unknown()" in advice
    assert coded(lambda r: r.step_unknown("pet").step_other("pet", threshold=0.4)) == ["", ""]


@pytest.mark.parametrize("model", [linear_reg(), decision_tree("regression")], ids=["lm", "tree"])
def test_step_novel_is_advised_only_where_it_helps(model):
    for steps in (lambda r: r, lambda r: r.step_novel("pet")):
        advice = pets(steps, model)[0]
        assert "not seen in training" in advice
        assert "step_novel" not in advice
    assert "step_novel()" in pets(lambda r: r.step_dummy("pet"), model)[0]
