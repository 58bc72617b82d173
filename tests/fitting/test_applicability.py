"""T², Q and leverage by their definitions, and their limits by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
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


@pytest.mark.parametrize("name", ["pca", "pls"])
@pytest.mark.parametrize(("rows", "width"), [(200, 8), (30, 200)])
def test_the_flag_rate_of_rows_from_the_same_source(name, rows, width):
    random, rates = np.random.default_rng(0), []
    # With few rows the rate varies from fit to fit by as much as its mean.
    for _ in range(24 if rows < width else 4):
        z = random.normal(size=(rows + 1000, 3))
        x = z @ random.normal(size=(3, width)) + random.normal(0, 0.5, (len(z), width))
        data = pd.DataFrame(x).add_prefix("x").assign(y=z.sum(axis=1))
        prepped = steps(name, data[:rows], 3).prep()
        tables = [prepped.applicability(data[rows:], level) for level in (0.9, 0.99)]
        rates.append([each[".outside"].mean() for each in tables])
    ratios = np.mean(rates, axis=0) / [0.1, 0.01]
    assert 0.7 < ratios[0] < 1.3
    assert 0.5 < ratios[1] < 2


def test_with_nothing_left_over_the_limit_is_hotellings():
    data = DATA.assign(total=DATA["x0"] + DATA["y"])
    broken = pd.concat([data[:1], data[:1].assign(total=data["total"][0] + 0.001)])
    table = prcomp(data).applicability(broken, 0.95)
    limit = 7 * (40**2 - 1) / (40 * 33) * stats.f.ppf(0.95, 7, 33)
    np.testing.assert_allclose(table[".t2_limit"], limit)
    assert table[".outside"].tolist() == [False, True]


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
