"""The same cross-validated errors by other means. Each gives folds by numbers of components."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

RSCRIPT = shutil.which("Rscript")


def encoded(frame):
    predictors = pd.get_dummies(frame.drop(columns="y"), drop_first=True)
    return predictors.to_numpy(dtype=float), frame["y"].to_numpy(dtype=float)


def bare_numpy(frame, held, most):
    """The arithmetic alone: no names, no checks, and no guard for ill-conditioned data."""
    x, y = encoded(frame)
    x, y = x - x.mean(axis=0), y - y.mean()
    terms = _by_cross_products if len(x) > x.shape[1] else _by_gram_matrix
    return np.array(
        [
            np.abs(added.cumsum(axis=1) - left[:, None]).mean(axis=0)
            for added, left in terms(x, y, held, most)
        ]
    )


def _leading(matrix, most):
    values, vectors = np.linalg.eigh(matrix)
    return values[: -most - 1 : -1], vectors[:, : -most - 1 : -1]


def _by_cross_products(x, y, held, most):
    """What each component adds to each held-out prediction, and what there is to predict."""
    pieces = [x[rows] for rows in held]
    squares = [piece.T @ piece for piece in pieces]
    with_y = [y[rows] @ piece for rows, piece in zip(held, pieces, strict=True)]
    all_squares, all_with_y = sum(squares), sum(with_y)
    for rows, piece, own_squares, own_with_y in zip(held, pieces, squares, with_y, strict=True):
        # The columns sum to zero, so the other rows' sums are minus these rows'.
        count = len(x) - len(rows)
        mean, level = -piece.sum(axis=0) / count, -y[rows].sum() / count
        scatter = all_squares - own_squares - count * np.outer(mean, mean)
        lengths = np.sqrt(np.where(scatter.diagonal() > 1e-9, scatter.diagonal(), 1))
        values, vectors = _leading(scatter / lengths / lengths[:, None], most)
        weights = vectors / lengths[:, None]
        weights *= (all_with_y - own_with_y - count * level * mean) @ weights / values
        yield piece @ weights - mean @ weights, y[rows] - level


def _by_gram_matrix(x, y, held, most):
    for rows in held:
        rest = np.delete(np.arange(len(x)), rows)
        z, level = x[rest], y[rest].mean()
        z -= (mean := z.mean(axis=0))
        z /= (lengths := np.sqrt(np.einsum("ij,ij->j", z, z)))
        values, vectors = _leading(z @ z.T, most)
        shares = vectors * ((y[rest] - level) @ vectors / values)
        yield (x[rows] - mean) / lengths @ z.T @ shares, y[rows] - level


def sklearn_pipeline(frame, count=None, solver="auto"):
    texts = frame.select_dtypes(exclude="number")
    levels = [sorted(column.unique()) for _, column in texts.items()]
    dummies = make_column_transformer(
        (OneHotEncoder(categories=levels, drop="first", sparse_output=False), list(texts)),
        ("passthrough", make_column_selector(dtype_include="number")),
    )
    return make_pipeline(
        dummies, StandardScaler(), PCA(count, svd_solver=solver), LinearRegression()
    )


def grid_search(frame, splits, counts):
    # On wide data scikit-learn's default solver is randomised, and gives other answers.
    solver = "full" if frame.shape[1] > len(frame) else "covariance_eigh"
    search = GridSearchCV(
        sklearn_pipeline(frame, solver=solver),
        {"pca__n_components": counts},
        cv=[(split.in_id, split.out_id) for split in splits],
        scoring="neg_mean_absolute_error",
        refit=False,
    )
    scores = search.fit(frame.drop(columns="y"), frame["y"]).cv_results_
    return -np.array([scores[f"split{at}_test_score"] for at in range(len(splits))])


def in_r(frame, held, most, counts, folds):
    """Seconds and errors of `pls::pcr`, unscaled, and of `tune_grid` on part of the work."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "frame.csv"), index=False)
        job = {"held": [(rows + 1).tolist() for rows in held], "most": most}
        Path(folder, "job.json").write_text(json.dumps(job | {"counts": counts, "folds": folds}))
        script = Path(__file__).with_name("peers.R")
        subprocess.run([RSCRIPT, script, folder], check=True)
        return json.loads(Path(folder, "results.json").read_text())
