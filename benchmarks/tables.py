"""Tuning on Parquet files that are four times a memory cap, beside bare Dask passes and Spark.

Each run is a process of its own, under the cap. `TABLE_GB` sets the size, by default 8. Spark takes
part where pyspark and Java are installed.
"""

import importlib.util
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import require_agreement, seconds, table

from recipes_py import *

COLUMNS, ROWS, FOLDS, GRID = 100, 50_000, 10, 50
SPARK_FILES, SPARK_GRID = 2, (5, 25)


def larger_than_memory():
    gigabytes = float(os.environ.get("TABLE_GB", "8"))
    with tempfile.TemporaryDirectory() as folder:
        files = _written(Path(folder), round(gigabytes * 1e9 / (8 * (COLUMNS + 1) * ROWS)))
        runs = [_apart("ours", each, gigabytes / 4) for each in (files[: len(files) // 10], files)]
        header = ["Rows", "GB", "Passes", "Seconds", "Over bare passes", "Peak MB"]
        rows = [
            [f"{r['rows']:,}", r["gb"], r["passes"], r["seconds"], r["ratio"], r["peak"]]
            for r in runs
        ]
        table(f"Dask, under a cap of {gigabytes / 4:g} GB", header, rows)
        header = ["Pass", "Tasks a partition", "KB from a partition"]
        table("What moves in a pass", header, _apart("traffic", files[:16], None))
        if importlib.util.find_spec("pyspark"):
            found = _apart("spark", files[:SPARK_FILES], None)
            header = ["Spark, seconds", "Scaled to the whole grid", "Ours, whole grid", "Ratio"]
            whole = found["spark"] * GRID / len(SPARK_GRID)
            title = f"Spark ML on {SPARK_FILES * ROWS:,} rows and {len(SPARK_GRID)} candidates"
            table(title, header, [[found["spark"], whole, found["ours"], whole / found["ours"]]])


def _written(folder, count):
    rng = np.random.default_rng(1)
    mixing, slopes = rng.normal(size=(20, COLUMNS)), rng.normal(size=COLUMNS)
    for number in range(count):
        x = rng.normal(size=(ROWS, 20)) @ mixing + rng.random((ROWS, COLUMNS))
        part = pd.DataFrame(x).add_prefix("x").assign(y=x @ slopes + rng.normal(size=ROWS))
        part.to_parquet(folder / f"{number:05}.parquet", use_dictionary=False)
    return sorted(map(str, folder.iterdir()))


def _apart(job, files, cap):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (int(cap * 1e9),) * 2)

    command = [sys.executable, __file__, job, *files]
    # Arrow's own allocator reserves address space that it never touches, and the cap counts that.
    plain = {**os.environ, "ARROW_DEFAULT_MEMORY_POOL": "system"}
    output = subprocess.check_output(command, env=plain, preexec_fn=capped if cap else None)
    return json.loads(output.splitlines()[-1])


def _tuned(data):
    steps = recipe("y ~ .", data=data).step_normalize(all_predictors())
    flow = workflow(steps.step_pca(all_predictors(), num_comp=tune()), linear_reg())
    grid = pd.DataFrame({"num_comp": range(1, GRID + 1)})
    return flow.tune_grid(vfold_cv(data, v=FOLDS, seed=1), grid=grid)


def _products(part):
    x = part.to_numpy()
    return x.T @ x


def ours(files):
    import dask
    import dask.dataframe as dd
    from threadpoolctl import threadpool_limits

    data, results = dd.read_parquet(files), []

    def bare():
        with threadpool_limits(1):
            dask.delayed(sum)(list(map(dask.delayed(_products), data.to_delayed()))).compute()

    before, taken = seconds(bare), seconds(lambda: results.append(_tuned(data)))
    peak, after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3, seconds(bare)
    passes = 1 + int(results[0].explain().partition("was read ")[2].split()[0])
    return {
        "rows": len(files) * ROWS,
        "gb": sum(map(os.path.getsize, files)) / 1e9,
        "passes": passes,
        "seconds": taken,
        "ratio": taken / (passes * (before + after) / 2),
        "peak": peak,
    }


def traffic(files):
    import pickle

    import dask.dataframe as dd
    from dask.callbacks import Callback

    passes = []

    class Watcher(Callback):
        def _start(self, graph):
            passes.append([0, 0])

        def _posttask(self, key, result, *_):
            passes[-1][0] += 1
            passes[-1][1] += len(pickle.dumps(result)) if str(key).startswith("_read") else 0

    data = dd.read_parquet(files)
    with Watcher():
        _tuned(data)
    count = len(data.to_delayed())
    named = zip(["survey", "statistics", "scores"], passes, strict=True)
    return [[name, tasks / count, size / count / 1e3] for name, (tasks, size) in named]


def spark(files):
    import dask.dataframe as dd
    from pyspark.ml import Pipeline, evaluation, feature, regression, tuning
    from pyspark.sql import SparkSession

    data, results = dd.read_parquet(files), []
    taken = seconds(lambda: results.append(_tuned(data)))
    frame, fold = data.compute(), np.empty(len(files) * ROWS, dtype=np.int32)
    for number, split in enumerate(results[0].resamples):
        fold[split.out_id] = number
    frame.assign(fold=fold).to_parquet(path := f"{files[0]}.folds", index=False)
    builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
    session = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    pca = feature.PCA(inputCol="scaled", outputCol="features")
    stages = [
        feature.VectorAssembler(inputCols=list(frame)[:-1], outputCol="raw"),
        feature.StandardScaler(inputCol="raw", outputCol="scaled", withMean=True),
        pca,
        regression.LinearRegression(labelCol="y", solver="normal"),
    ]
    search = tuning.CrossValidator(
        estimator=Pipeline(stages=stages),
        estimatorParamMaps=tuning.ParamGridBuilder().addGrid(pca.k, SPARK_GRID).build(),
        evaluator=evaluation.RegressionEvaluator(labelCol="y"),
        numFolds=FOLDS,
        foldCol="fold",
    )
    theirs = seconds(lambda: results.append(search.fit(session.read.parquet(path))))
    errors = results[0].collect_metrics().query("`.metric` == 'rmse' and num_comp in @SPARK_GRID")
    require_agreement(errors["mean"], results[1].avgMetrics, "Spark ML", rtol=1e-6)
    return {"spark": theirs, "ours": taken}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](sys.argv[2:])))
