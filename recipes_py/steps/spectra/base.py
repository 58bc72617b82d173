"""What the spectral steps share: the order of the channels, and spectra with missing values."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.columns.frames import Names, frame_of, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.errors import InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.spectra.order import in_wavelength_order


@frozen(kw_only=True, eq=False)
class FittedSpectral(FittedStep):
    @abstractmethod
    def corrected(self, spectra: Floats) -> Floats:
        """A new array of what some finite rows become."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        spectra = numbers(x)
        whole = whole_spectra(spectra)
        if whole.all():
            return frame_of(self.corrected(spectra), self.columns, x)
        warn(
            "a spectrum with a missing or infinite value is left missing in every channel "
            f"({counted(int((~whole).sum()), 'row')}). Impute them before this step.",
            kind="spectra with missing values",
            category=MissingResultWarning,
        )
        results = np.full(spectra.shape, np.nan)
        results[whole] = self.corrected(spectra[whole])
        return frame_of(results, self.columns, x)


@frozen(kw_only=True)
class SpectralStep(Step):
    accepts = NUMERIC

    def select(self, context: Context) -> Names:
        """Return the channels in the spectrum's own order, however the terms list them."""
        chosen = set(context.select(self.terms))
        return in_wavelength_order(tuple([n for n in context.schema.names if n in chosen]))


def whole_spectra(spectra: Floats) -> Mask:
    """Which rows are finite throughout. Their sums tell, in one quick pass."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.isfinite(spectra @ np.ones(spectra.shape[1])))


def channels(x: pd.DataFrame, least: int, what: str = "it", hint: str = "") -> Names:
    """The selected columns, if there are enough of them."""
    names = names_of(x)
    if len(names) < least:
        raise InputError(
            f"{what} needs at least {least} channels, but was given {len(names)}: {listed(names)}. "
            f"Select every column of the spectrum{hint}."
        )
    return names
