import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from support import simulated

from recipes_py import *
from recipes_py.rng import stream_for


def test_it_averages_trees_of_the_bootstrap_samples():
    data, new = simulated(columns=3)[["x0", "y"]], simulated(columns=3, seed=1)[["x0"]]
    fit = bag_tree("regression", min_n=9).set_args(times=4, seed=1).fit("y ~ x0", data)
    random, each = np.random.default_rng(stream_for(1).new_seed()), []
    for _ in range(4):
        rows, _ = data.iloc[random.integers(60, size=60)], random.integers(2**31)
        tree = DecisionTreeRegressor(min_samples_split=9, min_samples_leaf=3)
        each.append(tree.fit(rows[["x0"]], rows["y"]).predict(new))
    np.testing.assert_allclose(fit.predict(new)[".pred"], np.mean(each, axis=0))
    np.testing.assert_allclose(fit.extract_fit_engine().predict(new.values), np.mean(each, axis=0))


def test_a_class_that_a_sample_lacks_keeps_its_place():
    data = pd.DataFrame({"x": range(21), "k": ["a"] + ["b"] * 10 + ["c"] * 10})
    fit = bag_tree("classification").set_args(times=200, seed=1).fit("k ~ x", data)
    chances = fit.predict(data, type="prob").to_numpy()
    assert chances[0] == pytest.approx([1 - (20 / 21) ** 21, (20 / 21) ** 21, 0], abs=0.1)
    np.testing.assert_allclose(fit.extract_fit_engine().predict_proba(data[["x"]].values), chances)


def test_a_class_cost_weighs_the_first_class():
    data = pd.DataFrame({"x": 1.0, "k": ["a", "b"] * 500})
    fit = bag_tree("classification", class_cost=3).set_args(seed=1).fit("k ~ x", data)
    assert fit.predict(data[:1], type="prob")[".pred_a"][0] == pytest.approx(0.75, abs=0.02)
