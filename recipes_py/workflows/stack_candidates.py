"""A stack's candidates: each run's out-of-fold predictions, checked to be of the same rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.levels import Levels, categorical
from recipes_py.columns.relations import Relations
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import ArgumentError, InputError, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.resampling.splits import same_splits, source_of
from recipes_py.sources.base import DataSource
from recipes_py.sources.memory import as_source
from recipes_py.tuning.results import LastFit, TuneResults, run_of
from recipes_py.tuning.scores import kept_predictions, kept_truth

OUTCOME, WEIGHTS = ".outcome", ".weights"


@frozen(eq=False)
class Entry:
    """One run's candidates. A row that was held out more than once has its mean prediction."""

    name: str
    results: TuneResults
    members: dict[str, int]
    """By name, the positions in the run of those that were fitted on every fold."""
    rows: Positions
    """The rows' positions in the user's frame."""
    truth: Floats
    predictions: Floats
    """The predictions, as members by rows by classes. For regression the last axis has length 1."""

    @classmethod
    def of(cls, name: str, results: TuneResults) -> Entry:
        _require_stackable(name, results)
        run = run_of(results)
        assert run.rows is not None
        folds, classes, configs = run.folds, run.scores.classes, run.candidates.configs
        whole = [at for at in range(len(configs)) if all(at in f.predictions for f in folds)]
        if not whole:
            raise InputError(f"No candidate of {name!r} ran on every fold; see collect_notes().")
        # Candidates that a race dropped are left out too, but without a warning.
        if failed := sorted({configs[at] for fold in folds for at in fold.failures}):
            warn(f"{listed(failed)} of {name!r} failed on some folds, and cannot be stacked.")
        tables = [
            np.column_stack(
                [kept_truth(f, classes), *(kept_predictions(f, at, classes) for at in whole)]
            )
            for f in folds
        ]
        means = pd.DataFrame(np.concatenate(tables)).groupby(np.concatenate(run.rows)).mean()
        values = means.to_numpy()
        predictions = values[:, 1:].reshape(len(values), len(whole), -1).swapaxes(0, 1)
        members = {f"{name}_{configs[at]}": at for at in whole}
        return cls(name, results, members, means.index.to_numpy(), values[:, 0], predictions)

    @property
    def model(self) -> str:
        return run_of(self.results).candidates.model.name

    @property
    def classes(self) -> Levels:
        return run_of(self.results).scores.classes

    @property
    def case_weights(self) -> CaseWeights | None:
        return run_of(self.results).candidates.recipe_spec.case_weights

    def values_of(self, member: str) -> dict[str, Any]:
        return run_of(self.results).candidates.values[self.members[member]]

    def require_like(self, other: Entry) -> None:
        pair = listed([other.name, self.name])
        if not same_splits(self.results.resamples, other.results.resamples):
            raise ArgumentError(f"{pair} were scored on different resamples. Give them the same.")
        if self.case_weights != other.case_weights:
            raise ArgumentError(
                f"{pair} have different case weights, {other.case_weights!r} and "
                f"{self.case_weights!r}. Give them the same."
            )
        if (
            list(map(str, self.classes)) != list(map(str, other.classes))
            or not np.array_equal(self.rows, other.rows)
            or not np.allclose(self.truth, other.truth, rtol=1e-9, atol=0, equal_nan=True)
        ):
            raise ArgumentError(
                f"{pair} predict different outcomes, or one outcome on two scales, so they cannot "
                "be blended. Transform the outcome with a step that can be undone, such as "
                "step_log(), or in the data."
            )


@frozen
class BlendTerm:
    """A predictor of the blend: a member's prediction, or its probability of one class."""

    name: str
    member: str
    place: int


def terms_of(member: str, classes: Levels) -> list[BlendTerm]:
    """Return a member's terms. As in R, the first class is left out, since the others imply it."""
    if not classes:
        return [BlendTerm(member, member, 0)]
    return [
        BlendTerm(f".pred_{each}_{member}", member, at) for at, each in enumerate(classes) if at
    ]


def blending_rows(entries: Sequence[Entry]) -> tuple[pd.DataFrame, list[BlendTerm], Relations]:
    """Return the terms, `OUTCOME` and any `WEIGHTS` in complete rows, and how those are related."""
    first, columns, seen = entries[0], dict[BlendTerm, Floats](), set()
    for entry in entries:
        for member, values in zip(entry.members, entry.predictions, strict=True):
            # Of candidates that predict alike, the first stands for all.
            if (key := values.tobytes()) not in seen:
                seen.add(key)
                columns |= {term: values[:, term.place] for term in terms_of(member, first.classes)}
    x, known = np.column_stack(list(columns.values())), np.isfinite(first.truth)
    usable = known & np.isfinite(x).all(axis=1)
    if lost := int((known & ~usable).sum()):
        incomplete = [e.name for e in entries if not np.isfinite(e.predictions[:, known]).all()]
        warn(
            f"The blend leaves out {counted(lost, 'row')} that {listed(incomplete)} could not "
            "predict. Impute the missing values in the recipe."
        )
    if usable.sum() < 3:
        raise InputError("Fewer than three rows have an outcome and every candidate's prediction.")
    # R sorts the rows by their outcome, so a seed then draws R's bootstraps.
    order = np.flatnonzero(usable)[np.argsort(first.truth[usable], kind="stable")]
    frame, y = pd.DataFrame(x[order], columns=[term.name for term in columns]), first.truth[order]
    frame[OUTCOME] = categorical(y.astype(np.intp), first.classes) if first.classes else y
    if first.case_weights is not None:
        source, name = source_of(first.results.resamples), first.case_weights.name
        data = as_source(source.data).surveyed(case_weights=name)[1]
        frame[WEIGHTS] = first.case_weights.read(
            data.take(_among(source, first.rows[order]))
        ).values
    return frame, list(columns), _relations_of(entries, first.rows[order])


def _relations_of(entries: Sequence[Entry], rows: Positions) -> Relations:
    """Return what the resamples and recipes know of some rows, by their places in the data."""
    source = source_of(entries[0].results.resamples)
    known = source.relations
    for each in entries:
        known = source.relations_with(run_of(each.results).candidates.recipe_spec, known)
    return known.take(source.ids(_among(source, rows)))


def _among(source: DataSource, rows: Positions) -> Positions:
    """Turn positions in the user's data into those among the rows that are not empty."""
    return rows if source.places is None else np.searchsorted(source.places, rows)


def _require_stackable(name: str, results: TuneResults) -> None:
    run = run_of(results)
    if isinstance(results, LastFit):
        raise ArgumentError(
            f"{name!r} is a last fit, and a blend must not learn from the testing rows. Use "
            "fit_resamples() on the training rows."
        )
    if not run.candidates.model.mode.has_outcome:
        raise ArgumentError(f"{name!r} makes clusters. Stack regression or classification models.")
    if len(run.scores.outcomes) > 1:
        raise ArgumentError(f"{name!r} has several outcomes. Make a stack for each.")
    if run.rows is None:
        raise ArgumentError(f"{name!r} kept no predictions. Run it again with save_pred=True.")
