"""Case weights: which column holds them, of what kind, and their checked values."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import must_be
from recipes_py.columns.frames import Name, column_of, numbers
from recipes_py.columns.schema import NUMERIC, type_of
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import ArgumentError, InputError, counted, located
from recipes_py.numerics.arrays import Floats, Positions

Kind: TypeAlias = Literal["frequency", "importance", "sample"]
"""The kinds of weights. The last is scikit-learn's `sample_weight`, which need not be whole."""
ANY_WEIGHTS: frozenset[Kind] = frozenset({"frequency", "importance"})
IMPORTANCE_WEIGHTS: frozenset[Kind] = frozenset({"importance"})
NO_WEIGHTS: frozenset[Kind] = frozenset()


@frozen(repr=False)
class CaseWeights:
    """What `frequency_weights()` and `importance_weights()` return."""

    name: Name
    kind: Kind

    def read(self, frame: pd.DataFrame, *, whole: bool = True) -> Weights:
        """Read and check a frame's weights. They may all be zero unless it is the `whole` data."""
        column = column_of(frame, self.name, "case_weights")
        if type_of(column) not in NUMERIC:
            with located("case_weights"):
                refuse_types([column], NUMERIC, "")
        values = np.array(numbers(column))
        faults = {"missing": np.isnan(values), "infinite": np.isinf(values), "negative": values < 0}
        if self.kind == "frequency":
            faults["fractional"] = values != np.floor(values)
        for fault, rows in faults.items():
            if count := int(rows.sum()):
                hint = "Mend them, or drop those rows."
                if fault == "fractional":
                    hint = "A frequency counts rows; for other weights use importance_weights()."
                raise InputError(
                    f"The weights in {self.name!r} are {fault} in {counted(count, 'row')}. {hint}"
                )
        if whole and len(values) and not values.any():
            raise InputError(
                f"The weights in {self.name!r} are zero in all {counted(len(values), 'row')}."
            )
        return Weights(self, values)

    def __repr__(self) -> str:
        if self.kind == "sample":
            return "sample_weight"
        return f"{self.kind}_weights({self.name!r})"


@frozen(eq=False)
class Weights:
    """A weight for each of some rows."""

    column: CaseWeights
    values: Floats

    @property
    def frequency(self) -> bool:
        return self.column.kind != "importance"

    @property
    def counts(self) -> Floats:
        """Weights whose sum is the number of observations, so importance weights average 1."""
        return self.values if self.frequency else self.values / self.values.mean()

    def taken_as(self, kinds: frozenset[Kind], preferred: Kind) -> Weights | None:
        """Return the weights for a step or an engine that takes some kinds; None if it cannot."""
        if self.column.kind != "sample" or not kinds:
            return self if self.column.kind in kinds else None
        kind = preferred if preferred in kinds else min(kinds)
        return evolve(self, column=evolve(self.column, kind=kind))

    def take(self, rows: Positions) -> Weights:
        return evolve(self, values=self.values[rows])


def frequency_weights(column: Name) -> CaseWeights:
    """Say that a column holds how many times each row was observed.

    Every step, fit, standard error and metric then gives the result of so many repeated rows.

    >>> sales = pd.DataFrame({"price": [1.0, 4.0], "n": [2, 1]})
    >>> counted = recipe("~ price", data=sales, case_weights=frequency_weights("n"))
    >>> counted.step_center("price").prep().tidy(1)["value"].tolist()
    [2.0]
    """
    return CaseWeights(_column_name(column), "frequency")


def importance_weights(column: Name) -> CaseWeights:
    """Say that a column holds how much each row should count in fitting.

    As in R, they reach the model and the steps that learn from the outcome, and not the other
    steps or the metrics of a resampling run.

    >>> sales = pd.DataFrame({"x": [0, 0, 1], "y": [1.0, 5.0, 7.0], "w": [0.3, 0.1, 1.0]})
    >>> fit = linear_reg().fit("y ~ x", sales, case_weights=importance_weights("w"))
    >>> fit.tidy()["estimate"].round(6).tolist()
    [2.0, 5.0]
    """
    return CaseWeights(_column_name(column), "importance")


def check_case_weights(name: str, value: Any) -> CaseWeights:
    """Check an argument that must say which kind of weights a column holds."""
    if isinstance(value, CaseWeights):
        return value
    raise unclear_kind(value if isinstance(value, str | int) else "w")


def unclear_kind(column: Name) -> ArgumentError:
    return ArgumentError(
        f"Case weights must say their kind: frequency_weights({column!r}) if the column counts "
        f"repeated rows, or else importance_weights({column!r}). Give that to "
        "recipe(case_weights=), add_case_weights() or fit(case_weights=)."
    )


def _column_name(column: object) -> Name:
    if not isinstance(column, str | int) or isinstance(column, bool):
        raise must_be("column", "the name of a column", column, wrong_type=True)
    return column
