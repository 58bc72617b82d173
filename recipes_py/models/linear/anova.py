"""The analysis of variance of least-squares fits, with broom's columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from recipes_py.errors import ArgumentError
from recipes_py.formula.model_formula import label_of
from recipes_py.formula.model_matrix import ModelMatrix
from recipes_py.models.linear.lm import LmFit
from recipes_py.models.linear.residuals import Residuals
from recipes_py.numerics.arrays import Floats, squared_lengths
from recipes_py.numerics.regression.basis import Basis


def sequential_table(fit: LmFit, matrix: ModelMatrix) -> pd.DataFrame:
    """What each term adds to those before it. A wholly aliased term has no row."""
    widths = [math.prod(len(factor.names) for factor in term) for term in matrix.terms]
    owners = np.repeat(np.arange(len(widths)), widths)[fit.solution.kept]
    terms, places, df = np.unique(owners, return_inverse=True, return_counts=True)
    names = [":".join(str(label_of(f.source)) for f in matrix.terms[at]) for at in terms.tolist()]
    squares = np.bincount(places, fit.explained).astype(np.float64)
    statistic, p_value = _f_tests(squares, df.astype(np.float64), fit)
    return pd.DataFrame(
        {
            "term": [*names, "Residuals"],
            "df": np.append(df, fit.df_residual),
            "sumsq": np.append(squares, fit.rss),
            "meansq": np.append(squares / df, fit.sigma**2),
            "statistic": np.append(statistic, np.nan),
            "p.value": np.append(p_value, np.nan),
        }
    )


def comparison_table(formulas: list[str], models: Sequence[Residuals]) -> pd.DataFrame:
    """Each model against the one before it, on the residual variance of the largest."""
    for names, pair in zip(pairwise(formulas), pairwise(models), strict=True):
        if not _nested(*sorted(pair, key=lambda each: each.fit.rank)):
            raise ArgumentError(
                f"neither of {names[0]!r} and {names[1]!r} contains the other, so an F test does "
                "not compare them. Compare the AIC in their glance()."
            )
    fits = [each.fit for each in models]
    left, rss = np.array([fit.df_residual for fit in fits]), np.array([fit.rss for fit in fits])
    df, squares = np.append(np.nan, -np.diff(left)), np.append(np.nan, -np.diff(rss))
    statistic, p_value = _f_tests(squares, df, fits[left.argmin()])
    return pd.DataFrame(
        {
            "term": formulas,
            "df.residual": left,
            "rss": rss,
            "df": df,
            "sumsq": squares,
            "statistic": statistic,
            "p.value": p_value,
        }
    )


def _f_tests(squares: Floats, df: Floats, largest: LmFit) -> tuple[Floats, Floats]:
    from scipy.special import fdtrc

    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(df == 0, np.nan, np.abs(squares / df) / largest.sigma**2)
    return statistic, fdtrc(np.abs(df), largest.df_residual, statistic)


def _nested(smaller: Residuals, larger: Residuals) -> bool:
    inner, outer = (Basis.of(each.x, each.fit.intercept).columns for each in (smaller, larger))
    outside = inner - outer @ (outer.T @ inner)
    return bool((squared_lengths(outside.T) < 1e-8).all())
