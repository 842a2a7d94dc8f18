"""A user's own Python player, found by name."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from othello_env.envs.players import Player, as_player
from othello_env.errors import InputError, excerpt, require_choice


def load_user_player(target: str) -> Player:
    """The player that `MODULE:NAME` or `FILE.py:NAME` names. A class is instantiated."""
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InputError(f"expected python:MODULE:NAME, not {excerpt('python:' + target)}")
    try:
        found: object = _import_file(Path(source)) if source.endswith(".py") else _import(source)
        for part in name.split("."):
            if not hasattr(found, part):
                public = [each for each in dir(found) if not each.startswith("_")]
                require_choice(f"name in {source}:", part, public[:40])
            found = getattr(found, part)
        return as_player(found() if isinstance(found, type) else found)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error


def _import(module: str) -> ModuleType:
    # An installed command, unlike `python -m`, does not look in the working directory.
    _search_also(Path.cwd())
    return importlib.import_module(module)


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
