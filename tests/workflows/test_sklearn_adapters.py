import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import counts, pcr_workflow, simulated

from recipes_py import *

SCALED = recipe("y ~ .", data=simulated()).step_normalize(all_numeric_predictors())
ESTIMATORS = [
    SCALED.step_pca(all_predictors(), num_comp=2).to_sklearn(),
    workflow(SCALED, linear_reg()).to_sklearn(),
    workflow(SCALED, logistic_reg()).to_sklearn(),
    workflow("y ~ .", multinom_reg(penalty=0.01)).to_sklearn(),
    workflow(SCALED, k_means(num_clusters=3).set_args(seed=1)).to_sklearn(),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_scikit_learns_checks(estimator, monkeypatch):
    # Version 1.6 makes two classes by whichever row comes first, so its shuffled copy gets others.
    enforce = estimator_checks._enforce_estimator_tags_y

    def by_the_least(estimator, y):
        first = np.argmin(y) if y.ndim == 1 and y.size else 0
        return np.roll(enforce(estimator, np.roll(y, -first, axis=0)), first, axis=0)

    if sklearn.__version__.startswith("1.6."):
        monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_y", by_the_least)
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_scikit_learns_checks_of_names(check):
    getattr(estimator_checks, check)("RecipeTransformer", ESTIMATORS[0])


@pytest.mark.parametrize("as_pipeline", [False, True])
def test_a_grid_search_gives_what_tuning_gives(hitters, as_pipeline):
    wf, folds = pcr_workflow("Salary ~ .", hitters), vfold_cv(hitters, v=4, seed=1)
    estimator, name = wf.to_sklearn(), "num_comp"
    if as_pipeline:
        estimator = make_pipeline(wf.extract_preprocessor().to_sklearn(), LinearRegression())
        name = "recipetransformer__num_comp"
    search = GridSearchCV(estimator, {name: [1, 6]}, cv=folds, scoring="neg_mean_absolute_error")
    search.fit(hitters.drop(columns="Salary"), hitters["Salary"])
    ours = wf.tune_grid(folds, grid=counts(1, 6), metrics=mae).collect_metrics()["mean"]
    np.testing.assert_allclose(-search.cv_results_["mean_test_score"], ours)


def test_the_transformer_gives_predictors_alone(hitters):
    data = hitters.reset_index(names="player").set_axis(hitters.index)
    steps = recipe("Salary ~ player + Hits + League", data=data).update_role(
        "player", new_role="id"
    )
    transformer = clone(steps.step_dummy("League").to_sklearn()).set_output(transform="pandas")
    for x in (data, data[["League", "Hits"]]):
        result = transformer.fit_transform(x)
        assert list(result) == list(transformer.get_feature_names_out()) == ["Hits", "League_N"]
        assert result.index.equals(data.index)
    assert steps.to_sklearn().fit_transform(data)["League"].equals(data["League"])


def test_target_encoding_is_cross_fitted_in_a_pipeline():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"g": pd.Categorical(np.arange(400) // 2), "y": random.normal(size=400)})
    encoder = recipe("y ~ g", data=data).step_target_encode("g", smooth=0, seed=1).to_sklearn()
    crossed = encoder.fit_transform(data[["g"]], data["y"])[:, 0]
    seen = encoder.transform(data)[:, 0]
    assert (
        abs(np.corrcoef(crossed, data["y"])[0, 1]) < 0.2 < 0.6 < np.corrcoef(seen, data["y"])[0, 1]
    )


def test_classes_keep_their_labels_whatever_their_order(penguins):
    species = pd.Categorical(penguins["species"], ["Gentoo", "Chinstrap", "Adelie"])
    data = penguins.assign(species=species)
    wf = workflow("species ~ bill_length_mm + sex", multinom_reg(penalty=0.1))
    estimator = wf.to_sklearn().fit(data.drop(columns="species"), data["species"])
    expected = wf.fit(data).predict(data, "prob")[[f".pred_{each}" for each in estimator.classes_]]
    np.testing.assert_allclose(estimator.predict_proba(data), expected)
    assert cross_val_score(wf.to_sklearn(), data, data["species"], cv=3).min() > 0.7


def test_y_is_paired_by_position_and_predicted_in_its_own_units(hitters):
    wf = workflow(recipe("Salary ~ Hits", data=hitters).step_log("Salary"), linear_reg())
    folds, y = vfold_cv(hitters, v=3, seed=1), hitters["Salary"].reset_index(drop=True)
    ours = wf.fit_resamples(folds, save_pred=True).collect_predictions(summarize=True)[".pred"]
    np.testing.assert_allclose(
        cross_val_predict(wf.to_sklearn(), hitters[["Hits"]], y, cv=folds), ours
    )


def test_what_scikit_learn_could_not_follow_is_refused(hitters):
    x, y, start = hitters[["Hits"]], hitters["Salary"], recipe("Salary ~ Hits", data=hitters)
    with pytest.raises(ArgumentError, match="cannot do the same to y"):
        start.step_arrange("Hits").to_sklearn().fit_transform(x, y)
    with pytest.raises(ArgumentError, match="changed outcome"):
        workflow("log(Salary) ~ Hits", linear_reg()).to_sklearn().fit(x, y)
    with pytest.raises(InputError, match="2 columns without names"):
        start.to_sklearn().fit(np.ones((9, 2)))
    with pytest.raises(ColumnError, match="'Walks'"):
        recipe("Salary ~ .", data=hitters).to_sklearn().fit(hitters.drop(columns="Walks"))
    with pytest.raises(ArgumentError, match="Invalid parameter 'k'.*'num_comp'"):
        pcr_workflow("Salary ~ .", hitters).to_sklearn().set_params(k=1)
    with pytest.raises(ArgumentError, match="no value for 'num_comp'"):
        pcr_workflow("Salary ~ .", hitters).to_sklearn().fit(hitters, y)


def test_an_array_may_have_gaps_that_a_step_fills():
    x = np.array([[1.0], [np.nan], [3.0]])
    steps = recipe("y ~ .", data=simulated()).step_impute_mean(all_predictors())
    assert steps.to_sklearn().fit_transform(x).tolist() == [[1], [2], [3]]
