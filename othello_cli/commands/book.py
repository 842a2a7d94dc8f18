"""`othello book`."""

from pathlib import Path
from typing import Annotated

import typer

from othello_cli import options
from othello_cli.output import long_run, print_json, progress_bar, warn


def book(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The run's folder.")],
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Solve the 6x6 opening table again, as it was shipped."""
    from othello_env import Position
    from solvers.book.table_run import TABLE, make_table
    from solvers.endgame.opening_table import LEAST_EMPTIES, SIZE, find, shipped

    start = Position.initial(SIZE)
    moves = start.empties - LEAST_EMPTIES
    with long_run(out), progress_bar("Solving", 1.0) as update:
        table = make_table(
            out, start, moves, workers=workers, cluster=cluster, progress=update, note=warn
        )
    first, theirs = find(table, start), shipped()
    assert first is not None
    same = sum(board in theirs and theirs[board].score == table[board].score for board in table)
    if json:
        found = {"positions": len(table), "score": first.score, "as_shipped": same}
        print_json({"table": str(out / TABLE), **found})
    else:
        print(f"{out / TABLE}: {len(table):,} positions; the start scores {first.score:+}.")
        print(f"{same:,} have the score that the shipped table gives.")
