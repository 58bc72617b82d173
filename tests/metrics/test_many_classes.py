"""Class metrics need memory for each class, and not for each pair of classes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from support import quiet

from recipes_py import *


def predictions(classes, rows):
    random = np.random.default_rng(0)
    truth = np.arange(rows) % classes
    guess = np.where(random.random(rows) < 0.6, truth, random.integers(classes, size=rows))
    columns = {"truth": truth, "guess": guess}
    frame = pd.DataFrame({n: pd.Categorical(v, range(classes)) for n, v in columns.items()})
    return frame.assign(w=random.random(rows)), truth, guess


@pytest.mark.parametrize("rows", [200, 2000], ids=["fewer rows than cells", "more"])
def test_against_scikit_learn(rows):
    frame, *pair = predictions(30, rows)
    for metric, options, other, theirs in [
        (accuracy, {}, sk.accuracy_score, {}),
        (mcc, {}, sk.matthews_corrcoef, {}),
        (kap, {}, sk.cohen_kappa_score, {}),
        (kap, {"weighting": "linear"}, sk.cohen_kappa_score, {"weights": "linear"}),
        (kap, {"weighting": "quadratic"}, sk.cohen_kappa_score, {"weights": "quadratic"}),
        (f_meas, {"estimator": "macro_weighted"}, sk.f1_score, {"average": "weighted"}),
    ]:
        ours = metric(frame, "truth", "guess", case_weights="w", **options)[".estimate"].item()
        assert ours == pytest.approx(other(*pair, sample_weight=frame["w"], **theirs), rel=1e-12)


def test_memory_for_thousands_of_classes():
    frame = predictions(5000, 10_000)[0]
    every = metric_set(accuracy, kap, mcc, sens, spec, precision, f_meas, npv, j_index)
    tracemalloc.start()
    with quiet():
        every(frame, "truth", "guess", case_weights="w")
        kap(frame, "truth", "guess", weighting="quadratic")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 / 2


def test_light_rows_are_not_rounded_away():
    frame = pd.DataFrame({"y": [1, 0, 0], "guess": [1, 0, 1], "w": [0.7, 3e-30, 1e-30]})
    assert spec(frame, "y", "guess", case_weights="w")[".estimate"].item() == pytest.approx(0.75)
