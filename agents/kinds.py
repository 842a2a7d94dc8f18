"""The kinds of agent: the options of each, how it is built, and its traits.

No other module tests an agent's name. Each player's module is imported when it is first built, so
that naming one loads no other.
"""

import os

from agents.network_kinds import NETWORK_KINDS
from agents.players import mcts, table_search
from agents.players.tables import TablePlayer, built_in
from agents.players.user import load_user_player
from agents.traits import Files, Kind, Options, Place, Range, Spec, expanded
from othello_env.game.sizes import SIZES
from othello_env.play.guard import as_player
from othello_env.play.players import Player, RandomPlayer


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
    from solvers.patterns.weights import Weights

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
    from agents.protocols.hosted import HostedPlayer

    return HostedPlayer(spec.argument, spec.own_options, move_limit)


def _gtp(spec: Spec, move_limit: float | None) -> Player:
    from agents.protocols.gtp_client import GtpPlayer

    return GtpPlayer(spec.argument, move_limit, spec.options.get("cwd"))


def _nboard(spec: Spec, move_limit: float | None) -> Player:
    from agents.protocols.nboard_client import DEFAULT_DEPTH, NboardPlayer

    depth = spec.options.get("depth", DEFAULT_DEPTH)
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
