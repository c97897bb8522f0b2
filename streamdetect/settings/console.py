"""The `[console]` section."""

from typing import Annotated

from pydantic import Field, SecretStr

from streamdetect.settings.base import Section


class ConsoleSettings(Section):
    """The [live page](operating.md#the-console)."""

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    """The address to listen on. Any but a loopback address needs a `token`."""
    port: Annotated[int, Field(ge=0, le=65_535)] | None = None
    """Its port. By default 9465, or any free one when that is taken; the log says which."""
    token: Annotated[SecretStr, Field(min_length=16)] | None = None
    """The page's password, of 16 characters or more. Prefer the variable `STREAMDETECT_CONSOLE__TOKEN`."""
    cache_rows: Annotated[int, Field(ge=1_000, le=10**9)] = 4_000_000
    """How many values of channels it keeps in memory, for all sensors together."""
