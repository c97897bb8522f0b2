"""Who may use the console.

Without a token, only this machine can connect. But a browser here also runs other sites' pages, which can send
requests to loopback, or point a name of their own at it. The browser says where such a request comes from.
"""

import base64
import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope, Headers(scope=scope)) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        if self._token is None and not is_loopback(_host_name(headers.get("host", ""))):
            return PlainTextResponse("Open the console as localhost, or set console.token to use another name.", 403)
        # The page itself holds no data, and a link to it may stand on any site.
        if (scope["method"], scope["path"]) != ("GET", "/") and _from_another_site(headers):
            return PlainTextResponse("Another site's page may not use the console.", 403)
        if self._token is not None and not hmac.compare_digest(_password(headers), self._token.encode()):
            ask = {"WWW-Authenticate": 'Basic realm="streamdetect", charset="UTF-8"'}
            return PlainTextResponse("Give console.token as the password, with any user name.", 401, ask)
        return None


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _host_name(header: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{header}").hostname or ""
    return ""


def _from_another_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only to loopback and over TLS.
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _password(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""
