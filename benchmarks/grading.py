"""How far the suite `eight` errs, and what the built-in agents lose on 6x6.

    python benchmarks/grading.py error [FILE...]    its estimates against exact scores
    python benchmarks/grading.py six                each agent's discs lost over a whole game

`error` solves the suite's own earliest estimated positions. Each FILE holds positions with every
move's exact score, such as the FFO problems, and these are searched as the suite's were.
"""

import argparse
import time

import numpy as np

from agents.grading.grader import grade_games
from agents.grading.judge import Judge
from agents.grading.suite_making import SuitePlan, score_moves
from agents.grading.suites import shipped_suite
from othello_env import PositionBatch, Reader
from solvers import solve_batch
from solvers.endgame.remembering import RememberingSolver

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


def print_errors(name, estimates, truths):
    """Both arrays are (positions, actions), with NaN where a move is illegal."""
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
    print(f"{name}: {len(rows)} positions; means in discs, with their standard errors")
    for measure, values in measures.items():
        print(f"  {measure:42}{values.mean():6.2f} ({values.std(ddof=1) / len(rows) ** 0.5:.2f})")


def error(files, counts):
    suite = shipped_suite("eight")
    empties = suite.games.ends.empties
    first = empties[~suite.exact].min()
    records = [each for file in files for each in Reader(file) if each.position.empties >= first]
    records = [
        each for each in records if len(each.move_scores) == len(each.position.legal_moves())
    ]
    if records:
        positions = PositionBatch(record.position for record in records)
        truths = np.full(positions.masks.shape, np.nan)
        for row, record in zip(truths, records, strict=True):
            row[list(record.move_scores)] = list(record.move_scores.values())
        estimates, _ = score_moves(positions, SuitePlan(depth=suite.depth))
        span = f"{positions.empties.min()}-{positions.empties.max()}"
        print_errors(f"The files, {span} empties", estimates, truths)
    if counts:
        rows = np.concatenate(
            [np.flatnonzero(empties == first + i)[:n] for i, n in enumerate(counts)]
        )
        solved = solve_batch(suite.games.ends[rows], all_moves=True).move_scores
        truths = np.where(solved == -128, np.nan, solved)
        print_errors(
            f"The suite, {first}-{empties[rows].max()} empties", suite.move_scores[rows], truths
        )


def six(agents, games):
    """The figures are for one side: half of what the two lose together."""
    judge = Judge(memory=RememberingSolver())
    print(f"{'Agent':16}{'A game (95%)':>20}{'Opening':>9}{'Midgame':>9}{'Endgame':>9}  Optimal")
    for agent in agents:
        began = time.process_time()
        report = grade_games(agent, games, 6, judge, workers=1)
        mean, low, high = (report[f"discs_lost_per_game{end}"] / 2 for end in ("", "_low", "_high"))
        print(
            f"{agent:16}{f'{mean:.1f} ({low:.1f}-{high:.1f})':>20}",
            *(f"{row['discs_lost_per_game'] / 2:8.1f}" for row in report["by_stage"].values()),
            f"{report['optimal_rate']:8.0%}{time.process_time() - began:7.0f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parts = parser.add_subparsers(dest="part", required=True)
    part = parts.add_parser("error")
    part.add_argument("files", nargs="*")
    part.add_argument(
        "--solve", type=int, nargs="*", default=[16], help="how many at 23 empties, at 24..."
    )
    part = parts.add_parser("six")
    part.add_argument("agents", nargs="*", default=AGENTS)
    part.add_argument("--games", type=int, default=20)
    arguments = parser.parse_args()
    if arguments.part == "error":
        error(arguments.files, arguments.solve)
    else:
        six(arguments.agents, arguments.games)


if __name__ == "__main__":
    main()
