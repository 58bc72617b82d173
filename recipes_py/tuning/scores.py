"""A run's metrics over its folds: their means, and the standard errors of those."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from recipes_py.errors import collecting
from recipes_py.metrics.base import MetricSet
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.scoring import FoldResult, scores_of

JACKKNIFE_GROUPS = 500


@frozen(eq=False)
class Scores:
    by_fold: Floats
    """Folds by candidates by metrics. Pooled folds count as one."""
    mean: Floats
    n: Positions
    std_err: Floats
    replicates: Floats
    """Values whose spread gives `std_err`, and which pair up between runs on the same folds."""

    @classmethod
    def of(cls, resamples: Resamples, folds: Sequence[FoldResult], metrics: MetricSet) -> Scores:
        if resamples.pooled:
            return cls._pooled(folds, metrics)
        values = np.array([fold.scores for fold in folds])
        return cls(values, *mean_and_error(values), values)

    @classmethod
    def _pooled(cls, folds: Sequence[FoldResult], metrics: MetricSet) -> Scores:
        """Each metric of all the folds' predictions together, with a jackknife's standard error.

        For a mean over rows, such as `mae`, that is the usual standard error over the folds.
        """
        count, groups = len(folds[0].scores), min(len(folds), JACKKNIFE_GROUPS)
        mean = np.full((count, len(metrics.metrics)), np.nan)
        n, replicates = np.zeros(mean.shape, dtype=np.intp), np.full((groups, *mean.shape), np.nan)
        classes = max((fold.classes for fold in folds), key=len)
        for rows, members in _scored_alike(folds, count).items():
            truth = np.concatenate([folds[at].predictions[members[0]][0] for at in rows])
            predictions = np.array(
                [[folds[at].predictions[m][1][0] for at in rows] for m in members]
            )
            whole = mean[members] = scores_of(metrics, truth, predictions, classes)
            n[members] = np.where(np.isnan(whole), 0, len(rows))
            group = np.array(rows) % groups
            present = np.unique(group).tolist()
            with collecting():
                for left_out in present if len(present) > 1 else ():
                    rest = group != left_out
                    without = scores_of(metrics, truth[rest], predictions[:, rest], classes)
                    replicates[left_out, members] = whole + (len(present) - 1) * (whole - without)
        return cls(mean[None], mean, n, mean_and_error(replicates)[2], replicates)


def mean_and_error(values: Floats) -> tuple[Floats, Positions, Floats]:
    """The mean along the first axis, the number of values in it, and its standard error."""
    known = ~np.isnan(values)
    n = known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = values.sum(axis=0, where=known) / n
        squares = ((values - mean) ** 2).sum(axis=0, where=known)
        return mean, n, np.where(n > 1, np.sqrt(squares / (n - 1) / n), np.nan)


def _scored_alike(folds: Sequence[FoldResult], count: int) -> dict[tuple[int, ...], list[int]]:
    """The candidates, grouped by the one-row folds in which they can be scored."""
    groups = defaultdict(list)
    for member in range(count):
        pairs = [fold.predictions.get(member) for fold in folds]
        rows = [
            at
            for at, pair in enumerate(pairs)
            if pair and math.isfinite(pair[0][0]) and not math.isnan(pair[1].flat[0])
        ]
        if rows:
            groups[tuple(rows)].append(member)
    return groups
