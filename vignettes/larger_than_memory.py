"""Tune on Parquet files through Dask, without ever holding the table in memory.

It writes its own files, in `sales/`. Raise `FILES` to see memory stay flat.
"""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

from recipes_py import *

FILES, ROWS = 8, 10_000

rng = np.random.default_rng(1)
mixing = rng.normal(size=(4, 20))
Path("sales").mkdir(exist_ok=True)
for number in range(FILES):
    causes = rng.normal(size=(ROWS, 4))
    part = pd.DataFrame(causes @ mixing + rng.normal(size=(ROWS, 20))).add_prefix("x")
    part["x0"] = part["x0"].mask(rng.random(ROWS) < 0.05)
    # The last shop opens in the last file.
    part["shop"] = rng.choice(["east", "north", "west"][: 2 + (number == FILES - 1)], ROWS)
    part["y"] = causes @ [3, 2, 1, 0.5] + rng.normal(size=ROWS)
    part.to_parquet(f"sales/{number:05}.parquet")

big = dd.read_parquet("sales/")
steps = (
    recipe("y ~ .", data=big)
    .step_impute_median(all_numeric_predictors())
    .step_dummy(all_nominal_predictors())
    .step_normalize(all_predictors())
    .step_pca(all_predictors(), num_comp=tune())
)
flow = workflow(steps, linear_reg())

# Making the folds reads the files once. The folds are those that a pandas frame would get.
folds = vfold_cv(big, v=10, seed=1)

# If this is interrupted, the same call goes on from the checkpoint.
results = flow.tune_grid(folds, grid=22, checkpoint="search/")
print(results.explain(), end="\n\n")
choice = results.select_by_one_std_err()
print(choice, end="\n\n")

Path("figures").mkdir(exist_ok=True)
results.autoplot("rmse").savefig("figures/larger_than_memory.png", dpi=120)

fit = flow.finalize_workflow(choice).fit(big)
print(fit.tidy(), end="\n\n")

# Nothing is read until the predictions are asked for.
scored = fit.augment(big)
scored.to_parquet("scored/")
print(dd.read_parquet("scored/").groupby("shop")[".resid"].std().compute().sort_index())
