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

    from recipes_py.dask_support import survey

    values = np.random.default_rng(1).normal(size=(2000, 4))
    frame = pd.DataFrame(values, columns=list("abcy"))
    frame.loc[::9, "a"] = np.nan
    fuse, one_pass, passes = str(tmp_path / "fuse"), survey.one_pass, []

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

    monkeypatch.setattr(survey, "one_pass", lit)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster):
        results = search(dd.from_map(part, range(5), meta=frame.iloc[:0]))
    assert passes == [False] * 4
    assert_frame_equal(results.collect_metrics(), search(frame).collect_metrics(), rtol=1e-8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("chosen_by", ["as_current", "config", "joblib"])
def test_a_client_that_is_not_the_default_one_does_the_work(chosen_by):
    import dask
    import joblib
    from distributed import Client, get_task_stream

    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 4)), columns=list("abcy"))
    forest = workflow("y ~ .", rand_forest("regression", trees=3))

    def run(data, **how):
        if chosen_by == "joblib":
            return forest.fit_resamples(vfold_cv(frame, v=3, seed=1), seed=1, **how)
        return search(data)

    options = {"processes": False, "n_workers": 1, "threads_per_worker": 2}
    with Client(**options, set_as_default=False, dashboard_address=None) as client:
        choose = {
            "as_current": client.as_current,
            "config": lambda: dask.config.set(scheduler=client),
            "joblib": lambda: joblib.parallel_config(backend="dask", client=client),
        }[chosen_by]
        with get_task_stream(client) as stream, choose():
            results = run(dd.from_pandas(frame, npartitions=3), n_jobs=2)
    assert stream.data
    assert_frame_equal(results.collect_metrics(), run(frame).collect_metrics(), rtol=1e-8)
