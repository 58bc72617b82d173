"""Smooth corrections to predictions, which change them only as far as the rows give evidence.

A correction is a shift, plus a slope, plus some bends. Each part has a normal prior about zero.
The result is the mean of the fits under several sizes of prior, each weighted by its posterior
probability. One of them changes nothing, and that one prevails for a model that is already right.

The weights of the rows must sum to the number of independent observations.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from attrs import frozen

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.curves.calibration import CalibrationCurve, centre_and_spread

Prior: TypeAlias = tuple[float, float, float, float]
"""Its probability, then the standard deviations of the shift, the slope and the bends."""

_OF_LOG_ODDS: tuple[Prior, ...] = (
    (0.6, 0, 0, 0),
    (0.08, 1.5, 0, 0),
    (0.08, 0, 1, 0),
    (0.08, 0.5, 0.5, 0),
    (0.06, 2, 1.5, 0),
    (0.02, 4, 5, 0),
    (0.04, 1, 1, 0.3),
    (0.03, 2, 2, 1),
    (0.01, 4, 5, 4),
)
_OF_NUMBERS: tuple[Prior, ...] = (
    (0.6, 0, 0, 0),
    (0.06, 1, 0, 0),
    (0.1, 0, 0.7, 0),
    (0.08, 1, 1, 0),
    (0.03, 10, 5, 0),
    (0.01, 1e4, 1e4, 0),
    (0.05, 0.5, 0.5, 0.3),
    (0.04, 2, 2, 1.5),
    (0.02, 10, 10, 8),
    (0.01, 1e4, 1e4, 100),
)
"""These are in units of the residual standard deviation."""

_TRUSTED_ROWS = 2
"""The model's own probabilities count as this many rows, so separated classes stay finite."""
_LEAST_PROBABILITY = 1e-7
_MOST_LOG_ODDS = 20.0
_GRID = np.concatenate([np.arange(-18, -8, 0.5), np.arange(-8, 8, 0.25), np.arange(8, 18.5, 0.5)])
"""Log-odds so close together that straight lines in the probability can join them."""


@frozen(eq=False)
class _Terms:
    """A constant, a standardised line, and a hinge at each of some knots."""

    centre: float
    spread: float
    knots: Floats

    @classmethod
    def of(cls, x: Floats, w: Floats) -> _Terms:
        centre, spread = centre_and_spread(x, w)
        if not spread:
            return cls(centre, np.inf, np.empty(0))
        order = np.argsort(x)
        # Just short of each share, so that rounding cannot choose between two rows.
        shares = np.array([0.02, *np.arange(1, 10) / 10, 0.98]) - 1e-9
        quantiles = x[order[np.searchsorted(np.cumsum(w[order]), shares * w.sum())]]
        even = np.linspace(quantiles[0], quantiles[-1], 7)
        knots = np.sort(np.append(quantiles, even))
        return cls(centre, spread, knots[np.append(True, np.diff(knots) > 1e-6 * spread)])

    def at(self, x: Floats) -> Floats:
        # A hinge opens away from the centre, so that a bend in one tail leaves the other alone.
        inner = self.knots[1:-1]
        outwards = np.where(inner > self.centre + 1e-6 * self.spread, 1, -1)
        hinges = np.maximum((x[:, None] - inner) * outwards, 0) / self.spread
        return np.column_stack([np.ones(len(x)), (x - self.centre) / self.spread, hinges])

    def averaged(
        self, x: Floats, priors: tuple[Prior, ...], fit: Callable[[Floats], tuple[Floats, float]]
    ) -> Floats:
        """Return the posterior mean of the coefficients.

        `fit` gets columns whose coefficients have standard normal priors. It returns their mode,
        and the log of the marginal likelihood.
        """
        columns = self.at(x)
        # A knot that stands for a longer stretch of the curve may bend more.
        stretches = np.sqrt((self.knots[2:] - self.knots[:-2]) / (2 * self.spread))
        modes, scores = np.zeros((len(priors), columns.shape[1])), np.zeros(len(priors))
        for at, (probability, shift, slope, bend) in enumerate(priors):
            sizes = np.array([shift, slope, *(bend * stretches)])
            free = sizes > 0
            mode, evidence = fit(columns[:, free] * sizes[free])
            modes[at, free], scores[at] = mode * sizes[free], evidence + np.log(probability)
        shares = np.exp(scores - scores.max())
        return np.asarray(shares @ modes / shares.sum())


def corrected_numbers(x: Floats, y: Floats, w: Floats) -> CalibrationCurve:
    """Return the curve that takes the predictions `x` towards the mean of `y`."""
    terms, errors = _Terms.of(x, w), y - x
    w = w / _excess_in_tails(terms.at(x)[:, :2], errors, w)

    def fit(columns: Floats) -> tuple[Floats, float]:
        curvature = (columns.T * w) @ columns + np.eye(columns.shape[1])
        mode = np.asarray(np.linalg.solve(curvature, (w * errors) @ columns))
        squares = max(float(w @ (errors - columns @ mode) ** 2 + mode @ mode), 1e-300)
        return mode, -(w.sum() * np.log(squares) + np.linalg.slogdet(curvature)[1]) / 2

    reach = terms.spread if len(terms.knots) else max(abs(terms.centre), 1)
    knots = np.array([x.min() - reach, *terms.knots[1:-1], x.max() + reach])
    return CalibrationCurve(
        knots, knots + terms.at(knots) @ terms.averaged(x, _OF_NUMBERS, fit), steps=False
    )


def corrected_log_odds(p: Floats, y: Floats, w: Floats) -> CalibrationCurve:
    """Return the curve from the probabilities `p` to the log-odds that `y` is 1 and not 0."""
    from scipy.special import expit

    low, high = (_least_believable(each, w.sum()) for each in (p, 1 - p))

    def log_odds(chances: Floats) -> Floats:
        return np.asarray(np.log(np.hypot(chances, low) / np.hypot(1 - chances, high)))

    own = log_odds(p)
    terms, trusted = _Terms.of(own, w), _TRUSTED_ROWS / w.sum()
    y, w = (y + trusted * expit(own)) / (1 + trusted), w * (1 + trusted)
    best = terms.averaged(own, _OF_LOG_ODDS, lambda columns: _logistic_mode(columns, own, y, w))
    knots = np.sort(np.concatenate([[0, 1], expit(_GRID), expit(terms.knots[1:-1])]))
    # Below these limits the log-odds are flat, and need no knots.
    knots = knots[((knots > low / 8) & (1 - knots > high / 8)) | (knots == 0) | (knots == 1)]
    knots = knots[np.append(True, np.diff(knots) > 1e-12)]
    values = log_odds(knots) + terms.at(log_odds(knots)) @ best
    return CalibrationCurve(knots, np.clip(values, -_MOST_LOG_ODDS, _MOST_LOG_ODDS), steps=False)


def _least_believable(p: Floats, rows: float) -> float:
    """Return what a probability of 0, as from a forest, is taken to mean before its correction.

    It is well below the model's other probabilities, and less than one of these rows.
    """
    others = p[p > 1e-12].min(initial=1)
    return float(max(min(others / 8, 0.5 / (rows + 1)), _LEAST_PROBABILITY))


def _logistic_mode(columns: Floats, offset: Floats, y: Floats, w: Floats) -> tuple[Floats, float]:
    """Return the posterior mode, and Laplace's approximation to the log marginal likelihood."""
    from scipy.special import expit

    def loss(at: Floats) -> float:
        line = offset + columns @ at
        return float(w @ (np.logaddexp(0, line) - y * line) + at @ at / 2)

    point = np.zeros(columns.shape[1])
    least = loss(point)
    for _ in range(100):
        fitted = expit(offset + columns @ point)
        curvature = (columns.T * (w * fitted * (1 - fitted))) @ columns + np.eye(len(point))
        gradient = (w * (y - fitted)) @ columns - point
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient < 1e-16 * (1 + least):
            break
        for share in 0.5 ** np.arange(60):
            if (reached := loss(point + share * step)) <= least * (1 + 1e-13):
                break
        point, least = point + share * step, reached
    return point + step, -least - np.linalg.slogdet(curvature)[1] / 2


def _excess_in_tails(line: Floats, errors: Floats, w: Floats) -> float:
    """Return how many times larger the errors' variance is at the rows that decide a slope.

    With a skewed outcome, a few large errors at the largest predictions would pass for a trend.
    """
    leverage = line[:, 1] ** 2
    squares = (errors - line @ ((w * errors) @ line / w.sum())) ** 2
    usual = (w @ squares) * (w @ leverage) / w.sum()
    return float(max(w @ (squares * leverage) / usual, 1)) if usual else 1.0
