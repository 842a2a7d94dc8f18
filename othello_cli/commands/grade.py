"""`othello grade`"""

import os.path
from typing import Annotated, Any

import typer

from othello_cli.inputs import open_input
from othello_cli.options import Json, Seed, SkipBad, Workers
from othello_cli.output import console, long_run, print_json, progress_bar, warn

_COLUMNS = {
    "positions": ("Positions", ","),
    "optimal_rate": ("Optimal", ".1%"),
    "mean_disc_loss": ("Discs lost", ".2f"),
    "thrown_rate": ("Thrown", ".1%"),
    "found_rate": ("Found", ".1%"),
}


def grade(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent spec.")],
    on: Annotated[
        str,
        typer.Option(
            metavar="FILE|DATASET", help="A dataset, or a file of positions, tactics or games."
        ),
    ],
    split: Annotated[
        str, typer.Option(help="Of a dataset: train, validation, test or all.")
    ] = "test",
    empties: Annotated[
        str | None,
        typer.Option(
            metavar="LOW-HIGH", help="Only these positions.  [default: all; of games, 10-14]"
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only the first N.")] = None,
    worst: Annotated[int, typer.Option(metavar="N", help="List the N worst mistakes.")] = 0,
    seed: Seed = 0,
    workers: Workers = None,
    skip_bad: SkipBad = False,
    json: Json = False,
) -> None:
    """Grade an agent's moves against perfect play.

    Positions that are not yet labelled are solved.
    """
    from agents.grading import grader
    from solvers.datasets.plan import parse_empties

    is_dataset = os.path.isdir(on)  # noqa: PTH112
    with (
        long_run(json=json),
        open_input(on, skip_bad) as reader,
        progress_bar("Grading", limit) as update,
    ):
        report = grader.grade(
            agent,
            on if is_dataset else reader,
            split=split,
            empties=None if empties is None else parse_empties(empties),
            limit=limit,
            worst=worst,
            seed=seed,
            workers=workers,
            progress=lambda done, _: update(done, f"{done:,} positions"),
            note=warn,
        )
    if json:
        print_json({"agent": agent, **({"split": split} if is_dataset else {}), **report})
    else:
        print(f"{agent} on {on}" + (f" (split: {split})" if is_dataset else ""))
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    from rich import box
    from rich.table import Table

    shown = [key for key in _COLUMNS if key in report]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ["Empties", *(_COLUMNS[key][0] for key in shown)]:
        table.add_column(heading, justify="right")
    for empties, row in [*report["by_empties"].items(), ("All", report)]:
        cells = (format(row[key], _COLUMNS[key][1]) for key in shown)
        table.add_row(str(empties), *cells, style="bold" if row is report else None)
    console().print(table)
    success = "found" if "found_rate" in report else "optimal"
    low, high = report[f"{success}_low"], report[f"{success}_high"]
    print(f"{success.capitalize()}: {low:.1%} to {high:.1%} with 95% confidence.")
    if "thrown_rate" in report:
        print("Discs lost: {disc_loss_low:.2f} to {disc_loss_high:.2f}.".format_map(report))
        print(
            "Thrown: a win or a draw given away. "
            f"Positions with only one legal move: {report['forced']:,}."
        )
    if report["legal_rate"] < 1:
        print(f"Legal: {report['legal_rate']:.2%} of its moves. The others count as the worst.")
    for mistake in report.get("worst", []):
        line = "{position}  {move} scores {score:+}, not {best_score:+}".format_map(mistake)
        print(line if mistake["legal"] else f"{line} (it stands in for an illegal move)")
