"""A user's own Python player, found by name."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.agent import Agent
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import (
    InputError,
    excerpt,
    require_choice,
)
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards, legal_squares
from othello_env.game.position import Position
from othello_env.play.guard import UserPlayer, accepts, as_player, describe, user_code
from othello_env.play.players import Player

_Checked = UserPlayer  # its name in the first release's pickles


def load_user_player(target: str, keywords: Mapping[str, Any], label: str) -> Player:
    """The player that `MODULE:NAME` or `FILE.py:NAME` names.

    A class is called with the `keywords`, and so is a function that needs no position: a factory.
    """
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InputError(f"expected python:MODULE:NAME, not {excerpt('python:' + target)}")
    try:
        with user_code():
            found: Any = _import_file(Path(source)) if source.endswith(".py") else _import(source)
            for part in name.split("."):
                if not hasattr(found, part):
                    public = [each for each in dir(found) if not each.startswith("_")]
                    require_choice(f"name in {source}:", part, public[:40])
                found = getattr(found, part)
            if keywords or isinstance(found, type) or _needs_no_position(found):
                found = _made(found, name, keywords)
            return as_player(found, label)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise_if_cancelled()
        raise InputError(f"cannot load {target}: it {describe(error)}") from error


def load_the_rules(size: int) -> None:
    """Use the kernels that a player is likely to, so that loading them costs it no time."""
    start = Position.initial(size)
    move = Agent(UserPlayer(lambda _: start.legal_moves()[0]), "", 0).act(start)
    batch = PositionBatch([start.play(move).canonical().transform(0)])
    _ = (
        batch.observations,
        batch.masks,
        legal_squares(as_boards(batch, size), size),
        Position(1, 0).score,
    )


def _needs_no_position(found: Any) -> bool:
    """Whether it is a factory whose options all have defaults, unlike a function of *args."""
    return inspect.isfunction(found) and accepts(found) and not accepts(found, *range(20))


def _made(maker: Any, name: str, keywords: Mapping[str, Any]) -> Any:
    if not callable(maker):
        raise InputError(f"{name} is no class or factory, so it takes no {', '.join(keywords)}")
    if accepts(maker, **keywords):
        return maker(**keywords)
    if not isinstance(maker, type) and accepts(maker, "position", **keywords):
        return functools.partial(maker, **keywords)
    parameters = inspect.signature(maker).parameters
    if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
        for key in keywords:
            require_choice(f"option of {name}:", key, [*parameters, "epsilon", "exact"])
    raise InputError(f"{name}({', '.join(parameters)}) needs more options: python:KEY=VALUE:...")


def _import(module: str) -> ModuleType:
    # An installed command, unlike `python -m`, does not look in the working directory.
    _search_also(Path.cwd())
    imported, own = importlib.import_module(module), Path(f"{module}.py")
    found = getattr(imported, "__file__", None)
    if own.is_file() and not (found and own.resolve() == Path(found).resolve()):
        raise InputError(
            f"another module is also called {module}; to use your file, write python:{own}:NAME"
        )
    return imported


def _import_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    # Named by its path, since two players may well both live in an agent.py.
    name = str(path.with_suffix("")).replace(".", "_")
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: no such file")
    _search_also(path.parent)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_also(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
