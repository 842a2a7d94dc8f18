"""`othello compare`."""

from typing import Any

from othello_cli import options
from othello_cli.options import InputSize, open_input
from othello_cli.output import console, print_json, progress_bar

_COLUMNS = {
    "wld_mtdf": "W/D/L, MTD(f)",
    "wld_pvs": "W/D/L, PVS",
    "exact_mtdf": "Exact, MTD(f)",
    "exact_pvs": "Exact, PVS",
    "difference": "MTD(f) - PVS",
}


def compare(
    source: options.Inputs,
    size: InputSize = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Count the nodes of MTD(f) and of PVS, stage by stage."""
    from solvers import solve
    from solvers.endgame.checks import Comparison, totals, totals_by_result

    with open_input(source, size=size, encoding=encoding) as reader:
        positions = [record.position for record in reader]
    comparisons, problems = [], []
    with progress_bar("Solving", len(positions)) as update:
        for position in positions:
            pair = Comparison(solve(position, "mtdf"), solve(position, "pvs"))
            comparisons.append(pair)
            about = {"position": str(position), "empties": position.empties}
            problems.append({**about, "score": pair.mtdf.score, **totals([pair])})
            update(len(problems))
    groups = totals_by_result(comparisons)
    if json:
        print_json({"problems": problems, "totals": groups})
    else:
        _print_table(problems, groups)


def _print_table(problems: list[dict[str, Any]], groups: dict[str, dict[str, Any]]) -> None:
    from rich import box
    from rich.table import Column, Table

    headers = ("#", "Empties", "Score", *_COLUMNS.values(), "Same PV")
    table = Table(*(Column(header, justify="right") for header in headers), box=box.SIMPLE_HEAD)
    for number, row in enumerate(problems, 1):
        counts = (f"{row[key]:,}" for key in _COLUMNS)
        same = "yes" if row["same_pv"] else "no"
        table.add_row(str(number), str(row["empties"]), f"{row['score']:+}", *counts, same)
    table.add_row()
    for group, row in groups.items():
        counts = (f"{row[key]:,}" for key in _COLUMNS)
        table.add_row(group, "", "", *counts, f"{row['same_pv']} of {row['positions']}")
    console().print(table)
