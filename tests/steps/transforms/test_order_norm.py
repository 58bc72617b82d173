import numpy as np
import pandas as pd
import pytest
from support import reference

from recipes_py import *


def prepped(values, **options):
    return recipe("~ x", pd.DataFrame({"x": values})).step_orderNorm("x", **options).prep()


@pytest.mark.parametrize("name", ["skewed", "tied", "thinned"])
def test_figures_are_those_of_best_normalize(name):
    case = reference("order_norm")[name]
    ours = prepped(case["x"], n_logit_fit=20 if name == "thinned" else 10_000)
    np.testing.assert_allclose(ours.bake()["x"], case["trained"], atol=1e-12)
    baked = ours.bake(pd.DataFrame({"x": case["new"]}))["x"]
    np.testing.assert_allclose(baked, case["baked"], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("outlier", [30, 1e12])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_order_is_kept_however_far_out(outlier, unit):
    values = np.array([*range(20), outlier, np.nan]) * unit
    new = np.array([-np.inf, -1e15, -1e14, -1, 0, 5.5, outlier, 1e14, 1e15, np.inf]) * unit
    assert (np.diff(prepped(values).bake(pd.DataFrame({"x": new}))["x"]) > 0).all()


def test_missing_values_change_nothing():
    new = pd.DataFrame({"x": [-4, 3, 50]})
    values = [1, 2, 4, 8, 16]
    pd.testing.assert_frame_equal(prepped([*values, np.nan]).bake(new), prepped(values).bake(new))


def test_a_column_of_few_values_is_left():
    assert prepped([0, 1, 1, 2, 3]).bake()["x"].tolist() == [0, 1, 1, 2, 3]


def test_an_outcome_is_undone_beyond_its_range_too():
    y, new = [1.0, 2, 4, 8, 16, 40], [-300, 0.5, 3, 41, 900]
    data = pd.DataFrame({"y": y, "x": prepped(y).bake()["x"]})
    fit = workflow(recipe("y ~ x", data).step_orderNorm("y"), linear_reg()).fit(data)
    np.testing.assert_allclose(fit.predict(prepped(y).bake(pd.DataFrame({"x": new})))[".pred"], new)
