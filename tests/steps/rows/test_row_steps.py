import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, simulated, step_case

from recipes_py import *
from recipes_py.columns.ordering import desc
from recipes_py.testing import assert_valid_step


def birds():
    """As in `reference/row_steps.R`."""
    data = load_dataset("penguins")
    row = np.arange(1, len(data) + 1)
    depth = data["bill_depth_mm"].where(~np.isin(row, [60, 120]))
    return data.assign(row=row, text=np.array(list("bBa_Z"))[row % 5], bill_depth_mm=depth)


BIRDS = birds()


def shape(d):
    return d["bill_length_mm"] / d["bill_depth_mm"]


def deep(d):
    return d["bill_depth_mm"] > 15


def male(d):
    return d["sex"] == "male"


CASES = {
    "arrange": lambda r: r.step_arrange("sex", desc("bill_depth_mm")),
    "arrange_text": lambda r: r.step_arrange("text"),
    "arrange_function": lambda r: r.step_arrange(desc("species"), shape),
    "filter": lambda r: r.step_filter(deep, male, skip=False),
    "filter_skipped": lambda r: r.step_filter(deep),
    "slice": lambda r: r.step_slice([2, 0, 0, 299], range(4, 8), skip=False),
    "lag": lambda r: r.step_lag("body_mass_g", "species"),
    "lag_several": lambda r: r.step_lag(
        "bill_depth_mm", "row", lag=[2, 0, 40], prefix="back", default=0, keep_original_cols=False
    ),
    "window": lambda r: r.step_window(starts_with("bill")),
    "window_names": lambda r: r.step_window(
        "bill_length_mm", "row", names=["a", "b"], statistic="max"
    ),
    "window_names_only": lambda r: r.step_window("row", names="a", keep_original_cols=False),
    "profile": lambda r: r.step_profile(
        "sex", starts_with("bill"), profile="body_mass_g", pct=0.3, index=1
    ),
    "profile_even": lambda r: r.step_profile(
        "island", profile="bill_depth_mm", index=8, pctl=False, len=7
    ),
    "profile_levels": lambda r: r.step_profile("bill_depth_mm", profile="species"),
    "intercept": lambda r: r.step_intercept(),
    "intercept_value": lambda r: r.step_intercept(name="half", value=0.5),
}
# R shows the code of expressions, with positions from 1.
TERMS = {
    "arrange": ["sex", "desc('bill_depth_mm')"],
    "arrange_function": ["desc('species')", "shape"],
    "filter": ["deep", "male"],
    "filter_skipped": ["deep"],
    "slice": ["[2, 0, 0, 299]", "range(4, 8)"],
}
DRAWN = {
    "sample": lambda r, **seed: r.step_sample(**seed),
    "sample_count": lambda r, **seed: r.step_sample(size=12, **seed),
    "sample_share": lambda r, **seed: r.step_sample(size=0.25, **seed),
    "sample_replace": lambda r, **seed: r.step_sample(size=0.75, replace=True, **seed),
    "shuffle": lambda r, **seed: r.step_shuffle("body_mass_g", "row", **seed),
}
BALANCED = {
    "downsample": lambda r: r.step_downsample("species"),
    "upsample": lambda r: r.step_upsample("sex"),
}


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name):
    baked, table = step_case(BIRDS, CASES[name])
    expected = reference("row_steps")[name]
    assert_matches_r(baked, expected["baked"])
    assert_matches_r(table, {"terms": TERMS[name]} if name in TERMS else expected["tidy"])


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
@pytest.mark.parametrize("name", CASES | DRAWN | BALANCED)
def test_storage_does_not_change_the_result(name, backend):
    if backend == "pyarrow":
        pytest.importorskip("pyarrow")
    results = []
    for data in (BIRDS.convert_dtypes(dtype_backend=backend), BIRDS):
        set_seed(1)
        with quiet():
            baked = (CASES | DRAWN | BALANCED)[name](recipe(data)).prep().bake()
        results.append(baked.astype(object).where(baked.notna(), None))
    pd.testing.assert_frame_equal(*results)


@pytest.mark.parametrize("na_rm", [True, False])
@pytest.mark.parametrize("statistic", ["mean", "median", "sd", "var", "sum", "prod", "min", "max"])
def test_window_statistics_match_r(statistic, na_rm):
    baked, table = step_case(
        BIRDS[["bill_depth_mm", "body_mass_g"]],
        lambda r: r.step_window(everything(), size=5, statistic=statistic, na_rm=na_rm),
    )
    expected = reference("row_steps")["windows" if na_rm else "windows_with_gaps"][statistic]
    assert_matches_r(baked, expected["baked"])
    assert_matches_r(table, expected["tidy"])


@pytest.mark.parametrize("name", DRAWN)
def test_a_seed_draws_the_rows_that_r_draws(name):
    start, expected = recipe("~ row + body_mass_g", data=BIRDS[:50]), reference("row_steps")[name]
    assert_matches_r(DRAWN[name](start, seed=7).prep().bake(), expected)
    set_seed(7)
    assert_matches_r(DRAWN[name](start).prep().bake(), expected)


@pytest.mark.parametrize("name", CASES | DRAWN | BALANCED)
def test_step_conforms(name):
    data = BIRDS.iloc[::9]
    step = (CASES | DRAWN | BALANCED)[name](recipe(data)).steps[0]
    with quiet():
        assert_valid_step(step, data, independent_rows=name.startswith(("filter", "intercept")))


def prepped(steps, **columns):
    return steps(recipe("~ .", data=pd.DataFrame(columns))).prep()


def labelled():
    data = simulated(40, 2).assign(g=list("aaab") * 10)
    return data.set_axis([f"row {n % 7}" for n in range(40)])


MOVERS = {
    "arrange": lambda r, **skip: r.step_arrange(desc("x0"), **skip),
    "arrange_by_outcome": lambda r, **skip: r.step_arrange("y", "x1", **skip),
    "filter": lambda r, **skip: r.step_filter(lambda d: d["x0"] > 0, **skip),
    "slice": lambda r, **skip: r.step_slice(range(17, 2, -1), 5, 5, **skip),
    "sample": lambda r, **skip: r.step_sample(size=0.8, replace=True, seed=1, **skip),
    "downsample": lambda r, **skip: r.step_downsample("g", seed=1, **skip),
    "upsample": lambda r, **skip: r.step_upsample("g", seed=1, **skip),
    "several": lambda r, **skip: (
        r.step_upsample("g", seed=2, **skip)
        .step_arrange(lambda d: -d["x1"], **skip)
        .step_filter(lambda d: d.x0 < 1, **skip)
    ),
}


def moved(name, data, skip):
    start = recipe("y ~ .", data=data).update_role("g", new_role="kind")
    return workflow(MOVERS[name](start, skip=skip), linear_reg())


def least_squares(training, new):
    def design(frame):
        return np.column_stack([np.ones(len(frame)), frame[["x0", "x1"]]])

    return design(new) @ np.linalg.lstsq(design(training), training["y"], rcond=None)[0]


@pytest.mark.parametrize("skip", [True, False])
@pytest.mark.parametrize("name", MOVERS)
def test_predictions_stay_with_their_rows(name, skip):
    data = labelled()
    new = data[::-1].drop(columns="y")
    with quiet():
        fit = moved(name, data, skip).fit(data)
        predicted = fit.predict(new)
        survives = new["x0"].isin(fit.extract_recipe().bake(new)["x0"])
    assert survives.all() == (skip or name.startswith(("arrange", "upsample")))
    assert predicted.index.equals(new.index)
    expected = least_squares(fit.extract_recipe().bake(), new)
    np.testing.assert_allclose(predicted[".pred"], np.where(survives, expected, np.nan))


@pytest.mark.parametrize("skip", [True, False])
@pytest.mark.parametrize("name", MOVERS)
def test_resampled_predictions_stay_with_their_rows(name, skip):
    data = labelled()
    flow, folds = moved(name, data, skip), vfold_cv(data, v=2, seed=3)
    with quiet():
        saved = flow.fit_resamples(resamples=folds, save_pred=True).collect_predictions()
        for split in folds.splits:
            fitted = flow.fit(split.analysis()).extract_recipe()
            new = split.assessment()
            expected = least_squares(fitted.bake(), new)
            expected[~new["x0"].isin(fitted.bake(new)["x0"])] = np.nan
            ours = saved.set_index(".row").reindex(split.out_id)
            np.testing.assert_allclose(ours[".pred"], expected)
    np.testing.assert_array_equal(saved["y"], data["y"].to_numpy()[saved[".row"]])


def test_a_lag_after_sorting_reaches_the_right_rows():
    time = np.random.default_rng(0).permutation(30)
    data = pd.DataFrame({"time": time, "x": np.sin(time), "y": 2 * np.sin(time - 1)})
    steps = recipe("y ~ .", data=data).step_arrange("time").step_lag("x")
    fit = workflow(steps, linear_reg()).fit(data)
    with pytest.warns(MissingResultWarning, match="nothing to lag from in the first 1 row"):
        predicted = fit.predict(data.drop(columns="y"))
    np.testing.assert_allclose(predicted[".pred"], data["y"].where(time > 0), atol=1e-10)


def test_predict_names_the_step_that_dropped_rows_and_ignores_conditions_on_the_outcome():
    data = labelled().drop(columns="g")
    steps = recipe("y ~ .", data=data).step_filter(
        lambda d: d["y"] > -1, lambda d: d["x0"] > 0, skip=False
    )
    with quiet():
        fit = workflow(steps, linear_reg()).fit(data)
    with pytest.warns(MissingResultWarning, match="step_filter: dropped .* skip=True"):
        predicted = fit.predict(data)
    assert predicted[".pred"].notna().tolist() == (data["x0"] > 0).tolist()


def test_a_condition_that_names_no_column_sees_the_predictors():
    fitted = prepped(lambda r: r.step_filter(lambda d: d.notna().all(axis=1), skip=False), x=[1, 2])
    with quiet():
        assert fitted.bake(pd.DataFrame({"x": [np.nan, 3]}))["x"].tolist() == [3]


def test_default_skips_are_those_of_r():
    steps = CASES | DRAWN | BALANCED
    skipped = ["filter_skipped", "sample", "downsample", "upsample"]
    for name in [*skipped, "arrange", "shuffle", "lag", "window", "intercept"]:
        assert steps[name](recipe(BIRDS)).steps[0].skip == (name in skipped)
    assert recipe(BIRDS).step_slice(0).steps[0].skip


def test_arrange_sorts_new_text_by_the_training_levels():
    fitted = prepped(lambda r: r.step_arrange("g"), g=pd.Categorical(["hi"], ["lo", "mid", "hi"]))
    assert fitted.bake(pd.DataFrame({"g": ["hi", "lo", "mid"]})).index.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    "steps",
    [
        lambda r: r.step_arrange(desc(0), 1),
        lambda r: r.step_shuffle(0),
        lambda r: r.step_lag(0, 1),
        lambda r: r.step_window(1),
        lambda r: r.step_upsample(0),
    ],
)
def test_column_names_may_be_integers(steps):
    data = pd.DataFrame({1: np.arange(12), 0: list("aab") * 4})
    assert_valid_step(steps(recipe(data)).steps[0], data, independent_rows=False)


def test_lag_keeps_the_type_of_each_column():
    days = pd.to_datetime(["2020-01-01", "2020-01-02"])
    fitted = prepped(
        lambda r: r.step_lag(everything(), keep_original_cols=False),
        flag=[True, False],
        g=pd.Categorical(["b", "a"], ordered=True),
        day=days,
    )
    assert [type[0] for type in fitted.summary()["type"]] == ["logical", "ordered", "datetime"]
    assert fitted.bake().iloc[1].tolist() == [True, "b", days[0]]
    filled = prepped(lambda r: r.step_lag("g", default="a"), g=pd.Categorical(["b", "a"]))
    new = pd.DataFrame({"g": pd.Categorical(["b", "b"])})
    assert filled.bake(new)["lag_1_g"].tolist() == ["a", "b"]


@pytest.mark.parametrize("statistic", ["sum", "prod", "max", "sd"])
def test_a_window_without_values_is_missing(statistic):
    x = [1, 2, np.nan, np.nan, np.nan, 2, 3]
    baked = prepped(lambda r: r.step_window("x", statistic=statistic), x=x).bake()["x"]
    assert np.isnan(baked[3])
    assert baked[[0, 1, 5, 6]].notna().all()


def test_an_outlier_leaves_no_error_in_later_windows():
    baked = prepped(lambda r: r.step_window("x", statistic="var"), x=[1e15, 1, 2, 3, 4]).bake()
    assert baked["x"].tolist()[2:] == [1, 1, 1]


def test_too_few_new_rows_for_a_window_are_explained():
    with pytest.warns(MissingResultWarning, match="needs 3 rows, and got 2"):
        baked = prepped(lambda r: r.step_window("x"), x=range(5)).bake(pd.DataFrame({"x": [1, 2]}))
    assert baked["x"].isna().all()


def test_a_shuffled_outcome_is_not_needed_to_predict():
    data = labelled().drop(columns="g")
    steps = recipe("y ~ .", data=data).step_shuffle("y", "x0", seed=1)
    fit = workflow(steps, linear_reg()).fit(data)
    expected = least_squares(fit.extract_recipe().bake(), fit.extract_recipe().bake(data))
    np.testing.assert_allclose(fit.predict(data.drop(columns="y"))[".pred"], expected)


CLASSES = pd.Categorical(["a"] * 100 + ["b"] * 20 + ["c"] * 10 + [None] * 15, list("abcd"))


@pytest.mark.parametrize(
    ("steps", "sizes"),
    [
        (lambda r: r.step_downsample("g"), [10, 10, 10, 10]),
        (lambda r: r.step_downsample("g", under_ratio=2.55), [15, 25, 20, 10]),
        (lambda r: r.step_upsample("g"), [100, 100, 100, 100]),
        (lambda r: r.step_upsample("g", over_ratio=0.29), [29, 100, 29, 29]),
    ],
)
def test_balancing_sets_the_sizes_of_the_training_classes(steps, sizes):
    fitted = prepped(steps, g=CLASSES)
    baked = fitted.bake()
    assert np.bincount(baked["g"].cat.codes + 1).tolist() == sizes
    assert baked.index.is_monotonic_increasing
    # Downsampling repeats no row, and upsampling loses none.
    assert baked.index.nunique() == min(len(baked), len(CLASSES))
    assert len(fitted.bake(pd.DataFrame({"g": CLASSES[:130]}))) == 130


def test_balancing_follows_its_seed_and_takes_0_and_1():
    def rows(seed):
        steps = lambda r: r.step_downsample("y", seed=seed)  # noqa: E731
        return prepped(steps, y=[0] * 50 + [1] * 5).bake().index.tolist()

    assert rows(1) == rows(1) != rows(2)


def test_the_code_of_a_step_reads_as_it_was_written():
    steps = recipe(BIRDS).step_intercept(name="one").step_slice(range(9), 12).step_lag("row")
    codes = ["step_intercept(name='one')", "step_slice(range(0, 9), 12)", "step_lag('row')"]
    assert [step.code() for step in steps.steps] == codes


def test_sample_says_when_there_are_too_few_rows():
    with pytest.warns(RecipesWarning, match="`size` is 15.*10 rows"):
        assert len(prepped(lambda r: r.step_sample(size=15), x=range(10)).bake()) == 10


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_arrange(1.5), "names, desc"),
        (lambda r: r.step_filter("row > 3"), "functions of the frame"),
        (lambda r: r.step_slice(-1), "0 or more"),
        (lambda r: r.step_slice([True, False]), "whole number"),
        (lambda r: r.step_slice(slice(3)), r"range\(10\)"),
        (lambda r: r.step_sample(size=1.5), "whole number of rows"),
        (lambda r: r.step_lag("row", lag=-1), "0 or more"),
        (lambda r: r.step_lag("row", default=[1]), "one value"),
        (lambda r: r.step_window("row", size=4), "an odd number"),
        (lambda r: r.step_window("row", statistic="mode"), "one of 'mean'"),
        (lambda r: r.step_intercept(name=""), "`name` must be"),
        (lambda r: r.step_upsample("sex", over_ratio=0), "above 0"),
    ],
)
def test_a_bad_argument_fails_where_it_is_written(steps, message):
    with pytest.raises(ArgumentError, match=message):
        steps(recipe(BIRDS))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_arrange(desc("rows")), "Did you mean 'row'"),
        (lambda r: r.step_filter(lambda d: d["row"]), "True or False"),
        (lambda r: r.step_filter(lambda d: d["row"] < 0), "no rows are left"),
        (lambda r: r.step_lag("row", "sex", default=0), "not a value that 'sex' can hold"),
        (lambda r: r.step_window("row", size=999), "Lower size="),
        (lambda r: r.step_window("row", names=["a", "b"]), "2 names for 1 column"),
        (lambda r: r.step_window("row", names="sex"), "clash"),
        (lambda r: r.step_intercept(name="row"), "clash"),
        (lambda r: r.step_downsample("sex", "island"), "one column"),
        (lambda r: r.step_downsample("row"), "must be nominal"),
        (lambda r: r.step_upsample("sex", over_ratio=1e9), "Lower over_ratio="),
    ],
)
def test_unfit_data_is_an_error(steps, message):
    with pytest.raises(RecipesError, match=message):
        steps(recipe(BIRDS)).prep()


def test_a_profile_takes_the_first_median_and_last_dates():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=9), "x": range(9)})
    along = recipe("~ .", data=data).step_profile("x", profile="day").prep().bake(data)
    assert along["day"].dt.day.tolist() == [1, 5, 9]
    fixed = recipe("~ .", data=data).step_profile("day", profile="x", pct=0.8).prep().bake()
    assert set(fixed["day"].dt.day) == {9}
