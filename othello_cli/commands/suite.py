"""`othello suite`"""

from pathlib import Path
from typing import Annotated

import typer

from othello_cli.options import Json, Seed, Size, Workers
from othello_cli.output import counted, long_run, print_json, progress_bar, warn


def suite(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to work in.")],
    positions: Annotated[
        int | None, typer.Option(metavar="N", help="At least so many.  [default: 3000; 4x4: 1000]")
    ] = None,
    size: Size = 8,
    depth: Annotated[
        int | None,
        typer.Option(metavar="N", help="Of the search that scores what is not solved."),
    ] = None,
    exact: Annotated[
        int | None,
        typer.Option(metavar="E", help="With --depth: solve from E empties.  [default: 26]"),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Make a suite of scored positions for grading.

    The same command resumes an interrupted run. `othello grade --on OUT` grades on the result.
    """
    from agents.grading.suite_making import make_suite
    from agents.grading.suites import RESULT
    from solvers.limits import Limit

    with long_run(out, json), progress_bar("Scoring", None) as update:
        made = make_suite(
            out,
            size,
            positions,
            Limit(depth, exact_at=exact),
            seed,
            workers=workers,
            progress=lambda done, total: update(done, "", total),
            note=warn,
        )
    count, solved = len(made.exact), int(made.exact.sum())
    if json:
        estimated = count - solved
        print_json(
            {"file": str(out / RESULT), "size": size, "positions": count, "estimated": estimated}
        )
    else:
        print(f"{counted(count, 'position')} in {out / RESULT}, {solved:,} of them exact")
