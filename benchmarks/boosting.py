"""`boost_tree()` beside the libraries that it runs, all on one thread."""

import numpy as np
import pandas as pd
from timing import in_turns, require_agreement, table

from recipes_py import *

GRID = {"trees": [25, 50, 100, 200], "tree_depth": [3, 6], "learn_rate": [0.05, 0.2]}
THEIR_NAMES = {"trees": "n_estimators", "tree_depth": "max_depth", "learn_rate": "learning_rate"}


def _frames():
    ames = load_dataset("ames")
    ames = ames.astype(dict.fromkeys(ames.select_dtypes(exclude="number"), "category"))
    yield "ames", ames.assign(y=np.log10(ames["Sale_Price"])).drop(columns="Sale_Price")
    random = np.random.default_rng(1)
    x = random.normal(size=(40_000, 20))
    y = np.sin(x[:, :5]).sum(axis=1) + x[:, 5] * x[:, 6] + random.normal(size=len(x))
    yield "40,000 by 20", pd.DataFrame(x).add_prefix("x").assign(y=y)


def _estimator(engine):
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    shared = {"n_estimators": 200, "max_depth": 6, "learning_rate": 0.1, "n_jobs": 1}
    if engine == "xgboost":
        return XGBRegressor(enable_categorical=True, **shared)
    return LGBMRegressor(verbose=-1, **shared)


def _one_fit(engine, frame):
    flow = workflow("y ~ .", boost_tree("regression", engine, None, 200, None, 6, 0.1))
    old, new, estimator = frame[::2], frame[1::2], _estimator(engine)

    def ours():
        return flow.fit(old, seed=1).predict(new)[".pred"]

    def theirs():
        return estimator.fit(old.drop(columns="y"), old["y"]).predict(new.drop(columns="y"))

    # Unused levels are dropped here, which moves some ties among the splits.
    errors = [np.mean((each() - new["y"]) ** 2) for each in (ours, theirs)]
    require_agreement(*errors, engine, rtol=0.05)
    return np.divide(*in_turns(ours, theirs, budget=3))


def _grid(engine, frame):
    from sklearn.model_selection import GridSearchCV

    frame = frame[:10_000]
    model = boost_tree("regression", engine, **{name: tune() for name in GRID})
    flow, folds = workflow("y ~ .", model), vfold_cv(frame, v=5, seed=1)
    grid, found = {THEIR_NAMES[name]: values for name, values in GRID.items()}, {}
    search = GridSearchCV(
        _estimator(engine), grid, scoring="neg_root_mean_squared_error", cv=folds, refit=False
    )

    def ours():
        results = flow.tune_grid(folds, grid=GRID, metrics=rmse, seed=1)
        found["ours"] = results.collect_metrics()["mean"].min()

    def theirs():
        found["theirs"] = -search.fit(frame.drop(columns="y"), frame["y"]).best_score_

    ratio = np.divide(*in_turns(theirs, ours, budget=0, least=1))
    require_agreement(*found.values(), engine, rtol=0.02)
    return ratio


def against_the_libraries():
    header = (
        "Engine",
        "Data",
        "Our fit and prediction, over the library's",
        "GridSearchCV, over ours",
    )
    rows = (
        (engine, name, _one_fit(engine, frame), _grid(engine, frame))
        for engine in ("xgboost", "lightgbm")
        for name, frame in _frames()
    )
    table("Boosted trees", header, rows)
