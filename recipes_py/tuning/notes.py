"""A run's warnings and failures: kept fold by fold, and told to the user once each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import pick
from recipes_py.columns.value_checks import gap_causes
from recipes_py.errors import MissingResultWarning, RecipesWarning, counted, issue, listed
from recipes_py.numerics.arrays import Positions
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.scoring import FoldResult

_UNSCORED = "unscored rows"


@frozen
class Note:
    fold: int
    location: str
    type: str
    text: str
    topic: str
    config: str | None = None


def collect_notes(
    candidates: Candidates, frame: pd.DataFrame, resamples: Resamples, folds: Sequence[FoldResult]
) -> tuple[Note, ...]:
    notes = []
    for at, fold in enumerate(folds):
        notes += [Note(at, w.location, "warning", str(w), w.topic) for w in fold.warnings]
        if fold.unscored.any():
            text = _unscored_text(candidates, frame, resamples[at].out_id[fold.unscored])
            notes.append(Note(at, "assessment", "warning", text, _UNSCORED))
        for member, error in sorted(fold.failures.items()):
            location = str(error).partition(":")[0]
            config = candidates.configs[member]
            notes.append(Note(at, location, "error", str(error), f"{location} failed", config))
    return tuple(notes)


def report(
    candidates: Candidates,
    frame: pd.DataFrame,
    resamples: Resamples,
    folds: Sequence[FoldResult],
    notes: Sequence[Note],
) -> None:
    """Give each distinct warning once, with its folds. If every fit failed, raise the cause."""
    if all(len(fold.failures) == fold.tried.sum() for fold in folds):
        raise min(folds[0].failures.items())[1]
    by_topic = defaultdict(list)
    for note in notes:
        by_topic[note.topic].append(note)
    labels = resamples.labels if notes else []
    for topic, same in by_topic.items():
        places = list(dict.fromkeys(note.fold for note in same))
        where = listed((labels[at] for at in places), most=10).replace("'", "")
        text, kind = same[0].text, RecipesWarning
        if topic == _UNSCORED:
            rows = np.concatenate([resamples[at].out_id[folds[at].unscored] for at in places])
            text, kind = _unscored_text(candidates, frame, np.unique(rows)), MissingResultWarning
        elif same[0].type == "error":
            text = f"{counted(len(same), 'fit')} failed, and the rest went on. {text}"
        elif len({note.text for note in same}) > 1:
            where += f"; this is {labels[places[0]]}'s, and collect_notes() has the others"
        issue(kind(f"{text} (In {where}.)", topic, same[0].location))


def _unscored_text(candidates: Candidates, frame: pd.DataFrame, rows: Positions) -> str:
    schema = candidates.recipe.schema
    used = pick(frame.take(rows), tuple(dict.fromkeys(schema.predictors + schema.outcomes)))
    lead = f"{counted(len(rows), 'assessment row')} had no outcome or prediction to score."
    return " ".join([lead, *gap_causes(used, fillable=set(schema.predictors))])
