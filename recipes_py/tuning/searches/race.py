"""Racing: candidates that are clearly worse than the best are spared the remaining folds."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, whole
from recipes_py.errors import ArgumentError, collecting
from recipes_py.metrics.base import MetricSet
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.params.tunable import arg
from recipes_py.progress import progress
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.run import Runner
from recipes_py.tuning.metric_traits import guiding_position
from recipes_py.tuning.overlap import overlap
from recipes_py.tuning.results import TuneResults
from recipes_py.tuning.scores import Scores


@frozen(kw_only=True)
class Race:
    burn_in: int = arg(whole(2))
    alpha: float = arg(number(0, 0.5, exclusive=True))
    num_ties: int = arg(whole(1))

    def run(self, candidates: Candidates, resamples: Resamples, control: Control) -> TuneResults:
        if len(resamples) <= self.burn_in:
            raise ArgumentError(
                f"A race needs more than burn_in={self.burn_in} resamples, and got "
                f"{resamples.description}. Use vfold_cv(), or tune_grid()."
            )
        runner = Runner(candidates.recipe_spec, candidates.model, resamples, control)
        alive, ties, pooled = np.arange(len(candidates)), 0, runner.data.pooled
        metrics, shared = runner.data.metrics, overlap(runner.folds)
        guide = guiding_position(metrics, candidates)
        with runner, progress(len(resamples) * len(candidates), control.verbose) as tick:
            # One row says little, so when folds have one row each, a stage takes a tenth of the
            # folds.
            stage = -(-len(resamples) // 10) if pooled else 1
            folds = runner.run(
                candidates,
                tick,
                range(
                    max(self.burn_in, min(3 * stage, len(resamples))) if pooled else self.burn_in
                ),
            )
            for at in range(len(folds), len(resamples), stage):
                ties += len(alive) == 2
                with collecting():
                    scores = Scores.of(candidates, folds, metrics, pooled=pooled)
                alpha = 0.5 if ties > self.num_ties else self.alpha
                alive = _survivors(scores, metrics, guide, alive, alpha, shared)
                places = range(at, min(at + stage, len(resamples)))
                folds += runner.run(candidates, tick, places, set(alive.tolist()))
                tick(len(places) * (len(candidates) - len(alive)))
        fits, most = sum(int(fold.tried.sum()) for fold in folds), len(folds) * len(candidates)
        line = (
            f"The race took {fits:,} of the grid's {most:,} fits, and {len(alive):,} finished it."
        )
        return TuneResults(runner.finish(candidates, folds, line))


def _survivors(
    scores: Scores, metrics: MetricSet, guide: int, alive: Positions, alpha: float, shared: float
) -> Positions:
    """Return the candidates that scored the most rows and are still in the race for any outcome."""
    alive = alive[scores.rows[alive] == scores.rows[alive].max()]
    losses = metrics.metrics[guide].as_loss(scores.replicates[..., guide][:, alive])
    racing = [still_in_the_race(each, alpha, shared) for each in np.moveaxis(losses, 2, 0)]
    return np.asarray(alive.compress(np.any(racing, axis=0)))


def still_in_the_race(losses: Floats, alpha: float, shared: float = 0) -> Mask:
    """Mark the candidates that a two-way analysis of variance cannot tell from the best.

    The candidates are the columns of `losses`. One that lacks a score could never be chosen, so it
    is dropped too. `shared` is the folds' `overlap`, which widens the margin.
    """
    from scipy.special import stdtrit

    known = np.isfinite(losses)
    fullest = known.sum(axis=0) == known.sum(axis=0).max()
    table = losses[np.ix_(known[:, fullest].all(axis=1), fullest)]
    folds, count = table.shape
    if folds < 2 or count < 2 or np.isinf(shared):
        return np.asarray(fullest)
    table = table - table.mean(axis=1, keepdims=True)
    means, df = table.mean(axis=0), (folds - 1) * (count - 1)
    error = np.sqrt(2 * ((table - means) ** 2).sum() / df * (1 / folds + shared))
    # Candidates that are the same model differ by rounding alone.
    margin = max(stdtrit(df, 1 - alpha) * error, 1e-12 * np.abs(losses[known]).min())
    fullest[fullest] = means - means.min() <= margin
    return np.asarray(fullest)
