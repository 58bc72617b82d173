"""The second half of a plan: the tree of work that the candidates share within a fold.

It is made once, as plain data, from what steps and engines declare about themselves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import TypeAlias

from attrs import evolve, frozen

from recipes_py.merging.sharing import works_from_statistics
from recipes_py.models.core.engine import LinearEngine
from recipes_py.params.tunable import open_arguments
from recipes_py.steps.core.step import Nested, Step
from recipes_py.tuning.candidates import Candidates, value_key


@frozen(eq=False)
class Leaf:
    """Candidates that an engine fits together."""

    members: tuple[int, ...]
    from_statistics: bool
    """Whether statistics of the rows are enough from here on."""


@frozen(eq=False)
class Branch:
    """One prep of a step, which serves all the candidates below it."""

    members: tuple[int, ...]
    from_statistics: bool
    step: Step
    nested: Mapping[int, Nested] | None
    """Each member's own setting, where `step` is the largest of several."""
    children: tuple[Branch | Leaf, ...]


Node: TypeAlias = Branch | Leaf


def plan(candidates: Candidates, members: Sequence[int] | None = None) -> tuple[Node, ...]:
    """The nodes of the first step, for some of the candidates or for all."""
    return _nodes(candidates, 0, members or range(len(candidates)))


def nodes_of(work: Sequence[Node] | Sequence[int]) -> list[Node]:
    """The nodes among some work, of which there are none for the plain loop."""
    return [each for each in work if not isinstance(each, int)]


def below(nodes: Sequence[Node], steps: int) -> Sequence[Node]:
    """What is left of a plan after so many steps."""
    for _ in range(steps):
        nodes = [child for node in nodes if isinstance(node, Branch) for child in node.children]
    return nodes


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


def _nodes(candidates: Candidates, depth: int, members: Iterable[int]) -> tuple[Node, ...]:
    steps, engine = candidates.blueprint.steps, candidates.learner.engine
    enough = isinstance(engine, LinearEngine) and all(map(works_from_statistics, steps[depth:]))
    if depth == len(steps):
        apart = [
            id for name, id in open_arguments(engine).items() if name not in engine.path_arguments
        ]
        groups = _grouped(members, lambda member: _key(candidates, member, apart))
        return tuple(Leaf(group, enough) for group in groups)

    step, settings = steps[depth], candidates.steps[depth]
    tuned = open_arguments(step)
    nests = (
        isinstance(step, Nested)
        and not step.skip
        and not tuned.keys().isdisjoint(step.nested_arguments)
        and all(later.columnwise and not later.skip for later in steps[depth + 1 :])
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
            enough,
            settings[max(group, key=lambda member: own[member].nest()[1]) if own else group[0]],
            {member: own[member] for member in group} if own else None,
            _nodes(candidates, depth + 1, group),
        )
        for group in _grouped(members, key)
    )


def _key(candidates: Candidates, member: int, ids: Iterable[str]) -> Hashable:
    return tuple([value_key(candidates.values[member][id]) for id in ids])


def _grouped(members: Iterable[int], key: Callable[[int], Hashable]) -> list[tuple[int, ...]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return [tuple(group) for group in groups.values()]
