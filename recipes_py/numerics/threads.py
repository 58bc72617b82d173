"""Who gets the threads. BLAS is often held to one, since threaded sums round differently."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import lru_cache
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a block with BLAS and OpenMP on one thread."""
    shared, own = _by_scope(_pools(len(sys.modules)))
    with _process_limit.held(shared):
        before = _limited(own)
        try:
            yield
        finally:
            _restore(before)


def blas_threads() -> int:
    """The threads that BLAS may use now, which is what the user has allowed."""
    pools = _pools(len(sys.modules)).select(user_api="blas").lib_controllers
    return min((pool.num_threads for pool in pools), default=1)


def side_by_side(work: Callable[[A], T], items: Sequence[A], threads: int) -> list[T]:
    """Do some work on each item, with BLAS's threads spent on items instead of within them.

    In such work a long product with a small result is written `np.dot`: `@` keeps the interpreter's
    lock unless its result has over 500 numbers.
    """
    if threads < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    def alone(item: A) -> T:
        with one_thread():
            return work(item)

    pool = ThreadPoolExecutor(threads)
    try:
        with one_thread():
            futures = [pool.submit(copy_context().run, alone, item) for item in items]
            return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@lru_cache(maxsize=1)
def _pools(modules: int) -> Any:
    """The loaded libraries. Finding them is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@lru_cache(maxsize=1)
def _by_scope(pools: Any) -> tuple[list[Any], list[Any]]:
    """The libraries with one limit for the process, and those with one for each thread.

    By threadpoolctl's documentation, the second kind are OpenMP, MKL, and OpenBLAS on OpenMP.
    """
    own = [
        each
        for each in pools.lib_controllers
        if each.internal_api in ("openmp", "mkl")
        or (each.internal_api == "openblas" and each.threading_layer == "openmp")
    ]
    return [each for each in pools.lib_controllers if each not in own], own


def _limited(libraries: Sequence[Any]) -> list[tuple[Any, int]]:
    before = [(each, each.num_threads) for each in libraries]
    _restore([(each, 1) for each, threads in before if threads != 1])
    return [(each, threads) for each, threads in before if threads not in (1, None)]


def _restore(limits: Sequence[tuple[Any, int]]) -> None:
    for library, threads in limits:
        library.set_num_threads(threads)
        # In recent threadpoolctl, the thread that limits OpenBLAS shuts out all the others.
        getattr(library, "clear_controlling_thread", lambda: None)()


class _ProcessLimit:
    """A limit on the whole process, which only the last thread to leave may lift."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._before: list[tuple[Any, int]] = []

    @contextmanager
    def held(self, libraries: Sequence[Any]) -> Iterator[None]:
        with self._lock:
            self._before += _limited(libraries)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    _restore(self._before[::-1])
                    self._before = []


_process_limit = _ProcessLimit()
