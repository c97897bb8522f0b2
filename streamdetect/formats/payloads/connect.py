"""The logical types of Kafka Connect and Debezium: decimals, dates and times that travel as bytes or plain integers."""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import msgspec

from streamdetect.formats.reasons import Unusable
from streamdetect.formats.times import DAY, MICROSECOND, NUMERIC, UTC_EPOCH

_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
_UNITS = {_CONNECT: 10**6, _DEBEZIUM: 10**6, f"{_DEBEZIUM}Micro": 1_000, f"{_DEBEZIUM}Nano": 1}
# By each type's name, the nanoseconds in its unit.
TIME_TYPES = {start + kind: unit for start, unit in _UNITS.items() for kind in ("Timestamp", "Time")}
TIME_TYPES |= {f"{start}Date": DAY * 1_000 for start in (_CONNECT, _DEBEZIUM)}


def unwrapped(envelope: dict[str, Any]) -> Any:
    """The payload of the JSON converter's envelope, with its logical types as Python's."""
    try:
        convert = _converter_for(msgspec.json.encode(envelope["schema"]))
        return convert(envelope["payload"]) if convert else envelope["payload"]
    except AttributeError, KeyError, TypeError, ValueError, ArithmeticError, RecursionError:
        raise Unusable("unreadable", "the payload does not fit the Connect schema beside it") from None


def as_time(name: str, count: int, *_schemas: object) -> object:
    """A date, a time of day or an instant. PostgreSQL's `infinity` is none, but is no measurement either."""
    try:
        moment = UTC_EPOCH + count * TIME_TYPES[name] // 1_000 * MICROSECOND
    except OverflowError:
        return "infinity"
    return moment.date() if name.endswith("Date") else moment.time() if name.endswith("Time") else moment


def as_decimal(value: Any, scale: Any) -> Any:
    """Big-endian two's complement, which JSON holds as base64 unless the converter is set to write numbers."""
    if type(value) not in (str, bytes):
        return value
    digits = value if type(value) is bytes else b64decode(value, validate=True)
    return float(f"{int.from_bytes(digits, signed=True)}e{-int(scale)}")


def if_scaled_decimal(struct: dict[str, Any]) -> Any:
    """Debezium's `VariableScaleDecimal` carries its own scale, so it can be read with no schema."""
    digits = struct.get("value")
    if type(digits) is bytes or (type(digits) is str and digits and not NUMERIC.fullmatch(digits)):
        with suppress(TypeError, ValueError, OverflowError):
            return as_decimal(**struct)
    return struct


@lru_cache(maxsize=256)
def _converter_for(schema: bytes) -> Callable[[Any], Any] | None:
    return _converter(msgspec.json.decode(schema))


def _converter(schema: Any) -> Callable[[Any], Any] | None:
    """None where the value needs no change."""
    if type(schema) is not dict:
        return None
    if (name := schema.get("name")) in TIME_TYPES:
        return lambda count: as_time(name, count) if type(count) is int else count
    if name == f"{_CONNECT}Decimal":
        return partial(as_decimal, scale=schema["parameters"]["scale"])
    if name == "io.debezium.data.VariableScaleDecimal":
        return lambda struct: struct and as_decimal(**struct)
    if item := _converter(schema.get("items")):
        return lambda array: array and list(map(item, array))
    if entry := _converter(schema.get("values")):
        return lambda pairs: {key: entry(each) for key, each in dict(pairs or ()).items()}
    if inner := {field["field"]: convert for field in schema.get("fields", ()) if (convert := _converter(field))}:
        return lambda struct: struct and struct | {key: inner[key](struct[key]) for key in inner if key in struct}
    return None
