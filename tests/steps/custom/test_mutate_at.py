import numpy as np
import pandas as pd
import pytest

from recipes_py import *
from recipes_py.testing import assert_valid_step

DATA = pd.DataFrame({"a": np.arange(12.0) - 3, "b": [-1, 2, 3] * 4, "y": np.arange(12.0) - 1})


def test_it_conforms():
    (step,) = recipe(data=DATA).step_mutate_at("a", "b", fn=np.abs).steps
    assert_valid_step(step, DATA, outcome="y")


def test_columns_keep_their_places_and_new_data_needs_no_outcome():
    prepped = recipe("y ~ .", data=DATA).step_mutate_at(all_numeric(), fn=np.abs).prep()
    assert prepped.bake()[:1].to_dict("split")["data"] == [[3, 1, 1]]
    assert prepped.bake(DATA[["b", "a"]][:1]).to_dict("list") == {"a": [3], "b": [1]}


def test_codes_become_categories_that_one_row_keeps():
    steps = recipe("y ~ b", data=DATA).step_mutate_at("b", fn=lambda s: s.astype("category"))
    baked = steps.step_dummy("b").prep().bake(pd.DataFrame({"b": [3]}))
    assert baked.to_dict("list") == {"b_2": [0], "b_3": [1]}


def test_a_function_that_reads_across_rows_must_be_declared():
    start = recipe("y ~ .", data=DATA)
    with pytest.raises(RecipesError, match="'a'.*across_rows"):
        start.step_mutate_at("a", fn=lambda s: s - s.min()).prep()
    declared = start.step_mutate_at("a", fn=lambda s: s - s.min(), across_rows=True)
    assert declared.prep().bake()["a"].tolist() == list(range(12))


@pytest.mark.parametrize("name", ["x0", "x9"])
def test_mutate_at_finds_one_column_that_reads_across_rows(name):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 10))).add_prefix("x")
    steps = recipe("~ .", data).step_mutate_at(
        everything(), fn=lambda s: s - s.mean() if s.name == name else s
    )
    with pytest.raises(InputError, match=f"on '{name}', reads across rows"):
        steps.prep()
