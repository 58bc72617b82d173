"""A workflow's formula as a recipe, so that fitting and tuning need know only recipes."""

from __future__ import annotations

import pandas as pd

from recipes_py.columns.calls import Call
from recipes_py.columns.frames import Name, names_of, pick
from recipes_py.columns.model_formula import columns_of, parse_model_formula
from recipes_py.columns.schema import Schema
from recipes_py.columns.selectors import as_terms
from recipes_py.errors import ArgumentError, InputError, listed
from recipes_py.recipes.recipe import Recipe
from recipes_py.steps.formula_terms import FormulaOutcome, FormulaTerms


def formula_recipe(formula: str, frame: pd.DataFrame) -> Recipe:
    parsed = parse_model_formula(formula, names_of(frame))
    if not parsed.intercept:
        raise ArgumentError(
            "A workflow's formula cannot remove the intercept. Use lm() or spec.fit() for that."
        )
    predictors = columns_of(*parsed.variables)
    roles: dict[Name, tuple[str, ...]] = dict.fromkeys(predictors, ("predictor",))
    outcomes = [name for name in columns_of(parsed.outcome) if name not in roles]
    if parsed.outcome is not None and not outcomes:
        raise InputError(
            f"The predictors are made from the outcome, {listed(columns_of(parsed.outcome))}."
        )
    roles.update(dict.fromkeys(outcomes, ("outcome",)))
    used = pick(frame, tuple(roles))
    steps = Recipe(used, Schema.of(used, roles), ())
    if isinstance(parsed.outcome, Call):
        outcome = FormulaOutcome(terms=as_terms(outcomes), call=parsed.outcome, role="outcome")
        steps = steps.add_step(outcome)
    return steps.add_step(FormulaTerms(terms=as_terms(predictors), formula=parsed))
