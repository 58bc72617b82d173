import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.manifold import TSNE
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.random_projection import GaussianRandomProjection
from support import simulated

from recipes_py import *
from recipes_py.testing import assert_valid_step

SIZES = ends_with("_mm")


def steps(data, transformer, **arguments):
    start = recipe("y ~ ." if "y" in data else "~ .", data=data)
    return start.step_sklearn(all_predictors(), transformer=transformer, **arguments)


@pytest.mark.parametrize(
    ("terms", "arguments"),
    [
        (SIZES, {"transformer": PCA(2)}),
        (SIZES, {"transformer": PCA(2), "keep_original_cols": True}),
        (SIZES, {"transformer": StandardScaler(copy=False)}),
        (SIZES, {"transformer": SelectKBest(f_classif, k=1)}),
        (["island", "sex"], {"transformer": OneHotEncoder()}),
        (["island", SIZES], {"transformer": SimpleImputer(strategy="most_frequent")}),
    ],
)
def test_it_conforms(terms, arguments, penguins):
    step = recipe(penguins).step_sklearn(terms, **arguments).steps[0]
    assert_valid_step(step, penguins[::5], outcome="species")


def test_tuning_inside_a_transformer_gives_what_step_pca_gives():
    data = simulated()
    folds, grid = vfold_cv(data, v=3, seed=1), pd.DataFrame({"k": [1, 3]})
    own = recipe("y ~ .", data=data).step_normalize(all_predictors())
    own = own.step_pca(all_predictors(), num_comp=tune("k"))
    wrapped = steps(data, make_pipeline(StandardScaler(), PCA(n_components=tune("k"))))
    ours, theirs = (
        workflow(each, linear_reg()).tune_grid(resamples=folds, grid=grid).collect_metrics()
        for each in (own, wrapped)
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_finalizing_fills_the_copy_and_leaves_the_original():
    mine = PCA(n_components=tune())
    open = steps(simulated(), mine)
    with pytest.raises(ArgumentError, match="'n_components' is still tune"):
        open.prep()
    final = open.finalize_recipe({"n_components": 2})
    assert "PCA(n_components=2)" in repr(final)
    assert "PCA(n_components=tune())" in repr(open)
    assert vars(mine) == vars(PCA(n_components=tune()))
    mine.set_params(n_components=1)
    assert list(final.prep().bake()) == ["y", "pca0", "pca1"]
    with pytest.raises(ArgumentError, match="n_components"):
        open.finalize_recipe({"n_components": -1})


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (PCA, "must be a scikit-learn transformer"),
        (TSNE(), "can transform new rows"),
        (PCA(svd_solver="best"), "svd_solver"),
        (FunctionTransformer(np.round, kw_args={"decimals": tune()}), "whole of 'kw_args'"),
    ],
)
def test_a_bad_transformer_fails_where_it_is_written(transformer, message):
    with pytest.raises(ArgumentError, match=message):
        steps(simulated(), transformer)


def test_a_supervised_transformer_gets_the_outcome_at_prep_only():
    data = simulated()
    data["y"] = data["x3"].where(np.arange(60) > 1) + 0.01 * data["x0"]
    with pytest.warns(RecipesWarning, match="nothing from 2 rows"):
        prepped = steps(data, SelectKBest(f_regression, k=1)).prep()
    pd.testing.assert_frame_equal(prepped.bake(), data[["x3", "y"]])
    pd.testing.assert_frame_equal(prepped.bake(data.drop(columns="y")), data[["x3"]])


class Marked(StandardScaler):
    def fit_transform(self, X, y=None):
        return 100 + self.fit(X).transform(X)


def test_training_rows_come_from_fit_transform():
    data = simulated()
    prepped = steps(data, Marked()).prep()
    np.testing.assert_allclose(prepped.bake()["x0"] - prepped.bake(data)["x0"], 100)


def test_an_unset_random_state_comes_from_the_seed():
    def baked(seed, **own):
        projection = make_pipeline(GaussianRandomProjection(2, **own))
        return steps(simulated(), projection, seed=seed).prep().bake()

    assert baked(1).equals(baked(1))
    assert not baked(1).equals(baked(2))
    assert baked(1, random_state=7).equals(baked(2, random_state=7))


def test_sparse_results_and_vectorizers():
    data = pd.DataFrame({"note": ["red red fox", "blue fox"]})
    baked = steps(data, CountVectorizer(), prefix="n_").prep().bake()
    assert baked.to_dict("list") == {"n_blue": [0, 1], "n_fox": [1, 1], "n_red": [2, 0]}
    with pytest.raises(TooLargeError, match="50,000 rows and 50,000 columns"):
        steps(pd.DataFrame({"id": range(50_000)}), OneHotEncoder(), sparse="no").prep()


def test_only_the_rows_that_it_refuses_are_missing():
    data = pd.DataFrame({"a": [1.0, 2, 4, 9, 3], "b": [2.0, 1, 7, 3, 5]})
    prepped = steps(data, make_pipeline(PowerTransformer("box-cox"), PCA())).prep()
    new = data.assign(a=[1, -2, np.nan, 9, np.inf])
    with pytest.warns(MissingResultWarning, match="Pipeline cannot take 3 rows"):
        baked = prepped.bake(new)
    assert baked.iloc[[1, 2, 4]].isna().all(axis=None)
    np.testing.assert_allclose(baked.iloc[[0, 3]], prepped.bake().iloc[[0, 3]])
    encoder = steps(pd.DataFrame({"g": ["a", "b"]}), OneHotEncoder()).prep()
    with pytest.warns(MissingResultWarning, match="unknown categories"):
        baked = encoder.bake(pd.DataFrame({"g": ["z", "b"]}))
    np.testing.assert_array_equal(baked, [[np.nan, np.nan], [0, 1]])


def test_failures_at_prep_name_their_cause():
    data = simulated()
    with pytest.raises(InputError, match="step_impute"):
        steps(data.assign(x0=np.nan), PCA()).prep()
    with pytest.raises(ColumnTypeError, match="step_dummy"):
        steps(data.assign(x0="text"), PCA()).prep()
    with pytest.raises(FitError, match="PCA failed on 60 rows: n_components=9"):
        steps(data, PCA(9)).prep()
    with pytest.raises(InputError, match="clash.*prefix="):
        steps(data, StandardScaler(), keep_original_cols=True).prep()


def test_integer_names_and_nullable_columns_keep_their_places():
    data = pd.DataFrame({3: [1, 3, None], "b": [True, False, True]}).convert_dtypes()
    baked = steps(data, SimpleImputer()).prep().bake(data)
    assert baked.to_dict("list") == {3: [1, 3, 2], "b": [1, 0, 1]}


class Noisy(StandardScaler):
    def fit(self, X, y=None):
        super().fit(X)
        self.mean_ = self.mean_ + np.random.random()  # noqa: NPY002
        return self


@pytest.mark.parametrize(
    "transformer",
    [
        TargetEncoder(),
        make_pipeline(TargetEncoder(), StandardScaler()),
        make_pipeline(OneHotEncoder(sparse_output=False), Noisy()),
        make_pipeline(OneHotEncoder(), RFECV(Ridge(), cv=ShuffleSplit(1), step=3)),
    ],
)
def test_a_seed_reaches_all_that_is_random_and_leaves_numpy_alone(transformer):
    data = simulated()[["y"]].assign(g=list("abcdefghij") * 6)
    before = repr(np.random.get_state())  # noqa: NPY002
    baked = [steps(data, transformer, seed=seed).prep().bake() for seed in (1, 1, 2, 3)]
    assert repr(np.random.get_state()) == before  # noqa: NPY002
    assert baked[0].equals(baked[1])
    assert not all(baked[0].equals(each) for each in baked)


def test_a_pipeline_may_start_with_a_vectorizer():
    data = pd.DataFrame({"note": ["red red fox", "blue fox"]})
    words = make_pipeline(make_union(CountVectorizer()), MaxAbsScaler())
    np.testing.assert_array_equal(steps(data, words).prep().bake(), [[0, 1, 1], [1, 1, 0]])


@pytest.mark.parametrize(
    "encode",
    [
        lambda r: r.step_target_encode("g", seed=1),
        lambda r: r.step_sklearn("g", transformer=TargetEncoder(), seed=1),
        lambda r: r.step_sklearn("g", transformer=make_pipeline(TargetEncoder(), PCA()), seed=1),
    ],
)
def test_copies_of_a_row_are_never_encoded_from_each_other(encode):
    data = simulated(300)[["y"]].assign(g=pd.Categorical(np.arange(300) // 2))
    baked = encode(recipe("y ~ g", data=data).step_slice(list(range(300)) * 4)).prep().bake()
    assert (baked.groupby(level=0).nunique() == 1).all(axis=None)
    assert abs(baked.corr().iloc[0, 1]) < 0.25


@pytest.mark.parametrize("function", [lambda x: x - x.mean(), lambda x: x.fillna(x.median())])
def test_a_transformer_that_reads_across_rows_must_say_so(function):
    data, transformer = simulated(), FunctionTransformer(function)
    with pytest.raises(InputError, match="across_rows=True"):
        steps(data, transformer).prep()
    baked = steps(data, transformer, across_rows=True).prep().bake()
    np.testing.assert_allclose(baked["x0"], function(data)["x0"])


@pytest.mark.parametrize(
    ("transformer", "supervised"),
    [
        (PCA(2), False),
        (make_pipeline(FunctionTransformer(np.tanh), Noisy()), False),
        (SelectKBest(f_regression, k=2), True),
        (make_pipeline(StandardScaler(), SelectFromModel(Ridge())), True),
    ],
)
def test_only_a_transformer_that_uses_the_outcome_spoils_intervals(transformer, supervised):
    data = simulated()
    fit = workflow(steps(data, transformer), linear_reg()).fit(data)
    if supervised:
        with pytest.raises(RecipesError, match="step_sklearn"):
            fit.predict(data, type="conf_int")
    else:
        assert fit.predict(data, type="conf_int").notna().all(axis=None)


def test_importances_reach_a_supervised_transformer_or_are_refused():
    data = simulated(columns=2).assign(w=[1.0] * 10 + [0.0] * 50)
    data["y"] = data["x0"].where(data["w"] > 0, data["x1"])
    start = recipe("y ~ .", data=data, case_weights=importance_weights("w"))
    chooser = make_pipeline(StandardScaler(), SelectFromModel(Ridge()))
    baked = start.step_sklearn(all_predictors(), transformer=chooser).prep().bake()
    assert list(baked) == ["x0", "y", "w"]
    with pytest.raises(InputError, match="step_sklearn: .*cannot use importance_weights"):
        start.step_sklearn(all_predictors(), transformer=SelectKBest(f_regression, k=1)).prep()
