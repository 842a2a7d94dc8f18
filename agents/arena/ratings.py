"""Elo ratings by maximum likelihood, their intervals, and the sequential test.

The model is Bradley and Terry's, a draw counting as half a win. The likelihood carries Firth's
penalty, which keeps a clean sweep finite and removes the leading bias; for two agents it adds half
a game to each side.

Games from one opening are not independent: an opening that favours Black makes a pair of games
1-1, and one that suits an agent makes it 2-0. So the variance is the sandwich estimate over whole
openings, not the binomial one over games. A game that is played again is no new evidence: it
counts towards the score, but a match weighs only as much as its distinct games.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaincinv, ndtri, stdtrit

from agents.grading.intervals import UPPER_TAIL, Interval
from othello_env.errors import InputError

Floats: TypeAlias = NDArray[np.float64]

ELO_PER_LOGIT = 400 / math.log(10)
# With fewer openings than this, their variation cannot be estimated, and the round is the unit.
_MIN_OPENINGS = 20
# Added to each count of a sequential test, so that a run of like rounds rules no other out.
_PRIOR = 0.05
# A sequential test gives up after this many rounds in a row that bring no new game.
MAX_REPEATED_ROUNDS = 20


class Evidence(NamedTuple):
    """The rounds of one pair of agents."""

    points: Floats  # the first agent's in each round, from 0 to 2
    weights: Floats  # below 1 where games repeat
    units: NDArray[np.intp]  # rounds with the same number, in any pair, are not independent
    shared: float = 0.0  # the share of the distinct rounds' games that another such round has too


def weigh_rounds(points: Floats, hashes: Sequence[NDArray[np.uint64]], openings: int) -> Evidence:
    """The evidence of rounds that cycle through `openings`, given each colour's games' hashes."""
    new_games = np.zeros(len(points))
    for colour in hashes:
        new_games[np.unique(colour, return_index=True)[1]] += 1
    opening = np.arange(len(points)) % openings
    weights = np.bincount(opening, new_games) / (2 * np.bincount(opening))
    both = hashes[0] * np.uint64(3) + hashes[1]
    _, firsts, copy_of = np.unique(both, return_index=True, return_inverse=True)
    units = opening if openings >= _MIN_OPENINGS else firsts[copy_of]
    return Evidence(points, weights[opening], units, 1 - new_games.sum() / (2 * len(firsts)))


def fit_ratings(
    pairs: Sequence[tuple[int, int]], matches: Sequence[Evidence], anchor: int | None = None
) -> list[Interval]:
    """Each agent's Elo, relative to `anchor` or else to the mean. The pairs must connect all."""
    agents = np.eye(max(map(max, pairs)) + 1)
    design = np.array([agents[first] - agents[second] for first, second in pairs])
    origin = agents.mean(axis=0) if anchor is None else agents[anchor]
    # Only differences can be known, so the fit holds the first agent at 0.
    return _fit(design[:, 1:], np.zeros(len(pairs)), matches, (agents - origin)[:, 1:])


def rate_against(elos: Sequence[float], matches: Sequence[Evidence]) -> Interval:
    """One agent's Elo, from its matches against opponents whose ratings are fixed."""
    return _fit(np.ones((len(elos), 1)), -np.array(elos) / ELO_PER_LOGIT, matches, np.eye(1))[0]


def score_and_lead(match: Evidence) -> tuple[Interval, Interval]:
    """The first agent's score, from 0 to 1, and its lead in Elo, from one match alone."""
    lead, score = rate_against([0], [match]), float(match.points.mean() / 2)
    low, high = (float(expit(elo / ELO_PER_LOGIT)) for elo in (lead.low, lead.high))
    return Interval(score, min(low, score), max(high, score)), lead


def _fit(
    design: Floats, offsets: Floats, matches: Sequence[Evidence], contrasts: Floats
) -> list[Interval]:
    """`contrasts @ strengths` in Elo; the matches' leads are `design @ strengths + offsets`."""
    won = np.array([match.weights @ match.points for match in matches])
    games = np.array([2 * match.weights.sum() for match in matches])
    strengths = np.zeros(design.shape[1])
    for _ in range(500):  # Newton's method, on the penalised likelihood
        expected = expit(design @ strengths + offsets)
        variance = games * expected * (1 - expected)
        covariance = np.linalg.inv(design.T @ (variance[:, None] * design))
        leverage = variance * ((design @ covariance) * design).sum(axis=1)
        penalised = variance * (1 + leverage / games)
        covariance = np.linalg.inv(design.T @ (penalised[:, None] * design))
        step = covariance @ design.T @ (won - games * expected + leverage * (0.5 - expected))
        longest = np.abs(design @ step).max()
        strengths += step / max(1.0, longest / 2)
        if longest < 1e-9:
            break

    count = max(int(match.units.max()) for match in matches) + 1
    gradients, is_used = np.zeros((count, design.shape[1])), np.zeros(count, np.bool_)
    for row, match, score in zip(design, matches, expected, strict=True):
        residuals = np.bincount(match.units, match.weights * (match.points - 2 * score), count)
        for column in np.flatnonzero(row):
            gradients[:, column] += row[column] * residuals
        is_used[match.units] = True
    # Rounds that all end alike show no variance, though other rounds might differ. So there is a
    # floor: half a game's variance in a sweep, rising to two decisive rounds' in a level match.
    # That puts both cases near the exact binomial bound for an event that was never seen.
    floor = leverage * (0.5 + 1.5 * (4 * expected * (1 - expected)) ** 2)
    # Rounds that differ but share a game hide some of the variance of the distinct games.
    floor = np.maximum(floor, variance * [match.shared for match in matches])
    scatter = stdtrit(is_used.sum(), UPPER_TAIL) ** 2 * gradients.T @ gradients
    scatter += ndtri(UPPER_TAIL) ** 2 * design.T @ (floor[:, None] * design)

    intervals = []
    for contrast in contrasts:
        response = covariance @ contrast
        value, error = contrast @ strengths, math.sqrt(max(response @ scatter @ response, 0))
        low, high = value - error, value + error
        if error:  # an anchor has none
            # How each match's lead follows this rating, and how fast the evidence thins with it.
            slopes = design @ response / (contrast @ response)
            fading = np.average((2 * expected - 1) * slopes, weights=penalised * slopes**2)
            if fading > 0:
                high = value + _outward_error(error, fading)
            else:
                low = value - _outward_error(error, -fading)
        intervals.append(Interval(*(float(ELO_PER_LOGIT * each) for each in (value, low, high))))
    return intervals


def _outward_error(error: float, fading: float) -> float:
    """The length of an interval's side that points towards a sweep.

    A large lead is known only by its few losses, and a far larger one could have brought as many.
    Like the log of a Poisson rate, it then follows the log of a gamma distribution, whose long
    tail gives this side. With many losses, or in a level match, that is the usual `error`.
    """
    spread = fading * error / ndtri(UPPER_TAIL)
    if spread < 1e-3:
        return error
    losses = max(spread**-2, 0.5)  # the penalty gives even a sweep half a loss
    tail = math.log(losses / gammaincinv(losses, 1 - UPPER_TAIL))
    return float(error * tail * math.sqrt(losses) / ndtri(UPPER_TAIL))


@dataclass(frozen=True)
class Sprt:
    """Tests H0, that the first agent leads by `elo0`, against H1, that it leads by `elo1`.

    `alpha` is the chance of accepting H1 when H0 holds, and `beta` the reverse.

    >>> [round(bound, 2) for bound in Sprt(0, 10).bounds]
    [-2.94, 2.94]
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
    """A test under way: Michel Van den Bergh's generalised, pentanomial SPRT.

    A round ends in one of five ways, 0 to 2 points. Each hypothesis is the likeliest distribution
    over the five that has its mean score.
    """

    test: Sprt
    counts: Floats = field(default_factory=lambda: np.zeros(5))  # up to the last new game
    distinct_games: int = 0
    llr: float = 0.0
    _repeated: list[int] = field(default_factory=list)  # how the rounds since then ended

    @property
    def accepted(self) -> str | None:
        """`H0`, `H1`, or None."""
        lower, upper = self.test.bounds
        return "H0" if self.llr <= lower else "H1" if self.llr >= upper else None

    @property
    def is_over(self) -> bool:
        """Whether it has a verdict, or the agents only repeat their games."""
        return self.accepted is not None or len(self._repeated) >= MAX_REPEATED_ROUNDS

    def add(self, points: float, new_games: int = 2) -> None:
        """Take the first agent's points in a round, of whose games some may be repeats."""
        self._repeated.append(round(2 * points))
        if new_games:
            self.counts += np.bincount(self._repeated, minlength=5)
            self._repeated.clear()
            self.distinct_games += new_games
            # Leaving repeats out would bias the score against an agent's usual line. So they
            # set the outcomes' proportions, and the distinct games alone their weight.
            counts = self.counts * self.distinct_games / (2 * self.counts.sum())
            self.llr = _likelihood(counts, self.test.elo1) - _likelihood(counts, self.test.elo0)


def _likelihood(counts: Floats, elo: float) -> float:
    """The log-likelihood, up to a constant, of the best distribution with the mean of `elo`."""
    from scipy.optimize import brentq

    weights = counts + _PRIOR
    offsets = np.linspace(0, 1, 5) - expit(elo / ELO_PER_LOGIT)
    # That distribution is the observed one divided by 1 + tilt * offset.
    low, high = (1 - 1e-12) * -1 / offsets[[-1, 0]]
    tilt = brentq(lambda tilt: float(weights @ (offsets / (1 + tilt * offsets))), low, high)
    return float(-counts @ np.log1p(tilt * offsets))
