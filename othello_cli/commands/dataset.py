"""`othello dataset`"""

import os.path
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from othello_cli.options import Cluster, Encoding, Json, SkipBad, Workers
from othello_cli.output import counted, long_run, print_json, print_table, progress_bar, warn
from othello_cli.settings import given_settings, with_settings

COMMAND = with_settings("solvers.datasets.plan:DatasetOptions", exact_at="--exact")

_SAMPLE = 200
# The lowest and highest score of each bar of the histogram.
_BARS = [(-64, -34), (-32, -18), (-16, -10), (-8, -2), (0, 0), (2, 8), (10, 16), (18, 32), (34, 64)]
_SOURCE = (
    "An agent to play the games, or a file, folder or zip of games or positions, or an .npy of "
    "tokens; repeat it for more files.  [default: a built-in player]"
)


def dataset(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The dataset's folder.")],
    positions: Annotated[
        str | None, typer.Option(metavar="N", help="Positions to label; from files, also 'all'.")
    ] = None,
    empties: Annotated[
        str | None,
        typer.Option(metavar="LOW-HIGH", help="Their empties.  [default: 10-14; on 4x4, 1-12]"),
    ] = None,
    games: Annotated[
        str | None, typer.Option(metavar="N", help="Store whole games as tokens instead.")
    ] = None,
    source: Annotated[list[str] | None, typer.Option(metavar="AGENT|FILE", help=_SOURCE)] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check files, duplicates, splits and some labels.")
    ] = False,
    sample: Annotated[
        int | None, typer.Option(min=0, help=f"Rows that --verify labels.  [default: {_SAMPLE}]")
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Write a Parquet dataset of solved positions, or of whole games.

    Every legal move gets its score. The same command resumes an interrupted run, and
    `othello dataset OUT --verify` checks a dataset.
    """
    from othello_env.errors import InputError
    from solvers import make_dataset
    from solvers.datasets.plan import parse_empties
    from solvers.datasets.verify import verify_dataset

    if sample is not None and not verify:
        raise InputError("--sample belongs to --verify; the rows to make are --positions N")
    settings = given_settings(context)
    report: dict[str, Any] = {}
    if not verify or positions is not None or games is not None:
        if (positions is None) == (games is None):
            raise InputError("give either --positions N or --games N; from files, N may be all")
        if games is not None and empties is not None:
            raise InputError("--empties belongs to positions; whole games take --solve-at E")
        if empties is not None:
            settings["empties"] = parse_empties(empties)
        settings.update(_source(source or []), positions=_amount(positions), games=_amount(games))
        with long_run(out, json), progress_bar("Labelling", None) as update:
            report = make_dataset(
                out,
                **settings,
                workers=workers,
                cluster=cluster,
                skip_bad=skip_bad,
                encoding=encoding,
                progress=lambda done, total: update(done, f"{done:,} rows", total),
                note=warn,
            )
        if not json:
            _print_summary(report)
    if verify:
        rows, seed = _SAMPLE if sample is None else sample, settings.get("seed", 0)
        report |= verify_dataset(out, rows, seed=seed, workers=workers, cluster=cluster, note=warn)
        if not json:
            _print_verdict(report)
    if json:
        print_json(report)
    if verify and not report["ok"]:
        raise typer.Exit(1)


def _amount(text: str | None) -> int | str | None:
    """A number such as 10000, 10_000, 10,000 or 1e6. `Plan` judges anything else."""
    if text is not None and re.fullmatch(r"-?[0-9]{1,15}([,_][0-9]{3})*(e[0-9]{1,2})?", text):
        digits, _, exponent = text.replace(",", "").partition("e")
        return int(int(digits) * 10 ** int(exponent or 0))
    return text


def _source(sources: list[str]) -> dict[str, Any]:
    """The settings `agent` and `files`."""
    from agents.registry import KINDS, is_meant_as_path
    from othello_env.errors import InputError

    if "-" in sources:
        raise InputError("a dataset cannot resume from standard input; save the games to a file")
    folders = {each for each in sources if each not in KINDS and os.path.isdir(each)}  # noqa: PTH112
    files = [each for each in sources if each in folders or is_meant_as_path(each)]
    agents = [each for each in sources if each not in files]
    if len(agents) > 1:
        raise InputError("the source is one agent or any number of files")
    return {"agent": agents[0] if agents else None, "files": files}


def _print_summary(summary: dict[str, Any]) -> None:
    kind = "games" if "games" in summary else "positions"
    new, scores = summary[kind] - summary["resumed"], summary["scores"]
    work = f"{new:,} made in {summary['seconds']:.1f} s" if new else "all there already"
    print(f"{counted(summary[kind], kind[:-1])} in {summary['folder']}: {work}")
    print("Splits   " + ", ".join(f"{name} {n:,}" for name, n in summary["splits"].items()))
    if kind == "games":
        print(f"Lengths  {min(summary['by_length'])} to {max(summary['by_length'])}")
    else:
        print("Empties  " + ", ".join(f"{e}: {n:,}" for e, n in summary["by_empties"].items()))
        if estimated := summary["estimated"]:
            print(f"Labels   {summary[kind] - estimated:,} exact, {estimated:,} estimated")
    if not (total := sum(scores["counts"].values())):
        return
    side = "Black" if kind == "games" else "the side to move"
    print(
        f"Exact scores for {side}: mean {scores['mean']:+.1f}, deviation {scores['deviation']:.1f};"
        f" {scores['wins'] / total:.1%} won, {scores['draws'] / total:.1%} drawn"
    )
    rows, most = [], summary["size"] ** 2
    for low, high in _BARS:
        if low <= most and high >= -most:
            share = sum(n for score, n in scores["counts"].items() if low <= score <= high) / total
            band = f"{max(low, -most):+} to {min(high, most):+}" if low else "0"
            rows.append((band, "#" * round(50 * share), f"{share:.1%}"))
    print_table(["Score", "", "Share"], rows, text_columns=2)


def _print_verdict(report: dict[str, Any]) -> None:
    for problem in report["problems"]:
        print(problem)
    print(
        f"{'Verified' if report['ok'] else 'FAILED'}: {counted(report['files'], 'file')}, "
        f"{counted(report['rows'], 'row')}, {report['solved_again']:,} of them labelled again"
    )
