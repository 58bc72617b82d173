"""Steps that learn the power which makes a column most nearly normal."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, interval, whole
from recipes_py.columns.frames import Name, Names, positions_of
from recipes_py.columns.schema import NUMERIC
from recipes_py.errors import listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves import power_transforms as family
from recipes_py.numerics.statistics.distributions import Distributions
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params.tunable import arg
from recipes_py.steps.core.distributions import DistributionStep
from recipes_py.steps.transforms.elementwise import FittedInvertible, warn_of_domain

# Results whose range is a smaller share of their size keep under six digits of it.
_LEAST_SPREAD = 1e-10
_LIMITS = (-5.0, 5.0)


@frozen(kw_only=True, eq=False)
class FittedPower(FittedInvertible):
    powers: Floats

    def powers_of(self, *names: Name) -> Floats:
        return self.powers[positions_of(names, self.columns)]

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.powers)


@frozen(kw_only=True, eq=False)
class FittedBoxCox(FittedPower):
    def transform(self, values: Floats, names: Names) -> Floats:
        results = family.box_cox(values, self.powers_of(*names))
        if (outside := values <= 0).any():
            problem = "values at or below 0 have no finite Box-Cox transform"
            outside &= ~np.isfinite(results)
            warn_of_domain(outside, names, problem, "step_YeoJohnson() takes them")
        return results

    def invert(self, name: Name, values: Floats) -> Floats:
        return family.box_cox_inverse(values, self.powers_of(name)[0])


@frozen(kw_only=True, eq=False)
class FittedYeoJohnson(FittedPower):
    def transform(self, values: Floats, names: Names) -> Floats:
        return family.yeo_johnson(values, self.powers_of(*names))

    def invert(self, name: Name, values: Floats) -> Floats:
        return family.yeo_johnson_inverse(values, self.powers_of(name)[0])


@frozen(kw_only=True)
class PowerFamily(DistributionStep):
    limits: tuple[float, float] = arg(interval, _LIMITS, hint="Sequence[float]")
    num_unique: int = arg(whole(0), 5)

    accepts = NUMERIC
    takes_infinite = False
    tidy_columns = ("value",)
    needs = "samples"

    def _obstacle(self, sample: Sample) -> str | None:
        """Why a column gets no power, if it cannot. An empty reason is not worth a warning."""
        if not sample.has_distinct(max(self.num_unique, 2)):
            return "have fewer distinct values than num_unique="
        return None

    def _learn(
        self, given: Distributions, columns: Names, *, shifted: bool
    ) -> tuple[Names, Floats]:
        likelihoods, ends, left = {}, [], defaultdict(list)
        for name, sample in zip(columns, given.samples(), strict=True):
            if (reason := self._obstacle(sample)) is not None:
                left[reason].append(name)
                continue
            values, counts = sample.values, sample.counts
            likelihoods[name] = family.Likelihood.of(values, counts, self.limits, shifted=shifted)
            ends.append((values.min(), values.max()))
        best, powers = family.best_powers(list(likelihoods.values()), self.limits), {}
        transform = family.yeo_johnson if shifted else family.box_cox
        with np.errstate(all="ignore"):
            ranges = transform(np.reshape(ends, (-1, 2)).T, best).T.tolist()
        for name, power, (low, high) in zip(likelihoods, best.tolist(), ranges, strict=True):
            if min(abs(power - limit) for limit in self.limits) <= family.NEGLIGIBLE:
                # Years and other columns far from 0 often end there, and need no transform.
                chosen = self.limits != _LIMITS
                left["have their best power at an end of limits=" * chosen].append(name)
            elif not high - low > _LEAST_SPREAD * max(abs(low), abs(high)):
                left["would be rounded to nearly one value by their best power"].append(name)
            else:
                powers[name] = power
        for reason, names in left.items():
            if reason:
                warn(f"columns that {reason} are left as they are: {listed(names)}.", kind=reason)
        return tuple(powers), np.array(list(powers.values()))


@frozen(kw_only=True)
class StepBoxCox(PowerFamily):
    """Make each positive column most nearly normal, as `(x**power - 1) / power`.

    A power of 0 is the logarithm. A column is left as it is, with a warning, if it has values at or
    below 0 or too few distinct values. So is one whose best power is at a limit, with a warning
    only if you set the limits. `tidy()` lists those that were changed. Missing values stay missing.

    On an outcome it is undone. A prediction below the transform's range becomes 0; one above it,
    which a negative power allows, becomes infinite, with a warning.

    Args:
        limits: The lowest and the highest power to try.
        num_unique: The fewest distinct values that a column must have.

    Examples:
        >>> d = pd.DataFrame({"x": [1, 10, 100, 1000, 10000]})
        >>> rec = recipe("~ .", data=d).step_BoxCox("x")
        >>> rec.prep().bake().round(1).to_dict("list")
        {'x': [0.0, 2.3, 4.6, 6.9, 9.2]}
    """

    @classmethod
    def name(cls) -> str:
        return "step_BoxCox"

    def _obstacle(self, sample: Sample) -> str | None:
        if (sample.values <= 0).any():
            return "have values at or below 0, which step_YeoJohnson() takes,"
        return super()._obstacle(sample)

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedBoxCox:
        columns, powers = self._learn(distributions, columns, shifted=False)
        return FittedBoxCox(columns=columns, powers=powers)


@frozen(kw_only=True)
class StepYeoJohnson(PowerFamily):
    """Make each column most nearly normal with a power, even if it has zeros or negative values.

    A column with too few distinct values, such as a dummy, is left as it is. So is one whose best
    power is at a limit, with a warning only if you set the limits. `tidy()` lists those that were
    changed.

    On an outcome it is undone. A prediction beyond the transform's range, which a power below 0 or
    above 2 allows, becomes infinite, with a warning.

    Args:
        limits: The lowest and the highest power to try.
        num_unique: The fewest distinct values that a column must have.
        na_rm: Learn from the values that are there. If False, missing training values are refused.

    Examples:
        >>> d = pd.DataFrame({"x": [0, 9, 99, 999, 9999]})
        >>> rec = recipe("~ .", data=d).step_YeoJohnson("x")
        >>> rec.prep().bake().round(1).to_dict("list")
        {'x': [0.0, 2.3, 4.6, 6.9, 9.2]}
    """

    na_rm: bool = arg(flag, True)

    @classmethod
    def name(cls) -> str:
        return "step_YeoJohnson"

    def _obstacle(self, sample: Sample) -> str | None:
        return "" if super()._obstacle(sample) else None

    @property
    def takes_missing(self) -> bool:  # type: ignore[override]
        return self.na_rm

    def prep_distributions(self, distributions: Distributions, columns: Names) -> FittedYeoJohnson:
        columns, powers = self._learn(distributions, columns, shifted=True)
        return FittedYeoJohnson(columns=columns, powers=powers)
