"""Linear components that are independent, or non-negative, where PCA's are only uncorrelated."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import Default, flag, number, one_of, text, whole
from recipes_py.columns.frames import Names, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.value_checks import columns_where
from recipes_py.errors import ArgumentError, InputError, counted, listed, relaying_warnings, warn
from recipes_py.numerics.components.factorisations import independent_loadings, nonnegative_loadings
from recipes_py.numerics.components.pca import Components, principal_components
from recipes_py.numerics.statistics.affine import Projection
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.components.linear import component_names, loadings_table, warn_of_rank
from recipes_py.steps.core.affine import FittedProjection
from recipes_py.steps.core.step import Context, Step


@frozen(kw_only=True, eq=False)
class FittedLoadings(FittedProjection):
    projection: Projection

    @property
    def map(self) -> Projection:
        return self.projection

    def _table(self) -> pd.DataFrame:
        """By component, and within each by the columns' names, as in R."""
        order = sorted(range(len(self.columns)), key=lambda at: str(self.columns[at]))
        columns = tuple([self.columns[at] for at in order])
        return loadings_table(columns, self.names, self.projection.matrix[order])


@frozen(kw_only=True, eq=False)
class FittedIca(FittedLoadings):
    def tidy(self) -> pd.DataFrame:
        table = self._table()[["terms", "component", "value"]]
        return table.sort_values(
            "terms", key=lambda terms: terms.astype(str), kind="stable", ignore_index=True
        )


@frozen(kw_only=True, eq=False)
class FittedNnmfSparse(FittedLoadings):
    def tidy(self) -> pd.DataFrame:
        return self._table()


_OFF = Projection(np.empty(0), np.empty((0, 0)))


@frozen(kw_only=True)
class Factorisation(Step):
    tol: float = arg(number(0, exclusive=True), 1e-4)
    seed: int | None = seed_arg()
    keep_original_cols: bool = arg(flag, False)

    accepts = NUMERIC
    in_place = False
    takes_missing = False
    takes_infinite = False


@frozen(kw_only=True)
class StepIca(Factorisation):
    """Replace numeric columns with independent components, `IC1` and so on, by FastICA.

    Centre and scale the columns first. It stops at the numerical rank. The components that hold
    more of the variance come first, and each one's largest loading is positive.

    Args:
        tol: The search ends at a change below this.
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        alg_typ: "parallel" finds the components all at once, and "deflation" one by one.
        fun: The measure of non-normality, "logcosh" or "exp".
        alpha: The constant of "logcosh", from 1 to 2.
        maxit: The most rounds that the search takes.
        prefix: How the names of the new columns start.

    Examples:
        >>> s, t = np.array([-1, -1, 1, 1]), np.array([-1, 1, -1, 1])
        >>> d = pd.DataFrame({"a": 3 * s + t, "b": s + 2 * t})
        >>> rec = recipe("~ .", data=d).step_ica("a", "b", num_comp=2, seed=1)
        >>> rec.prep().bake().round(1).to_dict("list")
        {'IC1': [-1.0, -1.0, 1.0, 1.0], 'IC2': [-1.0, 1.0, -1.0, 1.0]}
    """

    num_comp: int = arg(whole(0), Default(5), tunable=catalog.num_comp())
    alg_typ: Literal["parallel", "deflation"] = arg(one_of("parallel", "deflation"), "parallel")
    fun: Literal["logcosh", "exp"] = arg(one_of("logcosh", "exp"), "logcosh")
    alpha: float = arg(number(1, 2), 1.0)
    maxit: int = arg(whole(1), 200)
    prefix: str = arg(text, "IC")

    tidy_columns = ("component", "value")

    def __attrs_post_init__(self) -> None:
        if self.fun != "logcosh" and self.alpha != 1:
            raise ArgumentError("`alpha` is only for fun='logcosh'.")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedIca:
        if not self.num_comp:
            return FittedIca(columns=(), names=(), projection=_OFF)
        summary = Summary.of_rows(numbers(x))
        start = _principal(summary, self.num_comp)
        with relaying_warnings():
            weights = independent_loadings(
                summary.root("the components"),
                start,
                stream_for(self.seed).new_seed(),
                algorithm=self.alg_typ,
                fun=self.fun,
                fun_args={"alpha": self.alpha},
                max_iter=self.maxit,
                tol=self.tol,
            )
        names = component_names(self.prefix, start.count)
        projection = Projection(summary.mean, weights)
        return FittedIca(columns=names_of(x), names=names, projection=projection)


@frozen(kw_only=True)
class StepNnmfSparse(Factorisation):
    """Replace non-negative columns with a few weighted means of them, `NNMF1` and so on.

    The weights are the loadings of a non-negative matrix factorisation, each set scaled to sum to
    1. Components that the penalty empties are dropped, and the largest come first. It stops at the
    numerical rank.

    The search starts near the principal components, at a point that `seed` picks. It runs without
    the penalty and then with it.

    Args:
        tol: A run ends when a round gains less than this share of the loss.
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        penalty: A lasso on the weights: 0 is none, and 1 leaves nothing. Can be `tune()`.
        maxit: The most rounds in each run.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3], "b": [3, 6, 9]})
        >>> rec = recipe("~ .", data=d).step_nnmf_sparse("a", "b", num_comp=1, penalty=0)
        >>> rec.prep().bake().round(2).to_dict("list")  # a / 4 + 3 * b / 4
        {'NNMF1': [2.5, 5.0, 7.5]}
    """

    num_comp: int = arg(whole(0), Default(2), tunable=catalog.num_comp())
    penalty: float = arg(number(0, 1), 0.001, tunable=catalog.penalty())
    maxit: int = arg(whole(1), 100)
    prefix: str = arg(text, "NNMF")

    tidy_columns = ("value", "component")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedNnmfSparse:
        if not self.num_comp:
            return FittedNnmfSparse(columns=(), names=(), projection=_OFF)
        columns: Names = names_of(x)
        rows = numbers(x)
        if (negative := rows < 0).any():
            raise InputError(
                f"cannot take negative values, and found {int(negative.sum()):,} in "
                f"{listed(columns_where(negative, columns))}. Scale the columns with step_range() "
                "or step_scale(), and do not centre them."
            )
        start = _principal(Summary.of_rows(rows).about_origin(), self.num_comp)
        seed = stream_for(self.seed).new_seed()
        weights = nonnegative_loadings(rows, start, self.penalty, seed, self.maxit, self.tol)
        if emptied := start.count - weights.shape[1]:
            warn(
                f"dropped {counted(emptied, 'empty component')} of {start.count:,}; a lower "
                "penalty= may keep more.",
                kind="empty components",
            )
        names = component_names(self.prefix, weights.shape[1])
        projection = Projection(np.zeros(len(columns)), weights)
        return FittedNnmfSparse(columns=columns, names=names, projection=projection)


def _principal(summary: Summary, count: int) -> Components:
    components = principal_components(summary, count)
    if components.count < count:
        warn_of_rank(count, components.count)
    return components
