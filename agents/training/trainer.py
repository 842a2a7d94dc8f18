"""`train`: work out a run's settings, and hand them to its method."""

import importlib.util
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from agents.training.settings import ADJUSTABLE, CONFIG, METHODS, Config, Settings, read_config
from othello_env._runtime.progress import Note, Progress, ignore
from othello_env._runtime.release import install_command
from othello_env._runtime.settings import checked_settings
from othello_env.errors import InputError, require_choice

_EXTRA = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib")


def train(
    method: str,
    out: str | PathLike[str] | None = None,
    *,
    config: str | PathLike[str] | None = None,
    progress: Progress = ignore,
    note: Note = ignore,
    **settings: Any,
) -> dict[str, Any]:
    """Train a network, or resume its run. It then plays as `model:FOLDER`.

    Returns a summary: `folder`, `steps`, `scores` by opponent, and against the solver
    `discs_lost`, `optimal_rate` and `by_stage`. Ctrl-C saves the run, and raises as usual.

    Args:
        method: "ppo", "distill" or "alphazero".
        out: The run's folder; `runs/METHOD-SEED` by default.
        config: Another run's `config.json`. What was chosen there applies, unless it is given here.
        progress: Is called after each update with the share done and a few words.
        note: Is called with anything that a user should know, such as that the run resumes.
        **settings: Any that `othello train METHOD --help` lists. None means the default.

    >>> train("distill", "runs/tiny", size=4, steps=16_384, teacher_games=16, ladder=[])["steps"]
    16384
    """
    struct = METHODS[require_choice("method", method, METHODS)]
    # The recipe is the other run's config, if one is named.
    recipe = Config({}, {}) if config is None else read_config(Path(config), method)
    chosen = _choices(struct, recipe, settings)
    if out is None:
        size = chosen.get("size", 8)
        board = "" if size == 8 else f"-{size}x{size}"
        out = f"runs/{method}{board}-{chosen.get('seed', 0)}"
    folder = Path(out)
    kept = {}
    if (folder / CONFIG.manifest).is_file():
        kept = _kept_on_resuming(read_config(folder / CONFIG.manifest, method), recipe)

    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"training needs the train extra ({missing[0]} is missing): {install_command('train')}"
        )
    from agents.training.alphazero import train_alphazero
    from agents.training.distill import train_distill
    from agents.training.ppo import train_ppo
    from agents.training.run import TrainingRun

    methods: dict[str, Callable[[Any, TrainingRun], dict[str, Any]]]
    methods = {"ppo": train_ppo, "distill": train_distill, "alphazero": train_alphazero}
    run = TrainingRun(folder, struct.from_chosen(kept | chosen), list(chosen), progress, note)
    return methods[method](run.settings, run)


def _choices(struct: type[Settings], recipe: Config, given: dict[str, Any]) -> dict[str, Any]:
    """The recipe's choices, under those that were given."""
    dropped = {name for name, value in given.items() if value is None}
    for name in dropped:
        require_choice("setting", name, struct.__struct_fields__)
    given = {name: value for name, value in given.items() if name not in dropped}
    dropped |= {"workers", "cluster"}  # where another run worked is not handed on
    if given.keys() & {"steps", "minutes"}:  # a new length replaces the recipe's
        dropped |= {"steps", "minutes"}
    inherited = {name: value for name, value in recipe.chosen.items() if name not in dropped}
    return inherited | checked_settings(struct, given)


def _kept_on_resuming(begun: Config, recipe: Config) -> dict[str, Any]:
    """The values that a run keeps unless others are chosen, whatever today's defaults are.

    They are the defaults that it was begun with, and all that it shares with its recipe.
    """
    return {
        name: value
        for name, value in begun.settings.items()
        if name not in ADJUSTABLE
        and (name not in begun.chosen or value == recipe.settings.get(name))
    }
