"""Linear functions of terms, multiplied out to one coefficient for each column."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from recipes_py.sql.terms import Graph, Term, total

_FAR = 1e3
"""A shift that moves the result by more than this is made before multiplying, as in `predict`."""


def folded(
    graph: Graph, terms: Sequence[Term], slopes: Iterable[float], constant: float = 0.0
) -> Term:
    """`constant + terms @ slopes`, taken back through all the affine terms.

    A column stays centred, so one far from zero loses no digits. The dummies of a column become one
    CASE, and its splines one curve. A slope of 0 stays, so that a missing value still counts.
    """
    found: dict[Term, float] = {}
    queue: list[tuple[int, Term]] = []

    def add(term: Term, slope: float) -> None:
        if term not in found:
            heapq.heappush(queue, (-term.order, term))
        found[term] = found.get(term, 0.0) + slope

    for term, slope in zip(terms, slopes, strict=True):
        add(term, float(slope))
    plain: list[Term] = []
    families: dict[Callable[[Any], Term], Any] = {}
    while queue:
        term = heapq.heappop(queue)[1]
        slope = found[term]
        if term.member is not None:
            make, array = term.member
            families[make] = families.get(make, 0.0) + slope * array
        elif term.affine is None or _stays_centred(term, slope):
            plain.append(term * slope)
        else:
            constant += slope * term.affine[0]
            for part, weight in term.affine[1]:
                add(part, slope * weight)
    summands = plain[::-1] + [make(array) for make, array in reversed(families.items())]
    return total(summands) + constant if summands else graph.constant(constant)


def _stays_centred(term: Term, slope: float) -> bool:
    assert term.affine is not None
    shift, parts = term.affine
    if not shift:
        return False
    inner = parts[0][0]
    if inner.affine is None and inner.member is None:
        return True
    while inner.affine is not None and len(inner.affine[1]) == 1:
        inner = inner.affine[1][0][0]
    # A sum of several columns is rounded in an order of its own, so there is nothing to match.
    return abs(shift * slope) > _FAR and inner.affine is None and inner.member is None
