"""A call leaves the process as it was."""

import random
import signal
import threading
import warnings

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from rule_cases import ENGINES, RESAMPLERS, SEARCHES, STEPS, data_for, flow_for
from sklearn.linear_model import Ridge
from support import simulated
from threadpoolctl import ThreadpoolController

from recipes_py import *
from recipes_py.numerics import threads
from recipes_py.rng import stream_for


@pytest.fixture(scope="module")
def pools():
    return ThreadpoolController()


@pytest.fixture
def left_as_it_was(pools):
    def state():
        return (
            [pool.num_threads for pool in pools.lib_controllers],
            np.random.get_state()[1].tobytes(),  # noqa: NPY002
            np.random.get_state()[2],  # noqa: NPY002
            random.getstate(),
            np.geterr(),
            plt.get_fignums(),
            signal.getsignal(signal.SIGINT),
            warnings.showwarning,
            sklearn.get_config(),
        )

    with pools.limit(limits=2):
        set_seed(1)
        before = state()
        yield
        assert state() == before


@pytest.mark.usefixtures("left_as_it_was")
@pytest.mark.parametrize("name", [*STEPS, *ENGINES])
def test_a_fit_with_a_seed(name):
    data = data_for(name)
    flow_for(name, data).fit(data, seed=3).predict(data)
    assert stream_for(None).new_seed() == stream_for(1).new_seed()


@pytest.mark.usefixtures("left_as_it_was")
@pytest.mark.parametrize("name", RESAMPLERS)
def test_a_resampler_with_a_seed(name):
    RESAMPLERS[name](data_for("step_center"))
    assert stream_for(None).new_seed() == stream_for(1).new_seed()


def tuned(search, **options):
    data = simulated()
    steps = recipe("y ~ .", data).step_YeoJohnson("x0").step_pca(all_predictors(), num_comp=tune())
    grid = pd.DataFrame({"num_comp": [1, 2]})
    return SEARCHES[search](
        workflow(steps, linear_reg()), vfold_cv(data, 4, seed=1), grid, **options
    )


@pytest.mark.usefixtures("left_as_it_was")
@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_on_threads(search):
    with joblib.parallel_config(backend="threading"):
        for _ in range(3):
            assert tuned(search, n_jobs=2).collect_notes().empty


@pytest.mark.usefixtures("left_as_it_was")
def test_the_last_of_two_threads_lifts_the_limit():
    entered, leave = threading.Event(), threading.Event()

    def other():
        with threads.one_thread():
            entered.set()
            leave.wait()

    with threads.one_thread():
        (thread := threading.Thread(target=other)).start()
        entered.wait()
    leave.set()
    thread.join()


def test_a_library_whose_limit_is_per_thread_is_limited_in_each(monkeypatch):
    class Mkl(threading.local):
        user_api, internal_api, num_threads = "blas", "mkl", 8

        def set_num_threads(self, count):
            self.num_threads = count

    class Pools:
        lib_controllers = (mkl := Mkl(),)

    monkeypatch.setattr(threads, "_pools", lambda modules: Pools)
    assert threads.side_by_side(lambda _: Pools.mkl.num_threads, range(4), 2) == [1] * 4
    assert Pools.mkl.num_threads == 8


class Configured(Ridge):
    def predict(self, x):
        return np.full(len(x), float(sklearn.get_config()["working_memory"]))


def test_scikit_learns_configuration_reaches_the_workers():
    data = simulated()
    with sklearn.config_context(working_memory=77), joblib.parallel_config(backend="threading"):
        flow = workflow("y ~ .", sklearn_model(Configured()))
        results = flow.fit_resamples(vfold_cv(data, v=2), n_jobs=2, save_pred=True)
    assert set(results.collect_predictions()[".pred"]) == {77}
