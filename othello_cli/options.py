"""Options that several subcommands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of everything random.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Threads to work on.  [default: every core]")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Size = Annotated[int, typer.Option(metavar="N", help="The board's size: 4, 6 or 8.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Report bad records and go on.")]
Input = Annotated[
    str,
    typer.Argument(
        metavar="INPUT", help="A file, - for standard input, a position text or a transcript."
    ),
]
