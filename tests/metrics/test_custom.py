"""Users' own metrics, tweaks, pickling, and classification metrics in tuning."""

import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from sklearn import metrics as sk
from support import counts, pcr_workflow, simulated

from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.metrics.classification.classes import accuracy, f_meas, sens
from recipes_py.metrics.classification.probability import brier_class, mn_log_loss, roc_auc
from recipes_py.metrics.custom import (
    metric_tweak,
    new_class_metric,
    new_numeric_metric,
    new_prob_metric,
)
from recipes_py.models.core.engine import Engine, EngineFit
from recipes_py.models.core.spec import ModelSpec

NUMBERS = pd.DataFrame({"y": [1, 2, 4, None], "p": [2, 2, 1, 5]})
CLASSES = pd.DataFrame(
    {"y": list("aabbb"), ".pred_class": list("abbbb"), ".pred_a": [0.9, 0.4, 0.3, 0.2, 0.1]}
)

error_rate = new_class_metric(lambda y, p: (y != p).mean(), "minimize", name="error_rate")
squared = new_prob_metric(
    lambda y, p: (((y == p.name) - p) ** 2).mean(), "minimize", name="squared"
)


def values(table):
    return pytest.approx(table[".estimate"].tolist())


def test_a_function_is_a_metric_named_after_it():
    table = new_numeric_metric(sk.max_error)(NUMBERS, "y", "p")
    assert table.to_numpy().tolist() == [["max_error", "standard", 3.0]]
    assert new_numeric_metric(partial(sk.mean_pinball_loss, alpha=0.9)).name == "mean_pinball_loss"
    assert new_numeric_metric(lambda y, p: 0).name == "custom"


def test_a_functions_keywords_are_options():
    pinball = new_numeric_metric(sk.mean_pinball_loss)
    assert values(pinball(NUMBERS, "y", "p", alpha=1)) == [1]
    assert values(metric_tweak("low", pinball, alpha=0)(NUMBERS, "y", "p")) == [1 / 3]


@pytest.mark.parametrize("event_level", [None, "second"])
def test_own_class_and_probability_metrics(event_level):
    table = metric_set(squared, error_rate)(CLASSES, "y", ".pred_class", event_level=event_level)
    assert values(table) == [1 / 5, 0.51 / 5]
    assert table[".estimator"].tolist() == ["binary", "binary"]


def test_scikit_learns_functions_take_zero_and_one():
    frame = pd.DataFrame({"y": [True, True, False], "e": [1, 0, 0], "p": [0.9, 0.2, 0.3]})
    own = metric_set(
        new_class_metric(sk.recall_score, "maximize"), new_prob_metric(sk.roc_auc_score, "maximize")
    )
    assert values(own(frame, "y", ["e", "p"])) == [0.5, 0.5]


def test_many_classes_come_as_a_frame():
    frame = pd.DataFrame({"y": list("abc"), ".pred_c": 0.5, ".pred_a": 0.2, ".pred_b": 0.3})
    of_c = new_prob_metric(lambda y, p: p["c"].mean(), "zero")
    assert values(of_c(frame, "y", starts_with(".pred"))) == [0.5]


def test_a_function_cannot_change_what_others_are_scored_on():
    def spoil(y, p):
        y[:], p[:] = 0, 0
        return 0

    truth, predictions = np.ones(2), np.ones((2, 2))
    new_numeric_metric(spoil).score(Batch.of_outcome(truth), predictions)
    assert truth.all()
    assert predictions.all()


def test_a_tweak_keeps_its_options_in_a_set():
    both = metric_set(sens, metric_tweak("of_a", sens, event_level="first"))
    assert values(both(CLASSES, "y", ".pred_class", event_level="second")) == [1, 0.5]


@pytest.mark.parametrize("twin", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy])
def test_metrics_pickle(twin):
    f2 = metric_tweak("f2", f_meas, beta=2, estimator="macro")
    built_in = metric_set(accuracy, sens.with_options(event_level="second"), f2, roc_auc)
    assert twin(built_in) == built_in
    assert twin(metric_set(rmse, mae)) == metric_set(rmse, mae)
    everything = metric_set(*built_in, error_rate, metric_tweak("again", squared))
    expected = everything(CLASSES, "y", ".pred_class")
    pd.testing.assert_frame_equal(twin(everything)(CLASSES, "y", ".pred_class"), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: new_numeric_metric("mae"), "a function"),
        (lambda: new_numeric_metric(mae), "a metric already"),
        (lambda: new_numeric_metric(lambda y: 0), "must take \\(truth, estimate\\)"),
        (lambda: new_class_metric(sk.f1_score, "up"), "`direction`"),
        (lambda: new_numeric_metric(np.subtract)(NUMBERS, "y", "p"), "one number, got a Series"),
        (lambda: error_rate(CLASSES, "y", "y", event_level="second"), "no option 'event_level'"),
        (lambda: metric_tweak(f_meas, "f2"), "`name`"),
        (lambda: metric_tweak("f2", len), "a metric such as"),
        (lambda: metric_tweak("f2", f_meas, bet=2), "no option 'bet'. It has .*'beta'"),
        (lambda: metric_tweak("f2", f_meas, beta=2).with_options(beta=1), "has fixed 'beta'"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(RecipesError, match=message):
        call()


def test_own_metrics_in_tuning():
    data = simulated()
    metrics = metric_set(new_numeric_metric(sk.mean_absolute_error), mae)
    results = pcr_workflow("y ~ .", data).tune_grid(
        grid=counts(1, 2, 3), resamples=vfold_cv(data, v=3, seed=1), metrics=metrics
    )
    means = results.collect_metrics().pivot(index="num_comp", columns=".metric", values="mean")
    np.testing.assert_allclose(means["mean_absolute_error"], means["mae"])


@frozen
class LogisticOfFirst(EngineFit):
    def predict(self, x):
        p = 1 / (1 + np.exp(-x[:, 0]))
        return np.column_stack([1 - p, p])


@frozen(kw_only=True)
class Fixed(Engine):
    name = "fixed"
    modes = ("classification",)

    def fit(self, design):
        return LogisticOfFirst()


@pytest.mark.parametrize("dtype", [bool, int])
def test_classification_in_resampling(dtype):
    data = simulated()
    data["y"] = (data["y"] > 0).astype(dtype)
    flow = workflow(recipe("y ~ x0", data=data), ModelSpec("fixed", (Fixed,)))
    folds = vfold_cv(data, v=3, seed=1)
    held = [(each["y"], 1 / (1 + np.exp(-each["x0"]))) for each in (s.assessment() for s in folds)]
    independent = {
        "roc_auc": sk.roc_auc_score,
        "accuracy": lambda y, p: sk.accuracy_score(y, p > 0.5),
        "brier_class": sk.brier_score_loss,
        "sens": lambda y, p: sk.recall_score(y, p > 0.5),
        "error_rate": lambda y, p: sk.zero_one_loss(y, p > 0.5),
        "mn_log_loss": sk.log_loss,
        "squared": sk.brier_score_loss,
    }
    default = flow.fit_resamples(folds, save_pred=True)
    assert default.metrics == metric_set(roc_auc, accuracy, brier_class)
    others = flow.fit_resamples(folds, metrics=metric_set(sens, error_rate, mn_log_loss, squared))
    table = pd.concat([default.collect_metrics(), others.collect_metrics()]).set_index(".metric")
    expected = {name: np.mean([f(*fold) for fold in held]) for name, f in independent.items()}
    assert table["mean"].to_dict() == pytest.approx(expected)
    again = default.metrics(default.collect_predictions(), "y", ".pred_class", by="id")
    for name, mean in again.groupby(".metric")[".estimate"].mean().items():
        assert mean == pytest.approx(expected[name])
