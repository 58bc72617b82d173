"""A run's warnings and failures: kept fold by fold, and told to the user once each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.schema import Schema
from recipes_py.columns.value_checks import missing_causes
from recipes_py.errors import (
    ColumnError,
    MissingResultWarning,
    RecipesWarning,
    counted,
    issue,
    listed,
)
from recipes_py.fitting.unseen import UNSEEN
from recipes_py.numerics.arrays import Positions
from recipes_py.params.tunable import open_arguments
from recipes_py.resampling.splits import Resamples
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.step import Step
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.record import FoldResult

EDGE = "the best is at an edge"
_UNSCORED = "unscored rows"
_ORDINARY = (UNSEEN, EDGE)
"""Some folds of ordinary data have these, so they are kept as notes and give no warning."""


@frozen
class Note:
    fold: int
    type: str
    warning: RecipesWarning
    config: str | None = None


def collect_notes(
    candidates: Candidates,
    causes: Callable[[Positions], str],
    splits: Sequence[Fold],
    folds: Sequence[FoldResult],
) -> tuple[Note, ...]:
    notes = []
    # Penalties from the data end at the model without predictors, which has no rsq.
    to_empty_model = any(slot.parameter.origin == "data" for slot in candidates.parameters.slots)
    for at, fold in enumerate(folds):
        for each in fold.warnings:
            ordinary = each.kind in _ORDINARY or (to_empty_model and each.location == "rsq")
            notes.append(Note(at, "note" if ordinary else "warning", each))
        if fold.unscored.any():
            text = causes(splits[at].out_id[fold.unscored])
            notes.append(Note(at, "warning", MissingResultWarning(text, _UNSCORED, "assessment")))
        for member, error in sorted(fold.failures.items()):
            failure = RecipesWarning(str(error), "failed", error.location)
            notes.append(Note(at, "error", failure, candidates.configs[member]))
    return tuple(notes)


def report(
    causes: Callable[[Positions], str],
    resamples: Resamples,
    splits: Sequence[Fold],
    folds: Sequence[FoldResult],
    notes: Sequence[Note],
) -> None:
    """Give each distinct warning once, with its folds. If every fit failed, raise the cause."""
    if all(len(fold.failures) == fold.tried.sum() for fold in folds):
        raise min(folds[0].failures.items())[1]
    by_key = defaultdict(list)
    for note in notes:
        if note.type != "note":
            by_key[note.warning.key].append(note)
    labels = resamples.labels if notes else []
    for same in by_key.values():
        places = list(dict.fromkeys(note.fold for note in same))
        where = listed((labels[at] for at in places), most=10).replace("'", "")
        first = same[0].warning
        text, category = str(first), RecipesWarning
        if first.kind == _UNSCORED:
            lost = np.concatenate([splits[at].out_id[folds[at].unscored] for at in places])
            text, category = causes(np.unique(lost)), MissingResultWarning
        elif same[0].type == "error":
            text = f"{counted(len(same), 'fit')} failed, and the rest went on. {text}"
        elif len({str(note.warning) for note in same}) > 1:
            where += f"; this is {labels[places[0]]}'s, and collect_notes() has the others"
        issue(category(text, first.kind, first.location, first.columns, f"In {where}."))


def require_tuned_steps_at_work(candidates: Candidates, folds: Sequence[FoldResult]) -> None:
    """Refuse a search over a step that selected nothing, whose candidates are all one model."""
    for position, step in enumerate(candidates.recipe_spec.steps):
        seen = [fold.route.idle[position] for fold in folds if position in fold.route.idle]
        if seen and all(seen) and (ids := open_arguments(step).values()):
            raise ColumnError(
                f"{step.name()}: {step.terms!r} selects no column, so tuning {listed(ids)} changes "
                "nothing. Check the selectors against the columns that the earlier steps leave."
            )


def unscored_text(
    candidates: Candidates, rows_at: Callable[[Positions], Batch], lost: Positions
) -> str:
    """Say which columns' values left the assessment rows at `lost` unscored."""
    schema, steps = candidates.recipe_spec.schema, candidates.recipe_spec.steps
    lead = f"{counted(len(lost), 'assessment row')} had no outcome or prediction to score."
    if len(schema.outcomes) > 1:
        lead += " Each outcome is scored on the rows that have it."
    # Only a fit knows which missing values its steps filled, so imputed columns are not named.
    filled = {n for step in steps if step.fills for n in _named(step, schema)}
    names = [name for name in schema.predictors if name not in filled]
    used = rows_at(lost).columns(tuple(dict.fromkeys([*names, *schema.outcomes])))
    return " ".join([lead, *missing_causes(used, fillable=set(schema.predictors))])


def _named(step: Step, schema: Schema) -> Names:
    with suppress(ColumnError):
        return schema.names if step.terms.needs_data else step.terms.resolve(schema)
    return ()
