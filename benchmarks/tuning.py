"""A tuning run, timed from building the recipe to `collect_metrics()`, with the folds given."""

import importlib.util
import tracemalloc
from contextlib import redirect_stdout
from functools import partial

import numpy as np
import pandas as pd
import peers
from sklearn.linear_model import LassoCV
from timing import in_turns, require_agreement, seconds, table
from workloads import workload

from recipes_py import *

WORKLOADS = ("course", "ames", "tall", "wide")
NOMINAL, ALL = all_nominal_predictors(), all_predictors()


def usual(start):
    return start.step_dummy(NOMINAL).step_normalize(ALL)


def tuned(frame, folds, most, steps=usual, last="step_pca", parameter=num_comp, **options):
    formula, weights = f"{options.pop('left', 'y')} ~ .", options.pop("case_weights", None)
    chain = getattr(steps(recipe(formula, frame, case_weights=weights)), last)(
        ALL, **{parameter.__name__: tune()}
    )
    ends = (1, most) if parameter is num_comp else (0.3, 0.9)
    options.setdefault("grid", grid_regular(parameter(range=ends), levels=most))
    results = workflow(chain, options.pop("model", linear_reg())).tune_grid(
        folds, **{"metrics": mae} | options
    )
    results.collect_metrics()
    return results


def by_fold(results):
    scores = results.collect_metrics(summarize=False)[".estimate"].to_numpy()
    return scores.reshape(-1, len(results.resamples)).T


def setting(name):
    frame, most = workload(name)
    folds = vfold_cv(frame, v=10, seed=1)
    return frame, folds, most, [split.out_id for split in folds]


def against_numpy():
    def row(name):
        frame, folds, most, held = setting(name)
        ours, bare = (
            partial(tuned, frame, folds, most),
            partial(peers.bare_numpy, frame, held, most),
        )
        require_agreement(by_fold(ours()), bare(), "Bare NumPy")
        mine, theirs = in_turns(ours, bare, budget=15)
        return name, mine, theirs, mine / theirs

    table("PCR against bare NumPy", ("Workload", "Seconds", "NumPy", "Ratio"), map(row, WORKLOADS))


def against_libraries():
    def row(name):
        frame, folds, most, held = setting(name)
        errors = by_fold(tuned(frame, folds, most))
        (mine,) = in_turns(partial(tuned, frame, folds, most), budget=2)
        # The slow peers do part of the work, and their time is scaled up to the whole.
        counts = list(range(1, most + 1)) if name == "course" else [most // 4, 3 * most // 4]
        some = 10 if name == "course" else 2
        part, scale = errors[:some, np.subtract(counts, 1)], errors.size / some / len(counts)
        search = partial(peers.grid_search, frame, folds.splits[:some], counts)
        require_agreement(part, search(), "GridSearchCV", 1e-6)
        ratios = [seconds(search) * scale / mine, "no R", "no R"]
        if peers.RSCRIPT:
            r = peers.in_r(frame, held, most, counts, some)
            unscaled = tuned(frame, folds, most, lambda start: start.step_dummy(NOMINAL))
            require_agreement(by_fold(unscaled), r["pls"]["errors"], "pls::pcr", 1e-6)
            require_agreement(part, r["tune"]["errors"], "tune_grid", 1e-6)
            ratios[1:] = r["pls"]["seconds"] / mine, r["tune"]["seconds"] * scale / mine
        return name, mine, *ratios

    header = "Workload", "Seconds", "GridSearchCV", "R's pls::pcr", "R's tune_grid"
    table("How many times longer other tools take", header, map(row, WORKLOADS))


def other_recipes():
    def longer(start):
        first, second = (
            name for name in ("Lot_Area", "Gr_Liv_Area", "x0", "x1") if name in start.data
        )
        return (
            start.step_log(first)
            .step_rm(second)
            .step_novel(NOMINAL, new_level="unseen")
            .step_dummy(NOMINAL)
            .step_zv(ALL)
            .step_normalize(ALL)
        )

    def calls(frame, folds, most):
        run = partial(tuned, frame, folds, most)
        gaps = frame.assign(y=frame["y"].mask(np.arange(len(frame)) % 50 == 0))
        weighted = frame.assign(w=np.random.default_rng(1).exponential(size=len(frame)))
        three = frame.assign(u=frame["y"] ** 2, v=frame["y"].abs())
        return {
            "With log, rm, novel and zv": partial(run, longer),
            "Centre, then scale": partial(
                run, lambda r: r.step_dummy(NOMINAL).step_center(ALL).step_scale(ALL)
            ),
            "zv and normalize before dummy": partial(
                run,
                lambda r: (
                    r.step_zv(ALL).step_normalize(all_numeric_predictors()).step_dummy(NOMINAL)
                ),
            ),
            "`threshold=tune()`": partial(run, parameter=threshold),
            "Three metrics": partial(run, metrics=metric_set(mae, rmse, rsq)),
            "Strata": partial(tuned, frame, vfold_cv(frame, strata="y", seed=1), most),
            "Two repeats": partial(tuned, frame, vfold_cv(frame, repeats=2, seed=1), most),
            "2% of outcomes missing": partial(tuned, gaps, vfold_cv(gaps, seed=1), most),
            "Importance weights": partial(
                tuned,
                weighted,
                vfold_cv(weighted, seed=1),
                most,
                case_weights=importance_weights("w"),
            ),
            "Three outcomes": partial(
                tuned, three, vfold_cv(three, seed=1), most, left="y + u + v"
            ),
            "`pcr()`": partial(pcr, "y ~ .", frame, ncomp=most, scale=True, validation="CV"),
            "`plsr()`": partial(plsr, "y ~ .", frame, ncomp=30, scale=True, validation="CV"),
        }

    ratios = {}
    for name in ("ames", "tall"):
        frame, folds, most, _ = setting(name)
        for label, call in calls(frame, folds, most).items():
            if isinstance(results := call(), TuneResults):
                require_the_plain_loops_answer(results, call)
            other, plain = in_turns(call, partial(tuned, frame, folds, most), budget=3)
            ratios.setdefault(label, []).append(other / plain)
    rows = [(label, *values) for label, values in ratios.items()]
    table("Other runs, as multiples of the usual recipe's time", ("Run", "ames", "tall"), rows)


def require_the_plain_loops_answer(results, call):
    """For one candidate on one fold, which is all that the plain loop can afford."""
    first = results.collect_metrics(summarize=False).iloc[[0]]
    frame, _, *rest = call.args
    options = call.keywords | {"grid": first.filter(["num_comp", "threshold"])}
    options["metrics"] = results.metrics.metrics[0]
    plain = tuned(frame, manual_rset([results.resamples[0]], ["a"]), *rest, reuse=False, **options)
    require_agreement(first[".estimate"], by_fold(plain)[0, :1], "The plain loop")


def other_models():
    frame, folds, _, held = setting("tall")
    fold = np.empty(len(frame), dtype=int)
    for at, rows in enumerate(held):
        fold[rows] = at
    x, y = peers.encoded(frame)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    penalties = np.geomspace(1, 1e-3, 50)

    def fast_pls():
        from ikpls.fast_cross_validation.numpy import PLS

        def errors(truth, predictions):
            return np.abs(predictions - truth).mean(axis=(1, 2))

        with redirect_stdout(None):
            found = PLS(algorithm=2).cross_validate(
                *peers.encoded(frame), 30, fold, errors, n_jobs=1, verbose=0
            )
        return [found[at] for at in range(10)]

    def penalised(mixture):
        model = linear_reg(engine="glmnet", penalty=tune(), mixture=mixture)
        steps = recipe("y ~ .", data=frame).step_dummy(NOMINAL)
        grid = pd.DataFrame({"penalty": penalties})
        results = workflow(steps, model).tune_grid(folds, grid=grid, metrics=rmse)
        return results.collect_metrics()["mean"]

    def lasso_cv():
        return np.sqrt(LassoCV(alphas=penalties, cv=folds).fit(x, y).mse_path_).mean(axis=1)[::-1]

    pls = partial(tuned, frame, folds, 30, last="step_pls")
    pairs = {}
    if importlib.util.find_spec("ikpls"):
        require_agreement(by_fold(pls()), fast_pls(), "ikpls", 1e-6)
        pairs["PLS, 30 components", "ikpls, with the encoding"] = pls, fast_pls
    # LassoCV gets columns that were scaled once, not in each fold, and stops at a looser tolerance.
    require_agreement(penalised(1), lasso_cv(), "LassoCV", 1e-3)
    pairs["Lasso, 50 penalties", "LassoCV, from a ready matrix"] = partial(penalised, 1), lasso_cv
    pairs["Ridge, 50 penalties", "our lasso"] = partial(penalised, 0), partial(penalised, 1)
    times = {labels: in_turns(*pair) for labels, pair in pairs.items()}
    rows = [(ours, a, peer, b, a / b) for (ours, peer), (a, b) in times.items()]
    table("Other models on tall", ("Model", "Seconds", "Peer", "Seconds", "Ratio"), rows)


def ten_times_the_rows():
    small, large = setting("tall")[:3], setting("tall10")[:3]
    frame, folds, _ = large
    require_the_plain_loops_answer(tuned(*large), partial(tuned, *large))
    tracemalloc.start()
    tuned(*large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    works = partial(tuned, *small), partial(tuned, *large), partial(vfold_cv, frame, v=len(folds))
    tall, tall10, dealing = in_turns(*works)
    rows = [
        ("Seconds", tall10),
        ("Time, over that on tall", tall10 / tall),
        ("Peak added memory, over the frame's", peak / frame.memory_usage(deep=True).sum()),
        ("`vfold_cv`'s time, over the run's", dealing / tall10),
    ]
    table("2,000,000 rows", ("Measure", "Value"), rows)
