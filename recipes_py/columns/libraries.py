"""Frames of other libraries, such as polars and pyarrow: into pandas, and back out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

import pandas as pd

from recipes_py.catalog import other_source
from recipes_py.columns.collation import sorted_levels
from recipes_py.errors import ArgumentTypeError, InputError, listed
from recipes_py.extras import require_extra


def library_of(data: object) -> str | None:
    """Return the library whose frame this is; None for pandas, and for what is no frame at all."""
    if isinstance(data, pd.DataFrame | str | dict | list | None):
        return None
    if source := other_source(data):
        raise ArgumentTypeError(source.not_in_memory)
    import narwhals as nw

    try:
        wrapped: Any = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"The data has duplicate column names; rename them. {error}") from None
    if isinstance(wrapped, nw.LazyFrame):
        verb = {"duckdb": "df", "ibis": "execute", "polars": "collect"}.get(
            str(wrapped.implementation), "toPandas"
        )
        raise ArgumentTypeError(f"A lazy frame has no rows yet. Call .{verb}() on it first.")
    return str(wrapped.implementation) if isinstance(wrapped, nw.DataFrame) else None


def to_pandas(data: Any) -> pd.DataFrame:
    import narwhals as nw

    pa = require_extra("pyarrow", "polars", "A frame of another library than pandas")
    wrapped = nw.from_native(data, eager_only=True)
    types = {name: type for name, type in wrapped.schema.items() if not type.is_float()}
    if wide := [name for name, type in types.items() if str(type).endswith("Int128")]:
        raise InputError(
            f"pandas has no 128-bit integers; cast {listed(wide)} to Int64 or Float64."
        )
    table = wrapped.to_arrow()
    for at, field in enumerate(table.schema):
        # polars' codes are unsigned, which not every pyarrow can turn into pandas'.
        if pa.types.is_dictionary(field.type):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(at, field.name, table[at].cast(signed))
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, use_threads=len(table) > 10_000)
    for name, type in types.items():
        if type == nw.Enum:
            # An enum has an order, but it is a factor: its levels need not be a scale.
            frame[name] = frame[name].cat.set_categories(type.categories, ordered=False)
        elif type == nw.Categorical and wrapped.implementation.is_polars():
            # polars numbers its categories as it meets them, in any frame of the process.
            present = frame[name].cat.remove_unused_categories()
            frame[name] = present.cat.reorder_categories(sorted_levels(present.cat.categories))
        elif type.is_integer() and table[name].null_count:
            # As floats, large ids would lose digits.
            frame[name] = pd.arrays.ArrowExtensionArray(table[name])
    return frame


def in_library(frame: pd.DataFrame, library: str | None) -> pd.DataFrame:
    """Return a result as a library's own kind of frame, with nulls for missing values."""
    if library is None:
        return frame
    import narwhals as nw
    import pyarrow as pa

    columns = {str(name): column for name, column in frame.items()}
    for name, column in columns.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = _storable(column, library)
    table = pa.table({name: pa.array(each, from_pandas=True) for name, each in columns.items()})
    if library != "polars":
        return _native(nw.from_arrow(table, backend=library))  # type: ignore[arg-type]
    levels = {
        name: nw.Enum([str(level) for level in column.dtype.categories])
        for name, column in columns.items()
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    for name, enum in levels.items():
        texts = pa.array(columns[name].cat.rename_categories(list(enum.categories))).cast(
            pa.string()
        )
        table = table.set_column(table.column_names.index(name), name, texts)
    result = nw.from_arrow(table, backend="polars")
    casts = [nw.col(name).cast(enum) for name, enum in levels.items()]
    return _native(result.with_columns(casts) if casts else result)


def _storable(column: pd.Series[Any], library: str) -> pd.Series[Any]:
    """Return a categorical column in a form in which another library keeps its values."""
    levels = column.cat.categories
    if library == "polars" and levels.dtype.kind in "biuf":
        # polars' categories are always text, and "True" would not equal the outcome's True.
        values = pd.array(levels.to_numpy()).take(column.cat.codes.to_numpy(), allow_fill=True)
        return pd.Series(values, column.index)
    if levels.inferred_type in ("mixed", "mixed-integer"):
        return column.cat.rename_categories(str)
    return column


def as_given(
    result: pd.DataFrame, given: Any, untouched: Iterable[Any] | None = None
) -> pd.DataFrame:
    """Return a result as the kind of frame that it was made from.

    The `untouched` columns, by default all that the two share, are taken as they were given.
    """
    if (library := library_of(given)) is None:
        return result
    import narwhals as nw

    source = nw.from_native(given, eager_only=True)
    same = set(source.columns).intersection(result.columns if untouched is None else untouched)
    kept = [name for name in result.columns.tolist() if name in same]
    if not kept:
        return in_library(result, library)
    rows = source.select(kept)
    if not result.index.equals(pd.RangeIndex(len(source))):
        rows = rows[result.index.tolist()]
    if others := [at for at, name in enumerate(result.columns.tolist()) if name not in same]:
        made = nw.from_native(in_library(result.take(others, axis=1), library), eager_only=True)
        rows = nw.concat([rows, made], how="horizontal")
    return _native(rows.select([str(name) for name in result.columns]))


def _native(wrapped: Any) -> pd.DataFrame:
    """Return a frame of its own library. It is annotated as pandas', which most callers have."""
    return cast("pd.DataFrame", wrapped.to_native())
