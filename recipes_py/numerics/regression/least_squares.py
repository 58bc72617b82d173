"""Least squares by QR in column order, so that one factorisation serves every leading set."""

from __future__ import annotations

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import EPS, Floats, Positions
from recipes_py.numerics.statistics.summary import Summary

ALIASED = 1e-7
"""R's rule: a column is dropped when what the earlier ones leave is under this share of it."""


@frozen(eq=False)
class LeastSquares:
    width: int
    kept: Positions
    """The columns that are not aliased with earlier ones."""
    r: Floats
    """The triangular factor of the kept columns, centred."""
    effects: Floats
    """The outcome in the orthonormal basis of the kept columns."""

    def slopes(self, widths: Positions) -> Floats:
        """A column of slopes for the fit on each number of leading columns; 0 where aliased."""
        slopes = np.zeros((self.width, len(widths)))
        effects = self.effects[:, None] * (self.kept[:, None] < widths)
        if np.count_nonzero(self.r) == len(self.r):
            slopes[self.kept] = effects / self.r.diagonal()[:, None]
        else:
            # Partial pivoting leaves a triangular matrix alone, so this is back substitution.
            slopes[self.kept] = np.linalg.solve(self.r, effects)
        return slopes


def least_squares(summary: Summary) -> LeastSquares:
    """Regress the summary's last column on the others and an intercept."""
    width = len(summary.squares) - 1
    limits = ALIASED * np.sqrt(summary.squares + summary.rows * summary.mean**2)
    varying = (~summary.constant[:-1]).nonzero()[0]
    if len(varying) < width:
        summary = summary.take(np.append(varying, width))
    given = summary, limits[varying]
    kept, r, effects = _if_orthogonal(*given) or _by_cholesky(*given) or _by_qr(*given)
    return LeastSquares(width, varying[kept], r, effects)


def _if_orthogonal(summary: Summary, limits: Floats) -> tuple[Positions, Floats, Floats] | None:
    """The factor of columns that are orthogonal to ten digits, as components are; else None."""
    if summary.cross is None or summary.magnitudes is None or not len(limits):
        return None
    lengths = np.sqrt(summary.squares[:-1])
    if (lengths <= 2 * limits).any() or EPS * (summary.magnitudes[:-1] / lengths**2).sum() > 1e-10:
        return None
    if (np.abs(summary.cross[:-1, :-1]) @ (1 / lengths) / lengths).max() > 1 + 1e-10:
        return None
    return np.arange(len(lengths)), np.diag(lengths), summary.cross[-1, :-1] / lengths


def _by_cholesky(summary: Summary, limits: Floats) -> tuple[Positions, Floats, Floats] | None:
    """The same factor from cross-products; None unless they are well enough conditioned."""
    if summary.cross is None or summary.magnitudes is None:
        return None
    try:
        lower = np.asarray(np.linalg.cholesky(summary.cross[:-1, :-1]), dtype=np.float64)
    except np.linalg.LinAlgError:
        return None
    inverse = np.linalg.inv(lower.T)
    growth = summary.magnitudes[:-1] @ np.einsum("ij,ij->i", inverse, inverse)
    if not EPS * growth < 1e-10 or (np.diag(lower) < 2 * limits).any():
        return None
    return np.arange(len(lower)), lower.T, summary.cross[-1, :-1] @ inverse


def _by_qr(summary: Summary, limits: Floats) -> tuple[Positions, Floats, Floats]:
    r = summary.triangle("least squares")
    kept: list[int] = []
    for column, limit in enumerate(limits):
        # Each dropped column leaves those after it one more entry below their diagonal.
        band = r[len(kept) : column + 1, column:]
        length = float(np.linalg.norm(band[:, 0]))
        if length < limit or length == 0:
            continue
        if len(band) > 1:
            mirror = band[:, 0].copy()
            mirror[0] += np.copysign(length, mirror[0])
            band -= np.outer(mirror, 2 * (mirror @ band) / (mirror @ mirror))
        kept.append(column)
    rank = len(kept)
    return np.array(kept, dtype=np.intp), np.triu(r[:rank, kept]), r[:rank, -1].copy()
