"""The kinds of agent: the options of each, how it is built, and its traits.

No other module tests an agent's name. Each player's module is imported when it is first built, so
that naming one loads no other.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from agents.players import mcts, table_search
from agents.players.tables import TABLES, TablePlayer
from agents.players.user import load_user_player
from othello_env.errors import InputError, excerpt
from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer

MAX_EXACT = 30


@dataclass(frozen=True)
class AgentSpec:
    """A checked spec. `label` is the whole text unless the spec gives one."""

    text: str
    label: str
    name: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    argument: str = ""
    player: Any = None  # a live Python object or a table of weights, in place of `argument`

    @property
    def kind(self) -> "Kind":
        return KINDS[self.name]

    @property
    def own_options(self) -> dict[str, Any]:
        """Those that not every agent has."""
        return {key: value for key, value in self.options.items() if key not in COMMON_OPTIONS}

    @property
    def path(self) -> Path:
        """The argument as a file's name."""
        return expanded(self.argument)


def expanded(name: str) -> Path:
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


@dataclass(frozen=True)
class Place:
    """An option that names a "file" or a "folder"."""

    sort: str

    def read(self, key: str, text: str) -> str:
        path = str(expanded(text))
        # Path's own tests raise for a long name.
        if not text or not (os.path.isdir if self.sort == "folder" else os.path.isfile)(path):
            raise InputError(f"{key} must be {self}, not {excerpt(text)}")
        return path

    def __str__(self) -> str:
        return f"a {self.sort}"


Options: TypeAlias = Mapping[str, Range | Place]
Files: TypeAlias = dict[str, Path]  # by what each is to the agent


@dataclass(frozen=True)
class Kind:
    """One name in the grammar. `build` takes the spec and the seconds allowed for a move."""

    summary: str
    build: Callable[[AgentSpec, float | None], Player]
    options: Options = field(default_factory=dict)
    argument: str = ""
    batch_size: int = 2500  # games to play in step, unless an option makes its moves dearer
    files: Callable[[AgentSpec], Files] = lambda spec: {}  # those that decide its moves
    searches: bool = False  # it uses the pattern weights, and calls the solver by itself
    is_user_code: bool = False  # options that are not ours are its own
    is_engine: bool = False  # it needs a process, which follows one game at a time
    needs_history: bool = False  # it can only be given the moves from the standard start

    @property
    def is_outside(self) -> bool:
        return self.is_user_code or self.is_engine


def _table(spec: AgentSpec, _: float | None) -> Player:
    if spec.player is not None:
        weights = spec.player
    elif spec.argument:
        from agents.players.table_files import read_table

        weights = read_table(spec.path)
    else:
        weights = TABLES[spec.name]
    if "depth" in spec.options:
        return table_search.TableSearchPlayer(weights, spec.options["depth"])
    return TablePlayer(weights)


def _mcts(spec: AgentSpec, _: float | None) -> Player:
    return mcts.MctsPlayer(**spec.own_options)


def _search(spec: AgentSpec, _: float | None) -> Player:
    from agents.players.search import SearchPlayer
    from solvers.patterns.weights import Weights

    option = spec.options.get
    weights = Weights.load(spec.options["weights"]) if option("weights") else None
    return SearchPlayer(option("depth"), option("time"), option("exact"), MAX_EXACT, weights)


def _policy(spec: AgentSpec, _: float | None) -> Player:
    from agents.players.policy import load_policy_player

    player = load_policy_player(spec.path if spec.argument else spec.name)
    return replace(player, temperature=spec.options.get("temperature", 0.0))


def _python(spec: AgentSpec, move_limit: float | None) -> Player:
    if spec.player is not None:
        return as_player(spec.player, spec.label)
    if move_limit is None:
        return load_user_player(spec.argument, spec.own_options, spec.label)
    from agents.protocols.hosted import HostedPlayer

    return HostedPlayer(spec.argument, spec.own_options, move_limit)


def _gtp(spec: AgentSpec, move_limit: float | None) -> Player:
    from agents.protocols.gtp_client import GtpPlayer

    return GtpPlayer(spec.argument, move_limit, spec.options.get("cwd"))


def _nboard(spec: AgentSpec, move_limit: float | None) -> Player:
    from agents.protocols.nboard_client import DEFAULT_DEPTH, NboardPlayer

    depth = spec.options.get("depth", DEFAULT_DEPTH)
    return NboardPlayer(spec.argument, move_limit, depth, spec.options.get("cwd"))


def _named_files(spec: AgentSpec) -> Files:
    """The argument and the options that name files, such as a table or a user's checkpoint."""
    texts = {"file": spec.argument, **spec.own_options}
    paths = {key: expanded(text) for key, text in texts.items() if isinstance(text, str)}
    return {key: path for key, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113


def _model_files(spec: AgentSpec) -> Files:
    from agents.networks.files import files_of

    return files_of(spec.path if spec.argument else spec.name)


COMMON_OPTIONS = {"epsilon": Range(0.0, 1.0), "exact": Range(0, MAX_EXACT)}
_TABLE_DEPTH = {"depth": Range(1, table_search.MAX_DEPTH)}
_MCTS_OPTIONS = {"playouts": Range(1, mcts.MAX_PLAYOUTS), "exploration": Range(0.0, 100.0)}
_SEARCH_OPTIONS: Options = {
    "depth": Range(1, 30),
    "time": Range(0.001, 3600.0),
    "weights": Place("file"),
}
_POLICY = Kind("", _policy, {"temperature": Range(0.0, 100.0)}, batch_size=256, files=_model_files)
_GTP_OPTIONS = {"cwd": Place("folder")}
_NBOARD_OPTIONS: Options = {"depth": Range(1, 60), **_GTP_OPTIONS}
KINDS = {
    "random": Kind("A uniformly random legal move", lambda *_: RandomPlayer()),
    "greedy": Kind("The move that flips most discs", _table),
    "evaluation1": Kind("The study's first table of square weights", _table, _TABLE_DEPTH),
    "evaluation2": Kind("The study's second table", _table, _TABLE_DEPTH),
    "evaluation3": Kind("The study's third table", _table, _TABLE_DEPTH),
    "weights": Kind(
        "Your own 8x8 table, from a CSV or text file",
        _table,
        _TABLE_DEPTH,
        "FILE",
        files=_named_files,
    ),
    "mcts": Kind("UCT with random playouts", _mcts, _MCTS_OPTIONS, batch_size=16),
    "search": Kind(
        "Alpha-beta on learned patterns, exact near the end",
        _search,
        _SEARCH_OPTIONS,
        batch_size=16,
        files=_named_files,
        searches=True,
    ),
    "ppo": replace(_POLICY, summary="The shipped policy trained by PPO"),
    "distilled": replace(_POLICY, summary="The shipped policy distilled from the solver"),
    "model": replace(_POLICY, summary="A policy that `othello train` saved", argument="PATH"),
    "python": Kind(
        "Your own function, object or class",
        _python,
        argument="MODULE:NAME",
        batch_size=256,
        files=_named_files,
        is_user_code=True,
    ),
    "gtp": Kind(
        "An outside engine that speaks GTP",
        _gtp,
        _GTP_OPTIONS,
        "COMMAND",
        files=_named_files,
        is_engine=True,
        needs_history=True,
    ),
    "nboard": Kind(
        "An outside engine that speaks NBoard",
        _nboard,
        _NBOARD_OPTIONS,
        "COMMAND",
        files=_named_files,
        is_engine=True,
    ),
}
