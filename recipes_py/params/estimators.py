"""Checking and seeding scikit-learn's estimators, for the steps and models that wrap them."""

from __future__ import annotations

import copy
import inspect
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from recipes_py.errors import ArgumentError
from recipes_py.rng import Stream

_SEEDED_WHOLLY = ("sklearn.", "xgboost.", "lightgbm.", "catboost.")
"""The libraries that are known to take all that matters from `random_state`."""


def parts_of(estimator: Any) -> list[Any]:
    """An estimator and those inside it, at any depth."""
    values = [estimator, *estimator.get_params(deep=True).values()]
    return [each for each in values if hasattr(each, "get_params") and not isinstance(each, type)]


def is_sklearns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def default_of(estimator: Any, name: str) -> Any:
    """Return the default of an estimator's argument, which may be that of an inner estimator."""
    path, _, own = name.rpartition("__")
    owner = estimator.get_params(deep=True).get(path, estimator)
    parameter = inspect.signature(type(owner)).parameters.get(own)
    return None if parameter is None or parameter.default is parameter.empty else parameter.default


def type_by_default(estimator: Any, name: str) -> type:
    """Return `float` if an argument's default is one. A whole default may allow shares too."""
    return float if isinstance(default_of(estimator, name), float) else object


def check_parameters(estimator: Any) -> None:
    """scikit-learn would not check them until `fit`, and has no public way to do so sooner."""
    for part in parts_of(estimator):
        if hasattr(part, "_parameter_constraints") and hasattr(part, "_validate_params"):
            try:
                part._validate_params()
            except (ValueError, TypeError) as error:
                raise ArgumentError(str(error)) from None


def seed_estimator(estimator: Any, stream: Stream) -> int | None:
    """Set each `random_state` that is None, at any depth and in `cv` splitters too.

    Gives a seed for `global_random_states` if some part may still draw from those.
    """
    values = sorted(estimator.get_params(deep=True).items())
    for key, value in values:
        if key.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{key: stream.new_seed()})
    for key, value in values:
        splits = hasattr(value, "get_n_splits") and getattr(value, "shuffle", True)
        if splits and getattr(value, "random_state", 0) is None:
            splitter = copy.copy(value)
            splitter.random_state = stream.new_seed()
            estimator.set_params(**{key: splitter})
    # From scikit-learn 1.9, TargetEncoder shuffles though its random_state is "deprecated".
    loose = any(key.endswith("random_state") and isinstance(v, str) for key, v in values)
    functions = any(callable(v) and not isinstance(v, type) for _, v in values)
    known = all(type(part).__module__.startswith(_SEEDED_WHOLLY) for part in parts_of(estimator))
    return stream.new_seed() if loose or functions or not known else None


class _GlobalRandomStates:
    """NumPy's and Python's, which only the last thread to leave may put back."""

    def __init__(self) -> None:
        self._lock, self._turn, self._users = threading.Lock(), threading.RLock(), 0
        self._saved: tuple[Any, Any] = (None, None)

    @contextmanager
    def lent(self, seed: int | None) -> Iterator[None]:
        """Put them back after a block. With a seed they are seeded, and such blocks take turns."""
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._saved = np.random.get_state(legacy=False), random.getstate()  # noqa: NPY002
        try:
            with nullcontext() if seed is None else self._turn:
                if seed is not None:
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
