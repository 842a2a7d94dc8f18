"""A verdict as JSON, and as a board with its line and its zone."""

from typing import Any

from othello_env.game.drawing import board_text
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS
from solvers.threats.phutball import Phutball
from solvers.threats.prover import Verdict

_STOPS = {
    "nodes": "the search ran out of nodes",
    "time": "the search ran out of time",
    "limit": "the search reached its limit of recursive calls",
    "interrupt": "the search was interrupted",
    None: "no lambda search up to this order proves it",
}
_GOALS = {"corner": "take a corner", "wipeout": "take every disc", "score": "score"}


def as_json(position: Position | Phutball, verdict: Verdict) -> dict[str, Any]:
    """Squares and moves by name; a Phutball move is a list of points."""
    if isinstance(position, Position):
        line: list[Any] = [MOVE_TEXTS[position.size][action] for action in verdict.line]
        zone = [MOVE_TEXTS[position.size][square] for square in verdict.zone or ()]
    else:
        line = [[str(point) for point in move] for move in verdict.line]
        zone = [str(point) for point in verdict.zone or ()]
    return {
        "position": str(position),
        "result": verdict.result,
        "line": line,
        "order": verdict.order,
        "zone": None if verdict.zone is None else zone,
        "nodes": verdict.nodes,
        "stopped_by": verdict.stopped_by,
    }


def as_text(position: Position | Phutball, verdict: Verdict, goal: str, depth: int) -> str:
    """The board with the line's placements numbered and the zone in brackets, then the verdict."""
    zone, line = verdict.zone or (), as_json(position, verdict)["line"]
    numbered = list(enumerate(verdict.line, 1))
    if isinstance(position, Position):
        mover = "Black" if position.black_to_move else "White"
        marks = {
            action: f"[{ply}]" if action in zone and ply < 10 else str(ply)
            for ply, action in numbered
            if action != position.pass_action
        }
        board = board_text(position, marks=marks, highlight=zone, legal=False)
    else:
        mover, line = "the side to move", ["-".join(move) for move in line]
        placed = {move[0]: str(ply) for ply, move in reversed(numbered) if len(move) == 1}
        board = position.diagram(placed, zone)

    turns = "1 turn" if depth == 1 else f"{depth} turns"
    aim = f"{_GOALS.get(goal, f'take {goal}')} within {turns}"
    if verdict.result == "proved":
        how = "by full-width search" if verdict.order is None else f"at order {verdict.order}"
        words = [f"proved {how}: {mover} can {aim}", f"line: {' '.join(line)}"]
        if zone:
            words.append(f"zone: the {len(zone)} squares in brackets")
    elif verdict.result == "refuted":
        words = [f"refuted: against the best defence, {mover} cannot {aim}"]
    else:
        words = [f"unknown: {_STOPS[verdict.stopped_by]}"]
    return "\n".join([board, *words, f"nodes: {verdict.nodes:,}"])
