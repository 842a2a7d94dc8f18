"""Do the 95% intervals cover, and does the SPRT keep its error rates? A simulation.

    python benchmarks/intervals.py [--trials 1000] [--only ratings|grades]

Each simulated game has a known expected score. Within a round the two games share one random
number: the same one (`suits`: the opening suits one agent, so pairs end 2-0) or its complement
(`lopsided`: it favours a colour, so pairs end 1-1). `Unpaired` is the coverage that Wilson's
interval over single games would have had.

For grades, two agents are graded on every late move of many real games, whose means are taken as
the truth, and samples of those games are drawn. In brackets is the coverage that the intervals
would have had with each position taken as independent.
"""

import argparse
import csv
import itertools
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

from agents import Sprt, grade
from agents.arena.ratings import ELO_PER_LOGIT, Evidence, SprtState, fit_ratings
from agents.grading.intervals import (
    Clusters,
    difference_interval,
    loss_interval,
    rate_interval,
    wilson,
)
from othello_env.play.games import Games, play_games
from othello_env.play.players import RandomPlayer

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


def distinct_rounds(points):
    """The evidence of rounds of which none repeats another."""
    return Evidence(points, np.ones(len(points)), np.arange(len(points)))


def coverage(elos, rounds, openings, trials, seed=0):
    """The share of intervals that hold the true rating, and the same for the unpaired ones."""
    random = np.random.default_rng(seed)
    pairs = list(itertools.combinations(range(len(elos)), 2))
    truth = np.array(elos) - np.mean(elos)
    true_score = expit((elos[0] - elos[1]) / ELO_PER_LOGIT)
    held, held_unpaired = [], []
    for _ in range(trials):
        points = [simulate_points(random, elos[a] - elos[b], rounds, openings) for a, b in pairs]
        ratings = fit_ratings(pairs, [distinct_rounds(each) for each in points])
        held += [each.low <= elo <= each.high for each, elo in zip(ratings, truth, strict=True)]
        unpaired = wilson(points[0].sum(), 2 * rounds)
        held_unpaired.append(unpaired.low <= true_score <= unpaired.high)
    return np.mean(held), np.mean(held_unpaired)


def sprt_errors(test, openings, trials, seed=0):
    """How often H1 is accepted under H0, and H0 under H1."""
    random = np.random.default_rng(seed)

    def verdict(lead):
        state = SprtState(test)
        while True:
            for points in simulate_points(random, lead, 64, openings):
                state.add(points)
                if state.accepted:
                    return state.accepted

    return [
        np.mean([verdict(lead) == wrong for _ in range(trials)])
        for lead, wrong in ((test.elo0, "H1"), (test.elo1, "H0"))
    ]


def real_losses(count=3000):
    """For each of many random games, the losses of two agents at 3-12 empties, (2, positions)."""
    played = play_games(Games.initial(count), RandomPlayer())
    games = [played.game(row) for row in range(count)]
    with tempfile.TemporaryDirectory() as out:
        grade(["greedy", "search:depth=2,exact=0"], games, empties=(3, 12), out=out)
        with Path(out, "positions.csv").open() as file:
            rows = [(int(row["game"]), float(row["loss"])) for row in csv.DictReader(file)]
    numbers, losses = np.array(rows).T.reshape(2, 2, -1)
    return np.split(losses, np.flatnonzero(np.diff(numbers[0])) + 1, axis=1)


def grade_coverage(population, games, trials, by_game, seed=0):
    """For each agent its optimal rate and its mean loss, and then their difference."""
    random, everything = np.random.default_rng(seed), np.hstack(population)
    means = everything.mean(axis=1)
    truths = [*(everything == 0).mean(axis=1), *means, means[1] - means[0]]
    held = []
    for _ in range(trials):
        drawn = [population[each] for each in random.integers(len(population), size=games)]
        losses = np.hstack(drawn)
        index = np.repeat(np.arange(games), [each.shape[1] for each in drawn])
        if not by_game:
            index = np.arange(len(index))
        clusters = Clusters(index, index[-1] + 1, len(index))
        paired = clusters._replace(labels=np.tile(index, 2))
        found = [
            *(rate_interval(each == 0, clusters) for each in losses),
            *(loss_interval(each, clusters, 128) for each in losses),
            difference_interval(losses[1], losses[0], paired, 128),
        ]
        held.append([each.low <= x <= each.high for each, x in zip(found, truths, strict=True)])
    return np.mean(held, axis=0)


def print_grade_coverage(trials):
    population = real_losses()
    headings = "Optimal, greedy", "Optimal, search", "Lost, greedy", "Lost, search", "Difference"
    print("Games", *(f"{heading:>16}" for heading in headings))
    for games in (5, 20, 100):
        ours, plain = (grade_coverage(population, games, trials, each) for each in (True, False))
        print(f"{games:5}", *(f"{a:8.1%} ({b:.1%})" for a, b in zip(ours, plain, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only", choices=["ratings", "grades"])
    arguments = parser.parse_args()
    trials = arguments.trials
    if arguments.only != "ratings":
        print_grade_coverage(trials)
    if arguments.only == "grades":
        return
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
