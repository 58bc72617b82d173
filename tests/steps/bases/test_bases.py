import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference

from recipes_py import *
from recipes_py.errors import TooLargeError
from recipes_py.testing import assert_valid_step

X = np.array([20, 32.1, 35.5, 40, 44, 47.25, 55, 59.6, 70, np.nan])
NEW = pd.DataFrame({"x": X, "mass": X * 100, "floored": X, "lumpy": X})
KNOTS, BOUNDS = {"knots": [50, 38, 41]}, {"Boundary_knots": (35, 65)}
KINDS = ["b", "natural", "convex", "monotone", "nonnegative"]
STEPS = ["poly", "poly_bernstein", "ns", "bs", *(f"spline_{kind}" for kind in KINDS)]


@pytest.fixture(scope="module")
def train():
    birds = load_dataset("penguins").dropna()
    x = birds["bill_length_mm"]
    return pd.DataFrame({"x": x, "mass": birds["body_mass_g"]}).assign(
        floored=x.clip(lower=44), lumpy=x.mask((x - 44).abs() < 5, 44)
    )


def add(data, step, columns="x", formula="~ .", **options):
    return getattr(recipe(formula, data=data), f"step_{step}")(columns.split(), **options)


CASES = {
    "poly": ("poly", "mass x", {}),
    "poly_high": ("poly", "x", {"degree": 10, "keep_original_cols": True}),
    "poly_raw": ("poly", "x", {"degree": 3, "raw": True}),
    "bernstein": ("poly_bernstein", "x", {}),
    "bernstein_complete": (
        "poly_bernstein",
        "x",
        {"degree": 3, "complete_set": True, "Boundary_knots": (0, 80)},
    ),
    "ns": ("ns", "mass x", {}),
    "ns_intercept": ("ns", "x", {"deg_free": 4, "intercept": True}),
    "ns_knots": ("ns", "x", KNOTS),
    "ns_bounds": ("ns", "x", {"deg_free": 4, **BOUNDS}),
    "ns_tied": ("ns", "floored lumpy", {"deg_free": 4}),
    "bs": ("bs", "mass x", {}),
    "bs_few": ("bs", "x", {"deg_free": 2}),
    "bs_linear": ("bs", "x", {"deg_free": 11, "degree": 1}),
    "bs_intercept": ("bs", "x", {"deg_free": 6, "degree": 2, "intercept": True}),
    "bs_knots": ("bs", "x", KNOTS | BOUNDS),
    "bs_tied": ("bs", "floored lumpy", {"deg_free": 8}),
    "natural_trim": ("spline_natural", "x", {"deg_free": 4, "trim": 0.1}),
    "convex_unscaled": ("spline_convex", "x", {"deg_free": 5, "scale": False}),
    "b_periodic": ("spline_b", "x", {"deg_free": 5, "periodic": True}),
    "b_periodic_few": (
        "spline_b",
        "x",
        {"deg_free": 4, "complete_set": True, "periodic": True, "Boundary_knots": (0, 12)},
    ),
    "nonnegative_periodic": (
        "spline_nonnegative",
        "x",
        {"deg_free": 6, "degree": 2, "periodic": True},
    ),
    "harmonic": ("harmonic", "x", {"frequency": 1, "cycle_size": 12}),
    "harmonic_many": (
        "harmonic",
        "x mass",
        {
            "frequency": np.arange(10, 0, -1) / 2,
            "cycle_size": [7, 900],
            "starting_val": [1, 50],
            "keep_original_cols": True,
        },
    ),
    **{f"ns {count}": ("ns", "x", {"deg_free": count}) for count in (1, 3, 4, 12)},
}
for kind in KINDS:
    step = f"spline_{kind}"
    CASES[f"{kind} default"] = (step, "mass x", {})
    CASES[f"{kind} tied"] = (step, "floored lumpy", {"deg_free": 7})
    CASES[f"{kind} knots"] = (step, "x", KNOTS)
    CASES[f"{kind} bounds"] = (step, "x", {"deg_free": 6, **BOUNDS})
    for complete in (True, False):
        for count in range(2, 7) if kind == "natural" else (0, 1, 4):
            size = {"deg_free": count} if kind == "natural" else {"deg_free": 5, "degree": count}
            name = f"{kind} {count} {str(complete).upper()}"
            CASES[name] = (step, "x", {**size, "complete_set": complete})


@pytest.mark.parametrize("name", reference("basis_steps"))
def test_step_matches_r(name, train):
    step, columns, options = CASES[name]
    with quiet():
        prepped = add(train, step, columns, **options).prep()
        baked = prepped.bake(NEW.drop([0, 8]) if name == "bernstein" else NEW)
    expected = reference("basis_steps")[name]
    assert_matches_r(baked, expected["baked"])
    table = expected["tidy"]
    if step == "harmonic":
        # R's keys hold the frequency where the columns hold its rank, so they name no column.
        table = table | {"key": [name for name in expected["baked"] if name not in train]}
    assert_matches_r(prepped.tidy(1).drop(columns="id"), table)


@pytest.mark.parametrize("step", [*STEPS, "harmonic"])
def test_step_conforms(step, train):
    options = {"frequency": [1, 2], "cycle_size": 9} if step == "harmonic" else {}
    assert_valid_step(add(train, step, "x mass", **options).steps[0], train)


@pytest.mark.parametrize("step", STEPS)
def test_missing_values_are_left_out_and_infinite_ones_give_missing_results(step, train):
    holed = pd.DataFrame({"x": [*train["x"], None]}, dtype="Float64")
    with quiet():
        prepped = add(holed, step).prep()
        expected = add(train[["x"]], step).prep().bake()
        assert prepped.bake(pd.DataFrame({"x": [np.inf]})).isna().all(axis=None)
    np.testing.assert_allclose(prepped.bake()[:-1], expected, atol=1e-12)
    assert prepped.bake().iloc[-1].isna().all()


@pytest.mark.parametrize("step", STEPS)
def test_a_constant_column_is_refused(step):
    with pytest.raises(InputError, match="'x'.*step_zv"):
        add(pd.DataFrame({"x": [2, 2, 2]}), step).prep()


def test_polynomials_stay_orthonormal_far_from_zero():
    data = pd.DataFrame({"x": 1.7e9 + np.random.default_rng(0).normal(size=300)})
    baked = add(data, "poly", degree=12).prep().bake().to_numpy()
    np.testing.assert_allclose(baked.T @ baked, np.eye(12), atol=1e-9)


def test_bernstein_polynomials_go_on_beyond_the_training_range():
    prepped = add(pd.DataFrame({"x": [0, 1]}), "poly_bernstein", degree=2).prep()
    with pytest.warns(RecipesWarning, match="'x' lie beyond the boundary knots"):
        baked = prepped.bake(pd.DataFrame({"x": [3]}))
    np.testing.assert_allclose(baked, [[2 * 3 * (1 - 3), 3**2]])


@pytest.mark.parametrize("step", ["ns", "bs"])
def test_knots_tied_at_the_top_still_span_straight_lines(step):
    data = pd.DataFrame({"x": np.minimum(np.arange(40.0), 20)})
    with pytest.warns(RecipesWarning, match="tied quantiles"):
        prepped = add(data, step, deg_free=6).prep()
    x = np.arange(-3.0, 25)
    with quiet():
        design = prepped.bake(pd.DataFrame({"x": x})).assign(one=1).to_numpy()
    np.testing.assert_allclose(design @ np.linalg.lstsq(design, x, rcond=None)[0], x, atol=1e-9)


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("spline_b", {"deg_free": 2}, "3 or more"),
        ("spline_convex", {"deg_free": 3}, "4 or more"),
        ("spline_b", {"deg_free": 1, "periodic": True}, "inner knots"),
        ("spline_b", {"knots": [40, 40]}, "different"),
        ("spline_b", {"derivs": 1}, "no argument `derivs`"),
        ("spline_natural", {"trim": 0.1, **BOUNDS}, "trim"),
        ("ns", {"deg_free": 7, **KNOTS}, "leave `deg_free` out"),
        ("ns", {"deg_free": tune(), **KNOTS}, "leave `deg_free` out"),
        ("poly", {"degree": 0}, "degree"),
        ("poly_bernstein", {"degree": 0}, "no columns"),
        ("harmonic", {"frequency": 1}, "`cycle_size` is required"),
        ("harmonic", {"frequency": [1, 0], "cycle_size": 1}, "frequency"),
    ],
)
def test_bad_arguments_fail_where_written(step, options, message, train):
    with pytest.raises(ArgumentError, match=message):
        add(train, step, **options)


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("poly", {"degree": 3}, "more distinct values"),
        ("ns", {"knots": 7}, "between the boundary knots"),
        ("bs", {"deg_free": 5, "Boundary_knots": (8, 9)}, "no value"),
        ("harmonic", {"frequency": 1, "cycle_size": pd.Timedelta(days=1)}, "holds numbers"),
    ],
)
def test_arguments_that_do_not_suit_the_data(step, options, message):
    with pytest.raises(InputError, match=message):
        add(pd.DataFrame({"x": [1, 2, 3]}), step, **options).prep()


def test_a_basis_too_large_is_refused(train):
    with pytest.raises(TooLargeError):
        add(train, "spline_b", deg_free=10**6).prep()


def test_an_impossible_candidate_fails_alone(train):
    steps = add(train, "spline_b", formula="mass ~ x", deg_free=tune())
    with quiet():
        results = workflow(steps, linear_reg()).tune_grid(
            grid=pd.DataFrame({"deg_free": [2, 3, 4]}),
            resamples=vfold_cv(train, v=3, seed=1),
            metrics=metric_set(rmse),
        )
        assert results.collect_metrics().dropna()["deg_free"].tolist() == [3, 4]
    assert results.collect_notes()["note"].str.contains("3 or more").any()


def test_tuning_finds_the_frequency():
    x = np.arange(60.0)
    data = pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x / 24 + 1)})
    steps = add(data, "harmonic", formula="y ~ x", frequency=tune(), cycle_size=12)
    results = workflow(steps, linear_reg()).tune_grid(
        grid=pd.DataFrame({"frequency": [0.25, 0.5, 1]}),
        resamples=vfold_cv(data, v=3, seed=1),
        metrics=metric_set(rmse),
    )
    assert results.select_best(metric="rmse")["frequency"] == 0.5
