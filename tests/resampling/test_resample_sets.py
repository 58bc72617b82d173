"""What R cannot show: guards, sizes, types of input, scikit-learn and tuning."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from support import quiet, simulated

from recipes_py import *
from recipes_py.errors import TooLargeError
from recipes_py.resampling.group_splits import group_initial_split, group_vfold_cv
from recipes_py.resampling.manual_splits import from_splitter, make_splits, manual_rset
from recipes_py.resampling.nested import nested_cv
from recipes_py.resampling.random_splits import bootstraps, loo_cv, mc_cv
from recipes_py.resampling.splits import fold_of
from recipes_py.resampling.time_splits import (
    initial_time_split,
    rolling_origin,
    sliding_period,
    sliding_window,
)
from recipes_py.resampling.validation_splits import initial_validation_split
from recipes_py.sources import positions

X = ["x0", "x1"]


@pytest.fixture
def data():
    frame = simulated(rows=40, columns=2).assign(
        row=range(40), shop=np.arange(40) % 8, day=pd.date_range("2024-01-01", periods=40)
    )
    return frame.set_axis([f"r{row // 2}" for row in range(40)])


def three_folds(frame):
    return vfold_cv(frame, v=3)


def two_boots(frame):
    return bootstraps(frame, times=2)


def held_out(resamples):
    return [split.out_id.tolist() for split in resamples]


def at(analysis, assessment, frame):
    return make_splits({"analysis": analysis, "assessment": assessment}, frame)


SETS = {
    "bootstraps": lambda d: bootstraps(d, 3, seed=1),
    "mc_cv": lambda d: mc_cv(d, times=3, seed=1),
    "groups": lambda d: group_vfold_cv(d, "shop", 4, repeats=2, seed=1),
    "loo": lambda d: loo_cv(d, seed=1),
    "validation": lambda d: initial_validation_split(d, seed=1).validation_set(),
    "rolling": lambda d: rolling_origin(d, 20, 5, skip=4),
    "period": lambda d: sliding_period(d, "day", "week", lookback=1),
    "splitter": lambda d: from_splitter(sk.TimeSeriesSplit(3), d),
    "outer": lambda d: nested_cv(d, three_folds, three_folds, seed=1),
    "inner": lambda d: nested_cv(d, three_folds, three_folds, seed=1).inner_resamples[1],
}


@pytest.mark.parametrize("make", SETS.values(), ids=SETS)
def test_tuning_and_scikit_learn_score_a_set_alike(data, make):
    resamples = pickle.loads(pickle.dumps(make(data)))
    rows = resamples.data
    scores = sk.cross_val_score(
        LinearRegression(), rows[X], rows["y"], cv=resamples, scoring="neg_mean_absolute_error"
    )
    flow = workflow(recipe("y ~ x0 + x1", data=data), linear_reg())
    results = flow.fit_resamples(resamples, metrics=metric_set(mae))
    assert results.collect_metrics()["mean"].item() == pytest.approx(-scores.mean(), rel=1e-9)


def test_a_search_keeps_the_set_and_leaves_out_the_apparent_split(data):
    boots = bootstraps(data, 3, apparent=True, seed=1)
    search = clone(sk.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=boots))
    assert search.cv is boots
    assert search.fit(data[X], data["y"]).n_splits_ == 3
    assert boots.without_apparent().labels == ["Bootstrap1", "Bootstrap2", "Bootstrap3"]
    with quiet():
        nested = nested_cv(data, lambda d: boots, three_folds, seed=1).without_apparent()
    assert len(nested) == len(nested.inner_resamples) == 3


def test_reordered_rows_are_noticed(data):
    folds = vfold_cv(data, seed=1)
    with pytest.raises(InputError, match="another order"):
        folds.split(data.sort_values("y"))
    assert len(list(folds.split(data.reset_index()))) == 10


@pytest.mark.parametrize(
    ("splitter", "partition"),
    [
        (sk.KFold(4, shuffle=True, random_state=0), True),
        (sk.StratifiedKFold(3), True),
        (sk.GroupKFold(4), True),
        (sk.LeaveOneOut(), True),
        (sk.PredefinedSplit(np.arange(40) % 3), True),
        (sk.ShuffleSplit(3, random_state=0), False),
        (sk.TimeSeriesSplit(3, gap=2), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_splitters_own_rows(data, splitter, partition):
    groups = data["shop"].to_numpy() if isinstance(splitter, sk.GroupKFold) else None
    made = from_splitter(splitter, data, y="shop", groups=groups)
    for split, (train, test) in zip(made, splitter.split(data, data["shop"], groups), strict=True):
        assert (split.in_id.tolist(), split.out_id.tolist()) == (train.tolist(), test.tolist())
        assert (fold_of(split).analysis is None) == partition
    assert made.pooled == isinstance(splitter, sk.LeaveOneOut)


def test_sets_that_score_one_row_at_a_time_are_pooled(data):
    assert loo_cv(data).pooled
    assert vfold_cv(data, v=40).pooled
    singles = [sliding_window(data), mc_cv(data, prop=0.98), rolling_origin(data, lag=3)]
    assert all(each.pooled for each in singles)
    assert not any(each.pooled for each in (vfold_cv(data), rolling_origin(data, assess=2)))
    assert all(
        (fold_of(s).analysis is None) for s in (*loo_cv(data), *group_vfold_cv(data, "shop"))
    )


def test_sets_with_a_split_for_each_row_keep_no_arrays():
    frame = pd.DataFrame({"x": np.zeros(20_000)})
    for made in (loo_cv(frame), sliding_window(frame, lookback=np.inf), rolling_origin(frame)):
        assert len(made) > 19_990
        assert not any(fold_of(split).positions_kept for split in made)
        assert all(split._frame.frame is made._frame.frame for split in made)
        assert made[-1].sizes == (19_999, 1)


def test_sets_that_cannot_fit_are_refused(data, monkeypatch):
    for make in (bootstraps, mc_cv):
        with pytest.raises(TooLargeError, match="GiB.*fewer `times`"):
            make(data, times=10**9)
    with pytest.raises(TooLargeError, match="fewer splits"):
        from_splitter(sk.LeavePOut(20), data)
    monkeypatch.setattr(positions, "MAX_CELLS", 10_000)
    calls = []
    with pytest.raises(TooLargeError, match="fewer outer or inner"):
        nested_cv(data, loo_cv, lambda d: calls.append(1) or loo_cv(d))
    assert calls == [1]


def test_the_validation_set_has_no_testing_rows(data):
    split = initial_validation_split(data, seed=1)
    resamples = split.validation_set()
    for frame in (resamples.data, resamples[0].data):
        assert set(frame["row"]) == set(range(40)) - set(split.testing()["row"])
    flow = workflow(recipe("y ~ x0", data=data), linear_reg())
    predictions = flow.last_fit(split.last_split(False)).collect_predictions()
    assert predictions[".row"].tolist() == split.testing()["row"].tolist()


@pytest.mark.parametrize("balance", ["groups", "observations"])
def test_pooling_rare_strata_never_divides_a_group(balance):
    group = np.arange(300) // 5
    frame = pd.DataFrame({"group": group, "kind": np.where(group < 40, group % 2, group)})
    folds = group_vfold_cv(frame, "group", 4, balance=balance, strata="kind", seed=1)
    assert sorted(np.concatenate(held_out(folds))) == list(range(300))
    for split in (*folds, group_initial_split(frame, "group", strata="kind", seed=1)):
        assert not set(group[split.in_id]) & set(group[split.out_id])


@pytest.mark.parametrize("dtype", ["category", "Int64", "int32[pyarrow]", "float32", str])
def test_groups_of_any_type(data, dtype):
    other = data.astype({"shop": dtype}).rename(columns={"shop": 0})
    expected = held_out(group_vfold_cv(data, "shop", 3, seed=1))
    assert held_out(group_vfold_cv(other, 0, 3, seed=1)) == expected


def test_groups_in_an_arrow_dictionary_with_an_unused_value(data):
    shops = pa.DictionaryArray.from_arrays(8 - data["shop"].to_numpy(), list("abcdefghi"))
    other = data.assign(shop=pd.arrays.ArrowExtensionArray(shops))
    expected = held_out(group_vfold_cv(data, "shop", 3, seed=1))
    assert held_out(group_vfold_cv(other, "shop", 3, seed=1)) == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.set_index("day"),
        lambda d: d.assign(day=d["day"].dt.date),
        lambda d: d.assign(day=d["day"].dt.to_period("D")),
        lambda d: d.assign(day=d["day"].dt.tz_localize("Asia/Tokyo")),
        lambda d: d.astype({"day": "datetime64[s]"}),
        lambda d: d.astype({"day": "timestamp[ms][pyarrow]"}),
        lambda d: d.astype({"day": "date32[pyarrow]"}),
    ],
)
def test_times_of_any_type(data, change):
    for period, every in (("week", 1), ("hour", 168)):
        made = sliding_period(change(data), "day", period, every=every, origin="2024-01-01")
        assert held_out(made) == [list(range(day, min(day + 7, 40))) for day in range(7, 40, 7)]


def test_gaps_in_time_are_named(data):
    with pytest.warns(RecipesWarning, match="no rows to assess in 1 split,"):
        sliding_period(data[data["row"] != 9], "day", "day")


def test_inner_sets_are_positions_in_the_outer_frame(data):
    set_seed(4)
    nested = nested_cv(data, three_folds, three_folds)
    for outer, inner in zip(nested, nested.inner_resamples, strict=True):
        pd.testing.assert_frame_equal(inner.data, outer.analysis())
        pd.testing.assert_frame_equal(inner[0].analysis(), inner.data.iloc[inner[0].in_id])
        assert all(split._frame.frame is nested._frame.frame for split in inner)
        assert all((fold_of(split).analysis is None) for split in inner)
    set_seed(5)
    private = nested_cv(data, three_folds, three_folds, seed=4)
    assert held_out(private.inner_resamples[2]) == held_out(nested.inner_resamples[2])
    assert held_out(vfold_cv(data)) == held_out(vfold_cv(data, seed=5))


def test_an_inner_function_may_change_or_narrow_its_frame(data):
    nested = nested_cv(data, three_folds, lambda d: rolling_origin(d.sort_values("y")), seed=1)
    assert nested.inner_resamples[0].data["y"].tolist() == sorted(nested[0].analysis()["y"])
    nested = nested_cv(
        data, three_folds, lambda d: initial_validation_split(d, seed=2).validation_set(), seed=1
    )
    expected = initial_validation_split(nested[0].analysis(), seed=2).validation()
    pd.testing.assert_frame_equal(nested.inner_resamples[0][0].assessment(), expected)


def test_an_outer_bootstrap_is_quiet_when_copies_stay_together(data):
    nested = nested_cv(data, two_boots, lambda d: group_vfold_cv(d, "row", 3), seed=1)
    assert sum(map(len, held_out(nested.inner_resamples[0]))) == 40


def test_manual_splits(data):
    rows = np.array([5, 2, 2])
    made = manual_rset([at(rows, [0.0], data), at(range(30), range(30, 40), data)], ("a", "b"))
    rows[0] = 9
    assert made[0].analysis()["row"].tolist() == [5, 2, 2]
    assert held_out(made) == [[0], list(range(30, 40))]
    assert all(split._frame.frame is made._frame.frame for split in made)
    with pytest.warns(RecipesWarning, match="share 1 row"):
        at([0, 1], [1, 2], data)


def test_a_split_from_two_frames_keeps_categories():
    first = pd.DataFrame({"x": [1, 2], "size": pd.Categorical(["s", "m"], ["s", "m"])})
    second = pd.DataFrame({"size": pd.Categorical(["l"]), "x": [3]})
    split = make_splits(first, assessment=second)
    assert split.testing().to_dict("list") == {"x": [3], "size": ["l"]}
    assert split.data["size"].cat.categories.tolist() == ["s", "m", "l"]
    assert first["size"].cat.categories.tolist() == ["s", "m"]


def test_an_interval_for_one_number(data):
    boots = bootstraps(data, 41, seed=1)
    means = sorted(data["y"].to_numpy()[split.in_id].mean() for split in boots)
    with quiet():
        row = boots.int_pctl(lambda d: d["y"].mean()).iloc[0]
        endless = boots.int_pctl(lambda d: np.inf if d["y"].mean() > means[30] else 1.0).iloc[0]
    assert row["term"] == "statistic"
    assert [row[".lower"], row[".upper"]] == pytest.approx([means[1], means[39]])
    assert [endless[".lower"], endless[".upper"]] == [1, np.inf]


def interval(statistics, **options):
    return lambda d: two_boots(d).int_pctl(statistics, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: bootstraps(d, times=0), "`times` must be a whole number of 1 or more"),
        (lambda d: mc_cv(d, prop=0.01), "leaves none for training"),
        (lambda d: group_vfold_cv(d, "shop", v=9), "number of groups in 'shop', 8, got 9"),
        (lambda d: group_vfold_cv(d, "shop", repeats=2), "every repeat is the same"),
        (lambda d: group_vfold_cv(d, "shops"), "Did you mean 'shop'"),
        (lambda d: group_vfold_cv(d, "shop", balance="rows"), "'groups', 'observations'"),
        (lambda d: group_vfold_cv(d.assign(g=d["shop"].shift()), "g"), "missing in 1 row.*fillna"),
        (lambda d: group_vfold_cv(d.assign(g=1), "g"), "only one value"),
        (lambda d: group_vfold_cv(d, "shop", 2, strata="y"), "constant within each group"),
        (lambda d: group_vfold_cv(d, "shop", strata="shop"), "only 1 group. Give `v`"),
        (
            lambda d: group_vfold_cv(d, "shop", 2, balance="observations", strata="shop"),
            "needs 2 groups in each stratum",
        ),
        (lambda d: group_initial_split(d, "shop", prop=0.99), "none for testing"),
        (lambda d: initial_validation_split(d, prop=0.6), "two shares"),
        (lambda d: initial_validation_split(d, prop=(0.8, 0.2)), "less than 1"),
        (lambda d: initial_validation_split(d, prop=(0.8, 0.01)), "none for validation"),
        (lambda d: initial_time_split(d.set_index("day")[::-1]), "sort_index"),
        (lambda d: rolling_origin(d, 38, 3), "need 41 rows"),
        (lambda d: rolling_origin(d, lag=6), "`lag` must be a whole number from 0 to 5"),
        (lambda d: sliding_window(d, lookback=39), "spans 40 rows"),
        (lambda d: sliding_window(d, assess_start=2), "at least `assess_start`"),
        (lambda d: sliding_period(d[::-1], "day", "week"), r"sort_values\('day'\)"),
        (lambda d: sliding_period(d.astype({"day": str}), "day", "week"), "pd.to_datetime"),
        (lambda d: sliding_period(d.assign(day=d["day"].shift()), "day", "day"), "missing in 1"),
        (lambda d: sliding_period(d, "day", "weeks"), "`period` must be one of"),
        (lambda d: sliding_period(d, "day", "week", origin="soon"), "a date or timestamp"),
        (lambda d: at([1, 40], [0], d), "from 0 to 39, got 40"),
        (lambda d: at([1], [-1], d), "from 0 to 39, got -1"),
        (lambda d: at([1.5], [0], d), "whole numbers"),
        (lambda d: at(d.index, [0], d), "whole numbers"),
        (lambda d: at(d["y"] > 0, [0], d), "flatnonzero"),
        (lambda d: at([], [0], d), "no positions"),
        (lambda d: make_splits({"train": [0]}, d), "'analysis' and 'assessment'"),
        (lambda d: make_splits(d, d[X]), "same columns"),
        (lambda d: manual_rset([initial_split(d)], ["a", "b"]), "1 split and 2 ids"),
        (lambda d: manual_rset([initial_split(d)] * 2, ["a", "a"]), "must all differ"),
        (lambda d: manual_rset([initial_split(d), initial_split(d[1:])], ["a", "b"]), "one frame"),
        (lambda d: vfold_cv(d).split(np.zeros((39, 2))), "39 rows, but the resamples.*40"),
        (lambda d: from_splitter(sk.KFold, d), "a scikit-learn splitter"),
        (lambda d: from_splitter(sk.GroupKFold(), d), "Name the groups"),
        (lambda d: from_splitter(sk.StratifiedKFold(), d), "Name the classes"),
        (lambda d: from_splitter(sk.KFold(41), d), "KFold could not split"),
        (lambda d: from_splitter(sk.GroupKFold(), d, groups=[1]), "1 values"),
        (lambda d: nested_cv(d, three_folds, three_folds(d)), "`inside` must be a function"),
        (lambda d: nested_cv(d, initial_split, three_folds), "must return a resample set"),
        (lambda d: nested_cv(d, three_folds, lambda _: vfold_cv(d)), "frame that it is given"),
        (lambda d: nested_cv(d, two_boots, loo_cv), "only by copies"),
        (lambda d: nested_cv(d, two_boots, lambda a: vfold_cv(a[X])), "changes its frame"),
        (lambda d: vfold_cv(d).int_pctl(len), "made by bootstraps"),
        (interval(len, alpha=5), "`alpha` must be a number between 0 and 1"),
        (interval(lambda d: d), "'term' and 'estimate'"),
        (interval(lambda d: d["y"]), "each term once"),
        (interval(lambda d: {"a": "1"}), "must be one number"),
        (interval(lambda d: [1, 2]), "a mapping or one number"),
        (interval(lambda d: np.nan), "every estimate of 'statistic' is missing"),
    ],
)
def test_mistakes_say_what_to_do(data, call, message):
    set_seed(1)
    with pytest.raises(RecipesError, match=message):
        call(data)
