"""`othello threats`: whether the side to move can force a goal, and suites of such tactics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from othello_cli import options
from othello_cli.output import counted, print_json, progress_bar, warn

if TYPE_CHECKING:
    from solvers.threats.prover import Prover, Verdict


def _number(help: str) -> Any:
    return typer.Option(metavar="N", help=help)


def threats(
    source: options.Inputs,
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
    overwrite: options.Overwrite = False,
    skip_bad: options.SkipBad = False,
    json: options.Json = False,
    size: options.InputSize = None,
    encoding: options.Encoding = None,
) -> None:
    """Prove or refute that the side to move can force a goal.

    A file of games is searched at every move, and gives a tactics suite for `othello grade`.
    """
    from othello_env.errors import InputError, require_int
    from othello_env.formats.writer import require_writable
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
        if output is not None or size is not None:
            raise InputError("--output and --size are for Othello only")
        on_bad = (lambda message: warn(f"warning: {message}")) if skip_bad else None
        _answer_each(prover, read_diagrams(source, on_bad, encoding), json)
        return
    if output is not None:
        require_writable(output, overwrite, "add --overwrite")
    with options.open_input(source, skip_bad, size, encoding) as reader:
        rest = iter(reader)
        first = next(rest)
        records = chain([first], rest)
        positions: Iterable[Any] = (record.position for record in records)
        is_game_file = first.game is not None and not reader.is_inline
        if output is None and (last or not is_game_file):
            _answer_each(prover, positions, json)
            return
        if not last:
            positions = chain.from_iterable(record.as_game().positions() for record in records)
        _make_suite(prover, positions, min_turns, output, overwrite)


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
    prover: "Prover", positions: Iterable[Any], min_turns: int, output: Path | None, overwrite: bool
) -> None:
    from othello_env.formats.jsonl import tactic_fields
    from othello_env.formats.records import Record, Tactic
    from othello_env.formats.writer import write_games
    from solvers.threats.report import as_json

    counts: Counter[str] = Counter()

    def tactics() -> Iterator[tuple[Record, Tactic, "Verdict"]]:
        with progress_bar("Searching", None) as update:
            for position, verdict in prover.find_tactics(positions, min_turns):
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
