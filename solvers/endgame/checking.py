"""Holding a solution against the scores that a problem file gives."""

from collections.abc import Mapping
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
