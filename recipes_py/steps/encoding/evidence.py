"""Nominal columns as the weight of evidence of their levels for one of two classes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, optional, text
from recipes_py.columns.frames import Name, Names, frame_of, names_of
from recipes_py.columns.levels import MISSING, Levels, event_of, level_codes, levels_of
from recipes_py.columns.schema import NOMINAL
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import FitError, InputError, listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.named_columns import one_outcome, warn_of_missing_outcome
from recipes_py.steps.core.step import Context, FittedStep, Step

FEW_ROWS = 10


@frozen(kw_only=True, eq=False)
class FittedWoe(FittedStep):
    names: Names
    outcome: Name
    classes: Levels
    levels: tuple[Levels, ...]
    counts: tuple[Floats, ...]
    """For each column, its levels by the classes. The last row is for a missing value."""
    laplace: float

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        values = np.empty((len(x), len(self.columns)))
        for at, name in enumerate(self.columns):
            *known, missing = self.evidence(at)
            # An unknown level has the code -2, and a missing value -1.
            values[:, at] = np.array([*known, 0, missing])[level_codes(x[name], self.levels[at])]
        return frame_of(values, self.names, x)

    def evidence(self, at: int) -> Floats:
        """Return a column's result for each level, and last for a missing value."""
        shares, event = self._shares(at), event_of(self.classes)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.log(shares[:, event] / shares[:, 1 - event])
        return np.where(self.counts[at].any(axis=1), ratios, 0.0)

    def tidy(self) -> pd.DataFrame:
        tables = []
        for at, counts in enumerate(self.counts):
            table: dict[str, Any] = {"terms": self.columns[at], "value": [*self.levels[at], None]}
            table["n_tot"] = counts.sum(axis=1)
            for letter, values in (("n", counts), ("p", self._shares(at))):
                table |= {
                    f"{letter}_{c}": own for c, own in zip(self.classes, values.T, strict=True)
                }
            table |= {"woe": self.evidence(at), "outcome": self.outcome}
            tables.append(pd.DataFrame(table).take(np.flatnonzero(counts.any(axis=1))))
        return pd.concat(tables, ignore_index=True)

    def _shares(self, at: int) -> Floats:
        counts = self.counts[at]
        return np.asarray((counts + self.laplace) / (counts.sum(axis=0) + 2 * self.laplace))


@frozen(kw_only=True)
class StepWoe(Step):
    """Replace each nominal column with its levels' weight of evidence, `woe_<column>`.

    That is `log(share of the events that have the level / share of the other rows that have it)`.
    The event is 1 or True, or else the first class. A missing value is a level of its own, and a
    level without training rows gives 0. Cut a numeric column into bins with `step_discretize()`.

    A training row's own outcome goes into its result, which overfits if levels are rare. For those,
    use `step_target_encode()`, or pool them with `step_other()`.

    Args:
        outcome: The column of two classes; by default, the recipe's one outcome.
        Laplace: What is added to each count, so that a level of one class has a finite result. Can
            be `tune()`.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"home": ["own", "rent"] * 20, "bad": [0, 1, 0, 0, 1, 1, 0, 1] * 5})
        >>> rec = recipe("bad ~ .", data=d).step_woe("home")
        >>> rec.prep().bake()["woe_home"].round(2).tolist()[:2]
        [-1.1, 1.1]
    """

    outcome: Terms | None = arg(optional(selection), None, hint="Term | None")
    Laplace: float = arg(number(0), 1e-6, tunable=catalog.Laplace((1e-6, 3)))
    prefix: str = arg(text, "woe")
    keep_original_cols: bool = arg(flag, False)

    accepts = NOMINAL
    in_place = False
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value", "n_tot", "woe", "outcome")
    tidy_names_vary = True

    def sees_outcome(self, context: Context) -> bool:
        return True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedWoe:
        columns = names_of(x)
        outcome = one_outcome(self.outcome, columns, context)
        truth = context.batch.column(outcome)
        nominal = context.schema.columns[outcome].type in NOMINAL
        classes = context.levels(outcome) if nominal else levels_of(truth)
        y = level_codes(truth, classes)
        if len(present := np.unique(y[y >= 0])) != 2:
            raise (FitError if len(classes) == 2 else InputError)(
                f"needs an outcome with two classes, and the rows of {outcome!r} have "
                f"{len(present):,}. For any other outcome, use step_target_encode()."
            )
        warn_of_missing_outcome(int((y == MISSING).sum()), (outcome,))
        weights = np.ones(len(x)) if context.weights is None else context.weights
        levels, counts = tuple(map(context.levels, columns)), []
        for name, own in zip(columns, levels, strict=True):
            codes = level_codes(x[name], own) % (len(own) + 1)
            by_class = [np.bincount(codes, weights * (y == at), len(own) + 1) for at in present]
            counts.append(np.column_stack(by_class).astype(float))
        _warn_of_rare_levels(columns, counts)
        return FittedWoe(
            columns=columns,
            names=tuple([f"{self.prefix}_{name}" for name in columns]),
            outcome=outcome,
            classes=tuple([classes[at] for at in present]),
            levels=levels,
            counts=tuple(counts),
            laplace=self.Laplace,
        )


def _warn_of_rare_levels(columns: Names, counts: list[Floats]) -> None:
    sizes = [each.sum(axis=1) for each in counts]
    pairs = zip(columns, sizes, strict=True)
    if rare := [name for name, own in pairs if own[own < FEW_ROWS].sum() > 0.1 * own.sum()]:
        warn(
            f"in {listed(rare)}, many rows have a level with fewer than {FEW_ROWS} rows, "
            "whose weight of evidence mostly repeats their own outcomes. Use step_target_encode(), "
            "or pool such levels with step_other().",
            kind="rare levels",
            columns=rare,
        )
