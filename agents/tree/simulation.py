"""The search's loop: descend in compiled code, ask the network, back up. It trusts its input."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agents.networks.files import OUTCOME
from agents.networks.operations import Assess, Floats
from agents.tree import selection
from agents.tree.forest import EDGE_FIELDS, NODE_FIELDS, add_edges, back_up
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, empties_of, final_scores, finished
from othello_env.game.streams import Streams

METHODS = ("gumbel", "puct")
MAX_NODES = 20_000_000  # of about 200 bytes each, edges included
MAX_SIMULATIONS = 1_000_000


@dataclass(frozen=True)
class TreeResult:
    """What `tree_search` found for N positions. A finished game has no policy and no visits."""

    actions: NDArray[np.int64]  # (N,), the move to play; -1 where the game is over
    policy: Floats  # (N, actions), the training target
    values: Floats  # (N,), for the mover: the mean over the simulations
    visits: NDArray[np.int32]  # (N, actions), the simulations that began with each action
    move_values: Floats  # (N, actions), the mean over those; NaN where there was none


def as_values(scores: NDArray[np.int8], meaning: str, size: int) -> Floats:
    """Final disc margins on a network's scale."""
    return (np.sign(scores) if meaning == OUTCOME else scores / size**2).astype(np.float32)


@dataclass(frozen=True)
class Search:
    """A network, and how to search with it."""

    assess: Assess
    size: int
    simulations: int
    value_meaning: str
    method: str = "gumbel"
    exact: int = 0

    def run(self, roots: Boards, streams: Streams | None = None) -> TreeResult:
        """Search a tree from each root. With `streams` it explores, drawing on them."""
        shape, gumbel = (len(roots), self.size**2 + 1), self.method == "gumbel"
        forest = _Forest(self, roots)
        noise, scratch, draws = np.zeros(shape), np.empty(shape[1]), np.full(len(roots), np.nan)
        forest.grow(0, exact=0)
        if streams is not None:
            draws = (streams >> np.uint64(11)) / 2.0**53
            selection.add_noise(forest.nodes, forest.edges, gumbel, streams, noise)
        schedule = selection.halving_schedule(self.simulations if gumbel else 0)
        for done in range(self.simulations):
            raise_if_cancelled()
            state = forest.nodes, forest.edges, done, gumbel, schedule, noise, scratch
            selection.descend(*state, forest.leaves, self.size)
            forest.grow(done + 1, self.exact)
        found = TreeResult(
            np.full(len(roots), -1, np.int64),
            np.zeros(shape, np.float32),
            forest.nodes["value"][:, 0].astype(np.float32),
            np.zeros(shape, np.int32),
            np.full(shape, np.nan, np.float32),
        )
        results = found.actions, found.policy, found.visits, found.move_values
        selection.conclude(forest.nodes, forest.edges, gumbel, noise, draws, scratch, *results)
        return found


class _Forest:
    """The trees, and the leaf that each has come to."""

    def __init__(self, search: Search, roots: Boards) -> None:
        self._search = search
        self.nodes = np.zeros((len(roots), search.simulations + 1), NODE_FIELDS)
        self.nodes["player"][:, 0], self.nodes["opponent"][:, 0] = roots.T
        self.nodes["parent"][:, 0] = -1
        # Enough for most games. The system commits only the pages that get used.
        self.edges, self._used = np.empty(12 * self.nodes.size, EDGE_FIELDS), 0
        self.leaves = np.zeros(len(roots), np.int64)

    def grow(self, index: int, exact: int) -> None:
        """Value the new leaves, which are the nodes `index`, and back every leaf up."""
        nodes, trees = self.nodes[:, index], (self.leaves == index).nonzero()[0]
        boards = np.column_stack([nodes["player"][trees], nodes["opponent"][trees]])
        size = self._search.size
        settled = finished(boards, size) | (empties_of(boards, size) <= exact)
        if settled.any():
            nodes["own_value"][trees[settled]] = self._true_values(boards[settled], exact)
            trees, boards = trees[~settled], boards[~settled]
        if len(trees):
            logits, nodes["own_value"][trees] = self._search.assess(boards)
            if self._used + logits.size > len(self.edges):
                more = np.empty(len(self.edges) // 2 + logits.size, EDGE_FIELDS)
                self.edges = np.concatenate([self.edges, more])
            self._used = add_edges(
                self.nodes, self.edges, self._used, trees, self.leaves, logits, size
            )
        back_up(self.nodes, self.leaves)

    def _true_values(self, boards: Boards, exact: int) -> Floats:
        size, meaning = self._search.size, self._search.value_meaning
        if not exact:
            return as_values(final_scores(boards, size), meaning, size)
        from solvers.endgame.batch import solve_batch

        solved = solve_batch(PositionBatch(boards, size=size), wld=meaning == OUTCOME)
        return as_values(solved.scores, meaning, size)
