"""Do the 95% intervals cover, and does the SPRT keep its error rates? A simulation.

    python benchmarks/intervals.py [--trials 1000]

Each simulated game has a known expected score. Within a round the two games share one random
number: the same one (`suits`: the opening suits one agent, so pairs end 2-0) or its complement
(`lopsided`: it favours a colour, so pairs end 1-1). `Unpaired` is the coverage that Wilson's
interval over single games would have had.
"""

import argparse
import itertools

import numpy as np
from scipy.special import expit

from agents import Sprt
from agents.arena.ratings import ELO_PER_LOGIT, fit_ratings
from agents.arena.sprt import SprtState
from agents.grading.intervals import wilson

# The share of rounds whose games are tied together, and in which way.
OPENINGS = {"independent": (0.0, False), "suits": (0.8, False), "lopsided": (0.8, True)}
DRAW_RATE = 0.04


def simulate_points(random, lead, rounds, openings):
    """An agent's points in each round, if it leads by `lead` Elo."""
    tied, opposed = OPENINGS[openings]
    first, second, link = random.random((3, rounds))
    second = np.where(link < tied, 1 - first if opposed else first, second)
    score = expit(lead / ELO_PER_LOGIT)
    half_band = min(DRAW_RATE / 2, score, 1 - score)
    return sum(
        0.5 * (luck < score - half_band) + 0.5 * (luck < score + half_band)
        for luck in (first, second)
    )


def coverage(elos, rounds, openings, trials, seed=0):
    """The share of intervals that hold the true rating, and the same for the unpaired ones."""
    random = np.random.default_rng(seed)
    pairs = list(itertools.combinations(range(len(elos)), 2))
    truth = np.array(elos) - np.mean(elos)
    true_score = expit((elos[0] - elos[1]) / ELO_PER_LOGIT)
    held, held_unpaired = [], []
    for _ in range(trials):
        points = [simulate_points(random, elos[a] - elos[b], rounds, openings) for a, b in pairs]
        ratings = fit_ratings(pairs, points, np.arange(rounds))
        held += [each.low <= elo <= each.high for each, elo in zip(ratings, truth, strict=True)]
        unpaired = wilson(points[0].sum(), 2 * rounds)
        held_unpaired.append(unpaired.low <= true_score <= unpaired.high)
    return np.mean(held), np.mean(held_unpaired)


def sprt_errors(test, openings, trials, seed=0):
    """How often H1 is accepted under H0, and H0 under H1."""
    random = np.random.default_rng(seed)

    def verdict(lead):
        state = SprtState(test)
        while not state.accepted:
            state.absorb(simulate_points(random, lead, 64, openings))
        return state.accepted

    return [
        np.mean([verdict(lead) == wrong for _ in range(trials)])
        for lead, wrong in ((test.elo0, "H1"), (test.elo1, "H0"))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    fields = [(0, 0), (200, 0), (600, 0), (900, 0), (0, 100, 300, 600, 1000)]
    print(f"{'True ratings':26}{'Rounds':>7}", *(f"{name:>12} (unpaired)" for name in OPENINGS))
    for elos, rounds in itertools.product(fields, (1, 10, 100, 1000)):
        found = (coverage(elos, rounds, name, trials) for name in OPENINGS)
        print(f"{elos!s:26}{rounds:7}", *(f"{a:12.1%} {f'({b:.1%})':>10}" for a, b in found))
    for name in OPENINGS:
        alpha, beta = sprt_errors(Sprt(0, 60), name, trials // 4)
        print(f"SPRT 0,60 at 5% and 5%, {name}: errs {alpha:.1%} and {beta:.1%}")


if __name__ == "__main__":
    main()
