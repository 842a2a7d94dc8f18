"""Finding openings that leave neither side ahead."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import InputError, require_int
from othello_env.game.boards import Boards, as_boards, canonical_boards, masks_of, played
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS, PASS, parse_move
from solvers.midgame.estimates import estimate_batch

MAX_PLIES = 10  # 3 million positions
_BATCH = 256
# A shallow search first sets aside the clearly lopsided, allowing for its own error.
_SCREEN_DEPTH, _SCREEN_SLACK = 4, 3.0


def balanced_openings(
    count: int,
    plies: int,
    depth: int,
    margin: float,
    seed: int,
    progress: Callable[[int], None] = lambda _: None,
) -> list[str]:
    """Transcripts, drawn at random, of positions that a search puts within `margin` discs of level.

    All begin f5 and hold no pass, and no two reach the same position under any symmetry.
    """
    require_int("count", count, 1)
    require_int("depth", depth, 1, 30)
    boards, lines = _distinct_lines(require_int("plies", plies, 1, MAX_PLIES))
    order = np.random.default_rng(seed).permutation(len(boards))
    found: list[str] = []
    for first in range(0, len(order), _BATCH):
        rows = order[first : first + _BATCH]
        for reach, slack in ((min(depth, _SCREEN_DEPTH), _SCREEN_SLACK), (depth, 0.0)):
            rows = rows[np.abs(estimate_batch(boards[rows], reach).scores) <= margin + slack]
        found += ("".join(MOVE_TEXTS[8][action] for action in line) for line in lines[rows])
        progress(min(count, len(found)))
        if len(found) >= count:
            return sorted(found[:count])
    raise InputError(
        f"only {len(found):,} of the {len(boards):,} positions after {plies} plies are within "
        f"{margin:g} discs; ask for fewer, or for more plies or a wider margin"
    )


def _distinct_lines(plies: int) -> tuple[Boards, NDArray[np.uint8]]:
    """Every position after `plies` in which the mover has a square, and one line to each."""
    boards = as_boards([Position.initial().play("f5")])
    lines = np.array([[parse_move("f5")]], np.uint8)
    for _ in range(plies - 1):
        parents, actions = np.nonzero(masks_of(boards, 8)[:, :PASS])
        children = played(boards[parents], np.ascontiguousarray(actions, np.int64), 8)
        kept = np.unique(canonical_boards(children, 8), axis=0, return_index=True)[1]
        kept = kept[masks_of(children[kept], 8)[:, :PASS].any(axis=1)]
        boards = children[kept]
        lines = np.column_stack([lines[parents[kept]], actions[kept].astype(np.uint8)])
    return boards, lines
