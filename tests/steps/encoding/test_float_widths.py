"""A number is the same value whether it was kept in 32 bits or in 64."""

import pandas as pd
import pytest

from recipes_py import *


def frame(values, dtype="float64"):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def ranks(training, new):
    return recipe("~ .", data=training).step_integer("x").prep().bake(new)["x"].tolist()


@pytest.mark.parametrize("short", ["float32", "Float32"])
@pytest.mark.parametrize("trained_short", [True, False])
def test_a_float32_is_the_float64_that_rounds_to_it(short, trained_short):
    before, after = (short, "float64") if trained_short else ("float64", short)
    training, new = frame([0.1, 1 / 3, 0.5], before), frame([1 / 3, 0.1, 0.5, 0.2], after)
    assert ranks(training, new) == [2, 1, 3, 0]
    checked = recipe("~ .", data=training).check_new_values("x").prep()
    assert len(checked.bake(new[:3])) == 3
    with pytest.raises(InputError, match="in 1 row"):
        checked.bake(new)


def test_numbers_that_are_only_close_stay_apart():
    assert ranks(frame([0.1, 0.5, 2.0**30]), frame([0.1 + 1e-12, 0.5 + 1e-12])) == [0, 0]
    assert ranks(frame([0.1, 2.0**30]), frame([2.0**30 + 1])) == [0]
    assert ranks(frame([0.1, 0.1 + 1e-12]), frame([0.1], "float32")) == [0]
