"""Trees, forests and boosting: their arguments, and the data that they take."""

from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from model_cases import (
    NUMBERS,
    X,
    crossed,
    engine_fit,
    fitted,
    predictions,
)
from sklearn.ensemble import RandomForestRegressor
from support import quiet, reference

from recipes_py import *

R = reference("trees")
exact_boosting = partial(boost_tree, engine="sklearn")
MODELS = [decision_tree(min_n=4), rand_forest(trees=15, min_n=2), exact_boosting(trees=30)]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.model)


@pytest.fixture(autouse=True)
def _seed():
    set_seed(1)


def test_a_path_of_trees_grows_one_forest_for_each_fold(monkeypatch):
    sizes, fit = [], RandomForestRegressor.fit
    monkeypatch.setattr(
        RandomForestRegressor,
        "fit",
        lambda self, *rows: sizes.append(self.n_estimators) or fit(self, *rows),
    )
    flow = workflow(recipe("y ~ .", data=NUMBERS), rand_forest("regression", trees=tune()))
    flow.tune_grid(vfold_cv(NUMBERS, v=2), grid=crossed(trees=[2, 9, 5]))
    assert sizes == [9, 9]


@pytest.mark.parametrize("model", [rand_forest, exact_boosting, boost_tree])
def test_too_large_an_mtry_is_cut_down(model):
    with pytest.warns(RecipesWarning, match="`mtry` is 9, too many for 4 predictors, so 4 is used"):
        cut = predictions(model(mtry=9, trees=3).set_args(seed=1))
    np.testing.assert_array_equal(cut, predictions(model(mtry=4, trees=3).set_args(seed=1)))


def test_boosting_arguments_mean_what_they_do_in_xgboost():
    # The one useful split takes 20 * 2 ** 2 = 80 from the sum of squares.
    data = pd.DataFrame({"x": range(20), "y": [0.0] * 10 + [4.0] * 10})

    def first(frame, **arguments):
        return predictions(exact_boosting(trees=1, **arguments), frame)[0, 0]

    assert first(data, loss_reduction=79, min_n=10) == pytest.approx(2 - 0.3 * 2)
    assert first(data, loss_reduction=81) == first(data, min_n=11) == pytest.approx(2)
    # Each half has a gradient of 5 and a curvature of 2.5: a step of 2, and a gain of 2 * 10.
    classes = data.assign(y=["a"] * 10 + ["b"] * 10)
    assert first(classes, loss_reduction=19, min_n=2) == pytest.approx(1 / (1 + np.exp(-0.3 * 2)))
    assert first(classes, loss_reduction=21) == first(classes, min_n=3) == pytest.approx(0.5)
    # Among three classes the curvature is 4 / 9, and the gradients are 2 / 3 and -1 / 3.
    three = pd.DataFrame({"x": range(30), "y": np.repeat(["a", "b", "c"], 10)})
    assert first(three) == pytest.approx(1 / (1 + 2 * np.exp(-0.3 * 9 / 4)))


def test_boosting_stops_and_keeps_the_best_trees():
    model = exact_boosting(trees=200, stop_iter=3).set_args(validation=0.3, seed=1)
    fit = engine_fit(model)
    kept = len(fit.engine_object().estimators_)
    assert kept < 40
    np.testing.assert_array_equal(fit.predict(X), predictions(model.set_args(trees=kept))[:, 0])
    assert not np.allclose(fit.predict(X), predictions(model.set_args(trees=kept - 1))[:, 0])
    assert len(engine_fit(exact_boosting(trees=12, stop_iter=3)).engine_object().estimators_) == 12


def test_a_trees_importance_is_the_error_that_it_removes():
    fit = engine_fit(decision_tree(cost_complexity=0.05))
    y = NUMBERS["y"].to_numpy()
    removed = ((y - y.mean()) ** 2).sum() - ((y - fit.predict(X)) ** 2).sum()
    assert fit.importance().sum() == pytest.approx(removed)


@every_model
@pytest.mark.parametrize(
    ("x", "cut"),
    [
        (np.logspace(-14, 0, 200), 57),
        (np.append(0, 1e15 + np.arange(199)), 90),
        (np.logspace(0, 300, 200), 150),
    ],
    ids=["tiny", "close", "huge"],
)
def test_no_predictor_is_rounded(model, x, cut):
    data = pd.DataFrame({"x": x, "y": np.where(np.arange(200) < cut, "a", "b")})
    shares = predictions(model, pd.concat([data] * 4))[:200, 0]
    np.testing.assert_array_equal(shares > 0.5, data["y"] == "a")


@every_model
def test_splits_are_at_the_midpoints_of_their_own_rows(model):
    # The other group's values lie between those of the first.
    data = pd.DataFrame({"g": [0, 0, 1, 1, 1], "x": [0, 100, 1, 2, 3], "y": [0.0, 10, 90, 90, 90]})
    model = model if model.model == "decision_tree" else model.set_args(mtry=2)
    model = model.set_args(cost_complexity=0) if model.model == "decision_tree" else model
    new = pd.DataFrame({"g": 0, "x": [49.9, 50.1]})
    values = predictions(model, pd.concat([data] * 20), new)[:, 0]
    assert values[0] < 1
    assert values[1] > 9


@pytest.mark.parametrize("model", [MODELS[0].set_args(cost_complexity=0), MODELS[1]], ids=repr)
def test_small_outcomes_in_a_wide_range_are_kept(model):
    data = pd.DataFrame({"x": np.arange(200), "y": np.logspace(-14, 0, 200)})
    np.testing.assert_allclose(predictions(model, data)[:, 0], data["y"], rtol=0.5)


def test_boosting_tells_tiny_outcomes_apart():
    data = pd.DataFrame({"x": np.arange(30), "y": np.repeat([1e-12, 3e-12, 1], 10)})
    values = predictions(exact_boosting(trees=120), data)[:, 0]
    np.testing.assert_allclose(values, data["y"], rtol=0.01)


def test_levels_are_split_in_sets_as_by_rpart():
    ames, formula = load_dataset("ames"), "Sale_Price ~ Neighborhood + Bldg_Type"
    spec = decision_tree("regression", tree_depth=3)

    def explained(fit):
        misses = ames["Sale_Price"] - fit.predict(ames)[".pred"]
        return 1 - (misses**2).mean() / ames["Sale_Price"].var(ddof=0)

    assert explained(spec.set_args(tree_depth=1).fit(formula, ames)) == pytest.approx(R["ames"][0])
    for fit in (
        spec.fit(formula, ames),
        workflow(formula, spec).fit(ames),
        workflow(recipe(formula, data=ames), spec).fit(ames),
    ):
        assert explained(fit) > R["ames"][1] - 0.02
        assert fit.vi()["Variable"].tolist() == ["Neighborhood", "Bldg_Type"]


def test_ordered_levels_keep_their_order():
    data = pd.DataFrame({"g": pd.Categorical(list("abc") * 20), "y": [0.0, 9, 1] * 20})
    stump, ordered = decision_tree(tree_depth=1), data.assign(g=data["g"].cat.as_ordered())
    assert predictions(stump, data)[:3, 0].tolist() == [0.5, 9, 0.5]
    assert predictions(stump, ordered)[:3, 0].tolist() == [0, 5, 5]


@every_model
@pytest.mark.parametrize("levels", [150, 10**6])
def test_many_levels_of_noise_do_little_harm(model, levels):
    random = np.random.default_rng(0)
    x = random.normal(size=1200)
    data = pd.DataFrame({"x": x, "g": [f"g{n}" for n in random.integers(levels, size=1200)]})
    data["y"] = x + random.normal(size=1200)
    data["g"] = data["g"].astype("category")
    model, errors = model.set_args(min_n=20), []
    for frame in (data, data.drop(columns="g")):
        with quiet():
            values = predictions(model, frame[:600], frame[600:])[:, 0]
        errors.append(np.mean((values - data["y"][600:]) ** 2))
    assert errors[0] < 1.1 * errors[1]


@every_model
@pytest.mark.parametrize("like", [0.0, 5.0, 10.0])
def test_missing_values_go_where_they_fit(model, like):
    data = pd.DataFrame({"x": [1, 2, np.nan] * 30, "y": [0, 10, like] * 30})
    for frame in (data, data.assign(x=["a", "b", None] * 30)):
        np.testing.assert_allclose(predictions(model, frame)[:, 0], data["y"], atol=1e-3)


@every_model
def test_a_first_missing_value_goes_with_most_rows(model):
    for x in ([1] * 10 + [2] * 50, [2] * 10 + [1] * 50):
        data = pd.DataFrame({"x": x, "y": [0.0] * 10 + [1.0] * 50})
        assert predictions(model, data, pd.DataFrame({"x": [np.nan]}))[0, 0] > 0.99


def test_the_null_model_keeps_rows_with_gaps():
    data = pd.DataFrame({"x": [1, np.nan, 3], "g": ["a", "b", None], "y": [1.0, 2, 6]})
    assert predictions(null_model(), data)[:, 0].tolist() == [3, 3, 3]


@pytest.mark.parametrize(
    ("formula", "mode", "type"),
    [
        ("body_mass_g ~ species + sex + bill_depth_mm", "regression", "numeric"),
        ("sex ~ body_mass_g + bill_depth_mm", "classification", "prob"),
    ],
)
def test_importance_weights_are_rparts(formula, mode, type):
    data = load_dataset("penguins").dropna()
    numbers = np.arange(1, len(data) + 1)
    data, new = data.assign(w=numbers % 7 / 3 + 0.2), numbers % 12 == 0
    fit = decision_tree(mode, tree_depth=3).fit(
        formula, data[~new], case_weights=importance_weights("w")
    )
    np.testing.assert_allclose(fit.predict(data[new], type), R[mode], rtol=1e-9, atol=1e-12)


@every_model
@pytest.mark.parametrize("outcome", ["body_mass_g", "island"])
def test_saved_trees_are_plain_comparisons(model, outcome, tmp_path):
    data = load_dataset("penguins").dropna(subset=outcome).rename(columns={outcome: "y"})
    data.loc[::5, "bill_length_mm"] = np.nan
    data = data.astype({"y": float}) if outcome == "body_mass_g" else data
    (
        fit := fitted(
            model.set_args(**{} if model.model == "decision_tree" else {"trees": 3}), data
        )
    ).save(tmp_path / "fit.zip")
    loaded = load(tmp_path / "fit.zip")._pipeline.model
    trees, rows = loaded.fit.trees, data[:12]

    def leaf(tree, row, node=0):
        if tree.left[node] < 0:
            return tree.value[node]
        value, places = row[tree.column[node]], trees.places.get(tree.column[node])
        if np.isnan(value):
            left = tree.missing_go_left[node]
        else:
            left = (value if places is None else places[int(value)]) <= tree.threshold[node]
        return leaf(tree, row, (tree.left if left else tree.right)[node])

    sums = [
        sum(np.hstack([leaf(tree, row) for tree in each]) for each in trees.rounds)
        for row in loaded.matrix.values(rows)
    ]
    expected = trees.finished(trees.start + trees.weight * np.array(sums))
    np.testing.assert_allclose(fit.predict(rows, "prob" if loaded.classes else None), expected)


def test_forests_on_threads_leave_no_notes():
    flow = workflow("y ~ .", rand_forest("regression", trees=40))
    with joblib.parallel_config(backend="threading"):
        results = flow.fit_resamples(vfold_cv(NUMBERS, v=6), n_jobs=3)
    assert results.collect_notes().empty
