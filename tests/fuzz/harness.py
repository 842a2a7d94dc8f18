"""What a fuzz target is, and how its seeds are damaged.

Every `*_targets.py` beside this file has a dict `TARGETS`. `test_damage.py` tries each briefly,
and `python -m tests.fuzz` at length.
"""

import contextlib
import importlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from othello_env import InputError

SAMPLES = Path(__file__).parents[1] / "samples"

_PIECES = [
    *(bytes([mark]) for mark in b"()[]{};:,=\"'\\/|#%*+-. \t\r\n\0\x1a\xff0189XO"),
    *(text.encode() for text in "\ufeff\u2028\x85\xa0\xb2\u0130\u017f\u212a\u0663\uff11\u25cf"),
    *(b"pa", b"pass", b"a1", b"f5", b"B[", b"(;", b"null", b"nan", b"1e999", b"\\ud800"),
    b"9" * 5000,
    b"[" * 2000,
]
_VALUES = [None, True, -1, 0, 1, 65, 2**31, 2**70, 10**400, 1.5, float("nan"), float("inf")]
_VALUES += ["", "\n", "x", "../x", "\ud800", [], [1], [[]], {}, {"train": 3}]


@dataclass(frozen=True)
class Target:
    """A parser under test, and sound inputs for it.

    `check(data, folder)` may write in the folder, which it keeps from one input to the next. It
    refuses an input by raising `InputError`; any other exception is a fault.
    """

    check: Callable[[bytes, Path], object]
    seeds: Sequence[bytes]

    def accepts(self, data, folder):
        try:
            self.check(data, folder)
        except InputError:
            return False
        return True


def all_targets():
    targets = {}
    for path in sorted(Path(__file__).parent.glob("*_targets.py")):
        targets |= importlib.import_module(f"tests.fuzz.{path.stem}").TARGETS
    return targets


def in_sample(sample, name, check):
    """A target that calls `check` on a stored sample folder whose file `name` is the input."""

    def replaced(data, folder):
        shutil.copytree(SAMPLES / sample, folder, dirs_exist_ok=True)
        (folder / name).write_bytes(data)
        check(folder)

    return Target(replaced, [(SAMPLES / sample / name).read_bytes()])


@contextlib.contextmanager
def no_refusal():
    """A block in which even a clean error is a fault, such as reading what was just written."""
    try:
        yield
    except InputError as error:
        raise AssertionError(f"refused: {error}") from error


def damaged(data, rng):
    """The data with one edit: a value changed inside its JSON, or a few bytes replaced."""
    if rng.random() < 0.7:
        with contextlib.suppress(ValueError, RecursionError):
            return _with_another_value(data, rng)
        with contextlib.suppress(ValueError, RecursionError):
            lines = data.removesuffix(b"\n").split(b"\n")
            row = rng.randrange(len(lines))
            lines[row] = _with_another_value(lines[row], rng)
            return b"\n".join(lines) + b"\n"
    at, other = rng.randint(0, len(data)), rng.randint(0, len(data))
    piece = rng.choice([rng.choice(_PIECES), data[other : other + rng.randint(0, 12)]])
    return data[:at] + piece + data[at + rng.randint(0, 4) :]


def _with_another_value(data, rng):
    root = [json.loads(data)]
    node, key = rng.choice(list(_places(root)))
    if node is not root and rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(_VALUES)
    return json.dumps(root[0]).encode()


def _places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])
