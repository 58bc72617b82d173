"""Folds on other processes or machines, through joblib."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from typing import Any, Protocol, TypeVar

from attrs import evolve

from recipes_py.catalog import CLUSTERS, resolved
from recipes_py.errors import RecipesError, collecting, redirected_warnings
from recipes_py.numerics.threads import one_thread
from recipes_py.steps.core.remembering import remembering
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.merged import first_rows
from recipes_py.tuning.execution.recorder import Recorder, Task
from recipes_py.tuning.execution.rows import fit_plainly
from recipes_py.tuning.execution.walk import walk
from recipes_py.tuning.record import FoldResult

S = TypeVar("S")
T = TypeVar("T")


def run_task(
    data: RunData,
    candidates: Candidates,
    task: Task,
    tick: Callable[[int], object] = lambda done: None,
) -> FoldResult:
    """Run a task on one thread, so that workers do not compete for cores and all round alike."""
    with one_thread(), remembering():
        recorder = Recorder(data, candidates, task, tick)
        with recorder.recording():
            if task.plan:
                walk(task.plan, first_rows(recorder), recorder)
            for member in () if task.plan else task.members:
                fit_plainly(member, recorder)
        return recorder.result


class Handle(Protocol):
    """What a task carries in place of a value that a cluster's workers already have."""

    def open(self) -> Any: ...


class Workers:
    """The workers that `n_jobs`, or else an enclosing `joblib.parallel_config`, provides."""

    def __init__(self, n_jobs: int | None, data: RunData) -> None:
        self._n_jobs, self._data, self._held = n_jobs, data, ExitStack()
        self._handle: Handle | None = None
        self.count = 1
        # Nobody has configured joblib without importing it, and the import is slow.
        if n_jobs not in (None, 1) or (n_jobs is None and "joblib" in sys.modules):
            from joblib import effective_n_jobs

            self.count = effective_n_jobs(n_jobs)

    def run(self, candidates: Candidates, tasks: Sequence[Task]) -> Iterator[FoldResult]:
        """Yield the tasks' results in order. If some fail, raise the error of the first."""
        # A cluster's workers may not see the checkpoint's folder, so their results are kept here.
        here = self._sent() is not self._data
        given = [evolve(task, pieces=None) if here else task for task in tasks]
        with closing(self.map(run_task, candidates, given)) as results:
            for task, result in zip(tasks, results, strict=True):
                if here and task.pieces:
                    task.pieces.keep(result, result.members, result.warnings)
                yield result

    def map(
        self, work: Callable[[RunData, Candidates, S], T], candidates: Candidates, jobs: Sequence[S]
    ) -> Generator[T, None, None]:
        """Yield what `work` gives for each job, in order."""
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        sent, streams = self._sent(), get_active_backend()[0].supports_return_generator
        parallel = Parallel(self._n_jobs, return_as="generator" if streams else "list")
        # scikit-learn keeps its configuration for each thread.
        config = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None
        boxes = ([(work, sent, candidates, job, config)] for job in jobs)
        # Threads inherit the thread limits and warning filters that are set here, and so never
        # change them.
        with one_thread(), redirected_warnings():
            results = parallel(map(delayed(_attempt), boxes))
            try:
                for result in results:
                    if isinstance(result, RecipesError):
                        raise result
                    yield result
            finally:
                if streams:
                    with collecting():
                        results.close()

    def close(self) -> None:
        """Let a cluster forget the data."""
        self._held.close()

    def _sent(self) -> RunData | Handle:
        """Return a handle to what a cluster's workers were sent once, or else the data itself."""
        from joblib.parallel import get_active_backend

        backend = get_active_backend()[0]
        if (send := CLUSTERS.get(type(backend).__name__)) is None:
            return self._data
        if self._handle is None:
            self._handle = self._held.enter_context(resolved(send)(backend.client, self._data))
        return self._handle


def _attempt(
    boxed: list[tuple[Callable[..., T], RunData | Handle, Candidates, Any, Any]],
) -> T | RecipesError:
    """Run one job on a worker.

    The arguments come in a list, so that joblib does not scatter them.
    """
    from joblib import parallel_config

    work, sent, candidates, job, config = boxed[0]
    configured: Any = nullcontext()
    if config is not None:
        from sklearn import config_context

        configured = config_context(**config)
    try:
        # Otherwise an estimator's own use of joblib would go back to the cluster.
        with parallel_config(backend="sequential"), configured:
            return work(sent if isinstance(sent, RunData) else sent.open(), candidates, job)
    except RecipesError as error:
        return error
