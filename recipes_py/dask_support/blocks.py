"""The blocks of a Dask frame, and each fold's statistics from them.

The first pass finds what every fold is sure to need. A fold that needs more, such as the values
around its median, gets a rough answer and records a request. One more pass meets all requests.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from attrs import define, evolve, field, frozen

from recipes_py.columns.frames import Name
from recipes_py.columns.levels import Levels, level_codes
from recipes_py.dask_support.partitions import Partition, Reader
from recipes_py.dask_support.survey import Survey
from recipes_py.errors import overheard
from recipes_py.merging.blocks import FoldBlocks
from recipes_py.merging.matrix import MatrixEncoding
from recipes_py.merging.source import Statistics, merge_statistics, statistics_of
from recipes_py.numerics.arrays import Floats, Mask, Positions
from recipes_py.numerics.statistics.distributions import RowDistributions, but_for_rounding
from recipes_py.numerics.statistics.histograms import (
    Histogram,
    ValueCounts,
    bins_of,
    merged_by_column,
)
from recipes_py.numerics.statistics.runs import Runs
from recipes_py.numerics.statistics.trace import Trace

T = TypeVar("T")
Place: TypeAlias = tuple[int, int]
"""The number of a fold assignment, and of one of its blocks."""


@frozen(kw_only=True, eq=False)
class Block:
    statistics: Statistics
    present: Mask
    """Which indicators any row has, trained on or not."""
    texts: Mapping[Name, Mask]
    """Which levels of some text any row has."""
    histograms: Mapping[int, Histogram]
    values: Mapping[int, ValueCounts]
    log_importance: float

    @classmethod
    def merged(cls, parts: Sequence[Block]) -> Block:
        return cls(
            statistics=merge_statistics([part.statistics for part in parts]),
            present=np.any([part.present for part in parts], axis=0),
            texts={n: np.any([part.texts[n] for part in parts], axis=0) for n in parts[0].texts},
            histograms=merged_by_column([part.histograms for part in parts]),
            values=merged_by_column([part.values for part in parts]),
            log_importance=sum(part.log_importance for part in parts),
        )


@frozen(kw_only=True, eq=False)
class Request:
    """What a pass is to find of each block."""

    root: bool
    texts: Mapping[Name, Levels]
    edges: Mapping[int, Floats]
    """By position, the columns to put in bins."""
    share: float
    bins: Mapping[int, frozenset[int]] = field(factory=dict)
    """By column, the histogram bins whose exact values are needed."""

    def __call__(self, assignment: int, part: Partition) -> dict[Place, Block]:
        return {(assignment, at): self._block(part, at, rows) for at, rows in part.blocks.items()}

    def _block(self, part: Partition, at: int, rows: slice) -> Block:
        (x, counting), encoding = part.matrix, part.columns.encoding
        own, histograms, values = counting.take(rows), {}, {}
        counts = np.ones(rows.stop - rows.start) if own.counts is None else own.counts
        for column, edges in self.edges.items():
            known = counts > 0
            if (key := encoding.numeric[column]) in encoding.missing_indicators:
                known &= x[rows, encoding.missing_indicators[key]] == 0
            found, times = x[rows, column][known], counts[known]
            histograms[column] = Histogram.of(found, times, edges, self.share)
            if column in self.bins:
                wanted = np.isin(bins_of(found, edges), list(self.bins[column]))
                values[column] = ValueCounts.of(found[wanted], times[wanted])
        texts, batch = {}, part.rows(at)
        for name, levels in self.texts.items():
            codes = level_codes(batch.columns((name,))[name], levels)
            if batch.weights is not None and batch.weights.frequency:
                codes = codes[batch.weights.values > 0]
            texts[name] = np.bincount(codes[codes >= 0], minlength=len(levels)) > 0
        logs = 0.0
        if own.importance_weights is not None:
            fitted = (
                own.importance_weights
                * counts
                * (1 if own.with_outcome is None else own.with_outcome)
            )
            logs = float(np.log(fitted[fitted > 0]).sum())
        return Block(
            statistics=statistics_of(x, rows, encoding, counting, root=self.root),
            present=np.asarray(x[rows, len(encoding.numeric) :].any(axis=0)),
            texts=texts,
            histograms=histograms,
            values=values,
            log_importance=logs,
        )


@define(eq=False)
class Passes:
    """Reads a Dask frame for several fold assignments at once, so that they share each pass."""

    survey: Survey
    reader: Reader
    assignments: Sequence[Positions]
    """For each fold assignment, the block of every row of the partitions."""
    request: Request
    verbose: bool = False
    count: int = field(default=0, init=False)
    _demands: Request | None = field(default=None, init=False)
    _stale: bool = field(default=False, init=False)
    _sources: list[DaskBlocks] = field(factory=list, init=False)

    def read(
        self,
        work: Callable[[int, Partition], Mapping[Any, T]],
        merge: Callable[[Sequence[T]], T],
        purpose: str,
    ) -> dict[Any, T]:
        """Make one pass, and merge the values that partitions give for the same key."""
        self.count += 1
        reader = self.reader

        def by_key(parts: Sequence[Mapping[Any, T]]) -> dict[Any, T]:
            found = defaultdict(list)
            for part in parts:
                for key, value in part.items():
                    found[key].append(value)
            return {key: merge(each) if each[1:] else each[0] for key, each in found.items()}

        def one(frame: pd.DataFrame, start: int, *codes: Positions) -> dict[Any, T]:
            parts = (evolve(p, places=p.places + start) for p in reader.assignments(frame, codes))
            return by_key([work(assignment, part) for assignment, part in enumerate(parts)])

        label = f"Pass {self.count}, {purpose}"
        return self.survey.read(one, self.assignments, by_key, label, self.verbose)

    def source(self, assignment: int, *, root: bool = False) -> DaskBlocks:
        """Return an assignment's blocks.

        The first call with `root` reads them all again, for QR.
        """
        if root and not self.request.root:
            self._meet_demands(root=True)
        if not self._sources:
            blocks = self.read(self.request, Block.merged, "statistics")
            for at in range(len(self.assignments)):
                own = {block: blocks[of, block] for of, block in sorted(blocks) if of == at}
                self._sources.append(DaskBlocks(self, own))
        return self._sources[assignment]

    def demand(self, column: int, bins: frozenset[int]) -> None:
        """Ask the next pass for the exact values in some of a column's bins."""
        if not bins <= self.request.bins.get(column, frozenset()):
            now = self._demands or self.request
            self._demands = evolve(
                now, bins={**now.bins, column: bins | now.bins.get(column, bins)}
            )
            self._stale = True

    def settled(self, work: Callable[[], T]) -> T:
        """Do some work on the statistics, and repeat it until it has used only exact figures."""
        while True:
            self._stale = False
            with overheard() as warnings:
                result = work()
                if not self._stale:
                    return result
                warnings.clear()
            if self._demands is not None:
                self._meet_demands(root=self.request.root)

    def _meet_demands(self, *, root: bool) -> None:
        self.request = evolve(self._demands or self.request, root=root)
        self._demands, self._sources = None, []


class DaskBlocks:
    """The blocks of one fold assignment. A fold's `assessment` is a slice of one block's number."""

    keeps_rows = False

    def __init__(self, passes: Passes, blocks: Mapping[int, Block]) -> None:
        self._passes, self._blocks, self._request = passes, blocks, passes.request
        self._places = {block: at for at, block in enumerate(blocks)}
        self._runs = Runs(list(blocks.values()), Block.merged)
        self._last: tuple[FoldBlocks, Block] | None = None

    @property
    def encoding(self) -> MatrixEncoding:
        return self._passes.reader.encoding

    def without(self, block: int) -> FoldBlocks:
        """Return the fold that holds out a block, which may have no rows."""
        at = self._places.get(block, len(self._blocks))
        return FoldBlocks((range(at), range(at + 1, len(self._blocks))), slice(block, block + 1))

    def analysis(self, fold: FoldBlocks) -> Block:
        if self._last is None or self._last[0] is not fold:
            self._last = fold, Block.merged([p for run in fold.runs for p in self._runs.parts(run)])
        return self._last[1]

    def statistics(self, fold: FoldBlocks, *, root: bool) -> Statistics:
        return self.analysis(fold).statistics

    def is_assessed(self, fold: FoldBlocks, span: slice) -> Mask:
        assert isinstance(fold.assessment, slice)
        first, block = len(self.encoding.numeric), self._blocks.get(fold.assessment.start)
        if block is None:
            return np.zeros(span.stop - span.start, dtype=bool)
        return block.present[span.start - first : span.stop - first]

    def trimmed_means(self, fold: FoldBlocks, columns: Trace, trim: float) -> Floats:
        each = [self._values(fold, columns, at, trim) for at in range(len(columns))]
        return columns.forwards(np.array([one.trimmed_means(trim) for one in each]).T).ravel()

    def frequencies(self, fold: FoldBlocks, columns: Trace, enough: float) -> Floats:
        figures, histograms = np.ones((3, len(columns))), self.analysis(fold).histograms
        for at, column in enumerate(columns.origins.tolist()):
            if histograms[column].has_more_than(enough, self._passes.request.share):
                figures[0, at] = enough + 1
            else:
                figures[:, at] = self._values(fold, columns, at, None).frequencies(np.inf)[:, 0]
        return figures

    def _values(
        self, fold: FoldBlocks, columns: Trace, at: int, trim: float | None
    ) -> RowDistributions:
        """Return the distribution of one of the columns, in the matrix's units."""
        block, request = self.analysis(fold), self._request
        column, units = int(columns.origins[at]), columns.units
        edges, known = request.edges[column], request.bins.get(column, frozenset())
        histogram, values = block.histograms[column], [block.values[column]] if known else []
        if not np.isnan(units.fills[at]) and (moments := block.statistics.all_rows):
            mark = self.encoding.missing_indicators[self.encoding.numeric[column]]
            missing = np.rint((moments.anchor + moments.offset)[[mark]] * moments.rows)
            near = np.hstack([edges, *(each.values for each in values)])
            fill = np.array([but_for_rounding(units.fills[at], near, units.error_bounds[at])])
            histogram = Histogram.merged([histogram, Histogram.of(fill, missing, edges, 0)])
            values += [ValueCounts(fill, missing)] * bool(
                bins_of(fill, edges)[0] in known and missing[0]
            )
        self._passes.demand(column, frozenset(histogram.open_bins(trim)))
        return histogram.as_rows(edges, known, ValueCounts.merged(values))
