"""Building a book: the positions of given games, and then the lines that lose least."""

import math
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from time import monotonic

import numpy as np

from othello_env._runtime.executors import Pool
from othello_env._runtime.progress import Progress
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, board_keys, canonical_boards, first_of_each
from othello_env.play.games import Games
from solvers.book.files import save_book
from solvers.book.scores import ABSENT, BookScores, as_stored
from solvers.deepening import without_odd_even_effect
from solvers.estimates import estimate_batch, score_moves
from solvers.evaluator.shapes import DISC
from solvers.limits import Limit

# What a ply adds to a line's cost, in discs. With none, only the drawn lines would ever grow.
_PLY_COST = 0.4
# A round searches this share of the book's positions. Small rounds follow the scores closely,
# and large ones keep many workers busy.
_ROUND_SHARE, _LEAST_ROUND = 0.02, 16
_SAVE_SECONDS, _SAVE_RATIO = 15, 10


class Growth:
    """A book that grows in its file. The order of its positions does not depend on the workers."""

    def __init__(self, path: Path, book: BookScores, queue: Boards, limit: Limit) -> None:
        self.book, self._path, self._limit = book, path, limit
        self._queue = queue  # the rest of a round that was cut short

    def missing(self, games: Games) -> Boards:
        """The games' canonical boards that the book lacks, in the order in which to add them."""
        played = _played_boards(games, self._limit.solves_from(self.book.size))
        return played.compress(self.book.rows_of(played) == ABSENT, axis=0)

    def run(
        self, pool: Pool, played: Boards, positions: int, seconds: float, progress: Progress
    ) -> None:
        """Add the boards `played` and then the cheapest lines, until either limit is reached."""
        size, first = self.book.size, len(self.book)
        found: list[BookScores] = []
        began = monotonic()
        save_at = began + _SAVE_SECONDS
        try:
            for boards in self._rounds(played, positions):
                with closing(pool.map(partial(_searched, self._limit, size), boards)) as results:
                    for result in results:
                        found.append(result)
                        count, now = len(self.book) + len(found), monotonic()
                        if count == first + 1:  # the first search may have had to compile
                            began = now
                        share = max((count - first) / (positions - first), (now - began) / seconds)
                        progress(min(share, 1.0), f"{count:,} positions")
                        if now - began >= seconds:
                            return
                        if now > save_at:
                            self._add(found)
                            self._save()
                            # A large book takes long to back up, so it is saved less often.
                            save_at = now + _SAVE_SECONDS + _SAVE_RATIO * (monotonic() - now)
                self._add(found)
        finally:
            self._add(found)
            self._save()

    def _rounds(self, played: Boards, positions: int) -> Iterator[Boards]:
        yield played[: max(positions - len(self.book), 0)]
        while len(self.book) < positions:
            if not len(self._queue):
                self._queue = _cheapest_leaves(self.book)
            if not len(self._queue):  # the game is solved
                return
            yield self._queue[: positions - len(self.book)]

    def _add(self, found: list[BookScores]) -> None:
        """Move the searched positions into the book, and out of the queue."""
        # Ctrl-C may have come between the next two steps, last time.
        if found and self.book.rows_of(found[0].boards)[0] == ABSENT:
            self.book = self.book.with_positions(found)
        found.clear()
        self._queue = self._queue[self.book.rows_of(self._queue) == ABSENT]

    def _save(self) -> None:
        save_book(self._path, self.book, self._queue)


def _played_boards(games: Games, solved_from: int) -> Boards:
    """The games' canonical boards as far as each one's first solved position, most played first."""
    positions = games.positions(low=min(solved_from, games.size**2 - 4)).positions
    positions = positions[~positions.is_over]
    boards = canonical_boards(positions.boards.copy(), games.size)
    _, firsts, counts = np.unique(board_keys(boards), return_index=True, return_counts=True)
    return boards.take(firsts[np.lexsort((firsts, -counts))], axis=0)


def _cheapest_leaves(book: BookScores) -> Boards:
    """The next round, by drop-out expansion (Lincke, 2000).

    A line costs the discs that its moves lose, and a little for each ply. The round has the
    positions just outside the book that the cheapest lines reach.
    """
    start = canonical_boards(PositionBatch.initial(1, book.size).boards.copy(), book.size)
    (root,) = book.rows_of(start)
    if root == ABSENT:
        return start
    links, costs = book.links, np.full(len(book), math.inf)
    move_costs = (book.scores[links.parents] - book.move_scores) / DISC + _PLY_COST
    costs[root] = 0.0
    for layer in book.layers:
        moves = layer[links.rows[layer] != ABSENT]
        np.minimum.at(costs, links.rows[moves], costs[links.parents[moves]] + move_costs[moves])

    line_costs = costs[links.parents] + move_costs
    is_open = (links.rows == ABSENT) & ~links.is_over & ~book.exact[links.parents]
    leaves = np.flatnonzero(is_open & np.isfinite(line_costs))
    boards = links.boards[leaves[line_costs[leaves].argsort(kind="stable")]]
    distinct = np.sort(first_of_each(boards))
    cheapest: Boards = boards[distinct[: max(_LEAST_ROUND, int(_ROUND_SHARE * len(book)))]]
    return cheapest


def _searched(limit: Limit, size: int, board: Boards) -> BookScores:
    """One board, (2,), as a book of its own."""
    batch = PositionBatch(board[None], size=size)
    found = score_moves(batch, limit)
    scores = found.move_scores[0, batch.masks[0] == 1]
    assert limit.depth is not None
    depth = int(batch.empties[0]) if found.exact[0] else limit.depth
    if not found.exact[0] and depth > 1:
        # Lines end at odd and even plies, and their scores must be comparable.
        shallower = estimate_batch(batch, depth - 1, exact_at=0).scores[0]
        change = float(found.scores[0] - shallower)
        after = batch[[0] * len(scores)].play(np.flatnonzero(batch.masks[0]))
        shifted = [without_odd_even_effect(each, change, size) for each in scores]
        scores = np.where(after.is_over, -after.final_scores, shifted)
    depths = np.array([depth], np.uint8)
    return BookScores(size, board[None], as_stored(scores), depths, depths, found.exact)
