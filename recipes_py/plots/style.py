"""What all the plots share: a canvas, colours that survive colour blindness, and literal text."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from recipes_py.arguments import instance
from recipes_py.errors import ArgumentError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


def canvas(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (7.0, 4.4),
    *,
    ax: Axes | None = None,
    **shared: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches, and its axes row by row; or a user's `ax` and its figure."""
    import matplotlib.pyplot as plt

    if ax is not None:
        if rows * columns > 1:
            raise ArgumentError(
                f"This plot has {rows * columns} panels, so it cannot take an `ax`."
            )
        return instance(plt.Axes, "matplotlib axes")("ax", ax).figure.figure, [ax]  # type: ignore[attr-defined]
    figure, grid = plt.subplots(
        rows, columns, figsize=size, layout="constrained", squeeze=False, **shared
    )
    if "inline" in plt.get_backend():
        figure._repr_mimebundle_ = partial(_close_once_shown, figure)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e6e6", linewidth=0.6)
        axes.set_axisbelow(True)
    return figure, list(grid.flat)


def _close_once_shown(figure: Figure, **_: Any) -> None:
    """A notebook shows every open figure when a cell ends, even one that it has just shown."""
    import matplotlib.pyplot as plt

    plt.close(figure)


def colours(count: int) -> list[Any]:
    """Distinct colours for a few groups, or an ordered scale for many."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    from matplotlib import colormaps

    return list(colormaps["viridis"](np.linspace(0, 0.9, count)))


def literal(value: object) -> str:
    """A user's text, such that matplotlib neither reads it as mathematics nor hides it."""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    # A legend leaves out any label that starts with an underscore.
    return (f" {text}" if text.startswith("_") else text).replace("$", r"\$")


def whole_ticks(axes: Axes) -> None:
    from matplotlib.ticker import MaxNLocator

    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def dot_style(count: int, *, faint: bool = False) -> dict[str, Any]:
    """The look of a scatter plot's dots, lighter the more there are."""
    many = count > 2000
    return {"s": 5 if many else 18, "alpha": 0.3 if many else 0.45 if faint else 0.75, "lw": 0}


def spread_out(heights: Any, gap: float, low: float, high: float) -> Any:
    """Heights for labels, each as near its own as a `gap` between neighbours allows."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(heights)
    steps = gap * np.arange(len(order))
    if not len(order):
        return steps
    bases = isotonic_regression(np.asarray(heights)[order] - steps).x
    return (np.clip(bases, low + gap / 2, high - gap / 2 - steps[-1]) + steps)[np.argsort(order)]
