"""Tests and confidence limits for coefficients."""

from __future__ import annotations

import numpy as np
import pandas as pd

from recipes_py.arguments import flag, number
from recipes_py.numerics.arrays import Floats


def coefficient_table(
    estimates: pd.Series[float], errors: Floats, df: float, conf_int: bool, conf_level: float
) -> pd.DataFrame:
    """broom's table, from the t distribution with `df` degrees of freedom (infinite for normal)."""
    from scipy.special import stdtr, stdtrit

    values = estimates.to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = values / errors
    table = {
        "term": estimates.index,
        "estimate": values,
        "std.error": errors,
        "statistic": statistic,
        "p.value": 2 * stdtr(df, -np.abs(statistic)),
    }
    level = number(0, 1, exclusive=True)("conf_level", conf_level)
    if flag("conf_int", conf_int):
        margin = stdtrit(df, (1 + level) / 2) * errors
        table |= {"conf.low": values - margin, "conf.high": values + margin}
    return pd.DataFrame(table)
