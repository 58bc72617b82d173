"""Finished work, kept in a folder so that a search can go on where it stopped.

A piece is some candidates' results on one fold. It is written once, whole, under a name of its own,
so runs can share a folder. Its path and contents say what it was made from.
"""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import Weights
from recipes_py.errors import FitError, MissingResultWarning, RecipesWarning, StorageError, distinct
from recipes_py.resampling.positions import Fold
from recipes_py.rng import Stream, rewinding, seeded, stream_for
from recipes_py.storage.fingerprints import fingerprint
from recipes_py.storage.objects import load_object, save_object
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.record import FoldResult, Route, Truth

SUFFIX = ".piece"


@frozen(eq=False)
class Pieces:
    """Where the pieces of one fold go. A worker on the same machine can write them itself."""

    folder: Path
    fold: str
    keys: Sequence[str]
    """Each candidate's fingerprint."""

    def keep(
        self, result: FoldResult, members: Sequence[int], warnings: Sequence[RecipesWarning]
    ) -> None:
        piece = {
            "fold": self.fold,
            "candidates": {self.keys[member]: _candidate(result, member) for member in members},
            "unscored": np.flatnonzero(result.unscored),
            "truth": result.truth and _truth_parts(result.truth),
            "idle": result.route.idle,
            "warnings": [
                (isinstance(each, MissingResultWarning), str(each), each.topic, each.location)
                for each in distinct(warnings)
            ],
        }
        _write(piece, self.folder / f"{self.fold}-{uuid.uuid4().hex}{SUFFIX}")


class Checkpoint:
    """The pieces that were made from the same `setting`: the data, the recipe and the metrics."""

    def __init__(self, folder: Path, *setting: object) -> None:
        self._setting = fingerprint(*setting)
        self._folder = folder / self._setting
        self._files: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(self._folder.glob(f"*{SUFFIX}")):
            self._files[path.name.partition("-")[0]].append(path)
        self._read: dict[str, list[Any]] = {}
        self._keys: tuple[Candidates, list[str]] | None = None

    def pieces(self, candidates: Candidates, fold: Fold) -> Pieces:
        if self._keys is None or self._keys[0] is not candidates:
            # Most settings are one object in every candidate.
            parts = (*candidates.steps, candidates.engines, *candidates.adjustments)
            settings = {id(s): s for each in parts for s in each}
            known = {at: fingerprint(each) for at, each in settings.items()}
            rows = zip(*parts, strict=True)
            self._keys = candidates, [fingerprint([known[id(s)] for s in row]) for row in rows]
        return Pieces(self._folder, fingerprint(self._setting, fold), self._keys[1])

    def restored(self, pieces: Pieces, rows: int, wanted: Sequence[int]) -> FoldResult:
        """What there is of some candidates, on a fold with so many assessment rows."""
        result, left = FoldResult.empty(len(pieces.keys), rows), defaultdict(list)
        for member in wanted:
            left[pieces.keys[member]].append(member)
        for piece in self._stored(pieces.fold):
            found = {m: c for key, c in piece["candidates"].items() for m in left.pop(key, ())}
            for member, (scored, which_rows, scores, predictions, failure) in found.items():
                result.tried[member], result.scored[member] = True, scored
                result.which_rows[member] = which_rows
                for table, value in ((result.scores, scores), (result.predictions, predictions)):
                    table.update({} if value is None else {member: value})
                result.failures.update({} if failure is None else {member: FitError(failure)})
                result.unscored[piece["unscored"]] |= bool(which_rows)
            if found:
                result.route.take_in(Route(idle=piece["idle"]))
                result.warnings += [
                    (MissingResultWarning if missing else RecipesWarning)(*parts)
                    for missing, *parts in piece["warnings"]
                ]
                if piece["truth"] is not None:
                    result.judge_by(_truth(*piece["truth"]))
        result.warnings, result.route.restored = distinct(result.warnings), int(result.tried.sum())
        return result

    def _stored(self, fold: str) -> list[Any]:
        if fold not in self._read:
            found = map(_whole, self._files.get(fold, ()))
            self._read[fold] = [p for p in found if isinstance(p, dict) and p.get("fold") == fold]
        return self._read[fold]


@contextmanager
def seeded_for(folder: Path | None, seed: int | None) -> Iterator[None]:
    """As `seeded`, so that a call which is made again draws what it drew before.

    Where nobody has set a seed, the folder keeps one.
    """
    if folder is None or seed is not None:
        with seeded(seed):
            yield
    elif stream_for(None).seeded:
        with rewinding():
            yield
    else:
        if not isinstance(kept := _whole(folder / "seed"), int):
            _write(kept := Stream().new_seed(), folder / "seed")
        with seeded(kept):
            yield


def _write(value: object, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_object(value, path)
    except OSError as error:
        raise StorageError(
            f"The checkpoint cannot be written: {error}. What it holds so far is safe; mend that "
            "and make the same call again."
        ) from error


def _whole(path: Path) -> object:
    """What a file holds; None if it is torn or gone, and the work must be done again."""
    with suppress(StorageError, FileNotFoundError, NotADirectoryError):
        return load_object(path, trusted=())
    return None


def _candidate(result: FoldResult, member: int) -> tuple[Any, ...]:
    failure = result.failures.get(member)
    return (
        int(result.scored[member]),
        int(result.which_rows[member]),
        result.scores.get(member),
        result.predictions.get(member),
        None if failure is None else str(failure),
    )


def _truth_parts(truth: Truth) -> tuple[Any, ...]:
    rows = truth.rows
    kept = None if rows is None else (rows.y, rows.weights and (rows.weights.column, rows.w))
    return truth.outcomes, truth.classes, truth.fingerprint, kept


def _truth(outcomes: Any, classes: Any, sums: Any, kept: Any) -> Truth:
    if kept is None:
        return Truth(outcomes, classes, sums, None)
    y, weights = kept
    rows = Batch.of(pd.DataFrame(index=range(len(y))), weights and Weights(*weights))
    levels = dict.fromkeys(outcomes, classes) if classes else {}
    return Truth(
        outcomes, classes, sums, evolve(rows, outcomes=outcomes, levels=levels, y=y).bare()
    )
