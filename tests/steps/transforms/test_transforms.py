import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_matches_r, quiet, reference, step_case

from recipes_py import *
from recipes_py.errors import MissingResultWarning
from recipes_py.testing import assert_valid_step


@pytest.fixture(scope="module")
def data():
    birds = load_dataset("penguins").dropna().reset_index(drop=True)
    mass, bill, flipper = birds["body_mass_g"], birds["bill_length_mm"], birds["flipper_length_mm"]
    frame = pd.DataFrame({"mass": mass, "bill": bill, "flipper": flipper}).assign(
        mixed=(bill - 40) * (birds["bill_depth_mm"] - 15).abs() / 10,
        negative=-mass / 1000,
        share=(flipper - 172) / 59,
        few=flipper % 3 + 1,
    )
    frame.loc[[11, 23], "bill"] = [20, 75]
    frame.loc[35, "mixed"] = np.nan
    return frame


def prep(steps, **columns):
    return steps(recipe("~ .", data=pd.DataFrame(columns))).prep()


def baked(prepped, x):
    return prepped.bake(pd.DataFrame({"x": x}))["x"].to_numpy()


CASES = {
    "BoxCox": lambda r: r.step_BoxCox(-all_of("flipper")),
    "BoxCox_limits": lambda r: r.step_BoxCox("mass", "bill", "few", limits=(0, 3), num_unique=3),
    "YeoJohnson": lambda r: r.step_YeoJohnson(-all_of("flipper")),
    "YeoJohnson_limits": lambda r: r.step_YeoJohnson(everything(), limits=[0, 2], num_unique=2),
    "sqrt": lambda r: r.step_sqrt("mass", "mixed"),
    "inverse": lambda r: r.step_inverse("bill", "negative"),
    "inverse_offset": lambda r: r.step_inverse("share", offset=0.5),
    "logit": lambda r: r.step_logit("share"),
    "logit_offset": lambda r: r.step_range("bill").step_logit("bill", "share", offset=0.01),
    "invlogit": lambda r: r.step_invlogit("mixed", "negative"),
    "asinh": lambda r: r.step_hyperbolic("mixed"),
    "acosh": lambda r: r.step_hyperbolic("mixed", func="cosh"),
    "atanh": lambda r: r.step_hyperbolic("mixed", func="tanh"),
    "sinh": lambda r: r.step_hyperbolic("mixed", inverse=False),
    "cosh": lambda r: r.step_hyperbolic("mixed", func="cosh", inverse=False),
    "tanh": lambda r: r.step_hyperbolic("mixed", func="tanh", inverse=False),
    "relu": lambda r: r.step_relu("mixed", "bill"),
    "relu_left": lambda r: r.step_relu("bill", shift=45, reverse=True),
    "relu_smooth": lambda r: r.step_relu("bill", shift=45, smooth=True, prefix="soft_"),
    "range": lambda r: r.step_range("mass", "bill"),
    "range_unclipped": lambda r: r.step_range("bill", "mixed", min=-1, max=3, clipping=False),
    "percentile": lambda r: r.step_percentile("mass", "bill", "flipper", "few"),
    "percentile_lower": lambda r: r.step_percentile("bill", outside="lower"),
    "percentile_upper": lambda r: r.step_percentile("bill", outside="upper"),
    "percentile_probs": lambda r: r.step_percentile(
        "bill", outside="both", probs=np.arange(1, 10) / 10
    ),
    **{
        f"percentile_type{type}": lambda r, type=type: r.step_percentile(
            "mixed", probs=np.arange(9) / 8, type=type
        )
        for type in (1, 2, 3, 4, 5, 6, 8, 9)
    },
}


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name, data):
    result, table = step_case(data, CASES[name])
    expected = reference("transform_steps")[name]
    # JSON has no infinity.
    result = result.replace([np.inf, -np.inf], np.nan)
    assert_matches_r(result, expected["baked"])
    assert_matches_r(table, expected["tidy"])


@pytest.mark.parametrize(
    "name",
    [
        "BoxCox",
        "YeoJohnson",
        "sqrt",
        "inverse",
        "logit",
        "invlogit",
        "asinh",
        "relu",
        "range",
        "percentile",
    ],
)
def test_step_conforms(name, data):
    # A negative value has no root to undo.
    frame = data.assign(mixed=data["mixed"].abs()) if name == "sqrt" else data
    with quiet():
        assert_valid_step(CASES[name](recipe(frame)).steps[0], frame[:80])


@pytest.mark.parametrize(
    ("name", "best"), [("BoxCox", stats.boxcox), ("YeoJohnson", stats.yeojohnson)]
)
def test_a_flat_likelihood_agrees_to_the_tolerance_of_rs_search(name, best, data):
    _, table = step_case(data, lambda r: getattr(r, f"step_{name}")("flipper"))
    train = data["flipper"][np.arange(1, len(data) + 1) % 12 != 0]
    for power in (*reference("transform_steps")[f"{name}_flat"]["tidy"]["value"], best(train)[1]):
        assert table["value"].item() == pytest.approx(power, abs=1e-4)


@pytest.mark.parametrize("name", ["BoxCox", "YeoJohnson", "range", "percentile", "relu"])
@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "float32"])
def test_storage_and_integer_names_change_nothing(name, dtype):
    frame = pd.DataFrame({3: np.arange(1.0, 30) ** 2})
    results = [
        getattr(recipe(data=each), f"step_{name}")(3).prep().bake().iloc[:, -1]
        for each in (frame, frame.astype(dtype))
    ]
    np.testing.assert_array_equal(*results)


SKEWED = np.random.default_rng(0).lognormal(size=200)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_box_cox_power_is_scipys_whatever_the_units_and_gaps(scale):
    x = np.append(SKEWED[SKEWED > 0.2] * scale, np.nan)
    table = prep(lambda r: r.step_BoxCox("x", limits=(-1, 1)), x=x).tidy(1)
    assert table["value"].item() == pytest.approx(stats.boxcox(SKEWED[SKEWED > 0.2])[1], abs=1e-4)


@pytest.mark.parametrize("x", [SKEWED, -SKEWED, SKEWED - 1])
def test_yeo_johnson_is_scipys(x):
    prepped = prep(lambda r: r.step_YeoJohnson("x"), x=x)
    power = prepped.tidy(1)["value"].item()
    assert power == pytest.approx(stats.yeojohnson(x)[1], abs=1e-4)
    np.testing.assert_allclose(baked(prepped, x), stats.yeojohnson(x, power))


@pytest.mark.parametrize(
    ("x", "options", "reason"),
    [
        (SKEWED - 1, {}, "at or below 0"),
        ([1.0, 2, 3, 1], {}, "fewer distinct"),
        ([np.nan] * 3, {}, "fewer distinct"),
        (SKEWED, {"limits": (1, 2)}, "end of limits"),
        (1e6 * stats.norm.ppf(np.linspace(0.01, 0.99), 4) ** (-1 / 3), {}, "nearly one value"),
    ],
)
def test_a_column_without_a_usable_power_is_left_and_named(x, options, reason):
    with pytest.warns(RecipesWarning, match=f"step_BoxCox.*{reason}.*'x'"):
        prepped = prep(lambda r: r.step_BoxCox("x", **options), x=x)
    np.testing.assert_array_equal(prepped.bake()["x"], x)
    assert prepped.tidy(1).empty


def test_yeo_johnson_leaves_dummies_without_a_word():
    assert prep(lambda r: r.step_YeoJohnson("x"), x=[0, 1, 1]).bake()["x"].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        (lambda r: r.step_sqrt("x"), -1),
        (lambda r: r.step_inverse("x"), 0),
        (lambda r: r.step_logit("x"), 1),
        (lambda r: r.step_logit("x", offset=0.1), 1.5),
        (lambda r: r.step_BoxCox("x"), -1),
        (lambda r: r.step_hyperbolic("x", func="tanh"), 2),
        (lambda r: r.step_percentile("x"), 2),
    ],
)
def test_a_value_outside_the_domain_is_explained(steps, value):
    prepped = prep(steps, x=SKEWED / 100)
    with pytest.warns(MissingResultWarning, match="1 row of 'x'"):
        results = baked(prepped, [0.01, value])
    assert np.isfinite(results).tolist() == [True, False]


@pytest.mark.parametrize(
    ("steps", "x", "message"),
    [
        (lambda r: r.step_logit("x"), [10, 50], "proportions.*'x'"),
        (lambda r: r.step_YeoJohnson("x", na_rm=False), [1, np.nan], "missing values"),
        (lambda r: r.step_range("x"), [1, np.inf], "infinite"),
        (lambda r: r.step_range("x"), [np.nan, np.nan], "every value is missing"),
        (lambda r: r.step_percentile("x"), [2, 2], "step_zv"),
    ],
)
def test_bad_data(steps, x, message):
    with pytest.raises(InputError, match=message):
        prep(steps, x=x)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("BoxCox", {"limits": (1, 1)}),
        ("YeoJohnson", {"limits": 3}),
        ("range", {"min": 3}),
        ("logit", {"offset": 0.7}),
        ("hyperbolic", {"func": "sin"}),
        ("percentile", {"probs": [0.5]}),
        ("percentile", {"probs": [10, 50]}),
    ],
)
def test_bad_arguments_fail_where_written(name, options, data):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        getattr(recipe(data), f"step_{name}")("mass", **options)


def test_range_moves_a_constant_column_to_its_lower_end():
    with pytest.warns(RecipesWarning, match="constant"):
        prepped = prep(lambda r: r.step_range("x", min=-1, clipping=False), x=[5, 5])
    assert baked(prepped, [5, 8]).tolist() == [-1, 2]


def test_percentile_leaves_missing_values_out():
    prepped = prep(lambda r: r.step_percentile("x"), x=[0, np.nan, 10])
    np.testing.assert_allclose(prepped.bake()["x"], [0, np.nan, 1])


LINE = np.linspace(0.1, 0.9, 30)


def outcome_fit(steps, y):
    frame = pd.DataFrame({"x": LINE, "y": y})
    return workflow(steps(recipe("y ~ x", data=frame)), linear_reg()).fit(frame)


def predicted(fit, *x):
    return fit.predict(pd.DataFrame({"x": x}))[".pred"].to_numpy()


@pytest.mark.parametrize(
    ("name", "options", "inverse", "far", "limit"),
    [
        ("sqrt", {}, np.square, -1, 0),
        ("inverse", {"offset": 2}, lambda x: 1 / x - 2, -1, np.inf),
        ("inverse", {}, lambda x: -1 / x, -1, -np.inf),
        ("logit", {}, stats.logistic.cdf, 1000, 1),
        ("invlogit", {}, stats.logistic.ppf, -1, -np.inf),
        ("hyperbolic", {}, np.sinh, -3, np.sinh(-3)),
        ("hyperbolic", {"func": "cosh"}, np.cosh, -1, 1),
        ("hyperbolic", {"func": "tanh"}, np.tanh, 50, 1),
        ("hyperbolic", {"func": "tanh", "inverse": False}, np.arctanh, 2, np.inf),
        ("range", {}, lambda x: 10 * x, 5, 50),
        ("percentile", {}, lambda x: 10 * x, 5, 9),
    ],
)
def test_an_outcome_is_predicted_in_its_own_units(name, options, inverse, far, limit):
    fit = outcome_fit(lambda r: getattr(r, f"step_{name}")("y", **options), inverse(LINE))
    np.testing.assert_allclose(predicted(fit, 0.25, 0.6), inverse(np.array([0.25, 0.6])))
    with pytest.warns(RecipesWarning, match="infinite") if np.isinf(limit) else quiet():
        assert predicted(fit, far).item() == pytest.approx(limit)


@pytest.mark.parametrize(
    ("name", "y", "limits"),
    [
        ("BoxCox", np.sort(SKEWED[:30] + 1), [0, np.inf]),
        ("BoxCox", LINE, [0, None]),
        ("YeoJohnson", np.sort(SKEWED[:30]), [None, np.inf]),
        ("YeoJohnson", np.sort(-SKEWED[:30]), [-np.inf, None]),
    ],
)
def test_predictions_beyond_a_powers_range_keep_their_order(name, y, limits):
    fit = outcome_fit(lambda r: getattr(r, f"step_{name}")("y"), y)
    with quiet():
        values = predicted(fit, -1e9, *np.linspace(-5, 5), 1e9)
    assert (values[1:] >= values[:-1]).all()
    for value, limit in zip(values[[0, -1]], limits, strict=True):
        assert np.isfinite(value) if limit is None else value == pytest.approx(limit, abs=1e-3)


def test_clipping_does_not_flatter_the_metrics():
    frame = pd.DataFrame({"x": LINE, "y": np.append(LINE[:-1], 100)})
    steps = recipe("y ~ x", data=frame).step_range("y")
    fit = workflow(steps, linear_reg()).fit(frame[:-1])
    assert fit._pipeline.truth(frame).iloc[-1, 0] == 100


def test_cosh_is_not_undone():
    fit = outcome_fit(
        lambda r: r.step_hyperbolic("y", func="cosh", inverse=False), np.arccosh(1 + LINE)
    )
    assert predicted(fit, 0.5).item() == pytest.approx(1.5)


def test_infinite_predictions_are_not_dropped_from_the_metrics():
    frame = pd.DataFrame({"x": np.append(LINE[:-1], 3), "y": 1 / (1 + (LINE - 0.5) ** 3 - LINE**2)})
    steps = recipe("y ~ x", data=frame).step_inverse("y").step_poly("x", degree=tune())
    with quiet():
        results = workflow(steps, linear_reg()).tune_grid(
            grid=pd.DataFrame({"degree": [1, 2]}),
            resamples=vfold_cv(frame, v=3, seed=1),
            metrics=metric_set(rmse),
        )
        table = results.collect_metrics()
    assert not np.isfinite(table["mean"]).any()
    assert results.collect_notes()["note"].str.contains("infinite").any()
