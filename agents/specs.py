"""From a spec, `[label=]name[:key=value,...][:ARGUMENT]`, to an agent.

Each player's module is imported when it is first built, so that naming one loads no other.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from agents.players import mcts, table_search
from agents.players.agent import Agent
from agents.players.tables import TABLES, TablePlayer
from agents.players.user import checked_player, load_user_player
from othello_env.errors import InputError, excerpt, require_choice
from othello_env.play.players import Player, RandomPlayer

MAX_EXACT = 30
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DRIVE = re.compile(r"\bcwd=[A-Za-z]$")  # On Windows, the colon after this parts nothing.
_OPTION_LIST = re.compile(r"\s*[A-Za-z_]+\s*=")


@dataclass(frozen=True)
class AgentSpec:
    """A checked spec. `label` is the whole text unless the spec gives one."""

    text: str
    label: str
    name: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    argument: str = ""
    player: object = None  # a live Python object, in place of `argument`

    @property
    def path(self) -> Path:
        """The argument as a file's name."""
        return _expanded(self.argument)


def _expanded(name: str) -> Path:
    # No shell expands a ~ inside a spec. Path.expanduser would raise for an unknown user.
    return Path(os.path.expanduser(name))  # noqa: PTH111


@dataclass(frozen=True)
class Range:
    """The values that an option takes: whole numbers if `low` is one."""

    low: float
    high: float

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
        return f"{self.low:.10g} to {self.high:.10g}"


class Folder:
    """An option that names a folder."""

    def read(self, key: str, text: str) -> str:
        folder = str(_expanded(text))
        if not text or not os.path.isdir(folder):  # noqa: PTH112 (Path's raises for a long name)
            raise InputError(f"{key} must be a folder, not {excerpt(text)}")
        return folder

    def __str__(self) -> str:
        return "a folder"


Options: TypeAlias = Mapping[str, Range | Folder]


@dataclass(frozen=True)
class Kind:
    """One name in the grammar. `build` takes the spec and the seconds allowed for a move."""

    summary: str
    build: Callable[[AgentSpec, float | None], Player]
    options: Options = field(default_factory=dict)
    argument: str = ""


def _table(spec: AgentSpec, _: float | None) -> Player:
    if spec.argument:
        from agents.players.table_files import read_table

        weights = read_table(spec.path)
    else:
        weights = TABLES[spec.name]
    if "depth" in spec.options:
        return table_search.TableSearchPlayer(weights, spec.options["depth"])
    return TablePlayer(weights)


def _mcts(spec: AgentSpec, _: float | None) -> Player:
    own = {key: value for key, value in spec.options.items() if key not in COMMON_OPTIONS}
    return mcts.MctsPlayer(**own)


def _search(spec: AgentSpec, _: float | None) -> Player:
    from agents.players.search import SearchPlayer

    option = spec.options.get
    return SearchPlayer(option("depth"), option("time"), option("exact"), MAX_EXACT)


def _policy(spec: AgentSpec, _: float | None) -> Player:
    from agents.players.policy import load_policy_player

    player = load_policy_player(spec.path if spec.argument else spec.name)
    return replace(player, temperature=spec.options.get("temperature", 0.0))


def _python(spec: AgentSpec, move_limit: float | None) -> Player:
    if spec.player is not None:
        return checked_player(spec.player)
    if move_limit is None:
        return load_user_player(spec.argument)
    from agents.protocols.hosted import HostedPlayer

    return HostedPlayer(spec.argument, move_limit)


def _gtp(spec: AgentSpec, move_limit: float | None) -> Player:
    from agents.protocols.gtp_client import GtpPlayer

    return GtpPlayer(spec.argument, move_limit, spec.options.get("cwd"))


def _nboard(spec: AgentSpec, move_limit: float | None) -> Player:
    from agents.protocols.nboard_client import DEFAULT_DEPTH, NboardPlayer

    depth = spec.options.get("depth", DEFAULT_DEPTH)
    return NboardPlayer(spec.argument, move_limit, depth, spec.options.get("cwd"))


COMMON_OPTIONS = {"epsilon": Range(0.0, 1.0), "exact": Range(0, MAX_EXACT)}
_TABLE_DEPTH = {"depth": Range(1, table_search.MAX_DEPTH)}
_MCTS_OPTIONS = {"playouts": Range(1, mcts.MAX_PLAYOUTS), "exploration": Range(0.0, 100.0)}
_SEARCH_OPTIONS = {"depth": Range(1, 30), "time": Range(0.001, 3600.0)}
_POLICY_OPTIONS = {"temperature": Range(0.0, 100.0)}
_GTP_OPTIONS = {"cwd": Folder()}
_NBOARD_OPTIONS: Options = {"depth": Range(1, 60), **_GTP_OPTIONS}
# The settings at which `warm_up` runs the same code in no time.
_LEAST_EFFORT = {"depth": 2, "time": 0.05, "playouts": 2, "exact": 12}
_WARM_UP_POSITIONS = (
    "---------------------------OX------XO--------------------------- X",
    "XOOOO---XOOO-XX-XOOOX-XXXOOXO-X-XXXXXXX-OXOOXOOOOXXXOOXOOX-XXXX- O",
)

KINDS = {
    "random": Kind("A uniformly random legal move", lambda *_: RandomPlayer()),
    "greedy": Kind("The move that flips most discs", _table),
    "evaluation1": Kind("The study's first table of square weights", _table, _TABLE_DEPTH),
    "evaluation2": Kind("The study's second table", _table, _TABLE_DEPTH),
    "evaluation3": Kind("The study's third table", _table, _TABLE_DEPTH),
    "weights": Kind("Your own 8x8 table, from a CSV or text file", _table, _TABLE_DEPTH, "FILE"),
    "mcts": Kind("UCT with random playouts", _mcts, _MCTS_OPTIONS),
    "search": Kind("Alpha-beta on learned patterns, exact near the end", _search, _SEARCH_OPTIONS),
    "ppo": Kind("The shipped policy trained by PPO", _policy, _POLICY_OPTIONS),
    "distilled": Kind("The shipped policy distilled from the solver", _policy, _POLICY_OPTIONS),
    "model": Kind("A policy that `othello train` saved", _policy, _POLICY_OPTIONS, "PATH"),
    "python": Kind("Your own function, object or class", _python, argument="MODULE:NAME"),
    "gtp": Kind("An outside engine that speaks GTP", _gtp, _GTP_OPTIONS, "COMMAND"),
    "nboard": Kind("An outside engine that speaks NBoard", _nboard, _NBOARD_OPTIONS, "COMMAND"),
}


def make_agent(spec: str, seed: int | None = None) -> Agent:
    """Build the agent that a spec such as `search:depth=6` or `evaluation1:epsilon=0.1` names.

    `seed` fixes the random choices of `act`. `othello agents` lists the specs.
    """
    return build_agent(parse_spec(spec), seed)


def build_agent(spec: AgentSpec, seed: int | None = None, move_limit: float | None = None) -> Agent:
    """Build an agent. One in another process is stopped after `move_limit` seconds on a move."""
    player = KINDS[spec.name].build(spec, move_limit)
    # The search hands over to the solver by itself.
    exact = 0 if spec.name == "search" else spec.options.get("exact", 0)
    return Agent(player, spec.label, seed, spec.options.get("epsilon", 0.0), exact)


def warm_up(spec: AgentSpec) -> None:
    """Load the compiled code that an agent runs, so that its first move is not charged for it."""
    name = "random" if spec.name in ("python", "gtp", "nboard") else spec.name
    asked = {"depth": 2, "exact": 12, **spec.options} if name == "search" else spec.options
    least = {key: min(asked[key], most) for key, most in _LEAST_EFFORT.items() if key in asked}
    with build_agent(replace(spec, name=name, options=least)) as agent:
        for position in _WARM_UP_POSITIONS:
            agent.act(position)


def spec_of_player(label: str, player: object) -> AgentSpec:
    """A spec under a label of the caller's, for spec text or for a live Python player."""
    if isinstance(player, str):
        return replace(parse_spec(player), label=label)
    checked_player(player)
    return AgentSpec(f"{label}=python", label, "python", player=player)


def parse_spec(text: str) -> AgentSpec:
    """Check a spec without building anything."""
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
    if name.strip() not in KINDS and (meant := _spec_for_path(text)):
        raise InputError(f"{excerpt(text)} is a path and not an agent; write {meant}")
    name = require_choice("agent", name.strip(), KINDS)
    kind = KINDS[name]
    allowed = {**kind.options, **COMMON_OPTIONS}
    listed, argument = _split(rest, kind, allowed)
    if kind.argument and not argument.strip():
        raise InputError(f"{name} needs an argument: write {name}:{kind.argument}")
    if argument and not kind.argument:
        raise InputError(f"{name} takes no argument, but {excerpt(argument)} follows it")
    try:
        options = _read_options(listed, allowed)
    except InputError as error:
        raise InputError(f"agent {excerpt(text)}: {error}") from None
    return AgentSpec(text, (label or text).strip(), name, options, argument)


def _spec_for_path(text: str) -> str | None:
    """The spec that was probably meant, if the text names a file or a folder."""
    if not text or not os.path.exists(path := _expanded(text)):  # noqa: PTH110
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


def _read_options(listed: str, allowed: Options) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for item in listed.split(",") if listed.strip() else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"expected key=value, not {excerpt(item)}; keys: {', '.join(allowed)}")
        if require_choice("option", key, allowed) in options:
            raise InputError(f"{key} is given twice")
        options[key] = allowed[key].read(key, value)
    return options
