"""A sequential search, in which Optuna proposes each candidate from the scores so far."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import whole
from recipes_py.errors import ArgumentError, collecting
from recipes_py.extras import require_extra
from recipes_py.models.core.model import ResolvedModel
from recipes_py.params.parameter import ParameterSet
from recipes_py.params.tunable import arg, argument_values
from recipes_py.progress import progress
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.splits import Resamples, same_splits
from recipes_py.rng import stream_for
from recipes_py.tuning.candidates import Candidates, grid_candidates, tuning_parameters, value_key
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.run import Runner
from recipes_py.tuning.metric_traits import guiding_position
from recipes_py.tuning.record import FoldResult
from recipes_py.tuning.results import TuneResults, run_of
from recipes_py.tuning.scores import Run, Scores

MOST_REPEATS = 20
"""After this many proposals that were already tried, the search draws at random instead."""


@frozen(kw_only=True)
class Bayes:
    iter: int = arg(whole(1))
    no_improve: int = arg(whole(1))

    def run(
        self,
        recipe_spec: RecipeSpec,
        model: ResolvedModel,
        resamples: Resamples,
        initial: object,
        param_info: object,
        control: Control,
    ) -> TuneResults:
        """Run the search.

        The steps and the engine are seeded already, so every round uses those seeds.
        """
        optuna = require_extra("optuna", "optuna", "tune_bayes()")
        parameters = tuning_parameters(recipe_spec, model, resamples, param_info, ranged=True)
        proposals = _Proposals(optuna, parameters, stream_for(None).new_seed())
        if isinstance(initial, TuneResults):
            earlier = run_of(initial)
            _require_same_run(earlier, recipe_spec, model, resamples, control)
            tried, folds = evolve(earlier.candidates, parameters=parameters), list(earlier.folds)
            recipe_spec, model = tried.recipe_spec, tried.model
        else:
            tried, folds = grid_candidates(recipe_spec, model, resamples, initial, parameters), []
        runner = Runner(recipe_spec, model, resamples, control)
        guide = guiding_position(runner.data.metrics, tried, every=True)
        first = max(tried.iterations, default=0) + 1
        fits = len(resamples) * (self.iter + (0 if folds else len(tried)))
        with runner, progress(fits, control.verbose) as tick:
            folds = folds or runner.run(tried, tick)
            losses = _losses(runner, tried, folds, guide)
            for known, loss in zip(tried.values, losses, strict=True):
                proposals.tell(known, loss)
            best, stale = min(losses), 0
            for iteration in range(first, first + self.iter):
                if stale >= self.no_improve or (values := proposals.ask()) is None:
                    break
                one = Candidates.of(recipe_spec, model, parameters, [values])
                more = runner.run(one, tick)
                folds = [_joined(*pair) for pair in zip(folds, more, strict=True)]
                tried = tried.followed_by(one, iteration)
                loss = _losses(runner, tried, folds, guide)[-1]
                proposals.tell(values, loss)
                best, stale = min(best, loss), 0 if loss < best else stale + 1
        tried = evolve(tried, iterations=tried.iterations or (0,) * len(tried))
        rounds = max(tried.iterations)
        line = f"{rounds:,} came one at a time, and shared only the row-wise steps with the others."
        return TuneResults(runner.finish(tried, folds, line))


class _Proposals:
    """The ranges as Optuna sees them: each is a share of the way along it, or a set of choices."""

    def __init__(self, optuna: Any, parameters: ParameterSet, seed: int) -> None:
        self._optuna, self._parameters = optuna, parameters
        self._random = np.random.default_rng(seed)
        self._losses: dict[str, float] = {}
        kinds = optuna.distributions
        self._space = {
            id: kinds.CategoricalDistribution(range(len(parameters[id].values)))
            if parameters[id].values
            else kinds.FloatDistribution(0, 1)
            for id in parameters
        }
        self._at_random()  # Refuses a parameter that has no range.
        with self._quietly():
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=2, multivariate=True)
            self._study = optuna.create_study(sampler=sampler)

    def tell(self, values: Mapping[str, Any], loss: float) -> None:
        self._losses[self._key(values)] = loss
        point = {id: self._parameters[id].place_of(values[id]) for id in self._parameters}
        if None not in point.values():
            trial = self._optuna.trial.create_trial(
                params=point, distributions=self._space, value=loss
            )
            self._study.add_trial(trial)

    def ask(self) -> dict[str, Any] | None:
        """Return a candidate that has not been tried; None if none can be found."""
        for attempt in range(50 * MOST_REPEATS):
            values = self._proposed() if attempt < MOST_REPEATS else self._at_random()
            if self._key(values) not in self._losses:
                return values
        return None

    def _proposed(self) -> dict[str, Any]:
        with self._quietly():
            trial = self._study.ask(self._space)
            # The sampler ignores a failed trial; `tell` adds the candidate as it was rounded.
            self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
        values = {}
        for id, place in trial.params.items():
            choices = self._parameters[id].values
            values[id] = (
                choices[place] if choices else self._parameters[id].drawn(np.array([place]))[0]
            )
        return values

    def _at_random(self) -> dict[str, Any]:
        return {
            id: self._parameters[id].drawn(self._random.random(1))[0] for id in self._parameters
        }

    def _key(self, values: Mapping[str, Any]) -> str:
        chosen = [values[id] for id in self._parameters]
        return repr([float(each) if isinstance(each, int) else each for each in chosen])

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        logging = self._optuna.logging
        level = logging.get_verbosity()
        logging.set_verbosity(logging.ERROR)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", self._optuna.exceptions.ExperimentalWarning)
                yield
        finally:
            logging.set_verbosity(level)


def _losses(
    runner: Runner, candidates: Candidates, folds: Sequence[FoldResult], guide: int
) -> list[float]:
    """Rate candidates by the `guide` metric. Those that left more rows unscored rate worst."""
    metrics = runner.data.metrics
    with collecting():
        scores = Scores.of(candidates, folds, metrics, pooled=runner.data.pooled)
    losses = metrics.metrics[guide].as_loss(scores.mean[:, :, guide])
    if losses.shape[1] > 1:
        # Each outcome counts alike, whatever its units.
        losses = losses / np.abs(losses[np.isfinite(losses).all(axis=1).argmax()])
    usable = scores.rows == scores.rows.max()
    usable[[member for fold in folds for member in fold.failures]] = False
    mean = losses.mean(axis=1)
    return list(np.where(usable & ~np.isnan(mean), mean, np.inf).tolist())


def _joined(earlier: FoldResult, later: FoldResult) -> FoldResult:
    joined = FoldResult.empty(len(earlier.tried) + 1, len(earlier.unscored))
    joined.take_in(earlier)
    joined.take_in(later, start=len(earlier.tried))
    return joined


def _require_same_run(
    initial: Run,
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    resamples: Resamples,
    control: Control,
) -> None:
    theirs = initial.candidates
    if not (
        _described(theirs.recipe_spec, theirs.model) == _described(recipe_spec, model)
        and initial.metrics == control.metrics_for(model)
        and same_splits(initial.resamples, resamples)
    ):
        raise ArgumentError(
            "`initial` must be this workflow's results, with the same resamples and metrics."
        )
    if control.save_pred and initial.rows is None:
        raise ArgumentError("save_pred=True needs `initial` results that kept their predictions.")


def _described(recipe_spec: RecipeSpec, model: ResolvedModel) -> object:
    """Return everything that shapes a workflow's fits, except the seeds that each run draws."""
    roles = {name: column.roles for name, column in recipe_spec.schema.columns.items()}
    arguments = [
        (type(holder), {k: value_key(v) for k, v in argument_values(holder).items() if k != "seed"})
        for holder in (*recipe_spec.steps, model.engine, *model.adjustments)
    ]
    return roles, recipe_spec.case_weights, model.mode, arguments
