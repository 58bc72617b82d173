"""A run: candidates on folds, by the quickest route that gives the same results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, instance, must_be, optional, require_room, whole
from recipes_py.columns.levels import KnownLevels
from recipes_py.errors import ArgumentError, collecting, listed
from recipes_py.metrics.base import Metric, MetricSet, metric_set
from recipes_py.metrics.defaults import DEFAULT_METRICS
from recipes_py.metrics.labels import check_event_level
from recipes_py.models.engine import LinearEngine
from recipes_py.models.spec import ModelSpec
from recipes_py.numerics.threads import side_by_side
from recipes_py.params.tunable import arg
from recipes_py.recipes.recipe import Recipe
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.explain import explain
from recipes_py.tuning.fold import FoldRun, Ground, Task, folds_in_memory
from recipes_py.tuning.layout import Layout, shared_matrix
from recipes_py.tuning.notes import collect_notes, report
from recipes_py.tuning.parallel import Workers, run_task
from recipes_py.tuning.partitions import Part, fold_threads, partitions, read_parts
from recipes_py.tuning.plan import Node, levels, plan_nodes, restricted, run_row_wise
from recipes_py.tuning.progress import progress
from recipes_py.tuning.results import LastFit, TuneResults
from recipes_py.tuning.scores import Scores
from recipes_py.tuning.scoring import FoldResult

Tick = Callable[[int], object]


def _job_count(name: str, value: Any) -> int:
    if not (count := int(whole()(name, value))):
        raise must_be(name, "a number of workers, or -1 for one on each core", value)
    return count


@frozen(kw_only=True)
class Control:
    """The options that every kind of run takes."""

    metrics: object = None
    save_pred: bool = arg(flag, False)
    reuse: bool = arg(flag, True)
    verbose: bool = arg(flag, False)
    n_jobs: int | None = arg(optional(_job_count), None)
    event_level: str | None = arg(check_event_level, None)

    def metrics_for(self, spec: ModelSpec) -> MetricSet:
        mode, metrics = spec.known_mode, self.metrics
        if mode not in DEFAULT_METRICS:
            raise ArgumentError(f"{spec.model} has no outcome to be scored against.")
        if metrics is None:
            metrics = DEFAULT_METRICS[mode]
        elif isinstance(metrics, Metric | list | tuple):
            metrics = metric_set(metrics) if isinstance(metrics, Metric) else metric_set(*metrics)
        chosen: MetricSet = instance(MetricSet, "a metric set, such as metric_set(rmse)")(
            "metrics", metrics
        )
        if wrong := [metric.name for metric in chosen if metric.mode != mode]:
            raise ArgumentError(
                f"{listed(wrong)} cannot score a {mode} model. Use metrics such as "
                f"{DEFAULT_METRICS[mode]!r}."
            )
        if self.event_level is None:
            return chosen
        if mode != "classification":
            raise ArgumentError("`event_level` is for classification.")
        options = {"event_level": self.event_level}
        return MetricSet(tuple(metric.with_shared_options(options) for metric in chosen))


def resample(candidates: Candidates, resamples: Resamples, control: Control) -> TuneResults:
    """Score every candidate on every fold, and give the run's warnings."""
    runner = Runner(candidates.recipe, candidates.spec, resamples, control)
    with runner, progress(len(resamples) * len(candidates), control.verbose) as tick:
        folds = runner.run(candidates, tick)
    return runner.results(candidates, folds)


def fit_last(candidates: Candidates, resamples: Resamples, control: Control) -> LastFit:
    """Fit the one candidate on a split's training rows, and score it on the testing rows."""
    runner = Runner(candidates.recipe, candidates.spec, resamples, control)
    run = FoldRun(runner.ground, candidates, Task(resamples[0], [0]), lambda done: None)
    results = runner.results(candidates, [run.run()])
    assert run.last_fit is not None
    return LastFit.of(results, run.last_fit)


class Runner:
    """Runs any candidates of one workflow on one set of resamples, as often as a search asks.

    Call `run` within a `with` block, at whose end any workers let go of the data.
    """

    def __init__(
        self,
        recipe: Recipe,
        spec: ModelSpec,
        resamples: Resamples,
        control: Control,
        known_levels: KnownLevels | None = None,
    ) -> None:
        metrics = control.metrics_for(spec)
        start = recipe.start(resamples.shared_frame, known_levels)
        shared = run_row_wise(recipe.steps, start) if control.reuse else None
        self.resamples, self._steps = resamples, recipe.steps
        self.ground = Ground(
            start.table.frame,
            start.known_levels,
            shared,
            metrics,
            control.save_pred,
            resamples.pooled,
        )
        self._workers = Workers(control.n_jobs, self.ground)
        self._plan: tuple[Candidates, tuple[Node, ...]] | None = None
        self._parts: tuple[list[int], list[Part] | None] = [], None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *error: object) -> None:
        self._workers.close()

    def run(
        self,
        candidates: Candidates,
        tick: Tick,
        folds: Sequence[int] | None = None,
        members: Set[int] | None = None,
    ) -> list[FoldResult]:
        """The results on some folds, by default all; for some candidates, by default all."""
        folds = range(len(self.resamples)) if folds is None else folds
        if self.ground.keep_predictions or self.ground.pooled:
            rows = len(candidates) * sum(self.resamples[at].sizes[1] for at in folds)
            columns = len(candidates.parameters) + 5
            require_room(rows, columns, "The predictions", "Use a smaller grid, or no save_pred.")
        work = self._work(candidates, members)
        done = dict(self._by_merging(candidates, work, set(folds), tick))
        if left := [at for at in folds if at not in done]:
            done |= zip(left, self._by_rows(candidates, work, left, tick), strict=True)
        return [done[at] for at in folds]

    def results(
        self, candidates: Candidates, folds: Sequence[FoldResult], search: str = ""
    ) -> TuneResults:
        """Sum up a run, and give its warnings. `search` is a line for `explain()`."""
        ground, resamples = self.ground, self.resamples
        notes = collect_notes(candidates, ground.frame, resamples, folds)
        report(candidates, ground.frame, resamples, folds, notes)
        ahead = self._matrix[1].ahead if "_matrix" in vars(self) and self._matrix else {}
        return TuneResults(
            candidates=candidates,
            resamples=resamples,
            metrics=ground.metrics,
            folds=tuple(folds),
            scores=Scores.of(resamples, folds, ground.metrics),
            notes=notes,
            explanation=explain(candidates, ground, self._roots(candidates), ahead, folds, search),
            has_predictions=ground.keep_predictions,
        )

    def _roots(self, candidates: Candidates) -> tuple[Node, ...]:
        shared = self.ground.shared
        if self._plan is None or self._plan[0] is not candidates:
            self._plan = candidates, () if shared is None else plan_nodes(candidates, shared)
        return self._plan[1]

    def _work(self, candidates: Candidates, members: Set[int] | None) -> Sequence[Node | int]:
        if self.ground.shared is None:
            return range(len(candidates)) if members is None else sorted(members)
        roots = self._roots(candidates)
        return roots if members is None else restricted(roots, members)

    def _by_merging(
        self, candidates: Candidates, work: Sequence[Node | int], wanted: Set[int], tick: Tick
    ) -> Iterator[tuple[int, FoldResult]]:
        """The folds that can be done from merged moments. That is quicker here than elsewhere."""
        if self.ground.shared is None or not isinstance(candidates.engine, LinearEngine):
            return
        for run in self._partitions:
            places = [place for place, at in enumerate(run) if at in wanted]
            if not places or self._matrix is None:
                continue
            frame, layout = self._matrix
            if self._parts[0] is not run:
                self._parts = run, None  # Let go of the last parts before reading the next.
                self._parts = run, read_parts(frame, layout.names, [self.resamples[i] for i in run])
            if self._parts[1] is None:
                continue

            def one(place: int, layout: Layout = layout) -> tuple[int, FoldResult]:
                run, parts = self._parts
                assert parts is not None
                task = Task(self.resamples[run[place]], work)
                merged = layout, parts[place], parts[:place] + parts[place + 1 :]
                return run[place], FoldRun(self.ground, candidates, task, tick).run(merged)

            ours = all(metric.thread_safe for metric in self.ground.metrics)
            threads = fold_threads(len(frame), len(layout.names), len(places)) if ours else 1
            room = folds_in_memory(len(frame) // len(run) * len(candidates))
            # Redirecting Python's warnings is slow, so it is done once for all the folds.
            with collecting(foreign=True):
                done = side_by_side(one, places, min(threads, room))
            yield from done

    @cached_property
    def _partitions(self) -> list[list[int]]:
        return [run for run in partitions(self.resamples.splits, len(self.ground.frame)) if run[1:]]

    @cached_property
    def _matrix(self) -> tuple[pd.DataFrame, Layout] | None:
        assert self.ground.shared is not None
        return shared_matrix(self._steps, self.ground.shared)

    def _by_rows(
        self, candidates: Candidates, work: Sequence[Node | int], folds: list[int], tick: Tick
    ) -> list[FoldResult]:
        # SciPy has a BLAS of its own, which must be loaded before it can be held to one thread.
        import scipy.linalg  # noqa: F401

        ground, workers = self.ground, self._workers
        shares = _shares(work, -(-2 * workers.count // len(folds))) if workers.count > 1 else [work]
        if workers.count == 1 or len(shares) * len(folds) == 1:
            tasks = [Task(self.resamples[at], work) for at in folds]
            return [run_task(ground, candidates, task, tick) for task in tasks]
        # Workers get the data once, so a split goes with only its positions.
        bare = pd.DataFrame(index=pd.RangeIndex(len(ground.frame)))
        tasks = [Task(self.resamples[at].on(bare), share) for at in folds for share in shares]
        results: list[FoldResult] = []
        for count, result in enumerate(workers.run(candidates.without_data, tasks)):
            tick(int(result.tried.sum()))
            if count % len(shares):
                results[-1].take_in(result)
            else:
                results.append(result)
        return results


def _shares(work: Sequence[Node | int], count: int) -> list[Sequence[Node | int]]:
    """A fold's work in up to `count` runs, for when there are too few folds to go round."""
    nodes = [each for each in work if not isinstance(each, int)]
    if not nodes:
        return [share.tolist() for share in np.array_split(np.array(work), min(count, len(work)))]
    *_, leaves = levels(nodes)
    return [
        restricted(nodes, {member for at in share.tolist() for member in leaves[at].members})
        for share in np.array_split(np.arange(len(leaves)), min(count, len(leaves)))
    ]
