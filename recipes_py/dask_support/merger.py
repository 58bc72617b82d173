"""Setting a Dask frame up for merging, from its sample; and what cannot be done on one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress

import numpy as np
from attrs import evolve, frozen

from recipes_py.columns.batch import Batch
from recipes_py.columns.frames import Name, Names
from recipes_py.columns.levels import MOST_LEVELS, KnownLevels, Levels
from recipes_py.dask_support.blocks import Passes, Request
from recipes_py.dask_support.partitions import CLASS, Reader
from recipes_py.dask_support.survey import Survey
from recipes_py.errors import InputError, TooLargeError, collecting, listed, located
from recipes_py.fitting.merged import matrix_outcomes
from recipes_py.merging.layout import Layout
from recipes_py.merging.matrix import Columns
from recipes_py.merging.sharing import Sharing, recodes_outcome, works_from_statistics
from recipes_py.merging.state import Fallback, MergedState
from recipes_py.models.core.engine import LinearEngine
from recipes_py.models.core.inputs import outcomes_of, require_model_types
from recipes_py.models.core.model import ResolvedModel
from recipes_py.models.logistic.log_odds import present_classes
from recipes_py.numerics.arrays import Mask, Positions
from recipes_py.numerics.statistics.histograms import HASHED, edges_for
from recipes_py.params.tunable import open_arguments
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.steps.core.distributions import DistributionStep
from recipes_py.steps.core.step import Step
from recipes_py.steps.core.training import Training

MOST_STATISTICS = 2**26
"""The most numbers in all the blocks' cross-products. Several such sets are in memory at once."""
IN_MEMORY = "or work on a sample that fits in memory, as from .sample(frac=0.01).compute()."
_HINTS = {
    "missing": "Begin with step_impute_mean(), step_unknown() or step_naomit()",
    "infinite": "Replace or drop them in the frame",
    "outcome": "Check the outcome and any filters",
}


def require_merging(recipe_spec: RecipeSpec, model: ResolvedModel | None) -> None:
    """Refuse, before any pass, the steps and the model that a Dask frame cannot go through."""
    for step in recipe_spec.steps:
        if not (works_from_statistics(step) or (step.row_wise and step.reach == "own")):
            raise InputError(
                f"{step.name()} needs all the rows at once, which a Dask frame does not give. "
                f"Leave it out, make its columns in the frame itself, {IN_MEMORY}"
            )
        if not works_from_statistics(step) and open_arguments(step):
            raise InputError(
                f"{step.name()} cannot be tuned on a Dask frame, as each setting would need passes "
                f"of its own. Fix its arguments, {IN_MEMORY}"
            )
    if model and not (
        isinstance(model.engine, LinearEngine) or getattr(model.engine, "iterates", False)
    ):
        raise InputError(
            f"{model.name} on this engine needs all the rows at once, which a "
            f"Dask frame does not give. Use linear_reg() or logistic_reg(), {IN_MEMORY}"
        )


@frozen(eq=False)
class DaskMerger:
    sharing: Sharing
    layout: Layout
    passes: Passes
    final: bool

    @classmethod
    def of(
        cls,
        recipe_spec: RecipeSpec,
        model: ResolvedModel | None,
        survey: Survey,
        assignments: Sequence[Positions],
        sharing: Sharing,
        *,
        final: bool = False,
        verbose: bool = False,
    ) -> DaskMerger:
        """Set up merging, given the `sharing` of the sample.

        A `final` fit is one that will be kept.
        """
        steps, names, case_weights = (
            recipe_spec.steps,
            recipe_spec.schema.names,
            recipe_spec.case_weights,
        )
        training, left = sharing.training, steps[len(sharing.training.steps) :]
        outcomes, classes = _outcomes(model, training, left) if model else ((), None)
        if high_cardinality := [name for name in sharing.texts if name in survey.high_cardinality]:
            raise _too_many_levels(high_cardinality)
        if not sharing.merges:
            raise _why_not(sharing, left)
        columns = Columns.of(sharing, steps, outcomes, survey.high_cardinality)
        encoding, first = columns.encoding, [CLASS] * bool(classes)
        needs = {step.needs for step in left if isinstance(step, DistributionStep)}
        every = "frequencies" in needs or (final and "trimmed_means" in needs)
        binned = range(len(encoding.numeric)) if every else encoding.incomplete.tolist()
        binned = binned if needs & {"frequencies", "trimmed_means"} else []
        x = columns.matrix(None, 1, by_row=False)[0] if binned else np.empty(0)
        if classes:
            encoding = evolve(encoding, numeric=(CLASS, *encoding.numeric), outcomes=1)
        _require_room(
            len(encoding.keys), sum(len(np.unique(d[:: len(d) // 2**20 + 1])) for d in assignments)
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
            share=min(HASHED / len(survey), 1) * ("frequencies" in needs),
        )
        passes = Passes(survey, reader, assignments, request, verbose)
        return cls(sharing, Layout.of(training.schema, encoding), passes, final)

    def state(self, assignment: int, block: int, *, root: bool = False) -> MergedState:
        """Return the first state of the fold that holds out a block."""
        source, sharing = self.passes.source(assignment, root=root), self.sharing
        fold = source.without(block)
        present = source.analysis(fold).texts
        if absent := [name for name in sharing.texts if not present[name].all()]:
            raise InputError(
                f"Some analysis rows lack a level of {listed(absent)}, whose levels a row-wise "
                "step uses. On a Dask frame all folds share such steps, so make it categorical "
                "with .astype('category'), or pool its rare levels."
            )
        levels = _FoldLevels(sharing.training.known_levels, present)
        with self.without_fallbacks():
            return MergedState.of(
                source,
                fold,
                self.layout,
                sharing.training.steps,
                root=root,
                with_roots=partial(self.state, assignment, block, root=True),
                known_levels=levels,
                own_levels=sharing.trainable is not None,
                early=sharing.early,
                final=self.final,
                blank=set(),
            )

    @contextmanager
    def without_fallbacks(self) -> Iterator[None]:
        """Raise an error on a fallback, because a Dask frame has no rows to fall back to."""
        try:
            yield
        except Fallback as fallback:
            if high_cardinality := [
                name for name in self.passes.survey.high_cardinality if name in fallback.columns
            ]:
                raise _too_many_levels(high_cardinality) from None
            raise InputError(
                f"A Dask frame is fitted from merged statistics, which are not enough here: "
                f"{fallback}. {_HINTS.get(fallback.kind, 'Change that step')}, {IN_MEMORY}"
            ).about(fallback.columns) from None


def _outcomes(
    model: ResolvedModel, training: Training, left: Sequence[Step]
) -> tuple[Names, tuple[Name, Levels] | None]:
    """Return the outcomes that the matrix has as numbers, and a nominal one with its classes."""
    levels_for = training.context.levels_for
    with located(model.name):
        name = outcomes_of(training.schema, model.mode, model.engine)[0]
        if (outcomes := matrix_outcomes(training.schema, model)) is None:
            require_model_types(training.schema, model.mode, model.engine, levels_for)
            raise InputError("an outcome is a predictor too. Give it one role.")
        if not model.mode.has_classes:
            return outcomes, None
        for step in [step for step in left if recodes_outcome(step, training)]:
            raise InputError(
                f"{step.name()} changes the classes of {name!r}, which a Dask frame needs before "
                "anything is learned. Put the step first if it learns nothing, or change the "
                "column in the frame itself."
            )
        classes = model.mode.classes(name, levels_for(name))
        every = np.arange(len(classes), dtype=float)
        present_classes(Batch.of_outcome(every, classes, name=name), binary=True)
        return outcomes, (name, classes)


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
