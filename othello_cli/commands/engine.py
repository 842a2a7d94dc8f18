"""`othello engine`: serve an agent to a GUI or a match runner."""

import contextlib
import functools
import io
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from othello_cli import options
from othello_cli.output import mute_players, results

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
    from agents import Agent, make_agent
    from agents.engines.gtp_server import GtpServer
    from agents.engines.nboard_server import NboardServer
    from agents.registry import at_depth, build_agent, collect_after_loading, parse_spec
    from othello_env._runtime.release import version
    from othello_env.errors import require_choice

    require_choice("protocol", protocol, ("gtp", "nboard"))
    mute_players()
    spec, replies = parse_spec(agent), results()

    with build_agent(spec, seed, size=size) as served:

        @functools.cache
        def load(size: int) -> None:
            """Load the agent's compiled code and the server's, so that no clock runs meanwhile."""
            served.prepare(size)
            random = make_agent("random")
            if protocol == "gtp":
                GtpServer(random, "", size).reply("genmove black")
            else:
                trial = NboardServer(random, lambda _: random, size)
                trial.reply(f"set game (;GM[Othello]TY[{size}];)")
                trial.reply("go")
            collect_after_loading(size)

        def agent_at(depth: int) -> Agent:
            deeper = at_depth(spec, depth)
            return served if deeper is spec else build_agent(deeper, seed)

        size = size or max(served.sizes)
        load(size)
        write = functools.partial(print, end="", file=replies, flush=True)
        if protocol == "gtp":
            GtpServer(served, version(), size, load).serve(_lines(), write)
        else:
            NboardServer(served, agent_at, size, load).serve(_lines(), write)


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
