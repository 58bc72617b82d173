"""Weights, several outcomes and inference in the linear models, for numbers and for classes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_matches_r, quiet, reference, simulated

from recipes_py import *

R = reference("linear_models")
SIZES = "bill_length_mm + bill_depth_mm + flipper_length_mm"
COUNTS, IMPORTANCE_WEIGHTS = frequency_weights("n"), importance_weights("w")
MODELS = {
    "lm": ("body_mass_g", linear_reg()),
    "glmnet": ("body_mass_g", linear_reg(engine="glmnet", penalty=0.02, mixture=0.5)),
    "glm": ("sex", logistic_reg()),
    "logistic glmnet": ("sex", logistic_reg(engine="glmnet", penalty=0.02, mixture=0.5)),
    "nnet": ("island", multinom_reg()),
    "nnet with decay": ("island", multinom_reg(penalty=0.1)),
    "multinom glmnet": ("island", multinom_reg(engine="glmnet", penalty=0.02, mixture=0.5)),
}


@pytest.fixture
def birds():
    data = load_dataset("penguins").dropna().reset_index(drop=True)
    row = np.arange(1, len(data) + 1)
    return data.assign(w=(1 + row % 7) / 3, n=row % 4, nest=row // 15, twice=2 * data.bill_depth_mm)


def repeated(data):
    return data.loc[data.index.repeat(data["n"])]


def assert_same(ours, expected, rtol=1e-8):
    pd.testing.assert_frame_equal(ours, expected, rtol=rtol, atol=1e-300)


@pytest.mark.parametrize("case", R["lm"], ids=lambda case: str(case["formula"] + case["weighted"]))
def test_lm_matches_stats_and_sandwich(case, birds):
    weights = "w" if case["weighted"][0] else None
    with quiet():
        fit = lm(case["formula"][0], birds, weights)
    assert_matches_r(fit.tidy(conf_int=True).drop(columns="term"), case["tidy"], atol=1e-300)
    assert_matches_r(fit.glance(), case["glance"])
    assert_matches_r(fit.augment().filter(regex=r"^\.").head(6), case["augment"])
    quartiles = fit.summary().splitlines()[5].split()
    np.testing.assert_allclose(np.array(quartiles, dtype=float), case["quartiles"], atol=0.06)
    for type in ("conf_int", "pred_int"):
        np.testing.assert_allclose(fit.predict(birds[::40], type, 0.9), case[type], 1e-9)
    np.testing.assert_allclose(fit.predict(None, "pred_int", 0.9)[:6], case["own_pred_int"], 1e-9)

    for type, errors in case["hc"].items():
        np.testing.assert_allclose(fit.tidy(vcov=type)["std.error"].dropna(), errors, 1e-8)
    table = fit.tidy(conf_int=True, cluster="nest").dropna()
    np.testing.assert_allclose(table["std.error"], case["clustered"], 1e-8)
    margins = stats.t.ppf(0.975, birds["nest"].nunique() - 1) * np.array(case["clustered"])
    np.testing.assert_allclose(table["conf.high"] - table["estimate"], margins, 1e-8)
    errors = fit.tidy(vcov="HC0", cluster="nest")["std.error"].dropna()
    np.testing.assert_allclose(errors, case["clustered_hc0"], 1e-8)

    if weights:
        with quiet():
            model = linear_reg().fit(case["formula"][0], birds, case_weights=IMPORTANCE_WEIGHTS)
        np.testing.assert_allclose(model.tidy()["std.error"].dropna(), case["hc"]["HC3"], 1e-8)

    smaller = lm("body_mass_g ~ 0 + bill_depth_mm", birds, weights)
    assert_matches_r(fit.anova(), case["anova"], atol=1e-300)
    assert_matches_r(smaller.anova(fit).drop(columns="term"), case["larger"], atol=1e-300)
    assert_matches_r(fit.anova(smaller).drop(columns="term"), case["smaller"], atol=1e-300)


def test_class_models_match_r(birds):
    formula = "sex ~ bill_depth_mm + species"
    fit = workflow(recipe(formula, birds, case_weights=IMPORTANCE_WEIGHTS), logistic_reg()).fit(
        birds
    )
    np.testing.assert_allclose(fit.tidy()["estimate"], R["glm"]["tidy"]["estimate"])
    assert_matches_r(fit.glance().drop(columns=["logLik", "AIC", "BIC"]), R["glm"]["glance"])
    # R takes the weights for frequencies, and these are three times as many rows.
    thrice = birds.assign(n=(3 * birds["w"]).round())
    level = stats.chi2.cdf(3 * stats.chi2.ppf(0.95, 1), 1)
    table = (
        logistic_reg()
        .fit(formula, thrice, case_weights=COUNTS)
        .tidy(conf_int=True, conf_level=level)
    )
    # R's standard errors are those of its last step but one, which depends on where it starts.
    np.testing.assert_allclose(table["std.error"] * 3**0.5, R["glm"]["tidy"]["std.error"], 1e-4)
    # R's own limits are interpolated, and good to about a thousandth of the interval.
    limits, rough = table.to_numpy()[:, -2:], np.array(R["glm"]["limits"])
    assert (np.abs(limits - rough) < 1e-3 * np.ptp(rough, axis=1, keepdims=True)).all()

    fit = workflow(recipe(formula, birds), logistic_reg().set_engine("glm", epsilon=1e-12)).fit(
        birds
    )
    assert_matches_r(fit.predict(birds[::40], "conf_int", level=0.9), R["glm"]["conf_int"])

    steps = recipe("island ~ bill_depth_mm + sex", birds, case_weights=IMPORTANCE_WEIGHTS)
    fit = workflow(steps, multinom_reg(penalty=0.1)).fit(birds)
    np.testing.assert_allclose(
        fit.tidy()["estimate"], R["multinom"]["tidy"]["estimate"], 1e-5, 1e-7
    )
    tripled = multinom_reg(penalty=0.3).fit(
        "island ~ bill_depth_mm + sex", thrice, case_weights=COUNTS
    )
    errors = tripled.tidy()["std.error"] * 3**0.5
    np.testing.assert_allclose(errors, R["multinom"]["tidy"]["std.error"], 1e-5, 1e-7)
    assert_matches_r(fit.glance(), R["multinom"]["glance"])


@pytest.mark.parametrize("name", [name for name in MODELS if "glmnet" in name])
def test_glmnet_takes_importances_and_no_factors(name, birds):
    outcome, spec = MODELS[name]
    fit = spec.fit(f"{outcome} ~ {SIZES}", birds, case_weights=IMPORTANCE_WEIGHTS)
    np.testing.assert_allclose(fit.tidy()["estimate"], R["glmnet"][outcome]["estimate"], 1e-6)
    if name != "glmnet":
        np.testing.assert_allclose(fit.glance()["nulldev"], R["glmnet"][outcome]["nulldev"])
    with pytest.raises(ArgumentError, match="_reg.*no intervals"):
        fit.predict(birds, "conf_int")
    with pytest.raises(ColumnTypeError, match="step_dummy"):
        workflow(recipe(f"{outcome} ~ species", birds), spec).fit(birds)


@pytest.mark.parametrize("name", MODELS)
def test_frequencies_are_repeated_rows(name, birds, tmp_path):
    outcome, spec = MODELS[name]
    formula, options = f"{outcome} ~ {SIZES}", {} if "glmnet" in name else {"conf_int": True}
    fit = workflow(recipe(formula, birds, case_weights=COUNTS), spec).fit(birds)
    expected = workflow(recipe(formula, birds), spec).fit(repeated(birds))
    assert_same(fit.tidy(**options), expected.tidy(**options), 1e-7)
    if name != "glmnet":
        assert_same(fit.glance(), expected.glance())
    fit.save(tmp_path / "fit.zip")
    type = {"lm": "pred_int", "glmnet": "numeric", "glm": "conf_int"}.get(name, "prob")
    assert_same(load(tmp_path / "fit.zip").predict(birds, type), expected.predict(birds, type))


@pytest.mark.parametrize("name", ["lm", "glmnet", "glm", "nnet", "logistic glmnet"])
def test_frequencies_may_sum_to_billions(name, birds):
    (outcome, spec), times = MODELS[name], 10**8
    few, many = (
        spec.fit(f"{outcome} ~ {SIZES}", data, case_weights=COUNTS)
        for data in (birds, birds.assign(n=birds["n"] * times))
    )
    np.testing.assert_allclose(many.tidy()["estimate"], few.tidy()["estimate"], 1e-8)
    if "glmnet" not in name:
        rows = int(birds["n"].sum())
        assert many.glance()["nobs"][0] == rows * times
        shrinking = (rows * times - 4) / (rows - 4) if name == "lm" else times
        table = many.tidy(conf_int=True)
        np.testing.assert_allclose(table["std.error"] * shrinking**0.5, few.tidy()["std.error"])
        margins = (table["conf.high"] - table["conf.low"]) / 2
        np.testing.assert_allclose(margins, stats.norm.ppf(0.975) * table["std.error"], 1e-4)


def test_lm_treats_frequencies_as_repeated_rows(birds):
    formula = "body_mass_g ~ bill_depth_mm + species"
    fit, expected = lm(formula, birds, COUNTS), lm(formula, repeated(birds))
    assert fit.summary().splitlines()[2:] == expected.summary().splitlines()[2:]
    assert_same(repeated(fit.augment()), expected.augment())
    assert_same(fit.anova(), expected.anova())
    for options in ({"vcov": "HC1"}, {"vcov": "HC3"}, {"cluster": "nest"}):
        assert_same(fit.tidy(True, **options), expected.tidy(True, **options))
    ours, theirs = (f.autoplot("qq").axes[0].collections[0].get_offsets() for f in (fit, expected))
    np.testing.assert_allclose(ours, theirs)


def test_several_outcomes_are_separate_fits(birds, tmp_path):
    outcomes, right = ["body_mass_g", "bill_length_mm"], "bill_depth_mm + flipper_length_mm"
    steps = recipe(f"{' + '.join(outcomes)} ~ {right}", birds, case_weights=IMPORTANCE_WEIGHTS)
    workflow(steps, linear_reg()).fit(birds).save(tmp_path / "fit.zip")
    fit = load(tmp_path / "fit.zip")
    plain = workflow(recipe(f"{' + '.join(outcomes)} ~ {right}", birds), linear_reg()).fit(birds)
    assert_matches_r(plain.tidy(conf_int=True), R["several"], atol=1e-300)
    for name in outcomes:
        alone = linear_reg().fit(f"{name} ~ {right}", birds, case_weights=IMPORTANCE_WEIGHTS)
        assert f"Response {name} :" in fit.extract_fit_parsnip().summary()
        np.testing.assert_allclose(fit.glance().set_index("response").loc[[name]], alone.glance())
        for type in ("numeric", "pred_int"):
            ours = fit.predict(birds, type).filter(like=name)
            np.testing.assert_allclose(ours, alone.predict(birds, type))
    largest = pd.DataFrame(R["several"]).set_index("term")["statistic"].abs().groupby("term").max()
    scores = plain.extract_fit_parsnip().vi()
    np.testing.assert_allclose(scores["Importance"], largest[scores["Variable"]])


def test_inference_that_would_be_wrong_is_refused(birds):
    fit, holes = lm("body_mass_g ~ sex", birds), birds.assign(nest=birds["nest"].replace(3, np.nan))
    with quiet():
        others = {
            r"different rows \(333 and 318\)": lm("body_mass_g ~ sex + nest", holes),
            "different rows, or": lm("log(body_mass_g) ~ sex + nest", birds),
            "different weights": lm("body_mass_g ~ sex + nest", birds, "w"),
            "contains the other": lm("body_mass_g ~ species", birds),
        }
    for message, other in others.items():
        with pytest.raises(ArgumentError, match=message):
            fit.anova(other)
    with pytest.raises(InputError, match="'nest' is missing in 15 rows"):
        lm("body_mass_g ~ sex", holes).tidy(cluster="nest")
    with pytest.raises(ArgumentError, match="must be 'HC0' or 'HC1'"):
        fit.tidy(vcov="HC3", cluster="nest")
    lonely = lm("body_mass_g ~ sex + first", birds.assign(first=birds.index == 0))
    with pytest.warns(RecipesWarning, match="no HC3 standard error for 'first_True':"):
        assert lonely.tidy(vcov="HC3")["std.error"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("spec", [linear_reg(), logistic_reg(), multinom_reg()], ids=repr)
def test_rows_that_are_not_estimable_get_no_prediction(spec, tmp_path):
    data = simulated().assign(both=lambda d: d.x0 + d.x1, flat=1.0)
    if "linear" not in repr(spec):
        data["y"] = np.arange(len(data)) % 2
    new = data.head(3).assign(flat=[1, 5, 1], both=data["both"].head(3) + np.array([0, 0, 0.01]))
    with quiet():
        workflow("y ~ x0 + x1 + both + flat", spec).fit(data).save(tmp_path / "fit.zip")
    with pytest.warns(MissingResultWarning, match="1 row.*could not tell 'both'"):
        predictions = load(tmp_path / "fit.zip").predict(new)
    assert_same(predictions[:2], spec.fit("y ~ x0 + x1", data).predict(new[:2]))
    assert predictions[2:].isna().all(axis=None)

    flow = workflow("y ~ x0 + x1 + both", spec)
    data.loc[0, "both"] += 1
    with quiet():
        results = flow.fit_resamples(vfold_cv(data, v=3, seed=1), save_pred=True, reuse=False)
    assert results.collect_predictions().notna().all(axis=None)
