"""`othello evaluate`: play a tournament and rate the agents."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options
from othello_cli.output import console, long_run, print_json, print_table, progress_bar, warn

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

    With no agent, play the published study of three evaluators. With one, rate it against the
    reference opponents. With more, play a round robin, each opening with both colours.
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
    # A sequential test has no known length, so it shows its figures in place of a bar.
    display = _status_line() if sprt else progress_bar("Playing", 1)
    with long_run(out, json), display as update:

        def show_games(done: int, total: int) -> None:
            if not sprt:
                update(done / total, f"{done:,} of {total:,} games")

        results = run_tournament(
            tournament,
            out=out,
            workers=workers,
            cluster=cluster,
            progress=show_games,
            note=warn,
            sprt_progress=update if sys.stderr.isatty() else None,
        )
    if json:
        print_json(results.as_json())
    else:
        _show(results)
        if out is not None:
            print(f"Report:  {out / 'report.html'}")
    sys.stdout.flush()
    # The warning of a changed agent comes first, and has been logged.
    warnings = results.warnings[1:] if results.settings["changed"] else results.warnings
    for warning in warnings[:_MAX_WARNINGS]:
        warn(f"warning: {warning}")
    if (more := len(warnings) - _MAX_WARNINGS) > 0:
        warn(f"warning: and {more} more, which --json lists")
    if not results.settings["finished"]:
        warn(f"error: to finish the tournament in {out}, put the agent's first version back")
        raise typer.Exit(2)


@contextmanager
def _status_line() -> Iterator[Callable[..., None]]:
    from rich.text import Text

    from othello_env._runtime.progress import ignore

    if not sys.stderr.isatty():
        yield ignore
        return
    with console(stderr=True).status("Playing") as status:
        yield lambda line: status.update(Text(line))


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
    from agents.arena import report

    print(report.headline(results))
    for table in report.tables(results):
        print(f"\n{table.title}")
        print_table(table.header, table.rows, text_columns=2)
        if table.note:
            print(table.note)
    print("", *report.conclusions(results), sep="\n")
