"""The deep tier: the shared table, ordering by the evaluator, selective passes and teamwork."""

import numpy as np
from numba import int64, uint64

from othello_env.game.intrinsics import bit, popcount
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.rules import final_score, legal_moves, play
from othello_env.game.squares import PASS
from solvers.endgame import team
from solvers.endgame.last_squares import odd_quadrants
from solvers.endgame.ordering import list_children, order_children
from solvers.endgame.shallow import shallow
from solvers.endgame.stability import score_ceiling
from solvers.endgame.state import ABORTED, DEEP, EXACT, SOLVER, WORST, Solver
from solvers.endgame.table import (
    bucket_of,
    lower_bound,
    read_record,
    recorded_move,
    upper_bound,
    write_record,
)
from solvers.midgame.children import best_index, child_at, new_children, rank_child, take
from solvers.midgame.search import search
from solvers.patterns.evaluator import evaluate
from solvers.patterns.memory import shorts_at
from solvers.patterns.shapes import DISC

_UNDECIDED = 99
_PUT_OFF = -(1 << 40)


@kernel(int64(SOLVER, int64, int64), inline=True)
def _known_bound(solver: Solver, record: Int, cut: Int) -> Int:
    """A recorded bound that settles the cut and is sure enough for this pass, if there is one."""
    bound, level = lower_bound(record)
    if bound < cut or level < solver.level:
        bound, level = upper_bound(record)
        if bound > cut or level < solver.level:
            return _UNDECIDED
    solver.guesses += level != EXACT
    return bound


@kernel(int64(SOLVER, uint64, uint64, int64, int64), inline=True)
def _likely_bound(
    solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int, empties: Int
) -> Int:
    """ProbCut for the selective passes: believe a shallow search that is far from the cut."""
    searcher = solver.midgame
    depth = max(0, (empties - solver.tune[22]) * 4 // solver.tune[23])
    margin = (
        shorts_at(solver.spreads)[65 * empties + depth]
        * (solver.tune[24] + solver.tune[25] * solver.level)
        // 100
    )
    solver.nodes += 1
    value = evaluate(searcher.weights, player, opponent)
    side = 1 if value > cut * DISC else -1
    bound = cut * DISC + side * margin
    if (
        depth
        and abs(bound) < 64 * DISC
        and side * (value - cut * DISC) > margin * solver.tune[26] // 8
    ):
        value = search(searcher, player, opponent, depth, bound - 1, bound)
    if (value >= bound) != (side > 0):
        return _UNDECIDED
    solver.guesses += 1
    return cut + side


@kernel(int64(SOLVER, uint64, uint64, uint64, int64))
def deep(solver: Solver, player: Bitboard, opponent: Bitboard, moves: Bitboard, cut: Int) -> Int:
    """Search DEEP or more empties about a cut from -63 to 63. May return ±ABORTED."""
    solver.nodes += 1
    empties = popcount(~(player | opponent))
    if team.must_leave(solver, empties):
        return ABORTED

    # Step 1: stable discs, and passes.
    if cut > 64 - 2 * popcount(opponent) + solver.tune[27] and cut > solver.tune[1] + 2 * empties:
        ceiling = score_ceiling(player, opponent)
        if ceiling < cut:
            return ceiling
    if not moves:
        moves = legal_moves(opponent, player)
        return (
            -deep(solver, opponent, player, moves, -cut) if moves else final_score(player, opponent)
        )

    # Step 2: the table, and in a selective pass ProbCut.
    bucket = bucket_of(solver, player, opponent)
    record = read_record(bucket, player, opponent)
    score = _known_bound(solver, record, cut)
    if score == _UNDECIDED and solver.level != EXACT:
        score = _likely_bound(solver, player, opponent, cut, empties)
    if score != _UNDECIDED:
        return score

    guesses = solver.guesses
    shared = solver.team_size > 1 and empties >= team.SHARED
    name = team.node_name(player, opponent, cut)
    if shared:
        team.post(solver, empties, name)

    children, count = new_children(), 0
    best, square = WORST, recorded_move(record)
    hinted = bit(square) if square != PASS else np.uint64(0)
    untried = total = popcount(moves)
    put_off = np.uint64(0)
    while untried and best < cut:
        if hinted and untried == total:
            # Step 3: the table's move, before the others are even made.
            mover, waiter = play(player, opponent, square)
            replies = legal_moves(mover, waiter)
        else:
            if not count:
                # Step 4: a child's record may settle this node. If none does, order them.
                count = list_children(solver, children, player, opponent, moves ^ hinted, empties)
                if empties >= solver.tune[28]:
                    for index in range(count):
                        square, mover, waiter, replies = child_at(children, index)
                        known = read_record(bucket_of(solver, mover, waiter), mover, waiter)
                        score = _known_bound(solver, known, -cut)
                        if score < -cut:
                            best = -score
                            break
                    if best > cut:
                        break
                order_children(solver, children, count, player, opponent, cut)
            index = best_index(children, count)
            square, mover, waiter, replies = child_at(children, index)

            # Step 5: once one move has failed, leave till last any that a teammate is in.
            if shared and 1 < untried < total and not put_off & bit(square):
                if team.is_taken(solver, empties - 1, team.node_name(mover, waiter, -cut)):
                    rank_child(children, index, square, _PUT_OFF - popcount(put_off))
                    put_off |= bit(square)
                    continue
            take(children, index)

        # Step 6: search the child.
        untried -= 1
        if empties > DEEP:
            score = -deep(solver, mover, waiter, replies, -cut)
        else:
            odd = odd_quadrants(~(mover | waiter))
            score = -shallow(solver, mover, waiter, replies, -cut, empties - 1, odd)
        if abs(score) == ABORTED:
            if shared:
                team.post(solver, empties, np.uint64(0))
            if team.must_leave(solver, empties):
                return ABORTED
            team.recall(solver, solver.member, 0)
            return deep(solver, player, opponent, moves, cut)
        best = max(best, score)

    # Step 7: store. A subtree in which nothing was guessed is a proof, whatever the pass.
    level = EXACT if solver.guesses == guesses else solver.level
    write_record(bucket, player, opponent, best, cut, level, square if best > cut else PASS)
    if shared:
        team.finish(solver, empties, name)
    return best
