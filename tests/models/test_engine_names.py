"""An engine's name gives that engine's defaults and meanings."""

import numpy as np
import pandas as pd
import pytest
from model_cases import CLASSES, NUMBERS, fitted, held_back, predictions
from support import reference

import recipes_py
from recipes_py import *

R = reference("engines")
SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]


def against_r(case, **changes):
    (outcome,), (model,), (engine,) = case["outcome"], case["model"], case["engine"]
    data = load_dataset("penguins").dropna()[[*SIZES, outcome]]
    if case["normalize"][0]:
        data[SIZES] = (data[SIZES] - data[SIZES].mean()) / data[SIZES].std()
    arguments = {k: v[0] for k, v in dict(case["arguments"]).items() if k != "reltol"} | changes
    mode = "regression" if outcome == "body_mass_g" else "classification"
    spec = getattr(recipes_py, model)(mode).set_engine(engine, seed=1, **arguments)
    training, new = held_back(data)
    expected = pd.DataFrame(case["predictions"])
    return spec.fit(f"{outcome} ~ .", training).augment(new)[list(expected)], expected


@pytest.mark.parametrize("case", R["xgboost"])
def test_xgboost_gives_rs_predictions_to_single_precision(case):
    pytest.importorskip("xgboost", "3.2", reason="R's figures are from this version")
    np.testing.assert_allclose(*against_r(case), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("case", R["liblinear"])
def test_liblinear_gives_rs_predictions(case):
    ours, theirs = against_r(case)
    if ".pred" in ours:
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    else:
        assert ours[".pred_class"].tolist() == theirs[".pred_class"].tolist()


@pytest.mark.parametrize("case", R["forests"])
def test_a_forests_min_n_means_what_it_does_in_r(case):
    # Two forests differ by their random numbers. Counting distinct rows would add about 50 grams.
    ours, theirs = against_r(case, trees=600)
    assert np.sqrt(np.mean((ours.to_numpy() - theirs.to_numpy()) ** 2)) < 15


def test_nnet_penalises_the_biases_too():
    np.testing.assert_allclose(*against_r(R["nnet"][0]), rtol=1e-4)


def test_random_forest_tries_a_third_of_the_predictors_and_votes():
    wide = NUMBERS.assign(**{f"z{at}": np.sin(NUMBERS["x0"] * at) for at in range(1, 15)})
    forest = rand_forest(engine="randomForest", trees=4).set_args(seed=1)
    assert fitted(forest, wide).extract_fit_engine().max_features == 6
    votes = predictions(forest.set_args(min_n=30), CLASSES) * 4
    np.testing.assert_allclose(votes, votes.round())


def test_ranger_splits_levels_in_their_own_order_unless_told():
    data = pd.DataFrame({"g": list("abc") * 40, "y": [0, 9.0, 0] * 40})
    stumps = rand_forest(engine="ranger", trees=3, min_n=119).set_args(seed=1)
    assert predictions(stumps, data)[1, 0] < 7
    assert predictions(stumps.set_args(respect_unordered_factors="order"), data)[1, 0] == 9


def test_liblinears_terms_give_its_predictions():
    fit = fitted(svm_linear(engine="LiblineaR"))
    terms = fit.tidy().set_index("term")["estimate"]
    assert fit.original_coefficients()["estimate"].tolist() == np.roll(terms, 1).tolist()
    np.testing.assert_allclose(
        fit.predict(NUMBERS)[".pred"], NUMBERS.assign(Bias=1)[terms.index] @ terms
    )


@pytest.mark.parametrize("model", [rand_forest(trees=3), boost_tree(), decision_tree()], ids=repr)
def test_trees_split_a_date_as_a_number(model):
    data = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=60), "y": [0.0] * 30 + [8] * 30}
    )
    new = {"day": "2021-06-01"}, {"day": "2019-06-01"}
    np.testing.assert_allclose(fitted(model, data).predict(list(new))[".pred"], [8, 0], atol=0.1)


@pytest.mark.parametrize("model", [linear_reg, multinom_reg])
def test_the_extracted_glmnet_has_its_whole_path(model):
    data = NUMBERS if model is linear_reg else CLASSES
    fit = fitted(model(engine="glmnet", penalty=0.1), data)
    path = fit.extract_fit_engine().tidy(return_zeros=True)
    assert path["step"].max() >= 100
    one = path[path["step"] == 30]
    again = fitted(model(engine="glmnet", penalty=one["lambda"].iloc[0]), data).tidy()
    np.testing.assert_allclose(one["estimate"], again["estimate"], atol=1e-6)
