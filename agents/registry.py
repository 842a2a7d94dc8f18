"""Every kind of agent, and the way from a spec to an agent and its fingerprint."""

import functools
import gc
import hashlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from agents.agent import Agent
from agents.players import mcts, table_search
from agents.players.tables import TablePlayer, as_table, built_in
from agents.players.user import load_the_rules, load_user_player
from agents.spec import COMMON_OPTIONS, Files, Kind, Options, Place, Range, Spec, expanded
from othello_env._runtime.runs import file_digest
from othello_env.envs.opponents import is_table
from othello_env.errors import InputError, excerpt, require_choice
from othello_env.game.position import Position
from othello_env.game.squares import SIZES, require_size
from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer, require_plays_on

if TYPE_CHECKING:
    from agents.players.policy import PolicyPlayer

_OPTIONS: Options = {"temperature": Range(0.0, 100.0), "simulations": Range(0, 100_000)}


def _source(spec: Spec) -> str | Path:
    return spec.path if spec.argument else spec.name


def _loaded(spec: Spec, size: int = 8) -> "PolicyPlayer":
    from agents.players.policy import load_policy_player

    return replace(load_policy_player(_source(spec), size), **spec.own_options)


def _alphazero(spec: Spec, _: float | None) -> Player:
    from agents.networks.files import shipped_alphazeros
    from agents.players.policy import PolicyBySize

    return PolicyBySize({size: _loaded(spec, size) for size in shipped_alphazeros()})


def _model_files(spec: Spec, size: int) -> Files:
    from agents.networks.files import files_of

    return files_of(_source(spec), size)


_ANY_SIZE = Kind("", lambda spec, _: _loaded(spec), _OPTIONS, batch_size=256, files=_model_files)
_8X8 = replace(_ANY_SIZE, sizes=(8,))
NETWORK_KINDS = {
    "ppo": replace(_8X8, summary="The shipped policy trained by PPO"),
    "distilled": replace(_8X8, summary="The shipped policy distilled from the solver"),
    "alphazero": replace(
        _ANY_SIZE,
        summary="The shipped network trained by AlphaZero",
        build=_alphazero,
        sizes=(6, 8),
    ),
    "model": replace(_ANY_SIZE, summary="A policy that `othello train` saved", argument="PATH"),
}


class AgentSpec(Spec):
    """A spec, and the kind that it names."""

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]


def _table(spec: Spec, _: float | None) -> Player:
    if spec.player is not None:
        tables = [spec.player]
    elif spec.argument:
        from agents.players.table_files import read_table

        tables = [read_table(spec.path)]
    else:
        tables = [built_in(spec.name, size) for size in SIZES]
    if "depth" in spec.options:
        return table_search.TableSearchPlayer(spec.options["depth"], *tables)
    return TablePlayer(*tables)


def _mcts(spec: Spec, _: float | None) -> Player:
    return mcts.MctsPlayer(**spec.own_options)


def _search(spec: Spec, _: float | None) -> Player:
    from agents.players.search import SearchPlayer
    from solvers.evaluator.weights import Weights

    option = spec.options.get
    weights = Weights.load(spec.options["weights"]) if option("weights") else None
    return SearchPlayer(
        option("depth"),
        option("time"),
        option("nodes"),
        option("exact"),
        option("threads", 1),
        weights,
    )


def _perfect(spec: Spec, _: float | None) -> Player:
    from agents.players.perfect import PerfectPlayer

    return PerfectPlayer()


def _python(spec: Spec, move_limit: float | None) -> Player:
    if spec.player is not None:
        return as_player(spec.player, spec.label)
    if move_limit is None:
        return load_user_player(spec.argument, spec.own_options, spec.label)
    from agents.engines.hosted import HostedPlayer

    return HostedPlayer(spec.argument, spec.own_options, move_limit)


def _gtp(spec: Spec, move_limit: float | None) -> Player:
    from agents.engines.gtp_client import GtpPlayer

    return GtpPlayer(spec.argument, move_limit, spec.options.get("cwd"))


def _nboard(spec: Spec, move_limit: float | None) -> Player:
    from agents.engines.nboard_client import NboardPlayer

    depth = spec.options.get("depth")
    return NboardPlayer(spec.argument, move_limit, depth, spec.options.get("cwd"))


def _named_files(spec: Spec, size: int) -> Files:
    """The argument and the options that name files, such as a table or a user's checkpoint."""
    texts = {"file": spec.argument, **spec.own_options}
    paths = {key: expanded(text) for key, text in texts.items() if isinstance(text, str)}
    return {key: path for key, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113


_TABLE_DEPTH = {"depth": Range(1, table_search.MAX_DEPTH)}
_MCTS_OPTIONS = {"playouts": Range(1, mcts.MAX_PLAYOUTS), "exploration": Range(0.0, 100.0)}
_SEARCH_OPTIONS: Options = {
    "depth": Range(1, 60),
    "time": Range(0.001, 3600.0),
    "nodes": Range(1, 10**12),
    "threads": Range(1, 256),
    "weights": Place("file"),
}
_GTP_OPTIONS = {"cwd": Place("folder")}
_NBOARD_OPTIONS: Options = {"depth": Range(1, 60), **_GTP_OPTIONS}
KINDS = {
    "random": Kind("A uniformly random legal move", lambda *_: RandomPlayer()),
    "greedy": Kind("The move that flips most discs", _table),
    "evaluation1": Kind("The study's first table of square weights", _table, _TABLE_DEPTH),
    "evaluation2": Kind("The study's second table", _table, _TABLE_DEPTH),
    "evaluation3": Kind("The study's third table", _table, _TABLE_DEPTH),
    "weights": Kind(
        "Your own table, from a CSV or text file",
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
    "perfect": Kind(
        "A best move by the exact solver", _perfect, batch_size=4, sizes=(4, 6), solves=True
    ),
    **NETWORK_KINDS,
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


_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DRIVE = re.compile(r"=[A-Za-z]$")  # On Windows, the colon after this parts nothing.
_OPTION_LIST = re.compile(r"\s*[A-Za-z_]\w*\s*=")
_EFFORTS = {"depth", "time", "nodes"}
# The settings at which `warm_up` runs the same code in no time.
_LEAST_EFFORT = {"depth": 2, "playouts": 2, "simulations": 2, "exact": 10}
_WARM_UP_EMPTIES = range(7, 15)  # before and after the solver takes over


def make_agent(spec: str | ArrayLike, seed: int | None = None, size: int | None = None) -> Agent:
    """Build the agent that a spec such as `search:depth=6` or `evaluation1:epsilon=0.1` names.

    A square array of weights, with row 1 on top, plays as `weights:FILE` does. `seed` fixes the
    random choices of `act`. Given the `size` of the board, an agent that cannot play on it is
    refused now, and not at its first move. `othello agents` lists the specs.
    """
    return build_agent(as_spec(spec), seed, size=size)


def build_agent(
    spec: AgentSpec,
    seed: int | None = None,
    move_limit: float | None = None,
    size: int | None = None,
) -> Agent:
    """Build an agent. One in another process is stopped after `move_limit` seconds on a move."""
    if size is not None:
        require_plays_on(spec.label, spec.kind.sizes, require_size(size))
    player = spec.kind.build(spec, move_limit)
    exact = 0 if spec.kind.searches or spec.kind.solves else spec.options.get("exact", 0)
    agent = Agent(player, spec.label, seed, spec.options.get("epsilon", 0.0), exact, spec)
    if size is not None:
        agent.prepare(size)  # an engine that refuses has been ended
    if spec.kind.searches and "time" in spec.options:  # not even its first move may overrun
        warm_up(spec, size := size or max(agent.sizes))
        collect_after_loading(size)
    return agent


def warm_up(spec: AgentSpec, size: int = 8) -> None:
    """Load the compiled code that an agent runs, so that its first move is not charged for it."""
    if isinstance(spec.player, Agent) and (inner := spec.player._spec) is not None:
        spec = inner
    asked = spec.options
    if spec.kind.searches or spec.kind.solves:
        from solvers import estimates

        estimates.warm_up(size)
        asked = _LEAST_EFFORT
    elif spec.kind.is_outside:
        load_the_rules(size)
        spec, asked = parse_spec("random"), {"exact": asked.get("exact", 0)}
    least = {key: value for key, value in _LEAST_EFFORT.items() if asked.get(key)}
    with build_agent(replace(spec, options=least), size=size) as agent:
        position = Position.initial(size)
        while not position.is_over:
            if position.empties in _WARM_UP_EMPTIES:
                agent.act(position)
            position = position.play(position.legal_moves()[0])


@functools.cache
def collect_after_loading(size: int) -> None:
    """Collect the garbage that loading a board's code leaves, or that would stall a timed move."""
    gc.collect()


def batch_size(spec: AgentSpec) -> int:
    """How many games to play in step: many if the agent's moves are cheap, and otherwise few."""
    option = ({} if spec.kind.is_user_code else spec.options).get
    depth, exact = option("depth", 0), spec.options.get("exact", 0)
    is_open = option("time") or option("nodes")
    if depth > 8 or exact > 18 or option("playouts", 0) > 10_000 or is_open:
        return 1
    is_dear = depth or option("simulations")
    return 4 if depth > 4 or exact > 10 else 16 if is_dear else spec.kind.batch_size


def at_depth(spec: AgentSpec, depth: int) -> AgentSpec:
    """The spec at the depth that a GUI asks for, if it is a search that was given no effort."""
    depths = spec.kind.options.get("depth")
    if spec.kind.searches and isinstance(depths, Range) and not _EFFORTS & {*spec.options}:
        return replace(spec, options={**spec.options, "depth": min(depth, depths.high)})
    return spec


def fingerprint(spec: AgentSpec, size: int = 8) -> dict[str, str]:
    """The SHA-256 of all that decides an agent's moves, other than its spec and its code."""
    if isinstance(spec.player, Agent) and (inner := spec.player._spec) is not None:
        return {"spec": hashlib.sha256(inner.text.encode()).hexdigest(), **fingerprint(inner, size)}
    files = spec.kind.files(spec, size)
    # The solver's choice among equal moves follows the pattern weights too.
    if "weights" not in files and (spec.kind.searches or spec.options.get("exact")):
        from solvers.evaluator.weights import default_file

        if (shipped := default_file(size)) is not None:
            files["pattern weights"] = shipped
    digests = {role: file_digest(path) for role, path in files.items()}
    if spec.player is not None and not spec.kind.is_user_code:
        digests["table"] = hashlib.sha256(spec.player.tobytes()).hexdigest()
    return digests


def as_spec(agent: Any, label: str | None = None) -> AgentSpec:
    """The spec of spec text or of a table of weights; given a label, also of a live player."""
    if is_table(agent):
        label = label or "table"
        return AgentSpec(f"{label}=weights", label, "weights", player=as_table(agent))
    if label is None:
        return parse_spec(agent)
    if isinstance(agent, str):
        return replace(parse_spec(agent), label=label)
    as_player(agent)
    return AgentSpec(f"{label}=python", label, "python", player=agent)


def is_meant_as_path(text: str) -> bool:
    """Whether text that may be a spec or a path is the latter: no name has a dot or a slash."""
    name = re.sub(r"^[A-Za-z]:(?=[\\/])", "", text).partition(":")[0].rpartition("=")[2]
    return os.path.isfile(text) or bool({*name} & {*"./\\"})  # noqa: PTH113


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
        options = _read_options(listed, allowed, kind.is_user_code)
    except InputError as error:
        raise InputError(f"agent {excerpt(text)}: {error}") from None
    return AgentSpec(text, (label or text).strip(), name, options, argument)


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
