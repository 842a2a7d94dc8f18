"""Elo ratings by maximum likelihood, and intervals that respect the pairing of games.

The model is Bradley and Terry's, a draw counting as half a win. The likelihood carries Firth's
penalty, which keeps a clean sweep finite and removes the leading bias; for two agents it adds half
a game to each side.

Games from one opening are not independent: an opening that favours Black makes a pair of games
1-1, and one that suits an agent makes it 2-0. So the variance is the sandwich estimate over whole
openings, not the binomial one over games.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri, stdtrit

from agents.grading.intervals import UPPER_TAIL, Interval

Floats: TypeAlias = NDArray[np.float64]

ELO_PER_LOGIT = 400 / math.log(10)


def fit_ratings(
    pairs: Sequence[tuple[int, int]],
    points: Sequence[Floats],
    units: NDArray[np.int64],
    anchor: int | None = None,
    repeats: Sequence[float] | None = None,
) -> list[Interval]:
    """Each agent's Elo, relative to the agent `anchor` or else to the mean.

    `points[p][r]`, from 0 to 2, is what the first agent of pair p made of round r's two games.
    `units[r]` numbers the independent unit that round r belongs to, from 0 without gaps. The pairs
    must connect all the agents. `repeats[p]` is how many times over pair p played each game.
    """
    agents = max(map(max, pairs)) + 1
    design = np.zeros((len(pairs), agents))
    for row, (first, second) in zip(design, pairs, strict=True):
        row[first], row[second] = 1, -1
    # A game played again adds no evidence, so a pair weighs as much as its distinct games.
    weights = np.ones(len(pairs)) if repeats is None else 1 / np.array(repeats)
    won, games = weights * [each.sum() for each in points], weights * 2 * len(units)
    strengths, leverage, covariance = _maximise(design, won, games)

    expected = expit(design @ strengths)
    count = int(units.max()) + 1
    gradients = np.zeros((count, agents))
    for (first, second), made, share, weight in zip(pairs, points, expected, weights, strict=True):
        surprise = weight * np.bincount(units, made - 2 * share)
        gradients[:, first] += surprise
        gradients[:, second] -= surprise
    # Rounds that all end alike show no variance, though other rounds might differ. So some is
    # imagined: half a game's in a sweep, rising to two decisive rounds' in a level match. That
    # puts both cases near the exact binomial bound for an event that was never seen.
    imagined = leverage * (0.5 + 1.5 * (4 * expected * (1 - expected)) ** 2)
    # Repeats hide the variance that their distinct games would show.
    imagined = np.maximum(imagined, (1 - weights) * games * expected * (1 - expected))
    scatter = stdtrit(count, UPPER_TAIL) ** 2 * gradients.T @ gradients
    scatter += ndtri(UPPER_TAIL) ** 2 * design.T @ (imagined[:, None] * design)

    origin = np.full(agents, 1 / agents) if anchor is None else np.eye(agents)[anchor]
    contrasts = ELO_PER_LOGIT * (np.eye(agents) - origin)
    response = contrasts @ covariance
    reaches = np.sqrt(((response @ scatter) * response).sum(axis=1).clip(0))
    elos = contrasts @ strengths
    return [
        Interval(elo, elo - reach, elo + reach)
        for elo, reach in zip(elos.tolist(), reaches.tolist(), strict=True)
    ]


def _maximise(design: Floats, won: Floats, games: Floats) -> tuple[Floats, Floats, Floats]:
    """Newton's method: the strengths in logits, each pair's leverage, the inverse information."""
    agents = design.shape[1]
    strengths = np.zeros(agents)
    for _ in range(500):
        expected = expit(design @ strengths)
        variance = games * expected * (1 - expected)
        # Adding one to all strengths changes nothing; the 1/agents terms pin that direction.
        information = design.T @ (variance[:, None] * design)
        covariance = np.linalg.inv(information + 1 / agents) - 1 / agents
        leverage = variance * ((design @ covariance) * design).sum(axis=1)
        widened = variance * (1 + leverage / games)
        covariance = np.linalg.inv(design.T @ (widened[:, None] * design) + 1 / agents) - 1 / agents
        step = covariance @ design.T @ (won - games * expected + leverage * (0.5 - expected))
        longest = np.abs(design @ step).max()
        strengths += step / max(1.0, longest / 2)
        if longest < 1e-9:
            break
    return strengths, leverage, covariance


def match_estimates(
    points: Floats, units: NDArray[np.int64], repeats: float = 1
) -> tuple[Interval, Interval]:
    """The first agent's score, from 0 to 1, and its lead in Elo, from one pair's games alone."""
    lead = fit_ratings([(0, 1)], [points], units, 1, [repeats])[0]
    score = float(points.mean() / 2)
    low, high = (float(expit(elo / ELO_PER_LOGIT)) for elo in (lead.low, lead.high))
    return Interval(score, min(low, score), max(high, score)), lead
