"""A recipe that has learned its steps, and bakes new data with them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, as_frame, names_of, pick, require_columns, snapshot
from recipes_py.columns.libraries import as_given, in_library
from recipes_py.columns.schema import DATED, NUMERIC, Schema, types_of
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.columns.value_checks import refuse_types, with_gaps_explained
from recipes_py.errors import (
    ArgumentError,
    counted,
    located,
)
from recipes_py.numerics.arrays import Positions
from recipes_py.plots.cards import Card, html
from recipes_py.recipes import describe
from recipes_py.recipes.lineage import sources
from recipes_py.recipes.pca_pictures import draw_pca
from recipes_py.steps.components import FittedPca
from recipes_py.steps.prepped import PreppedStep, Table
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import not_saved, save_object

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")


@frozen(eq=False, repr=False)
class PreppedRecipe:
    """What `Recipe.prep()` returns."""

    inputs: Schema
    schema: Schema
    steps: tuple[PreppedStep, ...]
    rows: int
    """The number of training rows that came out."""
    blank: Names
    """The inputs that had no value in training, and so no type that new data must keep."""
    _training: pd.DataFrame | None = not_saved()
    library: str | None = not_saved()
    """Whose kind of frame the training data was, if not pandas'."""

    def bake(self, new_data: pd.DataFrame | None = None, *terms: Term) -> pd.DataFrame:
        """Apply the steps to new data, keeping its index; without any, give the training rows.

        New data needs only the columns that the predictors are made from: outcomes and ids come
        through if they are there. `terms` choose among the resulting columns.

        >>> sizes = pd.DataFrame({"size": [1, 2, 6]})
        >>> recipe("~ .", data=sizes).step_center("size").prep().bake(sizes[:2])["size"].tolist()
        [-2.0, -1.0]
        """
        if new_data is None:
            baked = self.training_rows
        else:
            baked = self.process(new_data, self.inputs.names, self._in_order)
        if terms:
            there = Schema({n: c for n, c in self.schema.columns.items() if n in baked.columns})
            baked = pick(baked, as_terms(terms).resolve(there, baked))
        if new_data is None:
            return in_library(snapshot(baked), self.library)
        return as_given(snapshot(baked), new_data, self._untouched)

    def save(self, path: FilePath) -> None:
        """Write the recipe, without its training rows, to a file that `load()` opens."""
        save_object(self, path)

    def summary(self) -> pd.DataFrame:
        """A row for each resulting column and role: `variable`, `type`, `role` and `source`."""
        return self.schema.table()

    def tidy(
        self, number: int | None = None, id: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """A row for each step or, given its `number` (from 1) or `id`, what one step learned."""
        steps = [prepped.step for prepped in self.steps]
        if number is None and id is None and not options:
            return describe.tidy_steps(steps, trained=True)
        prepped = self.steps[describe.step_position(steps, number, id)]
        return describe.tidy_step(prepped.step, prepped, options)

    def autoplot(
        self,
        type: str = "scree",
        *,
        number: int | None = None,
        id: str | None = None,
        data: pd.DataFrame | None = None,
        color: Any = None,
        components: tuple[int, int] = (1, 2),
        top: int | None = None,
    ) -> Figure:
        """A picture of a `step_pca`: "scree", "scores", "loadings", "biplot" or "lines".

        It shows the last one, or that with a `number` or `id`. Scores are those of the training
        rows, or of `data`; `color` is one of their columns, or a value for each row. `top` limits
        the variables that are named. "lines", for two variables, sets the first component beside
        the regression line.
        """
        found = [at for at, step in enumerate(self.steps) if isinstance(step.fitted, FittedPca)]
        if number is not None or id is not None:
            at = describe.step_position([each.step for each in self.steps], number, id)
            found = [at] if at in found else []
        if not found:
            raise ArgumentError(
                "autoplot() draws a step_pca() that has columns, and there is none."
            )
        step = self.steps[found[-1]]
        assert isinstance(step.fitted, FittedPca)

        def rows() -> tuple[pd.DataFrame, pd.DataFrame]:
            if data is not None:
                frame = as_frame(data)
                require_columns(frame, self.required, "`data`")
                table = Table(self.known_columns(frame, self.inputs.names))
                table = bake_table(self.steps[: found[-1] + 1], table)
                return table.frame, frame.take(table.positions)
            later = self.steps[found[-1] + 1 :]
            if any(set(step.adds).intersection(each.writes + each.drops) for each in later):
                raise ArgumentError("A later step changes the scores; pass the rows as data=.")
            return self.training_rows, self.training_rows

        return draw_pca(step.fitted, type, rows, color, components, top)

    @property
    def training_rows(self) -> pd.DataFrame:
        """The baked training rows, without a copy, for code that promises not to change them."""
        if self._training is None:
            raise ArgumentError("A saved recipe holds no training rows. Pass the rows to use.")
        return self._training

    @cached_property
    def required(self) -> Names:
        """The columns that new data must have."""
        active = [step for step in self.steps if not step.step.skip]
        needed = sources(active, self.schema.predictors)
        for position, step in enumerate(active):
            if step.guards_rows:
                needed |= sources(active[:position], step.reads).difference(self.inputs.outcomes)
        return tuple([name for name in self.inputs.names if name in needed])

    def process(
        self, new_data: object, wanted: Names, finish: Callable[[Table], tuple[T, Positions]]
    ) -> T:
        """Bake those of the `wanted` columns that new data has, and `finish` the table.

        `finish` also says which input rows were left with missing results. Their causes, from
        all the steps, are given in one warning.
        """
        frame = as_frame(new_data, "new_data")
        require_columns(frame, self.required, "The new data")
        frame = self.known_columns(frame, wanted)
        return with_gaps_explained(
            lambda: finish(bake_table(self.steps, Table(frame))), frame, self.required
        )

    def _in_order(self, table: Table) -> tuple[pd.DataFrame, Positions]:
        there = set(names_of(table.frame))
        baked = pick(table.frame, [name for name in self._column_order if name in there])
        predictors = pick(baked, [name for name in self.schema.predictors if name in there])
        return baked, table.positions[predictors.isna().to_numpy().any(axis=1)]

    @cached_property
    def _untouched(self) -> Names:
        changed = {name for step in self.steps for name in step.writes + step.adds}
        return tuple([name for name in self.inputs.names if name not in changed])

    @cached_property
    def _column_order(self) -> Names:
        """The columns of baked new data, in which a skipped step adds and removes nothing."""
        names = self.inputs.names
        for step in self.steps:
            names = names if step.step.skip else step.order_after(names)
        return names

    def known_columns(self, frame: pd.DataFrame, wanted: Names) -> pd.DataFrame:
        """Those of the `wanted` inputs that a frame has, checked against their training types."""
        there = set(names_of(frame))
        frame = pick(frame, [name for name in wanted if name in there])
        trained = self.inputs.columns
        found = zip(names_of(frame), types_of(frame), strict=True)
        changed = [(name, type) for name, type in found if type != trained[name].type]
        for kind in (NUMERIC, DATED):
            wrong = [
                frame[name]
                for name, type in changed
                if trained[name].type in kind - {"logical"}
                and type not in kind
                and (trained[name].roles == ("outcome",) or name in self.required)
                and name not in self.blank
                and frame[name].notna().any()
            ]
            if wrong:
                with located("new_data"):
                    refuse_types(wrong, kind, "They had that type in the training data.")
        return frame

    def card(self) -> Card:
        title = f"Recipe, prepped on {counted(self.rows, 'row')}"
        rows = [(each.step.code(), describe.effects(each)) for each in self.steps]
        return describe.recipe_card(title, self.inputs, ("Step", "Effect"), rows)

    def __repr__(self) -> str:
        return describe.recipe_text(self.card())

    def _repr_html_(self) -> str:
        return html(self.card())

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = ": .bake() without data gives the training rows" if name == "juice" else ""
            if name.startswith(("step_", "check_")):
                hint = ": add steps before .prep()"
            raise AttributeError(f"A PreppedRecipe has no {name!r}{hint}.", name=name, obj=self)


def bake_table(steps: tuple[PreppedStep, ...], table: Table) -> Table:
    """New rows after those of the steps that are not skipped."""
    for step in steps:
        if not step.step.skip:
            table = step.apply(table)
    return table
