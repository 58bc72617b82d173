"""The pictures of how predictions compare with what happened."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recipes_py.plots.panels import add_legend, square_panels
from recipes_py.plots.style import GREY, RED, colours, dot_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DIAGONAL: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1, "zorder": 1}


class Bins(NamedTuple):
    """A group's bins, with an interval for each rate, and then its rows."""

    label: str
    middles: Any
    rates: Any
    lower: Any
    upper: Any
    chances: Any
    is_event: Any


class Pairs(NamedTuple):
    """A group's rows, and the trend of its predictions along the observed values."""

    label: str
    observed: Any
    predicted: Any
    along: Any
    trend: Any


def bins_plot(
    panels: Mapping[str, Sequence[Bins]],
    legend: str,
    *,
    ribbon: bool,
    rug: bool,
    points: bool,
    ax: Axes | None,
) -> Figure:
    """A panel for each class, with a line for each group."""
    hint = "Set one class against the rest first."
    figure, grid = square_panels(list(panels), ax, hint)
    for axes, groups in zip(grid, panels.values(), strict=True):
        keys = []
        for bins, colour in zip(groups, colours(len(groups)), strict=True):
            alone = len(bins.middles) == 1
            marker = "o" if points or alone else ""
            keys += axes.plot(bins.middles, bins.rates, color=colour, marker=marker, markersize=4)
            if ribbon:
                band = axes.vlines if alone else axes.fill_between
                band(bins.middles, bins.lower, bins.upper, color=colour, alpha=0.15, lw=6 * alone)
            for height, rows in [(1.04, bins.is_event), (-0.04, ~bins.is_event)] if rug else []:
                # Closer marks than these could not be told apart.
                marks = np.unique(bins.chances[rows].round(3))
                axes.vlines(marks, height - 0.015, height + 0.015, color=colour, alpha=0.4, lw=0.6)
        axes.plot([0, 1], [0, 1], **_DIAGONAL)
        axes.set(xlabel="Bin midpoint", ylabel="Event rate", xlim=(-0.02, 1.02), ylim=(-0.06, 1.06))
    if legend:
        add_legend(figure, ax, keys, [bins.label for bins in groups], legend)
    return figure


def pairs_plot(groups: Sequence[Pairs], legend: str, ax: Axes | None) -> Figure:
    """Predicted against observed values, on one scale."""
    figure, (axes,) = square_panels([""], ax, "")
    dots, keys = dot_style(sum(len(each.observed) for each in groups), faint=True), []
    for each, colour in zip(groups, colours(len(groups)), strict=True):
        axes.scatter(each.observed, each.predicted, color=colour, **dots)
        keys += axes.plot(each.along, each.trend, color=colour if legend else RED)
    ends = np.array([axes.get_xlim(), axes.get_ylim()])
    limits = ends.min(), ends.max()
    axes.plot(limits, limits, **_DIAGONAL)
    axes.set(xlabel="Observed", ylabel="Predicted", xlim=limits, ylim=limits)
    if legend:
        add_legend(figure, ax, keys, [each.label for each in groups], legend)
    return figure
