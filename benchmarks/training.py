"""Rate PPO's defaults on three seeds, and measure whether the solver helps learning.

    python benchmarks/training.py --out runs/benchmark

The default runs go to their number of steps. The variants each get the same wall time, so run this
on an idle machine, with no more jobs than cores. The distilled start spends part of that time on
labelling and distilling. The runs are kept in `--out`, and the same command resumes them.
"""

import argparse
import functools
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from agents import Tournament, run_tournament, train

VARIANTS = {
    "default": {},
    "plain": {},
    "solve_at": {"solve_at": 8},
    "regret": {"regret_at": 8, "regret_weight": 1.0},
    "distilled": {},
}
OPPONENTS = ("random", "greedy", "evaluation1", "evaluation2", "evaluation3", "evaluation1:depth=4")


def scores(spec, games):
    """The share of the points against each opponent, in paired games from balanced openings."""
    tournament = Tournament([spec, *OPPONENTS], games // 2, "balanced", gauntlet=True)
    return [100 * match.score for match in run_tournament(tournament, workers=1).matches]


def measure(options, variant, seed):
    folder, earlier = options.out / f"{variant}-{seed}", 0.0
    settings = {"seed": seed, "device": "cpu", "threads": 1}
    if variant != "default":
        settings |= {"minutes": options.minutes, "reports": 1, "ladder": (), "games": 2}
    if variant == "distilled":
        start = options.out / f"start-{seed}"
        first = train("distill", start, **settings | {"minutes": options.minutes / 4})
        earlier = first["label_seconds"] + first["learn_seconds"]
        settings |= {"init": str(start), "minutes": options.minutes - earlier / 60}
    summary = train("ppo", folder, **settings, **VARIANTS[variant])
    times = summary["steps"] / 1e6, earlier + summary["learn_seconds"], earlier + summary["seconds"]
    return [*times, summary["discs_lost"], *scores(f"model:{folder}", options.games)]


def show(label, figures):
    print(f"{label:<16}" + "".join(f"{figure:>12.2f}" for figure in figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", type=int, default=1000, help="against each opponent")
    parser.add_argument("--only", choices=VARIANTS, action="append")
    parser.add_argument("--minutes", type=float, default=2.5, help="for each run of a variant")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, on a core each")
    options = parser.parse_args()
    headings = ["M steps", "learn s", "all s", "discs lost"]
    names = [spec.replace("evaluation", "eval").replace("depth=", "d") for spec in OPPONENTS]
    print(" " * 16 + "".join(f"{heading:>12}" for heading in headings + names))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        runs = {
            variant: pool.map(functools.partial(measure, options, variant), range(options.seeds))
            for variant in options.only or VARIANTS
        }
        for variant, results in runs.items():
            rows = list(results)
            for seed, row in enumerate(rows):
                show(f"{variant} {seed}", row)
            show(f"{variant} mean", map(statistics.mean, zip(*rows, strict=True)))
