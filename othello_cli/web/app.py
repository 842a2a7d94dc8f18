"""The routes, and the guard that keeps every other site out."""

import asyncio
import threading
from collections.abc import AsyncIterator, Mapping
from functools import partial

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from othello_cli.web import uploads
from othello_cli.web.jobs import Jobs, Work
from othello_cli.web.questions import (
    MAX_SEARCH_SECONDS,
    MAX_SIMULATIONS,
    QUESTIONS,
    Means,
    parse_question,
)
from othello_cli.web.review_page import PAGE
from othello_cli.web.roster import USUAL_OPPONENT
from othello_env.errors import InputError
from othello_env.pages.assembly import PARTS, render

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TYPES = {".js": "text/javascript", ".css": "text/css"}
# Room for an upload in base64.
_MAX_BODY_BYTES = uploads.MAX_MEGABYTES * 2**20 * 3 // 2


def make_app(means: Means, jobs: Jobs, size: int, port: int) -> ASGIApp:
    """The application for a server on `port`, whose new games are on the board of `size`."""
    index = render(
        PAGE / "index.html",
        setup={
            "agents": means.roster.listing(),
            "opponent": means.roster.opponent.label,
            "spare": USUAL_OPPONENT,
            "size": size,
            "megabytes": uploads.MAX_MEGABYTES,
        },
        most_seconds=MAX_SEARCH_SECONDS,
        most_simulations=MAX_SIMULATIONS,
    )
    files = [path for folder in (PARTS, PAGE) for path in folder.iterdir() if path.suffix in _TYPES]
    routes = [
        _fixed("/", index.encode(errors="replace"), "text/html"),
        *(_fixed(f"/{path.name}", path.read_bytes(), _TYPES[path.suffix]) for path in files),
        *(
            Route(f"/api/{name}", partial(_ask, means, jobs, name), methods=["POST"])
            for name in QUESTIONS
        ),
    ]
    return _guarded(Starlette(routes=routes), port)


def _fixed(path: str, content: bytes, media_type: str) -> Route:
    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, endpoint)


def _guarded(app: ASGIApp, port: int) -> ASGIApp:
    """Another `Host` is a name that was pointed here, and another `Origin` a stranger's page."""
    hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    def objection(headers: Mapping[str, str]) -> str | None:
        if (host := headers.get("host", "").lower()) not in hosts:
            return f"the Host must be {' or '.join(hosts)}"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "the Origin must be this server's own page"
        return None

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        cause = objection(Headers(scope=scope))
        await (PlainTextResponse(cause, 403) if cause else app)(scope, receive, send)

    return guard


async def _ask(means: Means, jobs: Jobs, name: str, request: Request) -> Response:
    # No form can send this type, and another site's script would have to ask leave first.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "the request must be application/json")
    try:
        question = parse_question(name, await _body(request))
    except InputError as error:
        raise HTTPException(400, str(error)) from None
    lines = _until_disconnected(request, jobs, partial(question.answer, means))
    return StreamingResponse(lines, media_type="application/x-ndjson")


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_BODY_BYTES:
                raise HTTPException(413, f"an upload may be {uploads.MAX_MEGABYTES} MB at most")
    except ClientDisconnect:
        raise HTTPException(400, "the request was cut short") from None
    return bytes(body)


async def _until_disconnected(request: Request, jobs: Jobs, work: Work) -> AsyncIterator[str]:
    """The page cancels a job by dropping its request."""
    cancel = threading.Event()
    gone = asyncio.ensure_future(request.receive())
    gone.add_done_callback(lambda _: cancel.set())
    try:
        async for line in jobs.lines(work, cancel):
            yield line
    finally:
        gone.cancel()
