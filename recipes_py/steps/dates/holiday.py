"""Indicators of holidays."""

from __future__ import annotations

import datetime as dt
import difflib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import several, text
from recipes_py.columns.frames import Name, names_of
from recipes_py.errors import ArgumentError, MissingResultWarning, listed, warn
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.params.tunable import arg
from recipes_py.steps.core.sparse import sparse_arg
from recipes_py.steps.core.step import Context
from recipes_py.steps.dates.features import (
    Dated,
    FittedFeatures,
    counts_of,
    feature_table,
    zones_of,
)
from recipes_py.steps.dates.holiday_dates import HOLIDAYS, require_available


def _holiday(name: str, value: Any) -> str:
    if text(name, value) in HOLIDAYS:
        return str(value)
    if value == "specialHolidayGB":
        raise ArgumentError(
            "'specialHolidayGB' is not supported: it is a list of one-off days that no rule "
            "extends. Mark the days that matter with step_mutate()."
        )
    near = difflib.get_close_matches(value, HOLIDAYS)
    hint = f"Did you mean {listed(near)}?" if near else f"They are {listed(sorted(HOLIDAYS), 200)}."
    raise ArgumentError(f"`{name}` takes the names of R's timeDate, got {value!r}. {hint}")


@frozen(kw_only=True, eq=False)
class FittedHoliday(FittedFeatures):
    def read(self, name: Name, times: pd.DatetimeIndex) -> Iterator[Any]:
        days = times.tz_localize(None).to_numpy().astype("datetime64[D]")
        distinct, codes = np.unique(days, return_inverse=True)
        years = distinct.astype("datetime64[Y]").astype(np.int64) + 1970
        present = np.unique(years[~np.isnat(distinct)]).tolist()
        for holiday in self.features:
            found = {
                year: HOLIDAYS[holiday].days(year) if dt.MINYEAR <= year <= dt.MAXYEAR else None
                for year in present
            }
            marked = np.array([d for each in found.values() for d in each or ()], "datetime64[D]")
            flags = np.isin(distinct, marked).astype(float)
            if unknown := [year for year, each in found.items() if each is None]:
                warn(
                    f"the days of {holiday!r} are not known in {listed(unknown)}, so rows of "
                    f"{name!r} in those years get missing values.",
                    kind=f"years beyond the calendar of {holiday}",
                    category=MissingResultWarning,
                )
            flags[np.isnat(distinct) | np.isin(years, unknown)] = np.nan
            yield counts_of(flags)[codes]

    def tidy(self) -> pd.DataFrame:
        return feature_table(self.columns, self.features, "holiday")


@frozen(kw_only=True)
class StepHoliday(Dated):
    """Add a 0/1 column, `<column>_<holiday>`, that marks each of some holidays.

    The names are those of R's timeDate, such as "Easter", "USThanksgivingDay" and
    "GBSummerBankHoliday"; "LaborDay" is 1 May, and "USLaborDay" is in September. The day itself is
    marked, not a day off in lieu. A country's official holidays need the `holidays` package, and
    are marked only in the years when they were kept.

    Timestamps are read in the training column's time zone, and new data in another zone is
    converted to it. To have a zone in only one of the two is an error.

    Args:
        holidays: The names of the holidays to mark.

    Examples:
        >>> d = pd.DataFrame({"day": pd.to_datetime(["2024-03-31", "2025-03-31", "2025-04-20"])})
        >>> rec = recipe("~ .", data=d).step_holiday("day", holidays="Easter")
        >>> rec.prep().bake()["day_Easter"].tolist()
        [1, 0, 1]
    """

    holidays: tuple[str, ...] = arg(
        several(_holiday, repeats="drop"),
        ("LaborDay", "NewYearsDay", "ChristmasDay"),
        hint="str | Sequence[str]",
    )
    sparse: Sparsity = sparse_arg()

    def prep(self, x: pd.DataFrame, context: Context) -> FittedHoliday:
        require_available(self.holidays)
        return FittedHoliday(columns=names_of(x), features=self.holidays, zones=zones_of(x))

    def tidy(self) -> pd.DataFrame:
        return feature_table(self.terms.labels(), self.holidays, "holiday")
