"""XGBoost and LightGBM through `sklearn_model`."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from model_cases import (
    DATA,
    NUMBERS,
    assert_reuse_changes_nothing,
    crossed,
    fitted,
)
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

from recipes_py import *

XGBOOST = {"enable_categorical": True, "subsample": 0.8}
LIGHTGBM = {"min_child_samples": 3, "learning_rate": 0.3, "colsample_bytree": 0.8}
REGRESSORS = [XGBRegressor(**XGBOOST), LGBMRegressor(**LIGHTGBM)]
CLASSIFIERS = [XGBClassifier(**XGBOOST), LGBMClassifier(**LIGHTGBM)]
TRUSTED = [
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBRegressor",
]


def each(*estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: type(e).__name__)


@each(*REGRESSORS)
def test_gaps_and_levels_are_taken_as_from_a_frame_and_saved(estimator, tmp_path, capfd):
    data = pd.concat([NUMBERS] * 10, ignore_index=True)
    data["g"] = pd.Categorical(np.random.default_rng(0).choice([*"abcdef", None], 800))
    data["y"] += 9 * data["g"].isin(["b", "e"])
    data.loc[::3, "x0"] = np.nan
    model = sklearn_model(estimator, n_estimators=4, random_state=1)
    (fit := fitted(model, data)).save(tmp_path / "fit.zip")
    assert capfd.readouterr().out == ""
    own = type(estimator)(**estimator.get_params()).set_params(n_estimators=4, random_state=1)
    expected = own.fit(data.drop(columns="y"), data["y"]).predict(data.drop(columns="y"))
    for one in (fit, load(tmp_path / "fit.zip", trusted=TRUSTED)):
        np.testing.assert_allclose(one.predict(data)[".pred"], expected, rtol=1e-6)
    assert fit.vi()["Variable"].isin(data.columns).all()


def test_xgboost_takes_levels_only_when_told_to():
    with pytest.raises(ColumnTypeError, match="step_dummy"):
        fitted(
            sklearn_model(XGBRegressor(enable_categorical=False)), NUMBERS.assign(g=["a", "b"] * 40)
        )


@each(*REGRESSORS, *CLASSIFIERS)
@pytest.mark.parametrize("patience", [None, 3])
def test_one_run_serves_every_number_of_trees(estimator, patience, monkeypatch):
    model = sklearn_model(estimator, n_estimators=tune(), early_stopping_rounds=patience)
    data, grid = DATA[model.mode], crossed(n_estimators=[1, 25, 4, 9])
    assert_reuse_changes_nothing(workflow("y ~ .", model), data, grid)
    runs, from_library = [], type(estimator).set_params

    def counted(self, **values):
        runs.extend([self.n_estimators] if "random_state" in values else [])
        return from_library(self, **values)

    monkeypatch.setattr(type(estimator), "set_params", counted)
    workflow("y ~ .", model).tune_grid(vfold_cv(data, v=2, seed=1), grid=grid)
    assert runs == [25, 25]


@each(
    XGBRFRegressor(),
    XGBRegressor(booster="gblinear"),
    LGBMRegressor(boosting_type="dart", **LIGHTGBM),
)
def test_runs_that_do_not_only_add_trees_are_not_shared(estimator):
    flow = workflow("y ~ .", sklearn_model(estimator, n_estimators=tune()))
    assert_reuse_changes_nothing(flow, NUMBERS, crossed(n_estimators=[3, 12]))


@each(*REGRESSORS, *CLASSIFIERS)
def test_early_stopping_takes_weights_and_is_saved(estimator, tmp_path):
    model = sklearn_model(estimator, early_stopping_rounds=2, validation=0.3, seed=1)
    data = DATA[model.mode].assign(w=np.arange(80) % 3 + 0.5)
    fit = workflow("y ~ .", model).add_case_weights(importance_weights("w")).fit(data)
    own = fit.extract_fit_engine()
    assert (own.best_iteration if hasattr(own, "best_iteration") else own.best_iteration_) < 60
    fit.save(tmp_path / "fit.zip")
    trusted = [*TRUSTED, f"{type(own).__module__}.{type(own).__name__}"]
    pd.testing.assert_frame_equal(
        load(tmp_path / "fit.zip", trusted=trusted).augment(data), fit.augment(data)
    )


@each(*REGRESSORS)
def test_validation_without_early_stopping_is_refused(estimator):
    with pytest.raises(ArgumentError, match="go together"):
        fitted(sklearn_model(estimator, validation=0.2))


@each(*CLASSIFIERS)
def test_scale_pos_weight_weighs_the_event(estimator):
    data = NUMBERS.assign(y=np.where(NUMBERS["y"] + 9 * np.sin(NUMBERS.index) > 3, "a", "b"))
    models = [sklearn_model(estimator, n_estimators=2, scale_pos_weight=w, seed=1) for w in (1, 9)]
    plain, weighted = (fitted(each, data).predict(data, "prob")[".pred_a"] for each in models)
    assert weighted.mean() > plain.mean()


@each(XGBClassifier(objective="binary:logitraw"), LGBMClassifier(objective="regression"))
def test_an_objective_without_probabilities_is_refused(estimator):
    with pytest.raises(ArgumentError, match="does not give class probabilities"):
        fitted(sklearn_model(estimator), DATA["classification"])


@each(*REGRESSORS)
def test_the_extracted_estimator_takes_the_users_frame(estimator):
    data = NUMBERS.assign(g=["pear", "Fig", "apple", "date"] * 20)
    data["y"] += 30 * (data["g"] == "Fig")
    model = sklearn_model(estimator, n_estimators=3, monotone_constraints={"x1": -1})
    fit, x = fitted(model, data), data.drop(columns="y")
    x["g"] = pd.Categorical(x["g"], ["apple", "date", "Fig", "pear"])
    np.testing.assert_allclose(fit.extract_fit_engine().predict(x), fit.predict(data)[".pred"])


@pytest.mark.parametrize("mode", list(DATA))
def test_catboost_takes_levels_arguments_and_early_stopping(mode, tmp_path, monkeypatch, capfd):
    catboost = pytest.importorskip("catboost", "1.2.10")
    monkeypatch.chdir(tmp_path)
    kind = catboost.CatBoostRegressor if mode == "regression" else catboost.CatBoostClassifier
    data = DATA[mode].assign(g=pd.Categorical([*"abc", None] * 20))
    fit = fitted(sklearn_model(kind(iterations=5), depth=2, random_state=1), data)
    x = data.drop(columns="y").assign(g=[*"abc", "(missing)"] * 20)
    assert (capfd.readouterr().out, list(tmp_path.iterdir())) == ("", [])
    own = kind(iterations=5, depth=2, random_state=1, verbose=False, thread_count=1)
    own.fit(x, data["y"] if mode == "regression" else data["y"].cat.codes, cat_features=["g"])
    expected = own.predict(x)[:, None] if mode == "regression" else own.predict_proba(x)
    type = "numeric" if mode == "regression" else "prob"
    np.testing.assert_allclose(fit.predict(data, type), expected, rtol=1e-6)
    fit.save("fit.zip")
    loaded = load("fit.zip", trusted=[f"catboost.core.{kind.__name__}"])
    pd.testing.assert_frame_equal(loaded.predict(data, type), fit.predict(data, type))
    model = sklearn_model(
        kind(iterations=9, depth=tune(), cat_features=["g"]), early_stopping_rounds=2
    )
    assert_reuse_changes_nothing(workflow("y ~ .", model), data, crossed(depth=[1, 2]))
    with pytest.raises(ArgumentError, match="'x0', which is not a nominal"):
        fitted(sklearn_model(kind(iterations=2, cat_features=["g", "x0"])), data)
    with pytest.raises(ArgumentError, match="Did you mean 'depth'"):
        sklearn_model(kind(), dept=3)
