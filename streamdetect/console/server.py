"""The console over HTTP: the page, its two kinds of data, and commands."""

import gzip
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Literal, NamedTuple

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from streamdetect.console.board import Board, Query
from streamdetect.console.guard import HEADERS, Guard, is_loopback
from streamdetect.errors import ConfigError, StreamdetectError
from streamdetect.report.page import markup
from streamdetect.service.listening import listener
from streamdetect.settings.base import format_duration, parse_duration
from streamdetect.settings.console import ConsoleSettings

log = logging.getLogger("streamdetect")
_USUAL_PORT = 9465
_LONGEST_COMMAND, _LONGEST_SEARCH = 16_384, 2_000

Action = Literal["mute", "relearn", "accept"]


class Command(NamedTuple):
    action: Action
    sensor: str
    """An exact name, never a pattern."""
    duration: timedelta

    @property
    def applied(self) -> str:
        mute = f"is muted for {format_duration(self.duration)}" if self.duration else "is no longer muted"
        done = {"mute": mute, "relearn": "is learning afresh", "accept": "is taken to be normal as it is now"}
        return f"{self.sensor} {done[self.action]}."


class _Posted(msgspec.Struct, forbid_unknown_fields=True):
    action: Action
    sensor: str
    duration: str = ""


Obey = Callable[[Command], str]
"""Carries out a command and says what came of it, or raises a `StreamdetectError`. Any thread may call it."""


@contextmanager
def serving(board: Board, obey: Obey, settings: ConsoleSettings, title: str) -> Iterator[str]:
    """Serve on another thread. Gives the address."""
    if not (settings.token or is_loopback(settings.host)):
        raise ConfigError(
            f"console.host is {settings.host!r}, so other machines could read the console and mute sensors; "
            "set a password of 16 characters or more in STREAMDETECT_CONSOLE__TOKEN (console.token)"
        )
    app = Guard(_application(board, obey, title), settings.token.get_secret_value() if settings.token else None)
    quiet: dict[str, Any] = {"log_config": None, "log_level": "error", "access_log": False, "server_header": False}
    config = uvicorn.Config(app, headers=[*HEADERS.items()], lifespan="off", ws="none", proxy_headers=False, **quiet)
    server = uvicorn.Server(config)
    with listener(settings.host, settings.port, usual=_USUAL_PORT, section="console") as socket:
        thread = threading.Thread(target=server.run, args=([socket],), name="console", daemon=True)
        host, port = socket.getsockname()[:2]
        address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        thread.start()
        log.info("the console is at %s", address)
        try:
            yield address
        finally:
            server.should_exit = server.force_exit = True
            thread.join(2)


def _application(board: Board, obey: Obey, title: str) -> Starlette:
    plain = markup(title, "live").encode()
    packed = gzip.compress(plain, 1)

    def page(request: Request) -> Response:
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(packed, media_type="text/html", headers={"Content-Encoding": "gzip"})
        return Response(plain, media_type="text/html")

    def data(answer: Callable[[Query], object]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            query = Query(*(request.query_params.get(name, "")[:_LONGEST_SEARCH] for name in Query._fields))
            return Response(msgspec.json.encode(answer(query)), media_type="application/json")

        return endpoint

    async def command(request: Request) -> Response:
        # No form can send this type, and another site's script may not without our consent.
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            return PlainTextResponse("Send the command as application/json.", 415)
        try:
            posted = msgspec.json.decode(await request.body(), type=_Posted)
            duration = parse_duration(posted.duration) if posted.action == "mute" else timedelta(0)
        except (msgspec.DecodeError, ValueError) as error:
            return PlainTextResponse(str(error), 400)
        try:
            answer = await run_in_threadpool(obey, Command(posted.action, posted.sensor, duration))
        except StreamdetectError as error:
            return PlainTextResponse(str(error), 409)
        log.info("the console was told to %s %r", posted.action, posted.sensor)
        return PlainTextResponse(answer)

    routes = [
        Route("/", page),
        Route("/overview", data(board.overview)),
        Route("/charts", data(board.charts)),
        Route("/command", command, methods=["POST"], max_body_size=_LONGEST_COMMAND),
    ]
    return Starlette(routes=routes)
