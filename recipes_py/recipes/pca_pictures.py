"""From a fitted PCA and a user's choices to the tables that its pictures are drawn from."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be, one_of, optional, whole
from recipes_py.columns.frames import column_of, numbers, pick
from recipes_py.columns.levels import categorical, level_codes, levels_of
from recipes_py.columns.schema import NOMINAL, type_of
from recipes_py.errors import ArgumentError, counted
from recipes_py.plots import pca
from recipes_py.steps.components.linear import FittedPca

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TYPE = one_of("scree", "scores", "loadings", "biplot", "lines")


def draw_pca(
    fitted: FittedPca,
    type: str,
    rows: Callable[[], tuple[pd.DataFrame, pd.DataFrame]],
    color: Any,
    components: tuple[int, ...],
    top: int | None,
    ax: Axes | None,
) -> Figure:
    """Draw one of a PCA's pictures.

    `rows` returns a frame of scores, and a frame of the columns that `color` may name.
    """
    top = optional(whole(1))("top", top)
    percent = 100 * fitted.components.singular_values**2 / (fitted.components.total or 1)
    if _TYPE("type", type) == "scree":
        return pca.scree_plot(percent, ax)
    if not isinstance(components, tuple | list | range) or not components:
        raise must_be("components", "a pair of numbers, such as (1, 2)", components)
    most = fitted.loadings.shape[1] if type == "loadings" else len(fitted.names)
    if max(whole(1)("components", each) for each in components) > most:
        raise ArgumentError(
            f"The plot needs component {max(components)}, of {counted(most, 'component')}."
        )
    at = [each - 1 for each in components]
    labels = [f"{fitted.prefix}{each + 1} ({percent[each]:.1f}%)" for each in at]
    loadings = pd.DataFrame(fitted.loadings[:, at], list(fitted.columns), labels)
    if type == "loadings":
        return pca.loadings_plot(loadings, top, ax)
    if len(at) != 2:
        raise must_be("components", "a pair of numbers, such as (1, 2)", components)
    baked, original = rows()
    scores = numbers(pick(baked, [fitted.names[each] for each in at]))
    if type == "lines":
        return _lines(fitted, scores, loadings, ax)
    groups = None if color is None else colour_column(color, original)
    arrows = loadings if type == "biplot" else None
    return pca.scores_plot(pd.DataFrame(scores, columns=labels), groups, arrows, top or 12, ax=ax)


def _lines(fitted: FittedPca, scores: Any, loadings: pd.DataFrame, ax: Axes | None) -> Figure:
    if len(fitted.columns) != 2:
        raise ArgumentError(f'type="lines" needs two variables, not {len(fitted.columns)}.')
    # The residuals are perpendicular in the units that the PCA saw.
    centre = fitted.center if fitted.scale is None else np.zeros(2)
    names = [f"{name}{'' if fitted.scale is None else ' (scaled)'}" for name in fitted.columns]
    points = pd.DataFrame(scores @ loadings.to_numpy().T + centre, columns=names).dropna()
    return pca.lines_plot(points, centre, fitted.loadings[:, 0], ax)


def colour_column(color: Any, frame: pd.DataFrame) -> pd.Series[Any]:
    if np.ndim(color) == 0:
        column = column_of(frame, color, "color")
    elif len(color) == len(frame):
        column = pd.Series(color)
    else:
        raise must_be("color", f"a column's name, or {len(frame)} values", color)
    if type_of(column) not in NOMINAL:
        return pd.Series(numbers(column), name=column.name)
    levels = levels_of(column)
    return pd.Series(categorical(level_codes(column, levels), levels), name=column.name)
