"""Gain and lift curves: what is found by testing the rows from the likeliest event down."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, Name
from recipes_py.columns.selectors import Term
from recipes_py.errors import listed, located, warn
from recipes_py.metrics.classification.curves import Curve, Points, curves_of
from recipes_py.metrics.shared.reading import Columns, WeightsColumn, read_rows
from recipes_py.numerics.arrays import Floats
from recipes_py.plots.curves import gain_plot, lift_plot
from recipes_py.verbs import verb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class GainCurve(Curve):
    """What `gain_curve()` returns: a pandas frame that also has `autoplot()`."""

    _points = (".n", ".n_events", ".percent_tested", ".percent_found")

    @verb
    def autoplot(self, *, ax: Axes | None = None) -> Figure:
        """Events found against rows tested, with a line for each class or group.

        Args:
            ax: The Axes to draw on. By default, those of a new figure.
        """
        return gain_plot(self, self._groups(), ax)


class LiftCurve(Curve):
    """What `lift_curve()` returns: a pandas frame that also has `autoplot()`."""

    _points = (".n", ".n_events", ".percent_tested", ".lift")

    @verb
    def autoplot(self, *, ax: Axes | None = None) -> Figure:
        """Lift against rows tested, with a line for each class or group.

        Args:
            ax: The Axes to draw on. By default, those of a new figure.
        """
        return lift_plot(self, self._groups(), ax)


def gain_curve(
    data: Frame,
    truth: Name,
    estimate: Term,
    *,
    by: Columns | None = None,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: WeightsColumn = None,
) -> GainCurve:
    """The percentage of all events that is found among the `.n` rows most likely to be one.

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

    >>> gain_curve(pd.DataFrame({"y": [0, 1], "p": [0.2, 0.7]}), truth="y", estimate="p")
        .n  .n_events  .percent_tested  .percent_found
    0  0.0        0.0              0.0             0.0
    1  1.0        1.0             50.0           100.0
    2  2.0        1.0            100.0           100.0
    """
    with located("gain_curve"):
        rows = read_rows(data, case_weights)
        return curves_of(GainCurve, _gain_points, rows, truth, estimate, by, na_rm, event_level)


def lift_curve(
    data: Frame,
    truth: Name,
    estimate: Term,
    *,
    by: Columns | None = None,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: WeightsColumn = None,
) -> LiftCurve:
    """How many times as common events are among the `.n` likeliest rows as among all rows.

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

    >>> lift_curve(pd.DataFrame({"y": [0, 1], "p": [0.2, 0.7]}), truth="y", estimate="p")
        .n  .n_events  .percent_tested  .lift
    0  0.0        0.0              0.0    NaN
    1  1.0        1.0             50.0    2.0
    2  2.0        1.0            100.0    1.0
    """
    with located("lift_curve"):
        rows = read_rows(data, case_weights)
        return curves_of(LiftCurve, _lift_points, rows, truth, estimate, by, na_rm, event_level)


def _gain_points(batch: Batch, scores: Floats, at: int) -> Points:
    # Rows with the same score are tested together.
    turn = np.unique(-scores, return_inverse=True)[1] + 1
    weights = np.ones(len(batch)) if batch.w is None else batch.w
    rows, events = (np.bincount(turn, w).cumsum() for w in (weights, weights * (batch.y == at)))
    if not events[-1]:
        warn(f"no row is truly {listed([batch.classes[at]])}, so its curve is missing.")
    return rows, events, rows / rows[-1] * 100, events / (events[-1] or np.nan) * 100


def _lift_points(batch: Batch, scores: Floats, at: int) -> Points:
    rows, events, tested, found = _gain_points(batch, scores, at)
    return rows, events, tested, np.r_[np.nan, found[1:] / tested[1:]]
