"""The size and speed of queries, against orbital's, on DuckDB.

Each pair is the same model: the same least squares or likelihood, or scikit-learn's very trees.
"""

import time
import warnings
from importlib.metadata import version

import duckdb
import numpy as np
import orbital
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import in_turns, table

from recipes_py import *

NUMBERS = [f"x{at}" for at in range(20)]
ROWS = 100_000


def simulated(rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(10, 3, size=(rows, len(NUMBERS))), columns=NUMBERS)
    codes = random.integers(8, size=rows)
    y = frame @ random.normal(size=len(NUMBERS)) + codes + random.normal(0, 5, size=rows)
    return frame.assign(g=np.array(list("abcdefgh"))[codes], y=y)


def pairs(data):
    """A name, our fit, its type of prediction, and scikit-learn's fitted pipeline."""
    classes = data.assign(y=(data["y"] > data["y"].median()) * 1)
    for name, rows, ours, type, theirs in [
        ("linear", data, linear_reg(), "numeric", LinearRegression()),
        ("logistic", classes, logistic_reg(), "prob", LogisticRegression(C=np.inf, tol=1e-10)),
    ]:
        steps = recipe("y ~ .", data=rows).step_impute_mean(NUMBERS).step_normalize(NUMBERS)
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS), (OneHotEncoder(), ["g"])
        )
        pipeline = make_pipeline(columns, theirs).fit(rows.drop(columns="y"), rows["y"])
        fit = workflow(steps.step_dummy("g"), ours).fit(rows)
        yield f"impute, scale, dummies, {name}", fit, type, pipeline
    for name, model in [
        ("boosting, 50 trees of depth 3", boost_tree(engine="sklearn", trees=50, tree_depth=3)),
        ("forest, 10 trees", rand_forest(trees=10, min_n=40)),
    ]:
        set_seed(1)
        fit = workflow("y ~ . - g", model.set_mode("regression")).fit(data)
        yield name, fit, "numeric", make_pipeline(fit.extract_fit_engine())


def compared(name, fit, type, pipeline, connection, new):
    features = dict.fromkeys(NUMBERS, orbital.types.DoubleColumnType())
    if len(pipeline) > 1:
        features["g"] = orbital.types.StringColumnType()
    writers = {
        "recipes_py": lambda: fit.to_sql("new", type=type),
        "orbital": lambda: orbital.export_sql("new", orbital.parse_pipeline(pipeline, features)),
    }
    queries, writing = [], []
    for write in writers.values():
        write()
        start = time.process_time()
        queries.append(write())
        writing.append(time.process_time() - start)
    running = in_turns(*[lambda query=query: connection.sql(query).df() for query in queries])
    expected = fit.predict(new, type).iloc[:, -1]
    for writer, query, write, run in zip(writers, queries, writing, running, strict=True):
        found = connection.sql(query).df().drop(columns="output_label", errors="ignore")
        error = float((found.iloc[:, -1] - expected).abs().max())
        yield name, writer, f"{len(query):,}", write, run, error


def against_orbital():
    warnings.filterwarnings("ignore", module="orbital|skl2onnx|ibis")
    new, connection = simulated(ROWS), duckdb.connect(config={"threads": 1})
    connection.from_df(new).create("new")
    header = ["Model", "By", "Characters", "Writing (s)", "Running (s)", "Furthest from predict"]
    rows = (row for pair in pairs(new[:2000]) for row in compared(*pair, connection, new))
    table(f"Queries for {ROWS:,} rows, orbital {version('orbital')}", header, rows)
