"""`prcomp()`: principal components for looking at data."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import one_of, optional, whole
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import (
    Frame,
    as_frame,
    frame_of,
    numbers,
    pick,
    snapshot,
    with_columns,
)
from recipes_py.columns.libraries import as_given
from recipes_py.columns.schema import NUMERIC, types_by_name
from recipes_py.columns.selectors import everything
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.columns.weights import CaseWeights, check_case_weights
from recipes_py.errors import ArgumentError, InputError, listed, located
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.domain.space import Space
from recipes_py.plots.influence import influence_plot
from recipes_py.recipes.applicability import ComponentSpace
from recipes_py.recipes.fitted import FittedRecipe
from recipes_py.recipes.prepped_recipe import PreppedRecipe, fitted_recipe_of
from recipes_py.recipes.recipe import recipe, recipe_spec_of
from recipes_py.steps.components.linear import FittedPca
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import SavedAsItself, not_saved, save_object

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def prcomp(
    data: Frame,
    center: bool = True,
    scale: bool = False,
    *,
    weights: CaseWeights | None = None,
) -> Prcomp:
    """Return the principal components of a frame of numbers, all of them up to the numerical rank.

    `weights` is `frequency_weights()` of a column.

    >>> pca = prcomp(np.log(load_dataset("iris").drop(columns="Species")), scale=True)
    >>> pca.sdev.round(7).tolist()
    [1.7124583, 0.9523797, 0.3647029, 0.165684]
    """
    given = without_empty_rows(as_frame(data))
    start = recipe("~ .", data=given, case_weights=_frequency_weights(weights))
    frame = pick(given, recipe_spec_of(start).schema.names)
    with located("prcomp"):
        if wrong := [name for name, type in types_by_name(frame).items() if type not in NUMERIC]:
            hint = "Keep only the numbers, as with .select_dtypes('number')."
            refuse_types([frame[name] for name in wrong], NUMERIC, hint)
        if not frame.shape[1]:
            raise InputError("`data` has no columns.")
        advice = "Fill them, or drop the rows with .dropna()."
        require_values(frame, missing=False, infinite=False, hint=advice)
    prepped = start.step_pca(everything(), threshold=1, center=center, scale=scale).prep()
    if not fitted_recipe_of(prepped).schema.names:
        raise InputError("prcomp: every column is constant, so there are no components.")
    return Prcomp(fitted_recipe_of(prepped), snapshot(given))


def _frequency_weights(weights: object) -> CaseWeights | None:
    checked: CaseWeights | None = optional(check_case_weights)("weights", weights)
    if checked is not None and checked.kind != "frequency":
        raise ArgumentError(
            f"prcomp: {checked!r} would be ignored, as importance weights reach only what learns "
            "from an outcome. If the column counts rows, use frequency_weights()."
        )
    return checked


@frozen(eq=False, repr=False)
class Prcomp(SavedAsItself):
    """What `prcomp()` returns. Each component's largest loading is positive."""

    _preprocessor: FittedRecipe
    _data: pd.DataFrame | None = not_saved()

    @property
    def sdev(self) -> Floats:
        """The components' standard deviations."""
        return np.sqrt(self._pca.variances)

    @property
    def singular_values(self) -> Floats:
        """Those of the centred and scaled data: `sdev` times the root of one less than the rows."""
        return self._pca.components.singular_values.copy()

    @property
    def rotation(self) -> pd.DataFrame:
        """The loadings, with a row for each variable and a column for each component."""
        pca = self._pca
        return pd.DataFrame(pca.components.loadings.copy(), list(pca.columns), list(pca.names))

    @property
    def x(self) -> pd.DataFrame:
        """The scores, on the data's index."""
        return self._prepped.bake(None, list(self._pca.names))

    @property
    def center(self) -> pd.Series[float]:
        """What was subtracted from each variable."""
        return pd.Series(self._pca.center.copy(), list(self._pca.columns))

    @property
    def scale(self) -> pd.Series[float]:
        """What each variable was then divided by."""
        scale = self._pca.scale
        return pd.Series(1.0 if scale is None else scale.copy(), list(self._pca.columns))

    def summary(self) -> pd.DataFrame:
        """Return R's table of each component's importance."""
        table = self.tidy("eigenvalues").drop(columns="PC").T
        rows = ["Standard deviation", "Proportion of Variance", "Cumulative Proportion"]
        return table.set_axis(rows).set_axis(list(self._pca.names), axis=1)

    def tidy(self, matrix: str = "scores") -> pd.DataFrame:
        """Return the "scores", "loadings" or "eigenvalues" in long form, with broom's columns."""
        matrix = _MATRICES[one_of(*_MATRICES)("matrix", matrix)]
        count = np.arange(1, len(self.sdev) + 1)
        if matrix == "eigenvalues":
            share = self.singular_values**2 / self._pca.components.total
            figures = {"std.dev": self.sdev, "percent": share, "cumulative": share.cumsum()}
            return pd.DataFrame({"PC": count, **figures})
        key, wide = ("row", self.x) if matrix == "scores" else ("column", self.rotation)
        labels = wide.index.to_flat_index().repeat(len(count))
        return pd.DataFrame(
            {key: labels, "PC": np.tile(count, len(wide)), "value": wide.to_numpy().ravel()}
        )

    def predict(self, new_data: Frame | None = None) -> pd.DataFrame:
        """Return the scores of new rows, whose columns are matched by name."""
        return cast("pd.DataFrame", self._prepped.bake(new_data, list(self._pca.names)))

    def augment(self, data: Frame | None = None) -> pd.DataFrame:
        """Return the data, or another frame that has its variables, followed by `.fittedPC1` and so
        on.
        """
        frame = self._data if data is None else as_frame(data)
        scores = self.predict(None if data is None else frame).add_prefix(".fitted")
        assert frame is not None
        return as_given(with_columns(frame, scores, front=False), data)

    def reconstruct(self, scores: Frame | None = None, num_comp: int | None = None) -> pd.DataFrame:
        """Return the variables, in their own units, that some scores stand for; by default the
        data's own.

        Only the components that `scores` has count, and of those only the first `num_comp`.
        """
        frame = self.x if scores is None else as_frame(scores, "scores")
        pca = self._pca
        most = (
            len(pca.names) if num_comp is None else whole(0, len(pca.names))("num_comp", num_comp)
        )
        used = [name for name in pca.names[:most] if name in frame.columns]
        if most and not used:
            raise InputError(f"`scores` has none of the columns {listed(pca.names[:most])}.")
        values = numbers(pick(frame, used)) @ self.rotation[used].to_numpy().T
        return frame_of(values * self.scale.to_numpy() + pca.center, pca.columns, frame)

    def autoplot(
        self,
        type: str = "scree",
        *,
        data: Frame | None = None,
        color: Any = None,
        components: tuple[int, int] = (1, 2),
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot the components. The `type` is "scree", "scores", "loadings", "biplot" or "lines".

        `color` is a value for each row, or a column of `data`, which is a frame that has the
        variables and more. `top` limits the variables that are named. "lines" is for two variables.
        It sets the first component and its perpendicular residuals beside the regression of the
        second variable on the first, with its vertical ones.
        """
        rows = self._data if data is None else data
        return self._prepped.autoplot(
            type, data=rows, color=color, components=components, top=top, ax=ax
        )

    def applicability(
        self, new_data: Frame, level: float = 0.99, *, num_comp: int | None = None
    ) -> pd.DataFrame:
        """Return T², Q and leverage with their limits, and `.outside`, as a fitted workflow does.

        The model is the first `num_comp` components; by default, all of them.
        """
        most, frame = len(self._pca.names), as_frame(new_data, "new_data")
        count = most if num_comp is None else whole(1, most)("num_comp", num_comp)
        if count not in self._spaces:
            self._spaces[count] = self._pca.space.leading(count)
        table = ComponentSpace.of_step(self._preprocessor, 0, self._spaces[count]).applicability(
            frame, level
        )
        return as_given(table, new_data, ())

    def influence_plot(
        self,
        new_data: Frame,
        level: float = 0.99,
        *,
        num_comp: int | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot Q against T² for the rows of `applicability()`, with their limits."""
        return influence_plot(self.applicability(as_frame(new_data), level, num_comp=num_comp), ax)

    def save(self, path: FilePath) -> None:
        """Write the components, without the data or its scores, to a file that `load()` opens."""
        save_object(self, path)

    @cached_property
    def _spaces(self) -> dict[int, Space]:
        """By the number of components. Each works out its limits once."""
        return {}

    @property
    def _prepped(self) -> PreppedRecipe:
        return PreppedRecipe(self._preprocessor)

    @property
    def _pca(self) -> FittedPca:
        fitted = self._preprocessor.steps[0].fitted
        assert isinstance(fitted, FittedPca)
        return fitted

    def __repr__(self) -> str:
        sdev = pd.DataFrame([self.sdev], [""], list(self._pca.names))
        return f"Standard deviations:\n{sdev!r}\n\nRotation:\n{self.rotation!r}"


_MATRICES = {
    **dict.fromkeys(["scores", "x", "u", "samples"], "scores"),
    **dict.fromkeys(["loadings", "rotation", "v", "variables"], "loadings"),
    **dict.fromkeys(["eigenvalues", "d", "pcs"], "eigenvalues"),
}
