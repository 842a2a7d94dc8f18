"""`othello threats`: whether the side to move can force a goal, and suites of such tactics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from othello_cli import options
from othello_cli.options import InputSize, open_input
from othello_cli.output import counted, print_json, progress_bar, warn

if TYPE_CHECKING:
    from othello_env.formats.records import Record
    from solvers.threats.prover import Prover, Verdict


def _number(help: str) -> Any:
    return typer.Option(metavar="N", help=help)


def threats(
    source: options.Input,
    goal: Annotated[
        str | None,
        typer.Option(help="corner (the default), wipeout or a square; in Phutball, score."),
    ] = None,
    depth: Annotated[int, _number("The turns that the side to move may use.")] = 3,
    order: Annotated[int | None, _number("Search to this order; a failure is unknown.")] = None,
    limit: Annotated[int | None, _number("Stop after N recursive calls of that order.")] = None,
    no_killers: Annotated[bool, typer.Option("--no-killers", help="Use no killer moves.")] = False,
    no_zones: Annotated[bool, typer.Option("--no-zones", help="Prune nothing by zones.")] = False,
    full_width: Annotated[bool, typer.Option("--full-width", help="Skip lambda search.")] = False,
    game: Annotated[str, typer.Option(help="othello or phutball.")] = "othello",
    max_nodes: Annotated[int | None, _number("For each position; Phutball: 50 million.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for each position.")] = None,
    last: Annotated[
        bool, typer.Option("--last", help="Ask only about the last position of each game.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a tactics suite here."),
    ] = None,
    min_turns: Annotated[int, _number("Leave quicker tactics out of a suite.")] = 1,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    skip_bad: options.SkipBad = False,
    json: options.Json = False,
    size: InputSize = None,
) -> None:
    """Prove or refute that the side to move can force a goal.

    A file of games is searched at every move, and gives a tactics suite for `othello grade`.
    """
    from othello_env.errors import InputError, require_int
    from solvers.threats.phutball_files import read_diagrams
    from solvers.threats.prover import Prover

    prover = Prover(
        game,
        goal,
        depth,
        order=order,
        limit=limit,
        killers=not no_killers,
        zones=not no_zones,
        full_width=full_width,
        max_nodes=max_nodes,
        timeout=timeout,
    )
    require_int("--min-turns", min_turns, 1, depth)
    if game == "phutball":
        if output is not None:
            raise InputError("tactics suites are for Othello only")
        if size is not None:
            raise InputError("--size is for Othello only; a Phutball diagram sets its own")
        bad: list[str] = []
        diagrams = read_diagrams(source, bad.append if skip_bad else None)
        try:
            _answer_each(prover, diagrams, json)
        finally:
            for message in bad:
                warn(f"warning: {message}")
        if bad:
            warn(f"Bad diagrams skipped: {len(bad):,}")
        return
    if output is not None and output.is_file() and not overwrite:
        raise InputError(f"{output} exists; name another file, or add --overwrite")
    with open_input(source, skip_bad, size) as reader:
        rest = iter(reader)
        first = next(rest)
        records = chain([first], rest)
        is_game_file = first.game is not None and not reader.is_inline
        if output is not None or (is_game_file and not last):
            _make_suite(prover, records, last, min_turns, output, overwrite)
        else:
            _answer_each(prover, (record.position for record in records), json)


def _answer_each(prover: "Prover", positions: Iterable[Any], json: bool) -> None:
    from solvers.threats.prover import SearchInterrupt
    from solvers.threats.report import as_json, as_text

    def show(position: Any, verdict: "Verdict") -> None:
        if json:
            print_json(as_json(position, verdict))
        else:
            print(as_text(position, verdict, prover.goal, prover.depth) + "\n", flush=True)

    for position in positions:
        try:
            show(position, prover.prove(position))
        except SearchInterrupt as interrupt:
            show(position, interrupt.verdict)
            raise


def _make_suite(
    prover: "Prover",
    records: Iterable["Record"],
    last: bool,
    min_turns: int,
    output: Path | None,
    overwrite: bool,
) -> None:
    from othello_env.formats.jsonl import tactic_fields
    from othello_env.formats.records import Record, Tactic
    from othello_env.formats.writer import write_games
    from solvers.threats.report import as_json
    from solvers.threats.tactics import search_games

    counts: Counter[str] = Counter()

    def tactics() -> Iterator[tuple[Record, Tactic, "Verdict"]]:
        chosen = (Record(record.position) for record in records) if last else records
        with progress_bar("Searching", None) as update:
            for position, verdict in search_games(prover, chosen, min_turns):
                counts[verdict.result] += 1
                update(0, f"{counts.total():,} positions, {counts['proved']:,} tactics")
                if verdict.first_moves:
                    tactic = Tactic(prover.goal, prover.depth, verdict.first_moves)
                    yield Record(position, tactic=tactic), tactic, verdict

    if output is not None:
        write_games((record for record, _, _ in tactics()), output, "jsonl", overwrite)
    else:
        for record, tactic, verdict in tactics():
            print_json(tactic_fields(record.position, tactic) | as_json(record.position, verdict))
    warn(
        f"Searched {counted(counts.total(), 'position')}: {counted(counts['proved'], 'tactic')}, "
        f"{counts['refuted']:,} refuted, {counts['unknown']:,} unknown."
    )
