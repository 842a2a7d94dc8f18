"""The native Stable-Baselines3 `VecEnv`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from othello_env.envs.core import Episodes
from othello_env.envs.many import ManyGames
from othello_env.envs.rendering import RENDER_FPS, Renderer, picture
from othello_env.envs.results import InfoColumns, View
from othello_env.envs.settings import EnvSettings
from othello_env.envs.spaces import (
    action_space,
    checked_options,
    lane_positions,
    lane_seeds,
    space_of,
)
from othello_env.errors import InputError, require_choice


class OthelloVecEnv(ManyGames, VecEnv):
    """Many games of `Othello-v0` in one array. It equals a `DummyVecEnv` of them step for step.

    `get_attr` gives each game's `position`, `game` and `last_game`, and `env_method` calls
    `action_masks`, `sample_action`, `set_opponent` and `render`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        opponent: object = "random",
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        checked = EnvSettings.from_arguments(settings, "opponent", "render_mode")
        self._renderer = Renderer(render_mode)
        self._episodes = Episodes(num_envs, opponent, checked)
        self._attributes: dict[str, list[Any]] = {"render_mode": [render_mode] * num_envs}
        self._actions: Any = None
        observation_space = space_of(checked.observation, size=checked.size)
        super().__init__(num_envs, observation_space, action_space(checked.size))
        self.metadata["render_fps"] = RENDER_FPS  # type: ignore[assignment]

    def reset(self) -> Any:
        """Begin new episodes, with the seeds and options that were set since the last reset."""
        options = [checked_options(each, "position") for each in self._options]
        given = [each.get("position") for each in options]
        positions = lane_positions(given, self.num_envs)
        seeds = lane_seeds(self._seeds, self.num_envs)
        self._episodes.reset(seeds, np.random.default_rng(), positions)
        self._reset_seeds()
        self._reset_options()
        view = self._view()
        columns = view.info(np.ones(self.num_envs, np.bool_))
        self.reset_infos = [columns.of(lane) for lane in range(self.num_envs)]
        return view.shown(self._episodes.settings.observation)

    def step_async(self, actions: NDArray[Any]) -> None:
        """Hold the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions and the replies. An episode that ends is followed at once by another."""
        episodes, form = self._episodes, self._episodes.settings.observation
        actions = episodes.checked(self._actions)
        with episodes.transaction():
            rewards, ended, columns = episodes.step(actions)
            view = self._view()
            infos = _infos(view, columns)
            if lanes := ended.nonzero()[0].tolist():
                episodes.restart(ended)
                last, view = view, self._view()
                for lane in lanes:
                    infos[lane]["terminal_observation"] = last.shown(form, lane)
                    mask, black = view.masks[lane].copy(), view.black_to_move.item(lane)
                    self.reset_infos[lane] = {"action_mask": mask, "black_to_move": black}
        return view.shown(form), rewards.astype(np.float32), ended, infos

    def _view(self) -> View:
        if self.render_mode == "human":
            self._renderer.render(self._episodes)
        return self._episodes.view()

    def _lanes(self, indices: VecEnvIndices) -> list[int]:
        return list(self._episodes.lanes(indices).tolist())

    def _getters(self) -> dict[str, Callable[[int], Any]]:
        return {
            "position": self._episodes.position,
            "game": self._episodes.game,
            "last_game": self._episodes.last_game,
            "action_masks": lambda lane: lambda: self.action_masks()[lane],
            "observation_space": lambda _: self.observation_space,
            "action_space": lambda _: self.action_space,
            "metadata": lambda _: self.metadata,
            "spec": lambda _: None,
        }

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of each env."""
        if attr_name in self._attributes:
            return [self._attributes[attr_name][lane] for lane in self._lanes(indices)]
        if attr_name not in self._getters():
            raise AttributeError(f"the Othello env has no attribute {attr_name!r}")
        return list(map(self._getters()[attr_name], self._lanes(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Store a value of the caller's own on each env, or set the `opponent`."""
        if attr_name == "opponent":
            return self.set_opponent(value, indices)
        if attr_name in (*self._getters(), "render_mode", *vars(self._episodes.settings)):
            raise InputError(f"{attr_name} cannot be set on an env that is already made")
        lanes = self._lanes(indices)
        values = self._attributes.setdefault(attr_name, [None] * self.num_envs)
        for lane in lanes:
            values[lane] = value
        return None

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call one of the single env's methods on each env."""
        lanes = self._lanes(indices)
        methods = ("action_masks", "sample_action", "set_opponent", "render")
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[lanes])
        if method_name == "sample_action":
            return list(self.sample_actions()[lanes].tolist())
        if method_name == "set_opponent":
            self.set_opponent(*method_args, indices=lanes, **kwargs)  # type: ignore[misc]
            return [None] * len(lanes)
        try:
            require_choice("method", method_name, methods)
        except InputError as error:
            raise AttributeError(str(error)) from None
        shown = lanes[:1] if self.render_mode == "human" else lanes
        return [self._renderer.render(self._episodes, lane) for lane in shown]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """No game has a Gymnasium wrapper; `VecMonitor` records episodes here."""
        return [False] * len(self._lanes(indices))

    def get_images(self) -> list[NDArray[np.uint8]]:
        """A picture of each game."""
        return [picture(self._episodes, lane) for lane in range(self.num_envs)]

    def close(self) -> None:
        """Close the window, and opponents that were made from specs."""
        self._renderer.close()
        self._episodes.close()


def _infos(view: View, parts: list[InfoColumns]) -> list[dict[str, Any]]:
    """Stable-Baselines3's form: a dict for each env."""
    infos = [
        {"action_mask": mask, "black_to_move": black, "TimeLimit.truncated": False}
        for mask, black in zip(view.masks, view.black_to_move.tolist(), strict=True)
    ]
    for lanes, columns in parts:
        having = lanes.nonzero()[0]
        for key, column in columns.items():
            values = column[having].tolist() if column.ndim == 1 else column[having]
            for lane, value in zip(having.tolist(), values, strict=True):
                infos[lane][key] = value
    return infos
