import numba
import numpy as np

from othello_env._compile.intrinsics import aligned_zeros, pointer_to
from othello_env.game.batch import PositionBatch
from othello_env.game.frame import BITS, FRAME_FIELDS, frame_of, framed
from solvers.endgame import ranking
from solvers.endgame.ranking import add_children, clear_ranks, rank_below
from tests import oracle


def compiled_for(lanes, monkeypatch):
    """A machine runs only one width, but LLVM can compile either for any."""
    monkeypatch.setattr(ranking, "lane_count", lambda: lanes)

    @numba.njit
    def in_order(frames, memory, player, opponent, moves, odd):
        children, made, top = pointer_to(memory), 0, 0
        clear_ranks(children)
        while moves:
            rank, moves, made = add_children(
                frames[0], children, made, (player, opponent, moves, odd)
            )
            top = max(top, rank)
        ranks = []
        while top:
            ranks.append(top)
            top = rank_below(children, top)
        return ranks

    children_of(oracle.random_position(0, 10), in_order)
    return in_order


def in_frame(position):
    moves = sum(1 << int(BITS[position.size][move]) for move in position.legal_moves())
    return *framed(PositionBatch([position]))[0].tolist(), 0 if position.must_pass else moves


def children_of(position, in_order):
    frames = np.array([frame_of(position.size)], FRAME_FIELDS)
    memory = aligned_zeros(8 * 6 * ranking.MOST).view(np.uint64)[1:]  # on no vector's boundary
    ranks = in_order(frames, memory, *np.array([*in_frame(position), 0x0F0F0F0F], np.uint64))
    return ranks, [
        tuple(memory[rank % ranking.MOST :: ranking.MOST][:3].tolist()) for rank in ranks
    ]


def test_every_width_makes_the_same_children_in_the_same_order(monkeypatch):
    alone, together = compiled_for(1, monkeypatch), compiled_for(8, monkeypatch)
    positions = [oracle.random_position(n, 6 + n % 10, (8, 8, 6)[n % 3]) for n in range(300)]
    positions = [each for each in positions if not each.is_over and not each.must_pass]
    assert max(len(each.legal_moves()) for each in positions) > 8
    for position in positions:
        ranks, children = children_of(position, together)
        assert (ranks, children) == children_of(position, alone)
        assert sorted(children) == sorted(
            in_frame(position.play(m)) for m in position.legal_moves()
        )
