"""Who gets the threads. BLAS is often held to one, since threaded sums round differently."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import lru_cache
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a block with BLAS and OpenMP on one thread."""
    pools = _pools(len(sys.modules))
    with _blas.held(pools), pools.select(user_api="openmp").limit(limits=1):
        yield


def blas_threads() -> int:
    """The threads that BLAS may use now, which is what the user has allowed."""
    pools = _pools(len(sys.modules)).select(user_api="blas").lib_controllers
    return min((pool.num_threads for pool in pools), default=1)


def side_by_side(work: Callable[[A], T], items: Sequence[A], threads: int) -> list[T]:
    """Do some work on each item, with BLAS's threads spent on items instead of within them."""
    if threads < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        with one_thread():
            futures = [pool.submit(copy_context().run, work, item) for item in items]
            return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@lru_cache(maxsize=1)
def _pools(modules: int) -> Any:
    """The loaded libraries. Finding them is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _BlasLimit:
    """BLAS has one limit for the process, so only the last thread to leave may lift it."""

    def __init__(self) -> None:
        self._lock, self._users, self._saved = threading.Lock(), 0, ExitStack()
        self._limited: Any = None

    @contextmanager
    def held(self, pools: Any) -> Iterator[None]:
        with self._lock:
            if pools is not self._limited:
                self._saved.enter_context(pools.select(user_api="blas").limit(limits=1))
                self._limited = pools
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._saved.close()
                    self._limited = None


_blas = _BlasLimit()
