"""Several runs on the same folds, ranked together."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from recipes_py.errors import ArgumentError, listed
from recipes_py.metrics.base import Metric
from recipes_py.tuning.results import TuneResults
from recipes_py.tuning.scores import mean_and_error


def ranking(
    runs: Mapping[str, TuneResults], rank_metric: str | Metric | None, select_best: bool
) -> pd.DataFrame:
    """A row for each candidate and metric, with its `rank` and its difference from the first."""
    _require_comparable(runs)
    metrics = next(iter(runs.values())).metrics.metrics
    entries: list[tuple[str, int]] = []
    keys = []
    for id, run in runs.items():
        standings = run.standings(rank_metric)
        if not standings.n.any():
            continue
        members = standings.ranked()[: 1 if select_best else None].tolist()
        entries += [(id, member) for member in members]
        keys += [(-standings.n[member], standings.loss[member]) for member in members]
    if not entries:
        raise ArgumentError("No candidate has a value of that metric; collect_notes() says why.")
    entries = [entries[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]

    def stacked(figure: str) -> np.ndarray:
        return np.array([getattr(runs[id].scores, figure)[..., at, :] for id, at in entries])

    replicates, mean = stacked("replicates"), stacked("mean")
    with np.errstate(invalid="ignore"):
        diff, _, diff_error = mean_and_error((replicates - replicates[0]).swapaxes(0, 1))
        diff = mean - mean[0] if next(iter(runs.values())).resamples.pooled else diff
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


def _require_comparable(runs: Mapping[str, TuneResults]) -> None:
    (first_id, first), *others = runs.items()
    for id, run in others:
        pair = listed([first_id, id])
        if not run.resamples.has_splits_of(first.resamples):
            raise ArgumentError(f"{pair} were scored on different resamples. Give them the same.")
        if [each.name for each in run.metrics] != [each.name for each in first.metrics]:
            raise ArgumentError(f"{pair} have different metrics. Give them the same.")
        totals = [
            (ours.truth_total, theirs.truth_total)
            for ours, theirs in zip(first.folds, run.folds, strict=True)
            if ours.truth_total is not None and theirs.truth_total is not None
        ]
        if not all(np.isclose(*both, rtol=1e-9, atol=0) for both in totals):
            raise ArgumentError(
                f"{pair} were judged against different outcomes, or one outcome on two scales, so "
                "their metrics cannot be compared. Transform the outcome with a step that can be "
                "undone, such as step_log(), or in the data."
            )
