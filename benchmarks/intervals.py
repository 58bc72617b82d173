"""The coverage of conformal intervals by simulation, beside MAPIE's where that is installed."""

import importlib.util

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from timing import require_agreement, table

from recipes_py import *

LEVEL, SIMULATIONS = 0.9, 200


def _simulated(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(400, 30))).add_prefix("x")
    frame["y"] = frame["x0"] + frame["x1"] + random.exponential(size=400)
    return frame[:100], frame[100:199], frame[199:]


def _mapie(model, train, held, new, folds):
    from mapie.regression import CrossConformalRegressor, SplitConformalRegressor

    x, x_held, x_new = (each.drop(columns="y").to_numpy() for each in (train, held, new))
    split = SplitConformalRegressor(model.fit(x, train["y"]), LEVEL).conformalize(x_held, held["y"])
    cv = CrossConformalRegressor(model, LEVEL, cv=folds).fit_conformalize(x, train["y"].to_numpy())
    return [each.predict_interval(x_new)[1][..., 0] for each in (split, cv)]


def _covered(seed, components):
    train, held, new = _simulated(seed)
    steps, folds = recipe("y ~ .", data=train), vfold_cv(train, v=5, seed=seed)
    flow = workflow(steps.step_pls(all_predictors(), num_comp=components), linear_reg())
    fits = flow.fit(train).int_conformal_split(held), flow.fit_resamples(folds).int_conformal_cv()
    limits = [fit.predict(new, "pred_int", level=LEVEL).to_numpy() for fit in fits]
    if importlib.util.find_spec("mapie") and seed < 5:
        model = PLSRegression(components) if components else LinearRegression()
        require_agreement(
            limits, _mapie(model, train, held, new, _as_splitter(folds)), "MAPIE", 1e-6
        )
    return [new["y"].between(*each.T).mean() for each in limits]


def _as_splitter(folds):
    from sklearn.model_selection import BaseCrossValidator

    methods = {
        "split": lambda self, *_, **__: folds.split(),
        "get_n_splits": lambda self, *_, **__: len(folds),
    }
    return type("Given", (BaseCrossValidator,), methods)()


def coverage():
    rows = [
        (label, *np.mean([_covered(seed, count) for seed in range(SIMULATIONS)], axis=0).tolist())
        for label, count in (("Least squares", 0), ("`step_pls`, 5 components", 5))
    ]
    table(f"Coverage of {LEVEL:.0%} intervals", ("Model", "Split", "CV+"), rows)
