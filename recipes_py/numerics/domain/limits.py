"""The limits of T² and Q in files of format 2, which hold only the rows' cross-products.

These limits come from leaving one row out of normal data, which needs no rows. New fits have
`HeldOutLimits`, which assume no distribution. Given their cross-products, normal rows are
a random rotation of the diagonal matrix of singular values, so a left-out row is that matrix times
a random unit vector. The draws are always the same, and are made when a limit is first asked for.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from recipes_py.errors import InputError
from recipes_py.numerics.arrays import Floats, row_chunks, squared_lengths

FEWEST_DRAWS, MOST_DRAWS, WORK = 500, 20_000, 3e8
TAIL = 0.05
"""Beyond this share of the draws, too few are left to count, and an exponential tail is fitted."""


@frozen(kw_only=True, eq=False)
class NormalLimits:
    freedom: int
    """The number of rows, less one if they were centred."""
    singular_values: Floats
    """All of them, up to the rank."""
    outcomes: Floats | None
    """For PLS, the outcomes on the principal scores' unit vectors, then on any further ones."""
    widening: float
    """How much an estimated mean adds to a new row's squared distances."""
    rescaling: Floats
    """How much estimated standard deviations add to its Q, after each component in use."""
    rounding: float
    """The Q that rounding can give a row with no residual."""

    @property
    def count(self) -> int:
        return len(self.rescaling)

    def at(self, level: float) -> tuple[float, float]:
        """The T² and the Q that a share `level` of new rows are both within."""
        from scipy.special import fdtri

        count, freedom = self.count, self.freedom
        if count == len(self.singular_values) < freedom:
            # No direction was chosen and nothing is left over, so Hotelling's law is exact.
            spare = freedom - count + 1
            t2 = count * freedom / spare * fdtri(count, spare, level)
            return float(self.widening * t2), self.rounding
        if freedom < 3:
            raise InputError("there were too few training rows to set limits. Fit on more.")
        share = _share_for_each(self._left_out, level)
        t2, q = (self.widening * _quantile(each, share) for each in self._left_out)
        return t2, max(float(self.rescaling[-1]) * q, self.rounding)

    def leading(self, count: int) -> NormalLimits:
        return evolve(self, rescaling=self.rescaling[:count])

    @cached_property
    def _left_out(self) -> Floats:
        """Draws of T², and below them draws of Q."""
        rank, count = len(self.singular_values), self.count
        size = min(self.freedom, 1 + (rank if self.outcomes is None else len(self.outcomes)))
        squares = np.pad(self.singular_values / self.singular_values[0], (0, size - rank)) ** 2
        own = _components(squares, self.outcomes, count, np.zeros((1, size)))[0][0]
        whole = float((1 - squared_lengths(own.T)) @ squares)
        draws = int(np.clip(WORK / (size * count * (count + 40)), FEWEST_DRAWS, MOST_DRAWS))
        random, found = np.random.RandomState(0), []
        for chunk in row_chunks(draws, 4 * size * count, least=8):
            units = random.standard_normal((len(range(draws)[chunk]), size))
            if size < self.freedom:
                # The last coordinate stands for all those in which the data is zero.
                units[:, -1] = np.sqrt(random.chisquare(self.freedom - size + 1, len(units)))
            units /= np.sqrt(squared_lengths(units))[:, None]
            found.append(self._distances(squares, units, whole))
        return np.asarray(np.hstack(found) * [[self.freedom - 1], [self.singular_values[0] ** 2]])

    def _distances(self, squares: Floats, units: Floats, whole: float) -> Floats:
        """`whole` is the residual sum of squares when no row is left out."""
        spare = self.freedom - self.count
        if spare <= 1 and squares[-1]:
            # The components span the other rows, whichever way they were chosen.
            left = units / squares / (units**2 @ (1 / squares))[:, None]
            return np.array([squared_lengths(left) - 1, left**2 @ squares])
        scores, held = _components(squares, self.outcomes, self.count, units)
        q = (units - (held[:, None] @ scores)[:, 0]) ** 2 @ squares
        # Taking Q relative to its own fit's residual allows for the error in that, as Student's t.
        residual = (1 - units**2 - np.einsum("dki,dki->di", scores, scores)) @ squares
        if spare > 3 and whole > 1e-11:
            q *= whole / spare * (spare - 1) / np.maximum(residual, 1e-14)
        return np.array([squared_lengths(held), q])


def _components(
    squares: Floats, outcomes: Floats | None, count: int, units: Floats
) -> tuple[Floats, Floats]:
    """For each left-out row, the other rows' orthonormal scores, and its own on that scale."""
    draws, size = units.shape
    basis, held = np.zeros((draws, count + 1, size)), np.zeros((draws, count + 1))
    basis[:, 0], held[:, 0] = units, -1
    direction = _pca(squares, units) if outcomes is None else _pls(squares, outcomes, basis)
    for at in range(1, count + 1):
        score, earlier = direction(at - 1), basis[:, :at]
        for _ in range(2):
            shares = (earlier @ score[:, :, None])[:, :, 0]
            score = score - (shares[:, None] @ earlier)[:, 0]
            held[:, at] -= np.einsum("dk,dk->d", shares, held[:, :at])
        length = np.sqrt(squared_lengths(score))
        basis[:, at], held[:, at] = score / length[:, None], held[:, at] / length
    return basis[:, 1:], held[:, 1:]


def _pca(squares: Floats, units: Floats) -> Callable[[int], Floats]:
    """Scores on the eigenvectors of a diagonal matrix less one row, by its secular equation."""
    if not units.any():
        return lambda at: np.eye(1, len(squares), at)
    # Each root lies between two neighbours, so tied ones are set apart.
    poles = squares * (1 - 1e-9) ** np.arange(len(squares))
    pulls = poles * units**2

    def direction(at: int) -> Floats:
        gap, above = poles[at] - poles[at + 1], poles - poles[at]
        # Bisect on the log odds of the root's place in the gap: it may be very near either end.
        odds, apart = np.zeros(len(units)), np.empty_like(units)
        for step in 12 / 2.0 ** np.arange(12):
            np.add(above, (gap / (1 + np.exp(-odds)))[:, None], out=apart)
            odds += np.where((pulls / apart).sum(axis=1) > 1, step, -step)
        return np.asarray(poles * units / apart)

    return direction


def _pls(squares: Floats, outcomes: Floats, basis: Floats) -> Callable[[int], Floats]:
    """Scores of the greatest covariance with what the `basis` so far leaves of the outcomes."""
    left = np.zeros((len(basis), outcomes.shape[1], len(squares)))
    left[:, :, : len(outcomes)] = outcomes.T
    # This stands in for outcomes that the earlier components have used up.
    trace = 1e-10 * np.abs(outcomes).max() or 1.0

    def direction(at: int) -> Floats:
        last = basis[:, at, None]
        left[:] -= left @ last.transpose(0, 2, 1) * last
        blend = left[:, 0]
        if left.shape[1] > 1:
            vectors = np.linalg.eigh((left * squares) @ left.transpose(0, 2, 1))[1]
            blend = np.einsum("do,doi->di", vectors[:, :, -1], left)
        return np.asarray(
            squares * blend + trace * np.sqrt(squares) * (np.arange(len(squares)) == at)
        )

    return direction


def _share_for_each(draws: Floats, level: float) -> float:
    """The quantile of each row of draws that leaves a share `level` within both at once."""
    ranks = (draws.argsort(axis=1).argsort(axis=1).max(axis=0) + 1) / (draws.shape[1] + 1)
    counted = min(level, 1 - TAIL)
    return float(1 - (1 - level) * (1 - np.quantile(ranks, counted)) / (1 - counted))


def _quantile(draws: Floats, share: float) -> float:
    edge = np.quantile(draws, min(share, 1 - TAIL))
    excess = np.maximum(draws - edge, 0).mean() / TAIL
    return float(edge + excess * max(np.log(TAIL / (1 - share)), 0))
