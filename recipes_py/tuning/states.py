"""A fold part of the way through the recipe: as rows, or as a summary of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.frames import numbers, pick
from recipes_py.columns.levels import Levels
from recipes_py.columns.schema import Schema
from recipes_py.columns.value_checks import warn_of_dropped_rows
from recipes_py.errors import located
from recipes_py.fitting.fitted_workflow import design_for, predictor_matrix
from recipes_py.models.design import Design
from recipes_py.models.engine import Engine, LinearEngine, LinearFits, engine_at_work
from recipes_py.models.model_fit import scattered, where_finite
from recipes_py.models.spec import ModelSpec
from recipes_py.numerics.affine import MatrixMap
from recipes_py.numerics.arrays import Floats, Positions, as_slice
from recipes_py.numerics.moments import Block, merge
from recipes_py.numerics.summary import Summary
from recipes_py.recipes.lineage import require_sound_predictors
from recipes_py.recipes.recipe import Recipe
from recipes_py.steps.affine import AffineStep
from recipes_py.steps.base import Step
from recipes_py.steps.prepped import PreppedStep, Table, Training
from recipes_py.tuning.layout import Layout, NeedsRows, matrix_columns


class CannotShare(Exception):
    """These candidates would not see the same rows, so they must be fitted one by one."""


@frozen(eq=False)
class RowState:
    recipe: Recipe
    spec: ModelSpec
    training: Training
    assessment: Table
    size: int
    """The assessment rows that there were before any step dropped some."""

    @property
    def schema(self) -> Schema:
        return self.training.schema

    @property
    def steps(self) -> tuple[PreppedStep, ...]:
        return self.training.steps

    def advance(self, step: Step) -> RowState:
        training = self.training.advance(step)
        assessment = self.assessment if step.skip else training.steps[-1].apply(self.assessment)
        return evolve(self, training=training, assessment=assessment)

    def predict(self, engines: Sequence[Engine], widths: Positions) -> tuple[Floats, Levels]:
        """Each candidate's predictions for the assessment rows, and the outcome's classes."""
        frame, predictors = self.training.table.frame, self.schema.predictors
        x = predictor_matrix(self.assessment, predictors)
        if widths.min() < len(predictors):
            require_same_rows(x, widths)
            require_same_rows(numbers(pick(frame, predictors)), widths)
        design = self._design
        with engine_at_work(self.spec.model):
            path = engines[0].fit_path(design, engines, widths)
            predictions = where_finite(x, path.predict, axis=1)
        if self.assessment.origins is not None:
            predictions = scattered(predictions, self.assessment.origins, self.size, axis=1)
        return predictions, design.classes

    @cached_property
    def summarised(self) -> SummaryState | None:
        """The same state as a summary, if all the training predictors are finite numbers."""
        names = matrix_columns(self.schema)
        if names is None or self.assessment.origins is not None:
            return None
        if not set(names[1:]).issubset(self.assessment.frame.columns.tolist()):
            return None
        x = np.array(numbers(pick(self.training.table.frame, names)))
        labelled = ~np.isnan(x[:, 0])
        x[~labelled, 0] = 0
        parts = [x] if labelled.all() else [x[labelled], x[~labelled]]
        if not labelled.any() or not np.isfinite(x).all():
            return None
        blocks = [Block(part, cross=len(names) <= len(x)) for part in parts]
        new = np.column_stack(
            [np.zeros(self.size), numbers(pick(self.assessment.frame, names[1:]))]
        )
        layout, finite = Layout(self.schema, names), bool(np.isfinite(new).all())
        return SummaryState.of(
            self.recipe, self.spec, layout, self.steps, blocks[:1], blocks[1:], new, finite
        )

    @cached_property
    def _design(self) -> Design:
        return design_for(self.recipe, self.spec, self.training)


@frozen(eq=False)
class SummaryState:
    recipe: Recipe
    spec: ModelSpec
    layout: Layout
    steps: tuple[PreppedStep, ...]
    everyone: Summary
    """What steps learn from. In the rows without an outcome, that column is a stand-in."""
    labelled: Summary
    """What the model learns from: the rows that have an outcome."""
    start: Summary
    """`labelled` before any of the `maps`."""
    maps: tuple[MatrixMap, ...]
    assessment: Floats
    """The rows to predict, in the columns of `start`."""
    finite: bool
    """Whether those rows are all finite."""

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        spec: ModelSpec,
        layout: Layout,
        steps: tuple[PreppedStep, ...],
        labelled: Sequence[Block],
        unlabelled: Sequence[Block],
        assessment: Floats,
        finite: bool,
    ) -> SummaryState:
        start = merge(labelled)
        everyone = merge([*labelled, *unlabelled]) if unlabelled else start
        return cls(recipe, spec, layout, steps, everyone, start, start, (), assessment, finite)

    @property
    def schema(self) -> Schema:
        return self.layout.schema

    @property
    def size(self) -> int:
        return len(self.assessment)

    def advance(self, step: Step) -> SummaryState:
        if not isinstance(step, AffineStep):
            return self._mapped(*self.layout.at_turn_of(len(self.steps)))
        with located(step.name()):
            columns, read = self.layout.selected(step)
            if not columns:
                return evolve(self, steps=(*self.steps, PreppedStep(step)))
            if not self._all_labelled and (read == 0).any():
                raise NeedsRows
            summary = self.everyone
            if others := step.learns_from(self.schema):
                if others != self.layout.names[:1]:
                    raise NeedsRows
                summary, read = self._labelled_only(), np.append(read, 0)
            fitted = step.prep_summary(summary.take(read), columns)
            if not fitted.columns:
                return evolve(self, steps=(*self.steps, PreppedStep(step, fitted)))
            return self._mapped(*self.layout.after(step, fitted))

    def _mapped(self, prepped: PreppedStep, map: MatrixMap, layout: Layout) -> SummaryState:
        everyone = map.summarise(self.everyone)
        return evolve(
            self,
            layout=layout,
            steps=(*self.steps, prepped),
            everyone=everyone,
            labelled=everyone if self._all_labelled else map.summarise(self.labelled),
            maps=(*self.maps, map),
        )

    def predict(self, engines: Sequence[Engine], widths: Positions) -> tuple[Floats, Levels]:
        engine, used = engines[0], self.layout.predictors
        assert isinstance(engine, LinearEngine)
        require_sound_predictors(self.steps, self.recipe.schema, self.schema, self.recipe.unnamed)
        with engine_at_work(self.spec.model):
            summary = self._labelled_only().take(np.append(used, 0))
            fits = engine.fit_summary(summary, self.schema.predictors, engines, widths)  # type: ignore[arg-type]
        x = self.assessment
        if len(x) > 2 * len(widths) and len(x) > x.shape[1] and self.finite:
            return self._on_inputs(fits, used).predict(x), ()
        with np.errstate(invalid="ignore"):
            for map in self.maps:
                x = map.apply(x)
        x = x[:, as_slice(used)]
        if np.isfinite(x).all():
            return fits.predict(x), ()
        require_same_rows(x, widths)
        return where_finite(x, fits.predict, axis=1), ()

    def _on_inputs(self, fits: LinearFits, used: Positions) -> LinearFits:
        """The fits as slopes on the first columns: then many rows need only one product."""
        slopes = np.zeros((len(self.layout.names), len(fits.levels)))
        slopes[as_slice(used)] = fits.slopes
        for map in reversed(self.maps):
            slopes = map.pull_back(slopes)
        anchor, levels = self.start.anchor, self.labelled.mean[0] - self.start.offset @ slopes
        # Centring the rows takes a pass over them, and matters only far from the origin.
        if (np.abs(anchor) @ np.abs(slopes)).max() < 1e4 * self.labelled.sd[0]:
            return LinearFits(np.zeros_like(anchor), levels - anchor @ slopes, slopes)
        return LinearFits(anchor, levels, slopes)

    def _labelled_only(self) -> Summary:
        if not self._all_labelled:
            missing = np.arange(self.everyone.rows)[:, None] >= self.labelled.rows
            warn_of_dropped_rows(missing, self.schema.outcomes)
        return self.labelled

    @property
    def _all_labelled(self) -> bool:
        return self.labelled.rows == self.everyone.rows


def require_same_rows(x: Floats, widths: Positions) -> None:
    """Check that no row is usable for the narrowest candidate and not for the widest."""
    finite = np.isfinite(x)
    if (finite[:, : widths.min()].all(axis=1) != finite.all(axis=1)).any():
        raise CannotShare
