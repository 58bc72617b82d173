"""Steps that replace many columns with a few linear combinations of them."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import (
    FEWER_COLUMNS,
    Default,
    flag,
    number,
    one_of,
    optional,
    require_room,
    text,
    whole,
)
from recipes_py.columns.frames import Names, numbers
from recipes_py.columns.levels import MAX_CLASSES
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.columns.selectors import Terms, selection
from recipes_py.errors import ArgumentError, InputError, TooLargeError, counted, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.components.pca import (
    Components,
    components_by_rows,
    components_for_share,
    principal_components,
)
from recipes_py.numerics.components.pls import partial_least_squares
from recipes_py.numerics.domain.space import Domain, Space, compressed
from recipes_py.numerics.sparse.matrix import Numbers
from recipes_py.numerics.statistics.affine import Projection
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.numerics.statistics.wide import RowWeights, TrainingScores
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.components.limit_rows import LimitRows, sampled
from recipes_py.steps.core.affine import AffineStep, FittedProjection
from recipes_py.steps.core.step import Context, FittedStep, Nested
from recipes_py.steps.scaling import divisors
from recipes_py.storage.objects import not_saved

_TIDY_TYPE = one_of("coef", "variance")


@frozen(kw_only=True, eq=False)
class FittedPca(FittedProjection):
    center: Floats
    scale: Floats | None
    components: Components
    """With the loadings of the components in use, and the singular values of all."""
    all_loadings: Floats | None = not_saved()
    rows: int
    prefix: str
    domain: Domain | None
    """None in a fold of tuning, and in a file of format 1."""
    by_rows: RowWeights | None = None
    """What stands in for the loadings in a fold of wide data."""

    @property
    def map(self) -> Projection:
        if self.by_rows:
            rows = self.by_rows.rows
            rows = rows if self.scale is None else rows.scaled(1 / self.scale)
            return Projection(self.center, evolve(self.by_rows, rows=rows))
        weights = self.components.loadings[:, : len(self.names)]
        scaled = weights if self.scale is None else weights / self.scale[:, None]
        return Projection(self.center, scaled)

    @property
    def scores(self) -> TrainingScores | None:
        return self.by_rows.scores if self.by_rows else None

    @property
    def loadings(self) -> Floats:
        """Of every component up to the rank; after loading, of those that were saved."""
        return self.components.loadings if self.all_loadings is None else self.all_loadings

    @property
    def space(self) -> Space:
        scale = np.ones(len(self.center)) if self.scale is None else self.scale
        return Space(self.center, scale, self.components.loadings, _required(self.domain))

    @property
    def variances(self) -> Floats:
        return self.components.singular_values**2 / max(self.rows - 1, 1)

    def tidy(self, type: str = "coef") -> pd.DataFrame:
        """The loadings of every component up to the rank, or with "variance" what each explains.

        A saved step has the loadings of only the components that it uses.
        """
        variances = self.variances
        if _TIDY_TYPE("type", type) == "coef":
            names = component_names(self.prefix, self.loadings.shape[1])
            return loadings_table(self.columns, names, self.loadings)
        percent = 100 * self.components.singular_values**2 / self.components.total
        statistics = {
            "variance": variances,
            "cumulative variance": variances.cumsum(),
            "percent variance": percent,
            "cumulative percent variance": percent.cumsum(),
        }
        return pd.DataFrame(
            {
                "terms": np.repeat(list(statistics), len(variances)),
                "value": np.concatenate(list(statistics.values())),
                "component": np.tile(np.arange(1, len(variances) + 1), len(statistics)),
            }
        )


@frozen(kw_only=True)
class ComponentStep(AffineStep):
    """The base of the steps whose components have a domain, for `applicability()`."""

    takes_sparse = True

    def prep_numbers(self, values: Numbers, names: Names, context: Context) -> FittedStep:
        require_room(
            len(values), values.size // len(values), "its columns", FEWER_COLUMNS, copies=4
        )
        return self.with_limits(super().prep_numbers(values, names, context), context)

    def with_limits(self, fitted: FittedStep, context: Context) -> FittedPca | FittedPls:
        """Give the fitted step some of the training rows, to set its limits by when asked."""
        assert isinstance(fitted, FittedPca | FittedPls)
        if fitted.domain is None:
            return fitted
        rows, outcomes = context.batch, self.learns_from(context.schema)
        usable = np.ones(len(rows), dtype=bool) if rows.w is None else rows.w > 0
        for name in outcomes:
            usable &= context.batch.column(name).notna().to_numpy()
        width = 1 if rows.has_sparse(fitted.columns) else len(fitted.columns)
        if len(chosen := sampled(np.flatnonzero(usable), width)) < len(rows):
            rows = rows.take(chosen)
        x = rows.numbers(fitted.columns) / fitted.space.scale
        y = np.empty((len(rows), 0))
        for name in outcomes:
            column, numeric = (
                rows.columns((name,))[name],
                context.schema.columns[name].type in NUMERIC,
            )
            y = np.column_stack([y, numbers(column if numeric else pd.get_dummies(column))])
        if y.shape[1] > 1 and getattr(self, "scale", False):
            y /= Summary.of_rows(y, rows.counts).unit
        return evolve(fitted, domain=LimitRows.of(rows, x, y).limiting(fitted.domain))


@frozen(kw_only=True)
class StepPca(ComponentStep, Nested):
    """Replace numeric columns with their leading principal components, `PC1` and so on.

    There are never more than the numerical rank. Each component's largest loading is positive.
    `tidy()` gives the loadings or, with `type="variance"`, what each component explains. Of large
    sparse columns only the leading components are found, and so only those are listed.

    Args:
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        threshold: Keep instead the fewest that hold this share of the variance. Can be `tune()`.
        center: Centre the columns first. R does not, so False gives R's result.
        scale: Scale the columns first.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"a": [0, 3, 15], "b": [0, 4, 20]})
        >>> rec = recipe("~ .", data=d).step_pca("a", "b", num_comp=1)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'PC1': [-10.0, -5.0, 15.0]}
    """

    num_comp: int = arg(whole(0), Default(5), tunable=catalog.num_comp())
    threshold: float | None = arg(optional(number(0, 1)), None, tunable=catalog.threshold())
    center: bool = arg(flag, True)
    scale: bool = arg(flag, False)
    prefix: str = arg(text, "PC")
    keep_original_cols: bool = arg(flag, False)

    in_place = False
    takes_missing = False
    nested_arguments = ("num_comp", "threshold")
    tidy_columns = ("value", "component")

    def prep_summary(self, summary: Summary, columns: Names) -> FittedPca:
        if self.num_comp == 0:
            summary, columns = summary.take(np.arange(0)), ()
        if not self.center:
            summary = summary.about_origin()
        center, scale = summary.mean, None
        if self.scale:
            scale = divisors(summary, columns)
            summary = summary.rescaled(np.zeros(len(columns)), scale)
        request = summary, self.num_comp, self.threshold
        components, by_rows = components_by_rows(*request) or (principal_components(*request), None)
        if self.threshold is None and components.count < self.num_comp:
            warn_of_rank(self.num_comp, components.count)
        all_loadings, domain = components.loadings, None
        if not summary.quick and components.count:
            domain = Domain.of_pca(summary, components, centred=self.center)
        if not summary.quick:
            components = evolve(components, loadings=all_loadings[:, : components.count].copy())
        return FittedPca(
            columns=columns,
            names=component_names(self.prefix, components.count),
            center=center,
            scale=scale,
            components=components,
            all_loadings=all_loadings,
            domain=domain,
            rows=summary.rows,
            prefix=self.prefix,
            by_rows=by_rows,
        )

    def nest(self) -> tuple[Hashable, float]:
        if self.num_comp == 0:
            return "off", 0
        return ("count", self.num_comp) if self.threshold is None else ("share", self.threshold)

    def leading(self, largest: FittedPca) -> int:
        if self.threshold is None:
            return min(self.num_comp, len(largest.names))
        found = largest.components
        return components_for_share(found.singular_values**2, found.total, self.threshold)

    def tidy(self, type: str = "coef") -> pd.DataFrame:
        _TIDY_TYPE("type", type)
        return super().tidy()


@frozen(kw_only=True, eq=False)
class FittedPls(FittedProjection):
    center: Floats
    scale: Floats
    rotation: Floats
    domain: Domain | None
    """None in a fold of tuning, and in a file of format 1."""
    own_scores: TrainingScores | None = not_saved(None)
    """In a fold of wide data."""

    @property
    def space(self) -> Space:
        return Space(self.center, self.scale, self.rotation, _required(self.domain))

    @property
    def map(self) -> Projection:
        return Projection(self.center, self.rotation / self.scale[:, None])

    @property
    def scores(self) -> TrainingScores | None:
        return self.own_scores

    def tidy(self) -> pd.DataFrame:
        """The weights that take the centred, scaled columns to each component."""
        return loadings_table(self.columns, self.names, self.rotation)


def _every_predictor(name: str, value: object) -> float:
    if number(0, 1)(name, value) != 1:
        raise ArgumentError("sparse PLS is not supported, so `predictor_prop` must be 1.")
    return 1.0


@frozen(kw_only=True)
class StepPls(ComponentStep, Nested):
    """Replace numeric columns with partial least squares components, `PLS1` and so on.

    They are the combinations of the columns that vary most with the outcome, which new data need
    not have. There are never more than the numerical rank.

    Args:
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        outcome: One or more numeric or nominal columns; by default, the recipe's outcomes.
        predictor_prop: Must be 1: every component uses every column.
        scale: Scale the columns and the outcomes first.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"a": [1, 2, 3, 4], "noise": [9, -9, -9, 9], "y": [2, 4, 6, 8]})
        >>> rec = recipe("y ~ .", data=d).step_pls(all_predictors(), num_comp=1, scale=False)
        >>> rec.prep().bake()["PLS1"].round(2).tolist()
        [-1.5, -0.5, 0.5, 1.5]
    """

    num_comp: int = arg(whole(0), Default(2), tunable=catalog.num_comp())
    outcome: Terms | None = arg(optional(selection), None, hint="Term | None")
    predictor_prop: float = arg(_every_predictor, 1.0)
    scale: bool = arg(flag, True)
    prefix: str = arg(text, "PLS")
    keep_original_cols: bool = arg(flag, False)

    in_place = False
    takes_missing = False
    nested_arguments = ("num_comp",)
    tidy_columns = ("value", "component")

    def learns_from(self, schema: Schema) -> Names:
        if self.outcome is not None and self.outcome.needs_data:
            raise ArgumentError("`outcome` takes names and selectors, but not where().")
        outcomes = schema.outcomes if self.outcome is None else self.outcome.resolve(schema)
        if not outcomes:
            raise InputError("there is no outcome to learn from. Name one with outcome=.")
        return outcomes

    def prep_summary(self, summary: Summary, columns: Names) -> FittedPls:
        if self.num_comp == 0:
            summary, columns = summary.take(np.arange(0)), ()
        width = len(columns)
        if (outcomes := len(summary.squares) - width) > MAX_CLASSES:
            raise TooLargeError(
                f"it would learn from {outcomes:,} classes or outcomes; the limit is "
                f"{MAX_CLASSES:,}. Pool the rare classes in the data, or use step_pca()."
            )
        scale = np.ones(len(summary.squares))
        if self.scale:
            scale = summary.unit
            scale[:width] = divisors(summary.take(np.arange(width)), columns)
        scaled = summary.rescaled(np.zeros_like(scale), scale)
        scaled = scaled if summary.quick else compressed(scaled)
        found = partial_least_squares(scaled, width, self.num_comp)
        rotation = found.rotation
        if rotation.shape[1] < self.num_comp:
            warn_of_rank(self.num_comp, rotation.shape[1])
        return FittedPls(
            columns=columns,
            names=component_names(self.prefix, rotation.shape[1]),
            center=summary.mean[:width],
            scale=scale[:width],
            rotation=rotation,
            own_scores=found.scores,
            domain=None if summary.quick or not rotation.size else Domain.of_pls(scaled, rotation),
        )

    def nest(self) -> tuple[Hashable, float]:
        return self.num_comp > 0, self.num_comp

    def leading(self, largest: FittedPls) -> int:
        return min(self.num_comp, len(largest.names))


def _required(domain: Domain | None) -> Domain:
    if domain is None:
        raise InputError(
            "this was saved by release 0.1.0, which kept too little about the training rows. "
            "Refit it, and save it again."
        )
    return domain


def loadings_table(columns: Names, components: Names, values: Floats) -> pd.DataFrame:
    """A matrix with a row for each column and a column for each component, in long form."""
    return pd.DataFrame(
        {
            "terms": list(columns) * len(components),
            "value": values.T.ravel(),
            "component": np.repeat(np.array(components, dtype=str), len(columns)),
        }
    )


@lru_cache(maxsize=8)
def component_names(prefix: str, count: int) -> Names:
    return tuple([f"{prefix}{number}" for number in range(1, count + 1)])


def warn_of_rank(asked: int, rank: int) -> None:
    if isinstance(asked, Default):
        return
    warn(
        f"{counted(asked, 'component')} asked for, but the columns have a numerical rank of "
        f"{rank}, so it stops there.",
        kind="more components than the rank",
    )
