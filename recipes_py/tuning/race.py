"""Racing: candidates that are clearly worse than the best are spared the remaining folds."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.arguments import number, whole
from recipes_py.errors import ArgumentError
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.params.tunable import arg
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.progress import progress
from recipes_py.tuning.results import TuneResults
from recipes_py.tuning.run import Control, Runner


@frozen(kw_only=True)
class Race:
    burn_in: int = arg(whole(2))
    alpha: float = arg(number(0, 0.5, exclusive=True))
    num_ties: int = arg(whole(1))

    def run(self, candidates: Candidates, resamples: Resamples, control: Control) -> TuneResults:
        if resamples.pooled or len(resamples) <= self.burn_in:
            raise ArgumentError(
                f"A race needs more than burn_in={self.burn_in} resamples, each with several "
                f"assessment rows, and got {resamples.description}. Use vfold_cv(), or tune_grid()."
            )
        runner = Runner(candidates.recipe, candidates.spec, resamples, control)
        metric, alive, ties = runner.ground.metrics.metrics[0], np.arange(len(candidates)), 0
        with runner, progress(len(resamples) * len(candidates), control.verbose) as tick:
            folds = runner.run(candidates, tick, range(self.burn_in))
            for at in range(self.burn_in, len(resamples)):
                losses = metric.as_loss(np.array([fold.scores[alive, 0] for fold in folds]))
                ties += len(alive) == 2
                alive = alive[
                    still_in_the_race(losses, 0.5 if ties > self.num_ties else self.alpha)
                ]
                folds += runner.run(candidates, tick, [at], set(alive.tolist()))
                tick(len(candidates) - len(alive))
        fits, most = sum(int(fold.tried.sum()) for fold in folds), len(folds) * len(candidates)
        line = (
            f"The race took {fits:,} of the grid's {most:,} fits, and {len(alive):,} finished it."
        )
        return runner.results(candidates, folds, line)


def still_in_the_race(losses: Floats, alpha: float) -> Mask:
    """Which candidates (columns) a two-way analysis of variance cannot tell from the best.

    One that lacks a score which another has could not be chosen, so it goes too.
    """
    from scipy.special import stdtrit

    known = np.isfinite(losses)
    fullest = known.sum(axis=0) == known.sum(axis=0).max()
    table = losses[np.ix_(known[:, fullest].all(axis=1), fullest)]
    folds, count = table.shape
    if folds < 2 or count < 2:
        return np.asarray(fullest)
    table = table - table.mean(axis=1, keepdims=True)
    means, df = table.mean(axis=0), (folds - 1) * (count - 1)
    error = np.sqrt(2 * ((table - means) ** 2).sum() / df / folds)
    # Candidates that are the same model differ by rounding alone.
    margin = max(stdtrit(df, 1 - alpha) * error, 1e-12 * np.abs(losses[known]).min())
    fullest[fullest] = means - means.min() <= margin
    return np.asarray(fullest)
