import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamdetect import Detector
from streamdetect.errors import InputError
from streamdetect.formats import sources
from streamdetect.formats.tables import stamps
from streamdetect.formats.times import UNREADABLE, read_time, read_times
from streamdetect.settings import Settings
from tests.formats.reading import NOON, decode, plain, recorded, recording_of, settings

BERLIN = ZoneInfo("Europe/Berlin")
CLOCKS_GO_BACK = datetime(2026, 10, 25, 1, tzinfo=UTC)
FRACTION = timedelta(microseconds=123456)


@pytest.mark.parametrize(
    ("spelled", "given", "expected"),
    [
        *(
            (spelled, {}, NOON)
            for spelled in (
                *("2026-03-01T12:00:00Z", "2026-03-01t12:00:00z", "2026-03-01 12:00:00", "2026-03-01T12:00"),
                *("2026-03-01T12:00:00+00:00", "2026-03-01T17:30:00+05:30", "2026-03-01T07:00:00-0500"),
                *("2026-03-01 13:00:00+01", "20260301T120000Z", "2026-03-01 12:00:00 UTC", "2026-03-01 13:00:00 CET"),
                *("2026-03-01 13:00:00 +0100 CET", "2026-03-01T13:00:00+01:00[Europe/Berlin]", "2026/3/1 12:00"),
                *("1 Mar 2026 12:00", "01-MAR-26 12.00.00", "March 1, 2026 12:00 PM", "Sun, 01 Mar 2026 12:00:00 GMT"),
                *("Sun Mar 01 2026 13:00:00 GMT+0100 (Central European Standard Time)", "2026-03-01T11:59:60-00:00"),
                *(1772366400, 1772366400000, 1772366400000000, 1772366400000000000, 1772366400.0, "1772366400"),
            )
        ),
        ("2026-03-01T12:00:00.123456789Z", {}, NOON + FRACTION),
        ("2026-03-01 12:00:00,123456", {}, NOON + FRACTION),
        (1772366400.123456, {}, NOON + FRACTION),
        (1772366400123456999, {}, NOON + FRACTION),
        ("2026-03-01", {}, NOON.replace(hour=0)),
        ("2026-02-28 24:00", {}, NOON.replace(hour=0)),
        ("3/1/2026 12:30 AM", {"date_order": "mdy"}, NOON.replace(hour=0, minute=30)),
        ("01/03/26 12:00", {"date_order": "dmy"}, NOON),
        ("2026 060 12h", {"time_format": "%Y %j %Hh"}, NOON),
        (2026030112, {"time_format": "%Y%m%d%H"}, NOON),
        (86_400_000, {"time_unit": "ms"}, datetime(1970, 1, 2, tzinfo=UTC)),
        (46082.5, {"time_unit": "excel"}, NOON),
    ],
)
def test_messages_tables_and_single_values_read_a_spelling_alike(tmp_path, monkeypatch, spelled, given, expected):
    monkeypatch.setattr(stamps, "_FEW", 0)
    using = settings(**given)
    assert plain(decode([json.dumps({"sensor": "a", "time": spelled, "v": 1})], using).readings)[0][1] == expected
    assert recorded(recording_of(tmp_path, f"time\tv\n{spelled}\t1\n", using))[0][1] == expected
    assert read_time(spelled, using.input)[0] == round(expected.timestamp() * 1e6)


def test_what_is_no_time():
    values = ["2026-02-30T12:00:00Z", "2026-03-01T25:00:00Z", "0001-01-01T00:00:00Z", "12:00", True, 10**30, 5e10, ""]
    assert (read_times(values, settings().input)[0] == UNREADABLE).all()
    assert [read_time(value, settings().input)[0] for value in values] == [UNREADABLE] * len(values)


@pytest.mark.parametrize(
    "pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M:%S", "%y.%m.%d %H:%M", "%Y%m%d%H%M%S"]
)
def test_a_table_shows_the_order_of_its_dates_however_late(tmp_path, monkeypatch, pattern):
    monkeypatch.setattr(sources, "BLOCK", 2_000)
    times = [NOON + timedelta(hours=hour) for hour in range(24 * 14)]
    text = "time,v\n" + "".join(f"{time:{pattern}},1\n" for time in times)
    assert [time for _, time, _ in recorded(recording_of(tmp_path, text))] == times


def test_a_doubtful_date_names_the_setting_that_settles_it(tmp_path):
    text = "time,v\n01/03/2026 12:00,1\n02/03/2026 12:00,2\n"
    with pytest.raises(InputError, match=r"'01/03/2026' may be day first or month first; set date_order"):
        recorded(recording_of(tmp_path, text))
    assert recorded(recording_of(tmp_path, text, settings(date_order="dmy")))[0][1] == NOON


@pytest.mark.parametrize("minutes", [1, 15, 45, 60])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("block", [300, 2**20])
def test_the_repeated_hour_is_settled_by_row_order(tmp_path, monkeypatch, minutes, direction, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    times = [CLOCKS_GO_BACK + timedelta(minutes=step * minutes) for step in range(-100, 100)]
    rows = [f"{sensor},{time.astimezone(BERLIN):%F %T},1\n" for time in times for sensor in "ab"]
    recording = recording_of(tmp_path, "sensor,time,v\n" + "".join(rows[::direction]), settings("Europe/Berlin"))
    assert [time for sensor, time, _ in recorded(recording) if sensor == "b"] == times


@pytest.mark.parametrize("minutes", [-30, 30])
def test_on_kafka_the_record_settles_the_repeated_hour(minutes):
    time = CLOCKS_GO_BACK + timedelta(minutes=minutes)
    message = '{"sensor": "a", "time": "2026-10-25 02:30:00", "v": 1}'
    decoded = decode([message], settings("Europe/Berlin"), sent=time + timedelta(seconds=2))
    assert plain(decoded.readings)[0][1] == time


def test_each_sensor_has_its_own_zone_and_a_header_may_name_one(tmp_path):
    using = Settings.model_validate({"sensors": {"tokyo-*": {"timezone": "Asia/Tokyo"}}})
    text = "sensor,time,v\nlondon,2026-03-01 12:00,1\ntokyo-1,2026-03-01 21:00,1\n"
    assert {time for _, time, _ in recorded(recording_of(tmp_path, text, using))} == {NOON}
    text = "sensor,Time (GMT-05:00),v\ntokyo-1,2026-03-01 07:00,1\n"
    assert recorded(recording_of(tmp_path, text, using))[0][1] == NOON


@pytest.mark.parametrize(
    ("spelled", "using"),
    [
        ("2026-03-01 20:00 PST", settings("Asia/Manila")),
        ("2026-03-01 04:00 PST", settings("Europe/Berlin")),
        ("2026-03-01 18:00 BST", settings("Asia/Dhaka", local_zones="bst")),
    ],
)
def test_an_abbreviation_means_what_the_sensors_zone_means_by_it(tmp_path, spelled, using):
    assert plain(decode([json.dumps({"time": spelled, "v": 1})], using, key=b"a").readings)[0][1] == NOON
    for text in (f"time,v\n{spelled},1", f"time ({spelled[-3:]}),v\n{spelled[:-4]},1"):
        assert recorded(recording_of(tmp_path, text, using))[0][1] == NOON
    detector = Detector(using)
    detector.update("a", spelled, {"v": 1})
    detector.flush()
    assert detector.sensors()["a"].last == NOON


def test_numpy_values_are_times():
    for value in (np.datetime64("2026-03-01T12:00:00", "ns"), np.int64(1772366400), np.float64(1772366400)):
        assert read_time(value, settings().input)[0] == 1772366400 * 10**6
