"""A recipe that has learned its steps, and bakes new data with them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import MAX_CELLS, one_of
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import without_empty_rows
from recipes_py.columns.frames import Frame, Name, Names, SameFrame, as_frame, snapshot
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.libraries import as_given, in_library
from recipes_py.columns.schema import NUMERIC, Schema, types_by_name
from recipes_py.columns.selectors import Term
from recipes_py.columns.tokens import with_token_lists
from recipes_py.columns.value_checks import explaining_missing, refuse_types
from recipes_py.errors import ArgumentError, collecting, located
from recipes_py.numerics.arrays import Positions
from recipes_py.numerics.sparse.forms import exactly_as_scipy
from recipes_py.numerics.sparse.matrix import dense
from recipes_py.plots.influence import influence_plot
from recipes_py.plots.sections import html
from recipes_py.recipes import describe
from recipes_py.recipes.applicability import components_of
from recipes_py.recipes.fitted import FittedRecipe, bake_rows
from recipes_py.recipes.pca_pictures import draw_pca
from recipes_py.recipes.step_methods import StepMethods
from recipes_py.sources.memory import source_type
from recipes_py.steps.components.linear import FittedPca
from recipes_py.steps.core.step import Context, Step
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import save_object
from recipes_py.verbs import Public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_COMPOSITION = one_of("tibble", "data.frame", "matrix", "dgCMatrix")


@frozen(eq=False, repr=False)
class PreppedRecipe(StepMethods, Public):
    """What `Recipe.prep()` returns. Adding a step gives a recipe again, whose `prep()` goes on."""

    _preprocessor: FittedRecipe
    _recipe: Any = None

    def add_step(self, step: Step) -> Any:
        """Return the recipe with one more step, which is yet to be prepped."""
        if self._recipe is None:
            raise ArgumentError(
                "this recipe has no training rows of its own. Add steps before it is prepped."
            )
        return self._recipe.add_step(step)

    def juice(self, *terms: Term, composition: str = "tibble") -> Any:
        """Return the baked training rows, as `bake(None, ...)` does."""
        return self.bake(None, *terms, composition=composition)

    @overload
    def bake(self, new_data: SameFrame, *terms: Term, composition: str = "tibble") -> SameFrame: ...
    @overload
    def bake(
        self, new_data: None = ..., *terms: Term, composition: str = "tibble"
    ) -> pd.DataFrame: ...
    def bake(self, new_data: Frame | None = None, *terms: Term, composition: str = "tibble") -> Any:
        """Apply the steps to new data, keeping its index; without any, give the training rows.

        New data needs only the columns that the predictors are made from: outcomes and ids come
        through if they are there. `terms` choose among the resulting columns. A Dask frame
        gives a lazy one. `composition` "matrix" gives a NumPy array and "dgCMatrix" a SciPy sparse
        one, for which no dense copy is made; "tibble" and "data.frame" both give a frame. Columns
        that are sparse come as dense ones, or as pandas' sparse ones if those would pass 16 GiB.

        >>> sizes = pd.DataFrame({"size": [1, 2, 6]})
        >>> recipe("~ .", data=sizes).step_center("size").prep().bake(sizes[:2])["size"].tolist()
        [-2.0, -1.0]
        """
        own = self._preprocessor
        if _COMPOSITION("composition", composition) in ("matrix", "dgCMatrix"):
            return _as_matrix(*self._rows(terms, new_data), composition)
        data = own.source.data if new_data is None and own.source is not None else new_data
        by_part = partial(_partition_baker, own, terms, training=new_data is None)
        return source_type(data).mapped(data, partial(self._baked, terms), by_part)

    def _rows(self, terms: tuple[Term, ...], new_data: Frame | None) -> tuple[Batch, Names]:
        """Return the baked rows, and the names of the columns that were asked for."""
        own = self._preprocessor
        frame = None if new_data is None else as_frame(new_data, "new_data")
        rows, names = _training_rows(own) if frame is None else _baked_rows(own, frame)
        if terms:
            present = set(names)
            there = Schema({n: c for n, c in own.schema.columns.items() if n in present})
            names = Context(rows, there, KnownLevels(rows.plain)).select(terms)
        return rows, names

    def _baked(self, terms: tuple[Term, ...], new_data: pd.DataFrame | None) -> pd.DataFrame:
        own, (rows, names) = self._preprocessor, self._rows(terms, new_data)
        baked = with_token_lists(rows.columns(names, sparse=len(rows) * len(names) > MAX_CELLS))
        if new_data is None:
            return in_library(snapshot(baked), own.library)
        changed = {name for step in own.steps for name in step.writes + step.adds}
        return as_given(snapshot(baked), new_data, set(own.inputs.names) - changed)

    def applicability(
        self,
        new_data: Frame,
        level: float = 0.99,
        *,
        number: int | None = None,
        id: str | None = None,
    ) -> pd.DataFrame:
        """Measure how far each new row is from the rows that a `step_pca` or `step_pls` learned.

        `.t2` is Hotelling's T², the distance within the components, and `.leverage` is the same
        distance as a hat value. `.q` is the sum of squares that the components leave. `.outside` is
        true beyond `.t2_limit` or `.q_limit`, and for a row whose distances are missing.

        The limits are quantiles of the training rows' held-out distances. The components and any
        normalising are fitted again in 10 to 50 folds, when the limits are first needed or the fit
        is saved. Equal rows and the rows of a group are held out together, and rows in order of
        time in blocks.

        - It needs at least 4 distinct rows. With too few for the `level`, the limit is extrapolated
          from the tail, and is too narrow for very skewed rows.
        - Of many rows a fixed sample is used: 20,000, falling to 2,000 as the columns grow. Of a
          Dask frame, the sample from its first pass is used.
        - Other earlier steps are not fitted again. So with about as many columns as rows, 5 to 10%
          are flagged at 0.99 after a power step or after `step_range` with clipping.
        - A file saved by release 0.2.0 keeps its limits, which assume normal rows and flag too
          many.

        Args:
            new_data: The rows to check.
            level: The share of new rows like the training rows that are within both limits.
            number: Which step, from 1, if the recipe has several such steps.
            id: The same, by the step's id.

        >>> meats = load_dataset("meats").drop(columns=["water", "protein"])
        >>> steps = recipe("fat ~ .", data=meats).step_pls(all_predictors(), num_comp=10)
        >>> rows = meats[:1].drop(columns="fat")
        >>> backwards = rows.set_axis(rows.columns[::-1], axis=1)
        >>> steps.prep().applicability(pd.concat([rows, backwards]))[".outside"].tolist()
        [False, True]
        """
        frame = as_frame(new_data, "new_data")
        return as_given(
            components_of(self._preprocessor, number, id).applicability(frame, level), new_data, ()
        )

    def influence_plot(
        self,
        new_data: Frame,
        level: float = 0.99,
        *,
        number: int | None = None,
        id: str | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot Q against T² for the rows of `applicability()`, with their limits."""
        return influence_plot(
            self.applicability(as_frame(new_data), level, number=number, id=id), ax
        )

    def save(self, path: FilePath) -> None:
        """Write the recipe, without its training rows, to a file that `load()` opens."""
        save_object(self._preprocessor, path)

    def summary(self) -> pd.DataFrame:
        """Return a row for each resulting column and role:

        `variable`, `type`, `role` and `source`.
        """
        return describe.summary(self._preprocessor.schema, self._preprocessor.case_weights)

    def tidy(
        self, number: int | None = None, id: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """Return a row for each step or, given its `number` (from 1) or `id`, what one step
        learned.
        """
        steps = [prepped.step for prepped in self._preprocessor.steps]
        if number is None and id is None and not options:
            return describe.tidy_steps(steps, trained=True)
        prepped = self._preprocessor.steps[describe.step_position(steps, number, id)]
        return describe.tidy_step(prepped.step, prepped, options)

    def autoplot(
        self,
        type: str = "scree",
        *,
        number: int | None = None,
        id: str | None = None,
        data: Frame | None = None,
        color: Any = None,
        components: tuple[int, int] = (1, 2),
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot a `step_pca`. The `type` is "scree", "scores", "loadings", "biplot" or "lines".

        It shows the recipe's last PCA, or the one with a `number` or `id`. Scores are those of the
        training rows, or of `data`; `color` is one of their columns, or a value for each row. `top`
        limits the variables that are named. "lines", for two variables, sets the first component
        beside the regression line.
        """
        own = self._preprocessor
        steps = own.steps
        found = [at for at, step in enumerate(steps) if isinstance(step.fitted, FittedPca)]
        if number is not None or id is not None:
            at = describe.step_position([each.step for each in steps], number, id)
            found = [at] if at in found else []
        if not found:
            raise ArgumentError(
                "autoplot() draws a step_pca() that has columns, and there is none."
            )
        step = steps[found[-1]]
        assert isinstance(step.fitted, FittedPca)

        def rows() -> tuple[pd.DataFrame, pd.DataFrame]:
            if data is not None:
                frame = as_frame(data)
                batch = bake_rows(
                    steps[: found[-1] + 1], own.new_rows(frame, own.inputs.names, "`data`")
                )
                return batch.plain, frame.take(batch.ids)
            later = steps[found[-1] + 1 :]
            if any(set(step.adds).intersection(each.writes + each.drops) for each in later):
                raise ArgumentError("A later step changes the scores; pass the rows as data=.")
            return own.training.plain, own.training.plain

        return draw_pca(step.fitted, type, rows, color, components, top, ax=ax)

    def __repr__(self) -> str:
        return describe.recipe_text(self._preprocessor.section())

    def _repr_html_(self) -> str:
        return html(self._preprocessor.section())


def fitted_recipe_of(prepped: PreppedRecipe) -> FittedRecipe:
    return prepped._preprocessor


def _as_matrix(rows: Batch, names: Names, composition: str) -> Any:
    types = types_by_name(rows.plain)
    if wrong := [rows.column(n) for n in names if types.get(n, "double") not in NUMERIC]:
        with located("bake"):
            refuse_types(wrong, NUMERIC, "A matrix holds only numbers: select those columns.")
    x = rows.numbers(names)
    return np.array(dense(x)) if composition == "matrix" else exactly_as_scipy(x)


def _partition_baker(
    own: FittedRecipe, terms: tuple[Term, ...], *, training: bool
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    steps = own.steps
    if training:
        steps = tuple([evolve(each, step=evolve(each.step, skip=False)) for each in steps])
    prepped = PreppedRecipe(evolve(own, steps=steps).for_partitions())

    def bake(part: pd.DataFrame) -> pd.DataFrame:
        # Prepping has given the training rows' warnings.
        with collecting() if training else nullcontext():
            return prepped.bake(without_empty_rows(part) if training else part, *terms)

    return bake


def _training_rows(own: FittedRecipe) -> tuple[Batch, Names]:
    rows = own.training
    if own.case_weights is None:
        return rows, own.schema.names
    weights = np.ones(len(rows)) if rows.w is None else rows.w
    return _with_column(rows, own.schema.names, own.case_weights.name, weights)


def _with_column(rows: Batch, names: Names, name: Name, values: Any) -> tuple[Batch, Names]:
    return rows.replacing((), pd.DataFrame({name: values})), (*names, name)


def _baked_rows(own: FittedRecipe, frame: pd.DataFrame) -> tuple[Batch, Names]:
    rows = own.new_rows(frame, own.inputs.names)

    def run() -> tuple[tuple[Batch, Names], Positions]:
        batch = bake_rows(own.steps, rows).gathered()
        there = set(batch.names)
        baked = batch, tuple([name for name in own.column_order if name in there])
        missing = batch.missing(tuple([name for name in own.schema.predictors if name in there]))[0]
        if own.case_weights is not None and (name := own.case_weights.name) in frame.columns:
            baked = _with_column(*baked, name, frame[name].array.take(batch.ids))
        return baked, batch.ids[missing.any(axis=1)]

    return explaining_missing(
        run, lambda missing: own.missing_causes(rows, missing, own.schema.predictors)
    )
