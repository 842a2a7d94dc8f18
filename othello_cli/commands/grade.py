"""`othello grade`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from othello_cli.options import Encoding, Json, Seed, SkipBad, Workers, open_input
from othello_cli.output import counted, long_run, print_json, print_table, progress_bar, warn

# Each figure's heading and format.
_COLUMNS = {
    "positions": ("Positions", ","),
    "optimal_rate": ("Optimal", ".1%"),
    "agreement_rate": ("Agrees", ".1%"),
    "found_rate": ("Found", ".1%"),
    "mean_disc_loss": ("Discs lost", ".2f"),
    "discs_lost_per_game": ("Per game", ".1f"),
    "thrown_rate": ("Thrown", ".1%"),
    "value_error": ("Value error", ".2f"),
    "value_sign_rate": ("Winner", ".1%"),
    "legal_rate": ("Legal", ".1%"),
    "unmasked_legal_rate": ("Unmasked", ".1%"),
}
# What is printed under a table to explain a column.
_LEGENDS = {
    "thrown_rate": "Thrown: a win or a draw given away.",
    "value_sign_rate": "Winner: how often the value head has the right sign.",
    "legal_rate": "Legal: the share of legal answers. Each other one counts as the worst move.",
    "unmasked_legal_rate": "Unmasked: how often the model's own predict, with no mask, is legal.",
}
_ESTIMATES = "\nToo early to solve, so compared with a search, which errs too:"

Report = dict[str, Any]


def grade(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Agent specs. Each is compared with the first."),
    ],
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SUITE|FILE|DATASET",
            help="The suite six or eight, a dataset, or files of positions, tactics or games.",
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
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep every move and a picture here. It resumes."),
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
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Grade agents' moves against perfect play.

    Positions that are not yet labelled are solved. Estimates stand apart, marked ~.
    """
    from agents.grading import grader
    from agents.grading.sources import is_dataset
    from agents.grading.suites import find_suite
    from othello_env.errors import InputError
    from othello_env.game.squares import board_name
    from solvers.datasets.plan import parse_empties

    if (not on) == (games is None):
        raise InputError("give either --on, such as --on eight, or --games N")
    only = on[0] if on and len(on) == 1 else None
    has_splits = only is not None and is_dataset(only)
    is_suite = only is not None and not has_splits and find_suite(only)
    files = None if has_splits or is_suite else on
    unit = "positions" if games is None else "games"
    with (
        long_run(out, json),
        open_input(files, skip_bad, size, encoding) if files else nullcontext(only) as source,
        progress_bar("Grading", None) as update,
    ):
        result = grader.grade(
            agents[0] if len(agents) == 1 else agents,
            source,
            split=split,
            empties=None if empties is None else parse_empties(empties),
            limit=limit,
            worst=worst,
            seed=seed,
            workers=workers,
            progress=lambda done, total: update(done, f"{done:,} {unit}", total),
            note=warn,
            games=games,
            opponent=opponent,
            opening_plies=opening_plies,
            size=size,
            depth=depth,
            exact_at=exact,
            out=out,
        )
    setting: Report = {}
    if has_splits:
        setting["split"] = split
    elif games:
        setting["opponent"] = opponent
    reports = [{"agent": agents[0], **setting, **each} for each in result.get("agents", [result])]
    if json:
        print_json(reports[0] if len(agents) == 1 else {**result, "agents": reports})
        return
    who = agents[0] if len(agents) == 1 else counted(len(agents), "agent")
    if games is None:
        print(f"{who} on {', '.join(on or ())}" + (f" (split: {split})" if has_splits else ""))
    else:
        board = board_name(reports[0]["size"])
        rival = opponent or "itself, with both sides graded"
        print(f"{who} in {counted(games, 'game')} on {board} against {rival}")
    if len(agents) == 1:
        _print_one(reports[0], by_empties or len(reports[0]["by_stage"]) < 3)
    else:
        _print_several(reports, result["differences"])
    for report in reports:
        _print_details(report, "" if len(agents) == 1 else f"{report['agent']}: ")
    if out is not None:
        print(f"In {out}: positions.csv, report.json, loss-by-stage.png and loss-by-stage.pdf")


def _print_one(report: Report, by_empties: bool) -> None:
    def rows_of(part: Report) -> list[tuple[str, Report]]:
        if by_empties:
            rows = [(str(level), row) for level, row in report["by_empties"].items()]
        else:
            stages = part["by_stage"].items()
            rows = [("{} {}-{}".format(name, *row["empties"]), row) for name, row in stages]
        return [
            *((name, row) for name, row in rows if row["exact"] == part["exact"]),
            ("All", part),
        ]

    if report["positions"]:
        shown = _print_figures("Empties", rows_of(report))
        spans = {"optimal": ".1%", "found": ".1%", "disc_loss": ".2f", "discs_lost_per_game": ".1f"}
        words = {"disc_loss": "discs lost", "discs_lost_per_game": "per game"}
        intervals = (
            f"{words.get(name, name)} {_span(report, f'{name}_', form)}"
            for name, form in spans.items()
            if f"{name}_low" in report
        )
        print(f"With 95% confidence: {', '.join(intervals)}.")
        if "value_error" in shown:
            is_margin = report["value_meaning"] == "margin"
            print(f"Value error: {'in discs' if is_margin else 'from a result of -1, 0 or 1'}.")
        _print_legends(shown)
    if "estimated" in report:
        print(_ESTIMATES)
        _print_figures("Empties", rows_of(report["estimated"]))


def _print_several(reports: list[Report], differences: list[Report]) -> None:
    are_tactics = "found_rate" in reports[0]
    key, ends = ("found_rate", "found_") if are_tactics else ("mean_disc_loss", "disc_loss_")
    form = _COLUMNS[key][1]
    left_out = {"thrown_rate", "value_error", "discs_lost_per_game"}
    if any(report["positions"] for report in reports):
        paired = [""] + [
            "" if each[key] is None else f"{each[key]:+{form}} ({_span(each, '', f'+{form}')})"
            for each in differences
        ]
        extra = {
            "95% interval": [_span(report, ends, form) for report in reports],
            "Difference (95%)": paired,
        }
        rows = [(report["agent"], report) for report in reports]
        shown = _print_figures("Agent", rows, left_out | {"positions"}, extra, after=key)
        pairs = "openings" if "games" in reports[0] else f"{reports[0]['positions']:,} positions"
        print(f"Difference: from the first agent, on the same {pairs}.")
        _print_legends(shown)
    if rows := [(each["agent"], each["estimated"]) for each in reports if "estimated" in each]:
        print(_ESTIMATES)
        _print_figures("Agent", rows, left_out)


def _print_figures(
    heading: str,
    rows: list[tuple[str, Report]],
    left_out: set[str] | None = None,
    extra: dict[str, list[str]] | None = None,
    after: str = "",
) -> list[str]:
    """Print a table, with the `extra` columns `after` a figure. Returns the figures shown."""
    shown = [key for key in _COLUMNS if any(key in row for _, row in rows)]
    if all(row["legal_rate"] == 1 for _, row in rows):
        shown.remove("legal_rate")
    shown = [key for key in shown if key not in (left_out or ())]
    columns = {heading: [name for name, _ in rows]}
    is_estimated = "agreement_rate" in shown
    for key in shown:
        if is_estimated and key == "optimal_rate":
            continue
        title, form = _COLUMNS[key]
        mark = "~" if is_estimated and key != "positions" and "legal" not in key else ""
        values = [row.get(key, row.get(key.replace("agreement", "optimal"))) for _, row in rows]
        columns[title] = ["" if value is None else f"{mark}{value:{form}}" for value in values]
        if extra and key == after:
            columns |= extra
    print_table(list(columns), zip(*columns.values(), strict=True))
    return shown


def _print_legends(shown: list[str]) -> None:
    for key in shown:
        if key in _LEGENDS:
            print(_LEGENDS[key])


def _span(figures: Report, prefix: str, form: str) -> str:
    low, high = figures[f"{prefix}low"], figures[f"{prefix}high"]
    return "" if low is None else f"{low:{form}} to {high:{form}}"


def _print_details(report: Report, prefix: str) -> None:
    """Print a language model's count of replies and tokens, and the worst mistakes."""
    if "replies" in report:
        tokens = (f"{count:,} {key.replace('_', ' ')}" for key, count in report["tokens"].items())
        print(prefix + ", ".join([f"{report['replies']:,} replies", *tokens]))
    for mistake in report.get("worst", []) + report.get("estimated", {}).get("worst", []):
        form = "{:+}" if mistake["exact"] else "~{:+.1f}"
        score, best = form.format(mistake["score"]), form.format(mistake["best_score"])
        line = f"{prefix}{mistake['position']}  {mistake['move']} scores {score}, not {best}"
        print(line if mistake["legal"] else f"{line} (it stands in for an illegal move)")
