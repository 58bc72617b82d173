"""`tune(range=)`, `tune(values=)` and a dict as a grid."""

import numpy as np
import pytest
from model_cases import NUMBERS
from pandas.testing import assert_frame_equal
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from recipes_py import *

FOLDS = vfold_cv(NUMBERS, v=2, seed=1)


def lightgbm(**arguments):
    return boost_tree("regression").set_engine("lightgbm", **arguments)


def tree(**arguments):
    return sklearn_model(DecisionTreeRegressor(), **arguments)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (lightgbm(num_leaves=tune(range=(4, 9))), [4, 6, 9]),
        (lightgbm(num_leaves=tune(range=(4, 64), log=True)), [4, 16, 64]),
        (lightgbm(num_leaves=tune(range=(4, 1e2), log=True)), [4, 20, 100]),
        (sklearn_model(XGBRegressor(gamma=tune(range=(0, 1)))), [0.0, 0.5, 1.0]),
        (lightgbm(lambda_l1=tune(range=(0, 1))), [0.0, 0.5, 1.0]),
        (lightgbm(learn_rate=tune(range=(0.1, 0.3))), [0.1, 0.2, 0.3]),
        (lightgbm(boosting=tune(values=["gbdt", "dart"])), ["gbdt", "dart"]),
        (tree(ccp_alpha=tune(range=(0, 1))), [0.0, 0.5, 1.0]),
        (tree(min_samples_leaf=tune(range=(0.1, 0.3))), [0.1, 0.2, 0.3]),
        (tree(max_depth=tune(values=[np.int64(2), None])), [2, None]),
    ],
    ids=repr,
)
def test_a_range_is_in_the_arguments_own_units_and_type(model, expected):
    found = model.extract_parameter_set_dials().grid_regular(levels=3).iloc[:, 0].tolist()
    assert found == pytest.approx(expected)
    assert list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize("search", ["tune_grid", "tune_bayes"])
def test_a_search_keeps_to_the_ranges(search):
    steps = recipe("y ~ .", NUMBERS).step_pca(all_predictors(), num_comp=tune(range=(2, 3)))
    flow = workflow(steps, tree(max_depth=tune(values=[1, None]), ccp_alpha=tune(range=(0, 1))))
    size = {"grid": 5} if search == "tune_grid" else {"initial": 3, "iter": 3}
    results = getattr(flow, search)(FOLDS, metrics=rmse, seed=1, **size)
    table = results.collect_metrics()
    assert (set(table["num_comp"]), set(table["max_depth"])) == ({2, 3}, {1, None})
    assert table["ccp_alpha"].between(0, 1).all()
    assert results.autoplot().axes


def test_a_dict_is_every_combination():
    flow = workflow("y ~ .", decision_tree("regression", tree_depth=tune(), min_n=tune()))
    grid = {"min_n": np.array([4, 30]), "tree_depth": range(1, 4)}
    frame = grid_regular(min_n((4, 30)), tree_depth((1, 3)), levels=[2, 3])
    assert_frame_equal(*(flow.tune_grid(FOLDS, grid=g).collect_metrics() for g in (grid, frame)))
    with pytest.raises(ArgumentError, match=r"grid\['min_n'\]` must be a list"):
        flow.tune_grid(FOLDS, grid=grid | {"min_n": 4})
    with pytest.raises(TooLargeError):
        flow.tune_grid(FOLDS, grid=dict.fromkeys(grid, range(1, 10**4)))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: tune(range=(3, 1)), "`range` must be"),
        (lambda: tune(range=(0, 1), log=True), "positive"),
        (lambda: tune(range=(1, 2), values=[1]), "either"),
        (lambda: tune(values="gbdt"), "a list of values"),
        (lambda: boost_tree(trees=tune(range=(0.5, 9))), "`trees` must be"),
        (lambda: lightgbm(num_leaves=tune(values=[2.5])), "`num_leaves` must be"),
        (lambda: tree(max_depth=tune()).tune_bayes("y ~ .", FOLDS), r"tune\(range=.*param_info"),
    ],
)
def test_a_bad_range_fails_where_it_is_written(write, message):
    with pytest.raises(ArgumentError, match=message):
        write()
