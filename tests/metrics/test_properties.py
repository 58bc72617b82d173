"""What holds for every metric: weights, pieces, moments, empty rows and unused classes."""

import pickle
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics as sk
from support import quiet

import recipes_py
from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import Weights
from recipes_py.metrics.base import Metric

PUBLIC = [each for each in vars(recipes_py).values() if isinstance(each, Metric)]
PUBLIC = [each for each in PUBLIC if each.mode != "partition"]
TWEAKED = [
    metric_tweak("biased", ccc, bias=True),
    metric_tweak("total", mn_log_loss, sum=True),
    metric_tweak("by_size", roc_auc, estimator="macro_weighted"),
    metric_tweak("pooled", spec, estimator="micro"),
    metric_tweak("known_scale", mase, mae_train=2),
]
TAKES_WEIGHTS = new_numeric_metric(sk.mean_absolute_error)
OWN = [
    TAKES_WEIGHTS,
    new_numeric_metric(lambda y, p: (y - p).median(), name="middle"),
    new_class_metric(lambda y, p: (y != p).sum(), "minimize", name="mistakes"),
    new_prob_metric(lambda y, p: np.std(p.to_numpy()), "maximize", name="spread"),
]
ESTIMATE = {"numeric": "p", "class": ".pred_class", "prob": starts_with(".pred_")}


def each_of(metrics):
    return pytest.mark.parametrize("metric", metrics, ids=repr)


def scored(classes, seed=0, rows=48):
    """Rounded, so that there are ties."""
    random, names = np.random.default_rng(seed), list("abc"[:classes])
    frame = pd.DataFrame(random.dirichlet(np.ones(classes), rows).round(1), columns=names)
    return frame.add_prefix(".pred_").assign(
        **{".pred_class": random.choice(names, rows), "class": random.choice(names, rows)},
        y=random.normal(9, 2, rows).round(),
        p=random.normal(9, 2, rows),
        g=np.arange(rows) % 2,
        n=random.integers(0, 5, rows),
    )


def call(metric, frame, **options):
    truth = "y" if metric.takes == "numeric" else "class"
    return metric(frame, truth, ESTIMATE[metric.takes], **options)


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table, expected, rtol=1e-11, atol=1e-13)


def repeated(frame):
    return frame.take(np.repeat(np.arange(len(frame)), frame["n"]))


@each_of([*PUBLIC, *TWEAKED, *OWN, metric_tweak("seasonal", mase, m=3)])
def test_frequency_weights_are_repeated_rows(metric):
    for classes in (2, 3):
        frame = scored(classes, seed=classes)
        # A row of no weight brings no group, no class, no missing value and no division by zero.
        frame.loc[0, ["n", "g", "class", "y"]] = [0, 7, "z", 0]
        frame.loc[1, ["n", "p"]] = [0, np.nan]
        weighted = call(metric, frame, by="g", na_rm=False, case_weights=frequency_weights("n"))
        assert_same(weighted, call(metric, repeated(frame), by="g"))


@pytest.mark.parametrize("classes", [2, 3])
def test_curves_and_matrices_of_whole_weights_are_those_of_repeated_rows(classes):
    frame = scored(classes)
    for curve in (roc_curve, pr_curve, gain_curve, lift_curve):
        weighted = curve(frame, "class", ESTIMATE["prob"], by="g", case_weights="n")
        assert_same(weighted, curve(repeated(frame), "class", ESTIMATE["prob"], by="g"))
    matrix = conf_mat(frame, "class", ".pred_class", case_weights=frequency_weights("n"))
    assert_same(matrix.table, conf_mat(repeated(frame), "class", ".pred_class").table)


@each_of([*PUBLIC, TAKES_WEIGHTS])
def test_importances_have_no_scale(metric):
    frame = scored(3)
    assert_same(call(metric, frame.assign(w=0.3), case_weights="w"), call(metric, frame))
    usual, tiny = (frame.assign(w=frame["n"] * size) for size in (1, 1e-120))
    assert_same(call(metric, tiny, case_weights="w"), call(metric, usual, case_weights="w"))


@each_of(PUBLIC)
def test_a_vec_form_gives_the_frames_figure(metric):
    of_vectors, frame = getattr(recipes_py, f"{metric.name}_vec"), scored(3)
    frame.loc[2, ["y", "p", "class", ".pred_class"]] = np.nan
    truth = frame["y" if metric.takes == "numeric" else "class"]
    columns = {"numeric": "p", "class": ".pred_class", "prob": [".pred_a", ".pred_b", ".pred_c"]}
    estimate = frame[columns[metric.takes]]
    expected = call(metric, frame, case_weights="n")[".estimate"].item()
    for given in (estimate.set_axis(frame.index[::-1]), estimate.to_numpy()):
        assert of_vectors(truth, given, case_weights=frame["n"].tolist()) == expected
    assert np.isnan(of_vectors(truth, estimate, na_rm=False))
    assert pickle.loads(pickle.dumps(of_vectors)) is of_vectors


def test_fractional_weights_where_r_is_unsound():
    frame = scored(2).assign(w=lambda d: d["n"] / 7)
    expected = sk.brier_score_loss(
        frame["class"] == "a", frame[".pred_a"], sample_weight=frame["w"]
    )
    ours = brier_class(frame, "class", ".pred_a", case_weights="w")
    assert ours[".estimate"].item() == pytest.approx(expected)
    frame = scored(3).assign(w=lambda d: d["n"] / 7)
    assert_same(call(roc_auc, frame, case_weights="w"), call(roc_auc, repeated(frame)))


def test_frequencies_are_not_written_out():
    frame = pd.DataFrame({"y": [0, 2], "p": [1, 1], "n": [10**15, 10**15]})
    table = metric_set(rpd, rpiq)(frame, "y", "p", case_weights=frequency_weights("n"))
    assert table[".estimate"].tolist() == pytest.approx([1, 2])


def test_a_function_gets_weights_or_refuses_them():
    frame = pd.DataFrame({"y": [0, 0], "p": [1, 3], "w": [0.5, 2]})
    total = new_numeric_metric(lambda y, p, case_weights: (p - y) @ case_weights)
    assert call(total, frame, case_weights="w")[".estimate"].item() == 6.5
    assert call(total, frame)[".estimate"].item() == 4
    with pytest.raises(RecipesError, match=r"middle: .*'w'.*`case_weights` argument"):
        call(OWN[1], frame, case_weights="w")


@pytest.mark.parametrize("function", [accuracy, metric_set(kap), conf_mat, roc_curve])
@pytest.mark.parametrize(
    ("values", "weights", "message"),
    [
        ([1, -1], "w", "'w' are negative in 1 row"),
        ([1, None], "w", "missing in 1 row"),
        ([0, 0], "w", "zero in all 2 rows"),
        ([1, 0.5], frequency_weights("w"), "fractional in 1 row"),
        ([1, 1], [1, 1], "the name of a column"),
    ],
)
def test_bad_weights(function, values, weights, message):
    with pytest.raises(RecipesError, match=message):
        function(pd.DataFrame({"y": [0, 1], "w": values}), "y", "y", case_weights=weights)


@each_of(PUBLIC)
def test_empty_rows_and_arrow_nans_are_left_out(metric):
    frame = scored(3).astype({"g": float})
    expected = call(metric, frame, by="g", case_weights="n")
    spaced = frame.reindex([-1, *frame.index, -2])
    for name in ("y", "p", ".pred_a", "n"):
        spaced[name] = pd.arrays.ArrowExtensionArray(pa.array(spaced[name].to_numpy()))
    assert_same(call(metric, spaced, by="g", na_rm=False, case_weights="n"), expected)


@each_of([each for each in PUBLIC if each.mode == "classification"])
def test_a_class_without_rows_changes_nothing(metric):
    frame = scored(3)
    wider = frame.astype({"class": pd.CategoricalDtype(list("abcd"))}).assign(**{".pred_d": 0.0})
    for estimator in getattr(metric, "averages", [None]):
        options = {"estimator": estimator} if estimator else {}
        with quiet():
            assert_same(call(metric, wider, **options), call(metric, frame, **options))


def test_fractional_weights_leave_undefined_values_undefined():
    frame = scored(3).assign(w=lambda d: d["p"] / 7, **{".pred_class": "a"})
    with pytest.warns(RecipesWarning, match="all one class"):
        assert call(mcc, frame, case_weights="w")[".estimate"].isna().all()


def candidates(metric, rows, kind=None, offset=9.0):
    random = np.random.default_rng(1)
    weights = kind and Weights(kind("w"), random.integers(0, 4, rows).astype(float))
    if metric.takes == "numeric":
        y = offset + np.sort(random.normal(size=rows))
        return Batch.of_outcome(y, (), weights), y + random.normal(0.2, size=(3, rows))
    y = np.sort(random.integers(0, 3, rows)).astype(float)
    return Batch.of_outcome(y, tuple("abc"), weights), random.dirichlet(np.ones(3), (3, rows))


@each_of([each for each in [*PUBLIC, *TWEAKED] if each.merges])
@pytest.mark.parametrize("kind", [None, frequency_weights, importance_weights])
def test_merged_pieces_score_as_the_whole(metric, kind, monkeypatch):
    monkeypatch.setattr("recipes_py.metrics.shared.tallies._TILE", 1_000)
    batch, predictions = candidates(metric, 1_600, kind)
    pieces = np.split(np.arange(len(batch)), [0, 0, 1, 2, 300, 300, 900])
    sent = [pickle.dumps(metric.tally(batch.take(rows), predictions[:, rows])) for rows in pieces]
    assert max(map(len, sent)) < 1_000
    merged = metric.from_tally(reduce(metric.merge, map(pickle.loads, sent)), batch.classes)
    for layout in (predictions, np.asfortranarray(predictions)):
        np.testing.assert_allclose(merged, metric.score(batch, layout), rtol=1e-10)


def test_metrics_that_need_all_the_rows_say_so():
    whole = [each for each in [*PUBLIC, *OWN] if not each.merges]
    ranked = roc_auc, roc_aunu, roc_aunp, gain_capture, pr_auc, average_precision
    assert set(whole) == {rpiq, mase, *ranked, *OWN}
    for metric in whole:
        batch, predictions = candidates(metric, 30, frequency_weights)
        tally = metric.tally(batch, predictions)
        expected = metric.score(batch.repeated(), predictions.repeat(batch.w.astype(int), axis=1))
        np.testing.assert_allclose(metric.from_tally(tally, batch.classes), expected)
        with pytest.raises(RecipesError, match=f"{metric.name} needs all the rows"):
            metric.merge(tally, tally)


@each_of([rmse, rsq, rsq_trad, ccc, msd, rpd, TWEAKED[0]])
def test_scores_keep_their_digits_far_from_zero(metric):
    far, shifted = candidates(metric, 50, offset=1e12)
    near = metric.score(Batch.of_outcome(far.y - 1e12), shifted - 1e12)
    np.testing.assert_allclose(metric.score(far, shifted), near, rtol=1e-10)
