import numpy as np
import pandas as pd
import pytest

from recipes_py import *

DATA = pd.DataFrame({"a": [1, 2, 3], "b": [2.0, 0.0, 5.0], "c": [7, 1, 2], "y": [1, 2, 4]})


def start(data=DATA):
    return recipe("y ~ ." if "y" in data else "~ .", data=data)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a:b", "no `~`"),
        ("~ a:", "ends too soon"),
        ("~ (a + b", "ends too soon"),
        ("~ a:b)", "out of place"),
        ("~ a:`b", "out of place"),
        ("~ a ~ b", "out of place"),
        ("~ ()", "out of place"),
        ("~ (a + b)^0", "power must be"),
        ("~ (a + b)^", "power must be"),
        ("~ log(a):b", r"log\(\) is not a selector"),
        ("~ print('x'):b", "not a selector"),
        ("~ a:all_of(names)", "cannot read a variable"),
        ("~ a:starts_with()", "arguments of starts_with"),
        ("~ " + "(" * 500 + "a" + ")" * 500, "50 deep"),
        (["a", "b"], "one formula"),
        (all_predictors(), "one formula"),
    ],
)
def test_a_bad_formula_fails_where_it_is_written(formula, message):
    with pytest.raises(ArgumentError, match=message):
        start().step_interact(formula)


def test_awkward_names_integers_and_booleans():
    data = pd.DataFrame({"a:b": [2, 3], 1: [5, 7], "x y": [True, False]})
    baked = start(data).step_interact("~ `a:b`:1 + 1:x y").prep().bake()
    assert baked.iloc[:, 3:].to_dict("list") == {"a:b_x_1": [10, 21], "1_x_x y": [5, 0]}


def test_the_dot_leaves_out_the_outcome():
    assert list(start().step_interact("~ a:.").prep().bake())[4:] == ["a_x_b", "a_x_c"]


def test_a_formula_without_interactions_warns_and_a_misspelt_name_fails():
    with pytest.warns(RecipesWarning, match="no interaction"):
        assert list(start().step_interact("~ a:starts_with('z')").prep().bake()) == list(DATA)
    with pytest.raises(ColumnError, match="'bb'"):
        start().step_interact("~ a:bb").prep()


def test_the_formula_shows_as_it_was_written():
    steps = start().step_interact("~ a:b")
    assert "step_interact('~ a:b')" in repr(steps)
    assert steps.tidy(1)["terms"].tolist() == ["~ a:b"]


@pytest.mark.parametrize(
    "formula", ["~ .^2", "~ .:.", "~ .^999", "~ " + "*".join(map(str, range(40)))]
)
def test_too_many_terms_are_refused_before_they_are_listed(formula):
    with pytest.raises(TooLargeError, match="limit is 1,000,000"):
        start(pd.DataFrame(np.ones((2, 3000)))).step_interact(formula).prep()


def test_too_large_a_table_is_refused_with_its_size():
    data = pd.DataFrame(np.ones((60_000, 300), dtype=np.int8))
    with pytest.raises(TooLargeError, match="60,000 rows and 44,850 columns"):
        start(data).step_interact("~ .^2").prep()
    with pytest.raises(TooLargeError, match="60,000 rows and 89,700 columns"):
        start(data).step_ratio(everything(), denom=everything()).prep()


def test_division_by_zero_is_reported():
    with pytest.warns(MissingResultWarning, match="dividing by 0.*1 row of 'b'"):
        baked = start().step_ratio("a", denom="b").prep().bake()
    assert baked["a_o_b"].tolist() == [0.5, np.inf, 0.6]


@pytest.mark.parametrize("denom", ["a", starts_with("z")])
def test_a_ratio_needs_something_to_divide_by(denom):
    with pytest.raises(ColumnError, match="`denom` must choose"):
        start().step_ratio("a", denom=denom).prep()
