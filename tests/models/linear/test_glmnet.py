import numpy as np
import pandas as pd
import pytest
from support import quiet, reference, simulated

from recipes_py import *


def glmnet(penalty, mixture=None, **options):
    return linear_reg(penalty=penalty, mixture=mixture).set_engine("glmnet", **options)


def spectra():
    return load_dataset("meats").drop(columns=["water", "protein"]).rename(columns={"fat": "y"})


@pytest.mark.parametrize("number", range(5))
def test_matches_r(number, hitters):
    case = reference("analysis")["glmnet"][number]
    formula, data = ("y ~ .", spectra()[:30]) if number == 4 else ("Salary ~ .", hitters)
    fit = glmnet(1, case["mixture"][0], standardize=number != 3).fit(formula, data)
    for penalty, expected in zip(case["penalty"], case["coef"], strict=True):
        # glmnet's descent, even at this threshold, is good to about six figures.
        np.testing.assert_allclose(
            fit.tidy(penalty=penalty)["estimate"], expected, rtol=1e-5, atol=1e-7
        )


@pytest.mark.parametrize("mixture", [0, 0.02, 0.5, 1])
@pytest.mark.parametrize("penalty", [1e-8, 1e-4, 0.1])
@pytest.mark.parametrize("rows", [40, 215])
def test_the_conditions_for_a_minimum_hold_on_spectra(mixture, penalty, rows):
    data = spectra()[:rows]
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    estimates = glmnet(penalty, mixture).fit("y ~ .", data).tidy()["estimate"].to_numpy()
    slopes, scaled = estimates[1:] * x.std(axis=0), (x - x.mean(axis=0)) / x.std(axis=0)
    pull = (y - y.mean() - scaled @ slopes) @ scaled / rows - penalty * (
        1 - mixture
    ) * slopes / y.std()
    slack = 1e-6 * penalty + 1e-14 * np.abs(slopes).sum()
    used = slopes != 0
    np.testing.assert_allclose(
        pull[used], penalty * mixture * np.sign(slopes[used]), rtol=0, atol=slack
    )
    assert (np.abs(pull[~used]) <= penalty * mixture + slack).all()
    assert estimates[0] == pytest.approx(y.mean() - x.mean(axis=0) @ estimates[1:])


def test_a_small_penalty_is_solved_and_zero_is_least_squares(hitters):
    expected = lm("Salary ~ .", hitters).predict()
    for mixture in (0, 1):
        fit = glmnet(50, mixture).fit("Salary ~ .", hitters)
        pd.testing.assert_frame_equal(fit.predict(hitters, penalty=0), expected, rtol=1e-10)
        pd.testing.assert_frame_equal(fit.predict(hitters, penalty=1e-9), expected, rtol=1e-6)


def test_the_first_of_twin_columns_takes_the_lassos_slope():
    data = simulated().assign(twin=lambda d: -3 * d["x0"], flat=1)
    estimates = glmnet(0.05).fit("y ~ .", data).tidy()["estimate"]
    np.testing.assert_allclose(
        estimates, [*glmnet(0.05).fit("y ~ .", simulated()).tidy()["estimate"], 0, 0]
    )


@pytest.mark.parametrize(
    "data",
    [
        simulated(),
        simulated(20, 40),
        spectra(),
        load_dataset("ames")[:300].filter(regex="Bsmt|Price").rename(columns={"Sale_Price": "y"}),
    ],
)
def test_planned_equals_plain(data):
    wf = workflow(recipe("y ~ .", data=data).step_dummy(all_nominal()), glmnet(tune(), tune()))
    grid = pd.DataFrame({"penalty": [0, 1e-3, 0.1, 5] * 3, "mixture": np.repeat([0, 0.4, 1], 4)})
    with quiet():
        planned, plain = (
            wf.tune_grid(vfold_cv(data, 3, seed=1), grid=grid, metrics=rmse, reuse=r)
            for r in (True, False)
        )
    assert "fitted once per fold, as a path" in planned.explain()
    pd.testing.assert_frame_equal(planned.collect_metrics(), plain.collect_metrics(), rtol=1e-8)


def test_larger_penalties_are_simpler(hitters):
    grid = grid_regular(penalty((-1, 2)), levels=4)
    assert grid["penalty"].tolist() == pytest.approx([0.1, 1, 10, 100])
    results = workflow("Salary ~ .", glmnet(tune())).tune_grid(vfold_cv(hitters, seed=1), grid=grid)
    assert results.select_by_one_std_err() == results.select_by_one_std_err(desc("penalty"))
    assert results.select_by_one_std_err()["penalty"] > results.select_best()["penalty"]
    with pytest.warns(RecipesWarning, match="backwards"):
        results.select_by_one_std_err("penalty")
    assert results.autoplot().axes[0].get_xscale() == "log"


def test_the_path_plot_passes_through_the_fits(hitters):
    fit = glmnet(10).fit("Salary ~ Hits + CRBI", hitters)
    axes = fit.autoplot().axes[0]
    penalty, estimate = axes.lines[0].get_xydata()[30]
    assert fit.tidy(penalty=penalty)["estimate"][1] == pytest.approx(estimate)
    assert [text.get_text() for text in axes.texts] == ["Hits", "CRBI"]


@pytest.mark.parametrize(("rows", "ratio"), [(7, 1e-2), (8, 1e-4), (9, 1e-4)])
def test_a_path_spans_glmnets_range(rows, ratio):
    # R's default: lambda.min.ratio = ifelse(nobs < nvars, 0.01, 1e-04).
    fit = glmnet(0).fit("y ~ .", simulated(rows, 8))
    penalties = fit.extract_fit_engine().coefficient_path()["penalty"]
    assert penalties.min() / penalties.max() == pytest.approx(ratio)


def test_a_penalty_is_required_and_only_glmnet_takes_one(hitters):
    with pytest.raises(ArgumentError, match="needs `penalty`"):
        workflow().add_model(linear_reg().set_engine("glmnet"))
    with pytest.raises(ArgumentError, match="does not use 'penalty'"):
        linear_reg().fit("Salary ~ Hits", hitters).predict(hitters, penalty=1)
