"""Estimates against exact scores, on two threads against one, and the time of a review.

    python benchmarks/estimates.py SOLVED.json [--positions N] [--solve-only] [--problems OBF]

The positions are close ones from noisy self-play. A solve at 30 empties takes minutes, so
the exact scores are kept in SOLVED.json, and a stopped run goes on. close-30.json, beside
this script, has those of the default positions. `--problems` adds a file with every move's score.
"""

import argparse
import json
import threading
import time
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np

from othello_env import Game, Position
from othello_env.formats.reader import Reader
from solvers import estimate, review, solve
from solvers.estimates import warm_up

_CLOSE = 6  # discs, at depth 8
_NOISE = 1.5  # discs
_MEMORY = 4096  # megabytes


def noisy_game(seed: int) -> Game:
    """Each move is the best at depth 2, once noise is added."""
    rng, position, moves = np.random.default_rng(seed), Position.initial(), []
    while scores := estimate(position, 2, all_moves=True).moves:
        noisy = {move: score + _NOISE * rng.gumbel() for move, score in scores.items()}
        moves.append(max(noisy, key=noisy.__getitem__))
        position = position.play(moves[-1])
    return Game.from_moves(moves)


def close_positions(empties: int, first_seed: int = 0) -> Iterator[Position]:
    for seed in count(first_seed):
        found = [each for each in noisy_game(seed).positions() if each.empties == empties]
        if found and abs(estimate(found[-1], 8, exact_at=0).score) <= _CLOSE:
            yield found[-1]


def exact_score(position: Position, store: Path) -> int:
    known: dict[str, int] = json.loads(store.read_text()) if store.exists() else {}
    if str(position) not in known:
        solution = solve(position, memory=_MEMORY)
        known[str(position)] = solution.lower
        known[str(position.play(solution.pv[0]))] = -solution.lower
        store.write_text(json.dumps(known))
    return known[str(position)]


def problems(path: Path, seconds: float) -> None:
    records = list(Reader(path))
    scores = {record.position: max(record.move_scores.values()) for record in records}
    for record in records:
        scores |= {record.position.play(move): -each for move, each in record.move_scores.items()}
    print(f"{len(records)} problems of {path.name}")
    accuracy([record.position for record in records], scores.__getitem__, seconds)


def accuracy(
    positions: list[Position], score_of: Callable[[Position], int], seconds: float
) -> None:
    found = [estimate(each, seconds=seconds) for each in positions]
    pairs = list(zip(positions, found, strict=True))
    errors = [abs(score_of(at) - each.score) for at, each in pairs]
    losses = [score_of(at) + score_of(at.play(each.pv[0])) for at, each in pairs]
    for name, values in (("error", errors), ("loss of the move", losses)):
        spread = np.std(values, ddof=1) / len(values) ** 0.5
        print(f"mean {name}: {np.mean(values):.2f} discs (standard error {spread:.2f})")
    depth, longest = np.median([each.depth for each in found]), max(each.seconds for each in found)
    print(f"median depth {depth:g}; the longest took {longest:.3f} s")


def two_threads(positions: list[Position], depth: int) -> None:
    def seconds(threads: int) -> float:
        return sum(estimate(each, depth, threads=threads).seconds for each in positions)

    one, two = np.min([[seconds(1), seconds(2)] for _ in range(3)], axis=0)
    print(f"depth {depth}: {one:.2f} s on one thread, {two:.2f} s on two, {one / two:.2f} times")


def reviews(games: int) -> None:
    times = []
    for game in map(noisy_game, range(games)):
        began = time.perf_counter()
        review(game)
        times.append(time.perf_counter() - began)
    print(f"a review: mean {np.mean(times):.2f} s, longest {max(times):.2f} s")


def stopping(positions: list[Position], after: float = 0.2) -> None:
    delays = []
    for position in positions:
        cancel = threading.Event()
        threading.Timer(after, cancel.set).start()
        delays.append(estimate(position, seconds=60, cancel=cancel).seconds - after)
    print(f"a cancelled estimate returned within {max(delays):.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solved", type=Path)
    parser.add_argument("--positions", type=int, default=30)
    parser.add_argument("--empties", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=0.25)
    parser.add_argument("--solve-only", action="store_true", help="Time nothing.")
    parser.add_argument("--problems", type=Path)
    arguments = parser.parse_args()
    warm_up()
    positions = list(islice(close_positions(arguments.empties), arguments.positions))
    for position in positions:
        exact_score(position, arguments.solved)
    if not arguments.solve_only:
        accuracy(positions, lambda each: exact_score(each, arguments.solved), arguments.seconds)
        if arguments.problems:
            problems(arguments.problems, arguments.seconds)
        midgame = list(islice(close_positions(40), 12))
        for depth in (15, 20):
            two_threads(midgame, depth)
        stopping(midgame)
        reviews(10)


if __name__ == "__main__":
    main()
