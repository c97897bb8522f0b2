"""Times without a zone, on the night when the clocks go back."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from tests.detector.feeding import detector

ZONE, EVENING = "Europe/Berlin", datetime(2026, 10, 24, 12, tzinfo=UTC)


def night(minutes):
    """Two sensors' readings with their true times."""
    times = [EVENING + timedelta(minutes=each) for each in range(0, 16 * 60, minutes)]
    rows = [(sensor, time, row % 7, row % 5) for row, time in enumerate(times) for sensor in "ab"]
    return pl.DataFrame(rows, ["sensor", "timestamp", "x", "y"], orient="row")


def on_the_wall(frame):
    return frame.with_columns(pl.col("timestamp").dt.convert_time_zone(ZONE).dt.replace_time_zone(None))


def state_after(frames):
    watcher = detector(timezone=ZONE)
    for frame in frames:
        watcher.update_many(frame)
    return watcher.to_bytes()


@pytest.mark.parametrize("minutes", [5, 30, 60])
def test_the_hour_is_kept_however_it_is_batched(minutes):
    true = night(minutes)
    expected, naive = state_after([true]), on_the_wall(true)
    for size in (7, len(naive)):
        assert state_after(naive.iter_slices(size)) == expected
    watcher = detector(timezone=ZONE)
    for sensor, time, x, y in naive.iter_rows():
        watcher.update(sensor, time, {"x": x, "y": y})
    assert watcher.to_bytes() == expected


@pytest.mark.parametrize("minutes", [5, 60])
def test_a_long_table_keeps_it_too(minutes):
    long = night(minutes).unpivot(index=["sensor", "timestamp"]).sort("timestamp", "sensor", "variable")
    assert state_after([on_the_wall(long)]) == state_after([long])


def test_a_straggler_or_a_second_message_does_not_start_the_hour_again():
    watcher = detector(timezone=ZONE, lateness="10m")
    for minute in (0, 5, 10, 10, 7):
        watcher.update("a", datetime(2026, 10, 25, 2, minute), {"x": minute})
    assert watcher.sensors()["a"].last == datetime(2026, 10, 25, 2, 10, tzinfo=ZoneInfo(ZONE)).astimezone(UTC)
