"""Linear, logistic, multinomial and Poisson models, and the null model."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

import numpy as np

from recipes_py.fitting.sql.columns import Row
from recipes_py.models.core.engine import LinearFits
from recipes_py.models.counts.glm import PoissonFit
from recipes_py.models.counts.glmnet import PoissonGlmnetFit
from recipes_py.models.linear.glmnet import GlmnetFit
from recipes_py.models.linear.lm import LmFit, SeveralLmFit
from recipes_py.models.logistic.glm import LinkedGlmFit
from recipes_py.models.logistic.log_odds import LogOddsFit
from recipes_py.models.null import ConstantFit
from recipes_py.numerics.regression.aliasing import Aliasing
from recipes_py.sql import functions as f
from recipes_py.sql.folding import folded
from recipes_py.sql.lookups import Lookup
from recipes_py.sql.terms import NoSqlError, Term, total


@singledispatch
def predicted(fit: Any, x: list[Term], row: Row) -> list[Term]:
    """Return the SQL form of an engine's `predict`: a term for each outcome or each class.

    Where the engine could not use a row, the terms are NULL or one of the row's guards fails.
    """
    raise NoSqlError


@predicted.register
def _lm(fit: LmFit, x: list[Term], row: Row) -> list[Term]:
    _require_estimable(fit.aliasing, x, row)
    return [_line(fit.line, x, row)]


@predicted.register
def _several_lm(fit: SeveralLmFit, x: list[Term], row: Row) -> list[Term]:
    _require_estimable(fit.fits[0].aliasing, x, row)
    return [_line(each.line, x, row) for each in fit.fits]


@predicted.register
def _glmnet(fit: GlmnetFit, x: list[Term], row: Row) -> list[Term]:
    return [_line(LinearFits(fit.means[:-1], fit.means[-1:], fit.slopes), x, row)]


@predicted.register
def _log_odds(fit: LogOddsFit, x: list[Term], row: Row) -> list[Term]:
    _require_estimable(fit.aliasing, x, row)
    coefficients = fit.log_odds.coefficients
    scores = [
        folded(row.graph, x, each[1:], each[0]).finite
        if at or each.any()
        else row.graph.constant(0)
        for at, each in enumerate(coefficients)
    ]
    return among_classes(f.softmax(scores), np.flatnonzero(fit.log_odds.present), len(fit.classes))


@predicted.register
def _other_link(fit: LinkedGlmFit, x: list[Term], row: Row) -> list[Term]:
    raise NoSqlError(f"the {fit.link} link is not translated")


@predicted.register
def _poisson(fit: PoissonFit | PoissonGlmnetFit, x: list[Term], row: Row) -> list[Term]:
    _require_estimable(getattr(fit, "aliasing", None), x, row)
    return [f.exp(folded(row.graph, x, fit.coefficients[1:], fit.coefficients[0]).finite)]


@predicted.register
def _constant(fit: ConstantFit, x: list[Term], row: Row) -> list[Term]:
    require_no_infinity(x, row)
    return [row.graph.constant(value) for value in fit.values]


def among_classes(chances: list[Term], present: Any, count: int) -> list[Term]:
    """Add a probability of 0 for each class that had no rows."""
    known = dict(zip(present.tolist(), chances, strict=True))
    return [known[at] if at in known else chances[0] * 0 for at in range(count)]


def require_no_infinity(x: list[Term], row: Row) -> None:
    """Give no prediction for infinite values, even from a model that takes missing ones."""
    for each in x:
        if each.member is None or not isinstance(each.member[0], Lookup):
            row.guards.append(f.filled(abs(each.clean), 0) < np.inf)


def _line(line: LinearFits, x: list[Term], row: Row) -> Term:
    centred = [each - anchor for each, anchor in zip(x, line.anchor, strict=True)]
    return folded(row.graph, centred, line.slopes[:, 0], line.levels[0]).finite


def _require_estimable(aliasing: Aliasing | None, x: list[Term], row: Row) -> None:
    if aliasing is None:
        return
    centred = [each - centre for each, centre in zip(x, aliasing.centre, strict=True)]
    for relation, limit in zip(aliasing.relations.T, aliasing.limits, strict=True):
        used = np.flatnonzero(relation).tolist()
        gap = folded(row.graph, [centred[at] for at in used], relation[used])
        rounding = total([abs(centred[at]) * (1e-6 * abs(relation[at])) for at in used])
        row.guards.append(abs(gap) <= rounding + limit)
