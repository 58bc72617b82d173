"""Ties, constants and far-off folds, where rounding could part the plan from the plain loop."""

import numpy as np
import pandas as pd
import pytest
from rule_cases import both_ways
from support import counts, nearly_constant, quiet, simulated

from recipes_py import *

ALL = all_predictors()


def test_rounding_does_not_decide_whether_a_power_is_learned():
    data = simulated(60, 30, 4)
    # Every fold has the least values, so none is sent to its rows for going below them.
    data.iloc[::5, :30] = data.iloc[:, :30].min().to_numpy()
    steps = recipe("y ~ .", data).step_normalize(ALL).step_range(ALL).step_BoxCox(ALL)
    flow, folds = workflow(steps.step_pca(ALL), linear_reg()), vfold_cv(data, v=3, seed=1)
    both_ways(lambda **how: flow.fit_resamples(folds, **how))


def test_a_column_that_is_constant_in_a_fold_stays_so_beside_a_power():
    data = simulated(90, 3, 4)
    data["flat"] = np.where(data.index < 30, 0.1, 1000 + data["x0"])
    data = data.assign(flat=data["flat"].mask(data.index % 7 == 0))
    steps = recipe("y ~ .", data).step_impute_median("flat").step_YeoJohnson("x1")
    flow = workflow(steps.step_normalize(ALL).step_pca(ALL, num_comp=2), linear_reg())
    folds = rolling_origin(data, initial=30, assess=30, skip=29)
    both_ways(lambda **how: flow.fit_resamples(folds, **how))


def test_an_imputed_median_counts_as_the_value_that_it_is():
    data = nearly_constant()
    steps = recipe("y ~ .", data).step_normalize(ALL).step_impute_median(ALL).step_nzv(ALL)
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, v=3, seed=1)
    assert "rows were needed" not in both_ways(lambda **o: flow.fit_resamples(folds, **o)).explain()


@pytest.mark.parametrize("scaled", [[], ["x0"]])
@pytest.mark.parametrize("seed", [3, 4])
def test_an_imputed_mean_does_too(scaled, seed):
    random, values = np.random.default_rng(seed), [-3, 1, 2, *[0] * 37, *[np.nan] * 20]
    data = nearly_constant().assign(x0=np.hstack([random.permutation(values) for _ in range(5)]))
    steps = (
        recipe("y ~ x0 + z", data).step_scale(any_of(scaled)).step_impute_mean(ALL).step_nzv(ALL)
    )
    flow, folds = (
        workflow(steps, linear_reg()),
        rolling_origin(data, initial=60, assess=60, skip=59),
    )
    both_ways(lambda **how: flow.fit_resamples(folds, **how))
    assert list(steps.prep().bake()) == ["z", "y"]


@pytest.mark.parametrize("trim", [0, 0.2])
@pytest.mark.parametrize("weights", [None, frequency_weights("n")])
def test_imputing_leaves_a_constant_column_constant(trim, weights):
    data = simulated(120, 2, 1).assign(n=np.arange(120) % 3 + 1, flat=0.1)
    data.loc[::7, "flat"], data.loc[5, "flat"] = np.nan, 5
    steps = recipe("y ~ x0 + x1 + flat", data, case_weights=weights).step_center(ALL)
    steps = steps.step_impute_mean(ALL, trim=trim).step_zv(ALL).step_normalize(ALL)
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, v=4, seed=1)
    both_ways(lambda **how: flow.fit_resamples(folds, **how))
    assert "flat" not in steps.prep(data.drop(index=5)).bake()


@pytest.mark.parametrize("weights", [None, importance_weights("n")])
def test_an_imputed_column_can_be_constant_only_where_the_model_learns(weights):
    data = simulated(60, 2, 1).assign(n=1.0, flat=0.1)
    data.loc[::7, "flat"], data.loc[5, "flat"] = np.nan, 5
    data.loc[5, "n" if weights else "y"] = 0 if weights else np.nan
    steps = recipe("y ~ x0 + x1 + flat", data, case_weights=weights).step_impute_median(ALL)
    flow = workflow(steps.step_pls(ALL, num_comp=2), linear_reg())
    folds = vfold_cv(data, v=3, seed=1)
    results = both_ways(lambda **how: flow.fit_resamples(folds, **how))
    assert "In 3 folds, the fit used shared" in results.explain()


@pytest.mark.parametrize("gaps_first", [True, False])
@pytest.mark.parametrize("later", [1e3, 1e6])
def test_gaps_cost_no_digits_in_a_fold_that_is_far_from_the_other_rows(later, gaps_first):
    data = simulated(120, 3, 4)
    data["x0"] = np.where(data.index < 40, data["x0"] / 100, later + data["x0"])
    steps = recipe("y ~ .", data.assign(x0=data["x0"].mask(data.index % 7 == 0)))
    steps = (steps if gaps_first else steps.step_normalize(ALL)).step_impute_mean(ALL)
    flow = workflow(steps.step_normalize(ALL).step_pca(ALL, num_comp=2), linear_reg())
    folds = rolling_origin(data.assign(x0=steps.data["x0"]), initial=25, assess=10, skip=39)
    both_ways(lambda **how: flow.fit_resamples(folds, **how))


def test_a_contrast_that_is_constant_in_a_fold_is_known_to_be():
    levels = np.random.default_rng(1).choice(list("abc"), 148, p=[0.1, 0.6, 0.3])
    data = simulated(150, 2, 1).assign(g=pd.Categorical([*levels, *"de"]))
    steps = recipe("y ~ .", data).step_dummy("g", contrasts="contr.helmert").step_normalize(ALL)
    flow, folds = workflow(steps.step_pca(ALL, num_comp=3), linear_reg()), vfold_cv(data, seed=1)
    both_ways(lambda **how: flow.fit_resamples(folds, **how))


@pytest.mark.parametrize("weights", [None, importance_weights("n")])
def test_a_models_levels_are_those_of_the_rows_that_it_learns_from(weights):
    data = simulated(90, 1, 1).assign(g=[*"aa", *"bc" * 44], n=1.0)
    data.loc[0, "n" if weights else "y"] = 0 if weights else np.nan
    flow = workflow(recipe("y ~ x0 + g", data, case_weights=weights), linear_reg())
    folds = vfold_cv(data, v=5, seed=1)
    assert (
        "In 5 folds, the fit used"
        in both_ways(lambda **o: flow.fit_resamples(folds, **o)).explain()
    )


def test_a_gap_is_not_clipped_before_it_is_filled():
    data = simulated(120, 2, 4).assign(x0=lambda d: (d["x0"] + d.index).mask(d.index % 4 == 0))
    steps = recipe("y ~ .", data).step_range(ALL).step_impute_median(ALL)
    flow, folds = (
        workflow(steps, linear_reg()),
        rolling_origin(data, initial=30, assess=20, skip=29),
    )
    assert "rows were needed" not in both_ways(lambda **o: flow.fit_resamples(folds, **o)).explain()


def test_a_fold_can_be_left_with_only_rows_that_count_for_nothing():
    data = simulated(40, 2, 1).assign(n=[0, 1] * 20)
    data.loc[1:19:2, "x0"] = np.nan
    steps = recipe("y ~ .", data, case_weights=frequency_weights("n")).step_naomit(ALL)
    flow, folds = workflow(steps.step_center(ALL), linear_reg()), rolling_origin(data, initial=20)
    with quiet(), pytest.raises(InputError, match="step_naomit: no rows are left"):
        flow.fit_resamples(folds)


@pytest.mark.parametrize(
    ("falling", "ratio", "noise"),
    [(30, 0.75, 0.01), (8, 0.75, 0.01), (30, 0.62, 1e-8)],
    ids=["to the end", "into noise", "steeply all the way"],
)
def test_small_components_of_wide_rows_beside_one_that_dwarfs_them(falling, ratio, noise):
    random = np.random.default_rng(1)
    scores = random.normal(size=(150, falling)) * np.append(100, ratio ** np.arange(falling - 1))
    x = scores @ random.normal(size=(falling, 300)) + noise * random.normal(size=(150, 300))
    data = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=scores[:, 1:].sum(axis=1) + random.normal(size=150))
    )
    flow = workflow(recipe("y ~ .", data).step_pca(ALL, num_comp=tune()), linear_reg())
    folds = vfold_cv(data, v=3, seed=1)
    both_ways(lambda **how: flow.tune_grid(folds, grid=counts(2, 7, 24), **how))
