"""The influence plot: each row's distance from a model's components against that within them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recipes_py.errors import InputError
from recipes_py.plots.style import BLUE, GREY, RED, canvas, dot_style, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 5


def influence_plot(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """From an `applicability()` table. The rows that are farthest outside get their labels."""
    table = table.dropna()
    if table.empty:
        raise InputError("No row has distances to draw.")
    figure, (axes,) = canvas(size=(7.0, 5.0), ax=ax)
    t2, t2_limit, q, q_limit, outside = (
        table[name].to_numpy() for name in (".t2", ".t2_limit", ".q", ".q_limit", ".outside")
    )
    dots = dot_style(len(table))
    axes.scatter(t2[~outside], q[~outside], color=BLUE, label="Inside", **dots)
    axes.scatter(t2[outside], q[outside], color=RED, marker="^", label="Outside", **dots)
    axes.axvline(t2_limit[0], color=GREY, linestyle="--", linewidth=1, label="Limits")
    axes.axhline(q_limit[0], color=GREY, linestyle="--", linewidth=1)
    for at in np.argsort(-np.maximum(t2 / t2_limit, q / q_limit))[: min(MOST_NAMED, outside.sum())]:
        label, point = literal(table.index[at]), (t2[at], q[at])
        offset, side = ((-4, 3), "right") if t2[at] > t2_limit[0] else ((4, 3), "left")
        axes.annotate(label, point, offset, textcoords="offset points", fontsize=8, ha=side)
    # One wild row, or a distant limit, would otherwise press all the others into a corner.
    for set_scale, values, limit in (
        (axes.set_xscale, t2, t2_limit),
        (axes.set_yscale, q, q_limit),
    ):
        if 0 < 20 * np.median(values) < max(values.max(), limit[0]) and values.min() > 0:
            set_scale("log")
    axes.set(xlabel="Hotelling's T²", ylabel="Q residual")
    axes.legend(frameon=False)
    return figure
