"""The pictures of ROC and precision-recall curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from recipes_py.errors import InputError
from recipes_py.plots.style import GREY, canvas, colours, literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_IN_LEGEND, MOST_FACETS = 20, 36
_DASHES = ("-", "--", "-.", ":")


def roc_plot(curve: pd.DataFrame, groups: Sequence[Any]) -> Figure:
    """The ROC curves, and the diagonal that guessing would give."""
    x = 1 - curve["specificity"]
    figure = _curve_plot(curve, groups, x, curve["sensitivity"], "1 - specificity", "Sensitivity")
    for axes in figure.axes:
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1, zorder=1)
    return figure


def pr_plot(curve: pd.DataFrame, groups: Sequence[Any]) -> Figure:
    """The precision-recall curves."""
    return _curve_plot(curve, groups, curve["recall"], curve["precision"], "Recall", "Precision")


def _curve_plot(
    curve: pd.DataFrame,
    groups: Sequence[Any],
    x: pd.Series[Any],
    y: pd.Series[Any],
    x_label: str,
    y_label: str,
) -> Figure:
    """A line for each group and a panel for each class; without groups, a line for each class."""
    if not len(curve):
        raise InputError("The curve has no points to draw.")
    level = [".level"] if ".level" in curve.columns else []
    line, line_names = _numbered(curve, groups or level)
    facet, titles = _numbered(curve, level if groups else [])
    if len(titles) > MOST_FACETS:
        raise InputError(
            f"The plot would have {len(titles):,} panels, and the limit is {MOST_FACETS}. "
            "Keep the rows of some values of '.level' first."
        )
    columns = math.ceil(math.sqrt(len(titles))) if len(titles) > 3 else len(titles)
    rows = math.ceil(len(titles) / columns)
    has_legend = bool(groups or level) and len(line_names) <= MOST_IN_LEGEND
    side = 4.8 if len(titles) == 1 else 3.1
    figure, grid = canvas(rows, columns, (side * columns + 1.6 * has_legend, side * rows))

    # Plain constrained layout makes no allowance for square panels, and cuts off their labels.
    figure.set_layout_engine("compressed")
    palette, handles = colours(len(line_names)), {}
    points = pd.DataFrame({"x": x.to_numpy(dtype=float), "y": y.to_numpy(dtype=float)})
    for number, part in points.groupby(facet * len(line_names) + line):
        panel, at = divmod(cast(int, number), len(line_names))
        dashes = _DASHES[at % len(_DASHES)] if has_legend else "-"
        (handles[at],) = grid[panel].plot(
            part["x"], part["y"], color=palette[at], linestyle=dashes, label=line_names[at]
        )
    limits = (-0.02, 1.02)
    for axes, title in zip(grid, titles, strict=False):
        axes.set(title=title, xlabel=x_label, ylabel=y_label, xlim=limits, ylim=limits)
        axes.set_box_aspect(1)
    for axes in grid[len(titles) :]:
        axes.remove()
    if has_legend:
        title = ", ".join(map(literal, groups)) or "Class"
        lines = [handles[at] for at in range(len(line_names))]
        figure.legend(lines, line_names, title=title, loc="outside right center", frameon=False)
    return figure


def _numbered(curve: pd.DataFrame, names: Sequence[Any]) -> tuple[Any, list[str]]:
    """Each row's number among the distinct values of some columns, and a label for each number."""
    if not names:
        return pd.Series(0, index=range(len(curve))), [""]
    keys = pd.DataFrame({at: curve[name].array for at, name in enumerate(names)})
    number = keys.groupby(list(keys), sort=False, dropna=False, observed=True).ngroup()
    first = keys.take(number.drop_duplicates().sort_values().index.to_numpy())
    return number, [", ".join(map(literal, row)) for row in first.itertuples(index=False)]
