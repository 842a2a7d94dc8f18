"""Finding openings that leave neither side ahead."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.progress import ignore
from othello_env.errors import InputError, require_int
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards, canonical_boards, masks_of, played
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS, require_size
from solvers.endgame.remembering import RememberingSolver
from solvers.estimates import estimate_batch

MAX_PLIES = 10  # 3 million positions
_BATCH, _SOLVED_BATCH = 256, 16
# A shallow search first sets aside the clearly lopsided, allowing for its own error.
_SCREEN_DEPTH, _SCREEN_SLACK = 4, 3.0


class _Usual(NamedTuple):
    wanted: int | None
    plies: int
    depth: int | None


# On 6x6, the solver's opening table holds every position after six plies.
_USUAL = {8: _Usual(4096, 8, 10), 6: _Usual(None, 6, None), 4: _Usual(None, 5, None)}


def balanced_openings(
    count: int | None,
    plies: int | None,
    depth: int | None,
    margin: float,
    seed: int,
    progress: Callable[[int, int], None] = ignore,
    size: int = 8,
) -> list[str]:
    """Transcripts, drawn at random, of positions that are within `margin` discs of level.

    A search of `depth` judges them; with none, a small board is solved. With no `count`, a small
    board gives all that it has. All begin with one move and hold no pass, and no two reach the same
    position under any symmetry. `progress` hears the work done and the whole of it.
    """
    usual = _USUAL[require_size(size)]
    count = usual.wanted if count is None else require_int("count", count, 1)
    depth = usual.depth if depth is None else require_int("depth", depth, 1, 30)
    plies = usual.plies if plies is None else require_int("plies", plies, 1, MAX_PLIES)
    positions, lines = _distinct_lines(plies, size)
    order = np.random.default_rng(seed).permutation(len(positions))
    found: list[str] = []
    step = _BATCH if depth else _SOLVED_BATCH
    for first in range(0, len(order), step):
        rows = order[first : first + step]
        rows = rows[_level_rows(positions[rows], depth, margin)]
        found += ("".join(MOVE_TEXTS[size][action] for action in line) for line in lines[rows])
        done, whole = (len(found), count) if count else (first + step, len(order))
        progress(min(done, whole), whole)
        if count and len(found) >= count:
            break
    if len(found) < (count or 1):
        raise InputError(
            f"only {len(found):,} of the {len(positions):,} positions after {plies} plies are "
            f"within {margin:g} discs; ask for fewer, or for more plies or a wider margin"
        )
    return sorted(found[:count])


def _level_rows(positions: PositionBatch, depth: int | None, margin: float) -> NDArray[np.intp]:
    if depth is None:
        return np.flatnonzero(np.abs(RememberingSolver().scores(positions)) <= margin)
    rows = np.arange(len(positions))
    for reach, slack in ((min(depth, _SCREEN_DEPTH), _SCREEN_SLACK), (depth, 0.0)):
        rows = rows[
            np.abs(estimate_batch(positions[rows], reach, exact_at=0).scores) <= margin + slack
        ]
    return rows


def _distinct_lines(plies: int, size: int) -> tuple[PositionBatch, NDArray[np.uint8]]:
    """Every position after `plies` in which the mover has a square, and one line to each."""
    start = Position.initial(size)
    first = start.legal_moves()[2]  # f5, and its like on a smaller board
    boards, lines = as_boards([start.play(first)], size), np.array([[first]], np.uint8)
    for _ in range(plies - 1):
        parents, actions = np.nonzero(masks_of(boards, size)[:, :-1])
        children = played(boards[parents], np.ascontiguousarray(actions, np.int64), size)
        kept = np.unique(canonical_boards(children, size), axis=0, return_index=True)[1]
        kept = kept[masks_of(children[kept], size)[:, :-1].any(axis=1)]
        boards = children[kept]
        lines = np.column_stack([lines[parents[kept]], actions[kept].astype(np.uint8)])
    return PositionBatch(boards, plies % 2 == 0, size), lines
