"""Keeping the predictors that, each by itself, say most about the outcome."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, one_of
from recipes_py.columns.frames import Name, Names, names_of, numbers, positions_of
from recipes_py.columns.levels import event_of, level_codes, levels_of
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.columns.value_checks import refuse_types, require_no_infinity
from recipes_py.errors import InputError, listed
from recipes_py.numerics.arrays import Floats, other_than
from recipes_py.numerics.statistics import association
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.affine import FittedRemoval
from recipes_py.steps.core.named_columns import one_outcome, warn_of_missing_outcome
from recipes_py.steps.core.step import Context, Step

_SCORES = ("cor_pearson", "cor_spearman", "aov_fstat", "aov_pval", "roc_auc")


@frozen(kw_only=True, eq=False)
class FittedPredictorBest(FittedRemoval):
    scored: Names
    scores: Floats

    def tidy(self) -> pd.DataFrame:
        terms = pd.Series(self.scored, dtype=object)
        table = {"terms": list(terms), "removed": terms.isin(self.columns), "score": self.scores}
        return pd.DataFrame(table)


@frozen(kw_only=True)
class StepPredictorBest(Step):
    """Keep the columns with the best scores against the outcome, and remove the others.

    In resampling the scores come from each fold's analysis rows. Followed by `step_pca()`, this is
    supervised principal component regression. A column is scored on the rows where it and the
    outcome are known. Of columns that score alike the earlier is kept, and a constant one goes
    first. `tidy()` gives each column's score, and whether it was removed.

    Args:
        score: "cor_pearson" or "cor_spearman", the size of a correlation with a number or with two
            classes; "aov_fstat" or "aov_pval", the F statistic or minus the log10 of its p-value;
            or "roc_auc", the area under the curve for classes, read in the better direction. The
            last three also take a nominal column, if the outcome is a number.
        prop_terms: The share of the columns to keep, rounded down. Can be `tune()`, and one ranking
            then serves every value.
        update_prop: Keep at least one column.

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3, 5], "noise": [9, -9, -9, 9], "y": [2, 4, 6, 8]})
        >>> rec = recipe("y ~ .", data=d).step_predictor_best(all_predictors(), score="cor_pearson")
        >>> list(rec.prep().bake())
        ['a', 'y']
    """

    score: str = arg(one_of(*_SCORES))
    prop_terms: float = arg(number(0, 1), 0.5, tunable=catalog.prop_terms())
    update_prop: bool = arg(flag, True)

    accepts = NUMERIC | NOMINAL
    takes_infinite = False
    takes_sparse = True
    tidy_columns = ("removed", "score")

    def sees_outcome(self, context: Context) -> bool:
        return True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedPredictorBest:
        return self.prep_sparse(names_of(x), context)

    def prep_sparse(self, columns: Names, context: Context) -> FittedPredictorBest:
        outcome = one_outcome(None, columns, context, "Make a recipe for each outcome.")
        warn_of_missing_outcome(int(context.batch.column(outcome).isna().sum()), (outcome,))
        if (key := (self.score, columns)) not in context.shared:
            context.shared[key] = self._scores(columns, outcome, context)
        scores = context.shared[key]
        count = max(math.floor(self.prop_terms * len(columns) + 1e-9), int(self.update_prop))
        # Rounding must not choose between columns that score alike.
        fractions, powers = np.frexp(np.nan_to_num(np.abs(scores), nan=-1, posinf=1e300))
        order = np.argsort(-np.ldexp(fractions.round(10), powers), kind="stable")
        gone = other_than(order[:count], len(columns)).tolist()
        removed = tuple(map(columns.__getitem__, gone))
        return FittedPredictorBest(columns=removed, scored=columns, scores=scores)

    def _scores(self, columns: Names, outcome: Name, context: Context) -> Floats:
        rows, schema = context.batch, context.schema
        rows = rows.take(np.flatnonzero(rows.column(outcome).notna()))
        if not len(rows):
            raise InputError(f"no row has a value of {outcome!r} to learn from.")
        y, has_classes = self._outcome(rows.column(outcome), context)
        scores = np.empty(len(columns))
        nominal = tuple(schema.not_of_type(columns, NUMERIC))
        if nominal and (has_classes or self.score.startswith("cor")):
            refuse_types([rows.column(name) for name in nominal], NUMERIC)
        for name in nominal:
            codes = level_codes(rows.column(name), context.levels(name))
            own = y[codes >= 0, None], codes[codes >= 0]
            scores[columns.index(name)] = association.scores(self.score, *own, classes=True)[0]
        at = other_than(positions_of(nominal, columns), len(columns))
        if self.score == "roc_auc" and len(at) and not has_classes:
            raise InputError(
                f'"roc_auc" needs classes, and {outcome!r} is a number. Use a correlation.'
            )
        x = rows.numbers(tuple(map(columns.__getitem__, at.tolist())))
        scores[at] = association.scores(self.score, x, y, classes=has_classes) if len(at) else []
        return scores

    def _outcome(self, truth: pd.Series[Any], context: Context) -> tuple[Any, bool]:
        """Return the outcome as numbers, and whether those are the positions of classes."""
        name: Any = truth.name
        if (type := context.schema.columns[name].type) not in NUMERIC | NOMINAL:
            refuse_types([truth], NUMERIC | NOMINAL, "")
        if type not in NOMINAL:
            require_no_infinity(np.isinf(y := numbers(truth))[:, None], (name,))
            is_coded = self.score == "roc_auc" and len(np.unique(y)) == 2
            return (y == y.max()).astype(np.intp) if is_coded else y, is_coded
        classes = levels_of(truth)
        codes = level_codes(truth, classes)
        if not self.score.startswith("cor"):
            return codes, True
        if len(np.unique(codes)) > 2:
            raise InputError(
                f"a correlation needs a number or two classes, and {name!r} has {listed(classes)}. "
                'Use score="aov_fstat" or "roc_auc".'
            )
        event = event_of(classes) if len(classes) == 2 else codes.min()
        return (codes == event).astype(float), False
