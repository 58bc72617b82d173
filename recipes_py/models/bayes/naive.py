"""Naive Bayes, with R's kernel densities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from attrs import frozen

from recipes_py.arguments import flag, number
from recipes_py.columns.batch import Batch
from recipes_py.errors import ArgumentError, FitError, counted
from recipes_py.models.bayes.priors import BayesEngine, Priors
from recipes_py.models.core.engine import EngineFit, PathFit
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.numerics.arrays import EPS, Floats, Positions
from recipes_py.numerics.statistics.summary import constant_columns, is_constant
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg

POINTS = 512
"""How many places a density is worked out at."""
UNSEEN = 0.001
"""What stands in for a level's probability of 0, so that one predictor cannot rule a class out."""


def naive_Bayes(
    mode: str = "classification",
    smoothness: float | Tune | None = None,
    Laplace: float | Tune | None = None,
    engine: str | None = None,
) -> ModelSpec:
    """Naive Bayes: within a class, each predictor has a distribution that ignores the others.

    A numeric predictor gets the kernel density of R's `density()`, which as in R stays level from
    three bandwidths beyond the class's values. A nominal one gets its levels' shares, of which 0
    counts as 0.001, so do not make dummies of it. Missing values and constant predictors are passed
    over. Frequency weights repeat rows, and importance weights are refused.

    Args:
        mode: Only "classification".
        smoothness: What the usual bandwidth is multiplied by (1).
        Laplace: What is added to each level's count in each class (0).
        engine: "klaR", the default, reads a density at the nearest of its 512 points, and
            "naivebayes" interpolates. `set_engine` takes `usekernel=False` for normal densities,
            and `prior`, a probability for each class (their shares of the rows).

    Examples:
        >>> birds = load_dataset("penguins")
        >>> fit = naive_Bayes(Laplace=1).fit("species ~ island + bill_length_mm", birds)
        >>> fit.predict(birds.head(1))[".pred_class"].tolist()
        ['Adelie']
    """
    engines = (NaiveBayes, InterpolatingBayes)
    return model_spec("naive_Bayes", engines, mode, engine, smoothness=smoothness, Laplace=Laplace)


@frozen(kw_only=True)
class NaiveBayes(BayesEngine):
    smoothness: float = arg(number(0, exclusive=True), 1.0, tunable=catalog.smoothness())
    Laplace: float = arg(number(0), 0.0, tunable=catalog.Laplace())
    usekernel: bool = arg(flag, True)

    name = "klaR"
    interpolates: ClassVar[bool] = False

    def __attrs_post_init__(self) -> None:
        if not self.usekernel and self.smoothness != 1:
            raise ArgumentError("`smoothness` is for kernel densities, and `usekernel` is False.")

    takes_missing = True
    nominal_coding = "codes"

    def fit(self, batch: Batch) -> NaiveBayesFit:
        priors, y = self.priors(batch)
        labels = [batch.classes[at] for at in np.flatnonzero(priors.present)]
        margins: dict[int, LevelShares | Normals | Kernels] = {}
        for at in np.flatnonzero(~constant_columns(batch.x)).tolist():
            name, column = batch.predictors[at], batch.x[:, at]
            if not (known := ~np.isnan(column)).any():
                continue
            # A class without values has nothing to set it apart from the rows at large.
            own = [known & (y == each) for each in range(len(labels))]
            samples = [column[rows if rows.any() else known] for rows in own]
            if name in batch.levels:
                margins[at] = LevelShares.of(samples, len(batch.levels[name]), self.Laplace)
            elif self.usekernel:
                margins[at] = Kernels.of(samples, self.smoothness, self.interpolates)
            elif any(flat := [bool(is_constant(each.min(), each.max())) for each in samples]):
                raise FitError(
                    f"{name!r} is constant in the class {labels[flat.index(True)]!r}, so it has no "
                    "normal density there. Make it nominal, or leave `usekernel` True."
                )
            else:
                margins[at] = Normals.of(samples)
        return NaiveBayesFit(priors, margins)

    @classmethod
    def fit_path(cls, batch: Batch, settings: Sequence[Self], widths: Positions) -> PathFit:
        return LeadingMargins(settings[0].fit(batch.leading(int(widths.max()))), widths)


@frozen(kw_only=True)
class InterpolatingBayes(NaiveBayes):
    name = "naivebayes"
    interpolates = True


@frozen(eq=False)
class LevelShares:
    shares: Floats
    """Classes by levels."""

    @classmethod
    def of(cls, samples: list[Floats], size: int, extra: float) -> LevelShares:
        counts = np.array([np.bincount(each.astype(np.intp), minlength=size) for each in samples])
        shares = (counts + extra) / (counts + extra).sum(axis=1, keepdims=True)
        return cls(np.where(shares > 0, shares, UNSEEN))

    def logs(self, values: Floats) -> Floats:
        return np.asarray(np.log(self.shares)[:, values.astype(np.intp)])


@frozen(eq=False)
class Normals:
    means: Floats
    spreads: Floats

    @classmethod
    def of(cls, samples: list[Floats]) -> Normals:
        means = np.array([each.mean() for each in samples])
        return cls(means, np.array([each.std(ddof=1) for each in samples]))

    def logs(self, values: Floats) -> Floats:
        scores = (values[:, None] - self.means) / self.spreads
        return np.asarray(-(scores**2) / 2 - np.log(self.spreads)).T


@frozen(eq=False)
class Kernels:
    ends: Floats
    """For each class, the first and the last of its evenly spaced points."""
    heights: Floats
    interpolates: bool

    @classmethod
    def of(cls, samples: list[Floats], smoothness: float, interpolates: bool) -> Kernels:
        widths = [smoothness * _bandwidth(each) for each in samples]
        ends, heights = zip(*map(_density, samples, widths), strict=True)
        return cls(np.array(ends), np.array(heights), interpolates)

    def logs(self, values: Floats) -> Floats:
        low, high = self.ends.T[:, :, None]
        places = (values - low) / (high - low) * (POINTS - 1)
        if not self.interpolates:
            # The margin keeps rounding from deciding a value that is midway between two points.
            places = np.ceil(places - 0.5 - 1e-7)
        pairs = zip(places, self.heights, strict=True)
        return np.asarray(np.log([np.interp(at, range(POINTS), each) for at, each in pairs]))


def _bandwidth(values: Floats) -> float:
    """Apply Silverman's rule, with the fallbacks of R's `bw.nrd0` for values that do not spread."""
    low, lower, upper, high = np.quantile(values, [0, 0.25, 0.75, 1])
    if is_constant(low, high):
        spread = abs(low) or 1.0
    elif is_constant(lower, upper):
        spread = values.std(ddof=1)
    else:
        spread = min(values.std(ddof=1), (upper - lower) / 1.34)
    return float(0.9 * spread * len(values) ** -0.2)


def _density(values: Floats, width: float) -> tuple[Floats, Floats]:
    """Share each value between the two nearest points of a wider grid, and smooth that."""
    extremes, outwards = np.array([values.min(), values.max()]), np.array([-width, width])
    ends, (start, stop) = extremes + 3 * outwards, extremes + 7 * outwards
    grid, step = np.linspace(start, stop, POINTS, retstep=True)
    part, below = np.modf((values - start) / step)
    points = np.append(below, below + 1).astype(np.intp)
    mass = np.bincount(points, np.append(1 - part, part), POINTS)[:POINTS] / len(values)
    kernel = np.exp(-((np.arange(1 - POINTS, POINTS) * step / width) ** 2) / 2)
    # Its own sum keeps the area at 1 where an outlier makes the grid coarser than the kernel.
    smooth = np.convolve(mass, kernel / kernel.sum() / step, "valid")
    heights = np.interp(np.linspace(ends[0], ends[1], POINTS), grid, smooth)
    return ends, np.maximum(heights, EPS * heights.max())


@frozen(eq=False, repr=False)
class NaiveBayesFit(EngineFit):
    priors: Priors
    margins: dict[int, LevelShares | Normals | Kernels]
    """By the predictor's position."""

    def predict(self, x: Floats) -> Floats:
        return np.asarray(LeadingMargins(self, np.array([x.shape[1]])).predict(x)[0])

    def __repr__(self) -> str:
        used = counted(len(self.margins), "predictor")
        return f"The distributions of {used} in each of {len(self.priors.shares)} classes"


@frozen(eq=False)
class LeadingMargins:
    """Candidates that each take the distributions of some leading predictors of one fit."""

    fit: NaiveBayesFit
    widths: Positions

    def predict(self, x: Floats) -> Floats:
        total = np.zeros((len(self.fit.priors.shares), len(x)))
        logs = np.zeros((len(total), len(self.widths), len(x)))
        for at in range(self.widths.max()):
            if (margin := self.fit.margins.get(at)) is not None:
                known = ~np.isnan(x[:, at])
                total[:, slice(None) if known.all() else known] += margin.logs(x[known, at])
            logs[:, self.widths == at + 1] = total[:, None]
        return self.fit.priors.posteriors(logs)
