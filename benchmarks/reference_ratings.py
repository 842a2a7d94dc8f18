"""Rate the reference opponents, against which `othello evaluate AGENT` measures a lone agent.

    python benchmarks/reference_ratings.py [--write]

On each board, every pair plays the same rounds from the balanced openings. In such a full round
robin, each opponent scores what its rating predicts against the others, so one that is entered as
a lone agent gets its own rating back. Run it with `--write` after a change to the pattern weights
or to the search.
"""

import argparse
import json

import numpy as np

from agents import Tournament, run_tournament
from agents.arena.ratings import Evidence, fit_ratings
from agents.arena.schedule import REFERENCE_FILE
from agents.registry import fingerprint, parse_spec

OPPONENTS = [
    "random",
    "evaluation1:epsilon=0.4",
    "evaluation1",
    "evaluation1:depth=2",
    "evaluation1:depth=4",
    "search:depth=1",
    "search:depth=2",
    "search:depth=3",
    "search:depth=4",
]
# For each pair. A small board's openings are played several times over, for the random players.
ROUNDS = {8: 2000, 6: 4 * 248, 4: 100 * 18}


def rate(size: int, rounds: int) -> dict:
    results = run_tournament(Tournament(OPPONENTS, rounds, anchor="random", size=size))
    # Every match weighs the same, as in a lone agent's rating, even if it repeated its games.
    pairs = [(OPPONENTS.index(m.agent), OPPONENTS.index(m.opponent)) for m in results.matches]
    totals = [
        Evidence(np.array([2 * match.score]), np.array([rounds]), np.array([0]))
        for match in results.matches
    ]
    ratings = fit_ratings(pairs, totals, anchor=0)
    return {
        "games": sum(each.games for each in results.pairings),
        "distinct_games": sum(each.distinct_games for each in results.pairings),
        "largest_error": round(max(each.elo_high - each.elo for each in results.standings)),
        "weights": fingerprint(parse_spec("search"), size).get("pattern weights"),
        "elo": {name: round(each.value) for name, each in zip(OPPONENTS, ratings, strict=True)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--write", action="store_true", help="replace the shipped ratings")
    arguments = parser.parse_args()
    text = json.dumps({size: rate(size, rounds) for size, rounds in ROUNDS.items()}, indent=2)
    print(text)
    if arguments.write:
        REFERENCE_FILE.write_text(text + "\n", encoding="ascii", newline="\n")


if __name__ == "__main__":
    main()
