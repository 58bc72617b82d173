"""Every metric, curve and confusion matrix against what `reference/metrics.R` stored."""

import warnings

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference

from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.metrics.classification.classes import (
    accuracy,
    bal_accuracy,
    detection_prevalence,
    f_meas,
    j_index,
    kap,
    mcc,
    npv,
    ppv,
    precision,
    recall,
    sens,
    spec,
)
from recipes_py.metrics.classification.confusion import conf_mat
from recipes_py.metrics.classification.curves import pr_curve, roc_curve
from recipes_py.metrics.classification.probability import (
    average_precision,
    brier_class,
    mn_log_loss,
    pr_auc,
    roc_auc,
)
from recipes_py.metrics.custom import metric_tweak
from recipes_py.metrics.regression.numeric import ccc, huber_loss, mape, mpe, msd, rpd, rpiq, smape

R = reference("metrics")
AVERAGES = ["macro", "macro_weighted", "micro"]
PROBABILITIES = starts_with(".pred_")

OF_NUMBERS = metric_set(mape, smape, mpe, msd, ccc, huber_loss, rpd, rpiq)
OF_CLASSES = metric_set(
    *(accuracy, kap, sens, spec, precision, recall, f_meas, mcc, bal_accuracy, j_index, ppv, npv),
    detection_prevalence,
)
AREAS = metric_set(roc_auc, pr_auc, average_precision)
OF_PROBABILITIES = metric_set(*AREAS, mn_log_loss, brier_class)


def classified(name):
    frame = pd.DataFrame(R["data"][name])
    classes = pd.CategoricalDtype([column.removeprefix(".pred_") for column in frame.columns[3:]])
    frame.index = [0] * len(frame)
    return frame.astype({"y": classes, ".pred_class": classes})


NUMERIC, TWO, MANY = pd.DataFrame(R["data"]["numeric"]), classified("two"), classified("many")


def spelled(table):
    """With infinity as the R script wrote it."""
    return table.replace({np.inf: 1e300, -np.inf: -1e300})


def assert_matches_and_warns(metrics, expected, *arguments, **options):
    """The values are R's, and each metric that has no finite value says why."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RecipesWarning)
        table = metrics(*arguments, **options)
    assert_matches_r(spelled(table), expected)
    warned = {warning.message.location for warning in caught}
    assert set(table[".metric"][~np.isfinite(table[".estimate"])]) <= warned


def test_numeric_metrics():
    assert_matches_r(OF_NUMBERS(NUMERIC, "y", "p", by="g"), R["numeric"]["grouped"])
    assert_matches_r(ccc(NUMERIC, "y", "p", bias=True), R["numeric"]["bias"])
    assert_matches_r(huber_loss(NUMERIC, "y", "p", delta=2.5), R["numeric"]["delta"])


@pytest.mark.parametrize(
    ("case", "y", "p"),
    [
        ("zero_truth", [0, 1, 2], [1, 1, 3]),
        ("exact", [0, 1, 2], [0, 1, 2]),
        ("one_row", [1], [2]),
        ("constant", [1, 1], [1, 1]),
    ],
)
def test_undefined_numeric_metrics(case, y, p):
    frame = pd.DataFrame({"y": y, "p": p})
    assert_matches_and_warns(OF_NUMBERS, R["numeric"][case], frame, "y", "p")


@pytest.mark.parametrize(("event_level", "case"), [(None, "first"), ("second", "second")])
def test_two_classes(event_level, case):
    table = OF_CLASSES(TWO, "y", ".pred_class", event_level=event_level)
    assert_matches_r(table, R["classes"]["two"][case])


@pytest.mark.parametrize("estimator", AVERAGES)
def test_many_classes(estimator):
    table = OF_CLASSES(MANY, "y", ".pred_class", estimator=estimator)
    assert_matches_r(table, R["classes"]["many"][estimator])


def test_grouped_classes():
    assert_matches_and_warns(OF_CLASSES, R["classes"]["grouped"], MANY, "y", ".pred_class", by="g")


def test_options_of_class_metrics():
    tweaked = metric_set(
        metric_tweak("f2", f_meas, beta=2),
        metric_tweak("linear", kap, weighting="linear"),
        metric_tweak("quadratic", kap, weighting="quadratic"),
        metric_tweak("ppv_rare", ppv, prevalence=0.1),
        metric_tweak("npv_rare", npv, prevalence=0.1),
    )
    assert_matches_r(tweaked(TWO, "y", ".pred_class"), R["classes"]["tweaked_two"])
    for estimator, expected in R["classes"]["tweaked_many"].items():
        assert_matches_r(tweaked(MANY, "y", ".pred_class", estimator=estimator), expected)


@pytest.mark.parametrize("case", R["classes"]["sparse"])
def test_absent_classes(case):
    y, p, classes = map(list, case.split("/"))
    frame = pd.DataFrame({"y": y, "p": p}, dtype=pd.CategoricalDtype(classes))
    for estimator, expected in R["classes"]["sparse"][case].items():
        assert_matches_and_warns(OF_CLASSES, expected, frame, "y", "p", estimator=estimator)


@pytest.mark.parametrize("estimate", [".pred_no", ".pred_yes", [".pred_yes", ".pred_no"], "p"])
def test_probabilities_of_two_classes(estimate):
    table = OF_PROBABILITIES(TWO.assign(p=TWO[".pred_no"]), "y", estimate)
    assert_matches_r(table, R["probability"]["first"])


@pytest.mark.parametrize("estimate", [".pred_yes", "p"])
def test_probabilities_of_the_second_level(estimate):
    table = OF_PROBABILITIES(TWO.assign(p=TWO[".pred_yes"]), "y", estimate, event_level="second")
    assert_matches_r(table[:3], R["probability"]["second"])
    # The losses cannot depend on which class is called the event. R's Brier score does.
    np.testing.assert_allclose(table[".estimate"][3:], R["probability"]["first"][".estimate"][3:])


def test_probabilities_of_many_classes():
    expected = R["probability"]
    assert_matches_r(OF_PROBABILITIES(MANY, "y", PROBABILITIES), expected["many"])
    assert_matches_r(OF_PROBABILITIES(MANY, "y", PROBABILITIES, by="g"), expected["grouped"])
    assert_matches_r(mn_log_loss(MANY, "y", PROBABILITIES, sum=True), expected["sum"])
    for estimator, table in expected["averaged"].items():
        assert_matches_r(AREAS(MANY, "y", PROBABILITIES, estimator=estimator), table)


def test_probabilities_of_absent_classes():
    expected, no_top = R["probability"], MANY[MANY["y"] != "top"]
    assert_matches_and_warns(OF_PROBABILITIES, expected["no_top"], no_top, "y", PROBABILITIES)
    for estimator, table in expected["no_top_averaged"].items():
        assert_matches_and_warns(AREAS, table, no_top, "y", PROBABILITIES, estimator=estimator)
    for only, table in expected["only"].items():
        assert_matches_and_warns(OF_PROBABILITIES, table, TWO[TWO["y"] == only], "y", ".pred_no")
    only_low = MANY[MANY["y"] == "low"]
    assert_matches_and_warns(roc_auc, expected["only_low"], only_low, "y", PROBABILITIES)


def test_a_certain_mistake_has_a_finite_log_loss():
    frame = pd.DataFrame({"y": list("abb"), "p": [0, 0, 1]})
    assert_matches_r(mn_log_loss(frame, "y", "p"), R["probability"]["certain"])


@pytest.mark.parametrize("estimate", [".pred_class", PROBABILITIES, list(MANY.columns[:1:-1])])
def test_mixed_set(estimate):
    mixed = metric_set(roc_auc, accuracy, brier_class, sens)
    assert_matches_r(mixed(MANY, "y", estimate), R["probability"]["mixed"])
    weighted = mixed(MANY, "y", estimate, estimator="macro_weighted")
    assert_matches_r(weighted, R["probability"]["mixed_weighted"])


@pytest.mark.parametrize("curve", [roc_curve, pr_curve])
def test_curves(curve):
    expected = R["curves"][curve.__name__]
    assert_matches_r(spelled(curve(TWO, "y", ".pred_no")), expected["first"])
    second = curve(TWO, "y", PROBABILITIES, event_level="second")
    assert_matches_r(spelled(second), expected["second"])
    assert_matches_r(spelled(curve(MANY, "y", PROBABILITIES, by="g")), expected["grouped"])


def test_pr_curve_without_events():
    with pytest.warns(RecipesWarning, match="no row is truly 'no'"):
        curve = pr_curve(TWO[TWO["y"] == "yes"], "y", ".pred_no")
    assert_matches_r(spelled(curve), R["no_events"])


@pytest.mark.parametrize(
    ("case", "frame", "options"),
    [
        ("two", TWO, {"prevalence": 0.2, "beta": 0.5, "event_level": "second"}),
        ("many", MANY, {"estimator": "micro"}),
    ],
)
def test_conf_mat(case, frame, options):
    matrix, expected = conf_mat(frame, "y", ".pred_class"), R["conf_mat"][case]
    assert matrix.table.to_numpy().tolist() == expected["table"]
    assert list(matrix.table.index) == list(matrix.table) == list(frame["y"].cat.categories)
    assert_matches_r(matrix.tidy(), expected["tidy"])
    assert_matches_r(matrix.summary(), expected["summary"])
    assert_matches_r(matrix.summary(**options), expected["options"])


def test_fractional_weights():
    expected = R["weighted"]
    numeric, two, many = (each.assign(w=expected["w"]) for each in (NUMERIC, TWO, MANY))
    sound = metric_set(rmse, mae, rsq, rsq_trad, *OF_NUMBERS.metrics[:-1])
    assert_matches_r(sound(numeric, "y", "p", by="g", case_weights="w"), expected["numeric"])
    assert_matches_r(ccc(numeric, "y", "p", bias=True, case_weights="w"), expected["bias"])
    assert_matches_r(OF_CLASSES(two, "y", ".pred_class", case_weights="w"), expected["two"])
    for estimator, table in expected["many"].items():
        ours = OF_CLASSES(many, "y", ".pred_class", estimator=estimator, case_weights="w")
        assert_matches_r(ours, table)
    ours = metric_set(*AREAS, mn_log_loss)(two, "y", ".pred_no", case_weights="w")
    assert_matches_r(ours, expected["probability"])
    for estimator, table in expected["areas"].items():
        ours = AREAS(many, "y", PROBABILITIES, estimator=estimator, case_weights="w")
        assert_matches_r(ours, table)
    for curve in (roc_curve, pr_curve):
        ours = curve(two, "y", ".pred_no", case_weights=importance_weights("w"))
        assert_matches_r(spelled(ours), expected[curve.__name__])
    matrix = conf_mat(many, "y", ".pred_class", case_weights="w")
    np.testing.assert_allclose(matrix.table, expected["table"])


@pytest.mark.parametrize("frame", [TWO, MANY, MANY[MANY["y"] != "top"]], ids=["2", "4", "3 of 4"])
def test_candidates_scored_together_match_those_scored_on_a_frame(frame):
    truth = frame["y"].dropna()
    classes = tuple(truth.cat.categories)
    stack = np.random.default_rng(0).dirichlet(np.ones(len(classes)), size=(2, len(truth)))
    stack[1, :, 0] = 0
    metrics = metric_set(*OF_CLASSES, *OF_PROBABILITIES)
    with quiet():
        together = [
            m.score(Batch.of_outcome(truth.cat.codes.to_numpy(float), classes), stack)
            for m in metrics
        ]
        for at, each in enumerate(stack):
            alone = pd.DataFrame(each, columns=[f".pred_{level}" for level in classes])
            alone["y"], alone[".pred_class"] = truth.array, np.take(classes, each.argmax(axis=1))
            expected = metrics(alone, "y", ".pred_class")[".estimate"]
            np.testing.assert_allclose(np.array(together)[:, at], expected, atol=1e-14)


def test_numeric_candidates_scored_together():
    y = NUMERIC["y"].to_numpy()
    stack = y + np.random.default_rng(0).normal(size=(3, len(y)))
    together = np.array([metric.score(Batch.of_outcome(y), stack) for metric in OF_NUMBERS])
    alone = [OF_NUMBERS(pd.DataFrame({"y": y, "p": p}), "y", "p")[".estimate"] for p in stack]
    np.testing.assert_allclose(together.T, alone)
