"""The Gymnasium environment for language models: prompts in, replies out."""

import string
from typing import Any

import gymnasium

from othello_env.envs.single import OthelloEnv
from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import move_text
from othello_env.game.text import move_prompt, read_move

_MAX_PROMPT_LENGTH = 1024
_MAX_SAMPLED_LENGTH = 4096  # `step` takes any text, of any length
_REPLACED = "Your reply gave no legal move, so a random one was played for you.\n\n"


class OthelloTextEnv(gymnasium.Env[str, str]):
    """`OthelloText-v0`: `Othello-v0` with `move_prompt` as observation and a reply as action.

    It takes the same arguments, and `legal_moves` as in `move_prompt`. A reply in which
    `read_move` finds no move is an illegal move. A step's `info` also holds `move`, the text of
    the move that was read, or None.

    >>> env = gymnasium.make("OthelloText-v0", color="black")
    >>> prompt, info = env.reset(seed=0)
    >>> prompt, reward, terminated, truncated, info = env.step("I play **F5**.")
    >>> info["move"], info["illegal_move"]
    ('f5', False)
    """

    metadata = OthelloEnv.metadata

    def __init__(
        self,
        opponent: object = "random",
        render_mode: str | None = None,
        legal_moves: bool = True,
        **settings: Any,
    ) -> None:
        if "observation" in settings:
            raise InputError("the text env's observation is its prompt; leave out `observation`")
        self._env = OthelloEnv(opponent, render_mode, **settings)
        self._legal_moves, self.render_mode = legal_moves, render_mode
        self.observation_space = gymnasium.spaces.Text(_MAX_PROMPT_LENGTH, charset=string.printable)
        self.action_space = gymnasium.spaces.Text(
            _MAX_SAMPLED_LENGTH, min_length=0, charset=string.printable
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin an episode. `options={"position": ...}` begins it there."""
        _, info = self._env.reset(seed=seed, options=options)
        self._np_random, self._np_random_seed = self._env.np_random, self._env.np_random_seed
        return move_prompt(self.position, self._legal_moves), info

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the move that a reply names, and the opponent's answer."""
        size = self.position.size
        move = read_move(action, size)
        # An illegal action stands in for no move, so that both are charged alike.
        played = int(self._env.action_masks().argmin()) if move is None else move
        try:
            _, reward, terminated, truncated, info = self._env.step(played)
        except IllegalMoveError as error:
            if move is None and type(error) is IllegalMoveError:  # and not the opponent's
                raise InvalidMoveError(f"{excerpt(action)} names no single move") from None
            raise
        info["move"] = None if move is None else move_text(move, size)
        note = _REPLACED if info.get("illegal_move") and not terminated else ""
        prompt = note + move_prompt(self.position, self._legal_moves)
        return prompt, reward, terminated, truncated, info

    @property
    def position(self) -> Position:
        """The position now."""
        return self._env.position

    @property
    def game(self) -> Game:
        """This episode's game so far."""
        return self._env.game

    def set_opponent(self, opponent: object) -> None:
        """Have another opponent reply from the next move on."""
        self._env.set_opponent(opponent)

    def render(self) -> Any:
        """The board as `render_mode` has it."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, and an opponent that was made from a spec."""
        self._env.close()
