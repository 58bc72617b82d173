"""Ids and text, beside a scikit-learn user who keeps them sparse."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import OneHotEncoder, scale
from timing import in_turns, require_agreement, table

from recipes_py import *


def _purchases(rows, levels):
    random = np.random.default_rng(2)
    ids, x = random.zipf(1.15, rows) % levels, random.normal(size=(rows, 4))
    y = x.sum(axis=1) + 2 * random.normal(size=levels)[ids] + random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(user=[f"u{each}" for each in ids], y=y)


def _scaled(data):
    both = sparse.hstack([data.filter(like="x"), OneHotEncoder().fit_transform(data[["user"]])])
    return scale(both.tocsr(), with_mean=False)


def _on_ids(data, model):
    flow = workflow(recipe("y ~ .", data).step_dummy("user", one_hot=True), model)
    type = "prob" if model.mode == "classification" else "numeric"
    return lambda: flow.fit(data).predict(data, type).iloc[:, -1].std()


def _ridge(rows, levels):
    data = _purchases(rows, levels)

    def theirs():
        x, y = _scaled(data), data["y"]
        return Ridge(0.05 * rows / y.std()).fit(x, y).predict(x).std()

    return _on_ids(data, linear_reg(engine="glmnet", penalty=0.05, mixture=0)), theirs


def _lasso(rows, levels):
    data = _purchases(rows, levels).assign(y=lambda d: d["y"] > 0)
    options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 100}

    def theirs():
        fit = LogisticRegression(C=1 / (0.002 * rows), **options).fit(x := _scaled(data), data["y"])
        return fit.predict_proba(x)[:, 1].std()

    return _on_ids(data, logistic_reg(engine="glmnet", penalty=0.002)), theirs


def _text(rows):
    random = np.random.default_rng(2)
    topics, words = random.integers(8, size=(rows, 1)), random.zipf(1.25, (rows, 60)) % 15_000
    words = np.where(random.random(words.shape) < 0.3, words + 1000 * topics, words)
    text = np.array([" ".join(f"w{word}" for word in row) for row in words], dtype=object)
    data = pd.DataFrame({"text": text, "y": (y := topics[:, 0] + random.normal(size=rows))})
    steps = recipe("y ~ .", data).step_tokenize("text").step_tokenfilter("text", max_tokens=4000)
    steps = steps.step_tfidf("text").step_pca(all_predictors(), num_comp=tune())
    folds, flow = vfold_cv(data, seed=1), workflow(steps, linear_reg())

    def ours():
        results = flow.tune_grid(folds, grid={"num_comp": range(1, 21)}, metrics=rmse)
        return results.collect_metrics()["mean"].min()

    def one_fold(old, new):
        counts, pca = TfidfVectorizer(max_features=4000, norm="l1"), PCA(20, svd_solver="arpack")
        scores = pca.fit_transform(counts.fit_transform(text[old]))
        parts = pca.transform(counts.transform(text[new])) * (y[old] @ scores / (scores**2).sum(0))
        return np.sqrt(((parts.cumsum(axis=1).T + y[old].mean() - y[new]) ** 2).mean(axis=1))

    return ours, lambda: np.mean([one_fold(s.in_id, s.out_id) for s in folds], axis=0).min()


def against_scikit_learn():
    jobs = {
        "Ridge, 300 ids in 3,000 rows": (_ridge, 3000, 300),
        "Ridge, 100,000 ids in 300,000 rows": (_ridge, 300_000, 100_000),
        "Logistic lasso, 5,000 ids in 20,000 rows": (_lasso, 20_000, 5000),
        "PCR on 10,000 texts, 20 sizes on 10 folds": (_text, 10_000),
    }

    def ratio(make, *sizes):
        ours, theirs = make(*sizes)
        # The two formulas for tf-idf differ a little.
        require_agreement(ours(), theirs(), make.__name__, rtol=0.05 if make is _text else 2e-3)
        return np.divide(*in_turns(ours, theirs, budget=2, least=2))

    rows = ((name, ratio(*job)) for name, job in jobs.items())
    table("Sparse columns", ("Job", "Our time, over scikit-learn's"), rows)
