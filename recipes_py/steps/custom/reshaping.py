"""Steps that compute columns with a user's functions, or rename them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from typing import Any

import pandas as pd
from attrs import frozen

from recipes_py.arguments import function, must_be
from recipes_py.columns.frames import Name, Names, names_of, pick, snapshot
from recipes_py.columns.selectors import all_of
from recipes_py.errors import ArgumentError, InputError, listed
from recipes_py.params.tunable import arg
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.custom.expressions import Expression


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

    copes_with_fewer_columns = True

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        frame, made = snapshot(x), []
        for name, expression in self.expressions.items():
            if all(column in frame.columns for column in expression.reads):
                frame[name] = expression.evaluate(frame)
                made.append(name)
            else:
                frame = frame.drop(columns=[name], errors="ignore")
        return pick(frame, made)

    @property
    def also_reads(self) -> Names:
        return self.sources(self.expressions.keys())

    def sources(self, results: Set[Name]) -> Names:
        needed = dict.fromkeys(name for name in self.expressions if name in results)
        for name, expression in reversed(self.expressions.items()):
            if name in needed:
                del needed[name]
                needed.update(dict.fromkeys(expression.reads))
        return tuple(needed)

    def tidy(self) -> pd.DataFrame:
        return _mutations({name: each.function for name, each in self.expressions.items()})


@frozen(kw_only=True)
class StepMutate(Step):
    """Add or replace columns, each with a function of the frame or with one value.

    As in `step_mutate(ratio=lambda d: d["a"] / d["b"])`. Later ones see the earlier ones. A
    function learns nothing: `d["a"].mean()` is the mean of whichever rows are being baked. It is
    called several times at `prep`, to find the columns that new data must have.
    """

    inputs: Mapping[str, Any] = arg(_expressions, {})

    positional = None
    keywords = "inputs"

    def prep(self, x: pd.DataFrame, context: Context) -> FittedMutate:
        schema = context.schema
        frame = snapshot(pick(context.frame, schema.names))
        optional = tuple(
            n for n, column in schema.columns.items() if "predictor" not in column.roles
        )
        expressions: dict[Name, Expression] = {}
        for name, expression in self.inputs.items():
            expressions[name] = Expression.traced(expression, frame, optional)
            frame[name] = expressions[name].evaluate(frame)
        return FittedMutate(columns=(), expressions=expressions)

    def tidy(self) -> pd.DataFrame:
        return _mutations(self.inputs)


def _mutations(inputs: Mapping[Any, Any]) -> pd.DataFrame:
    values = [getattr(each, "__name__", None) or repr(each) for each in inputs.values()]
    return pd.DataFrame({"terms": list(inputs), "value": values})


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
    """Rename columns, as in `step_rename(new="old")`. They keep their places and roles."""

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
    """Rename the selected columns with a function from an old name to a new one."""

    fn: Callable[[Any], Name] = arg(function)

    in_place = False

    def prep(self, x: pd.DataFrame, context: Context) -> FittedRenameAt:
        names = tuple(map(self.fn, names_of(x)))
        if wrong := [name for name in names if not isinstance(name, str | int)]:
            raise InputError(f"`fn` must give names, and gave {listed(wrong)}.")
        return FittedRenameAt(columns=names_of(x), new_names=names)
