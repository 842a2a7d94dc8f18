"""Finding and hashing the user's files that decide an agent's moves.

Stored folders name each file by its role, so a role keeps its name. New roles may be added.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import itertools
import logging
import modulefinder
import os
import shlex
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from agents.spec import Files, Place, Spec, expanded
from othello_env._runtime.runs import file_digest
from othello_env.errors import InputError

# Levels of the libraries' objects. Containers and the user's own objects count as a small step.
_MAX_STATE_DEPTH, _PLAIN_STEP = 6, 1 / 32
_SCALAR = int | float | str | bytes | Path | np.generic | enum.Enum | None
_STATE_BEFORE_PLAY: dict[str, str] = {}
_OUR_PACKAGES = ("agents", "othello_cli", "othello_env", "solvers")
# A folder is known by its first files. Past this size, it is by their sizes and dates.
_MAX_FOLDER_FILES, _MAX_FOLDER_BYTES = 100_000, 2**30


def digests_of(spec: Spec) -> dict[str, str]:
    """The SHA-256 of each of the user's files and folders, as they are now."""
    files = {} if spec.kind.files is None else spec.kind.files(spec)
    return {
        role: _folder_digest(path) if path.is_dir() else file_digest(path)
        for role, path in files.items()
        if path.exists()
    }


def require_unchanged(spec: Spec, loaded: dict[str, str]) -> None:
    """Refuse to read an agent's files again if they are no longer those that were loaded."""
    present = digests_of(spec)
    if changed := [role for role in loaded if present.get(role) != loaded[role]]:
        raise InputError(
            f"the {' and the '.join(changed)} of {spec.label} changed after it was loaded, so a "
            "new process would be another agent. Put the first version back, or load it again."
        )


def named_files(spec: Spec) -> Files:
    """The argument if it is a file, and the files and folders that the options name."""
    files = {"file": spec.path} if _is_input(spec.path) else {}
    for key, value in spec.own_options.items():
        is_place = key in spec.keywords or isinstance(spec.kind.options[key], Place)
        if is_place and value and isinstance(value, str):
            path = expanded(value)
            # An engine writes in its working folder, and `/` or `..` is no checkpoint.
            is_folder = not spec.kind.is_engine and os.path.isdir(path)  # noqa: PTH112
            if _is_input(path) or (is_folder and path.resolve() not in Path.cwd().parents):
                files[key] = path
    return files


def python_files(spec: Spec) -> Files:
    """The files that the options name, the player's module and the local ones that it imports."""
    return named_files(spec) | local_modules(spec.argument.rpartition(":")[0])


def engine_files(spec: Spec) -> Files:
    """An engine's program and the files that its command names."""
    try:
        program, *words = shlex.split(spec.argument, posix=sys.platform != "win32")
    except ValueError:  # starting it will say why
        return {}
    files, folder = named_files(spec), Path(spec.options.get("cwd", ""))
    program = program.strip('"')
    is_path = os.sep in program or "/" in program
    if found := shutil.which((folder / program).absolute() if is_path else program):
        files["program"] = Path(found)
    for word in words:
        name = word.partition("=")[2] if word.startswith("-") else word  # as in --book=FILE
        path = folder / name.strip('"')
        if _is_input(path):
            files |= local_modules(str(path)) if path.suffix == ".py" else {f"file {name}": path}
    return files


def object_digests(player: Any) -> dict[str, str]:
    """What can be known of a live player or network: its source, and the values that it holds."""
    state = _state_of(player)
    player = player.func if isinstance(player, functools.partial) else player
    player = player.__self__ if inspect.ismethod(player) else player
    definition = player if inspect.isfunction(player) else type(player)
    # A script's other lines may change freely.
    name = definition.__module__ or ""
    modules = {} if name == "__main__" else local_modules(name)
    digests = {role: file_digest(path) for role, path in modules.items()}
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        if name == "__main__" or inspect.isfunction(player):
            digests["code"] = hashlib.sha256(inspect.getsource(definition).encode()).hexdigest()
    return digests | {"state": state}


@contextlib.contextmanager
def excusing_play(specs: Iterable[Spec]) -> Iterator[None]:
    """What live players change in themselves meanwhile, such as a cache, makes no new version."""
    players = [spec.innermost.player for spec in specs if spec.player is not None]
    states = [_state_of(player) for player in players]
    try:
        yield
    finally:
        for player, state in zip(players, states, strict=True):
            _STATE_BEFORE_PLAY[_state_of(player)] = state


def _state_of(player: Any) -> str:
    digest = hashlib.sha256()
    for value in _values_in(player, {}):
        digest.update(value)
    return _STATE_BEFORE_PLAY.get(digest.hexdigest(), digest.hexdigest())


def _values_in(item: Any, seen: dict[int, tuple[int, Any]], depth: float = 0) -> Iterator[bytes]:
    """The numbers, texts and arrays in an object's attributes, closure or bound arguments.

    `depth` counts the libraries' objects on the way, which soon lead to all that a process holds.
    """
    torch = sys.modules.get("torch")
    if isinstance(item, _SCALAR | set | frozenset):
        yield _text_of(item).encode()
    elif isinstance(item, np.ndarray) and item.dtype != object:
        yield item.tobytes()
    elif torch is not None and torch.is_tensor(item):
        yield item.detach().cpu().double().numpy().tobytes()
    elif id(item) in seen:
        yield b"@%d" % seen[id(item)][0]
    elif depth < _MAX_STATE_DEPTH and not isinstance(item, logging.Logger | enum.EnumType):
        seen[id(item)] = len(seen), item  # kept, or a later object might take its id
        is_plain = isinstance(item, dict | list | tuple) or _is_users(str(type(item).__module__))
        for part in _parts_of(item):
            yield from _values_in(part, seen, depth + (_PLAIN_STEP if is_plain else 1))


def _text_of(item: Any) -> str:
    """A scalar, or a set's items in an order that every process gives."""
    if isinstance(item, set | frozenset):
        return ",".join(sorted(map(_text_of, item)))
    if isinstance(item, tuple):
        return " ".join(map(_text_of, item))
    return ascii(item) if isinstance(item, _SCALAR) else type(item).__name__


def _parts_of(item: Any) -> list[Any]:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(item, torch.nn.Module):
        usual = vars(torch.nn.Module())  # hooks and registries, and `training`, which we switch
        attributes = ((name, each) for part in item.modules() for name, each in vars(part).items())
        settings = [each for name, each in attributes if name not in usual]
        return [*item.state_dict().values(), *settings, *_class_values(type(item))]
    if isinstance(item, Mapping):
        return [*item.keys(), *item.values()]
    if isinstance(item, list | tuple | deque | np.ndarray):
        return list(item.flat if isinstance(item, np.ndarray) else item)
    if isinstance(item, functools.partial):
        return [item.func, item.args, item.keywords]
    if inspect.ismethod(item):
        return [item.__self__]
    if inspect.isfunction(item):
        variables = inspect.getclosurevars(item)
        return [item.__defaults__, *variables.nonlocals.values(), *variables.globals.values()]
    if inspect.isclass(item):
        return _class_values(item)
    if inspect.ismodule(item):
        return []
    slots = [each for each in _class_members(type(item)) if inspect.ismemberdescriptor(each)]
    in_slots = [getattr(item, slot.__name__, None) for slot in slots]
    return [*getattr(item, "__dict__", {}).values(), *in_slots, *_class_values(type(item))]


def _class_values(kind: type) -> list[Any]:
    """The class attributes that are no methods, properties or slots."""
    return [each for each in _class_members(kind) if not hasattr(each, "__get__")]


def _class_members(kind: type) -> list[Any]:
    bases = [base for base in kind.__mro__ if _is_users(str(base.__module__))]
    members = (each for base in bases for each in vars(base).items())
    return [each for name, each in members if not name.startswith("__")]


@functools.lru_cache(maxsize=1024)
def _is_users(module: str) -> bool:
    """Whether a module is neither Python's, nor ours, nor an installed library's."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in _OUR_PACKAGES:
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return not any(map(_holds_installed_code, Path(file).parents))


def local_modules(source: str) -> Files:
    """The file of `MODULE` or `FILE.py`, and those of the user's modules that it imports.

    Nothing is run. The user's modules are all that are not installed into Python. If `MODULE`
    itself is installed, those of its own package count.
    """
    searched = [Path(each).absolute() for each in (*sys.path, "")]
    roots, package = [each for each in searched if not _holds_installed_code(each)], ""
    if source.endswith(".py"):
        first = expanded(source)
        roots.insert(0, first.resolve().parent)
        found = {first.stem: first} if os.path.isfile(first) else {}  # noqa: PTH113
    else:
        home = next((each for each in searched if _module_file(source, [each])), None)
        if home is not None and _holds_installed_code(home):
            roots, package = [home], source.partition(".")[0]
        found = dict(_with_parents(source, roots))
    unread = list(found.items())
    while unread:
        for imported in _imports_of(*unread.pop()):
            if not package or imported.partition(".")[0] == package:
                fresh = [each for each in _with_parents(imported, roots) if each[0] not in found]
                found.update(fresh)
                unread += fresh
    return {f"module {name}": path for name, path in sorted(found.items())}


def _holds_installed_code(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or folder == Path(os.__file__).parent


def _module_file(name: str, roots: list[Path]) -> Path | None:
    stems = [root.joinpath(*name.split(".")) for root in roots if name]
    paths = (path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")))
    return next(filter(os.path.isfile, paths), None)


def _with_parents(name: str, roots: list[Path]) -> Iterator[tuple[str, Path]]:
    """The files that importing `a.b.c` runs: those of `a`, `a.b` and `a.b.c`."""
    parts = name.split(".")
    for count in range(1, len(parts) + 1):
        module = ".".join(parts[:count])
        if parts[0] not in _OUR_PACKAGES and (path := _module_file(module, roots)):
            yield module, path


def _imports_of(name: str, path: Path) -> Iterator[str]:
    """Every name that a module imports, in its functions too. Some may not be modules."""
    try:
        blocks = [compile(path.read_bytes(), str(path), "exec", dont_inherit=True)]
    except (OSError, SyntaxError, ValueError):  # importing it will say why
        return
    package = name.split(".") if path.stem == "__init__" else name.split(".")[:-1]
    while blocks:
        block = blocks.pop()
        blocks += [each for each in block.co_consts if isinstance(each, CodeType)]
        for action, details in modulefinder.ModuleFinder().scan_opcodes(block):
            if action.endswith("_import"):
                members, module = details[-2:]
                if action == "relative_import":
                    base = package[: len(package) - details[0] + 1]
                    module = ".".join([*base, module]).strip(".")
                yield module
                yield from (f"{module}.{member}" for member in members or ())


def _is_input(path: Path) -> bool:
    """Whether it is a file, other than a log that the agent may write."""
    return os.path.isfile(path) and path.suffix != ".log"  # noqa: PTH113 (Path's may raise)


def _folder_digest(folder: Path) -> str:
    files = list(itertools.islice(_files_below(folder), _MAX_FOLDER_FILES))
    is_small = sum(path.stat().st_size for path in files) <= _MAX_FOLDER_BYTES
    digest = hashlib.sha256()
    for path in files:
        content = file_digest(path) if is_small else (path.stat().st_size, path.stat().st_mtime)
        digest.update(ascii((path.relative_to(folder).as_posix(), content)).encode())
    return digest.hexdigest()


def _files_below(folder: Path) -> Iterator[Path]:
    """A folder's files in order, without hidden ones, caches, and the results of our commands."""
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "__pycache__")
        if Path(place) != folder and ".lock" in names and "model.json" not in names:
            folders.clear()
        else:
            yield from filter(_is_input, (Path(place, n) for n in sorted(names) if n[0] != "."))
