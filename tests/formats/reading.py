"""Readings as plain values that a test can compare."""

import io
from datetime import UTC, datetime, timedelta

import xlsxwriter

from streamdetect.formats.messages import MessageDecoder
from streamdetect.formats.recordings import Recording
from streamdetect.settings import Settings

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
SENT = datetime(2026, 3, 5, tzinfo=UTC)


def settings(timezone="UTC", **input_settings):
    return Settings.model_validate({"input": input_settings, "defaults": {"timezone": timezone}})


def plain(readings):
    """(sensor, time, {channel: value}) for each reading."""
    return [
        (
            readings.sensors[readings.sensor[row]],
            datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=int(readings.time[row])),
            {
                readings.channels[readings.channel[cell]]: float(readings.value[cell])
                for cell in range(readings.start[row], readings.start[row + 1])
            },
        )
        for row in range(len(readings))
    ]


def decode(messages, using=None, key=None, sent=SENT, headers=None):
    count = len(messages)
    values = [message.encode() if isinstance(message, str) else message for message in messages]
    stamps = [int(sent.timestamp() * 1000) if sent else -1] * count
    return MessageDecoder(using or settings()).decode(values, [key] * count, stamps, "plant", [headers] * count)


def recorded(recording):
    return [reading for batch in recording.batches() for reading in plain(batch)]


def recording_of(folder, content, using=None, name="probe.csv", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Recording([path], using or settings(), **options)


def workbook(*sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy hh:mm", "remove_timezone": True}) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()
