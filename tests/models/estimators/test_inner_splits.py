"""Copies of a row stay on one side of a model's own splits, so noise is not taken for signal."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.models.core.spec import engine_of

NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 41))).rename(columns={40: "y"})


def confidence(model, *, told):
    """How much new rows' predictions vary, after a fit to eight copies of each row of noise."""
    classes = {"y": (False, True)} if model.mode == "classification" else {}
    data = NOISE.assign(y=NOISE["y"] > 0) if classes else NOISE
    rows = np.tile(np.arange(60), 8)
    batch = Batch(
        source=data.take(rows),
        ids=rows if told else np.arange(len(rows)),
        predictors=tuple(range(40)),
        outcomes=("y",),
        levels=classes,
    )
    values = (
        engine_of(model.set_args(seed=1))
        .fit(batch)
        .predict(np.random.default_rng(2).normal(size=(200, 40)))
    )
    return values.std(axis=0).mean()


@pytest.mark.parametrize(
    "model",
    [
        boost_tree("regression", trees=25, stop_iter=2, learn_rate=0.1).set_args(validation=0.3),
        svm_rbf("classification", cost=10),
        sklearn_model(SVC(C=10)),
        sklearn_model(XGBRegressor(n_estimators=25, learning_rate=0.1, early_stopping_rounds=2)),
        sklearn_model(LGBMRegressor(n_estimators=25), early_stopping_rounds=2),
        sklearn_model(GradientBoostingRegressor(n_estimators=25, n_iter_no_change=1)),
        sklearn_model(
            HistGradientBoostingRegressor(
                max_iter=25, min_samples_leaf=2, early_stopping=True, n_iter_no_change=1
            )
        ),
        sklearn_model(make_pipeline(StandardScaler(), LassoCV(eps=0.05))),
        sklearn_model(RidgeCV(alphas=[1, 1e5])),
        sklearn_model(GridSearchCV(DecisionTreeRegressor(), {"min_samples_split": [2, 999]})),
    ],
    ids=lambda model: (
        type(model.args["estimator"]).__name__ if "estimator" in model.args else model.model
    ),
)
def test_copies_do_not_vouch_for_each_other(model):
    assert confidence(model, told=True) < 0.7 * confidence(model, told=False)


def test_a_split_that_is_out_of_reach_is_named():
    search = GridSearchCV(
        GradientBoostingRegressor(n_iter_no_change=1), {"n_estimators": [1]}, cv=2
    )
    with pytest.warns(RecipesWarning, match="GradientBoostingRegressor splits the rows itself"):
        confidence(sklearn_model(search), told=True)
