"""Logistic and multinomial regression, against R and against the conditions for an optimum."""

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from support import assert_matches_r, quiet, reference

from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.models.core.model_fit import ModelFit
from recipes_py.models.core.spec import resolved_model_of
from recipes_py.models.logistic.specs import logistic_reg, multinom_reg
from recipes_py.numerics.regression import softmax, softmax_tracking

SIZES = ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
R = reference("classes")


def fit_on(spec, batch):
    return ModelFit(resolved_model_of(spec).fit(batch, None))


def fitted(spec, formula, data):
    return workflow(recipe(formula, data=data), spec).fit(data)


def design_of(data, predictors, outcome, intercept=True):
    classes = tuple(sorted(data[outcome].dropna().unique()))
    roles = {"predictors": tuple(predictors), "outcomes": (outcome,), "levels": {outcome: classes}}
    rows = data.dropna(subset=[*predictors, outcome])
    return evolve(Batch.of(rows), **roles, intercept=intercept, dropped=len(data) - len(rows))


def glmnet(classes, **arguments):
    return (logistic_reg if classes == 2 else multinom_reg)().set_engine("glmnet", **arguments)


@pytest.mark.parametrize("name", R["glm"])
def test_glm_matches_r(name, penguins):
    case, new = R["glm"][name], penguins.assign(twice=2 * penguins["bill_depth_mm"])
    data = {"one": load_dataset("penguins"), "few": new.head(25)}.get(name, new)
    terms = [term for term in case["tidy"]["term"] if term != "(Intercept)"]
    with quiet():
        model = fit_on(logistic_reg(), design_of(data, terms, "sex", name != "origin"))
    assert_matches_r(model.tidy(), case["tidy"], atol=0)
    assert_matches_r(model.glance(), case["glance"])
    np.testing.assert_allclose(model.predict(new[::40], "prob")[".pred_male"], case["prob"], 1e-9)
    assert model.extract_fit_engine().summary().splitlines()[2:] == case["summary"]
    z = np.array(case["tidy"]["statistic"], dtype=float)[-len(terms) :]
    np.testing.assert_allclose(model.extract_fit_engine().importance(), np.nan_to_num(np.abs(z)))

    odds = model.tidy(conf_int=True, conf_level=0.9, exponentiate=True)
    limits = np.log(odds[["conf.low", "conf.high"]].dropna().to_numpy())
    np.testing.assert_allclose(limits, case["limits"], rtol=1e-7)
    # R's own limits are interpolated, and good to about a thousandth of the interval.
    theirs = pd.DataFrame(case["odds"])
    rough = np.log(theirs[["conf.low", "conf.high"]].dropna().to_numpy())
    assert (np.abs(limits - rough) < 1e-3 * np.ptp(rough, axis=1, keepdims=True)).all()
    assert list(odds) == list(theirs)
    np.testing.assert_allclose(odds.iloc[:, 1:3], theirs.iloc[:, 1:3], rtol=1e-7)


@pytest.mark.parametrize("spec", [logistic_reg(), multinom_reg()], ids=repr)
def test_aliased_terms_are_named_and_missing(spec, penguins):
    data = penguins.assign(flat=3.0, twice=2 * penguins["bill_depth_mm"])
    with pytest.warns(RecipesWarning, match="no estimate for 'flat', 'twice'"):
        table = fitted(spec, "sex ~ flat + bill_depth_mm + twice", data).tidy()
    assert table["estimate"].isna().tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    "spec",
    [logistic_reg(), multinom_reg(), glmnet(2, penalty=0.1), glmnet(3, penalty=0.1, mixture=0)],
    ids=repr,
)
def test_without_predictors_the_probabilities_are_the_shares(spec, penguins):
    model = fit_on(spec, design_of(penguins, (), "sex"))
    np.testing.assert_allclose(model.predict(penguins, "prob")[".pred_male"], 168 / 333)
    assert np.isfinite(model.tidy()["estimate"]).all()


@pytest.mark.parametrize("case", R["glmnet"], ids=lambda case: str(list(case.values())[:4]))
def test_glmnet_matches_r(case, penguins):
    (outcome,), (mixture,), (standardize,), (intercept,) = list(case.values())[:4]
    design = design_of(penguins, SIZES, outcome, intercept)
    spec = glmnet(len(design.classes), penalty=0.03, mixture=mixture, standardize=standardize)
    model = fit_on(spec, design)
    for penalty, estimates in zip(case["penalties"], case["estimates"], strict=True):
        table = model.tidy(penalty=penalty)
        expected = np.reshape(estimates, (-1, 5))[:, 1 - intercept :].ravel()
        np.testing.assert_allclose(table["estimate"], expected, rtol=1e-5, atol=1e-8)
        assert ((table["estimate"] == 0) == (expected == 0)).all()
        assert (table["penalty"] == penalty).all()
    assert list(table) == ["class"] * (outcome == "island") + ["term", "estimate", "penalty"]
    np.testing.assert_allclose(model.glance()["nulldev"], case["nulldev"])
    np.testing.assert_allclose(
        model.extract_fit_engine()._fit.problem.usual_penalties()[:3], case["usual"]
    )


def test_the_coefficient_path_starts_empty_and_agrees_with_tidy(penguins):
    fit = fitted(glmnet(2, penalty=0.1), f"sex ~ {' + '.join(SIZES)}", penguins)
    path = fit.extract_fit_engine().coefficient_path()
    assert list(path) == ["penalty", "term", "estimate"]
    wide = path["estimate"].to_numpy().reshape(100, 5)
    assert (wide[0, 1:] == 0).all()
    assert wide[1, 1:].any()
    np.testing.assert_allclose(wide[60], fit.tidy(penalty=path["penalty"][300])["estimate"], 1e-8)


def test_a_penalty_of_zero_is_maximum_likelihood(penguins):
    fit = fitted(glmnet(2, penalty=0.1), f"sex ~ {' + '.join(SIZES)}", penguins)
    expected = R["glm"]["sizes"]
    np.testing.assert_allclose(fit.tidy(penalty=0)["estimate"], expected["tidy"]["estimate"], 1e-7)
    chances = fit.predict(penguins[::40], "prob", penalty=0)
    np.testing.assert_allclose(chances[".pred_male"], expected["prob"], 1e-7)
    many = fitted(glmnet(3, penalty=0), "island ~ bill_length_mm + bill_depth_mm", penguins)
    np.testing.assert_allclose(
        many.predict(penguins[::40], "prob"), R["nnet"]["plain"]["prob"], 1e-5
    )


def hard_design(name, classes):
    random = np.random.default_rng(0)
    if name == "spectra":
        meats = load_dataset("meats")
        x, score = meats.to_numpy()[:, :100:4], meats["fat"] + random.normal(0, 4, 215)
    else:
        x = random.normal(size=(30, 70) if name == "wide" else (80, 6))
        x[:, 4], x[:, 5] = -x[:, 0], 7
        score = x[:, 0] + x[:, 1]
    frame = pd.DataFrame(x).assign(y=pd.qcut(np.asarray(score), classes, labels=False))
    return design_of(frame, range(x.shape[1]), "y")


@pytest.mark.parametrize("name", ["spectra", "wide", "separated"])
@pytest.mark.parametrize(("classes", "mixture"), [(2, 1), (2, 0.3), (2, 0), (3, 0.5), (4, 1)])
def test_the_path_and_separate_fits_reach_the_same_optimum(name, classes, mixture):
    design, penalties = hard_design(name, classes), [1e-5, 0.5, 1e-10, 0.01]
    engines = [glmnet(classes, penalty=p, mixture=mixture)._make_engine() for p in penalties]
    path = engines[0].fit_path(design, engines, np.full(4, design.x.shape[1]))
    x, varies = design.x, design.x.std(axis=0) > 0
    new = (x + x[::-1]) / 2
    for engine, expected in zip(engines, path.predict(new), strict=True):
        fit = engine.fit(design)
        np.testing.assert_allclose(fit.predict(new), expected, atol=1e-6, rtol=0)
        # At the optimum, the likelihood's slope is a subgradient of the penalty.
        residuals = (np.eye(classes)[design.y.astype(int)] - fit.predict(x))[:, classes == 2 :]
        sd = x.std(axis=0)[varies]
        slopes = fit.tidy()["estimate"].to_numpy().reshape(residuals.shape[1], -1)[:, 1:]
        slopes = slopes[:, varies] * sd
        pull = residuals.T @ (x - x.mean(axis=0))[:, varies] / sd / len(x)
        pull -= engine.penalty * (1 - mixture) * slopes
        lasso = engine.penalty * mixture
        gap = np.where(slopes == 0, np.abs(pull) - lasso, np.abs(pull - lasso * np.sign(slopes)))
        assert gap.max() < 1e-11 + 1e-6 * engine.penalty
        assert np.abs(residuals.mean(axis=0)).max() < 1e-10


def test_the_path_does_not_overshoot_on_a_lone_outlier():
    # One row, whose class is most unlikely, has a column to itself: there is next to no curvature.
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=(2000, 2)), np.arange(2000) == 0])
    y = (3 * x[:, 0] + random.logistic(size=2000) > 0).astype(int)
    x[0, 0], y[0] = 6, 0
    design = design_of(pd.DataFrame(x).assign(y=y), range(3), "y")
    penalties = np.geomspace(0.1, 0.001, 60)
    engines = [glmnet(2, penalty=p)._make_engine() for p in penalties.tolist()]
    chances = engines[0].fit_path(design, engines, np.full(60, 3)).predict(x)[:, :, 1]
    pull = (y - chances) @ ((x - x.mean(axis=0)) / x.std(axis=0)) / len(x)
    np.testing.assert_allclose(np.abs(pull).max(axis=1), penalties, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "outcome", "decay"),
    [("plain", "island", None), ("decay", "island", 0.1), ("two", "sex", 0.1)],
)
def test_nnet_matches_r(name, outcome, decay, penguins):
    case = R["nnet"][name]
    formula = f"{outcome} ~ bill_length_mm + bill_depth_mm"
    fit = fitted(multinom_reg(penalty=decay), formula, penguins)
    # With two classes R labels the level "1". Its optimiser is good to about six digits.
    table = case["tidy"] | ({"y.level": ["male"] * 3} if name == "two" else {})
    assert_matches_r(fit.tidy(conf_int=True), table, rtol=1e-5, atol=1e-7)
    assert_matches_r(fit.glance(), case["glance"])
    expected = np.reshape(case["prob"], (9, -1))
    chances = fit.predict(penguins[::40], "prob").iloc[:, -expected.shape[1] :]
    np.testing.assert_allclose(chances, expected, rtol=1e-5)


UNPENALISED = [logistic_reg(), multinom_reg(), glmnet(2, penalty=0), glmnet(3, penalty=0)]


@pytest.mark.parametrize("spec", UNPENALISED, ids=repr)
def test_separation_is_reported(spec, penguins):
    complete = pd.DataFrame({"x": range(20), "y": [0] * 10 + [1] * 10})
    with pytest.warns(RecipesWarning, match="perfectly separated"):
        fit = fitted(spec, "y ~ x", complete)
    assert fit.predict(complete)[".pred_class"].tolist() == complete["y"].tolist()
    # R is silent here: its fit stops before any probability reaches 0 or 1.
    partial = penguins.assign(rare=(penguins["body_mass_g"] > 6000).astype(int))
    with pytest.warns(RecipesWarning, match="perfectly separated"):
        fitted(spec, "sex ~ bill_depth_mm + rare", partial)


@pytest.mark.parametrize("spec", UNPENALISED, ids=repr)
def test_extreme_probabilities_are_not_separation(spec):
    data = pd.DataFrame({"x": [-500, 1, 2, 3, 4, 500], "y": [0, 0, 1, 0, 1, 1]})
    assert fitted(spec, "y ~ x", data).predict(data, "prob")[".pred_1"][0] < 1e-100


def test_only_the_separating_term_lacks_limits(penguins):
    data = penguins.assign(rare=(penguins["body_mass_g"] > 6000).astype(int))
    with pytest.warns(RecipesWarning, match="by 'rare', so"):
        fit = fitted(logistic_reg(), "sex ~ bill_depth_mm + rare", data)
    with pytest.warns(RecipesWarning, match="limits are missing for 'rare',"):
        limits = fit.tidy(conf_int=True)[["conf.low", "conf.high"]]
    rest = fitted(logistic_reg(), "sex ~ bill_depth_mm", data[data["rare"] == 0])
    np.testing.assert_allclose(limits[:2], rest.tidy(conf_int=True)[list(limits)], rtol=1e-6)
    assert "separated" in fit.extract_fit_engine().summary()


@pytest.mark.parametrize(
    "spec", [logistic_reg().set_engine("glm", maxit=2), multinom_reg(), glmnet(2, penalty=0.01)]
)
def test_non_convergence_is_reported(spec, penguins, monkeypatch):
    monkeypatch.setattr(softmax, "MOST_STEPS", 1)
    monkeypatch.setattr(softmax_tracking, "MOST_STEPS", 1)
    with pytest.warns(RecipesWarning, match="did not converge"):
        fitted(spec, "sex ~ bill_depth_mm + body_mass_g", penguins)


@pytest.mark.parametrize("spec", [logistic_reg(), glmnet(2, penalty=0.1)], ids=repr)
def test_logistic_reg_takes_two_classes(spec, penguins):
    with pytest.raises(InputError, match=r"'species' has 3.*multinom_reg\(\)\.$"):
        fitted(spec, "species ~ body_mass_g", penguins)
    data = penguins.astype({"species": "category"})
    with pytest.raises(InputError, match="drop 'Gentoo' with"):
        fitted(spec, "species ~ body_mass_g", data[data["species"] != "Gentoo"])


@pytest.mark.parametrize("spec", [multinom_reg(), glmnet(3, penalty=0.01)], ids=repr)
def test_a_class_without_rows_has_no_probability(spec, penguins):
    rest = penguins[penguins["species"] != "Adelie"]
    data = rest.astype({"species": pd.CategoricalDtype(["Adelie", "Chinstrap", "Gentoo"])})
    with pytest.warns(RecipesWarning, match="class 'Adelie', which gets a probability of 0"):
        fit = fitted(spec, "species ~ body_mass_g", data)
    chances, two = fit.predict(penguins, "prob"), fitted(spec, "species ~ body_mass_g", rest)
    assert (chances.pop(".pred_Adelie") == 0).all()
    pd.testing.assert_frame_equal(chances, two.predict(penguins, "prob"))
    pd.testing.assert_frame_equal(fit.tidy(), two.tidy())


def test_arguments_are_checked(penguins):
    with pytest.raises(ArgumentError, match="does not use `penalty`"):
        logistic_reg(penalty=1).set_engine("glm")
    with pytest.raises(ArgumentError, match="does not use `mixture`"):
        multinom_reg(mixture=1).set_engine("nnet")
    with pytest.raises(ArgumentError, match="needs `penalty`"):
        fitted(glmnet(2), "sex ~ body_mass_g", penguins)
    fit = fitted(glmnet(2, penalty=0.1), "sex ~ body_mass_g", penguins)
    with pytest.raises(ArgumentError, match="`penalty` must be"):
        fit.predict(penguins, penalty=-1)
    with pytest.raises(ArgumentError, match="does not use 'mixture'"):
        fit.predict(penguins, mixture=0)


@pytest.mark.parametrize("spec", [logistic_reg(), multinom_reg()], ids=repr)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [None, frequency_weights("n"), importance_weights("n")])
def test_a_path_of_widths_is_the_separate_fits(spec, intercept, weights, penguins):
    data = penguins.assign(
        twice=2 * penguins["bill_depth_mm"],
        rare=(penguins["body_mass_g"] > 6000).astype(int),
        n=1 + np.arange(len(penguins)) % 3,
    )
    design = design_of(data, [*SIZES[:2], "twice", *SIZES[2:], "rare"], "sex", intercept)
    design, engine = evolve(design, weights=weights and weights.read(data)), spec._make_engine()
    widths = np.array([3, 0, 6, 1, 5, 2, 4, 3])
    with pytest.warns(RecipesWarning) as caught:
        path = engine.fit_path(design, [engine] * len(widths), widths)
    assert sum("perfectly separated" in str(each.message) for each in caught) == 1
    with quiet():
        expected = [engine.fit(design.leading(k)).predict(design.x[:, :k]) for k in widths]
    np.testing.assert_allclose(path.predict(design.x), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("mixture", [1, 0.3])
def test_a_wide_path_is_optimal_in_the_terms_that_it_leaves_out(mixture):
    random = np.random.default_rng(1)
    x = random.normal(size=(80, 1500))
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), x[:, :5].sum(axis=1) + random.normal(size=80) > 0
    data = pd.DataFrame(x).add_prefix("x").assign(y=np.where(y, "b", "a"))
    spec = logistic_reg(engine="glmnet", penalty=0.01, mixture=mixture)
    found = spec.fit("y ~ .", data).tidy()["estimate"].to_numpy()
    slopes = found[1:]
    pull = (y - 1 / (1 + np.exp(-found[0] - x @ slopes))) @ x / 80 / 0.01 - (1 - mixture) * slopes
    np.testing.assert_allclose(pull[slopes != 0], mixture * np.sign(slopes[slopes != 0]), rtol=1e-6)
    assert 0 < np.abs(pull[slopes == 0]).max() <= mixture * (1 + 1e-6)
