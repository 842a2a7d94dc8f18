"""What an agent's moves were worth: by the source's scores, by the solver, or by a search."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.agent import Agent
from agents.grading.sources import GradingBatch
from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import NO_ACTION, Actions
from solvers.limits import Limit
from solvers.results import as_floats

if TYPE_CHECKING:
    from solvers.endgame.remembering import RememberingSolver

# One graded move. A float that does not apply is NaN.
GRADED_MOVE = np.dtype(
    [
        ("game", "i8"),
        ("board", "u8", 2),
        ("black_to_move", "?"),
        ("move", "i1"),  # outside tactics, the worst legal one stands in for an illegal one
        ("legal", "?"),
        ("exact", "?"),
        ("solved", "?"),  # whether it took the solver, and not just the source's scores
        ("best_score", "f4"),
        ("score", "f4"),  # of the move
        ("found", "f4"),  # for tactics: 1 if the move forces the goal, else 0
        ("value", "f4"),  # of a network's value head
        ("unmasked_legal", "f4"),  # for a model trained without masks: 1 if its own pick is legal
    ]
)


class GradedMoves(NamedTuple):
    """One agent's moves on one board."""

    size: int
    rows: NDArray[Any]  # of GRADED_MOVE
    value_meaning: str | None  # "margin" or "outcome"; None without a value head

    @property
    def positions(self) -> PositionBatch:
        return PositionBatch(self.rows["board"], self.rows["black_to_move"], self.size)

    @property
    def losses(self) -> NDArray[np.float64]:
        return np.asarray(self.rows["best_score"].astype(np.float64) - self.rows["score"])

    @property
    def are_tactics(self) -> bool:
        return not np.isnan(self.rows["found"]).all()

    def where(self, chosen: NDArray[Any]) -> "GradedMoves":
        return self._replace(rows=self.rows[chosen])


def record_moves(agent: Agent, batch: GradingBatch, actions: Actions) -> GradedMoves:
    """An agent's moves, not yet scored, and what else its network says of the positions."""
    positions = batch.scored.positions
    rows = np.zeros(len(positions), GRADED_MOVE)
    rows[["best_score", "score", "found", "value", "unmasked_legal"]] = np.nan
    rows["game"], rows["board"] = batch.games, positions.boards
    rows["black_to_move"] = positions.black_to_move
    rows["move"], rows["legal"] = actions, actions != NO_ACTION
    value_meaning = None
    if (network := agent.network) is not None:
        if (values := agent.evaluate(positions)[1]) is not None:
            rows["value"], value_meaning = values, network.value_meaning
        if (unmasked := network.unmasked_actions(positions)) is not None:
            rows["unmasked_legal"] = positions.masks[np.arange(len(rows)), unmasked]
    return GradedMoves(positions.size, rows, value_meaning)


def score(
    moves: GradedMoves, batch: GradingBatch, limit: Limit, memory: "RememberingSolver | None"
) -> GradedMoves:
    """Fill in the moves' scores. What the source leaves open is solved, or past `limit` searched.

    A `memory` saves work in whole games, where a move leads to the next position that is graded.
    """
    rows, scored, every = moves.rows, batch.scored, np.arange(len(moves.rows))
    if batch.goal_moves is not None:
        rows["found"], rows["exact"] = batch.goal_moves[every, rows["move"]] & rows["legal"], True
        return moves
    if batch.is_open is not None:
        _score_every_move(batch, limit, is_illegal=~rows["legal"])
        _solve_moves(batch, rows["move"], rows["legal"], memory)
        was_open = np.where(rows["legal"], batch.is_open[every, rows["move"]], batch.is_open.any(1))
        rows["solved"] = was_open & scored.exact
    worst = np.nan_to_num(scored.move_scores, nan=np.inf).argmin(axis=1)
    rows["move"] = np.where(rows["legal"], rows["move"], worst)
    rows["best_score"], rows["score"] = scored.scores, scored.move_scores[every, rows["move"]]
    rows["exact"] = scored.exact
    if (wrong := np.flatnonzero(moves.losses < 0)).size:
        row = rows[wrong[0]]
        raise InputError(
            f"{_place(batch, wrong[0])}: the scores are wrong, since "
            f"{MOVE_TEXTS[moves.size][row['move']]} comes to {row['score']:+.0f} "
            f"and the position only to {row['best_score']:+.0f}"
        )
    return moves


def _score_every_move(batch: GradingBatch, limit: Limit, is_illegal: NDArray[np.bool_]) -> None:
    """Search the positions that are too early to solve, and solve those that need a worst move."""
    scored, positions = batch.scored, batch.scored.positions
    has_gaps = ((positions.masks == 1) & np.isnan(scored.move_scores)).any(axis=1)
    is_early = positions.empties > limit.solves_from(positions.size)
    if (early := np.flatnonzero(has_gaps & is_early)).size:
        if limit.depth is None:
            raise InputError(
                f"{_place(batch, early[0])}: {positions[early[0]].empties} empties are beyond the "
                f"solver's {limit.exact_at}; choose a range of empties, or a depth for estimates"
            )
        from solvers.estimates import score_moves

        searched = score_moves(positions[early], Limit(limit.depth, exact_at=0))
        scored.move_scores[early], scored.exact[early] = searched.move_scores, False
        scored.scores[early] = np.nanmax(searched.move_scores, axis=1)
    if (late := np.flatnonzero(has_gaps & ~is_early & is_illegal)).size:
        solved = _solve(positions[late], all_moves=True)
        scored.scores[late], scored.move_scores[late] = solved.scores, as_floats(solved.move_scores)


def _solve_moves(
    batch: GradingBatch, actions: Any, legal: NDArray[np.bool_], memory: "RememberingSolver | None"
) -> None:
    """Solve no more than each position, and the one that the agent's move reaches."""
    scored, positions = batch.scored, batch.scored.positions
    if (rows := np.flatnonzero(np.isnan(scored.scores))).size:
        if memory is None:
            solved = _solve(positions[rows])
            scored.scores[rows] = scored.move_scores[rows, solved.moves] = solved.scores
        else:
            scored.scores[rows] = memory.scores(positions[rows])
    reached = scored.move_scores[np.arange(len(actions)), actions]
    if (rows := np.flatnonzero(legal & np.isnan(reached))).size:
        after = positions[rows].play(actions[rows])
        replies = _solve(after).scores if memory is None else memory.scores(after)
        scored.move_scores[rows, actions[rows]] = -replies


def _place(batch: GradingBatch, row: int) -> str:
    return batch.places[row] if batch.places else str(batch.scored.positions[row])


def _solve(positions: PositionBatch, all_moves: bool = False) -> Any:
    from solvers.endgame.batch import solve_batch  # which a labelled source never needs

    return solve_batch(positions, all_moves)
