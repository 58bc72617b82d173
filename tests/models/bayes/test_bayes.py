import numpy as np
import pandas as pd
import pytest
from model_cases import held_back
from support import reference

from recipes_py import *

R = reference("more_models")
TRAIN, NEW = held_back(load_dataset("penguins").dropna())
FORMULA, PRIOR = "species ~ bill_depth_mm + body_mass_g + sex", [0.2, 0.5, 0.3]


@pytest.mark.parametrize(("name", "model"), [("lda", discrim_linear()), ("qda", discrim_quad())])
def test_posteriors_are_those_of_mass(name, model):
    # A constant column, at which R stops, changes nothing.
    data, new = TRAIN.assign(one=1.0), NEW.assign(one=2.0)
    for kind, prior in (("plain", None), ("prior", PRIOR)):
        fit = model.set_engine("MASS", prior=prior).fit(FORMULA + " + one", data)
        np.testing.assert_allclose(fit.predict(new, type="prob"), R[name][kind], rtol=1e-8)


def test_the_linear_discriminants_are_those_of_mass():
    scaling = discrim_linear().fit(FORMULA, TRAIN).extract_fit_engine().scaling
    np.testing.assert_allclose(scaling.abs(), np.abs(R["scaling"]))


def test_predictors_without_a_full_covariance():
    data = TRAIN.assign(twice=2 * TRAIN["body_mass_g"], tell=1.0 * (TRAIN["species"] == "Gentoo"))
    with pytest.warns(RecipesWarning, match="4 of them span 3 directions"):
        fit = discrim_linear().fit(FORMULA + " + twice", data)
    ours = fit.predict(NEW.assign(twice=2 * NEW["body_mass_g"]), type="prob")
    np.testing.assert_allclose(ours, R["lda"]["plain"], rtol=1e-8)
    for model, more, rows, message in (
        (discrim_linear(), "tell", data, "'tell' is constant within every class"),
        (discrim_quad(), "tell", data, "'Adelie' .* 'tell' is constant in it"),
        (discrim_quad(), "twice", data, "collinear"),
        (discrim_quad(), "bill_length_mm", data.groupby("species").head(3), "3 rows for 4"),
        (naive_Bayes().set_args(usekernel=False), "tell", data, "'tell' is constant in the class"),
    ):
        with pytest.raises(FitError, match=message):
            model.fit(f"{FORMULA} + {more}", rows)


def test_a_prior_must_suit_the_classes():
    with pytest.raises(ArgumentError, match="add up to 1"):
        discrim_linear().set_args(prior=[0.5, 0.6])
    with pytest.raises(ArgumentError, match="a value for each of 'Adelie'"):
        naive_Bayes().set_args(prior=[0.5, 0.5]).fit(FORMULA, TRAIN)


@pytest.mark.parametrize("engine", ["klaR", "naivebayes"])
@pytest.mark.parametrize(
    ("case", "arguments"),
    [
        ("usual", {}),
        ("smooth", {"Laplace": 2, "smoothness": 1.4}),
        ("normal", {"Laplace": 1, "usekernel": False, "prior": PRIOR}),
    ],
)
def test_naive_bayes_is_rs(engine, case, arguments):
    rows = NEW.copy()
    rows.loc[rows.index[:2], "bill_length_mm"] = [np.nan, 90]
    rows.loc[rows.index[2], "island"] = None
    model = naive_Bayes().set_engine(engine, **arguments)
    fit = model.fit(FORMULA + " + island + bill_length_mm", TRAIN)
    expected = np.array(reference(f"naive_bayes_{engine}")[case])
    # The middle of a class's range is midway between two points, and in klaR rounding picks one.
    sizes = ["bill_length_mm", "bill_depth_mm", "body_mass_g"]
    by_class = TRAIN.groupby("species", observed=True)[sizes]
    middles = (by_class.min() + by_class.max()).to_numpy() / 2
    tied = np.isclose(rows[sizes].to_numpy(float)[:, None], middles).any(axis=(1, 2))
    clear = ~tied | (engine != "klaR")
    assert clear.sum() > 20
    ours = fit.predict(rows, type="prob")
    np.testing.assert_allclose(ours[clear], expected[clear], rtol=1e-7, atol=1e-12)


def test_an_outlier_does_not_inflate_its_classs_density():
    values = np.random.default_rng(0).normal(size=200)
    data = pd.DataFrame({"k": ["a"] * 100 + ["b"] * 100, "x": np.append(values[:-1], 1e4)})
    (kernels,) = naive_Bayes().fit("k ~ x", data).extract_fit_engine().margins.values()
    areas = kernels.heights.sum(axis=1) * np.diff(kernels.ends).ravel() / 511
    # The tails beyond the first and last points are cut off.
    assert ((areas > 0.9) & (areas <= 1)).all()
