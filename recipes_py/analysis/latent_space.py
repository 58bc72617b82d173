"""The components of a `pcr()` or a `plsr()`: scores, loadings, importance and domain."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.analysis.validation import Method, Path
from recipes_py.arguments import must_be, one_of, several, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Frame, as_frame
from recipes_py.columns.libraries import as_given
from recipes_py.columns.relations import Relations
from recipes_py.columns.weights import Weights
from recipes_py.errors import ArgumentError
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.model_fit import importance_table
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.components.pca import principal_components
from recipes_py.numerics.components.pls import partial_least_squares
from recipes_py.numerics.domain.space import Domain, Space, compressed
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.plots import pca
from recipes_py.plots.influence import influence_plot
from recipes_py.recipes.applicability import applicability_table
from recipes_py.recipes.pca_pictures import colour_column
from recipes_py.steps.components.limit_rows import LimitRows, sampled
from recipes_py.steps.components.linear import component_names
from recipes_py.storage.objects import not_saved
from recipes_py.verbs import Public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@frozen(eq=False)
class TrainingRows:
    x: Floats
    y: Floats
    weights: Weights | None
    index: pd.Index[Any]
    groups: Positions | None

    def space(self, method: Method, scale: Floats, count: int) -> Space:
        """Return the components' space. As in the fit, importance weights reach PLS but not PCA."""
        values = self.x if method == "pcr" else np.column_stack([self.x, self.y])
        keys = () if self.groups is None else (pd.Series(self.groups),)
        rows = Batch.of(pd.DataFrame(index=self.index), relations=Relations(keys=keys))
        if (weights := self.weights) and (weights.frequency or method == "plsr"):
            weighed = np.flatnonzero(weights.values)
            values, rows = values[weighed], evolve(rows, weights=weights).take(weighed)
        summary, width = Summary.of_rows(values, rows.counts), len(scale)
        spreads = np.append(scale, np.ones(values.shape[1] - width))
        scaled = compressed(summary.rescaled(np.zeros_like(spreads), spreads))
        if method == "pcr":
            found = principal_components(scaled, count)
            rotation, domain = found.loadings[:, :count].copy(), Domain.of_pca(scaled, found)
        else:
            rotation = partial_least_squares(scaled, width, count).rotation
            domain = Domain.of_pls(scaled, rotation)
        chosen = sampled(np.arange(len(rows)), width)
        kept = LimitRows.of(rows.take(chosen), *np.hsplit(values[chosen] / spreads, [width]))
        return Space(summary.mean[:width], scale, rotation, kept.limiting(domain))


@frozen(kw_only=True, eq=False, repr=False)
class LatentSpace(Public):
    method: Method
    _matrix: ModelMatrix
    _path: Path
    _training: TrainingRows | None = not_saved()
    _saved_space: Space | None = None
    """Until saving, the space comes from the rows when first needed, so fitting costs no more."""

    @property
    def ncomp(self) -> int:
        """The number of components that were fitted."""
        return len(self._path.x_explained)

    def scores(self, new_data: Frame | None = None) -> pd.DataFrame:
        """Return the scores `Comp1`, `Comp2` and so on, of the training rows or of new ones."""
        space = self._space()
        if new_data is not None:
            frame = as_frame(new_data, "new_data")
            values = self._on_rows(frame, space.rotation.shape[1], space.scores)
            return as_given(_by_component(values, frame.index), new_data, ())
        if self._training is None:
            raise ArgumentError("A saved fit holds no training rows. Pass the rows to use.")
        return _by_component(space.scores(self._training.x), self._training.index)

    def loadings(self) -> pd.DataFrame:
        """Return what each component adds to each centred, scaled predictor; a row for each
        predictor.
        """
        return _by_component(self._space().loadings, list(self._matrix.names))

    def loading_weights(self) -> pd.DataFrame:
        """Return each component's unit weights on what the earlier ones leave; for PCR, the
        loadings.
        """
        return _by_component(self._space().weights, list(self._matrix.names))

    def vi(self, ncomp: int | None = None, *, method: str = "vip") -> pd.DataFrame:
        """Return a `plsr()`'s variable importance in projection for each predictor, largest first.

        The squares of `Importance` average 1, so a `Variable` above 1 counts for more than most.
        """
        one_of("vip")("method", method)
        if self.method != "plsr":
            raise ArgumentError("VIP is a measure of PLS. Use plsr(), or jack_test() for pcr().")
        return importance_table(self._matrix.names, self._space(ncomp).vip())

    def applicability(
        self, new_data: Frame, level: float = 0.99, *, ncomp: int | None = None
    ) -> pd.DataFrame:
        """Return T², Q and leverage with their limits, and `.outside`, as a workflow does."""
        frame, space = as_frame(new_data, "new_data"), self._space(ncomp)
        distances = self._on_rows(frame, 3, space.distances)
        return as_given(applicability_table(space, distances, level, frame), new_data, ())

    def influence_plot(
        self,
        new_data: Frame,
        level: float = 0.99,
        *,
        ncomp: int | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot Q against T² for the rows of `applicability()`, with their limits."""
        return influence_plot(self.applicability(as_frame(new_data), level, ncomp=ncomp), ax)

    def scoreplot(
        self,
        comps: tuple[int, int] = (1, 2),
        *,
        data: Frame | None = None,
        color: Any = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot the scores of the training rows, or of `data`, on two components.

        `color` is a value for each of those rows, or a column of `data`.
        """
        frame = None if data is None else as_frame(data)
        scores = self._labelled(self.scores(frame), comps)
        if scores.shape[1] != 2:
            raise must_be("comps", "a pair of numbers, such as (1, 2)", comps)
        if frame is None and color is not None and np.ndim(color) == 0:
            raise ArgumentError("To colour by a column, pass the rows that have it as data=.")
        groups = None if color is None else colour_column(color, scores if frame is None else frame)
        return pca.scores_plot(scores, groups, None, 0, ax=ax)

    def loadingplot(
        self, comps: int | tuple[int, ...] | None = None, *, ax: Axes | None = None
    ) -> Figure:
        """Plot the loadings of some components, by default the first two, across the predictors."""
        shown = range(1, min(self.ncomp, 2) + 1) if comps is None else comps
        return pca.loading_curves(self._labelled(self.loadings(), shown), ax=ax)

    def _labelled(self, table: pd.DataFrame, comps: object) -> pd.DataFrame:
        numbers = several(whole(1, self.ncomp), repeats="refuse")("comps", comps)
        labels = [f"Comp{each} ({self._path.x_explained[each - 1]:.1f}%)" for each in numbers]
        return table.iloc[:, [each - 1 for each in numbers]].set_axis(labels, axis=1)

    def _on_rows(self, frame: pd.DataFrame, width: int, function: Any) -> Floats:
        return self._matrix.predicting(frame, lambda x: on_finite_rows(x, width, function))

    def _count(self, ncomp: int | None) -> int:
        return self.ncomp if ncomp is None else int(whole(1, self.ncomp)("ncomp", ncomp))

    def _space(self, ncomp: int | None = None) -> Space:
        count, spaces = self._count(ncomp), self._spaces
        if count not in spaces:
            spaces[count] = spaces[self.ncomp].leading(count)
        return spaces[count]

    @cached_property
    def _spaces(self) -> dict[int, Space]:
        """By the number of components. Each works out its limits once."""
        if self._saved_space is not None:
            return {self.ncomp: self._saved_space}
        assert self._training is not None
        return {self.ncomp: self._training.space(self.method, self._path.scale, self.ncomp)}


def _by_component(values: Floats, index: Any) -> pd.DataFrame:
    return pd.DataFrame(values, index, list(component_names("Comp", values.shape[1])), copy=True)
