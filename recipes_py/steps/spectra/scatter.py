"""Steps that take out each spectrum's own offset and gain, which scattered light causes."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import numbers
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask, column_sums, squared_lengths
from recipes_py.steps.core.step import Context
from recipes_py.steps.spectra.base import FittedSpectral, SpectralStep, channels, whole_spectra

FLAT = 1e-12
"""A spread that is this share of a spectrum's level is rounding, and must not be magnified."""


@frozen(kw_only=True, eq=False)
class FittedSnv(FittedSpectral):
    def corrected(self, spectra: Floats) -> Floats:
        means = spectra.mean(axis=1)
        centred = spectra - means[:, None]
        sd = np.sqrt(squared_lengths(centred) / (len(self.columns) - 1))
        return _divided(centred, sd, sd <= FLAT * np.abs(means), "is constant")


@frozen(kw_only=True)
class StepSnv(SpectralStep):
    """Standard normal variate: give each row of the selected columns mean 0 and deviation 1.

    It divides by the sample standard deviation. A constant or incomplete row becomes
    missing in every channel.

    Examples:
        >>> spectra = pd.DataFrame([[1, 2, 3], [10, 30, 50]], columns=["a", "b", "c"])
        >>> recipe("~ .", data=spectra).step_snv(everything()).prep().bake().to_numpy().tolist()
        [[-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0]]
    """

    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSnv:
        return FittedSnv(columns=channels(x, 2))


@frozen(kw_only=True, eq=False)
class FittedMsc(FittedSpectral):
    reference: Floats

    def corrected(self, spectra: Floats) -> Floats:
        level, means = self.reference.mean(), spectra.mean(axis=1)
        shape, centred = self.reference - level, spectra - means[:, None]
        gains = centred @ shape / (shape @ shape)
        sizes = np.abs(means) + np.sqrt(squared_lengths(centred) / len(shape))
        unrelated = np.abs(gains) * shape.std() <= FLAT * sizes
        results = _divided(centred, gains, unrelated, "is constant or unrelated to the reference")
        results += level
        return results

    def tidy(self) -> pd.DataFrame:
        """The reference spectrum."""
        return super().tidy().assign(value=self.reference)


@frozen(kw_only=True)
class StepMsc(SpectralStep):
    """Multiplicative scatter correction: match each row to the mean training spectrum.

    A row is regressed on that reference, then loses the intercept and is divided by the slope. A
    constant or incomplete row becomes missing in every channel, and an incomplete one has no
    part in the reference.

    Examples:
        >>> spectra = pd.DataFrame([[1, 2, 3], [3, 6, 9]], columns=["a", "b", "c"])
        >>> recipe("~ .", data=spectra).step_msc(everything()).prep().bake().to_numpy().tolist()
        [[2.0, 4.0, 6.0], [2.0, 4.0, 6.0]]
    """

    takes_weights = ANY_WEIGHTS
    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedMsc:
        names, spectra, weights = channels(x, 3), numbers(x), context.weights
        if not (whole := whole_spectra(spectra)).all():
            spectra, weights = spectra[whole], None if weights is None else weights[whole]
        if not (count := len(spectra) if weights is None else weights.sum()):
            raise InputError(
                f"every row has a missing value in {listed(names)}. Impute them first."
            )
        reference = column_sums(spectra, weights) / count
        if reference.std() <= FLAT * max(np.abs(reference).max(), np.abs(spectra[0]).max()):
            raise InputError(
                f"the mean spectrum of {listed(names)} is flat, so no row can be matched to it. "
                "Put this step before any that centres the columns."
            )
        return FittedMsc(columns=names, reference=reference)


def _divided(centred: Floats, divisors: Floats, lost: Mask, reason: str) -> Floats:
    if count := int(lost.sum()):
        warn(
            f"a spectrum that {reason} cannot be scaled, and is left missing "
            f"({counted(count, 'row')}). Drop such rows, or measure them again.",
            kind="flat spectra",
            category=MissingResultWarning,
        )
    centred /= np.where(lost, np.nan, divisors)[:, None]
    return centred
