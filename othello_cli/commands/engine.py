"""`othello engine`: serve an agent to a GUI or a match runner."""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli import options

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
    replies = sys.stdout
    # What a user's player prints must not reach the other end.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as running:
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
    from dataclasses import replace

    from agents.specs import KINDS, Range, build_agent, parse_spec, warm_up

    spec = parse_spec(text)
    served = running.enter_context(build_agent(spec, seed))
    warm_up(spec)
    if protocol == "gtp":
        from agents.protocols.gtp_server import GtpServer
        from othello_env.release import version

        return GtpServer(served, version())

    from agents.protocols.nboard_server import NboardServer
    from solvers.analysis.review import score_moves

    def agent_at(depth: int) -> "Agent":
        if spec.name != "search" or spec.options.keys() & {"depth", "time"}:
            return served
        depths = KINDS["search"].options["depth"]
        assert isinstance(depths, Range)
        return build_agent(
            replace(spec, options={**spec.options, "depth": min(depth, depths.high)}), seed
        )

    return NboardServer(served, agent_at, score_moves)
