"""The contract for an adjustment, and those that learn nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import number, optional
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, numbers
from recipes_py.columns.levels import Levels, event_of
from recipes_py.errors import ArgumentError, InputError, listed
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg

Extras: TypeAlias = dict[str, Any]
"""New columns that adjustments have made."""


@frozen
class Target:
    """What is predicted. Values are by row, then by class, or by outcome if there are several."""

    outcomes: Names
    classes: Levels

    @property
    def columns(self) -> list[str]:
        labels = self.classes or (self.outcomes if len(self.outcomes) > 1 else ())
        return [f".pred_{label}" for label in labels] or [".pred"]


@frozen(kw_only=True)
class Adjustment:
    """A frozen attrs class whose fields are its arguments, as a step's are."""

    name: ClassVar[str]
    mode: ClassVar[str | None]
    """That of the models which it suits; None for any."""
    learns: ClassVar[bool] = False
    decides: ClassVar[bool] = False
    """Whether it chooses the class, and leaves the probabilities."""

    def fit(self, values: Floats | None, truth: Batch | None, target: Target) -> Adjustment:
        """What to apply. One that `learns` gets complete rows that the model did not train on."""
        if self.decides and len(target.classes) != 2:
            raise InputError(f"needs two classes, and there are {listed(target.classes)}.")
        return self

    def apply(self, values: Floats, target: Target, extras: Extras) -> Floats:
        return values


@frozen(kw_only=True)
class ProbabilityThreshold(Adjustment):
    threshold: float = arg(number(0, 1), tunable=catalog.decision_threshold())
    event_level: str | None = arg(check_event_level, None)

    name, mode, decides = "adjust_probability_threshold", "classification", True


@frozen(kw_only=True)
class EquivocalZone(Adjustment):
    buffer: float = arg(number(0, 0.5), tunable=catalog.buffer())
    threshold: float | None = arg(optional(number(0, 1)), None)

    name, mode, decides = "adjust_equivocal_zone", "classification", True


def decided(adjustments: Sequence[Adjustment], probabilities: Floats, classes: Levels) -> Positions:
    """Each row's class, as a position; -1 for a row without one, or in an equivocal zone."""
    codes, cut, level = probabilities.argmax(axis=1), 0.5, None
    for each in adjustments:
        if isinstance(each, ProbabilityThreshold):
            cut, level = each.threshold, each.event_level
            event = event_of(classes, level)
            codes = np.where(probabilities[:, event] >= cut, event, 1 - event)
    for each in adjustments:
        if isinstance(each, EquivocalZone):
            middle = cut if each.threshold is None else each.threshold
            chances = probabilities[:, event_of(classes, level)]
            codes[(middle - each.buffer <= chances) & (chances <= middle + each.buffer)] = -1
    return np.where(np.isnan(probabilities[:, 0]), -1, codes)


def _limit(name: str, value: Any) -> float:
    return float(value if value in (math.inf, -math.inf) else number()(name, value))


@frozen(kw_only=True)
class NumericRange(Adjustment):
    lower_limit: float = arg(_limit, tunable=catalog.lower_limit())
    upper_limit: float = arg(_limit, tunable=catalog.upper_limit())

    name, mode = "adjust_numeric_range", "regression"

    def __attrs_post_init__(self) -> None:
        ends: Any = self.lower_limit, self.upper_limit
        if not any(isinstance(end, Tune) for end in ends) and ends[0] > ends[1]:
            raise ArgumentError(f"`lower_limit` is above `upper_limit`: {ends[0]:g}, {ends[1]:g}.")

    def apply(self, values: Floats, target: Target, extras: Extras) -> Floats:
        return np.clip(values, self.lower_limit, self.upper_limit)


@frozen(kw_only=True)
class CustomAdjustment(Adjustment):
    functions: Mapping[str, Callable[[pd.DataFrame], Any]] = field(hash=False)

    name, mode = "adjust_predictions_custom", None

    def fit(self, values: Floats | None, truth: Batch | None, target: Target) -> Adjustment:
        made = np.random.default_rng(0).dirichlet(np.ones(max(len(target.columns), 2)), 6)
        made = made if len(target.columns) > 1 else made[:, 0]
        together, alone = self._frame(made, target, {}), self._frame(made[2:3], target, {})
        for name in self.functions:
            one, other = together[name].iloc[2], alone[name].iloc[0]
            if not (
                one == other or (isinstance(one, float) and np.isclose(one, other, equal_nan=True))
            ):
                raise InputError(
                    f"{name!r} reads across rows, so a prediction would depend on the others. "
                    "Write the statistic as a number, or use a calibration."
                )
        return self

    def apply(self, values: Floats, target: Target, extras: Extras) -> Floats:
        frame = self._frame(values, target, extras)
        extras |= {name: frame[name].array for name in self.functions if name not in target.columns}
        return numbers(frame[target.columns]).reshape(values.shape)

    def _frame(self, values: Floats, target: Target, extras: Extras) -> pd.DataFrame:
        frame = pd.DataFrame(values.reshape(-1, len(target.columns)), columns=target.columns)
        return frame.assign(**extras).assign(**self.functions)
