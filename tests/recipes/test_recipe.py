import builtins
import pickle
import runpy

import attrs
import numpy as np
import pandas as pd
import pytest
from support import ROOT, simulated

import recipes_py
from recipes_py import *


def roles(rec):
    return list(rec.summary()[["variable", "role"]].itertuples(index=False, name=None))


AWKWARD = pd.DataFrame([[1.0] * 6], columns=["y", "a", "b.c", "x + z", 1, "__import__('os')"])


@pytest.mark.parametrize(
    ("formula", "predictors", "outcomes"),
    [
        ("y ~ .", ["a", "b.c", "x + z", 1, "__import__('os')"], ["y"]),
        ("y~b.c+a", ["b.c", "a"], ["y"]),
        ("y + a ~ . - `x + z` - `__import__('os')`", ["b.c", 1], ["y", "a"]),
        ("`1` ~ a", ["a"], [1]),
        ("~ a + `x + z`", ["a", "x + z"], []),
    ],
)
def test_formulas(formula, predictors, outcomes):
    expected = [(name, "predictor") for name in predictors] + [
        (name, "outcome") for name in outcomes
    ]
    assert roles(recipe(formula, data=AWKWARD)) == expected


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "must look like"),
        ("y ~", "must look like"),
        ("y ~ a +", "must look like"),
        ("y ~ `a", "must look like"),
        ("y ~ a ~ b.c", "must look like"),
        (". ~ a", "left side"),
        ("y ~ y + a", "both sides"),
        ("log(y) ~ a", "step_log"),
        ("y ~ a*b.c", "step_interact"),
        ("Y ~ .", "Did you mean 'y'"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(RecipesError, match=message):
        recipe(formula, data=AWKWARD)


def test_roles():
    rec = recipe("y ~ .", data=simulated(columns=2)).update_role("x0", new_role="id")
    both = rec.add_role("x0", new_role="key")
    assert roles(both)[:2] == [("x0", "id"), ("x0", "key")]
    assert roles(both.update_role("x0", new_role="a", old_role="id"))[:2] == [
        ("x0", "a"),
        ("x0", "key"),
    ]
    assert roles(both.remove_role("x0", old_role="key")) == roles(rec)
    with pytest.raises(ArgumentError, match="give `old_role`"):
        both.update_role("x0", new_role="a")
    with pytest.raises(ArgumentError, match="has no role 'key'"):
        rec.remove_role("x0", old_role="key")


TYPED = pd.DataFrame(
    {
        "dbl": [0.5],
        "int": [1],
        "str": ["a"],
        "fct": pd.Categorical(["a"]),
        "ord": pd.Categorical(["a"], ordered=True),
        "lgl": [True],
        "day": [pd.Timestamp("2020-01-01").date()],
        "at": [pd.Timestamp("2020-01-01", tz="UTC")],
        "y": [1.0],
    }
)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (all_numeric(), "dbl int y"),
        (all_numeric_predictors(), "dbl int"),
        (all_nominal_predictors(), "str fct ord lgl"),
        (all_double(), "dbl y"),
        (all_integer(), "int"),
        (all_string(), "str"),
        (all_factor(), "fct"),
        (all_ordered(), "ord"),
        (all_unordered(), "str fct"),
        (all_logical(), "lgl"),
        (all_date(), "day"),
        (all_datetime(), "at"),
        (all_double_predictors() | all_integer_predictors(), "dbl int"),
        (all_string_predictors() | all_logical_predictors(), "str lgl"),
        (all_factor_predictors() | all_ordered_predictors(), "fct ord"),
        (all_unordered_predictors(), "str fct"),
        (all_date_predictors() | all_datetime_predictors(), "day at"),
        (has_role("outcome") | has_type("date"), "y day"),
        (starts_with("D"), "dbl day"),
        (starts_with("D", ignore_case=False), ""),
        (ends_with(["l", "y"]), "dbl lgl day y"),
        (contains("."), ""),
        (matches("^.[nc]"), "int fct"),
        (any_of("nope", "int"), "int"),
        (where(lambda column: column.dtype == float), "dbl y"),
        ([all_numeric(), -all_outcomes(), -all_of("int")], "dbl"),
        ([-all_predictors(), "int"], "y int"),
        (all_numeric() & ~ends_with("t"), "dbl y"),
        (all_numeric() - "dbl", "int y"),
        (["y", "dbl"] - all_outcomes(), "dbl"),
        (TYPED.columns[:2], "dbl int"),
    ],
    ids=str,
)
def test_selectors(terms, expected):
    assert (
        recipe("y ~ .", data=TYPED).step_rm(terms).prep().tidy(1)["terms"].tolist()
        == expected.split()
    )


def test_a_selector_reads_as_its_code():
    code = "(all_numeric() | starts_with('a')) - all_of(['b', 'c'])"
    assert repr(eval(code)) == code


def test_selectors_resolve_at_each_steps_turn(hitters):
    rec = recipe("Salary ~ Hits + League", data=hitters)
    late = rec.step_dummy("League").step_center(all_numeric_predictors()).prep()
    assert late.tidy(2)["terms"].tolist() == ["Hits", "League_N"]
    with pytest.raises(ColumnError, match="step_center: there is no column 'League'.*'League_N'"):
        rec.step_dummy("League").step_center("League").prep()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda r: r.step_pca(num_comp=-1),
            "step_pca: `num_comp` must be a whole number of 0 or more",
        ),
        (lambda r: r.step_pca(num_comp="2"), "got '2'"),
        (lambda r: r.step_pca(threshold=95), "from 0 to 1, got 95"),
        (lambda r: r.step_pca(n_comp=2), "Did you mean 'num_comp'"),
        (lambda r: r.step_log(base=tune()), "`base` cannot be tuned"),
        (lambda r: r.step_log(base=1), "other than 1"),
        (lambda r: r.step_rm(all_predictors), "called with its brackets"),
        (lambda r: r.step_rm(id="a").step_zv(id="a"), "already has a step with the id"),
        (lambda r: r.step_rm(matches("(")), "not a regular expression"),
        (lambda r: r.step_pca(num_comp=tune("k")).prep(), "'k' is still tune"),
        (lambda r: r.step_rm().tidy(2), "from 1 to 1"),
        (lambda r: r.step_rm().tidy(1, type="coef"), "no argument `type`"),
    ],
)
def test_a_bad_argument_fails_where_it_is_written(call, message):
    with pytest.raises(ArgumentError, match=message):
        call(recipe("y ~ .", data=simulated()))


def test_tidy_summary_and_repr(hitters):
    rec = recipe("Salary ~ Hits + League", data=hitters).step_dummy(all_nominal(), id="d")
    rec = rec.step_log("Hits", base=2, skip=True)
    assert rec.tidy().to_numpy().tolist() == [
        [1, "step", "dummy", False, False, "d"],
        [2, "step", "log", False, True, "log_2"],
    ]
    assert rec.tidy(id="d")["terms"].tolist() == ["all_nominal()"]
    assert rec.prep().tidy(id="d").to_numpy().tolist() == [["League", "N", "d"]]
    assert rec.prep().summary().iloc[-1].tolist() == [
        "League_N",
        ("double", "numeric"),
        "predictor",
        "derived",
    ]
    assert "2. step_log('Hits', base=2.0, skip=True)" in repr(rec)
    assert "step_dummy(all_nominal()): adds 'League_N'" in repr(rec.prep())
    assert not hasattr(rec, "bake")


def test_skip_leaves_new_data_alone():
    data = simulated(columns=2)
    prepped = recipe("y ~ .", data=data).step_center("y", skip=True).step_rm("x0", skip=True).prep()
    np.testing.assert_allclose(prepped.bake(), data[["x1", "y"]] - [0, data["y"].mean()])
    pd.testing.assert_frame_equal(prepped.bake(data), data)


def test_bake_keeps_the_index_and_needs_only_what_predictors_are_made_from():
    data = simulated(rows=4, columns=3).set_axis(["b", "a", "b", "a"]).assign(key=range(4))
    rec = recipe("y ~ .", data=data).update_role("key", new_role="id").step_rm("x2")
    prepped = rec.step_normalize(all_numeric()).prep()
    baked = prepped.bake(data[["x1", "x0"]].assign(extra=1))
    pd.testing.assert_frame_equal(baked, ((data - data.mean()) / data.std())[["x0", "x1"]])
    assert list(prepped.bake(data)) == ["x0", "x1", "key", "y"]
    assert list(prepped.bake(data, all_outcomes())) == ["y"]
    assert prepped.bake(data.head(0)).shape == (0, 4)
    with pytest.raises(ColumnError, match="no column 'x0'"):
        prepped.bake(data[["x1"]])


def test_objects_are_cut_off_from_the_users_frames():
    data = simulated()
    original = data.copy()
    rec = recipe("y ~ .", data=data)
    prepped = rec.step_center("x0").prep(data)
    pd.testing.assert_frame_equal(data, original)
    data.iloc[:] = 0
    for result in (prepped.bake(), prepped.bake(original)):
        result.iloc[:] = 1
    pd.testing.assert_frame_equal(rec.prep().bake(), simulated())
    pd.testing.assert_frame_equal(original, simulated())
    pd.testing.assert_series_equal(prepped.bake()["x1"], original["x1"])
    assert rec.steps == ()
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        rec.steps = ()


def test_pickles(hitters):
    rec = recipe("Salary ~ .", data=hitters).step_dummy(all_nominal()).step_pca(starts_with("C"))
    expected = rec.prep().bake(hitters)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(rec)).prep().bake(), expected)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(rec.prep())).bake(hitters), expected)


@attrs.frozen(kw_only=True, eq=False)
class FittedCap(FittedStep):
    caps: dict

    def bake(self, x):
        return x.clip(upper=pd.Series(self.caps), axis=1)


@attrs.frozen(kw_only=True)
class StepCap(Step):
    def prep(self, x, context):
        return FittedCap(columns=tuple(x), caps=x.max().to_dict())


def test_a_users_own_step():
    data = pd.DataFrame({"a": [1.0, 2.0], "b": [0.0, 0.0]})
    prepped = recipe("~ .", data=data).add_step(StepCap(terms="a")).prep()
    assert prepped.bake(data + 5).to_dict("list") == {"a": [2, 2], "b": [5, 5]}
    assert prepped.tidy()["type"].tolist() == ["cap"]


def test_star_import_shadows_no_builtin():
    assert not set(recipes_py.__all__) & set(dir(builtins))


def test_the_stub_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "write_stub.py"))
    for path, text in tool["stubs"]().items():
        assert path.read_text(encoding="utf-8") == text, "run tools/write_stub.py"
