import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, reference

from recipes_py import *

FRAME = pd.DataFrame(
    {"g": list("bababaa"), "y": [1, 4, 2, 8, 5, 7, None], "p": [2, 3, 2.5, 9, 3, 7, 1]},
    index=[0] * 7,
)


def test_grouped_metrics_match_r():
    table = metric_set(rmse, mae, rsq, rsq_trad)(FRAME, truth="y", estimate="p", by="g")
    assert_matches_r(table, reference("tuning")["grouped_metrics"])


def test_missing_values_count_without_na_rm():
    np.testing.assert_array_equal(
        mae(FRAME, "y", "p", by=["g"], na_rm=False)[".estimate"], [np.nan, 3.5 / 3]
    )


def test_constant_predictions_have_no_correlation():
    with pytest.warns(RecipesWarning, match="rsq: .*constant"):
        assert rsq(FRAME.assign(p=0.1), "y", "p")[".estimate"].isna().all()


BOTH = pd.DataFrame({"a": [1, 2, None], "b": [0, 0, 0], ".pred_b": [3, 3, 6], ".pred_a": [2, 4, 9]})


@pytest.mark.parametrize("estimate", [[".pred_b", ".pred_a"], starts_with(".pred"), ["p", "q"]])
def test_several_outcomes(estimate):
    frame = BOTH.assign(p=BOTH[".pred_a"], q=BOTH[".pred_b"])
    table = metric_set(mae, msd)(frame, ["a", "b"], estimate)
    assert list(table) == [".outcome", ".metric", ".estimator", ".estimate"]
    assert table[".outcome"].tolist() == list("abab")
    assert table[".estimate"].tolist() == [1.5, 4, -1.5, -4]


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_values_that_cannot_be_squared(size):
    frame = pd.DataFrame({"y": [0, size], "p": [size, 8 * size]})
    with np.errstate(over="ignore"):
        assert rmse(frame, "y", "p")[".estimate"].item() / size == pytest.approx(5)
    with pytest.raises(RecipesError, match="Change their units"):
        rsq(frame, "y", "p")


def test_small_integers_do_not_wrap():
    frame = pd.DataFrame({"y": [0, 250], "p": [200, 50]}, dtype="uint8")
    assert metric_set(rmse, mae, msd)(frame, "y", "p")[".estimate"].tolist() == pytest.approx(
        [200, 200, 0]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rmse(FRAME, "y", "q"), "`estimate`: there is no column 'q'"),
        (lambda: rmse(FRAME, "g", "p"), "must be numeric"),
        (lambda: rmse(FRAME, FRAME["y"], "p"), "the name of a column"),
        (lambda: rmse(BOTH, ["a", "b"], ".pred_a"), "one column for each outcome"),
        (lambda: rmse(BOTH, ["a", "b"], [".pred_b", "a"]), "Give '.pred_a', '.pred_b'"),
        (lambda: rmse(BOTH, ["a", "a"], [".pred_a", ".pred_b"]), "all different"),
        (lambda: accuracy(BOTH, ["a", "b"], [".pred_a", ".pred_b"]), "one column of classes"),
        (lambda: metric_set("rmse"), "metrics such as rmse"),
        (lambda: metric_set(mae, mae), "distinct"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(RecipesError, match=message):
        call()
