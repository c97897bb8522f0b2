"""`/metrics`, `/live` and `/ready` over HTTP."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streamdetect.errors import ConfigError
from streamdetect.service.health import Health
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

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    for port in (_USUAL_PORT, 0) if settings.port is None else (settings.port,):
        try:
            server = Server((settings.host, port), Handler)
            break
        except OSError as error:
            problem = error
    else:
        raise ConfigError(f"cannot listen on {settings.host}:{port} (operations.host and port): {problem}")
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        log.info("serving /metrics, /live and /ready on %s port %d", settings.host, server.server_port)
        try:
            yield
        finally:
            server.shutdown()
