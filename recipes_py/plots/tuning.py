"""The picture of a tuning run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import frozen
from numpy.typing import NDArray

from recipes_py.plots.style import BLUE, GREEN, RED, canvas, colours, literal, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LINES, MOST_FACETS = 10, 5


@frozen
class Axis:
    """A tuned parameter."""

    id: str
    label: str
    log_base: float | None


@frozen(eq=False)
class MetricPanel:
    """One metric, with a value for each candidate and the positions of the two choices."""

    metric: str
    mean: NDArray[np.float64]
    std_err: NDArray[np.float64]
    best: int | None
    simplest: int | None


def tuning_plot(
    values: pd.DataFrame,
    parameters: Sequence[Axis],
    panels: Sequence[MetricPanel],
    ax: Axes | None = None,
) -> Figure:
    """A row of plots for each metric.

    A regular grid of up to three parameters is drawn as curves: the parameter with the most values
    runs along the axis, the next gives the colours and the last the columns. Any other grid gets a
    scatter plot for each parameter.
    """
    counts = {axis: values[axis.id].astype(str).nunique() for axis in parameters}
    along, *others = sorted(parameters, key=lambda axis: -counts[axis])
    curves = (
        len(others) <= 2
        and 2 * len(values) > math.prod(counts.values())
        and all(
            counts[a] <= most for a, most in zip(others, (MOST_LINES, MOST_FACETS), strict=False)
        )
    )
    every = np.ones(len(values), dtype=bool)
    panels = [panel for panel in panels if np.isfinite(panel.mean).any()] or panels[:1]
    lines = _groups(values, others[0]) if curves and others else {"": every}
    facets = [(axis, "", every) for axis in parameters]
    if curves:
        titled = _groups(values, others[1]) if len(others) == 2 else {"": every}
        facets = [(along, title, rows) for title, rows in titled.items()]

    size = (max(7.0, 3.4 * len(facets)), 1.2 + 3.2 * len(panels) ** 0.85)
    figure, grid = canvas(len(panels), len(facets), size, sharex="col", sharey="row", ax=ax)
    cells = [(panel, *facet) for panel in panels for facet in facets]
    for axes, (panel, axis, title, rows) in zip(grid, cells, strict=True):
        x = _positions(axes, values[axis.id], axis)
        for (label, line), colour in zip(lines.items(), colours(len(lines)), strict=True):
            at = np.flatnonzero(rows & line)
            if not len(at):
                continue
            at = at[np.argsort(x[at], kind="stable")]
            bars = axes.errorbar(
                x[at],
                panel.mean[at],
                np.nan_to_num(panel.std_err[at]),
                fmt="o-" if curves else "o",
                color=colour if label else BLUE,
                markersize=4 if len(at) <= 40 else 2,
                elinewidth=0.8,
                label=label or "Mean ± standard error",
            )
            bars.lines[2][0].set_alpha(0.5)
        _mark_choices(axes, panel, x, rows)
        axes.set(title=title, xlabel=literal(axis.label), ylabel=literal(panel.metric))
        if ax is None:
            axes.label_outer()
    _add_legend(figure, grid, own=ax is None)
    return figure


def _groups(values: pd.DataFrame, axis: Axis) -> dict[str, NDArray[np.bool_]]:
    codes, distinct = pd.factorize(values[axis.id], sort=True)
    return {f"{literal(axis.id)} = {literal(v)}": codes == code for code, v in enumerate(distinct)}


def _positions(axes: Axes, column: pd.Series[Any], axis: Axis) -> NDArray[np.float64]:
    """Where each candidate stands along the axis, which is set up to suit."""
    if column.dtype.kind not in "iuf":
        codes, distinct = pd.factorize(column.astype(str))
        axes.set_xticks(range(len(distinct)), [literal(value) for value in distinct])
        return codes.astype(float)
    x = column.to_numpy(dtype=float)
    if axis.log_base and x.min() > 0:
        axes.set_xscale("log", base=axis.log_base)
    elif axis.log_base and x.max() > 0:
        axes.set_xscale("symlog", base=axis.log_base, linthresh=x[x > 0].min())
    elif column.dtype.kind != "f":
        whole_ticks(axes)
    return x


def _mark_choices(
    axes: Axes, panel: MetricPanel, x: NDArray[np.float64], rows: NDArray[np.bool_]
) -> None:
    if panel.best is not None and np.isfinite(spread := panel.std_err[panel.best]):
        centre = panel.mean[panel.best]
        band = "Within one standard error of the best"
        axes.axhspan(centre - spread, centre + spread, color=GREEN, alpha=0.13, lw=0, label=band)
    choices = [
        ("Best", panel.best, "D", RED, 9),
        ("One-SE choice", panel.simplest, "o", "black", 15),
    ]
    for label, at, marker, colour, size in choices:
        if at is not None and rows[at]:
            style: dict[str, Any] = {
                "markerfacecolor": "none",
                "markeredgewidth": 1.8,
                "markersize": size,
            }
            axes.plot(x[at], panel.mean[at], marker, color=colour, label=label, zorder=5, **style)


def _add_legend(figure: Figure, grid: Sequence[Axes], *, own: bool) -> None:
    entries: dict[str, Any] = {}
    for axes in grid:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if not own:
        grid[0].legend(list(entries.values()), list(entries), frameon=False, fontsize="small")
        return
    figure.legend(
        list(entries.values()),
        list(entries),
        loc="outside upper center",
        ncols=2 + (len(entries) > 6 and figure.get_figwidth() > 9),
        frameon=False,
    )
