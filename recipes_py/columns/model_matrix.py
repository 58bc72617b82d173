"""The matrix of predictors that a model's formula stands for, with R's columns in R's order."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import require_room
from recipes_py.columns.calls import Call
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import (
    Name,
    Names,
    as_frame,
    names_of,
    pick,
    require_columns,
    warn_if_shifted,
)
from recipes_py.columns.levels import KnownLevels, Levels, known_codes, level_codes, levels_of
from recipes_py.columns.model_formula import ModelFormula, columns_of, label_of, parse_model_formula
from recipes_py.columns.schema import NOMINAL, NUMERIC, type_of, types_by_name
from recipes_py.columns.value_checks import (
    checked_numbers,
    refuse_types,
    require_no_infinity,
    warn_of_dropped_rows,
    with_gaps_explained,
)
from recipes_py.errors import InputError, listed, warn
from recipes_py.numerics.arrays import Floats, Positions, as_slice, missing_rows


@frozen(eq=False)
class Factor:
    """A variable as it stands in one term."""

    source: Name | Call
    learned: tuple[Any, ...] = ()
    contrast: Contrast | None = None
    width: int | None = None
    """The number of columns, for a basis such as `poly(x, 2)`."""

    @property
    def names(self) -> list[Name]:
        label = label_of(self.source)
        if self.contrast:
            return [f"{label}_{level}" for level in self.contrast.labels]
        return [label] if self.width is None else [f"{label}{at + 1}" for at in range(self.width)]

    def raw(self, frame: pd.DataFrame) -> Any:
        if isinstance(self.source, Call):
            return self.source.evaluate(frame, list(self.learned))
        return frame[self.source]

    def values(self, frame: pd.DataFrame) -> Floats:
        raw = self.raw(frame)
        if self.contrast is None:
            return np.asarray(raw) if self.width is not None else checked_numbers(raw.to_frame())
        values = np.zeros((len(frame), len(self.contrast.labels)))
        self.contrast.encode(known_codes(raw, self.contrast.levels), out=values)
        return values


@frozen(eq=False)
class ModelMatrix:
    formula: str
    response: Factor | None
    terms: tuple[tuple[Factor, ...], ...]
    intercept: bool

    @classmethod
    def of_numbers(cls, names: Names) -> ModelMatrix:
        return cls("", None, tuple((Factor(name),) for name in names), intercept=True)

    @classmethod
    def learn(
        cls, formula: ModelFormula, frame: pd.DataFrame, levels: Callable[[Name], Levels]
    ) -> ModelMatrix:
        types = types_by_name(frame)
        factors = {v: _learned(v, frame, types, levels) for v in formula.variables}
        seen: set[frozenset[Name | Call]] = {frozenset()} if formula.intercept else set()
        terms = []
        for term in formula.terms:
            coded = []
            for variable in term:
                factor, rest = factors[variable], frozenset(term) - {variable}
                # R drops a level only if the rest of the term is already in the model.
                if (
                    factor.contrast
                    and rest not in seen
                    and not any(rest < each for each in seen if rest)
                ):
                    factor = evolve(factor, contrast=Contrast(factor.contrast.levels, "one_hot"))
                    seen.add(frozenset())
                coded.append(factor)
            seen.add(frozenset(term))
            terms.append(tuple(coded))
        outcome = formula.outcome
        response = None if outcome is None else learned_response(outcome, frame)
        return cls(formula.text, response, tuple(terms), formula.intercept)

    @property
    def outcome(self) -> Name | None:
        return None if self.response is None else label_of(self.response.source)

    @cached_property
    def columns(self) -> Names:
        """The columns that the predictors are made from."""
        return columns_of(*(factor.source for term in self.terms for factor in term))

    @cached_property
    def names(self) -> Names:
        names: list[Name] = []
        for term in self.terms:
            # The first factor changes fastest.
            for parts in product(*(factor.names for factor in reversed(term))):
                names.append(parts[0] if len(parts) == 1 else ":".join(map(str, parts[::-1])))
        return tuple(names)

    def values(self, frame: pd.DataFrame) -> Floats:
        widths = [math.prod(len(factor.names) for factor in term) for term in self.terms]
        require_room(len(frame), sum(widths), "the model matrix", "Use fewer terms or levels.")
        x, plain = np.empty((len(frame), sum(widths)), order="F"), {}
        for term, start in zip(self.terms, np.cumsum([0, *widths]).tolist(), strict=False):
            first = term[0]
            if len(term) == 1 and not first.contrast and not isinstance(first.source, Call):
                plain[first.source] = start
                continue
            block = first.values(frame)
            for factor in term[1:]:
                with np.errstate(invalid="ignore"):
                    block = np.hstack(
                        [block[:, :0], *(block * c[:, None] for c in factor.values(frame).T)]
                    )
            x[:, start : start + block.shape[1]] = block
        places = as_slice(np.array(list(plain.values()), dtype=np.intp))
        x[:, places] = checked_numbers(pick(frame, list(plain)))
        return x

    def predicting(self, frame: pd.DataFrame, predict: Callable[[Floats], Floats]) -> Floats:
        """Predict from new data's matrix, with one warning for any rows that get no result."""
        require_columns(frame, self.columns, "The new data")

        def run() -> tuple[Floats, Positions]:
            predictions = predict(self.values(frame))
            return predictions, missing_rows(predictions)

        return with_gaps_explained(run, frame, self.columns)

    def outcome_in(self, frame: pd.DataFrame) -> pd.Series[Any] | None:
        response = self.response
        if response is None or not set(columns_of(response.source)).issubset(names_of(frame)):
            return None
        return pd.Series(response.raw(frame))


@frozen(eq=False)
class ModelRows:
    """The complete rows of a frame, as a formula's matrix and outcome."""

    matrix: ModelMatrix
    x: Floats
    _outcome: pd.Series[Any] | None
    kept: Positions
    dropped: int

    def outcome(self) -> pd.Series[Any]:
        if self._outcome is None:
            raise InputError(f"the formula {self.matrix.formula!r} has no outcome.")
        return self._outcome

    def numeric_outcome(self) -> Floats:
        y = checked_numbers(self.outcome().to_frame())
        require_no_infinity(np.isinf(y), (str(self.matrix.outcome),))
        return y.ravel()


def model_frame(formula: str, data: object) -> ModelRows:
    """As in R: drop the incomplete rows, then the levels that none of the others has."""
    frame = as_frame(data)
    parsed = parse_model_formula(formula, names_of(frame))
    if not len(frame):
        raise InputError("`data` has no rows.")
    warn_if_shifted(frame)
    used = pick(frame, columns_of(parsed.outcome, *parsed.variables))
    matrix = ModelMatrix.learn(parsed, used, KnownLevels(used).of)
    factors = {f.source: f for term in matrix.terms for f in term}
    if matrix.response:
        factors[matrix.response.source] = matrix.response
    plain = [source for source in factors if not isinstance(source, Call)]
    calls = {s.text: f.raw(used) for s, f in factors.items() if isinstance(s, Call)}
    holes = [np.asarray(pd.isna(raw)).reshape(len(used), -1).any(axis=1) for raw in calls.values()]
    missing = np.column_stack([pick(used, plain).isna().to_numpy(dtype=bool), *holes])
    kept = np.flatnonzero(~missing.any(axis=1))
    if not len(kept):
        worst = [*plain, *calls][int(missing.sum(axis=0).argmax())]
        raise InputError(f"every row has a missing value, most of them in {worst!r}.")
    warn_of_dropped_rows(missing, [*plain, *calls])
    complete = used if len(kept) == len(used) else used.take(kept)
    matrix = _without_unused_levels(matrix, complete)
    x = matrix.values(complete)
    require_no_infinity(~np.isfinite(x), matrix.names)
    if len(set(matrix.names)) < len(matrix.names):
        repeats = pd.Index(matrix.names)[pd.Index(matrix.names).duplicated()]
        raise InputError(f"the names of two terms clash: {listed(repeats)}. Rename a column.")
    return ModelRows(matrix, x, matrix.outcome_in(complete), kept, len(used) - len(kept))


def learned_response(outcome: Name | Call, frame: pd.DataFrame) -> Factor:
    learned: list[Any] = []
    if isinstance(outcome, Call) and np.ndim(outcome.evaluate(frame, learned)) != 1:
        raise InputError(f"the outcome {outcome.text!r} must be one column.")
    return Factor(outcome, tuple(learned))


def _learned(
    variable: Name | Call,
    frame: pd.DataFrame,
    types: dict[Name, str],
    levels: Callable[[Name], Levels],
) -> Factor:
    if not isinstance(variable, Call):
        if types[variable] in NOMINAL:
            contrast = Contrast.of(levels(variable), ordered=types[variable] == "ordered")
            return Factor(variable, contrast=contrast)
        if types[variable] not in NUMERIC:
            refuse_types(
                [frame[variable]], NUMERIC | NOMINAL, "Make numbers or categories of them."
            )
        return Factor(variable)
    learned: list[Any] = []
    raw = variable.evaluate(frame, learned)
    if np.ndim(raw) == 2:
        return Factor(variable, tuple(learned), width=raw.shape[1])
    if type_of(raw) not in NOMINAL:
        return Factor(variable, tuple(learned))
    contrast = Contrast.of(levels_of(raw), ordered=type_of(raw) == "ordered")
    return Factor(variable, tuple(learned), contrast)


def _without_unused_levels(matrix: ModelMatrix, frame: pd.DataFrame) -> ModelMatrix:
    def pruned(factor: Factor) -> Factor:
        if factor.contrast is None:
            return factor
        levels = factor.contrast.levels
        counts = np.bincount(level_codes(factor.raw(frame), levels), minlength=len(levels))
        present = tuple(level for level, count in zip(levels, counts, strict=True) if count)
        if len(present) < 2:
            warn(f"{label_of(factor.source)!r} has a single level, so it explains nothing.")
        return evolve(factor, contrast=evolve(factor.contrast, levels=present))

    return evolve(matrix, terms=tuple(tuple(map(pruned, term)) for term in matrix.terms))
