"""The picture of several workflows, in order of merit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from recipes_py.plots.style import MARKERS, canvas, colours, literal, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def ranking_plot(
    table: pd.DataFrame, std_errs: float, ax: Axes | None = None, by: str = "wflow_id"
) -> Figure:
    """Each `.metric`'s `mean` by `rank`: by name if each workflow is there once, else by colour."""
    scored = table.groupby(".metric")["mean"].transform("count") > 0
    table = table[scored] if scored.any() else table
    metrics, ids = table[".metric"].unique(), table[by].unique()
    named = by == "wflow_id" and len(table) == len(metrics) * len(ids)
    size = (
        1.5 + 0.09 * max(map(len, ids)) + 4.0 * len(metrics),
        max(2.4, 1.0 + 0.34 * len(ids)) if named else 4.4,
    )
    figure, grid = canvas(1, len(metrics), size, sharey=named, ax=ax)
    for axes, metric in zip(grid, metrics, strict=True):
        label = f"{literal(metric)}, ± {std_errs:.3g} standard errors"
        for at, (id, colour) in enumerate(zip(ids, colours(len(ids)), strict=True)):
            rows = table[(table[".metric"] == metric) & (table[by] == id)]
            margin = std_errs * rows["std_err"].fillna(0)
            if named:
                axes.errorbar(rows["mean"], rows["rank"], xerr=margin, fmt="o", color=colours(1)[0])
            else:
                style: dict[str, Any] = {
                    "fmt": MARKERS[at % len(MARKERS)],
                    "markersize": 4,
                    "elinewidth": 0.7,
                }
                axes.errorbar(
                    rows["rank"], rows["mean"], margin, color=colour, label=literal(id), **style
                )
        if named:
            axes.set_yticks(range(1, len(ids) + 1), [literal(id) for id in ids])
            axes.set(xlabel=label, ylabel="Workflow, best first", ylim=(len(ids) + 0.6, 0.4))
            if ax is None:
                axes.label_outer()
        else:
            axes.set(xlabel="Rank", ylabel=label)
            whole_ticks(axes)
    if not named and ax is not None:
        ax.legend(frameon=False, fontsize="small")
    elif not named:
        figure.legend(
            *grid[0].get_legend_handles_labels(), loc="outside right upper", frameon=False
        )
    return figure
