"""Holding numerical libraries to one thread, since threaded sums round differently."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a block with BLAS and OpenMP on one thread."""
    pools = _pools(len(sys.modules))
    with _blas.held(pools), pools.select(user_api="openmp").limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _pools(modules: int) -> Any:
    """The loaded libraries. Finding them is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _BlasLimit:
    """BLAS has one limit for the process, so only the last thread to leave may lift it."""

    def __init__(self) -> None:
        self._lock, self._users, self._saved = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, pools: Any) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._saved.enter_context(pools.select(user_api="blas").limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._saved.close()


_blas = _BlasLimit()
