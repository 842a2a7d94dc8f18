"""The deep tier: the shared table, ordering by the evaluator, selective passes and teamwork."""

import numpy as np
from numba import int64, types, uint64

from othello_env._compile.intrinsics import WORDS, bit, popcount
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.frame import (
    count_empties,
    empty_squares,
    final_score,
    legal_moves,
    play,
)
from othello_env.game.squares import PASS
from solvers.endgame import team
from solvers.endgame.last_squares import odd_quadrants
from solvers.endgame.ordering import list_children, order_children
from solvers.endgame.selective import UNDECIDED, known_bound, likely_bound
from solvers.endgame.shallow import shallow
from solvers.endgame.stability import ceiling_for_cut
from solvers.endgame.state import ABORTED, DEEP, EXACT, SOLVER, WORST, Solver
from solvers.endgame.table import bucket_of, read_record, recorded_move, write_record
from solvers.midgame.children import best_index, child_at, new_children, rank_child, take

_DEFERRED = -(1 << 40)


@kernel(types.UniTuple(int64, 2)(SOLVER, WORDS, int64, int64), inline=True)
def _transposition_cutoff(
    solver: Solver, children: Pointer, count: Int, cut: Int
) -> tuple[Int, Int]:
    """The score and square of a child whose record already beats the cut, else WORST."""
    for index in range(count):
        square, next_player, next_opponent, _ = child_at(children, index)
        record = read_record(
            bucket_of(solver, next_player, next_opponent), next_player, next_opponent
        )
        score = -known_bound(solver, record, -cut)
        if score > cut:
            return score, square
    return WORST, PASS


@kernel(int64(SOLVER, uint64, uint64, uint64, int64))
def deep(solver: Solver, player: Bitboard, opponent: Bitboard, moves: Bitboard, cut: Int) -> Int:
    """Search DEEP or more empties about a cut from -63 to 63. May return ±ABORTED."""
    solver.nodes += 1
    empties = count_empties(solver.frame, player, opponent)
    if team.must_leave(solver, empties):
        return ABORTED

    # Step 1: stable discs, and passes.
    ceiling = ceiling_for_cut(solver.frame, player, opponent, cut, empties)
    if ceiling < cut:
        return ceiling
    if not moves:
        moves = legal_moves(solver.frame, opponent, player)
        if not moves:
            return final_score(solver.frame, player, opponent)
        return -deep(solver, opponent, player, moves, -cut)

    # Step 2: the table, and in a selective pass ProbCut.
    bucket = bucket_of(solver, player, opponent)
    record = read_record(bucket, player, opponent)
    score = known_bound(solver, record, cut)
    if score == UNDECIDED and solver.level != EXACT:
        score = likely_bound(solver, player, opponent, cut, empties)
    if score != UNDECIDED:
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
    deferred = np.uint64(0)
    while untried and best < cut:
        if hinted and untried == total:
            # Step 3: the table's move, before the others are even made.
            next_player, next_opponent = play(player, opponent, square)
            replies = legal_moves(solver.frame, next_player, next_opponent)
        else:
            if not count:
                # Step 4: order the children, unless one's record settles this node. An order that
                # takes no search is made while the records load, which saves 2% of the time.
                count = list_children(solver, children, player, opponent, moves ^ hinted, empties)
                is_searched = empties >= solver.tuning.searched_from
                if not is_searched:
                    order_children(solver, children, count, player, opponent, cut)
                if empties > DEEP:
                    score, square = _transposition_cutoff(solver, children, count, cut)
                    if score > cut:
                        best = score
                        break
                if is_searched:
                    order_children(solver, children, count, player, opponent, cut)
            index = best_index(children, count)
            square, next_player, next_opponent, replies = take(children, index)

            # Step 5: once one move has failed, leave till last any that a teammate is in.
            may_wait = shared and 1 < untried < total and not deferred & bit(square)
            if may_wait and team.is_taken(
                solver, empties - 1, team.node_name(next_player, next_opponent, -cut)
            ):
                rank_child(children, index, square, _DEFERRED - popcount(deferred))
                deferred |= bit(square)
                continue

        # Step 6: search the child. A member recalled to this very node starts it again.
        untried -= 1
        if empties > DEEP:
            score = -deep(solver, next_player, next_opponent, replies, -cut)
        else:
            odd = odd_quadrants(empty_squares(solver.frame, next_player, next_opponent))
            score = -shallow(solver, next_player, next_opponent, replies, -cut, empties - 1, odd)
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
