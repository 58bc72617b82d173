"""Steps that compute columns with a user's functions, or rename them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Set
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, function, must_be
from recipes_py.columns.equality import same
from recipes_py.columns.frames import Name, Names, names_of, pick, snapshot
from recipes_py.columns.schema import type_of
from recipes_py.columns.selectors import all_of
from recipes_py.errors import (
    ArgumentError,
    InputError,
    MissingResultWarning,
    collecting,
    listed,
    warn,
)
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Reach, Step
from recipes_py.steps.custom.expressions import Expression, ExpressionStep, frame_for, widest_reach
from recipes_py.steps.custom.probing import attempt, spread_rows


def _expressions(name: str, value: Mapping[str, Any]) -> dict[str, Any]:
    for column, expression in value.items():
        if not (callable(expression) or pd.api.types.is_scalar(expression)):
            expected = "a function of the frame, such as lambda d: d['a'] / 2, or one value"
            raise must_be(column, expected, expression, wrong_type=True)
    return dict(value)


def _old_names(name: str, value: Mapping[str, Any]) -> dict[str, Name]:
    for new, old in value.items():
        if not isinstance(old, str | int):
            raise must_be(new, "the name of a column", old, wrong_type=True)
    if len(set(value.values())) < len(value):
        raise ArgumentError("a column cannot be given two new names.")
    return dict(value)


@frozen(kw_only=True, eq=False)
class FittedMutate(FittedStep):
    expressions: dict[Name, Expression]
    levels_vary: bool
    """Whether a result's categories are those that the rows happen to have."""

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        baked = self.computed(x)
        reaching = [n for n in names_of(baked) if self.expressions[n].reach == "earlier"]
        if empty := [name for name in reaching if baked[name].iloc[:1].isna().any()]:
            warn(
                f"the first rows have no earlier rows to make {listed(empty)} from; put some "
                "above them.",
                kind="nothing to lag from",
                category=MissingResultWarning,
            )
        return baked

    def computed(self, x: pd.DataFrame) -> pd.DataFrame:
        frame, made = snapshot(x), []
        for name, expression in self.expressions.items():
            if expression.can_run_on(frame):
                frame[name] = expression.evaluate(frame)
                made.append(name)
            else:
                frame = frame.drop(columns=[name], errors="ignore")
        return pick(frame, made)

    @property
    def also_reads(self) -> Names:
        return self.sources(self.expressions.keys())

    @property
    def reach(self) -> Reach:
        return widest_reach(self.expressions.values())

    @property
    def finds_levels(self) -> bool:
        return self.levels_vary

    def sources(self, results: Set[Name]) -> Names:
        return self._traced_back(results, own_row=False)

    def own_row_sources(self, results: Set[Name]) -> Names:
        return self._traced_back(results, own_row=True)

    def _traced_back(self, results: Set[Name], *, own_row: bool) -> Names:
        needed = dict.fromkeys(name for name in self.expressions if name in results)
        for name, expression in reversed(self.expressions.items()):
            if name in needed:
                del needed[name]
                skipped = expression.lagged if own_row else ()
                needed.update(dict.fromkeys(n for n in expression.reads if n not in skipped))
        return tuple(needed)

    def tidy(self) -> pd.DataFrame:
        return _mutations({name: each.function for name, each in self.expressions.items()})


@frozen(kw_only=True)
class StepMutate(ExpressionStep):
    """Add or replace columns, each with a function of the frame or with one value.

    Later ones see the earlier ones. New data needs the columns that a function names, as in
    `d["a"]`; one that uses the frame as a whole needs every predictor. Numbers come to it in 64
    bits, and integers that would overflow become floats.

    A function learns nothing: `d["a"].mean()` is the mean of whichever rows are being baked. So one
    that reads across rows is refused, unless `across_rows` is set. To find that out, `prep` calls
    it many times, on a few rows and on altered ones. One that reads only earlier rows, such as
    `d["y"].shift()`, is then treated as `step_lag` is.

    Args:
        across_rows: Allow functions whose result for a row depends on other rows.
        **inputs: For each column to make, a function of the frame or one value.

    Examples:
        >>> d = pd.DataFrame({"price": [300, 500], "area": [60, 125]})
        >>> rec = recipe("~ .", data=d).step_mutate(rate=lambda d: d["price"] / d["area"])
        >>> rec.prep().bake()["rate"].tolist()
        [5.0, 4.0]
    """

    inputs: Mapping[str, Any] = arg(_expressions, {})
    across_rows: bool = arg(flag, False)

    positional = None
    keywords = "inputs"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedMutate:
        schema, levels_vary = context.schema, False
        frame = snapshot(frame_for(self.inputs.values(), context, tuple(self.inputs)))
        expressions: dict[Name, Expression] = {}
        for name, given in self.inputs.items():
            expression, result = Expression.traced(given, frame, schema)
            expression = expressions[name] = expression.with_reach(frame, result, schema)
            self._require_declared(expression, f"the function for {name!r}")
            levels_vary |= _levels_vary(expression, frame, result)
            frame[name] = result
            made: dict[Name, str] = {name: type_of(result)}
            writes, adds = (made, {}) if name in schema.columns else ({}, made)
            schema = schema.changed((), writes, adds, self.role)
        return FittedMutate(columns=(), expressions=expressions, levels_vary=levels_vary)

    def bake_training(
        self, fitted: FittedMutate, x: pd.DataFrame, context: Context
    ) -> pd.DataFrame:
        return fitted.computed(x)

    def tidy(self) -> pd.DataFrame:
        return _mutations(self.inputs)


def _levels_vary(expression: Expression, frame: pd.DataFrame, result: pd.Series[Any]) -> bool:
    if not isinstance(result.dtype, pd.CategoricalDtype):
        return False
    first = attempt(expression.evaluate, frame.iloc[:1])
    return first is None or first.dtype != result.dtype


def _mutations(inputs: Mapping[Any, Any]) -> pd.DataFrame:
    values = [getattr(each, "__name__", None) or repr(each) for each in inputs.values()]
    return pd.DataFrame({"terms": list(inputs), "value": values})


@frozen(eq=False)
class OfColumn:
    """A function of a column, as a function of a frame that has only that column."""

    function: Callable[[pd.Series[Any]], Any]

    def __call__(self, x: pd.DataFrame) -> Any:
        return self.function(x.iloc[:, 0])


@frozen(kw_only=True, eq=False)
class FittedMutateAt(FittedMutate):
    def computed(self, x: pd.DataFrame) -> pd.DataFrame:
        columns, own = dict(x.items()), self.expressions.items()
        made = {name: each.of_column(columns[name]) for name, each in own if name in columns}
        return pd.concat(made, axis=1) if made else pick(x, ())

    @property
    def also_reads(self) -> Names:
        return ()

    def tidy(self) -> pd.DataFrame:
        return FittedStep.tidy(self)


@frozen(kw_only=True)
class StepMutateAt(ExpressionStep):
    """Replace each selected column with a function of it.

    As in `step_mutate`, the function learns nothing, so one that reads across rows, such as
    `s - s.mean()`, is refused unless `across_rows` is set.

    Args:
        fn: A function from a column, as a Series, to one value for each row.
        across_rows: Allow a function whose result for a row depends on other rows.

    Examples:
        >>> d = pd.DataFrame({"town": ["Ely", "ELY"], "pet": ["Cat", "dog"]})
        >>> rec = recipe("~ .", data=d).step_mutate_at(all_string(), fn=lambda s: s.str.lower())
        >>> rec.prep().bake().to_dict("list")
        {'town': ['ely', 'ely'], 'pet': ['cat', 'dog']}
    """

    fn: Callable[[pd.Series[Any]], Any] = arg(function)
    across_rows: bool = arg(flag, False)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedMutateAt:
        expressions, levels_vary, probed, some = {}, False, Counter[object](), spread_rows(len(x))
        for name, (_, column), (_, part) in zip(
            names_of(x), x.items(), x.take(some).items(), strict=True
        ):
            expression = Expression(OfColumn(self.fn), (name,))
            with collecting(foreign=True):
                result = expression.of_column(column)
            # After two columns of a type, one trial shows whether the next is any different.
            probed[column.dtype] += 1
            trial = probed[column.dtype] > 2 and not self.across_rows
            if not (trial and same(attempt(expression.of_column, part), result.take(some))):
                expression = expression.with_reach(x, result, context.schema)
            expressions[name] = expression
            self._require_declared(expression, f"`fn`, on {name!r},")
            levels_vary |= _levels_vary(expression, x, result)
        return FittedMutateAt(columns=names_of(x), expressions=expressions, levels_vary=levels_vary)

    def bake_training(
        self, fitted: FittedMutateAt, x: pd.DataFrame, context: Context
    ) -> pd.DataFrame:
        return fitted.computed(x)


@frozen(kw_only=True, eq=False)
class FittedRename(FittedStep):
    new_names: Names

    copes_with_fewer_columns = True

    @property
    def renames(self) -> Mapping[Name, Name]:
        return dict(zip(self.columns, self.new_names, strict=True))

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return x.rename(columns=dict(self.renames))

    def sources(self, results: Set[Name]) -> Names:
        return tuple(old for old, new in self.renames.items() if new in results)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.new_names), "value": list(self.columns)})


@frozen(kw_only=True, eq=False)
class FittedRenameAt(FittedRename):
    def tidy(self) -> pd.DataFrame:
        return FittedStep.tidy(self)


@frozen(kw_only=True)
class StepRename(Step):
    """Rename columns. They keep their places and roles.

    Args:
        **inputs: Each new name, set to the old one.

    Examples:
        >>> d = pd.DataFrame({"Sale Price": [300, 500], "area": [60, 125]})
        >>> rec = recipe("~ .", data=d).step_rename(price="Sale Price")
        >>> list(rec.prep().bake())
        ['price', 'area']
    """

    inputs: Mapping[str, Name] = arg(_old_names, {}, hint="Name")

    in_place = False
    row_wise = True
    positional = None
    keywords = "inputs"

    def select(self, context: Context) -> Names:
        return context.select(all_of(self.inputs.values()))

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRename:
        return FittedRename(columns=names_of(x), new_names=tuple(self.inputs))

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.inputs), "value": list(self.inputs.values())})


@frozen(kw_only=True)
class StepRenameAt(Step):
    """Rename the selected columns with a function. They keep their places and roles.

    Args:
        fn: A function from an old name to a new one.

    Examples:
        >>> d = pd.DataFrame({"Price": [300, 500], "AREA": [60, 125]})
        >>> rec = recipe("~ .", data=d).step_rename_at(all_predictors(), fn=str.lower)
        >>> list(rec.prep().bake())
        ['price', 'area']
    """

    fn: Callable[[Any], Name] = arg(function)

    in_place = False

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRenameAt:
        names = tuple(map(self.fn, names_of(x)))
        if wrong := [name for name in names if not isinstance(name, str | int)]:
            raise InputError(f"`fn` must give names, and gave {listed(wrong)}.")
        return FittedRenameAt(columns=names_of(x), new_names=names)
