"""A daily routine that moves by an hour when the clocks change. That shows the dates, but not the zone itself."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.units import DAY
from streamdetect.formats.reasons import listed
from streamdetect.proposals.proposal import Proposal
from streamdetect.proposals.series import Series, Values, by_sensor
from streamdetect.settings import Settings

ZONES = ("Europe/Berlin", "America/Chicago", "Australia/Sydney", "Pacific/Auckland")  # one for each set of dates
WEEK, MOST_DAYS, FEWEST_HOURS = 168, 1_100, 100
CLEAR = 5.0  # standard errors
MOST_AGAINST = 0.1  # sensors that keep to UTC, for each that does not, in a setting for all


def timezones(series: Sequence[Series], settings: Settings) -> Iterator[Proposal]:
    tables = (settings.defaults, *settings.sensors.values())
    # A zone would also move the hours of maintenance.
    if any(table.model_fields_set & {"timezone", "maintenance"} for table in tables):
        return
    if not (sensors := by_sensor(series)):
        return
    evidence = np.array([max(map(_evidence, channels), key=np.linalg.norm) for channels in sensors.values()])
    best = evidence.argmax(axis=1)
    moving = evidence.max(axis=1) > CLEAR
    if not moving.any():
        return
    zone = int(np.bincount(best[moving]).argmax())
    names = [name for name, each in zip(sensors, evidence[:, zone], strict=True) if each > CLEAR]
    against = np.count_nonzero(evidence[:, zone] < -CLEAR)
    reason = f"the daily routine of {listed(names, 3)} follows the clock changes of {ZONES[zone]}, or of a zone like it"
    yield Proposal(names, None, "timezone", ZONES[zone], reason, "*" if against <= MOST_AGAINST * len(names) else None)


def _evidence(series: Series) -> Values:
    """For each zone: by how many standard errors its clock beats UTC, at matching hours across a change."""
    first = int(series.time[0] // DAY)
    days = min(int(series.time[-1] // DAY) - first + 1, MOST_DAYS)
    evidence = np.zeros(len(ZONES))
    if days < 14:
        return evidence
    steps = np.diff(series.means(first * DAY, DAY // 24, days * 24), prepend=np.nan)
    # Only a daily routine repeats better after 24 hours than after 23 or 25. Any other rhythm would mislead.
    early, daily, late = (np.nansum(np.abs(steps[25:] - steps[25 - lag : -lag])) for lag in (23, 24, 25))
    for number, zone in enumerate(ZONES if daily < min(early, late) else ()):
        now, then, local = _across_changes(zone, first, days)
        by_utc, by_clock = np.abs(steps[now] - steps[then]), np.abs(steps[now] - steps[local])
        known = by_utc + by_clock > 0
        if np.count_nonzero(known) >= FEWEST_HOURS:
            gains = (by_utc - by_clock)[known]
            reach = np.quantile(np.abs(gains), 0.98)
            gains = gains.clip(-reach, reach)
            evidence[number] = gains.sum() / (np.linalg.norm(gains) or 1)
    return evidence


@lru_cache(maxsize=64)
def _across_changes(zone: str, first: int, days: int) -> NDArray[np.int64]:
    """Rows of hours: one after a change, the same a week or two before by UTC, and the same by the zone's clock."""
    noons = (datetime.fromtimestamp((first + day) * 86_400 + 43_200, ZoneInfo(zone)) for day in range(days))
    offset = np.repeat([(noon.utcoffset() or timedelta()) // timedelta(hours=1) for noon in noons], 24)
    found = []
    for lag in (WEEK, 2 * WEEK):
        now = np.flatnonzero(offset[lag + 1 :] != offset[1:-lag]) + lag + 1
        found.append([now, now - lag, now - lag + offset[now] - offset[now - lag]])
    return np.concatenate(found, axis=1)
