"""Users' steps of the kinds that merge: the short cut where it is sound, and else the rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from rule_cases import both_ways
from support import simulated

from recipes_py import *
from recipes_py.columns.frames import positions_of
from recipes_py.numerics.statistics.affine import Rescale
from recipes_py.steps.core.affine import AffineStep, FittedRescale
from recipes_py.steps.core.distributions import DistributionStep, FittedFill, FittedTransform
from recipes_py.steps.core.levels import FittedByColumn, LevelStep

NUMBERS, ALL = all_numeric_predictors(), all_predictors()


@frozen(kw_only=True)
class StepFlip(AffineStep):
    columnwise = True

    def prep_summary(self, summary, columns):
        map = Rescale(summary.mean, -summary.unit, summary.constant)
        return FittedRescale(columns=columns, map=map)


@frozen(kw_only=True, eq=False)
class FittedBent(FittedTransform):
    deciles: np.ndarray
    bend: Callable

    def transform(self, values, names):
        return self.bend(values, *self.deciles[:, positions_of(names, self.columns)])


@frozen(kw_only=True)
class StepDeciles(DistributionStep):
    """`make` takes the columns, and their first and last deciles."""

    make: Callable
    needs = "samples"

    def prep_distributions(self, distributions, columns):
        found = [each.quantiles(np.array([0.1, 0.9])) for each in distributions.samples()]
        return self.make(columns, np.array(found).T)


@frozen(kw_only=True)
class StepMeans(DistributionStep):
    make: Callable
    declares: bool = False
    needs = "means"

    @property
    def fills(self):
        return self.declares

    def prep_distributions(self, distributions, columns):
        return self.make(columns, distributions.means())


@frozen(kw_only=True, eq=False)
class FittedShares(FittedByColumn):
    shares: dict

    def bake_column(self, name, column):
        return column.map(self.shares[name]).to_numpy(float)


@frozen(kw_only=True)
class StepShares(LevelStep):
    def prep_levels(self, columns):
        shares = {n: dict(zip(c.levels, c.counts, strict=False)) for n, c in columns.items()}
        return FittedShares(columns=tuple(columns), shares=shares)


def bent(bend):
    return StepDeciles(terms=NUMBERS, make=lambda c, d: FittedBent(columns=c, deciles=d, bend=bend))


def robust(columns, deciles):
    map = Rescale(deciles[0], deciles[1] - deciles[0] + 1, np.zeros(len(columns), bool))
    return FittedRescale(columns=columns, map=map)


def filled(columns, means):
    return FittedFill(columns=columns, values=means)


def first_filled(columns, means):
    return filled(columns[:1], means[:1])


ROWS, SAMPLES = "applied only to rows", "step_deciles: prepped once per fold"
# Each step, and what explain() says of it.
STEPS = {
    "turns columns round": (StepFlip(terms=NUMBERS), "In 3 folds, the fit used shared"),
    "fills with means": (StepMeans(terms=NUMBERS, make=filled, declares=True), "used shared sums"),
    "fills undeclared": (StepMeans(terms=NUMBERS, make=filled), ROWS),
    "fills one": (StepMeans(terms=NUMBERS, make=first_filled, declares=True), ROWS),
    "counts levels": (StepShares(terms="h"), ROWS),
    "scales by deciles": (StepDeciles(terms=NUMBERS, make=robust), SAMPLES),
    "clips": (bent(np.clip), SAMPLES),
}
LATER = {
    "range": lambda s: s.step_range(NUMBERS).step_impute_mean(NUMBERS),
    "median": lambda s: s.step_impute_median(NUMBERS).step_nzv(NUMBERS, freq_cut=3),
    "corr": lambda s: s.step_corr(NUMBERS, threshold=0.5).step_impute_median(NUMBERS),
}


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("name", STEPS)
def test_a_users_step_among_everyday_ones(name, later):
    random, data = np.random.default_rng(1), simulated(120, 4, 1).filter(regex="^[xy]")
    data = data.assign(
        x0=data["x0"].mask(random.random(120) < 0.1),
        x1=data["x1"].round().mask(random.random(120) < 0.2),
        g=pd.Categorical(random.choice(list("abcd"), 120, p=[0.04, 0.4, 0.5, 0.06]), ordered=True),
        h=random.choice(list("uv"), 120),
    )
    step, route = STEPS[name]
    steps = LATER[later](recipe("y ~ .", data).step_dummy("g").add_step(step))
    flow = workflow(steps.step_pca(NUMBERS, num_comp=2), linear_reg())
    folds = vfold_cv(data, v=3, seed=1)
    text = both_ways(lambda **how: flow.fit_resamples(folds, **how)).explain()
    assert route in text
