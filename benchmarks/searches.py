"""What racing, sequential search and workers save on a boosted model."""

import time
from functools import partial

import numpy as np
from timing import in_turns, require_agreement, table

from recipes_py import *

SEEDS = range(1, 4)


def boosted():
    ames = load_dataset("ames").select_dtypes("number").iloc[::3]
    ames["Sale_Price"] = np.log10(ames["Sale_Price"])
    model = boost_tree(
        "regression",
        "sklearn",
        trees=60,
        mtry=8,
        tree_depth=tune(),
        learn_rate=tune(),
        min_n=tune(),
    )
    ranges = parameters(tree_depth((1, 7)), learn_rate((-2, -0.3)), min_n((2, 40)))
    return workflow(recipe("Sale_Price ~ .", data=ames), model.set_args(seed=1)), ames, ranges


def adaptive_searches():
    wf, ames, ranges = boosted()
    grid, found = grid_regular(ranges, levels=4), {}
    for seed in SEEDS:
        shared = {"resamples": vfold_cv(ames, seed=seed), "metrics": rmse, "n_jobs": -1}
        searches = {
            "`tune_grid`": partial(wf.tune_grid, grid=grid),
            "`tune_race_anova`": partial(wf.tune_race_anova, grid=grid),
            "`tune_bayes`": partial(wf.tune_bayes, param_info=ranges, iter=15, seed=seed),
        }
        for name, search in searches.items():
            start = time.perf_counter()
            scores = search(**shared).collect_metrics()
            best = scores.query("n == 10")["mean"].min()
            found.setdefault(name, []).append(
                (scores["n"].sum(), time.perf_counter() - start, best)
            )
    full = np.array(found["`tune_grid`"])

    def row(name):
        fits, times, errors = (np.array(found[name]) / full).T
        worse = ", ".join(f"{each - 1:+.1%}" for each in errors)
        return (
            name,
            f"{np.mean(found[name], axis=0)[0]:.0f}",
            f"{1 - fits.mean():.0%}",
            float(times.mean()),
            worse,
        )

    header = (
        "Search",
        "Fits",
        "Fits saved",
        "Time, over the grid's",
        "Best RMSE against the grid's, by seed",
    )
    table("Searches of 64 boosted models on 10 folds", header, map(row, found))


def workers():
    wf, ames, ranges = boosted()
    run = partial(wf.tune_grid, vfold_cv(ames, seed=1), grid=8, param_info=ranges, metrics=rmse)
    one, every = partial(run, n_jobs=1), partial(run, n_jobs=-1)
    require_agreement(*(each().collect_metrics()["mean"] for each in (one, every)), "Workers", 0)
    alone, together = in_turns(one, every)
    header = "`n_jobs=1`", "`n_jobs=-1`", "Speed-up"
    table("Seconds for 8 boosted models on 10 folds", header, [(alone, together, alone / together)])
