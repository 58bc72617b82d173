"""Running another library's estimator: on one thread, and with its warnings read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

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
def running(hint: str | None = "") -> Iterator[None]:
    """Run on one thread. A library's word that it did not converge is given with the `hint`, or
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
    if hint is not None and any(re.search(_UNCONVERGED, str(each)) for each in warnings):
        warn(f"the fit stopped before it converged. {hint}".strip())
