"""Whether predictions mean what they say: the figures behind the calibration plots."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from recipes_py.arguments import flag, number, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, Name
from recipes_py.columns.levels import event_of
from recipes_py.columns.selectors import Term, starts_with
from recipes_py.errors import InputError, located
from recipes_py.metrics.shared.groups import groups_of
from recipes_py.metrics.shared.labels import check_event_level
from recipes_py.metrics.shared.reading import (
    PREFIX,
    Columns,
    WeightsColumn,
    read_numbers,
    read_probabilities,
    read_rows,
    require_probabilities,
)
from recipes_py.metrics.shared.tallies import unit_weight
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.plots.calibration import Bins, Pairs, bins_plot, pairs_plot
from recipes_py.plots.style import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def cal_plot_breaks(
    data: Frame,
    truth: Name,
    estimate: Term | None = None,
    *,
    by: Columns | None = None,
    num_breaks: int = 10,
    conf_level: float = 0.9,
    include_ribbon: bool = True,
    include_rug: bool = True,
    include_points: bool = True,
    event_level: str | None = None,
    case_weights: WeightsColumn = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the share of events in even bins of their predicted probability.

    Calibrated probabilities lie near the diagonal. With over two classes, each has a panel. Rows
    with a missing value are left out, and so are bins without rows.

    Args:
        data: A frame that has the truth and the estimate.
        truth: The column of true classes.
        estimate: The columns of probabilities, as for `roc_auc`. By default, `.pred_<level>`.
        by: One or more columns whose groups each get a line.
        num_breaks: The number of bins from 0 to 1. Each includes its upper end.
        conf_level: The level of the ribbon: Wilson's interval, corrected for continuity.
        include_ribbon: Whether to draw that interval.
        include_rug: Whether to mark the events along the top, and other rows along the bottom.
        include_points: Whether to mark each bin with a dot.
        event_level: Which of two classes is the event, as for `sens`.
        case_weights: A column of weights.
        ax: The Axes to draw on, for two classes. By default, those of a new figure.

    >>> frame = pd.DataFrame({"y": [0, 0, 1, 0, 1, 1], "p": [0.1, 0.2, 0.3, 0.4, 0.7, 0.9]})
    >>> figure = cal_plot_breaks(frame, "y", "p", num_breaks=2)
    >>> figure.axes[0].lines[0].get_xydata().tolist()
    [[0.25, 0.25], [0.75, 1.0]]
    """
    with located("cal_plot_breaks"):
        count = whole(1, 10_000)("num_breaks", num_breaks)
        level = number(0, 1, exclusive=True)("conf_level", conf_level)
        event_level = check_event_level("event_level", event_level)
        rows = read_rows(data, case_weights)
        columns = starts_with(PREFIX) if estimate is None else estimate
        batch, chances = read_probabilities(rows, truth, columns, event_level)
        require_probabilities(chances)
        title, groups = _named_groups(rows, by, batch, chances)
        classes = batch.classes
        events = range(len(classes)) if len(classes) > 2 else [event_of(classes, event_level)]
        panels = {
            f"Event: {literal(classes[at])}": [
                _bins(name, batch.take(kept), chances[kept, at], at, count, level)
                for name, kept in groups
            ]
            for at in events
        }
        return bins_plot(
            panels,
            title,
            ribbon=flag("include_ribbon", include_ribbon),
            rug=flag("include_rug", include_rug),
            points=flag("include_points", include_points),
            ax=ax,
        )


def cal_plot_regression(
    data: Frame,
    truth: Name,
    estimate: Name = ".pred",
    *,
    by: Columns | None = None,
    smooth: bool = True,
    case_weights: WeightsColumn = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the predictions against the observed values, with their trend and the diagonal.

    The more noise an outcome has, the flatter the trend, even for the best model. Rows with a
    missing or infinite value are left out.

    Args:
        data: A frame that has the truth and the estimate.
        truth: The column of true values.
        estimate: The column of predictions.
        by: One or more columns whose groups each get a colour and a trend.
        smooth: Whether the trend is a cubic spline, and not a straight line. A spline needs ten
            different true values.
        case_weights: A column of weights, for the trend.
        ax: The Axes to draw on. By default, those of a new figure.

    >>> frame = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [2, 2, 3, 7]})
    >>> cal_plot_regression(frame, "y").axes[0].get_xlabel()
    'Observed'
    """
    with located("cal_plot_regression"):
        smooth, rows = flag("smooth", smooth), read_rows(data, case_weights)
        batch, predicted = read_numbers(rows, truth, estimate)
        title, groups = _named_groups(rows, by, batch, predicted)
        lines = [_pairs(name, batch.take(kept), predicted[kept], smooth) for name, kept in groups]
        return pairs_plot(lines, title, ax)


def _named_groups(
    rows: Batch, by: Columns | None, batch: Batch, estimate: Floats
) -> tuple[str, list[tuple[str, Positions]]]:
    """The legend's title, and the label and the finite rows of each group that has any."""
    usable = np.asarray(np.isfinite(np.column_stack([batch.y, estimate])).all(axis=1))
    if not usable.any():
        raise InputError("no row has both a truth and an estimate, so there is nothing to draw.")
    keys, groups = groups_of(rows.frame, by)
    labels = [", ".join(map(literal, row)) for row in keys.astype(object).to_numpy()]
    named = [(label, each[usable[each]]) for label, each in zip(labels, groups, strict=True)]
    return ", ".join(map(literal, keys)), [(label, kept) for label, kept in named if len(kept)]


def _bins(label: str, batch: Batch, chances: Floats, event: int, count: int, level: float) -> Bins:
    place, is_event = (np.arange(1, count) / count).searchsorted(chances), batch.y == event
    used = np.unique(place)
    rates, sizes = np.empty((2, len(used)))
    for at, each in enumerate(used):
        part = batch.take(np.flatnonzero(place == each))
        rates[at] = np.average(part.y == event, weights=part.w)
        sizes[at] = len(part) if part.w is None else part.w.sum() / unit_weight(part)
    z = NormalDist().inv_cdf((1 + level) / 2)
    lower, upper = _wilson_floor(rates, sizes, z), 1 - _wilson_floor(1 - rates, sizes, z)
    return Bins(label, (used + 0.5) / count, rates, lower, upper, chances, is_event)


def _wilson_floor(rates: Floats, sizes: Floats, z: float) -> Floats:
    """The lower end of the score interval of a count that is half an event less."""
    count = np.maximum(rates * sizes - 0.5, 0)
    reach = z * np.sqrt(count * (1 - count / sizes) + z**2 / 4)
    return np.asarray(np.maximum(count + z**2 / 2 - reach, 0) / (sizes + z**2))


def _pairs(label: str, batch: Batch, predicted: Floats, smooth: bool) -> Pairs:
    from sklearn.linear_model import LinearRegression
    from sklearn.preprocessing import SplineTransformer

    distinct = np.unique(batch.y)
    along = np.linspace(distinct[0], distinct[-1], 100)
    known, wanted = batch.y[:, None], along[:, None]
    if smooth and len(distinct) >= 10:
        knots = np.quantile(distinct, np.linspace(0, 1, min(len(distinct) // 15 + 2, 6)))
        basis = SplineTransformer(knots=knots[:, None], include_bias=False).fit(known)
        known, wanted = basis.transform(known), basis.transform(wanted)
    trend = LinearRegression().fit(known, predicted, batch.w).predict(wanted)
    return Pairs(label, batch.y, predicted, along, trend)
