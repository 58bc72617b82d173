import itertools

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, counts, quiet, reference, simulated

from recipes_py import *
from recipes_py.testing import assert_valid_step

R = reference("analysis")


def spectra():
    return load_dataset("meats").drop(columns=["water", "protein"])


def assert_equal_up_to_sign(ours, theirs, rtol=1e-8):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, rtol=rtol)


@pytest.fixture
def flowers():
    return np.log(load_dataset("iris").drop(columns="Species"))


def test_prcomp_matches_r(flowers):
    pca = prcomp(flowers, scale=True)
    np.testing.assert_allclose(pca.sdev, R["prcomp"]["sdev"])
    np.testing.assert_allclose(pca.singular_values, pca.sdev * np.sqrt(149))
    assert_equal_up_to_sign(pca.rotation, R["prcomp"]["rotation"])
    assert_equal_up_to_sign(pca.predict(flowers.iloc[:5, ::-1]), R["prcomp"]["x"])
    np.testing.assert_allclose(
        pca.summary().loc["Cumulative Proportion"], np.cumsum(pca.sdev**2) / 4
    )


def test_prcomp_tables_and_the_way_back(flowers):
    pca = prcomp(flowers, scale=True)
    pd.testing.assert_frame_equal(pca.reconstruct(), flowers)
    lost = ((pca.reconstruct(num_comp=2) - flowers) / flowers.std()).var().sum()
    assert lost == pytest.approx((pca.sdev[2:] ** 2).sum())
    pd.testing.assert_frame_equal(
        pca.reconstruct(pca.x[["PC2", "PC1"]]), pca.reconstruct(num_comp=2)
    )
    assert pca.tidy("loadings").iloc[6].tolist() == ["Sepal.Width", 3, pca.rotation.iloc[1, 2]]
    assert pca.tidy().iloc[5].tolist() == [1, 2, pca.x.iloc[1, 1]]
    assert list(pca.tidy("eigenvalues")) == ["PC", "std.dev", "percent", "cumulative"]
    assert list(pca.augment(flowers.assign(k=1)))[4:6] == ["k", ".fittedPC1"]
    with pytest.raises(ColumnTypeError, match="'Species'.*select_dtypes"):
        prcomp(load_dataset("iris"))
    with pytest.raises(InputError, match=r"prcomp: .* 59 in 'Salary'.*\.dropna\(\)"):
        prcomp(load_dataset("hitters").select_dtypes("number"))


def test_pca_plots_show_the_components(flowers):
    iris = flowers.assign(Species=load_dataset("iris")["Species"])
    pca = prcomp(flowers, scale=True)
    prepped = (
        recipe("Species ~ .", data=iris).step_pca(all_predictors(), num_comp=2, scale=True).prep()
    )
    for draw in (lambda type, **k: pca.autoplot(type, data=iris, **k), prepped.autoplot):
        heights = [bar.get_height() for bar in draw("scree").axes[0].patches]
        np.testing.assert_allclose(heights, 25 * pca.sdev**2)
        widths = [bar.get_width() for bar in draw("loadings").axes[1].patches]
        np.testing.assert_allclose(widths, pca.rotation["PC2"])
        figure = draw("biplot", color="Species")
        np.testing.assert_allclose(
            figure.axes[0].collections[1].get_offsets(), pca.x.iloc[50:100, :2]
        )
        assert [text.get_text() for text in figure.legends[0].texts] == [
            "setosa",
            "versicolor",
            "virginica",
        ]
        assert {text.get_text() for text in figure.axes[0].texts} == set(flowers)


def test_the_lines_plot_has_perpendicular_and_vertical_residuals(flowers):
    pca = prcomp(flowers[["Sepal.Length", "Petal.Length"]])
    gaps = [
        np.diff(axes.collections[0].get_segments(), axis=1)[:, 0]
        for axes in pca.autoplot("lines").axes
    ]
    np.testing.assert_allclose(gaps[0] @ pca.rotation["PC1"], 0, atol=1e-12)
    residuals = lm("Petal.Length ~ Sepal.Length", flowers).augment()[".resid"]
    np.testing.assert_allclose(gaps[1], np.c_[np.zeros(150), -residuals], atol=1e-12)


def test_the_lectures_table(hitters):
    split = initial_split(hitters, seed=13)
    fit = pcr("Salary ~ .", data=split.training(), scale=True, validation="CV", seed=1)
    table = fit.rmsep().set_index("ncomp").loc[[0, 1, 6, 19]].round(1)
    assert table.to_dict("list") == {
        "CV": [456.9, 372.0, 361.8, 370.3],
        "adjCV": [456.9, 371.5, 360.5, 366.4],
    }
    assert fit.explained_variance().round(2).iloc[0].to_dict() == {
        "ncomp": 1,
        "X": 37.56,
        "Salary": 36.31,
    }
    test = split.testing()
    errors = [fit.predict(test, ncomp=k)[".pred"] - test["Salary"] for k in (5, 17, 19)]
    assert np.sqrt(np.square(errors).mean(axis=1)).round(2).tolist() == [298.80, 312.15, 328.57]
    assert "Cross-validated using 10 random segments." in fit.summary()
    np.testing.assert_allclose(
        fit.validationplot("MSEP").axes[0].lines[0].get_ydata(), fit.rmsep()["CV"] ** 2
    )


LATENT = {
    "pcr": (pcr, 263, {"ncomp": 19, "seed": 1, "scale": True}),
    "pcr_loo": (pcr, 60, {"ncomp": 8, "seed": 2, "validation": "LOO"}),
    "plsr": (plsr, 263, {"ncomp": 19, "seed": 3, "scale": True, "segments": 7}),
    "plsr_spectra": (plsr, 215, {"ncomp": 18, "seed": 4}),
    "plsr_wide": (plsr, 40, {"ncomp": 12, "seed": 5, "scale": True, "segments": 4}),
}


@pytest.mark.parametrize("name", LATENT)
def test_pcr_and_plsr_match_r(name, hitters):
    function, rows, arguments = LATENT[name]
    data, outcome = (spectra(), "fat") if name.startswith("plsr_") else (hitters, "Salary")
    fit, expected = (
        function(f"{outcome} ~ .", data[:rows], **{"validation": "CV", **arguments}),
        R[name],
    )
    assert_matches_r(fit.rmsep(), expected["rmsep"])
    np.testing.assert_allclose(fit.r2()["CV"], expected["r2"], rtol=1e-8)
    np.testing.assert_allclose(
        fit.explained_variance()[["X", outcome]].T, [expected["x"], expected["y"]], rtol=1e-8
    )
    np.testing.assert_allclose(fit.coef(3, intercept=True), expected["coef"], rtol=1e-8)
    np.testing.assert_allclose(
        fit.predict(data[:4], ncomp=3)[".pred"], expected["predict"], rtol=1e-8
    )
    assert [fit.select_ncomp("onesigma")] == expected["onesigma"]
    assert [fit.select_ncomp()] == expected["randomization"]


@pytest.mark.parametrize("function", [pcr, plsr])
def test_all_components_are_least_squares_and_stop_at_the_rank(function):
    data = simulated().assign(twin=lambda d: d["x0"] * 2)
    with pytest.warns(RecipesWarning, match="rank of 5"):
        fit = function("y ~ .", data, ncomp=6, validation="CV", seed=1)
    pd.testing.assert_frame_equal(fit.predict(data), lm("y ~ . - twin", data).predict())


@pytest.mark.parametrize(
    ("name", "data", "outcome"),
    [
        ("fat", "meats", "fat"),
        ("several", "meats", ["water", "fat", "protein"]),
        ("classes", "iris", "Species"),
    ],
)
def test_step_pls_matches_r(name, data, outcome):
    frame, terms = load_dataset(data), matches("^x_|\\.")
    steps = recipe(frame).update_role(terms).step_pls(terms, outcome=outcome, num_comp=3)
    baked = steps.prep().bake(frame.drop(columns=outcome).head(5))
    assert_equal_up_to_sign(baked[["PLS1", "PLS2", "PLS3"]], R["pls_scores"][name], rtol=1e-7)
    weights = steps.prep().tidy(1).groupby("component")["value"]
    assert (weights.max() > -weights.min()).all()


def test_step_pls_conforms():
    data = simulated()
    assert_valid_step(recipe(data).step_pls(starts_with("x")).steps[0], data, outcome="y")


def test_step_pls_goes_on_when_one_component_explains_all_that_it_can():
    data = pd.DataFrame(itertools.product([-1, 1], repeat=4), columns=list("abcd"))
    data["y"] = simulated(rows=16)["y"]
    scores = (
        recipe("y ~ .", data=data)
        .step_pls(all_predictors(), num_comp=4)
        .prep()
        .bake()
        .drop(columns="y")
    )
    np.testing.assert_allclose(scores.corr(), np.eye(4), atol=1e-12)


@pytest.mark.parametrize(
    "data", [spectra(), spectra()[:40], load_dataset("hitters").rename(columns={"Salary": "fat"})]
)
def test_planned_pls_equals_plain(data):
    steps = (
        recipe("fat ~ .", data=data)
        .step_dummy(all_nominal())
        .step_pls(all_predictors(), num_comp=tune())
    )
    with quiet():
        planned, plain = (
            workflow(steps, linear_reg()).tune_grid(
                vfold_cv(data, 4, seed=1), grid=counts(1, 2, 9, 25), reuse=reuse
            )
            for reuse in (True, False)
        )
    assert "all its settings at once" in planned.explain()
    assert "used shared sums" in planned.explain()
    pd.testing.assert_frame_equal(planned.collect_metrics(), plain.collect_metrics(), rtol=1e-8)
