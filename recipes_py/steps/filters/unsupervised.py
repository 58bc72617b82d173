"""Steps that remove columns."""

from __future__ import annotations

from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd
from attrs import converters, field, frozen

from recipes_py.arguments import number, one_of, require_room, whole
from recipes_py.columns.frames import Names, names_of, numbers, pick
from recipes_py.columns.selectors import Terms, as_terms
from recipes_py.columns.value_checks import require_values
from recipes_py.errors import InputError, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.numerics.regression.least_squares import least_squares
from recipes_py.numerics.statistics.correlation import Correlate, correlator, redundant_columns
from recipes_py.numerics.statistics.distributions import Distributions
from recipes_py.numerics.statistics.summary import Summary, constant_columns, is_constant
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.core.affine import AffineStep, FittedRemoval
from recipes_py.steps.core.distributions import DistributionStep, comparable
from recipes_py.steps.core.step import Context, FittedStep


@frozen(kw_only=True)
class StepRm(DistributionStep):
    """Remove columns. New data need not have them.

    Examples:
        >>> d = pd.DataFrame({"note_1": ["a", "b"], "note_2": ["c", "d"], "x": [1, 2]})
        >>> rec = recipe("~ .", data=d).step_rm(starts_with("note"))
        >>> list(rec.prep().bake())
        ['x']
    """

    row_wise = takes_sparse = True
    needs = None

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedRemoval:
        return FittedRemoval(columns=columns)


@frozen(kw_only=True)
class StepZv(DistributionStep):
    """Remove the columns that hold a single value in the training rows, missing values aside.

    Numbers that differ only by rounding count as one value. Grouping columns themselves stay, and
    rows that lack one of them belong to no group.

    Args:
        group: Columns that group the rows. A column goes if it has a single value in any group.

    Examples:
        >>> d = pd.DataFrame({"flat": [7, 7, None], "x": [1, 2, 3]})
        >>> rec = recipe("~ .", data=d).step_zv(all_predictors())
        >>> list(rec.prep().bake())
        ['x']
    """

    group: Terms | None = field(default=None, converter=converters.optional(as_terms))

    needs = "constant"

    @property
    def needs_rows(self) -> bool:
        return self.group is not None or self.terms.needs_data

    @property
    def columnwise(self) -> bool:  # type: ignore[override]
        return self.group is None

    @property
    def takes_sparse(self) -> bool:  # type: ignore[override]
        return self.group is None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        if keys := () if self.group is None else context.select(self.group):
            x = pick(x, [name for name in names_of(x) if name not in keys])
            return _removal(
                names_of(x), _single_in_a_group(comparable(x, context.schema), keys, context)
            )
        return super().prep(x, context)

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedRemoval:
        return _removal(columns, distributions.constant())


def _single_in_a_group(values: Floats, keys: Names, context: Context) -> Mask:
    codes = comparable(context.batch.columns(keys), context.schema)
    grouped = pd.DataFrame(values, copy=False).groupby(list(codes.T))
    low, high = grouped.min().to_numpy(np.float64), grouped.max().to_numpy(np.float64)
    if not len(low):
        raise InputError(f"no training row has values in group={listed(keys)}. Impute them first.")
    if (sizes := _group_sizes(codes, context.weights)).min() == 1:
        warn(
            f"{counted(int((sizes == 1).sum()), 'group')} of {listed(keys)} with a single row made "
            "every selected column go. Pool rare levels with step_other() first.",
            kind="groups of one row",
        )
    return np.asarray(is_constant(low, high).any(axis=0))


@frozen(kw_only=True)
class StepNzv(DistributionStep):
    """Remove the columns that hold a single value, or nearly so, in the training rows.

    Nearly so means that a column is both lopsided and of few values. A missing value is not counted
    as a value.

    Args:
        freq_cut: Lopsided is a ratio of the two highest counts above this. Can be `tune()`.
        unique_cut: Few is a number of values up to this percentage of the rows. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"rare": [0] * 29 + [1], "even": [0, 1] * 15})
        >>> rec = recipe("~ .", data=d).step_nzv(all_predictors())
        >>> list(rec.prep().bake())
        ['even']
    """

    freq_cut: float = arg(number(0), 95 / 5, tunable=catalog.freq_cut())
    unique_cut: float = arg(number(0, 100), 10.0, tunable=catalog.unique_cut())

    needs = "frequencies"
    takes_sparse = True

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedRemoval:
        rows = distributions.observations
        distinct, first, second = distributions.frequencies(self.unique_cut * rows / 100)
        lopsided = first / np.maximum(second, 1) > self.freq_cut
        few = 100 * distinct / rows <= self.unique_cut
        return _removal(columns, distributions.constant() | (lopsided & few))


@frozen(kw_only=True)
class StepFilterMissing(DistributionStep):
    """Remove the columns that have too many missing values in the training rows.

    Args:
        threshold: The largest share of missing values that a column may have. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"a": [1, None, None, None], "b": [1, 2, 3, None]})
        >>> rec = recipe("~ .", data=d).step_filter_missing(all_predictors(), threshold=0.5)
        >>> list(rec.prep().bake())
        ['b']
    """

    threshold: float = arg(number(0, 1), 0.1, tunable=catalog.threshold((0.05, 1)))

    needs = "missing"
    takes_sparse = True

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedRemoval:
        shares = distributions.missing() / distributions.observations
        return _removal(columns, shares > self.threshold)


_USES = ("pairwise.complete.obs", "complete.obs", "na.or.complete", "everything", "all.obs")


@frozen(kw_only=True)
class StepCorr(AffineStep):
    """Remove columns so that no two are highly correlated.

    Of each such pair, the one that is more correlated with all the selected columns goes; of two
    alike, the first. A pair without a correlation, as when a column is constant, counts as
    uncorrelated, with a warning.

    Where values are missing, "pairwise.complete.obs" takes the rows that each pair has,
    "complete.obs" and "na.or.complete" the rows that have every column, "everything" leaves out the
    columns that have any, and "all.obs" refuses them.

    Args:
        threshold: The largest absolute correlation that may stay. Can be `tune()`.
        use: Which of those ways to deal with missing values.
        method: "pearson", "spearman" or "kendall".

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3, 4], "b": [2, 4, 6, 9], "c": [1, 0, 0, 1]})
        >>> rec = recipe("~ .", data=d).step_corr(all_predictors(), threshold=0.9)
        >>> list(rec.prep().bake())
        ['a', 'c']
    """

    threshold: float = arg(number(0, 1), 0.9, tunable=catalog.threshold())
    use: str = arg(one_of(*_USES), _USES[0])
    method: Literal["pearson", "spearman", "kendall"] = arg(
        one_of("pearson", "spearman", "kendall"), "pearson"
    )

    @property
    def needs_rows(self) -> bool:
        return self.method != "pearson" or self.terms.needs_data

    @property
    def pairwise(self) -> bool:
        return self.use == "pairwise.complete.obs"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        if not self.needs_rows and not x.isna().to_numpy().any():
            return super().prep(x, context)
        values = self._usable(pick(context.batch.repeated().frame, names_of(x)))
        flat = constant_columns(values)
        return self._without_redundant(names_of(x), flat, correlator(values[:, ~flat], self.method))

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        varying = summary.take(np.flatnonzero(~summary.constant))
        unit = varying.rescaled(varying.mean, np.sqrt(varying.squares))
        if (cross := unit.cross) is not None:
            return self._without_redundant(columns, summary.constant, lambda a, b: cross[a, b])
        root = unit.root("the correlations")
        return self._without_redundant(
            columns, summary.constant, lambda a, b: root[:, a].T @ root[:, b]
        )

    def _without_redundant(self, names: Names, flat: Mask, correlate: Correlate) -> FittedRemoval:
        if len(names) < 2:
            return FittedRemoval(columns=())
        # A bit is kept for each pair, 64 to a number.
        require_room(len(names), len(names) // 128, "the table of pairs", "Select fewer columns.")
        if flat.any():
            warn(
                "columns that are constant or missing have no correlations, and are kept: "
                f"{listed(compress(names, flat))}. Put step_zv() or a step_impute_*() step first.",
                kind="columns without correlations",
            )
        names = tuple(compress(names, ~flat))
        gone, undefined = redundant_columns(correlate, len(names), self.threshold)
        if undefined:
            warn(
                f"missing values leave {counted(undefined, 'pair')} of columns without a "
                "correlation; they count as uncorrelated. Put a step_impute_*() step first.",
                kind="pairs without correlations",
            )
        return FittedRemoval(columns=tuple(names[at] for at in gone))

    def _usable(self, x: pd.DataFrame) -> Floats:
        """The values from which `use` has correlations worked out."""
        require_values(x, missing=self.use != "all.obs", infinite=True)
        values = numbers(x)
        missing = np.isnan(values)
        if self.use == "everything":
            return np.where(missing.any(axis=0), np.nan, values)
        if self.use not in ("complete.obs", "na.or.complete"):
            return values
        if (complete := ~missing.any(axis=1)).any():
            return values[complete]
        if self.use == "complete.obs":
            raise InputError(
                "no training row has all of the columns. Impute them first, or set "
                "use='pairwise.complete.obs'."
            )
        return np.full_like(values[:1], np.nan)


@frozen(kw_only=True)
class StepLincomb(AffineStep):
    """Remove each column that is a linear combination of earlier ones in the training rows.

    A column goes when those before it account for all but 1e-7 of its length. As in R, there is no
    intercept, so a full set of one-hot columns stays.

    Args:
        max_steps: R's limit on the passes. It is never reached, as one pass finds them all.

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3], "b": [5, 0, 1], "total": [6, 2, 4]})
        >>> rec = recipe("~ .", data=d).step_lincomb(all_predictors())
        >>> list(rec.prep().bake())
        ['a', 'b']
    """

    max_steps: int = arg(whole(1), 5)

    takes_missing = False

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        # A regression on the columns, here of the first of them, keeps those that are independent.
        every = np.arange(len(columns))
        kept = least_squares(summary.about_origin().take(np.append(every, 0))).kept
        return _removal(columns, ~np.isin(every, kept))


def _removal(names: Names, gone: Mask) -> FittedRemoval:
    return FittedRemoval(columns=tuple(compress(names, gone.tolist())))


def _group_sizes(codes: Floats, weights: Floats | None) -> Floats:
    counts = pd.Series(np.ones(len(codes)) if weights is None else weights)
    return numbers(counts.groupby(list(codes.T)).sum())
