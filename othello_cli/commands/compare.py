"""`othello compare`."""

from typing import Any

from othello_cli import options
from othello_cli.output import print_json, print_table, progress_bar

_COLUMNS = {
    "wld_mtdf": "W/D/L, MTD(f)",
    "wld_pvs": "W/D/L, PVS",
    "exact_mtdf": "Exact, MTD(f)",
    "exact_pvs": "Exact, PVS",
    "difference": "MTD(f) - PVS",
}


def compare(
    source: options.Inputs,
    size: options.InputSize = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Count the nodes of MTD(f) and of PVS, stage by stage."""
    from solvers import solve
    from solvers.endgame.checks import DriverComparison, totals, totals_by_result

    with options.open_input(source, size=size, encoding=encoding) as reader:
        positions = [record.position for record in reader]
    comparisons, problems = [], []
    with progress_bar("Solving", len(positions)) as update:
        for position in positions:
            pair = DriverComparison(solve(position, "mtdf"), solve(position, "pvs"))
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
    rows: list[list[object]] = []
    for number, problem in enumerate(problems, 1):
        counts = (f"{problem[key]:,}" for key in _COLUMNS)
        same = "yes" if problem["same_pv"] else "no"
        rows.append([number, problem["empties"], f"{problem['score']:+}", *counts, same])
    rows.append([])
    for group, total in groups.items():
        counts = (f"{total[key]:,}" for key in _COLUMNS)
        rows.append([group, "", "", *counts, f"{total['same_pv']} of {total['positions']}"])
    print_table(("#", "Empties", "Score", *_COLUMNS.values(), "Same PV"), rows)
