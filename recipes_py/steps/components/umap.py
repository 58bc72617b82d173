"""UMAP. umap-learn lays out the training rows; new rows are placed here, each by itself."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import Default, flag, number, one_of, optional, text, whole
from recipes_py.columns.frames import Names, frame_of, names_of, numbers
from recipes_py.columns.levels import level_codes
from recipes_py.columns.schema import NOMINAL, NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.columns.value_checks import refuse_types, require_values
from recipes_py.errors import InputError, collecting, listed, relaying_warnings, warn
from recipes_py.extras import require_extra
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.distances.nearest import nearest_rows
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, seed_arg
from recipes_py.rng import stream_for
from recipes_py.steps.components.linear import component_names
from recipes_py.steps.core.step import Context, FittedStep, Step

_SAME = 1e-12
"""A distance below this share of the furthest neighbour's is the rounding of an equal row's."""


@frozen(kw_only=True, eq=False)
class FittedUmap(FittedStep):
    names: Names
    known: Floats
    layout: Floats
    neighbors: int
    metric: str

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        return frame_of(on_finite_rows(numbers(x), len(self.names), self._placed), self.names, x)

    def _placed(self, rows: Floats) -> Floats:
        metric = "cityblock" if self.metric == "manhattan" else self.metric
        near, distances = nearest_rows(self.known, rows, self.neighbors, metric)
        # A row of zeros has no cosine with any other.
        distances = np.nan_to_num(distances, nan=1.0)
        distances /= np.maximum(distances[:, -1:], np.finfo(float).tiny)
        same = distances < _SAME
        weights = np.where(same.any(axis=1, keepdims=True), same, _memberships(distances))
        total = (weights[:, :, None] * self.layout[near]).sum(axis=1)
        return np.asarray(total / weights.sum(axis=1, keepdims=True))


def _memberships(distances: Floats) -> Floats:
    """UMAP's weights: 1 for the nearest, and falling so that their sum is log2 of their number."""
    beyond = distances - distances[:, :1]
    log_rates, step = np.zeros((len(beyond), 1)), 16.0
    for _ in range(40):
        weights: Floats = np.exp(-beyond * np.exp(log_rates))
        too_flat = weights.sum(axis=1, keepdims=True) > np.log2(beyond.shape[1])
        log_rates, step = log_rates + np.where(too_flat, step, -step), step / 2
    return weights


@frozen(kw_only=True)
class StepUmap(Step):
    """Replace numeric columns with coordinates, `UMAP1` and so on, that keep neighbours together.

    Centre and scale the columns first. `prep` needs the `umap` extra; baking, saving and loading
    do not. A new row goes to a weighted mean of the places of its nearest training rows, which are
    kept, so its result does not depend on the rows that are baked with it.

    Args:
        outcome: A column whose values also draw the training rows together. By default, none.
        neighbors: How many rows make a neighbourhood. More keeps more of the overall shape. Can be
            `tune()`.
        num_comp: The number of coordinates, at most that of the columns. 0 turns the step off. Can
            be `tune()`.
        min_dist: How closely rows may be packed, from 0 to 1. Can be `tune()`.
        metric: The distance: "euclidean", "manhattan", "cosine" or "hamming".
        learn_rate: The first size of the layout's steps. Can be `tune()`.
        epochs: The number of passes. By default 500, or 200 for over 10,000 rows. Can be `tune()`.
        initial: The layout to start from: "spectral", "pca" or "random".
        target_weight: How much `outcome` counts against the columns, from 0 to 1.
        prefix: The start of the new columns' names.

    Examples:
        >>> flowers = recipe("Species ~ .", data=load_dataset("iris"))
        >>> list(flowers.step_umap(all_predictors(), seed=1).prep().bake())  # doctest: +SKIP
        ['Species', 'UMAP1', 'UMAP2']
    """

    outcome: Terms | None = arg(optional(selection), None, hint="Term | None")
    neighbors: int = arg(whole(2), Default(15), tunable=catalog.neighbors((5, 25)))
    num_comp: int = arg(whole(0), Default(2), tunable=catalog.num_comp((1, 4)))
    min_dist: float = arg(number(0, 1), 0.01, tunable=catalog.min_dist())
    metric: Literal["euclidean", "manhattan", "cosine", "hamming"] = arg(
        one_of("euclidean", "manhattan", "cosine", "hamming"), "euclidean"
    )
    learn_rate: float = arg(number(0, exclusive=True), 1.0, tunable=catalog.learn_rate((-2, 0)))
    epochs: int | None = arg(optional(whole(1)), None, tunable=catalog.epochs((100, 700)))
    initial: Literal["spectral", "pca", "random"] = arg(
        one_of("spectral", "pca", "random"), "spectral"
    )
    target_weight: float = arg(number(0, 1), 0.5)
    seed: int | None = seed_arg()
    prefix: str = arg(text, "UMAP")
    keep_original_cols: bool = arg(flag, False)

    accepts = NUMERIC
    in_place = False
    takes_missing = False
    takes_infinite = False

    def sees_outcome(self, context: Context) -> bool:
        return self.outcome is not None

    def prep(self, x: pd.DataFrame, context: Context) -> FittedUmap:
        if len(x) < 3:
            raise InputError(f"it needs at least 3 training rows, and has {len(x)}.")
        rows = np.array(numbers(x), order="C")
        count = self._at_most("num_comp", min(x.shape[1], len(x) - 2))
        neighbors = self._at_most("neighbors", len(x) - 1)
        if not count:
            rows = rows[:0]
        return FittedUmap(
            columns=names_of(x) if count else (),
            names=component_names(self.prefix, count),
            known=rows,
            layout=self._layout(rows, count, neighbors, context) if count else rows,
            neighbors=neighbors,
            metric=self.metric,
        )

    def _at_most(self, name: str, limit: int) -> int:
        asked: int = getattr(self, name)
        if asked > limit and not isinstance(asked, Default):
            warn(
                f"`{name}` is {asked:,}, but these rows and columns allow only {limit:,}.",
                kind=f"`{name}` is lowered",
            )
        return int(min(asked, limit))

    def _layout(self, rows: Floats, count: int, neighbors: int, context: Context) -> Floats:
        target, target_metric = self._target(context)
        # Its import warns of other packages that it could have used.
        with collecting(foreign=True):
            umap = require_extra("umap", "umap", "step_umap()", package="umap-learn")
        model = umap.UMAP(
            n_neighbors=neighbors,
            n_components=count,
            min_dist=self.min_dist,
            metric=self.metric,
            learning_rate=self.learn_rate,
            n_epochs=self.epochs,
            init=self.initial,
            target_metric=target_metric,
            target_weight=self.target_weight,
            random_state=stream_for(self.seed).new_seed(),
            n_jobs=1,
            # The published method, which R's is too; the default is due to change.
            compatibility_layout=True,
            disconnection_distance=np.inf,
        )
        with relaying_warnings():
            return np.array(model.fit_transform(rows, target), dtype=float, order="C")

    def _target(self, context: Context) -> tuple[Any, str]:
        """The outcome as numbers, and umap-learn's name for the distance between them."""
        if self.outcome is None:
            return None, "categorical"
        names = context.select(self.outcome)
        if len(names) != 1:
            raise InputError(f"`outcome` must be one column, got {listed(names) or 'none'}.")
        column = context.batch.columns(names)
        require_values(column, missing=False, infinite=False)
        if not context.schema.not_of_type(names, NOMINAL):
            return level_codes(column[names[0]], context.levels(names[0])), "categorical"
        if context.schema.not_of_type(names, NUMERIC):
            refuse_types([column[names[0]]], NUMERIC | NOMINAL)
        return numbers(column)[:, 0], "l2"
