"""T², Q and leverage by their definitions, and their limits by simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from step_cases import step_data
from support import ROOT, quiet, simulated

from recipes_py import *

MEATS = load_dataset("meats").drop(columns=["water", "protein"])
DATA, NEW = simulated(40, 6), simulated(9, 6, seed=1)


def steps(name, data=DATA, count=2, scale=True, **weights):
    start = recipe("y ~ .", data=data, **weights)
    return getattr(start, f"step_{name}")(all_predictors(), num_comp=count, scale=scale)


@pytest.mark.parametrize("name", ["pca", "pls"])
def test_every_face_gives_the_distances_of_scikit_learns_components(name, tmp_path):
    x = DATA.drop(columns="y")
    old, new = (((each[x.columns] - x.mean()) / x.std()).to_numpy() for each in (DATA, NEW))
    model = (PCA(2) if name == "pca" else PLSRegression(2, scale=False)).fit(old, DATA["y"])
    scores, design = model.transform(new), np.c_[np.ones(40), model.transform(old)]
    ones = np.c_[np.ones(9), scores]
    expected = {
        ".t2": (scores**2 / design[:, 1:].var(axis=0, ddof=1)).sum(axis=1),
        ".q": ((new - model.inverse_transform(scores)) ** 2).sum(axis=1),
        ".leverage": np.diag(ones @ np.linalg.inv(design.T @ design) @ ones.T),
    }
    faces = [
        (steps(name).prep(), {}),
        (workflow(steps(name), linear_reg()).fit(DATA), {}),
        ((pcr if name == "pca" else plsr)("y ~ .", DATA, scale=True), {"ncomp": 2}),
        *[(prcomp(x, scale=True), {"num_comp": 2})] * (name == "pca"),
    ]
    first = faces[0][0].applicability(NEW)
    np.testing.assert_allclose(first[list(expected)], pd.DataFrame(expected))
    for face, arguments in faces:
        face.save(tmp_path / "fit.zip")
        table = load(tmp_path / "fit.zip").applicability(NEW[x.columns[::-1]], **arguments)
        pd.testing.assert_frame_equal(table, first)


def drawn(random, loadings, rows, skewed):
    """Three factors and noise; if skewed, lognormal factors and noise that varies by row."""
    z, noise = random.normal(size=(rows, 3)), random.normal(0, 0.4, (rows, loadings.shape[1]))
    if skewed:
        z, noise = np.exp(z), noise * np.exp(random.normal(size=(rows, 1)) / 2)
    return pd.DataFrame(z @ loadings + noise).add_prefix("x").assign(y=z.sum(axis=1))


def scanned(random, data):
    scans = data.loc[data.index.repeat(3)].reset_index(names="sample")
    return scans.assign(x0=scans["x0"] + random.normal(0, 0.01, len(scans)))


SOURCES = {
    "normal": (300, 8, False, lambda _, d: steps("pls", d, 3).prep()),
    "skewed": (300, 8, True, lambda _, d: steps("pca", d, 3).prep()),
    "small and wide": (25, 60, True, lambda _, d: steps("pca", d, 3).prep()),
    "frequency weights": (
        *(60, 30, True),
        lambda random, d: steps(
            "pca", d.assign(n=random.integers(1, 9, 60)), 3, case_weights=frequency_weights("n")
        ).prep(),
    ),
    "importance weights": (
        *(100, 8, True),
        lambda random, d: steps(
            "pls", d.assign(w=random.exponential(size=100)), 3, case_weights=importance_weights("w")
        ).prep(),
    ),
    "grouped": (
        *(25, 60, False),
        lambda random, d: pcr(
            "y ~ .", scanned(random, d), ncomp=3, groups="sample", validation="CV", seed=1
        ),
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_the_flag_rate_of_rows_from_the_same_source(source):
    rows, width, skewed, fit = SOURCES[source]
    random, rates = np.random.default_rng(0), []
    # With few rows the rate varies from fit to fit by as much as its mean.
    for _ in range(24 if rows < 100 else 10):
        data = drawn(random, random.normal(size=(3, width)), rows + 1000, skewed)
        fitted = fit(random, data[:rows])
        tables = [fitted.applicability(data[rows:], level) for level in (0.9, 0.99)]
        rates.append([each[".outside"].mean() for each in tables])
    ratios = np.mean(rates, axis=0) / [0.1, 0.01]
    assert 0.7 < ratios[0] < 1.3
    assert 0.5 < ratios[1] < 2


def test_the_flag_rate_of_held_out_meats():
    flags = []
    for split in vfold_cv(MEATS, v=4, seed=1):
        prepped = recipe("fat ~ .", data=split.analysis()).step_pca(all_predictors()).prep()
        flags.append(prepped.applicability(split.assessment(), 0.95)[".outside"])
    assert 0.025 < pd.concat(flags).mean() < 0.075


def test_the_group_role_holds_out_what_groups_does():
    data = scanned(np.random.default_rng(0), simulated(20, 30))
    start = recipe("y ~ .", data=data)
    grouped, plain = (
        start.update_role("sample", new_role=role).step_pca(all_predictors(), num_comp=3).prep()
        for role in ("group", "id")
    )
    one_call = pcr("y ~ .", data, ncomp=3, groups="sample", validation="CV", seed=1)
    limits = [each.applicability(data, 0.5)[".q_limit"][0] for each in (grouped, one_call, plain)]
    assert limits[0] == pytest.approx(limits[1])
    assert limits[0] > 1.1 * limits[2]


def test_more_rows_than_are_kept():
    random = np.random.default_rng(0)
    data = drawn(random, random.normal(size=(3, 6)), 60_000, True)
    flagged = steps("pca", data[:30_000], 3).prep().applicability(data[30_000:])[".outside"]
    assert 0.008 < flagged.mean() < 0.012


def test_with_nothing_left_over_the_limit_is_a_quantile_of_left_out_mahalanobis_distances():
    x, left_out = DATA[:39].to_numpy(), []
    for at, row in enumerate(x):
        others = np.delete(x, at, axis=0)
        apart = row - others.mean(axis=0)
        left_out.append(apart @ np.linalg.solve(np.cov(others.T), apart))
    data = DATA[:39].assign(total=DATA["x0"] + DATA["y"])
    broken = pd.concat([data[:1], data[:1].assign(total=data["total"][0] + 0.001)])
    # A new row is as likely to fall on either side of the middle one of 39.
    table = prcomp(data).applicability(broken, 0.5)
    np.testing.assert_allclose(table[".t2_limit"], np.median(left_out))
    assert (table[".q"] > table[".q_limit"]).tolist() == [False, True]


def test_too_few_rows_stop_the_limits_and_not_the_saving(tmp_path):
    steps("pca", pd.concat([DATA[:3]] * 5), 1).prep().save(tmp_path / "fit.zip")
    with pytest.raises(InputError, match="at least 4 distinct rows"):
        load(tmp_path / "fit.zip").applicability(NEW)


def test_the_rows_that_set_the_limits_are_private():
    data = simulated(2000, 6)
    prepped = steps("pca", data, scale=False).prep(retain=False)
    expected = steps("pca", data, scale=False).prep().applicability(NEW)
    data.iloc[:, 0] *= 50
    pickled = pickle.dumps(prepped)
    assert len(pickled) < 8 * data.size / 5
    pd.testing.assert_frame_equal(pickle.loads(pickled).applicability(NEW), expected)


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("step_pca", [9.063915491783572, 0.2238331504339067]),
        ("step_pls", [14.514208557899975, 7.563453276809158]),
        ("plsr", [12.440760334803057, 0.17795699152205977]),
    ],
)
def test_a_file_of_format_2_gives_the_limits_that_it_gave(name, limits):
    folder = ROOT / "tests" / "storage" / "format_2"
    with quiet():
        table = load(folder / f"{name}.zip").applicability(step_data(45).dropna())
    np.testing.assert_allclose(table[[".t2_limit", ".q_limit"]].iloc[0], limits)


@pytest.mark.parametrize("name", ["pca", "pls"])
def test_a_reversed_spectrum_is_outside(name):
    x = MEATS.drop(columns="fat")
    start = recipe("fat ~ .", data=MEATS).step_snv(all_predictors())
    prepped = getattr(start, f"step_{name}")(all_predictors(), num_comp=10).prep()
    backwards = x.set_axis(x.columns[::-1], axis=1)
    assert prepped.applicability(backwards)[".outside"].all()
    assert prepped.applicability(x)[".outside"].mean() < 0.1
    inside, outside = prepped.influence_plot(pd.concat([x[:3], backwards[:1]])).axes[0].collections
    assert (len(inside.get_offsets()), len(outside.get_offsets())) == (3, 1)


@pytest.mark.parametrize("name", ["pca", "pls"])
def test_frequencies_are_repeated_rows(name):
    counted = DATA.assign(n=np.arange(40) % 3)
    weighted = steps(name, counted, case_weights=frequency_weights("n")).prep()
    repeated = steps(name, DATA.loc[DATA.index.repeat(counted["n"])]).prep()
    pd.testing.assert_frame_equal(weighted.applicability(NEW), repeated.applicability(NEW))


@pytest.mark.parametrize(
    "make",
    [
        lambda: steps("pca", simulated(8, 30), 7),
        lambda: steps("pls", simulated(8, 30), 6),
        lambda: steps("pls", DATA.assign(y=1.0), 3),
        lambda: steps("pls", DATA.assign(y=list("abcd") * 10), 3),
        lambda: steps("pca", DATA.assign(x0=5.0), 3, scale=False),
        lambda: steps("pca", pd.DataFrame(np.eye(7)[np.arange(28) % 7], columns=DATA.columns)),
        lambda: recipe("y ~ .", data=DATA + 9).step_pca(all_predictors(), center=False),
    ],
    ids=["saturated", "nearly", "flat outcome", "classes", "constant", "ties", "uncentred"],
)
def test_awkward_fits_have_limits(make):
    with quiet():
        table = make().prep().applicability(simulated(3, 30) + 1000)
    assert np.isfinite(table.astype(float)).all(axis=None)
    assert table[".outside"].all()


def test_a_row_that_cannot_be_measured_is_outside():
    holed = DATA[:3].set_axis([7, 7, 2]).assign(x1=[np.nan, DATA["x1"][1], np.inf])
    for fit in (steps("pca").prep(), pcr("y ~ .", DATA)):
        with pytest.warns(MissingResultWarning, match="missing values in 'x1'"):
            table = fit.applicability(holed)
        assert table[".outside"].tolist() == [True, False, True]
        assert table[".t2"].isna().tolist() == [True, False, True]
        assert table.index.tolist() == [7, 7, 2]


def test_which_step():
    with pytest.raises(ArgumentError, match="needs a step_pca"):
        workflow("y ~ .", linear_reg()).fit(DATA).applicability(NEW)
    both = steps("pca").step_pls(all_predictors(), num_comp=1).prep()
    with pytest.raises(ArgumentError, match="number="):
        both.applicability(NEW)
    assert both.applicability(NEW, number=1).equals(steps("pca").prep().applicability(NEW))


@pytest.mark.parametrize("name", ["pca", "pls"])
def test_a_file_of_format_1_says_to_refit(name):
    with pytest.raises(InputError, match="Refit"):
        load(ROOT / "tests" / "storage" / "format_1" / f"step_{name}.zip").applicability(NEW)


def test_a_saved_pca_grows_with_the_components_in_use(tmp_path):
    (prepped := steps("pca", simulated(200, 300), 3).prep()).save(path := tmp_path / "pca.zip")
    assert path.stat().st_size < 8 * 300 * 200 / 10
    assert load(path).tidy(1, type="variance").equals(prepped.tidy(1, type="variance"))
    assert load(path).tidy(1).equals(prepped.tidy(1)[:900])
    old = load(ROOT / "tests" / "storage" / "format_1" / "step_pca.zip")
    assert old.tidy(1)["component"].nunique() == 3
