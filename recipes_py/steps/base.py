"""The contract for a step: a `Step` holds arguments, and its `prep` gives a `FittedStep`.

A step sees only the columns that it selected and returns only what they become. Selection, type
checks, roles, `skip`, name clashes and error context are done for it, in `prepped.py`.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import flag, optional, text
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import KnownLevels, Levels
from recipes_py.columns.schema import ANY_TYPE, Schema
from recipes_py.columns.selectors import Term, Terms, as_terms
from recipes_py.numerics.arrays import Floats, Positions
from recipes_py.params.tunable import arg


@frozen(eq=False)
class Context:
    """What a step may consult at `prep`, beyond the columns that it selected."""

    frame: pd.DataFrame
    """The training rows at this step's turn, with every column. Not to be changed."""
    schema: Schema
    known_levels: KnownLevels

    def select(self, terms: Term) -> Names:
        """The columns that some other argument of the step chooses."""
        return as_terms(terms).resolve(self.schema, self.frame)

    def levels(self, name: Name, *, many: bool = False) -> Levels:
        """A nominal column's levels, in order. Plain text is checked before it counts as levels.

        Steps that pool or encode many levels pass `many`, which lets identifiers through.
        """
        return self.levels_for(name).of(name, many=many)

    def levels_for(self, name: Name) -> KnownLevels:
        """The whole frame speaks for a column until a step changes it; then these rows do."""
        return self.known_levels if self.schema.columns[name].raw else KnownLevels(self.frame)


@frozen(kw_only=True, eq=False)
class FittedStep(ABC):
    """What a step learned, as plain numbers and names."""

    columns: Names
    """The columns that it works on. With none, and nothing else to read, it is not run."""

    copes_with_fewer_columns: ClassVar[bool] = False
    """Whether, though not `columnwise`, it can be baked when new data lacks the outcome."""

    @abstractmethod
    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        """What `columns` become, with a row for each row of `x`. It must not change `x`.

        `x` has `columns`, then `also_reads`; a `columnwise` step may get only some of them.
        """

    def tidy(self) -> pd.DataFrame:
        """What was learned, as R's table without the `id` column."""
        return pd.DataFrame({"terms": list(self.columns)})

    @property
    def also_reads(self) -> Names:
        """Other columns that `bake` needs and leaves as they are."""
        return ()

    @property
    def undoable(self) -> bool:
        """Whether `undo` works, so that an outcome is predicted in its own units."""
        return False

    def undo(self, name: Name, values: Floats) -> Floats:
        """Values of any shape, on the scale of a baked column, back on the scale it had."""
        raise NotImplementedError


@frozen(kw_only=True, eq=False)
class FittedRows(FittedStep):
    """The fitted form of a step that drops, repeats or reorders rows."""

    @abstractmethod
    def rows(self, x: pd.DataFrame) -> Positions:
        """The positions of the rows to keep, in their new order."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return x.take(self.rows(x))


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
    in_place: ClassVar[bool] = True
    """True: results replace the columns of the same name, and one that is left out is removed.
    False: results are appended, and the selected columns go unless `keep_original_cols` is set."""
    columnwise: ClassVar[bool] = False
    """It is `in_place`, and what it learns and gives for a column depends on that column alone."""
    row_wise: ClassVar[bool] = False
    """It learns nothing but the known levels, and each row's result depends on that row alone."""
    tidy_columns: ClassVar[tuple[str, ...]] = ()
    """The columns of `tidy()` after `terms`."""

    @abstractmethod
    def prep(self, x: pd.DataFrame, context: Context) -> FittedStep:
        """Learn from `x`, the selected training columns. There is at least one, and one row."""

    def tidy(self) -> pd.DataFrame:
        """The table before `prep`: the terms as written, and any values that are already known."""
        known = {name: getattr(self, name, np.nan) for name in self.tidy_columns}
        return pd.DataFrame({"terms": self.terms.labels(), **known})

    @classmethod
    def name(cls) -> str:
        """The method's name: `StepImputeMean` is `step_impute_mean`."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def arguments(cls) -> list[attrs.Attribute[Any]]:
        """The step's own fields, and then those that every step has."""
        common = ["terms", "role", "skip", "id"]
        return sorted(
            attrs.fields(cls), key=lambda f: f.name in common and 1 + common.index(f.name)
        )

    def code(self) -> str:
        """The call that makes this step, without its id or any argument left at its default."""
        given = [
            f"{each.name}={getattr(value, '__name__', None) or repr(value)}"
            for each in self.arguments()
            if each.name not in ("terms", "id")
            and not _same(value := getattr(self, each.name), each.default)
        ]
        return f"{self.name()}({', '.join([*self.terms.labels(repr), *given])})"


class Nested(ABC):
    """For a step of which each setting gives leading columns of a larger setting's result."""

    nested_arguments: ClassVar[tuple[str, ...]]

    @abstractmethod
    def nest(self) -> tuple[Hashable, float]:
        """A family and a size. Within a family, the largest setting serves all the others."""

    @abstractmethod
    def leading(self, largest: Any) -> int:
        """How many leading columns this setting takes of what the largest one's `prep` gives."""


def _same(value: object, default: object) -> bool:
    return value is default or (isinstance(value, str | int | float | tuple) and value == default)
