"""`othello play`: a game against an agent in the terminal."""

from pathlib import Path
from typing import Annotated

import typer

from othello_cli import options


def play(
    agent: Annotated[
        str, typer.Argument(metavar="[AGENT]", help="Your opponent; `othello agents` lists them.")
    ] = "search:depth=2",
    color: Annotated[
        str | None,
        typer.Option(help="Yours: black, white or random.  [default: the side to move]"),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="INPUT", help="Go on from a game, transcript or position."),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save after every move: .pgn, .ggf, .sgf, .txt, .jsonl."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed of everything random.  [default: a new one]")
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The board's size: 4, 6 or 8.  [default: 8, or a position's]"
        ),
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Play a game in the terminal, with hints, undo and saving."""
    import itertools
    import random

    from agents.registry import make_agent
    from othello_cli.terminal import TerminalGame
    from othello_env.errors import InputError, require_choice
    from othello_env.game.record import Game

    game = Game.from_moves([], size=size)
    if start == "-":
        raise InputError("standard input carries your moves; give --from a file or a transcript")
    if start is not None:
        with options.open_input(start, size=size, encoding=encoding) as reader:
            game, *others = itertools.islice(reader.games(), 2)
        if others:
            raise InputError(f"{reader.name} holds more than one game; --from takes just one")
    black = game.final.black_to_move
    if color is not None:
        color = require_choice("color", color.lower(), ("black", "white", "random"))
        black = random.Random(seed).random() < 0.5 if color == "random" else color == "black"
    with make_agent(agent, seed, game.size) as opponent:
        TerminalGame(opponent, game, black, save).run()
