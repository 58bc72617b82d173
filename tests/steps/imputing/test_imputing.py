import copy

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, simulated, step_case

from recipes_py import *
from recipes_py.errors import MissingResultWarning
from recipes_py.numerics.distances.gower import Gower
from recipes_py.testing import assert_valid_step

NAN = np.nan
MASS, DEPTH = "body_mass_g", "bill_depth_mm"
MODELLED = ["step_impute_knn", "step_impute_linear", "step_impute_bag"]
NUMERIC_IMPUTERS = ["step_impute_mean", "step_impute_median", "step_impute_roll", *MODELLED]


@pytest.fixture
def holed(penguins):
    row = np.arange(1, len(penguins) + 1)
    gaps = {
        MASS: row % 8 == 0,
        DEPTH: (row % 36 == 12) | (row % 17 == 1),
        "sex": (row % 60 == 0) | (row % 23 == 2),
    }
    return penguins.assign(**{name: penguins[name].mask(gap) for name, gap in gaps.items()})


def prepped(data, step, *terms, **arguments):
    return getattr(recipe("~ .", data=pd.DataFrame(data)), step)(*terms, **arguments).prep()


def filled(data, new, step, name, **arguments):
    return prepped(data, step, name, **arguments).bake(pd.DataFrame(new))[name].tolist()


CASES = {
    "mean": lambda r: r.step_impute_mean(all_numeric()),
    "trimmed": lambda r: r.step_impute_mean(MASS, DEPTH, trim=0.2),
    "trimmed_fully": lambda r: r.step_impute_mean(all_numeric(), trim=0.5),
    "median": lambda r: r.step_impute_median(all_numeric()),
    "mode": lambda r: r.step_impute_mode(all_nominal()),
    "roll": lambda r: r.step_impute_roll(MASS, DEPTH),
    "roll_mean": lambda r: r.step_impute_roll(MASS, statistic="mean", window=7),
    "roll_sd": lambda r: r.step_impute_roll(MASS, statistic="sd", window=3),
    "roll_function": lambda r: r.step_impute_roll(MASS, statistic=lambda v: v[0], window=99),
    "indicate": lambda r: r.step_indicate_na("sex", MASS, "island"),
    "indicate_only": lambda r: r.step_indicate_na("sex", prefix="gap", keep_original_cols=False),
    "unknown": lambda r: r.step_unknown(all_nominal()),
    "unknown_dummies": lambda r: r.step_unknown("sex", new_level="absent").step_dummy("sex"),
    "knn": lambda r: r.step_impute_knn(MASS, DEPTH, "sex"),
    "knn_with": lambda r: r.step_impute_knn(
        MASS, neighbors=3, impute_with=[ends_with("mm"), "island"]
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name, holed):
    if name.startswith("knn"):
        for column in holed.select_dtypes("number"):
            holed.loc[holed.index[2:4], column] = [holed[column].min(), holed[column].max()]
    baked, table = step_case(holed, CASES[name])
    expected = copy.deepcopy(reference("imputing")[name])
    if name == "knn":
        # Here two rows tie for fifth nearest. R takes the later, of 4400 g; the earlier has 4300.
        expected["baked"][MASS][21] += (4300 - 4400) / 5
    assert_matches_r(baked, expected["baked"])
    assert_matches_r(table, expected["tidy"])


def test_linear_matches_r(holed):
    using = ["species", "island", "bill_length_mm"]
    baked, table = step_case(holed, lambda r: r.step_impute_linear(MASS, DEPTH, impute_with=using))
    expected = reference("imputing")["linear"]
    assert_matches_r(baked, expected["baked"])
    np.testing.assert_allclose(table["model"].tolist(), expected["tidy"], rtol=1e-8)
    assert list(table["model"][0].index[:2]) == ["(Intercept)", "species_Chinstrap"]


def test_bagging_recovers_values_as_well_as_r_does(penguins):
    row = np.arange(1, len(penguins) + 1) % 4
    gaps = penguins.assign(
        body_mass_g=penguins[MASS].mask(row == 0), sex=penguins["sex"].mask(row == 1)
    )
    baked = prepped(gaps, "step_impute_bag", MASS, "sex", seed=1).bake()
    expected = reference("imputing")["bag"]
    error = (baked[MASS] - penguins[MASS])[row == 0]
    hits = (baked["sex"].astype(str) == penguins["sex"].astype(str))[row == 1]
    assert np.sqrt((error**2).mean()) < 1.1 * np.mean(expected["rmse"])
    assert hits.mean() > np.mean(expected["accuracy"]) - 0.05
    assert (baked[MASS] == penguins[MASS])[row != 0].all()


CONFORMING = {
    **{name: (ends_with("_mm"), {}) for name in NUMERIC_IMPUTERS[:3]},
    "step_impute_mode": (all_nominal(), {}),
    "step_impute_lower": (ends_with("_mm"), {}),
    "step_impute_knn": ([MASS, "sex"], {}),
    "step_impute_linear": ([MASS, DEPTH], {}),
    "step_impute_bag": ([MASS, "sex"], {"trees": 2}),
    "step_indicate_na": (everything(), {}),
    "step_unknown": (all_nominal(), {}),
}


@pytest.mark.parametrize("name", CONFORMING)
def test_step_conforms(name, penguins):
    terms, arguments = CONFORMING[name]
    step = getattr(recipe(penguins), name)(terms, **arguments).steps[0]
    assert_valid_step(step, penguins, independent_rows=name != "step_impute_roll")


@pytest.mark.parametrize("name", MODELLED)
def test_a_gap_is_filled_alike_whatever_is_baked_with_it(name, holed):
    new = holed.iloc[[0, 7, 11, 15, 119]].assign(bill_length_mm=[40, 900, 45, -5, 50])
    with quiet():
        fit = prepped(holed, name, MASS, DEPTH)
        alone = pd.concat([fit.bake(new.iloc[[row]]) for row in range(len(new))])
        pd.testing.assert_frame_equal(alone, fit.bake(new))
    assert alone[MASS].count() >= 4


@pytest.mark.parametrize("dtype", ["Int64", "float32", "int64[pyarrow]", "object"])
@pytest.mark.parametrize("name", NUMERIC_IMPUTERS)
def test_any_storage_and_integer_names_give_the_unrounded_result(name, dtype):
    floats = pd.DataFrame({1: [1, 2, NAN, 5, 9, NAN, 4, 8], 0: [1.0, 2, 3, 5, 8, 13, 21, 34]})
    arguments = {"seed": 1} if name == "step_impute_bag" else {}
    expected = prepped(floats, name, 1, **arguments).bake()[1]
    actual = prepped(floats.astype("Int64").astype(dtype), name, 1, **arguments).bake()[1]
    pd.testing.assert_series_equal(actual, expected)
    assert expected[2] % 1 != 0


@pytest.mark.parametrize("name", MODELLED)
def test_the_outcome_is_not_used_unless_named(name):
    data = simulated(40, 3)
    data.loc[::5, "x0"] = NAN
    start = recipe("y ~ .", data=data)
    fit = workflow(getattr(start, name)(all_numeric()), linear_reg()).fit(data)
    pd.testing.assert_frame_equal(fit.predict(data.drop(columns="y")), fit.predict(data))
    with pytest.raises(InputError, match="makes predictors from the outcome 'y'"):
        workflow(getattr(start, name)("x0", impute_with=everything()), linear_reg()).fit(data)


@pytest.mark.parametrize("name", ["step_impute_median", "step_impute_knn"])
def test_imputing_every_column_leaves_a_logged_outcome_in_its_units(name):
    data = simulated(30, 3).assign(y=lambda d: np.exp(d["y"]))
    logged = recipe("y ~ .", data=data).step_log("y")
    plain, imputed = (
        workflow(steps, linear_reg()).fit(data).predict(data)
        for steps in (logged, getattr(logged, name)(all_numeric()))
    )
    pd.testing.assert_frame_equal(imputed, plain)


def test_knn_agrees_with_a_direct_calculation():
    random = np.random.default_rng(0)
    values = random.integers(0, 5, size=(260, 5)).astype(float)
    values[200:, :3] = values[200:, :3] * 2 - 1
    values[random.random(values.shape) < 0.25] = NAN
    values[200:, 4] = NAN
    data = pd.DataFrame(values).astype({3: "category"})
    with quiet():
        actual = prepped(data[:200], "step_impute_knn", 4, neighbors=4).bake(data[200:])[4]
    donors = values[:200][~np.isnan(values[:200, 4])]
    for row, result in zip(values[200:], actual, strict=True):
        parts = pd.DataFrame(np.abs(donors - row)[:, :4] / 4)
        parts[3] = np.sign(parts[3])
        near = parts.mean(axis=1).dropna().sort_values(kind="stable").index[:4]
        assert result == pytest.approx(pd.Series(donors[near, 4]).mean(), nan_ok=True)


@pytest.mark.parametrize("x", [[0.1, 0.3, 0.9], [0.3, 0.1, 0.9]])
def test_knn_gives_a_tie_to_the_earlier_row_despite_rounding(x):
    data, new = {"x": x, "y": [1, 2, 3]}, {"x": [0.2], "y": [NAN]}
    assert filled(data, new, "step_impute_knn", "y", neighbors=1) == [1]


def test_knn_gives_a_tied_vote_to_the_nearest_row():
    data, new = {"x": [0, 3, 10], "g": list("abc")}, {"x": [1, 2], "g": [None, None]}
    assert filled(data, new, "step_impute_knn", "g", neighbors=2) == ["a", "b"]


def test_knn_holds_only_a_block_of_distances(monkeypatch):
    sizes, distances = [], Gower.distances

    def recorded(self, rows):
        sizes.append(len(rows))
        return distances(self, rows)

    monkeypatch.setattr(Gower, "distances", recorded)
    x = np.arange(3000.0)
    new = {"x": x[::3] + 0.25, "y": NAN}
    assert filled({"x": x, "y": -x}, new, "step_impute_knn", "y", neighbors=1) == list(-x[::3])
    assert max(sizes) * len(x) <= 2**19


@pytest.mark.parametrize("name", MODELLED)
@pytest.mark.parametrize("storage", ["datetime64[s]", "date32[pyarrow]", "object"])
def test_dates_can_be_imputed_from(name, storage):
    days = pd.Series(pd.date_range("2020-01-01", periods=60).date).astype(storage)
    data = {"day": days, "y": np.arange(60.0)}
    new = {"day": days[[10, 50]], "y": NAN}
    arguments = {"seed": 1} if name == "step_impute_bag" else {}
    assert filled(data, new, name, "y", **arguments) == pytest.approx([10, 50], abs=4)


@pytest.mark.parametrize("name", MODELLED)
def test_a_row_with_nothing_to_go_on_stays_missing_and_says_so(name):
    data = {"x": np.arange(9.0), "y": np.arange(9.0)}
    with pytest.warns(MissingResultWarning, match=f"{name}: 'y' is still missing in 2 rows"):
        result = filled(data, {"x": [NAN, np.inf, 4], "y": NAN}, name, "y")
    assert np.isnan(result).tolist() == [True, True, False]


def test_linear_does_not_take_an_unfitted_level_for_the_first():
    data = {"g": list("aabbc"), "y": [1, 3, 5, 7, NAN]}
    with pytest.warns(MissingResultWarning, match="a level that no complete training row has"):
        result = filled(data, {"g": list("abcz"), "y": NAN}, "step_impute_linear", "y")
    np.testing.assert_allclose(result, [2, 6, NAN, NAN])


def test_linear_refuses_more_terms_than_rows():
    with pytest.raises(InputError, match="more terms than its 4 complete rows"):
        prepped(simulated(4, 6), "step_impute_linear", "y")


def test_bagging_groups_levels_and_sees_tiny_units():
    row = np.arange(240)
    data = pd.DataFrame({"g": pd.Categorical(row % 12), "x": 1 + 1e-12 * (row // 120)})
    data["y"] = 1e-20 * (row % 2 + 2 * (row // 120))
    result = filled(data, data.assign(y=NAN), "step_impute_bag", "y", trees=3, seed=1)
    np.testing.assert_allclose(result, data["y"], atol=1e-26)


@pytest.mark.parametrize("name", ["step_impute_bag", "step_impute_lower"])
def test_the_seed_fixes_the_result(name, holed):
    def run(**seed):
        return prepped(holed, name, MASS, **seed).bake()[MASS]

    set_seed(3)
    assert run().equals(run(seed=3))
    assert not run(seed=3).equals(run(seed=4))


def test_lower_draws_uniformly_below_the_training_minimum(holed):
    from scipy.stats import kstest

    _, table = step_case(holed, lambda r: r.step_impute_lower(contains("length")))
    assert_matches_r(table, reference("imputing")["lower"])
    fit = prepped({"a": [2, 5], "b": [2, 5]}, "step_impute_lower", "a", "b", seed=1)
    draws = fit.bake(pd.DataFrame({"a": [2.0] * 2000, "b": 1.0}))
    assert kstest(draws.to_numpy().ravel() / 2, "uniform").pvalue > 0.01
    assert abs(draws["a"].corr(draws["b"])) < 0.1
    with quiet():
        kept = fit.bake(pd.DataFrame({"a": [2.1, NAN], "b": 5}))
    np.testing.assert_array_equal(kept["a"], [2.1, NAN])


def test_roll_never_fills_from_a_filled_value():
    data = {"x": [NAN, NAN, NAN, 1, 2]}
    with pytest.warns(MissingResultWarning, match="still missing in 2 rows.*window="):
        result = filled(data, data, "step_impute_roll", "x", statistic="sum", window=3)
    np.testing.assert_array_equal(result, [NAN, NAN, 1, 1, 2])


@pytest.mark.parametrize("name", ["step_impute_mode", "step_impute_knn", "step_impute_bag"])
def test_booleans_and_ordered_levels_keep_their_type(name):
    size = pd.Categorical(["s", "l", "l", "l", None], ["s", "l"], ordered=True)
    data = {"flag": [None, True, True, True, True], "size": size, "x": range(5)}
    arguments = {"seed": 1} if name == "step_impute_bag" else {}
    baked = prepped(data, name, "flag", "size", **arguments).bake()
    assert baked["flag"].dtype == "boolean"
    assert baked["flag"].tolist() == [True] * 5
    assert baked["size"].dtype == size.dtype
    assert baked["size"].tolist() == list("sllll")


def test_a_tied_mode_is_the_first_level():
    assert filled({"g": list("bbaa")}, {"g": [None]}, "step_impute_mode", "g") == ["a"]


@pytest.mark.parametrize("name", ["step_impute_mode", "step_unknown"])
def test_a_new_level_is_not_taken_for_a_missing_value(name):
    result = filled({"g": list("aab")}, {"g": ["z", None]}, name, "g")
    assert result == ["z", "a" if name == "step_impute_mode" else "unknown"]


def test_an_indicator_needs_only_its_own_column():
    steps = recipe("y ~ .", data=simulated(9, 1)).step_indicate_na(everything())
    baked = steps.step_rm("na_ind_y").prep().bake(pd.DataFrame({"x0": [1.0]}))
    assert baked.to_dict("list") == {"x0": [1.0], "na_ind_x0": [0]}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("step_impute_mean", {"x": [NAN, NAN]}, "nothing to learn from in 'x'.*filter_missing"),
        ("step_impute_mean", {"x": [1, np.inf]}, "infinite values.*'x'"),
        ("step_impute_mode", {"x": [1, 2]}, "must be nominal"),
        ("step_impute_lower", {"x": [-1, 2]}, "negative values in 'x'"),
        ("step_impute_knn", {"x": [1, 2]}, "no other column"),
        ("step_impute_knn", {"x": [1, 2], "z": [1, np.inf]}, "infinite values.*'z'"),
        ("step_impute_bag", {"x": [1, 2], "z": [[1], [2]]}, "'z'. Leave them out"),
        ("step_impute_linear", {"x": [1, NAN], "z": [NAN, 1]}, "no training row has 'x'"),
        ("step_unknown", {"x": ["a", "unknown"]}, "already a level"),
    ],
)
def test_unusable_data_is_refused(name, data, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        prepped(data, name, "x")


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("step_impute_mean", "trim", 0.6),
        ("step_impute_roll", "window", 4),
        ("step_impute_roll", "statistic", "mode"),
        ("step_impute_knn", "neighbors", 0),
        ("step_impute_knn", "options", {}),
        ("step_impute_bag", "seed_val", 1),
    ],
)
def test_a_bad_argument_fails_where_it_is_written(name, argument, value, penguins):
    with pytest.raises(ArgumentError, match=f"`{argument}`"):
        getattr(recipe(penguins), name)(MASS, **{argument: value})


def test_tuning_imputers_agrees_with_the_plain_loop(holed):
    steps = (
        recipe("flipper_length_mm ~ .", data=holed)
        .step_indicate_na("sex")
        .step_unknown("sex")
        .step_impute_lower("bill_length_mm", seed=1)
        .step_impute_roll(DEPTH, statistic=tune(), window=tune())
        .step_impute_knn(MASS, neighbors=tune())
        .step_dummy(all_nominal_predictors())
        .step_rm("sex_unknown")
    )
    grid = pd.DataFrame({"statistic": ["mean", "max"], "window": [3, 5], "neighbors": [1, 7]})
    options = {"grid": grid, "resamples": vfold_cv(holed, v=2, seed=1)}
    planned, plain = (
        workflow(steps, linear_reg()).tune_grid(**options, reuse=reuse).collect_metrics()
        for reuse in (True, False)
    )
    pd.testing.assert_frame_equal(planned, plain, rtol=1e-8)
    assert planned["mean"].nunique() == len(planned)
