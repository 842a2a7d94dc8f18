"""A book's arrays: its positions under symmetry, the links between them, and minimax."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from othello_env.game import boards as board_rules
from othello_env.game.boards import Boards, board_keys
from solvers.evaluator.shapes import DISC

ABSENT = -1  # in place of the row of a position that the book lacks


class Links(NamedTuple):
    """Where the M legal moves of some positions lead, in order of position and then of action."""

    parents: NDArray[np.intp]  # (M,), the row of the position
    actions: NDArray[np.intp]  # (M,)
    boards: Boards  # (M, 2), canonical
    rows: NDArray[np.intp]  # (M,), of those boards in the book, or ABSENT
    is_over: NDArray[np.bool_]  # (M,)


@dataclass(frozen=True)
class BookScores:
    """N unfinished positions, sorted by their canonical boards, and a score for each legal move.

    A move that stays in the book has the score of the best reply, and any other has the search's.
    """

    size: int
    boards: Boards  # (N, 2)
    move_scores: NDArray[np.int16]  # (M,), in DISCths of a disc, in the order of `Links`
    depths: NDArray[np.uint8]  # (N,), of the position's own search
    line_depths: NDArray[np.uint8]  # (N,), of the search at the end of its best line
    exact: NDArray[np.bool_]  # (N,), whether every move's score is proved

    @classmethod
    def empty(cls, size: int) -> Self:
        boards, depths = np.empty((0, 2), np.uint64), np.empty(0, np.uint8)
        return cls(size, boards, np.empty(0, np.int16), depths, depths, np.empty(0, np.bool_))

    def __len__(self) -> int:
        return len(self.boards)

    @cached_property
    def keys(self) -> NDArray[np.bytes_]:
        return board_keys(self.boards)

    @cached_property
    def first_moves(self) -> NDArray[np.int64]:
        """Where each position's moves begin in `move_scores`, and then their number; (N + 1,)."""
        counts = np.bitwise_count(board_rules.legal_squares(self.boards, self.size)).clip(1)
        return np.concatenate([[0], counts.cumsum(dtype=np.int64)])

    def rows_of(self, canonical: Boards) -> NDArray[np.intp]:
        """The row of each canonical board, or ABSENT."""
        if not len(self):
            return np.full(len(canonical), ABSENT)
        keys = board_keys(canonical)
        rows = self.keys.searchsorted(keys).clip(max=len(self) - 1)
        return np.where(self.keys[rows] == keys, rows, ABSENT)

    def links_of(self, boards: Boards) -> Links:
        """Where the moves of any boards lead."""
        parents, actions = np.nonzero(board_rules.masks_of(boards, self.size))
        after = board_rules.played(boards[parents], actions.copy(), self.size)
        after = board_rules.canonical_boards(after, self.size)
        is_over = board_rules.finished(after, self.size)
        return Links(parents, actions, after, self.rows_of(after), is_over)

    @cached_property
    def links(self) -> Links:
        return self.links_of(self.boards)

    @cached_property
    def layers(self) -> list[NDArray[np.intp]]:
        """The moves in groups, each of which leads only to positions of later groups."""
        can_move = board_rules.legal_squares(self.boards, self.size) != 0
        # A pass leaves the empties as they are, and leads to a position that has a move.
        stages = can_move - 2 * board_rules.empties_of(self.boards, self.size)
        of_moves = stages[self.links.parents]
        return [np.flatnonzero(of_moves == stage) for stage in np.unique(stages)]

    @property
    def scores(self) -> NDArray[np.int16]:
        """Each position's score, which is its best move's; (N,)."""
        return np.maximum.reduceat(self.move_scores, self.first_moves[:-1])

    def with_positions(self, parts: list["BookScores"]) -> "BookScores":
        """The book with other positions added, sorted and backed up."""
        parts = [self, *parts]
        joined = BookScores(
            self.size,
            np.concatenate([part.boards for part in parts]),
            np.concatenate([part.move_scores for part in parts]),
            np.concatenate([part.depths for part in parts]),
            np.concatenate([part.line_depths for part in parts]),
            np.concatenate([part.exact for part in parts]),
        )
        order = joined.keys.argsort(kind="stable")
        counts = np.diff(joined.first_moves)[order]
        shifts = joined.first_moves[order] - (counts.cumsum() - counts)  # of each position's moves
        move_order = np.arange(len(joined.move_scores)) + shifts.repeat(counts)
        book = replace(
            joined,
            boards=joined.boards[order],
            move_scores=joined.move_scores[move_order],
            depths=joined.depths[order],
            line_depths=joined.line_depths[order],
            exact=joined.exact[order],
        )
        book._back_up()
        return book

    def _back_up(self) -> None:
        """Minimax, in place, from the last positions to the first. A proof is never replaced."""
        links, scores = self.links, self.scores
        for layer in reversed(self.layers):
            moves = layer[~self.exact[links.parents[layer]]]
            if not len(moves):
                continue
            parents, children = links.parents[moves], links.rows[moves]
            is_linked = children != ABSENT
            self.move_scores[moves[is_linked]] = -scores[children[is_linked]]
            depths = np.where(is_linked, self.line_depths[children], self.depths[parents])
            is_exact = np.where(is_linked, self.exact[children], links.is_over[moves])

            rows, firsts = np.unique(parents, return_index=True)
            best = np.lexsort((-self.move_scores[moves], parents))[firsts]
            scores[rows], self.line_depths[rows] = self.move_scores[moves[best]], depths[best]
            self.exact[rows] = np.logical_and.reduceat(is_exact, firsts)


def as_stored(discs: NDArray[np.floating]) -> NDArray[np.int16]:
    """Scores in the unit of `BookScores.move_scores`."""
    return np.rint(discs * DISC).astype(np.int16)
