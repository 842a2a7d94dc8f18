"""From written moves to a checked game, at compiled speed."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import IllegalMoveError, InvalidMoveError, excerpt
from othello_env.formats.records import Record
from othello_env.game import rules
from othello_env.game.intrinsics import bit
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS

START = Position.initial()
# One written move, for patterns that ignore case.
MOVE = r"(?:[a-h][1-8]|pass|pa|ps|--)"
ACTION_OF = {text: action for action, text in enumerate(MOVE_TEXTS[8])} | dict.fromkeys(
    ("pa", "ps", "--"), PASS
)
split_moves = re.compile(MOVE).findall


def actions_of(words: Iterable[str]) -> list[int]:
    """The actions for move texts in any case, with the pass in any of its spellings."""
    actions = []
    for number, word in enumerate(words, 1):
        action = ACTION_OF.get(word.strip().lower())
        if action is None:
            raise not_a_move(number, word)
        actions.append(action)
    return actions


def not_a_move(number: int, word: object) -> InvalidMoveError:
    """The error for what stands where the numbered move should."""
    return InvalidMoveError(
        f"move {number}: {excerpt(word)} is not a move: expected a1 to h8, or pass"
    )


def replay(
    actions: Sequence[int],
    start: Position = START,
    tags: dict[str, str] | None = None,
    by_black: Sequence[bool] = (),
) -> Record:
    """The record of `Game.from_moves`, which is too slow for a database.

    `by_black` tells, in formats that name the mover, who is said to have played each action.
    """
    written = np.frombuffer(bytearray(actions), np.uint8)
    played = np.empty(2 * len(written), np.uint8)
    count, player, opponent = _replay(start.player, start.opponent, written, played)
    if count < 0:
        Game.from_moves(actions, start)  # Raises, with the move and the cause in words.
    moves = tuple(played[:count].tolist())
    if by_black:
        _check_movers(start, moves, actions, by_black)
    final = Position(player, opponent, start.black_to_move == (count % 2 == 0))
    return Record(final, Game(start, moves, {} if tags is None else tags))


def movers(game: Game) -> list[tuple[str, str]]:
    """Each move as its player, `B` or `W`, and its text."""
    colors = "BW" if game.start.black_to_move else "WB"
    return [(colors[ply % 2], MOVE_TEXTS[8][action]) for ply, action in enumerate(game.moves)]


def _check_movers(
    start: Position, moves: Sequence[int], actions: Sequence[int], by_black: Sequence[bool]
) -> None:
    ply_of = {action: ply for ply, action in enumerate(moves)}
    for number, (action, black) in enumerate(zip(actions, by_black, strict=True), 1):
        if action != PASS and black != (start.black_to_move == (ply_of[action] % 2 == 0)):
            named, due = ("Black", "White") if black else ("White", "Black")
            raise IllegalMoveError(
                f"move {number}: {named} plays {MOVE_TEXTS[8][action]}, but it is {due}'s turn"
            )


@kernel("Tuple((int64, uint64, uint64))(uint64, uint64, uint8[::1], uint8[::1])")
def _replay(
    player: Bitboard, opponent: Bitboard, written: NDArray[np.uint8], played: NDArray[np.uint8]
) -> tuple[Int, Bitboard, Bitboard]:
    """Fill `played`, forced passes included. Gives its length, or -1, and the last board."""
    count = 0
    for index in range(len(written)):
        action = np.int64(written[index])
        moves = rules.legal_moves(player, opponent, 8)
        if not moves:
            moves = rules.legal_moves(opponent, player, 8)
            if moves:
                player, opponent = opponent, player
                played[count] = PASS
                count += 1
            if action == PASS:
                continue
        if action >= PASS or not moves & bit(action):
            return -1, player, opponent
        player, opponent = rules.play(player, opponent, action, 8)
        played[count] = action
        count += 1
    return count, player, opponent
