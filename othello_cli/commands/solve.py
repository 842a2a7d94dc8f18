"""`othello solve`."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from othello_cli import options
from othello_cli.output import counted, print_json, progress_bar, warn

if TYPE_CHECKING:
    from othello_env.formats.records import Record
    from solvers import Solution

# From here on, threads gain more by sharing a position than by taking one each.
_TEAM_EMPTIES = 21
# Each position is printed as soon as it is solved, so these columns cannot be fitted.
_ROW = "{:>4} {:>7} {:>5} {:>4} {:>15} {:>8}  {}"


def solve(
    source: options.Inputs,
    algorithm: Annotated[str, typer.Option(help="auto (the fastest), mtdf or pvs.")] = "auto",
    wld: Annotated[bool, typer.Option("--wld", help="Only win, draw or loss.")] = False,
    all_moves: Annotated[bool, typer.Option("--all-moves", help="Score every move.")] = False,
    threads: Annotated[int, typer.Option(min=1, max=256, help="Threads to search on.")] = 1,
    check: Annotated[bool, typer.Option("--check", help="Compare with the file's scores.")] = False,
    empties: Annotated[
        int | None,
        typer.Option(min=0, max=64, help="Of each game, solve the position with so many empties."),
    ] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for each position.")] = None,
    memory: Annotated[int, typer.Option(min=1, help="Megabytes for the tables.")] = 256,
    force: Annotated[bool, typer.Option("--force", help="Go on past 36 empties.")] = False,
    no_book: Annotated[
        bool, typer.Option("--no-book", help="On 6x6, search in place of the opening table.")
    ] = False,
    size: options.InputSize = None,
    encoding: options.Encoding = None,
    skip_bad: options.SkipBad = False,
    json: options.Json = False,
) -> None:
    """Find each position's exact score and best line."""
    from othello_env.errors import RunError, require_choice
    from solvers.endgame.checks import disagreements, require_scores
    from solvers.endgame.drivers import ALGORITHMS
    from solvers.limits import require_feasible

    require_choice("algorithm", algorithm, ALGORITHMS)
    require_feasible(0, timeout, force)
    settings = {"algorithm": algorithm, "wld": wld, "all_moves": all_moves, "book": not no_book}
    limits = {"timeout": timeout, "force": force}
    total = wrong = stopped = 0
    with options.open_input(source, skip_bad, size, encoding) as reader:
        records = reader if empties is None else _rewound(reader, empties)
        if check:
            records = map(require_scores, records)
        for record, solution in _solve_each(records, threads, memory, {**settings, **limits}):
            total += 1
            stopped += solution.stopped
            if json:
                print_json(_as_json(record, solution))
            else:
                print(_as_text(total, record, solution, wld), flush=True)
            if check and not solution.stopped and (faults := disagreements(record, solution, wld)):
                wrong += 1
                warn(f"{record.place}: {'; '.join(faults)}")
    failures = []
    if wrong:
        failures.append(f"{wrong} {'disagrees' if wrong == 1 else 'disagree'} with the file")
    if stopped:
        failures.append(f"{stopped} stopped at the timeout; `othello analyze` gives estimates")
    if failures:
        raise RunError(f"of {counted(total, 'position')}, {' and '.join(failures)}")
    if check:
        which = "the position agrees" if total == 1 else f"all {total:,} positions agree"
        warn(f"Checked: {which} with the file.")


def _rewound(records: Iterable["Record"], empties: int) -> Iterator["Record"]:
    """Each game at its first position with at most so many empties, or at its end."""
    from othello_env.formats.records import Record

    for record in records:
        if record.game is None:
            yield record
        else:
            late = (each for each in record.game.positions() if each.empties <= empties)
            yield Record(next(late, record.position), place=record.place)


def _solve_each(
    records: Iterable["Record"], threads: int, memory: int, settings: dict[str, Any]
) -> Iterator[tuple["Record", "Solution"]]:
    """Solutions in input order: hard positions on all threads, easy ones side by side."""
    from othello_env._runtime.executors import open_pool
    from othello_env.errors import InputError
    from solvers import solve
    from solvers.endgame.single import SolveInterrupted

    def alone(record: "Record") -> tuple["Record", "Solution"]:
        return record, solve(record.position, memory=max(1, memory // threads), **settings)

    def together(record: "Record") -> tuple["Record", "Solution"]:
        with progress_bar(record.place, None) as update:

            def show(nodes: int, lower: int, upper: int) -> None:
                update(0, f"{nodes / 1e6:,.0f} M nodes, score {lower:+} to {upper:+}")

            try:
                return record, solve(
                    record.position, threads=threads, memory=memory, progress=show, **settings
                )
            except InputError as error:
                raise InputError(f"{record.place}: {error}") from None
            except SolveInterrupted as interruption:
                warn(f"{record.place}: interrupted; {interruption}")
                raise

    for hard, run in itertools.groupby(records, lambda r: r.position.empties >= _TEAM_EMPTIES):
        if hard or threads == 1:
            yield from map(together if hard else alone, run)
        else:
            with open_pool(threads) as pool:
                yield from pool.map(alone, run)


def _as_json(record: "Record", solution: "Solution") -> dict[str, Any]:
    from othello_env.game.squares import MOVE_TEXTS

    texts = MOVE_TEXTS[record.position.size]
    result: dict[str, Any] = {
        "position": str(record.position),
        "score": solution.score,
        "move": None if solution.move is None else texts[solution.move],
        "pv": [texts[action] for action in solution.pv],
        "nodes": solution.nodes,
        "seconds": round(solution.seconds, 6),
        "stopped": solution.stopped,
        "lower": solution.lower,
        "upper": solution.upper,
    }
    if solution.moves is not None:
        ranked = sorted(solution.moves.items(), key=lambda item: -item[1])
        result["moves"] = {texts[action]: score for action, score in ranked}
    if solution.stage_nodes is not None:
        result["stage_nodes"] = list(solution.stage_nodes)
    return result


def _as_text(number: int, record: "Record", solution: "Solution", wld: bool) -> str:
    def worded(score: int) -> str:
        return {1: "win", 0: "draw", -1: "loss"}[score] if wld else f"{score:+}"

    result = _as_json(record, solution)
    if solution.score is None:
        verdict = f"stopped, proved {solution.lower:+} to {solution.upper:+}"
    else:
        verdict = worded(solution.score) + (", stopped" if solution.stopped else "")
    nodes, seconds = f"{solution.nodes:,}", f"{solution.seconds:.3f}"
    move, line = result["move"] or "-", " ".join(result["pv"])
    text = _ROW.format(number, record.position.empties, verdict, move, nodes, seconds, line)
    if number == 1:
        header = _ROW.format("#", "Empties", "Score", "Move", "Nodes", "Seconds", "Best line")
        text = f"{header}\n{text}"
    if moves := result.get("moves"):
        text += f"\n{'':13}" + ", ".join(f"{move} {worded(score)}" for move, score in moves.items())
    return text.rstrip()
