"""What the commands print. Users' names stay text: they can neither move the cursor nor pass for markup."""

import logging
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

import typer

if TYPE_CHECKING:
    from streamdetect.alerts import Alert
    from streamdetect.formats.recordings import Recording

# Control characters, line separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_CHOICES = 20
_HEADINGS = ("TIME (UTC)", "STATUS", "KIND", "SENSOR")
_COLOURS = {"warning": "yellow", "critical": "red", "resolved": "green"}


def plain(text: str) -> str:
    """The text on one line, with whatever a terminal would act on spelled out."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(line: str = "") -> None:
    """One line for the user, on standard error."""
    print(plain(line), file=sys.stderr)


def first_and_more(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def say_choices(recording: Recording) -> None:
    """How the files were read, each note once: the first ones, and every caution wherever it stands."""
    from streamdetect.formats.reasons import Caution

    shown = [note for place, note in enumerate(recording.notes) if place < _MOST_CHOICES or isinstance(note, Caution)]
    for note in shown:
        files = recording.notes[note]
        say(f"{first_and_more(files)}: {note}" if files else note)
    if more := len(recording.notes) - len(shown):
        say(f"{more:,} more notes on how the files were read are not shown; `replay --summary` saves them all.")


def show_notices() -> None:
    """Let the package's log, such as its notice of a first compilation, reach standard error."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamdetect").setLevel(logging.INFO)


class AlertPrinter:
    """Prints alerts as they come: a table on a terminal, JSON Lines otherwise."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self._sensor_width = 0

    def print(self, alerts: Iterable[Alert]) -> None:
        if not (alerts := list(alerts)):
            return
        if self._stream.isatty():
            self._print_rows(alerts)
        else:
            self._stream.flush()
            self._stream.buffer.write(json_lines(alerts))
        self._stream.flush()

    def _print_rows(self, alerts: list[Alert]) -> None:
        first = not self._sensor_width
        longest = max(len(plain(alert.sensor)) for alert in alerts)
        self._sensor_width = max(self._sensor_width, len(_HEADINGS[-1]), min(longest, 32))
        if first:
            self._print_row(_HEADINGS, "MESSAGE", None)
        for alert in alerts:
            cells = f"{alert.time:%Y-%m-%d %H:%M:%S}", alert.status, alert.kind, plain(alert.sensor)
            self._print_row(cells, plain(alert.message), _COLOURS.get(alert.status, _COLOURS[alert.severity]))

    def _print_row(self, cells: tuple[str, ...], message: str, colour: str | None) -> None:
        padded = [cell.ljust(width) for cell, width in zip(cells, (19, 9, 12, self._sensor_width), strict=True)]
        indent = len("  ".join(padded)) + 2
        if (room := shutil.get_terminal_size().columns - indent) >= 30:
            message = ("\n" + " " * indent).join(textwrap.wrap(message, room))
        padded[1] = typer.style(padded[1], fg=colour)
        line = "  ".join([*padded, message]).encode(self._stream.encoding, "backslashreplace")
        typer.echo(line.decode(self._stream.encoding), file=self._stream)


def json_lines(alerts: Iterable[Alert]) -> bytes:
    return b"".join(alert.to_json() + b"\n" for alert in alerts)
