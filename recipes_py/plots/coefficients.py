"""Pictures of what a model leans on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from recipes_py.plots.style import BLUE, GREY, canvas, colours, literal, spread_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def path_plot(path: pd.DataFrame, penalty: float, top: int, ax: Axes | None = None) -> Figure:
    """Each `term`'s `estimate` against the `penalty`, for each `class` if there are several."""
    path = path[path["term"] != "(Intercept)"]
    tables = (
        list(path.groupby("class", sort=False, observed=True)) if "class" in path else [("", path)]
    )
    figure, grid = canvas(len(tables), 1, (7.4, 1.2 + 3.4 * len(tables)), sharex=True, ax=ax)
    for axes, (title, table) in zip(grid, tables, strict=True):
        codes, terms = pd.factorize(table["term"])
        wide = table.assign(term=codes).pivot(index="penalty", columns="term", values="estimate")
        used = wide.loc[:, wide.any()]
        # The terms that the fit leans on, and failing those the next to enter.
        fitted = np.searchsorted(used.index, penalty * (1 + 1e-9), "right") - 1
        sizes = used.iloc[max(fitted, 0) :: -1].abs()
        first = (sizes > 0).to_numpy().argmax(axis=0)
        order = np.lexsort((-sizes.to_numpy()[first, np.arange(len(first))], first))
        named: Any = used.columns[order[:top]]
        # Thousands of further lines would take long to draw, and show no more.
        others = used.iloc[:, np.sort(order[top : top + 500])]
        axes.plot(used.index, others.to_numpy(), color="#c8c8c8", linewidth=0.7)
        palette = [colours(7)[at % 7] for at in range(len(named))]
        for code, colour in zip(named, palette, strict=True):
            axes.plot(used.index, used[code], color=colour)
        axes.set(xscale="log", title=literal(title), ylabel="Coefficient")
        if penalty > 0:
            axes.axvline(
                penalty, color=GREY, linestyle="--", label=f"Fitted penalty, {penalty:.3g}"
            )
            axes.legend(loc="upper right", frameon=False)
        low, high = axes.get_ylim()
        starts = used.iloc[0][named].to_numpy()
        heights = spread_out(starts, 0.055 * (high - low), low, high)
        left, right = np.log(axes.get_xlim())
        longest = max((len(str(terms[code])) for code in named), default=0)
        share = min((0.5 + 0.078 * longest) / _inches_wide(axes), 0.6)
        axes.set_xlim(left=np.exp(left - share / (1 - share) * (right - left)))
        for code, start, height, colour in zip(named, starts, heights, palette, strict=True):
            axes.annotate(
                literal(terms[code]),
                (used.index[0], start),
                (used.index[0] * np.exp(-0.04 * (right - left)), height),
                ha="right",
                va="center",
                fontsize=9,
                arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.6, "relpos": (1, 0.5)},
            )
    grid[-1].set_xlabel("Penalty")
    return figure


def _inches_wide(axes: Axes) -> float:
    return float(axes.get_window_extent().width / axes.figure.dpi)


def importance_plot(table: pd.DataFrame, geom: str, ax: Axes | None = None) -> Figure:
    """Draw a bar, or with "point" a dot, for each `Variable` and its `Importance`."""
    figure, (axes,) = canvas(size=(7.0, max(2.6, 1.0 + 0.26 * len(table))), ax=ax)
    if geom == "point":
        axes.plot(table["Importance"], range(len(table)), "o", color=BLUE)
    else:
        axes.barh(range(len(table)), table["Importance"], color=BLUE)
    axes.set_yticks(range(len(table)), [literal(name) for name in table["Variable"]])
    axes.set(xlabel="Importance", ylabel="Variable", ylim=(len(table) - 0.4, -0.6))
    return figure
