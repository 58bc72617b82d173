"""Small data, and short ways to fit it, for the tests of models."""

import pandas as pd
from support import quiet, simulated

from recipes_py import *

NUMBERS = simulated(rows=80, columns=4)
CLASSES = NUMBERS.assign(y=pd.qcut(NUMBERS["y"], 3, labels=["low", "mid", "high"]))
DATA = {"regression": NUMBERS, "classification": CLASSES}
X = NUMBERS.drop(columns="y").to_numpy()


def fitted(model, data=NUMBERS):
    mode = "regression" if data["y"].dtype.kind == "f" else "classification"
    return workflow(recipe("y ~ .", data=data), model.set_mode(mode)).fit(data)


def predictions(model, data=NUMBERS, new=None):
    fit = fitted(model, data)
    type = "prob" if fit._pipeline.model.classes else "numeric"
    return fit.predict(data if new is None else new, type).to_numpy()


def engine_fit(model, data=NUMBERS):
    return fitted(model, data)._pipeline.model.fit


def assert_reuse_changes_nothing(flow, data, grid):
    folds, tables = vfold_cv(data, v=2, seed=1), []
    for reuse in (True, False):
        set_seed(2)
        with quiet():
            results = flow.tune_grid(folds, grid=grid, save_pred=True, reuse=reuse)
        tables.append(results.collect_predictions())
    assert len(tables[0]) == len(grid) * len(data)
    pd.testing.assert_frame_equal(*tables, rtol=1e-8, atol=1e-10)


def crossed(**values):
    return pd.MultiIndex.from_product(values.values(), names=list(values)).to_frame(index=False)


def held_back(data):
    """The training rows and the new ones, as `reference/common.R` parts them."""
    return data.drop(data.index[11::12]), data[11::12]
