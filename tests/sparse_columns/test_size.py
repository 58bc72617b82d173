import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support import quiet

from recipes_py import *
from recipes_py.recipes import prepped_recipe


def with_ids(rows, levels):
    random = np.random.default_rng(0)
    ids, x = np.arange(rows) % levels, random.normal(size=rows)
    y = x + random.normal(size=levels)[ids] + random.normal(size=rows)
    return pd.DataFrame({"user": [f"u{each}" for each in ids], "x": x, "y": y, "k": y > 0})


def test_many_levels_are_fitted_and_predicted_in_little_memory():
    data = with_ids(30_000, 10_000)
    new = data.assign(user=data["user"].mask(data.index % 2 == 0, "new"))
    steps = recipe("k ~ user + x", data).step_dummy("user").step_normalize(all_predictors())
    flow = workflow(steps, logistic_reg(engine="glmnet", penalty=0.005))
    tracemalloc.start()
    try:
        with quiet():
            found = flow.fit(data).predict(new)[".pred_class"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.isna().tolist() == [True, False] * 15_000
    assert peak < 30_000 * 10_000 * 8 / 20


@pytest.mark.parametrize(
    ("outcome", "model", "later"),
    [
        ("y", linear_reg(), lambda r: r),
        ("k", logistic_reg(engine="glmnet", penalty=0), lambda r: r),
        ("y", linear_reg(), lambda r: r.step_pca(all_predictors(), num_comp=9000)),
    ],
)
def test_the_guard_counts_a_fits_working_copies(outcome, model, later):
    data = with_ids(60_000, 20_000)
    steps = later(recipe(f"{outcome} ~ user", data).step_dummy("user"))
    hints = "step_other.*step_dummy_hash.*step_target_encode"
    with pytest.raises(TooLargeError, match=f"working copies.*{hints}"):
        workflow(steps, model).fit(data)


def test_bake_gives_sparse_columns_only_where_dense_ones_do_not_fit(monkeypatch):
    data = with_ids(60, 20)
    steps = recipe("y ~ user", data).step_dummy("user", sparse="yes").step_center("user_u1")
    new = data.assign(user=data["user"].mask(data.index == 3))
    with quiet():
        expected = steps.prep().bake(new)
        monkeypatch.setattr(prepped_recipe, "MAX_CELLS", 100)
        found = steps.prep().bake(new)
    assert set(expected.dtypes) == {np.dtype(float)}
    assert isinstance(found["user_u1"].dtype, pd.SparseDtype)
    np.testing.assert_allclose(found.to_numpy(float), expected)
