"""Rate `train.py`'s defaults on three seeds, and measure whether the solver helps learning.

    python benchmarks/training.py --out runs/benchmark

The default runs go to their number of steps. The variants each learn for the same processor time,
which unlike wall time does not depend on the machine's load. The runs are kept in `--out`, and the
same command resumes them.
"""

import argparse
import statistics
from pathlib import Path

from agents import Tournament, run_tournament
from agents.training.config import PpoConfig
from agents.training.run import train

VARIANTS = {
    "default": {},
    "plain": {},
    "solve_at": {"solve_at": 8},
    "regret": {"regret_at": 8, "regret_weight": 1.0},
    "distilled": {"init": "distilled"},
}
OPPONENTS = ("random", "greedy", "evaluation1", "evaluation2", "evaluation3", "evaluation1:depth=4")


def scores(spec, games):
    """The share of the points against each opponent, in paired games from balanced openings."""
    tournament = Tournament([spec, *OPPONENTS], games // 2, "balanced", gauntlet=True)
    return [100 * match.score for match in run_tournament(tournament, workers=1).matches]


def measure(variant, seed, options):
    settings = {"seed": seed, "device": "cpu"}
    if variant != "default":
        settings |= {"minutes": options.minutes, "reports": 1, "ladder": (), "games": 2}
    folder = options.out / f"{variant}-{seed}"
    summary = train(PpoConfig(**settings, **VARIANTS[variant]), folder, clock="cpu")
    shares = (
        100 * summary[f"{part}_cpu_seconds"] / summary["learn_cpu_seconds"]
        for part in ("env", "pool")
    )
    times = summary["steps"] / 1e6, summary["learn_cpu_seconds"], summary["cpu_seconds"]
    return [*times, *shares, summary["discs_lost"], *scores(f"model:{folder}", options.games)]


def show(label, figures):
    print(f"{label:<16}" + "".join(f"{figure:>12.2f}" for figure in figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", type=int, default=1000, help="against each opponent")
    parser.add_argument("--only", choices=VARIANTS, action="append")
    parser.add_argument("--minutes", type=float, default=1.0, help="for each run of a variant")
    options = parser.parse_args()
    headings = ["M steps", "learn CPU s", "all CPU s", "env %", "pool %", "discs lost"]
    names = [spec.replace("evaluation", "eval").replace("depth=", "d") for spec in OPPONENTS]
    print(" " * 16 + "".join(f"{heading:>12}" for heading in headings + names))
    for variant in options.only or VARIANTS:
        rows = []
        for seed in range(options.seeds):
            rows.append(measure(variant, seed, options))
            show(f"{variant} {seed}", rows[-1])
        show(f"{variant} mean", map(statistics.mean, zip(*rows, strict=True)))
