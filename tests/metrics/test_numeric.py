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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rmse(FRAME, "y", "q"), "`estimate`: there is no column 'q'"),
        (lambda: rmse(FRAME, "g", "p"), "must be numeric"),
        (lambda: rmse(FRAME, FRAME["y"], "p"), "the name of a column"),
        (lambda: metric_set("rmse"), "metrics such as rmse"),
        (lambda: metric_set(mae, mae), "distinct"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(RecipesError, match=message):
        call()
