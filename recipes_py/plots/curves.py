"""The pictures of ROC, precision-recall, gain and lift curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from recipes_py.errors import InputError
from recipes_py.plots.panels import MOST_IN_LEGEND, add_legend, square_panels
from recipes_py.plots.style import GREY, colours, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DASHES = ("-", "--", "-.", ":")
_GUESSING: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1, "zorder": 1}
_SHARES, _PERCENTS = (-0.02, 1.02), (-2, 102)


def roc_plot(curve: pd.DataFrame, groups: Sequence[Any], ax: Axes | None) -> Figure:
    """The ROC curves, and the diagonal that guessing would give."""
    figure, grid = _lines(curve, groups, 1 - curve["specificity"], curve["sensitivity"], ax)
    for axes in grid:
        axes.plot([0, 1], [0, 1], **_GUESSING)
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=_SHARES, ylim=_SHARES)
    return figure


def pr_plot(curve: pd.DataFrame, groups: Sequence[Any], ax: Axes | None) -> Figure:
    """The precision-recall curves."""
    figure, grid = _lines(curve, groups, curve["recall"], curve["precision"], ax)
    for axes in grid:
        axes.set(xlabel="Recall", ylabel="Precision", xlim=_SHARES, ylim=_SHARES)
    return figure


def gain_plot(curve: pd.DataFrame, groups: Sequence[Any], ax: Axes | None) -> Figure:
    """The gain curves. One that is alone in its panel lies over what a ranking could reach."""
    figure, grid = _lines(curve, groups, curve[".percent_tested"], curve[".percent_found"], ax)
    for axes in grid:
        axes.plot([0, 100], [0, 100], **_GUESSING)
        axes.set(xlabel="% tested", ylabel="% found", xlim=_PERCENTS, ylim=_PERCENTS)
    ends = curve[curve[".percent_tested"] == 100]
    if len(ends) == len(grid) == 1:
        corner = 100 * ends[".n_events"].item() / ends[".n"].item()
        grid[0].fill([0, corner, 100], [0, 100, 100], color=GREY, alpha=0.12, linewidth=0)
    return figure


def lift_plot(curve: pd.DataFrame, groups: Sequence[Any], ax: Axes | None) -> Figure:
    """The lift curves, and the level that guessing would give."""
    figure, grid = _lines(curve, groups, curve[".percent_tested"], curve[".lift"], ax)
    for axes in grid:
        axes.plot([0, 100], [1, 1], **_GUESSING)
        axes.set(xlabel="% tested", ylabel="Lift", xlim=_PERCENTS)
    return figure


def _lines(
    curve: pd.DataFrame,
    groups: Sequence[Any],
    x: pd.Series[Any],
    y: pd.Series[Any],
    ax: Axes | None,
) -> tuple[Figure, list[Axes]]:
    """A line for each group and a panel for each class; without groups, a line for each class."""
    level = [".level"] if ".level" in curve.columns else []
    points = pd.DataFrame({"x": x.to_numpy(dtype=float), "y": y.to_numpy(dtype=float)})
    # Of a class without rows only the first point is known, which makes no line and no panel.
    known, own = points.notna().all(axis=1), _numbered(curve, [*groups, *level])[0]
    has_line = (known.groupby(own).transform("sum") > 1) | known.groupby(own).transform("all")
    drawn = np.flatnonzero(known & has_line)
    if not len(drawn):
        raise InputError("The curve has no points to draw.")
    curve, points = curve.take(drawn), points.take(drawn).reset_index(drop=True)
    line, names = _numbered(curve, groups or level)
    facet, titles = _numbered(curve, level if groups else [])
    figure, grid = square_panels(titles, ax, "Keep the rows of some values of '.level' first.")
    palette, keys = colours(len(names)), {}
    for number, part in points.groupby(facet * len(names) + line):
        panel, at = divmod(cast(int, number), len(names))
        (keys[at],) = grid[panel].plot(
            part["x"],
            part["y"],
            color=palette[at],
            linestyle=_DASHES[at % len(_DASHES)] if len(names) <= MOST_IN_LEGEND else "-",
            marker="o" if len(part) == 1 else "",
            label=names[at],
        )
    if groups or level:
        title = ", ".join(map(literal, groups)) or "Class"
        add_legend(figure, ax, [keys[at] for at in range(len(names))], names, title)
    return figure, grid


def _numbered(curve: pd.DataFrame, names: Sequence[Any]) -> tuple[Any, list[str]]:
    """Each row's number among the distinct values of some columns, and a label for each number."""
    if not names:
        return pd.Series(0, index=range(len(curve))), [""]
    keys = pd.DataFrame({at: curve[name].array for at, name in enumerate(names)})
    number = keys.groupby(list(keys), sort=False, dropna=False, observed=True).ngroup()
    first = keys.take(number.drop_duplicates().sort_values().index.to_numpy())
    return number, [", ".join(map(literal, row)) for row in first.itertuples(index=False)]
