import inspect
import re

import numpy as np
import pandas as pd
import pytest
from model_cases import assert_reuse_changes_nothing
from support import simulated

import recipes_py
from recipes_py import *

DATA = simulated(90).assign(
    n=lambda d: np.exp(d["y"] / 4).round(),
    k=lambda d: np.where(d["y"] + 3 * d["x4"] * d["x3"] > 0, "p", "q"),
    x1=lambda d: -d["x1"],
)
TERMS = " ~ x0 + x1 + x2 + x3"
MODELS = """
    bag_tree boost_tree decision_tree discrim_linear discrim_quad linear_reg logistic_reg mlp
    multinom_reg naive_Bayes nearest_neighbor null_model pls poisson_reg rand_forest svm_linear
    svm_rbf sklearn_model
"""


@pytest.mark.parametrize("name", MODELS.split())
def test_the_docstring_has_each_argument_and_engine(name):
    function = getattr(recipes_py, name)
    described = re.findall(r"^    \**(\w+): ", inspect.getdoc(function), re.MULTILINE)
    assert described == list(inspect.signature(function).parameters)
    assert ">>>" in function.__doc__
    for engine in () if name == "sklearn_model" else function()._engines:
        assert all(f'"{each}"' in function.__doc__ for each in (engine.name, *engine.aliases))


@pytest.mark.parametrize(
    ("outcome", "model"),
    [
        ("n", poisson_reg(engine="glmnet", penalty=tune(), mixture=tune())),
        ("y", pls("regression", num_comp=tune())),
        ("y + n", pls("regression", num_comp=tune(), predictor_prop=tune())),
        ("k", pls("classification", num_comp=tune())),
        ("k", naive_Bayes(smoothness=tune(), Laplace=tune())),
        ("k", bag_tree("classification", tune(), class_cost=tune()).set_args(times=2, seed=1)),
    ],
)
@pytest.mark.parametrize("components", [False, True])
def test_a_search_scores_what_separate_fits_do(outcome, model, components):
    steps = recipe(outcome + TERMS, data=DATA)
    if components:
        steps = steps.step_pca(all_predictors(), num_comp=tune("width"))
    flow = workflow(steps, model)
    parameters = flow.extract_parameter_set_dials()
    if components:
        parameters = parameters.update(width=num_comp((2, 4)))
    assert_reuse_changes_nothing(flow, DATA, grid_regular(parameters, levels=2))


@pytest.mark.parametrize("model", [discrim_linear(), discrim_quad(), naive_Bayes()])
def test_a_model_without_a_measure_of_importance_has_its_columns_shuffled(model):
    data = DATA.assign(k=np.where(DATA["x2"] > 0, "p", "q"))
    assert workflow("k" + TERMS, model).fit(data).vi(seed=1)["Variable"][0] == "x2"


@pytest.mark.parametrize(
    ("outcome", "model"),
    [
        ("y", linear_reg()),
        ("y", linear_reg(engine="glmnet", penalty=0.01)),
        ("n", poisson_reg()),
        ("n", poisson_reg(engine="glmnet", penalty=0.01)),
        ("high", logistic_reg()),
        ("high", logistic_reg(engine="glmnet", penalty=0.01)),
    ],
)
def test_importance_has_the_slopes_signs(outcome, model):
    data = DATA.assign(high=1 * (DATA["y"] > 0))
    table = workflow(outcome + " ~ x0 + x1", model).fit(data).vi().set_index("Variable")
    assert table["Sign"].to_dict() == {"x0": "POS", "x1": "NEG"}


def test_other_importances_have_no_sign():
    three = DATA.assign(k=list("abc") * 30)
    for outcome, model in (("k", multinom_reg()), ("y", decision_tree("regression"))):
        assert list(model.fit(outcome + TERMS, three).vi()) == ["Variable", "Importance"]


@pytest.mark.parametrize(
    ("model", "engine", "arguments"),
    [
        (logistic_reg(), "glm", {"family": "binomial", "model": True, "trace": False}),
        (logistic_reg(penalty=0.1), "glmnet", {"path_values": [1, 0.1], "thresh": 1e-9}),
        (multinom_reg(), "nnet", {"MaxNWts": 5000, "trace": 0}),
        (decision_tree("classification"), "rpart", {"model": True, "xval": 0}),
        (rand_forest("classification", trees=2), "ranger", {"num.threads": 4, "keep_inbag": True}),
        (boost_tree("classification", trees=2), "xgboost", {"nthread": 2, "verbose": 0}),
    ],
)
def test_arguments_that_change_no_result(model, engine, arguments):
    fits = [
        workflow("k" + TERMS, model.set_engine(engine, **given)).fit(DATA, seed=1)
        for given in ({}, arguments)
    ]
    pd.testing.assert_frame_equal(*(fit.predict(DATA, type="prob") for fit in fits))


@pytest.mark.parametrize(
    ("model", "engine", "arguments", "message"),
    [
        (rand_forest(), "ranger", {"num.trees": 5}, "Write `trees`"),
        (boost_tree(), "xgboost", {"eta": 0.1}, "Write `learn_rate`"),
        (naive_Bayes(), "klaR", {"laplace": 1}, "Write `Laplace`"),
        (naive_Bayes(), "klar", {}, "'klaR'"),
        (linear_reg(), "lm", {"verbos": 1}, "does not use `verbos`"),
        (linear_reg(), "lm", {"thresh": 1}, "does not use `thresh`"),
        (linear_reg(), "glmnet", {"family": "poisson"}, "`family` must be"),
        (boost_tree(), "sklearn", {"counts": False}, "`counts` must be True"),
        (boost_tree(), "lightgbm", {"num_leafs": 3}, "Write `num_leaves`"),
        (boost_tree(), "xgboost", {"num_leaves": 3}, r"set_engine\('lightgbm'\)"),
        (boost_tree(), "lightgbm", {"num_leaves": 2.5}, "`num_leaves` must be"),
        (rand_forest(), "ranger", {"num_threads": tune()}, "`num_threads` must be"),
    ],
)
def test_other_arguments_are_errors(model, engine, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        model.set_engine(engine, **arguments)
