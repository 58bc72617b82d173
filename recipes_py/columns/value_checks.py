"""Checks that columns have the types and values that a step or model can take."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from recipes_py.columns.frames import (
    STRAY_VALUES,
    Name,
    Names,
    names_of,
    numbers,
    pick,
    unnamed_among,
)
from recipes_py.columns.levels import levels_of
from recipes_py.columns.schema import DATED, NOMINAL, NUMERIC, TYPE_FAMILIES, type_of, types_of
from recipes_py.columns.text_checks import require_not_misread
from recipes_py.errors import (
    DROPPED_ROWS,
    ColumnTypeError,
    InputError,
    MissingResultWarning,
    collecting,
    counted,
    issue,
    listed,
    warn,
)
from recipes_py.numerics.arrays import Floats, Mask, Positions

T = TypeVar("T")

_DESCRIPTIONS = {type: type for type in TYPE_FAMILIES} | {
    **dict.fromkeys(["double", "integer"], "numbers"),
    **dict.fromkeys(DATED, "dates"),
    "string": "text",
    "factor": "categories",
    "ordered": "ordered categories",
    "logical": "booleans",
    "other": "other objects",
}


def refuse_types(
    columns: Sequence[pd.Series[Any]], accepted: frozenset[str], hint: str | None = None
) -> NoReturn:
    """Raise the error for columns of the wrong type; for misread text, name that as the cause."""
    types = [type_of(column) for column in columns]
    for column, type in zip(columns, types, strict=True):
        if type == "string" and accepted != {"tokens"}:
            require_not_misread(column, levels_of(column))
    if hint is None:
        hint = _type_hint(set(types), accepted)
    wanted = " or ".join(dict.fromkeys(v for k, v in _DESCRIPTIONS.items() if k in accepted))
    wanted = {NUMERIC: "numeric", NOMINAL: "nominal"}.get(accepted, wanted)
    found = " and ".join(dict.fromkeys(_DESCRIPTIONS[type] for type in types))
    raise ColumnTypeError(
        f"the columns must be {wanted}, but found {found} in "
        f"{listed(column.name for column in columns)}. {hint}".strip()
    ).about(column.name for column in columns)


def checked_numbers(frame: pd.DataFrame) -> Floats:
    """Return a frame's values, refusing any column that holds something other than numbers."""
    types = zip(names_of(frame), types_of(frame), strict=True)
    odd = [frame[name] for name, type in types if type not in NUMERIC]
    if wrong := [column for column in odd if column.notna().any()]:
        refuse_types(wrong, NUMERIC, "")
    return numbers(frame)


def require_values(
    x: pd.DataFrame,
    *,
    missing: bool,
    infinite: bool,
    hint: str = "Impute them with a step_impute_*() step, or drop the rows with step_naomit().",
) -> None:
    """Refuse missing or infinite values in some columns, unless they are taken."""
    if not missing and (is_missing := x.isna().to_numpy()).any():
        hint = stray_row_hint(x, is_missing) or hint
        if unnamed := unnamed_among(columns_where(is_missing, names_of(x))):
            hint = f"{listed(unnamed)} had no name in the file, {STRAY_VALUES}."
        raise InputError(
            f"cannot take missing values, and {_found(is_missing, names_of(x))}. {hint}"
        ).about(columns_where(is_missing, names_of(x)))
    if not infinite:
        require_no_infinity(*infinite_cells(x))


def infinite_cells(x: pd.DataFrame) -> tuple[Mask, Names]:
    """Return a mask of the infinite values in the columns that could have any, and their names."""
    floats = [n for n, type in zip(names_of(x), types_of(x), strict=True) if type == "double"]
    return np.isinf(numbers(pick(x, floats))), tuple(floats)


def stray_row_hint(x: pd.DataFrame, is_missing: Mask) -> str:
    """Return a hint if the missing values are all in a few rows that are not real observations."""
    at = np.flatnonzero(is_missing.any(axis=1))
    if len(at) > max(3, len(x) // 10) or len(at) == len(x):
        return ""
    labels, numeric = listed(x.index[at]), x.select_dtypes("number")
    if x.shape[1] > 2 and is_missing[at].all():
        return (
            f"The rows labelled {labels} have no value in any of these columns, like a heading, a "
            "note or a separator. Drop them if so; otherwise impute them with a step_impute_*() "
            "step."
        )
    if len(at) == 1 and at[0] == len(x) - 1 > 2:
        values = numbers(numeric)
        if (np.isclose(values[:-1].sum(axis=0), values[-1], rtol=1e-6) & (values[-1] != 0)).any():
            return f"The last row, labelled {labels}, holds the others' total. Drop it."
    return ""


def require_no_infinity(infinite: Mask, names: Names) -> None:
    if infinite.any():
        raise InputError(
            f"cannot take infinite values, and {_found(infinite, names)}. Replace them, or drop "
            "the rows; if they are logarithms of 0, give step_log() an offset=."
        ).about(columns_where(infinite, names))


def warn_of_dropped_rows(missing: Mask, names: Sequence[Name]) -> None:
    """Count the rows that are about to be dropped for these missing values, if there are any."""
    if dropped := int(missing.any(axis=1).sum()):
        warn_of_dropped(dropped, len(missing), columns_where(missing, names))


def warn_of_dropped(dropped: int, rows: int, names: Sequence[Name]) -> None:
    warn(
        f"dropped {dropped:,} of {counted(rows, 'row')} for missing values in {listed(names)}.",
        kind=DROPPED_ROWS,
        columns=names,
        category=MissingResultWarning,
    )


def columns_where(cells: Mask, names: Sequence[Name]) -> list[Name]:
    """Return the names of the columns in which a mask holds anywhere."""
    return [names[position] for position in np.flatnonzero(cells.any(axis=0)).tolist()]


def _found(cells: Mask, names: Names) -> str:
    return (
        f"found {int(cells.sum()):,} in {listed(columns_where(cells, names))} "
        f"({counted(int(cells.any(axis=1).sum()), 'row')})"
    )


def _type_hint(types: set[str], accepted: frozenset[str]) -> str:
    if "tokens" in types:
        return "Make numbers of tokens with step_tf(), step_tfidf() or step_texthash()."
    if accepted == {"tokens"}:
        return "Put step_tokenize() first."
    if accepted == NUMERIC and types & NOMINAL:
        return (
            "Put step_dummy(all_nominal_predictors()) first, or leave them out: select "
            "all_numeric_predictors(), or give them another role with update_role(). Free text "
            "needs step_tokenize() and step_tfidf()."
        )
    if types & DATED:
        return "Make features of dates with step_date(), or give them a role with update_role()."
    if accepted == NOMINAL:
        return "If they are categories, convert them with .astype('category')."
    return ""


def explaining_missing(
    run: Callable[[], tuple[T, Positions]], causes_in: Callable[[Positions], list[str]]
) -> T:
    """Run something that also says which input rows it left with missing results.

    The causes, whether in those rows or reported along the way, are given in one warning.
    """
    with collecting() as warnings:
        result, missing = run()
    reported = []
    for warning in warnings:
        if len(missing) and isinstance(warning, MissingResultWarning):
            reported.append(str(warning))
        else:
            issue(warning)
    if len(missing):
        lead = f"Results are missing for {counted(len(missing), 'row')}."
        message = " ".join([lead, *causes_in(missing), *reported])
        warn(message, kind="missing results", category=MissingResultWarning)
    return result


def missing_causes(rows: pd.DataFrame, fillable: Container[Name]) -> list[str]:
    """Return sentences about the missing and infinite values in some rows."""
    causes = []
    if is_missing := columns_where(rows.isna().to_numpy(), names_of(rows)):
        causes.append(f"There are missing values in {listed(is_missing)}.")
        if any(name in fillable for name in is_missing):
            causes.append("A step_impute_*() step or step_unknown() would fill them.")
    if endless := columns_where(*infinite_cells(rows)):
        causes.append(f"There are infinite values in {listed(endless)}.")
    return causes
