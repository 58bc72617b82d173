"""`boost_tree()` on XGBoost and LightGBM: against the libraries themselves, and in a workflow."""

import sys
import warnings

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from model_cases import fitted
from pandas.testing import assert_frame_equal

from recipes_py import *
from recipes_py.errors import MissingExtraError, StorageError
from recipes_py.models.estimators.boosters import NATIVE
from recipes_py.storage.archive import archive_bytes, read_archive

both = pytest.mark.parametrize("engine", ["xgboost", "lightgbm"])


def shops(rows=900):
    random = np.random.default_rng(1)
    d = pd.DataFrame({"age [years]": random.normal(size=rows), "spend": random.normal(size=rows)})
    d["shop"] = random.choice([f"s{at:02}" for at in range(40)], rows)
    d["size"] = pd.Categorical(random.choice(list("sml"), rows), list("sml"), ordered=True)
    d["y"] = np.sin(2 * d["age [years]"]) + d["shop"].isin(["s03", "s35", "s21", "s08"]) * 2
    d["y"] += d["size"].cat.codes + d["spend"] + random.normal(size=rows) / 2
    return d.assign(spend=d["spend"].mask(d.index % 9 == 0), shop=d["shop"].mask(d.index % 31 == 0))


DATA = shops()
OUTCOMES = {
    "numbers": DATA,
    "two classes": DATA.assign(y=np.where(DATA["y"] > 2, "high", "low")),
    "three classes": DATA.assign(y=pd.qcut(DATA["y"], 3, labels=list("cab"))),
}
every_outcome = pytest.mark.parametrize("outcome", OUTCOMES)


def model(engine, **arguments):
    levels = {"min_data_per_group": 5} if engine == "lightgbm" else {}
    return boost_tree(trees=8).set_engine(engine, seed=1, **levels, **arguments)


def selected(query, data):
    with duckdb.connect(config={"threads": 1}) as database:
        return database.register("data", data).execute(query).df()


def results(fit, data):
    return fit.predict(data, "numeric" if data["y"].dtype == float else "prob")


@every_outcome
def test_lightgbm_has_its_own_defaults(outcome):
    data = OUTCOMES[outcome].rename(columns={"age [years]": "age"}).astype({"shop": "category"})
    ours = results(fitted(boost_tree(engine="lightgbm"), data), data)
    x, y = data.drop(columns="y"), data["y"]
    if outcome == "numbers":
        theirs = lightgbm.LGBMRegressor(verbose=-1).fit(x, y).predict(x)[:, None]
    else:
        own = lightgbm.LGBMClassifier(verbose=-1).fit(x, y)
        theirs, ours = own.predict_proba(x), ours[[f".pred_{each}" for each in own.classes_]]
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)


@both
@every_outcome
def test_it_saves_without_trust_and_goes_to_sql(engine, outcome, tmp_path, capfd):
    data = OUTCOMES[outcome]
    fit = fitted(model(engine, stop_iter=3, validation=0.2), data)
    fit.save(tmp_path / "fit.zip")
    loaded, expected = load(tmp_path / "fit.zip"), results(fit, data)
    assert_frame_equal(results(loaded, data), expected, check_exact=True)
    assert_frame_equal(loaded.vi(), fit.vi(), rtol=1e-5)
    query = loaded.to_sql("data", type="numeric" if outcome == "numbers" else "prob")
    table = selected(query, data)
    # XGBoost adds its trees in single precision.
    np.testing.assert_allclose(table, expected, atol=2e-6 if engine == "xgboost" else 1e-12)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("engine", "arguments"),
    [
        ("xgboost", {"objective": "count:poisson"}),
        ("xgboost", {"objective": "reg:absoluteerror"}),
        ("xgboost", {"num_parallel_tree": 2}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.5}),
        ("lightgbm", {"objective": "tweedie"}),
        ("lightgbm", {"boosting": "dart", "use_missing": False}),
    ],
)
def test_other_objectives_and_boosters_go_to_sql(engine, arguments):
    data = DATA.assign(y=np.exp(DATA["y"] / 2))
    with warnings.catch_warnings(action="ignore"):
        fit = fitted(model(engine, **arguments), data)
    table = selected(fit.to_sql("data"), data)
    np.testing.assert_allclose(table, fit.predict(data), rtol=1e-5)


def test_trees_with_linear_leaves_are_refused_by_to_sql():
    with pytest.raises(RecipesError, match="boost_tree has no SQL form"):
        fitted(model("lightgbm", linear_tree=True), DATA).to_sql("data")


@both
def test_the_extracted_booster_knows_the_names_and_levels(engine):
    data = DATA.rename(columns={"age [years]": "age"}).drop(columns="size")
    fit = fitted(model(engine, stop_iter=2), data)
    booster, x = fit.extract_fit_engine(), data.drop(columns="y")[::-7].astype({"shop": "category"})
    if engine == "lightgbm":
        names, theirs = booster.feature_name(), booster.predict(x)
    else:
        names, theirs = booster.feature_names, booster.inplace_predict(x)
    assert names == ["age", "spend", "shop"]
    np.testing.assert_allclose(fit.predict(data[::-7])[".pred"], theirs)


@both
@pytest.mark.parametrize("event", ["first", "second"])
def test_arguments_speak_of_columns_and_the_event(engine, event):
    data, column = OUTCOMES["two classes"], ".pred_high" if event == "first" else ".pred_low"
    sign = 1 if event == "first" else -1
    rule = {
        "monotone_constraints": {"age [years]": sign},
        "interaction_constraints": [["age [years]"]],
    }
    line = data.iloc[[0] * 30].assign(**{"age [years]": np.linspace(-3, 3, 30)})
    steps = sign * np.diff(
        results(fitted(model(engine, event_level=event, **rule), data), line)[column]
    )
    assert steps.min() >= 0
    assert steps.max() > 0
    plain, weighted = (
        results(fitted(model(engine, event_level=event, scale_pos_weight=each), data), data)[column]
        for each in (1, 9)
    )
    assert weighted.mean() > plain.mean() + 0.03
    with pytest.raises(ColumnError, match="no column 'spent'. Did you mean 'spend'"):
        fitted(model(engine, monotone_constraints={"spent": 1}), data)


@both
@pytest.mark.parametrize(("center", "scale"), [(1.7e9, 1), (0, 1e-9), (0, 1e30)])
def test_the_units_of_the_data_do_not_matter(engine, center, scale):
    plain = pd.DataFrame({"x": np.arange(63.0) // 7, "y": (np.arange(63) // 21) ** 2.0})
    moved = center + scale * plain
    spec = boost_tree(trees=30, learn_rate=0.3, min_n=2).set_engine(engine)
    found = (fitted(spec, moved).predict(moved)[".pred"] - center) / scale
    np.testing.assert_allclose(found, plain["y"], atol=0.01)
    with pytest.warns(RecipesWarning, match="the outcome as"):
        fitted(spec, moved).extract_fit_engine()


@both
def test_a_fold_is_binned_once_and_trained_once_for_all_its_trees(engine, monkeypatch):
    library, calls = type(NATIVE[engine]), []

    def counted(own):
        return lambda *given: calls.append(own.__name__) or own(*given)

    for name in ("binned", "train"):
        monkeypatch.setattr(library, name, counted(getattr(library, name)))
    flow = workflow("y ~ .", model(engine, trees=tune(), min_n=tune()).set_mode("regression"))
    folds, grid = vfold_cv(DATA, v=2, seed=1), {"trees": [2, 9, 5], "min_n": [90, 2]}
    shared = flow.tune_grid(folds, grid=grid).collect_metrics()
    assert calls == ["binned", "train", "train"] * 2
    assert_frame_equal(shared, flow.tune_grid(folds, grid=grid, reuse=False).collect_metrics())


def test_threads_are_used_only_when_asked_for_and_never_in_tuning(monkeypatch):
    from threadpoolctl import threadpool_limits

    seen, train = [], xgboost.train
    monkeypatch.setattr(
        xgboost, "train", lambda p, *a, **k: seen.append(p["nthread"]) or train(p, *a, **k)
    )
    with threadpool_limits(2):
        for spec in (model("xgboost"), many := model("xgboost", n_jobs=2)):
            fitted(spec, DATA)
        many.set_mode("regression").fit_resamples("y ~ .", vfold_cv(DATA, v=2, seed=1))
    assert seen == [1, 2, 1, 1]


@both
def test_a_missing_library_names_both_ways_out(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, engine, None)
    with pytest.raises(MissingExtraError, match=rf'pip install {engine}.*set_engine\("sklearn"\)'):
        fitted(model(engine), DATA)


def test_an_objective_that_gives_no_probabilities_is_refused():
    with pytest.raises(ArgumentError, match="'binary:logitraw' does not give class probabilities"):
        fitted(model("xgboost", objective="binary:logitraw"), OUTCOMES["two classes"])
    with pytest.raises(ArgumentError, match="is for two classes"):
        fitted(model("lightgbm", objective="binary"), OUTCOMES["three classes"])


def test_a_booster_whose_links_were_altered_never_reaches_the_library(tmp_path):
    fitted(model("xgboost"), DATA).save(path := tmp_path / "fit.zip")
    old, new = b'"left_children":[1,3', b'"left_children":[1,0'
    with path.open("rb") as file:
        parts = read_archive(file)[1]
    path.write_bytes(archive_bytes({name: part.replace(old, new) for name, part in parts.items()}))
    with pytest.raises(StorageError, match="links lead nowhere"):
        load(path).predict(DATA)


def test_lightgbm_says_when_min_n_leaves_no_split():
    with pytest.warns(RecipesWarning, match="30 rows cannot be split"):
        fitted(boost_tree(engine="lightgbm"), DATA[:30])


@both
@pytest.mark.parametrize(
    ("outcome", "arguments", "message"),
    [
        ("numbers", {"monotone_constraints": {"shop": 1}}, "'shop', whose levels have no order"),
        ("three classes", {"monotone_constraints": {"spend": 1}}, "a number or two classes"),
        ("three classes", {"scale_pos_weight": 3}, "is for two classes"),
        ("numbers", {"objective": "binary"}, "the mode is regression"),
    ],
)
def test_what_the_library_would_misapply_is_refused(engine, outcome, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        fitted(model(engine, **arguments), OUTCOMES[outcome])


def test_a_formulas_boolean_is_constrained_by_its_own_name():
    data = pd.DataFrame({"on": [True, False] * 20, "y": [0.0, 5] * 20})
    fit = (
        model("xgboost", monotone_constraints={"on": 1}).set_mode("regression").fit("y ~ on", data)
    )
    np.testing.assert_allclose(fit.predict(data)[".pred"], 2.5)
