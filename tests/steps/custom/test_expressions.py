import numpy as np
import pandas as pd
import pytest
from support import quiet, simulated

from recipes_py import *

DATA = simulated(40, 2).assign(
    n=np.arange(40) % 7 + 1,
    g=list("abcd") * 10,
    code=[f"k-{n}" if n % 3 else "k" for n in range(40)],
    day=pd.date_range("2020-01-01", periods=40),
)
START = recipe("y ~ .", data=DATA)
NAME = "x1"


def mutated(function, data, formula="~ .", **arguments):
    return recipe(formula, data=data).step_mutate(z=function, **arguments).prep()


def guarded(d):
    try:
        return d["b"]
    except KeyError:
        return d["a"]


def rarely(d):
    return d["b"] if d["b"].isna().any() else d["a"]


@pytest.mark.parametrize(
    "function",
    [
        lambda d: d.isna().any(axis=1),
        lambda d: d.filter(like="b").isna().sum(axis=1),
        lambda d: d.get("b", d["a"]),
        lambda d: d["b"] if "b" in d else d["a"],
        lambda d: d.iloc[:, -1],
        lambda d: d.apply(lambda row: row.a if row.a < 5 else row.b, axis=1),
        lambda d: [d.a[at] if d.a[at] < 5 else d.b[at] for at in d.index],
        guarded,
        rarely,
    ],
)
@pytest.mark.parametrize("role", ["predictor", "id"])
def test_a_function_sees_a_column_that_made_no_difference_in_training(function, role):
    data = pd.DataFrame({"a": [1.0, 2, 3], "b": [1.0, 2, 3]})
    new = pd.DataFrame({"a": [1.0, 7, 8], "b": [0, 9, np.nan]})
    steps = recipe("~ .", data=data).update_role("b", new_role=role)
    with quiet():
        baked = steps.step_mutate(z=function, across_rows=True).prep().bake(new)
    np.testing.assert_array_equal(baked["z"], function(new))


@pytest.mark.parametrize(
    ("function", "needed"),
    [
        (lambda d: np.log(d.n) * d["x0"], ["x0", "n"]),
        (lambda d: d[NAME], ["x1"]),
        (lambda d, name="x0": d[name], ["x0"]),
        (lambda d: d[["x0", "x1", "n"]].max(axis=1), ["x0", "x1", "n"]),
        (lambda d: d.get("n"), ["n"]),
        (lambda d: sum(d.x0**power for power in (1, 2)), ["x0"]),
    ],
)
def test_new_data_needs_only_the_columns_that_are_named(function, needed):
    prepped = START.step_mutate(z=function).step_rm("x0", "x1", "n", "g", "code", "day").prep()
    np.testing.assert_allclose(prepped.bake(DATA[needed])["z"], function(DATA))


def test_the_outcome_and_ids_are_kept_from_a_function_that_does_not_need_them():
    data = simulated(40, 2).assign(key=range(40))
    steps = recipe("y ~ .", data=data).update_role("key", new_role="id")
    fit = workflow(steps.step_mutate(z=lambda d: d.filter(like="x").max(axis=1)), linear_reg())
    assert fit.fit(data).predict(data[["x0", "x1"]])[".pred"].notna().all()
    holes = mutated(lambda d: d.isna().any(axis=1), data, "y ~ .")
    assert not holes.bake(data.assign(y=np.nan))["z"].any()
    assert not holes.bake(data.drop(columns="y"))["z"].any()


def test_a_condition_sees_the_outcome_where_there_is_one():
    prepped = START.step_filter(lambda d: d.notna().all(axis=1), skip=False).prep()
    new = DATA[:3].assign(y=[np.nan, 1, 1], x0=[1, np.nan, 1])
    with quiet():
        assert prepped.bake(new).index.tolist() == [2]
        assert prepped.bake(new.drop(columns="y")).index.tolist() == [0, 2]


@pytest.mark.parametrize(
    "function",
    [
        lambda d: d.get("y", 0),
        lambda d: d.iloc[:, -1],
        lambda d: d.apply(lambda row: row.y if row.x0 > 1e9 else row.x1, axis=1),
        lambda d: d.y.shift().fillna(d.y),
        lambda d: d.y.shift(-1),
        lambda d: d.y.rolling(3).mean(),
        lambda d: d.y.shift() - d.y.mean(),
    ],
)
def test_the_outcome_cannot_reach_a_predictor(function):
    data = simulated(40, 2)
    steps = recipe("y ~ .", data=data).step_mutate(z=function, across_rows=True)
    with pytest.raises(InputError, match="makes predictors from the outcome"):
        workflow(steps, linear_reg()).fit(data)


@pytest.mark.parametrize("storage", ["{}", "nullable", "{}[pyarrow]"])
@pytest.mark.parametrize(
    ("dtype", "value"),
    [("int8", 100), ("uint8", 200), ("int32", 70_000), ("uint64", 2**40), ("int64", 2**40)],
)
def test_integers_do_not_overflow(dtype, value, storage):
    if "arrow" in storage:
        pytest.importorskip("pyarrow")
    dtype = storage.format(dtype) if "{" in storage else dtype.title().replace("Ui", "UI")
    data = pd.DataFrame({"a": [1, value], "b": [2, 3]}, dtype=dtype)
    steps = recipe("~ .", data=data.iloc[:1]).step_mutate(
        square=lambda d: d.a * d.a,
        less=lambda d: d.a - d.b,
        log=lambda d: np.log(d.a * d.a),
        odd=lambda d: d.b & 1,
        text=lambda d: d.a.astype(str),
    )
    baked = steps.prep().bake(data)
    assert baked["square"].tolist() == [1, value**2]
    assert baked["less"].tolist() == [-1, value - 3]
    np.testing.assert_allclose(baked["log"].astype(float), [0, 2 * np.log(value)])
    assert baked["odd"].tolist() == [0, 1]
    assert baked["text"].tolist() == ["1", str(value)]


def test_large_integers_stay_exact_and_small_floats_widen():
    large = pd.DataFrame({"a": [2**60 + 1, 2**60 + 2]})
    assert mutated(lambda d: d.a % 10, large).bake()["z"].tolist() == [7, 8]
    small = pd.DataFrame({"a": np.float32([2.0**100])})
    assert mutated(lambda d: d.a * d.a, small).bake()["z"].tolist() == [2.0**200]


@pytest.mark.parametrize("dtype", ["Float64", "float64[pyarrow]"])
def test_a_nan_that_a_function_makes_is_missing(dtype):
    if "arrow" in dtype:
        pytest.importorskip("pyarrow")
    data = pd.DataFrame({"a": [0.0, 2.0]}, dtype=dtype)
    assert mutated(lambda d: d.a / d.a, data).bake()["z"].isna().tolist() == [True, False]


ACROSS = [
    lambda d: d.x0 - d.x0.mean(),
    lambda d: d.x0 > d.x0.median(),
    lambda d: d.x0.rank(),
    lambda d: d.x0.shift(),
    lambda d: d.n.cumsum(),
    lambda d: d.groupby("g")["x0"].transform("mean"),
    lambda d: d.groupby("day")["x0"].transform("size"),
    lambda d: d.x0 / len(d),
    lambda d: np.random.default_rng(0).random(len(d)),
    lambda d: np.random.default_rng().random(len(d)),
    lambda d: d.x0.fillna(d.x0.median()),
    lambda d: d.x0.fillna(d.groupby("g")["x0"].transform("mean")),
    lambda d: d.x0.fillna(d.x0.median()) + d.x1.astype(int),
    lambda d: d.g.fillna(d.g.mode()[0]) if d.g.count() else d.g,
    lambda d: d.x0.ffill(),
    lambda d: d.x0.clip(upper=d.x0.mean() + 5 * np.std(d.x0)),
    lambda d: d.n.replace(0, d.n.max()),
    lambda d: d.day.duplicated(),
    lambda d: (d.day - d.day.min()).dt.days,
    lambda d: pd.qcut(d.x0, 4, labels=False),
    lambda d: d.g.astype("category").cat.codes,
    lambda d: 1e-20 * (d.x0 - d.x0.mean()),
]
ROW_WISE = [
    lambda d: np.log(d.n),
    lambda d: d.x0.fillna(0).astype(int),
    lambda d: d[["x0", "x1", "n"]].to_numpy() @ [0.1, 0.7, 1 / 3],
    lambda d: d.select_dtypes("float").std(axis=1),
    lambda d: d.code.str.split("-", expand=True)[1],
    lambda d: d.code.str.len().astype(str),
    lambda d: d.code.str.contains("-"),
    lambda d: d.code.str.split("-"),
    lambda d: d.g + d.n.astype(str),
    lambda d: d.g.map({"a": 1, "b": 2}),
    lambda d: d.g.astype("category"),
    lambda d: pd.cut(d.x0, [-9, 0, 9]),
    lambda d: np.where(d.x0 > 0, "up", "down"),
    lambda d: d.apply(lambda row: row.n if row.x0 > 0 else row.x1, axis=1),
    lambda d: d.day + pd.to_timedelta(d.n, unit="D"),
    lambda d: d.day.dt.day_of_week,
    lambda d: d.index % 2,
    lambda d: np.ones(len(d)),
    lambda d: d.n**30,
]


@pytest.mark.parametrize("function", ACROSS)
def test_a_function_that_reads_across_rows_must_say_so(function):
    with pytest.raises(InputError, match="step_mutate: the function for 'z' .*across_rows=True"):
        START.step_mutate(z=function).prep()
    assert len(START.step_mutate(z=function, across_rows=True).prep().bake()["z"]) == 40


@pytest.mark.parametrize("function", ROW_WISE)
def test_a_row_wise_function_is_never_refused(function):
    for data in (DATA, DATA.set_axis([0, 1] * 20), DATA[1:2]):
        assert "z" in mutated(function, data.drop(columns="y")).bake()


def test_a_condition_that_reads_across_rows_must_say_so():
    def upper(d):
        return d.x0 > d.x0.median()

    with pytest.raises(InputError, match="step_filter: condition 1 .*across_rows=True"):
        START.step_filter(upper).prep()
    assert len(START.step_filter(upper, across_rows=True).prep().bake()) == 20


@pytest.mark.parametrize(
    "function", [lambda d: d.x0 * d.x1, lambda d: (d.x0 > 0).map(str).astype("category")]
)
def test_row_wise_functions_give_each_fold_its_own_fit(function):
    data = simulated(40, 2)
    steps = recipe("y ~ .", data=data).step_filter(lambda d: d.x1 < 2).step_mutate(z=function)
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, v=3, seed=1)
    saved = flow.fit_resamples(folds, save_pred=True).collect_predictions().set_index(".row")
    for split in folds.splits:
        expected = flow.fit(split.analysis()).predict(split.assessment())
        np.testing.assert_allclose(saved[".pred"][split.out_id], expected[".pred"])


def test_tuning_calls_a_row_wise_function_no_more_for_more_folds():
    data, calls = simulated(40, 2), []
    steps = recipe("y ~ .", data=data).step_mutate(z=lambda d: calls.append(1) or d.x0**2)
    totals = []
    for v in (2, 8):
        calls.clear()
        workflow(steps, linear_reg()).fit_resamples(vfold_cv(data, v=v, seed=1))
        totals.append(len(calls))
    assert totals[0] == totals[1]
