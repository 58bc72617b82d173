"""Grids of candidates: a frame with a column for each parameter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from recipes_py.arguments import must_be, whole
from recipes_py.errors import ArgumentError, TooLargeError
from recipes_py.params.parameter import Parameter, ParameterSet, Slot

MAX_CANDIDATES = 1_000_000


def grid_regular(
    *params: Parameter | ParameterSet | Iterable[Parameter],
    levels: int | Sequence[int] | Mapping[str, int] = 3,
    **named: Parameter,
) -> pd.DataFrame:
    """Every combination of evenly spaced values; the first parameter changes fastest.

    `levels` is one count for all, or one for each parameter. A parameter given by keyword takes
    that keyword as its column, to match `tune("id")`.

    >>> grid_regular(num_comp(range=(1, 19)), levels=4)["num_comp"].tolist()
    [1, 7, 13, 19]
    """
    chosen = parameter_set(params, named)
    if isinstance(levels, Mapping) and set(levels) == set(chosen):
        counts = [levels[id] for id in chosen]
    elif isinstance(levels, Mapping) or (
        isinstance(levels, Sequence) and len(levels) != len(chosen)
    ):
        raise must_be("levels", f"one count, or one for each of {chosen.ids}", levels)
    else:
        counts = list(levels) if isinstance(levels, Sequence) else [levels] * len(chosen)
    axes = {}
    for id, count in zip(chosen, counts, strict=True):
        require_grid_size(whole(1)("levels", count))
        axes[id] = chosen[id].regular(int(count))
    size = math.prod(map(len, axes.values()))
    require_grid_size(size)
    places = np.unravel_index(np.arange(size), [len(axis) for axis in axes.values()], order="F")
    return pd.DataFrame(
        {
            id: pd.Series(axis).array.take(at)
            for (id, axis), at in zip(axes.items(), places, strict=True)
        }
    )


def spread_grid(parameters: ParameterSet, size: int) -> pd.DataFrame:
    """Up to `size` candidates that cover every range evenly and leave no large gap among them."""
    require_grid_size(size)
    ranks = np.arange(size)[:, None]
    if len(parameters) > 1:
        from scipy.stats import qmc

        points = qmc.Halton(len(parameters) - 1, scramble=False).random(size)
        ranks = np.hstack([ranks, points.argsort(axis=0).argsort(axis=0)])
    shares = ranks / (size - 1) if size > 1 else ranks + 0.5
    columns = {id: parameters[id].at(share) for id, share in zip(parameters, shares.T, strict=True)}
    return pd.DataFrame(columns).drop_duplicates(ignore_index=True)


def parameter_set(params: Iterable[object], named: Mapping[str, object]) -> ParameterSet:
    """The parameters, lists of them and sets that a grid function was given, as one set."""
    slots: list[Slot] = []
    for id, param in [*((None, param) for param in params), *named.items()]:
        if isinstance(param, Parameter):
            slots.append(Slot(id or param.name, param.name, param))
        elif isinstance(param, ParameterSet) and id is None:
            slots += param.slots
        elif isinstance(param, list | tuple) and id is None:
            slots += parameter_set(param, {}).slots
        else:
            expected = "a parameter such as num_comp(range=(1, 10))"
            raise must_be(id or "params", expected, param, wrong_type=True)
    if not slots:
        raise ArgumentError("A grid needs at least one parameter, such as num_comp(range=(1, 10)).")
    return ParameterSet(tuple(slots))


def require_grid_size(size: int) -> None:
    if size > MAX_CANDIDATES:
        raise TooLargeError(
            f"The grid would have {size:,} candidates; the limit is {MAX_CANDIDATES:,}. "
            "Use fewer levels."
        )
