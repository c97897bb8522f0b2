from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamdetect import Settings
from streamdetect.core.timing.calendar import in_maintenance, time_of_week
from streamdetect.core.units import SECOND
from streamdetect.detector.compiled_settings import CompiledSettings


def tables(**defaults):
    compiled = CompiledSettings(Settings.model_validate({"defaults": defaults}))
    index = compiled.group("s").index
    return compiled.tables().spans, compiled.tables().sensors[index]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia"])
def test_the_time_of_the_week_is_that_of_the_local_clock(built, zone):
    spans, rules = tables(timezone=zone)
    changes = spans["start"][1 : rules.offsets.end] // SECOND
    for second in np.r_[np.random.default_rng(0).integers(0, 4_000_000_000, 300), changes, changes - 1].tolist():
        local = datetime.fromtimestamp(second, ZoneInfo(zone))
        expected = timedelta(local.weekday(), hours=local.hour, minutes=local.minute, seconds=local.second)
        assert built(time_of_week)(spans, rules, second * SECOND) == expected.total_seconds() * SECOND


def test_maintenance_follows_the_local_clock_over_midnight_and_a_change_of_clocks(built):
    stretches = [
        {"start": "22:00", "end": "03:00", "days": ["sat", "sun"]},
        {"start": "12:00", "end": "12:30"},
        {"start": "2026-03-25T09:00", "end": "2026-03-26T12:15"},
    ]
    spans, rules = tables(timezone="Europe/Berlin", maintenance=stretches)
    for quarter in range(14 * 96):
        moment = datetime(2026, 3, 20, tzinfo=UTC) + quarter * timedelta(minutes=15)
        local = moment.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
        expected = (
            (local.weekday() in (5, 6) and local.hour >= 22)
            or (local.weekday() in (6, 0) and local.hour < 3)
            or time(12) <= local.time() < time(12, 30)
            or datetime(2026, 3, 25, 9) <= local < datetime(2026, 3, 26, 12, 15)
        )
        at = int(moment.timestamp()) * SECOND
        assert built(in_maintenance)(spans, rules, at, time_of_week(spans, rules, at)) == expected, local
