"""The pictures of a confusion matrix, which has predictions in rows and the truth in columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from recipes_py.errors import InputError
from recipes_py.plots.panels import add_legend
from recipes_py.plots.style import canvas, colours, literal, spread_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NUMBERED, MOST_NAMED, MOST_IN_MOSAIC = 20, 50, 50
_GAP = 0.012


def heatmap(table: pd.DataFrame, ax: Axes | None) -> Figure:
    """A square for each count, darker for more."""
    from matplotlib.ticker import MaxNLocator

    counts, size = table.to_numpy(), len(table)
    figure, axes = _frame_for(table, ax, spare=1.2)
    image = axes.imshow(counts, cmap="Blues", vmin=0, vmax=counts.max() or 1)
    whole = counts.dtype.kind == "i"
    label, ticks = "Rows" if whole else "Weight", MaxNLocator(integer=whole)
    figure.colorbar(image, ax=axes, label=label, shrink=0.8, ticks=ticks)
    if size <= MOST_NUMBERED:
        for (row, column), count in np.ndenumerate(counts):
            _write_count(axes, column, row, count, image.cmap(image.norm(count)), size)
    named = np.arange(0, size, -(-size // MOST_NAMED))
    _name_classes(axes, named, table.columns[named], named, table.index[named])
    return figure


def mosaic(table: pd.DataFrame, ax: Axes | None) -> Figure:
    """A column for each true class, as wide as its share of the rows, cut up by prediction."""
    from matplotlib.patches import Patch

    counts, size = table.to_numpy(), len(table)
    if size > MOST_IN_MOSAIC or not counts.any():
        raise InputError(
            f"A mosaic needs some rows and at most {MOST_IN_MOSAIC} classes, got "
            f"{counts.sum():,} and {size:,}. Use type='heatmap'."
        )
    totals = counts.sum(axis=0)
    present = np.flatnonzero(totals)
    widths, heights = totals[present] / totals.sum(), counts[:, present] / totals[present]
    lefts, tops, fills = _starts(widths), _starts(heights), colours(size)
    figure, axes = _frame_for(table, ax, spare=0.2)
    for at, truth in enumerate(present):
        axes.bar(lefts[at], heights[:, at], widths[at], tops[:, at], align="edge", color=fills)
        for row in np.flatnonzero((heights[:, at] > 0.045) & (widths[at] > 0.05)):
            x, y = lefts[at] + widths[at] / 2, tops[row, at] + heights[row, at] / 2
            _write_count(axes, x, y, counts[row, truth], fills[row], size)
    # The rows are named beside the first column; names of thin tiles are moved apart.
    bottom = 1 + _GAP * (size - 1)
    middles = spread_out(tops[:, 0] + heights[:, 0] / 2, min(0.045, 1 / size), 0, bottom)
    _name_classes(axes, lefts + widths / 2, table.columns[present], middles, table.index)
    axes.set(xlim=(0, lefts[-1] + widths[-1]), ylim=(bottom, 0))
    # In the user's Axes a legend would hide tiles, and the first column's names serve for one.
    if ax is None:
        keys, names = [Patch(color=fill) for fill in fills], [literal(n) for n in table.index]
        add_legend(figure, None, keys, names, axes.get_ylabel())
    return figure


def _starts(lengths: Any) -> Any:
    """Where each piece starts when they are laid along the first axis with gaps between."""
    return np.cumsum(lengths + _GAP, axis=0) - lengths - _GAP


def _frame_for(table: pd.DataFrame, ax: Axes | None, spare: float) -> tuple[Figure, Axes]:
    side = float(np.clip(3.6 + 0.3 * len(table), 4.6, 10))
    letters = max(len(str(name)) for name in table.index)
    for_names = 0.08 * min(letters, 60)
    # Names that do not fit side by side are turned upright.
    below = for_names if letters * len(table) > 50 else 0
    figure, (axes,) = canvas(size=(side + spare + for_names, side + below), ax=ax)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.set(xlabel=literal(table.columns.name), ylabel=literal(table.index.name))
    return figure, axes


def _write_count(axes: Axes, x: float, y: float, count: float, fill: Any, classes: int) -> None:
    from matplotlib.colors import to_rgb

    ink = "black" if np.dot(to_rgb(fill), (0.3, 0.59, 0.11)) > 0.5 else "white"
    points = 10 if classes <= 10 else 8
    text = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
    axes.text(x, y, text, color=ink, fontsize=points, ha="center", va="center")


def _name_classes(
    axes: Axes, x: Any, truth: pd.Index[Any], y: Any, predicted: pd.Index[Any]
) -> None:
    names = [literal(each) for each in truth]
    # About fifty letters fit across the plot.
    room = 50 * np.diff(x).min() / (x[-1] + max(x[0], 0.5)) if len(x) > 1 else 50
    axes.set_xticks(x, names, rotation=90 if max(map(len, names)) > room else 0)
    axes.set_yticks(y, [literal(each) for each in predicted])
