"""A user's own Python player, found by name."""

import importlib
import importlib.util
import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from othello_env.errors import (
    IllegalMoveError,
    InputError,
    InvalidMoveError,
    RunError,
    excerpt,
    require_choice,
)
from othello_env.play.players import (
    Actions,
    BatchPlayer,
    FunctionPlayer,
    Player,
    Turns,
    as_player,
    require_legal,
)

_OUR_PACKAGES = ("agents", "othello_env")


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
        return checked_player(found() if isinstance(found, type) else found)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error


def checked_player(candidate: object) -> Player:
    """A user's function or object as a player whose every move is checked."""
    player = as_player(candidate)
    return player if isinstance(player, FunctionPlayer | BatchPlayer) else _Checked(player)


@dataclass(frozen=True)
class _Checked:
    player: Player

    def choose(self, turns: Turns) -> Actions:
        # The player may write on what it is given, and the answer is judged on the original.
        shown = Turns(turns.boards.copy(), turns.black_to_move.copy(), turns.streams, turns.game)
        return require_legal(turns, self.player.choose(shown))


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


def describe_failure(error: BaseException) -> str:
    """What a player did wrong, in one line, with the place in its code if it raised."""
    if isinstance(error, RunError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    ours = tuple(str(Path(__file__).parents[2] / name) + os.sep for name in _OUR_PACKAGES)
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    text = " ".join(str(error).split())[:300]
    if not theirs and isinstance(error, IllegalMoveError | InvalidMoveError):
        return f"made an illegal move: {text}"
    place = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    return f"raised {type(error).__name__}{place}: {text}"
