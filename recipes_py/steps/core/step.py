"""The contract for a step: a `Step` holds arguments, and its `prep` gives a `FittedStep`.

A step sees only the columns that it selected and returns only what they become. Selection, type
checks, roles, `skip`, name clashes and error context are done for it, in `prepped.py`.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Set
from functools import cache
from typing import Any, ClassVar, Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import flag, optional, text
from recipes_py.columns.batch import Batch
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import KnownLevels, Levels
from recipes_py.columns.named_matrix import Baked
from recipes_py.columns.schema import ANY_TYPE, Schema
from recipes_py.columns.selectors import Term, Terms, as_terms
from recipes_py.columns.weights import NO_WEIGHTS, Kind
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.params.tunable import arg

Reach: TypeAlias = Literal["own", "earlier", "around", "batch"]
"""Which rows a row's result is made from: its own; also earlier ones; also earlier and later ones;
or all that are baked with it, in no order."""


@frozen(eq=False)
class Context:
    """What a step may consult at `prep`, beyond the columns that it selected."""

    batch: Batch
    """The training rows at this step's turn, with only such weights as the step should use."""
    schema: Schema
    known_levels: KnownLevels
    shared: dict[Hashable, Any] = field(factory=dict)
    """Where a step can keep what its other settings need too. It belongs to these rows."""

    @property
    def frame(self) -> pd.DataFrame:
        """The training rows at this step's turn, with every column. Not to be changed."""
        return self.batch.frame

    @property
    def weights(self) -> Floats | None:
        """A weight for each training row, for a step that `takes_weights`; None if all count alike.

        Their sum is the number of observations. Importance weights come only to a step that
        `sees_outcome`.
        """
        return self.batch.counts

    def select(self, terms: Term) -> Names:
        """Return the columns that some other argument of the step chooses."""
        terms = as_terms(terms)
        return terms.resolve(self.schema, self.frame if terms.needs_data else None)

    def levels(self, name: Name, *, many: bool = False) -> Levels:
        """Return a nominal column's levels, in order.

        Plain text is checked before it counts as levels. Steps that pool or encode many levels pass
        `many`, which lets identifiers through.
        """
        return self.levels_for(name).of(name, many=many)

    def levels_for(self, name: Name) -> KnownLevels:
        """Return where a column's levels come from: the recipe's first rows, until a step changes
        it.
        """
        if self.schema.columns[name].raw:
            return self.known_levels
        rows, weights = self.batch, self.batch.weights
        frame = rows.columns((name,)) if rows.has_sparse((name,)) else rows.plain
        return KnownLevels(frame, weights.values if weights and weights.frequency else None)


@frozen(kw_only=True, eq=False)
class FittedStep(ABC):
    """What a step learned, as plain numbers and names."""

    columns: Names
    """The columns that it works on. If it selects columns and keeps none here, it is not run."""

    copes_with_fewer_columns: ClassVar[bool] = False
    """Whether, though not `columnwise`, `bake` gives what it can from only some of its columns."""
    keeps_values: ClassVar[bool] = False
    """Whether it changes only the order of the levels, so that an outcome keeps its meaning."""

    @abstractmethod
    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        """Return what `columns` become, with a row for each row of `x`. It must not change `x`.

        `x` has `columns`, then `also_reads`; a `columnwise` step may get only some of them.
        """

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        """Bake the columns with these `names`. Override it to take or to make sparse ones."""
        return self.bake(rows.columns(names))

    def tidy(self) -> pd.DataFrame:
        """Return what was learned, as R's table without the `id` column."""
        return pd.DataFrame({"terms": list(self.columns)})

    @property
    def also_reads(self) -> Names:
        """Other columns that `bake` needs and leaves as they are."""
        return ()

    @property
    def renames(self) -> Mapping[Name, Name]:
        """New names for columns that keep their values, places and roles."""
        return {}

    @property
    def in_place_of(self) -> Mapping[Name, Names]:
        """New columns that stand where one of `columns` stood, and not after all the others."""
        return {}

    def sources(self, results: Set[Name]) -> Names:
        """Return the columns that some of its results are made from. New data needs only those."""
        return self.columns + self.also_reads

    def own_row_sources(self, results: Set[Name]) -> Names:
        """Return the `sources` that are not read only from earlier rows, as a lag's are."""
        return self.sources(results)

    @property
    def reach(self) -> Reach | None:
        """The rows that `bake` reads, if `prep` found that to differ from the step's `reach`."""
        return None

    @property
    def finds_levels(self) -> bool:
        """Whether a result's categories come from the rows, so that each fold has its own."""
        return False

    @property
    def contrasts_by_column(self) -> Mapping[Name, Contrast]:
        """How it turns nominal columns into numbers, if it does so level by level."""
        return {}

    @property
    def undoable(self) -> bool:
        """Whether `undo` works, so that an outcome is predicted in its own units."""
        return False

    def undo(self, name: Name, values: Floats) -> Floats:
        """Return values of any shape, on the scale of a baked column, back on the scale it had."""
        raise NotImplementedError


@frozen(kw_only=True, eq=False)
class FittedRows(FittedStep):
    """The fitted form of a step that drops, repeats or reorders rows."""

    rewrites: ClassVar[bool] = False
    """Whether `bake` then replaces the values of the rows that were kept."""
    synthesises: ClassVar[bool] = False
    """Whether it `rewrites` only the rows that it adds, so that no column changes its scale. `bake`
    then gets what `rows` got, and gives a row for each of those positions."""

    @abstractmethod
    def rows(self, x: pd.DataFrame) -> Positions:
        """Return the positions of the rows to keep, in their new order."""

    def rows_of_batch(self, rows: Batch, names: Names) -> Positions:
        """Return the same, from the columns with these `names`. Override it to take sparse ones."""
        return self.rows(rows.columns(names))

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return x


@frozen(kw_only=True, eq=False)
class FittedCheck(FittedStep):
    """The fitted form of a check, which changes nothing."""

    copes_with_fewer_columns = True

    @abstractmethod
    def check(self, x: pd.DataFrame) -> None:
        """Raise an `InputError` if the rows fail. It is run on the training rows too."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        self.check(x)
        return x


@frozen(kw_only=True)
class Step(ABC):
    """The base of every step. A subclass is a frozen, keyword-only attrs class.

    `terms` are the names and selectors that choose its columns, `role` is the role of any new
    columns, `skip` leaves it out when new data is baked, and `id` names it for `tidy`.
    """

    terms: Terms = field(default=Terms(()), converter=as_terms)
    role: str = arg(text, "predictor")
    skip: bool = arg(flag, False)
    id: str | None = arg(optional(text), None)

    accepts: ClassVar[frozenset[str]] = ANY_TYPE
    """The types of column that it may select."""
    takes_missing: ClassVar[bool] = True
    takes_infinite: ClassVar[bool] = True
    """Whether the training columns may hold such values. `bake` must always cope with them."""
    takes_sparse: ClassVar[bool] = False
    """Whether `prep_sparse` learns from sparse columns. If not, `prep` gets them dense."""

    in_place: ClassVar[bool] = True
    """Whether results replace the columns of the same name.

    If so, a selected column that is left out is removed, and other names are appended. If not, all
    results are appended, and the selected columns go unless `keep_original_cols` is set.
    """
    leads: ClassVar[bool] = False
    """Whether its new columns come before the others."""
    positional: ClassVar[str | None] = "terms"
    """The field that takes the method's positional arguments, as a tuple, if any does."""
    keywords: ClassVar[str | None] = None
    """The field that takes the method's other keyword arguments, as a mapping, if any does."""
    columnwise: ClassVar[bool] = False
    """It is `in_place`, and what it learns and gives for a column depends on that column alone."""
    row_wise: ClassVar[bool] = False
    """It learns nothing but the levels, and a row's result depends on no rows beyond `reach`."""
    fills: ClassVar[bool] = False
    """Whether all that it does is to fill the missing values in its columns."""
    takes_weights: ClassVar[frozenset[Kind]] = NO_WEIGHTS
    """The kinds of case weights that `prep` uses, from `context.weights`, or has no need of.

    If it does not take frequency weights, it gets the repeated rows. If it does not take importance
    weights, they are refused.
    """

    tidy_columns: ClassVar[tuple[str, ...]] = ()
    """The columns of `tidy()` after `terms`."""

    tidy_names_vary: ClassVar[bool] = False
    """Whether, after `prep`, `tidy()` has more columns, which are named after the data."""

    @property
    def reach(self) -> Reach:
        """Which rows a row's result is made from: "own", "earlier", "around" or "batch".

        In resampling, "earlier" and "around" read a row's neighbours from the whole frame. The
        last two read later rows, and are refused under time resamples.
        """
        return "own"

    @property
    def needs_rows(self) -> bool:
        """Whether, with these arguments, it needs the rows and not only statistics of them."""
        return self.terms.needs_data

    def sees_outcome(self, context: Context) -> bool:
        """Say whether it learns from an outcome.

        Then a model's usual standard errors are too small.
        """
        return False

    def select(self, context: Context) -> Names:
        """Return the columns that `prep` gets.

        Override it if other arguments than `terms` name them.
        """
        return context.select(self.terms)

    @abstractmethod
    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        """Learn from `x`, the selected training columns, which have at least one row.

        It must not change `x`. A step that takes `terms` is not prepped if they select nothing.
        """

    def prep_sparse(self, columns: Names, context: Context) -> FittedStep:
        """Learn from the selected columns of `context.batch`, of which some are sparse."""
        raise NotImplementedError

    def bake_training(self, fitted: Any, x: pd.DataFrame, context: Context) -> Baked:
        """Return the result for the training rows. Override it to cross-fit them."""
        baked: pd.DataFrame = fitted.bake(x)
        return baked

    def tidy(self) -> pd.DataFrame:
        """Return the table before `prep`: the terms as written, and any values that are already
        known.
        """
        known = {name: getattr(self, name, np.nan) for name in self.tidy_columns}
        return pd.DataFrame({"terms": self.terms.labels(), **known})

    @classmethod
    def name(cls) -> str:
        """Return the method's name: `StepImputeMean` is `step_impute_mean`."""
        return _snake_case(cls.__name__)

    @classmethod
    def arguments(cls) -> list[attrs.Attribute[Any]]:
        """Return the step's own fields, then those of every step; not any with `public` metadata
        False.
        """
        common = ["terms", "role", "skip", "id"]
        fields = [f for f in attrs.fields(cls) if f.metadata.get("public", True)]
        return sorted(fields, key=lambda f: f.name in common and 1 + common.index(f.name))

    def code(self) -> str:
        """Return the call that makes this step, without its id or any default argument."""
        positional, keywords = self.terms.labels(repr), {}
        for each in self.arguments():
            value = getattr(self, each.name)
            if each.name == self.keywords:
                keywords.update(value)
            elif each.name == self.positional != "terms":
                positional = [_as_code(item) for item in value]
            elif each.name not in ("terms", "id") and not _same(value, each.default):
                keywords[str(each.alias)] = value
        given = [f"{name}={_as_code(value)}" for name, value in keywords.items()]
        return f"{self.name()}({', '.join([*positional, *given])})"


class Nested(ABC):
    """For a step of which each setting gives leading columns of a larger setting's result."""

    nested_arguments: ClassVar[tuple[str, ...]]
    reorders: ClassVar[bool] = False
    """Whether `for_nesting` changes the order of the columns, which only a smooth engine allows."""

    def for_nesting(self) -> Any:
        """Return the step to prep in place of this one, when it serves smaller settings too."""
        return self

    @abstractmethod
    def nest(self) -> tuple[Hashable, float]:
        """Return a family and a size.

        Within a family, the largest setting serves all the others.
        """

    @abstractmethod
    def leading(self, largest: Any) -> int:
        """Return how many leading columns this setting takes of what the largest one's `prep`
        gives.
        """


@cache
def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def _same(value: object, default: object) -> bool:
    return value is default or (
        isinstance(value, str | int | float | tuple | Terms) and value == default
    )


def _as_code(value: object) -> str:
    if isinstance(value, Terms) and len(value.labels()) != 1:
        return f"[{value!r}]"
    return getattr(value, "__name__", None) or repr(value)
