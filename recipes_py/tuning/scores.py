"""A finished run, and its metrics over the folds: their means, and the standard errors of those."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names
from recipes_py.columns.levels import Levels, places_among
from recipes_py.errors import collecting
from recipes_py.fitting.scoring import Tallies
from recipes_py.metrics.base import MetricSet
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.metric_traits import at_least_chance
from recipes_py.tuning.notes import Note
from recipes_py.tuning.record import FoldResult, joined_truth

JACKKNIFE_GROUPS = 500


@frozen(kw_only=True, eq=False)
class Run:
    """What `TuneResults` holds."""

    candidates: Candidates
    resamples: Resamples
    metrics: MetricSet
    folds: tuple[FoldResult, ...]
    rows: tuple[Positions, ...] | None
    """Each fold's assessment rows in the user's frame, if their predictions were kept."""
    scores: Scores
    notes: tuple[Note, ...]
    explanation: str

    def only(self, members: list[int]) -> Run:
        """Return the run as if it had had only some of its candidates."""
        candidates = self.candidates.only(members)
        folds = tuple([fold.only(members) for fold in self.folds])
        with collecting():
            scores = Scores.of(candidates, folds, self.metrics, pooled=self.scores.pooled)
        notes = tuple([each for each in self.notes if each.config in (None, *candidates.configs)])
        return evolve(self, candidates=candidates, folds=folds, scores=scores, notes=notes)


@frozen(kw_only=True, eq=False)
class Scores:
    """The last three axes of each table are candidates, outcomes and metrics.

    Clusters have no outcome, and their axis of outcomes has one place.
    """

    outcomes: Names
    classes: Levels
    pooled: bool
    by_fold: Floats
    """Each fold's scores. Folds that are pooled count as one fold."""
    mean: Floats
    n: Positions
    std_err: Floats
    replicates: Floats
    """Values whose spread gives `std_err`, and which pair up between runs on the same folds."""
    rows: Positions
    """For each candidate, how many outcomes' values were scored in all."""
    which_rows: Positions
    """For each candidate, a checksum of those rows."""

    @classmethod
    def of(
        cls,
        candidates: Candidates,
        folds: Sequence[FoldResult],
        metrics: MetricSet,
        *,
        pooled: bool,
    ) -> Scores:
        outcomes = next((fold.truth.outcomes for fold in folds if fold.truth), ())
        shape = len(folds[0].tried), len(outcomes) or 1, len(metrics.metrics)
        if pooled:
            mean, n, replicates = _pooled(candidates, folds, metrics, shape)
            by_fold, std_err = mean[None], mean_and_error(replicates)[2]
        else:
            by_fold = replicates = np.full((len(folds), *shape), np.nan)
            for table, fold in zip(by_fold, folds, strict=True):
                if fold.scores:
                    table[list(fold.scores)] = list(fold.scores.values())
            mean, n, std_err = mean_and_error(by_fold)
        # A fold adds to the checksum only if some of its rows were left out, and is weighted by its
        # position.
        lost = np.array([np.where(f.scored > 0, f.which_rows, -len(f.unscored)) for f in folds])
        return cls(
            outcomes=outcomes,
            classes=all_classes(folds),
            pooled=pooled,
            by_fold=by_fold,
            mean=mean,
            n=n,
            std_err=std_err,
            replicates=replicates,
            rows=np.sum([fold.scored for fold in folds], axis=0),
            which_rows=np.arange(1, len(folds) + 1) ** 2 @ lost,
        )


def mean_and_error(values: Floats) -> tuple[Floats, Positions, Floats]:
    """Return the mean along the first axis, the number of values in it, and its standard error."""
    known = ~np.isnan(values)
    n = known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = values.sum(axis=0, where=known) / n
        squares = ((values - mean) ** 2).sum(axis=0, where=known)
        return mean, n, np.where(n > 1, np.sqrt(squares / (n - 1) / n), np.nan)


def all_classes(folds: Sequence[FoldResult]) -> Levels:
    """Return the classes of all the folds. They differ only where a step makes the classes."""
    found = dict.fromkeys(fold.truth.classes for fold in folds if fold.truth)
    return tuple(dict.fromkeys(c for each in sorted(found, key=len, reverse=True) for c in each))


def kept_truth(fold: FoldResult, classes: Levels) -> Floats:
    """Return a fold's outcomes, as positions among the classes of all the folds if they are
    nominal.
    """
    assert fold.truth is not None
    assert fold.truth.rows is not None
    y, own = fold.truth.rows.y, fold.truth.classes
    if own == classes:
        return y
    return np.array([*places_among(own, classes), np.nan]).take(
        np.nan_to_num(y, nan=-1).astype(int)
    )


def kept_predictions(fold: FoldResult, member: int, classes: Levels) -> Floats:
    assert fold.truth is not None
    values, own = fold.predictions[member], fold.truth.classes
    if not classes or (own == classes and values.shape[1] == len(classes)):
        return values
    aligned = np.zeros((len(values), len(classes))) * values[:, :1]
    aligned[:, places_among(own[: values.shape[1]], classes)] = values
    return aligned


def _pooled(
    candidates: Candidates,
    folds: Sequence[FoldResult],
    metrics: MetricSet,
    shape: tuple[int, int, int],
) -> tuple[Floats, Positions, Floats]:
    """Compute each metric of all the folds' predictions together, with a jackknife's pseudo-values.

    For a mean over rows, such as `mae`, those give the usual standard error over the folds.
    """
    groups, classes = min(len(folds), JACKKNIFE_GROUPS), all_classes(folds)
    mean, n = np.full(shape, np.nan), np.zeros(shape, dtype=np.intp)
    replicates = np.full((groups, *shape), np.nan)
    alike = defaultdict(list)
    for member, scored in enumerate(np.array([fold.scored for fold in folds]).T):
        if scored.any():
            alike[tuple(scored.tolist())].append(member)
    for counts, members in alike.items():
        places = np.flatnonzero(counts)
        own = [folds[at] for at in places.tolist()]
        joined = evolve(_joined_truth(own, classes), ids=places)
        every = np.array([[kept_predictions(f, m, classes)[0] for f in own] for m in members])
        tailors = candidates.tailors_of(members)
        predicted = candidates.model.mode.predictions(every, joined.outcomes, classes)
        for outcome, (truth, part) in enumerate(predicted.parts(joined)):
            if not len(truth):
                continue
            whole = Tallies.of(metrics, truth, part, tailors).scores()[:, 0]
            fair = mean[members, outcome] = at_least_chance(whole, metrics, truth, part.values)
            n[members, outcome] = np.where(np.isnan(whole), 0, len(truth))
            group = truth.ids % groups
            present = np.unique(group).tolist()
            with collecting():
                for left_out in present if len(present) > 1 else ():
                    rest = np.flatnonzero(group != left_out)
                    without = Tallies.of(metrics, truth.take(rest), part.take(rest), tailors)
                    change = whole - without.scores()[:, 0]
                    replicates[left_out, members, outcome] = fair + (len(present) - 1) * change
    return mean, n, replicates


def _joined_truth(folds: Sequence[FoldResult], classes: Levels) -> Batch:
    rows = [fold.truth.rows for fold in folds if fold.truth and fold.truth.rows is not None]
    joined = joined_truth(rows, np.concatenate([kept_truth(fold, classes) for fold in folds]))
    return evolve(joined, levels=dict.fromkeys(joined.outcomes, classes) if classes else {})
