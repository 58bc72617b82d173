"""What a `FittedWorkflow` holds, how it is fitted and how it predicts. A file saves this."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import number
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import Name, require_names, with_columns
from recipes_py.columns.levels import Levels, categorical, level_codes, scoring_unseen_levels
from recipes_py.columns.schema import Schema
from recipes_py.columns.value_checks import explaining_missing
from recipes_py.errors import (
    ArgumentError,
    collecting,
    counted,
    issue,
    listed,
    located,
    warn,
)
from recipes_py.fitting.conformal import Conformal
from recipes_py.fitting.few_records import MOST_RECORDS, RecordPlan
from recipes_py.fitting.horizon import OutcomeLags
from recipes_py.fitting.overlap import RowDigests, require_new_rows
from recipes_py.fitting.prediction import Outcomes, predictions
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.model import FittedModel, ResolvedModel, predictor_matrix
from recipes_py.modes.base import Predictions
from recipes_py.numerics.arrays import Floats, Positions, missing_rows, other_than
from recipes_py.recipes.fitted import FittedRecipe, bake_rows
from recipes_py.recipes.source import TrainingSource
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.inner import held_out
from recipes_py.steps.core.prepped import PreppedStep, sources
from recipes_py.steps.core.training import Training
from recipes_py.storage.objects import not_saved, object_bytes, object_from
from recipes_py.tailors.adjustments import Adjustment, Extras, NumericRange, decided
from recipes_py.tailors.postprocessor import Postprocessor, calibration_among

_SPOILED = (
    "so the calibration would trust its predictions too much. Give other rows, or leave "
    "`data_calibration` out to have some kept from the model."
)


@frozen(eq=False, repr=False)
class Pipeline:
    recipe: FittedRecipe
    model: FittedModel
    tailor: Postprocessor | None = None
    conformal: Conformal | None = None
    stops_at_known_outcomes: bool = True
    """Whether a row has no prediction if its lagged outcome is beyond the last known one."""
    saved_digests: RowDigests | None = None
    """What a file keeps to recognise the training rows."""
    origin: tuple[RecipeSpec, ResolvedModel] | None = not_saved(default=None)
    learned_from: tuple[Batch, ...] | None = not_saved(default=None)
    """The input rows of the recipe, the model and the tailor."""

    @cached_property
    def lags(self) -> OutcomeLags | None:
        return OutcomeLags.of(self.recipe, self.model.inputs)

    @cached_property
    def digests(self) -> RowDigests | None:
        if not self.learned_from:
            return self.saved_digests
        outcomes = self.recipe.inputs.outcomes
        return RowDigests.of(
            self.learned_from, tuple(dict.fromkeys(outcomes + self.recipe.required))
        )

    @cached_property
    def outcomes(self) -> Outcomes:
        classes = self.model.classes if self.model.outcomes else ()
        return Outcomes.of(self.model.mode, self.model.outcomes, self.recipe.steps, classes)

    @cached_property
    def _record_plan(self) -> RecordPlan | None:
        return None if self.model.matrix else RecordPlan.of(self.recipe, self.model.predictors)

    def table_of_records(self, records: Any, type: str) -> pd.DataFrame | None:
        """Return the `table` of a few ordinary records, or None if they must become a frame."""
        records = [records] if isinstance(records, Mapping) else records
        if not 0 < len(records) <= MOST_RECORDS or type.endswith("_int") or not self._record_plan:
            return None
        with collecting() as warnings:
            if (x := self._record_plan.baked(records)) is None:
                return None
            values = self.outcomes.undo(self.model.predictor(type)(x))[0]
        if warnings or not np.isfinite(values).all():
            return None
        return self.table_of(values, type, pd.RangeIndex(len(records)))

    def predict(self, frame: pd.DataFrame, type: str, **options: Any) -> Floats:
        """Return a result for each row of a user's frame, with one warning for those that are
        missing.
        """
        return self._adjusted(frame, type, options)[0]

    def table(self, frame: pd.DataFrame, type: str, options: dict[str, Any]) -> pd.DataFrame:
        """Return what `predict` gives, as a frame with R's column names."""
        values, extras = self._adjusted(frame, type, options)
        table = self.model.cut_by(options).prediction_frame(values, type, frame.index)
        return self._tailored(table, values, extras)

    def table_of(self, values: Floats, type: str, index: pd.Index[Any]) -> pd.DataFrame:
        """Return the model's own predictions, adjusted by the tailor, under R's names."""
        values, extras = self.adjusted(values)
        return self._tailored(self.model.prediction_frame(values, type, index), values, extras)

    def adjusted(self, values: Floats) -> tuple[Floats, Extras]:
        return (values, {}) if self.tailor is None else self.tailor.apply(values)

    def without_lenders(self, frame: pd.DataFrame, values: Floats) -> Floats:
        """Blank the predictions for each series' first rows, which only supply lags."""
        early = self.recipe.too_early(frame) & self.model.takes_missing
        return np.where(early.reshape(-1, *[1] * (values.ndim - 1)), np.nan, values)

    def require_new(self, rows: Batch, values: Floats, consequence: str) -> None:
        """Refuse calibration rows that the fit has learned from, if they have predictions."""
        used = rows.take(other_than(missing_rows(values), len(rows)))
        require_new_rows(used, self.learned_from or (), self.digests, consequence)

    def for_saving(self) -> Pipeline:
        """Return the fit with digests of its rows, if it could be given conformal intervals."""
        digests = self.digests if "int_conformal_split" in self.model.mode.verbs else None
        return evolve(
            self, saved_digests=digests.for_saving() if digests and self.learned_from else digests
        )

    def for_serving(self) -> Pipeline:
        """Return only what `predict` needs, as it would come back from a file."""
        alone = evolve(self.without_rows(), conformal=None, saved_digests=None)
        return cast("Pipeline", object_from(*object_bytes(alone)))

    def augmented(
        self, frame: pd.DataFrame, type: str | None, options: dict[str, Any]
    ) -> pd.DataFrame:
        one_kind, type = type not in (None, "numeric"), self.model.prediction_type(type)
        if one_kind:
            return with_columns(frame, self.table(frame, type, options), front=True)
        values, extras = self._adjusted(frame, type, options)
        table = self.model.cut_by(options).augmented(frame, values, self.truth(frame))
        return self._tailored(table, values, extras)

    def without_rows(self) -> Pipeline:
        return evolve(self, recipe=self.recipe.without_rows(), origin=None, learned_from=None)

    @property
    def adjustments(self) -> tuple[Adjustment, ...]:
        return () if self.tailor is None else self.tailor.adjustments

    def _tailored(self, table: pd.DataFrame, values: Floats, extras: Extras) -> pd.DataFrame:
        if self.tailor is not None and (classes := self.model.classes) and ".pred_class" in table:
            table[".pred_class"] = categorical(decided(self.adjustments, values, classes), classes)
        return with_columns(table, pd.DataFrame(extras), front=False) if extras else table

    def _adjusted(
        self, frame: pd.DataFrame, type: str, options: dict[str, Any]
    ) -> tuple[Floats, Extras]:
        if not type.endswith("_int"):
            return self.adjusted(self.unadjusted(frame, type, options))
        if type == "pred_int" and self.conformal is not None:
            values = self._conformal_limits(frame, **options)
        elif any(not (each.decides or isinstance(each, NumericRange)) for each in self.adjustments):
            raise ArgumentError(
                "The tailor changes the predictions, so the model's own intervals do not hold. For "
                "a numeric outcome, use int_conformal_split() or int_conformal_cv()."
            )
        else:
            values = self.unadjusted(frame, type, options)
        if self.adjustments and isinstance(last := self.adjustments[-1], NumericRange):
            values = np.clip(values, last.lower_limit, last.upper_limit)
        return values, {}

    def _conformal_limits(self, frame: pd.DataFrame, level: float = 0.95, **others: Any) -> Floats:
        assert self.conformal is not None
        if others:
            raise ArgumentError(f"Conformal intervals take `level`, and not {listed(others)}.")
        level, own = number(0, 1, exclusive=True)("level", level), self.predict(frame, "numeric")
        rows = self.recipe.new_rows(frame, self.recipe.inputs.names)
        with collecting():
            centres = [fit.assess(rows).values[0] + 0 * own for fit in self.conformal.fits]
        return self.conformal.limits(np.array(centres or [own]), level)

    def unadjusted(self, frame: pd.DataFrame, type: str, options: dict[str, Any]) -> Floats:
        recipe, filled = self.recipe, filled_rows(frame)
        rows = recipe.new_rows(frame, recipe.required)
        used = rows if filled is None else rows.take(filled)
        lags = self.lags if self.stops_at_known_outcomes else None
        beyond = used.ids[lags.out_of_reach(used, self.model.classes)] if lags else used.ids[:0]

        def run() -> tuple[Floats, Positions]:
            values = self.model_values(rows, type, options, used)
            if len(beyond):
                values[beyond] = np.nan
            return values, missing_rows(values)

        def causes(missing: Positions) -> list[str]:
            empty = len(frame) - len(frame if filled is None else filled)
            found = [f"There is nothing at all in {counted(empty, 'row')}."] if empty else []
            if len(beyond):
                found.append(
                    f"The lagged outcome of {counted(len(beyond), 'row')} is not known yet; "
                    "forecast() predicts several steps ahead."
                )
            missing = np.setdiff1d(missing, beyond)
            return found + (
                recipe.missing_causes(rows, missing, self.model.inputs) if len(missing) else []
            )

        return explaining_missing(run, causes)

    def model_values(
        self, rows: Batch, type: str, options: dict[str, Any], used: Batch | None = None
    ) -> Floats:
        """Return the model's predictions for new rows, of which only some may be `used`."""
        recipe, used = self.recipe, rows if used is None else used
        with collecting() as warnings:
            for position, baked in recipe.stages(used):
                if levels := recipe.untrained_levels.get(position):
                    self._warn_of_untrained(position, levels, baked)
        if self.model.takes_missing and warnings:
            # Such a model scores rows with unseen levels anyway, so they are baked as in
            # resampling.
            with collecting(), scoring_unseen_levels():
                baked = bake_rows(recipe.steps, used)
        for warning in warnings:
            issue(warning)
        return self.from_baked(rows, baked, type, options)[0]  # type: ignore[no-any-return]

    def assess(self, rows: Batch) -> Predictions:
        """Predict rows as resampling does, in the form that metrics take."""
        with scoring_unseen_levels():
            baked = bake_rows(self.recipe.steps, rows)
            values = self.from_baked(rows, baked, self.model.prediction_type(), {})
        return self.outcomes.labelled(self.adjusted(values[0])[0][None])

    def truth(self, frame: pd.DataFrame) -> pd.DataFrame | None:
        """Return the outcomes in a user's frame, on the scale of the predictions; None if it lacks
        any.
        """
        known = self.recipe.known_columns(frame, self.recipe.inputs.names)
        return self.outcomes.truth_frame(Batch.of(known))

    def from_baked(self, rows: Batch, baked: Batch, type: str, options: dict[str, Any]) -> Floats:
        model = self.model
        predict = model.predictor(type, **options)
        with located(model.model):
            require_names(baked.names, model.inputs, "The baked data")
            x = predictor_matrix(baked, model.predictors, model.matrix)
        values = predictions(
            rows, baked, x, predict, self.outcomes, takes_missing=model.takes_missing
        ).values
        # Undoing a decreasing step swaps the limits of an interval.
        return np.sort(values, axis=-1) if type.endswith("_int") else values

    def _warn_of_untrained(
        self, position: int, untrained: Mapping[Name, Levels], rows: Batch
    ) -> None:
        """Say when rows have a level that the recipe made room for, and no training row had."""
        step: PreppedStep = self.recipe.steps[position]
        used = sources(self.recipe.steps[position + 1 :], self.model.inputs)
        if step.fitted is None or used.isdisjoint(step.adds):
            return
        for name, levels in untrained.items():
            codes = level_codes(rows.column(name), levels)
            if count := int((codes >= 0).sum()):
                contrast = step.fitted.contrasts_by_column[name]
                effect = "the model has learned nothing about it"
                if contrast.kind == "treatment" and contrast.levels[0] not in levels:
                    effect += f", and scores it as the reference level {contrast.levels[0]!r}"
                found = listed(levels[at] for at in np.unique(codes[codes >= 0]))
                earlier = [
                    each.step.name()
                    for at, each in enumerate(self.recipe.steps[:position])
                    if not each.step.skip
                    and sources(self.recipe.steps[at + 1 : position], [name]) & set(each.writes)
                ]
                hint = "Pool it with levels that have training rows: "
                if "step_other" not in earlier:
                    hint += f"put step_other() right before {step.step.name()}(), with a "
                    hint += "threshold= that some of them fall below."
                else:
                    hint += "raise the pooling step's threshold= until some of them fall below it"
                    last = earlier[-1] == "step_other"
                    hint += "." if last else f", and move that step after {earlier[-1]}()."
                warn(
                    f"{name!r} has the level {found} in {counted(count, 'row')}. No training row "
                    f"had it, so {effect}. {hint}",
                    kind="untrained levels",
                    columns=[name],
                )


def fit_pipeline(
    recipe_spec: RecipeSpec, model: ResolvedModel, start: TrainingSource, held: Batch | None = None
) -> Pipeline:
    """Prep a recipe and fit a model and its tailor, none of which has a `tune()` left.

    A calibration learns from the `held` rows, or else from some of the others.
    """
    start = start.observed()
    learned_from, given = (evolve(start.batch, history=None),), held is not None
    if held is None and (calibration := calibration_among(model.adjustments)):
        hint = "With a Dask frame, give fit() some other rows in memory as `data_calibration`."
        whole = recipe_spec.with_history(start.in_memory(calibration.name, hint))
        rows = calibration_rows(model, whole.batch, start.schema)
        held, others = whole.batch.take(rows), other_than(rows, len(whole.batch))
        start = whole.part(others, others_are_later=held.ids.min() > whole.batch.ids[others].max())
        start.known_levels.outer = whole.known_levels.outer
    recipe, last = recipe_spec.prep(start)
    recipe_spec.require_sound_predictors(last.steps, last.schema, last.rescaled)
    fit = Pipeline(
        recipe, last.fit_model(model), origin=(recipe_spec, model), learned_from=learned_from
    )
    return _with_tailor(fit, model, held, given=given)


def _with_tailor(
    fit: Pipeline, model: ResolvedModel, held: Batch | None, *, given: bool
) -> Pipeline:
    """Fit the tailor, to `held` rows that the user has `given` or that were kept from the model."""
    if not model.adjustments:
        return fit
    target = fit.outcomes.target
    if held is None:
        return evolve(fit, tailor=Postprocessor.of(model.adjustments, target))
    values = fit.assess(held).values[0]
    if given:
        values = fit.without_lenders(held.frame, values)
        fit.require_new(held, values, _SPOILED)
        fit = evolve(fit, learned_from=fit.learned_from and (*fit.learned_from, held))
    truth = evolve(fit.outcomes.truth(held), weights=held.weights)
    return evolve(fit, tailor=Postprocessor.of(model.adjustments, target, values, truth))


def calibration_rows(model: ResolvedModel, batch: Batch, schema: Schema) -> Positions:
    """Choose the training rows that are kept from the model, for its tailor to learn from."""
    calibration, names, classes = calibration_among(model.adjustments), schema.outcomes[:1], None
    assert calibration is not None
    if names and model.mode.has_classes:
        classes = batch.columns(names)[names[0]].array.factorize()[0]
    with located(calibration.name):
        return np.flatnonzero(held_out(batch, calibration.prop, calibration.seed, classes))


def model_inputs(
    recipe_spec: RecipeSpec, model: ResolvedModel, training: Training
) -> tuple[Batch, ModelMatrix | None]:
    """Return what an engine gets from rows that have been through the whole recipe."""
    recipe_spec.require_sound_predictors(training.steps, training.schema, training.rescaled)
    return model.engine_rows(training)
