"""Moves as tokens, for sequence models. Token 0 pads, and a pass has no token.

In the vocabulary "othello-gpt", the default on 8x8, tokens 1-60 number the squares outside the
centre. Othello-GPT reads a square's letter as its row, so they run a1, a2, ... a8, b1, ... h8.
In "squares", the default on smaller boards, a token is the square's number plus one.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env.errors import InputError, InvalidMoveError, require_choice
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, board_name, require_same_size, require_size

OTHELLO_GPT, SQUARES = "othello-gpt", "squares"
PADDING = -1  # as an action

_CENTRE = (27, 28, 35, 36)


class Vocabulary(NamedTuple):
    """The tokens of one board."""

    name: str
    size: int
    square_of: NDArray[np.int64]  # by token; PADDING for 0
    token_of: NDArray[np.int8]  # by any byte, or by PADDING; 0 for what has no token

    @property
    def longest(self) -> int:
        """The most tokens in a game."""
        return self.size**2 - 4

    def encode(self, actions: NDArray[np.integer[Any]]) -> NDArray[np.int8]:
        """The tokens of rows of actions. Passes are dropped, and the rest move to the left."""
        tokens = self.token_of[actions]
        is_token = tokens != 0
        counts = is_token.sum(axis=-1, keepdims=True)
        packed = np.zeros(tokens.shape, np.int8)
        packed[np.arange(tokens.shape[-1]) < counts] = tokens[is_token]
        return packed


def vocabulary_of(size: int, name: str | None = None) -> Vocabulary:
    """The named vocabulary, or the board's default one."""
    size = require_size(size)
    if name is None:
        name = OTHELLO_GPT if size == 8 else SQUARES
    if require_choice("tokens", name, [OTHELLO_GPT, SQUARES]) == OTHELLO_GPT and size != 8:
        raise InputError(
            f"Othello-GPT's tokens are for 8x8, but the games are for {board_name(size)}; "
            f"choose the tokens {SQUARES!r}"
        )
    return _vocabulary(name, size)


@functools.cache
def _vocabulary(name: str, size: int) -> Vocabulary:
    squares = np.arange(size * size)
    if name == OTHELLO_GPT:
        by_column = squares.reshape(size, size).T.reshape(-1)
        squares = by_column[~np.isin(by_column, _CENTRE)]
    token_of = np.zeros(256, np.int8)
    token_of[squares] = np.arange(1, len(squares) + 1)
    return Vocabulary(name, size, np.array([PADDING, *squares], np.int64), token_of)


def tokens_to_actions(
    tokens: ArrayLike, size: int = 8, vocabulary: str | None = None
) -> NDArray[np.int64]:
    """The action of each token, in the same shape. Padding, token 0, gives -1.

    `vocabulary` is "othello-gpt", the default on 8x8, or "squares", as in `make_dataset`.

    >>> tokens_to_actions([41, 28, 0]).tolist()
    [37, 43, -1]
    >>> Game.from_moves(tokens_to_actions([9, 8], size=6), size=6).transcript
    'c2b2'
    """
    square_of = vocabulary_of(size, vocabulary).square_of
    actions: NDArray[np.int64] = square_of[_integers("tokens", tokens, 0, len(square_of) - 1)]
    return actions


def actions_to_tokens(
    actions: ArrayLike | Game | Iterable[Game],
    size: int | None = None,
    vocabulary: str | None = None,
) -> NDArray[np.int64]:
    """The tokens of an action, a sequence of actions, or a `Game`, without the passes.

    Rows of actions padded with -1 keep their shape, and a list of games gives a row of
    `size * size - 4` for each. A game has its own size; bare actions are of 8x8 by default.

    >>> actions_to_tokens(Game.from_moves(["f5", "d6"])).tolist()
    [41, 28]
    >>> actions_to_tokens([8, 7], size=6).tolist()
    [9, 8]
    """
    if isinstance(actions, Iterator):
        actions = list(actions)
    if isinstance(actions, list | tuple) and actions and isinstance(actions[0], Game):
        size = actions[0].size if size is None else size
        rows = [actions_to_tokens(game, size, vocabulary) for game in actions]
        return np.array([np.pad(row, (0, size**2 - 4 - len(row))) for row in rows])
    if isinstance(actions, Game):
        size = actions.size if size is None else size
        require_same_size("the game", actions.size, "this call", require_size(size))
        if actions.start != Position.initial(size):
            raise InputError(f"tokens need the standard start, not {actions.start}")
        actions = actions.moves

    vocab = vocabulary_of(8 if size is None else size, vocabulary)
    checked = _integers("actions", actions, PADDING, vocab.size**2)
    is_refused = (vocab.token_of[checked] == 0) & (checked != PADDING)
    if checked.ndim:
        is_refused &= checked != vocab.size**2  # among other actions, a pass is left out
    if is_refused.any():
        raise InvalidMoveError(f"{MOVE_TEXTS[vocab.size][checked[is_refused][0]]} has no token")
    tokens: NDArray[np.int64] = vocab.encode(np.atleast_1d(checked)).astype(np.int64)
    if checked.ndim == 0:
        tokens = tokens[0]
    elif checked.ndim == 1:
        tokens = tokens[tokens != 0]
    return tokens


def _integers(what: str, values: Any, low: int, high: int) -> NDArray[np.int64]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidMoveError(f"rows of {what} must be of one length; pad them") from None
    if array.size and (array.dtype.kind not in "iu" or array.min() < low or array.max() > high):
        raise InvalidMoveError(f"{what} must be integers from {low} to {high}")
    return array.astype(np.int64)
