import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, pcr_workflow, quiet, reference

from recipes_py import *

R = reference("tuning")
EVERY = metric_set(rmse, mae, rsq, rsq_trad)


@pytest.mark.parametrize("reuse", [True, False])
def test_the_main_job(hitters, reuse):
    set_seed(253)
    results = pcr_workflow("Salary ~ .", hitters).tune_grid(
        grid=grid_regular(num_comp(range=(1, 19)), levels=19),
        resamples=vfold_cv(hitters, v=10),
        metrics=metric_set(mae),
        reuse=reuse,
    )
    table = results.collect_metrics().set_index("num_comp").loc[[1, 6, 19], ["mean", "std_err"]]
    expected = [[236.5880314, 15.16801835], [234.1262308, 15.41450397], [240.0632129, 13.44519055]]
    np.testing.assert_allclose(table, expected, rtol=1e-9)
    assert results.select_best()["num_comp"] == 6
    assert results.select_by_one_std_err("num_comp", metric="mae") == {
        "num_comp": 1,
        ".config": "pre01_mod0_post0",
    }


def meats(rows=None):
    return load_dataset("meats").drop(columns=["water", "protein"])[:rows]


CASES = {
    "strata": (
        lambda: load_dataset("hitters").dropna(),
        "Salary",
        {"seed": 1, "v": 5, "strata": "Salary"},
    ),
    "repeats": (
        lambda: load_dataset("penguins").dropna(),
        "body_mass_g",
        {"seed": 2, "v": 4, "repeats": 3, "strata": "species"},
    ),
    "spectra": (meats, "fat", {"seed": 3}),
    "wide": (lambda: meats(45), "fat", {"seed": 4, "v": 5}),
    "threshold": (lambda: load_dataset("hitters").dropna(), "Salary", {"seed": 5}),
    "missing_outcomes": (lambda: load_dataset("hitters"), "Salary", {"seed": 6, "v": 6}),
}


@pytest.mark.parametrize("name", CASES)
def test_tuning_matches_r(name):
    load, outcome, folding = CASES[name]
    data, expected = load(), R[name]
    parameter = next(iter(expected["metrics"]))
    grid = pd.DataFrame({parameter: expected["metrics"][parameter][::4]})
    with quiet():
        wf = pcr_workflow(f"{outcome} ~ .", data, **{parameter: tune()})
        results = wf.tune_grid(vfold_cv(data, **folding), grid=grid, metrics=EVERY)
    assert "used shared sums" in results.explain()
    assert_matches_r(results.collect_metrics(), expected["metrics"])
    with quiet():
        choices = {
            "best": results.select_best("rsq"),
            "one_se": results.select_by_one_std_err(parameter, metric="rmse"),
            "pct_loss": results.select_by_pct_loss(parameter, metric="mae", limit=5),
            "pct_loss_rsq": results.select_by_pct_loss(parameter, metric="rsq", limit=10),
        }
    for rule, choice in choices.items():
        # R takes 0 components, which is every predictor, for the simplest.
        if expected[rule][parameter] != [0] or rule == "best":
            assert_matches_r(pd.DataFrame([choice]), expected[rule])


def from_one(predictions):
    return predictions.assign(**{".row": predictions[".row"] + 1})


def test_last_fit_matches_r(penguins):
    split = initial_split(penguins, strata="species", seed=8)
    final = pcr_workflow("body_mass_g ~ .", penguins, num_comp=4).last_fit(split, metrics=EVERY)
    assert_matches_r(final.collect_metrics(), R["last_fit"]["metrics"])
    assert_matches_r(from_one(final.collect_predictions()), R["last_fit"]["predictions"])
    predictions = final.extract_workflow().predict(split.testing())[".pred"]
    np.testing.assert_allclose(predictions, R["last_fit"]["predictions"][".pred"])


def test_fit_resamples_matches_r(penguins):
    wf = workflow(recipe("body_mass_g ~ .", data=penguins).step_dummy(all_nominal()), linear_reg())
    results = wf.fit_resamples(vfold_cv(penguins, v=3, repeats=2, seed=9), save_pred=True)
    assert_matches_r(results.collect_metrics(summarize=False), R["resampled"]["folds"])
    assert_matches_r(from_one(results.collect_predictions()), R["resampled"]["predictions"])
    averaged = pd.DataFrame(R["resampled"]["predictions"]).groupby(".row")[".pred"].mean()
    np.testing.assert_allclose(results.collect_predictions(summarize=True)[".pred"], averaged)


def test_grid_regular_matches_r():
    assert_matches_r(grid_regular(num_comp((1, 19)), threshold((0.5, 1)), levels=(5, 3)), R["grid"])
