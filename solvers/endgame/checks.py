"""Checking solutions against a problem file, and comparing the nodes of MTD(f) and PVS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from othello_env.errors import InputError
from othello_env.formats.records import Record
from othello_env.game.record import Game
from othello_env.game.squares import move_text
from solvers.endgame.single import Solution


def require_scores(record: Record) -> Record:
    """Refuse to check a position for which the file claims nothing."""
    if record.score is None:
        raise InputError(f"{record.place}: there is no score to check the result against")
    return record


def disagreements(record: Record, solution: Solution, wld: bool) -> list[str]:
    """Where a finished solution differs from the file, or from its own line of play."""

    def stated(score: int) -> int:
        return (score > 0) - (score < 0) if wld else score

    assert record.score is not None
    found = []
    if solution.score != stated(record.score):
        found.append(f"the score is {solution.score:+}, the file says {stated(record.score):+}")
    scored: Mapping[Any, Any] = solution.moves or {solution.move: solution.score}
    for action, claimed in record.move_scores.items():
        if action in scored and scored[action] != stated(claimed):
            move = move_text(action, record.position.size)
            found.append(f"{move} scores {scored[action]:+}, the file says {stated(claimed):+}")
    end = Game.from_moves(solution.pv, record.position).final
    if not end.is_over or stated(end.score * (-1) ** len(solution.pv)) != solution.score:
        found.append("the principal variation does not lead to the score")
    return found


GROUPS = {"won": {1}, "drawn": {0}, "lost": {-1}, "all": {-1, 0, 1}}


@dataclass(frozen=True)
class DriverComparison:
    """Both drivers' solutions of one position."""

    mtdf: Solution
    pvs: Solution


def totals(comparisons: Sequence[DriverComparison]) -> dict[str, Any]:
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


def totals_by_result(comparisons: Sequence[DriverComparison]) -> dict[str, dict[str, Any]]:
    """`totals` for the won, the drawn, the lost and all positions."""
    return {
        group: totals(
            [each for each in comparisons if (each.mtdf.lower > 0) - (each.mtdf.upper < 0) in signs]
        )
        for group, signs in GROUPS.items()
    }
