"""AlphaZero from nothing: what the solver and the features are worth, beside PPO, at equal time.

    python benchmarks/alphazero.py --out runs/alphazero-benchmark [--size 8] [--only default]

Each run gets the same wall time and the whole machine, so keep that idle. Each is graded on the
shipped suite, alone and with 200 simulations. On 8x8 it also plays `distilled`, with those
simulations. The runs are kept in `--out`, and the same command resumes them.
"""

import argparse
import statistics
from pathlib import Path

from agents import Tournament, grade, run_tournament, train

VARIANTS = {
    "default": ("alphazero", {}),
    "no-solver": ("alphazero", {"exact": 0, "solve_at": 0}),
    "exact-leaves": ("alphazero", {"solve_at": 0}),
    "exact-targets": ("alphazero", {"exact": 0}),
    "no-features": ("alphazero", {"features": False}),
    "ppo": ("ppo", {}),
}
SUITES = {6: "six", 8: "eight"}
HEADINGS = ["M steps", "lost alone", "thrown %", "lost, 200", "thrown %"]


def measure(options, variant, seed):
    method, settings = VARIANTS[variant]
    folder = options.out / f"{variant}-{options.size}-{seed}"
    quiet = {"device": "cpu", "reports": 1, "ladder": (), "games": 2}
    settings = {"size": options.size, "seed": seed, "minutes": options.minutes, **settings}
    figures = [train(method, folder, **quiet, **settings)["steps"] / 1e6]
    for simulations in (0, 200):
        report = grade(spec := f"model:simulations={simulations}:{folder}", SUITES[options.size])
        figures += [report["mean_disc_loss"], 100 * report["thrown_rate"]]
    if options.size == 8:
        match = Tournament([spec, "distilled"], options.games // 2, "balanced", gauntlet=True)
        figures.append(100 * run_tournament(match).matches[0].score)
    return figures


def show(label, figures):
    print(f"{label:<20}" + "".join(f"{figure:>12.2f}" for figure in figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/alphazero-benchmark"))
    parser.add_argument("--size", type=int, choices=SUITES, default=6)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10, help="for each run")
    parser.add_argument("--games", type=int, default=800, help="against distilled, on 8x8")
    parser.add_argument("--only", choices=VARIANTS, action="append")
    options = parser.parse_args()
    headings = HEADINGS + ["distilled %"] * (options.size == 8)
    print(" " * 20 + "".join(f"{heading:>12}" for heading in headings))
    for variant in options.only or VARIANTS:
        rows = []
        for seed in range(options.seeds):
            rows.append(measure(options, variant, seed))
            show(f"{variant} {seed}", rows[-1])
        show(f"{variant} mean", map(statistics.mean, zip(*rows, strict=True)))
