"""Folds on other processes or machines, through joblib."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from recipes_py.errors import RecipesError
from recipes_py.numerics.threads import one_thread
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.fold import FoldRun, Ground, Task
from recipes_py.tuning.scoring import FoldResult

if TYPE_CHECKING:
    from recipes_py.tuning.cluster import Parcel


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

    def __init__(self, n_jobs: int | None, ground: Ground) -> None:
        self._n_jobs, self._ground, self._held = n_jobs, ground, ExitStack()
        self._parcel: Parcel | None = None
        self.count = 1
        # Nobody has configured joblib without importing it, and the import is slow.
        if n_jobs not in (None, 1) or (n_jobs is None and "joblib" in sys.modules):
            from joblib import effective_n_jobs

            self.count = effective_n_jobs(n_jobs)

    def run(self, candidates: Candidates, tasks: Sequence[Task]) -> Iterator[FoldResult]:
        """The tasks' results in order. An error is that of the first task to have one."""
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        backend = get_active_backend()[0]
        sent, streams = self._send(backend), backend.supports_return_generator
        parallel = Parallel(self._n_jobs, return_as="generator" if streams else "list")
        results = parallel(delayed(_attempt)([(sent, candidates, task)]) for task in tasks)
        try:
            for result in results:
                if isinstance(result, RecipesError):
                    raise result
                yield result
        finally:
            if streams:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", ".*tasks.*", UserWarning)
                    results.close()

    def close(self) -> None:
        """Let a cluster forget the data."""
        self._held.close()

    def _send(self, backend: Any) -> Ground | Parcel:
        """On Dask, a handle to what each worker was sent once; elsewhere, the data itself."""
        if not hasattr(backend, "client"):
            return self._ground
        if self._parcel is None:
            from recipes_py.tuning.cluster import on_every_worker

            self._parcel = self._held.enter_context(on_every_worker(backend.client, self._ground))
        return self._parcel


def _attempt(boxed: list[tuple[Ground | Parcel, Candidates, Task]]) -> FoldResult | RecipesError:
    """The arguments come in a list, which joblib does not scatter."""
    from joblib import parallel_config

    sent, candidates, task = boxed[0]
    try:
        # Otherwise an estimator's own use of joblib would go back to the cluster.
        with parallel_config(backend="sequential"):
            return run_task(sent if isinstance(sent, Ground) else sent.open(), candidates, task)
    except RecipesError as error:
        return error
