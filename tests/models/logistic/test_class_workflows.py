"""Classes and clusters through workflows and tuning."""

import pickle

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from support import assert_matches_r, quiet, reference

from recipes_py import *
from recipes_py.metrics.base import Metric
from recipes_py.models.estimators.clustering import k_means
from recipes_py.models.logistic.specs import logistic_reg, multinom_reg
from recipes_py.modes.classification import Classification

SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
R = reference("classes")


@frozen(kw_only=True, repr=False)
class TrueChance(Metric):
    """The mean probability given to the true class."""

    name, mode, direction = "true_chance", "classification", "maximize"

    def score(self, batch, predictions):
        return predictions[:, np.arange(len(batch)), batch.y.astype(int)].mean(axis=1)

    def read(self, data, truth, estimate):
        raise NotImplementedError


CHANCE = metric_set(TrueChance())


@pytest.fixture(autouse=True)
def _classes_can_be_scored(monkeypatch):
    monkeypatch.setattr(Classification, "default_metrics", CHANCE)


OUTCOMES = {
    "text": (lambda sex: sex, "female", "male"),
    "categorical": (lambda sex: pd.Categorical(sex, ["male", "female"]), "female", "male"),
    "boolean": (lambda sex: sex == "male", False, True),
    "nullable": (lambda sex: (sex == "male").astype("boolean"), False, True),
    "integer": (lambda sex: (sex == "male").astype(int), 0, 1),
    "float": (lambda sex: (sex == "male").astype(float), 0, 1),
}


@pytest.mark.parametrize("kind", OUTCOMES)
def test_every_kind_of_outcome_is_predicted_and_resampled(kind, penguins):
    convert, female, male = OUTCOMES[kind]
    data = penguins[SIZES].assign(y=convert(penguins["sex"])).set_axis(np.arange(333) % 5)
    flow = workflow(recipe("y ~ .", data=data), logistic_reg())
    fit, new = flow.fit(data), data[::40]
    expected = np.array(R["glm"]["sizes"]["prob"])
    chances = fit.predict(new[SIZES], type="prob")
    np.testing.assert_allclose(chances[f".pred_{male}"], expected)
    np.testing.assert_allclose(chances[f".pred_{female}"], 1 - expected)
    both = fit.augment(new)
    assert list(both) == [".pred_class", *chances, *new]
    assert both.index.equals(new.index)
    assert both[".pred_class"].tolist() == [male if p > 0.5 else female for p in expected]

    folds = vfold_cv(data, v=2, seed=1)
    saved = flow.fit_resamples(folds, metrics=CHANCE, save_pred=True).collect_predictions()
    assert saved["y"].tolist() == data["y"].iloc[saved[".row"]].tolist()
    by_hand = pd.concat([flow.fit(s.analysis()).augment(s.assessment()) for s in folds.splits])
    np.testing.assert_allclose(saved[list(chances)], by_hand[list(chances)])
    assert saved[".pred_class"].tolist() == by_hand[".pred_class"].tolist()


@pytest.mark.parametrize(
    ("outcome", "spec", "values"),
    [
        ("sex", logistic_reg(), {}),
        ("island", multinom_reg(penalty=tune()), {"penalty": [0, 1]}),
        ("sex", logistic_reg(engine="glmnet", penalty=tune()), {"penalty": [0, 1e-3, 0.1]}),
        (
            "island",
            multinom_reg(engine="glmnet", penalty=tune(), mixture=tune()),
            {"penalty": [0.01, 0.1, 0.01], "mixture": [0, 1, 1]},
        ),
    ],
)
def test_the_plan_agrees_with_the_plain_loop(outcome, spec, values):
    data = load_dataset("penguins").dropna(subset=SIZES)[[*SIZES, outcome]]
    steps = recipe(f"{outcome} ~ .", data=data).step_pca(SIZES, num_comp=tune(), scale=True)
    grid = pd.DataFrame({"num_comp": [1, 3]})
    grid = grid.merge(pd.DataFrame(values), how="cross") if values else grid
    flow, folds = workflow(steps, spec), vfold_cv(data, v=2, seed=2)
    with quiet():
        planned, plain = (
            flow.tune_grid(grid=grid, resamples=folds, metrics=CHANCE, save_pred=True, reuse=reuse)
            for reuse in (True, False)
        )
        best = flow.finalize_workflow(choice := planned.select_best()).fit(data)
    for table in ("collect_metrics", "collect_predictions"):
        pd.testing.assert_frame_equal(getattr(planned, table)(), getattr(plain, table)(), rtol=1e-8)
    assert len(planned.collect_predictions(summarize=True)) == len(grid) * len(data)
    assert choice["num_comp"] == 3
    restored = pickle.loads(pickle.dumps(best))
    pd.testing.assert_frame_equal(restored.augment(data), best.augment(data))
    assert "(Intercept)" in repr(best)


@pytest.mark.parametrize("spec", [logistic_reg(), logistic_reg(engine="glmnet", penalty=0.1)])
def test_a_fold_with_one_class_is_a_note(spec):
    data = pd.DataFrame({"x": np.arange(12.0) % 5, "y": ["a"] * 12})
    data.loc[2, "y"] = "b"
    flow = workflow(recipe("y ~ x", data=data), spec)
    with quiet():
        results = flow.fit_resamples(vfold_cv(data, v=3, seed=1), metrics=CHANCE)
    assert results.collect_metrics()["n"].tolist() == [2]
    assert results.collect_notes()["note"].str.contains("every training row has the class").any()
    with pytest.raises(FitError, match="every training row has the class 'a'"):
        flow.fit(data.astype({"y": "category"}).drop(index=2))


def test_rows_with_missing_predictors_get_missing_classes(penguins):
    fit = workflow(recipe("island ~ body_mass_g", data=penguins), multinom_reg()).fit(penguins)
    with pytest.warns(RecipesWarning, match="missing for 1 row"):
        both = fit.augment(load_dataset("penguins").head())
    assert both.iloc[:, :4].isna().sum(axis=1).tolist() == [0, 0, 0, 4, 0]
    assert fit.predict(penguins.head(0), "prob").shape == (0, 3)


def clustered(data, count, **engine):
    steps = recipe("~ .", data=data).step_normalize(all_predictors())
    return workflow(steps, k_means(num_clusters=count).set_engine("stats", **engine)).fit(data)


def test_k_means_matches_r(penguins):
    fit, case = clustered(penguins[SIZES], 3, seed=1, nstart=50), R["k_means"]
    names = ["Cluster_1", "Cluster_2", "Cluster_3"]
    assert_matches_r(fit.tidy(), case["tidy"] | {"cluster": names})
    assert_matches_r(fit.glance().drop(columns="iter"), case["glance"])
    both = fit.augment(penguins)
    assert list(both) == [".pred_cluster", *penguins]
    assert both[".pred_cluster"].tolist() == [names[number - 1] for number in case["cluster"]]
    with pytest.warns(RecipesWarning, match="missing for 1 row"):
        found = fit.predict(load_dataset("penguins").head())[".pred_cluster"]
    assert found.isna().tolist() == [False, False, False, True, False]
    assert list(fit.predict(penguins.head(0))[".pred_cluster"].cat.categories) == names


def test_k_means_follows_the_seed(penguins):
    def centres(seed):
        set_seed(seed)
        return clustered(penguins[SIZES], 12, nstart=1).tidy()

    assert centres(1).equals(centres(1))
    assert not centres(1).equals(centres(2))
    assert centres(1).equals(clustered(penguins[SIZES], 12, nstart=1, seed=1).tidy())


def test_k_means_says_what_went_wrong(penguins):
    data = pd.DataFrame({"size": [1.0, 1, 2, 2]})
    assert list(clustered(data, 2).tidy()) == ["size_center", "size", "withinss", "cluster"]
    with pytest.raises(InputError, match="3 clusters from 2 distinct rows"):
        clustered(data, 3)
    with pytest.raises(InputError, match="5 clusters from 4 rows"):
        clustered(data, 5)
    with pytest.raises(ArgumentError, match="needs `num_clusters`"):
        clustered(data, None)
    with pytest.warns(RecipesWarning, match="did not converge in 1 step"):
        clustered(penguins[SIZES], 8, iter_max=1, seed=1)
