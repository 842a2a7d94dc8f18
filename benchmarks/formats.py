"""How fast each format is read and written, and a check of WTHOR's theoretical scores.

python benchmarks/formats.py WTH_2001.wtb [--check 10]
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from othello_env import read_games, write_games
from othello_env.formats.wthor import theoretical_score


def timed(work, repeats):
    best = float("inf")
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - began)
    return result, best


def time_formats(path):
    next(read_games(path))  # Loads the kernel.
    games, seconds = timed(lambda: list(read_games(path)), 3)
    print(f"{len(games):,} games\n{'format':12}{'read, s':>9}{'games/s':>10}{'write, s':>10}")
    print(f"{path.name[:12]:12}{seconds:9.2f}{len(games) / seconds:10,.0f}")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("transcript", "jsonl", "ggf", "sgf", "pgn"):
            copy = Path(folder, name)
            _, writing = timed(lambda copy=copy: write_games(games, copy, copy.name), 1)
            again, reading = timed(lambda copy=copy: list(read_games(copy)), 1)
            if [game.moves for game in again] != [game.moves for game in games]:
                raise SystemExit(f"the games changed in {name}")
            print(f"{name:12}{reading:9.2f}{len(games) / reading:10,.0f}{writing:10.2f}")


def check_scores(path, count, seed):
    """Solve a random sample of the positions for which the database gives a perfect-play score."""
    from solvers import solve

    games = list(enumerate(read_games(path), 1))
    agreed = checked = 0
    for number, game in random.Random(seed).sample(games, min(count, len(games))):
        if (claim := theoretical_score(game)) is None:
            continue
        position, claimed = claim
        score = solve(position).score
        checked, agreed = checked + 1, agreed + (score == claimed)
        print(f"game {number:5}: {position}  WTHOR {claimed:+3}  solver {score:+3}", flush=True)
    print(f"{agreed} of {checked} theoretical scores agree")
    if agreed != checked:
        raise SystemExit(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path, help="a .wtb file")
    parser.add_argument("--check", type=int, metavar="N", help="solve N games instead of timing")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.check:
        check_scores(arguments.path, arguments.check, arguments.seed)
    else:
        time_formats(arguments.path)


if __name__ == "__main__":
    main()
