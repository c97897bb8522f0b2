"""Tables that speak for no sensor or channel of a recording, as after a slip in a name."""

import difflib
import re
from collections.abc import Collection
from fnmatch import translate
from itertools import islice

from streamdetect.settings.explaining import dotted
from streamdetect.settings.model import Settings, as_glob
from streamdetect.settings.rules import SensorTable

MOST_NAMED = 3
MOST_COMPARED = 2_000  # names searched for a near one: each comparison is slow


def unmatched_notice(settings: Settings, sensors: Collection[str], channels: Collection[str]) -> str | None:
    """One line on the tables that match none of these names, if there are any."""
    used = {pattern: table for pattern, table in settings.sensors.items() if _matches(pattern, sensors)}
    tables: dict[tuple[str, ...], SensorTable] = {("defaults",): settings.defaults}
    tables |= {("sensors", pattern): table for pattern, table in used.items()}
    known = dict.fromkeys([*channels, *(name for table in tables.values() for name in table.derived)])
    # Channels first: a fleet's configuration has many tables for sensors that are simply elsewhere.
    unmatched: list[tuple[tuple[str, ...], Collection[str]]] = [
        ((*path, "channels", pattern), known)
        for path, table in tables.items()
        for pattern in table.channels
        if not _matches(pattern, known)
    ]
    unmatched += [(("sensors", pattern), sensors) for pattern in settings.sensors if pattern not in used]
    if not unmatched:
        return None
    named = ", ".join(f"[{dotted(path)}]{_nearest(path[-1], names)}" for path, names in unmatched[:MOST_NAMED])
    more = f" and {len(unmatched) - MOST_NAMED:,} more" if len(unmatched) > MOST_NAMED else ""
    return f"Nothing in this recording matches {named}{more}."


def _matches(pattern: str, names: Collection[str]) -> bool:
    if "*" in pattern or "?" in pattern:
        return any(map(re.compile(translate(as_glob(pattern))).match, names))
    return pattern in names


def _nearest(pattern: str, names: Collection[str]) -> str:
    folded, wanted = {name.casefold(): name for name in names}, pattern.casefold()
    near = [wanted] if wanted in folded else difflib.get_close_matches(wanted, islice(folded, MOST_COMPARED), n=1)
    return f" (nearest: {folded[near[0]]!r})" if near else ""
