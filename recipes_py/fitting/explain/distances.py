"""How far new rows are from a fit's components, and which columns put them there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import pandas as pd

from recipes_py.arguments import one_of
from recipes_py.columns.frames import names_of
from recipes_py.errors import ArgumentError, located
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.models.core.model import predictor_matrix
from recipes_py.models.pls import PlsFit, PlsFitWithDomain
from recipes_py.plots.contributions import spectrum_plot
from recipes_py.recipes.applicability import ComponentSpace, components_of
from recipes_py.steps.spectra.order import positions_along
from recipes_py.verbs import verb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class DistanceContributions(pd.DataFrame):
    """What `distance_contributions()` returns: a pandas frame that also has `autoplot()`."""

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    @verb
    def autoplot(self, *, ax: Axes | None = None) -> Figure:
        """Plot a line along the columns for each row, and name the rows with the largest sums."""
        what = f"Share of {self.columns.name or 'the distance'}"
        return spectrum_plot(pd.DataFrame(self), positions_along(names_of(self)), what, ax)


def fitted_components(fit: Pipeline, number: int | None, id: str | None) -> ComponentSpace:
    """Return the components of a step that is named, or of a `pls()` model, or of the one step."""
    model = fit.model
    if number is not None or id is not None or not isinstance(model.fit, PlsFit):
        return components_of(fit.recipe, number, id)
    if not isinstance(model.fit, PlsFitWithDomain):
        raise ArgumentError(
            "This pls() keeps too little about its training rows, as it was saved by an earlier "
            "release, has `predictor_prop` below 1, or was fitted to a Dask frame. Fit it again on "
            "rows in memory, with every predictor."
        )
    return ComponentSpace(
        fit.recipe,
        len(fit.recipe.steps),
        model.fit.space,
        model.inputs,
        model.predictors,
        lambda rows: predictor_matrix(rows, model.predictors, model.matrix),
    )


def distance_contributions(
    found: ComponentSpace, frame: pd.DataFrame, type: str
) -> DistanceContributions:
    with located("distance_contributions"):
        measure = (
            found.space.q_parts if one_of("q", "t2")("type", type) == "q" else found.space.t2_parts
        )
    values = found.measured(frame, len(found.names), measure)
    names = pd.Index(list(found.names), name="Q" if type == "q" else "T²")
    return DistanceContributions(values, frame.index, names)
