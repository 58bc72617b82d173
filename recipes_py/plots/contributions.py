"""Pictures of what each column adds to a prediction or to a distance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recipes_py.errors import InputError, counted
from recipes_py.plots.style import BLUE, GREY, RED, canvas, colours, dot_style, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS, MOST_NAMED, MOST_LINES, MOST_DOTS = 8, 5, 200, 5000

Panels: TypeAlias = Mapping[Any, tuple[pd.DataFrame, pd.DataFrame | None]]
"""By title, a table of `.base` and contributions, and the columns' own values if they are known."""


def reasons_plot(panels: Panels, scale: str, top: int, ax: Axes | None) -> Figure:
    """Draw a bar for each column of one row, the largest first."""
    figure, grid = _canvas(panels, top, ax)
    for axes, (title, (table, known)) in zip(grid, panels.items(), strict=True):
        shown, base = _largest(table, top), table[".base"].iloc[0]
        values, labels = shown.iloc[0].to_numpy(), []
        for name in shown:
            value = (
                "" if known is None or name not in known else f" = {_short(known[name].iloc[0])}"
            )
            labels.append(_short(name) + value)
        bars = axes.barh(range(len(values)), values, color=np.where(values > 0, RED, BLUE))
        axes.bar_label(bars, [_figure(each, "+") for each in values], padding=3, fontsize=9)
        axes.use_sticky_edges = False
        axes.margins(x=0.15)
        change = f"{_figure(base)} on average, {_figure(base + values.sum())} in this row"
        _finish(axes, labels, scale, f"{literal(title)}: {change}" if title != "" else change)
    return figure


def summary_plot(panels: Panels, scale: str, top: int, ax: Axes | None) -> Figure:
    """Draw a dot for each row and column, coloured by the rank of the column's value."""
    figure, grid = _canvas(panels, top, ax)
    random, coloured = np.random.default_rng(0), None
    for axes, (title, (table, known)) in zip(grid, panels.items(), strict=True):
        shown, rows = _largest(table, top), random.permutation(len(table))[:MOST_DOTS]
        for at, (name, column) in enumerate(shown.items()):
            x = column.to_numpy()[rows]
            # Dots spread out where they are many, so that the outline shows their density.
            bins = pd.cut(x, 40, labels=False) if np.ptp(x) else np.zeros(len(x), dtype=int)
            crowd = np.bincount(bins)[bins]
            y = at + 0.38 * random.uniform(-1, 1, len(x)) * (crowd - 1) / crowd.max()
            style = dot_style(4 * len(x))
            if known is not None and name in known and known[name].dtype.kind in "fiub":
                ranks = known[name].astype(float).rank(pct=True).fillna(0.5).to_numpy()[rows]
                coloured = axes.scatter(x, y, c=ranks, cmap="viridis", vmin=0, vmax=1, **style)
            else:
                axes.scatter(x, y, color=GREY, **style)
        _finish(axes, list(map(_short, shown)), scale, literal(title))
    if coloured is not None:
        from matplotlib.cm import ScalarMappable

        opaque = ScalarMappable(coloured.norm, coloured.cmap)
        bar = figure.colorbar(opaque, ax=grid, aspect=40, label="The column's value")
        bar.set_ticks([0, 1], labels=["Low", "High"])
    return figure


def spectrum_plot(
    table: pd.DataFrame, wavelengths: NDArray[np.float64] | None, label: str, ax: Axes | None
) -> Figure:
    """Draw each row as a line along the columns. Those with the largest sums are named."""
    table = table.dropna()
    if table.empty:
        raise InputError("No row has values to draw.")
    figure, (axes,) = canvas(size=(7.6, 4.2), ax=ax)
    x = np.arange(table.shape[1], dtype=float) if wavelengths is None else wavelengths
    along, order = np.argsort(x), np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")
    values, named, others = table.to_numpy()[:, along], order[:MOST_NAMED], order[MOST_NAMED:]
    axes.plot(x[along], values[others[:: len(others) // MOST_LINES + 1]].T, color="#c8c8c8", lw=0.6)
    for at, colour in zip(named, colours(len(named)), strict=True):
        axes.plot(x[along], values[at], color=colour, label=_short(table.index[at]))
    if wavelengths is None:
        ticks = range(0, table.shape[1], table.shape[1] // 25 + 1)
        axes.set_xticks(ticks, [_short(table.columns[at]) for at in ticks], rotation=45, ha="right")
    axes.set(xlabel="Column" if wavelengths is None else "Channel", ylabel=label)
    if len(table) > 1:
        axes.legend(title="Row", frameon=False)
    return figure


def _canvas(panels: Panels, top: int, ax: Axes | None) -> tuple[Figure, list[Axes]]:
    if len(panels) > MOST_PANELS:
        raise InputError(
            f"The plot would have {len(panels):,} panels, and the limit is {MOST_PANELS}. Keep the "
            "rows of fewer classes or outcomes."
        )
    bars = min(top + 1, next(iter(panels.values()))[0].shape[1])
    return canvas(len(panels), size=(7.6, len(panels) * (1.2 + 0.32 * bars)), ax=ax)


def _largest(table: pd.DataFrame, top: int) -> pd.DataFrame:
    """Return the columns that are largest on average, and then the sum of the others."""
    table = table.drop(columns=".base")
    order = np.argsort(-table.abs().mean().to_numpy(), kind="stable")
    if len(order) <= top + 1:
        return table.iloc[:, order]
    others = table.iloc[:, order[top:]].sum(axis=1)
    return table.iloc[:, order[:top]].assign(**{counted(len(order) - top, "other column"): others})


def _finish(axes: Axes, labels: list[str], scale: str, title: str) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(
        xlabel=f"Contribution to {literal(scale)}", ylim=(len(labels) - 0.4, -0.6), title=title
    )


def _figure(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 100 <= abs(value) < 1e10 else f"{value:{sign}.3g}"


def _short(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return literal(text if len(text) <= 32 else f"{text[:30]}…")
