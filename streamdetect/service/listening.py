"""The socket on which a command serves HTTP."""

import socket

from streamdetect.errors import ConfigError


def listener(host: str, port: int | None, *, usual: int, section: str) -> socket.socket:
    """Without a `port`, the `usual` one, or any free one when that is taken. `section` is that of the settings."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for tried in (usual, 0) if port is None else (port,):
        try:
            return socket.create_server((host, tried), family=family)
        except OSError as error:
            problem = error
    raise ConfigError(f"cannot listen on {host}:{tried} ({section}.host and port): {problem}")
