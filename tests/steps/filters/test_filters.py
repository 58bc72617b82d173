import numpy as np
import pandas as pd
import pytest
from support import quiet, reference, simulated

from recipes_py import *
from recipes_py.numerics.statistics import correlation
from recipes_py.testing import assert_valid_step

NAN = np.nan


def removed(data, step, **arguments):
    data = pd.DataFrame(data)
    prepped = getattr(recipe("~ .", data=data), step)(everything(), **arguments).prep()
    gone = prepped.tidy(1)["terms"].tolist()
    assert list(prepped.bake()) == [name for name in data if name not in gone]
    return gone


def ames():
    return load_dataset("ames")


def numeric(name):
    return load_dataset(name).select_dtypes("number")


def edges():
    return {
        "at_ratio": [0] * 95 + [1] * 5,
        "over_ratio": [0] * 96 + [1] * 4,
        "at_share": [0] * 91 + [*range(1, 10)],
        "over_share": [0] * 90 + [*range(1, 11)],
        "half_missing": [0] * 41 + [*range(1, 10)] + [NAN] * 50,
        "mostly_missing": [NAN] * 96 + [1, 1, 2, 2],
        "tenth_missing": [*range(90)] + [NAN] * 10,
        "empty": NAN,
        "text": ["a"] * 98 + ["b"] * 2,
    }


def combined():
    data = numeric("hitters").drop(columns="Salary")
    row = np.arange(1, len(data) + 1)
    return data.assign(
        zero=0,
        outs=data["AtBat"] - data["Hits"],
        shifted=data["Hits"] + 1,
        one=1,
        tiny=1e-9 * data["Runs"],
        near=data["Runs"] + data["RBI"] + 1e-9 * row,
        not_so_near=data["Runs"] - data["RBI"] + 1e-3 * row,
    )


def grouped():
    return {
        "g": ["a", "a", "b", "b", None, None],
        "h": [1, 1, 1, 2, 2, 2],
        "varies": range(6),
        "flat_outside": [1, 2, 3, 4, 5, 5],
        "flat_in_a": [1, 1, 2, 3, 4, 5],
        "gap_in_b": [1, 2, 3, NAN, 4, 5],
        "text": list("xyxxyx"),
    }


CASES = {
    "nzv": lambda: removed(ames(), "step_nzv"),
    "nzv_cuts": lambda: removed(ames(), "step_nzv", freq_cut=5, unique_cut=0.5),
    "nzv_edges": lambda: removed(edges(), "step_nzv"),
    "missing": lambda: removed(edges(), "step_filter_missing"),
    "missing_none": lambda: removed(edges(), "step_filter_missing", threshold=0),
    "missing_half": lambda: removed(edges(), "step_filter_missing", threshold=0.5),
    "corr_default": lambda: removed(numeric("hitters"), "step_corr"),
    "corr_ames": lambda: removed(numeric("ames"), "step_corr", threshold=0.3),
    "corr_spectra": lambda: removed(numeric("meats"), "step_corr", threshold=0.999),
    "corr_kendall": lambda: removed(
        ames().filter(regex="Area$"), "step_corr", threshold=0.2, method="kendall"
    ),
    "lincomb": lambda: removed(combined(), "step_lincomb"),
    "lincomb_wide": lambda: removed(combined().head(8), "step_lincomb"),
    "lincomb_ames": lambda: removed(
        numeric("ames").assign(floors=lambda d: d["First_Flr_SF"] + d["Second_Flr_SF"]),
        "step_lincomb",
    ),
    "zv_group": lambda: removed(grouped(), "step_zv", group="g"),
    "zv_groups": lambda: removed(
        ames().iloc[:, :40].assign(side=lambda d: np.arange(1, len(d) + 1) % 2),
        "step_zv",
        group=["side", "Street"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_filter_removes_what_r_removes(name):
    assert CASES[name]() == reference("filters")[name] != []


@pytest.mark.parametrize("case", reference("filters")["corr"])
def test_corr_matches_r_with_gaps_in_several_blocks(case, monkeypatch):
    monkeypatch.setattr(correlation, "BLOCK", 7)
    method, threshold, use = case.split()
    data = numeric("hitters")
    row = np.arange(1, len(data) + 1)
    data = data.assign(
        Hits=data["Hits"].mask(row % 3 == 0),
        CRuns=data["CRuns"].mask(row % 5 == 0),
        flat=1,
        twin=data["Walks"],
    )
    with pytest.warns(RecipesWarning, match="have no correlations.*'flat'"):
        gone = removed(data, "step_corr", method=method, threshold=float(threshold), use=use)
    assert gone == reference("filters")["corr"][case]


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_pairwise_correlations_survive_an_outlier_that_the_partner_lacks(method):
    data = simulated(40, 4).mask(np.random.default_rng(1).random((40, 5)) < 0.2)
    data.loc[:24, "x0"], data.loc[:24, "x1"] = 1e5, NAN
    actual = correlation.correlator(data.to_numpy(), method)(slice(None), slice(None))
    np.testing.assert_allclose(actual, data.corr(method), atol=1e-9)


def test_corr_on_wide_data_removes_the_first_of_each_twin():
    half = np.random.default_rng(0).normal(size=(60, 1000))
    assert removed(np.hstack([half, 3 - 2 * half]), "step_corr") == list(range(1000))
    assert removed(np.hstack([half, half]), "step_corr", threshold=1) == []


def test_corr_says_when_it_has_nothing_to_go_on():
    apart = {"a": [1, 2, NAN, NAN], "b": [NAN, NAN, 1, 2]}
    with pytest.warns(RecipesWarning, match="1 pair of columns without a correlation"):
        assert removed(apart, "step_corr") == []
    with pytest.warns(RecipesWarning, match="'a', 'b'"):
        assert removed(apart, "step_corr", use="na.or.complete") == []
    with pytest.raises(InputError, match="no training row has all"):
        removed(apart, "step_corr", use="complete.obs")
    with pytest.raises(InputError, match="cannot take missing values"):
        removed(apart, "step_corr", use="all.obs")


def test_lincomb_needs_one_pass_and_removes_zeros():
    assert removed({"a": [1, 2, 4], "b": [2, 4, 8]}, "step_lincomb", max_steps=1) == ["b"]
    assert removed({"a": [0, 0], "b": [0, 0]}, "step_lincomb") == ["a", "b"]
    with pytest.raises(InputError, match="cannot take missing values"):
        removed({"a": [1, NAN]}, "step_lincomb")


def test_zv_ignores_a_level_without_rows_and_warns_of_a_lone_row():
    data = {"g": pd.Categorical(list("aabb"), list("abc")), "x": [1, 2, 3, 4]}
    assert removed(data, "step_zv", group="g") == []
    with pytest.warns(RecipesWarning, match="1 group of 'g' with a single row"):
        assert removed(pd.DataFrame(data).head(3), "step_zv", group="g") == ["x"]


STEPS = {
    "nzv": lambda r: r.step_nzv(all_predictors(), freq_cut=1.1),
    "corr": lambda r: r.step_corr(all_numeric_predictors(), threshold=0.6),
    "lincomb": lambda r: r.step_lincomb(all_numeric_predictors()),
    "filter_missing": lambda r: r.step_filter_missing(all_predictors()),
    "zv": lambda r: r.step_zv(all_predictors(), group="species"),
}


@pytest.mark.parametrize("name", STEPS)
def test_step_conforms(name, penguins):
    data = penguins.assign(twice=2 * penguins["body_mass_g"], note=["x"] + [None] * 332)
    assert_valid_step(STEPS[name](recipe(data)).steps[0], data)


def test_only_an_ungrouped_zv_is_prepped_from_a_summary(monkeypatch):
    from recipes_py.steps.filters.unsupervised import StepZv

    data = simulated(80, 3).assign(g=np.arange(80) % 2)
    data["x0"] *= data["g"]
    folds = vfold_cv(data, v=3, seed=1)
    start = recipe("y ~ .", data=data)

    def scores(steps):
        with quiet():
            return workflow(steps, linear_reg()).fit_resamples(folds).collect_metrics()["mean"]

    without = scores(start.step_rm("x0"))
    np.testing.assert_allclose(scores(start.step_zv(all_predictors(), group="g")), without)
    monkeypatch.setattr(StepZv, "prep", lambda *_: pytest.fail("prepped on the rows"))
    np.testing.assert_allclose(scores(start.step_zv(all_predictors())), scores(start))
