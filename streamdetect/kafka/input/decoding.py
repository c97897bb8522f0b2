"""Messages of the input topic become readings and dead letters, as a pure function of them and the settings."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import SecretStr

from streamdetect.formats.messages import MessageDecoder
from streamdetect.formats.reasons import meaning
from streamdetect.formats.rows import take
from streamdetect.kafka.clients import Messages
from streamdetect.kafka.input.dead_letters import DeadLetter
from streamdetect.readings import Readings
from streamdetect.settings import Settings
from streamdetect.settings.base import format_duration
from streamdetect.settings.input import InputSettings


@dataclass(frozen=True, slots=True)
class InputBatch:
    """Row `i` of `readings` comes from message `origin[i]`."""

    partition: int
    messages: Messages
    readings: Readings
    origin: NDArray[np.int64]
    dead_letters: list[DeadLetter]

    def origin_of(self, row: int) -> tuple[int, int]:
        """The partition and the offset of the row's message."""
        return self.partition, self.messages.offset(int(self.origin[row]))

    def take(self, rows: NDArray[np.intp]) -> InputBatch:
        return InputBatch(self.partition, self.messages, take(self.readings, rows), self.origin[rows], [])

    def split(self, count: int) -> tuple[InputBatch, InputBatch]:
        """The first `count` messages, and the others."""

        def part(start: int, end: int) -> InputBatch:
            messages, rows = self.messages[start:end], np.flatnonzero((self.origin >= start) & (self.origin < end))
            letters = [each for each in self.dead_letters if messages.offset(0) <= each.offset <= messages.offset(-1)]
            return InputBatch(self.partition, messages, take(self.readings, rows), self.origin[rows] - start, letters)

        return part(0, count), part(count, len(self.messages))

    def dead_letter(self, row: int, reason: str) -> DeadLetter:
        return _dead_letter(self.partition, self.messages, int(self.origin[row]), reason, meaning(reason))

    def arrivals(self, known: set[str]) -> dict[str, bytes | None]:
        """The key with which each sensor outside `known` first appears."""
        names = self.readings.sensors
        if known.issuperset(names):
            return {}
        rows = zip(self.readings.sensor[::-1].tolist(), self.origin[::-1].tolist(), strict=True)
        return {names[code]: self.messages.keys[index] for code, index in rows if names[code] not in known}


class InputDecoder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _messages(self) -> MessageDecoder:
        """Made when first needed: a restore with nothing to replay must not depend on a schema's file."""
        return MessageDecoder(self._settings)

    def describe(self) -> dict[str, Any]:
        """The settings that a replay needs, without credentials."""
        section = self._settings.input
        fields = section.model_dump(mode="json", exclude_defaults=True, exclude=set(_secrets(section)))
        return {"input": fields, "max_ahead": format_duration(self._settings.kafka.max_ahead)}

    @classmethod
    def as_described(cls, description: dict[str, Any], detection: Settings, current: Settings) -> Self:
        """The decoder of an earlier run, with today's credentials, and today's schema if its own file has gone."""
        kafka = current.kafka.model_dump(include={"input_topic", "alert_topic", "dead_letter_topic", "group_id"})
        kafka["max_ahead"] = description["max_ahead"]
        section = InputSettings.model_validate(description["input"]).model_copy(update=_secrets(current.input))
        schemas = current.input.model_dump(include={"avro_schema", "schema_registry"})
        if section.avro_schema and not os.access(section.avro_schema, os.R_OK) and any(schemas.values()):
            section = section.model_copy(update=schemas)
        return cls(Settings.model_validate({**detection.detection(), "input": section, "kafka": kafka}))

    def read(self, partition: int, messages: Messages) -> InputBatch:
        """Raises RegistryUnavailable, having changed nothing, while a schema cannot be had."""
        topic, headers = self._settings.kafka.input_topic, messages.headers() if self._messages.needs_headers else None
        decoded = self._messages.decode(messages.values, messages.keys, messages.timestamps, topic, headers)
        letters = [_dead_letter(partition, messages, *rejection) for rejection in decoded.rejected]
        return self._without_far_future(InputBatch(partition, messages, decoded.readings, decoded.origin, letters))

    def _without_far_future(self, batch: InputBatch) -> InputBatch:
        """The record's timestamp stands in for the clock, so that a replay decides the same."""
        stamps, times = batch.messages.timestamps, batch.readings.time
        allowance = int(self._settings.kafka.max_ahead.total_seconds() * 1000)
        if not len(times) or int(times.max()) // 1000 <= min(stamps) + allowance:
            return batch
        sent = np.array(stamps, np.int64)[batch.origin]
        hopeless = (sent > 0) & (times // 1000 - allowance > sent)
        letters = dict.fromkeys(batch.dead_letter(row, "far_future") for row in np.flatnonzero(hopeless).tolist())
        rows = np.flatnonzero(~hopeless)
        readings, origin = take(batch.readings, rows), batch.origin[rows]
        return InputBatch(batch.partition, batch.messages, readings, origin, [*batch.dead_letters, *letters])


def _dead_letter(partition: int, messages: Messages, index: int, reason: str, detail: str) -> DeadLetter:
    return DeadLetter(reason, detail, partition, messages.offset(index), messages.keys[index], messages.values[index])


def _secrets(section: InputSettings) -> dict[str, SecretStr]:
    return {name: value for name, value in section if isinstance(value, SecretStr)}
