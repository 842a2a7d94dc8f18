"""Principal variation search to a depth, with a table, killer moves and ProbCut.

Its values are estimates. Its table is its own, so none of them can pass for a proof.
"""

import numpy as np
from numba import int64, uint64

from othello_env._compile.intrinsics import (
    WORDS,
    bit,
    lowest_square,
    popcount,
    stack_buffer,
    without_lowest,
)
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.frame import (
    count_empties,
    final_score,
    flips,
    legal_moves,
    play,
)
from othello_env.game.squares import PASS
from solvers.evaluator.value import (
    DISC,
    evaluate,
    evaluate_child,
    new_parent,
    set_parent,
    spread,
    uses_network,
)
from solvers.midgame.children import (
    best_index,
    child_at,
    defer,
    new_children,
    rank_child,
    set_child,
    take,
)
from solvers.midgame.state import (
    INFINITE,
    SEARCHER,
    Searcher,
    board_hash,
    claim,
    is_claimed,
    is_stopped,
    must_stop,
    probe,
    store,
)


@kernel(int64(SEARCHER, uint64, int64), inline=True)
def _likeliest(searcher: Searcher, moves: Bitboard, empties: Int) -> Int:
    """The killer, else a corner, else a square that gives no corner away, else any."""
    frame = searcher.frame
    for preferred in (~frame.beside_corners, frame.corners, bit(searcher.killers[empties])):
        moves = moves & preferred if moves & preferred else moves
    return lowest_square(moves)


# In the last two plies, a table or a sort would not repay its cost.
@kernel(int64(SEARCHER, uint64, uint64, int64))
def one_ply(searcher: Searcher, player: Bitboard, opponent: Bitboard, beta: Int) -> Int:
    """The best evaluation after one move, or the first that reaches `beta`."""
    searcher.nodes += 1
    moves = legal_moves(searcher.frame, player, opponent)
    if not moves:
        if not legal_moves(searcher.frame, opponent, player):
            return DISC * final_score(searcher.frame, player, opponent)
        return -one_ply(searcher, opponent, player, np.int64(INFINITE))
    empties = count_empties(searcher.frame, player, opponent)
    parent = new_parent()
    set_parent(searcher.evaluator, parent, player, opponent)
    best, best_move = -INFINITE, PASS
    while moves and best < beta:
        square = _likeliest(searcher, moves, empties)
        moves ^= bit(square)
        flipped = flips(player, opponent, square)
        next_player, next_opponent = opponent ^ flipped, player | flipped | bit(square)
        replies = legal_moves(searcher.frame, next_player, next_opponent)
        searcher.nodes += 1
        value = -evaluate_child(
            searcher.evaluator, parent, next_player, next_opponent, replies, square, flipped
        )
        if value > best:
            best, best_move = value, square
    searcher.killers[empties] = searcher.best_move = best_move
    return best


@kernel(int64(SEARCHER, uint64, uint64, uint64, int64, int64))
def two_plies(
    searcher: Searcher, player: Bitboard, opponent: Bitboard, moves: Bitboard, alpha: Int, beta: Int
) -> Int:
    """Alpha-beta to depth two, for a side that has `moves`."""
    empties = count_empties(searcher.frame, player, opponent)
    best, best_move = -INFINITE, PASS
    while moves and best < beta:
        square = _likeliest(searcher, moves, empties)
        moves ^= bit(square)
        next_player, next_opponent = play(player, opponent, square)
        value = -one_ply(searcher, next_player, next_opponent, -max(alpha, best))
        if value > best:
            best, best_move = value, square
    searcher.killers[empties] = searcher.best_move = best_move
    return best


# The gains are in nodes at depth 7, on positions from self-play.
# A quarter of this, or twice it, is within 2%.
_REPLY_COST = DISC // 2
_KILLER_BONUS = DISC
_ASPIRATION = 2 * DISC
# From this depth on, a shallow search of each child orders the moves; from 7 it costs 4% more.
# It does not tell apart the moves that fall so far below the window.
_SEARCHED_FROM, _HOPELESS = 9, 8 * DISC
# A sharp static value so many of ProbCut's margins from the window needs no search: 9% fewer.
_STATIC_MARGINS = 2
# Smaller nodes are finished sooner than another thread could help.
_SHARED_FROM = 4
# In place of a static value that the caller does not have.
UNKNOWN = np.int64(INFINITE)

_new_guesses = stack_buffer(uint64, 64)


@kernel("int64(int64)", inline=True)
def predictor_depth(depth: Int) -> Int:
    """The depth of the search that predicts one to `depth`: under half, of the same parity."""
    return (depth - 2) // 4 * 2 + (depth & 1)


@kernel(int64(SEARCHER, WORDS, int64), inline=True)
def _best_unclaimed(searcher: Searcher, children: Pointer, count: Int) -> Int:
    while True:
        index = best_index(children, count)
        _, next_player, next_opponent, _ = child_at(children, index)
        if not (
            is_claimed(searcher, board_hash(next_player, next_opponent)) and defer(children, index)
        ):
            return index


@kernel(int64(SEARCHER, WORDS, WORDS, uint64, uint64, uint64), inline=True)
def _list_by_evaluation(
    searcher: Searcher,
    children: Pointer,
    guesses: Pointer,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
) -> Int:
    killer = searcher.killers[count_empties(searcher.frame, player, opponent)]
    parent = new_parent()
    set_parent(searcher.evaluator, parent, player, opponent)
    count = 0
    while moves:
        square = lowest_square(moves)
        moves = without_lowest(moves)
        flipped = flips(player, opponent, square)
        next_player, next_opponent = opponent ^ flipped, player | flipped | bit(square)
        replies = legal_moves(searcher.frame, next_player, next_opponent)
        value = -evaluate_child(
            searcher.evaluator, parent, next_player, next_opponent, replies, square, flipped
        )
        guesses[count] = -value
        value += _KILLER_BONUS * (square == killer) - _REPLY_COST * popcount(replies)
        set_child(children, count, next_player, next_opponent, replies)
        rank_child(children, count, square, value)
        count += 1
    searcher.nodes += count
    return count


@kernel(int64(SEARCHER, uint64, uint64, int64, int64, int64, int64))
def search(
    searcher: Searcher,
    player: Bitboard,
    opponent: Bitboard,
    guess: Int,
    depth: Int,
    alpha: Int,
    beta: Int,
) -> Int:
    """The fail-soft value at `depth` plies, passes not counted; meaningless once stopped.

    `guess` is the board's static value, or UNKNOWN. With an open window and a square to play, it
    leaves the move in `searcher.best_move`.
    """
    if depth == 1:
        return one_ply(searcher, player, opponent, beta)
    searcher.nodes += 1
    if depth == 0:
        return evaluate(searcher.evaluator, player, opponent)
    moves = legal_moves(searcher.frame, player, opponent)
    if not moves:
        if not legal_moves(searcher.frame, opponent, player):
            return DISC * final_score(searcher.frame, player, opponent)
        return -search(searcher, opponent, player, UNKNOWN, depth, -beta, -alpha)

    # Step 1: the table.
    key, empties = board_hash(player, opponent), count_empties(searcher.frame, player, opponent)
    null_window, hint = beta == alpha + 1, PASS
    if depth > 2:
        if must_stop(searcher, searcher.nodes):
            return alpha
        lower, upper, hint = probe(searcher, key, depth)
        if null_window and (lower >= beta or upper <= alpha):
            return lower if lower >= beta else upper

    # Step 2: ProbCut. Trust a shallow search that clears the window by a wide margin. At depth 2
    # that is the static value, which saves the network 39% of its nodes but costs the solver 2%.
    sharp = uses_network(searcher.evaluator)
    if null_window and searcher.confidence and (depth > 2 or sharp):
        margin = spread(searcher.evaluator, empties, depth) * searcher.confidence // 100
        if guess == UNKNOWN:
            searcher.nodes += 1
            guess = evaluate(searcher.evaluator, player, opponent)
        is_high = guess >= beta
        lead = guess - beta if is_high else alpha - guess
        bound, shallow = beta + margin if is_high else alpha - margin + 1, predictor_depth(depth)
        if (sharp and lead >= _STATIC_MARGINS * margin) or (not shallow and lead >= margin):
            return beta if is_high else alpha
        if shallow and abs(bound) < 64 * DISC:
            value = search(searcher, player, opponent, guess, shallow, bound - 1, bound)
            if (value >= bound) == is_high:
                return beta if is_high else alpha
    if depth == 2:
        return two_plies(searcher, player, opponent, moves, alpha, beta)

    # Step 3: the table's move, and only if that does not cut off, the others by evaluation.
    children, guesses = new_children(), _new_guesses()
    hinted = moves & bit(hint) if hint != PASS else np.uint64(0)
    best, best_move, count = -INFINITE, hint, 0
    shared = searcher.claims != 0 and depth >= _SHARED_FROM
    for tried in range(popcount(moves)):
        if hinted and not tried:
            square, guess = hint, UNKNOWN
            next_player, next_opponent = play(player, opponent, square)
        else:
            if not count:
                others = moves ^ hinted
                count = _list_by_evaluation(searcher, children, guesses, player, opponent, others)
                if depth >= _SEARCHED_FROM:
                    reach, low, high = (depth - 4) // 3, np.int64(-INFINITE), _HOPELESS - alpha
                    for index in range(count):
                        square, next_player, next_opponent, replies = child_at(children, index)
                        guess = np.int64(guesses[index])
                        value = -search(
                            searcher, next_player, next_opponent, guess, reach, low, high
                        )
                        rank_child(children, index, square, value - _REPLY_COST * popcount(replies))
            if shared and tried:
                # A teammate may have settled this node meanwhile.
                lower, upper, _ = probe(searcher, key, depth)
                if null_window and (lower >= beta or upper <= alpha):
                    return lower if lower >= beta else upper
                index = _best_unclaimed(searcher, children, count)
            else:
                index = best_index(children, count)
            square, next_player, next_opponent, _ = take(children, index)
            guess = np.int64(guesses[index])
        floor = max(alpha, best)
        ceiling = floor + 1 if tried else beta
        if shared:
            claim(searcher, board_hash(next_player, next_opponent), True)
        value = -search(searcher, next_player, next_opponent, guess, depth - 1, -ceiling, -floor)
        if ceiling <= value < beta:
            value = -search(searcher, next_player, next_opponent, guess, depth - 1, -beta, -floor)
        if shared:
            claim(searcher, board_hash(next_player, next_opponent), False)
        if value > best:
            best = value
            if value > alpha or not tried:
                best_move = square
            if value >= beta:
                searcher.killers[empties] = square
                break

    if is_stopped(searcher):
        return alpha
    lower = best if best > alpha else -INFINITE
    store(searcher, key, depth, lower, best if best < beta else INFINITE, best_move)
    searcher.best_move = best_move
    return best


@kernel("int64(int64)", inline=True)
def first_depth(depth: Int) -> Int:
    """Where deepening starts, if it goes two plies further each time."""
    return depth if depth <= 2 else 2 - (depth & 1)


@kernel(int64(SEARCHER, uint64, uint64, int64, int64), pasted=True)
def aspire(searcher: Searcher, player: Bitboard, opponent: Bitboard, depth: Int, last: Int) -> Int:
    """`search` in a window about the `last` value, which widens until it holds the new one."""
    alpha, beta = -INFINITE, INFINITE
    if depth > 4:
        alpha, beta = max(last - _ASPIRATION, alpha), min(last + _ASPIRATION, beta)
    while True:
        found = search(searcher, player, opponent, UNKNOWN, depth, alpha, beta)
        if alpha < found < beta or is_stopped(searcher):
            return found
        if found <= alpha:
            alpha = max(found - 2 * (beta - alpha), -INFINITE)
        else:
            beta = min(found + 2 * (beta - alpha), INFINITE)


@kernel(int64(SEARCHER, uint64, uint64, int64), pasted=True)
def deepen(searcher: Searcher, player: Bitboard, opponent: Bitboard, depth: Int) -> Int:
    """The value at `depth`, by way of the shallower ones; meaningless once stopped."""
    value = 0
    for reach in range(first_depth(depth), depth + 1, 2):
        value = aspire(searcher, player, opponent, reach, value)
    return value
