"""A Dask frame after one pass: its partitions' sizes, and a sample that has all its levels.

Recipes are checked and planned on the sample. The only figures that come from it are the limits of
`applicability()`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from attrs import frozen
from dask.dataframe.dispatch import make_meta

from recipes_py.columns.blanks import filled_rows
from recipes_py.columns.frames import Name, Names, as_frame, column_of, names_of, pick
from recipes_py.columns.levels import MOST_LEVELS
from recipes_py.columns.schema import NOMINAL, types_of
from recipes_py.dask_support.passes import one_pass
from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Mask, Positions, other_than
from recipes_py.storage.fingerprints import fingerprint

T = TypeVar("T")

SAMPLE_CELLS, FEWEST_SAMPLED = 2**18, 1024


@frozen(eq=False)
class Survey:
    parts: Sequence[Any]
    """The partitions as tasks. They are kept, since Dask may divide the same frame another way."""
    edges: Positions
    fingerprints: Sequence[str]
    """A fingerprint of a few rows of each partition."""
    sample: pd.DataFrame
    """Random rows, followed by example rows: the first with each level, and the first with a
    missing and with a known value in each column.
    """
    drawn: Positions
    """Where the sample's random rows stand among the rows of the partitions."""
    high_cardinality: Names
    """The columns of text with too many values for the sample to have them all."""
    rows: Positions | None
    """The rows that hold anything; None for all."""

    def __len__(self) -> int:
        return int(self.edges[-1]) if self.rows is None else len(self.rows)

    def spread(self, values: Any, others: int) -> Any:
        """Expand a value for each of the `rows` to one for every row of the partitions."""
        if self.rows is None:
            return values
        spread = np.full(self.edges[-1], others, dtype=values.dtype)
        spread[self.rows] = values
        return spread

    def read(
        self,
        read: Callable[..., T],
        per_row: Sequence[Any],
        merge: Callable[[Sequence[T]], T],
        label: str,
        verbose: bool = False,
    ) -> T:
        """Make one pass.

        `read` gets a partition, its first row's position, and its part of each array.
        """
        extras = [
            (fingerprint, span.start, [each[span] for each in per_row])
            for fingerprint, span in zip(self.fingerprints, self._spans(), strict=True)
        ]
        return one_pass(
            self.parts, partial(_as_surveyed, read, self._levels), extras, merge, label, verbose
        )

    def take(self, rows: Positions) -> Any:
        """Return a lazy frame of some of the `rows`, in the frame's own order."""
        import dask.dataframe as dd
        from dask.delayed import delayed

        places, wanted = (
            rows if self.rows is None else self.rows[rows],
            np.zeros(self.edges[-1], bool),
        )
        wanted[places] = True
        parts = [
            delayed(_as_surveyed)(_taken, self._levels, part, (fingerprint, 0, [wanted[span]]))
            for part, fingerprint, span in zip(
                self.parts, self.fingerprints, self._spans(), strict=True
            )
        ]
        return dd.from_delayed(parts, meta=self.sample.iloc[:0], verify_meta=False)

    @property
    def _levels(self) -> dict[Name, pd.Index[Any]]:
        dtypes = zip(names_of(self.sample), self.sample.dtypes, strict=True)
        return {
            name: each.categories for name, each in dtypes if isinstance(each, pd.CategoricalDtype)
        }

    def _spans(self) -> Iterator[slice]:
        return (slice(*pair) for pair in pairwise(self.edges.tolist()))


def without_rows(data: Any) -> Any:
    """Return an empty pandas frame with a Dask frame's columns and types."""
    return make_meta(data)  # type: ignore[no-untyped-call]


def surveyed(data: Any, columns: dict[str, object] | None = None) -> tuple[Survey, pd.DataFrame]:
    """Read a Dask frame once. Also gives the whole of the columns that some arguments name."""
    meta = as_frame(without_rows(data))
    given = {argument: name for argument, name in (columns or {}).items() if name is not None}
    keys: Any = tuple(
        dict.fromkeys(column_of(meta, name, each).name for each, name in given.items())
    )
    size, parts = max(SAMPLE_CELLS // max(meta.shape[1], 1), FEWEST_SAMPLED), data.to_delayed()
    read, merge = partial(_survey, keys, size), partial(_merged, size)
    found = one_pass(parts, read, range(len(parts)), merge, "Surveying")
    edges = np.cumsum([0, *found.sizes])
    empty = np.concatenate([own + start for own, start in zip(found.empty, edges, strict=False)])
    rows = other_than(empty, edges[-1]) if len(empty) else None
    drawn = found.drawn if len(found.drawn) else found.drawn.astype(meta.dtypes.to_dict())
    others = found.examples[~np.isin(found.example_keys, found.lots)]
    sample, places = _stacked([drawn, others]), edges[found.places[:, 0]] + found.places[:, 1]
    survey = Survey(parts, edges, found.fingerprints, sample, places, found.high_cardinality, rows)
    whole = _stacked(found.keys) if keys else pd.DataFrame(index=range(edges[-1]))
    return survey, whole if rows is None else whole.take(rows)


@frozen(eq=False)
class _Findings:
    sizes: list[int]
    fingerprints: list[str]
    empty: list[Positions]
    keys: list[pd.DataFrame]
    drawn: pd.DataFrame
    lots: Any
    """The random keys of the sampled rows. The rows with the smallest keys are kept."""
    places: Positions
    """For each of those rows, its partition and its position there."""
    examples: pd.DataFrame
    example_keys: Any
    high_cardinality: Names


def _survey(keys: Names, size: int, part: pd.DataFrame, at: int) -> _Findings:
    whole = frame = as_frame(part)
    empty = np.empty(0, dtype=np.intp)
    if (filled := filled_rows(frame)) is not None:
        frame, empty = frame.take(filled), other_than(filled, len(frame))
    lots = np.random.default_rng(at).random(len(frame))
    drawn, (shown, high_cardinality) = _lowest(lots, size), _example_rows(frame, ())
    kept = pick(whole, keys).reset_index(drop=True)
    texts = [n for n, type in zip(keys, types_of(kept), strict=True) if type == "string"]
    return _Findings(
        [len(whole)],
        [_fingerprint(whole)],
        [empty],
        [kept.astype(dict.fromkeys(texts, "category")).copy()] if keys else [],
        frame.take(drawn),
        lots[drawn],
        np.column_stack([np.full(len(drawn), at), drawn if filled is None else filled[drawn]]),
        frame.take(shown),
        lots[shown],
        high_cardinality,
    )


def _merged(size: int, parts: Sequence[_Findings]) -> _Findings:
    lots = np.concatenate([part.lots for part in parts])
    examples, drawn = _stacked([part.examples for part in parts]), _lowest(lots, size)
    shown, high_cardinality = _example_rows(
        examples, tuple({n for part in parts for n in part.high_cardinality})
    )
    return _Findings(
        [each for part in parts for each in part.sizes],
        [each for part in parts for each in part.fingerprints],
        [each for part in parts for each in part.empty],
        [each for part in parts for each in part.keys],
        _stacked([part.drawn for part in parts]).take(drawn),
        lots[drawn],
        np.concatenate([part.places for part in parts])[drawn],
        examples.take(shown),
        np.concatenate([part.example_keys for part in parts])[shown],
        high_cardinality,
    )


def _lowest(lots: Any, size: int) -> Positions:
    return np.sort(np.argpartition(lots, size)[:size]) if len(lots) > size else np.arange(len(lots))


def _example_rows(frame: pd.DataFrame, high_cardinality: Names) -> tuple[Positions, Names]:
    if not len(frame):
        return np.empty(0, dtype=np.intp), high_cardinality
    rows = []
    for name, type in zip(names_of(frame), types_of(frame), strict=True):
        column = frame[name]
        missing = np.asarray(column.array.isna())
        rows.append([missing.argmax(), missing.argmin()])
        if type in NOMINAL and name not in high_cardinality:
            firsts = np.flatnonzero(~column.duplicated())
            if len(firsts) > MOST_LEVELS:
                high_cardinality += (name,)
            else:
                rows.append(firsts)  # type: ignore[arg-type]
    return np.unique(np.concatenate(rows)), high_cardinality


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate frames. Categories keep their order, or are sorted if the partitions differ."""
    levels = {}
    for name, dtype in frames[0].dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            each = [frame[name].astype("category").cat.categories for frame in frames]
            longest = max(each, key=len)
            union = longest.append([one for one in each if len(one)]).unique()
            levels[name] = longest if len(union) == len(longest) else union.sort_values()
    full = [frame for frame in frames if len(frame)] or frames[:1]
    return pd.concat([_with_levels(frame, levels) for frame in full])


def _with_levels(frame: pd.DataFrame, levels: dict[Any, pd.Index[Any]]) -> pd.DataFrame:
    frame = frame.copy(deep=False) if levels else frame
    for name, categories in levels.items():
        frame[name] = frame[name].astype("category").cat.set_categories(categories)
    return frame


def _fingerprint(part: pd.DataFrame) -> str:
    return fingerprint(len(part), repr(part.iloc[:: len(part) // 16 + 1].to_numpy().tolist()))


def _as_surveyed(read: Callable[..., T], levels: Any, part: pd.DataFrame, extra: Any) -> T:
    fingerprint, start, per_row = extra
    if _fingerprint(frame := as_frame(part)) != fingerprint:
        raise InputError(
            "The rows are not those of the last pass: the files have changed, or the frame is "
            "shuffled anew each time. Write it to Parquet, and split that."
        )
    return read(_with_levels(frame, levels), start, *per_row)


def _taken(frame: pd.DataFrame, start: int, wanted: Mask) -> pd.DataFrame:
    return frame.take(np.flatnonzero(wanted))
