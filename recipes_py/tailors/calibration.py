"""The adjustments that learn how predictions differ from what is observed."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, one_of, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError, counted, listed
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.curves.calibration import CalibrationCurve, rising_curve, straight_line
from recipes_py.numerics.curves.corrections import corrected_log_odds, corrected_numbers
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.numerics.regression.softmax_path import SoftmaxElasticNet
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import Stream, stream_for
from recipes_py.tailors.adjustments import Adjustment, Extras, Target

FEWEST_ROWS = 10
TINY = 1e-15
"""How near to 0 or 1 a probability is taken to be, where its log is needed."""
_MOST_DRAWS = 1_000_000
"""With larger frequency weights, a bootstrap draws only this many rows."""
_LEAST_INFORMATION = 5
"""The sum of p(1 - p) over the rows that a plain regression needs, for each term and class."""


@frozen(kw_only=True)
class Calibration(Adjustment):
    method: str
    smooth: bool = arg(flag, True)
    times: int = arg(whole(1), 10)
    prop: float = arg(number(0, 1, exclusive=True), 0.25)
    seed: int | None = seed_arg()

    learns = True

    def _rising(self, x: Floats, y: Floats, truth: Batch) -> CalibrationCurve:
        weightings = [_weights(truth)]
        if self.method == "isotonic_boot":
            stream = stream_for(self.seed)
            weightings = [_bootstrap_weights(truth, stream) for _ in range(self.times)]
        rows = _independent_weights(x, y, truth).sum() if truth.classes else None
        return rising_curve(x, y, weightings, rows)


@frozen(kw_only=True)
class NumericCalibration(Calibration):
    method: str = arg(one_of(*catalog.cal_method_reg().values), tunable=catalog.cal_method_reg())

    name, mode = "adjust_numeric_calibration", "regression"

    def fit(self, values: Floats | None, truth: Batch | None, target: Target) -> Adjustment:
        assert values is not None
        assert truth is not None
        _require_rows(truth)
        if self.method == "none":
            return FittedCurves(curves=())
        pairs = zip(
            values.reshape(len(truth), -1).T, truth.y.reshape(len(truth), -1).T, strict=True
        )
        return FittedCurves(curves=tuple(self._curve(x, y, truth) for x, y in pairs))

    def _curve(self, x: Floats, y: Floats, truth: Batch) -> CalibrationCurve:
        if self.method != "linear":
            return self._rising(x, y, truth)
        fit = corrected_numbers if self.smooth else straight_line
        return fit(x, y, _independent_weights(x, y, truth))


@frozen(kw_only=True)
class ProbabilityCalibration(Calibration):
    method: str = arg(
        one_of(*catalog.cal_method_class().values), tunable=catalog.cal_method_class()
    )

    name, mode = "adjust_probability_calibration", "classification"

    def fit(self, values: Floats | None, truth: Batch | None, target: Target) -> Adjustment:
        assert values is not None
        assert truth is not None
        _require_rows(truth)
        if self.method == "none":
            return FittedCurves(curves=())
        _require_expected_classes(values, truth, target)
        count, isotonic = len(target.classes), self.method.startswith("isotonic")
        plain = self.method == "beta" or not (self.smooth or isotonic)
        plain |= self.method == "multinomial" and count > 2
        if plain and (fitted := _regression(values, truth, target, logs=self.method == "beta")):
            return fitted
        pairs = [(values[:, at], (truth.y == at) * 1.0) for at in range(count if count > 2 else 1)]
        curves = [
            self._rising(p, y, truth)
            if isotonic
            else corrected_log_odds(p, y, _independent_weights(p, y, truth))
            for p, y in pairs
        ]
        return FittedCurves(curves=tuple(curves))


def _require_rows(truth: Batch) -> None:
    if truth.observations < FEWEST_ROWS:
        raise InputError(
            f"it has {counted(truth.observations, 'complete row')} to learn from, and needs "
            f"{FEWEST_ROWS}. Raise `prop`, or give fit() more `data_calibration`."
        )


def _require_expected_classes(values: Floats, truth: Batch, target: Target) -> None:
    """Raise if a class has no rows, unless the model finds it rare enough for that to be chance."""
    expected = truth.observations * np.average(values, axis=0, weights=truth.w)
    absent = [
        name
        for at, name in enumerate(target.classes)
        if expected[at] > 2 * FEWEST_ROWS and not (truth.y == at).any()
    ]
    if absent:
        raise InputError(
            f"no calibration row has the class {listed(absent)}, though the model predicts it "
            "often. Raise `prop`, or give fit() `data_calibration` that has every class."
        )


def _independent_weights(x: Floats, y: Floats, truth: Batch) -> Floats:
    """Return the rows' weights, scaled to sum to the number of independent observations.

    That is Kish's number under importance weights. Rows that belong together count for less, as
    far as their errors agree: ten near copies count as one row.
    """
    w = _weights(truth)
    squared = w if truth.weights is None or truth.weights.frequency else w**2
    count = w.sum() ** 2 / squared.sum()
    if (units := _related_units(truth)) is not None:
        errors = y - straight_line(x, y, w).at(x)
        if np.abs(errors).max() <= 1e-9 * np.abs(y).max():
            errors = np.ones(len(y))
        totals = np.bincount(units, w * errors)
        count /= max(totals @ totals / (squared @ errors**2), 1)
    return np.asarray(w * (count / w.sum()))


def _bootstrap_weights(truth: Batch, stream: Stream) -> Floats:
    """Return the rows' weights in one bootstrap, which draws related rows together."""
    w, units = _weights(truth), _related_units(truth)
    if units is None and truth.weights and truth.weights.frequency:
        total = truth.observations
        draws = stream.choices(total, min(total, max(len(w), _MOST_DRAWS)))
        rows = np.searchsorted(np.cumsum(w), draws, "right")
        return np.bincount(rows, minlength=len(w)).astype(np.float64)
    units = np.arange(len(w)) if units is None else units
    count = int(units.max()) + 1
    return np.asarray(w * np.bincount(stream.choices(count, count), minlength=count)[units])


def _weights(truth: Batch) -> Floats:
    return np.ones(len(truth)) if truth.counts is None else truth.counts


def _related_units(truth: Batch) -> Positions | None:
    """Return each row's unit, numbered from 0; or None if every observation stands alone."""
    units, distinct = pd.factorize(truth.units)
    # The observations that one row's frequency stands for are all in that row's group.
    return units if len(distinct) < len(units) or truth.relations.keys else None


def _regression(
    values: Floats, truth: Batch, target: Target, *, logs: bool
) -> FittedSoftmax | None:
    """Return the unpenalised regression on the probabilities or their logs.

    Return None if the rows cannot determine it: they are few, a class is rare or separated, or it
    gives one of them a probability of 1.
    """
    y, count = truth.y.astype(np.intp), len(target.classes)
    if len(np.unique(y)) < count:
        return None
    x = np.log(np.maximum(values, TINY)) if logs else values[:, :-1]
    problem = SoftmaxElasticNet(
        x=x, y=y, counts=truth.counts, mixture=0, standardize=False, intercept=True, symmetric=False
    )
    # A trace of ridge keeps the estimates finite where the classes are separated.
    (best,) = problem.solve(np.array([1e-11]))
    fitted = FittedSoftmax(coefficients=best.coefficients, logs=logs)
    chances = fitted.apply(values, target, {})
    information = [
        _independent_weights(values[:, at], (y == at) * 1.0, truth) @ (p * (1 - p))
        for at, p in enumerate(chances.T)
    ]
    enough = min(information) >= _LEAST_INFORMATION * (x.shape[1] + 1)
    return fitted if enough and chances.max() < 1 else None


@frozen(kw_only=True, eq=False)
class FittedCurves(Adjustment):
    """A curve for each outcome; or for each class, or the first of two."""

    curves: tuple[CalibrationCurve, ...]

    name: ClassVar[str] = "calibration"

    def apply(self, values: Floats, target: Target, extras: Extras) -> Floats:
        if not self.curves:
            return values
        columns = values.reshape(len(values), len(target.columns)).T
        found = np.array([curve.at(x) for curve, x in zip(self.curves, columns, strict=False)])
        if not target.classes:
            return np.asarray(found.T.reshape(values.shape))
        if not self.curves[0].steps:
            from scipy.special import expit

            found = expit(found)
        if len(found) == 1:
            return np.column_stack([found[0], 1 - found[0]])
        return np.asarray(((found + TINY) / (found + TINY).sum(axis=0)).T)


@frozen(kw_only=True, eq=False)
class FittedSoftmax(Adjustment):
    """A multinomial regression on the probabilities, or on their logs."""

    coefficients: Floats
    logs: bool

    name: ClassVar[str] = "calibration"

    def apply(self, values: Floats, target: Target, extras: Extras) -> Floats:
        x = np.log(np.maximum(values, TINY)) if self.logs else values[:, :-1]
        return probabilities(self.coefficients[:, :1] + self.coefficients[:, 1:] @ x.T).T
