"""Grids of candidates: a frame with a column for each parameter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recipes_py.arguments import flag, function, must_be, whole
from recipes_py.errors import ArgumentError, TooLargeError
from recipes_py.params.parameter import Parameter, ParameterSet, Slot, column_of_values
from recipes_py.rng import Stream, stream_for

MAX_CANDIDATES = 1_000_000


Params: TypeAlias = Parameter | ParameterSet | Iterable[Parameter]
Filter: TypeAlias = Callable[[pd.DataFrame], Any]


def parameters(*params: Params, **named: Parameter) -> ParameterSet:
    """Parameters as a set, for a grid or for `param_info=`. A keyword gives one its id.

    >>> parameters(penalty(), depth=tree_depth(range=(1, 4))).ids
    ['penalty', 'depth']
    """
    return parameter_set(params, named)


def grid_regular(
    *params: Params,
    levels: int | Sequence[int] | Mapping[str, int] = 3,
    filter: Filter | None = None,
    original: bool = True,
    **named: Parameter,
) -> pd.DataFrame:
    """Every combination of evenly spaced values; the first parameter changes fastest.

    `levels` is one count for all, or one for each parameter. A parameter given by keyword takes
    that keyword as its column, to match `tune("id")`. `filter` is a function of the grid that says
    which rows to keep.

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
    pairs = zip(axes.items(), places, strict=True)
    grid = pd.DataFrame({id: column_of_values(axis)[at] for (id, axis), at in pairs})
    return _finished(grid, chosen, original, filter)


def grid_random(
    *params: Params,
    size: int = 5,
    filter: Filter | None = None,
    seed: int | None = None,
    original: bool = True,
    **named: Parameter,
) -> pd.DataFrame:
    """`size` candidates drawn at random from the ranges, less any repeats. A seed gives R's.

    >>> grid_random(neighbors(), size=3, seed=1)["neighbors"].tolist()
    [9, 4, 7]
    """
    chosen, stream = parameter_set(params, named), stream_for(seed)
    require_grid_size(size := whole(1)("size", size))
    columns = {id: column_of_values(chosen[id].sampled(stream, size)) for id in chosen}
    return _finished(
        pd.DataFrame(columns).drop_duplicates(ignore_index=True), chosen, original, filter
    )


def grid_space_filling(
    *params: Params,
    size: int = 5,
    seed: int | None = None,
    original: bool = True,
    **named: Parameter,
) -> pd.DataFrame:
    """Up to `size` candidates that cover each range evenly and leave no large gap among them.

    It is a Latin hypercube in the order of a Halton sequence, which a `seed` scrambles. This is the
    grid that `tune_grid(grid=size)` makes.

    >>> grid_space_filling(num_comp(range=(1, 9)), mixture(), size=3)["num_comp"].tolist()
    [1, 5, 9]
    """
    scramble = None if seed is None else stream_for(seed).new_seed()
    chosen = parameter_set(params, named)
    return _finished(spread_grid(chosen, whole(1)("size", size), scramble), chosen, original)


def grid_latin_hypercube(
    *params: Params,
    size: int = 3,
    seed: int | None = None,
    original: bool = True,
    **named: Parameter,
) -> pd.DataFrame:
    """`size` candidates, with one at random in each of so many parts of every range. A seed gives
    R's. `grid_space_filling` leaves smaller gaps.

    >>> grid_latin_hypercube(mixture(), neighbors(), size=4, seed=1).round(3).to_dict("list")
    {'mixture': [0.469, 0.105, 0.947, 0.693], 'neighbors': [8, 7, 3, 4]}
    """
    chosen = parameter_set(params, named)
    require_grid_size(size := whole(1)("size", size))
    stream = Stream(int(stream_for(seed).sample(10**5, 1)[0]) + 1)
    within = stream.uniform(size * len(chosen)).reshape(-1, size)
    shares = [(stream.sample(size) + 1 - each) / size for each in within]
    columns = {
        id: chosen[id].at(each, nearest=True) for id, each in zip(chosen, shares, strict=True)
    }
    return _finished(pd.DataFrame(columns).drop_duplicates(ignore_index=True), chosen, original)


def _finished(
    grid: pd.DataFrame, chosen: ParameterSet, original: bool, filter: Filter | None = None
) -> pd.DataFrame:
    for id in () if flag("original", original) else chosen:
        if base := chosen[id].log_base:
            grid[id] = np.round(np.log(grid[id]) / math.log(base), 13)
    return grid if filter is None else grid[rows_where(grid, filter)].reset_index(drop=True)


def rows_where(grid: pd.DataFrame, condition: Filter, argument: str = "filter") -> Any:
    """Mark the candidates for which a user's function of the grid holds."""
    keep = np.asarray(function(argument, condition)(grid.copy()))
    if keep.dtype != bool or keep.shape != (len(grid),):
        raise ArgumentError(f"`{argument}` must give True or False for each row of the grid.")
    return keep


def spread_grid(chosen: ParameterSet, size: int, seed: int | None = None) -> pd.DataFrame:
    require_grid_size(size)
    ranks = np.arange(size)[:, None]
    if len(chosen) > 1:
        from scipy.stats import qmc

        points = qmc.Halton(len(chosen) - 1, scramble=seed is not None, seed=seed).random(size)
        ranks = np.hstack([ranks, points.argsort(axis=0).argsort(axis=0)])
    shares = ranks / (size - 1) if size > 1 else ranks + 0.5
    columns = {
        id: column_of_values(chosen[id].at(share))
        for id, share in zip(chosen, shares.T, strict=True)
    }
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
