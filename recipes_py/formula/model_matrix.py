"""The matrix of predictors that a model's formula stands for, with R's columns in R's order."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import compress, product
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import FEWER_COLUMNS, require_room
from recipes_py.columns.batch import Batch
from recipes_py.columns.blanks import filled_names, filled_rows
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, Names, names_of, pick, positions_of, require_columns
from recipes_py.columns.levels import Levels, categorical, known_codes, level_codes, levels_of
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC, type_of, types_by_name
from recipes_py.columns.spellings import Spellings, respelled, spellings_of
from recipes_py.columns.value_checks import (
    checked_numbers,
    explaining_missing,
    missing_causes,
    refuse_types,
)
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import InputError, warn
from recipes_py.formula.call_functions import as_dates, as_numbers, as_times
from recipes_py.formula.calls import Call
from recipes_py.formula.model_formula import ModelFormula, columns_of, label_of
from recipes_py.numerics.arrays import Floats, Mask, Positions, as_slice, missing_rows, other_than
from recipes_py.numerics.sparse.matrix import Matrix, Numbers


@frozen(eq=False)
class Factor:
    """A variable as it stands in one term."""

    source: Name | Call
    learned: tuple[Any, ...] = ()
    contrast: Contrast | None = None
    width: int | None = None
    """The number of columns, for a basis such as `poly(x, 2)`."""
    inputs: Mapping[Name, tuple[str, Spellings]] = field(factory=dict)
    """For a date and for a call's columns, the type in training and the levels that restore it."""

    @property
    def names(self) -> list[Name]:
        label = label_of(self.source)
        if self.contrast and self.contrast.kind != "codes":
            return [f"{label}_{level}" for level in self.contrast.labels]
        return [label] if self.width is None else [f"{label}{at + 1}" for at in range(self.width)]

    def raw(self, frame: pd.DataFrame) -> Any:
        if self.inputs:
            frame = pd.DataFrame(
                {
                    n: _as_trained(frame[n].reset_index(drop=True), *was)
                    for n, was in self.inputs.items()
                }
            )
        if isinstance(self.source, Call):
            return self.source.evaluate(frame, list(self.learned))
        return frame[self.source]

    def values(self, frame: pd.DataFrame) -> Floats:
        raw = self.raw(frame)
        if self.contrast is None:
            return np.asarray(raw) if self.width is not None else as_numbers(raw)[:, None]
        values = np.zeros((len(frame), len(self.contrast.labels)))
        self.contrast.encode(self.contrast.codes_of(raw), out=values)
        return values


@frozen(eq=False)
class ModelMatrix:
    formula: str
    responses: tuple[Factor, ...]
    terms: tuple[tuple[Factor, ...], ...]
    intercept: bool

    @classmethod
    def of_columns(
        cls,
        names: Names,
        contrasts: Mapping[Name, Contrast],
        dates: Mapping[Name, str] | None = None,
    ) -> ModelMatrix:
        """Return the matrix of some columns in their order, with the nominal ones coded."""
        inputs: dict[Name, Any] = {name: {name: (kind, ())} for name, kind in (dates or {}).items()}
        terms = tuple(
            (Factor(name, contrast=contrasts.get(name), inputs=inputs.get(name, {})),)
            for name in names
        )
        return cls("", (), terms, intercept=True)

    @classmethod
    def learn(
        cls, formula: ModelFormula, frame: pd.DataFrame, levels: Callable[[Name], Levels]
    ) -> ModelMatrix:
        types = types_by_name(frame)
        factors = {v: _learned(v, frame, types, levels) for v in formula.variables}
        earlier: dict[Name | Call, list[frozenset[Name | Call]]] = {v: [] for v in factors}
        terms, has_constant = [], formula.intercept
        for term in formula.terms:
            coded, whole = [], frozenset(term)
            for variable in term:
                factor, rest = factors[variable], whole - {variable}
                if factor.contrast:
                    # R drops a level only if an earlier term holds the rest of this one. Without
                    # an intercept, the first nominal variable keeps all its levels in any case.
                    holders = min((earlier[other] for other in rest), key=len, default=[rest])
                    if not (has_constant and any(rest <= each for each in holders)):
                        factor = evolve(
                            factor, contrast=Contrast(factor.contrast.levels, "one_hot")
                        )
                    has_constant = True
                coded.append(factor)
            for variable in term:
                earlier[variable].append(whole)
            terms.append(tuple(coded))
        responses = tuple([learned_response(each, frame) for each in formula.outcomes])
        return cls(formula.text, responses, tuple(terms), formula.intercept)

    def with_codes(self) -> ModelMatrix:
        """Return the matrix with one column, of positions, for each nominal variable that is a
        term.
        """
        terms = [
            (evolve(first, contrast=Contrast(first.contrast.levels, "codes")),)
            if first.contrast and not others
            else (first, *others)
            for first, *others in self.terms
        ]
        return evolve(self, terms=tuple(terms))

    def ordered_in(self, frame: pd.DataFrame) -> Names:
        """Return those of the columns of positions whose levels have an order."""
        coded = [f for f, *_ in self.terms if f.contrast and f.contrast.kind == "codes"]
        return tuple([each.names[0] for each in coded if type_of(each.raw(frame)) == "ordered"])

    def missing_cells(self, frame: pd.DataFrame, *, predictors: bool) -> tuple[Mask, list[Name]]:
        """Return where the outcome is missing, and perhaps each variable; and their labels."""
        factors = {f.source: f for term in self.terms for f in term if predictors}
        factors |= {each.source: each for each in self.responses}
        plain = [source for source in factors if not isinstance(source, Call)]
        calls = {s.text: f.raw(frame) for s, f in factors.items() if isinstance(s, Call)}
        is_missing = [
            np.asarray(pd.isna(v)).reshape(len(frame), -1).any(axis=1) for v in calls.values()
        ]
        missing = np.column_stack([pick(frame, plain).isna().to_numpy(dtype=bool), *is_missing])
        return missing, [*plain, *calls]

    @cached_property
    def columns(self) -> Names:
        """The columns that the predictors are made from."""
        return columns_of(*(factor.source for term in self.terms for factor in term))

    @property
    def levels(self) -> dict[Name, Levels]:
        """Of the matrix's columns that hold positions among levels."""
        coded = [term[0] for term in self.terms if term[0].contrast]
        return {f.names[0]: c.levels for f in coded if (c := f.contrast) and c.kind == "codes"}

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
        require_room(
            len(frame), sum(widths), "the model matrix", f"Use fewer terms. {FEWER_COLUMNS}"
        )
        x, plain = np.empty((len(frame), sum(widths)), order="F"), {}
        for term, start in zip(self.terms, np.cumsum([0, *widths]).tolist(), strict=False):
            first = term[0]
            if not (term[1:] or first.contrast or first.inputs or isinstance(first.source, Call)):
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

    def numbers(self, rows: Batch) -> Numbers:
        """Return the `values` of a batch, in which a sparse column that is a term stays sparse."""
        if rows.sparse is None:
            return self.values(rows.plain)
        own = rows.sparse.places
        kept = [
            not (t[1:] or t[0].contrast or t[0].inputs) and t[0].source in own for t in self.terms
        ]
        others = evolve(self, terms=tuple(compress(self.terms, np.logical_not(kept))))
        names = tuple([label_of(term[0].source) for term in compress(self.terms, kept)])
        at = positions_of(names, self.names)
        parts = [others.values(rows.columns(others.columns)), rows.numbers(names)]
        return Matrix.of(parts, [other_than(at, len(self.names)), at])

    def predicting(self, frame: pd.DataFrame, predict: Callable[[Floats], Floats]) -> Floats:
        """Predict from new data's matrix, with one warning for any rows that get no result."""
        require_columns(frame, self.columns, "The new data")

        def run() -> tuple[Floats, Positions]:
            predictions = predict(self.values(frame))
            if (filled := filled_rows(frame)) is not None:
                predictions[other_than(filled, len(frame))] = np.nan
            return predictions, missing_rows(predictions)

        return explaining_missing(
            run,
            lambda missing: missing_causes(pick(frame, self.columns).take(missing), self.columns),
        )

    def outcomes_in(self, frame: pd.DataFrame) -> pd.DataFrame | None:
        """Return a column for each outcome, or None if the frame lacks what they are made from."""
        needed = columns_of(*(each.source for each in self.responses))
        if not needed or not set(needed).issubset(names_of(frame)):
            return None
        return pd.DataFrame(
            {label_of(each.source): each.raw(frame).array for each in self.responses}
        )


def formula_columns(frame: pd.DataFrame, case_weights: CaseWeights | None) -> Names:
    """Return the columns that a formula can name."""
    weights = None if case_weights is None else case_weights.name
    return tuple([name for name in filled_names(frame) if name != weights])


def learned_response(outcome: Name | Call, frame: pd.DataFrame) -> Factor:
    learned: list[Any] = []
    if isinstance(outcome, Call) and np.ndim(outcome.evaluate(frame, learned)) != 1:
        raise InputError(f"the outcome {outcome.text!r} must be one column.")
    inputs = _inputs(outcome.columns, frame) if isinstance(outcome, Call) else {}
    return Factor(outcome, tuple(learned), inputs=inputs)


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
        if types[variable] in DATED:
            return Factor(variable, inputs=_inputs((variable,), frame))
        if types[variable] not in NUMERIC:
            taken = NUMERIC | NOMINAL | DATED
            refuse_types([frame[variable]], taken, "Make numbers or categories of them.")
        return Factor(variable)
    learned: list[Any] = []
    raw = variable.evaluate(frame, learned)
    factor = Factor(variable, tuple(learned), inputs=_inputs(variable.columns, frame))
    if np.ndim(raw) == 2:
        return evolve(factor, width=raw.shape[1])
    if type_of(raw) not in NOMINAL:
        return factor
    return evolve(factor, contrast=Contrast.of(levels_of(raw), ordered=type_of(raw) == "ordered"))


def _inputs(names: Names, frame: pd.DataFrame) -> dict[Name, tuple[str, Spellings]]:
    inputs = {}
    for name in names:
        levels: Spellings | None = None
        kind = type_of(column := frame[name])
        if kind == "ordered":
            levels = levels_of(column)
        elif kind in ("string", "factor") and (levels := spellings_of(column)) is not None:
            kind = "string"
        inputs[name] = kind, () if levels is None else levels
    return inputs


def _as_trained(column: pd.Series[Any], kind: str, levels: Spellings) -> pd.Series[Any]:
    """Return a column with the meaning that it had in training, whatever its type now."""
    now = type_of(column)
    if kind == "ordered" and isinstance(levels, tuple):
        ranked = categorical(known_codes(column, levels), levels, ordered=True)
        return pd.Series(ranked, name=column.name)
    if kind == "string" and now in NUMERIC:
        return respelled(column, levels)
    if (kind in DATED) != (now in DATED) and column.notna().any():
        taken = DATED if kind in DATED else frozenset({kind})
        refuse_types([column], taken, "They had that type in the training data.")
    if kind in DATED and kind != now:
        return as_dates(column) if kind == "date" else as_times(column)
    return column


def without_unused_levels(matrix: ModelMatrix, frame: pd.DataFrame) -> ModelMatrix:
    def pruned(factor: Factor) -> Factor:
        if factor.contrast is None:
            return factor
        levels = factor.contrast.levels
        codes = level_codes(factor.raw(frame), levels)
        counts = np.bincount(codes[codes >= 0], minlength=len(levels))
        present = tuple(level for level, count in zip(levels, counts, strict=True) if count)
        if len(present) < 2:
            warn(f"{label_of(factor.source)!r} has a single level, so it explains nothing.")
        return evolve(factor, contrast=evolve(factor.contrast, levels=present))

    return evolve(matrix, terms=tuple(tuple(map(pruned, term)) for term in matrix.terms))
