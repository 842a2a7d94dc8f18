"""The evaluator's values against the exact scores that WTHOR files hold.

    python benchmarks/evaluator.py WTH_2025.wtb [MORE.wtb ...] [--weights FILE] [--depth N]

The slope is that of the exact score on the value: above 1, the values are too small.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from othello_env import Position, read_games
from othello_env.formats.wthor import theoretical_score
from solvers import Weights, estimate_batch


def scored_positions(paths: list[Path]) -> dict[int, list[tuple[Position, int]]]:
    """Each game's position and its exact score, by the empties at which its file gives one."""
    by_empties = defaultdict(list)
    for path in paths:
        for game in read_games(path):
            if scored := theoretical_score(game):
                by_empties[scored[0].empties].append(scored)
    return by_empties


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", type=Path, nargs="+", help="WTHOR files of games")
    parser.add_argument("--weights", type=Weights.load, help="other than the shipped ones")
    parser.add_argument("--depth", type=int, nargs="+", default=[0], help="0 is the static value")
    arguments = parser.parse_args()
    print("empties  depth  positions  rms error  mean error  slope")
    for empties, scored in sorted(scored_positions(arguments.files).items()):
        positions, exact = zip(*scored, strict=True)
        for depth in arguments.depth:
            values = estimate_batch(positions, depth, exact_at=0, weights=arguments.weights).scores
            errors, slope = values - np.array(exact), np.polyfit(values, exact, 1)[0]
            print(
                f"{empties:7} {depth:6} {len(errors):10,} {np.sqrt(np.mean(errors**2)):10.2f} "
                f"{np.abs(errors).mean():11.2f} {slope:6.2f}"
            )


if __name__ == "__main__":
    main()
