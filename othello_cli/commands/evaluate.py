"""`othello evaluate`: play a tournament and rate the agents."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options
from othello_cli.output import console, long_run, print_json, progress_bar, warn

if TYPE_CHECKING:
    from agents import Results, Sprt

_MAX_WARNINGS = 10


def evaluate(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AGENT]...", help="Agent specs; `othello agents` lists them."),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(help="Games for each ordered pair.  [default: 100; 10,000 in the study]"),
    ] = None,
    openings: Annotated[
        str | None,
        typer.Option(
            metavar="none|balanced|FILE",
            help="Where games begin.  [default: balanced; none in the study]",
        ),
    ] = None,
    gauntlet: Annotated[
        bool, typer.Option("--gauntlet", help="The first agent plays the others, who do not meet.")
    ] = False,
    neighbors: Annotated[
        int | None, typer.Option(metavar="K", help="Pair only agents at most K apart in the list.")
    ] = None,
    anchor: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Rate this agent 0, in place of the mean.")
    ] = None,
    sprt: Annotated[
        str | None,
        typer.Option(
            metavar="ELO0,ELO1[,ALPHA,BETA]",
            help="Stop once it is clear which of two Elo leads the first of two agents has.",
        ),
    ] = None,
    adjudicate: Annotated[
        int, typer.Option(metavar="EMPTIES", help="End games here with the solver's exact score.")
    ] = 0,
    move_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="An agent that takes longer forfeits the game."),
    ] = None,
    clock: Annotated[
        str | None,
        typer.Option(
            metavar="SECONDS[+INCREMENT]",
            help="Each side's time for a game, and what it gains with each move.",
        ),
    ] = None,
    size: options.Size = 8,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the games, results and report here; resumes."),
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Play a tournament and rate the agents.

    With no agent, play the published study of three evaluators. With one, rate it on the ladder.
    With more, play a round robin in which each opening is played with both colours.
    """
    from agents import Tournament, run_tournament

    tournament = Tournament(
        agents or (),
        games=games,
        openings=openings,
        seed=seed,
        gauntlet=gauntlet,
        neighbors=neighbors,
        adjudicate=adjudicate,
        move_limit=move_limit,
        sprt=None if sprt is None else _read_sprt(sprt),
        anchor=anchor,
        size=size,
        clock=clock,
    )
    with long_run(out, json), progress_bar("Playing", 1) as update:
        results = run_tournament(
            tournament,
            out=out,
            workers=workers,
            cluster=cluster,
            progress=lambda done, total: update(done / total, f"{done:,} of {total:,} games"),
            note=warn,
        )
    if json:
        print_json(results.as_json())
    else:
        _show(results)
        if out is not None:
            console().print(f"Report:  {out / 'report.html'}", soft_wrap=True)
    sys.stdout.flush()
    for warning in results.warnings[:_MAX_WARNINGS]:
        warn(f"warning: {warning}")
    if (more := len(results.warnings) - _MAX_WARNINGS) > 0:
        warn(f"warning: and {more} more, which --json lists")


def _read_sprt(text: str) -> "Sprt":
    from agents import Sprt
    from othello_env.errors import InputError, excerpt

    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 4):
        raise InputError(f"--sprt takes ELO0,ELO1 or ELO0,ELO1,ALPHA,BETA, not {excerpt(text)}")
    return Sprt(*numbers)


def _show(results: "Results") -> None:
    from rich import box
    from rich.table import Table

    from agents.arena import tables

    screen = console()
    screen.print(tables.headline(results), soft_wrap=True)
    for build in (tables.pairings_table, tables.matches_table, tables.standings_table):
        table = build(results)
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column, heading in enumerate(table.header):
            is_name = column < table.names
            drawn.add_column(
                heading,
                justify="left" if is_name else "right",
                overflow="fold",
                no_wrap=not is_name,
            )
        for row in table.rows:
            drawn.add_row(*row, style=None if row[0] else "dim")
        screen.print(f"\n{table.title}", style="bold")
        screen.print(drawn)
        if table.note:
            screen.print(table.note, style="dim", soft_wrap=True)
    screen.print("", *tables.conclusions(results), sep="\n", soft_wrap=True)
