"""Listening on loopback, and stopping in good order."""

import contextlib
import errno
import socket

import uvicorn
from numba.core import event

from othello_cli.web.app import HEADERS, make_app
from othello_cli.web.jobs import Jobs
from othello_cli.web.questions import Means, warm_up
from othello_env._runtime.executors import open_pool
from othello_env.errors import InputError
from othello_env.formats.writer import game_text
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.pages.assembly import timeline

# The same port from run to run keeps old links good.
USUAL_PORT = 8064
MAX_CONNECTIONS = 128
_LOOPBACK = "127.0.0.1"


def listen(port: int | None) -> socket.socket:
    """A socket on `port`. With none, it is the usual port, or any other if that is taken."""
    try:
        listener = socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(f"cannot listen on port {port}: {cause}") from None
    # Or each line of a stream would wait 40 ms for the acknowledgement of the last.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """The page's address."""
    return f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"


class Server(uvicorn.Server):
    """The board on a socket that already listens."""

    def __init__(self, listener: socket.socket, means: Means, size: int, seconds: float) -> None:
        self._listener, self._means, self._size = listener, means, size
        self._jobs = Jobs(seconds)
        config = uvicorn.Config(
            make_app(means, self._jobs, size, listener.getsockname()[1]),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=list(HEADERS.items()),
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    def run_until_stopped(self) -> None:
        """Serve until Ctrl-C, or until `should_exit` is set."""
        with (
            event.install_listener("numba:compile", self._jobs.compilations),
            open_pool(1) as pool,
            contextlib.closing(self._jobs),
        ):
            pool.executor.submit(self._warm_up)
            self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._jobs.cancel()  # or it would wait for each search to end
        await super().shutdown(sockets)

    def _warm_up(self) -> None:
        """numba compiles one kernel at a time, so what the page needs first comes first."""
        start = Position.initial(self._size)
        game = Game.from_moves(start.legal_moves()[:1], start)
        timeline(game), game_text(game, "transcript")
        with self._means.roster.lend(self._means.roster.opponent.label) as opponent:
            opponent.prepare(self._size)
        warm_up(self._size)
