"""What the built-in agents lose, and how far the suite `eight` errs.

    python benchmarks/grading.py six                each agent's discs lost over a whole 6x6 game
    python benchmarks/grading.py exploit            each agent's worst games, and the time taken
    python benchmarks/grading.py error FILE...      the search behind `eight` against exact scores

Each FILE holds positions with every move's exact score, such as the FFO problems.
"""

import argparse
import time

import numpy as np

from agents import exploit, grade, load_suite
from othello_env import PositionBatch, Reader
from solvers import estimate_batch

AGENTS = [
    "random",
    "greedy",
    "evaluation1",
    "evaluation2",
    "evaluation3",
    "mcts",
    "search:depth=2",
    "alphazero",
    "search",
]
FEWEST_EMPTIES = 23  # With fewer, the search nearly reaches the end of the game.
EXPLOITED = {
    6: ["greedy", "evaluation1", "alphazero", "alphazero:simulations=200", "search:depth=4"],
    8: ["greedy", "evaluation1", "ppo", "distilled", "alphazero", "search:depth=4"],
}


def six(agents, games):
    """The figures are for one side: half of what the two lose together."""
    print(f"{'Agent':16}{'Per game (95%)':>20}{'Opening':>9}{'Midgame':>9}{'Endgame':>9}  Optimal")
    for report in grade(agents, games=games, size=6)["agents"]:
        mean, low, high = (report[f"discs_lost_per_game{end}"] / 2 for end in ("", "_low", "_high"))
        print(
            f"{report['agent']:16}{f'{mean:.1f} ({low:.1f}-{high:.1f})':>20}",
            *(f"{row['discs_lost_per_game'] / 2:8.1f}" for row in report["by_stage"].values()),
            f"{report['optimal_rate']:8.0%}",
        )


def worst_games(agents, sizes, width):
    """With a width, the games do not depend on the machine's speed. `*` marks a proof."""
    exploit("greedy", size=6, width=4)  # so that no row pays for loading the kernels
    print(f"{'Agent':28}Board  {'As White':>26}  {'As Black':>26}")
    for size in sizes:
        for agent in agents or EXPLOITED[size]:
            cells = [_worst_game(agent, size, color, width) for color in ("white", "black")]
            print(f"{agent:28}{size}x{size}  ", *cells, sep="  ", flush=True)


def _worst_game(agent, size, color, width):
    began, asked = time.process_time(), []
    found = exploit(
        agent, size, color, width=width, workers=1, progress=lambda _, count: asked.append(count)
    )
    seconds = time.process_time() - began
    return f"{found.margin:+3}{'*' if found.proved else ' '}{asked[-1]:7,} replies{seconds:5.1f} s"


def error(files):
    suite = load_suite("eight")
    records = [
        record
        for record in Reader(files)
        if record.position.empties >= FEWEST_EMPTIES
        and len(record.move_scores) == len(record.position.legal_moves())
    ]
    positions = PositionBatch(record.position for record in records)
    truths = np.full(positions.masks.shape, np.nan)
    for row, record in zip(truths, records, strict=True):
        row[list(record.move_scores)] = list(record.move_scores.values())
    estimates = estimate_batch(positions, suite.depth, exact_at=0, all_moves=True).move_scores

    rows = np.arange(len(truths))
    best, true_best = (np.nanmax(each, axis=1) for each in (estimates, truths))
    losses, true_losses = best[:, None] - estimates, true_best[:, None] - truths
    measures = {
        "score": np.abs(best - true_best),
        "score, estimated less true": best - true_best,
        "a move's loss": np.nanmean(np.abs(losses - true_losses), axis=1),
        "charged to a perfect move": np.nanmean(np.where(true_losses == 0, losses, np.nan), axis=1),
        "its best move loses": true_losses[rows, np.nanargmax(estimates, axis=1)],
        "random play's loss, estimated less true": np.nanmean(losses - true_losses, axis=1),
    }
    span = f"{positions.empties.min()}-{positions.empties.max()}"
    print(f"{len(rows)} positions of {span} empties; means in discs, with their standard errors")
    for measure, values in measures.items():
        print(f"  {measure:42}{values.mean():6.2f} ({values.std(ddof=1) / len(rows) ** 0.5:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parts = parser.add_subparsers(dest="part", required=True)
    part = parts.add_parser("six")
    part.add_argument("agents", nargs="*", default=AGENTS)
    part.add_argument("--games", type=int, default=20)
    part = parts.add_parser("exploit")
    part.add_argument("agents", nargs="*")
    part.add_argument("--size", type=int, nargs="+", default=[6, 8], choices=[6, 8])
    part.add_argument("--width", type=int, help="in place of the default limits")
    parts.add_parser("error").add_argument("files", nargs="+")
    arguments = parser.parse_args()
    if arguments.part == "six":
        six(arguments.agents, arguments.games)
    elif arguments.part == "exploit":
        worst_games(arguments.agents, arguments.size, arguments.width)
    else:
        error(arguments.files)


if __name__ == "__main__":
    main()
