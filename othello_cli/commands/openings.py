"""`othello openings`: make a list of balanced openings."""

from typing import Annotated

import typer

from othello_cli import options
from othello_cli.output import progress_bar


def openings(
    count: Annotated[
        int | None, typer.Option(help="How many to find.  [default: 4096; all on a small board]")
    ] = None,
    plies: Annotated[
        int | None,
        typer.Option(help="The moves in each, at most 10.  [default: 8; 6 on 6x6; 5 on 4x4]"),
    ] = None,
    depth: Annotated[
        int | None,
        typer.Option(
            help="Of the search that judges them.  [default: 10; a small board is solved]"
        ),
    ] = None,
    margin: Annotated[float, typer.Option(min=0, help="The largest lead, in discs.")] = 2.0,
    size: options.Size = 8,
    seed: options.Seed = 0,
) -> None:
    """Print balanced openings, one transcript per line.

    `othello evaluate --openings FILE` plays from such a list.
    """
    from agents.arena.openings import balanced_openings

    with progress_bar("Searching", 1) as update:
        found = balanced_openings(
            count, plies, depth, margin, seed, lambda done, whole: update(done / whole), size
        )
    print(*found, sep="\n")
