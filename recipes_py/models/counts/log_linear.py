"""What the engines of `poisson_reg()` share."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from attrs import frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import FitError, InputError
from recipes_py.models.core.engine import Engine
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.regression.poisson import poisson_deviance
from recipes_py.numerics.sparse.matrix import Numbers


@frozen(kw_only=True)
class CountEngine(Engine):
    modes: ClassVar[tuple[str, ...]] = ("regression",)
    is_smooth = True
    takes_weights = ANY_WEIGHTS


def require_counts(batch: Batch) -> None:
    if batch.y.min() < 0:
        raise InputError(
            f"needs counts, and the outcome {batch.outcome!r} goes down to {batch.y.min():g}. "
            "Leave it out of any step that centres it, or use linear_reg()."
        )
    if not batch.y.any():
        raise FitError(f"the outcome {batch.outcome!r} is 0 in every training row.")


def null_deviance(batch: Batch) -> float:
    mean = np.average(batch.y, weights=batch.w) if batch.intercept else 1.0
    return poisson_deviance(batch.y, np.full(len(batch), np.log(mean)), batch.w)


def mean_counts(coefficients: Floats, x: Numbers) -> Floats:
    """From an intercept and slopes, or from a row of those for each candidate."""
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(coefficients[..., :1] + coefficients[..., 1:] @ x.T))
