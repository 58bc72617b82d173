"""What several test files share: R's stored outputs, and the main job in a line."""

import gzip
import json
import re
import warnings
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from recipes_py import *

ROOT = Path(__file__).resolve().parent.parent


@cache
def reference(name):
    """What `tests/reference/<name>.R` saved."""
    with gzip.open(
        ROOT / "tests" / "reference" / f"{name}.json.gz", "rt", encoding="utf-8"
    ) as file:
        return json.load(file)


def assert_matches_r(frame, expected, rtol=1e-8, atol=1e-10):
    """The same columns in the same order as a frame of R's, with the same values."""
    assert list(frame.columns) == list(expected)
    for name, values in expected.items():
        ours = frame[name]
        if pd.api.types.is_numeric_dtype(ours) and not any(isinstance(v, str) for v in values):
            actual = ours.to_numpy(dtype=float, na_value=np.nan)
            wanted = np.array(values, dtype=float)
            np.testing.assert_allclose(actual, wanted, rtol=rtol, atol=atol, err_msg=str(name))
        else:
            assert [None if pd.isna(v) else str(v) for v in ours] == values, name


def step_case(data, steps, formula="~ .", **tidy_options):
    """As in `reference/common.R`: the baked new rows, and the last step's table."""
    new = np.arange(1, len(data) + 1) % 12 == 0
    with quiet():
        prepped = steps(recipe(formula, data=data[~new])).prep()
        table = prepped.tidy(len(prepped.tidy()), **tidy_options).drop(columns="id")
        return prepped.bake(data[new]), table


@contextmanager
def quiet():
    """Ignore the package's own warnings; any other is still an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecipesWarning)
        yield


def pcr_workflow(formula, data, **pca):
    steps = (
        recipe(formula, data=data)
        .step_dummy(all_nominal_predictors())
        .step_normalize(all_predictors())
        .step_pca(all_predictors(), **(pca or {"num_comp": tune()}))
    )
    return workflow(steps, linear_reg())


def merged_folds(results):
    """How many of a run's folds worked from moments, by what `explain()` says."""
    lines = re.findall(r"In (\d+) folds?, [^\n]*sums of squares", results.explain())
    return sum(map(int, lines))


def counts(*values):
    return pd.DataFrame({"num_comp": values})


def simulated(rows=60, columns=5, seed=0):
    """Correlated predictors `x0`, `x1`, ... and an outcome `y`."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(y=x[:, :3].sum(axis=1) + random.normal(size=rows))


def nearly_constant(seed=0):
    """Columns that are under step_nzv's limit only if an imputed value joins the commonest."""
    random = np.random.default_rng(seed)
    values = np.tile([-7.3, 0.01, *[0.1] * 57, 9.7], 5)
    data = pd.DataFrame({f"x{at}": random.permutation(values) * (at + 1) for at in range(8)})
    data = data.mask(random.random(data.shape) < 0.3).assign(z=random.normal(size=300))
    return data.assign(y=data.fillna(0).sum(axis=1) + random.normal(size=300))
