"""The search's loop: descend in compiled code, ask the user's function, back up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agents.tree import selection
from agents.tree.forest import EDGE_FIELDS, NODE_FIELDS, add_edges, back_up
from othello_env.envs.resolve import MAX_SOLVED_EMPTIES
from othello_env.errors import InputError, RunError, excerpt, require_choice, require_int
from othello_env.game import boards as board_rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, BoardsLike, as_boards
from othello_env.game.position import Position
from othello_env.game.squares import ACTIONS
from othello_env.game.streams import game_streams
from othello_env.play.user_code import describe
from othello_env.work.stopping import raise_if_cancelled

Evaluate: TypeAlias = Callable[[NDArray[np.int8], NDArray[np.int8]], tuple[Any, Any]]

MAX_NODES = 20_000_000  # of about 200 bytes each, edges included
MAX_SIMULATIONS = 1_000_000
_SLACK = 1.01  # for a value that half precision has rounded
_PADDING = as_boards(PositionBatch.initial(1))


@dataclass(frozen=True)
class TreeResult:
    """What `tree_search` found for N positions. A finished game has no policy and no visits."""

    actions: NDArray[np.int64]  # (N,), the move to play; -1 where the game is over
    policy: NDArray[np.float32]  # (N, 65), the training target
    values: NDArray[np.float32]  # (N,), for the mover: the mean over the simulations
    visits: NDArray[np.int32]  # (N, 65), the simulations that began with each action


def tree_search(
    batch: BoardsLike,
    evaluate: Evaluate,
    simulations: int = 32,
    method: str = "gumbel",
    seed: int | None = None,
    *,
    noise: bool = True,
    exact: int = 0,
    constant_shape: bool = False,
) -> TreeResult:
    """Search a tree from each position, all in step.

    Args:
        batch: A `PositionBatch`, boards or positions.
        evaluate: Given observations, (N, 3, 8, 8), and masks, (N, 65), it returns logits,
            (N, 65), and values for the mover from -1 to 1, (N,), as arrays of any framework. It is
            called once for the roots, and once for each simulation that reaches new positions.
        simulations: For each tree. All trees together hold at most 20 million.
        method: `gumbel`, whose policy improves on the logits even with few simulations, or `puct`.
        seed: Fixes the noise.
        noise: Explore: Gumbel noise on the root's logits, or for `puct` Dirichlet noise on its
            priors and a move drawn from its visits.
        exact: The solver gives leaves with this many empties or fewer their win, draw or loss.
        constant_shape: Always call `evaluate` with N rows, filled up with the standard start, for
            JAX, which compiles again for each new shape.
    """
    roots = as_boards(batch)
    if not callable(evaluate):
        raise InputError(f"evaluate must be a function, not {excerpt(evaluate)}")
    simulations = require_int("simulations", simulations, 1, MAX_SIMULATIONS)
    gumbel = require_choice("method", method, ("gumbel", "puct")) == "gumbel"
    exact = require_int("exact", exact, 0, MAX_SOLVED_EMPTIES)
    if len(roots) * simulations > MAX_NODES:
        raise InputError(
            f"{len(roots):,} positions of {simulations:,} simulations are over the limit of "
            f"{MAX_NODES:,} in all; search fewer positions at once"
        )
    streams = game_streams(seed, np.arange(len(roots)))
    draws = (streams >> np.uint64(11)) / 2.0**53 if noise else np.full(len(roots), np.nan)
    forest = _Forest(roots, simulations, evaluate, constant_shape)
    root_noise, scratch = np.zeros((len(roots), ACTIONS)), np.empty(ACTIONS)
    forest.grow(0, exact=0)
    if noise:
        selection.add_noise(forest.nodes, forest.edges, gumbel, streams, root_noise)
    schedule = selection.halving_schedule(simulations if gumbel else 0)
    for done in range(simulations):
        raise_if_cancelled()
        state = forest.nodes, forest.edges, done, gumbel, schedule, root_noise, scratch
        selection.descend(*state, forest.leaves)
        forest.grow(done + 1, exact)
    actions = np.full(len(roots), -1, np.int64)
    policy = np.zeros((len(roots), ACTIONS), np.float32)
    visits = np.zeros(policy.shape, np.int32)
    selection.conclude(
        forest.nodes, forest.edges, gumbel, root_noise, draws, scratch, actions, policy, visits
    )
    return TreeResult(actions, policy, forest.nodes["value"][:, 0].astype(np.float32), visits)


class _Forest:
    """The trees, and the leaf that each has come to."""

    def __init__(
        self, roots: Boards, simulations: int, evaluate: Evaluate, constant_shape: bool
    ) -> None:
        self._evaluate, self._rows = evaluate, len(roots) if constant_shape else 0
        self.nodes = np.zeros((len(roots), simulations + 1), NODE_FIELDS)
        self.nodes["player"][:, 0], self.nodes["opponent"][:, 0] = roots.T
        self.nodes["parent"][:, 0] = -1
        # Enough for most games. The system commits only the pages that get used.
        self.edges, self._used = np.empty(12 * self.nodes.size, EDGE_FIELDS), 0
        self.leaves = np.zeros(len(roots), np.int64)

    def grow(self, index: int, exact: int) -> None:
        """Value the new leaves, which are the nodes `index`, and back every leaf up."""
        nodes, trees = self.nodes[:, index], (self.leaves == index).nonzero()[0]
        boards = np.column_stack([nodes["player"][trees], nodes["opponent"][trees]])
        settled = board_rules.finished(boards, 8) | (board_rules.empties_of(boards, 8) <= exact)
        if settled.any():
            nodes["own_value"][trees[settled]] = _results(boards[settled], exact)
            trees, boards = trees[~settled], boards[~settled]
        if len(trees):
            logits, nodes["own_value"][trees] = _ask(self._evaluate, boards, self._rows)
            if self._used + ACTIONS * len(trees) > len(self.edges):
                more = np.empty(len(self.edges) // 2 + ACTIONS * len(trees), EDGE_FIELDS)
                self.edges = np.concatenate([self.edges, more])
            self._used = add_edges(self.nodes, self.edges, self._used, trees, self.leaves, logits)
        back_up(self.nodes, self.leaves)


def _results(boards: Boards, exact: int) -> NDArray[np.int8]:
    """1, 0 or -1 for each mover."""
    if not exact:
        return np.sign(board_rules.final_scores(boards, 8))
    from solvers.endgame.batch import solve_batch

    return solve_batch(boards, wld=True).scores


def _ask(evaluate: Evaluate, boards: Boards, rows: int) -> tuple[Any, Any]:
    """The user's logits and values, checked. They are asked for at least so many `rows`."""
    count, shown = len(boards), boards
    if rows > count:
        shown = np.concatenate([boards, _PADDING.repeat(rows - count, axis=0)])
    try:
        answer = evaluate(board_rules.observations_of(shown, 8), board_rules.masks_of(shown, 8))
    except Exception as error:
        raise RunError(f"evaluate {describe(error)}") from error
    try:
        # A torch tensor may carry a gradient, lie on a GPU, or be of a type that NumPy lacks.
        parts = (
            each.detach().float().cpu() if hasattr(each, "detach") else each for each in answer
        )
        logits, values = (
            np.require(each, np.float32, ["C", "W"]) for each in map(np.asarray, parts)
        )
    except (TypeError, ValueError):
        raise InputError(f"evaluate must return logits and values, not {excerpt(answer)}") from None
    if logits.shape != (len(shown), ACTIONS) or values.shape not in (
        (len(shown),),
        (len(shown), 1),
    ):
        raise InputError(
            f"evaluate must return logits of shape {(len(shown), ACTIONS)} and values of shape "
            f"{(len(shown),)}, not {logits.shape} and {values.shape}"
        )
    logits, values = logits[:count], values.reshape(-1)[:count]
    if not (logits.max() < np.inf and np.abs(values).max() <= _SLACK):
        _refuse_any_that_matters(boards, logits, values)
    return logits, values


def _refuse_any_that_matters(boards: Boards, logits: Any, values: Any) -> None:
    """The logit of an illegal action may be anything."""
    bad_logits = (~(logits < np.inf) & (board_rules.masks_of(boards, 8) == 1)).any(axis=1)
    for row in np.flatnonzero(bad_logits | ~(np.abs(values) <= _SLACK))[:1]:
        fault = "a legal action a logit that is NaN or infinite"
        if not bad_logits[row]:
            value = "NaN" if np.isnan(values[row]) else f"{values[row]:g}"
            fault = f"the value {value}, which is not from -1 to 1"
        raise InputError(
            f"evaluate gave {fault}, in {Position(*boards[row].tolist())} (X is the mover)"
        )
