"""A split whose training rows are spread evenly over some columns."""

from __future__ import annotations

from recipes_py.arguments import flag, number
from recipes_py.columns.frames import Frame, names_of, numbers, pick
from recipes_py.columns.schema import NUMERIC, Schema
from recipes_py.columns.selectors import Term, as_terms
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import ArgumentError, ColumnError, located
from recipes_py.numerics.distances.kennard_stone import kennard_stone
from recipes_py.numerics.statistics.summary import Summary
from recipes_py.resampling.splits import Split
from recipes_py.sources.memory import rows_to_split


def kennard_stone_split(
    data: Frame, columns: Term, prop: float = 3 / 4, *, scale: bool = False
) -> Split:
    """Split the rows once, so that `training()` covers the space of some columns evenly.

    It takes the two rows that are farthest apart, then each time the row that is farthest from all
    those taken; `in_id` has that order, and a tie goes to the earlier row. Nothing is random. The
    testing rows lie among the training rows, so their error is smaller than a random split's.

    Args:
        data: The rows to split.
        columns: Names or selectors of the numeric columns in which Euclidean distance is measured.
        prop: The share of the rows that go to training.
        scale: Whether to divide each column by its standard deviation first.

    >>> points = pd.DataFrame({"x": [0, 1, 4, 9, 10, 6]})
    >>> kennard_stone_split(points, "x", prop=0.5).training()["x"].tolist()
    [0, 10, 4]
    """
    source = rows_to_split(data)
    frame, prop = source.frame, number(0, 1, exclusive=True)("prop", prop)
    with located("kennard_stone_split"):
        schema = Schema.of(frame, dict.fromkeys(names_of(frame), ()))
        if not (names := as_terms(columns).resolve(schema, frame)):
            raise ColumnError(
                "`columns` chose no column. Give names, or selectors by name or type."
            )
        if wrong := schema.not_of_type(names, NUMERIC):
            refuse_types([frame[name] for name in wrong], NUMERIC, "Leave them out of `columns`.")
        chosen = pick(frame, names)
        require_values(chosen, missing=False, infinite=False, hint="Fill them, or drop the rows.")
    if not (count := int(len(frame) * prop)):
        raise ArgumentError(f"`prop={prop}` of {len(frame)} rows leaves none for training.")
    x = numbers(chosen)
    x = x / Summary.of_rows(x).unit if flag("scale", scale) else x
    return Split(source, in_id=kennard_stone(x, count))
