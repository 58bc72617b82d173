"""Rows, their order, ids and the use of the stream, against `reference/resamplers.R`."""

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference

from recipes_py import *
from recipes_py.resampling import group_splits, random_splits, time_splits
from recipes_py.resampling.nested import nested_cv
from recipes_py.resampling.random_splits import bootstraps
from recipes_py.resampling.validation_splits import initial_validation_split
from recipes_py.rng import stream_for

R = reference("resamplers")
FUNCTIONS = {**vars(group_splits), **vars(random_splits), **vars(time_splits)}
HOMES = pd.DataFrame(R["frames"]["homes"])
INSTANTS = pd.to_datetime(R["frames"]["instants"], unit="s", utc=True)
FRAMES = {
    "homes": HOMES,
    "few": HOMES.head(23),
    "days": pd.DataFrame({"when": pd.to_datetime(R["frames"]["days"])}).reset_index(names="row"),
    "instants": pd.DataFrame({"when": INSTANTS.tz_convert("America/New_York")}).reset_index(
        names="row"
    ),
}


def name_of(case):
    return f"{case['fn']}-{case['seed']}"


def made_as_in_r(function, case):
    arguments = {k: np.inf if v == "Inf" else v for k, v in dict(case["arguments"]).items()}
    set_seed(case["seed"])
    with quiet():
        return function(FRAMES[case["data"]], **arguments)


def sides(split):
    return {
        "analysis": split.analysis()["row"].tolist(),
        "assessment": split.assessment()["row"].tolist(),
    }


def assert_same_set(made, expected):
    splits = [made] if isinstance(made, Split) else made.splits
    assert [sides(split) for split in splits] == expected["splits"]
    assert [split.sizes for split in splits] == [
        (len(each["analysis"]), len(each["assessment"])) for each in expected["splits"]
    ]
    if "ids" in expected:
        assert made.ids.to_dict("list") == expected["ids"]


@pytest.mark.parametrize("case", R["cases"], ids=name_of)
def test_rows_and_ids(case):
    assert_same_set(made_as_in_r(FUNCTIONS[case["fn"]], case), case)
    assert stream_for(None).sample(10**6, 1)[0] == case["after"]


@pytest.mark.parametrize("case", R["three_ways"], ids=name_of)
def test_three_way_split(case):
    made = made_as_in_r(initial_validation_split, case)
    for part in ("training", "validation", "testing"):
        assert getattr(made, part)()["row"].tolist() == case[part]
    assert stream_for(None).sample(10**6, 1)[0] == case["after"]
    assert_same_set(made.validation_set(), case["set"])
    assert made.validation_set().data["row"].tolist() == case["set_data"]
    assert [sides(made.last_split(add)) for add in (False, True)] == case["last"]


def test_nested_sets_are_drawn_in_rs_order():
    expected = R["nested"]["folds_of_boots"]
    made = nested_cv(
        FRAMES["few"], lambda d: vfold_cv(d, v=3, repeats=2), lambda d: bootstraps(d, 2), seed=1
    )
    assert_same_set(made, expected)
    for inner, theirs in zip(made.inner_resamples, expected["inner"], strict=True):
        assert_same_set(inner, theirs)


def test_an_outer_bootstrap_gives_rs_rows_less_those_that_leak():
    expected = R["nested"]["boots_of_folds"]
    with pytest.warns(RecipesWarning, match="both sides") as caught:
        made = nested_cv(
            FRAMES["few"], lambda d: bootstraps(d, 2), lambda d: vfold_cv(d, 2), seed=2
        )
    assert len(caught) == 1
    assert_same_set(made, expected)
    for inner, theirs in zip(made.inner_resamples, expected["inner"], strict=True):
        for split, leaky in zip(inner, theirs["splits"], strict=True):
            unseen = [row for row in leaky["assessment"] if row not in leaky["analysis"]]
            assert len(unseen) < len(leaky["assessment"])
            assert sides(split) == {"analysis": leaky["analysis"], "assessment": unseen}


def by_term(rows):
    age = rows["Year_Built"].std() if rows["row"].iloc[0] % 5 else np.nan
    return {"price": rows["Sale_Price"].mean(), "Year": rows["Year_Built"].median(), "age": age}


def by_era(rows):
    means = rows.groupby("era")["Sale_Price"].mean()
    return pd.DataFrame({".era": means.index, "term": "price", "estimate": means.to_numpy()})


@pytest.mark.parametrize(
    ("name", "statistics", "alpha"),
    [
        ("usual", by_term, 0.05),
        ("usual", lambda d: pd.Series(by_term(d)), 0.05),
        ("wide", lambda d: pd.DataFrame(by_term(d).items(), columns=["term", "estimate"]), 0.2),
        ("by_era", by_era, 0.05),
    ],
)
def test_percentile_intervals(name, statistics, alpha):
    boots = bootstraps(HOMES, times=60, apparent=True, seed=3)
    with pytest.warns(RecipesWarning, match="fewer than 1,000"):
        assert_matches_r(boots.int_pctl(statistics, alpha), R["intervals"][name])
