"""Each model's query gives what `predict` gives, within the databases' limits."""

import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from saved_cases import rows_in
from support import ROOT, quiet, simulated

from recipes_py import *
from recipes_py.numerics.trees.plain import TreeNodes

DATA = load_dataset("penguins").iloc[::3].reset_index(drop=True)
DATA.loc[::9, "bill_depth_mm"] = np.nan
NEW = load_dataset("penguins").iloc[1::7].astype({"island": object}).reset_index(drop=True)
NEW.loc[:4, "bill_length_mm"] = [np.nan, np.nan, np.inf, 1e7, -1e7]
NEW.loc[5:6, "island"], NEW.loc[7:12, "bill_depth_mm"] = [None, "Atlantis"], np.nan
TREES = {
    "tree": decision_tree(),
    "forest": rand_forest(trees=4).set_engine("sklearn", seed=1),
    "boost": boost_tree(engine="sklearn", trees=4),
    "lightgbm": boost_tree(engine="lightgbm", trees=4, min_n=3),
    "null": null_model(),
}
BOTH = "cbind(body_mass_g, flipper_length_mm)"
MODELS = {
    "lm": ("body_mass_g", linear_reg()),
    "lm of two": (BOTH, linear_reg()),
    "lasso": ("body_mass_g", linear_reg(penalty=60).set_engine("glmnet")),
    "glm": ("sex", logistic_reg()),
    "logistic lasso": ("sex", logistic_reg(penalty=0.05).set_engine("glmnet")),
    "multinom": ("species", multinom_reg(penalty=1)),
    "multinom lasso": ("species", multinom_reg(penalty=0.05).set_engine("glmnet")),
    "forest of two": (BOTH, TREES["forest"].set_mode("regression")),
    **{name: ("body_mass_g", each.set_mode("regression")) for name, each in TREES.items()},
    **{
        f"{name} of {outcome}": (outcome, each.set_mode("classification"))
        for name, each in TREES.items()
        for outcome in ("sex", "species")
    },
}


@cache
def fitted(name):
    outcome, model = MODELS[name]
    set_seed(1)
    with quiet():
        return workflow(f"{outcome} ~ bill_length_mm + bill_depth_mm + island", model).fit(DATA)


def types_of(fit):
    return ("class", "prob") if fit._pipeline.model.classes else ("numeric",)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_agrees(name, database):
    for type in types_of(fitted(name)):
        database.assert_agrees(fitted(name), NEW, type)


UNSEEN = {
    "dummies": lambda r: r.step_dummy("g"),
    "contrasts": lambda r: r.step_dummy("g", contrasts="contr.helmert").step_normalize("g_b"),
    "scores": lambda r: r.step_ordinalscore("rank"),
    "products": lambda r: r.step_interact("~ g:x").step_rm("g", "x"),
    "imputed": lambda r: r.step_impute_linear("x", impute_with="g").step_dummy("g"),
    "only imputed": lambda r: r.step_impute_linear("x", impute_with="g").step_rm("g"),
    "no steps": lambda r: r,
    "formula": "y ~ g:x + rank",
    "call": "y ~ x + I(rank == 'low')",
}


@pytest.mark.parametrize("name", UNSEEN)
def test_a_tree_scores_an_unseen_level_as_predict_does(name, database):
    random, ranks = np.random.default_rng(0), ["low", "mid", "high"]
    g, rank = random.choice(3, 120, p=[0.2, 0.6, 0.2]), random.choice(3, 120, p=[0.2, 0.2, 0.6])
    x = g + random.normal(size=120)
    data = pd.DataFrame({"g": np.array([*"abc"])[g], "x": x, "y": 3 * g + 4 * rank + x})
    data["rank"] = pd.Categorical.from_codes(rank, ranks, ordered=True)
    steps = UNSEEN[name] if isinstance(UNSEEN[name], str) else UNSEEN[name](recipe("y ~ .", data))
    fit = workflow(steps, decision_tree("regression", min_n=4, cost_complexity=0)).fit(data)
    values = [["a", "new", None], [-1.0, 2.0, np.nan], ["low", "new", None], [1]]
    new = pd.MultiIndex.from_product(values, names=["g", "x", "rank", "key"]).to_frame(index=False)
    database.assert_agrees(fit, new)


def test_another_penalty_agrees(database):
    database.assert_agrees(fitted("lasso"), NEW, penalty=5)


@pytest.mark.parametrize("model", [linear_reg(), logistic_reg()])
def test_a_row_that_is_not_estimable_gets_null(model, database):
    data = simulated(rows=60, columns=2).set_axis(["a", "b", "y"], axis=1)
    data = data.assign(c=data["a"] + data["b"], y=(np.arange(60) % 3 == 0) * 1)
    with quiet():
        fit = workflow("y ~ .", model).fit(data)
        new = data.assign(c=data["c"] + np.arange(60) % 2)
        assert fit.predict(new).isna().sum().item() == 30
    database.assert_agrees(fit, new)


@pytest.mark.parametrize("classes", [[False, True], [3, 10], [0.5, 1.5], ["a", "absent", "b"]])
def test_classes_keep_their_type(classes, database):
    labels = np.where(DATA["body_mass_g"] > 4000, classes[-1], classes[0])
    data = DATA[["bill_length_mm"]].assign(y=pd.Categorical(labels, classes))
    with quiet():
        fit = workflow("y ~ .", multinom_reg()).fit(data)
    for type in types_of(fit):
        database.assert_agrees(fit, NEW, type)


FORMAT_1 = ROOT / "tests" / "storage" / "format_1"
OLD_ROWS = rows_in(FORMAT_1)
OLD_MODELS = ["lm", "gl*", "log*", "multinom*", "*_tree_*", "rand_forest*", "null*"]


@pytest.mark.parametrize(
    "path", sorted(p for n in OLD_MODELS for p in FORMAT_1.glob(f"{n}.zip")), ids=lambda p: p.stem
)
def test_a_fit_of_format_1_agrees(path, database):
    with quiet():
        fit = load(path)
    database.assert_agrees(fit, OLD_ROWS, types_of(fit)[-1])


@pytest.mark.parametrize("single_precision", [False, True])
def test_values_beside_a_threshold_go_the_same_way(single_precision, database):
    x = np.random.default_rng(0).normal(size=40)
    model = decision_tree(min_n=2, cost_complexity=0).set_mode("regression")
    fit = workflow("y ~ x", model).fit(pd.DataFrame({"x": x, "y": np.argsort(x) * 1.0}))
    trees = fit._pipeline.model.fit.trees
    object.__setattr__(trees, "single_precision", single_precision)
    cuts = trees.rounds[0][0].threshold
    rounded = cuts.astype(np.float32)
    halfway = [(rounded + np.nextafter(rounded, end).astype(float)) / 2 for end in (-9, 9)]
    points = np.concatenate([cuts, *halfway])
    new = np.concatenate([points, np.nextafter(points, 9), np.nextafter(points, -9)])
    database.assert_agrees(fit, pd.DataFrame({"x": new}))


@pytest.mark.parametrize("first", ["step_center", "step_scale"])
def test_affine_steps_fold_without_losing_digits(first, database):
    data = simulated(rows=50, columns=6)
    data.iloc[:, :6] += 1e10
    steps = getattr(recipe("y ~ .", data=data), first)(all_predictors())
    steps = steps.step_normalize(all_predictors()).step_pca(all_predictors(), num_comp=4)
    query = database.assert_agrees(workflow(steps, linear_reg()).fit(data), data)
    assert query.count(" * ") == 6


def test_dummies_and_splines_fold_into_one_case_each():
    steps = recipe("body_mass_g ~ island + bill_length_mm", data=DATA).step_dummy("island")
    steps = steps.step_bs("bill_length_mm", deg_free=5).step_normalize(all_predictors())
    with quiet():
        query = workflow(steps, linear_reg()).fit(DATA).to_sql("new")
    assert query.count("'Dream'") == 1
    assert query.count(" * ") == 3 * 3


def test_a_query_grows_in_step_with_the_recipe(database):
    data, sizes = simulated(rows=30, columns=1), []
    steps = recipe("y ~ .", data=data)
    for count in range(1, 25):
        steps = steps.step_range(all_predictors()).step_sqrt(all_predictors())
        steps = steps.step_hyperbolic(all_predictors(), func="tanh", inverse=False)
        if count in (12, 24):
            sizes.append(len(database.assert_agrees(workflow(steps, linear_reg()).fit(data), data)))
    assert sizes[1] < 2.2 * sizes[0]


def with_tree(cut, leaves):
    """A fit whose tree has a leaf for each whole number, and cuts each range where it is told."""
    ranges, nodes = [(0, leaves)], []
    for low, high in ranges:
        at, left = cut(low, high), len(ranges) if high - low > 1 else -1
        ranges += [(low, at), (at, high)] if left > 0 else []
        nodes.append((left, left + (left > 0), 0, at - 0.5, low % 3 == 0, [float(low)]))
    data = pd.DataFrame({"x": [*range(0, leaves, 37), np.nan], "y": 1.0})
    fit = workflow("y ~ x", decision_tree("regression")).fit(data)
    tree = TreeNodes(*map(np.array, zip(*nodes, strict=True)))
    object.__setattr__(fit._pipeline.model.fit.trees, "rounds", ((tree,),))
    return fit, data


@cache
def large(name):
    random = np.random.default_rng(0)
    if name == "wide":
        data = simulated(rows=6, columns=1050).astype("float32")
        steps = recipe("y ~ .", data=data).step_center(all_predictors())
        return workflow(steps.step_pca(all_predictors(), num_comp=2), linear_reg()).fit(data), data
    if name == "levels":
        data = pd.DataFrame({"g": np.arange(600) % 150, "x": random.random(600)})
        data = data.assign(g=data["g"].map("g{}".format), y=data["g"] + data["x"])
        steps = recipe("y ~ .", data=data).step_dummy("g")
        return workflow(steps, decision_tree(mode="regression")).fit(data), data[:150]
    if name == "classes":
        data = pd.DataFrame({"x": np.arange(260.0), "y": pd.Categorical(np.arange(260) // 2)})
        return workflow("y ~ x", decision_tree("classification", min_n=2)).fit(data), data[:40]
    if name == "deep":
        return with_tree(lambda low, high: low + 1 if (high - low) % 2 else high - 1, 1100)
    if name == "bushy":
        return with_tree(lambda low, high: (low + high) // 2, 2**11)
    data = simulated(rows=30, columns=2)
    return workflow("y ~ .", boost_tree("regression", "sklearn", trees=1010, tree_depth=1)).fit(
        data
    ), data


@pytest.mark.parametrize("name", ["wide", "levels", "classes", "deep", "bushy", "many"])
def test_a_large_model_stays_within_the_limits(name, database):
    with quiet():
        database.assert_agrees(*large(name))


def test_too_many_columns_are_refused():
    with pytest.raises(TooLargeError, match="columns at once, and postgres takes 1,600"):
        fitted("lm").to_sql("new", "postgres", keep=[f"c{at}" for at in range(1600)])


ODD = ["it's", 'a "b"', "x'); DROP TABLE t; --", "back\\", "\\'", "100%s", "?:a $1", "é\n/*", ""]


def test_names_and_levels_stay_text(database):
    data = pd.DataFrame({name: np.sin(np.arange(90) * at) for at, name in enumerate(ODD[:-1], 1)})
    data = data.assign(v1=ODD * 10, y=np.random.default_rng(0).choice(ODD[:-1], 90))
    with quiet():
        fit = workflow(recipe("y ~ .", data=data), multinom_reg(penalty=1)).fit(data)
    for type, table in zip(types_of(fit), ["stage_1", "a.b\"; '%\\"], strict=True):
        database.assert_agrees(fit, data, type, table)
    kept = database.run(fit.to_sql(table, database.dialect, keep=["v1", ODD[2]]))
    assert kept["v1"].tolist() == data["v1"].tolist()


def test_columns_are_read_whatever_their_declared_type(database):
    data = pd.DataFrame({"a": [30000, 2, 7, 9] * 3, "b": range(12), "g": ["a", "b", "2"] * 4})
    fit = workflow("y ~ a:b + I(b / a) + g", linear_reg()).fit(data.assign(y=np.sin(range(12))))
    data.loc[1, "g"] = "A"
    text = "VARCHAR(5)" if database.dialect == "postgres" else "TEXT COLLATE NOCASE"
    database.load(data, types={"a": "SMALLINT", "b": "DECIMAL(6, 2)", "g": text})
    database.assert_agrees(fit, data)
    schema = "public" if database.dialect == "postgres" else "main"
    assert len(database.run(fit.to_sql((schema, "new"), database.dialect))) == 12
    if database.dialect == "sqlite":
        database.connection.execute("UPDATE new SET a = '' WHERE b = 0")
        assert database.run(fit.to_sql("new", "sqlite")).iloc[0, 0] is None


def test_a_column_that_the_table_lacks_is_the_databases_error(database):
    database.load(NEW.drop(columns="island"))
    with pytest.raises(Exception, match="island"):
        database.run(fitted("lm").to_sql("new", database.dialect))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dialect": "oracle"}, "dialect"),
        ({"table": ""}, "table"),
        ({"table": "a\0"}, "NUL"),
        ({"keep": [".pred"]}, "name of a prediction"),
        ({"keep": ["Island"]}, "cannot tell the names"),
        ({"keep": ["a" * 64], "dialect": "postgres"}, "63 bytes"),
        ({"type": "prob"}, "type"),
        ({"type": "conf_int"}, "'conf_int' has no SQL form"),
        ({"schema": "main"}, "does not use 'schema'"),
    ],
)
def test_a_bad_argument_is_refused(arguments, message):
    with pytest.raises(RecipesError, match=message):
        fitted("lm").to_sql(**{"table": "new"} | arguments)


def test_only_the_types_with_a_sql_form_are_offered():
    with pytest.raises(ArgumentError, match="'class'.*'prob'") as caught:
        fitted("glm").to_sql("new", type="odds")
    assert "conf_int" not in str(caught.value)


def test_another_model_is_refused_by_name():
    fit = workflow("y ~ .", nearest_neighbor("regression")).fit(simulated(rows=30, columns=2))
    with pytest.raises(ArgumentError, match="nearest_neighbor has no SQL form"):
        fit.to_sql("new")


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    with pytest.raises(MissingExtraError, match=r"\[sql\]"):
        fitted("lm").to_sql("new")
