from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, simulated

from recipes_py import *

R = reference("stacks")
PENGUINS = load_dataset("penguins").dropna()
NEW = PENGUINS[11::12]
BILL = "bill_length_mm + bill_depth_mm"
CASES = {
    "regression": (
        "body_mass_g",
        linear_reg(),
        ["flipper_length_mm", BILL, "sex + species", "island"],
    ),
    "binary": ("sex", logistic_reg(), ["body_mass_g", BILL, "flipper_length_mm", "bill_depth_mm"]),
    "multiclass": (
        "species",
        multinom_reg(penalty=0),
        ["body_mass_g", "bill_length_mm", "bill_depth_mm"],
    ),
}
DATA = simulated()
FOLDS = vfold_cv(DATA, v=3, seed=1)


@cache
def stack_of(case):
    (outcome, model, sides), stack = CASES[case], stacks()
    for name, side in zip("abcd", sides, strict=False):
        flow = workflow(f"{outcome} ~ {side}", model)
        results = flow.fit_resamples(vfold_cv(PENGUINS, v=3, seed=1), save_pred=True)
        stack = stack.add_candidates(results, name=name)
    return stack


@cache
def fit_of(case):
    (penalty,) = R[case]["exact"][0]["penalty"]
    return stack_of(case).blend_predictions([penalty, 10 * penalty], times=3, seed=2).fit_members()


def resampled(preprocessor, folds=FOLDS, weights=None):
    flow = workflow(preprocessor, linear_reg())
    return (flow.add_case_weights(weights) if weights else flow).fit_resamples(
        folds, save_pred=True
    )


@pytest.mark.parametrize("case", CASES)
def test_weights_are_glmnets(case):
    for exact in R[case]["exact"]:
        setting = {name: exact[name][0] for name in ("penalty", "mixture", "non_negative")}
        blend = stack_of(case).blend_predictions(**setting, times=1, seed=1)
        table = pd.concat(
            [blend.collect_parameters(name) for name in "abcd"[: len(CASES[case][2])]]
        )
        if "class" in table:
            table = table.sort_values("class", kind="stable")
        np.testing.assert_allclose(table["coef"], exact["coef"], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_the_whole_job_matches_stacks(case):
    fit, keys = fit_of(case), ["penalty", ".metric"]
    both = pd.DataFrame(R[case]["metrics"]).merge(fit.collect_metrics(), "left", on=keys)
    np.testing.assert_allclose(both["mean_y"], both["mean_x"], rtol=1e-5)
    assert [fit.penalty] == R[case]["penalty"]
    predicted = fit.predict(NEW, "numeric" if case == "regression" else "prob")
    assert predicted.index.equals(NEW.index)
    assert_matches_r(predicted, R[case]["predicted"], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_members_saving_and_gaps(case, tmp_path):
    fit, (outcome, model, sides) = fit_of(case), CASES[case]
    alone = workflow(f"{outcome} ~ {sides[0]}", model).fit(PENGUINS).predict(NEW).iloc[:, 0]
    name = "a_pre0_mod0_post0" if case == "regression" else ".pred_class_a_pre0_mod0_post0"
    assert fit.predict(NEW, members=True)[name].equals(alone)
    fit.save(tmp_path / "stack")
    loaded, whole = load(tmp_path / "stack"), fit.augment(NEW, members=True)
    assert loaded.augment(NEW, members=True).equals(whole)
    assert (".resid" in whole) == (case == "regression")
    assert repr(loaded) == repr(fit)
    assert loaded.collect_metrics().equals(fit.collect_metrics())
    assert not len(fit.predict(NEW[:0], members=True))
    with pytest.warns(MissingResultWarning) as caught:
        assert fit.predict(load_dataset("penguins")[2:4]).iloc[:, 0].isna().tolist() == [
            False,
            True,
        ]
    assert len(caught) == 1


def test_plots():
    fit = fit_of("multiclass")
    assert [len(fit.autoplot(type).axes) for type in ("performance", "members")] == [4, 3]
    figure, axes = plt.subplots()
    assert fit.autoplot("weights", n=2, ax=axes) is figure
    assert [bar.get_width() for bar in axes.patches] == fit.tidy()["weight"][:2].tolist()
    plt.close("all")


def test_a_sets_members_keep_their_seeds():
    flows = workflow_set(
        {"all": "y ~ ."}, {"forest": rand_forest("regression", trees=5, min_n=tune())}
    )
    grid = pd.DataFrame({"min_n": [2, 10]})
    flows = flows.workflow_map(resamples=FOLDS, grid=grid, save_pred=True, seed=1)
    blend = stacks().add_candidates(flows).blend_predictions(0.1, 0, times=1, seed=1)
    assert list(blend.collect_parameters("all_forest")) == ["member", "min_n", "coef"]
    alone = flows.extract_workflow_set_result("all_forest").fit_best(parameters={"min_n": 10})
    ours = blend.fit_members().predict(DATA, members=True)["all_forest_pre0_mod2_post0"]
    assert ours.equals(alone.predict(DATA)[".pred"])


@pytest.mark.parametrize("kind", [frequency_weights, importance_weights])
def test_the_blend_is_weighted_least_squares_of_mean_predictions(kind):
    data = DATA.assign(w=np.arange(60) % 4)
    data = pd.concat([data[:5], data[:1] * np.nan, data[5:]], ignore_index=True)
    folds = vfold_cv(data, v=3, repeats=2, seed=1)
    runs = [resampled(formula, folds, kind("w")) for formula in ("y ~ x0", "y ~ x1", "y ~ x1")]
    stack = stacks().add_candidates(runs[0]).add_candidates(runs[1]).add_candidates(runs[2])
    blend = stack.blend_predictions(0, non_negative=False, times=1, seed=1)
    a, b = (run.collect_predictions(summarize=True) for run in runs[:2])
    roots = np.sqrt(data["w"].to_numpy()[a[".row"]])
    x = np.column_stack([np.ones(len(a)), a[".pred"], b[".pred"]]) * roots[:, None]
    expected = np.linalg.lstsq(x, a["y"] * roots, rcond=None)[0]
    names = "linear_reg", "linear_reg_2", "linear_reg_3"
    found = [blend.collect_parameters(name)["coef"][0] for name in names]
    np.testing.assert_allclose(found, [*expected[1:], 0])


def test_rows_that_a_candidate_lacks_are_left_out():
    data = DATA.assign(x1=DATA["x1"].mask(DATA.index < 2))
    folds = vfold_cv(data, v=3, seed=1)
    with quiet():
        stack = stacks().add_candidates(resampled("y ~ x0", folds))
        stack = stack.add_candidates(resampled("y ~ x1", folds), "gappy")
    with pytest.warns(RecipesWarning, match="2 rows that 'gappy' could not predict"):
        stack.blend_predictions(times=1, seed=1)


def test_what_cannot_be_stacked_is_refused(tmp_path):
    flow, first = workflow("y ~ x1", linear_reg()), resampled("y ~ x0")
    one = stacks().add_candidates(first, "a")
    # An outcome whose step can be undone is on its own scale.
    two = one.add_candidates(resampled(recipe("y ~ x1", data=DATA).step_normalize("y")))
    blend = two.blend_predictions(1e3, times=1, seed=1)
    for call, message in [
        (lambda: one.add_candidates(flow.fit_resamples(FOLDS)), "save_pred=True"),
        (
            lambda: one.add_candidates(resampled("y ~ x1", vfold_cv(DATA, v=3, seed=2))),
            "different resamples",
        ),
        (lambda: one.add_candidates(resampled("I(y^2) ~ x1")), "two scales"),
        (lambda: one.add_candidates(resampled("cbind(y, x0) ~ x1")), "several outcomes"),
        (lambda: one.add_candidates(flow.last_fit(initial_split(DATA, seed=1))), "testing rows"),
        (lambda: one.add_candidates(first, "a"), "already has 'a'"),
        (lambda: one.add_candidates(flow), "the results of"),
        (one.blend_predictions, "at least two"),
        (lambda: two.blend_predictions(-1), "`penalty`"),
        (lambda: two.blend_predictions(metric=roc_auc), "cannot score a regression"),
        (lambda: two.collect_parameters("b"), "one of 'a'"),
        (blend.fit_members, "keeps no candidate"),
        (lambda: blend.predict(DATA), "fit_members"),
        (lambda: blend.save(tmp_path / "stack"), "fit_members"),
        (lambda: fit_of("regression").predict(NEW, "conf_int"), "'numeric'"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
