"""From written moves to a checked game, at compiled speed."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import bit
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.errors import IllegalMoveError, InvalidMoveError, excerpt
from othello_env.formats.moves import PASSES
from othello_env.formats.records import OtherVariantError, Record, SmallBoardError
from othello_env.game import rules
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, SIZES, board_name, parse_move

STARTS = {size: Position.initial(size) for size in SIZES}
# For each size, the action of each written move in lower case.
ACTIONS_OF = {
    size: {text: action for action, text in enumerate(texts)} | dict.fromkeys(PASSES, size * size)
    for size, texts in MOVE_TEXTS.items()
}
# Some programs play 6x6 in the middle of an 8x8 board, and name its squares b2 to g7.
_INNER = {MOVE_TEXTS[8][9 + 8 * (square // 6) + square % 6]: square for square in range(36)}
_INNER |= dict.fromkeys(PASSES, 36)

# Where a game begins: at a position, or, if its record states none and no size, at the usual start
# of the size that is being read.
Start: TypeAlias = Position | int
Written: TypeAlias = Sequence[str | int]


def actions_of(moves: Written, size: int) -> list[int]:
    """The actions for numbers, or move texts in any case, with the pass in any of its spellings."""
    actions, known = [], ACTIONS_OF[size]
    with suppress(KeyError):  # The usual case, in one call.
        return list(map(known.__getitem__, moves))  # type: ignore[arg-type]
    for number, move in enumerate(moves, 1):
        action = known.get(move.strip().lower()) if isinstance(move, str) else move
        if action is None:
            raise not_a_move(number, move, size)
        if action > size * size:
            raise IllegalMoveError(f"move {number}: {move} is no action{_on(size)}")
        actions.append(action)
    return actions


def action_of(move: str, size: int) -> int:
    """The action of one written move."""
    return parse_move(ACTIONS_OF[size].get(move.strip().lower(), move), size)


def not_a_move(number: int, word: object, size: int) -> InvalidMoveError:
    """The error for what stands where the numbered move should."""
    return InvalidMoveError(
        f"move {number}: {excerpt(word)} is not a move{_on(size)}: "
        f"expected a1 to {MOVE_TEXTS[size][-2]}, or pass"
    )


def is_game(moves: Written, start: Position) -> bool:
    """Whether these moves can be played from a position."""
    try:
        replay_written(moves, start)
    except (IllegalMoveError, InvalidMoveError):
        return False
    return True


def replay_written(
    moves: Written, start: Start, tags: dict[str, str] | None = None, by_black: Sequence[bool] = ()
) -> Record:
    """The record of moves as a file gives them.

    With only a size as `start`, a game on 8x8 is passed over like one that says so. A game on a
    small board is an error that names it: a slip such as `d3d4` is a game on 4x4.
    """
    position = STARTS[start] if isinstance(start, int) else start
    if isinstance(start, int) and start > 4 and (inner := _inner_game(moves)):
        if start == 8:
            raise SmallBoardError("the moves are a whole game of 6x6 on the squares b2 to g7", 6)
        return replay(inner, position, tags, by_black)
    try:
        return replay(actions_of(moves, position.size), position, tags, by_black)
    except (IllegalMoveError, InvalidMoveError) as error:
        others = SIZES if isinstance(start, int) and len(moves) > 1 else ()
        size = next((each for each in others if each != start and is_game(moves, STARTS[each])), 0)
        if not size:
            raise
        if size == 8:
            raise OtherVariantError(size=size) from None
        raise SmallBoardError(f"{error}. On {board_name(size)} the moves are legal", size) from None


def _inner_game(moves: Written) -> list[int]:
    """The actions on 6x6, if the moves are a whole game there and no likely opening on 8x8."""
    if not 8 < len(moves) < 50 or not _INNER.keys() >= set(moves):
        return []
    actions = [_INNER[str(move)] for move in moves]
    if len(moves) < 30 and is_game(moves, STARTS[8]):
        return []
    is_whole = is_game(actions, STARTS[6]) and replay(actions, STARTS[6]).position.is_over
    return actions if is_whole else []


def replay(
    actions: Sequence[int],
    start: Position = STARTS[8],
    tags: dict[str, str] | None = None,
    by_black: Sequence[bool] = (),
) -> Record:
    """The record of `Game.from_moves`, which is too slow for a database.

    `by_black` tells, in formats that name the mover, who is said to have played each action.
    """
    written = np.frombuffer(bytearray(actions), np.uint8)
    played = np.empty(2 * len(written), np.uint8)
    count, player, opponent = _replay(start.player, start.opponent, written, played, start.size)
    if count < 0:
        Game.from_moves(actions, start)  # Raises, with the move and the cause in words.
    moves = tuple(played[:count].tolist())
    if by_black:
        _check_movers(start, moves, actions, by_black)
    final = Position(player, opponent, start.black_to_move == (count % 2 == 0), start.size)
    return Record(final, Game(start, moves, {} if tags is None else tags))


def movers(game: Game) -> list[tuple[str, str]]:
    """Each move as its player, `B` or `W`, and its text."""
    colors, texts = "BW" if game.start.black_to_move else "WB", MOVE_TEXTS[game.size]
    return [(colors[ply % 2], texts[action]) for ply, action in enumerate(game.moves)]


def _on(size: int) -> str:
    return "" if size == 8 else f" on {board_name(size)}"


def _check_movers(
    start: Position, moves: Sequence[int], actions: Sequence[int], by_black: Sequence[bool]
) -> None:
    ply_of = {action: ply for ply, action in enumerate(moves)}
    passing, texts = start.pass_action, MOVE_TEXTS[start.size]
    for number, (action, black) in enumerate(zip(actions, by_black, strict=True), 1):
        if action != passing and black != (start.black_to_move == (ply_of[action] % 2 == 0)):
            named, due = ("Black", "White") if black else ("White", "Black")
            raise IllegalMoveError(
                f"move {number}: {named} plays {texts[action]}, but it is {due}'s turn"
            )


@kernel("Tuple((int64, uint64, uint64))(uint64, uint64, uint8[::1], uint8[::1], int64)")
def _replay(
    player: Bitboard,
    opponent: Bitboard,
    written: NDArray[np.uint8],
    played: NDArray[np.uint8],
    size: Int,
) -> tuple[Int, Bitboard, Bitboard]:
    """Fill `played`, forced passes included. Gives its length, or -1, and the last board."""
    count, passing = 0, size * size
    for index in range(len(written)):
        action = np.int64(written[index])
        moves = rules.legal_moves(player, opponent, size)
        if not moves:
            moves = rules.legal_moves(opponent, player, size)
            if moves:
                player, opponent = opponent, player
                played[count] = passing
                count += 1
            if action == passing:
                continue
        if action >= passing or not moves & bit(action):
            return -1, player, opponent
        player, opponent = rules.play(player, opponent, action, size)
        played[count] = action
        count += 1
    return count, player, opponent
