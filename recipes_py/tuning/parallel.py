"""Folds on other processes or machines, through joblib."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from recipes_py.errors import RecipesError
from recipes_py.numerics.threads import one_thread
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.fold import FoldRun, Ground, Task
from recipes_py.tuning.scoring import FoldResult


def run_task(
    ground: Ground,
    candidates: Candidates,
    task: Task,
    tick: Callable[[int], object] = lambda done: None,
) -> FoldResult:
    """One thread wherever it runs: then workers do not crowd one another, and all round alike."""
    with one_thread():
        return FoldRun(ground, candidates, task, tick).run()


class Workers:
    """The workers that `n_jobs`, or else an enclosing `joblib.parallel_config`, provides."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._sent: dict[str, tuple[object, Any]] = {}
        self.count = 1
        # Nobody has configured joblib without importing it, and the import is slow.
        if n_jobs not in (None, 1) or (n_jobs is None and "joblib" in sys.modules):
            from joblib import effective_n_jobs

            self.count = effective_n_jobs(n_jobs)

    def run(
        self, ground: Ground, candidates: Candidates, tasks: Sequence[Task]
    ) -> Iterator[FoldResult]:
        """The tasks' results in order. An error is that of the first task to have one."""
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        backend = get_active_backend()[0]
        shared = self._send(backend, "ground", ground), self._send(backend, "grid", candidates)
        streams = backend.supports_return_generator
        parallel = Parallel(self._n_jobs, return_as="generator" if streams else "list")
        results = parallel(delayed(_attempt)(*shared, [task]) for task in tasks)
        try:
            for result in results:
                if isinstance(result, RecipesError):
                    raise result
                yield result
        finally:
            if streams:
                with _ignoring(".*tasks.*"):
                    results.close()

    def _send(self, backend: Any, kind: str, value: object) -> Any:
        """On Dask, a handle that each worker fetches once; elsewhere, the value."""
        if not hasattr(backend, "client"):
            return value
        if self._sent.get(kind, [None])[0] is not value:
            # Scattered data dies with its worker. The result of a task is simply made again.
            with _ignoring("Sending large graph"):
                self._sent[kind] = value, backend.client.submit(_itself, value, pure=False)
        return self._sent[kind][1]


def _attempt(
    ground: Ground, candidates: Candidates, boxed: list[Task]
) -> FoldResult | RecipesError:
    """The task comes in a list, which joblib does not scatter."""
    from joblib import parallel_config

    try:
        # Otherwise an estimator's own use of joblib would go back to the cluster.
        with parallel_config(backend="sequential"):
            return run_task(ground, candidates, boxed[0])
    except RecipesError as error:
        return error


def _itself(value: object) -> object:
    return value


@contextmanager
def _ignoring(message: str) -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message, UserWarning)
        yield
