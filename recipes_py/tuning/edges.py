"""Saying when the best candidate lies at an edge of a grid that could have gone further."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from attrs import evolve

from recipes_py.errors import warn
from recipes_py.resampling.splits import Resamples
from recipes_py.tuning.candidates import Candidates, with_ranges
from recipes_py.tuning.selection import Standings

LEVEL = 1e-6
"""A curve that changes by less than this share has stopped changing."""


def warn_of_edges(standings: Standings, candidates: Candidates, resamples: Resamples) -> None:
    best, loss, found = standings.best(), standings.loss, []
    for id in standings.parameters:
        column, parameter = standings.values[id], standings.parameters[id]
        if parameter.values or not pd.api.types.is_numeric_dtype(column) or column.dtype == bool:
            continue
        values = column.to_numpy(dtype=float)
        value, on = values[best], values != parameter.off
        others = on & (values != value) & (standings.n > 0)
        if not on[best] or not others.any():
            continue
        if np.isclose(loss[others], loss[best], rtol=LEVEL, atol=0).any():
            continue
        floor = parameter.limits[0] + (parameter.limits[0] == parameter.off)
        if value == values[on].min() and value > floor and (value or math.isfinite(floor)):
            found.append(f"the smallest {id!r}, {value:g}")
        elif value == values[on].max() and value < _ceiling(id, candidates, resamples):
            found.append(f"the largest {id!r}, {value:g}")
    if found:
        warn(
            f"The best candidate is at the edge of the grid: it has {' and '.join(found)}. "
            "A wider range may hold a better one.",
            topic="the best is at an edge",
        )


def _ceiling(id: str, candidates: Candidates, resamples: Resamples) -> float:
    parameters = candidates.parameters
    parameter = parameters[id]
    if not parameter.top:
        return parameter.limits[1]
    opened = parameters.update(**{id: evolve(parameter, range=(1, None))})
    top = with_ranges(candidates.blueprint, opened, resamples)[id].range[1]
    return math.inf if top is None else top
