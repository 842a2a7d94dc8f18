"""The sequential probability ratio test between two agents, on pairs of games.

A pair ends in one of five ways, 0 to 2 points. Each hypothesis is the likeliest distribution over
the five that has its mean score: Michel Van den Bergh's generalised, pentanomial test.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from agents.arena.ratings import ELO_PER_LOGIT, Floats
from othello_env.errors import InputError

_SCORES = np.linspace(0, 1, 5)
# Added to each count, so that a run of identical pairs does not rule the others out.
_PRIOR = 0.05


@dataclass(frozen=True)
class Sprt:
    """Tests H0, that the first agent leads by `elo0`, against H1, that it leads by `elo1`.

    `alpha` is the chance of accepting H1 when H0 holds, and `beta` the reverse.
    """

    elo0: float
    elo1: float
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        if not -1000 <= self.elo0 < self.elo1 <= 1000:
            raise InputError(
                "an SPRT needs two Elo leads from -1000 to 1000, the lower first, "
                f"not {self.elo0:g} and {self.elo1:g}"
            )
        if not (0 < self.alpha < 0.5 and 0 < self.beta < 0.5):
            raise InputError("an SPRT's alpha and beta must lie between 0 and 0.5")

    @property
    def bounds(self) -> tuple[float, float]:
        """The log-likelihood ratios at which H0 and H1 are accepted."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)


@dataclass
class SprtState:
    """A test under way."""

    test: Sprt
    counts: Floats = field(default_factory=lambda: np.zeros(5))
    llr: float = 0.0

    @property
    def accepted(self) -> str | None:
        """`H0`, `H1`, or None while the test is open."""
        lower, upper = self.test.bounds
        return "H0" if self.llr <= lower else "H1" if self.llr >= upper else None

    def absorb(self, points: Iterable[float]) -> int:
        """Take the first agent's points in pairs of games until the test ends; say how many."""
        taken = 0
        for made in points:
            if self.accepted:
                break
            taken += 1
            self.counts[round(2 * made)] += 1
            null, other = (_fit(self.counts, elo) for elo in (self.test.elo0, self.test.elo1))
            self.llr = other - null
        return taken


def _fit(counts: Floats, elo: float) -> float:
    """The log-likelihood, up to a constant, of the best distribution with the mean of `elo`."""
    from scipy.optimize import brentq

    weights = counts + _PRIOR
    offsets = _SCORES - 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))
    # That distribution is the observed one divided by 1 + tilt * offset.
    low, high = (1 - 1e-12) * -1 / offsets[[-1, 0]]
    tilt = brentq(lambda tilt: float(weights @ (offsets / (1 + tilt * offsets))), low, high)
    return float(-counts @ np.log1p(tilt * offsets))
