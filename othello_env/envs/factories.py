"""The envs whose libraries are optional, and so are imported only on use."""

import importlib.util
from typing import TYPE_CHECKING, Any

from othello_env._runtime.release import install_command
from othello_env.errors import require_int

if TYPE_CHECKING:
    from othello_env.envs.sb3 import OthelloVecEnv


def sb3_vec_env(num_envs: int = 1, *, seed: int | None = None, **arguments: Any) -> "OthelloVecEnv":
    """A native Stable-Baselines3 `VecEnv` of `num_envs` games, with `Othello-v0`'s arguments.

    >>> sb3_vec_env(4, size=6, opponent="greedy").reset().shape
    (4, 3, 6, 6)
    """
    _require("stable_baselines3", extra="train")
    from othello_env.envs.sb3 import OthelloVecEnv

    first_seed = None if seed is None else require_int("seed", seed, 0)
    envs = OthelloVecEnv(num_envs, **arguments)
    if first_seed is not None:
        envs.seed(first_seed)
    return envs


def aec_env(**arguments: Any) -> Any:
    """A PettingZoo AEC env, with `Othello-v0`'s arguments less `opponent` and `color`.

    >>> aec_env(size=6).possible_agents
    ['player_0', 'player_1']
    """
    _require("pettingzoo", extra="pettingzoo")
    from othello_env.envs.aec import env

    return env(**arguments)


def _require(library: str, extra: str) -> None:
    if importlib.util.find_spec(library) is None:
        raise ModuleNotFoundError(
            f"this env needs {library}: {install_command(extra)}", name=library
        )
