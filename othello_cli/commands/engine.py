"""`othello engine`: serve an agent to a GUI or a match runner."""

import contextlib
import functools
import io
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options
from othello_cli.output import mute_players, results

if TYPE_CHECKING:
    from agents import Agent
    from agents.engines.gtp_server import GtpServer
    from agents.engines.nboard_server import NboardServer

_MAX_LINE_BYTES = 2**16


def engine(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent spec.")],
    protocol: Annotated[str, typer.Option(metavar="gtp|nboard", help="What to speak.")] = "gtp",
    size: Annotated[
        int | None,
        typer.Option(metavar="N", help="The first board's size.  [default: the agent's largest]"),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Serve an agent over GTP or NBoard, on standard input and output.

    NBoard's `set depth` reaches `search` if the spec gives it no depth, time or nodes.
    """
    from agents.registry import at_depth, build_agent, collect_after_loading, parse_spec
    from othello_env.errors import require_choice

    require_choice("protocol", protocol, ("gtp", "nboard"))
    mute_players()
    spec, replies = parse_spec(agent), results()

    def write(text: str) -> None:
        replies.write(text)
        replies.flush()

    with build_agent(spec, seed, size=size) as served:

        @functools.cache
        def load(size: int) -> None:
            served.prepare(size)
            _rehearse(protocol, size)
            collect_after_loading(size)

        def agent_at(depth: int) -> "Agent":
            deeper = at_depth(spec, depth)
            return served if deeper is spec else build_agent(deeper, seed)

        load(size := size or max(served.sizes))
        server = _server(protocol, served, agent_at, size, load)
        server.serve(_lines(), write)


def _server(
    protocol: str,
    agent: "Agent",
    agent_at: "Callable[[int], Agent]",
    size: int,
    load: Callable[[int], None],
) -> "GtpServer | NboardServer":
    if protocol == "gtp":
        from agents.engines.gtp_server import GtpServer
        from othello_env._runtime.release import version

        return GtpServer(agent, version(), size, load)

    from agents.engines.nboard_server import NboardServer

    return NboardServer(agent, agent_at, size, load)


def _rehearse(protocol: str, size: int) -> None:
    """Load the server's own compiled code, so that no clock runs while it does."""
    from agents import make_agent
    from othello_env import Game, Position
    from othello_env.formats.ggf import write_game

    agent = make_agent("random")
    server = _server(protocol, agent, lambda _: agent, size, lambda _: None)
    for line in ("genmove black", f"set game {write_game(Game(Position.initial(size), ()))}", "go"):
        server.reply(line)


def _lines() -> Iterator[str]:
    """Standard input. What is beyond the limit of a line is dropped."""
    source = sys.stdin.buffer
    with contextlib.suppress(io.UnsupportedOperation):
        # Python cannot exit while a thread waits on its own `stdin`.
        source = open(source.fileno(), "rb", closefd=False)  # noqa: SIM115
    while line := source.readline(_MAX_LINE_BYTES):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = source.readline(_MAX_LINE_BYTES)
        yield line.decode("utf-8-sig", errors="replace")
