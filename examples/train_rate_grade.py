"""Train a policy, rate it in games, and grade its endgame against perfect play.

    pip install -e ".[train]"
    python examples/train_rate_grade.py runs/first-policy

Each step resumes, so the script may be stopped and run again.
"""

import argparse
from pathlib import Path

from agents import Tournament, grade, run_tournament, train
from solvers import make_dataset

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("out", type=Path)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--config", help="another run's config.json, for its settings")
parser.add_argument("--games", type=int, default=100, help="for each ordered pair")
parser.add_argument("--positions", type=int, default=2000, help="to grade on")
arguments = parser.parse_args()
model, endgames = arguments.out / "model", arguments.out / "endgames"

train("ppo", model, steps=arguments.steps, config=arguments.config, note=print)
make_dataset(endgames, positions=arguments.positions, empties=(8, 12))

players = {"policy": f"model:{model}", "evaluation1": "evaluation1", "random": "random"}
results = run_tournament(Tournament(players, games=arguments.games, anchor="random"))
print(f"\n{'':12}{'Elo':>6}{'Optimal':>9}{'Discs lost':>12}")
for standing in results.standings:
    # The policy has seen none of these positions, so every split can grade it.
    report = grade(players[standing.agent], endgames, split="all")
    print(
        f"{standing.agent:12}{standing.elo:+6.0f}"
        f"{report['optimal_rate']:9.1%}{report['mean_disc_loss']:12.2f}"
    )
