"""Settings that are read off one fit score as they do when each is fitted by itself."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import same_or_refused
from support import simulated

from recipes_py import *

ALL = all_numeric_predictors()


def rows(classes=0, size=150):
    random = np.random.default_rng(3)
    x = random.normal(size=(size, 5)) @ random.normal(size=(5, 5)) + 100
    y = x[:, 0] + np.sin(x[:, 1]) + random.normal(size=size)
    data = pd.DataFrame(x, columns=list("abcde")).assign(w=random.integers(1, 4, size))
    return data.assign(y=pd.qcut(y, classes, labels=list("pqr"[:classes])) if classes else y)


def agreeing(data, steps, model, grid, weights=None):
    start = recipe("y ~ a + b + c + d + e", data, case_weights=weights and weights("w"))
    flow, folds = workflow(steps(start), model), vfold_cv(data, v=3, seed=1)
    results = same_or_refused(lambda **k: flow.tune_grid(folds, grid=grid, seed=1, **k))
    assert results is not None
    return results


def components(start):
    return start.step_normalize(ALL).step_pca(ALL, num_comp=tune())


WEIGHTS = pytest.mark.parametrize("weights", [None, frequency_weights, importance_weights])


@WEIGHTS
@pytest.mark.parametrize("model", [decision_tree, bag_tree])
def test_depths_and_complexities(model, weights):
    # Large nodes of continuous values have no tied splits.
    spec = model("regression", tree_depth=tune(), cost_complexity=tune(), min_n=30)
    grid = {"tree_depth": [1, 2, 3, 30], "cost_complexity": [0, 0.02, 0.2]}
    agreeing(rows(), lambda start: start, spec, grid, weights)


def test_a_depth_prunes_before_the_complexity_does():
    # The first split pays only through the second, so a tree of depth 1 keeps neither.
    data = pd.DataFrame({"a": [0, 0, 1, 1] * 31 + [0], "b": [0, 1, 0, 1] * 31 + [0]})
    data["y"] = np.where(data["a"] == data["b"], "same", "other")
    flow = workflow(recipe("y ~ .", data), decision_tree("classification", tree_depth=tune()))
    found = flow.tune_grid(
        vfold_cv(data, v=3, seed=1), grid={"tree_depth": [1, 2]}, metrics=accuracy
    )
    shallow, deep = found.collect_metrics()["mean"]
    assert shallow < 0.6
    assert deep == 1


@WEIGHTS
@pytest.mark.parametrize("model", [discrim_linear, discrim_quad])
def test_discriminants_after_components(model, weights):
    agreeing(rows(3), components, model(), {"num_comp": [1, 3, 2, 5]}, weights)


def test_discriminants_of_nearly_collinear_columns():
    data = rows(2).assign(e=lambda d: d["a"] + 1e-6 * np.sin(np.arange(len(d))))
    agreeing(data, lambda start: start.step_poly("b", degree=tune()), discrim_linear(), 2)


@pytest.mark.parametrize("usekernel", [True, False])
def test_naive_bayes_after_components(usekernel):
    model = naive_Bayes().set_engine("naivebayes", usekernel=usekernel)
    agreeing(rows(3), components, model, {"num_comp": [4, 1, 2]})


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "model",
    [linear_reg(), linear_reg(engine="glmnet", penalty=0.05), nearest_neighbor("regression")],
)
def test_degrees(model, raw):
    def steps(start):
        polynomials = start.step_normalize(ALL).step_poly("b", "d", degree=tune(), raw=raw)
        return polynomials.step_scale(ALL)

    results = agreeing(rows(), steps, model, {"degree": [1, 4, 2]})
    fit = results.fit_best(parameters={"degree": 2})
    assert list(fit.extract_recipe().bake(None).filter(like="poly"))[:2] == ["b_poly_1", "b_poly_2"]


@pytest.mark.parametrize("weights", [None, importance_weights])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("model", [svm_rbf, svm_linear])
def test_costs(model, classes, weights):
    spec = model("classification" if classes else "regression", cost=tune())
    agreeing(rows(classes, 90), lambda start: start, spec, {"cost": [0.1, 1]}, weights)


@pytest.mark.parametrize("noise", [1, 1e-7])
def test_many_rows_keep_their_digits(noise):
    data = simulated(6000, 4).iloc[:, :4].select_dtypes("number")
    data["twin"] = data.iloc[:, 0] + noise * np.sin(np.arange(len(data)))
    expected = np.linalg.svd(data - data.mean(), compute_uv=False)
    np.testing.assert_allclose(prcomp(data).singular_values, expected, rtol=1e-7)
