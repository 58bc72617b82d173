"""What one fold found, and how it got there."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from attrs import define, evolve, field, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels
from recipes_py.errors import FitError, InputError, RecipesWarning, distinct, listed
from recipes_py.fitting.scoring import Scored
from recipes_py.merging.state import MergedState
from recipes_py.metrics.base import MetricSet
from recipes_py.modes.base import Predictions
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.tailors.adjustments import Adjustment


@frozen(eq=False)
class Truth:
    """What a fold's candidates were judged against."""

    outcomes: Names
    classes: Levels
    fingerprint: Floats
    rows: Batch | None
    """The assessment rows' outcomes, if predictions are kept."""

    @classmethod
    def of(cls, rows: Batch, *, keep: bool) -> Truth:
        y = np.abs(rows.y.reshape(len(rows), len(rows.outcomes)))
        y[~np.isfinite(y)] = 0
        if rows.w is not None:
            y *= rows.w[:, None]
        fingerprint = np.concatenate([np.add.reduce(y), np.add.reduce(y[::3])])
        return cls(rows.outcomes, rows.classes, fingerprint, rows.bare() if keep else None)

    def matches(self, other: Truth) -> bool:
        ours, theirs = self.fingerprint, other.fingerprint
        return self is other or (
            list(map(str, self.classes)) == list(map(str, other.classes))
            and ours.shape == theirs.shape
            and np.allclose(ours, theirs, rtol=1e-9, atol=0)
        )


@define(eq=False)
class Route:
    """What ran in a fold. `explain()` reads these."""

    preps: Counter[int] = field(factory=Counter)
    """How often the fold prepped the step at each position.

    The next position counts the model's fits.
    """
    nested: set[int] = field(factory=set)
    """The positions of the steps of which one prep served several settings."""
    idle: dict[int, bool] = field(factory=dict)
    """By position, whether the step selected nothing every time."""
    events: dict[str, None] = field(factory=dict)
    """Which short cuts the fold took or left, and why.

    Each is the end of a sentence for `explain()`.
    """
    restored: int = 0
    """How many candidates' results came from a checkpoint."""

    def note(self, event: str) -> None:
        self.events[event] = None

    def note_moments(self, event: str, state: MergedState) -> None:
        """Note that a fit came from statistics, and where it needed QR."""
        self.note(event)
        for purpose in state.needed_qr:
            self.note(f"QR was used, as cross-products were too inexact for {purpose}")

    def take_in(self, other: Route) -> None:
        self.preps += other.preps
        self.restored += other.restored
        self.nested |= other.nested
        self.idle |= {at: idle and self.idle.get(at, True) for at, idle in other.idle.items()}
        self.events |= other.events


@define(eq=False)
class FoldResult:
    tried: Mask
    scored: Positions
    """For each candidate, how many outcomes' values it had a prediction for."""
    which_rows: Positions
    """For each candidate, a checksum of those rows."""
    unscored: Mask
    """The assessment rows that any candidate left out, for any outcome."""
    scores: dict[int, Floats] = field(factory=dict)
    """Each candidate's scores, as outcomes by metrics."""
    predictions: dict[int, Floats] = field(factory=dict)
    extracts: dict[int, Any] = field(factory=dict)
    truth: Truth | None = None
    warnings: list[RecipesWarning] = field(factory=list)
    failures: dict[int, FitError] = field(factory=dict)
    route: Route = field(factory=Route)

    @classmethod
    def empty(cls, candidates: int, rows: int) -> FoldResult:
        counts = np.zeros(candidates, dtype=np.intp)
        return cls(counts > 0, counts, counts.copy(), np.zeros(rows, dtype=bool))

    @property
    def members(self) -> list[int]:
        """The candidates that were tried."""
        return list(self.tried.nonzero()[0].tolist())

    def score(
        self,
        members: Sequence[int],
        truth: Batch,
        runs: Iterable[Predictions],
        metrics: MetricSet | None,
        tailors: Sequence[Sequence[Adjustment]] = (),
    ) -> Scored:
        """Score some candidates, which must all lack predictions for the same rows, if for any.

        The predictions come in `runs` of rows. There is only one run unless all the metrics merge.
        """
        total, start = None, 0
        for run in runs:
            rows = np.arange(start, start := start + run.values.shape[1])
            own = truth if len(rows) == len(truth) else truth.take(rows)
            found = Scored.of(metrics, own, run, rows, tailors)
            total = found if total is None else total.merge(found)
            del run  # Or two runs would be held at once.
        assert total is not None
        self.enter(members, total)
        return total

    def enter(self, members: Sequence[int], scored: Scored) -> None:
        at = np.array(members)
        self.tried[at], self.scored[at] = True, scored.count
        if len(scored.left_out):
            self.unscored[scored.left_out[:, 0]] = True
            self.which_rows[at] = zlib.crc32(scored.left_out.tobytes())
        if scored.tallies is not None:
            self.scores.update(zip(members, scored.tallies.scores(), strict=True))

    def judge_by(self, truth: Truth) -> None:
        if self.truth is not None and not self.truth.matches(truth):
            raise InputError(
                f"The candidates change the outcome {listed(truth.outcomes)} in different ways, so "
                "their scores cannot be compared. Keep tuned steps off the outcome, as with "
                "all_nominal_predictors() or all_numeric_predictors()."
            )
        self.truth = self.truth or truth

    def only(self, members: list[int]) -> FoldResult:
        """Return the results of some candidates, which are numbered afresh."""
        changes: dict[str, Any] = {
            name: getattr(self, name)[members] for name in ("tried", "scored", "which_rows")
        }
        for name in ("scores", "predictions", "extracts", "failures"):
            own = getattr(self, name)
            changes[name] = {new: own[old] for new, old in enumerate(members) if old in own}
        return evolve(self, **changes)

    def take_in(self, other: FoldResult, start: int = 0) -> None:
        """Add other candidates' results on this fold. Their positions count from `start`."""
        at = start + np.flatnonzero(other.tried)
        self.tried[at], self.scored[at] = True, other.scored[other.tried]
        self.which_rows[at] = other.which_rows[other.tried]
        self.unscored |= other.unscored
        self.scores |= {start + member: each for member, each in other.scores.items()}
        self.predictions |= {start + member: each for member, each in other.predictions.items()}
        self.extracts |= {start + member: each for member, each in other.extracts.items()}
        self.failures |= {start + member: each for member, each in other.failures.items()}
        self.warnings = distinct(self.warnings + other.warnings)
        self.route.take_in(other.route)
        if other.truth is not None:
            self.judge_by(other.truth)


def joined_truth(rows: Sequence[Batch], y: Floats | None = None) -> Batch:
    """Concatenate batches that hold only outcomes and weights."""
    y, weights = np.concatenate([each.y for each in rows]) if y is None else y, rows[0].weights
    if weights is not None:
        values = np.concatenate([each.w for each in rows if each.w is not None])
        weights = evolve(weights, values=values)
    return evolve(rows[0], ids=np.arange(len(y)), taken=None, y=y, weights=weights)
