"""Sparse columns give what dense ones give. The dense results are tested against R elsewhere."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse as sp
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from step_cases import CASES, step_data, with_step
from support import quiet
from xgboost import XGBRegressor

from recipes_py import *
from recipes_py.numerics.sparse import forms
from recipes_py.numerics.sparse.block import SparseBlock


def customers(rows=400, levels=40, seed=0):
    random = np.random.default_rng(seed)
    user, words = random.zipf(1.3, rows) % levels, random.zipf(1.3, (rows, 6)) % levels
    x = random.normal(size=rows)
    signal = x + np.sin(user) + (words == 2).sum(axis=1)
    data = {"x": x + 1e3, "z": random.normal(size=rows), "user": [f"u{each}" for each in user]}
    data |= {"t": [" ".join(f"w{each}" for each in row) for row in words]}
    y = signal + random.normal(size=rows)
    return pd.DataFrame(data).assign(
        y=y,
        k=np.where(y > 1, "a", "b"),
        three=np.array(["p", "q", "r"])[np.digitize(y, [0.3, 1.8])],
        n=random.poisson(np.exp(signal / 3)),
        w=random.uniform(0.5, 2, rows),
    )


DATA, NEW = customers(), customers(seed=1)


def encoded(sparse, outcome="y", data=DATA, **options):
    steps = recipe(f"{outcome} ~ x + z + user + t", data, **options)
    steps = steps.step_dummy("user", one_hot=True, sparse=sparse)
    return steps.step_tokenize("t").step_tfidf("t", sparse=sparse)


def predicted(fit, new=NEW):
    with quiet():
        table = fit.augment(new).filter(like=".pred")
    return table.drop(columns=".pred_class", errors="ignore").to_numpy(dtype=float)


def assert_alike(flow, tolerance=1e-6, data=DATA, new=NEW):
    with quiet():
        yes, no = (flow(each).fit(data, seed=1) for each in ("yes", "no"))
    expected = predicted(no, new)
    assert np.isfinite(expected).mean() > 0.5
    np.testing.assert_allclose(predicted(yes, new), expected, rtol=tolerance, atol=tolerance)
    return yes, no


def is_large(block):
    return block.shape[0] > 40 and block.shape[1] > 9


def never_dense(monkeypatch, matters=is_large):
    dense = SparseBlock.dense

    def checked(block):
        assert not matters(block), f"a block of {block.shape} was made dense"
        return dense(block)

    monkeypatch.setattr(SparseBlock, "dense", checked)


PENALISED = {"y": linear_reg, "k": logistic_reg, "three": multinom_reg, "n": poisson_reg}


@pytest.mark.parametrize("outcome", PENALISED)
@pytest.mark.parametrize("mixture", [0, 0.5, 1])
@pytest.mark.parametrize("weights", [None, importance_weights("w")])
def test_penalised_models(outcome, mixture, weights, monkeypatch):
    model = PENALISED[outcome](engine="glmnet", penalty=0.01, mixture=mixture)

    def flow(sparse):
        steps = encoded(sparse, outcome, case_weights=weights).step_zv(all_predictors())
        return workflow(steps.step_normalize(all_predictors()), model)

    yes, no = assert_alike(flow)
    if outcome != "three" or mixture < 1:
        np.testing.assert_allclose(
            *(f.tidy(penalty=0.03)["estimate"] for f in (yes, no)), atol=1e-6
        )
    never_dense(monkeypatch)
    predicted(flow("yes").fit(DATA))


@pytest.mark.parametrize("outcome", PENALISED)
def test_the_usual_penalties_are_the_same(outcome):
    model = PENALISED[outcome](engine="glmnet", penalty=0.1, mixture=0)
    steps = recipe(f"{outcome} ~ z + user", DATA)
    fits = [workflow(steps.step_dummy("user", sparse=s), model).fit(DATA) for s in ("yes", "no")]
    paths = [fit.extract_fit_engine().coefficient_path() for fit in fits]
    pd.testing.assert_frame_equal(*paths, rtol=1e-5, atol=1e-6)


OTHER_ENGINES = {
    "lm": ("y", linear_reg(), 1e-7),
    "no penalty": ("y", linear_reg(engine="glmnet", penalty=0), 1e-7),
    "neighbours": ("y", nearest_neighbor("regression"), 1e-7),
    "null": ("k", null_model(), 0),
    "svm": ("k", svm_linear("classification", cost=0.1), 2e-2),
    "liblinear": ("y", svm_linear("regression", "LiblineaR").set_args(epsilon=1e-12), 1e-4),
    "liblinear classes": ("k", svm_linear("classification", "LiblineaR"), 1e-3),
    "estimator": ("y", sklearn_model(Ridge(tol=1e-12)), 1e-6),
}
TREES = {
    "tree": ("three", decision_tree("classification", cost_complexity=0)),
    "forest": ("y", rand_forest("regression", trees=5)),
    "ranger": ("k", rand_forest("classification", "ranger", trees=5)),
    "bagging": ("y", bag_tree("regression")),
    "exact boosting": ("y", boost_tree("regression", "sklearn", trees=4, stop_iter=2)),
    "xgboost": ("y", boost_tree("regression", stop_iter=3).set_args(validation=0.2)),
    "lightgbm": ("k", boost_tree("classification", "lightgbm", trees=9, min_n=3)),
    "XGBRegressor": ("y", sklearn_model(XGBRegressor(n_estimators=5))),
    "LGBMRegressor": ("y", sklearn_model(LGBMRegressor(n_estimators=5, min_child_samples=3))),
}


@pytest.mark.parametrize("name", OTHER_ENGINES)
def test_other_engines(name):
    outcome, model, tolerance = OTHER_ENGINES[name]
    assert_alike(lambda s: workflow(encoded(s, outcome).step_center("x"), model), tolerance)


@pytest.fixture
def all_large(monkeypatch):
    """Let small tables count as the large ones that trees take in sparse form."""
    monkeypatch.setattr(forms, "LARGE", 1000)
    monkeypatch.setattr(forms, "FEWEST_COLUMNS", 10)


@pytest.mark.parametrize("name", TREES)
def test_trees_on_large_tables(name, all_large, tmp_path):
    outcome, model = TREES[name]
    data = DATA.assign(
        z=DATA["z"].mask(DATA.index % 9 == 0), user=DATA["user"].mask(DATA.index < 9)
    )

    def flow(sparse):
        return workflow(encoded(sparse, outcome, data).step_normalize(starts_with("user")), model)

    yes, _ = assert_alike(flow, 1e-12, data)
    yes.save(tmp_path / "fit.zip")
    if not name.endswith("Regressor"):
        np.testing.assert_array_equal(predicted(load(tmp_path / "fit.zip")), predicted(yes))


@pytest.mark.parametrize("name", TREES)
def test_trees_learn_from_sparse_columns_what_they_learn_from_dense_ones(name, request):
    model, random = TREES[name][1], np.random.default_rng(0)
    group = random.integers(4, size=600) * (random.random(600) < 0.3)
    data = pd.DataFrame({"g": [f"g{each}" for each in group], "kind": ["a", "b"] * 300})
    data = data.assign(**{f"e{at}": (np.arange(600) == at) * 1.0 for at in range(12)})
    y = group + 5.0 * (data["kind"] == "a")
    data["y"] = y if model.mode == "regression" else np.where(y % 2 == 0, "even", "odd")
    steps = (
        recipe("y ~ .", data).step_dummy("g", sparse="yes").step_center(all_numeric_predictors())
    )
    steps = steps.step_dummy("kind") if name.endswith("Regressor") else steps
    model = model.set_args(mtry=16) if name in ("forest", "ranger") else model
    expected = predicted(workflow(steps, model).fit(data, seed=1), data[12:])
    request.getfixturevalue("all_large")
    found = predicted(workflow(steps, model).fit(data, seed=1), data[12:])
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "sklearn"])
def test_the_sql_of_sparse_boosters(engine, all_large):
    import duckdb

    steps = recipe("y ~ z + user", DATA).step_dummy("user", sparse="yes")
    fit = workflow(steps, boost_tree("regression", engine, trees=5, min_n=2)).fit(DATA)
    connection = duckdb.connect()
    connection.register("rows", DATA[["z", "user"]].astype({"user": object}))
    found = connection.sql(fit.to_sql("rows", dialect="duckdb")).df()[".pred"]
    np.testing.assert_allclose(found, predicted(fit, DATA)[:, 0], atol=1e-5)


class Spy(RegressorMixin, BaseEstimator):
    def __init__(self, sparse=True):
        self.sparse = sparse

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.sparse
        return tags

    def fit(self, x, y):
        self.was_sparse_ = sp.issparse(x)
        return self

    def predict(self, x):
        return np.zeros(x.shape[0])


@pytest.mark.parametrize(
    ("setting", "levels", "takes", "expected"),
    [
        ("yes", 5, True, True),
        ("yes", 5, False, False),
        ("no", 900, True, False),
        ("auto", 5, True, False),
        ("auto", 900, True, True),
    ],
)
def test_the_setting_and_the_tags_are_obeyed(setting, levels, takes, expected):
    data = pd.DataFrame({"user": [f"u{at % levels}" for at in range(1800)], "y": 1.0})
    steps = recipe("y ~ .", data).step_dummy("user", sparse=setting)
    fit = workflow(steps, sklearn_model(Spy(takes))).fit(data)
    assert fit.extract_fit_engine().was_sparse_ == expected


LATER_STEPS = {
    "nzv": lambda r: r.step_nzv(all_predictors()),
    "scale": lambda r: r.step_scale(all_predictors()).step_rm(ends_with("3")),
    "interact": lambda r: r.step_interact("~ z:starts_with('user') + user_u1:starts_with('tfidf')"),
    "best": lambda r: r.step_predictor_best(all_predictors(), score="cor_spearman"),
    "MaxAbsScaler": lambda r: r.step_sklearn(
        all_predictors(), transformer=MaxAbsScaler(), sparse="yes"
    ),
    "mutate": lambda r: r.step_mutate(both=lambda d: d["user_u1"] * d["z"]),
    "mean": lambda r: r.step_impute_mean(all_predictors()),
    "median": lambda r: r.step_impute_median(all_predictors()),
    "naomit": lambda r: r.step_naomit(all_predictors(), skip=False),
    "log": lambda r: r.step_log("x", "user_u1", offset=1),
}


@pytest.mark.parametrize("name", LATER_STEPS)
def test_blocks_stay_sparse_through_steps(name, monkeypatch):
    new = NEW.assign(z=NEW["z"].mask(NEW.index == 3), user=NEW["user"].mask(NEW.index == 5))
    new = NEW[NEW["user"].isin(DATA["user"])] if name == "MaxAbsScaler" else new
    with quiet():
        expected = LATER_STEPS[name](encoded("no")).prep().bake(new)
        pd.testing.assert_frame_equal(LATER_STEPS[name](encoded("yes")).prep().bake(new), expected)
        never_dense(monkeypatch)
        found = LATER_STEPS[name](encoded("yes")).prep().bake(new, composition="dgCMatrix")
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-12)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"step_smote", "step_profile"}))
def test_a_step_leaves_alone_the_sparse_columns_that_it_does_not_select(name, monkeypatch):
    data = step_data(48).assign(user=[f"u{at % 20}" for at in range(48)])
    with quiet():
        expected = with_step(name, data).prep().bake()
        never_dense(monkeypatch, lambda block: block.shape == (48, 19))
        first = recipe("y ~ .", data).step_dummy("user", sparse="yes")
        prepped = with_step(name, data, first).prep()
        found = prepped.bake(None, -starts_with("user"))
    pd.testing.assert_frame_equal(found, expected.drop(columns="user"))


@pytest.mark.parametrize("name", ["dummy", "dummy_extract", "dummy_multi_choice", "count", "regex"])
def test_the_steps_that_take_sparse(name):
    data = step_data(48).pipe(lambda d: d.mask((d.index == 7)[:, None] & (d.columns != "y")))
    _, positional, keywords = CASES[f"step_{name}"]
    step = getattr(recipe("y ~ .", data), f"step_{name}")
    with quiet():
        baked = [step(*positional, **keywords, sparse=s).prep().bake(data) for s in ("yes", "no")]
    pd.testing.assert_frame_equal(*baked)


@pytest.mark.parametrize(
    "transformer", [StandardScaler(), PCA(0.5), TruncatedSVD(3, algorithm="arpack", random_state=0)]
)
def test_transformers_take_sparse_columns_or_get_dense_ones(transformer):
    def flow(sparse):
        steps = encoded(sparse).step_sklearn(starts_with("tfidf"), transformer=transformer)
        return workflow(steps, linear_reg(engine="glmnet", penalty=0.1))

    assert_alike(flow)


def test_a_transformers_sparse_result_stays_so(monkeypatch):
    expected = pd.get_dummies(DATA["user"]).to_numpy(float, copy=True)
    never_dense(monkeypatch)
    steps = recipe("~ user", DATA).step_sklearn("user", transformer=OneHotEncoder(), sparse="yes")
    with quiet():
        found = steps.prep().bake(DATA.replace("u2", "new"), composition="dgCMatrix").toarray()
    expected[DATA["user"] == "u2"] = np.nan
    np.testing.assert_array_equal(found, expected)


WIDE = customers(1500, 400)


@pytest.mark.parametrize(
    "reduce",
    [
        lambda r: r.step_pca(all_predictors(), num_comp=6),
        lambda r: r.step_pca(all_predictors(), num_comp=6, center=False),
        lambda r: r.step_mutate(x=lambda d: d["x"] * 1e7).step_pca(all_predictors(), num_comp=6),
        lambda r: r.step_normalize(all_predictors()).step_pca(all_predictors(), threshold=0.1),
        lambda r: r.step_pls(all_predictors(), num_comp=4),
    ],
)
def test_components(reduce, monkeypatch):
    with quiet():
        expected = reduce(encoded("no", data=WIDE)).prep().bake(WIDE)
        never_dense(monkeypatch)
        found = reduce(encoded("yes", data=WIDE)).prep().bake(WIDE)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("extra", [0, 25])
def test_the_tied_components_of_balanced_levels(extra):
    users = [*range(400)] * 3 + [*range(4)] * extra + [7] * 2 * extra
    data = pd.DataFrame({"user": [f"u{each}" for each in users]})
    steps = [recipe("~ .", data).step_dummy("user", one_hot=True, sparse=s) for s in ("yes", "no")]
    baked = [each.step_pca(all_predictors(), num_comp=7).prep().bake() for each in steps]
    pd.testing.assert_frame_equal(*baked, atol=1e-7)


def test_nearly_tied_components_are_uncorrelated():
    random = np.random.default_rng(0)
    users = [*range(3000)] * 2 + [*range(40)]
    data = pd.DataFrame({"user": [f"u{each}" for each in users], "x": random.normal(size=6040)})
    steps = recipe("~ .", data.assign(x=data["x"] / 1e4)).step_dummy("user")
    baked = steps.step_pca(all_predictors(), num_comp=6).prep().bake()
    np.testing.assert_allclose(baked.corr(), np.eye(6), atol=1e-6)


@pytest.mark.parametrize("step", ["step_pca", "step_pls"])
def test_applicability(step):
    data = WIDE[:700]
    with quiet():
        prepped = [
            getattr(encoded(s, data=data), step)(all_predictors()).prep() for s in ("yes", "no")
        ]
        yes, no = (each.applicability(WIDE[700:]) for each in prepped)
    pd.testing.assert_frame_equal(yes[[".t2", ".q"]], no[[".t2", ".q"]], rtol=1e-5)
    np.testing.assert_allclose(yes[".q_limit"][700], no[".q_limit"][700], rtol=0.25)


@pytest.mark.parametrize("model", [linear_reg(), linear_reg(engine="glmnet", penalty=0.01)])
@pytest.mark.parametrize("resampler", [vfold_cv, bootstraps])
def test_statistics_merge_from_sparse_indicators(model, resampler):
    data = customers(4000, 150).assign(z=lambda d: d["z"].mask(d.index % 7 == 0))
    steps = recipe("y ~ x + z + user", data).step_impute_median("z").step_dummy("user")
    flow = workflow(steps.step_nzv("user_u1"), model)
    with quiet():
        runs = [flow.fit_resamples(resampler(data, 2, seed=1), reuse=r) for r in (True, False)]
    assert "sums of squares" in runs[0].explain()
    pd.testing.assert_frame_equal(*(each.collect_metrics() for each in runs), rtol=1e-6)


def test_a_frames_own_sparse_columns_are_taken_as_they_are(monkeypatch):
    dense = pd.get_dummies(DATA[["user", "z", "y"]], dtype=int).assign(flag=DATA["k"] == "a")
    kinds = {name: pd.SparseDtype(int, 0) for name in dense if name.startswith("user")}
    data, model = (
        dense.astype(kinds | {"flag": "Sparse[bool]"}),
        linear_reg("regression", "glmnet", 0.01),
    )
    expected = predicted(workflow(recipe("y ~ .", dense), model).fit(dense), dense)
    never_dense(monkeypatch)
    found = workflow(recipe("y ~ .", data), model).fit(data).predict(data)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    pd.testing.assert_frame_equal(recipe("y ~ .", data).prep().bake(data), data, check_like=True)


def test_a_saved_fit_on_levels_can_be_solved_at_another_penalty(tmp_path):
    steps, model = recipe("y ~ z + user", DATA), linear_reg(engine="glmnet", penalty=0.1)
    workflow(steps.step_dummy("user", sparse="yes"), model).fit(DATA).save(tmp_path / "fit.zip")
    expected = workflow(steps.step_dummy("user"), model).fit(DATA).predict(DATA, penalty=0.01)
    found = load(tmp_path / "fit.zip").predict(DATA, penalty=0.01)
    np.testing.assert_allclose(found, expected, atol=1e-6)
