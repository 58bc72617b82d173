import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, simulated, step_case

from recipes_py import *
from recipes_py.testing import assert_valid_step

NAN = np.nan
DAYS = pd.to_datetime(["2020-01-01", "2020-01-02"])

CASES = {
    "class": lambda r: r.check_class(everything()),
    "class_named": lambda r: r.check_class("size", "sex", class_nm="factor", allow_additional=True),
    "cols": lambda r: r.check_cols(all_numeric()),
    "missing": lambda r: r.check_missing(everything()),
    "new_values": lambda r: r.check_new_values("species", "heavy", "day"),
    "range": lambda r: r.check_range(ends_with("mm"), slack_prop=0.2),
}


@pytest.fixture
def mixed(penguins):
    data = penguins.astype({"flipper_length_mm": int, "body_mass_g": int})
    data = data.astype(dict.fromkeys(["species", "island", "sex"], "category"))
    time = DAYS[0] + pd.to_timedelta(data["flipper_length_mm"] % 3, "D")
    size = pd.cut(data["body_mass_g"], 3, labels=list("sml"))
    return data.assign(size=size, heavy=data["body_mass_g"] > 4000, day=time.dt.date, time=time)


def passes(check, training, new, **arguments):
    steps = getattr(recipe("~ .", data=pd.DataFrame({"x": training})), check)("x", **arguments)
    prepped = steps.prep()
    try:
        with quiet():
            prepped.bake(pd.DataFrame({"x": new}))
    except InputError as error:
        message = str(error)
    else:
        return True
    assert message.startswith(check)
    assert "'x'" in message
    return False


@pytest.mark.parametrize("name", CASES)
def test_check_changes_nothing_and_tidies_as_r_does(name, mixed):
    baked, table = step_case(mixed, CASES[name])
    pd.testing.assert_frame_equal(baked, mixed.iloc[11::12])
    assert_matches_r(table, reference("checks")[name])


@pytest.mark.parametrize("name", CASES)
def test_check_conforms(name, mixed):
    assert_valid_step(CASES[name](recipe(mixed)).steps[0], mixed)


@pytest.mark.parametrize(("name", "slack"), [("default", 0.05), ("uneven", [0.2, 0])])
def test_range_has_the_limits_of_r(name, slack):
    limits = reference("checks")["limits"]
    actual = [passes("check_range", [100, 300], [v], slack_prop=slack) for v in limits["tried"]]
    assert actual == limits[name]


def test_range_passes_missing_values_and_can_warn():
    assert passes("check_range", [1, NAN, 3], [NAN, 2])
    assert not passes("check_range", [1, NAN, 3], [NAN, np.inf])
    prepped = recipe("~ .", data=pd.DataFrame({"x": [0, 100]})).check_range("x", warn=True).prep()
    with pytest.warns(RecipesWarning, match="'x' runs from 7 to 106, and may run from -5 to 105"):
        assert prepped.bake(pd.DataFrame({"x": [7, 106]}))["x"].tolist() == [7, 106]


@pytest.mark.parametrize(
    ("training", "new", "additional", "expected"),
    [
        ([1.5], [1], False, True),
        ([1], [1.0, NAN], False, True),
        ([1], [1.5], False, False),
        (["a"], [NAN], False, True),
        (["a"], [1], False, True),
        ([True], [1], False, False),
        (pd.Categorical(["a"]), ["a"], False, False),
        (pd.Categorical(["a"]), pd.Categorical(["a"], ordered=True), False, False),
        (pd.Categorical(["a"]), pd.Categorical(["a"], ordered=True), True, True),
    ],
)
def test_class(training, new, additional, expected):
    assert passes("check_class", training, new, allow_additional=additional) == expected


@pytest.mark.parametrize(
    ("training", "new", "ignore", "expected"),
    [
        (["a", "b"], ["b", None], True, True),
        (["a", "b"], ["b", None], False, False),
        (["a", None], [None], False, True),
        (["a", "b"], ["c"], True, False),
        (pd.Categorical(["a"], ["a", "b"]), ["b"], True, False),
        ([True], [False], True, False),
        ([1, 2], [2.0, NAN], True, True),
        ([1.5, 2], [1], True, False),
        ([2**60], [2**60 + 1], True, False),
        (DAYS, DAYS.date, True, True),
        (DAYS[:1], DAYS, True, False),
    ],
)
def test_new_values(training, new, ignore, expected):
    assert passes("check_new_values", training, new, ignore_NA=ignore) == expected


def test_checks_apply_to_the_training_rows_too():
    start = recipe("~ .", data=pd.DataFrame({"x": [1.5, NAN]}))
    with pytest.raises(InputError, match="check_missing.*found 1 in 'x'"):
        start.check_missing("x").prep()
    with pytest.raises(InputError, match="'x' must be character, but is numeric"):
        start.check_class("x", class_nm="character").prep()
    assert not passes("check_missing", ["a"], [None])


def test_cols_requires_an_id_but_not_the_outcome():
    data = simulated(20, 2).assign(key=range(20))
    steps = recipe("y ~ .", data=data).update_role("key", new_role="id").check_cols(everything())
    flow = workflow(steps, linear_reg())
    fit = flow.fit(data)
    assert len(fit.predict(data.drop(columns="y"))) == 20
    assert (flow.fit_resamples(vfold_cv(data, v=2, seed=1)).collect_metrics()["n"] == 2).all()
    with pytest.raises(InputError, match="'key'"):
        fit.predict(data.drop(columns="key"))


def test_a_check_in_a_workflow_stops_predict_and_resampling():
    data = simulated(20, 2)
    data.loc[0, "x0"] = 1e3
    flow = workflow(recipe("y ~ .", data=data).check_range(all_numeric()), linear_reg())
    with pytest.raises(InputError, match="check_range.*'x0'"):
        flow.fit(data[1:]).predict(data.drop(columns="y"))
    with pytest.raises(InputError, match="check_range"):
        flow.fit_resamples(vfold_cv(data, v=2, seed=1))


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("check_class", "class_nm", "float64"),
        ("check_class", "class_nm", []),
        ("check_range", "slack_prop", [0.1, 0.1, 0.1]),
        ("check_range", "slack_prop", -1),
    ],
)
def test_a_bad_argument_fails_where_it_is_written(name, argument, value, penguins):
    with pytest.raises(ArgumentError, match=f"`{argument}`"):
        getattr(recipe(penguins), name)("sex", **{argument: value})
