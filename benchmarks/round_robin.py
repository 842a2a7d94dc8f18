"""Games a second: the study's round robin beside OpenSpiel's random play from Python.

    python benchmarks/round_robin.py      (needs the `bench` extra)

Both run on one thread, in turns, and the best of the repeats counts. Ours is the whole of
`run_tournament`, ratings included.
"""

import argparse
import random
import time

import pyspiel

from agents import Tournament, run_tournament


def ours(games: int, workers: int | None) -> float:
    began = time.perf_counter()
    results = run_tournament(Tournament(games=games), workers=workers)
    return sum(pairing.games for pairing in results.pairings) / (time.perf_counter() - began)


def open_spiel(games: int) -> float:
    othello, choose = pyspiel.load_game("othello"), random.Random(0).choice
    began = time.perf_counter()
    for _ in range(games):
        state = othello.new_initial_state()
        while not state.is_terminal():
            state.apply_action(choose(state.legal_actions()))
    return games / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--games", type=int, default=10_000, help="for each ordered pair")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    ours(10, None)  # loads the kernels
    runs = {
        "OpenSpiel, random play": lambda: open_spiel(max(1, arguments.games // 10)),
        "round robin, one thread": lambda: ours(arguments.games, 1),
        "round robin, every core": lambda: ours(arguments.games, None),
    }
    laps = [[run() for run in runs.values()] for _ in range(arguments.repeats)]
    rates = [max(column) for column in zip(*laps, strict=True)]
    for name, rate in zip(runs, rates, strict=True):
        print(f"{name:26}{rate:10,.0f} games/s {rate / rates[0]:6.1f}x")


if __name__ == "__main__":
    main()
