"""ROC and precision-recall curves, as frames that can draw themselves."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd

from recipes_py.arguments import flag
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, Name, names_of, require_columns
from recipes_py.columns.levels import event_of
from recipes_py.columns.selectors import Term
from recipes_py.errors import InputError, counted, listed, located, warn
from recipes_py.metrics.shared.groups import groups_of
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.metrics.shared.reading import (
    Columns,
    WeightsColumn,
    complete_rows,
    read_probabilities,
    read_rows,
)
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.curves import pr_plot, roc_plot
from recipes_py.verbs import verb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Curve(pd.DataFrame):
    """A frame of a curve's points. It stays one when it is filtered, added to or concatenated."""

    _points: ClassVar[tuple[str, ...]]

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    def _groups(self) -> list[Name]:
        """The columns that tell lines apart: those in front, and any labels added behind."""
        require_columns(self, self._points, "The curve")
        names = names_of(self)
        front = names[: names.index(self._points[0])]
        others = [name for name in names if name not in (*self._points, ".level")]
        return [name for name in others if name in front or self[name].dtype.kind != "f"]


class RocCurve(Curve):
    """What `roc_curve()` returns: a pandas frame that also has `autoplot()`."""

    _points = (".threshold", "specificity", "sensitivity")

    @verb
    def autoplot(self, *, ax: Axes | None = None) -> Figure:
        """Sensitivity against one minus specificity, with a line for each class or group.

        Args:
            ax: The Axes to draw on. By default, those of a new figure.
        """
        return roc_plot(self, self._groups(), ax)


class PrCurve(Curve):
    """What `pr_curve()` returns: a pandas frame that also has `autoplot()`."""

    _points = (".threshold", "recall", "precision")

    @verb
    def autoplot(self, *, ax: Axes | None = None) -> Figure:
        """Precision against recall, with a line for each class or group.

        Args:
            ax: The Axes to draw on. By default, those of a new figure.
        """
        return pr_plot(self, self._groups(), ax)


C = TypeVar("C", bound=Curve)
Points = tuple[Floats, ...]


def roc_curve(
    data: Frame,
    truth: Name,
    estimate: Term,
    *,
    by: Columns | None = None,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: WeightsColumn = None,
) -> RocCurve:
    """The `specificity` and `sensitivity` of calling a row an event from each `.threshold` up.

    Args:
        data: A frame that has the truth and the estimate.
        truth: The column of true classes. Of over two, each `.level` is set against the rest.
        estimate: The columns of probabilities, as for `roc_auc`.
        by: One or more columns whose groups each get a curve.
        na_rm: Whether to leave out rows with a missing value. If not, they are an error.
        event_level: Which of two classes is the event, as for `sens`.
        case_weights: A column of weights.

    Returns:
        A frame that also has `autoplot()`.

    >>> roc_curve(pd.DataFrame({"y": [0, 1], "p": [0.2, 0.7]}), truth="y", estimate="p")
       .threshold  specificity  sensitivity
    0        -inf          0.0          1.0
    1         0.2          0.0          1.0
    2         0.7          1.0          1.0
    3         inf          1.0          0.0
    """
    with located("roc_curve"):
        rows = read_rows(data, case_weights)
        return curves_of(RocCurve, _roc_points, rows, truth, estimate, by, na_rm, event_level)


def pr_curve(
    data: Frame,
    truth: Name,
    estimate: Term,
    *,
    by: Columns | None = None,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: WeightsColumn = None,
) -> PrCurve:
    """The `recall` and `precision` of calling a row an event from each `.threshold` up.

    Args:
        data: A frame that has the truth and the estimate.
        truth: The column of true classes. Of over two, each `.level` is set against the rest.
        estimate: The columns of probabilities, as for `roc_auc`.
        by: One or more columns whose groups each get a curve.
        na_rm: Whether to leave out rows with a missing value. If not, they are an error.
        event_level: Which of two classes is the event, as for `sens`.
        case_weights: A column of weights.

    Returns:
        A frame that also has `autoplot()`.

    >>> pr_curve(pd.DataFrame({"y": [0, 1], "p": [0.2, 0.7]}), truth="y", estimate="p")
       .threshold  recall  precision
    0         inf     0.0        1.0
    1         0.7     1.0        1.0
    2         0.2     1.0        0.5
    """
    with located("pr_curve"):
        rows = read_rows(data, case_weights)
        return curves_of(PrCurve, _pr_points, rows, truth, estimate, by, na_rm, event_level)


def _roc_points(batch: Batch, scores: Floats, at: int) -> Points:
    from sklearn import metrics

    is_event, event = batch.y == at, batch.classes[at]
    if is_event.all() or not is_event.any():
        raise InputError(
            f"{'every' if is_event.any() else 'no'} row is truly {listed([event])}, so it has no "
            "curve. Each group needs rows of every class; use fewer groups, or drop the class."
        )
    alarms, found, thresholds = metrics.roc_curve(
        is_event, scores, sample_weight=batch.w, drop_intermediate=False
    )
    return np.r_[-np.inf, thresholds[::-1]], np.r_[0, 1 - alarms[::-1]], np.r_[1, found[::-1]]


def _pr_points(batch: Batch, scores: Floats, at: int) -> Points:
    from sklearn import metrics

    is_event, event = batch.y == at, batch.classes[at]
    if is_event.any():
        precision, recall, thresholds = metrics.precision_recall_curve(
            is_event, scores, sample_weight=batch.w
        )
    else:
        warn(f"no row is truly {listed([event])}, so its recall is missing.")
        thresholds = np.unique(scores)
        precision, recall = np.r_[0 * thresholds, 1], np.r_[np.nan * thresholds, 0]
    return np.r_[np.inf, thresholds[::-1]], recall[::-1], precision[::-1]


def curves_of(
    kind: type[C],
    points: Callable[[Batch, Floats, int], Points],
    rows: Batch,
    truth: Name,
    estimate: Term,
    by: Columns | None,
    na_rm: bool,
    event_level: str | None,
) -> C:
    event_level = check_event_level("event_level", event_level)
    batch, scores = read_probabilities(rows, truth, estimate, event_level)
    usable, classes = complete_rows(batch, scores), batch.classes
    if not flag("na_rm", na_rm) and not usable.all():
        raise InputError(
            f"there are missing values in {counted(int((~usable).sum()), 'row')}. "
            "Use na_rm=True to leave them out."
        )
    keys, groups = groups_of(rows.frame, by)
    if taken := [name for name in keys if name in (*kind._points, ".level")]:
        raise InputError(f"`by` has {listed(taken)}, which is a column of the curve. Rename it.")
    groups = [each[usable[each]] for each in groups]
    if not groups or not all(map(len, groups)):
        where = " of a group" if keys.shape[1] and groups else ""
        raise InputError(f"no row{where} has both a truth and an estimate, so there is no curve.")

    events = range(len(classes)) if len(classes) > 2 else [event_of(classes, event_level)]
    lines = [(group, event) for group in range(len(groups)) for event in events]
    parts = [
        np.array(points(batch.take(groups[group]), scores[groups[group], at], at))
        for group, at in lines
    ]
    group, event = np.repeat(lines, [part.shape[1] for part in parts], axis=0).T
    columns: dict[Hashable, Any] = {name: key.array.take(group) for name, key in keys.items()}
    if len(classes) > 2:
        columns[".level"] = pd.Index(list(classes)).take(event)
    return kind(columns | dict(zip(kind._points, np.hstack(parts), strict=True)))
