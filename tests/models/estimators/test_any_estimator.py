"""`sklearn_model`, with scikit-learn's estimators and with the user's own."""

import numpy as np
import pandas as pd
import pytest
from model_cases import (
    CLASSES,
    NUMBERS,
    X,
    assert_reuse_changes_nothing,
    engine_fit,
    fitted,
    predictions,
)
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info, threadpool_limits

from recipes_py import *


@pytest.fixture(autouse=True)
def _seed():
    set_seed(1)


def test_any_estimator_is_fitted_as_a_copy():
    ridge = Ridge(alpha=3, copy_X=False)
    model = sklearn_model(ridge, fit_intercept=False)
    ridge.set_params(alpha=1000)
    fit = engine_fit(model)
    slopes = np.linalg.solve(X.T @ X + 3 * np.eye(4), X.T @ NUMBERS["y"])
    np.testing.assert_allclose(fit.predict(X), X @ slopes)
    np.testing.assert_allclose(fit.importance(), np.abs(slopes))
    assert vars(ridge) == vars(Ridge(alpha=1000, copy_X=False))


def test_any_argument_can_be_tuned_even_to_none():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=1, max_features=2))
    model = sklearn_model(pipeline, decisiontreeregressor__max_depth=tune("depth"))
    grid = pd.DataFrame({"depth": pd.Series([2, None], dtype=object)})
    assert_reuse_changes_nothing(workflow(recipe("y ~ .", data=NUMBERS), model), NUMBERS, grid)
    np.testing.assert_allclose(
        predictions(model.finalize_model({"depth": None}))[:, 0], NUMBERS["y"]
    )


def test_only_an_unset_random_state_is_seeded():
    def state(shared_seed, **arguments):
        set_seed(shared_seed)
        model = sklearn_model(RandomForestClassifier(n_estimators=2), **arguments)
        return engine_fit(model, CLASSES).engine_object().random_state

    assert state(1) == state(1) != state(2)
    assert state(1, seed=7) == state(2, seed=7)
    assert state(1, random_state=7) == 7


class ThreadCounter(RegressorMixin, BaseEstimator):
    def __init__(self, n_jobs=None):
        self.n_jobs = n_jobs

    def fit(self, x, y):
        self.threads_ = {pool["num_threads"] for pool in threadpool_info()}
        return self


def test_an_estimator_gets_one_thread_and_the_limits_are_put_back():
    with threadpool_limits(2):
        before = threadpool_info()
        estimator = engine_fit(sklearn_model(ThreadCounter())).engine_object()
        assert threadpool_info() == before
    assert (estimator.n_jobs, estimator.threads_) == (1, {1})


def test_scores_become_probabilities_that_keep_the_classes():
    shares = predictions(sklearn_model(RidgeClassifier()), CLASSES)
    codes = CLASSES["y"].cat.codes
    scores = RidgeClassifier().fit(X, codes).decision_function(X)
    np.testing.assert_array_equal(shares.argsort(axis=1), scores.argsort(axis=1))
    assert shares.max(axis=1).mean() == pytest.approx(
        (scores.argmax(axis=1) == codes).mean(), abs=0.1
    )


class First(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        return self

    def predict(self, x):
        return np.zeros(len(x), dtype=int)


def test_a_classifier_without_scores_says_so():
    with pytest.warns(RecipesWarning, match="no predict_proba"):
        assert (predictions(sklearn_model(First()), CLASSES) == [1, 0, 0]).all()


def test_tags_decide_what_reaches_an_estimator():
    data = pd.DataFrame({"x": [1, 2, np.nan] * 30, "y": [0, 10.0, 4] * 30})
    model = sklearn_model(HistGradientBoostingRegressor())
    for frame in (data, data.assign(x=["a", "b", None] * 30)):
        np.testing.assert_allclose(predictions(model, frame)[:, 0], data["y"], atol=1e-3)
    with pytest.warns(RecipesWarning, match="dropped 30 of 90"):
        fitted(sklearn_model(Ridge()), data)
    with pytest.raises(ColumnTypeError, match="step_dummy"):
        fitted(sklearn_model(Ridge()), data.assign(x=["a", "b"] * 45))


class Drawer(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.value_ = np.random.random()  # noqa: NPY002
        return self


def test_an_estimator_that_uses_numpys_global_state_is_seeded_and_leaves_no_trace():
    before = np.random.get_state()[1:3]  # noqa: NPY002
    values = [engine_fit(sklearn_model(Drawer(), seed=s)).engine_object().value_ for s in (1, 1, 2)]
    assert values[0] == values[1] != values[2]
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.parametrize("model", [sklearn_model(MLPRegressor()), mlp("regression")], ids=repr)
def test_an_interrupt_stops_the_run(model, monkeypatch):
    calls = []

    def interrupted(*_):
        calls.append(1)
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_backprop", interrupted)
    with pytest.raises(KeyboardInterrupt):
        workflow("y ~ .", model).fit_resamples(vfold_cv(NUMBERS, v=3))
    assert len(calls) == 1


@pytest.mark.parametrize("labels", [[2, 1], ["b", "a"]])
def test_class_weights_speak_of_the_users_labels(labels):
    y = np.where(NUMBERS["y"] > NUMBERS["y"].quantile(0.7), *labels)
    estimator = make_pipeline(StandardScaler(), LogisticRegression(class_weight={labels[1]: 10}))
    data = NUMBERS.assign(y=pd.Categorical(y, labels))
    found = predictions(sklearn_model(estimator), data)
    np.testing.assert_allclose(found[:, ::-1], estimator.fit(X, y).predict_proba(X), rtol=1e-6)
    with pytest.raises(ArgumentError, match="names 0, and the classes are"):
        fitted(sklearn_model(LogisticRegression(class_weight={0: 2})), data)


def test_a_pipeline_that_imputes_gets_the_missing_values():
    data = NUMBERS.assign(x0=NUMBERS["x0"].mask(NUMBERS.index % 2 == 0))
    estimator, x = make_pipeline(StandardScaler(), SimpleImputer(), Ridge()), data.drop(columns="y")
    found = predictions(sklearn_model(estimator), data)[:, 0]
    np.testing.assert_allclose(found, estimator.fit(x, data["y"]).predict(x))


def test_tune_may_stand_inside_the_estimator():
    inside = make_pipeline(StandardScaler(), Ridge(alpha=tune("a", range=(1, 100), log=True)))
    results = sklearn_model(inside).tune_grid("y ~ .", vfold_cv(NUMBERS, v=2, seed=1), grid=3)
    assert results.collect_metrics()["a"].unique().tolist() == [1.0, 10.0, 100.0]
    assert results.collect_metrics()["mean"].nunique() == 6


def test_an_svm_does_not_depend_on_metadata_routing():
    data = CLASSES.assign(w=np.linspace(0.5, 2, len(CLASSES)))
    flow = workflow("y ~ .", svm_rbf("classification")).add_case_weights(importance_weights("w"))
    with config_context(enable_metadata_routing=True):
        routed = flow.fit(data, seed=1).augment(data)
    pd.testing.assert_frame_equal(routed, flow.fit(data, seed=1).augment(data))
