"""Running another library's estimator: on one thread, seeded, and with its warnings read."""

from __future__ import annotations

import random
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from recipes_py.errors import collecting, issue, warn
from recipes_py.numerics.threads import one_thread

_UNCONVERGED = "converge|terminated early"
_INTERRUPTED = "Training interrupted by user"
_SPURIOUS = (
    # scikit-learn's forests empty Python's warning filters for a moment, and one on another thread
    # takes that for a misuse. LightGBM makes up names for an array's columns, and then misses them.
    r"parallel\.delayed` should be used with|valid feature names, but LGBM"
)


@contextmanager
def running(cure: str | None = "") -> Iterator[None]:
    """Run on one thread. A library's word that it did not converge is given with the `cure`, or
    dropped if that is None.
    """
    with collecting(foreign=True) as warnings, one_thread():
        yield
    # scikit-learn's networks catch Ctrl-C, and return as if they were trained.
    if any(_INTERRUPTED in str(each) for each in warnings):
        raise KeyboardInterrupt
    for warning in warnings:
        if not re.search(f"{_UNCONVERGED}|{_SPURIOUS}", str(warning)):
            issue(warning)
    if cure is not None and any(re.search(_UNCONVERGED, str(each)) for each in warnings):
        warn(f"the fit stopped before it converged. {cure}".strip())


class _GlobalRandomStates:
    """NumPy's and Python's, which only the last thread to leave may put back."""

    def __init__(self) -> None:
        self._lock, self._turn, self._users = threading.Lock(), threading.RLock(), 0
        self._saved: tuple[Any, Any] = (None, None)

    @contextmanager
    def lent(self, seed: int, estimator: Any) -> Iterator[None]:
        """Seed them for an estimator that may rely on them. Such fits take turns."""
        relies = _may_rely_on_global_state(estimator)
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._saved = np.random.get_state(legacy=False), random.getstate()  # noqa: NPY002
        try:
            with self._turn if relies else nullcontext():
                if relies:
                    np.random.seed(seed)  # noqa: NPY002
                    random.seed(seed)
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    np.random.set_state(self._saved[0])  # noqa: NPY002
                    random.setstate(self._saved[1])


global_random_states = _GlobalRandomStates()


def _may_rely_on_global_state(estimator: Any) -> bool:
    """Three libraries are known to take all that matters from `random_state`."""
    for part in [estimator, *estimator.get_params(deep=True).values()]:
        if hasattr(part, "get_params"):
            if not type(part).__module__.startswith(("sklearn.", "xgboost.", "lightgbm.")):
                return True
        elif callable(part) or hasattr(part, "get_n_splits"):
            return True
    return False
