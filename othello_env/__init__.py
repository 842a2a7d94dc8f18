"""Othello: the rules, file formats and reinforcement-learning environments."""

import gymnasium
import lazy_loader

# The exports are listed in __init__.pyi and load on first use, which keeps numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "Othello-v0" not in gymnasium.registry:
    # The env enforces the order of calls itself, so `make` returns it bare: a wrapper would slow
    # each step and hide `action_masks`.
    gymnasium.register(
        "Othello-v0",
        entry_point="othello_env.envs.single:OthelloEnv",
        vector_entry_point="othello_env.envs.vector:OthelloVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
    gymnasium.register(
        "OthelloText-v0",
        entry_point="othello_env.envs.text:OthelloTextEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
