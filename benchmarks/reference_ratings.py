"""Rate the reference opponents, against which `othello evaluate AGENT` measures a lone agent.

    python benchmarks/reference_ratings.py [--rounds 2000] [--write]

On each board, every pair plays the same rounds from the balanced openings. In such a full round
robin, each opponent scores what its rating predicts against the others, so one that is entered as
a lone agent gets its own rating back. Run it with `--write` after a change to the pattern weights
or to the search.
"""

import argparse
import json

from agents import Tournament, run_tournament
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


def rate(size: int, rounds: int) -> dict:
    results = run_tournament(Tournament(OPPONENTS, rounds, anchor="random", size=size))
    standings = {each.agent: each for each in results.standings}
    return {
        "games": sum(each.games for each in results.pairings),
        "distinct_games": sum(each.distinct_games for each in results.pairings),
        "weights": fingerprint(parse_spec("search"), size).get("pattern weights"),
        "elo": {name: round(standings[name].elo) for name in OPPONENTS},
        "error": {
            name: round(standings[name].elo_high - standings[name].elo) for name in OPPONENTS
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=2000, help="for each pair")
    parser.add_argument("--write", action="store_true", help="replace the shipped ratings")
    arguments = parser.parse_args()
    text = json.dumps({size: rate(size, arguments.rounds) for size in (8, 6, 4)}, indent=2)
    print(text)
    if arguments.write:
        REFERENCE_FILE.write_text(text + "\n", encoding="ascii", newline="\n")


if __name__ == "__main__":
    main()
