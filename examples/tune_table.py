"""Tune a table of square weights against the three evaluators, with SciPy.

    python examples/tune_table.py --out runs/table.csv

The search plays the same games for every candidate, and so can overfit them. The report is
therefore on other games. `weights:runs/table.csv` then plays the table anywhere.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import differential_evolution

from agents import Results, Tournament, run_tournament
from othello_env import Position

EVALUATORS = ("evaluation1", "evaluation2", "evaluation3")
# A symmetric table has ten distinct squares: those of a quarter, on and above its diagonal.
SQUARES = np.triu_indices(4)


def table_of(weights: np.ndarray) -> np.ndarray:
    quarter = np.zeros((4, 4))
    quarter[SQUARES] = quarter.T[SQUARES] = weights.round()
    return np.pad(quarter, (0, 4), mode="symmetric")


def play(weights: np.ndarray, games: int, openings: Path) -> Results:
    agents = {"tuned": table_of(weights), **{name: name for name in EVALUATORS}}
    return run_tournament(Tournament(agents, games, openings, gauntlet=True), workers=1)


def write_openings(folder: Path, games: int) -> tuple[Path, Path]:
    """Two lists of positions after eight random moves, which share none under any symmetry."""
    rng, found = np.random.default_rng(0), set()
    while len(found) < 2 * games:
        position = Position.initial()
        for _ in range(8):
            position = position.play(rng.choice(position.legal_moves()))
        found.add(str(position.canonical()))
    lines = rng.permutation(sorted(found))
    for name, part in zip(("tuning", "held-out"), np.split(lines, 2), strict=True):
        (folder / name).write_text("\n".join(part))
    return folder / "tuning", folder / "held-out"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--games", type=int, default=200, help="openings, each played both ways")
    parser.add_argument("--generations", type=int, default=25)
    parser.add_argument("--out", type=Path, help="a CSV file for the table")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tuning, held_out = write_openings(Path(folder), arguments.games)

        def loss(weights: np.ndarray) -> float:
            return -np.mean([m.score for m in play(weights, arguments.games, tuning).matches])

        best = differential_evolution(
            loss, [(-100, 100)] * 10, maxiter=arguments.generations, popsize=3, polish=False, seed=0
        )
        results = play(best.x, arguments.games, held_out)

    print(table_of(best.x).astype(int))
    print(f"On the games that it was tuned on: {-best.fun:.1%}. On other games:")
    for match in results.matches:
        interval = f"{match.score_low:.1%} to {match.score_high:.1%}"
        print(f"{match.opponent} {match.score:6.1%} ({interval})")
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(arguments.out, table_of(best.x), "%d", ",")


if __name__ == "__main__":
    main()
