"""A workflow's formula as a `RecipeSpec`, so that fitting and tuning need know only recipes."""

from __future__ import annotations

import pandas as pd

from recipes_py.columns.frames import Name, names_of, pick
from recipes_py.columns.schema import ANY_TYPE, NOMINAL, NUMERIC, Schema
from recipes_py.columns.selectors import Term, Terms, as_terms
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import ArgumentError, InputError, listed, located
from recipes_py.formula.calls import Call
from recipes_py.formula.model_formula import columns_of, parse_model_formula
from recipes_py.formula.model_matrix import formula_columns
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.memory import MemorySource
from recipes_py.steps.terms.formula_terms import (
    FormulaLevels,
    FormulaOutcome,
    FormulaTerms,
    without_lone_levels,
)


class Variables(str):
    """What `add_variables()` puts in a formula's place. Its text is what is printed."""

    outcomes: Terms
    predictors: Terms

    @classmethod
    def of(cls, outcomes: Term, predictors: Term) -> Variables:
        left, right = as_terms(outcomes), as_terms(predictors)
        made = cls(f"Outcomes: {left!r}; predictors: {right!r}")
        made.outcomes, made.predictors = left, right
        return made

    def spec(self, frame: pd.DataFrame, case_weights: CaseWeights | None) -> RecipeSpec:
        """Return a recipe without steps, of the columns that are chosen from a frame."""
        offered = pick(frame, formula_columns(frame, case_weights))
        with located("add_variables"):
            schema = Schema.of(offered, dict.fromkeys(names_of(offered), ()))
            outcomes = self.outcomes.resolve(schema, offered)
            chosen = self.predictors.resolve(schema, offered)
        roles: dict[Name, tuple[str, ...]] = dict.fromkeys(chosen, ("predictor",))
        roles |= dict.fromkeys(outcomes, ("outcome",))
        used = pick(frame, tuple(roles))
        made = RecipeSpec(MemorySource(used), Schema.of(used, roles), formula=self)
        return made.with_weights(case_weights)


def formula_spec(
    formula: str, frame: pd.DataFrame, case_weights: CaseWeights | None, *, keep_levels: bool
) -> RecipeSpec:
    """Make a recipe from a formula.

    With `keep_levels`, a nominal column that is a term by itself reaches the model as it is.
    """
    if isinstance(formula, Variables):
        return formula.spec(frame, case_weights)
    parsed = parse_model_formula(formula, formula_columns(frame, case_weights))
    if not parsed.intercept:
        raise ArgumentError(
            "A workflow's formula cannot remove the intercept. Use lm() or spec.fit() for that."
        )
    predictors = columns_of(*parsed.variables)
    roles: dict[Name, tuple[str, ...]] = dict.fromkeys(predictors, ("predictor",))
    for outcome in parsed.outcomes:
        if all(name in roles for name in columns_of(outcome)):
            raise InputError(
                f"The predictors are made from the outcome, {listed(columns_of(outcome))}."
            )
    outcomes = [name for name in columns_of(*parsed.outcomes) if name not in roles]
    roles.update(dict.fromkeys(outcomes, ("outcome",)))
    used = pick(frame, tuple(roles))
    steps = RecipeSpec(MemorySource(used), Schema.of(used, roles), formula=formula).with_weights(
        case_weights
    )
    calls = [each for each in parsed.outcomes if isinstance(each, Call)]
    for position, call in enumerate(calls, start=1):
        needed = {*predictors, *parsed.outcomes, *columns_of(*calls[position:])}
        spent = as_terms([name for name in call.columns if name not in needed])
        steps = steps.with_step(FormulaOutcome(terms=spent, call=call, role="outcome"))
    coded = steps.schema.not_of_type(predictors, ANY_TYPE - NOMINAL)
    plain = parsed.terms == tuple([(name,) for name in predictors])
    plain = plain and not steps.schema.not_of_type(predictors, NUMERIC | NOMINAL)
    if coded and plain and not keep_levels:
        return steps.with_step(FormulaLevels(terms=as_terms(coded), formula=formula))
    parsed = without_lone_levels(parsed, steps.schema) if keep_levels else parsed
    return steps.with_step(
        FormulaTerms(terms=as_terms(columns_of(*parsed.variables)), formula=parsed)
    )
