"""Pictures that check a regression."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recipes_py.plots.style import BLUE, GREY, ORANGE, RED, canvas, dot_style, literal, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Values = NDArray[np.float64]


def residuals_plot(fitted: Values, residuals: Values, ax: Axes | None = None) -> Figure:
    figure, (axes,) = canvas(ax=ax)
    axes.scatter(fitted, residuals, color=BLUE, **dot_style(len(fitted)))
    axes.axhline(0, color=GREY, linestyle="--")
    if len(fitted) >= 40:
        bins = np.array_split(np.argsort(fitted), min(len(fitted) // 10, 12))
        trend = [(fitted[rows].mean(), residuals[rows].mean()) for rows in bins]
        axes.plot(*np.transpose(trend), color=RED, label="Mean residual")
        axes.legend(frameon=False)
    axes.set(xlabel="Fitted value", ylabel="Residual")
    return figure


def qq_plot(standardised: Values, ax: Axes | None = None) -> Figure:
    from scipy.special import ndtri

    values = np.sort(standardised[np.isfinite(standardised)])
    shift = 3 / 8 if len(values) <= 10 else 1 / 2
    expected = ndtri((np.arange(1, len(values) + 1) - shift) / (len(values) + 1 - 2 * shift))
    figure, (axes,) = canvas(size=(5.6, 4.8), ax=ax)
    axes.scatter(expected, values, color=BLUE, **dot_style(len(values)))
    if len(values):
        quartiles = zip(ndtri([0.25, 0.75]), np.quantile(values, [0.25, 0.75]), strict=True)
        axes.axline(*quartiles, color=GREY, linestyle="--")
    axes.set(xlabel="Normal quantile", ylabel="Standardised residual")
    return figure


def observed_plot(
    predicted: Values, observed: Values, outcome: object, ax: Axes | None = None
) -> Figure:
    figure, (axes,) = canvas(size=(5.6, 5.2), ax=ax)
    axes.scatter(predicted, observed, color=BLUE, **dot_style(len(observed)))
    ends = [min(predicted.min(), observed.min()), max(predicted.max(), observed.max())]
    axes.plot(ends, ends, color=GREY, linestyle="--")
    axes.set(xlabel=f"Predicted {literal(outcome)}", ylabel=f"Observed {literal(outcome)}")
    axes.set_aspect("equal")
    return figure


def t_plot(
    term: object, statistic: float, df: int, p_value: float, ax: Axes | None = None
) -> Figure:
    from scipy.stats import t

    reach = max(4.5, 1.15 * abs(statistic))
    x = np.unique(
        np.r_[np.linspace(-reach, reach, 600), np.linspace(-4, 4, 200), statistic, -statistic]
    )
    density = t.pdf(x, df)
    figure, (axes,) = canvas(ax=ax)
    axes.plot(x, density, color=BLUE, label=f"If the coefficient were 0: t with {df:,} df")
    tails = (np.abs(x) >= abs(statistic)).tolist()
    label = "p < 2.2e-16" if p_value < 2.2e-16 else f"p = {p_value:.3g}"
    axes.fill_between(x, density, where=tails, color=ORANGE, label=label)
    axes.axvline(statistic, color="black", linestyle="--", label=f"Observed t = {statistic:.3f}")
    axes.set(xlabel=f"t statistic of {literal(term)}", ylabel="Density", ylim=(0, None))
    if ax is None:
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    else:
        ax.legend(frameon=False, fontsize="small")
    return figure


def validation_plot(
    tables: Mapping[Any, pd.DataFrame], measure: str, ax: Axes | None = None
) -> Figure:
    """A panel for each outcome, with each column of its table but `ncomp`, against that."""
    figure, panels = canvas(len(tables), size=(7.0, 1.8 + 2.6 * len(tables)), sharex=True, ax=ax)
    for axes, (outcome, table) in zip(panels, tables.items(), strict=True):
        curves, size = table.drop(columns="ncomp").items(), 4 if len(table) <= 40 else 2
        for (name, values), style, colour in zip(
            curves, ("o-", "s--"), (BLUE, ORANGE), strict=False
        ):
            axes.plot(table["ncomp"], values, style, color=colour, markersize=size, label=str(name))
        axes.set(ylabel=measure, title=literal(outcome))
    panels[-1].set_xlabel("Number of components")
    whole_ticks(panels[-1])
    panels[0].legend(frameon=False)
    return figure
