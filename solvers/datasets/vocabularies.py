"""How the moves of a whole game become tokens. 0 pads, and a pass has no token."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import InputError, require_choice
from othello_env.game.squares import board_name
from othello_env.game.tokens import PADDING, SQUARE_OF_TOKEN

OTHELLO_GPT, SQUARES = "othello-gpt", "squares"


class Vocabulary(NamedTuple):
    """The tokens of one board."""

    size: int
    square_of: NDArray[np.int64]  # by token; PADDING for 0
    token_of: NDArray[np.int8]  # by any byte; 0 for what is no square

    @property
    def longest(self) -> int:
        """The most tokens in a game."""
        return self.size**2 - 4


def require_vocabulary(name: str, size: int) -> None:
    """Refuse a name that is unknown, or that is for another board."""
    if require_choice("tokens", name, [OTHELLO_GPT, SQUARES]) == OTHELLO_GPT and size != 8:
        raise InputError(
            f"Othello-GPT's tokens are for 8x8, but the games are for {board_name(size)}; "
            f"choose the tokens {SQUARES!r}"
        )


@functools.cache
def vocabulary(name: str, size: int) -> Vocabulary:
    """Othello-GPT's tokens, or each square's number plus one."""
    require_vocabulary(name, size)
    square_of = SQUARE_OF_TOKEN if name == OTHELLO_GPT else np.arange(PADDING, size * size)
    token_of = np.zeros(256, np.int8)
    token_of[square_of] = np.arange(len(square_of))
    return Vocabulary(size, square_of, token_of)
