"""A model ready to be fitted, and one that has been. Fitting and tuning work with these."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import number, one_of, require_known
from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Names, with_columns
from recipes_py.columns.levels import Levels
from recipes_py.errors import ArgumentError, collecting, counted, located
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.core.engine import Engine, EngineFit, engine_at_work
from recipes_py.models.core.inputs import model_batch
from recipes_py.modes import MODES
from recipes_py.modes.base import Mode, Predictions
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.matrix import Numbers, by_dense_rows, not_finite, rows_with
from recipes_py.params.parameter import ParameterSet, Slot
from recipes_py.params.tunable import declared_parameter, filled, open_arguments, with_seed
from recipes_py.plots.sections import Section
from recipes_py.steps.core.training import Training
from recipes_py.storage.objects import saved_by_name
from recipes_py.tailors.adjustments import Adjustment

_INFERENCE = ["std.error", "statistic", "p.value", "adj.r.squared", "sigma", "AIC", "BIC"]


@frozen(eq=False)
class ResolvedModel:
    """An engine with its arguments, some perhaps still `tune()`, in a known mode."""

    name: str
    mode: Mode
    engine: Engine
    adjustments: tuple[Adjustment, ...] = ()
    """The adjustments of a workflow's tailor."""
    spec: Any = None
    """The specification that it was made from."""

    @property
    def parameters(self) -> ParameterSet:
        slots = [
            Slot(id, name, declared_parameter(each, name), "tailor", each.name, "tailor")
            for each in self.adjustments
            for name, id in open_arguments(each).items()
        ]
        return ParameterSet((*engine_parameters(self.name, self.engine).slots, *slots))

    def with_seed(self) -> ResolvedModel:
        adjustments = tuple(map(with_seed, self.adjustments))
        return evolve(self, engine=with_seed(self.engine), adjustments=adjustments)

    def finalized(self, values: Mapping[str, Any]) -> ResolvedModel:
        adjustments = tuple([filled(each, values) for each in self.adjustments])
        with located(self.name):
            engine = filled(self.engine, values)
        spec = self.spec if engine is self.engine else self.spec.finalize_model(values)
        return ResolvedModel(self.name, self.mode, engine, adjustments, spec)

    def engine_rows(self, training: Training) -> tuple[Batch, ModelMatrix | None]:
        """Return what the engine gets from rows that have been through a whole recipe."""
        with located(self.name), collecting() as warnings:
            batch, matrix = model_batch(
                training.batch, training.schema, self.mode, self.engine, training.context.levels_for
            )
        training.pass_on(warnings, batch.ids)
        return batch, matrix

    def fit_rows(self, training: Training) -> FittedModel:
        return self.fit(
            *self.engine_rows(training), caveat_of(training.supervised, training.repeated_by)
        )

    def fit(
        self, batch: Batch, matrix: ModelMatrix | None, caveat: str | None = None
    ) -> FittedModel:
        with engine_at_work(self.name):
            return self.fitted(self.engine.fit(batch), batch, matrix, caveat)

    def fitted(
        self, fit: EngineFit, batch: Batch, matrix: ModelMatrix | None, caveat: str | None
    ) -> FittedModel:
        return FittedModel(
            model=self.name,
            mode=self.mode,
            fit=fit,
            predictors=batch.predictors,
            outcomes=batch.outcomes,
            classes=batch.classes or fit.clusters,
            matrix=matrix,
            takes_missing=self.engine.takes_missing,
            caveat=caveat,
        )


def caveat_of(supervised: Sequence[str], repeated_by: str | None = None) -> str | None:
    """Say why a model's usual standard errors are too small after some steps, if they are."""
    if supervised:
        return f"{supervised[0]} has learned from the outcome"
    return repeated_by and f"{repeated_by} has repeated rows"


def engine_parameters(model: str, engine: Engine) -> ParameterSet:
    return ParameterSet(
        tuple(
            Slot(id, name, declared_parameter(engine, name), "model_spec", model, "main")
            for name, id in open_arguments(engine).items()
        )
    )


@frozen(kw_only=True, eq=False, repr=False)
class FittedModel:
    """An engine's fit, with the names that it was fitted under."""

    model: str
    mode: Mode = saved_by_name(MODES)
    fit: EngineFit
    predictors: Names
    outcomes: Names
    classes: Levels
    matrix: ModelMatrix | None
    """How the predictors are made, if by a formula or from nominal columns."""
    takes_missing: bool
    caveat: str | None
    """Why the engine's standard errors do not hold, if they do not."""

    @property
    def saved_as(self) -> str:
        return self.model

    @property
    def inputs(self) -> Names:
        """The columns that the predictors are made from."""
        return self.predictors if self.matrix is None else self.matrix.columns

    def prediction_type(self, type: str | None = None) -> str:
        types = self.mode.prediction_types
        return types[0] if type is None else str(one_of(*types)("type", type))

    def predictor(self, type: str, level: float = 0.95, **path: Any) -> Callable[[Numbers], Floats]:
        """Return a function from usable rows of predictors to the predictions of one candidate."""
        level = number(0, 1, exclusive=True)("level", level)
        with engine_at_work(self.model):
            fit = self.fit.at(**path)
            if type.endswith("_int"):
                self._require_inference("intervals")

        def predict(x: Any) -> Floats:
            with engine_at_work(self.model):
                if type.endswith("_int"):
                    limits = partial(fit.interval, level=level, of_mean=type == "conf_int")
                    return by_dense_rows(limits, x)[None]
                return (fit.predict(x) if fit.takes_sparse else by_dense_rows(fit.predict, x))[None]

        return predict

    def cut_by(self, options: Mapping[str, Any]) -> FittedModel:
        """Return the model with the clusters that the options of a prediction ask for."""
        return evolve(self, classes=self.fit.at(**options).clusters) if self.fit.clusters else self

    def labelled(self, values: Floats) -> Predictions:
        """Return this model's values for some rows as the predictions of one candidate."""
        return self.mode.predictions(values[None], self.outcomes, self.classes)

    def prediction_frame(self, values: Floats, type: str, index: pd.Index[Any]) -> pd.DataFrame:
        return pd.DataFrame(self.labelled(values).columns(type), index)

    def augmented(
        self, frame: pd.DataFrame, values: Floats, truth: pd.DataFrame | None
    ) -> pd.DataFrame:
        columns = self.labelled(values).all_columns(truth)
        return with_columns(frame, pd.DataFrame(columns), front=True)

    def tidy(self, **options: Any) -> pd.DataFrame:
        with located(self.model):
            require_known(self.fit.tidy, options, "tidy()")
            if options.get("conf_int"):
                self._require_inference("confidence limits")
            return self._without_inference(self.fit.tidy(**options))

    def glance(self) -> pd.DataFrame:
        with located(self.model):
            return self._without_inference(self.fit.glance())

    def section(self) -> Section:
        try:
            return Section.of_table(self.title, (), self.tidy())
        except ArgumentError:
            return Section(self.title, [repr(self.fit)])

    @property
    def title(self) -> str:
        return f"{self.model}, fitted on {counted(len(self.predictors), 'predictor')}"

    def _require_inference(self, what: str) -> None:
        if self.caveat:
            raise ArgumentError(
                f"there are no {what}: {self.caveat}, which the model's standard errors do not "
                "count. For prediction intervals use int_conformal_split() or int_conformal_cv(); "
                "for the rest, resample the whole workflow with bootstraps() and int_pctl()."
            )

    def _without_inference(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self.caveat:
            return table
        return table.assign(**{name: np.nan for name in _INFERENCE if name in table})

    def __repr__(self) -> str:
        return f"{self.title}\n{self.fit!r}"


def predictor_matrix(rows: Batch, predictors: Names, matrix: ModelMatrix | None) -> Numbers:
    """Return the numbers that an engine predicts from."""
    return rows.numbers(predictors) if matrix is None else matrix.numbers(rows)


def on_usable_rows(x: Numbers, predict: Callable[[Any], Floats], takes_missing: bool) -> Floats:
    """Predict the rows that an engine can take, for each candidate, with NaN for the others."""
    usable = np.flatnonzero(~rows_with(x, np.isinf if takes_missing else not_finite))
    if len(usable) == len(x) > 0:
        return predict(x)
    # Some libraries refuse an empty matrix; a row of zeros gets the result's shape from them.
    values = predict(x[usable] if len(usable) else np.zeros((1, x.shape[1])))
    out = np.full((len(values), len(x), *values.shape[2:]), np.nan)
    out[:, usable] = values[:, : len(usable)]
    return out
