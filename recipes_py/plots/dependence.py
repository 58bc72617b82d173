"""How a prediction follows one column."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from recipes_py.plots.style import MARKERS, canvas, colours, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def dependence_plot(table: pd.DataFrame, ax: Axes | None) -> Figure:
    """The first column is the predictor, and each other a mean prediction."""
    figure, (axes,) = canvas(ax=ax)
    values, names = table.iloc[:, 0], list(table.columns[1:])
    scale = values.dtype.kind in "fiuM"
    places = values if scale else range(len(values))
    for at, (name, colour) in enumerate(zip(names, colours(len(names)), strict=True)):
        style = {} if scale else {"marker": MARKERS[at % len(MARKERS)], "linestyle": ""}
        axes.plot(places, table[name], color=colour, label=literal(name[6:]), **style)  # type: ignore[arg-type]
    if not scale:
        axes.set_xticks(
            places,
            map(literal, values),
            rotation=45 * (len(values) > 6),
            ha="right" if len(values) > 6 else "center",
        )
        axes.margins(x=0.1)
    axes.set(xlabel=literal(table.columns[0]), ylabel="Mean prediction")
    if names[1:]:
        axes.legend(frameon=False)
    return figure
