"""Results, warnings and notes do not depend on where the folds run."""

import os
import signal
import subprocess
import sys
import time
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from support import ROOT, simulated
from threadpoolctl import threadpool_info

from recipes_py import *

DATA = simulated(rows=90)
DATA.loc[[3, 40], "x1"] = np.nan
GRID = pd.DataFrame([(t, m) for t in (3, 6) for m in (1, 2, 9)], columns=["trees", "mtry"])


def forest(**mutations):
    start = recipe("y ~ .", data=DATA).step_mutate(twice=lambda d: 2 * d["x0"], **mutations)
    start = start.step_shuffle("x4")
    return workflow(start, rand_forest("regression", trees=tune(), mtry=tune()))


def outcome(wf, resamples, **options):
    set_seed(1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RecipesWarning)
        results = wf.tune_grid(resamples, grid=GRID, save_pred=True, **options)
    given = [str(each.message) for each in caught if issubclass(each.category, RecipesWarning)]
    tables = results.collect_metrics(False), results.collect_predictions(), results.collect_notes()
    return tables, given


def assert_same(ours, theirs):
    for one, other in zip(ours[0], theirs[0], strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    assert ours[1] == theirs[1] != []


@pytest.fixture(scope="module")
def folds():
    return vfold_cv(DATA, v=6, seed=1)


@pytest.fixture(scope="module")
def serial(folds):
    return outcome(forest(), folds)


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("reuse", [True, False])
def test_workers_change_nothing(folds, serial, backend, reuse):
    with joblib.parallel_config(backend=backend):
        expected = serial if reuse else outcome(forest(), folds, reuse=False)
        assert_same(outcome(forest(), folds, n_jobs=2, reuse=reuse), expected)


@pytest.mark.parametrize("reuse", [True, False])
def test_one_fold_is_divided_among_the_workers(reuse):
    one = initial_validation_split(DATA, seed=1).validation_set()
    assert_same(outcome(forest(), one, n_jobs=2, reuse=reuse), outcome(forest(), one, reuse=reuse))


def test_workers_are_other_processes_on_one_thread_each(folds):
    process = new_numeric_metric(lambda *_: os.getpid(), name="process")
    threads = new_numeric_metric(lambda *_: max(p["num_threads"] for p in threadpool_info()))
    wf = workflow("y ~ x0", null_model("regression"))
    table = wf.fit_resamples(folds, metrics=[process, threads], n_jobs=2).collect_metrics(False)
    seen = table.groupby(".metric")[".estimate"].agg(set)
    assert os.getpid() not in seen["process"]
    assert seen["custom"] == {1}


def test_an_input_error_is_the_first_folds_wherever_it_runs(folds):
    wf = workflow(
        recipe("y ~ .", data=DATA).step_pca(all_predictors()), decision_tree("regression")
    )
    messages = []
    for n_jobs in (1, 2):
        with pytest.raises(InputError, match="cannot take missing values") as caught:
            wf.fit_resamples(folds, n_jobs=n_jobs)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_bad_count_of_workers(folds, n_jobs):
    with pytest.raises(ArgumentError, match="`n_jobs` must be"):
        forest().tune_grid(folds, grid=GRID, n_jobs=n_jobs)


@pytest.fixture(scope="module")
def client():
    dask, distributed = map(pytest.importorskip, ("dask", "distributed"))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with (
            # Dask drops idle copies of its results at this interval; the data must outlast that.
            dask.config.set({"distributed.scheduler.active-memory-manager.interval": "10ms"}),
            distributed.LocalCluster(dashboard_address=None, **options) as cluster,
            distributed.Client(cluster) as connected,
        ):
            yield connected


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_cluster_changes_nothing_and_gets_the_data_once(folds, serial, client, tmp_path):
    class Counted(str):
        """A value in the data that leaves a mark wherever it is unpickled."""

        def __reduce__(self):
            return arrived, ()

    def arrived():
        with (tmp_path / str(os.getpid())).open("a") as file:
            file.write("x")
        return Counted("id")

    data = DATA.assign(id=pd.Series([Counted("id")] * len(DATA), dtype=object))
    marked = recipe("y ~ x0 + id", data=data).update_role("id", new_role="id")
    with joblib.parallel_config(backend="dask"):
        assert_same(outcome(forest(), folds), serial)
        tree = workflow(marked, decision_tree("regression", min_n=tune()))
        tree.tune_race_anova(vfold_cv(data, v=8, seed=1), grid=4, metrics=rmse, alpha=1e-9)
        inner = new_numeric_metric(lambda *_: joblib.effective_n_jobs(None))
        nested = workflow("y ~ x0", null_model("regression")).fit_resamples(folds, metrics=inner)
    assert nested.collect_metrics()["mean"].item() == 1
    marks = [tmp_path / str(pid) for pid in client.run(os.getpid).values()]
    assert {mark.read_text() for mark in marks if mark.exists()} == {"x"}
    held = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in held.values() for name in names if "recipes_py" in name]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_large_data_goes_to_a_cluster_in_pieces(folds, serial, client, monkeypatch):
    monkeypatch.setattr("recipes_py.dask_support.cluster.PIECE_BYTES", 2000)
    with joblib.parallel_config(backend="dask"):
        assert_same(outcome(forest(), folds), serial)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_cluster_may_shrink_to_one_thread_as_a_run_starts(folds, serial, client, monkeypatch):
    threads = iter([{"one": 1, "other": 1}])
    monkeypatch.setattr(client, "ncores", lambda: next(threads, {"one": 1}))
    with joblib.parallel_config(backend="dask"):
        assert_same(outcome(forest(), folds), serial)
    assert next(threads, None) is None


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_worker_may_die_in_the_middle(folds, client, tmp_path):
    main, lock = os.getpid(), tmp_path / "died"

    def fatal(frame):
        if os.getpid() != main:
            try:
                lock.touch(exist_ok=False)
            except FileExistsError:
                return frame["x2"]
            os._exit(1)
        return frame["x2"]

    with joblib.parallel_config(backend="dask"):
        survived = outcome(forest(x2=fatal, across_rows=True), folds)
    assert lock.exists()
    assert_same(survived, outcome(forest(x2=fatal, across_rows=True), folds))


SLOW_RUN = """
import pathlib, sys, time
from recipes_py import *

def slow(frame):
    pathlib.Path(sys.argv[1]).touch()
    for _ in range(6000):
        time.sleep(0.1)

iris = load_dataset("iris")
steps = recipe("Sepal.Length ~ Sepal.Width", data=iris).step_mutate(slow=slow, across_rows=True)
workflow(steps, linear_reg()).fit_resamples(vfold_cv(iris), n_jobs=2)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT to send")
def test_an_interrupt_does_not_wait_for_the_workers(tmp_path):
    started = tmp_path / "started"
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_RUN, started],
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        try:
            while not started.exists() and run.poll() is None:
                time.sleep(0.05)
            run.send_signal(signal.SIGINT)
            # A worker's task would take ten minutes, and holds the pipe open while it lives.
            assert "KeyboardInterrupt" in run.communicate(timeout=120)[1]
        finally:
            run.kill()
