"""Saying when a choice lies at an edge of a grid that could have gone further."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.errors import warn
from recipes_py.params.parameter import Parameter
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates, with_ranges
from recipes_py.tuning.notes import EDGE
from recipes_py.tuning.selection import Standings

LEVEL = 1e-6
"""A curve counts as flat if it changes by less than this share."""
LEVEL_FROM_DATA = 1e-2
"""The same share for penalties taken from the data, whose smallest is already close to zero."""
NEGLIGIBLE = 1e-10
"""The default ranges on a log scale start at this value, which is as good as zero."""


def warn_of_edges(
    standings: Standings, candidates: Candidates, resamples: Resamples, chosen: int
) -> None:
    """Warn if the best candidate, or else the `chosen` one, is at an edge."""
    for member in dict.fromkeys([standings.best(), chosen]):
        edges = (_edge(id, member, standings, candidates, resamples) for id in standings.parameters)
        if found := list(filter(None, edges)):
            which, other = (
                ("best", "better") if member == standings.best() else ("chosen", "simpler")
            )
            warn(
                f"The {which} candidate is at the edge of the grid: it has {' and '.join(found)}. "
                f"A wider range may hold a {other} one.",
                kind=EDGE,
            )
            return


def _edge(
    id: str, member: int, standings: Standings, candidates: Candidates, resamples: Resamples
) -> str | None:
    """Describe the edge of one parameter's values at which a candidate lies, if any."""
    column, parameter, loss = standings.values[id], standings.parameters[id], standings.loss
    if parameter.values or not pd.api.types.is_numeric_dtype(column) or column.dtype == bool:
        return None
    values, from_data = column.to_numpy(dtype=float), parameter.origin == "data"
    value, on = values[member], values != parameter.off
    others = on & (values != value) & (standings.n > 0)
    if not on[member] or not others.any():
        return None
    level = LEVEL_FROM_DATA if from_data else LEVEL
    if np.isclose(loss[others], loss[member], rtol=level, atol=0).any():
        return None
    # A simpler candidate than the best was chosen, so only the simple ends could have changed that.
    ends = ("low", "high") if member == standings.best() else (parameter.simpler,)
    if "low" in ends and value == values[on].min() and _has_room_below(parameter, value):
        return f"the smallest {id!r}, {value:g}"
    at_top = "high" in ends and value == values[on].max() and not from_data
    if at_top and value < _ceiling(id, candidates, resamples):
        return f"the largest {id!r}, {value:g}"
    return None


def _has_room_below(parameter: Parameter, value: float) -> bool:
    floor = parameter.limits[0]
    # A degree or a number of components of 0 is no smaller version of the same step.
    if floor == parameter.off or (floor == 0 and parameter.integer and parameter.range[0] != 0):
        floor += 1
    elif parameter.name == "num_clusters":
        floor = 2
    if parameter.log_base and value <= NEGLIGIBLE:
        return False
    return value > floor and bool(value or math.isfinite(floor))


def _ceiling(id: str, candidates: Candidates, resamples: Resamples) -> float:
    parameters = candidates.parameters
    parameter = parameters[id]
    if not parameter.top:
        return parameter.limits[1]
    opened = parameters.update(**{id: evolve(parameter, range=(1, None))})
    top = with_ranges(candidates.recipe_spec, opened, resamples)[id].range[1]
    return math.inf if top is None else top
