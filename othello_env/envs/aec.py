"""The PettingZoo AEC environment, in the convention of its classic games."""

from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from othello_env.envs.core import ResetNeededError
from othello_env.envs.kernel import PLANES
from othello_env.envs.rendering import RENDER_FPS, RENDER_MODES
from othello_env.envs.single import OthelloEnv
from othello_env.envs.spaces import action_space
from othello_env.errors import InputError, InvalidMoveError, excerpt, require_choice
from othello_env.game.position import Position
from othello_env.game.record import Game

BLACK, WHITE = AGENTS = ("player_0", "player_1")
_OTHER = {BLACK: WHITE, WHITE: BLACK}
_RESULT_KEYS = ("black_discs", "white_discs", "solved", "illegal_move")


class OthelloAECEnv(pettingzoo.AECEnv):  # type: ignore[misc]
    """Othello for two agents: `player_0` is Black and `player_1` is White.

    An observation is a dict. Its `observation` is (size, size, 3): the observer's discs, the other
    side's, and the observer's legal squares. Those, like its `action_mask`, are zero while it
    waits. An illegal move loses by default, as in PettingZoo's own games. Results are zero-sum, and
    a penalty is the mover's alone.

    The arguments are `OthelloEnv`'s, less `opponent`, `color` and `observation`.
    """

    metadata = {  # noqa: RUF012
        "name": "othello_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__()
        if unwanted := sorted(settings.keys() & {"opponent", "color"}):
            raise InputError(f"the AEC env takes no {unwanted[0]}: its caller plays both sides")
        if settings.get("observation", "binary") != "binary":
            raise InputError("the AEC env takes no observation: it keeps to PettingZoo's own dict")
        self._env = OthelloEnv(None, render_mode, **{"illegal": "lose", **settings})
        self._by_discs = settings.get("reward") == "discs"
        self.render_mode = render_mode
        self.possible_agents = list(AGENTS)
        size = self._env._episodes.size
        self.action_spaces = {agent: action_space(size) for agent in AGENTS}
        self.observation_spaces = {agent: _observation_space(size) for agent in AGENTS}

    def observation_space(self, agent: str) -> spaces.Dict:
        """An agent's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """An agent's action space."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a game. PettingZoo requires that options other than `position` be ignored."""
        position = (options or {}).get("position")
        self._take(*self._env.reset(seed=seed, options={"position": position}))
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}
        self._over = False

    def _take(self, planes: NDArray[np.int8], info: dict[str, Any]) -> None:
        self._planes, self._mask = planes, info.pop("action_mask")
        self._mover = self.agent_selection = BLACK if info.pop("black_to_move") else WHITE

    def step(self, action: Any) -> None:
        """Play the selected agent's action; None once the game is over."""
        if not getattr(self, "agents", None):
            raise ResetNeededError("no game is in play; call reset before step")
        if self._over:
            if action is not None:
                raise InvalidMoveError(f"the game is over: step None, not {excerpt(action)}")
            self._was_dead_step(action)
            return
        mover, other = self._mover, _OTHER[self._mover]
        planes, reward, self._over, _, info = self._env.step(action)
        self._take(planes, info)
        self.agent_selection = other
        self.rewards = {mover: reward, other: 0.0}
        self.infos[mover] = info
        if self._over:
            score = -info["score"]
            squares = self.position.size**2
            self.rewards[other] = score / squares if self._by_discs else float(np.sign(score))
            self.infos[other] |= {key: info[key] for key in _RESULT_KEYS} | {"score": score}
            # A move that was replaced did not end the game.
            self.infos[other]["illegal_move"] &= not (info["solved"] or self.position.is_over)
            self.terminations = dict.fromkeys(AGENTS, True)
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()

    def observe(self, agent: str) -> dict[str, NDArray[np.int8]]:
        """The board as `agent` sees it, and its legal actions."""
        is_mover = require_choice("agent", agent, AGENTS) == self._mover
        planes = self._planes[[0, 1, 2] if is_mover else [1, 0, 2]].transpose(1, 2, 0).copy()
        mask = self._mask.copy()
        if self._over or not is_mover:
            planes[..., 2] = mask[:] = 0
        return {"observation": planes, "action_mask": mask}

    @property
    def position(self) -> Position:
        """The position now."""
        return self._env.position

    @property
    def game(self) -> Game:
        """The game so far; `game.transcript` is its text."""
        return self._env.game

    def render(self) -> Any:
        """The board as `render_mode` has it."""
        return self._env.render()

    def close(self) -> None:
        """Close the window."""
        self._env.close()


def _observation_space(size: int) -> spaces.Dict:
    planes = spaces.Box(0, 1, (size, size, PLANES), np.int8)
    mask = spaces.Box(0, 1, (size * size + 1,), np.int8)
    return spaces.Dict({"observation": planes, "action_mask": mask})


def env(**settings: Any) -> Any:
    """The env in PettingZoo's order-enforcing wrapper. It checks actions itself."""
    return OrderEnforcingWrapper(OthelloAECEnv(**settings))


raw_env = OthelloAECEnv

if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "othello-v0", f"{__name__}:env")
