"""Pictures of how a race or a sequential search went."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recipes_py.plots.style import BLUE, canvas, literal, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def race_plot(means: NDArray[np.float64], metric: str, ax: Axes | None) -> Figure:
    """Draw a line for each column of `means`, which is missing once a candidate has left."""
    figure, (axes,) = canvas(ax=ax)
    stages, finished = np.arange(1, len(means) + 1), ~np.isnan(means[-1])
    for chosen, colour, label in ((~finished, "#a8a8a8", "Dropped"), (finished, BLUE, "Finished")):
        for at, line in enumerate(axes.plot(stages, means[:, chosen], ".-", color=colour, lw=1)):
            line.set_label("" if at else f"{label} ({chosen.sum():,})")
    axes.set(xlabel="Resamples scored", ylabel=f"Mean {literal(metric)} so far")
    whole_ticks(axes)
    axes.legend(frameon=False)
    return figure


def rounds_plot(
    rounds: Sequence[int], panels: Sequence[tuple[str, Any, Any, float | None]], ax: Axes | None
) -> Figure:
    """Draw each panel's values by round. A panel has a label, values, errors and a log base."""
    figure, grid = canvas(len(panels), size=(7.0, 1.4 + 2.2 * len(panels)), sharex=True, ax=ax)
    for axes, (label, values, errors, base) in zip(grid, panels, strict=True):
        numeric = values.dtype.kind in "iuf"
        heights = values if numeric else list(map(literal, values))
        bars = None if errors is None else np.nan_to_num(errors)
        axes.errorbar(rounds, heights, bars, fmt="o", color=BLUE, markersize=4, elinewidth=0.8)
        axes.set_ylabel(literal(label))
        if base and numeric and values.min() > 0:
            axes.set_yscale("log", base=base)
    grid[-1].set_xlabel("Round (0 is the initial grid)")
    whole_ticks(grid[-1])
    return figure
