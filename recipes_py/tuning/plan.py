"""The second half of a plan: the tree of work that the candidates share within a fold.

It is made once, as plain data, from what steps and engines declare about themselves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

from attrs import evolve, frozen

from recipes_py.params.tunable import open_arguments
from recipes_py.steps.core.step import Nested, Step
from recipes_py.tuning.candidates import Candidates, value_key


@frozen(eq=False)
class Node:
    """One prep of a step, or one fit of the model, which serves some candidates."""

    position: int
    """The step's position in the recipe. The model's is one past the last step's."""
    members: tuple[int, ...]
    step: Step | None = None
    """None for the model."""
    nested: Mapping[int, Nested] | None = None
    """Each member's own setting, where `step` is the largest of several."""


Plan: TypeAlias = tuple[Node, ...]
"""The tree in the order of work: a node is followed by all the nodes that build on it."""


def plan(candidates: Candidates, members: Sequence[int] | None = None) -> Plan:
    """Plan the work for some of the candidates, or for all."""
    nodes, left = [], _nodes(candidates, 0, members or range(len(candidates)))[::-1]
    while left:
        nodes.append(node := left.pop())
        if node.step is not None:
            left += _nodes(candidates, node.position + 1, node.members)[::-1]
    return tuple(nodes)


def restricted(nodes: Iterable[Node], wanted: Container[int]) -> Plan:
    """Return the part of a plan that serves some candidates. Each gets the fit it would have."""
    pairs = ((node, tuple([each for each in node.members if each in wanted])) for node in nodes)
    return tuple([evolve(node, members=members) for node, members in pairs if members])


def _nodes(candidates: Candidates, position: int, members: Sequence[int]) -> list[Node]:
    steps, engine = candidates.recipe_spec.steps, candidates.model.engine
    if position == len(steps):
        apart = [
            id for name, id in open_arguments(engine).items() if name not in engine.path_arguments
        ]
        groups = _grouped(members, lambda member: _key(candidates, member, apart))
        return [Node(position, group) for group in groups]

    step, settings = steps[position], candidates.steps[position]
    if not (tuned := open_arguments(step)):
        return [Node(position, tuple(members), settings[members[0]])]
    own: dict[int, Nested] = {}
    if (
        isinstance(step, Nested)
        and not step.skip
        and (engine.is_smooth or not step.reorders)
        and not tuned.keys().isdisjoint(step.nested_arguments)
        and all(later.columnwise and not later.skip for later in steps[position + 1 :])
    ):
        tuned = {name: id for name, id in tuned.items() if name not in step.nested_arguments}
        own = {member: each for member in members if isinstance(each := settings[member], Nested)}

    def key(member: int) -> Hashable:
        return _key(candidates, member, tuned.values()), (own and own[member].nest()[0]) or None

    def node(group: tuple[int, ...]) -> Node:
        if not own:
            return Node(position, group, settings[group[0]])
        largest = max((own[member] for member in group), key=lambda each: each.nest()[1])
        return Node(position, group, largest.for_nesting(), {each: own[each] for each in group})

    return list(map(node, _grouped(members, key)))


def _key(candidates: Candidates, member: int, ids: Iterable[str]) -> Hashable:
    return tuple([value_key(candidates.values[member][id]) for id in ids])


def _grouped(members: Iterable[int], key: Callable[[int], Hashable]) -> list[tuple[int, ...]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return [tuple(group) for group in groups.values()]
