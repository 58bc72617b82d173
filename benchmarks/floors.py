"""What is left of a run if its folds cost nothing but their arithmetic."""

import importlib.util
from functools import partial

import numpy as np
import peers
from everyday import spectra_setting
from timing import in_turns, require_agreement, table
from tuning import setting, tuned

from recipes_py import manual_rset
from recipes_py.numerics.components.pca import principal_components
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.statistics.moments import Moments, merged
from recipes_py.numerics.threads import side_by_side


def on_each(work, parts, x):
    """With a thread for each core, where a run would use them."""
    return partial(side_by_side, work, parts, 2 if x.size > 10_000 else 1)


def analysis_rows(x, folds):
    return [x[split.in_id] - x[split.in_id].mean(axis=0) for split in folds]


def from_cross_products(x, folds, most):
    """Rows are read once for all folds. A fold has a decomposition, and a product to predict."""
    cross = np.cov(x.T)

    def work(held):
        slopes, errors = np.linalg.eigh(cross)[1][:, -most:].cumsum(axis=1), 0
        for at in range(0, len(held), 4096):
            errors += np.abs(slopes.T @ held[at : at + 4096].T - held[at : at + 4096, 0]).sum(
                axis=1
            )
        return errors

    return on_each(work, [np.asfortranarray(x[split.out_id]) for split in folds], x)


def guarded(x, y, folds, most):
    """With the checks that keep it right on hard data, and still no steps, names or plan."""
    both, width = np.column_stack([x, y]), x.shape[1]
    held = [both[split.out_id] for split in folds]
    blocks, columns = list(map(Moments.of, held)), np.arange(width)

    def work(at):
        summary = merged(blocks[:at] + blocks[at + 1 :]).summary([])
        center, scale = summary.mean, summary.unit
        summary = summary.rescaled(center, scale)
        axes = principal_components(summary.take(columns), most).loadings
        scores = summary.projected(columns, np.zeros(width), axes, np.array([width]))
        slopes = least_squares(scores.take(np.roll(np.arange(most + 1), -1))).slopes(counts)
        rows = (held[at] - center) / scale
        return np.abs(rows[:, :-1] @ axes @ slopes - rows[:, -1:]).mean(axis=0) * scale[-1]

    counts = np.arange(1, most + 1)
    return on_each(work, range(len(held)), x)


def from_gram(x, folds):
    scale, held = x.std(axis=0), x[folds[0].out_id]

    def work(rows):
        gram = 0
        for at in range(0, len(scale), 1024):
            both = np.vstack([rows[:, at : at + 1024], held[:, at : at + 1024]])
            both /= scale[at : at + 1024]
            gram += np.dot(both, both.T)
        return np.linalg.eigh(gram[: len(rows), : len(rows)])

    return on_each(work, analysis_rows(x, folds), x)


def from_products(x, y, folds, most):
    scale = x.std(axis=0)

    def work(rows):
        rows, left = rows / scale, y[: len(rows)]
        for _ in range(most):
            score = rows @ (left @ rows)
            left = left - score * (score @ left) / (score @ score)

    return on_each(work, analysis_rows(x, folds), x)


def row(name, run, folds, bare, peer):
    """Two runs, each after the peer, give the cost of no folds. The arithmetic follows one."""
    few = manual_rset(list(folds)[:2], ["a", "b"])
    works = partial(run, folds), peer, partial(run, few), bare, peer
    ten, theirs, two, alone, _ = in_turns(*works, budget=20)
    fixed = two - 2 * (ten - two) / (len(folds) - 2)
    return name, ten / theirs, fixed / theirs, alone / theirs, (fixed + alone) / theirs


def rows():
    for name in ("course", "ames", "tall", "wide"):
        frame, folds, most, held = setting(name)
        x, y = peers.encoded(frame)
        bare = from_gram(x, folds) if name == "wide" else from_cross_products(x, folds, most)
        peer = partial(peers.bare_numpy, frame, held, most)
        yield row(name, partial(tuned, frame, most=most), folds, bare, peer)
        if name in ("course", "ames"):
            safe = guarded(x, y, folds, most)
            require_agreement(safe(), peer(), "The guarded arithmetic")
            yield row(f"{name}, guarded", partial(tuned, frame, most=most), folds, safe, peer)
    if importlib.util.find_spec("ikpls"):
        frame, folds, peer = spectra_setting()
        run = partial(tuned, frame, most=20, steps=lambda r: r, last="step_pls")
        bare = from_products(*peers.encoded(frame), folds, 20)
        yield row("PLS on spectra", run, folds, bare, peer)


def floors():
    header = "Workload", "The run", "Before and after the folds", "The folds' arithmetic", "Floor"
    table("Over the peer's time", header, rows())
