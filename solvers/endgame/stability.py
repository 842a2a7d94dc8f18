"""Discs that can never be flipped, which cap the other side's score."""

from typing import Any

from numba import types

from othello_env._compile.intrinsics import operation, popcount
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env._compile.lanes import Lanes
from othello_env.game.frame import FRAME, Frame
from othello_env.game.vector_rules import DIRECTIONS, ray, steps

STEP = steps(8)


def _near_wall(sign: int, distance: int) -> list[int]:
    """For each line, the squares with fewer than `distance` others beyond them one way."""
    return [
        sum(1 << at for at in range(64) if ray(at, sign * c, sign * r, 8).bit_count() < distance)
        for c, r in DIRECTIONS
    ]


_WALLS = [up | down for up, down in zip(_near_wall(1, 1), _near_wall(-1, 1), strict=True)]
_Anchors = types.UniTuple(types.uint64, 4)


@operation(_Anchors(types.uint64, types.uint64))
def _safe_lines(builder: Any, occupied: Any, border: Any) -> Any:
    """For each line, the squares that no move along it can flip: it is full, or ends there."""
    up = down = Lanes.repeat(builder, builder.or_(occupied, border))
    for distance in (1, 2, 4):
        shift = [distance * step for step in STEP]
        up &= (up >> shift) | _near_wall(1, distance)
        down &= (down << shift) | _near_wall(-1, distance)
    outside = Lanes.repeat(builder, border)
    return ((up & down) | _WALLS | (outside << STEP) | (outside >> STEP)).as_tuple()


@operation(types.uint64(_Anchors, types.uint64))
def _safe_on_all_lines(builder: Any, safe: Any, stable: Any) -> Any:
    """The squares that each line leaves safe, by itself or by a stable neighbour of one colour."""
    # A shift that wraps round the board lands on a wall, which is safe anyway.
    neighbours = Lanes.repeat(builder, stable)
    return (Lanes.from_tuple(builder, safe) | (neighbours << STEP) | (neighbours >> STEP)).reduce(
        "and"
    )


@kernel(types.int64(FRAME, types.uint64, types.uint64), inline=True)
def score_ceiling(frame: Frame, player: Bitboard, opponent: Bitboard) -> Int:
    """The most that the mover can score, given the other side's stable discs."""
    safe = _safe_lines(player | opponent, ~frame.area)
    stable = opponent & _safe_on_all_lines(safe, 0)
    while stable:
        grown = opponent & _safe_on_all_lines(safe, stable)
        if grown == stable:
            break
        stable = grown
    return frame.squares - 2 * popcount(stable)


@kernel(types.int64(FRAME, types.uint64, types.uint64, types.int64, types.int64), inline=True)
def ceiling_for_cut(
    frame: Frame, player: Bitboard, opponent: Bitboard, cut: Int, empties: Int
) -> Int:
    """`score_ceiling`, or 64 where counting would seldom repay.

    The count misses about one of the other side's discs for each empty square, and at least a
    sixth of the board; allowing for that sixth saves 4% of the time. Counting saves a quarter of
    the nodes. At three empties it costs what it saves.
    """
    likely_stable = popcount(opponent) - max(empties, frame.squares // 6)
    worthwhile = cut > frame.squares - 2 * likely_stable
    return score_ceiling(frame, player, opponent) if worthwhile else 64
