"""Tables that speak for no sensor or channel of a recording, as after a slip in a name."""

import difflib
from bisect import bisect
from collections.abc import Collection

from streamdetect.settings.explaining import dotted
from streamdetect.settings.model import Settings, matched_by
from streamdetect.settings.rules import SensorTable

MOST_NAMED = 3
MOST_COMPARED = 2_000  # names searched for a near one: each comparison is slow


def unmatched_notice(settings: Settings, sensors: Collection[str], channels: Collection[str]) -> str | None:
    """One line on the tables that match none of these names, if there are any."""
    sensors = dict.fromkeys([*sensors, *groups]) if (groups := settings.peer_groups()) else sensors
    used = {pattern: table for pattern, table in settings.sensors.items() if matched_by(pattern, sensors)}
    tables: dict[tuple[str, ...], SensorTable] = {("defaults",): settings.defaults}
    tables |= {("sensors", pattern): table for pattern, table in used.items()}
    known = dict.fromkeys([*channels, *(name for table in tables.values() for name in table.derived)])
    # Channels first: a fleet's configuration has many tables for sensors that are simply elsewhere.
    unmatched: list[tuple[tuple[str, ...], Collection[str]]] = [
        ((*path, "channels", pattern), known)
        for path, table in tables.items()
        for pattern in table.channels
        if not matched_by(pattern, known)
    ]
    unmatched += [(("sensors", pattern), sensors) for pattern in settings.sensors if pattern not in used]
    if not unmatched:
        return None
    named = ", ".join(f"[{dotted(path)}]{_hint(path[-1], names)}" for path, names in unmatched[:MOST_NAMED])
    more = f" and {len(unmatched) - MOST_NAMED:,} more" if len(unmatched) > MOST_NAMED else ""
    return f"Nothing in this recording matches {named}{more}."


def nearest(pattern: str, names: Collection[str], cutoff: float = 0.6) -> str | None:
    """`cutoff` is the least likeness, from 0 to 1. Of many names it compares the neighbours in alphabetical order."""
    folded, wanted = {name.casefold(): name for name in names}, pattern.casefold()
    ordered = sorted(folded)
    start = max(0, min(bisect(ordered, wanted) - MOST_COMPARED // 2, len(ordered) - MOST_COMPARED))
    near = difflib.get_close_matches(wanted, ordered[start : start + MOST_COMPARED], 1, cutoff)
    return folded[near[0]] if near else None


def _hint(pattern: str, names: Collection[str]) -> str:
    return f" (nearest: {near!r})" if (near := nearest(pattern, names)) else ""
