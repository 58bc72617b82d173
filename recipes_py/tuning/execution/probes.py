"""Probes: runs of a candidate on a fold that give a digest of what the user's code computed.

Each goes only as far as that code, and gives None if the candidate fails there.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import numbers
from recipes_py.columns.tokens import with_token_lists
from recipes_py.errors import FitError, collecting
from recipes_py.fitting.pipeline import model_inputs
from recipes_py.fitting.prediction import Outcomes
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.threads import one_thread
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.storage.fingerprints import fingerprint, holds_own_code
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.rows import RowFold

_POINTS = 2**14
"""How many values are tried across the range in which predictions could fall."""


@frozen(eq=False)
class Probe:
    of: Literal["steps", "model", "tailor"]
    member: int
    steps: int
    """How many of the recipe's steps it runs."""
    fold: Fold
    rows: Positions | None = None
    """The rows to predict, if not the fold's own."""


def run_probe(data: RunData, candidates: Candidates, probe: Probe) -> str | None:
    steps = [settings[probe.member] for settings in candidates.steps[: probe.steps]]
    try:
        with one_thread(), collecting(foreign=True):
            fold = _prepped(data, candidates, probe, steps)
            if probe.of == "steps":
                return fingerprint(steps_digest(fold.state), _rows(fold.baked))
            if probe.of == "tailor":
                return _tailor_digest(fold, probe.member)
            widths = np.array([len(fold.predictors)])
            return fingerprint(fold.predict([candidates.engines[probe.member]], widths)[0].values)
    except FitError:
        return None
    except Exception:
        # If the run meets this error too, it reports it. If not, nothing is known of the code.
        return uuid.uuid4().hex


def steps_digest(training: Training) -> str:
    """Return a digest of the rows after some steps, and of how those would undo a prediction."""
    undone = []
    with collecting(foreign=True):
        for done in training.steps:
            if done.fitted and done.fitted.undoable and holds_own_code(done.step):
                for name in set(done.writes).intersection(training.schema.outcomes):
                    known = numbers(training.batch.column(name))
                    undone.append(_swept(partial(done.fitted.undo, name), known))
    return fingerprint(training.schema, _rows(training.batch), sorted(undone))


def _prepped(data: RunData, candidates: Candidates, probe: Probe, steps: Sequence[Step]) -> RowFold:
    fold = data.fitting(probe.fold, candidates.model)
    rows = RowFold.of(data, candidates, fold, fold.out_id if probe.rows is None else probe.rows)
    for step in steps[len(rows.state.steps) :]:
        rows = rows.advance(step)
    return rows


def _rows(batch: Batch) -> tuple[Any, ...]:
    return _columns(batch), batch.ids, batch.history and _columns(batch.history.rows)


def _columns(batch: Batch) -> object:
    frame, own = with_token_lists(batch.plain), batch.sparse
    if own is None:
        return frame
    # A few random sums of the cells change with any of them.
    sums = own.values @ np.random.default_rng(0).standard_normal((len(own.names), 2))
    return frame, own.names, sums


def _tailor_digest(fold: RowFold, member: int) -> str:
    """Return a digest of a tailor's own functions.

    They read only a prediction, so need no model.
    """
    candidates = fold.candidates
    batch = model_inputs(candidates.recipe_spec, candidates.model, fold.state)[0]
    outcomes = Outcomes.of(candidates.model.mode, batch.outcomes, fold.state.steps, batch.classes)
    target, (tailor,) = outcomes.target, candidates.tailors_of([member])

    def adjusted(values: Floats) -> list[Floats]:
        extras: dict[str, Any] = {}
        own = filter(holds_own_code, tailor)
        return [each.apply(values.copy(), target, extras) for each in own]

    if not target.classes:
        return _swept(adjusted, outcomes.truth(fold.assessment).y)
    count, draws = len(target.classes), np.random.default_rng(0)
    chances = [draws.dirichlet(np.full(count, each), _POINTS // count) for each in (0.1, 1, 10)]
    return fingerprint(adjusted(np.concatenate([*chances, np.eye(count)])))


def _swept(function: Callable[[Floats], Any], known: Floats) -> str:
    """Return a digest of a function over the range of some outcomes, and far beyond it."""
    low, high = np.nanmin(known, axis=0), np.nanmax(known, axis=0)
    far = np.multiply.outer(np.geomspace(1e-9, 1e12, _POINTS), np.ones_like(low))
    ranges = [np.linspace(low, high, _POINTS), np.linspace(2 * low - high, 2 * high - low, _POINTS)]
    complete, results = np.isfinite(known.reshape(len(known), -1)).all(axis=1), list[object]()
    for values in (known[complete], *ranges, far, -far):
        try:
            results.append(function(values))
        except Exception as error:
            # The function need not take values that no model would predict.
            results.append(type(error).__name__)
    return fingerprint(results)
