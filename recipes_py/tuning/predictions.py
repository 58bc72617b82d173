"""The folds' saved predictions as one table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.columns.levels import categorical
from recipes_py.columns.weights import Weights
from recipes_py.errors import ArgumentError, InputError, listed
from recipes_py.metrics.classification.confusion import ConfusionMatrix, conf_mat
from recipes_py.tailors.adjustments import decided
from recipes_py.tuning.record import FoldResult
from recipes_py.tuning.scores import Run, kept_predictions, kept_truth


def prediction_table(run: Run, members: Sequence[int], summarize: bool) -> pd.DataFrame:
    """Return a row for each candidate, fold and assessment row; or averaged over the folds."""
    candidates, folds, held = run.candidates, run.folds, run.rows
    outcomes, classes = run.scores.outcomes, run.scores.classes
    if held is None:
        raise ArgumentError("No predictions were kept. Run it again with save_pred=True.")
    pairs = [(m, at) for m in members for at, fold in enumerate(folds) if m in fold.predictions]
    if not pairs:
        raise InputError("That candidate failed on every fold; collect_notes() says why.")
    member, fold = np.repeat(np.transpose(pairs), [len(held[at]) for _, at in pairs], axis=1)
    row = np.concatenate([held[at] for _, at in pairs])
    truth = np.concatenate([kept_truth(folds[at], classes) for _, at in pairs])
    truth = truth.reshape(len(row), len(outcomes))
    values = np.concatenate([kept_predictions(folds[at], m, classes) for m, at in pairs])
    names = list(outcomes)
    if weights := _weights(folds[pairs[0][1]]):
        counts = [each.values for _, at in pairs if (each := _weights(folds[at]))]
        truth, names = (
            np.column_stack([truth, np.concatenate(counts)]),
            [*names, weights.column.name],
        )
    if summarize and not candidates.model.mode.has_outcome:
        raise ArgumentError("Each fold has clusters of its own, so use summarize=False.")
    if summarize:
        means = pd.DataFrame(np.column_stack([truth, values])).groupby([member, row]).mean()
        member, row = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
        truth, flat = np.split(means.to_numpy(), [len(names)], axis=1)
        values = flat.reshape(-1, *values.shape[1:])
    predicted = candidates.model.mode.predictions(values[None], outcomes, classes)
    columns: dict[Any, Any] = predicted.all_columns()
    for one, tailor in zip(
        members if classes else (), candidates.tailors_of(members), strict=False
    ):
        codes = decided(tailor, values[member == one], classes)
        columns[".pred_class"][member == one] = categorical(codes, classes)
    if not summarize:
        columns |= {name: ids.array.take(fold) for name, ids in run.resamples.ids.items()}
    rest: dict[Any, Any] = {
        ".row": row,
        **candidates.columns(member),
        ".config": pd.Series(candidates.configs).array.take(member),
    }
    if taken := [name for name in names if name in columns or name in rest]:
        raise InputError(f"The outcome's name, {listed(taken)}, is taken in this table.")
    observed: dict[Any, Any] = dict(zip(names, truth.T, strict=True))
    if classes:
        observed[names[0]] = categorical(np.nan_to_num(truth[:, 0], nan=-1).astype(int), classes)
    return pd.DataFrame(columns | observed | rest, copy=False)


def _weights(fold: FoldResult) -> Weights | None:
    return fold.truth.rows.weights if fold.truth and fold.truth.rows is not None else None


def mean_confusion(run: Run, member: int) -> ConfusionMatrix:
    """Return a candidate's confusion matrix, averaged over the folds that it was scored on."""
    if not run.scores.classes or not run.scores.outcomes:
        raise ArgumentError("conf_mat_resampled() is for classification.")
    table, own = prediction_table(run, [member], False), run.folds
    scored = [fold for fold in own if member in fold.predictions]
    weights = None if (found := _weights(scored[0])) is None else found.column
    total = conf_mat(table, run.scores.outcomes[0], ".pred_class", case_weights=weights)
    return evolve(total, counts=total.table.to_numpy() / len(scored))
