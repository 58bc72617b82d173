import os
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recipes_py import *


def search(d):
    steps = recipe("y ~ .", data=d).step_impute_median("a").step_normalize(all_predictors())
    flow = workflow(steps.step_pca(all_predictors(), num_comp=tune()), linear_reg())
    return flow.tune_grid(vfold_cv(d, v=3, seed=1), grid=pd.DataFrame({"num_comp": [1, 3]}))


@pytest.mark.filterwarnings("ignore")
def test_a_worker_may_die_in_each_pass(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    from recipes_py.columns import table

    values = np.random.default_rng(1).normal(size=(2000, 4))
    frame = pd.DataFrame(values, columns=list("abcy"))
    frame.loc[::9, "a"] = np.nan
    fuse, one_pass, passes = str(tmp_path / "fuse"), table.one_pass, []

    def part(at):
        if at == 3 and Path(fuse).exists():
            Path(fuse).unlink()
            os._exit(1)
        return frame.iloc[400 * at : 400 * (at + 1)]

    def lit(*arguments):
        Path(fuse).touch()
        result = one_pass(*arguments)
        passes.append(Path(fuse).exists())
        return result

    monkeypatch.setattr(table, "one_pass", lit)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster):
        results = search(dd.from_map(part, range(5), meta=frame.iloc[:0]))
    assert passes == [False] * 4
    assert_frame_equal(results.collect_metrics(), search(frame).collect_metrics(), rtol=1e-8)
