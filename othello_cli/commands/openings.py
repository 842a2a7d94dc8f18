"""`othello openings`: make a list of balanced openings."""

from typing import Annotated

import typer

from othello_cli import options
from othello_cli.output import progress_bar


def openings(
    count: Annotated[int, typer.Option(help="How many to find.")] = 4096,
    plies: Annotated[int, typer.Option(help="The moves in each, at most 10.")] = 8,
    depth: Annotated[int, typer.Option(help="Of the search that judges them.")] = 10,
    margin: Annotated[float, typer.Option(min=0, help="The largest lead, in discs.")] = 2.0,
    seed: options.Seed = 0,
) -> None:
    """Print balanced openings, one transcript a line.

    `othello evaluate --openings FILE` plays from such a list.
    """
    from agents.arena.balancing import balanced_openings

    with progress_bar("Searching", count) as update:
        found = balanced_openings(count, plies, depth, margin, seed, update)
    print(*found, sep="\n")
