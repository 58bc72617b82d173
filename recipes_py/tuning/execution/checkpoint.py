"""Finished work, kept in a folder so that a search can go on where it stopped.

A piece is some candidates' results on one fold. It is written once, whole, under a name of its own,
so runs can share a folder. Its path and contents say what it was made from.
"""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import Weights
from recipes_py.errors import (
    FitError,
    MissingResultWarning,
    RecipesWarning,
    StorageError,
    collecting,
    counted,
    distinct,
    file_error,
)
from recipes_py.metrics.base import MetricSet
from recipes_py.rng import Stream, rewinding, seeded, stream_for
from recipes_py.sources.positions import Fold
from recipes_py.storage.fingerprints import fingerprint
from recipes_py.storage.objects import load_object, save_object
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.own_code import OwnCode
from recipes_py.tuning.record import FoldResult, Route, Truth

SUFFIX = ".piece"
_LAYOUT = 3
"""Increase this when a piece's parts or their meaning change, so that older pieces are ignored."""


@frozen(eq=False)
class Pieces:
    """Where the pieces of one fold go. A worker on the same machine can write them itself."""

    folder: Path
    fold: str
    keys: Sequence[str]
    """Each candidate's fingerprint."""
    evidence: str
    """The name of the file of digests that checks the user's code, or "" if there is no such code.
    """
    takes_predictions: bool
    """Whether only the checkpoint needs the predictions, so that the run can drop them."""

    def keep(
        self, result: FoldResult, members: Sequence[int], warnings: Sequence[RecipesWarning]
    ) -> None:
        piece = {
            "fold": self.fold,
            "evidence": self.evidence,
            "candidates": {self.keys[member]: _candidate(result, member) for member in members},
            "unscored": np.flatnonzero(result.unscored),
            "truth": result.truth and _truth_parts(result.truth),
            "idle": result.route.idle,
            "warnings": [
                (isinstance(w, MissingResultWarning), str(w), w.kind, w.location, w.columns)
                for w in distinct(warnings)
            ],
        }
        _write(piece, self.folder / f"{self.fold}-{uuid.uuid4().hex}{SUFFIX}")
        for member in members if self.takes_predictions else ():
            result.predictions.pop(member, None)


class Checkpoint:
    """The stored pieces that share a `setting`, which is the data, the recipe and the metrics.

    If any metric is the user's, `own_metrics` has the run's metrics, and they score the stored
    predictions again. `save_pred` is whether the run itself wants the predictions.
    """

    def __init__(
        self,
        folder: Path,
        setting: object,
        own_code: OwnCode,
        own_metrics: MetricSet | None,
        *,
        save_pred: bool,
    ) -> None:
        self._setting = fingerprint(_LAYOUT, setting)
        self._folder = folder / self._setting
        self._own_code, self._own_metrics, self._save_pred = own_code, own_metrics, save_pred
        self._files: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(self._folder.glob(f"*{SUFFIX}")):
            self._files[path.name.partition("-")[0]].append(path)
        self._read: dict[str, list[Any]] = {}
        self._candidates: Candidates | None = None
        self._keys: list[tuple[str, ...]] = []
        self._unproven: dict[str, set[str] | None] = {}
        self._evidence: str | None = None

    @property
    def line(self) -> str:
        """What `explain()` says about the checkpoint."""
        if not (fits := self._own_code.fits):
            return ""
        return f"Checking your estimator for changes took {counted(fits, 'more fit')}."

    def pieces(self, candidates: Candidates, fold: Fold) -> Pieces:
        """Store the digests of the user's code, and return where a fold's new work goes."""
        keys = [key for key, *_ in self._keys_of(candidates)]
        if self._evidence is None:
            evidence = self._own_code.evidence()
            self._evidence = fingerprint(evidence) if evidence else ""
            if evidence:
                _write(evidence, self._folder / f"{self._evidence}.evidence")
        name = fingerprint(self._setting, fold)
        return Pieces(self._folder, name, keys, self._evidence, not self._save_pred)

    def restored(self, candidates: Candidates, fold: Fold, wanted: Sequence[int]) -> FoldResult:
        """Return the stored results of the `wanted` candidates on a fold."""
        keys, left = self._keys_of(candidates), defaultdict(list)
        result, name = FoldResult.empty(len(candidates), fold.sizes[1]), fingerprint(fold)
        for member in wanted:
            left[keys[member][0]].append(member)
        for piece in self._stored(fingerprint(self._setting, fold)):
            found = {
                member: stored
                for key, stored in piece["candidates"].items()
                # A failure in the user's code is tried again, because the code may have been fixed.
                if key in left
                and not (piece["evidence"] and stored[-1])
                and self._holds(piece["evidence"], name, *keys[left[key][0]])
                for member in left.pop(key)
            }
            if found:
                self._enter(result, candidates, piece, found)
        result.warnings, result.route.restored = distinct(result.warnings), int(result.tried.sum())
        return result

    def _enter(
        self, result: FoldResult, candidates: Candidates, piece: Any, found: Mapping[int, Any]
    ) -> None:
        truth: Any = piece["truth"] and _truth(*piece["truth"])
        metrics = self._own_metrics
        for member, (scored, which_rows, scores, predictions, failure) in found.items():
            if metrics is None:
                result.tried[member], result.scored[member] = True, scored
                result.which_rows[member] = which_rows
                result.scores.update({} if scores is None else {member: scores})
                result.failures.update({} if failure is None else {member: _error(*failure)})
                result.unscored[piece["unscored"]] |= bool(which_rows)
            # The metric may have caused a stored failure, so such a candidate is run again.
            elif failure is None:
                with collecting(foreign=True) as warnings, suppress(FitError):
                    tailors = candidates.tailors_of([member])
                    own = candidates.model.mode.predictions(predictions[None], truth.outcomes)
                    result.score([member], truth.rows, [own], metrics, tailors)
                result.warnings += warnings
            if self._save_pred and predictions is not None:
                result.predictions[member] = predictions
        result.route.take_in(Route(idle=piece["idle"]))
        rescored = [metric.name for metric in metrics or ()]
        result.warnings += [
            (MissingResultWarning if missing else RecipesWarning)(text, kind, location, columns)
            for missing, text, kind, location, columns in piece["warnings"]
            if location not in rescored
        ]
        if truth is not None:
            result.judge_by(truth)

    def _keys_of(self, candidates: Candidates) -> list[tuple[str, ...]]:
        if candidates is not self._candidates:
            self._candidates, self._keys = candidates, self._own_code.keys(candidates)
            self._unproven, self._evidence = {"": set()}, None
        return self._keys

    def _holds(self, evidence: str, *names: str) -> bool:
        """Return whether some stored evidence still holds for a fold and a candidate's settings."""
        if evidence not in self._unproven:
            old = _whole(self._folder / f"{evidence}.evidence")
            sound = isinstance(old, dict) and fingerprint(old) == evidence
            self._unproven[evidence] = self._own_code.unproven(cast(Any, old)) if sound else None
        return (unproven := self._unproven[evidence]) is not None and unproven.isdisjoint(names)

    def _stored(self, fold: str) -> list[Any]:
        if fold not in self._read:
            found = map(_whole, self._files.get(fold, ()))
            self._read[fold] = [p for p in found if isinstance(p, dict) and p.get("fold") == fold]
        return self._read[fold]


@contextmanager
def seeded_for(folder: Path | None, seed: int | None) -> Iterator[None]:
    """Seed a block as `seeded` does, so that a repeated call draws the same numbers.

    If nobody has set a seed, one is kept in the folder.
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
        raise file_error(
            f"The checkpoint cannot be written in {str(path.parent)!r}: {error.strerror}. What it "
            "holds so far is safe; mend that and make the same call again.",
            error.errno,
            path.parent,
        ) from error


def _whole(path: Path) -> object:
    """Load a file, or return None if it is damaged or gone, so that its work is done again."""
    with suppress(StorageError):
        return load_object(path, trusted=())
    return None


def _candidate(result: FoldResult, member: int) -> tuple[Any, ...]:
    failure = result.failures.get(member)
    return (
        int(result.scored[member]),
        int(result.which_rows[member]),
        result.scores.get(member),
        result.predictions.get(member),
        None if failure is None else (str(failure), failure.location),
    )


def _error(message: str, location: str) -> FitError:
    error = FitError(message)
    error.location = location
    return error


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
