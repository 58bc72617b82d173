"""The steps that stand for a formula in a workflow. They are not methods of `Recipe`."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, frame_of, names_of
from recipes_py.columns.schema import ANY_TYPE, NOMINAL, NUMERIC, Schema
from recipes_py.errors import ArgumentError, InputError, listed
from recipes_py.formula.calls import Call
from recipes_py.formula.model_formula import ModelFormula, columns_of, label_of, parse_model_formula
from recipes_py.formula.model_matrix import Factor, ModelMatrix, learned_response
from recipes_py.steps.core.levels import LevelCounts, LevelStep
from recipes_py.steps.core.step import Context, FittedStep, Step


@frozen(kw_only=True, eq=False)
class FittedTerms(FittedStep):
    matrix: ModelMatrix

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return frame_of(self.matrix.values(x), self.matrix.names, x)

    @property
    def contrasts_by_column(self) -> Mapping[Name, Contrast]:
        factors = [factor for term in self.matrix.terms for factor in term]
        return {
            factor.source: factor.contrast
            for factor in factors
            if factor.contrast and not isinstance(factor.source, Call)
        }


@frozen(kw_only=True)
class FormulaTerms(Step):
    formula: ModelFormula

    in_place = False

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return all(each.row_wise for each in self.formula.variables if isinstance(each, Call))

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTerms:
        matrix = ModelMatrix.learn(evolve(self.formula, outcomes=()), x, context.levels)
        return FittedTerms(columns=names_of(x), matrix=matrix)

    def code(self) -> str:
        return f"{self.name()}({self.formula.text!r})"


@frozen(kw_only=True)
class ModelTerms(Step):
    """The formula of `add_model()`, which reads the columns that the other steps have left."""

    formula: str
    keep_levels: bool

    in_place = False

    def select(self, context: Context) -> Names:
        whole, coded = self._parsed(context.schema)
        kept = set(columns_of(*whole.variables)).difference(columns_of(*coded.variables))
        return tuple([name for name in context.schema.predictors if name not in kept])

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTerms:
        formula = evolve(self._parsed(context.schema)[1], outcomes=())
        return FittedTerms(
            columns=names_of(x), matrix=ModelMatrix.learn(formula, x, context.levels)
        )

    def code(self) -> str:
        return f"add_model(formula={self.formula!r})"

    def _parsed(self, schema: Schema) -> tuple[ModelFormula, ModelFormula]:
        """Return the formula, and the part of it that is turned into numbers here."""
        whole = parse_model_formula(self.formula, schema.predictors + schema.outcomes)
        if whole.outcomes != schema.outcomes or not whole.intercept:
            raise ArgumentError(
                f"the formula {self.formula!r} must keep the intercept, and have just "
                f"{listed(schema.outcomes)} on its left. Change an outcome with a step."
            )
        if leaks := [name for name in columns_of(*whole.variables) if name in schema.outcomes]:
            raise InputError(f"The predictors are made from the outcome, {listed(leaks)}.")
        return whole, without_lone_levels(whole, schema) if self.keep_levels else whole


def without_lone_levels(parsed: ModelFormula, schema: Schema) -> ModelFormula:
    """Leave out each nominal column that is only a term by itself, for a model that takes it so."""
    nominal = set(schema.not_of_type(columns_of(*parsed.variables), ANY_TYPE - (NOMINAL - NUMERIC)))
    others = columns_of(*(v for t in parsed.terms if t[1:] or t[0] not in nominal for v in t))
    alone = nominal.difference(others)
    return evolve(parsed, terms=tuple([t for t in parsed.terms if t[0] not in alone]))


@frozen(kw_only=True, eq=False)
class FittedLevelTerms(FittedTerms):
    @property
    def names(self) -> Names:
        return self.matrix.names

    @property
    def in_place_of(self) -> Mapping[Name, Names]:
        pairs = zip(self.columns, self.matrix.terms, strict=True)
        return {name: tuple(factor.names) for name, (factor,) in pairs}


@frozen(kw_only=True)
class FormulaLevels(LevelStep):
    """All that a sum of plain columns needs. Unlike `FormulaTerms`, it preps from level counts."""

    formula: str

    in_place = False
    row_wise = True

    def prep_levels(self, columns: Mapping[Name, LevelCounts]) -> FittedLevelTerms:
        contrasts = {
            n: Contrast.of(each.levels, ordered=each.ordered) for n, each in columns.items()
        }
        names = tuple(columns)
        return FittedLevelTerms(columns=names, matrix=ModelMatrix.of_columns(names, contrasts))

    def code(self) -> str:
        return f"{self.name()}({self.formula!r})"


@frozen(kw_only=True, eq=False)
class FittedResponse(FittedStep):
    response: Factor

    @property
    def also_reads(self) -> Names:
        return tuple(name for name in columns_of(self.response.source) if name not in self.columns)

    @property
    def in_place_of(self) -> Mapping[Name, Names]:
        return dict.fromkeys(self.columns[:1], (label_of(self.response.source),))

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self.response.raw(x))


@frozen(kw_only=True)
class FormulaOutcome(Step):
    """Its `terms` are the columns that it uses up, which may be fewer than it reads."""

    call: Call

    in_place = False

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return self.call.row_wise

    def select(self, context: Context) -> Names:
        return self.call.columns

    def prep(self, x: pd.DataFrame, context: Context) -> FittedResponse:
        response = learned_response(self.call, x)
        return FittedResponse(columns=context.select(self.terms), response=response)

    def code(self) -> str:
        return f"{self.name()}({self.call.text!r})"
