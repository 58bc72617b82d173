"""Percentile intervals where resamples differ in their terms, and intervals of metrics."""

import numpy as np
import pandas as pd
import pytest

from recipes_py import RecipesWarning, bootstraps, mae, metric_set, rmse

pytestmark = pytest.mark.filterwarnings("ignore:.*fewer than 1,000")

RANDOM = np.random.default_rng(3)
ROWS = pd.DataFrame(RANDOM.normal(size=(30, 3)), columns=["a", "b", "y"]).assign(
    y=lambda d: d["y"] + 10, g=["a"] * 28 + ["b"] * 2
)
BOOTS = bootstraps(ROWS, times=60, seed=1)


def summary(values):
    return [np.quantile(values, 0.025), np.mean(values), np.quantile(values, 0.975)]


def limits(table):
    return table[[".lower", ".estimate", ".upper"]].to_numpy().ravel()


def best_slope(rows):
    name = rows[["a", "b"]].corrwith(rows["y"]).abs().idxmax()
    return {name: np.polyfit(rows[name], rows["y"], 1)[0]}


def with_intercept(rows):
    terms = {"(Intercept)": 1.0} | {f"{name}_poly_1": v for name, v in best_slope(rows).items()}
    return pd.DataFrame(terms.items(), columns=["term", "estimate"])


@pytest.mark.parametrize("statistics", [best_slope, with_intercept])
def test_a_dropped_coefficient_is_zero(statistics):
    boots = bootstraps(ROWS.drop(columns="g"), times=60, seed=1)
    slopes = [best_slope(split.analysis()).get("b", 0) for split in boots]
    assert 10 < slopes.count(0) < 50
    assert limits(boots.int_pctl(statistics).tail(1)) == pytest.approx(summary(slopes))


def means_in_a_frame(rows):
    means = rows.groupby("g")["y"].mean()
    return pd.DataFrame({"term": "y", ".g": means.index, "estimate": means.to_numpy()})


@pytest.mark.parametrize("statistics", [lambda d: d.groupby("g")["y"].mean(), means_in_a_frame])
def test_the_mean_of_an_absent_group_is_not_zero(statistics):
    means = pd.Series([split.analysis().query("g == 'b'")["y"].mean() for split in BOOTS])
    with pytest.warns(RecipesWarning, match=f"up to {means.isna().sum()} of the 60 resamples"):
        table = BOOTS.int_pctl(statistics)
    assert limits(table.tail(1)) == pytest.approx(summary(means.dropna()))


def test_metrics_keep_their_names_and_groups():
    boots = bootstraps(ROWS.assign(g=["u", "v"] * 15), times=20, seed=1)
    table = boots.int_pctl(lambda d: metric_set(rmse, mae)(d, "y", "a", by="g"))
    assert (table[".metric"] + table["g"]).tolist() == ["maeu", "maev", "rmseu", "rmsev"]
    errors = [split.analysis().query("g == 'v'").eval("y - a").abs().mean() for split in boots]
    assert limits(table.iloc[[1]]) == pytest.approx(summary(errors))
