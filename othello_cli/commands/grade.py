"""`othello grade`"""

import os.path
from contextlib import nullcontext
from typing import Annotated, Any

import typer

from othello_cli.options import Json, Seed, SkipBad, Workers, open_input
from othello_cli.output import console, counted, long_run, print_json, progress_bar, warn

# Each column's heading and format, and whether estimated scores make it an estimate.
_COLUMNS = {
    "positions": ("Positions", ",", False),
    "optimal_rate": ("Optimal", ".1%", True),
    "mean_disc_loss": ("Discs lost", ".2f", True),
    "discs_lost_per_game": ("A game", ".1f", True),
    "thrown_rate": ("Thrown", ".1%", True),
    "found_rate": ("Found", ".1%", False),
    "value_error": ("Value error", ".2f", True),
    "value_sign_rate": ("Winner", ".1%", True),
}


def grade(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent spec.")],
    on: Annotated[
        str | None,
        typer.Option(
            metavar="SUITE|FILE|DATASET",
            help="The suite six or eight, a dataset, or a file of positions, tactics or games.",
        ),
    ] = None,
    games: Annotated[
        int | None, typer.Option(metavar="N", help="Grade N whole games of its own instead.")
    ] = None,
    opponent: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="With --games: the other side.  [default: itself]"),
    ] = None,
    opening_plies: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="With --games: random moves to begin with.  [default: size - 2]"
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The board's size: 4, 6 or 8.  [default: the source's, or 8]"
        ),
    ] = None,
    depth: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Of the search that scores early positions.  [default: 10 for --games on 8x8]",
        ),
    ] = None,
    exact: Annotated[
        int | None,
        typer.Option(metavar="E", help="With a depth: solve from E empties.  [default: 20]"),
    ] = None,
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
    by_empties: Annotated[
        bool, typer.Option("--by-empties", help="Show every number of empties, however many.")
    ] = False,
    seed: Seed = 0,
    workers: Workers = None,
    skip_bad: SkipBad = False,
    json: Json = False,
) -> None:
    """Grade an agent's moves against perfect play.

    Positions that are not yet labelled are solved. A figure that rests on estimates is marked ~.
    """
    from agents.grading import grader
    from agents.grading.suites import find_suite
    from othello_env.errors import InputError
    from solvers.datasets.plan import parse_empties

    if (on is None) == (games is None):
        raise InputError("give either --on, such as --on eight, or --games N")
    is_suite = on is not None and find_suite(on) is not None
    is_dataset = on is not None and not is_suite and os.path.isdir(on)  # noqa: PTH112
    unit = "positions" if games is None else "games"
    with (
        long_run(json=json),
        nullcontext(on)
        if on is None or is_suite or is_dataset
        else open_input(on, skip_bad, size=size) as source,
        progress_bar("Grading", games or limit) as update,
    ):
        report = grader.grade(
            agent,
            source,
            split=split,
            empties=None if empties is None else parse_empties(empties),
            limit=limit,
            worst=worst,
            seed=seed,
            workers=workers,
            progress=lambda done, _: update(done, f"{done:,} {unit}"),
            note=warn,
            games=games,
            opponent=opponent,
            opening_plies=opening_plies,
            size=size,
            depth=depth,
            exact_at=exact,
        )
    if json:
        setting = {"split": split} if is_dataset else {"opponent": opponent} if games else {}
        print_json({"agent": agent, **setting, **report})
        return
    if games is None:
        print(f"{agent} on {on}" + (f" (split: {split})" if is_dataset else ""))
    else:
        board = "{size}x{size}".format_map(report)
        print(f"{agent} in {counted(games, 'game')} against {opponent or 'itself'} on {board}")
    _print_table(report, by_stage=len(report["by_stage"]) == 3 and not by_empties)
    _print_notes(report, both_sides=opponent is None)


def _print_table(report: dict[str, Any], by_stage: bool) -> None:
    from rich import box
    from rich.table import Table

    shown = {key: column for key, column in _COLUMNS.items() if key in report}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ["Empties", *(heading for heading, _, _ in shown.values())]:
        table.add_column(heading, justify="right")
    rows = report["by_empties"]
    if by_stage:
        stages = report["by_stage"].items()
        rows = {"{} {:2}-{}".format(name, *row["empties"]): row for name, row in stages}
    for name, row in [*rows.items(), ("All", report)]:
        cells = (
            "" if row[key] is None else "~" * (marked and not row["exact"]) + format(row[key], form)
            for key, (_, form, marked) in shown.items()
        )
        table.add_row(str(name), *cells, style="bold" if row is report else None)
    console().print(table)


def _print_notes(report: dict[str, Any], both_sides: bool) -> None:
    success = "found" if "found_rate" in report else "optimal"
    mark = "" if report["exact"] else "~"

    def span(name: str, form: str) -> str:
        return " to ".join(f"{mark}{report[f'{name}_{end}']:{form}}" for end in ("low", "high"))

    print(f"{success.capitalize()}: {span(success, '.1%')} with 95% confidence.")
    if "thrown_rate" in report:
        print(f"Discs lost: {span('disc_loss', '.2f')}.")
        if "games" in report:
            sides = ", both sides together" * both_sides
            print(f"A game: {span('discs_lost_per_game', '.1f')}{sides}.")
        print(
            "Thrown: a win or a draw given away. "
            f"Positions with only one legal move: {report['forced']:,}."
        )
    if "value_meaning" in report:
        scale = "in discs" if report["value_meaning"] == "margin" else "from a result of -1, 0 or 1"
        print(f"Value error: of its value head, {scale}. Winner: how often its sign is right.")
    if not report["exact"]:
        first = min(level for level, row in report["by_empties"].items() if not row["exact"])
        print(f"~ From {first} empties up, scores are a search's estimates, which have errors too.")
    if report["legal_rate"] < 1:
        print(f"Legal: {report['legal_rate']:.2%} of its moves. The others count as the worst.")
    for mistake in report.get("worst", []):
        form = "{:+}" if mistake["exact"] else "~{:+.1f}"
        score, best = form.format(mistake["score"]), form.format(mistake["best_score"])
        line = f"{mistake['position']}  {mistake['move']} scores {score}, not {best}"
        print(line if mistake["legal"] else f"{line} (it stands in for an illegal move)")
