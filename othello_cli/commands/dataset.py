"""`othello dataset`"""

import os.path
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from othello_cli.options import Cluster, Json, Seed, Size, SkipBad, Workers
from othello_cli.output import counted, long_run, print_json, progress_bar, warn

_SAMPLE = 200
_BANDS = [(-64, -34), (-32, -18), (-16, -10), (-8, -2), (0, 0)]
_BANDS += [(-high, -low) for low, high in reversed(_BANDS[:-1])]


def dataset(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The dataset's folder.")],
    positions: Annotated[
        str | None, typer.Option(metavar="N", help="Positions to label; from files, also 'all'.")
    ] = None,
    empties: Annotated[
        str | None,
        typer.Option(
            metavar="LOW-HIGH", help="Their empty squares.  [default: 10-14; on 4x4, 1-12]"
        ),
    ] = None,
    size: Size = 8,
    depth: Annotated[
        int | None,
        typer.Option(metavar="N", help="Estimate what is not solved, by a search of N plies."),
    ] = None,
    exact: Annotated[
        int | None,
        typer.Option(
            metavar="E", help="With --depth: solve from E empties.  [default: N + 8, in 12-30]"
        ),
    ] = None,
    per_game: Annotated[
        int | None,
        typer.Option(
            help="Most positions from one game.  [default: 1 from the built-in player, else all]"
        ),
    ] = None,
    games: Annotated[
        str | None,
        typer.Option(metavar="N", help="Store whole games as tokens instead."),
    ] = None,
    tokens: Annotated[
        str, typer.Option(help="With --games: othello-gpt, or on any board, squares.")
    ] = "othello-gpt",
    plies: Annotated[
        bool, typer.Option("--plies", help="With --games: each ply's board and legal moves too.")
    ] = False,
    solve_at: Annotated[
        int, typer.Option(metavar="E", help="With --games: the plies, solved from E empties.")
    ] = 0,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT|FILE",
            help="An agent to play the games, or a file of games or positions; repeat it for "
            "more files.  [default: a built-in player]",
        ),
    ] = None,
    explore: Annotated[float, typer.Option(help="In play, the chance of a random move.")] = 0.05,
    opening_plies: Annotated[int, typer.Option(help="In play, random moves to begin with.")] = 6,
    validation: Annotated[float, typer.Option(help="The validation split's fraction.")] = 0.1,
    test: Annotated[float, typer.Option(help="The test split's fraction.")] = 0.1,
    shard_size: Annotated[
        int | None, typer.Option(help="Rows in a shard.  [default: to suit the size and cost]")
    ] = None,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Check checksums, duplicates and splits; solve a sample."),
    ] = False,
    sample: Annotated[
        int | None,
        typer.Option(min=0, help=f"Rows that --verify solves again.  [default: {_SAMPLE}]"),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    skip_bad: SkipBad = False,
    json: Json = False,
) -> None:
    """Write a Parquet dataset of solved positions, or with --depth of any positions.

    Every legal move gets its score. The same command resumes an interrupted run, and
    `othello dataset OUT --verify` checks a dataset.
    """
    from othello_env.errors import InputError
    from solvers import make_dataset
    from solvers.datasets.plan import Plan, parse_empties
    from solvers.datasets.store import Store
    from solvers.datasets.verify import verify_dataset

    if sample is not None and not verify:
        raise InputError("--sample belongs to --verify; the rows to make are --positions N")
    report: dict[str, Any] = {}
    if not verify or positions is not None or games is not None:
        if games is not None and empties is not None:
            raise InputError("--empties belongs to positions; whole games take --solve-at E")
        if exact is not None and (depth is None or games is not None):
            raise InputError("--exact belongs to positions with --depth; games take --solve-at E")
        if (positions is None) == (games is None) and not source:
            raise InputError("give either --positions N or --games N")
        files = [each for each in source or [] if _names_a_file(each)]
        agents = [each for each in source or [] if each not in files]
        if len(agents) > 1:
            raise InputError("the source is one agent or any number of files")
        if files and positions is None and games is None:
            raise InputError("say how much to take: --positions all, --positions N or --games N")
        with long_run(out, json), _progress("Positions" if games is None else "Games") as progress:
            report = make_dataset(
                out,
                positions=_amount(positions),
                games=_amount(games),
                empties=Plan.empties if empties is None else parse_empties(empties),
                agent=agents[0] if agents else None,
                files=files,
                per_game=per_game,
                plies=plies,
                solve_at=solve_at,
                explore=explore,
                opening_plies=opening_plies,
                validation=validation,
                test=test,
                shard_size=shard_size,
                seed=seed,
                workers=workers,
                cluster=cluster,
                skip_bad=skip_bad,
                progress=progress,
                note=warn,
                size=size,
                depth=depth,
                exact_at=exact,
                tokens=tokens,
            )
        if not json:
            _print_summary(report)
    checked = None
    if verify:
        rows = _SAMPLE if sample is None else sample
        checked = verify_dataset(out, rows, seed=seed, workers=workers, cluster=cluster, note=warn)
        report |= checked
        if not json:
            _print_verdict(checked, Store.open(out).row_kind().estimator is not None)
    if json:
        print_json(report)
    if checked and not checked["ok"]:
        raise typer.Exit(1)


@contextmanager
def _progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar whose rate leaves out the rows and the time before the first report."""
    first: list[tuple[int, float]] = []
    with progress_bar(label, None) as update:

        def show(done: int, total: int | None) -> None:
            now = time.perf_counter()
            if not first:
                first.append((done, now))
            rows, began = first[0]
            rate = (done - rows) / max(now - began, 1e-3)
            update(done, f"{done:,} at {rate:,.0f} a second", total)

        yield show


def _amount(text: str | None) -> int | str | None:
    """A number such as 10000, 10_000, 10,000 or 1e6. `Plan` judges anything else."""
    if text is not None and re.fullmatch(r"-?[0-9]{1,15}([,_][0-9]{3})*(e[0-9]{1,2})?", text):
        digits, _, exponent = text.replace(",", "").partition("e")
        return int(int(digits) * 10 ** int(exponent or 0))
    return text


def _names_a_file(source: str) -> bool:
    from agents.registry import is_meant_as_path
    from othello_env.errors import InputError

    if source == "-":
        raise InputError("a dataset cannot resume from standard input; save the games to a file")
    is_path = is_meant_as_path(source)
    if is_path and os.path.isdir(source):  # noqa: PTH112
        raise InputError(f"{source} is a folder; give --source once for each file in it")
    return is_path


def _print_summary(summary: dict[str, Any]) -> None:
    kind = "games" if "games" in summary else "positions"
    new, scores = summary[kind] - summary["resumed"], summary["scores"]
    work = f"{new:,} made in {summary['seconds']:.1f} s" if new else "all there already"
    print(f"{counted(summary[kind], kind[:-1])} in {summary['folder']}: {work}")
    print("Splits   " + ", ".join(f"{name} {n:,}" for name, n in summary["splits"].items()))
    if kind == "positions":
        print("Empties  " + ", ".join(f"{e}: {n:,}" for e, n in summary["by_empties"].items()))
    else:
        print(f"Lengths  {min(summary['by_length'])} to {max(summary['by_length'])}")
    if estimated := summary["estimated"] * (kind == "positions"):
        print(f"Labels   {summary[kind] - estimated:,} exact, {estimated:,} estimated")
    if total := sum(scores["counts"].values()):
        side = (
            "Black" if kind == "games" else "the side to move" + ", where exact" * bool(estimated)
        )
        print(
            f"Scores   for {side}: mean {scores['mean']:+.1f}, deviation {scores['deviation']:.1f};"
            f" {scores['wins'] / total:.1%} won, {scores['draws'] / total:.1%} drawn"
        )
        most = summary["size"] ** 2
        for low, high in ((max(a, -most), min(b, most)) for a, b in _BANDS if a <= most >= -b):
            share = sum(n for s, n in scores["counts"].items() if low <= s <= high) / total
            band = f"{low:+} to {high:+}" if low else "0"
            print(f"{band:>19} {share:6.1%} {'#' * round(50 * share)}".rstrip())


def _print_verdict(checked: dict[str, Any], has_estimates: bool) -> None:
    for problem in checked["problems"]:
        print(problem)
    print(
        f"{'Verified' if checked['ok'] else 'FAILED'}: {counted(checked['files'], 'file')}, "
        f"{counted(checked['rows'], 'row')}, {checked['solved_again']:,} of them "
        f"{'labelled' if has_estimates else 'solved'} again"
    )
