"""The Box-Cox and Yeo-Johnson families, and their maximum-likelihood powers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from recipes_py.numerics.arrays import Floats

NEGLIGIBLE = 1e-3
"""As in R, a power this near to 0 is the logarithm, and one this near to a limit is at it."""


def box_cox(values: Floats, power: Floats | float) -> Floats:
    return _raised(np.log(values), power)


def box_cox_inverse(values: Floats, power: float) -> Floats:
    return np.exp(_lowered(values, power))


def yeo_johnson(values: Floats, power: Floats | float) -> Floats:
    powers = np.where(values < 0, 2 - power, power)
    return np.copysign(_raised(np.log1p(np.abs(values)), powers), values)


def yeo_johnson_inverse(values: Floats, power: float) -> Floats:
    powers = np.where(values < 0, 2 - power, power)
    return np.copysign(np.expm1(_lowered(np.abs(values), powers)), values)


def box_cox_power(values: Floats, limits: tuple[float, float]) -> float:
    """The power within limits under which some positive values are likeliest to be normal."""
    return _minimum(_box_cox_loss(np.log(values)), limits)


def yeo_johnson_power(values: Floats, limits: tuple[float, float]) -> float:
    """The power within limits under which some values are likeliest to be normal."""
    logs, negative = np.log1p(np.abs(values)), values < 0
    if negative.all() or not negative.any():
        loss = _box_cox_loss(logs)
        return _minimum((lambda power: loss(2 - power)) if negative[0] else loss, limits)
    above, below = logs[~negative], logs[negative]
    mean_log = (above.sum() - below.sum()) / len(values)

    def mixed_loss(power: float) -> float:
        results = np.concatenate([_smooth(above, power), -_smooth(below, 2 - power)])
        return float(np.log(results.var()) - 2 * (power - 1) * mean_log)

    return _minimum(mixed_loss, limits)


def _box_cox_loss(logs: Floats) -> Callable[[float], float]:
    # Dividing by the geometric mean takes the Jacobian out of the likelihood, and keeps the powers
    # of large values from overflowing or cancelling.
    centred = logs - logs.mean()
    return lambda power: float(np.log(_smooth(centred, power).var()))


def _minimum(loss: Callable[[float], float], limits: tuple[float, float]) -> float:
    from scipy.optimize import minimize_scalar

    def finite_loss(power: float) -> float:
        value = loss(power)
        # Where a power overflows, slope the search back towards those that do not.
        return value if np.isfinite(value) else 1e6 + abs(power - 1)

    # Brent's method at R's tolerance stops where R does.
    with np.errstate(all="ignore"):
        found = minimize_scalar(
            finite_loss, bounds=limits, method="bounded", options={"xatol": 1e-4}
        )
    return float(found.x)


def _smooth(logs: Floats, power: float) -> Floats:
    return np.expm1(power * logs) / power if power else logs


def _raised(logs: Floats, power: Floats | float) -> Floats:
    return np.where(np.abs(power) < NEGLIGIBLE, logs, np.expm1(power * logs) / power)


def _lowered(values: Floats, power: Floats | float) -> Floats:
    """The inverse of `_raised`; beyond its range, the infinite limit on that side."""
    logs = np.log1p(np.maximum(power * values, -1)) / power
    return np.where(np.abs(power) < NEGLIGIBLE, values, logs)
