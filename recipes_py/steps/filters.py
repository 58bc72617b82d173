"""Steps that remove columns."""

from __future__ import annotations

from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd
from attrs import converters, field, frozen

from recipes_py.arguments import number, one_of, require_room, whole
from recipes_py.columns.frames import Names, names_of, numbers, pick
from recipes_py.columns.schema import ANY_TYPE, NUMERIC
from recipes_py.columns.selectors import Terms, as_terms
from recipes_py.columns.value_checks import require_values
from recipes_py.errors import InputError, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask, Positions, row_chunks
from recipes_py.numerics.correlation import correlator, redundant_columns
from recipes_py.numerics.least_squares import least_squares
from recipes_py.numerics.summary import Summary, constant_columns, is_constant
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.affine import AffineStep, FittedRemoval
from recipes_py.steps.base import Context, Step


@frozen(kw_only=True)
class StepRm(AffineStep):
    """Remove columns. New data need not have them."""

    accepts = ANY_TYPE
    takes_infinite = True
    columnwise = True
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        return FittedRemoval(columns=names_of(x))

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        return FittedRemoval(columns=columns)


@frozen(kw_only=True)
class StepZv(AffineStep):
    """Remove the columns that hold a single value in the training rows, missing values aside.

    Numbers that differ only by rounding count as one value. With `group`, a column goes if it
    holds a single value within any group of rows; the grouping columns themselves stay, and rows
    that lack one of them belong to no group.
    """

    group: Terms | None = field(default=None, converter=converters.optional(as_terms))

    accepts = ANY_TYPE
    takes_infinite = True

    @property
    def needs_rows(self) -> bool:
        return self.group is not None or self.terms.needs_data

    @property
    def columnwise(self) -> bool:  # type: ignore[override]
        return self.group is None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        if keys := () if self.group is None else context.select(self.group):
            x = pick(x, [name for name in names_of(x) if name not in keys])
            return _removal(x, _single_in_a_group(_comparable(x, context), keys, context))
        return _removal(x, constant_columns(_comparable(x, context)))

    def prep_summary(self, summary: Summary, columns: Names) -> FittedRemoval:
        return FittedRemoval(columns=tuple(compress(columns, summary.constant.tolist())))


def _single_in_a_group(values: Floats, keys: Names, context: Context) -> Mask:
    codes = _comparable(pick(context.frame, keys), context)
    grouped = pd.DataFrame(values, copy=False).groupby(list(codes.T))
    low, high = grouped.min().to_numpy(np.float64), grouped.max().to_numpy(np.float64)
    if not len(low):
        raise InputError(f"no training row has values in group={listed(keys)}. Impute them first.")
    if (sizes := grouped.size().to_numpy()).min() == 1:
        warn(
            f"{counted(int((sizes == 1).sum()), 'group')} of {listed(keys)} with a single row made "
            "every selected column go. Pool rare levels with step_other() first.",
            topic="groups of one row",
        )
    return np.asarray(is_constant(low, high).any(axis=0))


@frozen(kw_only=True)
class StepNzv(Step):
    """Remove the columns that hold a single value, or nearly so, in the training rows.

    Nearly so means that the commonest value is over `freq_cut` times as common as the next, and
    that the distinct values number at most `unique_cut` percent of the rows. A missing value is
    not counted as a value.
    """

    freq_cut: float = arg(number(0), 95 / 5, tunable=catalog.freq_cut())
    unique_cut: float = arg(number(0, 100), 10.0, tunable=catalog.unique_cut())

    columnwise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        values = _comparable(x, context)
        gone = constant_columns(values)
        for block in row_chunks(values.shape[1], len(values), least=1):
            distinct, first, second = _frequencies(values[:, block])
            lopsided = first / np.maximum(second, 1) > self.freq_cut
            gone[block] |= lopsided & (100 * distinct / len(values) <= self.unique_cut)
        return _removal(x, gone)


def _frequencies(values: Floats) -> tuple[Positions, Positions, Positions]:
    """For each column: its number of distinct values, and the counts of the two commonest."""
    ordered = np.sort(values.T, axis=1)
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    counts = np.zeros(ordered.shape, dtype=np.intp)
    counts[starts] = np.diff(np.flatnonzero(starts), append=starts.size)
    counts[np.isnan(ordered)] = 0
    distinct, first = np.count_nonzero(counts, axis=1), counts.max(axis=1)
    counts[np.arange(len(counts)), counts.argmax(axis=1)] = 0
    return distinct, first, counts.max(axis=1)


@frozen(kw_only=True)
class StepFilterMissing(Step):
    """Remove the columns in which the share of missing training values is above `threshold`."""

    threshold: float = arg(number(0, 1), 0.1, tunable=catalog.threshold((0.05, 1)))

    columnwise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        return _removal(x, x.isna().to_numpy().mean(axis=0) > self.threshold)


_USES = ("pairwise.complete.obs", "complete.obs", "na.or.complete", "everything", "all.obs")


@frozen(kw_only=True)
class StepCorr(Step):
    """Remove columns so that no two have an absolute correlation above `threshold`.

    Of each such pair, the one that is more correlated with all the selected columns goes; of two
    alike, the first. `use` says what to do about missing values: "pairwise.complete.obs" takes the
    rows that each pair has, "complete.obs" and "na.or.complete" the rows that have every column,
    "everything" leaves out the columns that have any, and "all.obs" refuses them. A pair without a
    correlation, as when a column is constant, counts as uncorrelated, with a warning.
    """

    threshold: float = arg(number(0, 1), 0.9, tunable=catalog.threshold())
    use: str = arg(one_of(*_USES), _USES[0])
    method: Literal["pearson", "spearman", "kendall"] = arg(
        one_of("pearson", "spearman", "kendall"), "pearson"
    )

    accepts = NUMERIC
    takes_infinite = False

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        names = names_of(x)
        if len(names) < 2:
            return FittedRemoval(columns=())
        # A bit is kept for each pair, 64 to a number.
        require_room(len(names), len(names) // 128, "the table of pairs", "Select fewer columns.")
        values = self._usable(x, context)
        flat = constant_columns(values)
        if flat.any():
            warn(
                "columns that are constant or missing have no correlations, and are kept: "
                f"{listed(compress(names, flat))}. Put step_zv() or a step_impute_*() step first.",
                topic="columns without correlations",
            )
        names = tuple(compress(names, ~flat))
        correlate = correlator(values[:, ~flat], self.method)
        gone, undefined = redundant_columns(correlate, len(names), self.threshold)
        if undefined:
            warn(
                f"missing values leave {counted(undefined, 'pair')} of columns without a "
                "correlation; they count as uncorrelated. Put a step_impute_*() step first.",
                topic="pairs without correlations",
            )
        return FittedRemoval(columns=tuple(names[at] for at in gone))

    def _usable(self, x: pd.DataFrame, context: Context) -> Floats:
        """The values from which `use` has correlations worked out."""
        require_values(x, missing=self.use != "all.obs", infinite=True, whole=context.frame)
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
class StepLincomb(Step):
    """Remove each column that is a linear combination of earlier ones in the training rows.

    A column goes when those before it account for all but 1e-7 of its length. As in R, there is no
    intercept, so a full set of one-hot columns stays. One pass finds every such column, so
    `max_steps`, R's limit on the passes, is never reached.
    """

    max_steps: int = arg(whole(1), 5)

    accepts = NUMERIC
    takes_missing = False
    takes_infinite = False

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRemoval:
        # A regression of zeros on the columns keeps those that are independent.
        summary = Summary.of_rows(np.column_stack([numbers(x), np.zeros(len(x))]))
        kept = least_squares(summary.about_origin()).kept
        return _removal(x, ~np.isin(np.arange(x.shape[1]), kept))


def _removal(x: pd.DataFrame, gone: Mask) -> FittedRemoval:
    return FittedRemoval(columns=tuple(compress(names_of(x), gone.tolist())))


def _comparable(x: pd.DataFrame, context: Context) -> Floats:
    """Columns of any type as numbers that are equal where the values are; NaN for missing."""
    names = names_of(x)
    others = set(context.schema.not_of_type(names, NUMERIC))
    if not others:
        return numbers(x)
    values = np.empty(x.shape, order="F")
    numeric = [at for at, name in enumerate(names) if name not in others]
    values[:, numeric] = numbers(x.iloc[:, numeric])
    for at, name in enumerate(names):
        if name in others:
            codes = x[name].factorize()[0]
            values[:, at] = np.where(codes < 0, np.nan, codes)
    return values
