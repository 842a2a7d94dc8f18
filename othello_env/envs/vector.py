"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from othello_env.envs.core import Episodes
from othello_env.envs.many import ManyGames
from othello_env.envs.rendering import RENDER_FPS, RENDER_MODES, Renderer
from othello_env.envs.results import InfoColumns, LaneMask, StepResult, View
from othello_env.envs.settings import EnvSettings
from othello_env.envs.spaces import (
    action_space,
    checked_options,
    lane_positions,
    lane_seeds,
    space_of,
)
from othello_env.errors import InputError, require_choice
from othello_env.game.position import Position
from othello_env.game.record import Game

_Info = dict[str, Any]


class OthelloVectorEnv(ManyGames, VectorEnv[Any, Any, NDArray[Any]]):
    """Many games of `Othello-v0` in one array; `gymnasium.make_vec` makes it.

    It takes `OthelloEnv`'s arguments, and equals a `SyncVectorEnv` of them step for step.

    >>> envs = OthelloVectorEnv(1024, opponent="random")
    >>> observations, info = envs.reset(seed=0)
    >>> observations, rewards, terminated, truncated, info = envs.step(envs.sample_actions())
    >>> observations.shape
    (1024, 3, 8, 8)
    """

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        opponent: object = "random",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        checked = EnvSettings.from_arguments(settings, "opponent", "render_mode", "autoreset_mode")
        modes = [mode.value for mode in AutoresetMode]
        name = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = AutoresetMode(require_choice("autoreset_mode", name, modes))
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._renderer = Renderer(render_mode)
        self._episodes = Episodes(num_envs, opponent, checked)
        self.num_envs = self._episodes.count
        self.render_mode, self._form = render_mode, checked.observation
        self.single_observation_space = space_of(checked.observation, size=checked.size)
        self.single_action_space = action_space(checked.size)
        self.observation_space = space_of(checked.observation, self.num_envs, checked.size)
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, checked.size**2 + 1))
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self._ended = np.zeros(self.num_envs, np.bool_)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, _Info]:
        """Begin new episodes; env i takes `seed + i`.

        `options["position"]` is one position for all or a list with one for each, and
        `options["reset_mask"]` limits the reset to some envs.
        """
        given = checked_options(options, "position", "reset_mask")
        positions = lane_positions(given.get("position"), self.num_envs)
        chosen = self._checked_mask(given.get("reset_mask", self._everywhere))
        seeds = lane_seeds(seed, self.num_envs)
        super().reset(seed=seeds[0])
        self._episodes.reset(seeds, self.np_random, positions, chosen)
        self._ended[chosen] = False
        view = self._view()
        columns = view.info(self._everywhere)
        return view.shown(self._form), _info([columns if chosen.all() else columns.within(chosen)])

    def _checked_mask(self, given: Any) -> LaneMask:
        mask = np.array(given)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(
                f"reset_mask must be a bool array of shape ({self.num_envs},), "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        if not mask.all():
            self._episodes.require_started()
        return mask

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], LaneMask, LaneMask, _Info]:
        """Play one action in each game, and the opponent's replies."""
        episodes, final_info = self._episodes, {}
        next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        checked = episodes.checked(actions, allow_ended=next_step)
        with episodes.transaction():
            result = episodes.step(checked, restart=self._ended if next_step else None)
            rewards, ended, columns = result
            if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
                final_info = _final_info(episodes.view(), result, self._form)
                columns = [each.within(~ended) for each in columns]
                episodes.restart(ended)
        self._ended = ended.copy()
        view = self._view()
        info = _info([view.info(self._everywhere), *columns])
        info.update(final_info)
        return view.shown(self._form), rewards, ended, np.zeros(self.num_envs, np.bool_), info

    def _view(self) -> View:
        if self.render_mode == "human":
            self.render()
        return self._episodes.view()

    @property
    def np_random(self) -> np.random.Generator:
        """Assigning a generator seeds the games' random streams from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._episodes.draw_from(generator)

    def position(self, index: int) -> Position:
        """One env's position."""
        return self._episodes.position(index)

    def game(self, index: int) -> Game:
        """One env's game so far."""
        return self._episodes.game(index)

    def last_game(self, index: int) -> Game | None:
        """The game of the last episode that ended in one env, which outlives the autoreset."""
        return self._episodes.last_game(index)

    def render(self) -> Any:
        """A frame for each env; `human` shows the first env alone."""
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._episodes)
        return tuple(self._renderer.render(self._episodes, lane) for lane in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, and opponents that were made from specs."""
        self._renderer.close()
        self._episodes.close()


def _info(parts: list[InfoColumns]) -> _Info:
    """Gymnasium's form: each key has a companion that says which envs have it."""
    info = {}
    for lanes, columns in parts:
        for key, column in columns.items():
            info[key], info["_" + key] = column, lanes.copy()
    return info


def _final_info(view: View, result: StepResult, form: str) -> _Info:
    ended = result.ended
    observations = np.full(len(ended), None, object)
    for lane in ended.nonzero()[0].tolist():
        observations[lane] = view.shown(form, lane)
    parts = [each.within(ended) for each in (view.info(np.ones_like(ended)), *result.info)]
    return {
        "final_obs": observations,
        "_final_obs": ended.copy(),
        "final_info": _info(parts),
        "_final_info": ended.copy(),
    }
