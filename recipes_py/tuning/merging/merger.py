"""Setting some rows up for merging: their matrix, its blocks, and the first state of each fold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from attrs import define, field

from recipes_py.arguments import MAX_CELLS
from recipes_py.columns.levels import KnownLevels
from recipes_py.columns.schema import NUMERIC
from recipes_py.models.core.engine import LinearEngine
from recipes_py.models.core.model import Learner
from recipes_py.numerics.arrays import Mask
from recipes_py.resampling.positions import Fold
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training
from recipes_py.tuning.merging.blocks import Division, divisions
from recipes_py.tuning.merging.layout import Layout
from recipes_py.tuning.merging.matrix import Columns
from recipes_py.tuning.merging.source import BlockSource, most_blocks
from recipes_py.tuning.merging.state import Detour, MergedState
from recipes_py.tuning.sharing import EarlyStep


@define(eq=False)
class Merger:
    training: Training
    columns: Columns
    folds: Sequence[Fold]
    early: Mapping[int, EarlyStep]
    trainable: Mask | None
    needs_roots: bool = False
    """Once a fold has needed QR, the others get it ready. Their results are the same either way."""
    _source: BlockSource | None = field(default=None, init=False)

    @classmethod
    def of(
        cls,
        training: Training,
        steps: Sequence[Step],
        learner: Learner,
        folds: Sequence[Fold],
        early: Mapping[int, EarlyStep],
        trainable: Mask | None = None,
    ) -> Merger | None:
        """None where the model is sure to refuse the rows, or the matrix would be too large."""
        schema, engine = training.schema, learner.engine
        outcomes = schema.outcomes if isinstance(engine, LinearEngine) else ()
        several = len(schema.outcomes) > 1 and not engine.takes_several_outcomes
        if several or not schema.outcomes or schema.not_of_type(outcomes, NUMERIC):
            return None
        if any("predictor" in schema.columns[name].roles for name in schema.outcomes):
            return None
        columns = Columns.of(training, steps[len(training.steps) :], early, outcomes)
        if not 0 < columns.size * len(columns.encoding.keys) <= MAX_CELLS:
            return None
        return cls(training, columns, folds, early, trainable)

    @cached_property
    def divisions(self) -> list[Division]:
        width = len(self.columns.encoding.keys)
        return divisions(self.folds, most_blocks(self.columns.size, width, wide=self._wide))

    def source(self, division: Division) -> BlockSource:
        if self._source is None or self._source.division is not division:
            self._source = None  # Let go of the last matrix before making the next.
            weights = self.training.batch.weights
            self._source = BlockSource(
                self.columns, division, weights, self.trainable, wide=self._wide
            )
        return self._source

    def state(
        self, source: BlockSource, fold: int, own_levels: KnownLevels | None, *, root: bool
    ) -> MergedState | Detour:
        return MergedState.of(
            source,
            source.division.folds[fold],
            self._layout,
            self.training.steps,
            root=root,
            known_levels=own_levels or self.training.known_levels,
            own_levels=own_levels is not None,
            early=self.early,
        )

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self.training.schema, self.columns.encoding)

    @cached_property
    def _wide(self) -> bool:
        return len(self.columns.encoding.keys) > max(fold.sizes[0] for fold in self.folds)
