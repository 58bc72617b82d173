import numpy as np
import pandas as pd
import pytest
from support import simulated

from recipes_py import *


def test_mutate_adds_and_replaces_in_order():
    data = pd.DataFrame({"a": [1, 2], "b": [10, 20], "y": [0, 0]}, index=[5, 5])
    steps = recipe("y ~ .", data=data).step_mutate(
        a=lambda d: d.a * 2, c=lambda d: d["a"] + d["b"], k="x"
    )
    baked = steps.prep().bake(data)
    assert baked.to_dict("list") == {
        "a": [2, 4],
        "b": [10, 20],
        "y": [0, 0],
        "c": [12, 24],
        "k": ["x", "x"],
    }
    assert steps.prep().summary()["role"].tolist()[-2:] == ["predictor"] * 2


@pytest.mark.parametrize(
    ("function", "required"),
    [
        (lambda d: d["x1"] - d.x2, ("x1", "x2")),
        (lambda d: d[["x0", "x2"]].sum(axis=1), ("x0", "x2")),
        (lambda d: d.eval("x1 * 2"), ("x1",)),
        (lambda d: d.filter(like="x").sum(axis=1), ("x0", "x1", "x2")),
    ],
)
def test_new_data_needs_only_what_a_function_reads(function, required):
    data = simulated(columns=3)
    steps = recipe("y ~ .", data=data).step_mutate(z=function, y=lambda d: d["y"] + 1)
    prepped = steps.step_rm(starts_with("x")).prep()
    assert prepped._preprocessor.required == required
    np.testing.assert_allclose(prepped.bake(data[list(required)])["z"], function(data))


def test_a_function_that_reads_the_outcome_cannot_make_a_predictor():
    data = simulated()
    steps = recipe("y ~ .", data=data).step_mutate(total=lambda d: d.sum(axis=1))
    with pytest.raises(InputError, match="step_mutate makes predictors from the outcome"):
        workflow(steps, linear_reg()).fit(data)


def test_a_function_cannot_change_the_data():
    def vandal(frame):
        frame.loc[:, "x0"] = 0.0
        return frame["x0"]

    data = simulated()
    pd.testing.assert_series_equal(
        recipe("y ~ .", data=data).step_mutate(z=vandal).prep().bake()["x0"], simulated()["x0"]
    )


def test_renamed_columns_keep_their_places_roles_levels_and_scale():
    data = simulated(columns=2).assign(y=lambda d: np.exp(d["y"]), g=["rare"] + ["a"] * 59)
    plain = recipe("y ~ .", data=data).step_log("y").step_center("x0")
    renamed = plain.step_rename(x1="x0", x0="x1", out="y").step_rename_at("g", fn=str.upper)
    assert list(renamed.prep().bake(data)) == ["x1", "x0", "G", "out"]
    assert renamed.prep().summary()["role"].tolist()[-1] == "outcome"
    folds = vfold_cv(data, v=3, seed=1)
    with pytest.warns(RecipesWarning, match="single level"):
        tables = [
            workflow(steps.step_dummy(all_nominal()), linear_reg())
            .fit_resamples(folds)
            .collect_metrics()
            for steps in (plain, renamed)
        ]
    pd.testing.assert_frame_equal(*tables)
    with pytest.raises(InputError, match="clash"):
        plain.step_rename(x1="x0").prep()
