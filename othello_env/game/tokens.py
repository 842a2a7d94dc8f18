"""Othello-GPT's tokens.

Tokens 1-60 number the squares other than the four in the centre, 0 pads, and a pass has no token.
Othello-GPT reads a square's letter as its row, so they run a1, a2, ... a8, b1, ... h8.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env.errors import InputError, InvalidMoveError
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS, parse_move, require_same_size
from othello_env.game.symmetry import ACTION_IMAGES

MAX_TOKENS = 60
PADDING = -1  # as an action

_CENTRE = [parse_move(square) for square in ("d4", "e4", "d5", "e5")]
_TRANSPOSED = ACTION_IMAGES[8][4, :PASS].tolist()
SQUARE_OF_TOKEN = np.array([PADDING, *(s for s in _TRANSPOSED if s not in _CENTRE)], np.int64)
# Any byte is an index, and so is PADDING: whatever is no square gives 0.
TOKEN_OF_ACTION = np.zeros(256, np.int8)
TOKEN_OF_ACTION[SQUARE_OF_TOKEN] = np.arange(MAX_TOKENS + 1)


def tokens_to_actions(tokens: ArrayLike) -> NDArray[np.int64]:
    """The action of each of Othello-GPT's tokens, in the same shape. Padding, token 0, gives -1.

    `Game.from_moves(tokens_to_actions(row[row > 0]))` gives a row's game, with its passes.
    """
    actions: NDArray[np.int64] = SQUARE_OF_TOKEN[_integers("tokens", tokens, 0, MAX_TOKENS)]
    return actions


def actions_to_tokens(actions: ArrayLike | Game | Iterable[Game]) -> NDArray[np.int64]:
    """Othello-GPT's tokens for an action, a sequence of actions, or a `Game`, less the passes.

    Rows of actions padded with -1 keep their shape, and a list of games gives (N, 60). Each row
    is closed up where a pass was, and filled with 0.
    """
    if isinstance(actions, Iterator):
        actions = list(actions)
    if isinstance(actions, Game):
        require_same_size("the game", actions.size, "each of Othello-GPT's tokens", 8)
        if actions.start != Position.initial():
            raise InputError(f"tokens need the standard start, not {actions.start}")
        actions = actions.moves
    elif isinstance(actions, list | tuple) and actions and isinstance(actions[0], Game):
        rows = map(actions_to_tokens, actions)
        return np.array([np.pad(row, (0, MAX_TOKENS - len(row))) for row in rows])
    checked = _integers("actions", actions, PADDING, PASS)
    for action in checked[np.isin(checked, _CENTRE if checked.ndim else [*_CENTRE, PASS])][:1]:
        raise InvalidMoveError(f"{MOVE_TEXTS[8][action]} has no token")
    tokens: NDArray[np.int64] = TOKEN_OF_ACTION[checked].astype(np.int64)
    return (
        tokens[tokens != 0] if checked.ndim == 1 else closed_up(tokens) if checked.ndim else tokens
    )


def closed_up(tokens: NDArray[Any]) -> NDArray[Any]:
    """Rows of tokens, with their zeros moved to the end."""
    is_token = tokens != 0
    result = np.zeros_like(tokens)
    result[np.arange(tokens.shape[-1]) < is_token.sum(axis=-1, keepdims=True)] = tokens[is_token]
    return result


def _integers(what: str, values: Any, low: int, high: int) -> NDArray[np.int64]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidMoveError(f"rows of {what} must be of one length; pad them") from None
    if array.size and (array.dtype.kind not in "iu" or array.min() < low or array.max() > high):
        raise InvalidMoveError(f"{what} must be integers from {low} to {high}")
    return array.astype(np.int64)
