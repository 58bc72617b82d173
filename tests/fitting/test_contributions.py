"""Contributions are the Shapley values that enumerating every set of columns gives."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from rule_cases import ENGINES, STEPS, data_for, flow_for
from support import quiet
from xgboost import XGBClassifier

from recipes_py import *
from recipes_py.fitting.explain import contributions as driver
from recipes_py.fitting.explain import sampling

NUMBERS, LEVELS = all_numeric_predictors(), all_nominal_predictors()
COLUMNS = ["a", "b", "c", "town"]


def simulated(size=200):
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(size, 3)), columns=list("abc"))
    data["town"] = random.choice(["east", "north", "south", "west"], size)
    y = data["a"] * (1 + data["b"]) + data["c"] ** 2 + data["town"].isin(["east", "south"])
    data["y"] = 5 + y + random.normal(size=size) / 3
    data["z"] = data["b"] + random.normal(size=size)
    data["k"] = np.where(y + random.logistic(size=size) > 1.5, "bad", "good")
    data["three"] = pd.qcut(y + random.logistic(size=size), 3, labels=["p", "q", "r"])
    return data.assign(b=data["b"].mask(data.index % 9 == 1))


DATA = simulated()
NEW, BACKGROUND = DATA[:4], DATA[10:30]


def on_scale(fit, rows, type):
    if type == "numeric":
        return fit.predict(rows).to_numpy()
    chances = fit.predict(rows, "prob").to_numpy()
    if type == "prob":
        return chances[:, :1] if chances.shape[1] == 2 else chances
    logs = np.log(chances)
    return logs[:, :1] - logs[:, 1:] if logs.shape[1] == 2 else logs - logs.mean(1, keepdims=True)


def enumerated(fit, type):
    """The base and the values by their definition, with a row for each row and output."""
    worth, count = {}, len(COLUMNS)
    ours, theirs = NEW.loc[NEW.index.repeat(len(BACKGROUND))], pd.concat([BACKGROUND] * len(NEW))
    for size in range(count + 1):
        for chosen in combinations(COLUMNS, size):
            mixed = theirs.assign(**{name: ours[name].to_numpy() for name in chosen})
            values = on_scale(fit, mixed, type).reshape(len(NEW), len(BACKGROUND), -1)
            worth[frozenset(chosen)] = values.mean(axis=1).ravel()
    values = [
        sum(
            (worth[others | {name}] - worth[others]) / (count * comb(count - 1, len(others)))
            for others in worth
            if name not in others
        )
        for name in COLUMNS
    ]
    return np.column_stack([worth[frozenset()], *values])


def start(outcome):
    return recipe(f"{outcome} ~ a + b + c + town", DATA)


def filled(outcome):
    return start(outcome).step_impute_median("b")


def coded(outcome):
    return filled(outcome).step_dummy(LEVELS).step_normalize(NUMBERS)


def booster(mode, engine, **arguments):
    return boost_tree(mode, engine, trees=8, min_n=3).set_args(seed=1, **arguments)


SPLINES = filled("y").step_normalize("a", "c", "y").step_ns("a", "c", deg_free=3).step_dummy(LEVELS)
CASES = {
    "pcr": ("additive", SPLINES.step_pca(NUMBERS, num_comp=5), linear_reg()),
    "pls": ("additive", coded("y").step_pls(NUMBERS, num_comp=2).step_scale(NUMBERS), linear_reg()),
    "levels_after_pca": ("additive", filled("y").step_pca("a", "b", "c", num_comp=2), linear_reg()),
    "sparse": (
        "additive",
        filled("y").step_dummy(LEVELS, sparse="yes"),
        linear_reg(engine="glmnet", penalty=0.01),
    ),
    "outcomes": ("additive", coded("y + z"), pls("regression")),
    "logistic": (
        "additive",
        start("k").step_indicate_na("b").step_impute_mean("b"),
        logistic_reg(),
    ),
    "multinomial": ("additive", coded("three"), multinom_reg(engine="glmnet", penalty=0.01)),
    "discriminant": ("additive", filled("three"), discrim_linear()),
    "xgboost": ("tree", start("y"), booster("regression", "xgboost")),
    "xgboost_dummies": ("tree", coded("k"), booster("classification", "xgboost")),
    "xgboost_sparse": (
        "tree",
        start("y").step_dummy(LEVELS, sparse="yes"),
        booster("regression", "xgboost"),
    ),
    "lightgbm": (
        "tree",
        start("three"),
        booster("classification", "lightgbm", min_data_per_group=5),
    ),
    "boosting": ("tree", start("k"), booster("classification", "sklearn")),
    "their_xgboost": ("tree", coded("k"), sklearn_model(XGBClassifier(n_estimators=5))),
    "their_lightgbm": ("tree", start("y"), sklearn_model(LGBMRegressor(n_estimators=5))),
    "forest": ("tree", start("y + z"), rand_forest("regression", trees=4).set_args(seed=1)),
    "forest_prob": (
        "tree",
        start("three"),
        rand_forest("classification", trees=4).set_args(seed=1),
    ),
    "logged": ("sampled", coded("y").step_log("y"), linear_reg()),
    "interaction": ("sampled", coded("y").step_interact("~ a:b"), linear_reg()),
    "square_of_pca": ("sampled", coded("y").step_pca(NUMBERS).step_poly("PC1"), linear_reg()),
    "trees_of_pca": ("sampled", coded("y").step_pca(NUMBERS), booster("regression", "xgboost")),
    "from_others": ("sampled", start("y").step_impute_linear("b"), linear_reg()),
    "probit": ("sampled", filled("k"), logistic_reg().set_engine("glm", link="probit")),
    "logistic_prob": ("sampled", filled("k"), logistic_reg()),
    "svm": ("sampled", filled("k"), svm_rbf("classification").set_args(seed=1)),
}


@pytest.mark.parametrize("name", CASES)
def test_against_enumeration(name, monkeypatch):
    way, steps, model = CASES[name]
    fit = workflow(steps, model).fit(DATA)
    type = (
        "prob" if name.endswith("prob") else "numeric" if model.mode != "classification" else None
    )
    if way != "sampled":
        monkeypatch.setattr(driver, "sampled_values", None)
    if way == "additive":
        monkeypatch.setattr(driver, "tree_values", None)
    found = fit.contributions(NEW, BACKGROUND, type=type)
    assert list(found)[-5:] == [".base", *COLUMNS]
    # XGBoost works in single precision.
    tolerance = 1e-5 if "xgboost" in name else 1e-9
    np.testing.assert_allclose(found.iloc[:, -5:], enumerated(fit, type), atol=tolerance)


def test_many_rows_of_trees_are_each_as_alone():
    fit = workflow(start("y"), booster("regression", "xgboost")).fit(DATA)
    pd.testing.assert_frame_equal(fit.contributions(DATA)[:3], fit.contributions(DATA[:3]))


def test_sampling_adds_up_and_comes_near(monkeypatch):
    fit = workflow(filled("y"), svm_rbf("regression", rbf_sigma=0.3)).fit(DATA)
    monkeypatch.setattr(sampling, "ENUMERATED", 0)
    found, exact = fit.contributions(NEW, BACKGROUND, nsim=400), enumerated(fit, "numeric")
    np.testing.assert_allclose(found.sum(axis=1), fit.predict(NEW)[".pred"])
    assert 0 < np.abs(found - exact).max(axis=None) < 0.03
    seeds = [fit.contributions(NEW, BACKGROUND, seed=each) for each in (1, 1, 2)]
    assert seeds[0].equals(seeds[1])
    assert not seeds[0].equals(seeds[2])


@pytest.mark.parametrize("name", [*STEPS, *ENGINES])
def test_every_step_and_engine_adds_up(name):
    data = data_for(name, 60)
    with quiet():
        fit = flow_for(name, data).fit(data, seed=1)
        type = "prob" if fit.extract_spec_parsnip().mode == "classification" else "numeric"
        found = fit.contributions(data[:8], data[:12], type=type, nsim=2)
        expected = on_scale(fit, data[:8], type).ravel()
    assert np.isfinite(expected).any()
    sums = found.select_dtypes("number").sum(axis=1, skipna=False)
    np.testing.assert_allclose(sums, expected, rtol=1e-6, atol=1e-7)


def test_the_background(tmp_path):
    counted = DATA.assign(n=np.arange(len(DATA)) % 3)
    steps = recipe("k ~ a + c + town", counted, case_weights=frequency_weights("n"))
    fit = workflow(steps, logistic_reg()).fit(counted)
    expected = fit.contributions(NEW, DATA.loc[DATA.index.repeat(counted["n"])])
    pd.testing.assert_frame_equal(fit.contributions(NEW), expected)
    np.testing.assert_allclose(fit.contributions(NEW, event_level="second"), -expected)
    fit.save(tmp_path / "fit.zip")
    pd.testing.assert_frame_equal(load(tmp_path / "fit.zip").contributions(NEW, counted), expected)
    with pytest.raises(ArgumentError, match="holds no training rows"):
        load(tmp_path / "fit.zip").contributions(NEW)


def test_a_row_without_a_prediction_has_no_contributions():
    with quiet():
        fit = workflow(start("y"), linear_reg()).fit(DATA)
    with pytest.warns(MissingResultWarning, match="'b'"):
        found = fit.contributions(NEW.set_axis([7, 7, 3, 3]))
    assert found.index.tolist() == [7, 7, 3, 3]
    assert found.isna().all(axis=1).tolist() == [False, True, False, False]


def test_plots():
    found = workflow(filled("k"), logistic_reg()).fit(DATA).contributions(DATA)
    (axes,) = found.autoplot(0, top=2).axes
    largest = found.iloc[0, 1:].abs().idxmax()
    assert axes.get_yticklabels()[0].get_text().startswith(f"{largest} = ")
    assert sum(bar.get_width() for bar in axes.patches) == pytest.approx(found.iloc[0, 1:].sum())
    assert axes.get_xlabel() == "Contribution to the log-odds of bad"
    assert len(found.autoplot().axes[0].collections) == 4


MEATS = load_dataset("meats").drop(columns=["water", "protein"])


@pytest.mark.parametrize("type", ["q", "t2"])
def test_the_pls_model_has_the_steps_distances(type):
    model = workflow("fat ~ .", pls("regression", num_comp=4)).fit(MEATS[:150])
    steps = recipe("fat ~ .", MEATS).step_pls(all_predictors(), num_comp=4)
    step, new = workflow(steps, linear_reg()).fit(MEATS[:150]), MEATS[150:]
    pd.testing.assert_frame_equal(model.applicability(new), step.applicability(new), rtol=1e-6)
    pd.testing.assert_frame_equal(model.vi(method="vip"), step.vi(method="vip"), rtol=1e-6)
    shares = model.distance_contributions(new, type)
    np.testing.assert_allclose(shares.sum(axis=1), step.applicability(new)[f".{type}"], rtol=1e-6)
    assert shares.autoplot().axes[0].lines[0].get_xdata().tolist() == list(range(1, 101))
    assert len(model.vip(method="vip", geom="line").axes[0].lines[-1].get_xdata()) == 100


def test_a_changed_table_is_not_drawn_wrongly():
    found = workflow(filled("y"), linear_reg()).fit(DATA).contributions(DATA[:9])
    moved = found.assign(note="x")[::-1]
    labels = [
        [each.get_text() for each in table.autoplot(0).axes[0].get_yticklabels()]
        for table in (moved, moved.reset_index(drop=True))
    ]
    assert f"town = {DATA['town'][8]}" in labels[0]
    assert sorted(labels[1]) == COLUMNS
    for table in (found[["a", "b"]], found[:0]):
        with pytest.raises(InputError):
            table.autoplot()
