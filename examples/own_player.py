"""Put a ten-line player of your own into a tournament with an outside engine.

    apt install grhino        (Debian puts gtp-rhino in /usr/games)
    python examples/own_player.py --out runs/own-player

The command line can name the same function: `python:examples.own_player:my_player`.
"""

import argparse

from agents import Tournament, run_tournament
from othello_env import Position

CORNERS = {0, 7, 56, 63}


def my_player(position: Position) -> int:
    """Take a corner, offer none, and otherwise leave the opponent few moves."""

    def preference(move: int) -> tuple[bool, int, int]:
        replies = position.play(move).legal_moves()
        return move in CORNERS, -len(CORNERS.intersection(replies)), -len(replies)

    return max(position.legal_moves(), key=preference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--engine", default="gtp:gtp-rhino -b 0 -l 1", help="its agent spec")
    parser.add_argument("--games", type=int, default=20, help="for each ordered pair")
    parser.add_argument("--out", help="a folder for the games and an HTML report")
    arguments = parser.parse_args()

    players = {"mine": my_player, "engine": arguments.engine, "evaluation1": "evaluation1"}
    results = run_tournament(Tournament(players, games=arguments.games), out=arguments.out)
    for standing in results.standings:
        print(
            f"{standing.agent:12} scores {standing.score:6.1%}   Elo {standing.elo:+z5.0f} "
            f"({standing.elo_low:+.0f} to {standing.elo_high:+.0f})"
        )
    for forfeit in results.forfeits:
        print(f"{forfeit.agent} forfeited a game: {forfeit.reason}")


if __name__ == "__main__":
    main()
