"""`othello serve`"""

import itertools
from contextlib import closing
from typing import Annotated

import typer

from othello_cli.options import Json, open_input
from othello_cli.output import print_json, warn

_EXTRA = ("starlette", "uvicorn")


def serve(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AGENT]...", help="Offered besides the built-in agents."),
    ] = None,
    game: Annotated[
        str | None,
        typer.Option("--open", metavar="INPUT", help="Open a transcript, a position or a file."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="0 is any.  [default: 8064 if free]"),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
    size: Annotated[
        int | None,
        typer.Option(metavar="N", help="The first board: 4, 6 or 8.  [default: AGENT's largest]"),
    ] = None,
    threads: Annotated[int, typer.Option(min=1, max=256, help="Threads of an analysis.")] = 1,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest that a move or review may take.")
    ] = 120,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed of the agents' moves.  [default: a new one]")
    ] = None,
    json: Json = False,
) -> None:
    """Play, analyse and review games in the browser."""
    import importlib.util
    import threading

    from othello_env._runtime.release import install_command
    from othello_env.errors import InputError

    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"serving needs the web extra ({missing[0]} is missing): {install_command('web')}"
        )
    if not 0 < time_limit < float("inf"):
        raise InputError(f"--time-limit must be a positive number of seconds, not {time_limit:g}")
    from othello_cli.web.offered import OfferedAgents
    from othello_cli.web.questions import Setup
    from othello_cli.web.server import Server, listen, stored_token
    from othello_env.game.squares import require_size
    from othello_env.play.players import require_plays_on

    with listen(port) as listener, closing(OfferedAgents(agents or [], time_limit)) as offered:
        sizes = offered.sizes_of(offered.opponent)
        first_size = max(sizes) if size is None else require_size(size)
        require_plays_on(offered.opponent, sizes, first_size)
        # With no size, the reader takes games to be of 8x8, and a position of any size.
        size_to_read = size if first_size == 8 else first_size
        fragment = "" if game is None else _fragment_for(game, size_to_read)
        setup = Setup(offered, stored_token(), first_size, time_limit, threads, seed)
        server = Server(listener, setup)
        if json:
            print_json({"url": server.url() + fragment})
        else:
            print(server.url() + fragment, flush=True)
            warn("Ctrl-C stops the server.")
        if not no_browser:
            # This may wait for the browser, which in turn waits for the server.
            threading.Thread(target=server.open_browser, args=[fragment], daemon=True).start()
        server.run_until_stopped()


def _fragment_for(source: str, size: int | None) -> str:
    from othello_cli.web.files import link_fragment

    with open_input(source, size=size) as reader:
        first, *others = itertools.islice(reader.games(), 2)
    if others:
        warn(f"Opening the first game of {reader.name}. The page's Open button lists them all.")
    return link_fragment(first)
