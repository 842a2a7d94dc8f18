"""The published comparison of MTD(f) with PVS: nodes by stage, over the same move ordering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from solvers.endgame.single import Solution

GROUPS = {"won": {1}, "drawn": {0}, "lost": {-1}, "all": {-1, 0, 1}}


@dataclass(frozen=True)
class Comparison:
    """Both drivers' solutions of one position."""

    mtdf: Solution
    pvs: Solution


def totals(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """Each driver's nodes by stage, their difference, and how many variations are the same."""
    stages = {
        driver: [
            sum(getattr(each, driver).stage_nodes[stage] for each in comparisons)
            for stage in range(2)
        ]
        for driver in ("mtdf", "pvs")
    }
    return {
        "positions": len(comparisons),
        "wld_mtdf": stages["mtdf"][0],
        "wld_pvs": stages["pvs"][0],
        "exact_mtdf": stages["mtdf"][1],
        "exact_pvs": stages["pvs"][1],
        "difference": sum(stages["mtdf"]) - sum(stages["pvs"]),
        "same_pv": sum(each.mtdf.pv == each.pvs.pv for each in comparisons),
    }


def totals_by_result(comparisons: Sequence[Comparison]) -> dict[str, dict[str, Any]]:
    """`totals` for the won, the drawn, the lost and all positions."""
    return {
        group: totals(
            [each for each in comparisons if (each.mtdf.lower > 0) - (each.mtdf.upper < 0) in signs]
        )
        for group, signs in GROUPS.items()
    }
