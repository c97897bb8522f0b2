"""The `[input]` section: where a message or a table holds the sensor, the time and the channels."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from streamdetect.settings.base import Section

DateOrder = Literal["dmy", "mdy", "ymd"]
TimeUnit = Literal["auto", "s", "ms", "us", "ns", "excel"]


def _listed(names: object) -> object:
    return (names,) if isinstance(names, str) else names


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError, ValueError:
        raise ValueError(f'{name!r} is not a text encoding; use a name such as "cp1252"') from None
    return name


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in url:
        raise ValueError("put the user and password in schema_registry_auth, not in the address")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("the address must start with http:// or https://")
    return url.rstrip("/")


Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]


class InputSettings(Section):
    """How messages and files become readings. A field is named by its column, or by its dotted path in a message."""

    sensor: Names = ()
    """The field that names the sensor; a list joins several with `/`. Also `"$key"`, `"$topic"`, `"$header.NAME"`
    and patterns such as `"tags.*"`. By default a field with a usual name, then the message's key or the file's name."""
    time: Names = ()
    """The field that holds the time; a list joins several with a space. By default a field with a usual name, then
    the Kafka record's timestamp."""
    time_format: Name | None = None
    """How times are spelled, in `strptime` codes, as in `"%d.%m.%Y %H:%M"`."""
    time_unit: TimeUnit = "auto"
    """The unit of times that are numbers. `"auto"` tells by their size; `"excel"` is a spreadsheet's days."""
    date_order: DateOrder | None = None
    """The order of day, month and year in dates such as `01/02/03`."""
    local_zones: Names = ()
    """Abbreviations in times that mean the sensor's own `timezone`, as `"BST"` does in Bangladesh."""
    channels: Names | dict[Name, Name] = ()
    """The fields to watch, as names or patterns (`"fields.*"` drops its prefix from the channels' names), or as a
    table from channel name to field. By default every other numeric field."""
    exclude: Names = ()
    """Names or patterns of fields that are not channels."""
    records: Name | None = None
    """The path of the array of readings in a message, or of the one reading in an envelope. Other paths are looked
    up in the reading first, then in the whole message."""
    channel: Name | None = None
    """In long tables and name/value pairs, the field that names the channel."""
    value: Name | None = None
    """In long tables and name/value pairs, the field that holds the channel's value."""
    header_row: Annotated[int, Field(ge=1, le=200)] | None = None
    """The row of a table that holds the column names, counted from 1."""
    columns: Names = ()
    """Names for the columns of a table that has no header."""
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    """The character between the fields of a text table."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in numbers that are written as text."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of text files, as in `"cp1251"`. UTF-8, UTF-16 and Windows-1252 need no setting."""
    sheet: Name | None = None
    """The sheet of a workbook. By default the only one that holds readings."""
    schema_registry: Annotated[str, AfterValidator(_plain_url)] | None = None
    """The address of the schema registry, for Avro messages."""
    schema_registry_auth: SecretStr | None = None
    """`user:password` for the registry. Best given as `STREAMDETECT_INPUT__SCHEMA_REGISTRY_AUTH`."""
    avro_schema: Path | None = None
    """A file with the writer's Avro schema, used in place of a registry. Relative to the configuration file."""
    max_message_bytes: Annotated[int, Field(ge=1)] = 8 * 2**20
    """A longer message, or line of a text table, is refused."""
