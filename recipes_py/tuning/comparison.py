"""Several runs on the same folds, ranked together."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from recipes_py.columns.frames import Name
from recipes_py.errors import ArgumentError, listed, warn
from recipes_py.metrics.base import Metric
from recipes_py.resampling.splits import fold_of, same_splits
from recipes_py.tuning.metric_traits import blindness, deciding_position
from recipes_py.tuning.overlap import overlap
from recipes_py.tuning.scores import Run, mean_and_error
from recipes_py.tuning.selection import Standings, outcome_position, require_same_rows


def ranking_metric(runs: Mapping[str, Run], metric: str | Metric | None) -> str | Metric:
    """Return the metric given, or else the first that every run's parameters can change."""
    if metric is not None:
        return metric
    metrics = next(iter(runs.values())).metrics
    return metrics.metrics[deciding_position(metrics, [run.candidates for run in runs.values()])]


def ranking(
    runs: Mapping[str, Run],
    rank_metric: str | Metric | None,
    select_best: bool,
    outcome: Name | None,
) -> pd.DataFrame:
    """Return a row for each candidate and metric, with its `rank` and its difference from the
    first.
    """
    _require_comparable(runs)
    first, rank_metric = next(iter(runs.values())), ranking_metric(runs, rank_metric)
    metrics = first.metrics.metrics
    entries: list[tuple[str, int]] = []
    keys = []
    for id, run in runs.items():
        standings = Standings.of(run, rank_metric, outcome)
        if not standings.n.any():
            continue
        if reason := blindness(standings.metric, run.candidates):
            warn(f"{id}: {reason}")
        members = standings.ranked()[: 1 if select_best else None].tolist()
        entries += [(id, member) for member in members]
        keys += [(-standings.n[m], -standings.rows[m], standings.loss[m]) for m in members]
    if not entries:
        raise ArgumentError("No candidate has a value of that metric; collect_notes() says why.")
    pairs, top = zip(entries, keys, strict=True), min(keys)[:2]
    fullest = [runs[id].scores.which_rows[at] for (id, at), key in pairs if key[:2] == top]
    require_same_rows(np.array(fullest))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    # A candidate with fewer folds has failed on some, or has lost a race, and that is no news.
    lowest = min([at for at in order if keys[at][0] == top[0]], key=lambda at: keys[at][2])
    if keys[lowest][:2] != top:
        warn(
            f"{entries[lowest][0]!r} has the best mean, but is not ranked first, because it was "
            f"scored on {-keys[lowest][1]:,} rows and {entries[order[0]][0]!r} on {-top[1]:,}. "
            "collect_notes() says why. Fill the missing values, so that all score the same rows."
        )
    entries = [entries[at] for at in order]

    def stacked(figure: str) -> np.ndarray:
        tables = {
            id: getattr(run.scores, figure)[..., outcome_position(run, outcome), :]
            for id, run in runs.items()
        }
        return np.array([tables[id][..., at, :] for id, at in entries])

    replicates, mean = stacked("replicates"), stacked("mean")
    with np.errstate(invalid="ignore"):
        diff, n, error = mean_and_error((replicates - replicates[0]).swapaxes(0, 1))
        if first.scores.pooled:
            diff, n = mean - mean[0], stacked("n")
        widening = np.sqrt(1 + n * overlap([fold_of(split) for split in first.resamples]))
        diff_error = np.where(error == 0, 0, error * widening)
    ids, configs = zip(*((id, runs[id].candidates.configs[at]) for id, at in entries), strict=True)
    return pd.DataFrame(
        {
            "wflow_id": np.repeat(ids, len(metrics)),
            ".config": np.repeat(configs, len(metrics)),
            ".metric": [metric.name for metric in metrics] * len(entries),
            "mean": mean.ravel(),
            "std_err": stacked("std_err").ravel(),
            "n": stacked("n").ravel(),
            "rank": np.arange(1, len(entries) + 1).repeat(len(metrics)),
            "diff": diff.ravel(),
            "diff_std_err": diff_error.ravel(),
        }
    )


def _require_comparable(runs: Mapping[str, Run]) -> None:
    (first_id, first), *others = runs.items()
    for id, run in others:
        pair = listed([first_id, id])
        if not same_splits(run.resamples, first.resamples):
            raise ArgumentError(f"{pair} were scored on different resamples. Give them the same.")
        if [each.name for each in run.metrics] != [each.name for each in first.metrics]:
            raise ArgumentError(f"{pair} have different metrics. Give them the same.")
        truths = [(a.truth, b.truth) for a, b in zip(first.folds, run.folds, strict=True)]
        if not all(ours.matches(theirs) for ours, theirs in truths if ours and theirs):
            raise ArgumentError(
                f"{pair} were judged against different outcomes, or one outcome on two scales, so "
                "their metrics cannot be compared. Transform the outcome with a step that can be "
                "undone, such as step_log(), or in the data."
            )
