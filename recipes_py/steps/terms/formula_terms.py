"""The two steps that stand for a formula in a workflow. They are not methods of `Recipe`."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd
from attrs import evolve, frozen

from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, frame_of, names_of
from recipes_py.formula.calls import Call
from recipes_py.formula.model_formula import ModelFormula, columns_of
from recipes_py.formula.model_matrix import Factor, ModelMatrix, learned_response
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


@frozen(kw_only=True, eq=False)
class FittedResponse(FittedStep):
    response: Factor

    @property
    def also_reads(self) -> Names:
        return tuple(name for name in columns_of(self.response.source) if name not in self.columns)

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self.response.raw(x))


@frozen(kw_only=True)
class FormulaOutcome(Step):
    call: Call

    in_place = False

    @property
    def row_wise(self) -> bool:  # type: ignore[override]
        return self.call.row_wise

    def prep(self, x: pd.DataFrame, context: Context) -> FittedResponse:
        response = learned_response(self.call, context.frame)
        return FittedResponse(columns=names_of(x), response=response)

    def code(self) -> str:
        return f"{self.name()}({self.call.text!r})"
