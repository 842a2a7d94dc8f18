"""Solving 6x6 on one thread with the opening table off.

python benchmarks/small_boards.py [--start]
"""

import argparse

import numpy as np

from othello_env import Position
from solvers import solve


def after_random_moves(seed: int, empties: int) -> Position:
    rng, position = np.random.default_rng([seed, empties]), Position.initial(6)
    while position.empties > empties and not position.is_over:
        position = position.play(rng.choice(position.legal_moves()))
    return position


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--start", action="store_true", help="also prove the start's score")
    arguments = parser.parse_args()
    solve(after_random_moves(0, 12))
    works = {
        f"{count} with {empties} empties": [after_random_moves(s, empties) for s in range(count)]
        for empties, count in ((18, 300), (25, 30))
    }
    if arguments.start:
        works["The start"] = [Position.initial(6)]
    for work, positions in works.items():
        solutions = [solve(each, book=False) for each in positions]
        score, nodes, seconds = np.mean([(s.score, s.nodes, s.seconds) for s in solutions], axis=0)
        print(
            f"{work}: mean score {score:+.1f}, {nodes / 1e6:,.2f} M nodes, {seconds:.4f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
