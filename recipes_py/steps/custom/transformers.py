"""Any scikit-learn transformer as a step."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, must_be, optional, require_room, text
from recipes_py.columns.frames import Name, Names, names_of, numbers, pick
from recipes_py.columns.levels import UNKNOWN, Levels, level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC, types_by_name, types_of
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import (
    ArgumentError,
    FitError,
    InputError,
    MissingResultWarning,
    counted,
    listed,
    relaying_warnings,
    warn,
)
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.params.tunable import Tune, arg, seed_arg, spread_arg
from recipes_py.rng import stream_for
from recipes_py.steps.core.named_columns import warn_of_unlabelled
from recipes_py.steps.core.step import Context, FittedStep, Step

_BLAMES_A_GAP = re.compile("contains NaN|contains infinity|unknown categories")


@frozen(eq=False)
class Intake:
    """How columns reach a transformer: the same way, however a frame happens to store them."""

    names: Names
    numeric: Names
    levels: dict[Name, Levels]
    """The levels that the training rows have, for each nominal column."""

    @classmethod
    def of(cls, x: pd.DataFrame, context: Context) -> Intake:
        types, levels = types_by_name(x), {}
        for name in [name for name, type in types.items() if type in NOMINAL - NUMERIC]:
            known = context.levels(name, many=True)
            seen = np.unique(level_codes(x[name], known))
            levels[name] = tuple([known[code] for code in seen[seen >= 0]])
        return cls(names_of(x), tuple([n for n, type in types.items() if type in NUMERIC]), levels)

    def plain(self, x: pd.DataFrame) -> pd.DataFrame:
        """A copy with text for names, floats for numbers, objects for levels and NaN for gaps."""
        parts = [pd.DataFrame(numbers(pick(x, self.numeric)), columns=list(self.numeric))]
        numeric = set(self.numeric)
        for name in [name for name in self.names if name not in numeric]:
            column = x[name].reset_index(drop=True)
            if name in self.levels:
                codes = level_codes(column, self.levels[name])
                values = np.array([*self.levels[name], np.nan, np.nan], dtype=object)[codes]
                values[codes == UNKNOWN] = column[codes == UNKNOWN].to_numpy(dtype=object)
                column = pd.Series(values, name=name, dtype=object)
            parts.append(column.to_frame())
        plain = pick(pd.concat(parts, axis=1), self.names).copy()
        return plain.set_axis([str(name) for name in self.names], axis=1)

    def gaps(self, x: pd.DataFrame) -> Mask:
        """Where the rows have missing values, infinite values and unknown levels."""
        unknown = [level_codes(x[name], levels) == UNKNOWN for name, levels in self.levels.items()]
        infinite = np.isinf(numbers(pick(x, self.numeric)))
        return np.column_stack([x.isna().to_numpy(), infinite, *unknown])


@frozen(kw_only=True, eq=False)
class FittedSklearn(FittedStep):
    transformer: Any
    intake: Intake
    names: Names
    texts: tuple[int, ...]
    """The positions of the results that are not numbers."""

    @property
    def also_reads(self) -> Names:
        return () if self.columns else self.intake.names

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return self.assemble(self.transformed(x, np.arange(len(x))), x)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": list(self.intake.names)})

    def transformed(self, x: pd.DataFrame, rows: Positions) -> list[pd.DataFrame]:
        """The results for as many of some rows as can be had, indexed by position."""
        if not len(rows):
            return []
        require_room(len(rows), len(self.names), "the result", "Bake fewer rows at a time.")
        plain = self.intake.plain(x)
        with relaying_warnings():
            pieces = [self._attempt(plain, rows)]
            if isinstance(pieces[0], ValueError):
                gaps = self.intake.gaps(x)
                kinds = np.unique(np.packbits(gaps[rows], axis=1), axis=0, return_inverse=True)[1]
                groups = [
                    rows[at] for at in pd.Series(rows).groupby(kinds.ravel()).indices.values()
                ]
                pieces = [p for g in groups for p in self._halved(plain, g, gaps[g[0]].any())]
        results = [piece for piece in pieces if isinstance(piece, pd.DataFrame)]
        if lost := len(rows) - sum(map(len, results)):
            error = next(piece for piece in pieces if isinstance(piece, ValueError))
            warn(
                f"{type(self.transformer).__name__} cannot take {counted(lost, 'row')}: "
                f"{_first_line(error)}",
                topic="rows refused",
                kind=MissingResultWarning,
            )
        return results

    def assemble(self, pieces: list[pd.DataFrame], x: pd.DataFrame) -> pd.DataFrame:
        """Results indexed by position, as a frame on the rows of `x`."""
        joined = pd.concat(pieces) if pieces else pd.DataFrame(columns=range(len(self.names)))
        joined = joined.reindex(range(len(x)))
        if self.texts:
            kept = joined.take(list(self.texts), axis=1)
            floats = joined.drop(columns=list(self.texts)).astype(float)
            joined = pd.concat([floats, kept], axis=1).sort_index(axis=1)
        else:
            joined = pd.DataFrame(numbers(joined).reshape(joined.shape))
        return joined.set_axis(list(self.names), axis=1).set_axis(x.index)

    def _halved(
        self, plain: pd.DataFrame, rows: Positions, gapped: bool
    ) -> Iterator[pd.DataFrame | ValueError]:
        """Close in on the rows that are refused, among some with gaps in the same places."""
        result = self._attempt(plain, rows)
        settled = isinstance(result, pd.DataFrame) or len(rows) == 1
        if settled or (gapped and _BLAMES_A_GAP.search(str(result))):
            yield result
        else:
            for half in np.array_split(rows, 2):
                yield from self._halved(plain, half, gapped)

    def _attempt(self, plain: pd.DataFrame, rows: Positions) -> pd.DataFrame | ValueError:
        try:
            result = self.transformer.transform(_as_input(self.transformer, plain, rows))
        except ValueError as error:
            return error
        frame = _as_frame(result, rows)
        if frame.shape[1] != len(self.names):
            raise FitError(
                f"the transformer gave {counted(frame.shape[1], 'column')} for new rows, but "
                f"{len(self.names):,} for the training rows."
            )
        return frame


_training_results: WeakKeyDictionary[FittedSklearn, list[pd.DataFrame]] = WeakKeyDictionary()
"""What `fit_transform` gave, on its way from `prep` to `bake_training`; a fit holds no rows."""


def _own_copy(name: str, value: Any) -> Any:
    from sklearn.base import clone

    methods = ("get_params", "fit", "transform")
    if isinstance(value, type) or not all(hasattr(value, method) for method in methods):
        expected = "a scikit-learn transformer that can transform new rows, such as PCA()"
        raise must_be(name, expected, value, wrong_type=True)
    return clone(value)


@frozen(kw_only=True)
class StepSklearn(Step):
    """Run a scikit-learn `transformer` on the selected columns.

    Any of its parameters may be `tune()`, as in `transformer=PCA(n_components=tune())`. In a grid
    it goes by its id or else by scikit-learn's name for it, and has no default range.

    A fresh copy is fitted with `fit_transform`; yours is never changed. An unset `random_state`
    comes from `seed`. It is given `outcome`, by default the recipe's, and learns only from the rows
    that have one. A new row that it refuses gets missing results.

    The results have the transformer's own names, after any `prefix`. One that has the name of a
    selected column takes its place. The other selected columns go, unless `keep_original_cols` is
    set. Sparse results are made dense.
    """

    transformer: Any = arg(_own_copy)
    outcome: Terms | None = arg(optional(selection), None)
    prefix: str | None = arg(optional(text), None)
    keep_original_cols: bool = arg(flag, False)
    seed: int | None = seed_arg()
    tuned: Mapping[str, Any] = spread_arg()
    """The transformer's parameters that were written as `tune()`, open or since filled."""

    def __attrs_post_init__(self) -> None:
        if self.tuned:
            self.transformer.set_params(**self.tuned)
        parameters = self.transformer.get_params(deep=True)
        if buried := [name for name, value in parameters.items() if _holds_tune(value)]:
            raise ArgumentError(f"tune() must be the whole of {listed(buried)}, not a part.")
        unfilled = {name: value for name, value in parameters.items() if isinstance(value, Tune)}
        object.__setattr__(self, "tuned", {**self.tuned, **unfilled})
        if not unfilled:
            _check_parameters([self.transformer, *parameters.values()])

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSklearn:
        intake, transformer = Intake.of(x, context), self._seeded_copy()
        y, labelled = self._target(context)
        rows = np.flatnonzero(labelled)
        result = _fit_transform(transformer, intake.plain(x), rows, y, x, context)
        learned = _as_frame(result, rows).infer_objects()
        columns = () if self.keep_original_cols else intake.names
        names = self._names(_own_names(transformer, result, learned.shape[1]), intake.names)
        if taken := set(names).intersection(context.schema.names).difference(columns):
            raise InputError(
                f"the transformer's results would clash with the columns "
                f"{listed(sorted(taken, key=str))}. Give them a prefix=."
            )
        texts = tuple([at for at, type in enumerate(types_of(learned)) if type not in NUMERIC])
        fitted = FittedSklearn(
            columns=columns, transformer=transformer, intake=intake, names=names, texts=texts
        )
        _training_results[fitted] = [learned, *fitted.transformed(x, np.flatnonzero(~labelled))]
        return fitted

    def bake_training(
        self, fitted: FittedSklearn, x: pd.DataFrame, context: Context
    ) -> pd.DataFrame:
        return fitted.assemble(_training_results.pop(fitted), x)

    def code(self) -> str:
        return re.sub(r"\n\s*", " ", super().code())

    def _seeded_copy(self) -> Any:
        transformer = _own_copy("transformer", self.transformer)
        stream = stream_for(self.seed)
        for name, value in transformer.get_params(deep=True).items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                transformer.set_params(**{name: stream.new_seed()})
        return transformer

    def _target(self, context: Context) -> tuple[Any, Mask]:
        """The outcome, if there is one, in the rows that have it; and which rows those are."""
        names = context.select(self.outcome or context.schema.outcomes)
        outcomes = pick(context.frame, names)
        labelled = np.asarray(outcomes.notna().to_numpy().all(axis=1))
        if not names or not labelled.any():
            return None, np.ones(len(outcomes), dtype=bool)
        warn_of_unlabelled(int((~labelled).sum()), names)
        plain = Intake.of(outcomes, context).plain(outcomes)[labelled].infer_objects().to_numpy()
        return plain[:, 0].copy() if len(names) == 1 else plain.copy(), labelled

    def _names(self, own: list[str], inputs: Names) -> Names:
        if self.prefix:
            return tuple([self.prefix + name for name in own])
        originals = {str(name): name for name in inputs}
        return tuple([originals.get(name, name) for name in own])


def _fit_transform(
    transformer: Any,
    plain: pd.DataFrame,
    rows: Positions,
    y: Any,
    x: pd.DataFrame,
    context: Context,
) -> Any:
    given = _as_input(transformer, plain, rows)
    try:
        with relaying_warnings():
            if hasattr(transformer, "fit_transform"):
                return transformer.fit_transform(given, y)
            transformer.fit(given, y)
            return transformer.transform(given)
    except (ValueError, TypeError) as error:
        # Where the data is to blame, say so as any other step would.
        message, others = str(error), context.schema.not_of_type(names_of(x), NUMERIC)
        if others and re.search("could not convert|float\\(\\) argument|DType", message):
            refuse_types([x[name] for name in others], NUMERIC)
        missing, infinite = "NaN" not in message, "infinity" not in message
        require_values(x, missing=missing, infinite=infinite)
        kind = InputError if len(rows) < 2 else FitError
        raise kind(
            f"{type(transformer).__name__} failed on {counted(len(rows), 'row')}: "
            f"{_first_line(error)}"
        ) from error


def _as_input(transformer: Any, plain: pd.DataFrame, rows: Positions) -> Any:
    """A copy of some rows, which the transformer may overwrite. Vectorizers take one column."""
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    taken = plain.take(rows).copy()
    if isinstance(transformer, BaseEstimator) and plain.shape[1] == 1:
        takes = get_tags(transformer).input_tags
        if takes.string and not takes.two_d_array:
            return taken.iloc[:, 0]
    return taken


def _as_frame(result: Any, rows: Positions) -> pd.DataFrame:
    from scipy.sparse import issparse

    if issparse(result):
        height, width = result.shape
        require_room(height, width, "the dense result", "Have the transformer make fewer columns.")
        result = result.toarray()
    frame = pd.DataFrame(result if isinstance(result, pd.DataFrame) else np.asarray(result))
    if len(frame) != len(rows):
        raise FitError(
            f"the transformer gave {counted(len(frame), 'row')} for {len(rows):,}; it must give "
            "one for each."
        )
    return frame.set_axis(rows).set_axis(range(frame.shape[1]), axis=1)


def _own_names(transformer: Any, result: Any, width: int) -> list[str]:
    if isinstance(result, pd.DataFrame):
        return [str(name) for name in result.columns]
    try:
        return [str(name) for name in transformer.get_feature_names_out()]
    except AttributeError:
        # scikit-learn's own pattern, for a transformer that names nothing.
        return [f"{type(transformer).__name__.lower()}{at}" for at in range(width)]


def _holds_tune(value: object) -> bool:
    parts = list(value.values()) if isinstance(value, Mapping) else value
    return isinstance(parts, list | tuple) and any(
        isinstance(part, Tune) or _holds_tune(part) for part in parts
    )


def _check_parameters(estimators: list[Any]) -> None:
    """scikit-learn would not check them until `fit`, and has no public way to do so sooner."""
    for estimator in estimators:
        checks = all(hasattr(estimator, n) for n in ("_parameter_constraints", "_validate_params"))
        if checks and not isinstance(estimator, type):
            try:
                estimator._validate_params()
            except ValueError as error:
                raise ArgumentError(str(error)) from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."
