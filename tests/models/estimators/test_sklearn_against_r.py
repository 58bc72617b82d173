"""The models built on scikit-learn, against rpart, kknn, kernlab, nnet and ranger."""

from functools import cache

import numpy as np
import pytest
from support import quiet, reference

from recipes_py import *
from recipes_py.models.estimators.knn import nearest_neighbor
from recipes_py.models.estimators.network import mlp
from recipes_py.models.estimators.svm import svm_linear, svm_rbf
from recipes_py.models.null import null_model
from recipes_py.models.trees.boosting import boost_tree
from recipes_py.models.trees.forest import rand_forest
from recipes_py.models.trees.tree import decision_tree

R = reference("sklearn_models")
MODELS = (decision_tree, rand_forest, nearest_neighbor, svm_linear, svm_rbf, mlp, null_model)
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@cache
def task(outcome):
    if outcome == "Salary":
        return load_dataset("hitters").dropna().select_dtypes("number")
    if outcome == "fat":
        channels = ["x_001", "x_030", "x_060", "x_100"]
        return load_dataset("meats")[["fat", *channels]].drop_duplicates(channels)
    return load_dataset("penguins").dropna()[[outcome, *MEASURES]]


def fitted(outcome, model, normalize=False):
    """As in the R script: the fit to the training rows, and its predictions for the new rows."""
    data = task(outcome)
    if normalize:
        data = data.assign(**(data[MEASURES] - data[MEASURES].mean()) / data[MEASURES].std())
    classes, new = outcome in ("sex", "species"), np.arange(1, len(data) + 1) % 12 == 0
    model = model.set_mode("classification" if classes else "regression")
    set_seed(1)
    with quiet():
        fit = workflow(recipe(f"{outcome} ~ .", data=data), model).fit(data[~new])
    return fit._pipeline.model.fit, fit.predict(
        data[new], "prob" if classes else "numeric"
    ).to_numpy()


def ported(case, normalize=False, **changes):
    arguments = {name: value[0] for name, value in dict(case["args"]).items()} | changes
    model = next(each for each in MODELS if each.__name__ == case["model"][0])
    return fitted(case["outcome"][0], model().set_engine(case["engine"][0], **arguments), normalize)


def cases(*groups):
    every = [case for group in groups for case in R[group]]
    ids = [f"{case['model'][0]}-{case['outcome'][0]}-{case['args']}" for case in every]
    return pytest.mark.parametrize("case", every, ids=ids)


@cases("neighbors", "null")
def test_predictions_are_rs(case):
    np.testing.assert_allclose(ported(case)[1], case["values"], rtol=1e-9, atol=1e-12)


@cases("trees")
def test_trees_are_rparts(case):
    fit, values = ported(case)
    np.testing.assert_allclose(values, case["values"], rtol=1e-9, atol=1e-12)
    assert fit.engine_object().get_n_leaves() == case["leaves"][0]


def test_unscaled_neighbours_are_kknns():
    model = nearest_neighbor(weight_func="cos").set_engine("kknn", scale=False)
    np.testing.assert_allclose(fitted("Salary", model)[1][:, 0], R["unscaled"], rtol=1e-9)


@cases("svm")
def test_support_vector_regression_is_kernlabs(case):
    # Both solvers stop within 1e-3 of the optimum, in standard deviations of the outcome.
    tolerance = 1e-3 * task("Salary")["Salary"].std()
    np.testing.assert_allclose(ported(case)[1], case["values"], atol=tolerance)


@cases("svm_classes")
def test_support_vector_probabilities_are_near_kernlabs(case):
    # Each calibrates on its own random folds.
    assert np.abs(ported(case)[1] - case["values"]).mean() < 0.02


def test_the_default_sigma_is_kernlabs_on_average():
    gamma = fitted("Salary", svm_rbf())[0].engine_object().gamma
    assert gamma == pytest.approx(R["sigma"][0], rel=0.05)


@cases("networks")
def test_networks_are_near_nnets(case):
    # nnet also penalises the biases. For two classes it gives only the second's probability.
    values, raw = ported(case, normalize=True)[1], np.array(case["raw"])
    assert np.abs(values[:, -raw.shape[1] :] - raw).mean() < 0.025
    assert np.abs(np.array(case["values"])[:, -raw.shape[1] :] - raw).mean() > 0.1


@cases("forests")
def test_forests_are_near_rangers(case):
    fit, values = ported(case, trees=200)
    assert np.abs(values - case["values"]).mean() < 0.12 * np.std(case["values"])
    np.testing.assert_allclose(
        fit.importance(), case["importance"], atol=0.12 * max(case["importance"])
    )


@pytest.mark.parametrize(
    ("model", "ranges"),
    [
        (decision_tree, {"cost_complexity": (-10, -1), "tree_depth": (1, 15), "min_n": (2, 40)}),
        (rand_forest, {"mtry": (1, None), "trees": (1, 2000), "min_n": (2, 40)}),
        (boost_tree, {"learn_rate": (-3, -0.5), "sample_size": (0.5, 1), "stop_iter": (3, 20)}),
        (nearest_neighbor, {"neighbors": (1, 15), "dist_power": (0.1, 2)}),
        (svm_rbf, {"cost": (-10, 5), "rbf_sigma": (-10, 0), "margin": (0, 0.2)}),
        (mlp, {"hidden_units": (1, 10), "penalty": (-10, 0), "epochs": (10, 1000)}),
    ],
)
def test_ranges_are_parsnips(model, ranges):
    parameters = model(**dict.fromkeys(ranges, tune())).extract_parameter_set_dials()
    assert {id: parameters[id].range for id in parameters} == ranges
