"""Pictures of principal components."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recipes_py.plots.style import (
    BLUE,
    GREY,
    MARKERS,
    ORANGE,
    RED,
    canvas,
    colours,
    dot_style,
    literal,
    spread_out,
    whole_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS, MOST_GROUPS = 30, 20


def scree_plot(percent: NDArray[np.float64], ax: Axes | None = None) -> Figure:
    figure, (axes,) = canvas(ax=ax)
    numbers = np.arange(1, len(percent) + 1)
    axes.bar(numbers, percent, color=BLUE, label="Each component")
    size = 4 if len(percent) <= 40 else 2
    axes.plot(numbers, percent.cumsum(), "o-", color=ORANGE, markersize=size, label="Cumulative")
    axes.set(xlabel="Component", ylabel="Percent of variance", ylim=(0, 104))
    whole_ticks(axes)
    axes.legend(loc="center right", frameon=False)
    return figure


def loading_curves(loadings: pd.DataFrame, ax: Axes | None = None) -> Figure:
    figure, (axes,) = canvas(ax=ax)
    for at, colour in enumerate(colours(loadings.shape[1])):
        style = ("-", "--", ":", "-.")[at % 4]
        column = loadings.iloc[:, at]
        axes.plot(column.to_numpy(), style, color=colour, label=literal(column.name))
    ticks = np.unique(np.linspace(0, len(loadings) - 1, 12).astype(int))
    axes.set_xticks(ticks, [literal(name) for name in loadings.index[ticks]])
    axes.tick_params(axis="x", labelrotation=90)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="Variable", ylabel="Loading")
    axes.legend(frameon=False)
    return figure


def loadings_plot(loadings: pd.DataFrame, top: int | None, ax: Axes | None = None) -> Figure:
    """Bars for a few variables or the `top` largest; for many, a curve across all of them."""
    if top is None and len(loadings) > MOST_BARS:
        return loading_curves(loadings, ax=ax)
    shown = loadings.iloc[np.sort(_largest(loadings, top or MOST_BARS))]
    size = (2 + 2.6 * shown.shape[1], max(3, 1.2 + 0.24 * len(shown)))
    figure, grid = canvas(1, shown.shape[1], size, sharex=True, sharey=True, ax=ax)
    for axes, (name, column) in zip(grid, shown.items(), strict=True):
        axes.barh(range(len(shown)), column, color=np.where(column < 0, ORANGE, BLUE))
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set(title=literal(name), xlabel="Loading")
    grid[0].set_yticks(range(len(shown)), [literal(name) for name in shown.index])
    grid[0].set(ylabel="Variable", ylim=(len(shown) - 0.4, -0.6))
    return figure


def scores_plot(
    scores: pd.DataFrame,
    groups: pd.Series[Any] | None,
    loadings: pd.DataFrame | None,
    top: int,
    ax: Axes | None = None,
) -> Figure:
    """Two columns of scores; with `loadings`, a biplot that names the `top` longest arrows."""
    figure, (axes,) = canvas(size=(7.0, 5.4), ax=ax)
    x, y = scores.to_numpy().T
    dots = dot_style(len(x), faint=loadings is not None)
    if groups is None:
        axes.scatter(x, y, color=BLUE, **dots)
    elif not isinstance(groups.dtype, pd.CategoricalDtype):
        from matplotlib.cm import ScalarMappable

        points = axes.scatter(x, y, c=groups, plotnonfinite=True, **dots)
        points.set_cmap(points.get_cmap().with_extremes(bad="#bbbbbb"))
        figure.colorbar(
            ScalarMappable(points.norm, points.cmap), ax=axes, label=literal(groups.name or "color")
        )
    else:
        levels, codes = groups.cat.categories, groups.cat.codes.to_numpy()
        for code, (level, colour) in enumerate(zip(levels, colours(len(levels)), strict=True)):
            rows, marker = codes == code, MARKERS[code % len(MARKERS)]
            label = literal(level) if code < MOST_GROUPS else None
            axes.scatter(x[rows], y[rows], color=colour, marker=marker, label=label, **dots)
        if (codes < 0).any():
            axes.scatter(x[codes < 0], y[codes < 0], color="#bbbbbb", label="missing", **dots)
        title = literal(groups.name or "") + (
            f" (first {MOST_GROUPS})" * (len(levels) > MOST_GROUPS)
        )
        figure.legend(title=title, loc="outside right upper", frameon=False)
    axes.set(xlabel=literal(scores.columns[0]), ylabel=literal(scores.columns[1]))
    if loadings is not None:
        _draw_arrows(axes, loadings, np.nanmax(np.abs(scores.to_numpy()), axis=0), top)
    return figure


def lines_plot(
    points: pd.DataFrame,
    centre: NDArray[np.float64],
    axis: NDArray[np.float64],
    ax: Axes | None = None,
) -> Figure:
    """The first component with its perpendicular residuals, beside the regression with its own."""
    from matplotlib.collections import LineCollection

    xy = points.to_numpy()
    x, y = (xy - xy.mean(axis=0)).T
    slope = x @ y / (x @ x)
    views = [
        (
            "Principal component",
            "perpendicular",
            centre + np.outer((xy - centre) @ axis, axis),
            BLUE,
        ),
        ("Regression", "vertical", xy.mean(axis=0) + np.outer(x, [1, slope]), RED),
    ]
    figure, grid = canvas(1, 2, (9.0, 4.8), sharex=True, sharey=True, ax=ax)
    for axes, (name, kind, feet, colour) in zip(grid, views, strict=True):
        axes.add_collection(
            LineCollection(list(np.stack([xy, feet], axis=1)), color=colour, lw=0.6, alpha=0.5)
        )
        axes.scatter(*xy.T, color="black", **dot_style(len(xy)))
        for other, _, line, own in views:
            ends = line[np.lexsort(line.T[::-1])[[0, -1]]]
            label = f"{other} line" if other == name else None
            axes.plot(*ends.T, "-" if label else "--", color=own, lw=2 if label else 1, label=label)
        axes.set(title=f"{name}: {kind} residuals", xlabel=literal(points.columns[0]))
        # Right angles look right only with equal units on both axes.
        axes.set_aspect("equal")
    grid[0].set_ylabel(literal(points.columns[1]))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _draw_arrows(axes: Axes, loadings: pd.DataFrame, reach: NDArray[np.float64], top: int) -> None:
    tips = loadings.to_numpy()
    tips = tips * 0.85 * np.min(reach / np.maximum(np.abs(tips).max(axis=0), 1e-12))
    named = _largest(loadings, top)
    zeros = np.zeros(len(tips))
    style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.003}
    axes.quiver(zeros, zeros, *tips.T, color=GREY, alpha=0.25, **style)
    axes.quiver(zeros[named], zeros[named], *tips[named].T, color="black", **style)
    axes.update_datalim(np.vstack([tips * [1.6, 1.1], [0, 0]]))
    axes.autoscale_view()
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    for sign in (-1, 1):
        side = named[(tips[named, 0] >= 0) == (sign > 0)]
        heights = spread_out(tips[side, 1], 0.04 * (high - low), low, high)
        for at, height in zip(side, heights, strict=True):
            axes.annotate(
                literal(loadings.index[at]),
                tuple(tips[at]),
                (tips[at, 0] + sign * 0.03 * (right - left), height),
                ha="left" if sign > 0 else "right",
                va="center",
                fontsize=9,
                arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (sign < 0, 0.5)},
                bbox={"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5},
            )


def _largest(loadings: pd.DataFrame, count: int) -> NDArray[np.intp]:
    return np.argsort(-np.linalg.norm(loadings, axis=1), kind="stable")[:count]
