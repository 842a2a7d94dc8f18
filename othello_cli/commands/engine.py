"""`othello engine`: serve an agent to a GUI or a match runner."""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options
from othello_cli.streams import mute_players, results

if TYPE_CHECKING:
    from agents import Agent
    from agents.protocols.gtp_server import GtpServer
    from agents.protocols.nboard_server import NboardServer

_MAX_LINE_BYTES = 2**16


def engine(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent spec.")],
    protocol: Annotated[str, typer.Option(metavar="gtp|nboard", help="What to speak.")] = "gtp",
    seed: options.Seed = 0,
) -> None:
    """Serve an agent over GTP or NBoard, on standard input and output.

    NBoard's `set depth` reaches `search` if the spec gives it neither a depth nor a time.
    """
    from othello_env.errors import require_choice

    require_choice("protocol", protocol, ("gtp", "nboard"))
    mute_players()
    replies = results()
    with contextlib.ExitStack() as running:
        server = _server(agent, protocol, seed, running)
        while not server.finished and (line := sys.stdin.buffer.readline(_MAX_LINE_BYTES)):
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = sys.stdin.buffer.readline(_MAX_LINE_BYTES)
            replies.write(server.reply(line.decode("utf-8-sig", errors="replace")))
            replies.flush()


def _server(
    text: str, protocol: str, seed: int, running: contextlib.ExitStack
) -> "GtpServer | NboardServer":

    from agents.specs import at_depth, build_agent, parse_spec, warm_up

    spec = parse_spec(text)
    served = running.enter_context(build_agent(spec, seed))
    warm_up(spec)
    if protocol == "gtp":
        from agents.protocols.gtp_server import GtpServer
        from othello_env.release import version

        return GtpServer(served, version())

    from agents.protocols.nboard_server import NboardServer

    def agent_at(depth: int) -> "Agent":
        deeper = at_depth(spec, depth)
        return served if deeper is spec else build_agent(deeper, seed)

    return NboardServer(served, agent_at)
