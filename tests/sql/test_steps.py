"""Every step's query gives what `predict` gives, or the step is refused by name."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from step_cases import CASES, LEAVE_TOKENS, added, as_numbers, step_data
from support import quiet

from recipes_py import *
from recipes_py.steps.core.affine import FittedRescale

DATA = step_data(90, width=2).assign(flag=lambda d: d["x_1"] > 0.3)
DATA["x_2"] = np.random.default_rng(1).random(90)  # A spectrum has at least three channels.
DATA["day"] = DATA["time_1"].dt.date
DATA["zoned"] = DATA["time_1"].dt.tz_localize("UTC").dt.tz_convert("America/New_York")
DATA["utc"] = DATA["time_1"].dt.tz_localize("UTC")
DATA["kind"] = DATA["code_1"].astype("category")


def awkward_rows():
    """Training rows, then rows that have one awkward value in each kind of column."""
    odd = [np.nan, np.nan, 0, 1, -1, -2.5, 0.2, 0.4, 1e-12, 705, -720, 1e6, -1e6, np.inf, -np.inf]
    times = ["2024-02-29 23:59:59.9999", "1999-12-25", "2021-01-01 12:00", "2024-12-31 00:30", None]
    new = DATA.iloc[:45].astype({"flag": "boolean", "code_0": "Int64", "bit_0": "Int64"})
    new = new.astype({"g_0": object, "ordered_0": object})
    for name in ("x_0", "gappy_0"):
        new.loc[10:24, name] = odd
    for name in ("g_0", "ordered_0", "k"):
        new.loc[25:28, name] = [None, "unseen", "A", "new"]
    for name in ("code_0", "bit_0"):
        new.loc[29:32, name] = [None, 0, 7, 2**62]
    new.loc[33, "flag"], new.loc[34:36, "z"], new.loc[37, "kind"] = None, [0, np.nan, -1], np.nan
    for name in ("time_0", "time_1"):
        new[name] = new[name].astype("datetime64[us]")
        new.loc[38:42, name] = pd.to_datetime(times, format="ISO8601")
    utc = new["time_1"].dt.tz_localize("UTC")
    days = new["time_1"].dt.date.where(utc.notna(), None)
    return new.assign(day=days, utc=utc, zoned=utc.dt.tz_convert("America/New_York"))


NEW = awkward_rows()
REFUSED = {
    f"step_{name}"
    for name in [
        "kpca",
        "kpca_poly",
        "kpca_rbf",
        "isomap",
        "impute_lower",
        "impute_knn",
        "impute_roll",
        "lag",
        "window",
        "shuffle",
        "classdist",
        "classdist_shrunken",
        "depth",
        "sklearn",
        "count",
        "regex",
        "dummy_extract",
        "dummy_multi_choice",
        "baseline",
        "orderNorm",
        *LEAVE_TOKENS.split(),
        *["tf", "tfidf", "texthash", "dummy_hash", "clean_levels"],
    ]
}
NO_OUTCOME = {"step_profile"}
RAISING = {"check_missing", "check_range", "check_new_values", "check_class"}


def fitted(steps, columns, model=None, data=DATA):
    data = data[[*dict.fromkeys(columns), "y"]]
    with quiet():
        ready = steps(recipe("y ~ .", data=data)).step_rm(all_date(), all_datetime())
        return workflow(ready, model or linear_reg()).fit(data)


@cache
def with_case(name):
    kind = CASES[name][0]
    columns = [each for each in DATA if each.startswith(f"{kind}_")]
    # These two would give their results the names of the texts' dummies.
    spent = columns if name in ("step_count", "step_regex") else []
    return fitted(
        lambda r: as_numbers(added(r, name), name).step_rm(any_of(spent)),
        [*columns, "z", "k"],
    )


@pytest.mark.parametrize("name", sorted(CASES.keys() - REFUSED - NO_OUTCOME))
def test_a_step_agrees(name, database):
    database.assert_agrees(with_case(name), DATA if name in RAISING else NEW)


@pytest.mark.parametrize("name", sorted(REFUSED))
def test_a_step_is_refused_by_name(name):
    last = "step_tf" if name.removeprefix("step_") in LEAVE_TOKENS.split() else name
    with pytest.raises(ArgumentError, match=f"^to_sql: {last} has no SQL form"):
        with_case(name).to_sql("new")


DATES = ["year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month"]
TIMES = ["am", "hour", "hour12", "minute", "second", "decimal_day"]
# By the columns that they read.
RECIPES = {
    "x_0": [
        lambda r: r.step_log("x_0", base=10, offset=1).step_impute_mean("x_0"),
        lambda r: r.step_log("x_0").step_invlogit("x_0"),
        lambda r: r.step_inverse("x_0").step_range("x_0", min=-1, max=3),
        lambda r: r.step_normalize("x_0").step_log("x_0", signed=True),
        lambda r: r.step_normalize("x_0").step_YeoJohnson("x_0"),
        lambda r: r.step_logit("x_0", offset=0.01),
        lambda r: r.step_relu("x_0", shift=0.3, reverse=True, smooth=True),
        lambda r: r.step_hyperbolic("x_0", func="cosh", inverse=False).step_scale("x_0"),
        lambda r: r.step_hyperbolic("x_0", func="sinh", inverse=False).step_inverse("x_0"),
        lambda r: r.step_hyperbolic("x_0", func="tanh", inverse=False),
        lambda r: r.step_hyperbolic("x_0", func="tanh", inverse=True),
        lambda r: r.step_percentile("x_0", outside="both"),
        lambda r: r.step_cut("x_0", breaks=[0.2, 0.4], include_outside_range=True),
        lambda r: r.step_spline_b("x_0", deg_free=5, periodic=True),
        lambda r: r.step_spline_b("x_0", deg_free=3, degree=0),
        lambda r: r.step_poly("x_0", degree=6),
        lambda r: r.step_ns("x_0", deg_free=4).step_normalize(all_predictors()),
        lambda r: r.step_indicate_na("x_0").step_naomit("x_0", skip=False),
        lambda r: r.step_mutate(a=lambda d: np.exp(-d.x_0) * 1e9 / (1 + d["x_0"] ** 2)),
    ],
    "g_0 x_0": [
        lambda r: r.step_novel("g_0").step_unknown("g_0").step_dummy("g_0", one_hot=True),
        lambda r: r.step_impute_mode("g_0").step_other("g_0", threshold=0.2).step_integer("g_0"),
        lambda r: r.step_other("g_0", threshold=0.2).step_indicate_na("g_0").step_unknown("g_0"),
        lambda r: r.step_impute_bag("g_0", trees=3, seed=1).step_other("g_0", threshold=0.2),
        lambda r: r.step_interact("~ g_0:x_0").step_dummy("g_0").step_pca(all_predictors()),
        lambda r: r.step_lag("x_0").step_rm(starts_with("lag")),
    ],
    "flag kind code_0 bit_0": [
        lambda r: r,
        lambda r: r.step_impute_mode("flag").step_unknown("kind").step_normalize("flag"),
        lambda r: r.step_factor2string("kind").step_integer("code_0").step_dummy("flag"),
        lambda r: r.step_ratio("bit_0", denom="code_0").step_interact("~ code_0:bit_0"),
    ],
    "time_0": [
        lambda r: r.step_date("time_0", features=DATES, label=False).step_rm(contains("year")),
        lambda r: r.step_time("time_0", features=TIMES[:-1]),
        lambda r: r.step_time("time_0", features=TIMES[-1:]),
        lambda r: r.step_harmonic("time_0", frequency=[1, 2], cycle_size=pd.Timedelta(days=7)),
    ],
    "day": [lambda r: r.step_date("day", features=["decimal", "dow"], ordinal=True)],
    "utc": [lambda r: r.step_time("utc").step_date("utc", features=["decimal"])],
}
RECIPES = [(names.split(), steps) for names, each in RECIPES.items() for steps in each]


@cache
def with_recipe(at):
    return fitted(RECIPES[at][1], RECIPES[at][0])


@pytest.mark.parametrize("at", range(len(RECIPES)))
def test_other_arguments_and_runs_of_steps_agree(at, database):
    database.assert_agrees(with_recipe(at), NEW)


def test_holidays_are_marked(database):
    days = pd.DataFrame({"day": pd.date_range("2023-12-20", "2024-04-10")})
    data = days.assign(y=np.sin(np.arange(len(days))))
    steps = ["Easter", "ChristmasDay"]
    fit = fitted(lambda r: r.step_holiday("day", holidays=steps), ["day"], data=data)
    assert fit.predict(days).nunique().item() == 3
    database.assert_agrees(fit, days)


def test_times_are_read_on_the_training_clock(database):
    fit = fitted(lambda r: r.step_time("zoned").step_date("zoned", features="dow"), ["zoned"])
    if database.dialect == "sqlite":
        with pytest.raises(ArgumentError, match="step_time .* time zone America/New_York"):
            fit.to_sql("new", "sqlite")
    else:
        database.assert_agrees(fit, NEW)


OUTCOME_STEPS = {
    **{
        name: {} for name in ["log", "sqrt", "inverse", "logit", "invlogit", "BoxCox", "YeoJohnson"]
    },
    **{name: {} for name in ["normalize", "range", "percentile", "hyperbolic", "impute_mean"]},
}


@pytest.mark.parametrize("name", OUTCOME_STEPS)
def test_an_outcome_step_is_undone(name, database):
    data = DATA.assign(y=(DATA["x_0"] + DATA["x_1"]) / 2)
    fit = fitted(lambda r: getattr(r, f"step_{name}")("y").step_scale("y"), ["x_0"], data=data)
    database.assert_agrees(fit, NEW)


def test_nothing_raises_on_the_way_to_overflow(database):
    data = pd.DataFrame({"x_0": [0.0, 1, 2, 4], "y": np.exp([0, 1.1, 1.9, 4]) * 1e6})
    new = pd.DataFrame({"x_0": np.r_[-760:-680:0.5, 0, 680:690:0.5, 720:760]})
    logged = fitted(lambda r: r.step_scale("y").step_log("y"), ["x_0"], data=data)
    database.assert_agrees(logged, new)
    database.assert_agrees(workflow("log(y) ~ I(1e-30 * exp(x_0))", linear_reg()).fit(data), new)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ g_0 + x_0 + ordered_0 + flag + kind",
        "log(z) ~ x_0 * g_0 + day + time_0",
        "y ~ log(x_0, 2) + sqrt(z) + I(code_0 / bit_1^0) + I(2^x_0) + I(z^-1.5) + abs(x_0 - pi)",
        "y ~ poly(x_0, 3) + ns(z, df=3):flag + scale(x_1) + I(x_1^2 - mean(x_1))",
        "y ~ factor(code_0) + I(x_0 > 0.2 & !flag) + ifelse(g_0 == 'a', z, 0) + pmax(x_0, z - 1)",
        "y ~ I(g_0 %in% c('a', 'c')) + ifelse(z < 1.5, 'low', 'high') + relevel(k, 'q')",
    ],
)
def test_a_formula_agrees(formula, database):
    with quiet():
        fit = workflow(formula, linear_reg()).fit(DATA)
    database.assert_agrees(fit, NEW)


@pytest.mark.parametrize("name", ["check_missing", "check_range", "check_new_values"])
def test_a_row_that_fails_a_check_gets_null(name, database):
    column = "g_0" if name == "check_new_values" else "x_0"
    fit = fitted(lambda r: getattr(r, name)(column), [column], null_model("regression"))
    database.load(NEW)
    found = database.run(fit.to_sql("new", database.dialect, "row")).set_index("row")[".pred"]
    for at in (0, 10, 11, 16, 21, 25, 26):
        try:
            expected = pytest.approx(fit.predict(NEW.iloc[[at]]).iloc[0, 0])
        except InputError:
            expected = None
        assert found[at] == expected
    assert found.isna().any()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_mutate(a=lambda d: d.z.round()), "step_mutate .* for 'a'"),
        (lambda r: r.step_mutate(a=lambda d: np.where(d.z, 1, 0)), "step_mutate .* for 'a'"),
        (lambda r: r.step_mutate(a=lambda d: d.flag + d.flag), "step_mutate .* for 'a'"),
        (lambda r: r.step_filter(lambda d: d.z > 1.2, skip=False), "step_filter .* skip=True"),
    ],
)
def test_a_function_that_is_not_arithmetic_is_refused(steps, message):
    with pytest.raises(ArgumentError, match=message):
        fitted(steps, ["z", "flag"]).to_sql("new")


def test_a_call_without_a_sql_form_is_named():
    with pytest.raises(ArgumentError, match=r"the term 'round\(z, 1\)'"):
        workflow("y ~ round(z, 1)", linear_reg()).fit(DATA).to_sql("new")


def test_a_subclass_that_bakes_in_its_own_way_is_refused():
    fit = fitted(lambda r: r.step_center("z"), ["z"])
    step = fit._pipeline.recipe.steps[0]

    class Rounded(FittedRescale):
        def bake(self, x):
            return super().bake(x).round()

    object.__setattr__(step, "fitted", Rounded(columns=("z",), map=step.fitted.map))
    with pytest.raises(ArgumentError, match=r"step_center .* a bake\(\) of its own"):
        fit.to_sql("new")
