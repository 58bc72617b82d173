"""Steps that put each value through a function."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, number, one_of
from recipes_py.columns.frames import Name, Names, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import columns_where
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import ArgumentError, InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.params.tunable import arg
from recipes_py.steps.core.distributions import FittedTransform
from recipes_py.steps.core.step import Context, Step


@frozen(kw_only=True, eq=False)
class FittedInvertible(FittedTransform):
    """A transform whose `undo` takes any prediction, even one that no value would give."""

    @abstractmethod
    def invert(self, name: Name, values: Floats) -> Floats:
        """The inverse. Beyond the transform's range it is the limit there, so order is kept."""

    @property
    def undoable(self) -> bool:
        return True

    def undo(self, name: Name, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            restored = np.asarray(self.invert(name, values))
        if (np.isinf(restored) & np.isfinite(values)).any():
            warn(
                f"Some predictions lie beyond what the transformed {name!r} can be, so in its own "
                "units they are infinite. Check those rows for extreme predictors, or transform "
                "the outcome in another way."
            )
        return restored


@frozen(kw_only=True)
class Transform(Step):
    accepts = NUMERIC
    columnwise = True
    row_wise = True


def warn_of_domain(outside: Mask, names: Names, problem: str, hint: str) -> None:
    """Say where values have no finite result, if any do."""
    if outside.any():
        warn(
            f"{problem}, in {counted(int(outside.any(axis=1).sum()), 'row')} of "
            f"{listed(columns_where(outside, names))}; {hint}.",
            kind=problem,
            category=MissingResultWarning,
        )


@frozen(kw_only=True, eq=False)
class FittedLog(FittedInvertible):
    base: float
    offset: float
    signed: bool

    def transform(self, values: Floats, names: Names) -> Floats:
        if self.signed:
            logs: Floats = np.sign(values) * np.log(np.maximum(np.abs(values), 1))
        else:
            logs = values + self.offset
            problem = f"values at or below {0 - self.offset:g} have no finite logarithm"
            warn_of_domain(logs <= 0, names, problem, "offset= or signed=True would help")
            np.log(logs, out=logs)
        logs /= math.log(self.base)
        return logs

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(base=self.base)

    @property
    def undoable(self) -> bool:
        # The signed form sends everything between -1 and 1 to 0.
        return not self.signed

    def invert(self, name: Name, values: Floats) -> Floats:
        return np.asarray(self.base**values - self.offset)


@frozen(kw_only=True)
class StepLog(Transform):
    """Take the logarithm of each value.

    On an outcome, the unsigned form is undone, so predictions and metrics are in the outcome's own
    units.

    Args:
        base: The base; by default, e.
        offset: What to add to each value first, such as 1 for counts with zeros.
        signed: Give `sign(x) * log(abs(x))`, and 0 between -1 and 1.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 9, 999]})
        >>> rec = recipe("~ .", data=d).step_log("x", base=10, offset=1)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x': [0.0, 1.0, 3.0]}
    """

    base: float = arg(number(0, exclusive=True), math.e)
    offset: float = arg(number(), 0.0)
    signed: bool = arg(flag, False)

    tidy_columns = ("base",)

    def __attrs_post_init__(self) -> None:
        if self.base == 1:
            raise must_be("base", "a positive number other than 1", self.base)
        if self.signed and self.offset:
            raise ArgumentError("`offset` has no use with `signed=True`.")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedLog:
        return FittedLog(
            columns=names_of(x), base=self.base, offset=self.offset, signed=self.signed
        )


@frozen(kw_only=True, eq=False)
class FittedSqrt(FittedInvertible):
    def transform(self, values: Floats, names: Names) -> Floats:
        problem = "negative values have no square root"
        warn_of_domain(values < 0, names, problem, "step_YeoJohnson() takes them")
        return np.sqrt(values)

    def invert(self, name: Name, values: Floats) -> Floats:
        return np.maximum(values, 0) ** 2


@frozen(kw_only=True)
class StepSqrt(Transform):
    """Take the square root of each value.

    On an outcome it is undone, and a negative prediction becomes 0.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 4, 81]})
        >>> rec = recipe("~ .", data=d).step_sqrt("x")
        >>> rec.prep().bake()["x"].tolist()
        [0.0, 2.0, 9.0]
    """

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSqrt:
        return FittedSqrt(columns=names_of(x))


@frozen(kw_only=True, eq=False)
class FittedInverse(FittedInvertible):
    offset: float
    signs: Floats
    """The sign that all of a column's training results have, or 0."""

    def transform(self, values: Floats, names: Names) -> Floats:
        # Adding also turns -0.0 into 0.0.
        shifted = values + self.offset
        problem = f"values of {0 - self.offset:g} have no finite inverse"
        warn_of_domain(shifted == 0, names, problem, "offset= would help")
        return 1 / shifted

    def invert(self, name: Name, values: Floats) -> Floats:
        sign = self.signs[self.columns.index(name)]
        restored = 1 / values - self.offset
        return np.where(sign * values <= 0, sign * np.inf, restored) if sign else restored


@frozen(kw_only=True)
class StepInverse(Transform):
    """Replace each value with `1 / (x + offset)`.

    On an outcome it is undone. If the training results all have one sign, a prediction of the other
    sign has gone past infinity: it becomes infinite, with a warning.

    Args:
        offset: What to add to each value first.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 2, 10]})
        >>> rec = recipe("~ .", data=d).step_inverse("x")
        >>> rec.prep().bake()["x"].tolist()
        [1.0, 0.5, 0.1]
    """

    offset: float = arg(number(), 0.0)

    row_wise = False
    takes_weights = ANY_WEIGHTS

    def prep(self, x: pd.DataFrame, context: Context) -> FittedInverse:
        shifted = numbers(x) + self.offset
        signs = (shifted > 0).any(axis=0).astype(float) - (shifted < 0).any(axis=0)
        return FittedInverse(columns=names_of(x), offset=self.offset, signs=signs)


@frozen(kw_only=True, eq=False)
class FittedLogit(FittedInvertible):
    offset: float

    def transform(self, values: Floats, names: Names) -> Floats:
        from scipy.special import logit

        shares = np.where(values == 0, self.offset, np.where(values == 1, 1 - self.offset, values))
        problem = "only values between 0 and 1 have a finite logit"
        hint = "offset= helps with 0 and 1 themselves"
        warn_of_domain((shares <= 0) | (shares >= 1), names, problem, hint)
        return np.asarray(logit(shares))

    def invert(self, name: Name, values: Floats) -> Floats:
        from scipy.special import expit

        return np.asarray(expit(values))


@frozen(kw_only=True)
class StepLogit(Transform):
    """Replace each proportion with its log odds.

    On an outcome it is undone, so predictions are proportions; 0 and 1 come back `offset` away.

    Args:
        offset: What 0 counts as. 1 counts as `1 - offset`.

    Examples:
        >>> d = pd.DataFrame({"share": [0, 0.5, 0.9]})
        >>> rec = recipe("~ .", data=d).step_logit("share", offset=0.01)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'share': [-4.6, 0.0, 2.2]}
    """

    offset: float = arg(number(0, 0.5), 0.0)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedLogit:
        values, names = numbers(x), names_of(x)
        if wrong := columns_where((values < 0) | (values > 1), names):
            raise InputError(
                f"the columns must hold proportions from 0 to 1, but there are other values in "
                f"{listed(wrong)}. Divide percentages by 100, or put step_range() first."
            )
        return FittedLogit(columns=names, offset=self.offset)


@frozen(kw_only=True, eq=False)
class FittedInvlogit(FittedInvertible):
    def transform(self, values: Floats, names: Names) -> Floats:
        from scipy.special import expit

        return np.asarray(expit(values))

    def invert(self, name: Name, values: Floats) -> Floats:
        from scipy.special import logit

        return np.asarray(logit(np.clip(values, 0, 1)))


@frozen(kw_only=True)
class StepInvlogit(Transform):
    """Replace each value with `1 / (1 + exp(-x))`, which lies between 0 and 1.

    On an outcome it is undone; a prediction outside that range becomes infinite, with a warning.

    Examples:
        >>> d = pd.DataFrame({"x": [-2, 0, 2]})
        >>> rec = recipe("~ .", data=d).step_invlogit("x")
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x': [0.12, 0.5, 0.88]}
    """

    def prep(self, x: pd.DataFrame, context: Context) -> FittedInvlogit:
        return FittedInvlogit(columns=names_of(x))


# Each function, its inverse, and the ends of its range.
_HYPERBOLIC: dict[str, tuple[np.ufunc, np.ufunc, tuple[float, float]]] = {
    "sinh": (np.sinh, np.arcsinh, (-np.inf, np.inf)),
    "cosh": (np.cosh, np.arccosh, (1, np.inf)),
    "tanh": (np.tanh, np.arctanh, (-1, 1)),
}


@frozen(kw_only=True, eq=False)
class FittedHyperbolic(FittedInvertible):
    func: str
    inverse: bool

    def transform(self, values: Floats, names: Names) -> Floats:
        forward, backward, _ = _HYPERBOLIC[self.func]
        results: Floats = (backward if self.inverse else forward)(values)
        problem = f"some values have no finite {'inverse ' * self.inverse}{self.func}"
        hint = "an earlier step_range() would bring them within its domain"
        warn_of_domain(np.isfinite(values) & ~np.isfinite(results), names, problem, hint)
        return results

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(inverse=self.inverse, func=self.func)

    @property
    def undoable(self) -> bool:
        # cosh loses the sign.
        return self.inverse or self.func != "cosh"

    def invert(self, name: Name, values: Floats) -> Floats:
        forward, backward, ends = _HYPERBOLIC[self.func]
        if not self.inverse:
            return np.asarray(backward(np.clip(values, *ends)))
        return np.asarray(forward(np.maximum(values, 0) if self.func == "cosh" else values))


@frozen(kw_only=True)
class StepHyperbolic(Transform):
    """Put each value through a hyperbolic function or, by default, its inverse.

    On an outcome all but cosh are undone. A prediction beyond the range of tanh becomes infinite,
    with a warning; one below the range of the inverse cosh becomes 1.

    Args:
        func: "sinh", "cosh" or "tanh".
        inverse: Use the inverse of `func`. That of sinh is like a logarithm for values of any sign.

    Examples:
        >>> d = pd.DataFrame({"x": [-100, 0, 1000]})
        >>> rec = recipe("~ .", data=d).step_hyperbolic("x", func="sinh")
        >>> rec.prep().bake().round(2).to_dict("list")
        {'x': [-5.3, 0.0, 7.6]}
    """

    func: Literal["sinh", "cosh", "tanh"] = arg(one_of(*_HYPERBOLIC), "sinh")
    inverse: bool = arg(flag, True)

    tidy_columns = ("inverse", "func")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedHyperbolic:
        return FittedHyperbolic(columns=names_of(x), func=self.func, inverse=self.inverse)
