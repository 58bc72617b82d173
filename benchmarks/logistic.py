"""Logistic regression along a path, in CPU seconds on one thread."""

import importlib.util
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import peers
from attrs import evolve
from scipy.special import expit
from threadpoolctl import threadpool_limits
from timing import table
from workloads import simulated, workload

from recipes_py.columns.batch import Batch
from recipes_py.models.logistic.glmnet import LogisticGlmnet

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def cpu_seconds(work):
    """The median time of some work, and its result. Slow work is not repeated."""
    times = []
    while len(times) < 5 and sum(times) < 2:
        start, result = time.process_time(), work()
        times.append(time.process_time() - start)
    return statistics.median(times), result


def classes(name):
    """Standardised predictors, and a blurred outcome cut at its median."""
    x, y = peers.encoded(simulated(200, 5000, 0) if name == "wide" else workload(name)[0])
    blurred = y + np.random.default_rng(1).normal(size=len(y)) * y.std() / 2
    return (x - x.mean(axis=0)) / x.std(axis=0), (blurred > np.median(y)).astype(float)


def batch_of(x, y):
    return evolve(Batch.of_outcome(y, (0, 1)), x=x, predictors=tuple(range(x.shape[1])))


def ours(x, y, penalties):
    engines = [LogisticGlmnet(penalty=penalty) for penalty in penalties.tolist()]
    widths = np.full(len(engines), x.shape[1])
    used, path = cpu_seconds(lambda: LogisticGlmnet.fit_path(batch_of(x, y), engines, widths))
    return used, np.array(path.coefficients)[:, 1]


def in_r(x, y, penalties, thresh):
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"x": x.T, "y": y, "penalties": penalties}.items():
            values.ravel().tofile(Path(folder, name))
        script = Path(__file__).with_suffix(".R")
        subprocess.run([peers.RSCRIPT, script, folder, str(thresh)], check=True, env=ONE_THREAD)
        results = np.fromfile(Path(folder, "results"))
    return float(results[0]), results[1:].reshape(-1, x.shape[1] + 1)


def in_glum(x, y, penalties, tolerance):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial",
        l1_ratio=1,
        alpha_search=True,
        alpha=penalties.tolist(),
        gradient_tol=tolerance,
    )
    used, fit = cpu_seconds(lambda: model.fit(x, y))
    return used, np.column_stack([fit.intercept_path_, fit.coef_path_])


def violation(x, y, penalties, coefficients):
    """How far a path is from the conditions for a minimum, as a share of the penalty."""
    slopes = coefficients[:, 1:]
    pull = (y - expit(coefficients[:, :1] + slopes @ x.T)) @ x / len(y) / penalties[:, None]
    return float(np.where(slopes == 0, np.abs(pull) - 1, np.abs(pull - np.sign(slopes))).max())


def penalised_path(names=("course", "ames", "tall", "wide")):
    solvers = []
    if peers.RSCRIPT:
        solvers += [("R's glmnet, thresh", in_r, each) for each in (1e-7, 1e-14)]
    if importlib.util.find_spec("glum"):
        solvers += [("glum, gradient_tol", in_glum, each) for each in (1e-4, 1e-8)]

    def rows(name):
        x, y = classes(name)
        top = np.abs((y - y.mean()) @ x).max() / len(y)
        penalties = top * np.geomspace(1, 1e-2 if len(x) < x.shape[1] else 1e-3, 100)
        mine, path = ours(x, y, penalties)
        gap = violation(x, y, penalties, path)
        assert gap < 1e-6, "Our path is not at the minimum"
        yield name, "recipes_py", mine, 1.0, gap
        # At their tight tolerances the others take many minutes on the longer tables.
        for label, solver, tolerance in solvers if len(x) < 1000 else solvers[::2]:
            used, path = solver(x, y, penalties, tolerance)
            if len(path) < len(penalties):
                yield (
                    name,
                    f"{label} {tolerance:g}",
                    used,
                    "",
                    f"stopped after {len(path)} penalties",
                )
                continue
            yield (
                name,
                f"{label} {tolerance:g}",
                used,
                used / mine,
                violation(x, y, penalties, path),
            )

    header = "Workload", "Solver", "Seconds", "Ratio", "Error in the gradient, over the penalty"
    with threadpool_limits(1):
        table("The logistic lasso at 100 penalties", header, (r for n in names for r in rows(n)))
