"""Every kind of agent, and the way from a spec to an agent and its fingerprint.

A new kind is a function that builds its player, and a row of `KINDS`.
"""

import functools
import gc
import hashlib
import os
import re
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from agents import fingerprints
from agents.agent import Agent
from agents.players import mcts, tables
from agents.players.user import load_object, load_user_player
from agents.spec import Files, Flag, Kind, Options, Place, Range, Spec, Text, read_spec
from othello_env._runtime.runs import file_digest
from othello_env.envs.opponents import is_table
from othello_env.errors import InputError
from othello_env.game.squares import SIZES, require_size
from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer, practice_turn, require_plays_on


def _random(spec: Spec, _: float | None) -> Player:
    return RandomPlayer()


def _table(spec: Spec, _: float | None) -> Player:
    if spec.player is not None:
        weights = [spec.player]
    elif spec.argument:
        from agents.players.table_files import read_table

        weights = [read_table(spec.path)]
    else:
        weights = [tables.built_in(spec.name, size) for size in SIZES]
    if "depth" in spec.options:
        return tables.TableSearchPlayer(spec.options["depth"], *weights)
    return tables.TablePlayer(*weights)


def _mcts(spec: Spec, _: float | None) -> Player:
    return mcts.MctsPlayer(**spec.own_options)


def _search(spec: Spec, _: float | None) -> Player:
    from agents.players.book import BookPlayer
    from agents.players.search import SearchPlayer
    from solvers.evaluator.weights import Weights
    from solvers.limits import Limit

    option = spec.options.get
    limit = Limit(option("depth"), option("time"), option("nodes"), option("exact"))
    weights = Weights.load(spec.options["weights"]) if option("weights") else None
    if option("book"):
        book = spec.options["book"], option("margin")
        return BookPlayer(*book, limit, option("threads", 1), weights)
    if "margin" in spec.options:
        raise InputError(f"{spec.label}: margin is for the moves of a book; add book=shipped")
    return SearchPlayer(limit, option("threads", 1), weights)


def _perfect(spec: Spec, _: float | None) -> Player:
    from agents.players.search import PerfectPlayer

    return PerfectPlayer()


def _model(spec: Spec, _: float | None) -> Player:
    from agents.networks.files import model_path
    from agents.players.network import load_player

    paths = [spec.path] if spec.argument else [model_path(spec.name, n) for n in spec.kind.sizes]
    return load_player(paths, spec.argument or spec.name, **spec.own_options)


def _model_files(spec: Spec) -> Files:
    from agents.networks.files import weights_file

    return {"network": weights_file(spec.path)}


def _network(spec: Spec, _: float | None) -> Player:
    from agents.networks.files import OUTCOME
    from agents.networks.user import UserNetwork, networks_that_fit
    from agents.players.network import NetworkPlayer

    if spec.player is None:
        evaluate = load_object("network", spec.argument, spec.keywords)[0]
        networks = networks_that_fit(evaluate, spec.label)
    else:
        networks = [UserNetwork(spec.player, size, spec.label) for size in spec.kind.sizes]
    # Any other option was for the user's own class or function.
    options = {key: value for key, value in spec.options.items() if key in _NETWORK_OPTIONS}
    player = NetworkPlayer(networks, spec.options.get("value", OUTCOME), name=spec.label, **options)
    if player.simulations and spec.player is None:
        player.prepare(player.sizes[0])  # which refuses a network with no value head
    return player


def _python(spec: Spec, move_limit: float | None) -> Player:
    if spec.player is not None:
        return as_player(spec.player, spec.label)
    if move_limit is None:
        return load_user_player(spec.argument, spec.keywords, spec.label)
    from agents.engines.hosted import HostedPlayer

    return HostedPlayer(spec.argument, spec.keywords, move_limit)


def _gtp(spec: Spec, move_limit: float | None) -> Player:
    from agents.engines.gtp_client import GtpPlayer

    return GtpPlayer(spec.argument, move_limit, spec.options.get("cwd"))


def _llm(spec: Spec, _: float | None) -> Player:
    from agents.players.llm import LlmPlayer

    return LlmPlayer(spec.label, spec.argument, **spec.own_options)


def _nboard(spec: Spec, move_limit: float | None) -> Player:
    from agents.engines.nboard_client import NboardPlayer

    depth = spec.options.get("depth")
    return NboardPlayer(spec.argument, move_limit, depth, spec.options.get("cwd"))


_TABLE_OPTIONS = {"depth": Range(1, tables.MAX_DEPTH)}
_MCTS_OPTIONS = {"playouts": Range(1, mcts.MAX_PLAYOUTS), "exploration": Range(0.0, 100.0)}
_SEARCH_OPTIONS: Options = {
    "depth": Range(1, 60),
    "time": Range(0.001, 3600.0),
    "nodes": Range(1, 10**12),
    "threads": Range(1, 256),
    "weights": Place("file"),
    "book": Place("file", "shipped"),
    "margin": Range(0.0, 128.0),
}
_NETWORK_OPTIONS: Options = {
    "temperature": Range(0.0, 100.0),
    "simulations": Range(0, 100_000),
    "prior_temperature": Range(0.1, 100.0),
}
_GTP_OPTIONS = {"cwd": Place("folder")}
_NBOARD_OPTIONS: Options = {"depth": Range(1, 60), **_GTP_OPTIONS}
_network_kind = functools.partial(Kind, options=_NETWORK_OPTIONS, batch_size=256, is_network=True)

KINDS = {
    "random": Kind("A uniformly random legal move", _random),
    "greedy": Kind("The move that flips most discs", _table),
    "evaluation1": Kind("A published table of square weights", _table, _TABLE_OPTIONS),
    "evaluation2": Kind("A second such table", _table, _TABLE_OPTIONS),
    "evaluation3": Kind("A third such table", _table, _TABLE_OPTIONS),
    "weights": Kind(
        "Your own table, from a CSV or text file",
        _table,
        _TABLE_OPTIONS,
        "FILE",
        files=fingerprints.named_files,
    ),
    "mcts": Kind("UCT with random playouts", _mcts, _MCTS_OPTIONS, batch_size=16),
    "search": Kind(
        "Alpha-beta on learned patterns, exact near the end",
        _search,
        _SEARCH_OPTIONS,
        batch_size=16,
        files=fingerprints.named_files,
        searches=True,
    ),
    "perfect": Kind(
        "A best move by the exact solver", _perfect, batch_size=4, sizes=(4, 6), solves=True
    ),
    "ppo": _network_kind("The shipped policy trained by PPO", _model, sizes=(8,)),
    "distilled": _network_kind("The shipped policy distilled from the solver", _model, sizes=(8,)),
    "alphazero": _network_kind(
        "The shipped network that learned from nothing, by self-play", _model, sizes=(6, 8)
    ),
    "alphazero-distilled": _network_kind(
        "The same kind of network, distilled from our search", _model, sizes=(6, 8)
    ),
    "model": _network_kind(
        "A network that `othello train` or Stable-Baselines3 saved",
        _model,
        argument="PATH",
        files=_model_files,
    ),
    "network": _network_kind(
        "Your own network: a function or a torch module",
        _network,
        options={**_NETWORK_OPTIONS, "value": Text(("outcome", "margin"))},
        argument="MODULE:NAME",
        files=fingerprints.python_files,
        is_user_code=True,
    ),
    "python": Kind(
        "Your own function, object or class",
        _python,
        argument="MODULE:NAME",
        batch_size=256,
        files=fingerprints.python_files,
        is_user_code=True,
    ),
    "gtp": Kind(
        "An outside engine that speaks GTP",
        _gtp,
        _GTP_OPTIONS,
        "COMMAND",
        files=fingerprints.engine_files,
        is_engine=True,
        needs_history=True,
    ),
    "nboard": Kind(
        "An outside engine that speaks NBoard",
        _nboard,
        _NBOARD_OPTIONS,
        "COMMAND",
        files=fingerprints.engine_files,
        is_engine=True,
    ),
    "llm": Kind(
        "A language model on an OpenAI-compatible server",
        _llm,
        {
            "concurrency": Range(1, 256),
            "retries": Range(0, 20),
            "temperature": Range(0.0, 2.0),
            "max_tokens": Range(1, 10**7),
            "legal_moves": Flag(),
            "key_env": Text(),
            "timeout": Range(0.01, 86_400.0),
            "patience": Range(0.0, 86_400.0),
        },
        "MODEL@URL",
        batch_size=64,
        is_remote=True,
    ),
}


def make_agent(spec: str | ArrayLike, seed: int | None = None, size: int | None = None) -> Agent:
    """Build the agent that a spec such as `search:depth=6` or `evaluation1:epsilon=0.1` names.

    A square array of weights, with row 1 on top, plays as `weights:FILE` does. `seed` fixes the
    random choices of `act`. Given the `size` of the board, an agent that cannot play on it is
    refused now, and not at its first move. `othello agents` lists the specs.

    >>> make_agent("corners=evaluation1:depth=3", seed=0)
    <Agent corners>
    """
    return build_agent(as_spec(spec), seed, size=size)


def network_agent(
    evaluate: Any,
    simulations: int = 0,
    temperature: float = 0,
    value: str = "outcome",
    *,
    prior_temperature: float = 2,
    seed: int | None = None,
    size: int | None = None,
    name: str = "network",
) -> Agent:
    """Make an agent of your own network.

    Args:
        evaluate: A function from observations, (N, 3, size, size), and masks, (N, actions), to
            logits, (N, actions), and values for the mover from -1 to 1, (N,). Or a torch module
            from float observations to the same. It may give logits alone, and then cannot search.
        simulations: Of a tree search for each move. With 0 the network plays alone.
        temperature: At 0 the best move is played. Above 0 a move is drawn.
        value: What the values mean: the `outcome`, from -1 for a loss to 1 for a win, or the
            `margin` in discs over the board's squares.
        prior_temperature: The search divides the logits by this, to try more moves.
        seed: Fixes the draws of `act` and `act_many`.
        size: The one board that it plays on. By default it is given any.
        name: Its label in results and messages.

    >>> agent = network_agent(lambda observations, masks: masks.cumsum(axis=1), size=4)
    >>> agent.act("-----OX--XO----- X")  # the last legal square has the highest logit
    14
    """
    sizes = SIZES if size is None else (require_size(size),)
    kind = replace(KINDS["network"], sizes=sizes)
    given = {"simulations": simulations, "temperature": temperature, "value": value}
    given["prior_temperature"] = prior_temperature
    options = {key: kind.options[key].read(key, str(each)) for key, each in given.items()}
    if evaluate is None:  # which a spec takes for no live object
        raise InputError("evaluate must be a function or a torch module, not None")
    text = "network:" + ",".join(f"{key}={each}" for key, each in options.items())
    return build_agent(Spec(text, str(name), "network", kind, options, player=evaluate), seed)


def build_agent(
    spec: Spec, seed: int | None = None, move_limit: float | None = None, size: int | None = None
) -> Agent:
    """Build an agent. One in another process is stopped after `move_limit` seconds on a move."""
    if size is not None:
        require_plays_on(spec.label, spec.kind.sizes, require_size(size))
    digests = fingerprints.digests_of(spec)
    agent = Agent(spec.kind.build(spec, move_limit), spec, seed, digests)
    if size is not None:
        require_plays_on(agent.name, agent.sizes, size)
    if agent.has_process:
        agent.player.check_files = functools.partial(fingerprints.require_unchanged, spec, digests)
    if size is not None and agent.player.has_process:
        agent.prepare(size)  # only the engine knows its sizes, and one that refuses is ended
    if spec.kind.searches and "time" in spec.options:  # not even its first move may overrun
        size = size or max(agent.sizes)
        agent.prepare(size)
        collect_after_loading(size)
    return agent


@functools.cache
def collect_after_loading(size: int) -> None:
    """Collect the garbage that loading a board's code leaves, or that would stall a timed move."""
    gc.collect()


def parse_spec(text: str) -> Spec:
    """Check a spec without building anything."""
    if isinstance(text, str) and text.partition(":")[0].rpartition("=")[2].strip() == "llm":
        from agents.players.chat import require_no_secret

        require_no_secret(text)  # first, since other errors quote the spec
    return read_spec(text, KINDS)


def as_spec(agent: Any, label: str | None = None, pass_errors: bool = False) -> Spec:
    """The spec of spec text, a table of weights or an `Agent`; given a label, of any live player.

    With `pass_errors` a live player needs no label, and what it raises reaches the caller as it is.
    """
    if is_table(agent):
        label, table = label or "table", tables.as_table(agent)
        return Spec(f"{label}=weights", label, "weights", KINDS["weights"], player=table)
    if isinstance(agent, Agent):
        label = label or agent.name
    elif isinstance(agent, str) or (label is None and not pass_errors):
        spec = parse_spec(agent)
        return spec if label is None else replace(spec, label=label)
    checked, label = as_player(agent), label or "the agent"
    kind = replace(KINDS["python"], files=None)
    if isinstance(agent, Agent):  # its traits stay, but it is the caller's object
        inner = agent.spec
        kind = replace(kind, batch_size=inner.batch_size, needs_history=inner.kind.needs_history)
    return Spec(f"{label}=python", label, "python", kind, player=checked if pass_errors else agent)


def at_depth(spec: Spec, depth: int) -> Spec:
    """The spec at the depth that a GUI asks for, if it is a search that was given no limit."""
    depths = spec.kind.options.get("depth")
    has_limit = any(key in spec.options for key in ("depth", "time", "nodes"))
    if spec.kind.searches and isinstance(depths, Range) and not has_limit:
        return replace(spec, options={**spec.options, "depth": min(depth, depths.high)})
    return spec


def is_meant_as_path(text: str) -> bool:
    """Whether text that may be a spec or a path is the latter: no name has a dot or a slash."""
    name = re.sub(r"^[A-Za-z]:(?=[\\/])", "", text).partition(":")[0].rpartition("=")[2]
    return os.path.isfile(text) or any(sign in name for sign in "./\\")  # noqa: PTH113


def fingerprint(spec: Spec, size: int = 8, loaded: dict[str, str] | None = None) -> dict[str, str]:
    """The SHA-256 of all that decides an agent's moves, other than its spec and our code.

    `loaded` is a built agent's `digests`, which then stand for the user's files.
    """
    if isinstance(spec.player, Agent):
        return _fingerprint_of_live(spec.player, size)
    digests = dict(fingerprints.digests_of(spec) if loaded is None else loaded)
    if spec.kind.is_remote:  # the environment may name it
        from agents.players.chat import Address

        server = Address.parse(spec.argument).server()
        digests["server"] = hashlib.sha256(server.encode()).hexdigest()
    if spec.kind.is_network and not spec.kind.argument:
        from agents.networks.files import model_path, weights_file

        digests["network"] = file_digest(weights_file(model_path(spec.name, size)))
    if spec.kind.searches and spec.options.get("book") == "shipped":
        from solvers.book.book import SHIPPED_FILE

        digests["book"] = file_digest(SHIPPED_FILE)
    # The solver's choice among equal moves follows the pattern weights too.
    if "weights" not in digests and (spec.kind.searches or spec.options.get("exact")):
        from solvers.evaluator.weights import default_file

        if (shipped := default_file(size)) is not None:
            digests["pattern weights"] = file_digest(shipped)
    if spec.player is not None and spec.kind.is_user_code:
        digests |= fingerprints.object_digests(spec.player)
    elif spec.player is not None:
        digests["table"] = hashlib.sha256(spec.player.tobytes()).hexdigest()
    return digests


def _fingerprint_of_live(agent: Agent, size: int) -> dict[str, str]:
    digests = fingerprint(agent.spec, size, agent.digests)
    digests["spec"] = hashlib.sha256(agent.spec.text.encode()).hexdigest()
    if agent.spec.kind.is_network and agent.spec.player is not None:
        # A function hides its weights, but not what they make of a position.
        policy, _ = agent.evaluate(practice_turn(size).positions)
        digests["policy"] = hashlib.sha256(policy.round(3).tobytes()).hexdigest()
    return digests
