import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, simulated

from recipes_py import *

CASES = reference("analysis")["linear"]


def birds():
    data = load_dataset("penguins")
    data["size"] = pd.cut(
        data["flipper_length_mm"], [0, 190, 200, 215, np.inf], labels=list("abcd")
    )
    data["bill.ratio"] = data["bill_length_mm"] / data["bill_depth_mm"]
    return data.assign(year=2007.0 + np.arange(1, len(data) + 1) % 3)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"][0])
def test_lm_matches_r(case):
    data = birds()
    with quiet():
        fit = lm(case["formula"][0].replace("splines::", ""), data)
    assert_matches_r(fit.tidy(conf_int=True).drop(columns="term"), case["tidy"], atol=1e-300)
    assert_matches_r(fit.glance(), case["glance"])
    assert_matches_r(fit.augment().filter(regex=r"^\.").head(6), case["augment"])
    new = data.iloc[[0, 49, 159, 299]]
    for type in ("conf_int", "pred_int"):
        ours = fit.predict(new).join(fit.predict(new, type=type, level=0.9))
        np.testing.assert_allclose(ours, case[type], rtol=1e-9)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"][0])
def test_summary_is_laid_out_as_rs(case):
    with quiet():
        fit = lm(case["formula"][0].replace("splines::", ""), birds())
    ours = fit.summary().splitlines()[3:]
    theirs = [line.replace("\u2018", "'").replace("\u2019", "'") for line in case["report"]]
    for number, (our, their) in enumerate(zip(ours, theirs, strict=False)):
        # Terms have other names here, which moves the columns along.
        in_table = 5 < number <= 5 + len(fit.coef())
        cut = slice(-4 - ("*" in our or our.endswith(" .")), None) if in_table else slice(None)
        assert our.split()[cut] == their.split()[cut]
    assert len(ours) == len("\n".join(theirs).strip().splitlines())


def test_terms_are_named_as_step_dummy_names_them():
    data = birds().dropna()
    terms = lm("body_mass_g ~ sex * species + factor(year) + I(bill.ratio^2)", data).coef().index
    assert terms.tolist() == [
        "(Intercept)", "sex_male", "species_Chinstrap", "species_Gentoo", "factor(year)_2008",
        "factor(year)_2009", "I(bill.ratio^2)",
        "sex_male:species_Chinstrap", "sex_male:species_Gentoo",
    ]  # fmt: skip


def test_aliased_terms_are_missing_and_named():
    with pytest.warns(RecipesWarning, match="aliased.*'I\\(2 \\* x0\\)'"):
        fit = lm("y ~ x0 + I(2 * x0) + x1", simulated())
    assert fit.coef().isna().tolist() == [False, False, True, False]
    assert "(1 not defined because of singularities)" in fit.summary()


def test_the_dot_keeps_awkward_names_and_runs_none_of_them():
    data = simulated()
    renamed = data.set_axis(["1", 0, "a b", "exit()", "np", "y"], axis=1)
    for formula in ("y ~ .", "y ~ . - 1 + 1", "y ~ `1` + `0` + `a b` + I(`exit()`) + I(Q('np'))"):
        np.testing.assert_allclose(lm(formula, renamed).coef(), lm("y ~ .", data).coef())
    assert lm("y ~ . - 1", renamed).coef().index.tolist() == ["1", 0, "a b", "exit()", "np"]


def test_statistics_in_a_formula_are_learned_once():
    data = simulated()
    fit = lm("y ~ I((x0 - mean(x0))^2) + np.exp(x1)", data)
    pd.testing.assert_frame_equal(fit.predict(data.head(2)), fit.predict(data).head(2))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ open(x0)", "cannot call 'open'"),
        ("y ~ I(x0.__class__)", "no column 'x0.__class__'"),
        ("y ~ I(x0[0])", "only arithmetic"),
        ("y ~ offset(x0)", "cannot call 'offset'"),
        ("y ~ log(x9)", "no column 'x9'"),
        ("y ~ x0 +", "not well formed"),
        ("y ~ log(x0", "not well formed"),
        ("y / x1 ~ x0", "left side"),
        ("y ~ y + x0", "both sides"),
        ("~ x0", "no outcome"),
        ("y ~ I(1 / (x0 - x0))", "infinite"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(RecipesError, match=message):
        lm(formula, simulated())


def test_input_is_checked_as_in_a_recipe():
    with pytest.raises(InputError, match="index_col=0"):
        lm("y ~ .", simulated().rename(columns={"x0": "Unnamed: 0"}))
    with pytest.raises(InputError, match="numbers read as text"):
        lm("y ~ .", simulated().astype({"x0": str}))
    fit = lm("body_mass_g ~ species", birds().dropna())
    with pytest.warns(MissingResultWarning, match="'Emperor'"):
        assert fit.predict(pd.DataFrame({"species": ["Emperor", "Gentoo"]}))[
            ".pred"
        ].isna().tolist() == [True, False]


@pytest.mark.parametrize("formula", [CASES[at]["formula"][0] for at in (0, 1, 8, 11)])
def test_a_spec_and_a_workflow_read_the_same_formula(formula):
    data = birds().dropna()
    expected = lm(formula, data)
    for fit in (
        linear_reg().fit(formula, data),
        workflow().add_formula(formula).add_model(linear_reg()).fit(data),
    ):
        pd.testing.assert_frame_equal(fit.tidy(), expected.tidy())
        pd.testing.assert_frame_equal(
            fit.predict(data.drop(columns="body_mass_g")), expected.predict()
        )
        np.testing.assert_allclose(fit.augment(data)[".resid"], expected.augment()[".resid"])
    folds = vfold_cv(data, v=3, seed=1)
    errors = [
        lm(formula, s.analysis()).augment(s.assessment())[".resid"].abs().mean() for s in folds
    ]
    results = workflow(formula, linear_reg()).fit_resamples(folds, metrics=mae)
    assert results.collect_metrics()["mean"][0] == pytest.approx(np.mean(errors), rel=1e-9)


def test_longley():
    # NIST's Statistical Reference Datasets: the data, and the certified estimates.
    rows = """
        60323 83.0 234289 2356 1590 107608 1947  61122 88.5 259426 2325 1456 108632 1948
        60171 88.2 258054 3682 1616 109773 1949  61187 89.5 284599 3351 1650 110929 1950
        63221 96.2 328975 2099 3099 112075 1951  63639 98.1 346999 1932 3594 113270 1952
        64989 99.0 365385 1870 3547 115094 1953  63761 100.0 363112 3578 3350 116219 1954
        66019 101.2 397469 2904 3048 117388 1955  67857 104.6 419180 2822 2857 118734 1956
        68169 108.4 442769 2936 2798 120445 1957  66513 110.8 444546 4681 2637 121950 1958
        68655 112.6 482704 3813 2552 123366 1959  69564 114.2 502601 3931 2514 125368 1960
        69331 115.7 518173 4806 2572 127852 1961  70551 116.9 554894 4007 2827 130081 1962"""
    data = pd.DataFrame(np.array(rows.split(), dtype=float).reshape(-1, 7), columns=list("yabcdef"))
    certified = [
        -3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683,
        -1.03322686717359, -0.0511041056535807, 1829.15146461355,
    ]  # fmt: skip
    np.testing.assert_allclose(lm("y ~ .", data).coef(), certified, rtol=1e-11)


def test_wampler1():
    x = np.arange(21)
    data = pd.DataFrame({"x": x, "y": sum(x**power for power in range(6))})
    np.testing.assert_allclose(
        lm("y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5)", data).coef(), 1, rtol=1e-8
    )


def test_plots_show_the_fit():
    fit = lm("y ~ x0 + x1", simulated())
    table = fit.augment()
    points = {
        type: fit.autoplot(type).axes[0].collections[0].get_offsets()
        for type in ("residuals", "qq", "observed")
    }
    np.testing.assert_allclose(points["residuals"], table[[".fitted", ".resid"]])
    np.testing.assert_allclose(points["qq"][:, 1], np.sort(table[".std.resid"]))
    np.testing.assert_allclose(points["observed"], table[[".fitted", "y"]])
    assert (
        fit.autoplot("t_test", term="x0").axes[0].lines[1].get_xdata()[0]
        == fit.tidy()["statistic"][1]
    )
