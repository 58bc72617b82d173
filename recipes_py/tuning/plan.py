"""The plan: which work the folds share, and which the candidates share within a fold.

It reads only what steps and engines declare about themselves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from typing import TypeAlias

from attrs import evolve, frozen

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


Node: TypeAlias = Branch | Leaf


def plan_nodes(candidates: Candidates, shared: Training) -> tuple[Node, ...]:
    """The tree of work that is left for each fold after the `shared` steps."""
    return _nodes(candidates, len(shared.steps), range(len(candidates)))


def levels(roots: Iterable[Node]) -> Iterator[list[Node]]:
    """The nodes of each remaining step in turn, and last those of the model."""
    nodes = list(roots)
    while nodes:
        yield nodes
        nodes = [child for node in nodes if isinstance(node, Branch) for child in node.children]


def restricted(nodes: Iterable[Node], wanted: Set[int]) -> tuple[Node, ...]:
    """The part of a plan that serves some of the candidates. Each gets the fit it would have."""
    kept: list[Node] = []
    for node in nodes:
        members = tuple([member for member in node.members if member in wanted])
        if members and isinstance(node, Branch):
            kept.append(evolve(node, members=members, children=restricted(node.children, wanted)))
        elif members:
            kept.append(evolve(node, members=members))
    return tuple(kept)


def run_row_wise(steps: Iterable[Step], training: Training) -> Training:
    """Run leading row-wise steps once for all folds."""
    for step in steps:
        if (after := once_for_all(step, training)) is None:
            break
        training = after
    return training


def once_for_all(step: Step, training: Training) -> Training | None:
    """The whole frame after a step, if that is what every fold would get."""
    values = argument_values(step).values()
    if not step.row_wise or step.skip or open_arguments(step):
        return None
    if any(callable(value) or getattr(value, "needs_data", False) for value in values):
        return None
    # A step that has anything to say about the rows is left for the folds, so that each fold
    # says just what it would say in the plain loop.
    try:
        with collecting() as warnings:
            after = training.advance(step)
    except InputError:
        return None
    made = after.steps[-1].writes + after.steps[-1].adds
    # The levels of text that a step makes are learned from the analysis rows.
    columns = [after.schema.columns[name] for name in made]
    if warnings or any(column.type == "string" and not column.raw for column in columns):
        return None
    return after


def works_from_summary(step: Step) -> bool:
    return isinstance(step, AffineStep) and not step.skip and not step.needs_rows


def _nodes(candidates: Candidates, depth: int, members: Iterable[int]) -> tuple[Node, ...]:
    steps, engine = candidates.recipe.steps, candidates.engine
    affine = isinstance(engine, LinearEngine) and all(map(works_from_summary, steps[depth:]))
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
