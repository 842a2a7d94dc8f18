"""Nodes and time of full-width search and of lambda search, with and without its two aids.

python benchmarks/threats.py [--problems 20] [--positions 2000]
"""

import argparse
import itertools
import random
import statistics
import time
from collections import Counter

from othello_env import Position
from solvers.threats.phutball import Phutball, Point
from solvers.threats.prover import Prover

METHODS = {
    "full width": {"full_width": True, "killers": False},
    "plain lambda": {"killers": False, "zones": False},
    "killers": {"zones": False},
    "zones": {"killers": False},
    "both": {},
}


def phutball_problems(depth):
    """Full boards with men scattered round the ball, whose lowest proof has order 2."""
    prover = Prover("phutball", "score", depth, order=2)
    for seed in itertools.count():
        rng = random.Random(seed)
        ball = Point(rng.randint(5, 10), rng.randint(3, 11))
        near = [
            Point(row, column)
            for row in range(1, ball.row + 3)
            for column in range(ball.column - 3, ball.column + 4)
        ]
        position = Phutball(ball, frozenset(rng.sample(near, rng.randint(4, 10))) - {ball})
        if prover.prove(position).order == 2:
            yield position


def othello_positions():
    """Positions of random play with 16 to 44 empties and no corner to take at once."""
    rng = random.Random(0)
    while True:
        position, empties = Position.initial(), rng.randint(16, 44)
        while position.empties > empties and not position.is_over:
            position = position.play(rng.choice(position.legal_moves()))
        if not position.is_over and not {0, 7, 56, 63} & set(position.legal_moves()):
            yield position


def compare(title, game, depth, positions, order=None):
    """Print one table. Every method must give the same results."""
    print(f"\n{title}")
    print(f"{'':14}{'nodes':>14}{'of plain':>10}{'seconds':>10}{'median ms':>11}{'max ms':>9}")
    rows, answers = {}, set()
    for name, options in METHODS.items():
        chosen = options if name == "full width" else {**options, "order": order}
        prover = Prover(game, None, depth, max_nodes=10**12, **chosen)
        prover.prove(positions[0])
        verdicts, seconds = [], []
        for position in positions:
            began = time.perf_counter()
            verdicts.append(prover.prove(position))
            seconds.append(time.perf_counter() - began)
        rows[name] = [verdict.nodes for verdict in verdicts], seconds
        answers.add(tuple(verdict.result for verdict in verdicts))
    if len(answers) != 1:
        raise SystemExit("the methods disagree")
    plain = rows["plain lambda"][0]
    for name, (nodes, seconds) in rows.items():
        print(
            f"{name:14}{sum(nodes):14,}{sum(nodes) / sum(plain):10.1%}{sum(seconds):10.3f}"
            f"{1000 * statistics.median(seconds):11.2f}{1000 * max(seconds):9.1f}"
        )
    worst = max(both / alone for both, alone in zip(rows["both"][0], plain, strict=True))
    kinds = Counter((verdict.result, verdict.order) for verdict in verdicts)
    print(f"both, at worst: {worst:.1%} of plain.  (result, order): {dict(kinds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=20, help="of Phutball")
    parser.add_argument("--positions", type=int, default=2000, help="of Othello")
    arguments = parser.parse_args()

    problems = list(itertools.islice(phutball_problems(4), arguments.problems))
    compare(
        f"Phutball, 19 x 15, {len(problems)} problems of order 2, depth 4",
        "phutball",
        4,
        problems,
        2,
    )
    positions = list(itertools.islice(othello_positions(), arguments.positions))
    for depth, share in ((3, 1), (5, 10)):
        some = positions[: max(1, len(positions) // share)]
        compare(
            f"Othello, a corner at depth {depth}, {len(some)} positions", "othello", depth, some
        )
        prover = Prover("othello", "corner", depth, order=depth)
        if proved := [each for each in some if prover.prove(each).result == "proved"]:
            compare(f"The {len(proved)} that lambda search proves", "othello", depth, proved)


if __name__ == "__main__":
    main()
