"""A run: every candidate on every fold."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from recipes_py.arguments import flag, instance, must_be, require_room
from recipes_py.errors import ArgumentError, listed
from recipes_py.metrics.base import Metric, MetricSet, metric_set
from recipes_py.metrics.defaults import DEFAULT_METRICS
from recipes_py.models.spec import ModelSpec
from recipes_py.resampling.splits import Resamples, Split
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.explain import explain
from recipes_py.tuning.fold import FoldRun, Job
from recipes_py.tuning.notes import Note, collect_notes, report
from recipes_py.tuning.partitions import partitions, read_parts
from recipes_py.tuning.plan import make_plan
from recipes_py.tuning.progress import progress
from recipes_py.tuning.results import LastFit, TuneResults
from recipes_py.tuning.scoring import FoldResult
from recipes_py.tuning.states import matrix_columns


def resample(
    candidates: Candidates, resamples: Resamples, metrics: object, *, save_pred: bool, reuse: bool
) -> TuneResults:
    """Score the candidates on the folds, by a plan if `reuse`, and give the run's warnings."""
    job = make_job(candidates, resamples, metrics, save_pred=save_pred, reuse=reuse)
    with progress(len(resamples) * len(candidates)) as tick:
        folds = tuple(_run_folds(job, resamples.splits, tick))
    return TuneResults(*_concluded(job, resamples, folds))


def fit_last(candidates: Candidates, resamples: Resamples, metrics: object) -> LastFit:
    """Fit the one candidate on a split's training rows, and score it on the testing rows."""
    job = make_job(candidates, resamples, metrics, save_pred=True, reuse=False)
    run = FoldRun(job, resamples[0], lambda done: None)
    concluded = _concluded(job, resamples, (run.run([0]),))
    assert run.last_fit is not None
    return LastFit(*concluded, run.last_fit)


def as_resamples(resamples: object) -> Resamples:
    if not isinstance(resamples, Resamples):
        raise must_be("resamples", "a resample set, as from vfold_cv()", resamples, wrong_type=True)
    return resamples


def make_job(
    candidates: Candidates, resamples: Resamples, metrics: object, *, save_pred: bool, reuse: bool
) -> Job:
    chosen = _metrics_for(candidates.spec, metrics)
    if flag("save_pred", save_pred):
        rows = len(candidates) * sum(len(split.out_id) for split in resamples)
        columns = len(candidates.parameters) + 5
        require_room(rows, columns, "The saved predictions", "Use a smaller grid, or no save_pred.")
    start = candidates.recipe.start(resamples.shared_frame)
    plan = make_plan(candidates, start) if flag("reuse", reuse) else None
    return Job(candidates, chosen, start.table.frame, start.known_levels, plan, save_pred)


def _run_folds(
    job: Job, splits: tuple[Split, ...], tick: Callable[[int], object]
) -> Iterator[FoldResult]:
    plan = job.plan
    nodes = range(len(job.candidates)) if plan is None else plan.roots
    names = matrix_columns(plan.shared.schema) if plan and plan.roots[0].affine else None
    for run in partitions(splits, len(job.frame)):
        parts = None
        if plan and names and len(run) > 1:
            parts = read_parts(plan.shared.table.frame, names, [splits[at] for at in run])
        for place, at in enumerate(run):
            fold = FoldRun(job, splits[at], tick)
            yield fold.run(
                nodes, (parts and (parts[place], parts[:place] + parts[place + 1 :])) or None
            )


def _concluded(
    job: Job, resamples: Resamples, folds: tuple[FoldResult, ...]
) -> tuple[Candidates, Resamples, MetricSet, tuple[FoldResult, ...], tuple[Note, ...], str]:
    notes = collect_notes(job, resamples, folds)
    report(job, resamples, folds, notes)
    return job.candidates, resamples, job.metrics, folds, notes, explain(job, folds)


def _metrics_for(spec: ModelSpec, metrics: object) -> MetricSet:
    mode = spec.known_mode
    if mode not in DEFAULT_METRICS:
        raise ArgumentError(f"{spec.model} has no outcome to be scored against.")
    if metrics is None:
        return DEFAULT_METRICS[mode]
    if isinstance(metrics, Metric | list | tuple):
        metrics = metric_set(metrics) if isinstance(metrics, Metric) else metric_set(*metrics)
    chosen: MetricSet = instance(MetricSet, "a metric set, such as metric_set(rmse)")(
        "metrics", metrics
    )
    if wrong := [metric.name for metric in chosen if metric.mode != mode]:
        raise ArgumentError(
            f"{listed(wrong)} cannot score a {mode} model. Use metrics such as "
            f"{DEFAULT_METRICS[mode]!r}."
        )
    return chosen
