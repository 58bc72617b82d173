"""The spectral steps, against SciPy and against what `reference/spectra.py` saved of chemotools."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from scipy.signal import savgol_filter
from support import quiet, reference

from recipes_py import *

MEATS = load_dataset("meats").drop(columns=["water", "protein"])
X = MEATS.drop(columns="fat")
STEPS = ["snv", "msc", "savgol", "detrend", "baseline"]


def prepped(name, data=X[4:], terms=None, **arguments):
    step = getattr(recipe("~ .", data=data), f"step_{name}")
    return step(terms or everything(), **arguments).prep()


@pytest.mark.parametrize(
    ("name", "arguments", "case"),
    [
        ("msc", {}, "msc"),
        ("detrend", {"degree": 2}, "detrend"),
        ("baseline", {}, "baseline"),
        ("baseline", {"stiffness": 100, "asymmetry": 0.1}, "supple_baseline"),
    ],
)
def test_against_chemotools(name, arguments, case):
    baked = prepped(name, **arguments).bake(X[:4])
    np.testing.assert_allclose(baked, reference("spectra")[case], atol=1e-8)


def test_against_scipy():
    x = X.to_numpy()
    np.testing.assert_allclose(prepped("snv").bake(X), stats.zscore(x, 1, ddof=1), atol=1e-12)
    np.testing.assert_allclose(prepped("detrend").bake(X), signal.detrend(x), atol=1e-12)
    for size, degree, deriv in [(3, 0, 0), (3, 2, 2), (11, 2, 1), (15, 4, 3), (99, 3, 0)]:
        baked = prepped("savgol", window_size=size, degree=degree, deriv=deriv).bake(X)
        np.testing.assert_allclose(baked, signal.savgol_filter(x, size, degree, deriv), atol=1e-9)


@pytest.mark.parametrize("name", STEPS)
def test_channels_go_by_the_training_order_and_by_name(name):
    expected, backwards = prepped(name).bake(X[:4]), list(X.columns[::-1])
    shuffled = list(np.random.default_rng(0).permutation(backwards))
    pd.testing.assert_frame_equal(prepped(name, terms=shuffled).bake(X[:4][backwards]), expected)
    filled = recipe("~ .", data=X[4:]).step_impute_mean("x_050")
    after = getattr(filled, f"step_{name}")(everything()).prep()
    pd.testing.assert_frame_equal(after.bake(X[:4]), expected)
    with pytest.raises(ColumnError, match="x_050"):
        prepped(name).bake(X.drop(columns="x_050"))
    assert prepped(name).bake(X[:0]).shape == (0, 100)


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_a_gap_costs_its_own_row_and_no_other(name, gap):
    holed = X[:9].copy()
    holed.iloc[0, 50] = gap
    with pytest.warns(MissingResultWarning, match=f"step_{name}.*missing in every channel"):
        baked = prepped(name, holed).bake()
    assert baked.iloc[0].isna().all()
    np.testing.assert_allclose(baked[1:], prepped(name, X[1:9]).bake(), atol=1e-12)


@pytest.mark.parametrize("level", [0.0, 0.1, -3e7])
def test_a_constant_row(level):
    flat = pd.DataFrame(level, [0], X.columns)
    for name in ("snv", "msc"):
        with pytest.warns(MissingResultWarning, match="is constant"):
            assert prepped(name).bake(flat).isna().all(axis=None)
    for name, expected in (("savgol", level), ("detrend", 0), ("baseline", 0)):
        np.testing.assert_allclose(prepped(name).bake(flat), expected, atol=1e-13 * abs(level))


def test_what_cannot_work_says_why():
    with pytest.raises(InputError, match="step_savgol: window_size=101 needs at least 101"):
        prepped("savgol", window_size=101)
    with pytest.raises(InputError, match="step_snv.*at least 2"):
        prepped("snv", terms="x_001")
    with pytest.raises(InputError, match="mean spectrum.*is flat"):
        prepped("msc", X - X.mean())
    for wrong in ({"window_size": 4}, {"degree": 11}, {"deriv": 3}):
        with pytest.raises(ArgumentError, match=next(iter(wrong))):
            recipe("~ .", data=X).step_savgol(everything(), **wrong)


def test_the_default_ranges_tune_as_the_plain_loop_does():
    data, each = MEATS.iloc[:40, -31:], all_predictors()
    steps = (
        recipe("fat ~ .", data=data)
        .step_baseline(each, stiffness=tune(), asymmetry=tune())
        .step_detrend(each, degree=tune("trend"))
        .step_savgol(each, window_size=tune(), degree=tune(), deriv=tune())
        .step_snv(each)
        .step_pls(each, num_comp=2)
    )
    flow, folds = workflow(steps, linear_reg()), vfold_cv(data, 2, seed=1)
    grid = grid_random(flow.extract_parameter_set_dials(), size=4, seed=1)
    with quiet():
        fast, plain = (
            flow.tune_grid(folds, grid=grid, metrics=rmse, reuse=reuse).collect_metrics()["mean"]
            for reuse in (True, False)
        )
    assert fast.nunique() == 4
    np.testing.assert_allclose(fast, plain, rtol=1e-7)


HEADERS = {
    "plain": lambda at: str(990 + 2 * at),
    "prefix": lambda at: f"nm_{990 + 2 * at}",
    "hyphen": lambda at: f"nm-{990 + 2 * at}",
    "unit with a digit": lambda at: f"{990 + 2 * at} cm-1",
    "prefix with a digit": lambda at: f"scan2_{990 + 2 * at}",
    "decimals": lambda at: f"X{997 + at / 4:g}",
    "decimal commas": lambda at: f"{997 + at / 4:g}".replace(".", ","),
    "cleaned names": lambda at: f"x{997 + at / 4:g}".replace(".", "_"),
    "negative": lambda at: str(5 * at - 40),
    "uneven": lambda at: f"{90 + at**1.5:.1f}nm",
    "counted": lambda at: f"V{at + 1}",
}


@pytest.mark.parametrize("header", HEADERS)
def test_headers_that_were_sorted_as_text(header):
    names = [HEADERS[header](at) for at in range(25)]
    data = X.iloc[:6, :25].set_axis(names, axis=1)
    assert sorted(names) != names
    baked = prepped("savgol", data[sorted(names)], window_size=5, deriv=1).bake()
    assert list(baked) == sorted(names)
    np.testing.assert_allclose(baked[names], signal.savgol_filter(data, 5, 2, 1), atol=1e-12)


@pytest.mark.parametrize("name", ["savgol", "detrend", "baseline"])
def test_evenly_spaced_channels_in_any_order(name):
    data = X[:6].set_axis(range(900, 1100, 2), axis=1)
    shuffled = data.sample(frac=1, axis=1, random_state=0)
    baked = prepped(name, shuffled).bake()[data.columns]
    np.testing.assert_allclose(baked, prepped(name, data).bake(), atol=1e-12)


@pytest.mark.parametrize(
    "names",
    [range(1004, 986, -2), [990, 992, 994, 996, 998, 995, 997, 999, 1001]],
    ids=["falling", "overlapping detectors"],
)
def test_an_order_that_may_be_meant_is_kept(names):
    data = X.iloc[:6, :9].set_axis(list(map(str, names)), axis=1)
    baked = prepped("savgol", data, window_size=5, deriv=1).bake()
    np.testing.assert_allclose(baked, signal.savgol_filter(data, 5, 2, 1), atol=1e-12)


@pytest.mark.parametrize("header", ["{0}-{1}", "{0:,}"])
def test_bands_and_thousands_that_were_sorted_as_text(header):
    names = [header.format(at, at + 2) for at in range(990, 1012, 2)]
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 11)), columns=names)
    steps = recipe("~ .", data=data[sorted(names)]).step_savgol(all_predictors(), window_size=5)
    inner = savgol_filter(data, 5, 2)[:, 2:-2]
    np.testing.assert_allclose(steps.prep().bake()[names[2:-2]], inner)
