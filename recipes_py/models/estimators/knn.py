"""Nearest neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import flag, number, one_of, whole
from recipes_py.columns.batch import Batch
from recipes_py.errors import counted
from recipes_py.models.core.engine import EngineFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.shared import SharingEngine, at_most
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.distances.weighted_neighbors import kernel_weights, nearest_rows
from recipes_py.numerics.units import Units
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg

KERNELS = catalog.weight_func().values


def nearest_neighbor(
    mode: str = "unknown",
    engine: str | None = None,
    neighbors: int | Tune | None = None,
    weight_func: str | Tune | None = None,
    dist_power: float | Tune | None = None,
) -> ModelSpec:
    """The weighted average or vote of the nearest rows.

    In tuning, one search serves every `neighbors` and `weight_func`.

    Nominal predictors become R's contrasts. Unlike kknn, rows whose distances agree to about ten
    digits are tied, with the earlier training row first. scikit-learn only does the search, so
    there is no estimator to extract. The fit holds the training rows.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn" or "kknn", which are the same. Predictors are divided by their standard
            deviations, unless `set_engine` has `scale=False`.
        neighbors: How many rows (5). As in R, it is cut down to five fewer than the training rows.
        weight_func: "rectangular" is the plain average. "optimal", the default, and "rank" weigh by
            order; "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv" and
            "gaussian" by distance, as a share of that to the first row left out.
        dist_power: The power of the Minkowski distance (2).

    Examples:
        >>> cars = pd.DataFrame({"km": range(10), "price": range(100, 0, -10)})
        >>> model = nearest_neighbor("regression", neighbors=2, weight_func="rectangular")
        >>> fit = workflow(recipe("price ~ km", data=cars), model).fit(cars)
        >>> fit.predict(pd.DataFrame({"km": [4]}))[".pred"].tolist()
        [65.0]
    """
    arguments = {"neighbors": neighbors, "weight_func": weight_func, "dist_power": dist_power}
    return model_spec("nearest_neighbor", (Neighbors,), mode, engine, **arguments)


@frozen(kw_only=True)
class Neighbors(SharingEngine):
    aliases = ("kknn",)
    path_arguments = ("neighbors", "weight_func")

    neighbors: int = arg(whole(1), 5, tunable=catalog.neighbors((1, 15)))
    weight_func: str = arg(
        one_of(*KERNELS),
        "optimal",
        # R's grids leave the default out.
        tunable=catalog.weight_func([kernel for kernel in KERNELS if kernel != "optimal"]),
    )
    dist_power: float = arg(
        number(0, exclusive=True),
        2.0,
        tunable=evolve(catalog.dist_power(), limits=(0, np.inf)).with_range((0.1, 2)),
    )
    scale: bool = arg(flag, True)

    takes_several_outcomes = True
    nominal_coding = "contrasts"

    def fit_one(self, batch: Batch) -> NeighborsFit:
        return NeighborsFit(self.fit_together(batch, [self]))

    @classmethod
    def fit_together(cls, batch: Batch, settings: Sequence[Self]) -> NeighborsPath:
        rows, units = len(batch.y), Units.standard(batch.x)
        if not settings[0].scale:
            # One unit for all columns changes no neighbour, and keeps ties free of the data's size.
            units = evolve(units, scale=np.full_like(units.scale, np.median(units.scale)))
        most, limit = max(rows - 5, 1), counted(rows, "row")
        return NeighborsPath(
            x=units.apply(batch.x),
            y=batch.y.copy(),
            units=units,
            classes=len(batch.classes),
            power=settings[0].dist_power,
            counts=tuple(at_most("neighbors", each.neighbors, most, limit) for each in settings),
            kernels=tuple(each.weight_func for each in settings),
        )


@frozen(kw_only=True, eq=False)
class NeighborsPath:
    """The training rows, and each candidate's count of neighbours and its kernel."""

    x: Floats
    y: Floats
    units: Units
    classes: int
    power: float
    counts: tuple[int, ...]
    kernels: tuple[str, ...]

    def predict(self, x: Floats) -> Floats:
        shape = (len(self.counts), len(x))
        predictions = np.empty((*shape, self.classes) if self.classes else shape + self.y.shape[1:])
        depth = min(max(self.counts) + 1, len(self.x))
        for rows, found, distances in nearest_rows(self.x, self.units.apply(x), depth, self.power):
            for at, (count, kernel) in enumerate(zip(self.counts, self.kernels, strict=True)):
                weights = kernel_weights(distances, count, kernel, x.shape[1])
                predictions[at, rows] = self._averaged(self.y[found[:, :count]], weights)
        return predictions

    def _averaged(self, outcomes: Floats, weights: Floats) -> Floats:
        if not self.classes:
            weights = weights if outcomes.ndim == 2 else weights[:, :, None]
            return np.asarray((outcomes * weights).sum(axis=1) / weights.sum(axis=1))
        cells = outcomes.astype(np.intp) + self.classes * np.arange(len(outcomes))[:, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), len(outcomes) * self.classes)
        return np.asarray(votes.reshape(-1, self.classes) / weights.sum(axis=1, keepdims=True))


@frozen(eq=False, repr=False)
class NeighborsFit(EngineFit):
    """A path of one candidate."""

    path: NeighborsPath

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self.path.predict(x)[0])

    def __repr__(self) -> str:
        path = self.path
        return f"The nearest {path.counts[0]:,} of {len(path.x):,} rows, {path.kernels[0]} weights"
