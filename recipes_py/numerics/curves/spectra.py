"""Curves along the rows of a matrix whose columns are evenly spaced channels."""

from __future__ import annotations

import numpy as np
from numpy.polynomial import legendre

from recipes_py.errors import FitError
from recipes_py.numerics.arrays import Floats, row_chunks

BAND = 32
"""How many channels one product of matrices filters."""
MOST_ROUNDS = 100


def savitzky_golay(spectra: Floats, window: int, degree: int, deriv: int) -> Floats:
    width, half = spectra.shape[1], window // 2
    places = np.linspace(-1, 1, window)
    derived = legendre.legval(places, legendre.legder(np.eye(degree + 1), deriv, 1 / half))
    # Row i takes a window's values to the result at its channel i.
    filters = derived.T @ np.linalg.pinv(legendre.legvander(places, degree))
    starts = np.clip(np.arange(width) - half, 0, width - window)
    results = np.empty((width, len(spectra)))
    for first in range(0, width, BAND):
        own = starts[first : first + BAND]
        rows, band = np.arange(len(own)), np.zeros((len(own), own[-1] - own[0] + window))
        band[rows[:, None], (own - own[0])[:, None] + np.arange(window)] = filters[
            first + rows - own
        ]
        np.matmul(band, spectra.T[own[0] : own[-1] + window], out=results[first : first + BAND])
    return results.T


def trend_basis(channels: int, degree: int) -> Floats:
    return np.asarray(np.linalg.qr(legendre.legvander(np.linspace(-1, 1, channels), degree))[0])


def detrended(spectra: Floats, degree: int) -> Floats:
    basis = trend_basis(spectra.shape[1], degree)
    trends = np.matmul(spectra @ basis, basis.T, out=np.empty_like(spectra))
    return np.subtract(spectra, trends, out=trends)


def without_baseline(spectra: Floats, stiffness: float, asymmetry: float) -> Floats:
    """What is left above each row's asymmetric least squares baseline."""
    width = spectra.shape[1]
    # The three lower bands of D'D, where D takes second differences.
    penalty = np.zeros((width, 3))
    for band, products in enumerate(([1, 4, 1], [-2, -2], [1])):
        penalty[: width - band, band] = stiffness * np.convolve(np.ones(width - 2), products)
    # A line costs no penalty, so taking it out first changes nothing but the rounding.
    results = np.ascontiguousarray(detrended(spectra, 1))
    for chunk in row_chunks(len(results), 32 * width, least=1):
        results[chunk] = _reweighted(results[chunk], penalty, asymmetry)
    return results


def _reweighted(spectra: Floats, penalty: Floats, asymmetry: float) -> Floats:
    """Fit, and weigh each channel by its side of the fit, until no channel changes sides."""
    from scipy.linalg.lapack import dpbsv

    results, moving = np.empty_like(spectra), np.arange(len(spectra))
    above, rounding = spectra > 0, 1e-9 * np.abs(spectra).max(axis=1, keepdims=True)
    for _ in range(MOST_ROUNDS):
        rows, weights = spectra[moving], np.where(above, asymmetry, 1 - asymmetry)
        # Set end to end, the rows' systems are one banded system.
        bands = np.tile(penalty, (len(rows), 1))
        bands[:, 0] += weights.ravel()
        *_, fit, failed = dpbsv(
            bands.T, (weights * rows).ravel(), lower=1, overwrite_ab=1, overwrite_b=1
        )
        if failed:
            raise FitError("the baseline is lost in rounding. Lower `stiffness`.")
        results[moving] = left = rows - fit.reshape(rows.shape)
        crossed = (np.where(above, -left, left) > rounding[moving]).any(axis=1)
        moving, above = moving[crossed], left[crossed] > 0
        if not len(moving):
            break
    return results
