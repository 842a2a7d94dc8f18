"""Tree search from many positions in step: `tree_search`, and the loop that our agents share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.networks.files import OUTCOME, VALUE_MEANINGS
from agents.networks.operations import Floats
from agents.networks.user import UserNetwork
from agents.tree import kernels
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import InputError, require_choice, require_int
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import (
    Boards,
    BoardsLike,
    empties_of,
    final_scores,
    finished,
    legal_squares,
)
from othello_env.game.squares import MAX_SOLVED_EMPTIES
from othello_env.game.streams import Streams, game_streams

METHODS = ("gumbel", "puct")
MAX_SIMULATIONS = 1_000_000
MAX_BYTES = 8 * 10**9
# Measured on 8x8 where moves are most. A position also has its results and the network's arrays.
_SIMULATION_BYTES, _POSITION_BYTES = 300, 3000
_MAX_VALUE = 1.01  # half precision may round 1 up


@dataclass(frozen=True)
class TreeResult:
    """What `tree_search` found for N positions. A finished game has no policy and no visits."""

    actions: NDArray[np.int64]  # (N,), the move to play; -1 where the game is over
    policy: Floats  # (N, actions), the training target
    values: Floats  # (N,), for the mover: the mean over the simulations
    visits: NDArray[np.int32]  # (N, actions), the simulations that began with each action
    move_values: Floats  # (N, actions), the mean over those; NaN where there was none


class Trees(NamedTuple):
    """The arrays of a finished search."""

    nodes: kernels.Nodes
    edges: kernels.Edges
    used: int  # of the edges


class Subtrees(NamedTuple):
    """How N distinct roots follow from the roots of an earlier search."""

    trees: Trees
    rows: NDArray[np.int64]  # (N,), the earlier tree; -1 for none
    actions: NDArray[np.int64]  # (N,), what was played there


def tree_search(
    batch: BoardsLike,
    evaluate: Callable[..., Any],
    simulations: int = 32,
    method: str = "gumbel",
    seed: int | None = None,
    *,
    noise: bool = True,
    exact: int = 0,
    constant_shape: bool = False,
    value: str = "outcome",
    size: int | None = None,
) -> TreeResult:
    """Search a tree from each position, all in step.

    Args:
        batch: A `PositionBatch`, boards or positions.
        evaluate: Given observations, (N, 3, size, size), and masks, (N, actions), it returns
            logits, (N, actions), and values for the mover from -1 to 1, (N,), as arrays of any
            framework. A torch module from float observations to the same will do. It is called
            once for the roots, and once for each simulation that reaches new positions.
        simulations: For each tree. A tree takes up to 3 KB and 300 bytes per simulation, and all
            trees together may take 8 GB.
        method: `gumbel`, whose policy improves on the logits even with few simulations, or `puct`.
        seed: Fixes the noise.
        noise: Explore: Gumbel noise on the root's logits, or for `puct` Dirichlet noise on its
            priors and a move drawn from its visits.
        exact: The solver gives leaves with this many empties or fewer their value.
        constant_shape: Always call `evaluate` with N rows, filled up with the standard start, for
            JAX, which compiles again for each new shape.
        value: What the values mean, and so what finished games and solved leaves are worth: the
            `outcome`, 1, 0 or -1, or the `margin` in discs over the board's squares.
        size: The board's, for a bare array; 8 by default.

    >>> def evaluate(observations, masks):
    ...     return np.zeros(masks.shape), np.zeros(len(masks))
    >>> found = tree_search(PositionBatch.initial(2), evaluate, simulations=8, seed=0)
    >>> found.policy.shape, found.visits.sum(axis=1).tolist()
    ((2, 65), [8, 8])
    """
    roots = as_batch(batch, size)
    rows = len(roots) if constant_shape else 0
    network = UserNetwork(evaluate, roots.size, rows=rows, max_value=_MAX_VALUE)
    simulations = require_int("simulations", simulations, 1, MAX_SIMULATIONS)
    require_room(len(roots), simulations)

    def predict(boards: Boards) -> tuple[Floats, Floats]:
        logits, values = network.evaluate(boards)
        if values is None:
            raise InputError("evaluate must return logits and values, not logits alone")
        return logits, values

    search = TreeSearch(
        predict,
        roots.size,
        simulations,
        value_meaning=require_choice("value", value, VALUE_MEANINGS),
        method=require_choice("method", method, METHODS),
        exact=require_int("exact", exact, 0, MAX_SOLVED_EMPTIES),
    )
    streams = game_streams(seed, np.arange(len(roots)))
    return search.run(roots.boards, streams if noise else None)


def tree_bytes(simulations: int) -> int:
    """The memory that the search of one position takes."""
    return _POSITION_BYTES + _SIMULATION_BYTES * simulations


def require_room(positions: int, simulations: int, trees: int = 1) -> None:
    """Refuse a search that would take more than `MAX_BYTES`, with `trees` for each position."""
    each = trees * tree_bytes(simulations)
    if (needed := positions * each) > MAX_BYTES:
        raise InputError(
            f"{positions:,} positions of {simulations:,} simulations would take "
            f"{needed / 1e9:,.1f} GB, over the limit of {MAX_BYTES / 1e9:g} GB; "
            f"search at most {MAX_BYTES // each:,} positions at once"
        )


def as_values(scores: NDArray[np.int8], meaning: str, size: int) -> Floats:
    """Final disc margins on a network's scale."""
    return (np.sign(scores) if meaning == OUTCOME else scores / size**2).astype(np.float32)


@dataclass(frozen=True)
class TreeSearch:
    """A network, and how to search with it. It trusts its input."""

    # From N boards to the actions' logits, (N, actions), and the values for the mover, (N,).
    predict: Callable[[Boards], tuple[Floats, Floats]]
    size: int
    simulations: int
    value_meaning: str
    method: str = "gumbel"
    exact: int = 0
    # If given, a node's logits are predicted only once a simulation goes on from it. A short search
    # leaves most nodes alone, so this pays where values are much cheaper. The tree is the same.
    values_alone: Callable[[Boards], Floats] | None = None

    def run(self, roots: Boards, streams: Streams | None = None) -> TreeResult:
        """Search a tree from each root. With `streams` it explores, drawing on them."""
        return self.grow(roots, streams)[0]

    def grow(
        self, roots: Boards, streams: Streams | None = None, kept: Subtrees | None = None
    ) -> tuple[TreeResult, Trees]:
        """`run`, which also gives its trees, and may begin with parts of the last move's."""
        count, gumbel = len(roots), self.method == "gumbel"
        shape = count, self.size**2 + 1
        first_kept = self.simulations + 1
        nodes = np.zeros((count, first_kept + (self.simulations if kept else 0)), kernels.NODE)
        nodes["player"][:, 0], nodes["opponent"][:, 0] = roots.T
        nodes["parent"][:, 0] = -1
        # Enough for most games. The system commits only the pages that get used.
        edges = np.empty(max(12 * nodes.size, kept.trees.used if kept else 0), kernels.EDGE)
        leaves, scratch = np.zeros(count, np.int64), np.empty(shape[1])
        noise, draws = np.zeros(shape), np.full(count, np.nan)
        schedule = kernels.halving_schedule(self.simulations if gumbel else 0)

        every_tree, used = np.arange(count), 0
        if kept:
            old = kept.trees.nodes, kept.trees.edges
            used = kernels.keep_subtrees(*old, kept.rows, kept.actions, nodes, edges, first_kept)
            leaves[nodes["visits"][:, 0] > 0] = -1  # these roots have their value
        used = self._evaluate(nodes, edges, used, leaves, index=0)
        kernels.backward(nodes, leaves)
        if streams is not None:
            draws = (streams >> np.uint64(11)) / 2.0**53
            kernels.add_noise(nodes, edges, gumbel=gumbel, streams=streams, noise=noise)
        for done in range(self.simulations):
            raise_if_cancelled()
            walk = nodes, edges, done, gumbel, schedule, noise, scratch
            kernels.simulate(*walk, trees=every_tree, leaves=leaves, size=self.size)
            if self.values_alone is not None:
                (halted,) = (nodes["edges"][every_tree, leaves] == kernels.DEFERRED).nonzero()
                used = self._expand(nodes, edges, used, halted, leaves)
                kernels.simulate(*walk, trees=halted, leaves=leaves, size=self.size)
            used = self._evaluate(nodes, edges, used, leaves, index=done + 1)
            kernels.backward(nodes, leaves)

        found = TreeResult(
            actions=np.full(count, -1, np.int64),
            policy=np.zeros(shape, np.float32),
            values=nodes["value"][:, 0].astype(np.float32),
            visits=np.zeros(shape, np.int32),
            move_values=np.full(shape, np.nan, np.float32),
        )
        kernels.summarise(nodes, edges, visits=found.visits, q_values=found.move_values)
        kernels.choose_actions(
            nodes, edges, gumbel, noise, draws, scratch, actions=found.actions, policy=found.policy
        )
        return found, Trees(nodes, edges, used)

    def _evaluate(self, nodes: Any, edges: Any, used: int, leaves: Any, index: int) -> int:
        """Give the new leaves, which are the nodes `index`, a value. Returns the edges in use."""
        new, trees = nodes[:, index], (leaves == index).nonzero()[0]
        boards, exact = _boards_of(new, trees), self.exact if index else 0
        is_exact = finished(boards, self.size) | (empties_of(boards, self.size) <= exact)
        if is_exact.any():
            new["raw_value"][trees[is_exact]] = self._exact_values(boards[is_exact], exact)
            trees, boards = trees[~is_exact], boards[~is_exact]
        if self.values_alone is None or not index or not len(trees):
            return self._expand(nodes, edges, used, trees, leaves)
        new["raw_value"][trees] = self.values_alone(boards)
        new["edges"][trees] = kernels.DEFERRED
        return used

    def _expand(self, nodes: Any, edges: Any, used: int, trees: Any, leaves: Any) -> int:
        """Give the leaves of some trees their value and their edges, which grow in place."""
        if not len(trees):
            return used
        places = trees, leaves[trees]
        boards = _boards_of(nodes, places)
        logits, nodes["raw_value"][places] = self.predict(boards)
        if used + logits.size > len(edges):
            needed = used + int(np.bitwise_count(legal_squares(boards, self.size)).clip(1).sum())
            if needed > len(edges):  # a copy would double the memory
                edges.resize(needed + needed // 16, refcheck=False)
        return int(kernels.expand(nodes, edges, used, trees, leaves, logits, self.size))

    def _exact_values(self, boards: Boards, exact: int) -> Floats:
        if not exact:
            return as_values(final_scores(boards, self.size), self.value_meaning, self.size)
        from solvers.endgame.batch import solve_batch

        batch = PositionBatch(boards, size=self.size)
        solved = solve_batch(batch, wld=self.value_meaning == OUTCOME)
        return as_values(solved.scores, self.value_meaning, self.size)


def _boards_of(nodes: Any, places: Any) -> Boards:
    return np.column_stack([nodes["player"][places], nodes["opponent"][places]])
