"""What an agent's moves were worth: by the source's scores, by the solver, or by a search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.grading.questions import Questions
from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.squares import MAX_SOLVED_EMPTIES, MOVE_TEXTS
from othello_env.play.players import NO_ACTION, Actions
from solvers.limits import Limit


@dataclass(frozen=True)
class Answers:
    """The agent's actions and, outside tactics suites, their scores and the best ones."""

    questions: Questions
    actions: Actions  # outside tactics suites, the worst legal one stands in for an illegal one
    legal: NDArray[np.bool_]
    exact: NDArray[np.bool_]
    best: NDArray[np.float64] | None = None
    reached: NDArray[np.float64] | None = None
    solved: int = 0


@dataclass(frozen=True)
class Judge:
    """Fills in what a source leaves open. Past `exact_at` empties it estimates, or else refuses."""

    depth: int | None = None
    exact_at: int = MAX_SOLVED_EMPTIES
    # A `RememberingSolver`. In a game, a move leads to the next position that is graded.
    memory: Any = None

    def mark(self, batch: Questions, actions: Actions) -> Answers:
        """Score the actions, solving no more than the position and the one that was reached."""
        legal = actions != NO_ACTION
        if batch.goal_moves is not None:
            return Answers(batch, actions, legal, ~batch.estimated)
        positions, allowed = batch.positions, batch.positions.masks == 1
        best, move_scores = batch.scores.astype(np.float64), batch.move_scores.astype(np.float64)
        has_gaps = (allowed & np.isnan(move_scores)).any(axis=1)
        guessed = has_gaps & (positions.empties > self.exact_at)
        if (rows := np.flatnonzero(guessed)).size:
            move_scores[rows] = self._estimate(batch, rows)
            best[rows] = np.nanmax(move_scores[rows], axis=1)
        solved = has_gaps & ~guessed & ~legal
        if solved.any():
            move_scores[solved] = _solve(positions[solved], all_moves=True).move_scores
        actions = np.where(legal, actions, np.where(allowed, move_scores, np.inf).argmin(axis=1))
        reached = move_scores[np.arange(len(actions)), actions]
        if (unknown := np.isnan(best) | np.isnan(reached)).any():
            self._fill(positions, actions, best, reached)
        for row in np.flatnonzero(reached > best).tolist():
            raise InputError(
                f"{_place(batch, row)}: the scores are wrong, since "
                f"{MOVE_TEXTS[positions.size][actions[row]]} comes to "
                f"{reached[row]:+.0f} and the position only to {best[row]:+.0f}"
            )
        exact = ~(batch.estimated | guessed)
        return Answers(batch, actions, legal, exact, best, reached, int((solved | unknown).sum()))

    def _estimate(self, batch: Questions, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        if self.depth is None:
            raise InputError(
                f"{_place(batch, rows[0])}: {batch.positions[rows[0]].empties} empties are beyond "
                f"the solver's {self.exact_at}; choose a range of empties, or a depth for estimates"
            )
        from solvers.estimates import score_moves

        return score_moves(batch.positions[rows], Limit(self.depth, exact_at=0)).move_scores

    def _fill(self, positions: PositionBatch, actions: Actions, best: Any, reached: Any) -> None:
        rows = np.flatnonzero(np.isnan(best))
        if self.memory is None:
            roots = _solve(positions[rows])
            best[rows] = roots.scores
            agreeing = rows[roots.moves == actions[rows]]
            reached[agreeing] = best[agreeing]
        else:
            best[rows] = self.memory.scores(positions[rows])
        rows = np.flatnonzero(np.isnan(reached))
        after = positions[rows].play(actions[rows])
        reached[rows] = -(
            _solve(after).scores if self.memory is None else self.memory.scores(after)
        )


def _place(batch: Questions, row: int) -> str:
    return batch.records[row].place if batch.records else str(batch.positions[row])


def _solve(positions: PositionBatch, all_moves: bool = False) -> Any:
    from solvers.endgame.batch import solve_batch  # which a labelled source never needs

    return solve_batch(positions, all_moves)
