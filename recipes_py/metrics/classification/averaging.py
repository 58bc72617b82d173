"""What all metrics for classification share: an event, and ways to go beyond two classes."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from attrs import field, frozen

from recipes_py.arguments import one_of, optional
from recipes_py.columns.levels import Levels, event_of
from recipes_py.errors import ArgumentError, listed, warn
from recipes_py.metrics.base import Metric
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.numerics.arrays import Floats
from recipes_py.params.tunable import arg

NO_TRUE_ROWS = "no row is truly in the class"


@frozen(kw_only=True, repr=False)
class ClassificationMetric(Metric):
    mode = "classification"

    event_level: str | None = arg(check_event_level, None)

    def estimator(self, classes: Levels) -> str:
        return plain_estimator(classes)


@frozen(kw_only=True, repr=False)
class AveragedMetric(ClassificationMetric):
    """A metric of one class against the rest: the event's, or an average over the classes."""

    averages: ClassVar[tuple[str, ...]]
    """The estimators other than "binary". The first is the default for over two classes."""
    why_undefined: ClassVar[str]

    chosen_estimator: str | None = field(default=None, alias="estimator")

    def __attrs_post_init__(self) -> None:
        optional(one_of("binary", *self.averages))("estimator", self.chosen_estimator)

    def estimator(self, classes: Levels) -> str:
        if self.chosen_estimator == "binary" and len(classes) > 2:
            raise ArgumentError(
                f"estimator='binary' needs two classes, and there are {len(classes):,}. "
                f"Use one of {listed(self.averages)}."
            )
        return self.chosen_estimator or (self.averages[0] if len(classes) > 2 else "binary")

    def judged(self, classes: Levels) -> list[int]:
        """The positions of the classes that each need a value."""
        if self.estimator(classes) == "binary":
            return [event_of(classes, self.event_level)]
        return list(range(len(classes)))

    def averaged(self, values: Floats, sizes: Floats, classes: Levels) -> Floats:
        """One value for each candidate, from its values for the `judged` classes.

        `sizes` has the weight of the rows that are truly in each class, for all or for each. A
        class that has no value is left out of an average.
        """
        judged, estimator = self.judged(classes), self.estimator(classes)
        weights = sizes if estimator == "macro_weighted" else np.ones(len(judged))
        undefined = np.isnan(values)
        counts = np.where(undefined, 0.0, weights)
        with np.errstate(invalid="ignore"):
            means = np.where(undefined, 0.0, values * counts).sum(axis=1) / counts.sum(axis=1)
        # Candidates, and groups even more, can differ in which classes have no value, and why.
        cases = np.hstack([undefined, np.broadcast_to(sizes, (len(values), len(classes))) > 0])
        for case in np.unique(cases[undefined.any(axis=1)], axis=0) if undefined.any() else ():
            at_fault, has_rows = np.split(case, [len(judged)])
            which = listed(classes[judged[at]] for at in np.flatnonzero(at_fault))
            absent = estimator != "binary" and not has_rows[at_fault].any()
            why = NO_TRUE_ROWS if absent else self.why_undefined
            missing = np.isnan(means[(cases == case).all(axis=1)]).any()
            effect = "the result is missing" if missing else "the average skips that"
            warn(
                f"undefined for {which}, because {why}; {effect}.",
                kind=f"undefined for a class; {effect}",
            )
        return np.asarray(means)


def plain_estimator(classes: Levels) -> str:
    """The `.estimator` of a metric that needs no averaging."""
    return "multiclass" if len(classes) > 2 else "binary"
