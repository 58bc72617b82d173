"""Baking, predicting and importing."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from peers import sklearn_pipeline
from timing import in_turns, require_agreement, table
from tuning import usual
from workloads import workload

from recipes_py import *


def baking_and_predicting():
    frame, count = workload("tall")[0], 20
    steps = usual(recipe("y ~ .", data=frame)).step_pca(all_predictors(), num_comp=count)
    fit, x = workflow(steps, linear_reg()).fit(frame), frame.drop(columns="y")
    pipeline = sklearn_pipeline(frame, count).fit(x, frame["y"])
    prepped, transformer = fit.extract_recipe(), pipeline[:-1]
    require_agreement(fit.predict(x)[".pred"] + 100, pipeline.predict(x) + 100, "The pipeline")
    # Signs aside; scikit-learn's standard deviation divides by n.
    lengths = [np.linalg.norm(each, axis=0) for each in (prepped.bake(x), transformer.transform(x))]
    require_agreement(lengths[0], lengths[1] * np.sqrt(1 - 1 / len(x)), "The transformer")

    def rows():
        pairs = {
            "bake": (prepped.bake, transformer.transform),
            "predict": (fit.predict, pipeline.predict),
        }
        for verb, pair in pairs.items():
            for new in (x[:1], x):
                ours, theirs = in_turns(*(partial(each, new) for each in pair), budget=4)
                yield f"`{verb}`", f"{len(new):,}", 1000 * ours, 1000 * theirs, ours / theirs

    header = "Verb", "Rows", "Milliseconds", "scikit-learn", "Ratio"
    table("New data, on tall with 20 components", header, rows())


def importing():
    statements = "import pandas", "import recipes_py", "from recipes_py import *"
    with tempfile.TemporaryDirectory() as cache:
        # Compiled once beforehand, as an installed package is.
        env = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        runs = [
            partial(subprocess.run, [sys.executable, "-c", s], env=env, check=True)
            for s in statements
        ]
        runs[-1]()
        times = in_turns(*runs, budget=15)
    rows = [(f"`{s}`", time, time / times[0]) for s, time in zip(statements, times, strict=True)]
    table("A new interpreter", ("Statement", "Seconds", "Ratio"), rows)
