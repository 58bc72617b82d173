"""Centring and scaling."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.frames import Names
from recipes_py.errors import InputError, listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.statistics.affine import Rescale
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params.tunable import arg
from recipes_py.steps.core.affine import AffineStep, FittedRescale


@frozen(kw_only=True, eq=False)
class FittedScaling(FittedRescale):
    statistics: dict[str, Floats]

    def tidy(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "terms": list(self.columns) * len(self.statistics),
                "statistic": np.repeat(list(self.statistics), len(self.columns)),
                "value": np.concatenate(list(self.statistics.values())),
            }
        )
        return table if len(self.statistics) > 1 else table.drop(columns="statistic")


@frozen(kw_only=True)
class Scaling(AffineStep):
    na_rm: bool = arg(flag, True)

    columnwise = takes_sparse = True
    tidy_columns: ClassVar[tuple[str, ...]] = ("value",)

    def _require_values(self, summary: Summary, columns: Names) -> None:
        if isinstance(summary.counts, int):
            return
        absent = summary.rows - summary.counts
        refused = np.flatnonzero(absent == summary.rows if self.na_rm else absent)
        if len(refused):
            hint = "Remove them with step_rm()" if self.na_rm else "Impute them, or set na_rm=True"
            raise InputError(
                f"found {int(absent[refused].sum()):,} missing values in "
                f"{listed(columns[at] for at in refused)}"
                f"{', and no other values there' if self.na_rm else ''}. {hint}."
            )


@frozen(kw_only=True)
class StepCenter(Scaling):
    """Subtract each column's training mean.

    Args:
        na_rm: Learn from the values that are there. If False, missing training values are refused.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 6]})
        >>> rec = recipe("~ .", data=d).step_center("x")
        >>> rec.prep().bake()["x"].tolist()
        [-2.0, -1.0, 3.0]
    """

    def prep_summary(self, summary: Summary, columns: Names) -> FittedScaling:
        self._require_values(summary, columns)
        rescale = Rescale(summary.mean, np.ones(len(columns)), summary.constant)
        return FittedScaling(columns=columns, map=rescale, statistics={"mean": rescale.center})


@frozen(kw_only=True)
class StepScale(Scaling):
    """Divide each column by its training standard deviation.

    A constant column is left as it is, with a warning.

    Args:
        na_rm: Learn from the values that are there. If False, missing training values are refused.
        factor: How many standard deviations to divide by; 2 puts numbers on a par with dummies.

    Examples:
        >>> d = pd.DataFrame({"x": [10, 20, 30]})
        >>> rec = recipe("~ .", data=d).step_scale("x")
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x': [1.0, 2.0, 3.0]}
    """

    factor: float = arg(number(0, exclusive=True), 1.0)

    def prep_summary(self, summary: Summary, columns: Names) -> FittedScaling:
        self._require_values(summary, columns)
        zeros = np.zeros(len(columns))
        rescale = Rescale(zeros, divisors(summary, columns, self.factor), zeros.astype(bool))
        spread = summary.sd * self.factor
        return FittedScaling(columns=columns, map=rescale, statistics={"sd": spread})


@frozen(kw_only=True)
class StepNormalize(Scaling):
    """Centre and scale each column to a training mean of 0 and a standard deviation of 1.

    A constant column is centred and left unscaled, with a warning.

    Args:
        na_rm: Learn from the values that are there. If False, missing training values are refused.

    Examples:
        >>> d = pd.DataFrame({"x": [10, 20, 30]})
        >>> rec = recipe("~ .", data=d).step_normalize("x")
        >>> rec.prep().bake(pd.DataFrame({"x": [10, 45]})).round(2).to_dict("list")
        {'x': [-1.0, 2.5]}
    """

    tidy_columns = ("statistic", "value")

    def prep_summary(self, summary: Summary, columns: Names) -> FittedScaling:
        self._require_values(summary, columns)
        rescale = Rescale(summary.mean, divisors(summary, columns), summary.constant)
        statistics = {"mean": rescale.center, "sd": summary.sd}
        return FittedScaling(columns=columns, map=rescale, statistics=statistics)


def divisors(summary: Summary, columns: Names, factor: float = 1.0) -> Floats:
    """What to divide the columns by: their standard deviations, and 1 for a constant one."""
    if summary.constant.any():
        warn(
            f"constant columns are left unscaled: "
            f"{listed(columns[at] for at in np.flatnonzero(summary.constant))}. "
            "An earlier step_zv() would remove them.",
            kind="constant columns",
        )
    return np.where(summary.constant, 1.0, summary.sd * factor)
