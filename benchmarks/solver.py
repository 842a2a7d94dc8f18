"""The exact solver beside Edax, taking turns on the same positions.

    python benchmarks/solver.py EDAX EVAL_FILE --suite fforum-40-59.obf --games WTH_2025.wtb

Edax is given its own account of its search time, which leaves out start-up. Our time is the whole
of each `solve` call. Both must find the same scores, and each turn keeps its best of the rounds.
"""

import argparse
import itertools
import math
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from othello_env import Position
from othello_env.formats.reader import Reader, read_games
from solvers import solve

TURNS = 20
PROBLEM = re.compile(r"^ *\d+\| *\S+ +([-+]\d+) ", re.MULTILINE)
TOTAL = re.compile(r": (\d+) nodes in +([\d:.]+) ")


def edax(arguments, positions):
    """Scores, nodes and seconds."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.obf")
        suite.write_text("".join(f"{position};\n" for position in positions))
        # Small problems run faster on a small table.
        empties = max(position.empties for position in positions)
        bits = "23" if empties > 22 else str(empties - 2)
        options = ["-n", "1", "-l", "60", "-h", bits, "-book-usage", "off"]
        command = [arguments.edax, *options, "-eval-file", arguments.eval_file, "-solve", suite]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    nodes, clock = TOTAL.search(output).groups()
    seconds = sum(float(part) * 60**place for place, part in enumerate(clock.split(":")[::-1]))
    return [int(score) for score in PROBLEM.findall(output)], int(nodes), seconds


def ours(positions, **options):
    """Solutions, nodes and seconds."""
    began = time.perf_counter()
    solutions = [solve(position, **options) for position in positions]
    return solutions, sum(each.nodes for each in solutions), time.perf_counter() - began


def from_games(path, empties, count):
    """Positions spread evenly over a file of games."""
    games = [game for game in read_games(path) if game.final.empties < 10]
    return [
        next(p for p in game.positions() if p.empties <= empties and not p.must_pass)
        for game in games[:: len(games) // count][:count]
    ]


def turn(arguments, positions, all_moves):
    """Our nodes and seconds, and Edax's, on the same positions."""
    problems = positions
    if all_moves:
        problems = [each.play(move) for each in positions for move in each.legal_moves()]
    scores, *peer = edax(arguments, problems)
    solutions, *own = ours(positions, all_moves=all_moves)
    if all_moves:
        assert [-score for each in solutions for score in each.moves.values()] == scores
    else:
        assert [each.score for each in solutions] == scores
    return own, peer


def race(arguments, work, positions, all_moves=False):
    """Short turns, since a shared machine's speed drifts within seconds."""
    step = math.ceil(len(positions) / TURNS)
    parts = [positions[first : first + step] for first in range(0, len(positions), step)]
    costs = np.array(  # (round, part, side, nodes or seconds)
        [[turn(arguments, part, all_moves) for part in parts] for _ in range(arguments.rounds)]
    )
    (nodes, seconds), (peer_nodes, peer_seconds) = costs.min(axis=0).sum(axis=0)
    ratios = " ".join(f"{own / peer:.2f}" for own, peer in costs[..., 1].sum(axis=1))
    print(
        f"| {work} | {seconds:.2f} s | {peer_seconds:.2f} s | {seconds / peer_seconds:.2f} "
        f"| {ratios} | {nodes / 1e6:,.0f} M | {peer_nodes / 1e6:,.0f} M |",
        flush=True,
    )


def two_threads(work, positions):
    (alone, nodes, seconds), (team, *shared) = ours(positions), ours(positions, threads=2)
    assert [each.score for each in alone] == [each.score for each in team]
    print(
        f"\n{work}: one thread {seconds:.2f} s, two {shared[1]:.2f} s, "
        f"{seconds / shared[1]:.2f} times as fast, with {shared[0] / nodes:.2f} times the nodes"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edax", help="a binary of okuhara/edax-reversi-AVX")
    parser.add_argument("eval_file", help="its weights")
    parser.add_argument("--suite", help="an OBF file; its first ten problems are solved")
    parser.add_argument("--games", help="a file of tournament games")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    solve(Position.parse("-O" + "X" * 62 + " X"))
    print("| Work | Ours | Edax | Ratio | In each round | Our nodes | Edax's nodes |")
    print("|---|---|---|---|---|---|---|")
    if arguments.suite:
        problems = [record.position for record in itertools.islice(Reader(arguments.suite), 10)]
        race(arguments, f"First ten of {Path(arguments.suite).name}", problems)
    if arguments.games:
        race(arguments, "14 empties, every move, 300", from_games(arguments.games, 14, 300), True)
        for empties, count in ((18, 100), (22, 20), (25, 6)):
            race(
                arguments,
                f"{empties} empties, {count}",
                from_games(arguments.games, empties, count),
            )
        two_threads("22 empties, 20", from_games(arguments.games, 22, 20))


if __name__ == "__main__":
    main()
