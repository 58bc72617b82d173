import numpy as np
import pandas as pd
import pytest
from model_cases import held_back
from support import assert_matches_r, reference

from recipes_py import *

R = reference("more_models")
TRAIN, NEW = held_back(load_dataset("hitters").dropna())
TRAIN = TRAIN.assign(w=1 + TRAIN["Years"] / 4)
WEIGHTS = {"plain": None, "weighted": importance_weights("w")}


def test_weighted_estimates_are_rs():
    fit = poisson_reg().fit(
        "HmRun ~ Hits + Walks + League", TRAIN, case_weights=WEIGHTS["weighted"]
    )
    theirs = R["glm"]["weighted"]
    np.testing.assert_allclose(fit.tidy(exponentiate=True)["estimate"], theirs["tidy"]["estimate"])
    assert_matches_r(fit.glance(), theirs["glance"])
    np.testing.assert_allclose(fit.predict(NEW)[".pred"], theirs["pred"])


def test_maximum_likelihood_is_rs():
    fit = poisson_reg().fit("HmRun ~ Hits + Walks + League", TRAIN)
    theirs, limits = R["glm"]["plain"], ["conf.low", "conf.high"]
    table = fit.tidy(conf_int=True, exponentiate=True)
    tests = {name: values for name, values in theirs["tidy"].items() if name not in limits}
    tests["term"] = [*tests["term"][:-1], "League_N"]
    assert_matches_r(table.drop(columns=limits), tests)
    # R interpolates its profile.
    assert_matches_r(table[limits], {name: theirs["tidy"][name] for name in limits}, rtol=1e-5)
    assert_matches_r(fit.glance(), theirs["glance"])
    np.testing.assert_allclose(fit.predict(NEW)[".pred"], theirs["pred"])
    upper = fit.predict(NEW, type="conf_int", level=0.9)[".pred_upper"]
    np.testing.assert_allclose(upper, theirs["upper"])
    assert fit.summary().endswith(f"iterations: {theirs['steps'][0]}")


@pytest.mark.parametrize("case", R["glmnet"])
def test_the_penalised_path_is_glmnets(case):
    model = poisson_reg(penalty=3, mixture=case["mixture"][0])
    fit = model.set_engine("glmnet", standardize=case["standardize"][0]).fit(
        "HmRun ~ Hits + AtBat + Walks + Runs + Errors + Years",
        TRAIN,
        case_weights=WEIGHTS[case["kind"][0]],
    )
    ours = [fit.tidy(penalty=penalty)["estimate"] for penalty in (3, 0.5, 0.01)]
    np.testing.assert_allclose(ours, case["coef"], rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(fit.glance()["nulldev"], case["nulldev"])


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_no_penalty_is_maximum_likelihood_whatever_the_counts_size(size):
    data, formula = TRAIN.assign(n=TRAIN["HmRun"] * size), "n ~ Hits + Walks"
    expected = size * poisson_reg().fit("HmRun ~ Hits + Walks", data).predict(NEW)
    for model in (poisson_reg(), poisson_reg(penalty=0, engine="glmnet")):
        np.testing.assert_allclose(model.fit(formula, data).predict(NEW), expected, rtol=1e-6)


def test_a_rate_weighted_by_its_exposure_is_the_pooled_rate():
    data = pd.DataFrame({"g": list("aabb"), "n": [1, 5, 2, 2], "t": [1, 2, 3, 5]})
    data["rate"] = data["n"] / data["t"]
    fit = poisson_reg().fit("rate ~ g", data, case_weights=importance_weights("t"))
    np.testing.assert_allclose(fit.predict(data)[".pred"], [2, 2, 0.5, 0.5])


def test_a_level_with_only_zeros_is_named():
    data = pd.DataFrame({"g": list("aabbcc"), "n": [1, 3, 0, 0, 4, 5]})
    with pytest.warns(RecipesWarning, match="singled out by 'g_b',"):
        fit = poisson_reg().fit("n ~ g", data)
    with pytest.warns(RecipesWarning, match="limits are missing for 'g_b'"):
        assert fit.tidy(conf_int=True)["conf.low"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("model", [poisson_reg(), poisson_reg(penalty=1, engine="glmnet")])
def test_outcomes_that_are_not_counts(model):
    with pytest.raises(InputError, match="'n' goes down to -1"):
        model.fit("n ~ Hits", TRAIN.assign(n=TRAIN["HmRun"] - 1))
    with pytest.raises(FitError, match="0 in every training row"):
        model.fit("n ~ Hits", TRAIN.assign(n=0))
