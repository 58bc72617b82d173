"""Regression of 0 and 1 under the probit and the complementary log-log links."""

from __future__ import annotations

import numpy as np
from attrs import field, frozen

from recipes_py.numerics.arrays import EPS, Floats
from recipes_py.numerics.regression.binomial import Binomial


def log_chances(link: str, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the logarithms of the probability of 0, of that of 1, and of the latter's slope."""
    from scipy.special import log_ndtr

    if link == "probit":
        return log_ndtr(-scores), log_ndtr(scores), -(scores**2 + np.log(2 * np.pi)) / 2
    hazards = np.exp(np.clip(scores, -700, 700))
    return -hazards, np.log(-np.expm1(-hazards)), scores - hazards


def pull_and_information(link: str, scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the slope of each row's log-likelihood in its score, and the expected curvature."""
    zero, one, slope = log_chances(link, scores)
    up = np.exp(slope - one)
    # Under the log-log link the difference would cancel, and it is just the score.
    down = np.exp(slope - zero) if link == "probit" else -zero
    return np.where(y > 0, up, -down), up * down


@frozen(eq=False)
class Linked(Binomial):
    """The binomial's scoring and profiles, in which its log-odds are the link's scores."""

    link: str = field(kw_only=True)

    def score_of(self, chances: Floats) -> Floats:
        from scipy.special import ndtri

        return np.asarray(ndtri(chances) if self.link == "probit" else np.log(-np.log1p(-chances)))

    def deviance(self, log_odds: Floats) -> float:
        zero, one, _ = log_chances(self.link, log_odds)
        return -2 * float(self._weighted(np.where(self.y > 0, one, zero)).sum())

    def residuals(self, log_odds: Floats) -> Floats:
        return pull_and_information(self.link, log_odds, self.y)[0]

    def _working(self, log_odds: Floats) -> tuple[Floats, Floats]:
        pull, information = pull_and_information(self.link, log_odds, self.y)
        return pull, np.maximum(information, EPS)
