"""The folds' saved predictions as one table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from recipes_py.columns.levels import categorical
from recipes_py.errors import InputError, listed
from recipes_py.models.model_fit import prediction_columns
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.scoring import FoldResult


def prediction_table(
    candidates: Candidates,
    resamples: Resamples,
    folds: Sequence[FoldResult],
    members: Sequence[int],
    summarize: bool,
) -> pd.DataFrame:
    """A row for each candidate, fold and assessment row; or averaged over the folds."""
    pairs = [(m, at) for m in members for at, fold in enumerate(folds) if m in fold.predictions]
    if not pairs:
        raise InputError("That candidate failed on every fold; collect_notes() says why.")
    held = [split.out_id for split in resamples]
    member, fold = np.repeat(pairs, [len(held[at]) for _, at in pairs], axis=0).T
    row = np.concatenate([held[at] for _, at in pairs])
    truth, values = (
        np.concatenate([folds[at].predictions[m][i] for m, at in pairs]) for i in (0, 1)
    )
    if summarize:
        means = pd.DataFrame(np.column_stack([truth, values])).groupby([member, row]).mean()
        member, row = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
        truth, values = means[0].to_numpy(), means.to_numpy()[:, 1:].reshape(-1, *values.shape[1:])

    first = folds[pairs[0][1]]
    classes = first.classes
    columns: dict[Any, Any] = {}
    for type in ("class", "prob") if classes else ("numeric",):
        columns |= prediction_columns(values, type, classes)
    if not summarize:
        columns |= {name: ids.array.take(fold) for name, ids in resamples.ids.items()}
    rest: dict[Any, Any] = {
        ".row": row,
        **candidates.columns(member),
        ".config": np.array(candidates.configs)[member],
    }
    if first.outcome in columns or first.outcome in rest:
        raise InputError(f"The outcome's name, {listed([first.outcome])}, is taken in this table.")
    observed = categorical(np.nan_to_num(truth, nan=-1).astype(int), classes) if classes else truth
    return pd.DataFrame(columns | {first.outcome: observed} | rest)
