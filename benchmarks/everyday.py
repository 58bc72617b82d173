"""Ordinary steps and resamples, as multiples of the usual recipe's time on the same rows."""

import importlib.util
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from timing import in_turns, require_agreement, table
from tuning import ALL, NOMINAL, by_fold, require_the_plain_loops_answer, setting, tuned, usual

from recipes_py import *

NUMERIC = all_numeric_predictors()


def _runs(frame, folds, most):
    random, rows = np.random.default_rng(2), len(frame)
    gappy = frame.copy()
    for name in frame.drop(columns="y").select_dtypes("number").columns[::4]:
        gappy[name] = frame[name].astype(float).mask(random.random(rows) < 0.05)
    five_columns = list(frame.select_dtypes("number").columns[:5])
    pair = f"~ {five_columns[0]}:{five_columns[1]}"
    noisy = frame["y"] + random.normal(scale=frame["y"].std() / 2, size=rows)
    classes = frame.assign(y=np.where(noisy > noisy.median(), "high", "low"))

    def run(before=lambda r: r, after=lambda r: r, data=frame, resamples=None):
        def steps(start):
            return after(before(start).step_dummy(NOMINAL)).step_normalize(ALL)

        return partial(tuned, data, resamples or vfold_cv(data, seed=1), most, steps)

    def five(start):
        filled = start.step_impute_median(NUMERIC).step_novel(NOMINAL).step_unknown(NOMINAL)
        return filled.step_other(NOMINAL, threshold=0.01)

    windows = rolling_origin(frame, initial=rows // 2, assess=rows // 20, skip=rows // 20 - 1)
    return {
        "`step_impute_mean`": run(lambda r: r.step_impute_mean(NUMERIC), data=gappy),
        "`step_impute_median`": run(lambda r: r.step_impute_median(NUMERIC), data=gappy),
        "`step_other`": run(lambda r: r.step_other(NOMINAL, threshold=0.01)),
        "`step_range`": run(lambda r: r.step_range(NUMERIC)),
        "`step_nzv`": run(after=lambda r: r.step_nzv(ALL)),
        "`step_corr`": run(after=lambda r: r.step_zv(ALL).step_corr(ALL)),
        "impute, novel, unknown, other and nzv": run(five, lambda r: r.step_nzv(ALL), gappy),
        "10 bootstraps": run(resamples=bootstraps(frame, times=10, seed=1)),
        "`mc_cv`, 10 times": run(resamples=mc_cv(frame, times=10, seed=1)),
        "`rolling_origin`, 10 windows": run(resamples=windows),
        "`step_YeoJohnson`": run(lambda r: r.step_YeoJohnson(NUMERIC)),
        "`step_corr`, then imputing": run(
            lambda r: r.step_corr(NUMERIC).step_impute_mean(NUMERIC), data=gappy
        ),
        "`step_YeoJohnson`, then imputing": run(
            lambda r: r.step_YeoJohnson(NUMERIC).step_impute_median(NUMERIC), data=gappy
        ),
        "imputing, then `step_log` of five columns": run(
            lambda r: r.step_impute_median(NUMERIC).step_log(five_columns, signed=True), data=gappy
        ),
        "imputing, then `step_interact` on a column with missing values": run(
            lambda r: r.step_impute_median(NUMERIC).step_interact(pair), data=gappy
        ),
        "Logistic PCR, 20 components": partial(
            tuned, classes, vfold_cv(classes, seed=1), 20, model=logistic_reg(), metrics=roc_auc
        ),
    }


def steps_and_resamples():
    figures = {}
    for name in ("ames", "tall"):
        frame, folds, most, _ = setting(name)
        for label, run in _runs(frame, folds, most).items():
            require_the_plain_loops_answer(run(), run)
            ours, plain = in_turns(run, partial(tuned, frame, folds, most, usual), budget=2)
            figures.setdefault(label, []).append(ours / plain)
            if name == "tall":
                tracemalloc.start()
                run()
                figures[label].append(tracemalloc.get_traced_memory()[1] / _bytes(frame))
                tracemalloc.stop()
    header = "Run", "ames", "tall", "Peak added memory on tall, over the frame's"
    rows = [(label, *values) for label, values in figures.items()]
    table("Everyday runs, as multiples of the usual recipe's time", header, rows)


def _bytes(frame):
    return frame.memory_usage(deep=True).sum()


def spectra_setting():
    """The meats, three times over, drawn out to 2,000 channels; their folds; a loop of ikpls."""
    from ikpls.numpy import PLS

    meats = pd.concat([load_dataset("meats")] * 3)
    channels, y = np.linspace(0, 99, 2000), meats["fat"].to_numpy()
    x = np.array([np.interp(channels, range(100), row) for row in meats.filter(like="x_").values])
    x += np.random.default_rng(2).normal(scale=1e-4, size=x.shape)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    folds = vfold_cv(frame, seed=1)

    def peer():
        fits = [(PLS(algorithm=1), split) for split in folds]
        for model, split in fits:
            model.fit(x[split.in_id], y[split.in_id], 20)
        return [abs(m.predict(x[s.out_id])[..., 0] - y[s.out_id]).mean(axis=1) for m, s in fits]

    return frame, folds, peer


def unscaled_spectra():
    if not importlib.util.find_spec("ikpls"):
        return
    frame, folds, peer = spectra_setting()
    runs = {
        last: partial(tuned, frame, folds, 20, lambda r: r, last)
        for last in ("step_pls", "step_pca")
    }
    require_agreement(by_fold(runs["step_pls"]()), peer(), "ikpls", 1e-6)
    times = {f"`{last}`": in_turns(run, peer, budget=4) for last, run in runs.items()}
    rows = [(label, ours, theirs, ours / theirs) for label, (ours, theirs) in times.items()]
    table("645 unscaled spectra", ("Step", "Seconds", "A loop of ikpls", "Ratio"), rows)


def many_groups():
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(20_000, 4)), columns=list("abcy"))
    flow = workflow("y ~ a + b + c", linear_reg())
    sets = [group_vfold_cv(frame.assign(g=frame.index % n), "g", seed=1) for n in (200, 2000)]
    few, many = in_turns(*(partial(flow.fit_resamples, each) for each in sets))
    table(
        "Leaving out each group", ("200 groups", "2,000 groups", "Ratio"), [(few, many, many / few)]
    )
