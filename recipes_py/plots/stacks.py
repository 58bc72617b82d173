"""The pictures of a blend: how its penalty was chosen, and what its members weigh."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from recipes_py.errors import ArgumentError
from recipes_py.plots.style import GREY, canvas, colours, literal, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def blend_plot(
    table: pd.DataFrame, along: str, penalty: float, mixture: float, ax: Axes | None
) -> Figure:
    """Each `.metric`'s `mean` along the penalty or along `num_members`, with the choice ringed."""
    means = table.pivot(index=["mixture", "penalty"], columns=".metric", values="mean")
    panels = [name for name in table[".metric"].unique() if name != along]
    if len(panels) == 1:
        figure, (only,) = canvas(ax=ax)
        grid = [only]
    elif ax is None:
        figure, grid = canvas(len(panels), 1, (7.0, 1.0 + 1.7 * len(panels)), sharex=True)
    else:
        raise ArgumentError(f"This plot has {len(panels)} panels, so it cannot be drawn on `ax`.")
    means["penalty"] = means.index.get_level_values("penalty")
    mixtures, chosen = means.index.unique("mixture"), means.loc[[(mixture, penalty)]]
    for axes, name in zip(grid, panels, strict=True):
        for each, colour in zip(mixtures, colours(len(mixtures)), strict=True):
            rows, style = means.loc[each], "o-" if along == "penalty" else "o"
            label = f"mixture {each:g}" if len(mixtures) > 1 else None
            axes.plot(rows[along], rows[name], style, color=colour, markersize=4, label=label)
        axes.plot(chosen[along], chosen[name], "o", ms=11, mfc="none", color=GREY, label="chosen")
        axes.set_ylabel(literal(name))
        if name == "num_members":
            axes.locator_params(axis="y", integer=True, min_n_ticks=1)
    if along != "penalty":
        whole_ticks(grid[-1])
    elif (means["penalty"] > 0).all():
        grid[-1].set_xscale("log")
    grid[-1].set_xlabel("Penalty" if along == "penalty" else "Number of members")
    grid[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def weights_plot(table: pd.DataFrame, ax: Axes | None) -> Figure:
    """A bar for each `weight`, named by its `terms` and any `class`, in its `type`'s colour."""
    figure, (axes,) = canvas(ax=ax, size=(8.0, max(2.4, 1.0 + 0.3 * len(table))))
    names = table["terms"]
    if "class" in table:
        names = table["class"].astype(str) + ": " + names
    types = table["type"].unique()
    for type, colour in zip(types, colours(len(types)), strict=True):
        rows = table[table["type"] == type]
        axes.barh(rows.index, rows["weight"], color=colour, label=literal(type))
    axes.set_yticks(table.index, [literal(name) for name in names])
    axes.set(xlabel="Stacking coefficient", ylim=(len(table) - 0.4, -0.6))
    axes.grid(False, axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
