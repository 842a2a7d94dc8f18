"""From a spec, `[label=]name[:key=value,...][:ARGUMENT]`, to an agent and its fingerprint."""

import functools
import gc
import hashlib
import json
import os
import re
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from agents.kinds import KINDS, AgentSpec
from agents.players.agent import Agent
from agents.players.tables import as_table
from agents.players.user import load_the_rules
from agents.traits import COMMON_OPTIONS, Kind, Options, Range, expanded
from othello_env.envs.resolve import is_table
from othello_env.errors import InputError, excerpt, require_choice
from othello_env.game.position import Position
from othello_env.game.sizes import require_size
from othello_env.play.guard import as_player
from othello_env.play.players import require_plays_on
from othello_env.work.folders import file_digest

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
        from solvers.analysis import estimates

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
        from solvers.patterns.weights import default_file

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
