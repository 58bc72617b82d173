"""Dummies for rows that have several levels at once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, optional, text
from recipes_py.columns.batch import Batch
from recipes_py.columns.collation import sorted_levels
from recipes_py.columns.contrasts import Contrast
from recipes_py.columns.frames import Name, names_of
from recipes_py.columns.levels import (
    MISSING,
    NOVEL_HINT,
    UNKNOWN,
    Levels,
    distinct_texts,
    level_codes,
)
from recipes_py.columns.schema import NOMINAL, TEXT
from recipes_py.columns.value_checks import refuse_types
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import ArgumentError, InputError, listed
from recipes_py.numerics.sparse.block import SparseBlock, Sparsity
from recipes_py.params.tunable import arg
from recipes_py.steps.core.sparse import FittedBlocks, sparse_arg
from recipes_py.steps.core.step import Context, Step
from recipes_py.steps.encoding.dummies import Naming, dummy_names, naming_arg
from recipes_py.steps.encoding.patterns import regex
from recipes_py.steps.levels.categories import (
    frequent,
    pooling_arg,
    require_free_level,
    retained_levels,
)


@frozen
class Splitter:
    """Finds the labels in a text, as the matches of a pattern or as what lies between them."""

    pattern: str
    between: bool

    def labels(self, texts: Iterable[str]) -> list[list[str]]:
        pattern = re.compile(self.pattern)
        if self.between:
            # `split` puts the pattern's own groups among the pieces.
            found = (pattern.split(each)[:: pattern.groups + 1] for each in texts)
        else:
            found = ([match[0] for match in pattern.finditer(each)] for each in texts)
        return [[label for label in labels if label] for labels in found]


@frozen(kw_only=True, eq=False)
class FittedDummyExtract(FittedBlocks):
    splitter: Splitter
    counts: dict[Name, dict[str, int]]
    """The labels that are kept, sorted, with the number of training rows that had each."""

    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        return [self._counted(x[name], self.counts[name]) for name in self.columns]

    def tidy(self) -> pd.DataFrame:
        rows = [
            (name, label)
            for name, counts in self.counts.items()
            for label, _ in Counter(counts).most_common()
        ]
        return pd.DataFrame(rows, columns=["terms", "columns"])

    def _counted(self, column: pd.Series[Any], kept: Iterable[str]) -> SparseBlock:
        places = {label: place for place, label in enumerate(kept)}
        codes, texts = distinct_texts(column)
        found = [
            [places.get(label, len(places)) for label in labels]
            for labels in self.splitter.labels(texts)
        ]
        by_row = [found[code] if code >= 0 else [] for code in codes.tolist()]
        rows = np.repeat(np.arange(len(codes)), np.fromiter(map(len, by_row), dtype=np.intp))
        columns = np.array([place for each in by_row for place in each], dtype=np.intp)
        return SparseBlock.counting(rows, columns, (len(codes), len(places) + 1), codes < 0)


@frozen(kw_only=True)
class StepDummyExtract(Step):
    """Replace text that lists labels, like "red, blue", with a count of each: `<column>_<label>`.

    Give one of `sep` and `pattern`. `<column>_other` counts the rare labels, and those first met in
    new data. Missing text gives missing counts.

    Args:
        sep: A Python regular expression for what lies between the labels.
        pattern: One for the labels themselves.
        threshold: The share of rows (from 1 up, the count) that a label needs. Can be `tune()`.
        other: What to call the rare and new labels.
        naming: A function from a column's name and a label to the new column's name.

    Examples:
        >>> d = pd.DataFrame({"tags": ["red, blue", "red"]})
        >>> rec = recipe("~ .", data=d).step_dummy_extract("tags", sep=", ")
        >>> rec.prep().bake().to_dict("list")
        {'tags_blue': [1.0, 0.0], 'tags_red': [1.0, 1.0], 'tags_other': [0.0, 0.0]}
    """

    sep: str | None = arg(optional(regex), None)
    pattern: str | None = arg(optional(regex), None)
    threshold: float = pooling_arg(0.0, top=0.1)
    other: str = arg(text, "other")
    naming: Naming | None = naming_arg()
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    accepts = TEXT
    in_place = False
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("columns",)

    def __attrs_post_init__(self) -> None:
        if (self.sep is None) == (self.pattern is None):
            raise ArgumentError("give one of `sep` and `pattern`.")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDummyExtract:
        splitter = Splitter(str(self.sep or self.pattern), between=self.sep is not None)
        counts = {name: self._kept(x[name], splitter, context.batch) for name in names_of(x)}
        names = []
        for name, kept in counts.items():
            require_free_level(self.other, tuple(kept), name)
            names += dummy_names(self.naming, name, (*kept, self.other))
        return FittedDummyExtract(
            columns=names_of(x), splitter=splitter, counts=counts, names=tuple(names)
        )

    def _kept(self, column: pd.Series[Any], splitter: Splitter, batch: Batch) -> dict[str, int]:
        codes, texts = distinct_texts(column)
        rows: Counter[str] = Counter()
        repeats = np.bincount(codes + 1, batch.w)[1:].astype(np.int64).tolist()
        for labels, times in zip(splitter.labels(texts), repeats, strict=True):
            rows.update(dict.fromkeys(labels, times))
        counts = np.fromiter(rows.values(), dtype=np.intp)
        keep = frequent(counts, batch.observations, self.threshold)
        kept = sorted_levels(label for label, wanted in zip(rows, keep, strict=True) if wanted)
        return {label: rows[label] for label in kept}


@frozen(kw_only=True, eq=False)
class FittedDummyMultiChoice(FittedBlocks):
    retained: Levels
    other: str | None
    """None if no level was pooled."""
    labels: tuple[str, ...]

    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        chosen, unknown = [], np.zeros(len(x), dtype=bool)
        for name in self.columns:
            if self.other:
                codes = level_codes(x[name], self.retained)
                codes[codes == UNKNOWN] = len(self.retained)
            else:
                codes = Contrast(self.retained, "one_hot").codes_of(x[name], NOVEL_HINT)
                unknown |= (codes == MISSING) & x[name].notna().to_numpy()
            chosen.append([np.flatnonzero(codes >= 0), codes[codes >= 0]])
        rows, columns = np.hstack(chosen)
        block = SparseBlock.counting(rows, columns, (len(x), len(self.names)), unknown)
        return [block.mapped(lambda counts, _: np.minimum(counts, 1))]

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"terms": self.columns[0], "columns": self.labels})


@frozen(kw_only=True)
class StepDummyMultiChoice(Step):
    """Replace columns that hold a row's several choices with one 0/1 column for each level.

    `<prefix>_<level>` is 1 if any of the columns has that level. A missing value is no choice. Rare
    levels are pooled into `<prefix>_other`, which also takes levels first met in new data. If none
    is pooled, a row with a new level gets missing dummies.

    Args:
        threshold: The share of choices (from 1 up, the count) that a level needs. Can be `tune()`.
        other: What to call the pooled levels.
        prefix: How the new names start; by default, with the first column's name.
        naming: A function from the prefix and a level to the new column's name.

    Examples:
        >>> d = pd.DataFrame({"a": ["en", "fr"], "b": ["fr", None]})
        >>> rec = recipe("~ .", data=d).step_dummy_multi_choice("a", "b", prefix="speaks")
        >>> rec.prep().bake().to_dict("list")
        {'speaks_en': [1.0, 0.0], 'speaks_fr': [1.0, 1.0]}
    """

    threshold: float = pooling_arg(0.0, top=1)
    other: str = arg(text, "other")
    prefix: str | None = arg(optional(text), None)
    naming: Naming | None = naming_arg()
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    in_place = False
    takes_weights = ANY_WEIGHTS
    tidy_columns = ("columns",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDummyMultiChoice:
        names = names_of(x)
        # A choice that nobody made is an empty column, which pandas reads as floats.
        whole = {name: context.levels_for(name).column(name) for name in names}
        used = [name for name in names if whole[name].notna().any()]
        if wrong := context.schema.not_of_type(used, NOMINAL):
            refuse_types([whole[name] for name in wrong], NOMINAL)
        if not used:
            raise InputError(f"there are only missing values in {listed(names)}. Leave them out.")
        spelled = {str(level): level for n in used for level in context.levels(n, many=True)}
        levels = tuple(spelled[label] for label in sorted_levels(spelled))
        counts = np.zeros(len(levels) + 1)
        for name in used:
            counts += np.bincount(level_codes(x[name], levels) + 1, context.weights, len(counts))
        retained = retained_levels(levels, counts[1:], self.threshold)
        if pooled := len(retained) < len(levels):
            require_free_level(self.other, retained, names[0])
        labels = (*map(str, retained), *([self.other] if pooled else []))
        return FittedDummyMultiChoice(
            columns=names,
            retained=retained,
            other=self.other if pooled else None,
            labels=labels,
            names=tuple(dummy_names(self.naming, self.prefix or names[0], labels)),
        )
