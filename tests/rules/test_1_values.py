"""A value keeps its meaning, whatever the dtype."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rule_cases import ENGINES, STEPS, data_for, flow_for, predicted
from step_cases import CASES

from recipes_py import *

EVERY = [*STEPS, *ENGINES]


def with_hidden_nans(column):
    """NaN as a value, which Arrow's and the nullable types' `isna()` does not see."""
    if column.name.endswith("0"):
        return pd.arrays.FloatingArray(column.to_numpy(), np.zeros(len(column), bool))
    return pd.arrays.ArrowExtensionArray(pa.array(column.to_numpy(), from_pandas=False))


def stored_otherwise(data):
    floats = {name: with_hidden_nans(data[name]) for name in data.select_dtypes("float")}
    integers = {name: data[name].astype("uint8") for name in data.select_dtypes("integer")}
    return data.assign(**floats, **integers)


@pytest.mark.parametrize("name", EVERY)
def test_storage_changes_nothing(name):
    plain = data_for(name)
    results = [
        predicted(flow_for(name, data).fit(data), data) for data in (plain, stored_otherwise(plain))
    ]
    np.testing.assert_allclose(*results, rtol=1e-9, atol=1e-12)


CODES = {
    "padded": dict(zip("abcd", ["01", "02", "003", "4A"], strict=True)),
    "decimal": dict(zip("abcd", ["1.0", "2.50", "1e3", "n"], strict=True)),
    "flags": dict(zip("abcd", ["TRUE", "FALSE", "maybe", "never"], strict=True)),
}


@pytest.mark.parametrize("codes", CODES)
@pytest.mark.parametrize("name", [n for n in STEPS if CASES[n][0] == "g" and n != "step_relevel"])
def test_text_that_comes_back_as_numbers_is_still_text(name, codes):
    data = data_for(name, 120)
    data = data.assign(**{n: data[n].map(CODES[codes]) for n in data.filter(like="g_")})
    fit = flow_for(name, data).fit(data)
    some = data[data.filter(like="g_").isin(list(CODES[codes].values())[:2]).all(axis=1)]
    read = pd.read_csv(io.StringIO(some.to_csv(index=False)))
    assert not pd.api.types.is_string_dtype(read["g_0"])
    np.testing.assert_allclose(predicted(fit, read), predicted(fit, some), rtol=1e-9)


def is_second(frame):
    return (frame["dept"] == "02").astype(float)


@pytest.mark.parametrize(
    "fitted",
    [
        lambda d: lm("y ~ dept", d),
        lambda d: pcr("y ~ dept", d),
        lambda d: workflow("y ~ dept", linear_reg()).fit(d),
        lambda d: workflow(recipe("y ~ dept", d), linear_reg()).fit(d),
        lambda d: workflow(recipe("y ~ dept", d).step_mutate(two=is_second), linear_reg()).fit(d),
        lambda d: workflow(
            recipe("y ~ dept", d).step_regex("dept", pattern="^0"), linear_reg()
        ).fit(d),
    ],
)
def test_a_code_is_matched_by_every_kind_of_fit_unless_two_levels_could_be_meant(fitted):
    data = pd.DataFrame({"dept": ["01", "02", "2A", "3"] * 5, "y": [10.0, 20, 30, 40] * 5})
    new = pd.DataFrame({"dept": [2, 3]})
    np.testing.assert_allclose(fitted(data).predict(new)[".pred"], [20, 40])
    with pytest.raises(InputError, match="'dept'.*'02', '2'|'dept'.*'2', '02'"):
        fitted(data.replace({"2A": "2"})).predict(new)


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("FALSE", "TRUE"), ("false", "true")])
def test_metrics_and_steps_have_one_event(classes):
    y = pd.Series([classes[1], classes[1], classes[0], classes[0]] * 10)
    data = pd.DataFrame({"g": list("aaab") * 10, "y": y})
    guessed = data.assign(guess=np.where(data["g"] == "a", classes[1], classes[0]))
    assert sens(guessed, truth="y", estimate="guess")[".estimate"].item() == 1
    encoded = recipe("y ~ g", data).step_target_encode("g", smooth=0).prep().tidy(1)
    np.testing.assert_allclose(encoded["value"][:2], [2 / 3, 0], atol=1e-12)


@pytest.mark.parametrize(
    "holder",
    [
        lambda d: recipe("y ~ x", data=d),
        lambda d: vfold_cv(d, v=2),
        lambda d: initial_split(d),
    ],
)
@pytest.mark.parametrize("kind", [float, "datetime64[s]", "Int64"])
def test_changing_a_frame_does_not_change_what_was_made_from_it(holder, kind):
    values = pd.array(range(8), "Int64") if kind == "Int64" else np.arange(8).astype(kind)
    made = holder(frame := pd.DataFrame({"x": values, "y": np.zeros(8)}))
    before = made.data.copy(deep=True)
    frame.loc[0, "x"] = values[1] = values[5]
    pd.testing.assert_frame_equal(made.data, before)
