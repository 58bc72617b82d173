"""The spectral steps against SciPy and chemotools.

Everything is fitted beforehand, and given the same frame.
"""

import time

import numpy as np
import pandas as pd
from chemotools.baseline import AsLs, PolynomialCorrection
from chemotools.derivative import SavitzkyGolay
from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate
from scipy import signal, stats
from threadpoolctl import threadpool_limits
from timing import table

from recipes_py import everything, recipe

# By step: its arguments, chemotools' transformer, and SciPy's function if it has one.
STEPS = {
    "step_snv": ({}, StandardNormalVariate(), lambda x: stats.zscore(x, axis=1, ddof=1)),
    "step_msc": ({}, MultiplicativeScatterCorrection(), None),
    "step_savgol": (
        {"window_size": 11, "degree": 2, "deriv": 1},
        SavitzkyGolay(window_length=11, polyorder=2, deriv=1, mode="interp"),
        lambda x: signal.savgol_filter(x, 11, 2, 1),
    ),
    "step_detrend": ({}, PolynomialCorrection(order=1), signal.detrend),
    "step_baseline": ({}, AsLs(max_iter_after_warmstart=100), None),
}


def spectra(rows, width):
    """Eight peaks of random heights on a sloping baseline, with noise."""
    random, at = np.random.default_rng(0), np.linspace(0, 1, width)
    peaks = np.exp(-(((at - random.random((8, 1))) / 0.02) ** 2))
    x = random.uniform(0.5, 1.5, (rows, 8)) @ peaks + random.random((rows, 1)) * at
    return pd.DataFrame(x + random.normal(0, 0.01, x.shape)).add_prefix("x")


def least_seconds(work, data):
    times = []
    while len(times) < 2 or (len(times) < 15 and sum(times) < 0.5):
        start = time.process_time()
        work(data)
        times.append(time.process_time() - start)
    return min(times)


def compared(name, data):
    arguments, transformer, function = STEPS[name]
    bake = getattr(recipe("~ .", data=data), name)(everything(), **arguments).prep().bake
    transform = transformer.fit(data).transform
    # chemotools' SNV divides by the population's standard deviation.
    factor = np.sqrt(1 - 1 / data.shape[1]) if name == "step_snv" else 1
    np.testing.assert_allclose(bake(data[:50]), factor * transform(data[:50]), atol=1e-7)
    ours = least_seconds(bake, data)
    scipy = ours / least_seconds(function, data.to_numpy()) if function else ""
    size = "{:,} x {:,}".format(*data.shape)
    return name, size, 1000 * ours, ours / least_seconds(transform, data), scipy


def against_chemotools():
    frames = [spectra(200, 100), spectra(2000, 1000)]
    header = ["Step", "Spectra", "ms", "Ratio to chemotools", "Ratio to SciPy, on an array"]
    with threadpool_limits(1):
        table("Baking spectra", header, (compared(name, data) for data in frames for name in STEPS))
