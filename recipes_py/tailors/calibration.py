"""The adjustments that learn how predictions differ from what is observed."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from attrs import frozen

from recipes_py.arguments import flag, number, one_of, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError, counted, listed
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves.calibration import Curve, rising_curve, smooth_curve
from recipes_py.numerics.regression.softmax import probabilities
from recipes_py.numerics.regression.softmax_path import ElasticNet
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.tailors.adjustments import Adjustment, Extras, Target

FEWEST_ROWS = 10
TINY = 1e-15
"""How near to 0 or 1 a probability is taken to be, where its log is needed."""


@frozen(kw_only=True)
class Calibration(Adjustment):
    method: str
    smooth: bool = arg(flag, True)
    times: int = arg(whole(1), 10)
    prop: float = arg(number(0, 1, exclusive=True), 0.25)
    seed: int | None = seed_arg()

    learns = True

    def _curve(self, x: Floats, y: Floats, w: Floats, *, binary: bool) -> Curve:
        if self.method == "isotonic":
            return rising_curve(x, y, [w])
        if self.method == "isotonic_boot":
            stream = stream_for(self.seed)
            draws = [stream.choices(len(x), len(x)) for _ in range(self.times)]
            return rising_curve(x, y, [w * np.bincount(each, minlength=len(x)) for each in draws])
        return smooth_curve(x, y, w, binary=binary, bends=self.smooth)

    @staticmethod
    def _weights(truth: Batch) -> Floats:
        if truth.observations < FEWEST_ROWS:
            raise InputError(
                f"it has {counted(truth.observations, 'complete row')} to learn from, and needs "
                f"{FEWEST_ROWS}. Raise `prop`, or give fit() more `data_calibration`."
            )
        return np.ones(len(truth)) if truth.counts is None else truth.counts


@frozen(kw_only=True)
class NumericCalibration(Calibration):
    method: str = arg(one_of(*catalog.cal_method_reg().values), tunable=catalog.cal_method_reg())

    name, mode = "adjust_numeric_calibration", "regression"

    def fit(self, values: Floats | None, truth: Batch | None, target: Target) -> Adjustment:
        assert values is not None
        assert truth is not None
        pairs = zip(
            values.reshape(len(truth), -1).T, truth.y.reshape(len(truth), -1).T, strict=True
        )
        curves = [self._curve(x, y, self._weights(truth), binary=False) for x, y in pairs]
        return FittedCurves(curves=() if self.method == "none" else tuple(curves))


@frozen(kw_only=True)
class ProbabilityCalibration(Calibration):
    method: str = arg(
        one_of(*catalog.cal_method_class().values), tunable=catalog.cal_method_class()
    )

    name, mode = "adjust_probability_calibration", "classification"

    def fit(self, values: Floats | None, truth: Batch | None, target: Target) -> Adjustment:
        assert values is not None
        assert truth is not None
        w, y, count = self._weights(truth), truth.y.astype(np.intp), len(target.classes)
        if self.method == "none":
            return FittedCurves(curves=())
        if absent := [c for at, c in enumerate(target.classes) if not (y == at).any()]:
            raise InputError(f"no calibration row has the class {listed(absent)}. Raise `prop`.")
        if self.method == "beta" or (self.method in ("logistic", "multinomial") and count > 2):
            logs = self.method == "beta"
            problem = ElasticNet(
                x=np.log(np.maximum(values, TINY)) if logs else values[:, :-1],
                y=y,
                counts=truth.counts,
                mixture=0,
                standardize=False,
                intercept=True,
                symmetric=False,
            )
            # A trace of ridge keeps the estimates finite where the classes are separated.
            (best,) = problem.solve(np.array([1e-11]))
            return FittedSoftmax(coefficients=best.coefficients, logs=logs)
        own = range(count if count > 2 else 1)
        curves = [self._curve(values[:, at], (y == at) * 1.0, w, binary=True) for at in own]
        return FittedCurves(curves=tuple(curves))


@frozen(kw_only=True, eq=False)
class FittedCurves(Adjustment):
    """A curve for each outcome; or for each class, or the first of two."""

    curves: tuple[Curve, ...]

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
