"""`othello serve`"""

from typing import Annotated

import typer

from othello_cli.options import Json
from othello_cli.output import print_json, warn

_EXTRA = ("starlette", "uvicorn")


def serve(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AGENT]...", help="Offered besides the built-in agents."),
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
    """Play, analyse and review games in the browser, on this machine alone."""
    import importlib.util
    import threading
    import webbrowser

    from othello_env._runtime.release import install_command
    from othello_env.errors import InputError

    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"serving needs the web extra ({missing[0]} is missing): {install_command('web')}"
        )
    if not 0 < time_limit < float("inf"):
        raise InputError(f"--time-limit must be a positive number of seconds, not {time_limit:g}")
    from othello_cli.web.questions import Means
    from othello_cli.web.roster import Roster
    from othello_cli.web.server import Server, listen, url_of
    from othello_env.game.squares import require_size
    from othello_env.play.players import require_plays_on

    with listen(port) as listener, Roster(agents or [], time_limit) as roster:
        opponent = roster.opponent.label
        size = max(roster.sizes_of(opponent)) if size is None else require_size(size)
        require_plays_on(opponent, roster.sizes_of(opponent), size)
        server, url = (
            Server(listener, Means(roster, threads, seed), size, time_limit),
            url_of(listener),
        )
        if json:
            print_json({"url": url})
        else:
            print(url, flush=True)
            warn("Ctrl-C stops the server.")
        if not no_browser:
            # This may wait for the browser, which in turn waits for the server.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run_until_stopped()
