"""The metrics of `reference/more_metrics.R`, thresholds, calibration, and the docstrings."""

import doctest
import inspect
import pydoc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_matches_r, quiet, reference

import recipes_py
from recipes_py import *
from recipes_py.metrics.base import Metric

R = reference("more_metrics")
NUMERIC, TWO, MANY, COSTS = map(pd.DataFrame, R["data"].values())
PREDICTED = starts_with(".pred_")


@pytest.mark.parametrize(("case", "weights"), [("plain", None), ("weighted", "w")])
def test_figures_are_those_of_yardstick(case, weights):
    of_numbers = metric_set(
        *(mase, iic, huber_loss_pseudo, poisson_log_loss),
        metric_tweak("m4", mase, m=4),
        metric_tweak("trained", mase, mae_train=2),
        metric_tweak("wide", huber_loss_pseudo, delta=3),
    )
    costly = metric_tweak("costly", classification_cost, costs=COSTS)
    of_two = metric_set(sensitivity, specificity, gain_capture, classification_cost, costly)
    of_many = metric_set(*of_two, roc_aunp, roc_aunu)
    assert_matches_r(of_numbers(NUMERIC, "y", "p", case_weights=weights), R[case]["numeric"])
    for name, frame, metrics in [("two", TWO, of_two), ("many", MANY, of_many)]:
        for prefix, function in [("", metrics), ("gain_", gain_curve), ("lift_", lift_curve)]:
            table = function(frame, "y", PREDICTED, case_weights=weights)
            if function is of_many:
                # R weights this average too, but labels it "macro".
                assert table[".estimator"][5] == "macro_weighted"
                table.loc[5, ".estimator"] = "macro"
            assert_matches_r(table, R[case][prefix + name])


def test_pseudo_huber_loss_keeps_tiny_and_huge_errors():
    assert huber_loss_pseudo_vec([0], [1e-12]) == pytest.approx(5e-25, abs=0)
    assert huber_loss_pseudo_vec([0], [1e200]) == pytest.approx(1e200)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mase_vec([1, 1], [1, 2]), "naive forecast has no error"),
        (lambda: mase_vec([1, 2], [1, 3], m=2), "more than 2 rows"),
        (lambda: iic_vec([1, 2], [2, 4]), "no prediction is too high, or all are"),
        (lambda: poisson_log_loss_vec([0, 1], [-1, 1]), "negative"),
        (lambda: poisson_log_loss_vec([0, 1], [0, 0]), "predicted to be 0"),
    ],
)
def test_an_undefined_figure_says_why(call, message):
    with pytest.warns(RecipesWarning, match=message):
        assert not np.isfinite(call())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rmse_vec([1, 2], [1]), "rmse_vec: .*same length"),
        (lambda: rmse_vec("y", "p"), "a list, an array or a Series"),
        (lambda: rmse_vec([1], [1], case_weights=frequency_weights("n")), "`case_weights` must"),
        (lambda: rmse_vec([1], [1], by="g"), "no option 'by'"),
        (lambda: classification_cost.with_options(costs=COSTS[["cost"]]), "a frame with"),
        (lambda: classification_cost(TWO, "y", PREDICTED, costs=COSTS.replace("a", "A")), "'A'"),
        (lambda: classification_cost(TWO, "y", PREDICTED, costs=COSTS.iloc[[0, 0]]), "twice"),
        (lambda: threshold_perf(MANY, "y", PREDICTED), "two classes"),
        (lambda: threshold_perf(TWO, "y", "w"), "outside 0 to 1"),
        (lambda: threshold_perf(TWO, "y", ".pred_a", 50), "from 0 to 1"),
        (lambda: threshold_perf(TWO, "y", ".pred_a", metrics=roc_auc), "predicted classes"),
        (lambda: cal_plot_breaks(TWO, "y", "w"), "outside 0 to 1"),
        (lambda: cal_plot_regression(NUMERIC.assign(p=np.nan), "y", "p"), "nothing to draw"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(RecipesError, match=message):
        call()


def test_a_series_of_probabilities_goes_by_its_name():
    assert roc_auc_vec(TWO["y"], TWO[".pred_b"]) == roc_auc_vec(TWO["y"], TWO[".pred_a"].tolist())


def test_new_metrics_score_resamples(penguins):
    costs = pd.DataFrame({"truth": ["male"], "estimate": ["female"], "cost": [3]})
    metrics = metric_set(sensitivity, gain_capture, classification_cost.with_options(costs=costs))
    results = workflow("sex ~ body_mass_g", logistic_reg()).fit_resamples(
        vfold_cv(penguins, v=3, seed=1), metrics=metrics, save_pred=True
    )
    expected = metrics(results.collect_predictions(), "sex", PREDICTED, by="id")
    found = results.collect_metrics().set_index(".metric")["mean"].to_dict()
    assert found == pytest.approx(expected.groupby(".metric")[".estimate"].mean().to_dict())


@pytest.mark.parametrize(("level", "event", "other"), [(None, "a", "b"), ("second", "b", "a")])
def test_a_threshold_scores_the_classes_that_it_gives(level, event, other):
    own = new_class_metric(lambda y, p, case_weights: (y != p) @ case_weights, "minimize")
    metrics, frame = metric_set(sens, spec, mcc, own), TWO.assign(g=np.arange(40) % 2)
    options = {"by": "g", "case_weights": "w", "event_level": level}
    with quiet():
        table = threshold_perf(frame, "y", f".pred_{event}", [1, 0.5, 0, 0.375], metrics, **options)
        for cut, part in table.groupby(".threshold"):
            called = frame.assign(e=np.where(frame[f".pred_{event}"] >= cut, event, other))
            expected = metrics(called, "y", "e", **options)[".estimate"].to_numpy()
            distance = (1 - expected[:2]) ** 2 + (1 - expected[2:4]) ** 2
            np.testing.assert_allclose(part[".estimate"], [*expected, *distance])
    assert list(table) == ["g", ".threshold", ".metric", ".estimator", ".estimate"]


def test_the_default_thresholds_and_metrics():
    table = threshold_perf(TWO, "y", ".pred_a")
    assert list(table[".metric"].unique()) == ["sensitivity", "specificity", "j_index", "distance"]
    np.testing.assert_allclose(table[".threshold"], np.tile(np.linspace(0.5, 1, 21), 4))
    holed = TWO.assign(y=TWO["y"].shift())
    assert threshold_perf(holed, "y", ".pred_a", na_rm=False)[".estimate"].isna().all()


def test_calibration_bins_have_wilsons_intervals():
    frame = TWO.assign(n=np.arange(40) % 3)
    (axes,) = cal_plot_breaks(frame, "y", num_breaks=4, case_weights=frequency_weights("n")).axes
    rows = frame.loc[frame.index.repeat(frame["n"])]
    bins = pd.cut(rows[".pred_a"], np.linspace(0, 1, 5), labels=False, include_lowest=True)
    ribbon, points = axes.collections[0].get_paths()[0].vertices, []
    for at, events in (rows["y"] == "a").groupby(bins):
        points.append([middle := (at + 0.5) / 4, events.mean()])
        expected = stats.binomtest(events.sum(), len(events)).proportion_ci(0.9, "wilsoncc")
        np.testing.assert_allclose(np.unique(ribbon[ribbon[:, 0] == middle, 1]), expected)
    np.testing.assert_allclose(axes.lines[0].get_xydata(), points)
    titles = [each.get_title() for each in cal_plot_breaks(MANY, "y").axes]
    assert titles == ["Event: a", "Event: b", "Event: c"]


def test_calibration_trends():
    known = NUMERIC.dropna()
    (axes,) = cal_plot_regression(NUMERIC, "y", "p", smooth=False, case_weights="w").axes
    x, y = axes.lines[0].get_data()
    line = np.polyfit(known["y"], known["p"], 1, w=np.sqrt(known["w"]))
    np.testing.assert_allclose(y, np.polyval(line, x))
    bent = pd.DataFrame({"y": np.arange(60), ".pred": np.arange(60) ** 2 / 60})
    x, y = cal_plot_regression(bent, "y").axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, x**2 / 60, atol=1e-8)


@pytest.mark.parametrize(
    "name", [name for name, home in recipes_py._HOMES.items() if home.startswith("metrics.")]
)
def test_help_describes_each_argument_and_its_example_runs(name):
    public = getattr(recipes_py, name)
    arguments = set(inspect.signature(public).parameters)
    if isinstance(public, Metric):
        arguments = arguments - {"options"} | set(public.option_names)
    shown = pydoc.render_doc(public, renderer=pydoc.plaintext)
    assert [each for each in arguments if f"{each}: " not in public.__doc__] == []
    assert "Args:" in shown
    assert f"{name}(" in shown.partition(">>>")[2]
    names = {"pd": pd, **vars(recipes_py)}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, name, None, None)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert outcome.attempted
    assert not outcome.failed
