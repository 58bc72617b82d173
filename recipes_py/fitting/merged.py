"""Fitting the model after steps that were prepped from statistics."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.errors import listed, overheard
from recipes_py.fitting.unseen import aliasing_in, warned_of_aliasing
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.merging.merger import Merger
from recipes_py.merging.prepping import exactly
from recipes_py.merging.sharing import Sharing, share
from recipes_py.merging.state import MergedState
from recipes_py.models.core.engine import (
    Engine,
    LinearEngine,
    LinearFits,
    LinearPath,
    PathFit,
    engine_at_work,
)
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.numerics.statistics.affine import LinearMap, MatrixMap, Reshape, through
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.training import Training

STAGE = 6
"""The candidates in one stage of `RunningSums`. More cost more arithmetic, and fewer more calls."""


def sharing_for(recipe_spec: RecipeSpec, model: ResolvedModel, start: Training) -> Sharing:
    engine = model.engine
    from_moments = isinstance(engine, LinearEngine)
    return share(recipe_spec.steps, start, merge=engine.is_smooth, outcomes=from_moments)


def merger_for(
    sharing: Sharing,
    recipe_spec: RecipeSpec,
    model: ResolvedModel,
    outcomes: Names,
    folds: Sequence[Fold],
) -> Merger | None:
    sparse, moments = model.engine.takes_sparse, isinstance(model.engine, LinearEngine)
    steps = recipe_spec.steps
    return Merger.of(sharing, steps, outcomes, folds, sparse_engine=sparse, from_moments=moments)


def matrix_outcomes(schema: Schema, model: ResolvedModel) -> Names | None:
    """Return the outcomes that an engine takes from statistics, or None if it would refuse them."""
    engine, names = model.engine, schema.outcomes
    outcomes = names if isinstance(engine, LinearEngine) else ()
    if not names or (len(names) > 1 and not engine.takes_several_outcomes):
        return None
    both = any("predictor" in schema.columns[name].roles for name in names)
    return None if both or schema.not_of_type(outcomes, NUMERIC) else outcomes


@frozen(eq=False)
class PredictorMap:
    """A map from rows of the matrix to a model's predictors.

    It holds no rows, so is cheap to send.
    """

    maps: tuple[MatrixMap, ...]
    width: int
    """The number of columns after the maps."""
    used: Positions
    linear_from: int
    start: tuple[Floats, Floats]
    """The training means where the linear maps start, as an anchor and an offset."""
    end: tuple[Floats, Floats]
    """The training means of the predictors, in the same form."""
    spreads: Floats
    """The predictors' standard deviations."""
    unseen: Mapping[int, Name]
    """The indicators of the levels that only assessment rows have, with their columns."""

    def has_unseen(self, x: Floats) -> Mask:
        return np.asarray(x[:, list(self.unseen)].any(axis=1))

    def forwards(self, x: Floats) -> Floats:
        return through(self.maps, x)[:, as_slice(self.used)]

    def predictors(self, x: Floats, *, finite: bool) -> Floats:
        """Return the predictors for some rows.

        Components take one product, together with the scaling before them.
        """
        projects = any(type(each) is Reshape and each.projection for each in self.maps)
        if not finite or not (projects or 2 * len(self.used) <= x.shape[1]):
            return self.forwards(x)
        return self._itself.predict(self.to_linear(x)).T

    @cached_property
    def _itself(self) -> LinearFits:
        return self.as_fits(centred=False)

    def as_fits(self, *, centred: bool) -> LinearFits:
        """Express each predictor as a linear fit on the columns that `to_linear` gives."""
        anchor, offset = self.end
        itself = LinearFits(anchor, -offset if centred else anchor, np.eye(len(self.used)))
        return self.on_matrix(itself, self.spreads)

    def to_linear(self, x: Floats) -> Floats:
        return through(self.maps[: self.linear_from], x)

    def on_matrix(self, fits: LinearFits, spread: Floats | float) -> LinearFits:
        """Express fits as slopes on the columns that `to_linear` gives.

        `spread` is the spread of their predictions, which decides whether the rows need centring.
        """
        slopes = np.zeros((self.width, len(fits.levels)))
        slopes[as_slice(self.used)] = fits.slopes
        for map in reversed(self.maps[self.linear_from :]):
            assert isinstance(map, LinearMap)
            slopes = map.pull_back(slopes)
        anchor, offset = self.start
        levels = fits.levels + self.end[1] @ fits.slopes - offset @ slopes
        # Centring the rows takes a pass over them, and matters only far from the origin.
        if (np.abs(anchor) @ np.abs(slopes) < 1e4 * spread).all():
            return LinearFits(np.zeros_like(anchor), levels - anchor @ slopes, slopes)
        return LinearFits(anchor, levels, slopes)


@frozen(eq=False)
class MatrixPath:
    """Candidates' linear fits, which predict from rows of the matrix."""

    map: PredictorMap
    by_outcome: tuple[LinearFits, ...]
    spreads: Floats
    aliasing: Aliasing | None

    def not_estimable(self, x: Floats) -> Mask:
        """Find the rows that break a linear relation of the analysis rows."""
        if self.aliasing is None:
            return np.zeros(len(x), dtype=bool)
        return np.asarray(self.aliasing.broken(self.map.forwards(x)).any(axis=1))

    def ready(self, x: Floats, *, finite: bool) -> tuple[Floats, PathFit]:
        """Return the rows and the fits that predict from them, in whichever form is quicker."""
        if finite and len(x) > max(2 * len(self.by_outcome[0].levels), x.shape[1]):
            return self.map.to_linear(x), self._on_matrix
        return self.map.forwards(x), LinearPath(self.by_outcome)

    @cached_property
    def _on_matrix(self) -> PathFit:
        if len(self.by_outcome) > 1 and (running := RunningSums.of(self.map, self.by_outcome)):
            return running
        return LinearPath(tuple(map(self.map.on_matrix, self.by_outcome, self.spreads.tolist())))


@frozen(eq=False)
class RunningSums:
    """Several outcomes' fits, in which each candidate adds a few terms to the one before it.

    That is true of candidates that differ in their number of components. One product with the rows
    gives the components for all the outcomes, and each stage then adds only its new predictors.
    """

    predictors: LinearFits
    levels: Floats
    """Each outcome's mean prediction."""
    stages: tuple[tuple[slice, slice, Floats], ...]
    """Each stage has some candidates, the predictors that they add, and their slopes by outcome."""

    @classmethod
    def of(cls, map: PredictorMap, by_outcome: Sequence[LinearFits]) -> RunningSums | None:
        """Arrange some fits as running sums, or return None unless that saves most of the work."""
        slopes, stages = np.array([fits.slopes.T for fits in by_outcome]), []
        count = slopes.shape[1]
        for start in range(0, count, STAGE):
            own = slopes[:, start : start + STAGE]
            added = own - slopes[:, start - 1, None] if start else own
            at = np.flatnonzero(added.any(axis=(0, 1))).tolist() or [0]
            new = slice(at[0], at[-1] + 1)
            stages.append((slice(start, start + STAGE), new, added[:, :, new].copy()))
        work = len(map.used) * len(map.start[0]) + sum(each[2].size for each in stages)
        if 1.5 * work > len(by_outcome) * count * len(map.start[0]):
            return None
        # Every fit passes through the means.
        levels = [fits.levels[0] + map.end[1] @ fits.slopes[:, 0] for fits in by_outcome]
        return cls(map.as_fits(centred=True), np.array(levels), tuple(stages))

    def predict(self, x: Floats) -> Floats:
        predictors, count = self.predictors.predict(x), sum(s[2].shape[1] for s in self.stages)
        values, last = np.empty((len(self.levels), count, len(x))), self.levels[:, None, None]
        for candidates, new, slopes in self.stages:
            own = np.matmul(slopes, predictors[new], out=values[:, candidates])
            own += last
            last = own[:, -1:]
        return np.moveaxis(values, 0, 2)


@frozen(eq=False)
class MergedInputs:
    """What an engine gets from a state that has been through the whole recipe."""

    state: MergedState
    predictors: Names
    matrix: ModelMatrix | None
    """How any nominal predictors were coded."""
    map: PredictorMap
    given: MergedState
    """The state before any nominal predictors were coded."""
    remake: Callable[[MergedState], MergedInputs]

    @classmethod
    def of(cls, recipe_spec: RecipeSpec, engine: Engine, state: MergedState) -> MergedInputs:
        given, schema, layout, matrix = state, state.schema, state.layout, None
        recipe_spec.require_sound_predictors(state.steps, schema, {})
        if missing := state.with_missing(schema.predictors):
            raise state.meets_missing("the model", missing)
        nominal = [n for n in layout.nominals if n in schema.predictors and not layout.is_number(n)]
        if nominal and engine.nominal_coding != "contrasts":
            raise state.fallback(
                f"the model needs the rows of {listed(nominal, 3)}", tuple(nominal)
            )
        if nominal:
            state, matrix = _with_contrasts(state, nominal)
        predictors = schema.predictors if matrix is None else matrix.names
        if (used := state.layout.positions(predictors)) is None:
            raise state.fallback("the model's predictors are not all numbers", predictors)
        if isinstance(engine, LinearEngine) and state.layout.positions(schema.outcomes) is None:
            raise state.fallback("the outcome is not a number")
        (first, start), end = state.linear_from, state.with_outcome
        means = (start.anchor, start.offset), (end.anchor[used], end.offset[used])
        width = len(state.layout.keys)
        map = PredictorMap(state.maps, width, used, first, *means, end.sd[used], state.unseen)
        return cls(state, predictors, matrix, map, given, partial(cls.of, recipe_spec, engine))

    def summary(self) -> Summary:
        """Return the summary of the predictors, followed by the outcomes."""
        outcomes = self.state.layout.positions(self.state.schema.outcomes)
        assert outcomes is not None
        return self.state.for_model().take(np.append(self.map.used, outcomes))

    def fit_path(self, model: str, engines: Sequence[Engine], widths: Positions) -> MatrixPath:
        """Fit some settings of a linear engine, each to so many of the leading predictors."""

        def fit(state: MergedState) -> MatrixPath:
            inputs = self if state is self.given else self.remake(state)
            with engine_at_work(model):
                return inputs._fit_path(engines, widths)

        return exactly(self.given, fit)

    def _fit_path(self, engines: Sequence[Engine], widths: Positions) -> MatrixPath:
        engine, summary = engines[0], self.summary()
        assert isinstance(engine, LinearEngine)
        with overheard() as warnings:
            fits = engine.fit_summary(summary, self.predictors, engines, widths)  # type: ignore[arg-type]
        aliasing, width, fold = None, len(self.predictors), self.state.fold
        if warned_of_aliasing(warnings) and not self.state.inexact:
            points = fold.merged.rows - fold.merged.without_outcome
            if fold.blocks.alone is not None:
                points = min(points, len(np.unique(fold.blocks.alone.in_id)))
            first_outcome = evolve(summary.take(np.arange(width + 1)), error_bounds=[])
            aliasing = aliasing_in(first_outcome, points)
        return MatrixPath(self.map, fits, summary.sd[width:], aliasing)


def _with_contrasts(state: MergedState, nominal: Sequence[Name]) -> tuple[MergedState, ModelMatrix]:
    """Code nominal predictors as a model formula does, leaving out levels that have no rows."""
    contrasts = {}
    for name in nominal:
        levels, ordered = state.model_levels(name)
        contrasts[name] = Contrast.of(levels, ordered=ordered)
    names = ModelMatrix.of_columns(tuple(nominal), contrasts).names
    map, keys = state.layout.coded(contrasts, names)
    matrix = ModelMatrix.of_columns(state.schema.predictors, contrasts)
    return state.coded_by(contrasts).mapped((map,), layout=evolve(state.layout, keys=keys)), matrix
