"""`/metrics`, `/live` and `/ready` over HTTP."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streamdetect.service.health import Health
from streamdetect.service.listening import listener
from streamdetect.settings.operations import OperationsSettings

log = logging.getLogger("streamdetect")
_USUAL_PORT = 9464


@contextmanager
def serving(health: Health, settings: OperationsSettings) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            healthy = {"/metrics": True, "/live": health.alive, "/ready": health.ready}.get(path)
            status = {True: HTTPStatus.OK, False: HTTPStatus.SERVICE_UNAVAILABLE, None: HTTPStatus.NOT_FOUND}[healthy]
            body = generate_latest(health.registry) if path == "/metrics" else f"{status.phrase}\n".encode()
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST if path == "/metrics" else "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((settings.host, 0), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listener(settings.host, settings.port, usual=_USUAL_PORT, section="operations")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        log.info("serving /metrics, /live and /ready on %s port %d", settings.host, server.socket.getsockname()[1])
        try:
            yield
        finally:
            server.shutdown()
