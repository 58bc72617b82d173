"""`tailor()`, the `Tailor` that it starts, and one that is fitted to a frame of predictions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import function
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import (
    Frame,
    Name,
    Names,
    as_frame,
    column_of,
    pick,
    require_columns,
    snapshot,
)
from recipes_py.columns.levels import categorical, levels_of
from recipes_py.columns.libraries import as_given
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.columns.value_checks import checked_numbers
from recipes_py.errors import ArgumentError, ArgumentTypeError, listed, located
from recipes_py.params.tunable import Tune, open_arguments, require_filled
from recipes_py.tailors.adjustments import (
    Adjustment,
    CustomAdjustment,
    EquivocalZone,
    NumericRange,
    ProbabilityThreshold,
    Target,
    decided,
)
from recipes_py.tailors.calibration import NumericCalibration, ProbabilityCalibration
from recipes_py.tailors.postprocessor import Postprocessor
from recipes_py.verbs import Public


def tailor() -> Tailor:
    """Start a list of adjustments to predictions, for `workflow()` or `add_tailor()`.

    They are tuned with the rest of a workflow, at no extra fit, and saved with it.

    >>> loans = pd.DataFrame({"debt": [1, 2, 3, 4, 5, 6], "bad": [0, 0, 1, 0, 1, 1]})
    >>> wary = tailor().adjust_probability_threshold(0.1)
    >>> fit = workflow("bad ~ debt", logistic_reg(), wary).fit(loans)
    >>> fit.predict(loans)[".pred_class"].tolist()
    [0, 1, 1, 1, 1, 1]
    """
    return Tailor()


@frozen(eq=False, repr=False)
class Tailor(Public):
    """Adjustments, in order. Every method gives a new tailor."""

    _adjustments: tuple[Adjustment, ...] = ()

    def adjust_probability_threshold(
        self, threshold: float | Tune = 0.5, *, event_level: str | None = None
    ) -> Tailor:
        """Of two classes, predict the event where its probability is at least `threshold`.

        Args:
            threshold: From 0 to 1, or `tune()`.
            event_level: "first" or "second". By default the event is 1 or True, or else the first.
                In tuning and `last_fit`, the metrics look for the same class.
        """
        return self._with(ProbabilityThreshold, threshold=threshold, event_level=event_level)

    def adjust_equivocal_zone(
        self, value: float | Tune = 0.1, threshold: float | None = None
    ) -> Tailor:
        """Of two classes, predict none where the probability is near the threshold.

        `.pred_class` is missing there, and the metrics of classes leave those rows out. So a wider
        zone always looks better: judge it by how many rows it leaves, too.

        Args:
            value: How near, from 0 to 0.5; or `tune()`, whose column in a grid is `buffer`.
            threshold: By default that of `adjust_probability_threshold`, or else 0.5.
        """
        return self._with(EquivocalZone, buffer=value, threshold=threshold)

    def adjust_probability_calibration(
        self, method: str | Tune | None = None, **options: Any
    ) -> Tailor:
        """Correct the probabilities, so that of rows given 0.8 about 80% have the class.

        It learns from `fit(data_calibration=)`, or else from a share of the training rows that the
        model is then not fitted on. The default is a smooth curve for each class, which moves the
        probabilities only as far as those rows give evidence. Rows count by their case weights.

        Args:
            method: "logistic" (the default), "multinomial", "beta", "isotonic", "isotonic_boot" or
                "none"; or `tune()`.
            **options: `prop` (0.25) is the share, and `seed` chooses it. `times` (10) is the
                number of bootstraps. `smooth=False` makes "logistic" a plain regression, as "beta"
                always is, and "multinomial" for over two classes. Where the rows are too few or
                too well separated to determine a plain regression, the default curve is used.
        """
        return self._with(ProbabilityCalibration, method=method or "logistic", **options)

    def adjust_numeric_calibration(
        self, method: str | Tune | None = None, **options: Any
    ) -> Tailor:
        """Correct a trend in the residuals, as of a model that shrinks towards the mean.

        The default is a smooth curve, which moves the predictions only as far as the calibration
        rows give evidence.

        Args:
            method: "linear" (the default), "isotonic", "isotonic_boot" or "none"; or `tune()`.
            **options: As for `adjust_probability_calibration`. `smooth=False` fits a line.
        """
        return self._with(NumericCalibration, method=method or "linear", **options)

    def adjust_numeric_range(
        self, lower_limit: float | Tune = -math.inf, upper_limit: float | Tune = math.inf
    ) -> Tailor:
        """Hold predictions, and the ends of their intervals, within limits.

        Args:
            lower_limit: A number, or `tune()`.
            upper_limit: A number, or `tune()`.
        """
        return self._with(NumericRange, lower_limit=lower_limit, upper_limit=upper_limit)

    def adjust_predictions_custom(self, **functions: Callable[[pd.DataFrame], Any]) -> Tailor:
        """Change `.pred` or the probabilities, or add columns.

        Args:
            **functions: By column, a function of the frame of predictions that works row by row,
                as in `**{".pred": lambda d: d[".pred"].round()}`.
        """
        if ".pred_class" in functions:
            raise ArgumentError(
                "adjust_predictions_custom: the class follows from the probabilities. Change "
                "those, use adjust_probability_threshold(), or give the column another name."
            )
        checked = {name: function(name, each) for name, each in functions.items()}
        return self._with(CustomAdjustment, functions=checked)

    def fit(
        self,
        data: Frame,
        outcome: Name,
        estimate: Name | None = None,
        probabilities: Term | None = None,
    ) -> FittedTailor:
        """Fit it alone, to a frame of predictions for rows that the model did not train on.

        Args:
            data: The frame.
            outcome: The column of what was observed.
            estimate: The column of predictions, by default `.pred` or `.pred_class`.
            probabilities: A column for each class, in their order; by default `.pred_<level>`.
        """
        own, frame = self._adjustments, as_frame(data)
        require_filled([id for each in own for id in open_arguments(each).values()], "fit")
        modes = {each.mode for each in own}
        nominal = "classification" in modes or probabilities is not None
        target = Target(
            (outcome,), levels_of(column_of(frame, outcome, "outcome")) if nominal else ()
        )
        columns: Names = tuple(target.columns) if nominal or estimate is None else (estimate,)
        if probabilities is not None:
            schema = Schema.of(frame, dict.fromkeys(frame.columns, ()))
            columns = as_terms([probabilities]).resolve(schema, frame)
        if len(columns) != len(target.columns):
            raise ArgumentError(
                f"`probabilities` needs a column for each of {listed(target.classes)}."
            )
        require_columns(frame, (outcome, *columns), "`data`")
        truth = evolve(
            Batch.of(frame),
            outcomes=(outcome,),
            levels={outcome: target.classes} if nominal else {},
        )
        values = checked_numbers(pick(frame, columns))
        fitted = Postprocessor.of(own, target, values if nominal else values[:, 0], truth)
        return FittedTailor(fitted, columns, ".pred_class" if estimate is None else estimate)

    def _with(self, kind: type[Adjustment], **arguments: Any) -> Tailor:
        with located(kind.name):
            if unknown := [name for name in arguments if name not in attrs.fields_dict(kind)]:
                raise ArgumentTypeError(f"there is no argument {listed(unknown)}.")
            new, own = kind(**arguments), self._adjustments
            if len({each.mode for each in (*own, new)} - {None}) > 1:
                raise ArgumentError("a tailor cannot adjust both numbers and classes.")
            if kind is not CustomAdjustment and kind in map(type, own):
                raise ArgumentError("the tailor has one already.")
            rewrites = new.learns or any(
                n.startswith(".pred") for n in getattr(new, "functions", ())
            )
            if rewrites and (late := [each.name for each in own if each.decides]):
                raise ArgumentError(f"it changes the probabilities, so put it before {late[0]}().")
        return Tailor((*own, new))

    def __repr__(self) -> str:
        return described(self._adjustments)


@frozen(eq=False, repr=False)
class FittedTailor(Public):
    """What `Tailor.fit()` returns."""

    _postprocessor: Postprocessor
    _columns: Names
    _class_column: Name

    def predict(self, new_data: Frame) -> pd.DataFrame:
        """A frame of predictions, with those columns adjusted."""
        frame, own = snapshot(as_frame(new_data, "new_data")), self._postprocessor
        require_columns(frame, self._columns, "The new data")
        values, classes = checked_numbers(pick(frame, self._columns)), own.target.classes
        values, extras = own.apply(values if classes else values[:, 0])
        changed: dict[Any, Any] = dict(zip(self._columns, np.atleast_2d(values.T), strict=True))
        if classes:
            changed[self._class_column] = categorical(
                decided(own.adjustments, values, classes), classes
            )
        for name, column in (changed | extras).items():
            frame[name] = column
        return as_given(frame, new_data, set(frame.columns) - set(changed))

    def __repr__(self) -> str:
        return f"Fitted tailor of {listed(self._columns)}"


def adjustments_of(tailor: Tailor) -> tuple[Adjustment, ...]:
    return tailor._adjustments


def described(adjustments: Sequence[Adjustment]) -> str:
    """As the code that makes it."""
    calls = ["tailor()"]
    for each in adjustments:
        own = {
            f.name: getattr(each, f.name)
            for f in attrs.fields(type(each))
            if getattr(each, f.name) != f.default
        }
        shown = [f"{name}=..." for name in own.pop("functions", ())]
        shown += [f"{'value' if n == 'buffer' else n}={value!r}" for n, value in own.items()]
        calls.append(f"{each.name}({', '.join(shown)})")
    return ".".join(calls)
