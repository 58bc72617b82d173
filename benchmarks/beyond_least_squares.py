"""Other grids and verbs, beside the quickest way that we know with NumPy and scikit-learn."""

import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits
from timing import in_turns, require_agreement, table

from recipes_py import *


def _simulated(rows, columns=15):
    random = np.random.default_rng(5)
    x = random.normal(size=(rows, columns))
    x = x + np.outer(random.normal(size=rows), random.normal(size=columns)) + 20
    y = x[:, :4].sum(axis=1) + np.sin(x[:, 0]) + random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y), x, y


def _grid(data, steps, model, grid, metric, one_fold):
    """Each side's score for the last candidate, which is all that some peers fit."""
    folds, flow = vfold_cv(data, v=5, seed=1), workflow(steps(recipe("y ~ .", data)), model)

    def ours():
        means = flow.tune_grid(folds, grid=grid, metrics=metric).collect_metrics()
        return means.set_index(list(grid))["mean"].loc[(*[each[-1] for each in grid.values()],)]

    return ours, lambda: np.mean([one_fold(s.in_id, s.out_id) for s in folds])


def _error(predicted, y):
    return np.sqrt(np.mean((predicted - y) ** 2))


def _depths(rows):
    data, x, y = _simulated(rows)

    def deepest(old, new):
        tree = DecisionTreeRegressor(max_depth=10, min_samples_split=20, min_samples_leaf=7)
        return _error(tree.fit(x[old], y[old]).predict(x[new]), y[new])

    model = decision_tree("regression", cost_complexity=tune(), tree_depth=tune())
    grid = {"tree_depth": range(1, 11), "cost_complexity": [0.01, 0.001, 0]}
    return _grid(data, lambda start: start, model, grid, rmse, deepest)


def _discriminants(rows, model, peer):
    data, x, y = _simulated(rows, 30)
    data["y"] = pd.Categorical(y := pd.qcut(y, 3, labels=False))

    def widest(old, new):
        fit = make_pipeline(StandardScaler(), PCA(20), peer()).fit(x[old], y[old])
        return fit.score(x[new], y[new])

    def steps(start):
        return start.step_normalize(all_predictors()).step_pca(all_predictors(), num_comp=tune())

    return _grid(data, steps, model(), {"num_comp": range(1, 21)}, accuracy, widest)


def _degrees(rows):
    data, x, y = _simulated(rows)

    def highest(old, new):
        z = np.hstack([x, *[(x[:, :2] - 20) ** power for power in range(2, 6)]])
        return _error(LinearRegression().fit(z[old], y[old]).predict(z[new]), y[new])

    def steps(start):
        return start.step_poly("x0", "x1", degree=tune())

    return _grid(data, steps, linear_reg(), {"degree": range(1, 6)}, rmse, highest)


def _costs(rows):
    (data, x, y), costs = _simulated(rows), [0.25, 0.5, 1, 2, 4]
    data["y"] = y = y > np.median(y)

    def uncalibrated(old, new):
        z = StandardScaler().fit(x[old]).transform(x)
        kernel, later = rbf_kernel(z[old], gamma=0.03), rbf_kernel(z[new], z[old], gamma=0.03)
        fits = [SVC(C=cost, kernel="precomputed").fit(kernel, y[old]) for cost in costs]
        return [roc_auc_score(y[new], fit.decision_function(later)) for fit in fits][-1]

    model = svm_rbf("classification", cost=tune(), rbf_sigma=0.03)
    return _grid(data, lambda start: start, model, {"cost": costs}, roc_auc, uncalibrated)


def _leave_one_out(rows):
    (data, x, y), penalties = _simulated(rows), np.logspace(-3, 0, 20)
    flow = workflow(recipe("y ~ .", data), linear_reg(engine="glmnet", mixture=0, penalty=tune()))

    def ours():
        results = flow.tune_grid(loo_cv(data), grid={"penalty": penalties}, metrics=rmse)
        return results.collect_metrics()["mean"].min()

    return ours, lambda: (-RidgeCV(penalties * rows / y.std()).fit(scale(x), y).best_score_) ** 0.5


def _bootstrap(rows):
    data, x, y = _simulated(rows)
    flow, x = workflow(recipe("y ~ .", data), linear_reg()), np.column_stack([x, np.ones(rows)])
    samples = [split.in_id for split in bootstraps(data, 200, seed=1)]
    return (
        lambda: flow.reg_intervals(data, times=200, seed=1)[".estimate"].iloc[1],
        lambda: np.mean([np.linalg.lstsq(x[at], y[at], rcond=None)[0][0] for at in samples]),
    )


def _prcomp(rows):
    data = _simulated(rows, 80)[0]
    return lambda: prcomp(data).x.iloc[:, 0].std(), lambda: PCA().fit_transform(data)[:, 0].std()


def _record(rows):
    data = _simulated(rows)[0]
    steps = recipe("y ~ .", data).step_impute_median(all_predictors())
    steps = steps.step_normalize(all_predictors()).step_pca(all_predictors(), num_comp=4)
    fit, x = workflow(steps, linear_reg()).fit(data), data.drop(columns="y")
    peer = make_pipeline(SimpleImputer(), StandardScaler(), PCA(4), LinearRegression())
    peer, record = peer.fit(x, data["y"]), x.iloc[0].to_dict()
    return lambda: fit.predict(record).iloc[0, 0], lambda: peer.predict(pd.DataFrame([record]))[0]


def _groups(rows):
    data = _simulated(rows, 4)[0].assign(shop=np.arange(rows) % 10_000)
    return (
        lambda: mae(data, "y", "x0", by="shop")[".estimate"].mean(),
        lambda: (data["y"] - data["x0"]).abs().groupby(data["shop"]).mean().mean(),
    )


def _mutate_at(rows):
    data = _simulated(rows, 300)[0].drop(columns="y")
    steps = recipe("~ .", data).step_mutate_at(everything(), fn=lambda column: column**2)
    return (
        lambda: steps.prep().bake().iloc[0, 0],
        lambda: data.apply(lambda column: column**2).iloc[0, 0],
    )


def _imputing(rows):
    data = _simulated(rows)[0]
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.05)
    steps = recipe("~ .", data).step_impute_knn(everything())
    return (
        lambda: steps.prep().bake().mean(axis=None),
        lambda: KNNImputer().fit_transform(data).mean(),
    )


def _saving(rows):
    data, folder = _simulated(rows)[0], tempfile.TemporaryDirectory()
    fit = workflow(recipe("y ~ .", data), rand_forest("regression", trees=100)).fit(data, seed=1)

    def ours():
        fit.save(path := Path(folder.name) / "ours")
        return len(load(path).extract_fit_engine())

    def theirs():
        joblib.dump(fit.extract_fit_engine(), path := Path(folder.name) / "theirs")
        return len(joblib.load(path))

    return ours, theirs


JOBS = [
    ("10 depths by 3 complexities", "the deepest tree alone", _depths, (2000, 20_000)),
    (
        "`discrim_linear`, 20 numbers of components",
        "a pipeline for the largest alone",
        lambda rows: _discriminants(rows, discrim_linear, LinearDiscriminantAnalysis),
        (2000, 50_000),
    ),
    (
        "`discrim_quad`, likewise",
        "the same",
        lambda rows: _discriminants(rows, discrim_quad, QuadraticDiscriminantAnalysis),
        (2000, 50_000),
    ),
    ("5 degrees of `step_poly`", "the highest degree alone", _degrees, (2000, 50_000)),
    ("5 costs of `svm_rbf`", "one kernel, and no probabilities", _costs, (500, 3000)),
    ("Ridge, leaving out each row", "`RidgeCV`'s closed form", _leave_one_out, (300, 3000)),
    ("`reg_intervals`, 200 samples", "a loop of `lstsq`", _bootstrap, (500, 20_000)),
    ("`prcomp` of 81 columns", "`PCA`", _prcomp, (1000, 100_000)),
    ("`predict` for one record", "a pipeline", _record, (1000,)),
    ("`mae` by 10,000 groups", "`groupby`", _groups, (50_000, 1_000_000)),
    ("`step_mutate_at` on 300 columns", "`apply`", _mutate_at, (1000, 50_000)),
    ("`step_impute_knn`", "`KNNImputer`", _imputing, (500, 5000)),
    ("Saving and loading a forest", "joblib, which checks nothing", _saving, (5000,)),
]


def other_jobs():
    def ratio(make, rows):
        ours, theirs = make(rows)
        # Tied splits, and the distances of the two imputers, differ a little.
        require_agreement(ours(), theirs(), make.__name__, rtol=0.01)
        return f"{np.divide(*in_turns(ours, theirs, budget=1, least=3)):.3g} ({rows:,})"

    with threadpool_limits(1):
        rows = ((job, peer, ", ".join(ratio(f, n) for n in sizes)) for job, peer, f, sizes in JOBS)
        table("Other grids and verbs", ("Job", "Peer", "Our time, over the peer's (rows)"), rows)
