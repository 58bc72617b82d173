import time

import numpy as np
import pandas as pd
import pytest
from support import quiet, reference

import recipes_py
from recipes_py import *
from recipes_py.columns.levels import KnownLevels
from recipes_py.formula.model_formula import outcome_names, parse_model_formula
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.formula.recipe_formula import parse_formula
from recipes_py.recipes.from_formula import formula_spec

R = reference("formulas")


def formula_of(case):
    return case["formula"][0]


SEVERAL = [case for case in R["fits"] if "cbind" in formula_of(case)]


def dated():
    data = pd.DataFrame(R["dated"]).astype({"k": "int8"})
    return data.assign(day=pd.to_datetime(data["day"]).dt.date, time=pd.to_datetime(data["time"]))


def flow(formula):
    return workflow().add_formula(formula).add_model(linear_reg())


def both_fits(formula, data):
    return linear_reg().fit(formula, data), flow(formula).fit(data)


def test_terms_are_those_of_r():
    assert len(R["algebra"]) > 500
    for case in R["algebra"]:
        parsed = parse_model_formula(formula_of(case), tuple("yabcde"))
        assert [":".join(term) for term in parsed.terms] == case["terms"], parsed.text
        assert [parsed.intercept] == case["intercept"], parsed.text


def test_interactions_are_those_of_r():
    start = recipe("y ~ .", data=pd.DataFrame(np.eye(6), columns=list("yabcde")))
    for case in R["algebra"][:200]:
        with quiet():
            found = start.step_interact(formula_of(case)).prep().tidy(1)["terms"].tolist()
        assert found == [term for term in case["terms"] if ":" in term], formula_of(case)


def test_matrices_have_the_columns_of_r():
    data = pd.DataFrame(R["mixed"]).astype({"o": pd.CategoricalDtype(list("uvw"), ordered=True)})
    for case in R["matrices"]:
        parsed = parse_model_formula(formula_of(case), tuple(data))
        matrix = ModelMatrix.learn(parsed, data, KnownLevels(data).of)
        names = [name.replace(".L", "1").replace(".Q", "2") for name in case["names"]]
        assert [name.replace("_", "") for name in matrix.names] == names, parsed.text
        sums = np.sqrt(np.arange(1, 19)) @ matrix.values(data)
        np.testing.assert_allclose(sums, case["sums"], atol=1e-10, err_msg=parsed.text)


@pytest.mark.parametrize("case", [c for c in R["fits"] if c not in SEVERAL], ids=formula_of)
def test_dates_and_narrow_integers_fit_as_in_r(case):
    data = dated()
    for fit in both_fits(formula_of(case), data):
        np.testing.assert_allclose(fit.tidy()["estimate"], case["coef"], rtol=1e-7)
        np.testing.assert_allclose(fit.predict(data)[".pred"], case["fitted"], rtol=1e-7)


@pytest.mark.parametrize("case", SEVERAL, ids=formula_of)
def test_several_outcomes_fit_as_in_r(case):
    data, formula = dated(), formula_of(case)
    expected = np.reshape(case["fitted"], (2, -1)).T
    np.testing.assert_allclose(plsr(formula, data).predict(data), expected)
    recipe_spec = formula_spec(formula, data, None, keep_levels=False)
    _, baked = recipe_spec.prep(recipe_spec.start(data))
    labels = formula[len("cbind(") : formula.index(") ~")].split(", ")
    assert set(baked.schema.outcomes) == set(labels)
    x = baked.batch.frame[list(baked.schema.predictors)].assign(one=1).to_numpy(float)
    np.testing.assert_allclose(x @ np.linalg.pinv(x) @ baked.batch.frame[labels], expected)


def test_a_date_keeps_its_unit_in_new_data():
    data = dated().assign(time=lambda d: d["time"].dt.normalize())
    swapped = data.assign(day=pd.to_datetime(data["day"]), time=data["time"].dt.date)
    for fit in both_fits("y ~ day + I(as.numeric(time)^2)", data):
        pd.testing.assert_frame_equal(fit.predict(swapped), fit.predict(data))
        with pytest.raises(ColumnTypeError, match="'day'"):
            fit.predict(data.assign(day=18_700))
    with pytest.raises(ArgumentError, match="as.Date"):
        lm("y ~ I(time - day)", data)


def test_text_and_orders_keep_their_meaning_inside_calls():
    order = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    data = pd.DataFrame({"g": ["01", "02", "10", "x"] * 3, "o": list(order.categories) * 4})
    data = data.astype({"o": order})
    data["y"] = 1.0 * (data["g"] == "02") + 2 * (data["g"] > "05") + 4 * (data["o"] > "low")
    new = pd.DataFrame({"g": [1, 2, 10], "o": ["high", "low", "mid"]})
    for fit in both_fits('y ~ I(g == "02") + I(g > "05") + I(o > "low")', data):
        np.testing.assert_allclose(fit.predict(new)[".pred"], [4, 1, 6])
    unclear = lm('y ~ I(g %in% c("02"))', data.replace({"g": {"x": "2"}}))
    with pytest.raises(InputError, match="could be any of the levels"):
        unclear.predict(new)


@pytest.mark.parametrize(
    "formula", ["y ~ poly(k, 2) + ns(u, df=3) + g", "scale(y) ~ k", "y ~ I(k > median(k)) + bs(u)"]
)
def test_frequencies_are_repeated_rows(formula):
    data = dated().assign(n=np.arange(24) % 4)
    weights, repeated = frequency_weights("n"), data.loc[data.index.repeat(data["n"])]
    expected = lm(formula, repeated).coef()
    for fit in (
        linear_reg().fit(formula, data, case_weights=weights),
        flow(formula).add_case_weights(weights).fit(data),
    ):
        np.testing.assert_allclose(fit.tidy()["estimate"], expected, rtol=1e-8)


def test_a_sum_of_columns_is_merged_though_a_fold_lacks_a_level(tmp_path):
    data = dated()[["g", "k", "y", "u"]].assign(flag=lambda d: d["u"] > 3)
    data.loc[0, "g"] = "a"
    fit, folds = flow("y ~ .").fit(data), vfold_cv(data, v=4, seed=1)
    assert fit.tidy()["term"].tolist() == ["(Intercept)", "g_s", "g_t", "k", "u", "flag_True"]
    fit.save(tmp_path / "fit.zip")
    loaded = recipes_py.load(tmp_path / "fit.zip")
    pd.testing.assert_frame_equal(loaded.predict(data), lm("y ~ .", data).predict(data))
    merged, plain = (flow("y ~ .").fit_resamples(folds, reuse=reuse) for reuse in (True, False))
    pd.testing.assert_frame_equal(merged.collect_metrics(), plain.collect_metrics())
    assert "In 4 folds, the fit used shared" in str(merged.explain())


def test_outcomes_are_read_alike_everywhere():
    columns = ("a", "b c", "x")
    for formula in ("cbind(a, `b c`) ~ .", "a + b c ~ ."):
        assert outcome_names(formula) == ("a", "b c")
        assert parse_formula(formula, columns).outcomes == ("a", "b c")
        assert parse_model_formula(formula, columns).terms == (("x",),)
    assert outcome_names("`log(a)` ~ x") == ("log(a)",)
    assert outcome_names("cbind(log(a), b) ~ x") is None


def test_a_recipe_takes_bare_names_that_hold_operators():
    columns = ("mass (kg)", "km/h", "owner's age", "a:b")
    parsed = parse_formula("mass (kg) ~ km/h + owner's age + a:b", columns)
    assert parsed.outcomes + parsed.predictors == columns


@pytest.mark.parametrize("formula", ["y ~ body-mass", "y ~ bodymass", "y ~ log(body_mass)"])
def test_a_hint_has_the_backticks_that_a_name_needs(formula):
    with pytest.raises(ColumnError, match="Did you mean '`body-mass`'"):
        parse_model_formula(formula, ("y", "body-mass"))


def test_long_formulas_take_linear_time_and_large_products_are_refused():
    names = tuple([f"x{at}" for at in range(20_000)])
    start, long = time.process_time(), f"y ~ {' + '.join(names)}"
    assert parse_formula(long, ("y", *names)).predictors == names
    assert len(parse_model_formula(f"{long} + x0:. - 1", ("y", *names)).terms) == 39_999
    for formula in ("y ~ .^2", "y ~ . * .", "y ~ " + " * ".join(names)):
        with pytest.raises(TooLargeError, match="limit is 100,000"):
            parse_model_formula(formula, ("y", *names))
    assert time.process_time() - start < 10
