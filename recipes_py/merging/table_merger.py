"""Setting a Dask frame up for merging, from its sample; and what cannot be done on one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import MOST_LEVELS, KnownLevels, Levels
from recipes_py.columns.table import Table
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import InputError, TooLargeError, collecting, listed
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Columns
from recipes_py.merging.partitions import CLASS, Reader
from recipes_py.merging.sharing import Sharing, needs_samples, works_from_statistics
from recipes_py.merging.state import Detour, MergedState
from recipes_py.merging.table_source import Passes, Request
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.numerics.statistics.histograms import HASHED, edges_for
from recipes_py.params.tunable import open_arguments
from recipes_py.steps.core.distributions import DistributionStep
from recipes_py.steps.core.step import Step

T = TypeVar("T")

MOST_STATISTICS = 2**26
"""The most numbers in all the blocks' cross-products. Several such sets are in memory at once."""
IN_MEMORY = "or work on a sample that fits in memory, as from .sample(frac=0.01).compute()."


def require_merging_steps(steps: Sequence[Step]) -> None:
    """Refuse, from what they declare, the steps that a Dask frame cannot go through."""
    for step in steps:
        if needs_samples(step) or not (
            works_from_statistics(step) or (step.row_wise and step.reach == "own")
        ):
            raise InputError(
                f"{step.name()} needs all the rows at once, which a Dask frame does not give. "
                f"Leave it out, make its columns in the frame itself, {IN_MEMORY}"
            )
        if not works_from_statistics(step) and open_arguments(step):
            raise InputError(
                f"{step.name()} cannot be tuned on a Dask frame, as each setting would need passes "
                f"of its own. Fix its arguments, {IN_MEMORY}"
            )


@frozen(eq=False)
class TableMerger:
    sharing: Sharing
    layout: Layout
    passes: Passes
    final: bool

    @classmethod
    def of(
        cls,
        table: Table,
        deals: Sequence[Positions],
        sharing: Sharing,
        steps: Sequence[Step],
        outcomes: Names,
        *,
        names: Names,
        case_weights: CaseWeights | None,
        classes: tuple[Name, Levels] | None = None,
        final: bool = False,
        verbose: bool = False,
    ) -> TableMerger:
        """`sharing` is of the sample, and `names` are the inputs. A `final` fit is to be kept."""
        training, left = sharing.training, steps[len(sharing.training.steps) :]
        if crowded := [name for name in sharing.texts if name in table.crowded]:
            raise _too_many_levels(crowded)
        if not sharing.merges:
            raise _why_not(sharing, left)
        columns = Columns.of(sharing, steps, outcomes, table.crowded)
        encoding, first = columns.encoding, [CLASS] * bool(classes)
        needs = {step.needs for step in left if isinstance(step, DistributionStep)}
        every = "frequencies" in needs or (final and "trimmed_means" in needs)
        binned = range(len(encoding.numeric)) if every else encoding.gappy.tolist()
        binned = binned if needs & {"frequencies", "trimmed_means"} else []
        x = columns.matrix(None, 1, by_row=False)[0] if binned else np.empty(0)
        if classes:
            encoding = evolve(encoding, numeric=(CLASS, *encoding.numeric), outcomes=1)
        _require_room(
            len(encoding.keys), sum(len(np.unique(d[:: len(d) // 2**20 + 1])) for d in deals)
        )
        ahead = {**sharing.casts, **{at: each.prepped for at, each in sharing.early.items()}}
        reader = Reader(
            names=names,
            case_weights=case_weights,
            leading=training.steps,
            early={at: ahead[at] for at in sorted(ahead)},
            encoding=encoding,
            classes=classes,
        )
        texts = sharing.texts
        if sharing.trainable is not None:
            own = training.schema.columns
            texts += tuple([n for n in encoding.levels if n in names and own[n].type == "string"])
        request = Request(
            root=final or bool(classes),
            texts={name: training.known_levels.coded(name).levels for name in texts},
            edges={at + len(first): edges_for(x[:, at]) for at in binned},
            share=min(HASHED / len(table), 1) * ("frequencies" in needs),
        )
        passes = Passes(table, reader, deals, request, verbose)
        return cls(sharing, Layout.of(training.schema, encoding), passes, final)

    def state(self, deal: int, block: int) -> MergedState:
        """The first state of the fold that holds out a block."""
        source, sharing = self.passes.source(deal), self.sharing
        fold = source.without(block)
        present = source.analysis(fold).texts
        if lacking := [name for name in sharing.texts if not present[name].all()]:
            raise InputError(
                f"Some analysis rows lack a level of {listed(lacking)}, whose levels a row-wise "
                "step uses. On a Dask frame all folds share such steps, so make it categorical "
                "with .astype('category'), or pool its rare levels."
            )
        levels = _FoldLevels(sharing.training.known_levels, present)
        return self.required(
            MergedState.of(
                source,
                fold,
                self.layout,
                sharing.training.steps,
                root=False,
                known_levels=levels,
                own_levels=sharing.trainable is not None,
                early=sharing.early,
                final=self.final,
                blank=set(),
            )
        )

    def required(self, result: T | Detour) -> T:
        """A result, unless it is a way round by the rows, of which there is none."""
        if not isinstance(result, Detour):
            return result
        reason, cure = result.reason, "Change that step"
        if crowded := [name for name in self.passes.table.crowded if repr(name) in reason]:
            raise _too_many_levels(crowded)
        if "missing" in reason:
            cure = "Begin with step_impute_mean(), step_unknown() or step_naomit()"
        raise InputError(
            f"A Dask frame is fitted from merged statistics, which are not enough here: {reason}. "
            f"{cure}, {IN_MEMORY}"
        )


@frozen(eq=False)
class _FoldLevels:
    known: KnownLevels
    present: Mapping[Name, Mask]

    def of(self, name: Name, *, many: bool = False) -> Levels:
        levels = self.known.of(name, many=many)
        return tuple(compress(levels, self.present[name])) if name in self.present else levels


def _why_not(sharing: Sharing, left: Sequence[Step]) -> InputError:
    training, culprit = sharing.training, next(s for s in left if not works_from_statistics(s))
    with collecting():
        for step in left[: left.index(culprit) + 1]:
            # If the sample is at fault, this raises the step's own error.
            training = training if open_arguments(step) else training.advance(step)
    return InputError(
        f"{culprit.name()} cannot be run on each partition of a Dask frame: it, or a later step, "
        "reads what an earlier step has learned, makes levels of its own, or treats training rows "
        f"apart. Put the row-wise steps first, make the column in the frame itself, {IN_MEMORY}"
    )


def _too_many_levels(names: Sequence[Name]) -> InputError:
    return TooLargeError(
        f"{listed(names)} has over {MOST_LEVELS:,} distinct values, the limit for a Dask frame. If "
        "it is an identifier, give it another role with update_role(); or pool its values first."
    )


def _require_room(columns: int, blocks: int) -> None:
    if blocks * columns**2 > MOST_STATISTICS:
        raise TooLargeError(
            f"The cross-products of {columns:,} columns, dummies included, in {blocks:,} folds "
            f"would take {blocks * columns**2 / 2**27:,.1f} GiB; the limit for a Dask frame is "
            f"{MOST_STATISTICS / 2**27} GiB. Use fewer folds or columns."
        )
