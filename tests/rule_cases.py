"""A small workflow for every step and engine, and every resampler, for the rules to range over."""

import numpy as np
import pandas as pd
from saved_cases import MODELS
from sklearn.model_selection import KFold, TimeSeriesSplit
from step_cases import CASES, added, as_numbers, step_data
from support import merged_folds, quiet

from recipes_py import *

# `step_profile` makes rows to draw with, and none to fit on.
STEPS = [name for name in CASES if name != "step_profile"]
ENGINES = [name for name, (outcome, _) in MODELS.items() if outcome and name != "logged_outcome"]


def rows_for(name, size=60):
    """The columns that a step works on, beside a class `k`, a number `z` and an outcome `y`."""
    return step_data(size, kinds=(CASES[name][0],))


def step_flow(name, data, model=None, **options):
    """The step, then what any model needs. Ridge has one answer, whatever columns it gets."""
    steps = as_numbers(added(recipe("y ~ .", data=data, **options), name), name)
    steps = steps.step_rm(all_datetime_predictors(), starts_with("text_") & all_string())
    steps = steps.step_dummy(all_nominal_predictors())
    return workflow(steps, model or linear_reg(engine="glmnet", penalty=0.05, mixture=0))


def engine_flow(name, data, **options):
    outcome, spec = MODELS[name]
    outcome = "x_2" if spec.model == "poisson_reg" else outcome
    if spec.model in ("discrim_quad", "naive_Bayes"):
        # Neither is meant for dummies: a rare level's has no spread within a class.
        nominal = " + g_1" * (spec.model == "naive_Bayes")
        steps = recipe(f"{outcome} ~ x_0 + x_1 + z{nominal}", data=data, **options)
        return workflow(steps.step_normalize("x_0"), spec)
    steps = recipe(f"{outcome} ~ x_0 + x_1 + z + g_1", data=data, **options)
    return workflow(steps.step_dummy("g_1").step_normalize("x_0"), spec)


def flow_for(name, data, **options):
    return (step_flow if name in CASES else engine_flow)(name, data, **options)


def data_for(name, size=60):
    return rows_for(name, size) if name in CASES else step_data(size, kinds=("x", "g"))


def reach_of(name):
    data = rows_for(name)
    return step_flow(name, data).extract_preprocessor().steps[0].reach


def predicted(fit, data):
    """A fit's numbers for each row: its predictions, or its probabilities."""
    table = fit.augment(data).filter(like=".pred")
    return table.drop(columns=".pred_class", errors="ignore").to_numpy(dtype=float)


def saved_predictions(results):
    table = results.collect_predictions()
    return table.filter(like=".pred").drop(columns=".pred_class", errors="ignore").to_numpy(float)


def with_periods(data):
    return data.assign(day=pd.date_range("2024-01-01", periods=len(data), freq="3D"))


def by_position(data, size=12):
    return data.assign(block=np.arange(len(data)) // size)


RESAMPLERS = {
    "vfold_cv": lambda d: vfold_cv(d, v=3, seed=1),
    "repeats": lambda d: vfold_cv(d, v=2, repeats=2, strata="k", seed=1),
    "many folds": lambda d: vfold_cv(d, v=20, seed=1),
    "loo_cv": lambda d: loo_cv(d, seed=1),
    "mc_cv": lambda d: mc_cv(d, times=3, seed=1),
    "bootstraps": lambda d: bootstraps(d, times=3, apparent=True, seed=1),
    "group_vfold_cv": lambda d: group_vfold_cv(by_position(d), "block", seed=1),
    "rolling_origin": lambda d: rolling_origin(d, initial=30, assess=5, skip=4, lag=2),
    "one step ahead": lambda d: rolling_origin(d, initial=36),
    "sliding_window": lambda d: sliding_window(d, lookback=30, assess_start=2, assess_stop=4),
    "sliding_period": lambda d: sliding_period(with_periods(d), "day", "month", lookback=2),
    "validation_set": lambda d: initial_validation_split(d, seed=1).validation_set(),
    "initial_split": lambda d: manual_rset([initial_split(d, seed=1)], ["only"]),
    "KFold": lambda d: from_splitter(KFold(3), d),
    "TimeSeriesSplit": lambda d: from_splitter(TimeSeriesSplit(2), d),
}
IN_TIME = [
    "rolling_origin",
    "one step ahead",
    "sliding_window",
    "sliding_period",
    "TimeSeriesSplit",
]

SEARCHES = {
    "tune_grid": lambda flow, folds, grid, **more: flow.tune_grid(folds, grid=grid, **more),
    "tune_race_anova": lambda flow, folds, grid, **more: flow.tune_race_anova(
        folds, grid=grid, burn_in=2, **more
    ),
    "tune_bayes": lambda flow, folds, grid, **more: flow.tune_bayes(
        folds, initial=grid, iter=1, seed=1, **more
    ),
}


def both_ways(run, merged=None):
    """The planned results, which are the plain loop's, and took `merged` folds from moments.

    By default that is all the folds.
    """
    planned = same_or_refused(run)
    assert planned is not None, "Both ways raise, so nothing was compared."
    assert merged_folds(planned) == (len(planned.resamples) if merged is None else merged)
    return planned


def same_or_refused(run):
    """The planned results, which are the plain loop's scores; None if both raise one error."""
    found = []
    for reuse in (True, False):
        try:
            with quiet():
                found.append(run(save_pred=True, reuse=reuse))
        except InputError as error:
            found.append(str(error).partition(":")[0])
    planned, plain = found
    if isinstance(planned, str) or isinstance(plain, str):
        assert planned == plain
        return None
    np.testing.assert_allclose(*map(saved_predictions, found), rtol=1e-8, atol=1e-8)
    tables = [each.collect_metrics(summarize=False) for each in found]
    pd.testing.assert_frame_equal(*tables, rtol=1e-8, atol=1e-10)
    assert tables[0][".estimate"].notna().any()
    return planned
