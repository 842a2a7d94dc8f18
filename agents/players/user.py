"""A user's own Python player or network, found by name."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.fingerprints import local_modules
from othello_env._runtime.runs import file_digest
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import InputError, excerpt, require_choice
from othello_env.play.guard import UserPlayer, accepts, describe, user_code
from othello_env.play.players import Player

# The digest of each of the user's modules, as it was when an agent last imported it.
_imported: dict[Path, str] = {}


def load_user_player(target: str, keywords: Mapping[str, Any], label: str) -> Player:
    """The player that `MODULE:NAME` or `FILE.py:NAME` names."""
    found, make_again = load_object("python", target, keywords)
    with _loading(target):
        return found if isinstance(found, Player) else UserPlayer(found, label, make_again)


def load_object(
    kind: str, target: str, keywords: Mapping[str, Any]
) -> tuple[Any, Callable[[], Any]]:
    """What a `python:` or `network:` spec names, and a function that makes another of it.

    A class is called with the `keywords`, and so is a function that needs no position: a factory.
    """
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InputError(f"expected {kind}:MODULE:NAME, not {excerpt(f'{kind}:{target}')}")
    with _loading(target):
        _forget_if_edited(source)
        found: Any = _import_file(Path(source)) if source.endswith(".py") else _import(kind, source)
        for part in name.split("."):
            if not hasattr(found, part):
                public = [each for each in dir(found) if not each.startswith("_")]
                require_choice(f"name in {source}:", part, public[:40])
            found = getattr(found, part)

    def make() -> Any:
        with _loading(target):
            if keywords or isinstance(found, type) or _is_factory(found):
                return _call(kind, found, name, keywords)
            return found

    return make(), make


@contextmanager
def _loading(target: str) -> Iterator[None]:
    """Run the user's code, and make whatever it raises an `InputError`."""
    try:
        with user_code():
            yield
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise_if_cancelled()
        raise InputError(f"cannot load {target}: it {describe(error)}") from error


def _is_factory(found: Any) -> bool:
    """Whether it is a function whose options all have defaults, unlike a function of *args."""
    return inspect.isfunction(found) and accepts(found) and not accepts(found, *range(20))


def _call(kind: str, maker: Any, name: str, keywords: Mapping[str, Any]) -> Any:
    if not callable(maker):
        raise InputError(f"{name} is no class or factory, so it takes no {', '.join(keywords)}")
    if accepts(maker, **keywords):
        return maker(**keywords)
    arguments = ("observations", "masks") if kind == "network" else ("position",)
    if not isinstance(maker, type) and accepts(maker, *arguments, **keywords):
        return functools.partial(maker, **keywords)
    parameters = inspect.signature(maker).parameters
    if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
        for key in keywords:
            require_choice(f"option of {name}:", key, [*parameters, "epsilon", "exact"])
    raise InputError(f"{name}({', '.join(parameters)}) needs more options: {kind}:KEY=VALUE:...")


def _forget_if_edited(source: str) -> None:
    """Have a player's modules imported again if one has changed, as in a notebook."""
    present = {path.resolve(): file_digest(path) for path in local_modules(source).values()}
    edited = [path for path, digest in present.items() if _imported.get(path, digest) != digest]
    _imported.update(present)
    if not edited:
        return
    for path in edited:
        # Python's cache cannot see an edit that keeps the size and comes within a second.
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(path))).unlink()
    # A module of another player may hold on to the edited one too, so all of them go.
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if file and name != "__main__" and Path(file).resolve() in _imported:
            del sys.modules[name]


def _import(kind: str, module: str) -> ModuleType:
    # An installed command, unlike `python -m`, does not look in the working directory.
    _search_also(Path.cwd())
    imported, own = importlib.import_module(module), Path(f"{module}.py")
    found = getattr(imported, "__file__", None)
    if own.is_file() and not (found and own.resolve() == Path(found).resolve()):
        raise InputError(
            f"another module is also called {module}; to use your file, write {kind}:{own}:NAME"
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
