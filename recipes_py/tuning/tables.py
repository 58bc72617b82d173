"""A run's metrics as frames with R's columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recipes_py.numerics.arrays import Positions
from recipes_py.tuning.scores import Run

Index: TypeAlias = Positions | int


def long_table(run: Run, summarize: bool) -> pd.DataFrame:
    by_fold = run.scores.by_fold
    if summarize:
        member, outcome, metric = np.indices(by_fold.shape[1:]).reshape(3, -1)
        by_name = np.argsort([each.name for each in run.metrics])
        return summary_table(run, member, outcome, by_name[metric])
    member, fold, outcome, metric = np.indices(by_fold.swapaxes(0, 1).shape).reshape(4, -1)
    table = _table(
        run, member, outcome, metric, {".estimate": by_fold[fold, member, outcome, metric]}
    )
    ids = pd.DataFrame({"id": ["pooled"]}) if run.scores.pooled else run.resamples.ids
    return pd.concat([ids.take(fold).reset_index(drop=True), table], axis=1)


def wide_table(run: Run, long: pd.DataFrame) -> pd.DataFrame:
    count, others = len(run.metrics.metrics), [".outcome", ".config", ".iter", "id", "id2"]
    values = long[".estimate" if ".estimate" in long else "mean"].to_numpy()
    keys = [*run.candidates.parameters.ids, *long.filter(others)]
    wide = pd.DataFrame(values.reshape(-1, count), columns=long[".metric"][:count].tolist())
    return pd.concat([long[keys][::count].reset_index(drop=True), wide], axis=1)


def summary_table(run: Run, member: Positions, outcome: Index, metric: Index) -> pd.DataFrame:
    at = np.broadcast_arrays(member, outcome, metric)
    figures = {name: getattr(run.scores, name)[*at] for name in ("mean", "n", "std_err")}
    return _table(run, at[0], at[1], at[2], figures)


def _table(
    run: Run, member: Positions, outcome: Positions, metric: Positions, figures: dict[str, Any]
) -> pd.DataFrame:
    rounds, outcomes, classes = run.candidates.iterations, run.scores.outcomes, run.scores.classes
    return pd.DataFrame(
        {
            **run.candidates.columns(member),
            **({".outcome": pd.Index(outcomes)[outcome]} if len(outcomes) > 1 else {}),
            ".metric": _texts([each.name for each in run.metrics], metric),
            ".estimator": _texts([each.estimator(classes) for each in run.metrics], metric),
            **figures,
            ".config": _texts(run.candidates.configs, member),
            **({".iter": np.array(rounds)[member]} if rounds else {}),
        },
        copy=False,
    )


def _texts(values: Sequence[str], at: Positions) -> Any:
    """Take some texts as objects, which pandas reads quicker than NumPy's own strings."""
    return np.array(values, dtype=object)[at]
