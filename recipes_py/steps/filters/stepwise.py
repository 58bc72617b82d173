"""Steps that choose columns by how well they predict an outcome."""

from __future__ import annotations

from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import must_be, optional, whole
from recipes_py.columns.frames import Names, names_of
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.columns.selectors import Terms, as_terms
from recipes_py.columns.value_checks import refuse_types
from recipes_py.errors import InputError, counted, listed, warn
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.regression.stepwise import backward_selection
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.affine import AffineStep, FittedRemoval
from recipes_py.steps.core.step import Context, FittedStep


def _column_choice(name: str, value: Any) -> Terms:
    terms = as_terms(value)
    if terms.needs_data:
        raise must_be(name, "a name, or a selector that does not look at values", value)
    return terms


@frozen(kw_only=True)
class StepSelectBackward(AffineStep):
    """Keep some of the selected columns, chosen by backward stepwise least squares.

    It regresses the outcome on all the selected columns and an intercept. Then it removes, one at a
    time, the column whose loss adds least to the residual sum of squares, as R's
    `leaps::regsubsets(method = "backward")` does. `tidy` lists what went.

    It needs more rows than columns. Columns that are constant, or aliased with earlier ones, are
    always removed. Rows without an outcome take no part in the choice.

    Args:
        outcome: The numeric column to predict; by default, the recipe's one outcome.
        num_terms: How many columns to keep. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3, 4], "noise": [1, 0, 0, 1], "y": [2, 4, 6, 9]})
        >>> rec = recipe("y ~ .", data=d).step_select_backward(all_predictors(), num_terms=1)
        >>> list(rec.prep().bake())
        ['a', 'y']
    """

    outcome: Terms | None = arg(optional(_column_choice), None, hint="Term | None")
    num_terms: int = arg(whole(1), tunable=catalog.num_terms())

    takes_missing = False

    def learns_from(self, schema: Schema) -> Names:
        names = schema.outcomes if self.outcome is None else self.outcome.resolve(schema)
        if len(names) != 1:
            raise InputError(
                f"needs one outcome, and found {listed(names) or 'none'}. Name it with outcome=."
            )
        if not self.terms.needs_data:
            _require_apart(self.terms.resolve(schema), names)
        return names

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        columns, outcome = names_of(x), self.learns_from(context.schema)
        _require_apart(columns, outcome)
        if context.schema.not_of_type(outcome, NUMERIC):
            hint = "Least squares needs a numeric outcome; for classes, try a lasso penalty."
            refuse_types([context.batch.column(outcome[0])], NUMERIC, hint)
        if context.batch.column(outcome[0]).isna().all():
            raise InputError(f"the outcome {listed(outcome)} is missing in every row.")
        return super().prep(x, context)

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        if len(columns) >= summary.rows:
            raise InputError(
                "starts from a fit on all the selected columns, so it needs more rows than "
                f"columns, and has {counted(summary.rows, 'row')} for "
                f"{counted(len(columns), 'column')}. Select fewer, reduce them with step_pca(), "
                "or use a lasso penalty instead."
            )
        if summary.constant[-1]:
            raise InputError(
                "the outcome is constant, so no column predicts it better than another."
            )
        solution = least_squares(summary)
        if aliased := _without(columns, solution.kept.tolist()):
            warn(
                f"removed {listed(aliased)} first, as constant or aliased with earlier columns.",
                kind="aliased columns",
            )
        if len(solution.kept) < self.num_terms:
            warn(
                f"{counted(self.num_terms, 'term')} asked for, but there are only "
                f"{len(solution.kept):,} to choose from, so it keeps those.",
                kind="more terms than columns",
            )
        kept = backward_selection(solution, self.num_terms)
        return FittedRemoval(columns=_without(columns, kept.tolist()))


def _without(columns: Names, positions: list[int]) -> Names:
    unwanted = set(positions)
    return tuple(name for at, name in enumerate(columns) if at not in unwanted)


def _require_apart(columns: Names, outcome: Names) -> None:
    if outcome[0] in columns:
        raise InputError(
            f"the outcome {listed(outcome)} is among the selected columns. Select "
            "all_numeric_predictors() or its like."
        )
