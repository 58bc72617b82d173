"""Checking and seeding scikit-learn's estimators, for the steps and models that wrap them."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from recipes_py.errors import ArgumentError
from recipes_py.rng import Stream

_global_state = threading.RLock()


def parts_of(estimator: Any) -> list[Any]:
    """An estimator and those inside it, at any depth."""
    values = [estimator, *estimator.get_params(deep=True).values()]
    return [each for each in values if hasattr(each, "get_params") and not isinstance(each, type)]


def is_sklearns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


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

    Gives a seed for `seeded_numpy` if some part may still draw from NumPy's global state.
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
    if loose or functions or not all(map(is_sklearns, parts_of(estimator))):
        return stream.new_seed()
    return None


@contextmanager
def seeded_numpy(seed: int | None) -> Iterator[None]:
    """Seed NumPy's global state for a block, one thread at a time, and then put it back."""
    if seed is None:
        yield
        return
    with _global_state:
        before = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(before)  # noqa: NPY002
