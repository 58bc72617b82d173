"""Steps that fit a curve along each spectrum, to keep it or to take it away."""

from __future__ import annotations

import pandas as pd
from attrs import frozen

from recipes_py.arguments import limited, must_be, number, odd_size, whole
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves.polynomials import MAX_DEGREE
from recipes_py.numerics.curves.spectra import detrended, savitzky_golay, without_baseline
from recipes_py.params import catalog
from recipes_py.params.tunable import arg, open_arguments
from recipes_py.steps.core.step import Context
from recipes_py.steps.spectra.base import FittedSpectral, SpectralStep, channels


@frozen(kw_only=True, eq=False)
class FittedSavgol(FittedSpectral):
    window_size: int
    degree: int
    deriv: int

    def corrected(self, spectra: Floats) -> Floats:
        return savitzky_golay(spectra, self.window_size, self.degree, self.deriv)


@frozen(kw_only=True)
class StepSavgol(SpectralStep):
    """Smooth or differentiate each row of the selected columns, by Savitzky and Golay's filter.

    The columns are evenly spaced channels. None is lost: the ends come from the first and last
    window's polynomial, as under SciPy's `mode="interp"`. A row with a missing value becomes
    missing in every channel.

    Where the names differ only in one number, that is the wavelength. Channels that were sorted as
    text, or are shuffled and evenly spaced, are then taken in order of wavelength. Any other order
    is taken as meant.

    Args:
        window_size: The odd number of channels that each polynomial is fitted to. Can be `tune()`.
        degree: The polynomial's degree, below `window_size`. Can be `tune()`.
        deriv: Which derivative to give, per channel; 0 smooths. At most `degree`. Can be `tune()`.

    Examples:
        >>> squares = pd.DataFrame([[1, 4, 9, 16, 25]], columns=list("abcde"))
        >>> slopes = recipe("~ .", data=squares).step_savgol(everything(), window_size=3, deriv=1)
        >>> slopes.prep().bake().round(9).to_numpy().tolist()
        [[2.0, 4.0, 6.0, 8.0, 10.0]]
    """

    window_size: int = arg(odd_size, 11, tunable=catalog.window_size((5, 21)))
    degree: int = arg(limited(0, MAX_DEGREE), 2, tunable=catalog.degree_int((2, 4)))
    deriv: int = arg(whole(0), 0, tunable=catalog.deriv())

    row_wise = True

    def __attrs_post_init__(self) -> None:
        tuned = open_arguments(self).keys()
        if tuned.isdisjoint({"degree", "window_size"}) and self.degree >= self.window_size:
            raise must_be("degree", f"below `window_size`, {self.window_size}", self.degree)
        if tuned.isdisjoint({"degree", "deriv"}) and self.deriv > self.degree:
            raise must_be("deriv", f"at most `degree`, {self.degree}", self.deriv)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSavgol:
        size = self.window_size
        names = channels(x, size, f"window_size={size}", ", or narrow the window")
        return FittedSavgol(columns=names, window_size=size, degree=self.degree, deriv=self.deriv)


@frozen(kw_only=True, eq=False)
class FittedDetrend(FittedSpectral):
    degree: int

    def corrected(self, spectra: Floats) -> Floats:
        return detrended(spectra, self.degree)


@frozen(kw_only=True)
class StepDetrend(SpectralStep):
    """Subtract from each row of the selected columns its least squares polynomial.

    The columns are evenly spaced channels. A row with a missing value becomes missing in every
    channel.

    Args:
        degree: 0 removes the row's mean and 1 a line. Barnes' de-trending is 2, after `step_snv`.
            Can be `tune()`.

    Examples:
        >>> peak = pd.DataFrame([[1, 5, 3]], columns=["a", "b", "c"])
        >>> baked = recipe("~ .", data=peak).step_detrend(everything()).prep().bake()
        >>> baked.round(9).to_numpy().tolist()
        [[-1.0, 2.0, -1.0]]
    """

    degree: int = arg(limited(0, MAX_DEGREE), 1, tunable=catalog.degree_int())

    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedDetrend:
        names = channels(x, self.degree + 2, f"degree={self.degree}", ", or lower the degree")
        return FittedDetrend(columns=names, degree=self.degree)


@frozen(kw_only=True, eq=False)
class FittedBaseline(FittedSpectral):
    stiffness: float
    asymmetry: float

    def corrected(self, spectra: Floats) -> Floats:
        return without_baseline(spectra, self.stiffness, self.asymmetry)


@frozen(kw_only=True)
class StepBaseline(SpectralStep):
    """Subtract from each row a smooth curve under its peaks, by asymmetric least squares.

    The method is Eilers and Boelens'. The columns are evenly spaced channels. A row with a
    missing value becomes missing in every channel.

    Args:
        stiffness: The penalty on the baseline's second differences, often called lambda. Beyond
            1e10 rounding would decide the result. Can be `tune()`.
        asymmetry: The weight of a channel above the baseline; one below has 1 minus that. For peaks
            that point down, give a value near 1. Can be `tune()`.

    Examples:
        >>> peak = pd.DataFrame([[1, 2, 9, 4, 5]], columns=list("abcde"))
        >>> baked = recipe("~ .", data=peak).step_baseline(everything()).prep().bake()
        >>> baked.round(1).abs().to_numpy().tolist()
        [[0.0, 0.0, 6.0, 0.0, 0.0]]
    """

    stiffness: float = arg(number(0, 1e10), 1e4, tunable=catalog.stiffness())
    asymmetry: float = arg(number(0, 1, exclusive=True), 0.01, tunable=catalog.asymmetry())

    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedBaseline:
        return FittedBaseline(
            columns=channels(x, 3), stiffness=self.stiffness, asymmetry=self.asymmetry
        )
