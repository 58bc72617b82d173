"""The plan: which work the folds share, and which the candidates share within a fold.

It reads only what steps and engines declare about themselves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from attrs import frozen

from recipes_py.errors import InputError, collecting
from recipes_py.models.engine import LinearEngine
from recipes_py.params.tunable import argument_values, open_arguments
from recipes_py.steps.affine import AffineStep
from recipes_py.steps.base import Nested, Step
from recipes_py.steps.prepped import Training
from recipes_py.tuning.candidates import Candidates


@frozen(eq=False)
class Leaf:
    """Candidates that an engine fits together."""

    members: tuple[int, ...]
    affine: bool
    """Whether a summary of the rows is enough from here on."""


@frozen(eq=False)
class Branch:
    """One prep of a step, which serves all the candidates below it."""

    members: tuple[int, ...]
    affine: bool
    step: Step
    nested: Mapping[int, Nested] | None
    """Each member's own setting, where `step` is the largest of several."""
    children: tuple[Branch | Leaf, ...]


@frozen(eq=False)
class Plan:
    shared: Training
    """The whole frame after the leading row-wise steps."""
    roots: tuple[Branch | Leaf, ...]

    def levels(self) -> Iterator[list[Branch | Leaf]]:
        """The nodes of each remaining step in turn, and last those of the model."""
        nodes = list(self.roots)
        while nodes:
            yield nodes
            nodes = [child for node in nodes if isinstance(node, Branch) for child in node.children]


def make_plan(candidates: Candidates, start: Training) -> Plan:
    shared = _run_row_wise(candidates.recipe.steps, start)
    return Plan(shared, _nodes(candidates, len(shared.steps), range(len(candidates))))


def _run_row_wise(steps: Iterable[Step], training: Training) -> Training:
    """Run leading row-wise steps once for all folds."""
    for step in steps:
        values = argument_values(step).values()
        if not step.row_wise or step.skip:
            break
        if open_arguments(step) or any(callable(v) or getattr(v, "needs_data", 0) for v in values):
            break
        # A step that has anything to say about the rows is left for the folds, so that each
        # fold says just what it would say in the plain loop.
        try:
            with collecting() as warnings:
                after = training.advance(step)
        except InputError:
            break
        made = after.steps[-1].writes + after.steps[-1].adds
        # The levels of text that a step makes are learned from the analysis rows.
        columns = [after.schema.columns[name] for name in made]
        if warnings or any(column.type == "string" and not column.raw for column in columns):
            break
        training = after
    return training


def _nodes(candidates: Candidates, depth: int, members: Iterable[int]) -> tuple[Branch | Leaf, ...]:
    steps, engine = candidates.recipe.steps, candidates.spec.make_engine()
    affine = isinstance(engine, LinearEngine) and all(
        isinstance(step, AffineStep) and not step.skip and not step.needs_rows
        for step in steps[depth:]
    )
    if depth == len(steps):
        apart = [
            id for name, id in open_arguments(engine).items() if name not in engine.path_arguments
        ]
        groups = _grouped(members, lambda member: _key(candidates, member, apart))
        return tuple(Leaf(group, affine) for group in groups)

    step, settings = steps[depth], candidates.steps[depth]
    tuned = open_arguments(step)
    nests = (
        isinstance(step, Nested)
        and not step.skip
        and not tuned.keys().isdisjoint(step.nested_arguments)
        and all(later.columnwise for later in steps[depth + 1 :])
    )
    own: dict[int, Nested] = {}
    if nests and isinstance(step, Nested):
        tuned = {name: id for name, id in tuned.items() if name not in step.nested_arguments}
        own = {member: each for member in members if isinstance(each := settings[member], Nested)}

    def key(member: int) -> Hashable:
        return _key(candidates, member, tuned.values()), (own and own[member].nest()[0]) or None

    return tuple(
        Branch(
            group,
            affine,
            settings[max(group, key=lambda member: own[member].nest()[1]) if own else group[0]],
            {member: own[member] for member in group} if own else None,
            _nodes(candidates, depth + 1, group),
        )
        for group in _grouped(members, key)
    )


def _key(candidates: Candidates, member: int, ids: Iterable[str]) -> str:
    return repr([candidates.values[member][id] for id in ids])


def _grouped(members: Iterable[int], key: Callable[[int], Hashable]) -> list[tuple[int, ...]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return [tuple(group) for group in groups.values()]
