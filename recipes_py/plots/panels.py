"""Square panels with one legend beside them, in a new figure or on the user's Axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from recipes_py.errors import ArgumentError, InputError
from recipes_py.plots.style import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_IN_LEGEND, MOST_FACETS = 20, 36


def square_panels(titles: Sequence[str], ax: Axes | None, hint: str) -> tuple[Figure, list[Axes]]:
    """A panel for each class. `hint` says how to get fewer."""
    count = len(titles)
    if count > MOST_FACETS:
        raise InputError(
            f"The plot would have {count:,} panels, and the limit is {MOST_FACETS}. {hint}"
        )
    if ax is not None and count > 1:
        raise ArgumentError(
            f"`ax` is one panel, and the plot has one for each of {count} classes. Leave it out. "
            f"Or: {hint}"
        )
    columns = math.ceil(math.sqrt(count)) if count > 3 else count
    rows, side = math.ceil(count / columns), 4.8 if count == 1 else 3.1
    figure, grid = canvas(rows, columns, (side * columns, side * rows), ax=ax)
    for axes in grid[count:]:
        axes.remove()
    for axes, title in zip(grid, titles, strict=False):
        if title:
            axes.set_title(title)
        if ax is None:
            axes.set_box_aspect(1)
    if ax is None:
        # Plain constrained layout makes no allowance for square panels, and cuts off their labels.
        figure.set_layout_engine("compressed")
    return figure, grid[:count]


def add_legend(
    figure: Figure, ax: Axes | None, keys: Sequence[Any], names: Sequence[str], title: str
) -> None:
    """A legend inside the user's Axes, or else beside the panels, for which the figure grows."""
    if len(names) > MOST_IN_LEGEND:
        return
    if ax is not None:
        ax.legend(keys, names, title=title, fontsize="small", ncols=math.ceil(len(names) / 10))
        return
    legend = figure.legend(keys, names, title=title, loc="outside right center", frameon=False)
    wide, high = (side / figure.dpi for side in legend.get_window_extent().size)
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + wide + 0.3, max(height, high + 0.3))
