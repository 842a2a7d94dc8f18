"""The envs' kernels, over an array with a game record for each lane (one env of a vector env).

A kernel that moves games returns their statuses or-ed together. The caller learns from that
whether any lane waits for what kernels cannot give: an outside opponent's move, or the solver.

Each takes the board's size last. Those that every step runs give 8 as a constant, on a branch of
its own, so that 8x8 has code in which the size costs nothing.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from othello_env._compile.intrinsics import advanced, pointer_to, popcount, spread
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game import rules
from othello_env.game.streams import Streams, random_below, random_square

# A lane's status. Zeroed memory is a lane that was never reset.
UNSTARTED = 0
READY = 1  # for the caller's move
AWAITS_REPLY = 2
AWAITS_SOLVER = 4
FINISHED = 8
SOLVED = 16
FORFEITED = 32
ENDED = FINISHED | SOLVED | FORFEITED

# Who answers the caller's moves.
NOBODY, RANDOM, OUTSIDE = range(3)
# The caller's side in a new game.
BLACK, WHITE, DRAWN, MOVER = range(4)

# The rows of a step's flags, which have a column for each lane.
MOVED, WAS_ILLEGAL, HAS_ENDED, WAS_SOLVED = FLAGS = range(4)

PLANES = 3

GAME = np.dtype(
    [
        ("player", np.uint64),
        ("opponent", np.uint64),
        ("squares", np.uint64),  # the legal ones
        ("black_to_move", np.bool_),
        ("must_pass", np.bool_),
        ("status", np.int8),
        ("replier", np.int8),
        ("caller_is_black", np.bool_),  # with no opponent, the side that moved last
        ("score", np.int8),  # the caller's, once the episode has ended
        ("placed", np.int8),
        ("start_black_to_move", np.bool_),
        ("start_player", np.uint64),
        ("start_opponent", np.uint64),
        ("placements", np.int8, (64,)),  # the moves so far, less the passes
    ]
)
Games: TypeAlias = NDArray[np.void]
_Game: TypeAlias = Any

_GAME = numba.from_dtype(GAME)
_GAMES = _GAME[::1]
_STREAMS = types.uint64[::1]
_INT, _INTS = types.int64, types.int64[::1]
_BOOL, _BOOLS = types.boolean, types.boolean[::1]
_FLAGS = types.boolean[:, ::1]
_BYTES = types.CPointer(types.int8)


@kernel(types.void(_GAME, _BYTES, _BYTES, _INT), inline=True)
def _show(game: _Game, observation: Pointer, mask: Pointer, size: Int) -> None:
    player, opponent, squares = game.player, game.opponent, game.squares
    spread(observation, player, size)
    spread(advanced(observation, size * size), opponent, size)
    spread(advanced(observation, 2 * size * size), squares, size)
    spread(mask, squares, size)
    mask[size * size] = game.must_pass


@kernel(_BOOL(_GAME, _INT, _INT), inline=True)
def _allows(game: _Game, action: Int, size: Int) -> Any:
    return game.must_pass if action == size * size else bool(game.squares >> action & 1)


@kernel(types.void(_GAME, types.uint64, types.uint64, _INT), inline=True)
def _set_board(game: _Game, player: Bitboard, opponent: Bitboard, size: Int) -> None:
    squares = rules.legal_moves(player, opponent, size)
    game.player, game.opponent, game.squares, game.must_pass = player, opponent, squares, False
    if not squares:
        game.must_pass = bool(rules.legal_moves(opponent, player, size))


@kernel(types.void(_GAME, _INT, _INT), inline=True)
def _play(game: _Game, action: Int, size: Int) -> None:
    player, opponent = rules.play(game.player, game.opponent, action, size)
    _set_board(game, player, opponent, size)
    game.black_to_move = not game.black_to_move
    game.placements[game.placed] = action  # a pass is not counted, and so is overwritten
    game.placed += action != size * size


@kernel(types.void(_GAME, _INT, _INT), inline=True)
def _end(game: _Game, status: Int, movers_score: Int) -> None:
    game.status = status
    game.score = movers_score if game.black_to_move == game.caller_is_black else -movers_score


@kernel(types.void(_GAME, _INT, _INT), inline=True)
def _update_status(game: _Game, solve_at: Int, size: Int) -> None:
    if not game.squares and not game.must_pass:
        _end(game, FINISHED, rules.final_score(game.player, game.opponent, size))
    elif size * size - popcount(game.player | game.opponent) <= solve_at:
        game.status = AWAITS_SOLVER
    elif game.replier == NOBODY or game.black_to_move == game.caller_is_black:
        game.status = READY
    else:
        game.status = AWAITS_REPLY


@kernel(types.void(_GAME, _STREAMS, _INT, _INT, _INT), inline=True)
def _reply_at_random(game: _Game, streams: Streams, lane: Int, solve_at: Int, size: Int) -> None:
    _play(game, random_square(streams, lane, game.squares, size), size)
    _update_status(game, solve_at, size)


@kernel(types.void(_GAME, _STREAMS, _INT, _INT, _INT, _INT), inline=True)
def _move(game: _Game, streams: Streams, lane: Int, action: Int, solve_at: Int, size: Int) -> None:
    game.caller_is_black = game.black_to_move
    _play(game, action, size)
    _update_status(game, solve_at, size)
    if game.status == AWAITS_REPLY and game.replier == RANDOM:
        _reply_at_random(game, streams, lane, solve_at, size)


@kernel(_INT(_GAMES, _INTS, _BOOL, _BOOL, _INT))
def first_refused(
    games: Games, actions: Any, refuse_illegal: bool, refuse_ended: bool, size: Int
) -> Int:
    """The first lane whose action cannot be taken, or -1."""
    for lane in range(len(games)):
        game, action = games[lane], actions[lane]
        if game.status != READY:
            if refuse_ended or game.status == UNSTARTED:
                return lane
        elif not 0 <= action <= size * size or (refuse_illegal and not _allows(game, action, size)):
            return lane
    return -1


@kernel(_INT(_GAMES, _STREAMS, _INTS, _FLAGS, _BOOL, _INT, _INT), inline=True)
def _move_all(
    games: Games,
    streams: Streams,
    actions: Any,
    flags: Any,
    replace: bool,
    solve_at: Int,
    size: Int,
) -> Int:
    statuses = 0
    for lane in range(len(games)):
        game = games[lane]
        if game.status != READY:
            continue
        flags[MOVED, lane] = True
        if not _allows(game, actions[lane], size):
            flags[WAS_ILLEGAL, lane] = True
            if not replace:
                game.caller_is_black = game.black_to_move
                _end(game, FORFEITED, -size * size)
                statuses |= FORFEITED
                continue
            actions[lane] = random_square(streams, lane, game.squares, size)
        _move(game, streams, lane, actions[lane], solve_at, size)
        statuses |= game.status
    return statuses


@kernel(_INT(_GAMES, _STREAMS, _INTS, _FLAGS, _BOOL, _INT, _INT))
def move(
    games: Games,
    streams: Streams,
    actions: Any,
    flags: Any,
    replace: bool,
    solve_at: Int,
    size: Int,
) -> Int:
    """Play the caller's action in every lane that is ready for one, and any random reply.

    An illegal action forfeits the game or, with `replace`, is overwritten by a random legal one.
    """
    if size == 8:
        return _move_all(games, streams, actions, flags, replace, solve_at, 8)
    return _move_all(games, streams, actions, flags, replace, solve_at, size)


@kernel(_INT(_GAMES, _STREAMS, _INT, types.int8[:, :, ::1], types.int8[::1]))
def move_and_observe(
    games: Games, streams: Streams, action: Int, observation: Any, mask: Any
) -> Int:
    """A whole step of a lone lane that needs no outside help.

    A call from Python costs more than a move does, so the single env makes just this one. It
    returns the status, negated if White is to move, or 0 and does nothing if the move is illegal.
    """
    game, size = games[0], observation.shape[2]
    if game.status != READY or not _allows(game, action, size):
        return 0
    _move(game, streams, 0, action, 0, size)
    _show(game, pointer_to(observation), pointer_to(mask), size)
    return game.status if game.black_to_move else -game.status


@kernel(_INT(_GAMES, _INTS, _INTS, _INT, _INT))
def reply(games: Games, lanes: Any, actions: Any, solve_at: Int, size: Int) -> Int:
    """Play an outside opponent's legal actions."""
    statuses = 0
    for row in range(len(lanes)):
        game = games[lanes[row]]
        _play(game, actions[row], size)
        _update_status(game, solve_at, size)
        statuses |= game.status
    return statuses


@kernel(types.void(_GAMES, _INTS, _INTS))
def adjudicate(games: Games, lanes: Any, scores: Any) -> None:
    """End episodes with the solver's scores for the side to move."""
    for row in range(len(lanes)):
        _end(games[lanes[row]], SOLVED, scores[row])


@kernel(types.void(_GAMES, _GAMES, _BOOLS))
def archive(games: Games, previous: Games, chosen: Any) -> None:
    """Keep the chosen lanes' ended games, which are about to be replaced."""
    for lane in range(len(games)):
        if chosen[lane] and games[lane].status & ENDED:
            previous[lane] = games[lane]


@kernel(_INT(_GAMES, _STREAMS, _BOOLS, types.uint64[:, ::1], _BOOLS, _BOOL, _INT, _INT, _INT))
def begin(
    games: Games,
    streams: Streams,
    chosen: Any,
    starts: Any,
    colours: Any,
    draw: bool,
    plies: Int,
    side: Int,
    size: Int,
) -> Int:
    """Begin a game in the chosen lanes. It may be over already; the caller then tries again.

    A lane draws its row of `starts` and `colours`, or else takes the one with its own number.
    """
    statuses = 0
    for lane in range(len(games)):
        if not chosen[lane]:
            continue
        game = games[lane]
        row = random_below(streams, lane, len(starts)) if draw else lane
        game.start_player, game.start_opponent = starts[row, 0], starts[row, 1]
        game.start_black_to_move = game.black_to_move = colours[row]
        game.placed = 0
        _set_board(game, starts[row, 0], starts[row, 1], size)
        for _ in range(plies):
            if game.squares or game.must_pass:
                _play(game, random_square(streams, lane, game.squares, size), size)
        if side == DRAWN:
            game.caller_is_black = random_below(streams, lane, 2) == 0
        else:
            game.caller_is_black = game.black_to_move if side == MOVER else side == BLACK
        _update_status(game, 0, size)
        if game.status == AWAITS_REPLY and game.replier == RANDOM:
            _reply_at_random(game, streams, lane, 0, size)
        statuses |= game.status
    return statuses


@kernel(types.void(_GAMES, _BYTES, _BYTES, _BOOLS, _INT), inline=True)
def _show_all(games: Games, planes: Pointer, masks: Pointer, black_to_move: Any, size: Int) -> None:
    for lane in range(len(games)):
        observation = advanced(planes, lane * PLANES * size * size)
        _show(games[lane], observation, advanced(masks, lane * (size * size + 1)), size)
        black_to_move[lane] = games[lane].black_to_move


@kernel(types.void(_GAMES, types.int8[:, :, :, ::1], types.int8[:, ::1], _BOOLS, _INT))
def observe(games: Games, observations: Any, masks: Any, black_to_move: Any, size: Int) -> None:
    """Write every lane's observation, mask and colour."""
    if size == 8:
        _show_all(games, pointer_to(observations), pointer_to(masks), black_to_move, 8)
    else:
        _show_all(games, pointer_to(observations), pointer_to(masks), black_to_move, size)


@kernel(_BOOL(_GAMES, _BOOL, types.float64, types.float64[::1], types.int64[:, ::1], _FLAGS, _INT))
def report(
    games: Games, by_discs: bool, penalty: float, rewards: Any, counts: Any, flags: Any, size: Int
) -> bool:
    """Write a step's rewards and results into zeroed arrays, and say whether any episode ended.

    The rows of `counts` are Black's discs, White's and the score.
    """
    any_ended = False
    for lane in range(len(games)):
        game = games[lane]
        if game.status & ENDED:
            any_ended = True
            outcome = (game.score > 0) - (game.score < 0)
            rewards[lane] = game.score / (size * size) if by_discs else outcome
            mover = 0 if game.black_to_move else 1
            counts[mover, lane] = popcount(game.player)
            counts[1 - mover, lane] = popcount(game.opponent)
            counts[2, lane] = game.score
            flags[HAS_ENDED, lane] = True
            flags[WAS_SOLVED, lane] = game.status == SOLVED
        if flags[WAS_ILLEGAL, lane]:
            rewards[lane] -= penalty
    return any_ended


@kernel(types.void(_GAMES, _INTS, types.uint64[:, ::1]))
def gather_boards(games: Games, lanes: Any, boards: Any) -> None:
    """Copy out some lanes' boards."""
    for row in range(len(lanes)):
        boards[row, 0], boards[row, 1] = games[lanes[row]].player, games[lanes[row]].opponent


@kernel(types.void(_GAMES, _STREAMS, _INTS, _INT))
def sample(games: Games, streams: Streams, actions: Any, size: Int) -> None:
    """A uniformly drawn legal action for every lane; the pass where there is none."""
    for lane in range(len(games)):
        actions[lane] = random_square(streams, lane, games[lane].squares, size)
