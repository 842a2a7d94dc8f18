"""A spec, `[label=]name[:key=value,...][:ARGUMENT]`: its grammar, its options and its kind."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from othello_env.errors import InputError, excerpt, require_choice
from othello_env.game.squares import SIZES
from othello_env.play.players import Player

MAX_EXACT = 36  # all of 6x6

Files: TypeAlias = dict[str, Path]  # by what each is to the agent

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DRIVE = re.compile(r"=[A-Za-z]$")  # On Windows, the colon after this is part of a path.
_OPTION_LIST = re.compile(r"\s*[A-Za-z_]\w*\s*=")


@dataclass(frozen=True)
class Range:
    """An option that is a number: a whole one if `low` is."""

    low: float
    high: float

    @property
    def type(self) -> str:
        return "integer" if isinstance(self.low, int) else "number"

    def read(self, key: str, text: str) -> float:
        whole = isinstance(self.low, int)
        try:
            value = int(text) if whole else float(text)
        except ValueError:
            value = float("nan")
        if not self.low <= value <= self.high:
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{key} must be {kind} from {self}, not {excerpt(text)}")
        return value

    def __str__(self) -> str:
        return f"{self.low:.16g} to {self.high:.16g}"


@dataclass(frozen=True)
class Place:
    """An option that names a "file" or a "folder", or is a `word` that stands for one of ours."""

    type: str
    word: str | None = None

    def read(self, key: str, text: str) -> str:
        if text == self.word:
            return text
        path = str(expanded(text))
        exists = os.path.isdir if self.type == "folder" else os.path.isfile  # Path's may raise
        if not text or not exists(path):
            raise InputError(f"{key} must be {self}, not {excerpt(text)}")
        return path

    def __str__(self) -> str:
        return f"a {self.type} or {self.word}" if self.word else f"a {self.type}"


@dataclass(frozen=True)
class Text:
    """An option that is one of `choices`, or any text if there are none."""

    choices: tuple[str, ...] = ()
    type = "text"

    def read(self, key: str, text: str) -> str:
        return require_choice(key, text, self.choices) if self.choices else text

    def __str__(self) -> str:
        return " or ".join(self.choices) or "text"


@dataclass(frozen=True)
class Flag:
    """An option that is true or false."""

    type = "boolean"

    def read(self, key: str, text: str) -> bool:
        if text.lower() not in ("true", "false", "1", "0"):
            raise InputError(f"{key} must be {self}, not {excerpt(text)}")
        return text.lower() in ("true", "1")

    def __str__(self) -> str:
        return "true or false"


Options: TypeAlias = Mapping[str, Range | Place | Text | Flag]
COMMON_OPTIONS: Options = {"epsilon": Range(0.0, 1.0), "exact": Range(0, MAX_EXACT)}


@dataclass(frozen=True)
class Kind:
    """A row of the registry: how to build the agents of one name, and their traits.

    `build` takes the spec and the seconds allowed for a move. Those are None if nothing is timed,
    and infinite under a clock alone. Threads share the player that it gives, unless that has a
    process. Specs are pickled, so the functions here cannot be lambdas.
    """

    summary: str
    build: Callable[["Spec", float | None], Player]
    options: Options = field(default_factory=dict)
    argument: str = ""  # how `othello agents` shows it; empty if there is none
    batch_size: int = 2500  # games to play in step, unless an option makes the moves costlier
    sizes: tuple[int, ...] = SIZES  # a built player may state fewer, as its file decides
    files: Callable[["Spec"], Files] | None = None  # the user's files that decide its moves
    searches: bool = False  # it uses the pattern weights, and calls the solver by itself
    solves: bool = False  # its every move is exact, so `exact` adds nothing
    is_network: bool = False
    is_user_code: bool = False  # options that are not ours are its own
    is_engine: bool = False  # it needs a process, which follows one game at a time
    is_remote: bool = False  # it asks a server
    needs_history: bool = False  # it can only be given the moves from the standard start


@dataclass(frozen=True)
class Spec:
    """A checked spec. `label` is the whole text unless the spec gives one."""

    text: str
    label: str
    name: str
    kind: Kind = field(compare=False, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    argument: str = ""
    player: Any = None  # a live Python object or a table of weights, in place of `argument`

    @property
    def innermost(self) -> "Spec":
        """This spec, or if it stands for the caller's own `Agent`, that agent's."""
        inner = getattr(self.player, "spec", None)
        return inner.innermost if isinstance(inner, Spec) else self

    @property
    def own_options(self) -> dict[str, Any]:
        """Those that not every agent has."""
        return {key: value for key, value in self.options.items() if key not in COMMON_OPTIONS}

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that go to the user's own class or factory."""
        options = self.own_options.items()
        return {key: value for key, value in options if key not in self.kind.options}

    @property
    def path(self) -> Path:
        """The argument as a file's name."""
        return expanded(self.argument)

    @property
    def batch_size(self) -> int:
        """How many games to play in step: many if the moves are cheap, and otherwise few."""
        ours = {key: value for key, value in self.options.items() if key not in self.keywords}
        depth, exact = ours.get("depth", 0), ours.get("exact", 0)
        has_budget = "time" in ours or "nodes" in ours
        if has_budget or depth > 8 or exact > 18 or ours.get("playouts", 0) > 10_000:
            return 1
        if depth > 4 or exact > 10:
            return 4
        return 16 if depth or ours.get("simulations") else self.kind.batch_size


def expanded(name: str) -> Path:
    """A path with its `~` expanded, which no shell does inside a spec."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)


def read_spec(text: str, kinds: Mapping[str, Kind]) -> Spec:
    """Check the text of a spec against the known kinds."""
    if not isinstance(text, str):
        raise InputError(f"an agent spec is text, such as 'search:depth=6', not {excerpt(text)}")
    head, _, rest = text.partition(":")
    label, labelled, name = head.rpartition("=")
    if labelled and not label.strip():
        raise InputError(f"the label before = is empty in {excerpt(text)}")
    if "\0" in text:
        raise InputError(f"an agent spec cannot hold a NUL: {excerpt(text)}")
    if _CONTROL.search(label or text):
        raise InputError(f"an agent's name cannot hold control characters: {excerpt(text)}")
    if name.strip() not in kinds and (meant := _spec_for_path(text)):
        raise InputError(f"{excerpt(text)} is a path and not an agent; write {meant}")
    name = require_choice("agent", name.strip(), kinds)
    kind = kinds[name]
    allowed = {**kind.options, **COMMON_OPTIONS}
    listed, argument = _split(rest, kind, allowed)
    if kind.argument and not argument.strip():
        raise InputError(f"{name} needs an argument: write {name}:{kind.argument}")
    if argument and not kind.argument:
        raise InputError(f"{name} takes no argument, but {excerpt(argument)} follows it")
    target, _, last = argument.rpartition(":")
    if kind.is_user_code and target and _OPTION_LIST.match(last):
        meant = f"{name}:{listed}{',' if listed else ''}{last}:{target}"
        raise InputError(f"options come first, before {kind.argument}: write {meant}")
    try:
        options = _read_options(listed, allowed, kind.is_user_code)
    except InputError as error:
        raise InputError(f"agent {excerpt(text)}: {error}") from None
    return Spec(text, (label or text).strip(), name, kind, options, argument)


def _spec_for_path(text: str) -> str | None:
    """The spec that was probably meant, if the text names a file or a folder."""
    if not text or not os.path.exists(path := expanded(text)):  # noqa: PTH110
        return None
    if path.suffix == ".py":
        return f"python:{text}:NAME"
    is_model = path.is_dir() or path.suffix in (".zip", ".json", ".safetensors")
    return f"{'model' if is_model else 'weights'}:{text}"


def _split(rest: str, kind: Kind, allowed: Options) -> tuple[str, str]:
    """The options and the argument. A file such as `lr=3.csv` is not taken for options."""
    first, colon, after = rest.partition(":")
    if _DRIVE.search(first) and os.path.splitdrive(f"{first[-1]}:")[0] and after[:1] in ("/", "\\"):
        folder, colon, after = after.partition(":")
        first += f":{folder}"
    known = first.partition("=")[0].strip() in allowed
    if not kind.argument or (_OPTION_LIST.match(first) and (colon or known)):
        return first, after
    return "", rest


def _read_options(listed: str, allowed: Options, takes_others: bool) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for item in listed.split(",") if listed.strip() else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"expected key=value, not {excerpt(item)}; keys: {', '.join(allowed)}")
        if key in options:
            raise InputError(f"{key} is given twice")
        if takes_others and key not in allowed and key.isidentifier():
            options[key] = _literal(value)
        else:
            options[key] = allowed[require_choice("option", key, allowed)].read(key, value)
    return options


def _literal(text: str) -> Any:
    """A number, a truth value or None, as JSON or Python spells it; or else the text."""
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except (ValueError, RecursionError):
        return text
