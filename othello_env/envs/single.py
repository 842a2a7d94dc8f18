"""The Gymnasium environment."""

import copy
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from othello_env.envs.core import Episodes
from othello_env.envs.kernel import PLANES, READY, move_and_observe
from othello_env.envs.rendering import RENDER_FPS, RENDER_MODES, Renderer
from othello_env.envs.settings import EnvSettings
from othello_env.envs.spaces import (
    action_space,
    as_action,
    checked_options,
    in_form,
    lane_positions,
    lane_seeds,
    space_of,
)
from othello_env.game.position import Position
from othello_env.game.record import Game

_INT8 = np.dtype(np.int8)


class OthelloEnv(gymnasium.Env[Any, Any]):
    """`Othello-v0`: one game of Othello against an opponent, or with the caller on both sides.

    The observation is `MultiBinary((3, 8, 8))`: the mover's discs, the other side's, and the legal
    squares. The action is `Discrete(65)`: a1 = 0 ... h8 = 63, and 64 for the pass, which is a step
    when forced. On a board of size n these are (3, n, n) and n * n + 1, and the pass is n * n.

    `info` holds `action_mask`, `black_to_move` and `illegal_move`. The last step adds
    `black_discs`, `white_discs`, `score` (for the side that gets the reward) and `solved`. An
    episode terminates when neither side can move, or at `solve_at`. It is never truncated.

    >>> env = gymnasium.make("Othello-v0", color="black")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(37)  # f5
    >>> env.game.transcript[:2], reward, terminated
    ('f5', 0.0, False)

    Args:
        opponent: An agent spec, an agent, a square array of weights, a function from a `Position`
            to a move, or an object with `act_batch` or `act_games`. With None, each reward goes to
            the side that just moved.
        render_mode: `ansi`, `rgb_array` or `human`.
        size: The board's: 4, 6 or 8.
        color: The caller's: `black`, `white` or `random`. From a given start position, `random`
            means the side to move.
        reward: `outcome` for +1, 0 or -1 at the end, or `discs` for score / size ** 2.
        illegal: `replace` plays a random legal move in place of an illegal one; `lose` ends the
            game as the worst loss; `raise` makes it an error.
        illegal_penalty: Taken from the reward of a step whose move was replaced.
        observation: `binary`; `box` for the same planes as a float32 `Box`; or `dict` for those
            under `observations`, with the mask under `action_mask`.
        opening_plies: Random plies before the first observation.
        solve_at: A move that leaves this many empties or fewer ends the episode with the exact
            result. 0 is off.
        regret_at: For a move made with this many empties or fewer, `info` holds `regret`, the
            discs that it lost, and the `value` and `move_scores` of its position. 0 is off.
        regret_weight: Adds `-regret_weight * regret / size ** 2` to that step's reward.
        start_positions: Boards or positions from which each episode draws its start.
        solver_threads: Threads for `solve_at` and `regret_at`.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, opponent: object = "random", render_mode: str | None = None, **settings: Any
    ) -> None:
        checked = EnvSettings.from_arguments(settings, "opponent", "render_mode")
        self._renderer = Renderer(render_mode)
        self._episodes = Episodes(1, opponent, checked)
        self._replaces = checked.illegal == "replace"
        self.render_mode = render_mode
        self.observation_space = space_of(checked.observation, size=checked.size)
        self.action_space = action_space(checked.size)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. `options={"position": ...}` begins it there, with no random opening."""
        given = checked_options(options, "position").get("position")
        positions = lane_positions(given, 1)
        seeds = lane_seeds(seed, 1)
        super().reset(seed=seeds[0])
        if seed is None and not positions and self._episodes.started:
            with self._episodes.transaction():
                self._episodes.restart(np.ones(1, np.bool_))
        else:
            self._episodes.reset(seeds, self.np_random, positions)
        return self._show()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action, and the opponent's reply."""
        episodes = self._episodes
        size = episodes.size
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action <= size * size:
            action = as_action(action, size)
        # The usual step, a legal move with no solver and at most a random reply, is one kernel.
        if episodes.steps_in_one_kernel and self.render_mode != "human":
            observation = np.empty((PLANES, size, size), _INT8)
            mask = np.empty(size * size + 1, _INT8)
            # The status is negative if White is to move, and 0 if the action was illegal.
            status = move_and_observe(episodes.games, episodes.streams, action, observation, mask)
            info = {"action_mask": mask, "black_to_move": status > 0}
            if self._replaces:
                info["illegal_move"] = False
            if status == READY or status == -READY:
                return observation, 0.0, False, False, info
            if status:
                result = episodes.result(episodes.new_flags())
                return observation, result.rewards.item(), True, False, info | result.info[0].of(0)
        actions = episodes.checked([action])
        with episodes.transaction():
            result = episodes.step(actions)
        observation, info = self._show()
        for columns in result.info:
            info.update(columns.of(0))
        return observation, result.rewards.item(), result.ended.item(), False, info

    def _show(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        view = self._episodes.view()
        info = {"action_mask": view.masks[0], "black_to_move": view.black_to_move.item()}
        form = self._episodes.settings.observation
        return in_form(form, view.observations[0], view.masks[0]), info

    @property
    def np_random(self) -> np.random.Generator:
        """Assigning a generator seeds the games' random streams from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._episodes.draw_from(generator)

    @property
    def position(self) -> Position:
        """The position now."""
        return self._episodes.position(0)

    @property
    def game(self) -> Game:
        """This episode's game so far; `game.transcript` is its text."""
        return self._episodes.game(0)

    @property
    def last_game(self) -> Game | None:
        """The game of the last episode that ended, which outlives a reset."""
        return self._episodes.last_game(0)

    def action_masks(self) -> NDArray[np.int8]:
        """The mask of legal actions, under the name that MaskablePPO asks for."""
        self._episodes.require_started()
        mask: NDArray[np.int8] = self._episodes.view().masks[0]
        return mask

    def sample_action(self) -> int:
        """A random legal action. It follows `reset`'s seed, and has no effect on the game."""
        return int(self._episodes.sample()[0])

    def set_opponent(self, opponent: object) -> None:
        """Have another opponent reply from the next move on."""
        self._episodes.set_opponent(opponent)

    def render(self) -> Any:
        """The board as `render_mode` has it."""
        return self._renderer.render(self._episodes)

    def close(self) -> None:
        """Close the window, and an opponent that was made from a spec."""
        self._renderer.close()
        self._episodes.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> "OthelloEnv":
        # Tree search copies at every node. What a game cannot change is shared.
        twin = memo[id(self)] = object.__new__(type(self))
        for name, value in vars(self).items():
            shared = name in ("spec", "observation_space")
            vars(twin)[name] = value if shared else copy.deepcopy(value, memo)
        return twin
