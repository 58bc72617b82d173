"""The coverage of intervals by simulation, and a check against MAPIE where it is installed."""

import importlib.util
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter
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


def _rows(random, count):
    x = random.normal(size=count)
    return pd.DataFrame({"x": x, "y": x + random.exponential(size=count)})


def _skewed(random, count):
    return recipe("y ~ x", data=_rows(random, count)), "x", 1


def _weighted(random):
    data = _rows(random, 200).assign(w=random.lognormal(size=200))
    return recipe("y ~ x", data=data, case_weights=importance_weights("w")), "x", 1


def _grouped(random):
    who = np.repeat(range(20), random.integers(2, 20, 20))
    data = _rows(random, 20).take(who).reset_index(drop=True) + _rows(random, len(who)) / 2
    return recipe("y ~ .", data=data.assign(who=who)).update_role("who", new_role="group"), "x", 1


def _in_time(random):
    x, noise = lfilter([1], [1, -0.7], random.normal(size=(2, 200)))
    data = pd.DataFrame({"x": x, "y": x + noise, "t": range(200)})
    return recipe("y ~ .", data=data).update_role("t", new_role="time"), "x", 1


def _lagged(random):
    data = pd.DataFrame({"y": lfilter([1], [1, -0.7], random.normal(size=200))})
    return recipe("y ~ .", data=data).step_lag("y"), "lag_1_y", 0.7


SLOPES = {
    "200 rows, skewed noise": lambda random: _skewed(random, 200),
    "20 rows, skewed noise": lambda random: _skewed(random, 20),
    "200 rows, log-normal importance weights": _weighted,
    "20 groups of 2 to 19 rows": _grouped,
    "200 times; predictor and noise have an autocorrelation of 0.7": _in_time,
    "200 times; the slope of the lagged outcome, 0.7": _lagged,
}


def _holds_the_slope(name, seed):
    steps, term, slope = SLOPES[name](np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore", category=RecipesWarning):
        found = workflow(steps, linear_reg()).reg_intervals(steps.data, times=400, seed=seed)
    low, _, high = found.set_index("term").loc[term]
    return low <= slope <= high


def slopes():
    rows = [
        (name, np.mean(Parallel(-1)(delayed(_holds_the_slope)(name, at) for at in range(300))))
        for name in SLOPES
    ]
    table("Coverage of 95% intervals from reg_intervals", ("Data", "Coverage"), rows)
