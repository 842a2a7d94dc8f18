"""`othello suite`"""

from pathlib import Path
from typing import Annotated

import typer

from othello_cli.options import Json, Seed, Size, Workers
from othello_cli.output import counted, long_run, print_json, progress_bar


def suite(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to work in.")],
    positions: Annotated[int, typer.Option(metavar="N", help="At least so many.")] = 3000,
    size: Size = 8,
    depth: Annotated[
        int | None,
        typer.Option(metavar="N", help="Of the search that scores what is not solved."),
    ] = None,
    exact: Annotated[
        int, typer.Option(metavar="E", help="With --depth: solve from E empties.")
    ] = 22,
    seed: Seed = 0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Make a grading suite: positions from the whole game, with every move scored.

    The same command resumes an interrupted run. `othello grade --on OUT` grades on the result.
    """
    from agents.grading.suite_making import SuitePlan, make_suite
    from agents.grading.suites import RESULT

    plan = SuitePlan(size=size, positions=positions, depth=depth, exact_at=exact, seed=seed)
    with long_run(out, json), progress_bar("Scoring", None) as update:
        made = make_suite(
            out, plan, workers=workers, progress=lambda done, total: update(done, "", total)
        )
    count, solved = len(made.exact), int(made.exact.sum())
    if json:
        estimated = count - solved
        print_json(
            {"file": str(out / RESULT), "size": size, "positions": count, "estimated": estimated}
        )
    else:
        print(f"{counted(count, 'position')} in {out / RESULT}, {solved:,} of them exact")
