"""The HTTP server: it listens on loopback, and answers only a page that has the token."""

import contextlib
import errno
import mimetypes
import re
import secrets
import socket
import sys
import webbrowser

import platformdirs
import uvicorn
from numba.core import event
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from othello_cli.output import warn
from othello_cli.web.files import MAX_MEGABYTES, PAGE
from othello_cli.web.jobs import Jobs
from othello_cli.web.questions import QUESTIONS, Setup, load_kernels, parse_question
from othello_env._runtime.executors import open_pool
from othello_env.errors import InputError
from othello_env.pages import render

# The same port from run to run keeps old links good.
USUAL_PORT = 8064
_LOOPBACK = "127.0.0.1"
_MAX_BODY_BYTES = MAX_MEGABYTES * 2**20 * 3 // 2  # room for an upload in base64
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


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


def stored_token() -> str:
    """This user's token, from a private file. One that others could read there is replaced."""
    path = platformdirs.user_state_path("othello-env", False) / "serve-token"
    with contextlib.suppress(OSError, UnicodeError):
        is_private = sys.platform == "win32" or not path.stat().st_mode & 0o077
        if is_private and re.fullmatch("[0-9a-f]{48}", token := path.read_text("ascii")):
            return token
    token = secrets.token_hex(24)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.touch(mode=0o600)
        path.write_text(token, "ascii")
    except OSError as error:
        warn(f"Cannot keep the token in {path}: {error.strerror}. The link holds for this run.")
    return token


class Server(uvicorn.Server):
    """The board on a socket that already listens."""

    def __init__(self, listener: socket.socket, setup: Setup) -> None:
        self._listener, self._setup = listener, setup
        self._jobs = Jobs(setup.time_limit)
        self._single_use_token: str | None = None
        config = uvicorn.Config(
            self._make_app(),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=list(_HEADERS.items()),
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    def url(self, token: str | None = None) -> str:
        """The page's address, with the token that lets it in."""
        port = self._listener.getsockname()[1]
        return f"http://{_LOOPBACK}:{port}/?token={token or self._setup.token}"

    def open_browser(self, fragment: str) -> None:
        """Open the page. Any user can read a browser's command line, so its token works once."""
        self._single_use_token = secrets.token_hex(24)
        if not webbrowser.open(self.url(self._single_use_token) + fragment):
            self._single_use_token = None

    def run_until_stopped(self) -> None:
        """Serve until Ctrl-C, or until `should_exit` is set."""
        with (
            event.install_listener("numba:compile", self._jobs.compilations),
            open_pool(1) as pool,
            contextlib.closing(self._jobs),
        ):
            pool.executor.submit(load_kernels, self._setup)
            self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._jobs.cancel()  # or it would wait for each search to end
        await super().shutdown(sockets)

    def _make_app(self) -> Starlette:
        # The page and its scripts are the same for everyone, so they need no token.
        index = render(PAGE / "index.html", megabytes=MAX_MEGABYTES, limit=self._setup.time_limit)
        mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
        scripts = StaticFiles(
            packages=[("othello_env.pages", "parts"), ("othello_cli.web", "page")]
        )
        return Starlette(
            routes=[
                Route("/", HTMLResponse(index), methods=["GET"]),
                Route("/api/{question}", self._answer, methods=["POST"]),
                Mount("/", scripts),
            ],
            # Any other Host is a stranger's name that was pointed at this machine.
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"])],
            exception_handlers={ClientDisconnect: lambda *_: Response(status_code=400)},
            max_body_size=_MAX_BODY_BYTES,
        )

    async def _answer(self, request: Request) -> Response:
        self._require_access(request)
        if (name := request.path_params["question"]) not in QUESTIONS:
            raise HTTPException(404)
        try:
            question = parse_question(name, await request.body())
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        lines = self._jobs.lines(lambda job: question.answer(self._setup, job))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    def _require_access(self, request: Request) -> None:
        own_origin = f"http://{request.headers['host']}"
        if request.headers.get("origin", own_origin) != own_origin:
            raise HTTPException(403, "the Origin must be this server's own page")
        given = request.headers.get("authorization", "").removeprefix("Bearer ").encode()
        if (once := self._single_use_token) and secrets.compare_digest(given, once.encode()):
            self._single_use_token = None
        elif not secrets.compare_digest(given, self._setup.token.encode()):
            raise HTTPException(403, 'This page needs the link that "othello serve" printed.')
