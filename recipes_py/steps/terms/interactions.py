"""Products and ratios of columns."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import (
    FEWER_COLUMNS,
    flag,
    function,
    must_be,
    optional,
    require_room,
    text,
)
from recipes_py.columns.batch import Batch
from recipes_py.columns.contrasts import Contrast, sparse_dummies
from recipes_py.columns.frames import Name, Names, frame_of, names_of, numbers, positions_of
from recipes_py.columns.levels import NOVEL_HINT
from recipes_py.columns.named_matrix import Baked, named
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.columns.selectors import Term, Terms, as_terms, selection
from recipes_py.columns.value_checks import columns_where
from recipes_py.errors import (
    ColumnError,
    MissingResultWarning,
    TooLargeError,
    counted,
    listed,
    warn,
)
from recipes_py.formula.interaction_formula import MAX_TERMS, InteractionFormula
from recipes_py.numerics.arrays import Positions, row_chunks
from recipes_py.numerics.sparse.block import Sparsity
from recipes_py.numerics.sparse.matrix import Matrix, Numbers, beside, dense
from recipes_py.numerics.sparse.products import column_products
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Step

_FEWER = f"Choose fewer columns. {FEWER_COLUMNS}"


@frozen(kw_only=True, eq=False)
class FittedInteract(FittedStep):
    numeric: Names
    contrasts: dict[Name, Contrast]
    factors: tuple[Positions, ...]
    """For each degree, a row per result: its factors, among `numeric` and then the dummies."""
    names: Names
    labels: tuple[str, ...]

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return frame_of(dense(self._products(Batch.of(x), "no")), self.names, x)

    def bake_batch(self, rows: Batch, names: Names, sparse: Sparsity) -> Baked:
        return named(self._products(rows, sparse), self.names, rows.plain)

    @property
    def contrasts_by_column(self) -> Mapping[Name, Contrast]:
        return self.contrasts

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.labels)})

    def _products(self, rows: Batch, sparse: Sparsity) -> Numbers:
        inputs, contrasts = rows.numbers(self.numeric), self.contrasts
        codes = {n: each.codes_of(rows.column(n), NOVEL_HINT) for n, each in contrasts.items()}
        if isinstance(inputs, Matrix) or sparse_dummies(contrasts.values(), len(rows), sparse):
            inputs = Matrix.of([inputs, *(each.block(codes[n]) for n, each in contrasts.items())])
        elif contrasts:
            edges = np.cumsum([len(self.numeric), *(len(c.labels) for c in contrasts.values())])
            require_room(len(rows), edges[-1], "the dummies", _FEWER)
            numeric, inputs = inputs, np.zeros((len(rows), edges[-1]), order="F")
            inputs[:, : edges[0]] = numeric
            for (name, each), start, stop in zip(contrasts.items(), edges, edges[1:], strict=False):
                each.encode(codes[name], out=inputs[:, start:stop])
        parts = [column_products(inputs, each) for each in self.factors]
        return parts[0] if len(parts) == 1 else beside(np.empty((len(rows), 0)), *parts)


def _as_formula(given: Any) -> Terms:
    if isinstance(given, Terms) and all(isinstance(p, InteractionFormula) for p in given.parts):
        return given
    formulas = given if isinstance(given, tuple) else (given,)
    if len(formulas) > 1 or not all(isinstance(formula, str) for formula in formulas):
        shown = formulas[0] if len(formulas) == 1 else formulas
        raise must_be("terms", "one formula, such as '~ a:b'", shown, wrong_type=True)
    return Terms(tuple(map(InteractionFormula.parse, formulas)))


@frozen(kw_only=True)
class StepInteract(Step):
    """Add the products of columns that a formula names.

    `a:b` is a product, `a*b*c` is every product of those columns, `(a + b + c)^2` is every pair,
    and `- a:b` takes one away; `/` and `%in%` nest as in R. A selector stands for the sum of its
    columns, and `.` for the predictors. Put backticks round awkward names. The formula is never run
    as code, so `log(a)` needs a step of its own.

    A nominal column takes part through the columns that `step_dummy` would give it.

    Args:
        *terms: One formula, such as `"~ a:b + c:starts_with('d')"`.
        sep: What joins the names of the columns in the name of their product.

    Examples:
        >>> d = pd.DataFrame({"a": [2, 3], "b": [10, 20]})
        >>> rec = recipe("~ .", data=d).step_interact("~ a:b")
        >>> rec.prep().bake().to_dict("list")
        {'a': [2, 3], 'b': [10, 20], 'a_x_b': [20.0, 60.0]}
    """

    terms: Terms = field(default=Terms(()), converter=_as_formula, metadata={"hint": "str"})
    sep: str = arg(text, "_x_")
    keep_original_cols: bool = arg(flag, True)

    accepts = NUMERIC | NOMINAL
    in_place = False
    row_wise = takes_sparse = True

    def select(self, context: Context) -> Names:
        names = context.select(self.terms)
        if self.terms.parts and not names:
            warn(f"{self.terms!r} gives no interaction of two or more columns, so none is added.")
        return names

    def prep(self, x: pd.DataFrame, context: Context) -> FittedInteract:
        return self.prep_sparse(names_of(x), context)

    def prep_sparse(self, columns: Names, context: Context) -> FittedInteract:
        schema = context.schema
        terms = self._formulas[0].interactions(schema)
        contrasts = {
            name: Contrast.of(context.levels(name), ordered=schema.columns[name].type == "ordered")
            for name in schema.not_of_type(columns, NUMERIC)
        }
        numeric = tuple([name for name in columns if name not in contrasts])
        inputs = [str(name) for name in numeric]
        spans = {name: range(at, at + 1) for at, name in enumerate(numeric)}
        for name, contrast in contrasts.items():
            spans[name] = range(len(inputs), len(inputs) + len(contrast.labels))
            inputs += [f"{name}_{label}" for label in contrast.labels]
        if bare := [name for name in contrasts if not spans[name]]:
            warn(f"columns with a single level give no interactions: {listed(bare)}.")
        count = sum(math.prod(len(spans[name]) for name in term) for term in terms)
        _require_room(1, count, "the interactions")
        # As in R, the dummies of a term's first column change fastest.
        products = [
            factors[::-1]
            for term in terms
            for factors in itertools.product(*[spans[name] for name in reversed(term)])
        ]
        return FittedInteract(
            columns=columns,
            numeric=numeric,
            contrasts=contrasts,
            factors=tuple(np.array(list(same)) for _, same in itertools.groupby(products, len)),
            names=tuple([self.sep.join([inputs[at] for at in factors]) for factors in products]),
            labels=tuple([":".join(map(str, term)) for term in terms]),
        )

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": [formula.text for formula in self._formulas]})

    @property
    def _formulas(self) -> list[InteractionFormula]:
        return [part for part in self.terms.parts if isinstance(part, InteractionFormula)]


def denom_vars(*terms: Term) -> Terms:
    """The columns for `step_ratio`'s `denom`, as R writes them. A list of them does as well.

    >>> d = pd.DataFrame({"a": [6], "b": [2], "c": [3]})
    >>> list(recipe("~ .", data=d).step_ratio("a", denom=denom_vars("b", "c")).prep().bake())
    ['a', 'b', 'c', 'a_o_b', 'a_o_c']
    """
    return as_terms(terms)


@frozen(kw_only=True, eq=False)
class FittedRatio(FittedStep):
    numerators: Positions
    denominators: Positions
    """For each result, where its two parts stand among `columns`."""
    names: Names

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        _require_room(len(x), len(self.names), "the ratios")
        inputs = numbers(x).T
        ratios = inputs[self.numerators]
        with np.errstate(all="ignore"):
            for run in row_chunks(len(ratios), len(x), least=1):
                ratios[run] /= inputs[self.denominators[run]]
        divisors = np.unique(self.denominators)
        if (zeros := inputs[divisors].T == 0).any():
            warn(
                f"dividing by 0 gives no finite ratio, in "
                f"{counted(int(zeros.any(axis=1).sum()), 'row')} of "
                f"{listed(columns_where(zeros, [self.columns[at] for at in divisors]))}; "
                "an earlier step_mutate() could add an offset.",
                kind="division by zero",
                category=MissingResultWarning,
            )
        return frame_of(ratios.T, self.names, x)

    def tidy(self) -> pd.DataFrame:
        pairs = zip(self.numerators, self.denominators, strict=True)
        rows = [(self.columns[top], self.columns[bottom]) for top, bottom in pairs]
        rows.sort(key=lambda row: (str(row[0]), str(row[1])))
        return pd.DataFrame(rows, columns=["terms", "denom"])


@frozen(kw_only=True)
class StepRatio(Step):
    """Add the ratio of each selected column to each denominator, but for itself.

    Args:
        denom: The columns to divide by, as names and selectors.
        naming: A function from the two names to the new one; by default, `<top>_o_<bottom>`.

    Examples:
        >>> d = pd.DataFrame({"price": [300, 500], "area": [60, 125]})
        >>> rec = recipe("~ .", data=d).step_ratio("price", denom="area")
        >>> rec.prep().bake()["price_o_area"].tolist()
        [5.0, 4.0]
    """

    denom: Terms = arg(selection)
    naming: Callable[[Name, Name], str] | None = arg(optional(function), None)
    keep_original_cols: bool = arg(flag, True)

    accepts = NUMERIC
    in_place = False
    row_wise = True

    def select(self, context: Context) -> Names:
        numerators = context.select(self.terms)
        return numerators and tuple(dict.fromkeys(numerators + context.select(self.denom)))

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRatio:
        columns, tops, bottoms = names_of(x), context.select(self.terms), context.select(self.denom)
        count = len(tops) * len(bottoms) - len(set(tops).intersection(bottoms))
        if not count:
            raise ColumnError(
                f"`denom` must choose a column to divide {listed(tops)} by, but it chose "
                f"{'only that one' if bottoms else 'none'}."
            )
        _require_room(len(x), count, "the ratios")
        pairs = [(top, bottom) for bottom in bottoms for top in tops if top != bottom]
        naming = self.naming or "{}_o_{}".format
        return FittedRatio(
            columns=columns,
            numerators=positions_of(tuple([top for top, _ in pairs]), columns),
            denominators=positions_of(tuple([bottom for _, bottom in pairs]), columns),
            names=tuple([text("the result of naming", naming(*pair)) for pair in pairs]),
        )

    def tidy(self) -> pd.DataFrame:
        rows = itertools.product(self.terms.labels(), self.denom.labels())
        return pd.DataFrame(list(rows), columns=["terms", "denom"])


def _require_room(rows: int, columns: int, what: str) -> None:
    require_room(rows, columns, what, _FEWER)
    # However few the rows, each column costs a name.
    if columns > MAX_TERMS:
        raise TooLargeError(
            f"{what} would have {columns:,} columns; the limit is {MAX_TERMS:,}. {_FEWER}"
        )
